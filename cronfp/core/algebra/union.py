"""`a | b`: the fires of several schedules, in order."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from functools import cached_property
from operator import or_

from toolz import mapcat

from cronfp.core.algebra.combination import (
    Combination,
    cost_of_starting,
    nodes,
    operand,
    pattern_of,
)
from cronfp.core.algebra.grouping import grouped
from cronfp.core.algebra.patterns import Pattern, combined
from cronfp.core.schedules.batches import Batch, first_fire
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.merging import merged
from cronfp.core.schedules.parse import as_schedule
from cronfp.core.schedules.queries import between
from cronfp.core.schedules.rrule.recurrence import Recurrence
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.search import Search
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.schedules.simple import At, Interval
from cronfp.core.times.clock_changes import gap_just_before
from cronfp.core.times.directions import Direction
from cronfp.core.times.durations import MICROSECOND, ONE_DAY, ONE_MINUTE
from cronfp.core.times.instants import instant, time_at, to_datetime
from cronfp.core.times.zones import zone_of

_USUAL_CHUNK = 64 * ONE_DAY
_LONGEST_CHUNK = 2048 * ONE_DAY
"""With the shorter chunks before it, this spans the eight years between some leap days."""


@dataclass(frozen=True, repr=False)
class Union(Combination):
    """The fires of any of `parts`, each in its own zone."""

    parts: tuple[Schedule, ...]

    @property
    def children(self) -> Sequence[Schedule]:
        return self.parts

    @cached_property
    def tz(self) -> tzinfo | None:  # type: ignore[override]  # it is read-only here
        if self.parts and all(part.tz for part in self.parts):
            return zone_of(self.parts[0].tz)
        return None  # no part has a zone, or a user's own class has none and can't be given one

    @cached_property
    def _resolution(self) -> timedelta:
        return min((part._resolution for part in self.parts), default=ONE_MINUTE)

    @cached_property
    def _grouped(self) -> list[Schedule]:
        return grouped(self.parts)

    @cached_property
    def _has_a_search(self) -> bool:
        return any(isinstance(node, Combination) and node.searches for node in nodes(self))

    def _alternatives(self) -> Sequence[Schedule]:
        return self._grouped

    def _is_finite(self, direction: Direction) -> bool:
        return all(part._is_finite(direction) for part in self.parts)

    def _matches(self, when: datetime, search: Search | None = None) -> bool:
        return any(part._matches(_in_zone(part, when), search) for part in self._grouped)

    def _intended(self, fire: datetime) -> Sequence[datetime]:
        if not gap_just_before(fire):
            return (fire,)
        firing = [part for part in self.parts if between(part, fire, fire + MICROSECOND)]
        return [wall for part in firing for wall in part._intended(_in_zone(part, fire))]

    def _without_zone(self) -> Schedule | None:
        parts = list(filter(None, (part._without_zone() for part in self.parts)))
        return union(*parts) if parts else None

    def _with_zone(self, tz: tzinfo) -> Schedule:
        return Union(tuple(part if part.tz else part._with_zone(tz) for part in self.parts))

    def pattern(self, year: int) -> Pattern | None:
        found: Pattern = {}
        for part in self.parts:
            pattern = pattern_of(part, year)
            if pattern is None:
                return None
            found = combined(or_, found, pattern)
        return found

    def _find(self, search_range: SearchRange) -> Iterator[Batch]:
        is_short = abs(search_range.end - instant(search_range.start)) <= _USUAL_CHUNK
        if is_short or not self._has_a_search:
            return self._merged(search_range)
        return self._chunk_by_chunk(search_range)

    def _merged(self, search_range: SearchRange) -> Iterator[Batch]:
        parts = self._grouped
        search_range.count_work(sum(map(cost_of_starting, parts)), search_range.start)
        return merged([part._batches(search_range) for part in parts], search_range)

    def _chunk_by_chunk(self, search_range: SearchRange) -> Iterator[Batch]:
        """Merge the parts a chunk of time at a time, as one of them may never fire."""
        direction = search_range.direction
        while start := (yield from self._until_a_long_gap(search_range)):
            # Now the parts are left to find a fire, to end or to give up by themselves.
            fire = first_fire(self._merged(search_range.starting(start)))
            if fire is None:
                return
            search_range = search_range.starting(
                direction.back(to_datetime(fire, start.tzinfo), MICROSECOND)
            )

    def _until_a_long_gap(
        self, search_range: SearchRange
    ) -> Generator[Batch, None, datetime | None]:
        """Yield the fires up to a very long gap, and return its end.

        Return None if the range ends.
        """
        direction = search_range.direction
        length = ONE_DAY
        while length <= _LONGEST_CHUNK:
            stop = instant(search_range.start) + direction.sign * length
            if direction.has_reached(stop, search_range.end):
                yield from self._merged(search_range)
                return None
            length *= 2
            for batch in self._merged(search_range.stopping(stop)):
                length = min(length, _USUAL_CHUNK)
                yield batch
            search_range = search_range.starting(
                direction.back(time_at(stop, search_range.start.tzinfo), MICROSECOND)
            )
        return search_range.start

    def __repr__(self) -> str:
        return " | ".join(map(operand, self.parts)) or "union()"


def _in_zone(part: Schedule, time: datetime) -> datetime:
    return to_datetime(time, zone_of(part.tz))


def union(*schedules: Schedule | str) -> Schedule:
    """Return the schedule that fires when any of some does. It is `a | b | ...` for a whole list.

    Args:
        schedules: Schedules, or their texts. One with no zone takes that of the first with one.

    Returns:
        Their union. That of none never fires.

    Raises:
        CronError: A text can't be read.

    >>> from cronfp import next_fire
    >>> next_fire(union(*(f"{n} {n} * * *" for n in (9, 17))), "2027-01-01")[:2]
    Fires(2027-01-01 09:09, 2027-01-01 17:17)
    """
    joined = any_of(map(as_schedule, schedules))
    zone = next((part.tz for part in parts_of(joined) if part.tz), None)
    return joined._with_zone(zone_of(zone)) if zone and not joined.tz else joined


def any_of(schedules: Iterable[Schedule]) -> Schedule:
    """Return the union of some schedules, and leave their zones as they are."""
    parts = tuple(mapcat(parts_of, schedules))
    return parts[0] if len(parts) == 1 else Union(parts)


def parts_of(schedule: Schedule) -> tuple[Schedule, ...]:
    """Return the parts of a union. Any other schedule is its own only part."""
    return schedule.parts if isinstance(schedule, Union) else (schedule,)


def is_plain(schedule: Schedule) -> bool:
    """Return whether it has only built-in sources, and so is hashable and quick to start."""
    return all(
        type(part) in (CronExpression, At, Interval, Recurrence) for part in parts_of(schedule)
    )
