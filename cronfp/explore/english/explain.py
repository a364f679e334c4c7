"""A schedule in one English sentence."""

from collections.abc import Container
from datetime import date
from zlib import crc32

from cronfp.core.schedules.algebra import At, Difference, Every, ExceptOn, Rolled, Union
from cronfp.core.schedules.calendars import Holidays, Joined
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.parse import as_schedule
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.instants import format_time
from cronfp.core.times.zones import Zone, zone_of
from cronfp.explore.english.days import describe_days
from cronfp.explore.english.times import describe_times
from cronfp.explore.english.words import listing, ordinal


def explain(schedule: Schedule | str, *, tz: Zone | None = None) -> str:
    """Say in English when a schedule fires. Expressions that differ never read the same.

    Args:
        schedule: A schedule, or the text of a cron expression.
        tz: The zone to name, for a schedule that has none.

    Returns:
        One sentence, with no full stop.

    >>> explain("*/5 9-17 * * 1-5")
    'Every 5 minutes from 09:00 through 17:55, Monday through Friday'
    >>> explain("0 0 13 * fri")
    'At 00:00 on the 13th of the month or on Fridays'
    """
    schedule = as_schedule(schedule)
    text = describe(schedule) + (f" ({zone_of(tz)})" if tz and not schedule.tz else "")
    return text[:1].upper() + text[1:]


def describe(schedule: Schedule) -> str:
    """The same as a clause, to be part of a longer sentence."""
    match schedule:
        case CronExpression():
            return _expression(schedule)
        case At(time):
            return f"once, at {format_time(time)}"
        case Union(parts):
            return "; and also ".join(map(_enclosed, parts))
        case Difference(base, other):
            return f"{_enclosed(base)}, except {_enclosed(other)}"
        case ExceptOn(base, dates):
            return f"{_enclosed(base)}, except on {_calendar(dates) or 'no date'}"
        case Rolled(base, holidays, to):
            days = " or on ".join(filter(None, ["a weekend", _calendar(holidays)]))
            return f"{_enclosed(base)}, moved to the {to} business day if it falls on {days}"
        case Every(base, n, since):
            which = {1: "every", 2: "every other"}.get(n, f"every {ordinal(n)}")
            return f"{_enclosed(base)}, but only {which} time, starting from {format_time(since)}"
    return f"as {schedule} says"


def _enclosed(schedule: Schedule) -> str:
    return describe(schedule) if isinstance(schedule, CronExpression | At) else f"[{describe(schedule)}]"


def _expression(expression: CronExpression) -> str:
    times, days = describe_times(expression), describe_days(expression.days)
    if times.startswith("at ") and len(expression.hour) < 24 and (not days or days.startswith(" in ")):
        days = f" every day{days}"
    never = "" if expression.days.ever() else ", which never happens"
    return f"{times}{days}{never}{f' ({expression.tz})' if expression.tz else ''}"


def _calendar(dates: Container[date]) -> str:
    if isinstance(dates, Holidays):
        return f"a {'-'.join(filter(None, (dates.code, dates.subdiv)))} holiday"
    if isinstance(dates, Joined):
        return " or ".join(map(_calendar, dates.parts))
    if not isinstance(dates, frozenset):
        return f"a date in {type(dates).__name__}"
    days = [str(day) for day in sorted(dates)]
    if len(days) <= 12:
        return listing(days, "or") if days else ""
    return f"any of {len(days)} dates from {days[0]} to {days[-1]} (list {crc32(str(days).encode()):08x})"
