"""`DueQueue`, which is given the time and returns each fire once it is due."""

from collections import deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from heapq import heapify, heappop, heappush
from itertools import count, islice

from cronfp.core.algebra.union import is_plain
from cronfp.core.dags.definition import DagDefinition
from cronfp.core.dags.timeline import sharing_key
from cronfp.core.due.catchup import LONGEST_BACKLOG, backlog, latest_fire, unclaimed
from cronfp.core.due.claims import Claims, TimeRange, without
from cronfp.core.due.clock_steps import LONGEST_DOWNTIME, ClockStep, clock_step
from cronfp.core.due.fires import DueFire, Kind, Missed
from cronfp.core.errors import CronError
from cronfp.core.schedules.batches import flatten
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant, instant, time_at, to_datetime
from cronfp.core.times.ranges import merge_ranges

_CHUNK = 8
_ZERO = timedelta(0)


def _fires_after(schedule: Schedule, after: datetime) -> Iterator[datetime]:
    """Yield a schedule's fires.

    A built-in schedule is read in chunks, because a few fires take less memory than a generator.
    """
    if not is_plain(schedule):
        yield from flatten(schedule._batches(SearchRange(after)))
        return
    while chunk := tuple(islice(flatten(schedule._batches(SearchRange(after))), _CHUNK)):
        yield from chunk
        after = to_datetime(chunk[-1], after.tzinfo)


def _schedules(dag: DagDefinition) -> list[tuple[Kind, Schedule]]:
    named = zip(Kind, (dag.stop_schedule, dag.restart_schedule, dag.schedule), strict=True)
    return [(kind, schedule) for kind, schedule in named if schedule is not None]


@dataclass(slots=True)
class _Stream:
    """One distinct schedule, its coming fires, and the catch-up window of each DAG that uses it."""

    schedule: Schedule
    followers: dict[tuple[str, Kind], timedelta | None] = field(default_factory=dict)
    rest: Iterator[datetime] = field(init=False)


class DueQueue:
    """A heap of the next fire of each distinct schedule. Its cost depends on fires, not DAGs.

    Every fire up to `cursor` has been returned. When the clock goes back, so does the cursor. The
    fires already returned then become `claims`, so that none is returned twice.
    """

    def __init__(
        self,
        after: datetime,
        now: datetime,
        until: datetime | None = None,
        marks: Sequence[Instant] = (),
    ) -> None:
        self._last = Instant.max if until is None else instant(until) - MICROSECOND
        self._reached = min(instant(after), self._last)
        self._latest_now = instant(now)
        self.cursor = time_at(self._reached, after.tzinfo)
        self._streams: dict[Hashable, _Stream] = {}
        self._heap: list[tuple[Instant, int, datetime, _Stream]] = []
        self._serial = count()
        self._marks = tuple(marks)
        self._began = self._reached  # where the last clock step led
        self._missed: dict[str, deque[TimeRange]] = {}
        self.claims: dict[str, Claims] = {}
        self.failures: list[tuple[str, Exception]] = []
        """The DAGs that were disabled because their schedule raised.

        The caller logs and clears them.
        """

    def add(
        self, name: str, kind: Kind, schedule: Schedule, window: timedelta | None = None
    ) -> None:
        """Follow a schedule from the cursor on."""
        stream = self._streams.setdefault(sharing_key(schedule), _Stream(schedule))
        stream.followers[name, kind] = window
        if len(stream.followers) == 1:
            self._seek(stream)

    def remove(self, name: str, kind: Kind, schedule: Schedule) -> None:
        """Stop following a schedule.

        Its claims are narrowed to its own fires, so that they don't suppress those of a new
        schedule.
        """
        key = sharing_key(schedule)
        followers = self._streams[key].followers
        del followers[name, kind]
        if not followers:
            del self._streams[key]
            self._drop_idle_streams()
        if kind is Kind.START and name in self.claims:
            self.claims[name] = [
                part for claim in self.claims[name] for part in self._narrowed(claim, schedule)
            ]

    def _drop_idle_streams(self) -> None:
        """Remove unused streams from the heap.

        Otherwise each stays until its next fire, maybe for years.
        """
        if len(self._heap) > 2 * len(self._streams):
            self._heap = [entry for entry in self._heap if entry[-1].followers]
            heapify(self._heap)

    def _narrowed(self, claim: TimeRange, schedule: Schedule) -> Claims:
        first, last = claim
        if first == last or not is_plain(schedule):
            return [claim]
        batches = schedule._batches(
            SearchRange(time_at(first - MICROSECOND, self.cursor.tzinfo), last + MICROSECOND)
        )
        fires = [instant(fire) for fire in islice(flatten(batches), LONGEST_BACKLOG)]
        return [(at, at) for at in fires] if len(fires) < LONGEST_BACKLOG else [claim]

    def add_dag(self, dag: DagDefinition) -> None:
        """Follow all of a DAG's schedules."""
        for kind, schedule in _schedules(dag):
            self.add(dag.name, kind, schedule, dag.catchup_window if kind is Kind.START else None)

    def remove_dag(self, dag: DagDefinition) -> None:
        """Stop following all of a DAG's schedules."""
        for kind, schedule in _schedules(dag):
            self.remove(dag.name, kind, schedule)

    def mark_missed(self, name: str, first: Instant, last: Instant) -> None:
        """Record that a DAG's fires in a range did not run, so a step back may repeat them."""
        if last > self._began:
            self._missed.setdefault(name, deque(maxlen=LONGEST_BACKLOG)).append((first, last))

    def note_arrival(self, name: str, at: Instant | None = None) -> None:
        """Record that a DAG was added now, or at `at`, so its earlier fires never ran."""
        self.mark_missed(name, self._began, self._reached if at is None else at)

    def forget(self, name: str) -> None:
        """Forget the missed ranges of a removed DAG.

        If it comes back, `note_arrival` covers them.
        """
        self._missed.pop(name, None)

    def next_at(self) -> Instant | None:
        """Return the time of the next fire, or `until` if that is sooner.

        Return None if there is nothing to wait for.
        """
        heap = self._heap
        while heap and not heap[0][3].followers:
            heappop(heap)
        if not heap or self._latest_now > self._last:
            return None
        return heap[0][0] if heap[0][0] <= self._last else self._last + MICROSECOND

    def names_due_by(self, at: Instant) -> Iterator[str]:
        """Yield the names of the DAGs that will be due by an instant. Nothing is consumed."""
        indexes = [0]
        # A breadth-first search of the heap. The list grows as it is read.
        for index in indexes:
            if index < len(self._heap) and self._heap[index][0] <= at:
                *_, stream = self._heap[index]
                yield from (name for name, _ in stream.followers)
                indexes += [2 * index + 1, 2 * index + 2]

    def step_at(self, at: Instant) -> ClockStep | None:
        """Return the step that the clock has made, if any, given that it now shows `at`."""
        if not self._marks and _ZERO <= at - self._latest_now <= LONGEST_DOWNTIME:
            return None
        return clock_step(self._reached, self._latest_now, self._marks, at)

    def apply_clock_step(self, step: ClockStep, now: datetime) -> None:
        """Claim the fires returned since the last step, and continue from where this step leads."""
        emitted = self._began + MICROSECOND, self._reached
        for name in {name for stream in self._streams.values() for name, _ in stream.followers}:
            processed = without(emitted, self._missed.get(name, ()))
            self.claims[name] = merge_ranges([*self.claims.get(name, ()), *processed])
        self._missed.clear()
        self._began = self._reached = min(step.to, self._last)
        self._marks = step.marks
        self._latest_now = instant(now)
        self.cursor = time_at(self._reached, now.tzinfo)
        self._heap.clear()
        for stream in self._streams.values():
            self._seek(stream)

    def advance(self, now: datetime, at: Instant) -> list[DueFire | Missed]:
        """Return the unclaimed fires that are due by `now`, in order of time and then name.

        `at` is the instant of `now`.
        """
        if at > self._latest_now:
            self._latest_now = at
        if at > self._last:
            at = self._last
            now = time_at(at, now.tzinfo)
        if at <= self._reached:
            return []
        after = self.cursor
        self.cursor = now
        self._reached = at
        found: list[DueFire | Missed] = []
        while self._heap and self._heap[0][0] <= at:
            found += self._take_first(after)
        if self.claims:
            found = self.unclaimed(found)
        found.sort()
        return found

    def _take_first(self, after: datetime) -> list[DueFire | Missed]:
        """Return the due fires of the stream at the top of the heap, and queue its next fire."""
        due, serial, fire, stream = heappop(self._heap)
        try:
            following = next(stream.rest, None) if stream.followers else None
            if following is not None:
                then = instant(following)
                if then <= self._reached:
                    overdue = self._overdue(stream, after)
                    self._seek(stream)
                    return overdue
                heappush(self._heap, (then, serial, following, stream))
        except Exception as error:
            # A user's schedule may raise anything, and must not stop the others.
            self._disable(stream, error)
        new = tuple.__new__  # twice as fast as `DueFire(...)`, which a simulation notices
        return [new(DueFire, (due, name, kind, fire, False)) for name, kind in stream.followers]

    def unclaimed(self, found: Iterable[DueFire | Missed]) -> list[DueFire | Missed]:
        """Return some fires, without those that have been processed."""
        return [
            part
            for due in found
            for part in unclaimed(due, self.claims.get(due.name, ()), self.cursor.tzinfo)
        ]

    def _overdue(self, stream: _Stream, after: datetime) -> list[DueFire | Missed]:
        """Return the result for a stream with several past fires.

        For each DAG, the latest is due, as are those inside its catch-up window.
        """
        latest = latest_fire(stream.schedule, self.cursor, instant(after))

        def within(window: timedelta | None) -> list[DueFire | Missed]:
            cutoff = min(latest - MICROSECOND, self._reached - (window or _ZERO))
            return backlog("", stream.schedule, after, self.cursor, cutoff)

        by_window = {window: within(window) for window in set(stream.followers.values())}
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
            self._disable(stream, error)

    def _disable(self, stream: _Stream, error: Exception) -> None:
        self.failures += [(name, error) for name, _ in stream.followers]
