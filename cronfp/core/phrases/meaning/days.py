"""Work out the days that a clause names."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date

from toolz import groupby

from cronfp.core.errors import CronError
from cronfp.core.fields import in_order
from cronfp.core.phrases.parts import CALENDAR_KEYS, DAY_KEYS, Parts, Place, Stride, check_apart
from cronfp.core.times.days import (
    ALL_DATES,
    ALL_MONTHS,
    ALL_WEEKDAYS,
    BUSINESS_DAYS,
    SUNDAY,
    Days,
    LastDay,
    NearestWeekday,
    NthWeekday,
    numbers_in,
)

_FIRST_AND_LAST_MONTHS = {"quarter": ((1, 4, 7, 10), (3, 6, 9, 12)), "year": ((1,), (12,))}


def with_places_as_fields(parts: Parts) -> Parts:
    """Replace numbered days by dates or weekdays, if cron has those: "the third Friday" is 5#3."""
    if "numbered_days" not in parts or parts.keys() & {"not_counting", "dates", "weekdays"}:
        return parts
    places, per = parts["numbered_days"]
    result = parts.copy()
    numbers = {place.n for place in places}
    if per in _FIRST_AND_LAST_MONTHS and numbers in ({1}, {-1}) and "months" not in parts:
        first, last = _FIRST_AND_LAST_MONTHS[per]
        result["months"] = first if numbers == {1} else last
    elif per != "month":
        return parts
    fields = [_as_a_field(place) for place in places]
    if not all(fields):
        return parts
    dates = [day for field in fields for day in field.get("dates", ())]
    weekdays = [day for field in fields for day in field.get("weekdays", ())]
    if dates:
        result["dates"] = in_order(dates)
    if weekdays:
        result["weekdays"] = in_order(weekdays)
    if dates and weekdays:
        result["either_day"] = True
    del result["numbered_days"]
    return result


def _as_a_field(place: Place) -> Parts:
    """Return the date or the weekday that is a numbered day of the month, if there is one."""
    n, weekdays = place
    if abs(n) > min(31, 5 * len(weekdays)):
        raise CronError("no month has so many of those days")
    if weekdays == ALL_WEEKDAYS:
        return Parts(dates=(n if n > 0 else LastDay(-n - 1),))
    if weekdays == BUSINESS_DAYS and n in (1, -1):
        return Parts(dates=(NearestWeekday(1 if n == 1 else None),))
    if len(weekdays) == 1 and (n > 0 or n == -1):
        return Parts(weekdays=(NthWeekday(weekdays[0], n if n > 0 else None),))
    return Parts()


def with_missing_days(parts: Parts, start: date | None) -> Parts:
    """Give a weekly, monthly or yearly clause the day that it leaves out.

    That is the day of `start`, or else the day of `@weekly`, `@monthly` or `@yearly`.
    """
    if "stride" not in parts or parts["stride"].per == "day":
        return parts
    per = parts["stride"].per
    _check_fits_its_period(parts, parts["stride"])
    if parts.keys() & {"every_day", "numbered_days", "week_numbers", "annual_dates"}:
        return parts
    missing = Parts()
    if per == "year":
        missing["months"] = (start.month if start else 1,)
    if per == "week":
        missing["weekdays"] = (start.isoweekday() % 7 if start else SUNDAY,)
    elif not parts.keys() & DAY_KEYS:
        missing["dates"] = (start.day if start and "months" not in parts else 1,)
    if per == "month" and start and start.day > 28 and "dates" in missing:
        remedy = "name the day, such as 'on the last day'"
        raise CronError(f"some months have no day {start.day}", remedy=remedy)
    return missing | parts


def _check_fits_its_period(parts: Parts, stride: Stride) -> None:
    """Refuse days that come more often than the stride says, as in "monthly on Monday"."""
    if stride.per == "week":
        check_apart(parts, "stride", {"dates", "annual_dates"})
    names_every_week = numbers_in(parts.get("weekdays", ())) and "dates" not in parts
    if stride.per != "week" and names_every_week and "every_day" not in parts:
        remedy = "say which, as in 'the first Monday'"
        raise CronError(f"a {stride.per} has several of each weekday", remedy=remedy)
    names_no_day = not parts.keys() & DAY_KEYS
    names_no_month = stride.per == "year" and "months" not in parts
    is_daily = "every_day" in parts and (names_no_day or names_no_month)
    is_hourly = names_no_day and parts.keys() & {"frequency", "minutes"}
    if stride.n == 1 and (is_daily or is_hourly):
        problem = f"the phrase says both every {stride.per} and more often"
        raise CronError(problem, remedy="name the days")


def with_stride_as_months(parts: Parts) -> Parts:
    """Replace every n-th month by a list of months from January, if n months divide the year."""
    n, per = parts.get("stride", (1, None))
    if per != "month" or 12 % n or n == 1 or "start" in parts:
        return parts
    check_apart(parts, "stride", {"months", "annual_dates"})
    result = parts | Parts(months=ALL_MONTHS[::n])
    del result["stride"]
    return result


def day_sets(parts: Parts) -> list[Days]:
    """Return a clause's days, as the day fields of one or more expressions."""
    check_apart(parts, "moments", CALENDAR_KEYS)
    check_apart(parts, "annual_dates", {"dates", "months"})
    days = Days(
        parts.get("dates", ALL_DATES),
        parts.get("months", ALL_MONTHS),
        parts.get("weekdays", ALL_WEEKDAYS),
        parts.get("either_day", False),
        parts.get("years"),
    )
    if days.either and (numbers_in(days.dom) == ALL_DATES or numbers_in(days.dow) == ALL_WEEKDAYS):
        return [replace(days, dom=ALL_DATES, dow=ALL_WEEKDAYS, either=False)]
    if "annual_dates" in parts:
        return _on_annual_dates(days, parts["annual_dates"])
    if "moments" in parts:
        return [
            each
            for year, some in groupby(lambda day: day.year, parts["moments"]).items()
            for each in _on_annual_dates(
                replace(days, year=(year,)), [(day.month, day.day) for day in some]
            )
        ]
    return [days]


def _on_annual_dates(days: Days, pairs: Iterable[tuple[int, int]]) -> list[Days]:
    by_month = groupby(lambda pair: pair[0], pairs)
    months_by_dates = groupby(lambda month: in_order(day for _, day in by_month[month]), by_month)
    return [
        replace(days, dom=dates, month=in_order(months))
        for dates, months in months_by_dates.items()
    ]


def days_after(days: Days) -> Days:
    """Return the days on which a night ends, if it began on some days."""
    if days.dom != ALL_DATES or numbers_in(days.dow) != days.dow:
        remedy = "write two ranges, one to 23:59 and one from 00:00"
        raise CronError("a range that crosses midnight can't go with dates", remedy=remedy)
    return replace(days, dow=in_order((day + 1) % 7 for day in numbers_in(days.dow)))
