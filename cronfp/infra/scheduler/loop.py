"""The shell round the machine: gather the events, advance, write the records, act, wait."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable
from datetime import datetime, timedelta, tzinfo

from cronfp.core.dags.definition import DagDefinition, Due
from cronfp.core.scheduling.agenda import Agenda
from cronfp.core.scheduling.events import (
    Cancel,
    ClockCorrected,
    Closing,
    Decision,
    Event,
    Finished,
    Launch,
    Loaded,
    ScheduleFailed,
)
from cronfp.core.scheduling.machine import Machine
from cronfp.core.scheduling.records import History, Run
from cronfp.core.steps.progress import Outcome, StepResult
from cronfp.core.times.durations import SECOND
from cronfp.core.times.instants import Instant, instant, time_at, to_datetime
from cronfp.infra.clock import Clock, is_real
from cronfp.infra.loaders.dagu import DagFolder
from cronfp.infra.loaders.watch import Watcher
from cronfp.infra.log import log_correction, log_loaded, log_retirement, log_run, say
from cronfp.infra.runner.run import not_runnable, run_dag
from cronfp.infra.scheduler.external_runs import ExternalRuns
from cronfp.infra.scheduler.workers import Job, Workers
from cronfp.infra.store.session import Session

_PRUNE_EVERY = timedelta(hours=1)
_LONGEST_CLEAN_UP = 120


class Loop:
    """One scheduler's life. Decisions wait in `outbox` until the store has them, so nothing runs unrecorded."""

    def __init__(
        self,
        source: DagFolder | list[DagDefinition],
        folder: str,
        clock: Clock,
        tz: tzinfo | None,
        session: Session | None,
        pool: Workers,
        workers: int,
        until: datetime | None,
        grace: float,
    ) -> None:
        self.clock, self.tz, self.session, self.pool, self.grace = clock, tz, session, pool, grace
        self.end = Instant.max if until is None else instant(until)
        is_fake = not is_real(clock)
        self.watcher = Watcher(source, eager=is_fake) if isinstance(source, DagFolder) else None
        self.poll = (30 if is_fake else 1) * SECOND
        self.external = ExternalRuns(session) if session else None
        self.machine = Machine(Agenda(self.now(), self.now(), until), workers, folder)
        self.dags: dict[str, DagDefinition] = {}
        self.unloaded = source if isinstance(source, list) else None
        self.events: list[Event] = []
        self.outbox: list[Decision] = []
        self.steps: dict[str, tuple[StepResult, ...]] = {}
        self.started = self.standing_by = self.ending = False
        self.is_first_load = True
        self.pruned = Instant.min
        self.retry = timedelta(0)

    def now(self) -> datetime:
        return to_datetime(self.clock.now(), self.tz)

    def run(self, stop: threading.Event, hurry: threading.Event) -> None:
        """Schedule until told to stop, and then wind down."""
        try:
            self._serve(stop)
        except BaseException:
            if self.pool.jobs and not self.pool.inline:  # such as Ctrl-C in a notebook: leave no process behind
                self._cancel_all()
            raise
        self._wind_down(stop, hurry)

    def _serve(self, stop: threading.Event) -> None:
        wake = stop if self.pool.inline else self.pool.wake

        def relay() -> None:  # a clock waits on one event, and both a stop and a run's end must wake it
            while not (self.ending or stop.wait(1)):
                pass
            wake.set()

        if wake is not stop:
            threading.Thread(target=relay, name="cronfp-stop", daemon=True).start()
        try:
            while True:
                self.pool.wake.clear()
                if stop.is_set():
                    return
                now = self.now()
                wake_at = self._turn(now)
                if instant(now) >= self.end or (wake_at is None and not self.pool.jobs):
                    return
                if not self.pool.has_news():
                    wake_at = instant(now) + _PRUNE_EVERY if wake_at is None else wake_at
                    self.clock.sleep_until(time_at(min(wake_at, self.end), self.tz), wake)
        finally:
            self.ending = True

    def _wind_down(self, stop: threading.Event, hurry: threading.Event) -> None:
        """Give the runs the grace period, cancel those left, and wait for their processes to be gone."""
        if self.pool.jobs and not self.pool.has_news():
            say(logging.INFO, f"stopping: waiting up to {self.grace:g}s for {len(self.pool.jobs)} running")
        self._wait(self.grace, stop.is_set, hurry.is_set)
        self._cancel_all()
        say(logging.INFO, "scheduler stopped")

    def _cancel_all(self) -> None:
        for job in self.pool.jobs.values():
            self.pool.cancel(job, "the scheduler was stopped", give_up=Instant.min)
        self._wait(_LONGEST_CLEAN_UP)
        self.pool.abandon_overdue(Instant.max, all_kinds=True)
        self._wait(0)

    def _wait(
        self, seconds: float, closing: Callable[[], bool] = lambda: True, hurry: Callable[[], bool] = lambda: False
    ) -> None:
        """Keep turning while there is work, for so much real time: that is what processes live in."""
        deadline = time.monotonic() + seconds
        while self.pool.jobs or self.outbox:
            self.pool.wake.clear()
            self.events += [Closing()] if closing() else []
            self._turn(self.now())
            if hurry() or time.monotonic() >= deadline or not self.pool.jobs:
                return
            if not self.pool.has_news():
                self.pool.wake.wait(0.05)

    def _turn(self, now: datetime) -> Instant | None:
        """Do all that can be done now. Returns when to turn again, or None if only a run's end can matter."""
        at = instant(now)
        self.pool.abandon_overdue(at)
        for job, outcome, finished in self.pool.ended():
            self._note_end(job, outcome, finished)
        try:
            if not (self.started or self._take_over()):
                return at + SECOND / 2
            if self.outbox:  # left over from when the store last failed
                self._act(at)
                now = self.now()
            self._gather(now)
            events, self.events = self.events, []
            self.outbox = self.machine.advance(now, events)
            wake_at = self.machine.wake_at
            self._act(at)
            if self.session and not self.pruned <= at < self.pruned + _PRUNE_EVERY and not self.ending:
                self.pruned, wake_at = (self.pruned, at) if self.session.prune(now) else (at, wake_at)
        except (sqlite3.Error, OSError) as error:
            if not self.retry:
                say(logging.ERROR, f"cannot write to the store, so nothing is launched until it can be: {error}")
            self.retry = min(2 * self.retry or SECOND / 4, 2 * self.poll)
            return at + self.retry
        if self.retry:
            say(logging.WARNING, "the store can be written again")
            self.retry = timedelta(0)
        if self.watcher or self.pool.stopping or (self.external and self.external.watched):
            return at + self.poll if wake_at is None else min(wake_at, at + self.poll)
        return wake_at

    def _note_end(self, job: Job, outcome: Outcome, finished: datetime) -> None:
        started, finished = to_datetime(job.started, self.tz), to_datetime(finished, self.tz)
        self.events.append(Finished(job.run.id, finished, outcome.status, outcome.reason, started))
        if outcome.steps:
            self.steps[job.run.id] = outcome.steps
        if outcome.status == "interrupted" and self.external:
            self.external.watch([job.run])

    def _take_over(self) -> bool:
        """Become the folder's scheduler, if nobody else is."""
        if self.session and self.external:
            if not self.session.try_lock():
                if not self.standing_by:
                    say(logging.INFO, "another scheduler has this folder and store: standing by")
                self.standing_by = True
                return False
            self.session.prepare()
            self._look(instant(self.now()))
            for run in self.session.take_over(dag.name for dag in self.unloaded or ()):
                log_run(run)
            self.external.watch(self.session.interrupted())
        self.started = True
        return True

    def _look(self, at: Instant) -> None:
        if self.watcher and not self.ending and (dags := self.watcher.changes(at)) is not None:
            self.unloaded = dags

    def _gather(self, now: datetime) -> None:
        """Add to the events what has happened outside: to the clock, the files, and other processes' runs."""
        if not any(type(event) in (Loaded, ClockCorrected) for event in self.events):  # one at a time
            if self.machine.agenda.is_corrected(now):
                self.events.append(ClockCorrected(self._histories([*self.dags.values()], now)))
                log_correction(now)
            else:
                self._look(instant(now))
                self._load(max(now, self.machine.agenda.cursor, key=instant))
        if self.external:
            self.events += self.external.news(self.dags)

    def _load(self, now: datetime) -> None:
        if self.unloaded is None:
            return
        current = {dag.name: dag for dag in self.unloaded}
        changed = [dag for name, dag in current.items() if dag != self.dags.get(name)]
        removed = [name for name in self.dags if name not in current]
        histories = self._histories([dag for dag in changed if dag.name not in self.dags], now)
        self.events.append(Loaded(changed, histories, removed, starting=bool(self.session) and self.is_first_load))
        log_loaded(changed, removed, self.is_first_load)
        for dag in changed:
            if dag.unsupported and self.pool.action is run_dag:
                say(logging.WARNING, f"{dag.name}: {not_runnable(dag)}")
        self.dags, self.unloaded, self.is_first_load = current, None, False

    def _histories(self, dags: list[DagDefinition], now: datetime) -> dict[str, History]:
        return self.session.histories(dags, now) if self.session and dags else {}

    def _act(self, at: Instant) -> None:
        """Write the outbox, and only then carry it out."""
        through = self.machine.agenda.cursor
        refused = self.session.write(self.outbox, self.steps, through) if self.session and self.outbox else set()
        decisions, self.outbox = self.outbox, []
        for decision in decisions:
            if type(decision) is Run:
                if decision.id not in refused:
                    log_run(decision)
                self.steps.pop(decision.id, None)
            elif type(decision) is Launch:
                self._launch(decision, decision.run.id in refused)
            elif type(decision) is Cancel:
                if job := self.pool.jobs.get(decision.name):
                    self.pool.cancel(job, decision.reason, give_up=at + min(self.grace, 1e9) * SECOND)
                if self.external:
                    self.external.cancel(decision.name)
                say(logging.INFO, f"{decision.name}: cancelling, as {decision.reason}")
            elif type(decision) is ScheduleFailed:
                log_retirement(decision.name, decision.error)

    def _launch(self, launch: Launch, is_refused: bool) -> None:
        instead = None
        if is_refused:
            instead = Outcome("skipped", "it was claimed already")
        else:
            log_run(launch.run)
            if Closing() in self.events:  # the store came back too late
                instead = Outcome("cancelled", "the scheduler was stopped")
        self.pool.launch(launch.run, Due(launch.dag, launch.run.scheduled), instead)
