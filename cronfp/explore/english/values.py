"""Describe the arguments of combinations in English: lengths, times and calendars."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta, tzinfo

from toolz import unique

from cronfp.core.algebra.calendars import Calendar, Holidays, Joined
from cronfp.core.algebra.lasting import DatesOf
from cronfp.core.cron.dialects import DEFAULT_DIALECT
from cronfp.core.english.words import counted, listing, ranges
from cronfp.core.errors import quote
from cronfp.core.schedules.events.calendar import EventCalendar
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.simple import At
from cronfp.core.times.durations import ONE_DAY, ONE_HOUR, ONE_MINUTE, ONE_SECOND
from cronfp.core.times.instants import format_time, instant, to_datetime
from cronfp.core.times.zones import zone_name

_UNITS = {"day": ONE_DAY, "hour": ONE_HOUR, "minute": ONE_MINUTE, "second": ONE_SECOND}
_LETTERS_THAT_TAKE_AN = "AEFHILMNORSX"
_MOST_OF_A_UNIT = 180
_MOST_DATES = 8
_MOST_TIMES = 6
_MOST_TITLES = 3


def spoken_length(length: timedelta) -> str:
    """Describe a length, as in "90 minutes" or "2 days and 5 minutes"."""
    for unit, size in _UNITS.items():
        number, rest = divmod(length, size)
        if not rest and 0 < number <= _MOST_OF_A_UNIT:
            return counted(number, unit)
    parts = []
    for unit, size in _UNITS.items():
        number, length = divmod(length, size)
        if number:
            parts.append(counted(number, unit))
    return listing(parts or ["0 seconds"])


def spoken_zone(tz: tzinfo) -> str:
    """Name a zone. One that could pass for a word or an abbreviation is marked as a zone."""
    name = zone_name(tz) or str(tz)
    if name.startswith(("+", "-")):
        return f"UTC{name}"
    return name if "/" in name or name in ("UTC", "GMT") else f"time zone {name}"


def spoken_time(anchor: datetime, tz: tzinfo | None) -> str:
    """Format a time, without a zone that the sentence has named. Midnight is just the date."""
    wall = to_datetime(anchor, tz) if tz else anchor
    if tz and not wall.fold:  # the second pass of a repeated hour needs its offset
        wall = wall.replace(tzinfo=None)
    if wall.tzinfo is None and wall.time() == time():
        return str(wall.date())
    return format_time(wall)


def spoken_one_offs(parts: Sequence[At], joint: str = "and") -> str:
    """List a few one-off times, or say how many there are."""
    times = list(map(format_time, sorted((part.time for part in parts), key=instant)))
    if len(times) <= _MOST_TIMES:
        return listing(times, joint)
    return f"{len(times):,} set times from {times[0]} to {times[-1]}"


def spoken_events(calendar: EventCalendar) -> str:
    """Name any one event of a calendar, by title if there are only a few titles."""
    titles = list(unique(series.title for series in calendar.series))
    if 0 < len(titles) <= _MOST_TITLES and all(titles):
        return f"the event {spoken_titles(titles, 'or')}"
    return f"any event in a calendar of {len(calendar.series):,}"


def spoken_titles(titles: Sequence[str], joint: str = "and") -> str:
    """Quote a few titles. Control characters in them are escaped."""
    return listing(map(quote, titles[:_MOST_TITLES]), joint)


def spoken_calendar(dates: Calendar) -> str:
    """Describe any one date of a calendar. Return "" if it has none."""
    match dates:
        case Holidays(code, _, subdiv, categories, observed):
            article = "an" if code[0] in _LETTERS_THAT_TAKE_AN else "a"
            place = f"{code}-{subdiv}" if subdiv else code
            kinds = "" if categories == ("public",) else f" of the kind {listing(categories, 'or')}"
            return f"{article} {place} holiday{kinds}{'' if observed else ' on its actual date'}"
        case Joined(parts):
            return " or ".join(map(spoken_calendar, parts))
        case DatesOf(EventCalendar() as events):
            return f"a day of {spoken_events(events)}"
        case DatesOf(schedule):
            return f"a day of {quote(schedule)}"
        case frozenset():
            return _spoken_dates(sorted(dates))
    return f"a date in {type(dates).__name__}"


def _spoken_dates(days: Sequence[date]) -> str:
    if not days:
        return ""
    numbers = [day.toordinal() for day in days]
    phrases = ranges(numbers, lambda number: str(date.fromordinal(number)))
    if len(phrases) <= _MOST_DATES:
        return listing(phrases, "or")
    return f"any of {len(days):,} listed dates from {days[0]} to {days[-1]}"


def as_written(cron: CronExpression) -> str:
    """Return an expression's text, with its dialect unless that is the default."""
    if cron.dialect == DEFAULT_DIALECT:
        return cron.text
    return f"{cron.text} (in the dialect {cron._grammar.name})"
