"""`Series`: one event of a calendar, with all its occurrences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from cronfp.core.schedules.batches import Batch, beyond, flatten, singly, up_to
from cronfp.core.schedules.rrule.parts import Rule
from cronfp.core.schedules.rrule.recurrence import Recurrence, in_zone
from cronfp.core.schedules.search import Cost
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.times.durations import ONE_DAY, ONE_MINUTE, ONE_SECOND
from cronfp.core.times.instants import Instant, instant, time_at

_MARGIN = 2 * ONE_DAY
"""More than any change of offset."""


class Segment(NamedTuple):
    """The part of a series with `first <= t < end` in wall time, and how far it is moved."""

    first: datetime
    end: datetime
    moved_by: timedelta


@dataclass(frozen=True)
class Series:
    """The occurrences of a recurrence, or of one `segment` of it."""

    recurrence: Recurrence
    segment: Segment | None = None
    title: str = field(default="", compare=False)

    @cached_property
    def is_single(self) -> bool:
        """Return whether it has just one occurrence, at its start."""
        recurrence = self.recurrence
        has_exceptions = recurrence.removed or recurrence.days_removed or self.segment
        return recurrence.added == (recurrence.start,) and not (recurrence.rules or has_exceptions)

    def starts(self, search_range: SearchRange) -> Iterator[Batch]:
        """Return the starts of its occurrences in a range, in its own zone if it has one."""
        if self.segment is None:
            return self.recurrence._batches(search_range)
        moved = singly(self._moved_starts(self.segment, search_range))
        ahead = beyond(moved, search_range.start, search_range.direction)
        return up_to(ahead, search_range.end, search_range.direction)

    def _moved_starts(self, segment: Segment, search_range: SearchRange) -> Iterator[datetime]:
        tz = self.recurrence.tz or search_range.start.tzinfo
        first, end = (instant(in_zone(wall, tz)) for wall in (segment.first, segment.end))
        direction = search_range.direction
        near, far = direction.ordered([first - ONE_SECOND, end])
        wide = search_range.widened(_MARGIN)
        near = direction.furthest([near, instant(wide.start) - segment.moved_by])
        far = direction.soonest([far, wide.end - segment.moved_by])
        unmoved = search_range._replace(start=time_at(near, tz), stop=far)
        for start in flatten(self.recurrence._batches(unmoved)):
            search_range.count_work(Cost.FILTERED_DAY, start)
            wall = time_at(instant(start.replace(tzinfo=None)) + segment.moved_by, None)
            yield in_zone(wall, tz)

    def may_start_on(self, days: Sequence[date]) -> bool:
        """Return False if a quick test shows that no occurrence starts on some days of its zone."""
        if self.segment or self.recurrence.added:
            return True
        return any(
            expansion.rule.skip != Rule.skip or day in expansion.days
            for expansion in self.recurrence.expansions
            for day in days
        )

    def span_of(self, start: datetime) -> tuple[Instant, Instant]:
        """Return when an occurrence starts and ends. One with no length lasts its minute."""
        first = instant(start)
        least = ONE_SECOND if start.second else ONE_MINUTE
        end = instant(self.recurrence.length.end_of(start))
        return first, end if end > first else first + least

    @property
    def longest(self) -> timedelta:
        """Return a length that no occurrence exceeds."""
        wall, real = self.recurrence.length
        return wall + real + (_MARGIN if wall else ONE_MINUTE)

    @property
    def bounds(self) -> tuple[Instant, Instant]:
        """Return two instants that all its occurrences lie between, in any zone."""
        recurrence = self.recurrence
        times = [recurrence.start, *recurrence.added]
        for expansion in recurrence.expansions:
            times.append(expansion.rule.until or expansion.count_runs_out_by or datetime.max)
        moved = abs(self.segment.moved_by) if self.segment else timedelta(0)
        instants = list(map(instant, times))
        return min(instants) - moved - _MARGIN, max(instants) + moved + self.longest + _MARGIN
