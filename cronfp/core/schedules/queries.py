"""The questions that one asks of a schedule: when next, when last, when between, and whether now."""

from datetime import datetime, tzinfo
from functools import lru_cache

from cronfp.core.cron.dialects import DialectName
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.fires import Fires
from cronfp.core.schedules.parse import as_schedule, cached_parse
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.walk import day_of
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import When, floor, instant, shift, to_datetime, window
from cronfp.core.times.zones import KNOWN_ZONES, zone_of

_Table = tuple[tuple[bool, ...], ...]


def next_fire(schedule: Schedule | str, after: When) -> Fires:
    """The endless, lazy stream of a schedule's fires after a time.

    Args:
        schedule: A schedule, or the text of a cron expression.
        after: A datetime, a date or ISO text. A fire at exactly this time is left out.

    Returns:
        The fires in order, in the schedule's zone or else that of `after`.

    >>> next_fire("0 9 * * mon", "2027-01-01")[:2]
    Fires(2027-01-04 09:00, 2027-01-11 09:00)
    """
    schedule = as_schedule(schedule)
    return Fires((schedule, to_datetime(after, schedule.tz and zone_of(schedule.tz)), None, False))


def prev_fire(schedule: Schedule | str, before: When) -> Fires:
    """The endless, lazy stream of a schedule's fires before a time, latest first.

    Args:
        schedule: A schedule, or the text of a cron expression.
        before: A datetime, a date or ISO text. A fire at exactly this time is left out.

    Returns:
        The fires going back in time.

    >>> prev_fire("0 0 29 2 *", "2027-01-01")[:2]
    Fires(2024-02-29 00:00, 2020-02-29 00:00)
    """
    schedule = as_schedule(schedule)
    return Fires((schedule, to_datetime(before, zone_of(schedule.tz)), None, True))


def between(schedule: Schedule | str, start: When, end: When) -> Fires:
    """The fires in a window: `start <= fire < end`.

    Args:
        schedule: A schedule, or the text of a cron expression.
        start: The first moment of the window.
        end: The first moment after it.

    Returns:
        A bounded stream, which can be counted and indexed from its end.

    >>> between("* * * * *", "2027-01-01", "2028-01-01").count()
    525600
    """
    schedule = as_schedule(schedule)
    start, end = window(start, end, zone_of(schedule.tz))
    return Fires((schedule, shift(start, -MICROSECOND), instant(end), False), bounded=True)


def cron_next(schedule: Schedule | str, after: When) -> datetime | None:
    """The first fire strictly after a time.

    Args:
        schedule: A schedule, or the text of a cron expression.
        after: A datetime, a date or ISO text.

    Returns:
        The fire, or None if the schedule never fires again.

    >>> print(cron_next("CRON_TZ=Europe/Madrid 30 2 * * *", "2027-03-28"))
    2027-03-28 03:00:00+02:00
    """
    schedule = as_schedule(schedule)
    for origin, keys in schedule.batches(after, None, False):
        fire: datetime = origin + keys[0]
        return fire
    return None


def cron_match(schedule: Schedule | str, when: When) -> bool:
    """Whether a schedule fires in the minute that holds a time (the second, under the `seconds` dialect).

    Args:
        schedule: A schedule, or the text of a cron expression.
        when: A datetime, a date or ISO text.

    Returns:
        True exactly on the minutes that `next_fire` yields.

    >>> cron_match("*/5 9-17 * * 1-5", "2027-01-04T09:35:20")
    True
    """
    if type(when) is datetime and type(tz := when.tzinfo) in KNOWN_ZONES:
        if type(schedule) is str:
            table = _minutes_on(schedule, "dagu", None, tz, when.toordinal())
        elif type(schedule) is CronExpression:
            table = _minutes_on(schedule.text, schedule.dialect, schedule.tz, tz, when.toordinal())
        else:
            table = None
        if table:
            return table[when.hour][when.minute]
    schedule = as_schedule(schedule)
    local = to_datetime(when, zone_of(schedule.tz))
    if local is not when and type(schedule) is CronExpression:
        return cron_match(schedule, local)  # now the table may serve
    start = floor(local, schedule.resolution)
    return any(schedule.batches(shift(start, -MICROSECOND), instant(start) + schedule.resolution, False))


@lru_cache(maxsize=4096)
def _minutes_on(text: str, dialect: DialectName, own: tzinfo | None, tz: tzinfo | None, ordinal: int) -> _Table | None:
    """`cron_match` for each hour and minute of a day. None if the wall time alone can't tell."""
    expression = cached_parse(text, tz=own, dialect=dialect)
    _, plain, matches = day_of(expression.days, tz, ordinal)
    if not plain or dialect == "seconds" or expression.tz not in (None, tz):
        return None
    return _table(expression.hour if matches else (), expression.minute)


@lru_cache(maxsize=1024)
def _table(hours: tuple[int, ...], minutes: tuple[int, ...]) -> _Table:
    firing, silent = tuple(minute in minutes for minute in range(60)), (False,) * 60
    return tuple(firing if hour in hours else silent for hour in range(24))
