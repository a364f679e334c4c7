"""Look up the fire that a time belongs to.

Each function takes one time, or a whole pandas Series or DatetimeIndex of them.
"""

from __future__ import annotations

from datetime import datetime
from typing import Any, Protocol, TypeVar, cast, overload

from cronfp.core.schedules.parse import as_schedule
from cronfp.core.schedules.queries import local_time, nearest_fire
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.directions import BACKWARDS, FORWARDS, Direction
from cronfp.core.times.instants import When
from cronfp.core.times.zones import Zone


class TimeArray(Protocol):
    """A pandas Series or DatetimeIndex."""

    @property
    def dtype(self) -> Any: ...


T = TypeVar("T", bound=TimeArray)


@overload
def cron_match(schedule: Schedule | str, when: When, *, tz: Zone | None = None) -> bool: ...
@overload
def cron_match(schedule: Schedule | str, when: TimeArray, *, tz: Zone | None = None) -> Any: ...
def cron_match(schedule: Schedule | str, when: When | TimeArray, *, tz: Zone | None = None) -> Any:
    """Return whether a schedule fires in the minute that holds a time.

    For a schedule that has seconds, it tests that second.

    Args:
        schedule: A schedule, or its text.
        when: A datetime, a date or ISO text; or a Series or DatetimeIndex.
        tz: The zone for dates, text without an offset and a schedule without a zone.

    Returns:
        True exactly on the minutes that `next_fire` yields. For many times, booleans of the same
        shape.

    Raises:
        CronError: The schedule or a time can't be read, or a time with no zone is ambiguous.

    >>> cron_match("*/5 9-17 * * 1-5", "2027-01-04T09:35:20")
    True
    """
    schedule = as_schedule(schedule)
    if _is_array(when):
        from cronfp.core.schedules.arrays import match_all

        return match_all(schedule, when, tz)
    return schedule._matches(local_time(schedule, cast(When, when), tz))


@overload
def cron_floor(
    schedule: Schedule | str, when: When, *, tz: Zone | None = None
) -> datetime | None: ...
@overload
def cron_floor(schedule: Schedule | str, when: T, *, tz: Zone | None = None) -> T: ...
def cron_floor(schedule: Schedule | str, when: When | TimeArray, *, tz: Zone | None = None) -> Any:
    """Return the latest fire at or before a time.

    Args:
        schedule: A schedule, or its text.
        when: A datetime, a date or ISO text; or a Series or DatetimeIndex.
        tz: The zone for dates, text without an offset and a schedule without a zone.

    Returns:
        The fire, or None if there is none. Many times keep their index and zone, and have `NaT` for
        None.

    Raises:
        CronError: The schedule or a time can't be read, or a time with no zone is ambiguous.

    >>> print(cron_floor("0 */6 * * *", "2027-01-01T14:20"))
    2027-01-01 12:00:00
    """
    return _nearest(as_schedule(schedule), when, tz, BACKWARDS)


@overload
def cron_ceil(
    schedule: Schedule | str, when: When, *, tz: Zone | None = None
) -> datetime | None: ...
@overload
def cron_ceil(schedule: Schedule | str, when: T, *, tz: Zone | None = None) -> T: ...
def cron_ceil(schedule: Schedule | str, when: When | TimeArray, *, tz: Zone | None = None) -> Any:
    """Return the earliest fire at or after a time.

    Args:
        schedule: A schedule, or its text.
        when: A datetime, a date or ISO text; or a Series or DatetimeIndex.
        tz: The zone for dates, text without an offset and a schedule without a zone.

    Returns:
        The fire, or None if there is none. Many times keep their index and zone, and have `NaT` for
        None.

    Raises:
        CronError: The schedule or a time can't be read, or a time with no zone is ambiguous.

    >>> print(cron_ceil("0 */6 * * *", "2027-01-01T14:20"))
    2027-01-01 18:00:00
    """
    return _nearest(as_schedule(schedule), when, tz, FORWARDS)


def _nearest(
    schedule: Schedule, when: When | TimeArray, tz: Zone | None, direction: Direction
) -> Any:
    if _is_array(when):
        from cronfp.core.schedules.arrays import nearest_all

        return nearest_all(schedule, when, tz, direction)
    return nearest_fire(schedule, local_time(schedule, cast(When, when), tz), direction)


def _is_array(when: object) -> bool:
    return getattr(when, "ndim", 0) > 0
