"""Catch-up: decide which fires from a period of downtime still run, and which are missed."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta, tzinfo
from itertools import islice
from typing import NamedTuple

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.due.claims import Claims, is_claimed, without
from cronfp.core.due.fires import DueFire, Kind, Missed
from cronfp.core.due.history import History
from cronfp.core.schedules.batches import flatten, size
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.times.directions import BACKWARDS
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant, floor, instant, shift, time_at

LONGEST_BACKLOG = 1000


class DagVersion(NamedTuple):
    """The definition that a name has had since some time. `dag` is None while it is removed."""

    since: datetime
    dag: DagDefinition | None

    @property
    def schedule(self) -> Schedule | None:
        """Return its schedule, unless it is removed or suspended."""
        return self.dag.schedule if self.dag and not self.dag.suspended else None


def missed_between(
    name: str, schedule: Schedule, after: datetime, before: datetime
) -> list[Missed]:
    """Return the fires strictly between two times as one `Missed`, or nothing if there are none."""
    total = size(schedule._batches(SearchRange(after, instant(before))))
    if not total:
        return []
    first = next(flatten(schedule._batches(SearchRange(after))))
    last = next(flatten(schedule._batches(SearchRange(before, None, BACKWARDS))))
    return [Missed(instant(first), name, Kind.START, first, last, total, schedule)]


def backlog(
    name: str, schedule: Schedule, after: datetime, now: datetime, cutoff: Instant
) -> list[DueFire | Missed]:
    """Return the fires since `after`.

    The newest thousand that are later than `cutoff` are due. All the others are one `Missed`.
    """
    end = shift(now, MICROSECOND)
    newest_first = flatten(
        schedule._batches(SearchRange(end, max(cutoff, instant(after)), BACKWARDS))
    )
    times = list(islice(newest_first, LONGEST_BACKLOG))[::-1]
    kept = [
        DueFire(instant(time), name, Kind.START, time, in_backlog=len(times) > 1) for time in times
    ]
    first_kept = time_at(kept[0].at, now.tzinfo) if kept else end
    return [*missed_between(name, schedule, after, first_kept), *kept]


def this_minute(schedule: Schedule | None, now: datetime) -> Instant:
    """Return the instant just before the current minute, or second if the schedule has seconds.

    A scheduler that starts still runs the fires after it.
    """
    return instant(floor(now, schedule._resolution) if schedule else now) - MICROSECOND


def past_fires(
    dag: DagDefinition, history: History, cursor: datetime, now: datetime, was_stalled: bool = False
) -> Iterator[DueFire | Missed]:
    """Yield the fires of a DAG's downtime, up to `cursor`.

    If the scheduler `was_stalled` and not stopped, the latest fire is due however late it is.
    """
    at = instant(cursor)
    tz = now.tzinfo
    since = history.watermark
    cutoff = this_minute(dag.schedule, now)
    if history.edited:
        if history.schedule:
            downtime = time_at(since, tz), time_at(min(cutoff, at) + MICROSECOND, tz)
            yield from missed_between(dag.name, history.schedule, *downtime)
        since = max(since, cutoff)
    elif dag.schedule:
        cutoff = min(cutoff, instant(now) - (dag.catchup_window or timedelta(0)))
        if was_stalled:
            cutoff = min(cutoff, latest_fire(dag.schedule, cursor, since) - MICROSECOND)
    if dag.schedule and since < at:
        yield from backlog(dag.name, dag.schedule, time_at(since, tz), cursor, cutoff)
    if dag.restart_schedule:
        since = max(this_minute(dag.restart_schedule, now), history.watermark)
        for fire in backlog(dag.name, dag.restart_schedule, time_at(since, tz), cursor, since)[-1:]:
            yield fire._replace(kind=Kind.RESTART)


def past_fires_of_versions(
    name: str, versions: Sequence[DagVersion], now: datetime
) -> Iterator[tuple[DueFire | Missed, DagDefinition]]:
    """Yield the past fires of a DAG that has been edited, each with the definition of its time.

    The latest fire is due, as are those inside a catch-up window. The others are missed.
    """
    end = now
    has_latest = False
    for version in reversed(versions):
        since, dag = version
        if dag and version.schedule and instant(since) < instant(end):
            cutoff = instant(now) - (dag.catchup_window or timedelta(0))
            if not has_latest:
                latest = latest_fire(version.schedule, end, instant(since))
                cutoff = min(cutoff, latest - MICROSECOND)
            for found in backlog(name, version.schedule, since, end, cutoff):
                has_latest = True
                yield found, dag
        end = min(since, end, key=instant)


def latest_fire(schedule: Schedule, now: datetime, after: Instant) -> Instant:
    """Return the instant of the last fire between `after` and `now`, or `now` if there is none."""
    return instant(
        next(
            flatten(schedule._batches(SearchRange(shift(now, MICROSECOND), after, BACKWARDS))), now
        )
    )


def unclaimed(
    due: DueFire | Missed, claims: Claims, tz: tzinfo | None
) -> Sequence[DueFire | Missed]:
    """Remove the claimed fires from a due fire or a missed range, and return what is left."""
    if isinstance(due, DueFire):
        return [] if is_claimed(claims, due.at) else [due]
    gaps = without((due.at, instant(due.last)), claims)
    edges = (
        (time_at(first - MICROSECOND, tz), time_at(last + MICROSECOND, tz)) for first, last in gaps
    )
    return [
        part._replace(kind=due.kind)
        for gap in edges
        for part in missed_between(due.name, due.schedule, *gap)
    ]
