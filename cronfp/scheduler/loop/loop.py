"""The scheduler's loop: take a turn, carry out what was decided, and wait.

Nothing runs until the store has it.
"""

import logging
import threading
import time
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta, tzinfo
from typing import Literal, assert_never

from cronfp.core.due.clock_steps import ClockStep
from cronfp.core.due.fires import ScheduleFailed
from cronfp.core.records import SHUT_DOWN, Run
from cronfp.core.times.durations import ONE_HOUR, ONE_SECOND
from cronfp.core.times.instants import Instant, instant, time_at, to_datetime
from cronfp.infra.clock import Clock
from cronfp.infra.log import log_clock_step, log_retirement, log_run, say
from cronfp.scheduler.listener import Listener, Report
from cronfp.scheduler.loop.epoch import Limits, Term
from cronfp.scheduler.loop.mode import Phase, Role, Turn, poll_of
from cronfp.scheduler.loop.monitor import Neighbour
from cronfp.scheduler.loop.notes import NoteTaker
from cronfp.scheduler.state_machine.events import (
    Absent,
    Cancel,
    CancelElsewhere,
    Decision,
    Event,
    GiveUp,
    LateHandler,
    Launch,
    Queued,
    Released,
    Removed,
    SaveDefinition,
    Unscheduled,
)
from cronfp.scheduler.store.sessions.session import StoreError
from cronfp.scheduler.store.tables.records import Record, run_of
from cronfp.scheduler.workers.pool import Ended, Workers

OnStop = Literal["wait", "leave"]

_LONGEST_CLEAN_UP = 120
_STAND_BY_POLL = ONE_SECOND / 4
_LOOK_AHEAD = 2 * ONE_SECOND
_FIRST_BACKOFF = ONE_SECOND / 4


class Loop:
    """One scheduler's life."""

    def __init__(
        self,
        role: Role,
        workers: Workers,
        clock: Clock,
        tz: tzinfo | None,
        limits: Limits,
        stop: threading.Event,
        listeners: Sequence[Listener] = (),
        neighbours: Sequence[Neighbour] = (),
    ) -> None:
        self._role = role
        self._workers = workers
        self._clock = clock
        self._tz = tz
        self._limits = limits
        self._stop = stop
        self._listeners = [*listeners, *neighbours]
        self._neighbours = neighbours
        self._note_taker = NoteTaker(workers.why_unfit)
        self._phase = Phase.STARTING
        self._term: Term | None = None
        # The time of the last fires that the workers were told of.
        self._expected: Instant | None = None
        self._ended: list[Ended] = []  # runs whose ends the store doesn't have yet
        self._refused: list[Released] = []  # runs that the machine has to be told are not ours
        self._backoff = _FIRST_BACKOFF  # the wait between tries, while the store fails
        self.store_error: StoreError | None = None
        """Why the last turn was not stored, if it was not."""

    def run(self, hurry: threading.Event, on_stop: OnStop = "wait") -> None:
        """Schedule until told to stop or until there is no more to do, and then wind down."""
        try:
            self._serve()
        except BaseException:
            if self._workers.jobs and not self._workers.is_inline:  # such as Ctrl-C in a notebook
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
                self._role.refresh()
                now = self._now()
                next_turn = self._turn(now)
                if next_turn is None or instant(now) >= end:
                    return
                if not self._has_news():
                    self._clock.sleep_until(time_at(min(next_turn, end), self._tz), wake)

    @contextmanager
    def _wake_event(self) -> Iterator[threading.Event]:
        """A clock waits on one event, and both a stop and the end of a run must wake it."""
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

    def _has_news(self) -> bool:
        return self._workers.has_news() or bool(self._refused)

    # Winding down

    def _leave(self) -> None:
        self._turn_while(self._workers.cannot_be_left, _LONGEST_CLEAN_UP)
        say(
            logging.INFO,
            f"leaving {len(self._workers.jobs)} running, for the next scheduler to record",
        )

    def _give_grace(self, hurry: threading.Event) -> None:
        """Let the runs finish.

        Unless there has been a stop, those that are queued may still start.
        """
        jobs = self._workers.jobs
        grace = self._workers.grace.total_seconds()

        def has_runs() -> bool:
            if self._stop.is_set():
                self._workers.leave_to_dagu()
            return bool(jobs)

        if not has_runs():
            return
        if grace and not self._workers.has_news():
            say(logging.INFO, f"stopping: waiting up to {grace:g}s for {len(jobs)} running")
        self._turn_while(lambda: has_runs() and not hurry.is_set(), grace)

    def _cancel_all(self) -> None:
        """Leave no step of ours behind."""
        self._phase = Phase.CLOSING
        self._workers.leave_to_dagu()
        self._workers.cancel_all(SHUT_DOWN)
        self._turn_while(self._workers.is_busy, _LONGEST_CLEAN_UP)
        self._workers.abandon_all()
        self._turn_while(self._workers.is_busy, _LONGEST_CLEAN_UP)

    def _turn_while(self, is_waiting: Callable[[], bool], seconds: float) -> None:
        """Take a turn, and then more for at most so much real time: that is what processes live
        in.
        """
        deadline = time.monotonic() + seconds
        while True:
            self._workers.wake.clear()
            self._turn(self._now())
            if not is_waiting() or time.monotonic() >= deadline:
                return
            if not self._workers.has_news():
                self._workers.wake.wait(0.2)

    # A turn

    def _turn(self, now: datetime) -> Instant | None:
        """Do all that can be done now.

        Returns when to turn again, or None if nothing can ever happen.
        """
        at = instant(now)
        if self._stop.is_set():
            self._phase = Phase.CLOSING
        self._workers.abandon_overdue(at)
        self._ended += self._workers.ended()
        term = self._term
        self._term = None  # a machine only goes on if what it decides is stored
        try:
            with self._role.transaction(at):
                phase = self._role.next_phase(self._phase, now)
                if term is None or phase is not self._phase or self._role.has_lost_track():
                    term = self._new_term(phase, now)
                decisions = term.decide(phase, now, self._own_news())
                steps = {each.job.run.id: each.outcome.steps for each in self._ended}
                notes = self._note_taker.take(decisions, at)
                notes += [note for neighbour in self._neighbours for note in neighbour.notes(at)]
                refused = self._role.write(Turn(at, phase, decisions, steps, term.reached, notes))
        except StoreError as error:
            return at + self._note_failure(at, error)
        self._term = term
        self._note_success(phase)
        for decision in decisions:
            self._carry_out(decision, refused, now)
        if refused:
            decisions = [
                each
                for each in decisions
                if not (isinstance(each, Record) and run_of(each).id in refused)
            ]
        for listener in self._listeners:
            listener.on_turn(Report(at, phase is Phase.STANDING_BY, decisions))
        self._look_ahead(term, at)
        return self._next_turn(term, at)

    def _new_term(self, phase: Phase, now: datetime) -> Term:
        jobs = [*self._workers.jobs.values(), *(each.job for each in self._ended)]
        return Term(
            self._role, phase, now, self._limits, [job.as_event() for job in jobs], self._neighbours
        )

    def _own_news(self) -> list[Event]:
        events: list[Event] = [*self._refused]
        for each in self._ended:
            finished = each.as_event(self._tz)
            finished.is_superseded = finished.status != "success" and self._role.is_superseded(
                each.job.run
            )
            events.append(finished)
        self._refused.clear()
        return events

    def _note_failure(self, at: Instant, error: StoreError) -> timedelta:
        """Returns how long to wait before trying again."""
        if self.store_error is None:
            say(
                logging.ERROR,
                f"cannot write to the store, so nothing is launched until it can be: {error}",
            )
            self._backoff = _FIRST_BACKOFF
        else:
            self._backoff = min(2 * self._backoff, poll_of(self._clock))
        self.store_error = error
        if self._phase is not Phase.STANDING_BY:
            for listener in self._listeners:
                listener.on_store_error(at, str(error))
        return self._backoff

    def _note_success(self, phase: Phase) -> None:
        for each in self._ended:
            self._workers.clean_up(each.job)
        self._ended.clear()
        if self.store_error:
            say(logging.WARNING, "the store can be written again")
            self.store_error = None
        if phase is not self._phase:
            self._phase = phase
            self._role.announce(phase)

    def _carry_out(self, decision: Decision, refused: Container[str], now: datetime) -> None:
        match decision:
            case Launch() | Queued() if decision.run.id in refused:
                self._refused.append(Released(decision.run.id))
            case Launch():
                log_run(decision.run)
                self._workers.launch(decision)
            case Queued():
                log_run(decision.run)
            case Run() if decision.id in refused:
                pass
            case Run():
                log_run(decision)
            case GiveUp(failure, dag, params):
                if failure.owes_handler:
                    self._workers.run_failure_handler(LateHandler(failure.run, dag, params))
            case LateHandler():
                self._workers.run_failure_handler(decision)
            case Cancel():
                self._workers.cancel(decision, instant(now))
            case SaveDefinition() | Absent() | CancelElsewhere():
                pass
            case Unscheduled():
                say(
                    logging.WARNING, f"{decision.name}: {decision.reason}, so it will not run again"
                )
            case Removed():
                say(logging.INFO, f"{decision.name}: removed")
            case ScheduleFailed():
                log_retirement(decision.name, decision.error)
            case ClockStep():
                log_clock_step(decision, now)
            case _:
                assert_never(decision)

    def _look_ahead(self, term: Term, at: Instant) -> None:
        """Tell the workers of the next fires, once, when those are near."""
        agenda = term.machine.agenda
        coming = agenda.next_at()
        if coming is not None and coming != self._expected and coming - at < _LOOK_AHEAD:
            self._expected = coming
            self._workers.expect(agenda.names_due_by(coming))

    def _next_turn(self, term: Term, at: Instant) -> Instant | None:
        if self._phase is Phase.STANDING_BY:
            return at + _STAND_BY_POLL
        times = []
        if term.machine.wake_at is not None:
            times.append(term.machine.wake_at)
        elif self._workers.is_busy() or self._refused or self._role.is_expecting():
            times.append(at + ONE_HOUR)
        else:
            return None
        if self._workers.is_stopping_any() or any(
            listener.needs_turns for listener in self._listeners
        ):
            times.append(at + poll_of(self._clock))
        if (rest := self._role.longest_rest()) is not None:
            times.append(at + rest)
        return min(times)
