"""The role of a scheduler that has no store.

It starts from now, has nobody to share with, and keeps nothing.
"""

from collections.abc import Container, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime, timedelta

from cronfp.core.due.clock_steps import ClockStep
from cronfp.core.records import SHUT_DOWN, Run
from cronfp.core.times.instants import Instant
from cronfp.infra.clock import Clock
from cronfp.scheduler.loop.mode import Opening, Phase, Turn, poll_of
from cronfp.scheduler.sources.tracker import Tracker
from cronfp.scheduler.state_machine.events import Event, Launch, Loaded, Queued, Stop
from cronfp.scheduler.store.tables.records import Record, new_run, run_of


class Storeless:
    """A `Role`."""

    def __init__(self, tracker: Tracker, clock: Clock) -> None:
        self._tracker = tracker
        self._clock = clock
        self._waiting_retries: set[str] = set()

    def refresh(self) -> None:
        self._tracker.refresh()

    def transaction(self, at: Instant) -> AbstractContextManager[None]:
        return nullcontext()

    def next_phase(self, phase: Phase, now: datetime) -> Phase:
        return Phase.ACTIVE if phase is Phase.STARTING else phase

    def has_lost_track(self) -> bool:
        return False

    def open_term(self, phase: Phase, now: datetime) -> Opening:
        if phase is not Phase.ACTIVE:
            return Opening("")
        dags = self._tracker.take_all().loaded
        at_boot = [
            Queued(new_run("", dag.name, now, "restart")) for dag in dags if dag.details.at_boot
        ]
        return Opening("", [Loaded(dags), *at_boot])

    def news(self, phase: Phase, now: datetime, step: ClockStep | None) -> list[Event]:
        # No later scheduler will take these on, so their failures are final.
        if phase is Phase.CLOSING:
            return [Stop(key, SHUT_DOWN) for key in sorted(self._waiting_retries)]
        return self._changes() if self._tracker.has_news else []

    def is_superseded(self, run: Run) -> bool:
        return False

    def second_look(self, launches: Sequence[Launch], at: Instant) -> list[Event]:
        recalls = self._tracker.recalls(launches)
        return [*self._changes(), *recalls] if recalls else []

    def _changes(self) -> list[Event]:
        changes = self._tracker.take_changes()
        return [Loaded(changes.loaded), *self._tracker.departures(changes.gone)]

    def write(self, turn: Turn) -> Container[str]:
        self._tracker.forget_removed(turn.decisions)
        for decision in turn.decisions:
            if isinstance(decision, Queued) and decision.origin.failure:
                self._waiting_retries.add(decision.run.id)
            elif isinstance(decision, Record):
                self._waiting_retries.discard(run_of(decision).id)
        return ()

    def announce(self, phase: Phase) -> None:
        self._tracker.announce()

    def is_expecting(self) -> bool:
        return self._tracker.source.may_change

    def longest_rest(self) -> timedelta | None:
        return poll_of(self._clock) if self._tracker.source.may_change else None
