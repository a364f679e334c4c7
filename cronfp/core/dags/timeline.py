"""Merge the fires of many DAGs into one stream, in order of time and then name."""

import itertools
from collections.abc import Hashable, Iterable, Iterator, Sequence
from datetime import datetime
from heapq import merge
from operator import attrgetter, itemgetter

from toolz import groupby

from cronfp.core.algebra.union import is_plain, parts_of
from cronfp.core.dags.definition import DagDefinition, Dags, Due, active
from cronfp.core.errors import CronError
from cronfp.core.schedules.batches import flatten
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant, When, given_time, instant, shift, window
from cronfp.core.times.zones import Zone, zone_of

_Moment = tuple[Instant, datetime, Sequence[DagDefinition]]
"""A fire's instant, the fire, and the DAGs that share its schedule."""


def sharing_key(schedule: Schedule) -> Hashable:
    """Return a key that is equal for schedules that can share one stream of fires.

    A user's own schedule may not be hashable, so it is keyed by identity.
    """
    if is_plain(schedule):
        return tuple((part, part.tz) for part in parts_of(schedule))
    return id(schedule)


def common_window(
    schedules: Iterable[Schedule | None], start: When, end: When, tz: Zone | None
) -> tuple[datetime, datetime]:
    """Resolve the ends of a window over several schedules.

    An end with no zone gets `tz`, or else the zone that all the schedules share.
    """
    if tz is not None:
        return given_time(start, tz), given_time(end, tz)
    first, last = window(start, end, None)
    if first.tzinfo is not None:
        return first, last
    zones = {zone_of(schedule.tz) for schedule in schedules if schedule}
    if len(zones) > 1:
        problem = f"{first.isoformat()} has no zone, and the schedules are not all in one"
        raise CronError(
            problem,
            remedy="say which is meant with tz=, or pass aware datetimes",
            cli_remedy="say which is meant with --tz, or give the times an offset",
        )
    return window(start, end, zones.pop() if zones else None)


def timeline(
    dags: Dags, start: When, end: When | None = None, *, tz: Zone | None = None
) -> Iterator[Due]:
    """Yield every fire of every unsuspended DAG in a window, in order of time and then name.

    Args:
        dags: DAG definitions, or a mapping of name to schedule.
        start: The first moment of the window.
        end: The first moment after it, or None for no end.
        tz: The zone for dates, text without an offset and schedules without a zone.

    Returns:
        The `(dag, time)` pairs.

    Raises:
        CronError: A schedule or a time can't be read, or the window's zone is ambiguous.

    >>> jobs = {"sync": "*/30 * * * *", "backup": "0 * * * *"}
    >>> dues = timeline(jobs, "2027-01-01", "2027-01-01T01:00")
    >>> [f"{time:%H:%M} {dag.name}" for dag, time in dues]
    ['00:00 backup', '00:00 sync', '00:30 sync']
    """
    scheduled = active(dags)
    first, last = common_window((schedule for _, schedule in scheduled), start, end or start, tz)
    just_before = shift(first, -MICROSECOND)
    stop = None if end is None else instant(last)
    by_schedule = groupby(lambda member: sharing_key(member[1]), scheduled)
    streams = []
    for members in by_schedule.values():
        fires = flatten(members[0][1]._batches(SearchRange(just_before, stop)))
        streams.append(_moments(fires, [dag for dag, _ in members]))
    return _dues(merge(*streams, key=itemgetter(0)))


def _moments(fires: Iterable[datetime], dags: Sequence[DagDefinition]) -> Iterator[_Moment]:
    return ((instant(fire), fire, dags) for fire in fires)


def _dues(moments: Iterable[_Moment]) -> Iterator[Due]:
    for _, together in itertools.groupby(moments, key=itemgetter(0)):
        dues = [Due(dag, fire) for _, fire, dags in together for dag in dags]
        yield from sorted(dues, key=attrgetter("dag.name"))
