"""The logic of a ticker, without the waiting. Given the time, it says what to yield next."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from datetime import datetime

from cronfp.core.dags.definition import DagDefinition, overdue_one_off
from cronfp.core.due.catchup import DagVersion, missed_between, past_fires_of_versions, unclaimed
from cronfp.core.due.clock_steps import ClockStep
from cronfp.core.due.due_queue import DueQueue
from cronfp.core.due.fires import DueFire, Kind, Missed, ScheduleFailed
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import FIRST_INSTANT, Instant, instant, shift, time_at, to_datetime


class TickerState:
    """Returns the due fires of some DAGs, one at a time.

    Any amount of time may pass between two calls. If `is_given`, the caller has processed all fires
    up to `since`, and they stay processed even if the clock goes back.
    """

    def __init__(
        self, since: datetime, now: datetime, until: datetime | None, is_given: bool = False
    ) -> None:
        self.due_queue = DueQueue(since, now, until)
        self.changes: deque[tuple[datetime, str, DagDefinition | None]] = deque()
        """The DAGs that were set or removed, each with the time from which that applies."""
        self._dags: dict[str, DagDefinition] = {}
        self._processed = [(FIRST_INSTANT, instant(since))] if is_given else []
        self._found: deque[DueFire | Missed] = deque()
        # The definition of each found fire whose DAG has been replaced since.
        self._found_for: dict[tuple[str, Instant], DagDefinition] = {}

    def put(self, name: str, dag: DagDefinition | None) -> None:
        """Follow a DAG from the due queue's cursor on. With None, stop following it."""
        old = self._dags.pop(name, None)
        if old and old.schedule:
            self.due_queue.remove(name, Kind.START, old.schedule)
        if dag and dag.schedule and not dag.suspended:
            self._dags[name] = dag
            self.due_queue.add(name, Kind.START, dag.schedule, dag.catchup_window)

    def dag_of(self, due: DueFire | Missed) -> DagDefinition:
        """Return the definition that applied to the fire that `next` last returned."""
        return self._found_for.get((due.name, due.at)) or self._dags[due.name]

    def next(self, now: datetime) -> DueFire | Missed | ScheduleFailed | ClockStep | Instant | None:
        """Return the next fire to yield, or the next thing to log.

        If there is none yet, return the instant to sleep until. Return None at the end.
        """
        due_queue = self.due_queue
        at = instant(now)
        if step := due_queue.step_at(at):
            return self._apply_clock_step(step, now)
        if not self._found:
            self._found.extend(self._advance(now, at))
        if due_queue.failures:
            return ScheduleFailed(*due_queue.failures.pop())
        if not self._found:
            return due_queue.next_at()
        if self._found[0].at > at:
            return self._found[0].at
        due = self._found.popleft()
        if isinstance(due, Missed):
            due_queue.mark_missed(due.name, due.at, instant(due.last))
        return due

    def _advance(self, now: datetime, at: Instant) -> Sequence[DueFire | Missed]:
        """Return all that is due.

        A changed DAG is handled separately, so that it does not split another DAG's missed range.
        """
        self._found_for.clear()
        histories = self._take_changes(now) if self.changes else {}
        found = self._unprocessed(self.due_queue.advance(now, at))
        for name, versions in histories.items():
            found += self._catch_up(name, versions)
        return sorted(found) if histories else found

    def _unprocessed(self, found: list[DueFire | Missed]) -> list[DueFire | Missed]:
        if not self._processed:
            return found
        return [
            part
            for due in found
            for part in unclaimed(due, self._processed, self.due_queue.cursor.tzinfo)
        ]

    def _take_changes(self, now: datetime) -> dict[str, list[DagVersion]]:
        """Remove each changed DAG from the due queue, and return its versions since the cursor."""
        began = self.due_queue.cursor
        histories: dict[str, list[DagVersion]] = defaultdict(list)
        for _ in range(len(self.changes)):  # another thread may go on adding to them
            made, name, dag = self.changes.popleft()
            since = max(began, min(to_datetime(made, now.tzinfo), now, key=instant), key=instant)
            versions = histories[name]
            if not versions:
                versions.append(DagVersion(began, self._dags.get(name)))
                self.put(name, None)
            is_off = dag is None or dag.schedule is None or dag.suspended
            overdue = overdue_one_off(dag.schedule if dag else None, since)
            if dag and overdue is not None and dag.schedule != versions[-1].schedule:
                since = time_at(overdue - MICROSECOND, now.tzinfo)
            versions.append(DagVersion(since, None if is_off else dag))
        return histories

    def _catch_up(self, name: str, versions: Sequence[DagVersion]) -> list[DueFire | Missed]:
        """Put a DAG back in the due queue, and return the due fires of all its versions."""
        due_queue = self.due_queue
        self.put(name, versions[-1].dag)
        if versions[-1].dag is None:
            due_queue.forget(name)
        elif versions[0].dag is None:
            due_queue.note_arrival(name, instant(next(each.since for each in versions if each.dag)))
        try:
            return list(self._past_fires(name, versions))
        except Exception as error:  # a user's schedule may raise anything
            due_queue.failures.append((name, error))
            return []

    def _past_fires(self, name: str, versions: Sequence[DagVersion]) -> Iterator[DueFire | Missed]:
        for found, dag in past_fires_of_versions(name, versions, self.due_queue.cursor):
            for due in self._unprocessed(self.due_queue.unclaimed([found])):
                self._found_for[name, due.at] = dag
                yield due

    def _apply_clock_step(self, step: ClockStep, now: datetime) -> ClockStep:
        """Apply a clock step. Found fires that are now in the future will become due again."""
        found = self._found
        self._found = deque()
        for due in found:
            last = instant(due.last) if isinstance(due, Missed) else due.at
            if isinstance(due, Missed) or last > step.to:
                self.due_queue.mark_missed(due.name, due.at, last)
            if last <= step.to:
                self._found.append(due)
            elif isinstance(due, Missed):
                edges = shift(due.time, -MICROSECOND), time_at(step.to + MICROSECOND, now.tzinfo)
                self._found.extend(missed_between(due.name, due.schedule, *edges))
        self.due_queue.apply_clock_step(step, now)
        return step
