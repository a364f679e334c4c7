"""Drive the scheduler's own state machine with simulated runs and outages."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from heapq import heappop, heappush
from itertools import chain, count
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


_End = tuple[str, str, bool]
"""A running run's DAG and ID, and whether it will fail."""


class SimulationDriver:
    """Runs a scenario once."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._launches = count()
        # These take the place of the store: the records that have not been yielded yet.
        self._records: dict[str, Run | Queued | Launch] = {}
        self._oldest_first: deque[str] = deque()
        # These take the place of the workers.
        self._ends: dict[Instant, list[_End]] = {}
        self._end_times: list[Instant] = []

    def runs(self) -> Iterator[list[Run]]:
        """Yield the records, oldest first, a few at a time."""
        up = self._scenario.start
        watermark = instant(up) - MICROSECOND
        for down, over in self._scenario.outages:
            if instant(down) > instant(up):
                yield from self._uptime(up, instant(down), watermark)
                self._interrupt(time_at(instant(down), up.tzinfo))
                watermark = instant(down) - MICROSECOND
            up = max(up, over, key=instant)
        yield from self._uptime(up, Instant.max, watermark)

    def _uptime(self, now: datetime, down: Instant, watermark: Instant) -> Iterator[list[Run]]:
        """Simulate one scheduler process, which takes over the queued runs and dies at `down`."""
        dags, _, end, _, _, workers, queues = self._scenario
        machine = StateMachine(DueQueue(now, now, end), workers, folder_of(dags), queues)
        events: list[SchedulerEvent] = [
            Loaded(dags, {dag.name: History(watermark) for dag in dags})
        ]
        events += [entry for entry in self._records.values() if isinstance(entry, Queued)]
        at = instant(now)
        while True:
            advance = machine.wind_down if at == down else machine.advance
            events = self._carry_out(advance(now, events), now, at)
            if ended := self._take_ended():
                yield ended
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
        records = self._records
        for decision in decisions:
            if isinstance(decision, Run):
                key = decision.id
            elif isinstance(decision, Launch):
                key = decision.run.id
                self._launch(decision, at)
            elif isinstance(decision, Queued):
                key = decision.run.id
            else:
                events += self._react_to(decision, now)
                continue
            if key not in records:
                self._oldest_first.append(key)
            records[key] = decision
        return events

    def _launch(self, launch: Launch, at: Instant) -> None:
        run = launch.run
        fates = self._scenario.fates
        length, fails = fates.constant.get(run.dag) or fates.of(next(self._launches), launch)
        end = at + length
        together = self._ends.get(end)
        if together is None:
            together = self._ends[end] = []
            heappush(self._end_times, end)
        together.append((run.dag, run.id, fails))

    def _react_to(self, decision: Decision, now: datetime) -> list[SchedulerEvent]:
        if isinstance(decision, ScheduleFailed):
            raise decision.error
        if not isinstance(decision, Cancel):
            return []
        for together in self._ends.values():
            together[:] = [end for end in together if end[1] != decision.id]
        return [Finished(decision.id, now, decision.status, decision.reason)]

    def _take_ended(self) -> list[Run]:
        """Remove and return the oldest records, up to the first that is still open."""
        ended = []
        keys = self._oldest_first
        records = self._records
        while keys and isinstance(record := records[keys[0]], Run):
            del records[keys.popleft()]
            ended.append(record)
        return ended

    def _next_event_at(self, machine: StateMachine) -> Instant | None:
        if not self._end_times:
            return machine.wake_at
        if machine.wake_at is None:
            return self._end_times[0]
        return min(machine.wake_at, self._end_times[0])

    def _finished(self, now: datetime, at: Instant) -> list[SchedulerEvent]:
        if at not in self._ends:
            return []
        together = sorted(self._ends.pop(heappop(self._end_times)))
        return [
            Finished(key, now, "failed", _FAILED) if fails else Finished(key, now)
            for _, key, fails in together
        ]

    def _interrupt(self, now: datetime) -> None:
        for _, key, _ in chain.from_iterable(self._ends.values()):
            launch = self._records[key]
            assert isinstance(launch, Launch)
            self._records[key] = launch.run._replace(
                status="interrupted", reason=LOST, finished=now
            )
        self._ends.clear()
        self._end_times.clear()
