"""Scheduler state for one epoch.

It is rebuilt from the store after a change of leader or a failed write.
"""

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
    """The most runs at once, in total and in each named queue, and the time at which fires end."""

    workers: int
    queues: Mapping[str, int]
    until: datetime | None = None


class Epoch:
    """A state machine, started from the mode's stored state.

    `running` are the runs that this process has already launched.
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
        """Return the instant up to which fires are processed."""
        return instant(self.machine.due_queue.cursor)

    def decide(
        self, phase: Phase, now: datetime, own_events: Sequence[SchedulerEvent]
    ) -> list[Decision]:
        """Give the state machine all the new events, and return its decisions."""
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
        if corrections := self._mode.recheck_launches(launches, now):
            return _amended(decisions, self.machine.advance(now, corrections))
        return decisions


def _amended(decisions: list[Decision], later: list[Decision]) -> list[Decision]:
    """Join two lists of decisions. A later decision about a run replaces an earlier one."""
    overruled = {run_of(each).id for each in later if isinstance(each, Record)}

    def stands(decision: Decision) -> bool:
        return not (isinstance(decision, Queued | Launch) and decision.run.id in overruled)

    return [*filter(stands, decisions), *later]
