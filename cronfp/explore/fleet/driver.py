"""Drive the scheduler's own state machine with simulated runs and outages."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from cronfp.core.dags.definition import DagDefinition, folder_of
from cronfp.core.due.due_queue import DueQueue
from cronfp.core.due.fires import ScheduleFailed
from cronfp.core.due.history import History
from cronfp.core.records import LOST, Run
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant, instant, time_at
from cronfp.explore.fleet.chance import RunFates
from cronfp.scheduler.state_machine.events import (
    Cancel,
    Decision,
    Finished,
    Launch,
    Loaded,
    Queued,
    SchedulerEvent,
)
from cronfp.scheduler.state_machine.machine import StateMachine

_FAILED = "it was given a chance to fail"


class Scenario(NamedTuple):
    """All that a simulation is given."""

    dags: list[DagDefinition]
    start: datetime
    end: datetime
    fates: RunFates
    outages: list[tuple[datetime, datetime]]
    workers: int
    queues: Mapping[str, int]


class _End(NamedTuple):
    at: Instant
    dag: str
    id: str
    fails: bool


class _Records:
    """The records that have not been yielded yet. It takes the place of the store."""

    def __init__(self) -> None:
        self.entries: dict[str, Run | Queued | Launch] = {}
        self._order: deque[str] = deque()

    def write(self, run_id: str, entry: Run | Queued | Launch) -> None:
        if run_id not in self.entries:
            self._order.append(run_id)
        self.entries[run_id] = entry

    def ended(self) -> Iterator[Run]:
        """Yield the oldest records, up to the first that is still open."""
        while self._order:
            entry = self.entries[self._order[0]]
            if not isinstance(entry, Run):
                return
            del self.entries[self._order.popleft()]
            yield entry


class SimulationDriver:
    """Runs a scenario once."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._records = _Records()
        self._launches = count()
        self._ends: list[_End] = []

    def runs(self) -> Iterator[Run]:
        """Yield each record, oldest first."""
        up = self._scenario.start
        watermark = instant(up) - MICROSECOND
        for down, over in self._scenario.outages:
            if instant(down) > instant(up):
                yield from self._uptime(up, instant(down), watermark)
                self._interrupt(time_at(instant(down), up.tzinfo))
                watermark = instant(down) - MICROSECOND
            up = max(up, over, key=instant)
        yield from self._uptime(up, Instant.max, watermark)

    def _uptime(self, now: datetime, down: Instant, watermark: Instant) -> Iterator[Run]:
        """Simulate one scheduler process, which takes over the queued runs and dies at `down`."""
        dags, _, end, _, _, workers, queues = self._scenario
        machine = StateMachine(DueQueue(now, now, end), workers, folder_of(dags), queues)
        events: list[SchedulerEvent] = [
            Loaded(dags, {dag.name: History(watermark) for dag in dags})
        ]
        events += [entry for entry in self._records.entries.values() if isinstance(entry, Queued)]
        at = instant(now)
        while True:
            advance = machine.wind_down if at == down else machine.advance
            events = self._carry_out(advance(now, events), now, at)
            yield from self._records.ended()
            if events:
                continue
            wake_at = self._next_event_at(machine)
            if at == down or wake_at is None or wake_at > down:
                return
            if wake_at != at:
                at = wake_at
                now = time_at(at, now.tzinfo)
            events = self._finished(now, at)

    def _carry_out(
        self, decisions: Sequence[Decision], now: datetime, at: Instant
    ) -> list[SchedulerEvent]:
        """Apply some decisions, and return the events that follow at once."""
        events: list[SchedulerEvent] = []
        for decision in decisions:
            if isinstance(decision, Launch):
                run = decision.run
                length, fails = self._scenario.fates.of(next(self._launches), decision)
                heappush(self._ends, _End(at + length, run.dag, run.id, fails))
                self._records.write(run.id, decision)
            elif isinstance(decision, Run):
                self._records.write(decision.id, decision)
            elif isinstance(decision, Queued):
                self._records.write(decision.run.id, decision)
            elif isinstance(decision, Cancel):
                self._ends = sorted(end for end in self._ends if end.id != decision.id)
                events.append(Finished(decision.id, now, decision.status, decision.reason))
            elif isinstance(decision, ScheduleFailed):
                raise decision.error
        return events

    def _next_event_at(self, machine: StateMachine) -> Instant | None:
        if not self._ends:
            return machine.wake_at
        if machine.wake_at is None:
            return self._ends[0].at
        return min(machine.wake_at, self._ends[0].at)

    def _finished(self, now: datetime, at: Instant) -> list[SchedulerEvent]:
        events: list[SchedulerEvent] = []
        while self._ends and self._ends[0].at == at:
            end = heappop(self._ends)
            if end.fails:
                events.append(Finished(end.id, now, "failed", _FAILED))
            else:
                events.append(Finished(end.id, now))
        return events

    def _interrupt(self, now: datetime) -> None:
        for end in self._ends:
            launch = self._records.entries[end.id]
            assert isinstance(launch, Launch)
            self._records.write(
                end.id, launch.run._replace(status="interrupted", reason=LOST, finished=now)
            )
        self._ends.clear()
