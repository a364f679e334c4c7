"""One machine's life."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from cronfp.core.due.due_queue import DueQueue
from cronfp.core.times.instants import Instant, instant
from cronfp.scheduler.loop.mode import Mode, Phase
from cronfp.scheduler.loop.monitor import Monitor
from cronfp.scheduler.state_machine.events import Decision, Launch, Queued, Running, SchedulerEvent
from cronfp.scheduler.state_machine.machine import StateMachine
from cronfp.scheduler.store.tables.records import Record, run_of


class Limits(NamedTuple):
    """How many runs may go at once, in all and in each named queue, and when the fires end."""

    workers: int
    queues: Mapping[str, int]
    until: datetime | None = None


class Epoch:
    """A machine that has been started from what a role knows.

    `running` are the runs that this process has launched.
    """

    def __init__(
        self,
        mode: Mode,
        phase: Phase,
        now: datetime,
        limits: Limits,
        running: Sequence[Running],
        monitors: Sequence[Monitor],
    ) -> None:
        opening = mode.open_epoch(phase, now)
        due_queue = DueQueue(now, now, limits.until, opening.marks)
        self.machine = StateMachine(due_queue, limits.workers, opening.folder_key, limits.queues)
        self._mode = mode
        self._monitors = monitors
        for monitor in monitors:
            monitor.reset()
        self._initial_events: list[SchedulerEvent] = [*opening.events, *running]

    @property
    def reached(self) -> Instant:
        """How far the fires are accounted for."""
        return instant(self.machine.due_queue.cursor)

    def decide(
        self, phase: Phase, now: datetime, own_events: Sequence[SchedulerEvent]
    ) -> list[Decision]:
        """Tell the machine all that has happened, and return what it decides."""
        step = self.machine.due_queue.step_at(instant(now))
        events = [*self._initial_events, *self._mode.new_events(phase, now, step), *own_events]
        self._initial_events = []
        if phase is not Phase.ACTIVE:
            return self.machine.wind_down(now, events)

        facts = [
            fact
            for each in self._monitors
            for fact in each.new_events(self.machine, events, instant(now))
        ]
        decisions = self.machine.advance(now, [*events, *facts])
        launches = [each for each in decisions if isinstance(each, Launch)]
        if corrections := self._mode.recheck_launches(launches, instant(now)):
            return _amended(decisions, self.machine.advance(now, corrections))
        return decisions


def _amended(decisions: list[Decision], later: list[Decision]) -> list[Decision]:
    """Some decisions and some later ones, less the earlier word on each open run that has had a
    later.
    """
    overruled = {run_of(each).id for each in later if isinstance(each, Record)}

    def stands(decision: Decision) -> bool:
        return not (isinstance(decision, Queued | Launch) and decision.run.id in overruled)

    return [*filter(stands, decisions), *later]
