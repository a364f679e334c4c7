"""Work out which days a rule's BY parts allow.

Cron's `Days` handles what depends only on the month.
"""

from collections.abc import Sequence
from datetime import date, timedelta

from cronfp.core.fields import in_order
from cronfp.core.schedules.rrule.parts import Frequency, Rule, Weekday
from cronfp.core.times.days import (
    ALL_DATES,
    ALL_MONTHS,
    ALL_WEEKDAYS,
    Days,
    LastDay,
    NthWeekday,
    Value,
    by_weekday,
    month_lengths,
    shape_of,
)


def days_of(rule: Rule, start: date) -> Days:
    """Return a rule's months, dates and weekdays.

    A rule that names no day uses that of its start.
    """
    months = rule.bymonth or ALL_MONTHS
    dates = in_order(map(_date, rule.bymonthday)) or ALL_DATES
    weekdays = in_order(_weekday(each, rule) for each in rule.byday) or ALL_WEEKDAYS
    if not (rule.byday or rule.bymonthday or rule.byyearday):
        if rule.freq == Frequency.WEEKLY or rule.byweekno:
            weekdays = (start.isoweekday() % 7,)
        elif rule.freq == Frequency.MONTHLY:
            dates = (start.day,)
        elif rule.freq == Frequency.YEARLY:
            dates = (start.day,)
            months = rule.bymonth or (start.month,)
    return Days(dates, months, weekdays, either=False)


def _date(number: int) -> Value:
    return number if number > 0 else LastDay(-number - 1)


def _weekday(weekday: Weekday, rule: Rule) -> Value:
    if not weekday.nth or counts_weekdays_in_the_year(rule):
        return weekday.day
    return NthWeekday(weekday.day, None if weekday.nth == -1 else weekday.nth)


def counts_weekdays_in_the_year(rule: Rule) -> bool:
    """Return whether `20MO` is the 20th Monday of the year, and not of a month."""
    is_numbered = any(weekday.nth for weekday in rule.byday)
    return is_numbered and rule.freq == Frequency.YEARLY and not rule.bymonth


def fits_the_year(rule: Rule, day: date) -> bool:
    """Return whether the parts that count through a year, such as `BYYEARDAY`, allow a day."""
    before, after = _days_either_side(day.toordinal(), day.year)
    if rule.byyearday and not _is_named(before, after, rule.byyearday):
        return False
    if rule.byweekno and not _is_in_a_named_week(day, rule):
        return False
    if counts_weekdays_in_the_year(rule):
        places = tuple(each.nth for each in rule.byday if each.day == day.isoweekday() % 7)
        return 0 in places or _is_named(before // 7, after // 7, places)
    return True


def _is_named(before: int, after: int, places: tuple[int, ...]) -> bool:
    """Return whether an item with so many before and after it is at one of some positions."""
    return before + 1 in places or -(after + 1) in places


def _is_in_a_named_week(day: date, rule: Rule) -> bool:
    """Return whether `BYWEEKNO` allows a day.

    A week belongs to the year that has its fourth day.
    """
    into_the_week = (day.isoweekday() - rule.wkst.day) % 7
    fourth = day.toordinal() - into_the_week + 3
    year = day.year
    if fourth < _new_year(year):
        year -= 1
    elif fourth >= _new_year(year + 1):
        year += 1
    before, after = _days_either_side(fourth, year)
    return _is_named(before // 7, after // 7, rule.byweekno)


def _days_either_side(ordinal: int, year: int) -> tuple[int, int]:
    return ordinal - _new_year(year), _new_year(year + 1) - 1 - ordinal


def _new_year(year: int) -> int:
    """Return the ordinal of 1 January, even of a year just outside the calendar."""
    gone = year - 1
    return 365 * gone + gone // 4 - gone // 100 + gone // 400 + 1


def moves_missing_dates(rule: Rule) -> bool:
    """Return whether `SKIP` moves a date that its month lacks, such as 30 February."""
    return rule.skip != Rule.skip and rule.freq >= Frequency.MONTHLY


def days_in_month(rule: Rule, days: Days, first: date) -> Sequence[timedelta]:
    """Return a month's allowed days, as distances from its first. `SKIP` may leave the month."""
    found = days.of_shape(shape_of(first))
    if not moves_missing_dates(rule) or days.dom == ALL_DATES:
        return found
    length = month_lengths(first.year)[first.month]
    step = 1 if rule.skip == "FORWARD" else 0
    moved = []
    if any(isinstance(day, int) and day > length for day in days.dom):
        moved.append(timedelta(length - 1 + step))
    if any(isinstance(day, LastDay) and day.before >= length for day in days.dom):
        moved.append(timedelta(step - 1))
    landings = ((distance, first + distance) for distance in moved)
    kept = [each for each, day in landings if day.day in by_weekday(days.dow, shape_of(day))]
    return sorted({*found, *kept})
