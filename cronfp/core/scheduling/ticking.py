"""The ticker's deciding. It is told the time, and says what to hand over next or when to ask again."""

from collections import deque
from datetime import datetime

from cronfp.core.dags.definition import DagDefinition, Dags, active
from cronfp.core.scheduling.agenda import Agenda
from cronfp.core.scheduling.due import Fire, Kind, Missed
from cronfp.core.scheduling.events import ClockCorrected, ScheduleFailed
from cronfp.core.times.instants import Instant, instant


class Ticking:
    """The fires of some DAGs, one at a time. A slow consumer may leave any amount of time between two calls."""

    def __init__(self, dags: Dags, since: datetime, now: datetime, until: datetime | None) -> None:
        self.agenda = Agenda(since, now, until)
        self.dags: dict[str, DagDefinition] = {}
        self._found: deque[Fire | Missed] = deque()
        for dag, schedule in active(dags):
            self.dags[dag.name] = dag
            self.agenda.add(dag.name, Kind.START, schedule, dag.catchup_window)

    def next(self, now: datetime) -> Fire | Missed | ScheduleFailed | ClockCorrected | Instant | None:
        """The next thing to hand over or report; else the instant to sleep until; or None at the end."""
        agenda, at = self.agenda, instant(now)
        if agenda.is_corrected(now):
            agenda.rewind(now)
            self._found = deque(due for due in self._found if due.at <= at)  # the others will come round again
            return ClockCorrected({})
        if not self._found:
            self._found.extend(agenda.advance(now, at))
        if agenda.failures:
            return ScheduleFailed(*agenda.failures.pop())
        if not self._found:
            return agenda.next_at()
        return self._found.popleft() if self._found[0].at <= at else self._found[0].at
