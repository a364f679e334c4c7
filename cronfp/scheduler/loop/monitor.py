"""What a loop asks of whatever watches another program beside it."""

from collections.abc import Sequence

from cronfp.core.times.instants import Instant
from cronfp.scheduler.health.notes import NoteChange
from cronfp.scheduler.listener import Listener
from cronfp.scheduler.state_machine.events import SchedulerEvent
from cronfp.scheduler.state_machine.machine import StateMachine


class Monitor(Listener):
    """Turns what that program does into plain facts.

    It is only asked while the loop is active, and must not wait.
    """

    def reset(self) -> None:
        """Get ready for a new machine, which has been told nothing."""

    def new_events(
        self, machine: StateMachine, events: Sequence[SchedulerEvent], at: Instant
    ) -> list[SchedulerEvent]:
        """What a machine must know, that is about to be given these events and the time."""
        return []

    def notes(self, at: Instant) -> list[NoteChange]:
        """The changes to the notes in this turn."""
        return []
