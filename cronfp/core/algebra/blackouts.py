"""Find how long a mask goes on matching without a break, so that a search can jump over that."""

from collections.abc import Sequence
from datetime import datetime
from itertools import islice, takewhile

from cronfp.core.algebra.moving import Shifted
from cronfp.core.algebra.patterns import ALL_CELLS, cells_of
from cronfp.core.algebra.picking import During
from cronfp.core.algebra.union import Union
from cronfp.core.schedules.anchors import in_zone_of
from cronfp.core.schedules.events.cover import Cover
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.search import Cost, count_work
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.schedules.simple import Interval
from cronfp.core.times.directions import FORWARDS, Direction
from cronfp.core.times.durations import MICROSECOND, ONE_DAY
from cronfp.core.times.instants import (
    FIRST_INSTANT,
    LAST_INSTANT,
    Instant,
    instant,
    shift,
    time_at,
    to_datetime,
)
from cronfp.core.times.zones import zone_of

_MOST_JUMPS = 8
_MOST_DAYS = 400
_HALF_A_DAY = ONE_DAY / 2  # steps of a whole day could jump over a 23-hour day


def end_of_blackout(masks: Sequence[Schedule], time: datetime, direction: Direction) -> Instant:
    """Return an instant such that some mask matches all the way from a time to just before it."""
    reached = instant(time)
    for _ in range(_MOST_JUMPS):  # one mask may take over where another ends
        here = time_at(reached, time.tzinfo)
        reaches = [_matches_until(mask, here, direction) for mask in masks]
        further = direction.furthest([reached, *reaches])
        if further == reached or direction.has_reached(further, direction.end):
            return further
        reached = further
    return reached


def _matches_until(mask: Schedule, time: datetime, direction: Direction) -> Instant:
    """Return how far a mask is sure to match from a time. If that is unknown, return the time."""
    time = to_datetime(time, zone_of(mask.tz))
    now = instant(time)
    count_work(Cost.START)
    match mask:
        case CronExpression() if _matches_all_day(mask):
            return _end_of_its_days(mask, time, direction)
        case Interval(length, since) if length == mask._resolution:
            first = instant(in_zone_of(time, since)) if since else Instant()
            return _within(first + length, LAST_INSTANT, direction.end, now, direction)
        case During(base, start, end):
            first = instant(in_zone_of(time, start)) + mask._resolution if start else FIRST_INSTANT
            last = instant(in_zone_of(time, end)) if end else LAST_INSTANT
            return _within(first, last, _matches_until(base, time, direction), now, direction)
        case Shifted(base, by) if mask._resolution == base._resolution:
            return _matches_until(base, shift(time, -by), direction) + by
        case Cover():
            this_moment = SearchRange(time, now + direction.sign * MICROSECOND, direction)
            for first, last in islice(mask.spans(this_moment), _MOST_JUMPS):
                if first <= now < last:
                    return _within(first, last, direction.end, now, direction)
        case Union(parts):
            return direction.furthest(
                [now, *(_matches_until(each, time, direction) for each in parts)]
            )
    return now


def _within(
    first: Instant, last: Instant, reach: Instant, now: Instant, direction: Direction
) -> Instant:
    """Limit a reach to a window, given that `now` must lie in that."""
    if not first <= now < last:
        return now
    return direction.soonest([reach, last if direction is FORWARDS else first - MICROSECOND])


def _matches_all_day(cron: CronExpression) -> bool:
    return cron._clock_rule == "both" and cron._times_a_day * cron._resolution == ONE_DAY


def _end_of_its_days(cron: CronExpression, time: datetime, direction: Direction) -> Instant:
    """Return about where a run of allowed days ends. It errs on the near side."""
    days = cron._days
    if days.year is None and cells_of(days) == ALL_CELLS:
        return direction.end
    dates = (direction.ahead(time, n * _HALF_A_DAY) for n in range(2 * _MOST_DAYS))
    allowed = list(takewhile(days.__contains__, dates))
    count_work(len(allowed) * Cost.SKIPPED_DAY)
    return instant(allowed[-1] if allowed else time)
