"""The loop's mode for a command that finds no scheduler, and so runs a DAG itself.

It ignores the DAG's schedules, and runs only what the command is waiting for.
"""

import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.due.clock_steps import ClockStep
from cronfp.core.records import Run, first_attempt_id
from cronfp.core.times.instants import Instant
from cronfp.infra.clock import Clock
from cronfp.scheduler.loop.mode import EpochStart, Iteration, Phase, poll_interval
from cronfp.scheduler.state_machine.events import Launch, Loaded, SchedulerEvent, Stop
from cronfp.scheduler.store.sessions.session import Session, WriteResult
from cronfp.scheduler.store.tables.definitions import StoredDag


@dataclass
class AwaitedRuns:
    """The runs that a command waits for, and those that it `asked` for itself.

    Each is known by the ID of its first attempt.
    """

    awaited: set[str] = field(default_factory=set)
    asked: set[str] = field(default_factory=set)
    # Set to cancel the runs that it asked for.
    stop: threading.Event = field(default_factory=threading.Event)
    stop_reason: str = "the command was interrupted"

    def awaits(self, run: Run) -> bool:
        """Return whether the command waits for this run, or for an earlier attempt of it."""
        return first_attempt_id(run.id) in self.awaited

    def asked_for(self, run: Run) -> bool:
        """Return whether the command requested this run, and so may cancel it."""
        return first_attempt_id(run.id) in self.asked


class OneShotMode:
    """A `Mode` for one DAG. `definition` returns the DAG as it is now, without its schedules."""

    def __init__(
        self,
        session: Session,
        stored: StoredDag,
        awaited_runs: AwaitedRuns,
        definition: Callable[[], DagDefinition],
        clock: Clock,
    ) -> None:
        self._session = session
        self._stored = stored
        self._awaited = awaited_runs
        self._definition = definition
        self._clock = clock
        self._dag = definition()
        self._loaded: DagDefinition | None = None
        self._has_scheduler = False

    def refresh(self) -> None:
        self._dag = self._definition()

    def transaction(self, at: Instant) -> AbstractContextManager[None]:
        return self._session.transaction(at)

    def next_phase(self, phase: Phase, now: datetime) -> Phase:
        return Phase.ACTIVE if phase is Phase.STARTING else phase

    def needs_new_epoch(self) -> bool:
        return self._session.is_reopened

    def open_epoch(self, phase: Phase, now: datetime) -> EpochStart:
        self._session.reset(reached=None)
        self._loaded = None
        return EpochStart(self._stored.folder_key)

    def new_events(
        self, phase: Phase, now: datetime, step: ClockStep | None
    ) -> list[SchedulerEvent]:
        events: list[SchedulerEvent] = []
        if self._dag != self._loaded:
            self._loaded = self._dag
            self._session.force_reread()
            events.append(Loaded([self._dag]))
        self._has_scheduler = self._session.queries.has_scheduler(self._stored)
        events += self._session.new_events(self._takes, now.tzinfo)
        if self._awaited.stop.is_set():
            events += [
                Stop(run.id, self._awaited.stop_reason)
                for run in self._open()
                if self._awaited.asked_for(run)
            ]
        return events

    def _takes(self, run: Run) -> bool:
        """Return whether this process should launch a pending run.

        A scheduler that has started takes over. While the file is broken, others' runs are left to
        them.
        """
        if self._has_scheduler:
            return False
        return self._awaited.asked_for(run) or (self._awaited.awaits(run) and not self._dag.invalid)

    def _open(self) -> list[Run]:
        records = self._session.records
        return [
            *(each.run for each in records.own.values()),
            *(row.run for row in records.external.values()),
        ]

    def is_superseded(self, run: Run) -> bool:
        return self._session.is_superseded(run)

    def recheck_launches(self, launches: Sequence[Launch], now: datetime) -> list[SchedulerEvent]:
        return []

    def write(self, iteration: Iteration) -> WriteResult:
        return self._session.write(iteration.decisions, iteration.steps)

    def announce(self, phase: Phase) -> None:
        pass

    def expects_more_work(self) -> bool:
        if self._session.records.own:
            return True
        return not self._has_scheduler and any(map(self._awaited.awaits, self._open()))

    def max_sleep(self) -> timedelta:
        return poll_interval(self._clock) / 4
