"""`EventCalendar`, the schedule that fires when each event of a calendar starts."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta, tzinfo
from functools import cache, cached_property
from typing import NamedTuple

from toolz import unique

from cronfp.core.english.words import counted
from cronfp.core.schedules.batches import Batch, beyond, by_day_in, flatten, listed, up_to
from cronfp.core.schedules.events.series import Series
from cronfp.core.schedules.merging import merged
from cronfp.core.schedules.rrule.recurrence import in_zone
from cronfp.core.schedules.schedule import BuiltIn
from cronfp.core.schedules.search import Cost
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.times.clock_changes import LONGEST_SHIFT
from cronfp.core.times.directions import Direction
from cronfp.core.times.durations import MICROSECOND, ONE_DAY, ONE_HOUR, ONE_MINUTE, ONE_SECOND
from cronfp.core.times.instants import Instant, ambiguous, instant, shift, time_at, to_datetime
from cronfp.core.times.ranges import merge_ranges
from cronfp.core.times.zones import zone_argument

_FIRST_SEARCHES = (6 * ONE_HOUR, 2 * ONE_DAY, 40 * ONE_DAY)
"""How far the first searches go. A short one can leave most series out without starting them."""

Span = tuple[Instant, Instant]


class Index(NamedTuple):
    """A calendar's events, arranged for searching in one zone."""

    starts: list[datetime]
    """Those of the single events, in order."""
    spans: list[Span]
    """The times that the single events cover, in order and with no overlap."""
    repeating: list[tuple[Span, Series]]
    """The other series, each with bounds on its occurrences."""


@dataclass(frozen=True, repr=False)
class EventCalendar(BuiltIn):
    """The starts of some series. A series with no zone is in `tz`, or else in the caller's zone."""

    series: tuple[Series, ...]
    tz: tzinfo | None

    @cached_property
    def _resolution(self) -> timedelta:
        moves = [each.segment.moved_by for each in self.series if each.segment]
        has_seconds = any(each.recurrence._resolution == ONE_SECOND for each in self.series)
        return ONE_SECOND if has_seconds or any(by % ONE_MINUTE for by in moves) else ONE_MINUTE

    @cached_property
    def first_zone(self) -> tzinfo | None:
        """Return its zone, or else the first that an event has."""
        zones = (each.recurrence.tz for each in self.series)
        return self.tz or next(filter(None, zones), None)

    def _is_finite(self, direction: Direction) -> bool:
        return all(each.recurrence._is_finite(direction) for each in self.series)

    def _without_zone(self) -> None:
        return None

    def _with_zone(self, tz: tzinfo) -> EventCalendar:
        return replace(self, tz=tz)

    def _find(self, search_range: SearchRange) -> Iterator[Batch]:
        direction = search_range.direction
        for length in _FIRST_SEARCHES:
            stop = instant(search_range.start) + direction.sign * length
            if direction.has_reached(stop, search_range.end):
                break
            yield from self._starts(search_range.stopping(stop))
            rest = time_at(stop - direction.sign * MICROSECOND, search_range.start.tzinfo)
            search_range = search_range.starting(rest)
        yield from self._starts(search_range)

    def _starts(self, search_range: SearchRange) -> Iterator[Batch]:
        start, _, direction, _ = search_range
        candidates = _that_may_start(self.repeating_in(search_range), search_range)
        streams = [series.starts(search_range) for series in candidates]
        if singles := self.index(start).starts:
            ahead = beyond(iter([listed(direction.ordered(singles))]), start, direction)
            streams.append(up_to(ahead, search_range.end, direction))
        return by_day_in(start.tzinfo, merged(streams, search_range), direction)

    def repeating_in(self, search_range: SearchRange) -> list[Series]:
        """Return the repeating series that may have an occurrence during a range."""
        low, high = sorted([instant(search_range.start), search_range.end])
        repeating = self.index(search_range.start).repeating
        found = [series for (first, last), series in repeating if first < high and last > low]
        search_range.count_work(len(repeating) * Cost.COMPARED_FIRE, search_range.start)
        return found

    def index(self, time: datetime) -> Index:
        """Return the index for the zone of a time."""
        tz = time.tzinfo
        if tz is None and self.first_zone:
            raise ambiguous(time, self.first_zone)
        if tz not in self._indexes:
            self._indexes[tz] = _index(self.series, tz)
        return self._indexes[tz]

    @cached_property
    def _indexes(self) -> dict[tzinfo | None, Index]:
        return {}

    def titles_during(self, start: datetime, end: Instant, only_starts: bool = False) -> list[str]:
        """Return the titles of the events that go on between two times, or that start then."""
        start = to_datetime(start, self.tz)
        titles = []
        for series in self.series:
            first = start if only_starts else shift(start, -series.longest)
            starts = flatten(series.starts(SearchRange.over(first, end)))
            if any(series.span_of(each)[1] > instant(start) for each in starts):
                titles.append(series.title)
        return list(unique(filter(None, titles)))

    def __repr__(self) -> str:
        return f"<calendar of {counted(len(self.series), 'event')}{zone_argument(self.tz)}>"


def _that_may_start(some: list[Series], search_range: SearchRange) -> list[Series]:
    """Leave out the series whose rules allow none of the days of a short range."""
    low, high = sorted([instant(search_range.start), search_range.end])
    if high - low > _FIRST_SEARCHES[1]:
        return some

    search_range.count_work(len(some) * Cost.DAY_OF_A_RULE, search_range.start)

    @cache
    def days_in(tz: tzinfo | None) -> list[date]:
        # A clock change may move a start over midnight.
        first, last = (time_at(each, tz).toordinal() for each in (low - LONGEST_SHIFT, high))
        return list(map(date.fromordinal, range(first, last + 1)))

    tz = search_range.start.tzinfo
    return [series for series in some if series.may_start_on(days_in(series.recurrence.tz or tz))]


def _index(all_series: Iterable[Series], tz: tzinfo | None) -> Index:
    spans = []
    repeating = []
    for series in all_series:
        if series.is_single:
            recurrence = series.recurrence
            spans.append(series.span_of(in_zone(recurrence.start, recurrence.tz or tz)))
        else:
            repeating.append((series.bounds, series))
    spans.sort()
    starts = [time_at(start, tz) for start in unique(start for start, _ in spans)]
    return Index(starts, merge_ranges(spans), repeating)
