"""The role of a command that finds no scheduler.

It takes no fires, and runs only what it is waiting for.
"""

import threading
from collections.abc import Callable, Container, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.due.clock_steps import ClockStep
from cronfp.core.records import Run, first_attempt_id
from cronfp.core.times.instants import Instant
from cronfp.infra.clock import Clock
from cronfp.scheduler.loop.mode import Opening, Phase, Turn, poll_of
from cronfp.scheduler.state_machine.events import Event, Launch, Loaded, Stop
from cronfp.scheduler.store.sessions.session import Session
from cronfp.scheduler.store.tables.definitions import StoredDag


@dataclass
class Wishes:
    """The runs that a command waits for, and those of them that it `asked` for, each by its first
    attempt's ID.
    """

    awaited: set[str] = field(default_factory=set)
    asked: set[str] = field(default_factory=set)
    # Set once those that it asked for are to end.
    stop: threading.Event = field(default_factory=threading.Event)
    stop_reason: str = "the command was interrupted"

    def awaits(self, run: Run) -> bool:
        """Whether it waits for a run, or for an earlier attempt of it."""
        return first_attempt_id(run.id) in self.awaited

    def asked_for(self, run: Run) -> bool:
        """Whether it may cancel a run."""
        return first_attempt_id(run.id) in self.asked


class Guest:
    """A `Role`. `definition` gives the DAG as it is now, without its schedules."""

    def __init__(
        self,
        session: Session,
        stored: StoredDag,
        wishes: Wishes,
        definition: Callable[[], DagDefinition],
        clock: Clock,
    ) -> None:
        self._session = session
        self._stored = stored
        self._wishes = wishes
        self._definition = definition
        self._clock = clock
        self._dag = definition()
        self._told: DagDefinition | None = None
        self._is_led = False

    def refresh(self) -> None:
        self._dag = self._definition()

    def transaction(self, at: Instant) -> AbstractContextManager[None]:
        return self._session.transaction(at)

    def next_phase(self, phase: Phase, now: datetime) -> Phase:
        return Phase.ACTIVE if phase is Phase.STARTING else phase

    def has_lost_track(self) -> bool:
        return self._session.is_reopened

    def open_term(self, phase: Phase, now: datetime) -> Opening:
        self._session.start_afresh(reached=None)
        self._told = None
        return Opening(self._stored.folder_key)

    def news(self, phase: Phase, now: datetime, step: ClockStep | None) -> list[Event]:
        events: list[Event] = []
        if self._dag != self._told:
            self._told = self._dag
            self._session.look_again()
            events.append(Loaded([self._dag]))
        self._is_led = self._session.queries.is_led(self._stored)
        events += self._session.news(self._takes, now.tzinfo)
        if self._wishes.stop.is_set():
            events += [
                Stop(run.id, self._wishes.stop_reason)
                for run in self._open()
                if self._wishes.asked_for(run)
            ]
        return events

    def _takes(self, run: Run) -> bool:
        """A scheduler that has come takes over.

        A run that others asked for is not for a broken file to hold up.
        """
        if self._is_led:
            return False
        return self._wishes.asked_for(run) or (self._wishes.awaits(run) and not self._dag.invalid)

    def _open(self) -> list[Run]:
        records = self._session.records
        return [
            *(each.run for each in records.own.values()),
            *(row.run for row in records.external.values()),
        ]

    def is_superseded(self, run: Run) -> bool:
        return self._session.is_superseded(run)

    def second_look(self, launches: Sequence[Launch], at: Instant) -> list[Event]:
        return []

    def write(self, turn: Turn) -> Container[str]:
        return self._session.write(turn.decisions, turn.steps).refused

    def announce(self, phase: Phase) -> None:
        pass

    def is_expecting(self) -> bool:
        if self._session.records.own:
            return True
        return not self._is_led and any(map(self._wishes.awaits, self._open()))

    def longest_rest(self) -> timedelta:
        return poll_of(self._clock) / 4
