"""Parse and format lengths of time."""

import re
from datetime import timedelta

from cronfp.core.errors import CronError, quote
from cronfp.core.times.units import DAY, HOUR, MINUTE, NUMBERS, SECOND, SECONDS_IN, WEEK

ONE_SECOND = timedelta(seconds=1)
ONE_MINUTE = timedelta(minutes=1)
ONE_HOUR = timedelta(hours=1)
ONE_DAY = timedelta(days=1)
MICROSECOND = timedelta.resolution

Duration = timedelta | str

_SECONDS = SECONDS_IN | {"ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}
_AMOUNTS = NUMBERS | {"a": 1, "an": 1, "half a": 0.5, "half an": 0.5}
_DIGITS = r"[0-9]{1,20}(?:\.[0-9]{0,20})?|\.[0-9]{1,20}"
_PART = rf"(?:({_DIGITS}) ?|((?:half )?[a-z]+) )([a-zµ]++)(?:,? and |,? ?)"
"""An amount in digits or in words, and its unit."""
_ISO_8601 = "p(?:{0}w)?(?:{0}d)?(?:t(?=.)(?:{0}h)?(?:{0}m)?(?:{0}s)?)?".format(f"({_DIGITS})")
_ISO_UNITS = (WEEK, DAY, HOUR, MINUTE, SECOND)
# An M that follows hours or comes before seconds can only mean minutes.
_MAY_MEAN_MONTHS = (
    r"^[^hHT]*[0-9] ?M(?![a-zA-SU-Z]| ?[0-9.]+ ?[sS])|[0-9] ?[yY]|(?i:month|year|^p[^t]*m)"
)
_LONGEST_TEXT = 100

LONGEST_DURATION = timedelta(days=100_000)


def parse_duration(text: str) -> timedelta:
    """Parse a positive duration: Go's notation with `d` for days, words, or ISO 8601.

    >>> parse_duration("2d12h")
    datetime.timedelta(days=2, seconds=43200)
    >>> parse_duration("1 hour and 30 minutes") == parse_duration("PT1H30M")
    True
    """
    if re.search(_MAY_MEAN_MONTHS, text[:_LONGEST_TEXT]):
        problem = f"{quote(text)} may mean months or years, which have no fixed length"
        raise CronError(
            problem, remedy="write m for minutes; for months, thin a monthly expression with every"
        )
    plain = " ".join(text.lower().split()).removeprefix("+")
    seconds = _seconds_in(plain) if len(plain) <= _LONGEST_TEXT else None
    if seconds is None:
        remedy = "write it like 90s, 2d12h, 30 minutes or PT30M"
        raise CronError(f"cannot read {quote(text)} as a duration", remedy=remedy)
    if not 1e-6 <= seconds <= LONGEST_DURATION.total_seconds():
        raise CronError(
            f"the duration {quote(text)} is out of range", remedy="write from 1us to 100000d"
        )
    return timedelta(seconds=seconds)


def _seconds_in(text: str) -> float | None:
    """Return the length that some lower-case text states, or None if it states none."""
    if found := re.fullmatch(_ISO_8601, text):
        amounts = [float(digits) for digits in found.groups("0")]
        return sum(amount * size for amount, size in zip(amounts, _ISO_UNITS, strict=True))
    if not re.fullmatch(f"(?:{_PART})+", text):
        return None
    seconds = 0.0
    for digits, word, unit in re.findall(_PART, text):
        amount = float(digits) if digits else _AMOUNTS.get(word)
        if amount is None or unit not in _SECONDS:
            return None
        seconds += amount * _SECONDS[unit]
    return seconds


def format_duration(length: timedelta) -> str:
    """Format a length of time, to the second.

    >>> format_duration(timedelta(hours=25, seconds=5))
    '1d 1h 5s'
    """
    minutes, seconds = divmod(length.seconds, 60)
    hours, minutes = divmod(minutes, 60)
    parts = {"d": length.days, "h": hours, "m": minutes, "s": seconds}
    return " ".join(f"{count}{unit}" for unit, count in parts.items() if count) or "0s"


def roughly(length: timedelta) -> str:
    """Format a length of time, keeping only its two largest units."""
    return " ".join(format_duration(abs(length)).split()[:2])


def to_timedelta(length: Duration, field: str, least: timedelta = MICROSECOND) -> timedelta:
    """Convert a user's duration, which must be at least `least`. `field` names it in errors."""
    try:
        found = _read(length) if isinstance(length, str) else length
    except CronError as error:
        error.field = field
        raise
    if not isinstance(found, timedelta) or not least <= found <= LONGEST_DURATION:
        kind = "a positive duration" if least > timedelta(0) else "a duration in range"
        raise CronError(
            f"{quote(length)} is not {kind}",
            field=field,
            remedy="pass a timedelta, or text such as 90m",
        )
    return timedelta(found.days, found.seconds, found.microseconds)  # a plain one, even from pandas


def _read(text: str) -> timedelta:
    plain = text.strip()
    if re.fullmatch("(?i)0+ ?([dhms]|(day|hour|minute|second)s)?|PT0S|P0D", plain):
        return timedelta(0)
    return -parse_duration(plain[1:]) if plain.startswith("-") else parse_duration(plain)


def duration_text(length: timedelta) -> str:
    """Format a whole number of seconds as text that `to_timedelta` reads.

    >>> duration_text(timedelta(minutes=-90))
    '-1h30m'
    """
    sign = "-" if length < timedelta(0) else ""
    return sign + format_duration(abs(length)).replace(" ", "")


def whole_seconds(length: Duration, field: str, least: timedelta = ONE_SECOND) -> timedelta:
    """Convert a user's duration, which must be a whole number of seconds."""
    found = to_timedelta(length, field, least)
    if found.microseconds:
        raise CronError(
            f"{quote(length)} is not a whole number of seconds", field=field, remedy="round it"
        )
    return found


def read_grace(grace: float | Duration) -> timedelta:
    """Convert a user's grace period, which may be a number of seconds or zero."""
    if not isinstance(grace, int | float):
        return to_timedelta(grace, "grace", least=timedelta(0))
    if not grace >= 0:
        raise CronError(
            f"{quote(grace)} is not a grace period", field="grace", remedy="give seconds, from 0 up"
        )
    return timedelta(seconds=min(grace, LONGEST_DURATION.total_seconds()))
