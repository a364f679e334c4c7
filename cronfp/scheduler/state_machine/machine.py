"""The scheduler's state machine: events in, decisions out, and no I/O.

Its driver repeats four steps. It gathers events, calls `advance(now, events)`, carries out the
decisions, and waits until `wake_at` or the next event. `run_scheduler` does that with a clock, a
store and processes. `simulate` does it without them, so the two can't disagree.

>>> from datetime import UTC
>>> from cronfp import DagDefinition
>>> from cronfp.core.times.instants import time_at
>>> eight, nine = (datetime(2027, 1, 1, hour, tzinfo=UTC) for hour in (8, 9))
>>> machine = StateMachine(DueQueue(eight, eight), workers=1)
>>> [saved] = machine.advance(eight, [Loaded([DagDefinition("report", "0 9 * * *")])])
>>> [launch] = machine.advance(nine)
>>> [record] = machine.advance(nine, [Finished(launch.run.id, nine)])
>>> print(record.dag, record.status, time_at(machine.wake_at, UTC))
report success 2027-01-02 09:00:00+00:00
"""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime, timedelta
from typing import assert_never

from cronfp.core.dags.definition import retry_wait
from cronfp.core.due.clock_steps import ClockStep
from cronfp.core.due.due_queue import DueQueue
from cronfp.core.due.fires import DueFire, Kind, Missed, ScheduleFailed
from cronfp.core.records import Run, Status, id_template, next_attempt, run_id
from cronfp.core.times.instants import Instant, instant
from cronfp.scheduler.state_machine.attempts import what_follows
from cronfp.scheduler.state_machine.dag_registry import DagRegistry
from cronfp.scheduler.state_machine.events import (
    Absent,
    Cancel,
    CancelForeignRun,
    Claimed,
    CompetingScheduler,
    Decision,
    DeferredHandler,
    FailureHandler,
    FinalFailure,
    Finished,
    ForeignRuns,
    Loaded,
    ManualSuccess,
    OtherEvent,
    Paused,
    Queued,
    Recalled,
    Released,
    Removed,
    Running,
    SaveDefinition,
    SchedulerEvent,
    Stop,
    Unscheduled,
)
from cronfp.scheduler.state_machine.open_runs import OpenRuns
from cronfp.scheduler.state_machine.policy import OVERLAP, displaced, overlapped_by, skip_reason
from cronfp.scheduler.state_machine.state import PAUSED, DagState, OpenRun, reopened, why_missing

_START = Kind.START  # looking up a member of an enum is slow
_UNTIL_FIXED = "it waits for its DAG to be fixed"
_UNTIL_FIXED_AS_STORED = (_UNTIL_FIXED, "it waits for its DAG to be mended")  # 0.3.0 wrote that
TIMED_OUT_REASON = "it timed out"
MISSING_FILE_TIMEOUT = timedelta(seconds=5)
"""How long a requested run waits for its DAG's file to come back or be fixed, as in a deploy."""


class StateMachine:
    """One scheduler's state.

    The same calls always give the same decisions. Its cost depends on fires, not DAGs.
    """

    def __init__(
        self,
        due_queue: DueQueue,
        workers: int,
        folder_key: str = "",
        queues: Mapping[str, int] | None = None,
    ) -> None:
        self.due_queue = due_queue
        self.dags = DagRegistry(due_queue, folder_key)
        self.runs = OpenRuns(workers, queues or {})
        self.wake_at: Instant | None = None
        """When to call again if no event comes first. None if only an event can change anything."""
        self._decisions: list[Decision] = []
        self._final_failures: list[Decision] = []  # these come after the records that lead to them
        self._loads: list[Loaded] = []
        self._competitor: str | None = None

    def advance(self, now: datetime, events: Iterable[SchedulerEvent] = ()) -> list[Decision]:
        """Handle the events and the due fires, launch what can start, and return the decisions."""
        at = instant(now)
        if step := self.due_queue.step_at(at):
            self._apply_clock_step(step, now)
        self._handle_all(events, at)
        # Use the old schedules first, so that a reload loses no fire.
        found = self.due_queue.advance(now, at)
        if self._loads or self.dags.absent_until:
            found = sorted([*found, *self._follow(now, at)])
        self.runs.launch(now, at)  # first, so that no new fire displaces a run that can start
        if found:
            self._decide_all(found, now, at)
            self.runs.launch(now, at)
        self.wake_at = _soonest(
            self.due_queue.next_at(), self.runs.next_timer(), self.dags.next_removal()
        )
        return self._take_decisions()

    def wind_down(self, now: datetime, events: Iterable[SchedulerEvent] = ()) -> list[Decision]:
        """Handle the events, but process no fire and launch nothing."""
        self._handle_all(events, instant(now))
        self.wake_at = self.runs.next_timer()
        return self._take_decisions()

    def _handle_all(self, events: Iterable[SchedulerEvent], at: Instant) -> None:
        for event in events:
            if isinstance(event, Finished):
                self._finish(event, at)
            else:
                self._handle(event, at)
        while run := self.runs.pop_due_timer(at):
            self._handle_timer(run, at)

    def _take_decisions(self) -> list[Decision]:
        decisions = self._decisions + self.runs.take_decisions() + self._final_failures
        for decision in self._decisions:
            if isinstance(decision, Removed):
                self.dags.forget_if_gone(decision.name)
        self._decisions.clear()
        self._final_failures.clear()
        while self.due_queue.failures:
            decisions.append(ScheduleFailed(*self.due_queue.failures.pop()))
        return decisions

    def _apply_clock_step(self, step: ClockStep, now: datetime) -> None:
        self.due_queue.apply_clock_step(step, now)
        self.dags.apply_clock_step(step)
        if step.went_back:
            self.runs.shift_timers(-step.went_back)
        self._decisions.append(step)

    # Events

    def _handle(self, event: OtherEvent, at: Instant) -> None:
        match event:
            case Loaded():
                self._loads.append(event)
                for dag in event.dags:
                    self._review_queue(self.dags.define(dag), at)
            case Absent():
                self._decisions.append(event)
                self._review_queue(self.dags.mark_absent(event, at), at)
            case Removed():
                self._remove(self.dags.state(event.name), at, event.has_successor)
            case Paused():
                state = self.dags.state(event.name)
                state.pause = event
                self._review_queue(state, at)
            case ManualSuccess():
                state = self.dags.state(event.name)
                state.succeeded = max(event.at, state.succeeded or event.at)
            case CompetingScheduler():
                self._note_competitor(event.reason, at)
            case ForeignRuns():
                state = self.dags.state(event.name)
                state.foreign_runs = {key: state.foreign_runs.get(key, False) for key in event.ids}
                self.runs.mark_ready(state, at)
            case Claimed():
                self.due_queue.claims = dict(event.claims)
                for name, fires in event.backfilled.items():
                    self.dags.state(name).backfilled = fires
            case DeferredHandler():
                self._decisions.append(event)
            case Queued():
                self._accept(event, at)
            case Running():
                self._adopt(event)
            case Released() | Recalled() | Stop():
                if run := self.runs.by_id.get(event.id):
                    self._handle_run_event(run, event, at)
            case _:
                assert_never(event)

    def _note_competitor(self, reason: str | None, at: Instant) -> None:
        self._competitor = reason
        for run in list(self.runs.by_id.values()):
            if run.started is None:
                self._review(run, at)

    def _adopt(self, event: Running) -> None:
        state = self.dags.state(event.run.dag)
        if not (state.loaded or state.history):
            state.dag = event.dag
        run = reopened(event.run, state, event.origin)
        run.is_external = event.external
        self.runs.adopt(run, event.dag)

    def _accept(self, event: Queued, at: Instant) -> None:
        state = self.dags.state(event.run.dag)
        run = reopened(event.run, state, event.origin)
        if event.not_before is not None:
            run.not_before = min(event.not_before, at + _longest_wait(run))
        if (
            run.trigger in ("backfill", "retry")
            and run.origin.is_requested
            and run.at > instant(self.due_queue.cursor)
        ):
            state.backfilled |= {run.at}
        if event.run.reason in _UNTIL_FIXED_AS_STORED:
            _wait_until_fixed(run)
        self.runs.enqueue(run, at)
        self._review(run, at)

    def _handle_run_event(
        self, run: OpenRun, event: Released | Recalled | Stop, at: Instant
    ) -> None:
        match event:
            case Stop():
                self._cancel(run, event.reason, at)
            case Recalled():
                self.runs.recall(run)
                self._review(run, at)
            case Released():
                self.runs.release(run)
        self.runs.mark_ready(run.dag_state, at)

    def _review_queue(self, state: DagState, at: Instant) -> None:
        """Recheck a DAG's queued runs after a change to the DAG."""
        for run in state.waiting:
            self._review(run, at)
        self.runs.mark_ready(state, at)

    def _review(self, run: OpenRun, at: Instant) -> None:
        """Skip a queued run if its DAG is disabled, unless a person requested it.

        A requested run of a DAG that can't run expires soon, so that the person gets an answer.
        """
        state = run.dag_state
        if not run.origin.is_requested:
            # A competing scheduler would not retry a run of ours.
            competitor = self._competitor if run.attempt == 1 else None
            if reason := state.disabled_reason or competitor:
                self._drop(run, "skipped", reason, at)
                self.runs.mark_ready(state, at)
            return
        if not state.not_runnable_reason:
            run.expires = None
        elif run.expires is None:
            run.expires = at + MISSING_FILE_TIMEOUT
        self.runs.set_wait_timer(run, at)

    def _handle_timer(self, run: OpenRun, at: Instant) -> None:
        state = run.dag_state
        if run.started is not None:
            self._decisions.append(Cancel(run.id, state.dag.name, TIMED_OUT_REASON, "failed"))
            return
        has_expired = run.expires is not None and run.expires <= at
        if has_expired:
            run.expires = None
        if has_expired and state.not_runnable_reason and run.origin.is_requested:
            self._drop(run, "skipped", state.not_runnable_reason, at)
        elif has_expired and state.not_runnable_reason and state.dag.invalid:
            self._drop(run, "missed", state.not_runnable_reason, at)
        elif run.id in state.delayed_retries:
            self.runs.enqueue(run, at)
        else:
            self.runs.set_wait_timer(run, at)
        self.runs.mark_ready(state, at)

        # Runs that end

    def _finish(self, event: Finished, at: Instant) -> None:
        run = self.runs.by_id[event.id]
        state = run.dag_state
        self.runs.release(run)
        run.started = event.started or run.started
        record = run.record(event.status, event.reason, event.time)
        self.runs.changed[event.id] = record
        if run.trigger == "manual" and event.status == "success":
            state.succeeded = at
        if state.queue:
            for later in overlapped_by(run, at):
                self._drop(later, "skipped", OVERLAP, at)
        if event.status != "success" and not event.is_superseded:
            self._follow_up(run, record, at, event.handler)
        if state.queue:
            self.runs.mark_ready(state, at)

    def _cancel(self, run: OpenRun, reason: str, at: Instant) -> None:
        if run.started is None:
            self._drop(run, "cancelled", reason, at)
        elif not run.is_cancelled:
            run.is_cancelled = True
            self._decisions.append(Cancel(run.id, run.dag_state.dag.name, reason))

    def _drop(self, run: OpenRun, status: Status, reason: str, at: Instant) -> None:
        """End a run that was never launched."""
        self.runs.release(run)
        record = run.record(status, reason)
        self.runs.changed[run.id] = record
        self._follow_up(run, record, at)

    def _follow_up(
        self, run: OpenRun, record: Run, at: Instant, handler: FailureHandler | None = None
    ) -> None:
        follow_up = what_follows(run, record, handler)
        if isinstance(follow_up, FinalFailure):
            self._final_failures.append(follow_up)
        elif follow_up:
            retry = reopened(
                next_attempt(record), run.dag_state, run.origin._replace(failure=follow_up.failure)
            )
            retry.not_before = at + follow_up.wait
            self.runs.changed[retry.id] = retry
            self.runs.enqueue(retry, at)
            self._review(retry, at)

    # DAGs that come and go

    def _follow(self, now: datetime, at: Instant) -> Iterator[DueFire | Missed]:
        """Apply the loaded DAGs' schedules, and yield their unprocessed past fires."""
        for load in self._loads:
            for dag in load.dags:
                if self.dags.by_name[dag.name].loaded:
                    self._decisions.append(SaveDefinition(dag))
                    if dag.path and not dag.schedule and self.dags.was_scheduled(dag.name, load):
                        self._decisions.append(Unscheduled(dag.name, "its schedule is gone"))
                    yield from self.dags.follow(dag, load, now)
        self._loads.clear()
        for state in self.dags.absent_for_too_long(at):
            self._remove(state, at)

    def _remove(self, state: DagState, at: Instant, has_successor: bool = False) -> None:
        self.dags.unload(state)
        state.is_removed = True
        for run in state.waiting:
            self._drop(run, "skipped", "the DAG was removed", at)
        self._decisions.append(Removed(state.dag.name))
        if state.dag.path and state.dag.schedule and not has_successor:
            self._decisions.append(
                Unscheduled(state.dag.name, why_missing(state.dag), state.dag.details.command)
            )

    # Fires

    def _decide_all(self, found: list[DueFire | Missed], now: datetime, at: Instant) -> None:
        """Decide on some fires, which are in order.

        A fire that nothing can delay starts at once, without passing through the queues. That needs
        all the fires to be at one instant, as a later one could otherwise stop or replace it.
        """
        may_start_at_once = found[0].at == found[-1].at and not self._competitor
        template = id_template(found[0].at)
        runs = self.runs
        for due in found:
            state = self.dags.by_name[due.name]
            is_a_start = isinstance(due, DueFire) and due.kind is _START
            if (
                is_a_start
                and may_start_at_once
                and state.is_idle_and_enabled()
                and runs.has_idle_worker
            ):
                runs.start(OpenRun(state.tag.join(template), state, due.time, due.at), now, at)
            else:
                self._decide(due, now, at)

    def _decide(self, due: DueFire | Missed, now: datetime, at: Instant) -> None:
        state = self.dags.by_name[due.name]
        if isinstance(due, Missed):
            self._record_missed(state, due)
        elif due.kind is not Kind.START:
            self._stop_or_restart(state, due, at)
        else:
            run = OpenRun(run_id(state.tag, due.at), state, due.time, due.at)
            if reason := self._competitor or skip_reason(state, due, at, now.tzinfo):
                self.runs.changed[run.id] = run.record("skipped", reason)
            else:
                run.is_delayed_by_backfill = not due.in_backlog and self.runs.is_behind_a_backfill(
                    state
                )
                self._queue(run, at)

    def _queue(self, run: OpenRun, at: Instant) -> None:
        state = run.dag_state
        if state.dag.invalid:
            if not state.dag.catchup_window:
                self.runs.changed[run.id] = run.record("missed", state.not_runnable_reason)
                return
            _wait_until_fixed(run)
        for older, reason in displaced(state):
            self._drop(older, "skipped", reason, at)
        self.runs.changed[run.id] = run
        self.runs.enqueue(run, at)

    def _record_missed(self, state: DagState, missed: Missed) -> None:
        last = instant(missed.last)
        self.due_queue.mark_missed(missed.name, missed.at, last)
        if missed.kind is not Kind.START:
            return
        run = OpenRun(run_id(state.tag, missed.at), state, missed.time, missed.at)
        if state.is_paused(missed.at) and state.is_paused(last):
            record = run.record("skipped", PAUSED)
        else:
            record = run.record("missed", "the scheduler was down or behind")
        self.runs.changed[run.id] = record._replace(count=missed.total, last=missed.last)

    def _stop_or_restart(self, state: DagState, fire: DueFire, at: Instant) -> None:
        if state.disabled_reason:
            return
        reason = f"its {fire.kind.name.lower()} schedule fired"
        for run in [*state.waiting, *state.running]:
            self._cancel(run, reason, at)
        if self._competitor:  # it has the same schedules, and stops its own runs
            return
        for key in state.foreign_runs:
            state.foreign_runs[key] = True
            self._decisions.append(CancelForeignRun(key, state.dag.name, reason))
        if fire.kind is Kind.RESTART:
            run = OpenRun(
                run_id(state.tag, fire.at, "restart"), state, fire.time, fire.at, "restart"
            )
            run.delay = state.dag.restart_wait
            self._queue(run, at)


def _wait_until_fixed(run: OpenRun) -> None:
    """Let a fire of an invalid DAG wait until its catch-up window ends."""
    run.note = _UNTIL_FIXED
    run.expires = run.at + (run.dag_state.dag.catchup_window or timedelta(0))


def _longest_wait(run: OpenRun) -> timedelta:
    """Return the longest wait that a queued run's policy allows.

    A wrong clock may have stored a later time.
    """
    dag = run.dag_state.dag
    if run.attempt == 1:
        return dag.restart_wait
    return retry_wait(dag, run.attempt - 1) or dag.retry_wait


def _soonest(*times: Instant | None) -> Instant | None:
    soonest = None
    for time in times:
        if time is not None and (soonest is None or time < soonest):
            soonest = time
    return soonest
