"""The scheduling step's state: a lane of runs for each DAG, and the moves that a run makes along it."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from heapq import heappush

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.scheduling.agenda import Agenda, Kind, Slot
from cronfp.core.scheduling.events import Decision, Finished
from cronfp.core.scheduling.records import Run, run_id
from cronfp.core.times.instants import Instant


@dataclass(slots=True)
class Lane:
    """One DAG's runs, which go one at a time."""

    dag: DagDefinition
    tag: str
    loaded: bool = False
    running: Run | None = None
    queue: list[Run] = field(default_factory=list)
    elsewhere: bool = False
    cancelling: bool = False
    ready: bool = False
    pause: timedelta | None = None
    resting: bool = False
    succeeded: Instant | None = None
    claimed: Sequence[tuple[Instant, Instant]] = ()

    def is_held(self) -> bool:
        """Whether a live run or a restart's pause keeps any other run from starting."""
        return self.running is not None or self.elsewhere or self.resting


@dataclass(slots=True)
class State:
    """All that the step remembers. `ready` lanes wait for a worker, `resting` ones for a restart's pause."""

    agenda: Agenda
    free_workers: int
    folder: str = ""
    lanes: dict[str, Lane] = field(default_factory=dict)
    ready: deque[Lane] = field(default_factory=deque)
    resting: list[tuple[Instant, str]] = field(default_factory=list)
    closing: bool = False


Decided = dict[object, Decision]  # runs go by ID, so one that is queued and started in a step is written once


def record(lane: Lane, slot: Slot, status: str, reason: str | None, out: Decided) -> Run:
    """Give a slot its first record."""
    trigger = "schedule" if slot.kind is Kind.START else "restart"
    key = run_id(lane.tag, slot.at, trigger)
    run = Run(slot.name, slot.time, None, None, status, reason, trigger, slot.missed or 1, slot.last or slot.time, key)
    out[key] = run
    return run


def drop(lane: Lane, status: str, reason: str, out: Decided, keep: int = 0) -> None:
    """End the oldest queued runs, until `keep` are left."""
    while len(lane.queue) > keep:
        run = lane.queue.pop(0)
        out[run.id] = run._replace(status=status, reason=reason)


def offer(state: State, lane: Lane, at: Instant) -> None:
    """Put a lane in line for a worker, if it has a run that is free to go."""
    if lane.is_held():
        return
    lane.cancelling = False
    if lane.pause:
        heappush(state.resting, (at + lane.pause, lane.dag.name))
        lane.pause, lane.resting = None, True
    elif lane.queue and not lane.ready:
        lane.ready = True
        state.ready.append(lane)


def launch(state: State, now: datetime, out: Decided) -> None:
    """Give the free workers to the lanes that have waited longest."""
    while state.ready and state.free_workers:
        lane = state.ready.popleft()
        lane.ready = False
        if lane.queue and not lane.is_held():
            run = lane.running = lane.queue.pop(0)._replace(status="running", started=now)
            out[run.id] = run
            state.free_workers -= 1


def finish(state: State, event: Finished, at: Instant, out: Decided) -> None:
    """End a lane's running run, and free its worker."""
    name, time, status, reason, started = event
    lane = state.lanes[name]
    run, lane.running = lane.running, None
    assert run is not None
    out[run.id] = Run(
        name, run.scheduled, started or run.started, time, status, reason, run.trigger, 1, run.last, run.id
    )
    state.free_workers += 1
    offer(state, lane, at)
