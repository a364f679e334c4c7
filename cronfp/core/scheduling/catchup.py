"""Fires that came while nobody was looking: which still run, and which are missed."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta, tzinfo
from itertools import islice

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.schedules.batches import flatten, size
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.scheduling.due import Fire, Kind, Missed
from cronfp.core.scheduling.records import History
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant, floor, instant, shift, time_at

LONGEST_BACKLOG = 1000

Claims = Sequence[tuple[Instant, Instant]]
"""Stretches of time, in order and with both ends included, whose fires have been dealt with already."""


def missed_between(name: str, schedule: Schedule, after: datetime, before: datetime) -> list[Missed]:
    """The fires strictly between two times as one missed stretch, if there are any."""
    total = size(schedule.batches(after, instant(before), False))
    if not total:
        return []
    first = next(flatten(schedule.batches(after, None, False)))
    last = next(flatten(schedule.batches(before, None, True)))
    return [Missed(instant(first), name, Kind.START, first, last, total, schedule)]


def backlog(name: str, schedule: Schedule, after: datetime, now: datetime, cutoff: Instant) -> list[Fire | Missed]:
    """The fires since `after`: the newest thousand that are later than `cutoff`, and the rest as missed."""
    end = shift(now, MICROSECOND)
    newest_first = flatten(schedule.batches(end, max(cutoff, instant(after)), True))
    times = list(islice(newest_first, LONGEST_BACKLOG))[::-1]
    kept = [Fire(instant(time), name, Kind.START, time, in_backlog=len(times) > 1) for time in times]
    first_kept = time_at(kept[0].at, now.tzinfo) if kept else end
    return [*missed_between(name, schedule, after, first_kept), *kept]


def past_fires(
    dag: DagDefinition, history: History | None, cursor: datetime, now: datetime, starting: bool
) -> Iterator[Fire | Missed]:
    """The fires between the last record of a newly loaded DAG and the agenda's cursor."""
    at, tz = instant(cursor), now.tzinfo

    def before_this_minute(schedule: Schedule | None) -> Instant:
        """A scheduler that is starting takes the fires of the current minute."""
        return instant(floor(now, schedule.resolution)) - MICROSECOND if schedule and starting else at

    since = cutoff = before_this_minute(dag.schedule)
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
        since = max(before_this_minute(dag.restart_schedule), history.through if history else Instant.min)
        for fire in backlog(dag.name, dag.restart_schedule, time_at(since, tz), cursor, since)[-1:]:
            yield fire._replace(kind=Kind.RESTART)


def unclaimed(due: Fire | Missed, claims: Claims, tz: tzinfo | None) -> Sequence[Fire | Missed]:
    """What is left of a fire, or of a missed stretch, without the fires that are claimed."""
    if isinstance(due, Fire):
        index = bisect_right(claims, (due.at, Instant.max))
        return [] if index and due.at <= claims[index - 1][1] else [due]
    first, last = due.at, instant(due.last)
    inside = [edge for claim in claims if claim[0] <= last and claim[1] >= first for edge in claim]
    if not inside:
        return [due]
    edges = [time_at(edge, tz) for edge in (first - MICROSECOND, *inside, last + MICROSECOND)]
    gaps = zip(edges[::2], edges[1::2], strict=True)
    return [part._replace(kind=due.kind) for gap in gaps for part in missed_between(due.name, due.schedule, *gap)]
