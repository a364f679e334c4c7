"""Shortcuts to the next fire of a masked schedule that rarely fires."""

from collections.abc import Iterator, Sequence
from datetime import MAXYEAR, datetime

from cronfp.core.algebra.combination import expressions_and_masks_in
from cronfp.core.algebra.mask_filter import MaskFilter
from cronfp.core.schedules.batches import Batch, beyond, first_fire
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.search import Cost
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.times.clock_changes import Change, changes_in
from cronfp.core.times.directions import FORWARDS
from cronfp.core.times.durations import MICROSECOND, ONE_DAY, ONE_MINUTE
from cronfp.core.times.instants import Instant, instant, time_at

_MARGIN = 2 * ONE_DAY
"""More than any two zones are apart."""

_IRREGULAR_YEARS = range(1830, 2088)
"""The zone database has no clock change before these, and after them only those of a rule."""

_LONGEST_CYCLE = 40
"""Any 40 years hold every shape of year."""


def next_chance(required: Sequence[Schedule], search_range: SearchRange) -> datetime | None:
    """Return a time before which the masks can't all match, or None if they never will."""
    direction = search_range.direction
    chances = [instant(search_range.start)]
    for mask in required:
        matches = _next_matches(mask, search_range.widened(_MARGIN))
        if not matches:
            return None
        chances.append(direction.soonest(matches))
    return direction.back(time_at(direction.furthest(chances), search_range.start.tzinfo), _MARGIN)


def _next_matches(mask: Schedule, search_range: SearchRange) -> list[Instant]:
    """Return a mask's next fire, with and without its zone.

    A skipped time can match a moved fire.
    """
    fires = [first_fire(mask._batches(search_range))]
    if zoneless := mask._without_zone():
        wall = first_fire(
            zoneless._batches(search_range.starting(search_range.start.replace(tzinfo=None)))
        )
        fires.append(wall and wall.replace(tzinfo=search_range.start.tzinfo))
    return [instant(fire) for fire in fires if fire]


def fires_at_clock_changes(
    mask_filter: MaskFilter, schedule: Schedule, search_range: SearchRange
) -> Iterator[Batch]:
    """Return the fires of cron expressions that cancel each other out on all ordinary days."""
    return beyond(
        _from_the_start_of_the_year(mask_filter, schedule, search_range),
        search_range.start,
        search_range.direction,
    )


def _from_the_start_of_the_year(
    mask_filter: MaskFilter, schedule: Schedule, search_range: SearchRange
) -> Iterator[Batch]:
    """Yield the fires at each clock change. A kind of change with no fires is tried only once."""
    tz = search_range.start.tzinfo
    if tz is None or tz.utcoffset(None) is not None:
        return
    all_days = list({cron._days for cron in expressions_and_masks_in(schedule)})
    without_fires = set()
    last_year_with_fires = search_range.start.year
    for year in _years_along(search_range):
        has_seen_all = year > last_year_with_fires + _LONGEST_CYCLE and year > _IRREGULAR_YEARS[-1]
        if has_seen_all:
            return
        search_range.count_work(Cost.YEAR_OF_CHANGES, datetime(year, 1, 1))
        for change in search_range.direction.ordered(changes_in(tz, year)):
            start, end, back = change
            matching = tuple((start in days, end in days) for days in all_days)
            kind = start.time(), end - start, back, matching
            if start.year != year or kind in without_fires:
                continue
            batches = [
                kept for _, kept in mask_filter.filter_days(_across(change, search_range)) if kept
            ]
            if batches:
                last_year_with_fires = year
                yield from batches
            else:
                without_fires.add(kind)


def _years_along(search_range: SearchRange) -> range:
    first = search_range.start.year
    last = time_at(search_range.end, search_range.start.tzinfo).year
    if search_range.direction is FORWARDS:
        return range(max(first, _IRREGULAR_YEARS[0]), min(last + 1, MAXYEAR))
    return range(min(first, MAXYEAR - 1), max(last, _IRREGULAR_YEARS[0]) - 1, -1)


def _across(change: Change, search_range: SearchRange) -> SearchRange:
    """Return a range over both passes of a clock change, and the minute after."""
    first = instant(change.start)
    length = 2 * (change.end - change.start) + ONE_MINUTE
    start, stop = search_range.direction.ordered([first - MICROSECOND, first + length])
    return SearchRange(
        time_at(start, search_range.start.tzinfo), stop, search_range.direction, search_range.search
    )
