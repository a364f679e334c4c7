"""Track the unfinished runs as they go from queued to ready, launched and ended.

A run is ready once its own DAG's policies let it start. It then needs a slot in its DAG's named
queue, if there is one, and finally a worker. For both, backfills wait behind all other runs.
"""

from bisect import insort
from collections import Counter, deque
from collections.abc import Mapping
from datetime import datetime, timedelta
from heapq import heappop, heappush
from itertools import count

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.records import Run
from cronfp.core.times.instants import Instant, instant
from cronfp.scheduler.state_machine.attempts import wait_if_it_fails
from cronfp.scheduler.state_machine.events import Decision, Launch, Queued
from cronfp.scheduler.state_machine.state import DagState, OpenRun


class OpenRuns:
    """Holds every open run by its ID, and the lines in which ready runs wait."""

    def __init__(self, workers: int, queues: Mapping[str, int]) -> None:
        self.by_id: dict[str, OpenRun] = {}
        self.changed: dict[str, OpenRun | Run | Launch] = {}
        """The latest change to each run.

        One that is queued and launched at once is stored only once.
        """
        self._timers: list[tuple[Instant, str]] = []
        self._free_workers = workers
        self._limits = queues
        self._for_worker: deque[OpenRun] = deque()
        self._backfills_for_worker: deque[OpenRun] = deque()
        # A heap for each named queue.
        self._for_slot: dict[str, list[tuple[bool, Instant, int, OpenRun]]] = {}
        self._slots_taken: Counter[str] = Counter()
        self._running_backfills: set[OpenRun] = set()
        self._serial = count()

    def enqueue(self, run: OpenRun, at: Instant) -> None:
        """Put a run in its DAG's queue, or set it aside if it is a retry that is not due yet."""
        self.by_id[run.id] = run
        if run.attempt > 1 and run.not_before is not None and run.not_before > at:
            run.dag_state.delayed_retries[run.id] = run
        else:
            run.dag_state.delayed_retries.pop(run.id, None)
            insort(run.dag_state.queue, run, key=_rank)
        if run.not_before is not None or run.expires is not None:
            self.set_wait_timer(run, at)
        self.mark_ready(run.dag_state, at)

    def mark_ready(self, state: DagState, at: Instant) -> None:
        """Put each of a DAG's queued runs in line, if it may start."""
        for run in state.queue:
            if not _may_start(run):
                return
            if run.delay:
                run.not_before = at + run.delay
                run.delay = None
                self.set_wait_timer(run, at)
            is_early = run.not_before is not None and run.not_before > at
            if not (run.is_ready or is_early):
                self._put_in_line(run)

    def _put_in_line(self, run: OpenRun) -> None:
        run.is_ready = True
        name = run.dag_state.dag.queue
        if name is None:
            self._line_for_worker(run).append(run)
        else:
            heappush(
                self._for_slot.setdefault(name, []),
                (run.is_backfill, run.at, next(self._serial), run),
            )

    def _line_for_worker(self, run: OpenRun) -> deque[OpenRun]:
        return self._backfills_for_worker if run.is_backfill else self._for_worker

    def launch(self, now: datetime, at: Instant) -> None:
        """Give free slots to the oldest fires, and free workers to the longest waiters."""
        if not (self._for_worker or self._for_slot or self._backfills_for_worker):
            return
        while self._free_workers > 0 and (run := self._next_in_line()):
            run.is_ready = False
            if run.id in self.by_id and _may_start(run):
                run.dag_state.queue.remove(run)
                self.start(run, now, at)
            else:
                self._release_slot(run)
        self._assign_slots()  # these wait for a worker behind those that already do

    def _next_in_line(self) -> OpenRun | None:
        if not self._for_worker:
            self._assign_slots()
        line = self._for_worker or self._backfills_for_worker
        return line.popleft() if line else None

    @property
    def has_idle_worker(self) -> bool:
        """Return whether a worker is free, with no run in line for it and no backfill running."""
        return self._free_workers > 0 and not (self._for_worker or self._running_backfills)

    def start(self, run: OpenRun, now: datetime, at: Instant) -> None:
        """Launch a run that is not in its DAG's queue."""
        dag = run.dag_state.dag
        self.by_id[run.id] = run
        run.started = now
        self._count_as_running(run)
        run.timer = None
        if dag.timeout:
            self._set_timer(run, at + dag.timeout)
        will_retry = dag.retries > 0 and wait_if_it_fails(run) is not None
        self.changed[run.id] = Launch(run.record("running"), dag, run.origin, will_retry)

    def _count_as_running(self, run: OpenRun) -> None:
        run.dag_state.running.append(run)
        if not run.is_external:
            self._free_workers -= 1
        if run.is_backfill:
            self._running_backfills.add(run)

    def _assign_slots(self) -> None:
        """Move runs from each named queue's line to the workers' line. The default limit is 1."""
        for name, line in list(self._for_slot.items()):
            while line and self._slots_taken[name] < self._limits.get(name, 1):
                run = heappop(line)[-1]
                self._take_slot(run, name)
                self._line_for_worker(run).append(run)
            if not line:
                del self._for_slot[name]

    def _take_slot(self, run: OpenRun, name: str) -> None:
        run.slot = name
        self._slots_taken[name] += 1

    def _release_slot(self, run: OpenRun) -> None:
        if run.slot is not None:
            self._slots_taken[run.slot] -= 1
            run.slot = None

    def is_behind_a_backfill(self, state: DagState) -> bool:
        """Return whether a backfill delays a DAG's next fire, directly or indirectly."""
        for backfill in self._running_backfills:
            if self._blocks(backfill, state):
                return True
        if state.dag.overlap_policy != "skip" or not (state.running or state.queue):
            return False
        return any(run.is_delayed_by_backfill for run in (*state.running, *state.queue))

    def _blocks(self, running: OpenRun, state: DagState) -> bool:
        if running.dag_state is state or self._free_workers <= 0:
            return True
        name = state.dag.queue
        return (
            name is not None
            and running.slot == name
            and self._slots_taken[name] >= self._limits.get(name, 1)
        )

    def adopt(self, run: OpenRun, dag: DagDefinition) -> None:
        """Count a run that is already running."""
        self.by_id[run.id] = run
        self._count_as_running(run)
        if dag.queue is not None:
            self._take_slot(run, dag.queue)
        if dag.timeout and run.started and not run.is_external:
            self._set_timer(run, instant(run.started) + dag.timeout)

    def release(self, run: OpenRun) -> None:
        """Forget a run, and free its slot and its worker."""
        del self.by_id[run.id]
        if run.slot is not None:
            self._release_slot(run)
        if run.started is None:
            if not run.dag_state.delayed_retries.pop(run.id, None):
                run.dag_state.queue.remove(run)
            return
        run.dag_state.running.remove(run)
        if run.is_backfill:
            self._running_backfills.discard(run)
        if not run.is_external:
            self._free_workers += 1

    def recall(self, run: OpenRun) -> None:
        """Undo a launch."""
        self.release(run)
        run.started = None
        run.timer = None
        self.by_id[run.id] = run
        self.changed[run.id] = run
        run.dag_state.queue.insert(0, run)

    def set_wait_timer(self, run: OpenRun, at: Instant) -> None:
        """Set a queued run's timer for when it may start or expires, whichever is first."""
        times = []
        if run.not_before is not None and run.not_before > at:
            times.append(run.not_before)
        if run.expires is not None:
            times.append(run.expires)
        self._set_timer(run, min(times) if times else None)

    def _set_timer(self, run: OpenRun, at: Instant | None) -> None:
        run.timer = at
        if at is not None:
            heappush(self._timers, (at, run.id))

    def next_timer(self) -> Instant | None:
        """Return when the next timer goes off, ignoring stale ones."""
        while self._timers:
            at, key = self._timers[0]
            if key in self.by_id and self.by_id[key].timer == at:
                return at
            heappop(self._timers)
        return None

    def pop_due_timer(self, at: Instant) -> OpenRun | None:
        """Return the next run whose timer has gone off, if there is one."""
        first = self.next_timer()
        if first is None or first > at:
            return None
        _, key = heappop(self._timers)
        run = self.by_id[key]
        run.timer = None
        return run

    def shift_timers(self, by: timedelta) -> None:
        """Move every timer after the clock has jumped, so that each wait keeps its length."""
        for run in self.by_id.values():
            if run.not_before is not None:
                run.not_before += by
            if run.expires is not None:
                run.expires += by
            if run.timer is not None:
                self._set_timer(run, run.timer + by)

    def take_decisions(self) -> list[Decision]:
        """Return the records to store and the runs to launch, since the last call."""
        changed = self.changed
        self.changed = {}
        return [_waiting(each) if isinstance(each, OpenRun) else each for each in changed.values()]


def _rank(run: OpenRun) -> tuple[bool, bool]:
    """Return a run's sort key in its DAG's queue. Retries come first, and backfills last."""
    return run.is_backfill, run.attempt == 1


def _may_start(run: OpenRun) -> bool:
    """Return whether a queued run's own DAG lets it start."""
    state = run.dag_state
    if state.not_runnable_reason:
        return False
    if state.dag.overlap_policy == "allow" and run.trigger != "restart":
        return True
    return not (state.running or state.foreign_runs) and state.queue[0] is run


def _waiting(run: OpenRun) -> Queued:
    return Queued(run.record("pending", run.note), run.not_before, run.origin)
