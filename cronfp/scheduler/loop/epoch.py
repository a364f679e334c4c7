"""One machine's life."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from cronfp.core.due.due_queue import Agenda
from cronfp.core.times.instants import Instant, instant
from cronfp.scheduler.loop.mode import Phase, Role
from cronfp.scheduler.loop.monitor import Neighbour
from cronfp.scheduler.state_machine.events import Decision, Event, Launch, Queued, Running
from cronfp.scheduler.state_machine.machine import Machine
from cronfp.scheduler.store.tables.records import Record, run_of


class Limits(NamedTuple):
    """How many runs may go at once, in all and in each named queue, and when the fires end."""

    workers: int
    queues: Mapping[str, int]
    until: datetime | None = None


class Term:
    """A machine that has been started from what a role knows.

    `going` are the runs that this process has launched.
    """

    def __init__(
        self,
        role: Role,
        phase: Phase,
        now: datetime,
        limits: Limits,
        going: Sequence[Running],
        neighbours: Sequence[Neighbour],
    ) -> None:
        opening = role.open_term(phase, now)
        agenda = Agenda(now, now, limits.until, opening.marks)
        self.machine = Machine(agenda, limits.workers, opening.folder_key, limits.queues)
        self._role = role
        self._neighbours = neighbours
        for neighbour in neighbours:
            neighbour.start_afresh()
        self._untold: list[Event] = [*opening.events, *going]

    @property
    def reached(self) -> Instant:
        """How far the fires are accounted for."""
        return instant(self.machine.agenda.cursor)

    def decide(self, phase: Phase, now: datetime, own_news: Sequence[Event]) -> list[Decision]:
        """Tell the machine all that has happened, and return what it decides."""
        step = self.machine.agenda.step_at(instant(now))
        events = [*self._untold, *self._role.news(phase, now, step), *own_news]
        self._untold = []
        if phase is not Phase.ACTIVE:
            return self.machine.wind_down(now, events)

        facts = [
            fact
            for each in self._neighbours
            for fact in each.news(self.machine, events, instant(now))
        ]
        decisions = self.machine.advance(now, [*events, *facts])
        launches = [each for each in decisions if isinstance(each, Launch)]
        if corrections := self._role.second_look(launches, instant(now)):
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
