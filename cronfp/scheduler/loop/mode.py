"""What the loop asks of the part that it plays."""

from collections.abc import Container, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import NamedTuple, Protocol

from cronfp.core.due.clock_steps import ClockStep
from cronfp.core.records import Run
from cronfp.core.times.durations import ONE_SECOND
from cronfp.core.times.instants import Instant
from cronfp.infra.clock import Clock, is_real
from cronfp.scheduler.health.notes import NoteChange
from cronfp.scheduler.state_machine.events import Decision, Launch, SchedulerEvent
from cronfp.workflows.steps.progress import StepResult


class Phase(Enum):
    """Where a loop is in its life.

    Only an active one takes fires and launches runs; in any, it records their ends.
    """

    STARTING = auto()
    STANDING_BY = auto()
    ACTIVE = auto()
    CLOSING = auto()


class EpochStart(NamedTuple):
    """What a new machine starts from. `marks` are those of a clock that has gone back."""

    folder_key: str
    events: Sequence[SchedulerEvent] = ()
    marks: Sequence[Instant] = ()


class Iteration(NamedTuple):
    """What a turn has come to.

    It accounts for the fires up to `reached`, and `steps` are of the runs that ended.
    """

    at: Instant
    phase: Phase
    decisions: Sequence[Decision]
    steps: Mapping[str, Sequence[StepResult]]
    reached: Instant
    notes: Sequence[NoteChange]


class Mode(Protocol):
    """Where a loop's events come from, and where its decisions are kept.

    The methods are in the order of a turn.
    """

    def refresh(self) -> None:
        """Look at the DAGs' files. This may be slow, so it comes before the transaction."""

    def transaction(self, at: Instant) -> AbstractContextManager[None]:
        """The block in which all that follows, up to `write`, is called.

        It raises `StoreError` if nothing is kept.
        """

    def next_phase(self, phase: Phase, now: datetime) -> Phase:
        """Take the lead if it is free, or give it up if the loop is closing."""

    def needs_new_epoch(self) -> bool:
        """Whether what the machine remembers may no longer hold, so that a new term must begin."""

    def open_epoch(self, phase: Phase, now: datetime) -> EpochStart:
        """Get ready for a new machine."""

    def new_events(
        self, phase: Phase, now: datetime, step: ClockStep | None
    ) -> list[SchedulerEvent]:
        """What has happened outside this process since the last turn.

        `step` is the clock's, if it has made one.
        """

    def is_superseded(self, run: Run) -> bool:
        """Whether a run's fire has succeeded without it, or has been given another attempt
        since.
        """

    def recheck_launches(self, launches: Sequence[Launch], at: Instant) -> list[SchedulerEvent]:
        """The events that take back the launches whose files have just changed, if any have."""

    def write(self, iteration: Iteration) -> Container[str]:
        """Keep a turn's decisions.

        Returns the IDs of the records whose fires were claimed already.
        """

    def announce(self, phase: Phase) -> None:
        """Say that a phase has begun."""

    def expects_more_work(self) -> bool:
        """Whether more may come to do, although the machine has nothing to wait for."""

    def max_sleep(self) -> timedelta | None:
        """How soon it needs another turn, to look for what no event tells of."""


def poll_interval(clock: Clock) -> timedelta:
    """How often to look for something that may change at any time.

    Under a fake clock, each look costs real time.
    """
    return ONE_SECOND if is_real(clock) else 30 * ONE_SECOND
