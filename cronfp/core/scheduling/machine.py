"""The scheduler's deciding, as an object with no I/O: events in, decisions out.

Its driver repeats four things. It gathers what has happened as events, calls `advance(now, events)`, carries out the
decisions, and waits until `wake_at` or the next event. `run_scheduler` does that with a clock, a store and processes,
and `simulate` with none of them, so the two can't disagree.

>>> from datetime import UTC
>>> from cronfp.core.times.instants import time_at
>>> nine = datetime(2027, 1, 1, 9, tzinfo=UTC)
>>> machine = Machine(Agenda(nine, nine), workers=1)
>>> saved, launch = machine.advance(nine, [Loaded([DagDefinition("report", "0 9 * * *")], starting=True)])
>>> [record] = machine.advance(nine, [Finished(launch.run.id, nine)])
>>> print(record.dag, record.status, time_at(machine.wake_at, UTC))
report success 2027-01-02 09:00:00+00:00
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from typing import assert_never

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.scheduling.agenda import Agenda
from cronfp.core.scheduling.catchup import past_fires, unclaimed
from cronfp.core.scheduling.due import Fire, Kind, Missed
from cronfp.core.scheduling.events import (
    Cancel,
    ClockCorrected,
    Closing,
    Decision,
    Event,
    ExternalRun,
    Finished,
    Loaded,
    SaveDefinition,
    ScheduleFailed,
)
from cronfp.core.scheduling.policy import displaced, skip_reason
from cronfp.core.scheduling.records import REMOVED, SUSPENDED, dag_tag, run_id
from cronfp.core.scheduling.runs import OpenRuns
from cronfp.core.scheduling.state import DagState, OpenRun
from cronfp.core.times.instants import Instant, instant


class Machine:
    """One scheduler's state. The same calls always give the same decisions, and cost follows fires, not DAGs."""

    def __init__(self, agenda: Agenda, workers: int, folder: str = "") -> None:
        self.agenda, self.folder = agenda, folder
        self.dags: dict[str, DagState] = {}
        self.runs = OpenRuns(workers)
        self.closing = False
        self.wake_at: Instant | None = None
        """When to call `advance` again if nothing happens before. None if only an event can matter."""
        self._decisions: list[Decision] = []

    def advance(self, now: datetime, events: Iterable[Event] = ()) -> list[Decision]:
        """Take in the events, then the fires that have come, and then fill the free workers."""
        at, runs = instant(now), self.runs
        loads: list[tuple[Loaded, dict[str, DagDefinition]]] = []
        for event in events:
            match event:
                case Finished():
                    runs.finish(event, at)
                case Loaded():
                    loads.append((event, self._define(event, at)))
                case ExternalRun():
                    self._note_external_run(event, at)
                case ClockCorrected():
                    self._go_back(event, now)
                case Closing():
                    self.closing = True
                case _:
                    assert_never(event)
        if self.closing:
            self.wake_at = None
            return runs.take_decisions()

        found = self.agenda.advance(now, at)  # under the old schedules, so that a reload loses no fire
        for load, former in loads:
            found = sorted([*found, *self._follow(load, former, now)])
        if runs.delays:
            runs.end_delays(at, at)
        if runs.ready:
            runs.launch(now)  # first, so that no new fire displaces a run that can go
        for due in found:
            state = self.dags[due.name]
            if not state.claims:
                self._decide(state, due, now, at)
                continue
            for part in unclaimed(due, state.claims, now.tzinfo):
                self._decide(state, part, now, at)
        for load, _ in loads:
            for name in load.removed:
                runs.drop_queue(self.dags[name], "skipped", REMOVED)
        if runs.ready:
            runs.launch(now)

        self.wake_at = self.agenda.next_at()
        if runs.delays and (self.wake_at is None or runs.delays[0][0] < self.wake_at):
            self.wake_at = runs.delays[0][0]
        decisions = runs.take_decisions()
        if self._decisions:
            decisions, self._decisions = self._decisions + decisions, []
        while self.agenda.failures:
            decisions.append(ScheduleFailed(*self.agenda.failures.pop()))
        return decisions

    def _define(self, load: Loaded, at: Instant) -> dict[str, DagDefinition]:
        """Put definitions in force, all but their schedules. Returns those that they replace."""
        former: dict[str, DagDefinition] = {}
        for dag in load.dags:
            state = self.dags.get(dag.name) or DagState(dag, dag_tag(self.folder, dag.name))
            if state.loaded:
                former[dag.name] = state.dag
            elif history := load.histories.get(dag.name):
                state.claims = history.claimed
                for run in history.pending:
                    self.runs.enqueue(OpenRun(run.id, state, run.scheduled, run.trigger), at)
            self.dags[dag.name], state.dag, state.loaded = state, dag, True
            if dag.suspended:
                self.runs.drop_queue(state, "skipped", SUSPENDED)
        return former

    def _follow(self, load: Loaded, former: Mapping[str, DagDefinition], now: datetime) -> Iterator[Fire | Missed]:
        """Swap the schedules on the agenda, and yield the past fires that new DAGs still have to account for."""
        for dag in former.values():
            self.agenda.remove_dag(dag)
        for name in load.removed:
            state = self.dags[name]
            state.loaded = False
            self.agenda.remove_dag(state.dag)
            self._decisions.append(SaveDefinition(replace(state.dag, schedule=None)))
        for dag in load.dags:
            self.agenda.add_dag(dag)
            self._decisions.append(SaveDefinition(dag))
            if dag.name not in former:
                try:
                    yield from past_fires(dag, load.histories.get(dag.name), self.agenda.cursor, now, load.starting)
                except Exception as error:  # a user's schedule may raise anything
                    self.agenda.failures.append((dag.name, error))

    def _decide(self, state: DagState, due: Fire | Missed, now: datetime, at: Instant) -> None:
        if isinstance(due, Missed):
            self._record_missed(state, due)
        elif due.kind is Kind.START:
            self._start(state, due, now, at)
        elif not state.dag.suspended:
            self._stop_or_restart(state, due, at)

    def _record_missed(self, state: DagState, missed: Missed) -> None:
        if missed.kind is Kind.START:
            run = OpenRun(run_id(state.tag, missed.at), state, missed.time, "schedule")
            record = run.record("missed", "the scheduler was down or behind")
            self.runs.changed[run.id] = record._replace(count=missed.total, last=missed.last)

    def _start(self, state: DagState, fire: Fire, now: datetime, at: Instant) -> None:
        """Skip a fire or queue it."""
        run = OpenRun(run_id(state.tag, fire.at), state, fire.time, "schedule")
        if reason := skip_reason(state, fire, now.tzinfo):
            self.runs.changed[run.id] = run.record("skipped", reason)
            return
        if state.queue:
            for older, reason in displaced(state):
                self.runs.drop(older, "skipped", reason)
        self.runs.changed[run.id] = run
        self.runs.enqueue(run, at)

    def _stop_or_restart(self, state: DagState, fire: Fire, at: Instant) -> None:
        reason = f"its {fire.kind.name.lower()} schedule fired"
        self.runs.drop_queue(state, "cancelled", reason)
        if state.running or state.has_external_run:
            state.cancelling = True
            self._decisions.append(Cancel(fire.name, reason))
        if fire.kind is Kind.RESTART:
            run = OpenRun(run_id(state.tag, fire.at, "restart"), state, fire.time, "restart")
            run.delay = state.dag.restart_wait
            self.runs.changed[run.id] = run
            self.runs.enqueue(run, at)

    def _note_external_run(self, event: ExternalRun, at: Instant) -> None:
        state = self.dags[event.name]
        state.has_external_run = event.alive
        if event.succeeded:
            state.succeeded = instant(event.succeeded)
        self.runs.mark_ready(state, at)

    def _go_back(self, event: ClockCorrected, now: datetime) -> None:
        self.agenda.rewind(now)
        self.runs.end_delays(Instant.max, instant(now))
        for name, state in self.dags.items():
            state.claims = event.histories[name].claimed if name in event.histories else ()
            state.succeeded = state.succeeded and min(state.succeeded, instant(now))
