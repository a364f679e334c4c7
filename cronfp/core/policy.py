"""What to do about what is due: the second half of the scheduling step.

`step(state, now, events)` returns `(state, decisions, wake_at)`. It reads no clock and does no I/O, so the
same inputs give the same outputs, in `run_scheduler` and in `simulate` alike. It consumes the state that it
is given, as `next` consumes an iterator: a copy per step would cost a hundred thousand DAGs every fire.
"""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from heapq import heappop, heappush
from typing import NamedTuple

from cronfp.core.agenda import LONGEST_BACKLOG, Agenda, Kind, Slot, backlog, missed_between
from cronfp.core.dag import DagDefinition
from cronfp.core.errors import CronError, quote
from cronfp.core.moments import TICK, Instant, instant, time_at
from cronfp.core.queries import floor
from cronfp.core.runs import History, Run, dag_tag, run_id
from cronfp.core.schedule import Schedule


class Loaded(NamedTuple):
    """Event: these DAGs are new or edited, and those are `removed`. A `starting` scheduler looks back."""

    dags: Sequence[DagDefinition]
    histories: Mapping[str, History] = {}
    removed: Sequence[str] = ()
    starting: bool = False


class Finished(NamedTuple):
    """Event: the DAG's running run has ended."""

    name: str
    time: datetime
    status: str = "success"
    reason: str | None = None
    started: datetime | None = None


class Elsewhere(NamedTuple):
    """Event: whether a run that this scheduler doesn't own is alive, and when a manual one last succeeded."""

    name: str
    alive: bool
    succeeded: datetime | None = None


class Corrected(NamedTuple):
    """Event: the clock was wrong and has been set back. The histories say which fires are still claimed."""

    histories: Mapping[str, History]


@dataclass(frozen=True)
class Closing:
    """Event: launch nothing more."""


class Cancel(NamedTuple):
    """Decision: end the DAG's live runs."""

    name: str
    reason: str


class Enrolled(NamedTuple):
    """Decision: remember that this definition is in force from the agenda's cursor on."""

    dag: DagDefinition


class Retired(NamedTuple):
    """Decision: report that the DAG's schedule raised, and will not fire again."""

    name: str
    error: Exception


Event = Loaded | Finished | Elsewhere | Corrected | Closing
Decision = Run | Cancel | Enrolled | Retired
"""A `Run` is a record to write. If its status is `running`, launch it once it is written."""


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


_Decided = dict[object, Decision]  # runs go by ID, so one that is queued and started in a step is written once


def check_workers(workers: int) -> None:
    """Refuse a pool that could run nothing."""
    if not isinstance(workers, int) or workers < 1:
        raise CronError(f"{quote(workers)} is not a number of workers", field="workers", remedy="give 1 or more")


def step(state: State, now: datetime, events: Iterable[Event]) -> tuple[State, list[Decision], Instant | None]:
    """Take in the events, then the fires that have come, then fill the free workers."""
    at, out = instant(now), _Decided()
    loads: list[tuple[Loaded, dict[str, DagDefinition]]] = []
    for event in events:
        if type(event) is Finished:
            _finish(state, event, at, out)
        elif type(event) is Loaded:
            loads.append((event, _admit(state, event, out)))
        else:
            _note(state, event, now)
    while state.resting and state.resting[0][0] <= at:
        lane = state.lanes[heappop(state.resting)[1]]
        lane.resting = False
        _offer(state, lane, at)
    if state.closing:
        return state, [*out.values()], None

    slots = state.agenda.advance(now, at)  # under the old schedules, so that a reload loses no fire
    for load, former in loads:
        slots = sorted([*slots, *_follow(state, load, former, now, out)])
    if state.ready:
        _launch(state, now, out)
    for slot in slots:
        _decide(state, slot, now, at, out)
    for load, _ in loads:
        for name in load.removed:
            _drop(state.lanes[name], "skipped", "the DAG was removed", out)
    if state.ready:
        _launch(state, now, out)

    while state.agenda.failures:
        out[len(out)] = Retired(*state.agenda.failures.pop())
    wake_at = state.agenda.next_at()
    if state.resting and (wake_at is None or state.resting[0][0] < wake_at):
        wake_at = state.resting[0][0]
    return state, [*out.values()], wake_at


def _decide(state: State, slot: Slot, now: datetime, at: Instant, out: _Decided) -> None:
    """Start, skip or queue one slot."""
    lane = state.lanes[slot.name]
    dag = lane.dag
    if slot.missed:
        for stretch in _unclaimed(lane, slot, now) if slot.kind is Kind.START else ():
            _record(lane, stretch, "missed", "the scheduler was down or behind", out)
    elif lane.claimed and _is_claimed(lane, slot.at):
        return  # recorded already, when the clock was wrong
    elif slot.kind is not Kind.START:
        if not dag.suspended:
            _interrupt(state, lane, slot, at, out)
    elif reason := skip_reason(lane, slot, now):
        _record(lane, slot, "skipped", reason, out)
    elif state.free_workers and _can_start_at_once(lane, slot):
        run = Run(dag.name, slot.time, now, None, "running", None, "schedule", 1, slot.time, run_id(lane.tag, slot.at))
        lane.running = out[run.id] = run
        state.free_workers -= 1
    else:
        if dag.overlap_policy == "latest":
            _drop(lane, "skipped", "overlap: a newer fire took its place", out)
        _drop(lane, "skipped", "overlap: the queue is full", out, keep=LONGEST_BACKLOG - 1)
        lane.queue.append(_record(lane, slot, "pending", None, out))
        _offer(state, lane, at)


def skip_reason(lane: Lane, slot: Slot, now: datetime) -> str | None:
    """Why a start fire should not run, if it should not."""
    dag = lane.dag
    if dag.suspended:
        return "the DAG is suspended"
    if dag.skip_if_successful and lane.succeeded is not None and dag.schedule:
        fires_since = dag.schedule.batches(time_at(lane.succeeded, now.tzinfo), slot.at, False)
        if not any(fires_since):
            return "skip_if_successful: a manual run has succeeded since the previous slot"
    busy = lane.queue or ((lane.running or lane.elsewhere) and not lane.cancelling)
    if busy and dag.overlap_policy == "skip" and not slot.in_backlog:
        return "overlap: an earlier run has not finished"
    return None


def _can_start_at_once(lane: Lane, slot: Slot) -> bool:
    """The short cut past the queue: nothing is ahead, and no later slot of this step can overrule it."""
    ahead = lane.running or lane.queue or lane.elsewhere or lane.resting
    return not (ahead or slot.in_backlog or lane.dag.stop_schedule or lane.dag.restart_schedule)


def _interrupt(state: State, lane: Lane, slot: Slot, at: Instant, out: _Decided) -> None:
    """Act on a stop or a restart."""
    reason = f"its {slot.kind.name.lower()} schedule fired"
    _drop(lane, "cancelled", reason, out)
    if lane.running or lane.elsewhere:
        lane.cancelling = True
        out[len(out)] = Cancel(slot.name, reason)
    lane.pause = None
    if slot.kind is Kind.RESTART:
        lane.queue.append(_record(lane, slot, "pending", None, out))
        lane.pause = lane.dag.restart_wait
        _offer(state, lane, at)


def _record(lane: Lane, slot: Slot, status: str, reason: str | None, out: _Decided) -> Run:
    trigger = "schedule" if slot.kind is Kind.START else "restart"
    key = run_id(lane.tag, slot.at, trigger)
    run = Run(slot.name, slot.time, None, None, status, reason, trigger, slot.missed or 1, slot.last or slot.time, key)
    out[key] = run
    return run


def _drop(lane: Lane, status: str, reason: str, out: _Decided, keep: int = 0) -> None:
    """End the oldest queued runs, until `keep` are left."""
    while len(lane.queue) > keep:
        run = lane.queue.pop(0)
        out[run.id] = run._replace(status=status, reason=reason)


def _offer(state: State, lane: Lane, at: Instant) -> None:
    """Put a lane in line for a worker, if it has a run that is free to go."""
    if lane.running or lane.elsewhere or lane.resting:
        return
    lane.cancelling = False
    if lane.pause:
        heappush(state.resting, (at + lane.pause, lane.dag.name))
        lane.pause, lane.resting = None, True
    elif lane.queue and not lane.ready:
        lane.ready = True
        state.ready.append(lane)


def _launch(state: State, now: datetime, out: _Decided) -> None:
    while state.ready and state.free_workers:
        lane = state.ready.popleft()
        lane.ready = False
        if lane.queue and not (lane.running or lane.elsewhere or lane.resting):
            run = lane.running = lane.queue.pop(0)._replace(status="running", started=now)
            out[run.id] = run
            state.free_workers -= 1


def _finish(state: State, event: Finished, at: Instant, out: _Decided) -> None:
    name, time, status, reason, started = event
    lane = state.lanes[name]
    run, lane.running = lane.running, None
    assert run is not None
    out[run.id] = Run(
        name, run.scheduled, started or run.started, time, status, reason, run.trigger, 1, run.last, run.id
    )
    state.free_workers += 1
    _offer(state, lane, at)


def _note(state: State, event: Event, now: datetime) -> None:
    match event:
        case Closing():
            state.closing = True
        case Elsewhere(name, alive, succeeded):
            lane = state.lanes[name]
            lane.elsewhere, lane.succeeded = alive, instant(succeeded) if succeeded else lane.succeeded
            _offer(state, lane, instant(now))
        case Corrected(histories):
            state.agenda.rewind(now)
            state.resting = sorted((instant(now), name) for _, name in state.resting)
            for name, lane in state.lanes.items():
                lane.claimed = histories[name].claimed if name in histories else ()
                lane.succeeded = lane.succeeded and min(lane.succeeded, instant(now))


def _admit(state: State, load: Loaded, out: _Decided) -> dict[str, DagDefinition]:
    """Put definitions in force, all but their schedules. Returns those that they replace."""
    former: dict[str, DagDefinition] = {}
    for dag in load.dags:
        lane = state.lanes.get(dag.name) or Lane(dag, dag_tag(state.folder, dag.name))
        if lane.loaded:
            former[dag.name] = lane.dag
        elif history := load.histories.get(dag.name):
            lane.claimed = history.claimed
            lane.queue += history.pending
        state.lanes[dag.name], lane.dag, lane.loaded = lane, dag, True
        if dag.suspended:
            _drop(lane, "skipped", "the DAG is suspended", out)
    return former


def _follow(
    state: State, load: Loaded, former: Mapping[str, DagDefinition], now: datetime, out: _Decided
) -> Iterator[Slot]:
    """Swap the schedules on the agenda, and yield the past fires that newcomers still have to account for."""
    agenda, at = state.agenda, instant(state.agenda.cursor)
    removed = [state.lanes[name] for name in load.removed]
    for dag in (*former.values(), *(lane.dag for lane in removed)):
        for kind, schedule in _schedules(dag):
            agenda.remove(dag.name, kind, schedule)
    for lane in removed:
        lane.loaded = False
        out[len(out)] = Enrolled(replace(lane.dag, schedule=None))
    for dag in load.dags:
        for kind, schedule in _schedules(dag):
            agenda.add(dag.name, kind, schedule, dag.catchup_window if kind is Kind.START else None)
        out[len(out)] = Enrolled(dag)
        if dag.name not in former:
            _offer(state, state.lanes[dag.name], at)
            try:
                yield from _past(dag, load.histories.get(dag.name), agenda.cursor, now, load.starting)
            except Exception as error:  # a user's schedule may raise anything
                agenda.failures.append((dag.name, error))


def _schedules(dag: DagDefinition) -> list[tuple[Kind, Schedule]]:
    named = zip(Kind, (dag.stop_schedule, dag.restart_schedule, dag.schedule), strict=True)
    return [(kind, schedule) for kind, schedule in named if schedule is not None]


def _past(
    dag: DagDefinition, history: History | None, cursor: datetime, now: datetime, starting: bool
) -> Iterator[Slot]:
    """The fires between a DAG's last record and the agenda's cursor."""
    at, tz = instant(cursor), now.tzinfo

    def just_gone(schedule: Schedule | None) -> Instant:
        return instant(floor(now, schedule.resolution)) - TICK if schedule and starting else at

    since = cutoff = just_gone(dag.schedule)
    if history and history.edited:
        if history.schedule:
            downtime = time_at(history.through, tz), time_at(min(since, at) + TICK, tz)
            yield from missed_between(dag.name, history.schedule, *downtime)
        since = max(since, history.through)
    elif history:
        since, cutoff = history.through, min(cutoff, instant(now) - (dag.catchup_window or timedelta(0)))
    if dag.schedule and since < at:
        yield from backlog(dag.name, dag.schedule, time_at(since, tz), cursor, cutoff)
    if dag.restart_schedule:
        since = max(just_gone(dag.restart_schedule), history.through if history else Instant.min)
        for slot in backlog(dag.name, dag.restart_schedule, time_at(since, tz), cursor, since)[-1:]:
            yield slot._replace(kind=Kind.RESTART)


def _is_claimed(lane: Lane, at: Instant) -> bool:
    index = bisect_right(lane.claimed, (at, Instant.max))
    return index > 0 and at <= lane.claimed[index - 1][1]


def _unclaimed(lane: Lane, missed: Slot, now: datetime) -> list[Slot]:
    """A missed stretch, less the fires in it that were recorded while the clock was wrong."""
    first, last = missed.at, instant(missed.last or missed.time)
    inside = [edge for claim in lane.claimed if claim[0] <= last and claim[1] >= first for edge in claim]
    if not (inside and missed.schedule):
        return [missed]
    edges = [time_at(edge, now.tzinfo) for edge in (first - TICK, *inside, last + TICK)]
    gaps = zip(edges[::2], edges[1::2], strict=True)
    return [slot for gap in gaps for slot in missed_between(missed.name, missed.schedule, *gap)]
