"""What to do about what is due: the second half of the scheduling step.

`step(state, now, events)` returns `(state, decisions, wake_at)`. It reads no clock and does no I/O, so the
same inputs give the same outputs, in `run_scheduler` and in `simulate` alike. It consumes the state that it
is given, as `next` consumes an iterator: a copy per step would cost a hundred thousand DAGs every fire.
"""

from bisect import bisect_right
from collections.abc import Iterable
from datetime import datetime
from heapq import heappop

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.errors import CronError, quote
from cronfp.core.scheduling.agenda import LONGEST_BACKLOG, Kind, Slot, missed_between
from cronfp.core.scheduling.catchup import admit, follow
from cronfp.core.scheduling.events import (
    Cancel,
    Closing,
    Corrected,
    Decision,
    Event,
    ExternalRun,
    Finished,
    Loaded,
    ScheduleFailed,
)
from cronfp.core.scheduling.records import REMOVED, Run, run_id
from cronfp.core.scheduling.state import Decided, Lane, State, drop, finish, launch, offer, record
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant, instant, time_at


def check_workers(workers: int) -> None:
    """Refuse a pool that could run nothing."""
    if not isinstance(workers, int) or workers < 1:
        raise CronError(f"{quote(workers)} is not a number of workers", field="workers", remedy="give 1 or more")


def step(state: State, now: datetime, events: Iterable[Event]) -> tuple[State, list[Decision], Instant | None]:
    """Take in the events, then the fires that have come, then fill the free workers."""
    at, out = instant(now), Decided()
    loads: list[tuple[Loaded, dict[str, DagDefinition]]] = []
    for event in events:
        if type(event) is Finished:
            finish(state, event, at, out)
        elif type(event) is Loaded:
            loads.append((event, admit(state, event, out)))
        else:
            _note(state, event, now)
    while state.resting and state.resting[0][0] <= at:
        lane = state.lanes[heappop(state.resting)[1]]
        lane.resting = False
        offer(state, lane, at)
    if state.closing:
        return state, [*out.values()], None

    slots = state.agenda.advance(now, at)  # under the old schedules, so that a reload loses no fire
    for load, former in loads:
        slots = sorted([*slots, *follow(state, load, former, now, out)])
    if state.ready:
        launch(state, now, out)
    for slot in slots:
        _decide(state, slot, now, at, out)
    for load, _ in loads:
        for name in load.removed:
            drop(state.lanes[name], "skipped", REMOVED, out)
    if state.ready:
        launch(state, now, out)

    while state.agenda.failures:
        out[len(out)] = ScheduleFailed(*state.agenda.failures.pop())
    wake_at = state.agenda.next_at()
    if state.resting and (wake_at is None or state.resting[0][0] < wake_at):
        wake_at = state.resting[0][0]
    return state, [*out.values()], wake_at


def _decide(state: State, slot: Slot, now: datetime, at: Instant, out: Decided) -> None:
    """Start, skip or queue one slot."""
    lane = state.lanes[slot.name]
    dag = lane.dag
    if slot.missed:
        for stretch in _unclaimed(lane, slot, now) if slot.kind is Kind.START else ():
            record(lane, stretch, "missed", "the scheduler was down or behind", out)
    elif lane.claimed and _is_claimed(lane, slot.at):
        return  # recorded already, when the clock was wrong
    elif slot.kind is not Kind.START:
        if not dag.suspended:
            _interrupt(state, lane, slot, at, out)
    elif reason := _skip_reason(lane, slot, now):
        record(lane, slot, "skipped", reason, out)
    elif state.free_workers and _can_start_at_once(lane, slot):
        run = Run(dag.name, slot.time, now, None, "running", None, "schedule", 1, slot.time, run_id(lane.tag, slot.at))
        lane.running = out[run.id] = run
        state.free_workers -= 1
    else:
        if dag.overlap_policy == "latest":
            drop(lane, "skipped", "overlap: a newer fire took its place", out)
        drop(lane, "skipped", "overlap: the queue is full", out, keep=LONGEST_BACKLOG - 1)
        lane.queue.append(record(lane, slot, "pending", None, out))
        offer(state, lane, at)


def _skip_reason(lane: Lane, slot: Slot, now: datetime) -> str | None:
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
    ahead = lane.queue or lane.is_held()
    return not (ahead or slot.in_backlog or lane.dag.stop_schedule or lane.dag.restart_schedule)


def _interrupt(state: State, lane: Lane, slot: Slot, at: Instant, out: Decided) -> None:
    """Act on a stop or a restart."""
    reason = f"its {slot.kind.name.lower()} schedule fired"
    drop(lane, "cancelled", reason, out)
    if lane.running or lane.elsewhere:
        lane.cancelling = True
        out[len(out)] = Cancel(slot.name, reason)
    lane.pause = None
    if slot.kind is Kind.RESTART:
        lane.queue.append(record(lane, slot, "pending", None, out))
        lane.pause = lane.dag.restart_wait
        offer(state, lane, at)


def _note(state: State, event: Event, now: datetime) -> None:
    match event:
        case Closing():
            state.closing = True
        case ExternalRun(name, alive, succeeded):
            lane = state.lanes[name]
            lane.elsewhere, lane.succeeded = alive, instant(succeeded) if succeeded else lane.succeeded
            offer(state, lane, instant(now))
        case Corrected(histories):
            state.agenda.rewind(now)
            state.resting = sorted((instant(now), name) for _, name in state.resting)
            for name, lane in state.lanes.items():
                lane.claimed = histories[name].claimed if name in histories else ()
                lane.succeeded = lane.succeeded and min(lane.succeeded, instant(now))


def _is_claimed(lane: Lane, at: Instant) -> bool:
    index = bisect_right(lane.claimed, (at, Instant.max))
    return index > 0 and at <= lane.claimed[index - 1][1]


def _unclaimed(lane: Lane, missed: Slot, now: datetime) -> list[Slot]:
    """A missed stretch, less the fires in it that were recorded while the clock was wrong."""
    first, last = missed.at, instant(missed.last or missed.time)
    inside = [edge for claim in lane.claimed if claim[0] <= last and claim[1] >= first for edge in claim]
    if not (inside and missed.schedule):
        return [missed]
    edges = [time_at(edge, now.tzinfo) for edge in (first - MICROSECOND, *inside, last + MICROSECOND)]
    gaps = zip(edges[::2], edges[1::2], strict=True)
    return [slot for gap in gaps for slot in missed_between(missed.name, missed.schedule, *gap)]
