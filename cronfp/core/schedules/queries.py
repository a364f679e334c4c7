"""Ask a schedule when it next fires, when it last did, and when it fires between two times."""

from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise, starmap, takewhile
from typing import NamedTuple

from cronfp.core.schedules.batches import first_fire, flatten
from cronfp.core.schedules.fires import Fires
from cronfp.core.schedules.parse import as_schedule
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.times.directions import BACKWARDS, Direction
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import When, given_time, instant, shift, to_datetime, window
from cronfp.core.times.zones import Zone, zone_of


def local_time(schedule: Schedule, when: When, tz: Zone | None) -> datetime:
    """Convert a time to the schedule's zone, or else to `tz`, or else leave its own."""
    if tz is not None:
        when = given_time(when, tz)
    return to_datetime(when, schedule.tz and zone_of(schedule.tz))


def local_window(
    schedule: Schedule, start: When, end: When, tz: Zone | None
) -> tuple[datetime, datetime]:
    """Convert both ends of a window, as `local_time` does."""
    if tz is not None:
        start = given_time(start, tz)
        end = given_time(end, tz)
    return window(start, end, zone_of(schedule.tz))


def next_fire(schedule: Schedule | str, after: When, *, tz: Zone | None = None) -> Fires:
    """Return the endless, lazy stream of a schedule's fires after a time.

    Args:
        schedule: A schedule, or its text.
        after: A datetime, a date or ISO text. A fire at exactly this time is left out.
        tz: The zone for dates, text without an offset and a schedule without a zone.

    Returns:
        The fires in order, in the schedule's zone or else that of `after`.

    Raises:
        CronError: The schedule or a time can't be read, or a time with no zone is ambiguous.

    >>> next_fire("0 9 * * mon", "2027-01-01")[:2]
    Fires(2027-01-04 09:00, 2027-01-11 09:00)
    """
    schedule = as_schedule(schedule)
    return Fires(schedule, SearchRange(local_time(schedule, after, tz)))


def prev_fire(schedule: Schedule | str, before: When, *, tz: Zone | None = None) -> Fires:
    """Return the endless, lazy stream of a schedule's fires before a time, latest first.

    Args:
        schedule: A schedule, or its text.
        before: A datetime, a date or ISO text. A fire at exactly this time is left out.
        tz: The zone for dates, text without an offset and a schedule without a zone.

    Returns:
        The fires going back in time.

    Raises:
        CronError: The schedule or a time can't be read, or a time with no zone is ambiguous.

    >>> prev_fire("0 0 29 2 *", "2027-01-01")[:2]
    Fires(2024-02-29 00:00, 2020-02-29 00:00)
    """
    schedule = as_schedule(schedule)
    return Fires(schedule, SearchRange(local_time(schedule, before, tz), direction=BACKWARDS))


def between(schedule: Schedule | str, start: When, end: When, *, tz: Zone | None = None) -> Fires:
    """Return the fires in a window: `start <= fire < end`.

    Args:
        schedule: A schedule, or its text.
        start: The first moment of the window.
        end: The first moment after it.
        tz: The zone for dates, text without an offset and a schedule without a zone.

    Returns:
        A bounded stream, which can be counted and indexed from its end.

    Raises:
        CronError: The schedule or a time can't be read, or a time with no zone is ambiguous.

    >>> between("* * * * *", "2027-01-01", "2028-01-01").count()
    525600
    """
    schedule = as_schedule(schedule)
    start, end = local_window(schedule, start, end, tz)
    return Fires(schedule, SearchRange.over(start, instant(end)), is_bounded=True)


def cron_next(schedule: Schedule | str, after: When, *, tz: Zone | None = None) -> datetime | None:
    """Return the first fire strictly after a time.

    Args:
        schedule: A schedule, or its text.
        after: A datetime, a date or ISO text.
        tz: The zone for dates, text without an offset and a schedule without a zone.

    Returns:
        The fire, or None if the schedule never fires again.

    Raises:
        CronError: The schedule or a time can't be read, or a time with no zone is ambiguous. Or the
            search for a fire gave up.

    >>> print(cron_next("CRON_TZ=Europe/Madrid 30 2 * * *", "2027-03-28"))
    2027-03-28 03:00:00+02:00
    """
    schedule = as_schedule(schedule)
    return first_fire(schedule._batches(SearchRange(local_time(schedule, after, tz))))


def nearest_fire(schedule: Schedule, when: datetime, direction: Direction) -> datetime | None:
    """Return the fire at a time, or else the first one beyond it."""
    return first_fire(
        schedule._batches(SearchRange(direction.back(when, MICROSECOND), None, direction))
    )


class Window(NamedTuple):
    """The interval from one fire to the next."""

    start: datetime
    end: datetime


def windows(
    schedule: Schedule | str, start: When, end: When, *, tz: Zone | None = None
) -> Iterator[Window]:
    """Return the period from each fire in a window to the fire after it.

    Args:
        schedule: A schedule, or its text.
        start: The first moment of the window.
        end: The first moment after it. The last period may reach beyond.
        tz: The zone for dates, text without an offset and a schedule without a zone.

    Returns:
        The periods, lazily. A schedule's very last fire opens none.

    Raises:
        CronError: The schedule or a time can't be read, or a time with no zone is ambiguous.

    >>> months = windows("@monthly", "2027-01-01", "2027-02-15")
    >>> [f"{first:%d %b} to {last:%d %b}" for first, last in months]
    ['01 Jan to 01 Feb', '01 Feb to 01 Mar']
    """
    schedule = as_schedule(schedule)
    first, last = local_window(schedule, start, end, tz)
    fires = flatten(schedule._batches(SearchRange(shift(first, -MICROSECOND))))
    periods = starmap(Window, pairwise(fires))
    return takewhile(lambda period: instant(period.start) < instant(last), periods)
