"""DAGs that are loaded, edited or removed, and the past that a newcomer has to account for."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import datetime, timedelta

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.scheduling.agenda import Kind, Slot, backlog, missed_between
from cronfp.core.scheduling.events import Loaded, SaveDefinition
from cronfp.core.scheduling.records import History, dag_tag
from cronfp.core.scheduling.state import Decided, Lane, State, drop, offer
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant, floor, instant, time_at


def admit(state: State, load: Loaded, out: Decided) -> dict[str, DagDefinition]:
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
            drop(lane, "skipped", "the DAG is suspended", out)
    return former


def follow(
    state: State, load: Loaded, former: Mapping[str, DagDefinition], now: datetime, out: Decided
) -> Iterator[Slot]:
    """Swap the schedules on the agenda, and yield the past fires that newcomers still have to account for."""
    agenda, at = state.agenda, instant(state.agenda.cursor)
    removed = [state.lanes[name] for name in load.removed]
    for dag in (*former.values(), *(lane.dag for lane in removed)):
        for kind, schedule in _schedules(dag):
            agenda.remove(dag.name, kind, schedule)
    for lane in removed:
        lane.loaded = False
        out[len(out)] = SaveDefinition(replace(lane.dag, schedule=None))
    for dag in load.dags:
        for kind, schedule in _schedules(dag):
            agenda.add(dag.name, kind, schedule, dag.catchup_window if kind is Kind.START else None)
        out[len(out)] = SaveDefinition(dag)
        if dag.name not in former:
            offer(state, state.lanes[dag.name], at)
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
        return instant(floor(now, schedule.resolution)) - MICROSECOND if schedule and starting else at

    since = cutoff = just_gone(dag.schedule)
    if history and history.edited:
        if history.schedule:
            downtime = time_at(history.through, tz), time_at(min(since, at) + MICROSECOND, tz)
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
