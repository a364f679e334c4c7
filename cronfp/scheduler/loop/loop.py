"""The scheduler's loop: decide, store the decisions, carry them out, and wait.

Nothing runs before its record is stored.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta, tzinfo
from typing import Literal, assert_never

from cronfp.core.dags.definition import with_command
from cronfp.core.due.clock_steps import ClockStep
from cronfp.core.due.fires import ScheduleFailed
from cronfp.core.records import SHUT_DOWN, Run
from cronfp.core.times.durations import ONE_HOUR, ONE_SECOND
from cronfp.core.times.instants import Instant, instant, time_at, to_datetime
from cronfp.infra.clock import Clock
from cronfp.infra.log import log_clock_step, log_line, log_run, log_schedule_failure
from cronfp.scheduler.listener import IterationReport, Listener
from cronfp.scheduler.loop.epoch import Epoch, Limits
from cronfp.scheduler.loop.mode import Iteration, Mode, Phase, poll_interval
from cronfp.scheduler.loop.monitor import Monitor
from cronfp.scheduler.loop.notes import NoteTaker
from cronfp.scheduler.state_machine.events import (
    Absent,
    Cancel,
    CancelForeignRun,
    Decision,
    DeferredHandler,
    FinalFailure,
    Launch,
    Queued,
    Released,
    Removed,
    SaveDefinition,
    SchedulerEvent,
    Unscheduled,
)
from cronfp.scheduler.store.sessions.session import StoreError, WriteResult
from cronfp.scheduler.store.tables.records import Record, run_of
from cronfp.scheduler.workers.pool import Ended, Workers

OnStop = Literal["wait", "leave"]

_LONGEST_CLEAN_UP = 120
_STAND_BY_POLL = ONE_SECOND / 4
_LOOK_AHEAD = 2 * ONE_SECOND
_FIRST_BACKOFF = ONE_SECOND / 4


class Loop:
    """Runs a scheduler from start to shutdown."""

    def __init__(
        self,
        mode: Mode,
        workers: Workers,
        clock: Clock,
        tz: tzinfo | None,
        limits: Limits,
        stop: threading.Event,
        listeners: Sequence[Listener] = (),
        monitors: Sequence[Monitor] = (),
    ) -> None:
        self._mode = mode
        self._workers = workers
        self._clock = clock
        self._tz = tz
        self._limits = limits
        self._stop = stop
        self._listeners = [*listeners, *monitors]
        self._monitors = monitors
        self._note_taker = NoteTaker(workers.why_not_runnable)
        self._phase = Phase.STARTING
        self._epoch: Epoch | None = None
        # The time of the last fires that the workers were prepared for.
        self._expected: Instant | None = None
        self._ended: list[Ended] = []  # ended runs that are not stored yet
        self._refused: list[Released] = []  # runs that another process had claimed
        self._backoff = _FIRST_BACKOFF  # the wait between tries, while the store fails
        self.store_error: StoreError | None = None
        """Why the last iteration could not be stored, if it could not."""

    def run(self, hurry: threading.Event, on_stop: OnStop = "wait") -> None:
        """Schedule until a stop is requested or nothing is left to do, and then shut down."""
        try:
            self._serve()
        except BaseException:
            if self._workers.active and not self._workers.is_inline:  # such as Ctrl-C in a notebook
                self._cancel_all()
            raise
        if on_stop == "leave" and self._stop.is_set():
            self._leave()
        else:
            self._give_grace(hurry)
            self._cancel_all()

    def _serve(self) -> None:
        end = Instant.max if self._limits.until is None else instant(self._limits.until)
        with self._wake_event() as wake:
            while True:
                self._workers.wake.clear()
                if self._stop.is_set():
                    return
                self._mode.refresh()
                now = self._now()
                next_iteration = self._iterate(now)
                if next_iteration is None or instant(now) >= end:
                    return
                if not self._has_pending_events():
                    self._clock.sleep_until(time_at(min(next_iteration, end), self._tz), wake)

    @contextmanager
    def _wake_event(self) -> Iterator[threading.Event]:
        """Yield the one event that a clock waits on. Both a stop and the end of a run set it."""
        if self._workers.is_inline:
            yield self._stop
            return
        is_over = threading.Event()

        def relay() -> None:
            while not is_over.is_set():
                if self._stop.wait(1):
                    self._workers.wake.set()
                    return

        threading.Thread(target=relay, name="cronfp-stop", daemon=True).start()
        try:
            yield self._workers.wake
        finally:
            is_over.set()

    def _now(self) -> datetime:
        return to_datetime(self._clock.now(), self._tz)

    def _has_pending_events(self) -> bool:
        return self._workers.has_changes() or bool(self._refused)

    # Shutting down

    def _leave(self) -> None:
        self._iterate_while(self._workers.cannot_be_left, _LONGEST_CLEAN_UP)
        log_line(
            logging.INFO,
            f"leaving {len(self._workers.active)} running, for the next scheduler to record",
        )

    def _give_grace(self, hurry: threading.Event) -> None:
        """Wait for the runs to finish. Unless a stop was requested, queued runs may still start."""
        jobs = self._workers.active
        grace = self._workers.grace.total_seconds()

        def has_runs() -> bool:
            if self._stop.is_set():
                self._workers.leave_to_dagu()
            return bool(jobs)

        if not has_runs():
            return
        if grace and not self._workers.has_changes():
            log_line(logging.INFO, f"stopping: waiting up to {grace:g}s for {len(jobs)} running")
        self._iterate_while(lambda: has_runs() and not hurry.is_set(), grace)

    def _cancel_all(self) -> None:
        """Cancel every run, and wait until its processes have ended."""
        self._phase = Phase.CLOSING
        self._workers.leave_to_dagu()
        self._workers.cancel_all(SHUT_DOWN)
        self._iterate_while(self._workers.is_busy, _LONGEST_CLEAN_UP)
        self._workers.abandon_all()
        self._iterate_while(self._workers.is_busy, _LONGEST_CLEAN_UP)

    def _iterate_while(self, is_waiting: Callable[[], bool], seconds: float) -> None:
        """Iterate once, and then while a condition holds, for up to `seconds` of real time."""
        deadline = time.monotonic() + seconds
        while True:
            self._workers.wake.clear()
            self._iterate(self._now())
            if not is_waiting() or time.monotonic() >= deadline:
                return
            if not self._workers.has_changes():
                self._workers.wake.wait(0.2)

    # One iteration

    def _iterate(self, now: datetime) -> Instant | None:
        """Do all that can be done now. Return when to iterate again, or None if nothing is left."""
        at = instant(now)
        if self._stop.is_set():
            self._phase = Phase.CLOSING
        self._workers.abandon_overdue(at)
        self._ended += self._workers.ended()
        epoch = self._epoch
        self._epoch = None  # an epoch only continues if its decisions are stored
        try:
            with self._mode.transaction(at):
                phase = self._mode.next_phase(self._phase, now)
                if epoch is None or phase is not self._phase or self._mode.needs_new_epoch():
                    epoch = self._new_epoch(phase, now)
                decisions = epoch.decide(phase, now, self._own_events())
                steps = {each.active_run.run.id: each.outcome.steps for each in self._ended}
                notes = self._note_taker.take(decisions, at)
                notes += [note for monitor in self._monitors for note in monitor.notes(at)]
                written = self._mode.write(
                    Iteration(at, phase, decisions, steps, epoch.reached, notes)
                )
        except StoreError as error:
            return at + self._note_failure(at, error)
        self._epoch = epoch
        self._note_success(phase)
        for decision in decisions:
            self._carry_out(decision, written, now)
        if refused := written.refused:
            decisions = [
                each
                for each in decisions
                if not (isinstance(each, Record) and run_of(each).id in refused)
            ]
        for listener in self._listeners:
            listener.on_iteration(IterationReport(at, phase is Phase.STANDING_BY, decisions))
        self._look_ahead(epoch, at)
        return self._next_iteration(epoch, at)

    def _new_epoch(self, phase: Phase, now: datetime) -> Epoch:
        jobs = [*self._workers.active.values(), *(each.active_run for each in self._ended)]
        return Epoch(
            self._mode, phase, now, self._limits, [job.as_event() for job in jobs], self._monitors
        )

    def _own_events(self) -> list[SchedulerEvent]:
        events: list[SchedulerEvent] = [*self._refused]
        for each in self._ended:
            finished = each.as_event(self._tz)
            finished.is_superseded = finished.status != "success" and self._mode.is_superseded(
                each.active_run.run
            )
            events.append(finished)
        self._refused.clear()
        return events

    def _note_failure(self, at: Instant, error: StoreError) -> timedelta:
        """Report that the store failed, and return how long to wait before trying again."""
        if self.store_error is None:
            log_line(
                logging.ERROR,
                f"cannot write to the store, so nothing is launched until it can be: {error}",
            )
            self._backoff = _FIRST_BACKOFF
        else:
            self._backoff = min(2 * self._backoff, poll_interval(self._clock))
        self.store_error = error
        if self._phase is not Phase.STANDING_BY:
            for listener in self._listeners:
                listener.on_store_error(at, str(error))
        return self._backoff

    def _note_success(self, phase: Phase) -> None:
        for each in self._ended:
            self._workers.clean_up(each)
        self._ended.clear()
        if self.store_error:
            log_line(logging.WARNING, "the store can be written again")
            self.store_error = None
        if phase is not self._phase:
            self._phase = phase
            self._mode.announce(phase)

    def _carry_out(self, decision: Decision, written: WriteResult, now: datetime) -> None:
        refused = written.refused
        match decision:
            case Launch() | Queued() if decision.run.id in refused:
                self._refused.append(Released(decision.run.id))
            case Launch():
                log_run(decision.run, self._command_of(decision.run.dag))
                self._workers.launch(decision, written.earlier[decision.run.id])
            case Queued():
                log_run(decision.run, self._command_of(decision.run.dag))
            case Run() if decision.id in refused:
                pass
            case Run():
                log_run(decision, self._command_of(decision.dag))
            case FinalFailure(failure, dag, params):
                if failure.handler_pending:
                    self._workers.run_failure_handler(DeferredHandler(failure.run, dag, params))
            case DeferredHandler():
                self._workers.run_failure_handler(decision)
            case Cancel():
                self._workers.cancel(decision, instant(now))
            case SaveDefinition() | Absent() | CancelForeignRun():
                pass
            case Unscheduled():
                text = f"{decision.name}: {decision.reason}, so it will not run again"
                log_line(logging.WARNING, with_command(text, decision.command))
            case Removed():
                log_line(logging.INFO, f"{decision.name}: removed")
            case ScheduleFailed():
                log_schedule_failure(decision.name, decision.error)
            case ClockStep():
                log_clock_step(decision, now)
            case _:
                assert_never(decision)

    def _command_of(self, name: str) -> str | None:
        state = self._epoch.machine.dags.by_name.get(name) if self._epoch else None
        return state.dag.details.command if state else None

    def _look_ahead(self, epoch: Epoch, at: Instant) -> None:
        """Let the workers prepare for the next fires, once, shortly before they are due."""
        due_queue = epoch.machine.due_queue
        coming = due_queue.next_at()
        if coming is not None and coming != self._expected and coming - at < _LOOK_AHEAD:
            self._expected = coming
            self._workers.expect(due_queue.names_due_by(coming))

    def _next_iteration(self, epoch: Epoch, at: Instant) -> Instant | None:
        if self._phase is Phase.STANDING_BY:
            return at + _STAND_BY_POLL
        times = []
        if epoch.machine.wake_at is not None:
            times.append(epoch.machine.wake_at)
        elif self._workers.is_busy() or self._refused or self._mode.expects_more_work():
            times.append(at + ONE_HOUR)
        else:
            return None
        if self._workers.is_stopping_any() or any(
            listener.needs_polling for listener in self._listeners
        ):
            times.append(at + poll_interval(self._clock))
        if (sleep := self._mode.max_sleep()) is not None:
            times.append(at + sleep)
        return min(times)
