"""Recognise combinations that have a shorter name, such as "the third business day"."""

import re
from dataclasses import replace
from datetime import tzinfo

from cronfp.core.algebra.by_period import Nth
from cronfp.core.algebra.days_off import ExceptOn
from cronfp.core.algebra.masks import Masked
from cronfp.core.english.days import describe_days
from cronfp.core.english.times import clock
from cronfp.core.english.words import listing, runs, spoken_place
from cronfp.core.fields import DAY_OF_WEEK
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.times.clock_changes import hours_that_change
from cronfp.core.times.days import (
    ALL_DATES,
    ALL_MONTHS,
    ALL_WEEKDAYS,
    BUSINESS_DAYS,
    Value,
    rules_in,
)
from cronfp.core.times.durations import ONE_MINUTE
from cronfp.explore.english.values import spoken_calendar

_KINDS_OF_DAY: dict[tuple[Value, ...], str] = {
    BUSINESS_DAYS: "business day",
    ALL_WEEKDAYS: "day",
    **{(weekday,): name for weekday, name in enumerate(DAY_OF_WEEK.names)},
}


def as_one_expression(masked: Masked) -> CronExpression | None:
    """Merge dates and a weekday mask into one expression, to describe it as "Friday the 13th"."""
    cron = masked.base
    if not isinstance(cron, CronExpression):
        return None
    if cron.dom == ALL_DATES or cron.dow != ALL_WEEKDAYS or cron._days.either:
        return None
    weekdays: set[Value] = set(ALL_WEEKDAYS)
    for mask in (*masked.excluded, *masked.required):
        if not (isinstance(mask, CronExpression) and _is_whole_weekdays(mask, cron.tz)):
            return None
        if mask in masked.excluded:
            weekdays.difference_update(mask.dow)
        if mask in masked.required:
            weekdays.intersection_update(mask.dow)
    if not weekdays:
        return None
    days = replace(cron._days, dow=tuple(day for day in ALL_WEEKDAYS if day in weekdays))
    return replace(cron, _values=cron._values._replace(days=days))


def _is_whole_weekdays(mask: CronExpression, tz: tzinfo | None) -> bool:
    is_all_day = covers_whole_hours(mask) and len(mask.hour) == 24
    is_plain = not rules_in(mask.dow) and mask.tz in (None, tz)
    return is_all_day and is_plain and _names_only_weekdays(mask)


def _names_only_weekdays(cron: CronExpression) -> bool:
    is_all_year = cron.dom == ALL_DATES and cron.month == ALL_MONTHS
    return is_all_year and cron.year is None and not cron._days.either


def numbered_day(nth: Nth, zone: str, tz: tzinfo | None) -> str | None:
    """Describe the n-th fire of a once-a-day schedule as the n-th such day, if that fits."""
    cron = nth.base.base if isinstance(nth.base, ExceptOn) else nth.base
    if not isinstance(cron, CronExpression) or cron._times_a_day > 1 or nth.per == "day":
        return None
    if cron.dow not in _KINDS_OF_DAY or not _names_only_weekdays(cron):
        return None
    can_happen = nth.per != "month" or abs(nth.n) <= min(31, 5 * len(cron.dow))
    if not (can_happen and cron._values.is_fixed_time) or has_unusual_clock_rule(cron, tz):
        return None
    time = clock(cron.hour[0] * 3600 + cron.minute[0] * 60 + cron.second[0])
    day = f"{spoken_place(nth.n)} {_KINDS_OF_DAY[cron.dow]}"
    text = f"at {time} on the {day} of each {nth.per}{zone}"
    if isinstance(nth.base, ExceptOn) and nth.base.dates:
        text += f", not counting {re.sub('^an? ', 'any ', spoken_calendar(nth.base.dates))}"
    return text


def has_unusual_clock_rule(cron: CronExpression, tz: tzinfo | None) -> bool:
    """Return whether an expression's `dst` is not the default, and affects its hours in a zone."""
    usual = "once" if cron._values.is_fixed_time else "both"
    if tz is None or cron._clock_rule == usual:
        return False
    return not hours_that_change(tz).isdisjoint(cron.hour)


def covers_whole_hours(mask: CronExpression) -> bool:
    """Return whether a mask matches during whole hours, and not just at some moments."""
    covers_whole_minutes = mask._resolution == ONE_MINUTE or len(mask.second) == 60
    return covers_whole_minutes and len(mask.minute) == 60


def describe_time_range(mask: CronExpression) -> str:
    """Describe a mask of whole hours, as in "from 09:00 through 17:59 on weekdays"."""
    days = with_weekdays_joined(describe_days(mask._days))
    how = " (as fixed times when the clocks change)" if mask._values.is_fixed_time else ""
    return (_hours(mask, is_daily=not days) + how + days).strip() or "at any time"


def with_weekdays_joined(text: str) -> str:
    """Reword the weekdays of a description, so that no comma comes before them."""
    text = text.replace("on Saturdays and Sundays", "on weekends")
    text = text.replace(", Monday through Friday", " on weekdays", 1)
    return re.sub(r", (?=[A-Z][a-z]+day through)(?<![ys], )", " from ", text, count=1)


def _hours(mask: CronExpression, is_daily: bool) -> str:
    if len(mask.hour) == 24:
        return ""
    blocks = runs(mask.hour)
    if is_daily and mask.hour[0] == 0 and mask.hour[-1] == 23:  # a night goes through midnight
        early, *others, late = blocks
        blocks = [*others, late + early]
    return listing(f"from {block[0]:02}:00 through {block[-1]:02}:59" for block in blocks)
