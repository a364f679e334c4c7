"""Number the days, weeks, months, quarters and years from the start of the calendar."""

from datetime import MAXYEAR, date, datetime, time, tzinfo
from typing import Literal, get_args

from cronfp.core.errors import CronError, quote
from cronfp.core.times.clock_changes import skip_gap
from cronfp.core.times.instants import instant

Period = Literal["day", "week", "month", "quarter", "year"]

_DAYS_IN = {"day": 1, "week": 7}
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}


def period_named(name: str) -> Period:
    """Validate the name of a kind of period."""
    known: tuple[Period, ...] = get_args(Period)
    for period in known:
        if name == period:
            return period
    raise CronError(f"unknown period {quote(name)}", remedy=f"choose from {', '.join(known)}")


def number_of(day: date, per: Period) -> int:
    """Return the number of the period that holds a day. Weeks start on Monday."""
    if per in _DAYS_IN:
        return (day.toordinal() - 1) // _DAYS_IN[per]
    return (12 * (day.year - 1) + day.month - 1) // _MONTHS_IN[per]


def first_day(number: int, per: Period) -> date | None:
    """Return the day on which a period starts, or None if that is outside the calendar.

    >>> first_day(number_of(date(2027, 5, 20), "quarter"), "quarter")
    datetime.date(2027, 4, 1)
    """
    if number < 0:
        return None
    if per in _DAYS_IN:
        ordinal = number * _DAYS_IN[per] + 1
        return date.fromordinal(ordinal) if ordinal <= date.max.toordinal() else None
    years, months = divmod(number * _MONTHS_IN[per], 12)
    return date(years + 1, months + 1, 1) if years < MAXYEAR else None


def start_of(number: int, per: Period, tz: tzinfo | None) -> datetime:
    """Return when a period starts, clamped to the calendar."""
    day = first_day(number, per)
    if day is None:
        edge = datetime.min if number < 0 else datetime.max
        return edge.replace(tzinfo=tz)
    return skip_gap(datetime.combine(day, time(), tz))


def number_at(when: datetime, per: Period) -> int:
    """Return the number of the period that holds a time. A repeated hour never reopens a period."""
    number = number_of(when, per)
    if when.fold and instant(when) >= instant(start_of(number + 1, per, when.tzinfo)):
        return number + 1
    return number
