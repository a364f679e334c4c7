"""`Mode`, the interface between the loop and its store."""

from collections.abc import Mapping, Sequence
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
from cronfp.scheduler.store.sessions.session import WriteResult
from cronfp.workflows.steps.progress import StepResult


class Phase(Enum):
    """The stages of a loop's life.

    Only an active loop processes fires and launches runs. In every phase it records runs that end.
    """

    STARTING = auto()
    STANDING_BY = auto()
    ACTIVE = auto()
    CLOSING = auto()


class EpochStart(NamedTuple):
    """What a new state machine starts from. `marks` are as in `ClockStep`."""

    folder_key: str
    events: Sequence[SchedulerEvent] = ()
    marks: Sequence[Instant] = ()


class Iteration(NamedTuple):
    """The result of one iteration, to be stored.

    Fires are processed up to `reached`. `steps` has the step results of the runs that ended.
    """

    at: Instant
    phase: Phase
    decisions: Sequence[Decision]
    steps: Mapping[str, Sequence[StepResult]]
    reached: Instant
    notes: Sequence[NoteChange]


class Mode(Protocol):
    """Supplies a loop's events and stores its decisions.

    The methods are listed in the order in which an iteration calls them.
    """

    def refresh(self) -> None:
        """Check the DAGs' files. This may be slow, so it happens before the transaction."""

    def transaction(self, at: Instant) -> AbstractContextManager[None]:
        """Open the transaction in which the methods below, up to `write`, are called.

        Raises:
            StoreError: Nothing could be stored.
        """

    def next_phase(self, phase: Phase, now: datetime) -> Phase:
        """Return the next phase. Become the leader if none is, or resign if the loop is closing."""

    def needs_new_epoch(self) -> bool:
        """Return whether the state machine may be out of date, and must be rebuilt."""

    def open_epoch(self, phase: Phase, now: datetime) -> EpochStart:
        """Prepare for a new state machine, and return what it starts from."""

    def new_events(
        self, phase: Phase, now: datetime, step: ClockStep | None
    ) -> list[SchedulerEvent]:
        """Return what has happened outside this process since the last iteration.

        `step` is set if the clock has jumped.
        """

    def is_superseded(self, run: Run) -> bool:
        """Return whether a run's fire has succeeded without it, or has a later attempt."""

    def recheck_launches(self, launches: Sequence[Launch], now: datetime) -> list[SchedulerEvent]:
        """Return events that take back any launch whose DAG's file has just changed."""

    def write(self, iteration: Iteration) -> WriteResult:
        """Store an iteration's decisions."""

    def announce(self, phase: Phase) -> None:
        """Log that a phase has begun."""

    def expects_more_work(self) -> bool:
        """Return whether more work may arrive, although the state machine waits for nothing."""

    def max_sleep(self) -> timedelta | None:
        """Return how long the loop may sleep before it must poll for changes."""


def poll_interval(clock: Clock) -> timedelta:
    """Return how often to poll. It is rarer on a fake clock, where each poll costs real time."""
    return ONE_SECOND if is_real(clock) else 30 * ONE_SECOND
