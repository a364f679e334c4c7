"""What is due: the first half of the scheduling step. It is told the time, and does no I/O.

The ticker drives this half alone. `policy.step` adds the second: what to do about each slot.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import IntEnum
from heapq import heappop, heappush
from itertools import count, islice
from typing import NamedTuple

from cronfp.core.dags.timeline import sharing_key
from cronfp.core.errors import CronError
from cronfp.core.schedules.algebra import is_plain
from cronfp.core.schedules.batches import flatten, size
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.clock_changes import LONGEST_SHIFT
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant, instant, shift, time_at, to_datetime

LONGEST_BACKLOG = 1000
_SIP = 8


class Kind(IntEnum):
    """What a schedule asks for. At one instant, a DAG stops before it starts."""

    STOP = 0
    RESTART = 1
    START = 2


class Slot(NamedTuple):
    """One fire that has come or, if `missed`, a stretch of that many which are too late to act on."""

    at: Instant
    name: str
    kind: Kind
    time: datetime
    in_backlog: bool = False
    missed: int = 0
    last: datetime | None = None
    schedule: Schedule | None = None


def missed_between(name: str, schedule: Schedule, after: datetime, before: datetime) -> list[Slot]:
    """The fires strictly between two times as one missed stretch, if there are any."""
    total = size(schedule.batches(after, instant(before), False))
    if not total:
        return []
    first = next(flatten(schedule.batches(after, None, False)))
    last = next(flatten(schedule.batches(before, None, True)))
    return [Slot(instant(first), name, Kind.START, first, missed=total, last=last, schedule=schedule)]


def backlog(name: str, schedule: Schedule, after: datetime, now: datetime, cutoff: Instant) -> list[Slot]:
    """The fires since `after`: the newest thousand that are later than `cutoff`, and the rest as missed."""
    edge = shift(now, MICROSECOND)
    newest = list(islice(flatten(schedule.batches(edge, max(cutoff, instant(after)), True)), LONGEST_BACKLOG))
    kept = [Slot(instant(fire), name, Kind.START, fire, len(newest) > 1) for fire in reversed(newest)]
    return missed_between(name, schedule, after, time_at(kept[0].at, now.tzinfo) if kept else edge) + kept


def _fires_after(schedule: Schedule, after: datetime) -> Iterator[datetime]:
    """A schedule's fires. A few of them take less memory than a live stream, so a plain one is read in sips."""
    if not is_plain(schedule):
        yield from flatten(schedule.batches(after, None, False))
        return
    while sip := tuple(islice(flatten(schedule.batches(after, None, False)), _SIP)):
        yield from sip
        after = to_datetime(sip[-1], after.tzinfo)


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

    def advance(self, now: datetime, at: Instant) -> list[Slot]:
        """The slots that have come by `now`, whose instant is `at`, in order of instant and then name."""
        if at > self._latest_now:
            self._latest_now = at
        if at > self._last:
            now, at = time_at(self._last, now.tzinfo), self._last
        if at <= self._reached:
            return []
        after, self.cursor, self._reached = self.cursor, now, at
        slots: list[Slot] = []
        heap = self._heap
        while heap and heap[0][0] <= at:
            due, serial, fire, stream = heappop(heap)
            try:
                following = next(stream.rest, None) if stream.followers else None
                if following is not None:
                    if (then := instant(following)) <= at:
                        slots += self._overdue(stream, after)
                        self._seek(stream)
                        continue
                    heappush(heap, (then, serial, following, stream))
            except Exception as error:  # a user's schedule may raise anything, and must not stop the others
                self._retire(stream, error)
            for name, kind in stream.followers:
                slots.append(Slot(due, name, kind, fire))
        slots.sort()
        return slots

    def _overdue(self, stream: _Stream, after: datetime) -> list[Slot]:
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
            slot._replace(name=name, kind=kind)
            for (name, kind), window in stream.followers.items()
            for slot in by_window[window]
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
