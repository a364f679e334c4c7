"""Group the parts of a large union into a few schedules, which are much faster to walk."""

from collections.abc import Hashable, Iterator, Sequence
from datetime import datetime, timedelta, tzinfo
from functools import cached_property
from itertools import groupby

import toolz

from cronfp.core.algebra.patterns import members_of, seconds_of, union_of
from cronfp.core.errors import CronError
from cronfp.core.schedules.anchors import in_zone_of
from cronfp.core.schedules.batches import Batch, beyond, listed
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.schedule import BuiltIn, Schedule
from cronfp.core.schedules.search import Cost, count_work
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.schedules.simple import At
from cronfp.core.schedules.walk import Times, walk
from cronfp.core.times.durations import ONE_SECOND
from cronfp.core.times.instants import instant, to_datetime

MOST_TIMES_OF_DAY = 2_000_000


def grouped(parts: Sequence[Schedule]) -> list[Schedule]:
    """Return fewer schedules that together have the same fires.

    Only neighbours in one zone are joined, because the order decides the zone of a shared fire.
    """
    found: list[Schedule] = []
    for _, neighbours in groupby(parts, lambda part: part.tz):
        found += map(_joined, toolz.groupby(_kind, neighbours).values())
    _check_size(found)
    return found


def _kind(part: Schedule) -> Hashable:
    """Return a key that is equal for parts that can be joined."""
    if type(part) is At:
        return part._resolution
    if type(part) is CronExpression:
        return part._days.key, part._clock_rule, part._resolution
    return id(part)


def _joined(parts: Sequence[Schedule]) -> Schedule:
    if len(parts) > 1:
        if one_offs := [part for part in parts if type(part) is At]:
            return _OneOffs(one_offs)
        if expressions := [part for part in parts if type(part) is CronExpression]:
            return _SameDays(expressions)
    return parts[0]


def _check_size(parts: Sequence[Schedule]) -> None:
    """Refuse a union whose times of day would take too much memory."""
    total = 0
    for part in parts:
        if isinstance(part, CronExpression):
            total += part._times_a_day
        elif isinstance(part, _SameDays):
            total += part.seconds.bit_count()
    if total > MOST_TIMES_OF_DAY:
        problem = f"the parts of this union name {total:,} times of day between them"
        raise CronError(problem, remedy=f"the limit is {MOST_TIMES_OF_DAY:,}")


class _SameDays(BuiltIn):
    """Expressions that differ only in their times of day."""

    _is_always_quick = True

    def __init__(self, expressions: Sequence[CronExpression]) -> None:
        self._first = expressions[0]
        self.tz = self._first.tz
        self.seconds = union_of(map(seconds_of, expressions))

    @cached_property
    def _times(self) -> Times:
        count_work(self.seconds.bit_count() * 2 * Cost.TIME_OF_DAY)
        return tuple(second * ONE_SECOND for second in members_of(self.seconds))

    @property
    def _resolution(self) -> timedelta:
        return self._first._resolution

    def _find(self, search_range: SearchRange) -> Iterator[Batch]:
        first = self._first
        return walk(
            first._days, self._times, first._clock_rule, search_range.start, search_range.direction
        )


class _OneOffs(BuiltIn):
    """Some `at` schedules, sorted once for each zone that they are asked in."""

    _is_always_quick = True

    def __init__(self, parts: Sequence[At]) -> None:
        self._parts = parts
        self._sorted: dict[tzinfo | None, list[datetime]] = {}

    @property
    def _resolution(self) -> timedelta:
        return self._parts[0]._resolution

    def _find(self, search_range: SearchRange) -> Iterator[Batch]:
        start = search_range.start
        if start.tzinfo not in self._sorted:
            fires = (in_zone_of(to_datetime(start, part.tz), part.anchor) for part in self._parts)
            self._sorted[start.tzinfo] = sorted(toolz.unique(fires, key=instant), key=instant)
        batch = listed(search_range.direction.ordered(self._sorted[start.tzinfo]))
        return beyond(iter([batch]), start, search_range.direction)
