"""Describe a recurrence rule in English."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime, timedelta, tzinfo

from cronfp.core.english.days import describe_days, month_names, weekday_names
from cronfp.core.english.times import clock, describe_wall_times
from cronfp.core.english.words import SKIPS, counted, every_nth, listing, ranges, spoken_place
from cronfp.core.fields import DAY_OF_WEEK
from cronfp.core.schedules.rrule.days import counts_weekdays_in_the_year, moves_missing_dates
from cronfp.core.schedules.rrule.expansion import Expansion
from cronfp.core.schedules.rrule.parts import UNITS, Frequency, Rule, Weekday
from cronfp.core.schedules.rrule.recurrence import Recurrence, in_zone
from cronfp.core.times.clock_changes import hours_that_change, midnight_of
from cronfp.core.times.days import (
    ALL_DATES,
    ALL_MONTHS,
    ALL_WEEKDAYS,
    BUSINESS_DAYS,
    WEEKEND,
    numbers_in,
    rules_in,
)
from cronfp.core.times.durations import ONE_DAY, ONE_SECOND
from cronfp.core.times.instants import format_time

_KINDS_OF_DAY = {ALL_WEEKDAYS: "day", BUSINESS_DAYS: "weekday", WEEKEND: "weekend day"}
_MOST_TIMES = 4


def describe_recurrence(recurrence: Recurrence, zone: str, tz: tzinfo | None) -> str:
    """Describe all of a recurrence's rules and dates. `zone` names `tz`, if that is needed."""
    clauses = [
        describe_rule(expansion) + zone + _clock_changes(expansion, tz) + _bounds(expansion, tz)
        for expansion in recurrence.expansions
    ]
    if recurrence.added:
        added = _some((spoken_wall(time, tz) for time in recurrence.added), "and")
        clauses.append(f"at {added}" if clauses else f"at {added}{zone}")
    text = "; and also ".join(clauses)
    exceptions = []
    if recurrence.removed:
        removed = _some((spoken_wall(time, tz) for time in recurrence.removed), "or")
        exceptions.append(f"except at {removed}")
    if recurrence.days_removed:
        exceptions.append(f"except on {_some(map(str, recurrence.days_removed), 'or')}")
    if not exceptions:
        return text
    return text + ("; in each case " if len(clauses) > 1 else ", ") + ", ".join(exceptions)


def has_several_clauses(recurrence: Recurrence) -> bool:
    """Return whether a recurrence's description is a list, with semicolons."""
    return len(recurrence.rules) + bool(recurrence.added) > 1


def _clock_changes(expansion: Expansion, tz: tzinfo | None) -> str:
    """Say that a rule treats clock changes as a calendar does, if it meets any."""
    changing = hours_that_change(tz) if tz else frozenset()
    is_counted_in_hours = expansion.rule.freq < Frequency.DAILY and not _fields_of(expansion)
    if changing and (is_counted_in_hours or changing.intersection(expansion.timetable.hours)):
        return ", by the wall clock as in a calendar"
    return ""


def spoken_wall(time: datetime, tz: tzinfo | None) -> str:
    """Format one of a recurrence's times, without a zone that the sentence has already named."""
    if time.tzinfo and tz:
        time = in_zone(time, tz).replace(tzinfo=None)
    return format_time(time)


def _some(times: Iterable[str], joint: str) -> str:
    listed = list(times)
    if len(listed) <= _MOST_TIMES:
        return listing(listed, joint)
    return f"{len(listed):,} set times from {min(listed)} to {max(listed)}"


def _bounds(expansion: Expansion, tz: tzinfo | None) -> str:
    rule = expansion.rule
    is_by_day = rule.freq >= Frequency.DAILY and len(expansion.timetable.of_a_whole_day) == 1
    leaves_out_none = is_by_day and expansion.timetable.of_a_whole_day[0] >= _into_day(
        expansion.start
    )
    text = f", from {expansion.start.date() if leaves_out_none else format_time(_start(expansion))}"
    if rule.count:
        text += ", once" if rule.count == 1 else f", {counted(rule.count, 'time')}"
    if rule.until:
        text += f", through {spoken_wall(rule.until, tz).removesuffix(' 23:59:59')}"
    return text if expansion.ever else f"{text}, which never happens"


def _start(expansion: Expansion) -> datetime:
    """Return a rule's start, moved on to one of its times if that changes nothing.

    A reader takes "every 5 minutes from 09:03" to mean 09:03, 09:08 and so on.
    """
    rule = expansion.rule
    if rule.freq < Frequency.DAILY and not _fields_of(expansion):
        return expansion.start
    times = expansion.timetable.on(expansion.start.toordinal())
    later = [time for time in times if time >= _into_day(expansion.start)]
    if not later and times and (rule.interval == 1 or rule.freq < Frequency.DAILY):
        later = [times[0] + ONE_DAY] if expansion.start.date() < date.max else []
    return midnight_of(expansion.start) + later[0] if later else expansion.start


def _into_day(time: datetime) -> timedelta:
    return time - midnight_of(time)


def describe_rule(expansion: Expansion) -> str:
    """Describe when a rule fires, without its start and its end."""
    rule = expansion.rule
    if rule.freq < Frequency.DAILY:
        return _within_a_day(expansion)
    if text := _at_a_numbered_day(expansion):
        return text + _week_start(rule)
    table = expansion.timetable
    if not table.seconds:
        return "at a leap second"
    times = describe_wall_times(table.seconds, table.minutes, table.hours)
    return (
        times
        + _with_frequency(_days(expansion), rule, times)
        + _skip(rule)
        + _week_start(rule)
        + _positions(rule)
    )


def frequency_of(rule: Rule) -> str:
    """Describe a rule's frequency, as in "every other week"."""
    return f"{every_nth(rule.interval)} {UNITS[rule.freq]}"


def _with_frequency(days: str, rule: Rule, times: str) -> str:
    """Combine the description of the days with the rule's interval."""
    frequency = frequency_of(rule)
    if rule.interval == 1:
        names_no_day = not days or days.startswith(" in ")
        return f" every day{days}" if names_no_day and times.startswith("at ") else days
    if not days:
        return f" {frequency}" if rule.freq == Frequency.DAILY else f" on each day of {frequency}"
    if rule.freq == Frequency.MONTHLY and days.endswith(" of every month"):
        return days.removesuffix("every month") + frequency
    if rule.freq == Frequency.DAILY:
        return f" {frequency}, but only {days.lstrip(', ')}"
    if rule.freq == Frequency.WEEKLY and not days.startswith(" in "):
        return f"{days}, {frequency}"
    return f"{days} in {frequency}"


def _skip(rule: Rule) -> str:
    return f", {SKIPS[rule.skip]}" if moves_missing_dates(rule) else ""


def _week_start(rule: Rule) -> str:
    """Name the first day of the week, if it is not Monday and that matters."""
    counts_weeks = rule.interval > 1 or bool(rule.bysetpos)
    matters = rule.byweekno or (rule.freq == Frequency.WEEKLY and rule.byday and counts_weeks)
    if matters and rule.wkst != Rule.wkst:
        return f" (weeks start on {DAY_OF_WEEK.names[rule.wkst.day]})"
    return ""


def _days(expansion: Expansion) -> str:
    """Describe a rule's days, as the end of a sentence. Return "" for every day."""
    rule = expansion.rule
    days = expansion.days
    of_the_year = []
    if counts_weekdays_in_the_year(rule):
        days = replace(days, dow=ALL_WEEKDAYS)
        of_the_year.append(f"on {listing(map(_weekday_of_a_year, rule.byday))}")
    if rule.byyearday:
        of_the_year.append(f"on the {places(rule.byyearday)} day")
    if rule.byweekno:
        of_the_year.append(f"in the {places(rule.byweekno)} week")
    text = describe_days(days)
    for phrase in of_the_year:
        is_a_limit = text and not phrase.startswith("in ")
        text += f", but only {phrase} of the year" if is_a_limit else f" {phrase} of the year"
    return text


def _weekday_of_a_year(weekday: Weekday) -> str:
    name = DAY_OF_WEEK.names[weekday.day]
    return f"the {spoken_place(weekday.nth)} {name}" if weekday.nth else f"each {name}"


def places(numbers: Sequence[int]) -> str:
    """Name some positions, as in "first, third and last"."""
    in_order = sorted(numbers, key=lambda number: (number < 0, number))
    return listing(map(spoken_place, in_order))


def _positions(rule: Rule) -> str:
    if not rule.bysetpos:
        return ""
    return f", but only the {places(rule.bysetpos)} of those times in each {UNITS[rule.freq]}"


def _at_a_numbered_day(expansion: Expansion) -> str | None:
    """Describe a rule such as "the last weekday of every month", if it is one."""
    rule = expansion.rule
    days = expansion.days
    times = expansion.timetable.of_a_whole_day
    names_only_weekdays = days.dom == ALL_DATES and not (rule.byweekno or rule.byyearday)
    is_numbered = rules_in(days.dow) or counts_weekdays_in_the_year(rule)
    if not (expansion.picks_among_days and len(times) == 1 and names_only_weekdays) or is_numbered:
        return None
    if days.month == ALL_MONTHS:
        period = frequency_of(rule)
    elif rule.interval == 1 and (rule.freq == Frequency.MONTHLY or len(days.month) == 1):
        period = month_names(days.month)
    else:
        return None
    if rule.freq == Frequency.WEEKLY and days.month != ALL_MONTHS:
        return None
    kind = _KINDS_OF_DAY.get(numbers_in(days.dow)) or weekday_names(days.dow, "or")
    return f"at {clock(times[0] // ONE_SECOND)} on the {places(rule.bysetpos)} {kind} of {period}"


def _within_a_day(expansion: Expansion) -> str:
    """Describe the times of an hourly, minutely or secondly rule."""
    rule = expansion.rule
    if fields := _fields_of(expansion):
        return describe_wall_times(*fields) + _days(expansion)
    unit = UNITS[rule.freq]
    text = f"every {unit}" if rule.interval == 1 else f"every {counted(rule.interval, unit)}"
    given = {"hour": rule.byhour, "minute": rule.byminute, "second": rule.bysecond}
    limits = [
        f"the {name} is {listing(ranges(some), 'or')}" for name, some in given.items() if some
    ]
    if limits:
        text += f", when {' and '.join(limits)}"
    return text + _days(expansion) + _positions(rule)


def _fields_of(expansion: Expansion) -> tuple[list[int], list[int], list[int]] | None:
    """Return the seconds, minutes and hours of a rule within a day, if cron fields can say them."""
    table = expansion.timetable
    are_days_alike = not ONE_DAY % (expansion.rule.interval * table.slot)
    return _as_fields(table.on(expansion.start.toordinal())) if are_days_alike else None


def _as_fields(times: Sequence[timedelta]) -> tuple[list[int], list[int], list[int]] | None:
    """Split times into seconds, minutes and hours, if they are every combination of those."""
    seconds = sorted({time.seconds % 60 for time in times})
    minutes = sorted({time.seconds // 60 % 60 for time in times})
    hours = sorted({time.seconds // 3600 for time in times})
    if times and len(seconds) * len(minutes) * len(hours) == len(times):
        return seconds, minutes, hours
    return None
