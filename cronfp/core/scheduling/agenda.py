"""What is due. The agenda is told the time, and hands out each fire once it has come."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from heapq import heappop, heappush
from itertools import count, islice

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.dags.timeline import sharing_key
from cronfp.core.errors import CronError
from cronfp.core.schedules.algebra import is_plain
from cronfp.core.schedules.batches import flatten
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.scheduling.catchup import backlog
from cronfp.core.scheduling.due import Fire, Kind, Missed
from cronfp.core.times.clock_changes import LONGEST_SHIFT
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant, instant, shift, time_at, to_datetime

_CHUNK = 8


def _fires_after(schedule: Schedule, after: datetime) -> Iterator[datetime]:
    """A schedule's fires. A few of them take less memory than a live stream, so a plain one is read in chunks."""
    if not is_plain(schedule):
        yield from flatten(schedule.batches(after, None, False))
        return
    while chunk := tuple(islice(flatten(schedule.batches(after, None, False)), _CHUNK)):
        yield from chunk
        after = to_datetime(chunk[-1], after.tzinfo)


def _schedules(dag: DagDefinition) -> list[tuple[Kind, Schedule]]:
    named = zip(Kind, (dag.stop_schedule, dag.restart_schedule, dag.schedule), strict=True)
    return [(kind, schedule) for kind, schedule in named if schedule is not None]


@dataclass(slots=True)
class _Stream:
    """One distinct schedule, its next fire, and the catch-up window of each DAG that follows it."""

    schedule: Schedule
    followers: dict[tuple[str, Kind], timedelta | None] = field(default_factory=dict)
    rest: Iterator[datetime] = field(init=False)


class Agenda:
    """The next fire of each distinct schedule, in a heap, so that work follows fires and not DAGs.

    Everything up to `cursor` has been handed out. It never moves back, so nothing is handed out twice.
    """

    def __init__(self, after: datetime, now: datetime, until: datetime | None = None) -> None:
        self._last = Instant.max if until is None else instant(until) - MICROSECOND
        self._reached, self._latest_now = min(instant(after), self._last), instant(now)
        self.cursor = time_at(self._reached, after.tzinfo)
        self._streams: dict[Hashable, _Stream] = {}
        self._heap: list[tuple[Instant, int, datetime, _Stream]] = []
        self._serial = count()
        self.failures: list[tuple[str, Exception]] = []
        """The DAGs retired because their schedule raised. The caller reports and clears them."""

    def add(self, name: str, kind: Kind, schedule: Schedule, window: timedelta | None = None) -> None:
        """Follow a schedule from the cursor on."""
        stream = self._streams.setdefault(sharing_key(schedule), _Stream(schedule))
        stream.followers[name, kind] = window
        if len(stream.followers) == 1:
            self._seek(stream)

    def remove(self, name: str, kind: Kind, schedule: Schedule) -> None:
        """Stop following a schedule."""
        followers = self._streams[key := sharing_key(schedule)].followers
        del followers[name, kind]
        if not followers:
            del self._streams[key]

    def add_dag(self, dag: DagDefinition) -> None:
        """Follow all of a DAG's schedules."""
        for kind, schedule in _schedules(dag):
            self.add(dag.name, kind, schedule, dag.catchup_window if kind is Kind.START else None)

    def remove_dag(self, dag: DagDefinition) -> None:
        """Stop following them."""
        for kind, schedule in _schedules(dag):
            self.remove(dag.name, kind, schedule)

    def next_at(self) -> Instant | None:
        """When the next fire is, or `until` if that is sooner. None once there is nothing to wait for."""
        heap = self._heap
        while heap and not heap[0][3].followers:
            heappop(heap)
        if not heap or self._latest_now > self._last:
            return None
        return heap[0][0] if heap[0][0] <= self._last else self._last + MICROSECOND

    def is_corrected(self, now: datetime) -> bool:
        """Whether the clock has gone so far back that it must have been wrong before."""
        return self._latest_now - instant(now) > LONGEST_SHIFT

    def rewind(self, now: datetime) -> None:
        """Go on from a corrected time."""
        self.cursor, self._reached, self._latest_now = now, instant(now), instant(now)
        self._heap.clear()
        for stream in self._streams.values():
            self._seek(stream)

    def advance(self, now: datetime, at: Instant) -> list[Fire | Missed]:
        """The fires that have come by `now`, whose instant is `at`, in order of instant and then name."""
        if at > self._latest_now:
            self._latest_now = at
        if at > self._last:
            now, at = time_at(self._last, now.tzinfo), self._last
        if at <= self._reached:
            return []
        after, self.cursor, self._reached = self.cursor, now, at
        found: list[Fire | Missed] = []
        heap = self._heap
        while heap and heap[0][0] <= at:
            due, serial, fire, stream = heappop(heap)
            try:
                following = next(stream.rest, None) if stream.followers else None
                if following is not None:
                    if (then := instant(following)) <= at:
                        found += self._overdue(stream, after)
                        self._seek(stream)
                        continue
                    heappush(heap, (then, serial, following, stream))
            except Exception as error:  # a user's schedule may raise anything, and must not stop the others
                self._retire(stream, error)
            for name, kind in stream.followers:
                found.append(tuple.__new__(Fire, (due, name, kind, fire, False)))  # `Fire(...)`, without a Python call
        found.sort()
        return found

    def _overdue(self, stream: _Stream, after: datetime) -> list[Fire | Missed]:
        """Several fires are past: each DAG gets the latest, and those that its window covers."""
        latest = instant(next(flatten(stream.schedule.batches(shift(self.cursor, MICROSECOND), None, True))))
        by_window = {
            window: backlog(
                "",
                stream.schedule,
                after,
                self.cursor,
                min(latest - MICROSECOND, self._reached - (window or MICROSECOND)),
            )
            for window in set(stream.followers.values())
        }
        return [
            due._replace(name=name, kind=kind)
            for (name, kind), window in stream.followers.items()
            for due in by_window[window]
        ]

    def _seek(self, stream: _Stream) -> None:
        try:
            stream.rest = _fires_after(stream.schedule, self.cursor)
            if (fire := next(stream.rest, None)) is not None:
                if instant(fire) <= self._reached:
                    raise CronError(f"fires() gave {fire}, which is not after its start")
                heappush(self._heap, (instant(fire), next(self._serial), fire, stream))
        except Exception as error:
            self._retire(stream, error)

    def _retire(self, stream: _Stream, error: Exception) -> None:
        self.failures += [(name, error) for name, _ in stream.followers]
