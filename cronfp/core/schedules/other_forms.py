"""Parse the texts that are not cron expressions: `@every 90m`, `rate(...)` and `at(...)`."""

import re
from datetime import tzinfo

from cronfp.core.cron.classic import split_zone
from cronfp.core.cron.dialect import Dialect
from cronfp.core.errors import CronError
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.instants import When

is_other_form = re.compile(r"[@(=:]").search
"""A quick test that rules out ordinary cron expressions."""

is_calendar_text = re.compile(r"(?i)\b(FREQ=|RRULE[:;]|DTSTART[:;]|BEGIN:V)").search
is_a_calendar = re.compile(r"(?i)\bBEGIN:V").search
"""Whether some calendar text is a whole calendar or event, and not just the lines of a rule."""

_FORM = re.compile(r"((?i:@every)|rate|at(?=\())(?:[\s(](.*))?", re.DOTALL)
_STARTS_LIKE_CRON = r"\s*(@|(cron|rate|at)\(|[-+,/0-9()Hh]+\s+[-+,/0-9()Hh]+(\s|$))"
_HAS_A_WORD_OR_A_TIME = r"[A-Za-z]{2}|[0-9]:[0-9]"


def may_be_english(text: str) -> bool:
    """Return whether a text is more like English than like cron, even mistyped cron."""
    if "*" in text or "?" in text:
        return False
    _, rest = split_zone(text)
    return bool(re.search(_HAS_A_WORD_OR_A_TIME, rest)) and not re.match(_STARTS_LIKE_CRON, rest)


def read_other_form(
    text: str, tz: tzinfo | None, dialect: Dialect, since: When | None
) -> Schedule | None:
    """Return the schedule, or None unless the text has a form that the dialect allows."""
    try:
        return _read(text, tz, dialect, since)
    except CronError as error:
        error.text = text.strip()
        error.field = error.token = None
        raise


def _read(text: str, tz: tzinfo | None, dialect: Dialect, since: When | None) -> Schedule | None:
    from cronfp.core.schedules.simple import at, interval  # most programs have only expressions

    abilities = dialect.abilities
    if abilities.zones == "any":
        own_zone, text = split_zone(text)
        tz = own_zone or tz
    found = _FORM.fullmatch(text.strip())
    if not found:
        return None
    form = found[1].lower()
    argument = found[2] or ""
    if form not in (*abilities.forms, *abilities.borrowed_forms):
        return None
    if form == "at":
        return at(_time_of_at(argument), tz=tz)
    if form == "rate":
        return interval(_length_of_rate(argument), since, tz=tz)
    if not abilities.has_days_in_intervals and not re.fullmatch(
        r"@every ([0-9.]+[hms])+", found[0]
    ):
        remedy = "write it like @every 1h30m; a day is 24h"
        raise CronError("cannot read this interval", remedy=remedy)
    return interval(argument, since, tz=tz)


def _time_of_at(argument: str) -> str:
    found = re.fullmatch(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)\)", argument)
    if not found:
        raise CronError("cannot read this time", remedy="write it like at(2027-01-31T09:00:00)")
    return found[1]


def _length_of_rate(argument: str) -> str:
    found = re.fullmatch(r"(0*[1-9][0-9]*) +(minute|hour|day)s?\)", argument)
    if not found:
        remedy = "write a positive number and minutes, hours or days"
        raise CronError("cannot read this rate", remedy=remedy)
    number, unit = found.groups()
    return number + unit[0]
