"""`Monitor`, the interface for watching another program from the loop."""

from collections.abc import Sequence

from cronfp.core.times.instants import Instant
from cronfp.scheduler.health.notes import NoteChange
from cronfp.scheduler.listener import Listener
from cronfp.scheduler.state_machine.events import SchedulerEvent
from cronfp.scheduler.state_machine.machine import StateMachine


class Monitor(Listener):
    """Turns what another program does into events.

    It is only called while the loop is active, and must not block.
    """

    def reset(self) -> None:
        """Forget what was reported, because a new state machine is starting."""

    def new_events(
        self, machine: StateMachine, events: Sequence[SchedulerEvent], at: Instant
    ) -> list[SchedulerEvent]:
        """Return the events that the state machine needs in addition to `events`."""
        return []

    def notes(self, at: Instant) -> list[NoteChange]:
        """Return the changes to the notes in this iteration."""
        return []
