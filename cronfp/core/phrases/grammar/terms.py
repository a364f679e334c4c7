"""The terms that the other rules are made of: numbers, names, lengths, times, dates and zones."""

from collections.abc import Callable, Iterable
from datetime import date, datetime, tzinfo
from itertools import chain
from typing import TypeVar

from cronfp.core.english.words import PLACE_NAMES, ordinal
from cronfp.core.errors import CronError, quote
from cronfp.core.fields import DAY_OF_WEEK, MONTH, SHORT_NAMES, Field
from cronfp.core.phrases.combinators import (
    Item,
    Parser,
    after,
    list_of,
    meaning,
    not_next,
    one_of,
    optional,
    rule,
    table,
    token,
    words,
)
from cronfp.core.phrases.parts import Clock, Length
from cronfp.core.times.durations import LONGEST_DURATION
from cronfp.core.times.instants import to_datetime
from cronfp.core.times.periods import Period
from cronfp.core.times.units import DAY, HOUR, MINUTE, NUMBERS, SECONDS_IN
from cronfp.core.times.zones import zone_of

T = TypeVar("T")

EVERY = "every|each"
THROUGH = "-|to|through|thru|until|till"
AND = one_of(words(",? and"), words(",|/"))
AND_OR = one_of(AND, words(",? or"))


def values_of(item: Parser[Iterable[T]], separator: Item = AND) -> Parser[tuple[T, ...]]:
    """Make a parser for a list whose items each stand for several values."""
    return rule(list_of(item, separator))(lambda items: tuple(chain.from_iterable(items)))


def span_of(value: Parser[int], field: Field) -> Parser[list[int]]:
    """Make a parser for one value of a field, or a range of them, which may wrap round."""

    @rule(value, optional(after(f"{THROUGH} the?", value), None))
    def span(first: int, last: int | None) -> list[int]:
        last = first if last is None else last
        for end in (first, last):
            if not field.low <= end <= field.high:
                raise CronError(f"{field.name} {end} is out of range {field.low}-{field.high}")
        return [field.wrap(first + n) for n in range((last - first) % field.size + 1)]

    return span


# Numbers


def _whole_number(digits: str) -> int:
    number = int(digits.replace(",", ""))
    if number > 10**12:
        raise CronError(f"{quote(digits)} is too large")
    return number


def _compound(ones: Parser[int]) -> Parser[int]:
    """Make a parser for a number of two words, such as "forty-five" or "twenty-first"."""
    tens = table({word: number for word, number in NUMBERS.items() if number >= 20})
    return rule(tens, "-?", ones)(lambda tens, ones: tens + ones if 0 < ones < 10 else None)


_number_word = table(NUMBERS)
_place_word = table({word: place for place, word in PLACE_NAMES.items()})

digits = token("number", _whole_number)
number = one_of(digits, _number_word, _compound(_number_word))
nth = one_of(
    token("ordinal", lambda text: _whole_number(text[:-2]) or None),
    _place_word,
    _compound(_place_word),
)
place = one_of(
    nth,
    meaning("last|final", -1),
    meaning("penultimate", -2),
    meaning("next -? to -? last", -2),
    rule(nth, "-? to|from? -? last")(lambda n: -n),
)
"""A position, which is negative if it is counted from the end."""

every_nth = after(EVERY, one_of(meaning("other|alternate", 2), nth))


# Names


def _names(field: Field) -> Parser[int]:
    numbers = {name.lower(): number for number, name in enumerate(field.names, field.low)}
    numbers |= {name[:3]: number for name, number in numbers.items()}
    numbers |= {name: numbers[short] for name, short in SHORT_NAMES.items() if short in numbers}
    return table({f"{name}s": number for name, number in numbers.items()} | numbers)


weekday = _names(DAY_OF_WEEK)
month = _names(MONTH)
_PERIODS: tuple[Period, ...] = ("day", "week", "month", "quarter", "year")
period = table({per + ending: per for per in _PERIODS for ending in ("", "s")})


# Lengths

unit = table(SECONDS_IN)
_amount: Parser[float] = one_of(number, token("decimal", float), meaning("a|an", 1))


@rule(one_of(_amount, meaning("a? half -? a|an?", 0.5)), "-?", unit)
def _one_length(amount: float, size: int) -> Length:
    seconds = round(amount * size, 6)
    if seconds > LONGEST_DURATION.total_seconds() or seconds % 1:
        raise CronError("a length must be whole seconds, and at most 100,000 days")
    return Length(int(seconds), size)


def _added_up(lengths: list[Length]) -> Length | None:
    """Add up lengths such as "1 hour and 30 minutes", whose units must get smaller."""
    units = [each.unit for each in lengths]
    if units != sorted(set(units), reverse=True):
        return None
    return Length(sum(each.seconds for each in lengths), units[-1])


_further_length = rule(",? and?", _one_length, not_next("past|after"))(lambda each: each)
_further_lengths: Parser[list[Length]] = optional(list_of(_further_length, ""), [])
length = rule(_one_length, _further_lengths)(lambda first, more: _added_up([first, *more]))


# Times of day


def _clock(text: str, half: str | None = None) -> Clock:
    """Read digits such as `9`, `9:30` or `9.30`, with any "am" or "pm" that follows them."""
    fields = text.replace(".", ":").split(":")
    hour, minute, second = map(int, [*fields, "0", "0"][:3])
    is_contradictory = (half == "am" and hour > 12) or (half == "pm" and hour == 0)
    if hour > 23 or minute > 59 or second > 59 or is_contradictory:
        remedy = "midnight is 0:00" if hour == 24 else "write it like 9:30, 9:30pm or 21:30"
        raise CronError("there is no such time of day", remedy=remedy)
    is_24_hour = hour > 12 or text.startswith("0") or (len(fields[0]) == 2 and len(fields) > 1)
    if half:
        hour = hour % 12 + (12 if half == "pm" else 0)
    return Clock(hour * HOUR + minute * MINUTE + second, bool(half), is_24_hour)


_half = table({"am": "am", "pm": "pm"})
_hour = one_of(
    token("number", lambda text: text if len(text) <= 2 else None),
    rule(_number_word)(str),
)
_hour_and_minute = one_of(
    token("clock", str),
    token("decimal", lambda text: text if text[-3] == "." and len(text) <= 5 else None),
)
_twelve = optional(one_of(_hour, _hour_and_minute), "12")


def _named_time(names: str, seconds: int) -> Parser[Clock]:
    """Make a parser for "noon" or "midnight", with or without a 12 before it."""
    named = Clock(seconds, has_am_or_pm=True)
    return rule(_twelve, names)(lambda text: named if text in ("12", "12:00") else None)


_written_clock = one_of(
    rule(_hour_and_minute, optional(_half, None))(_clock),
    rule(_hour, "oclock?", _half)(_clock),
    rule(_hour, "oclock")(_clock),
    _named_time("noon|midday", 12 * HOUR),
    _named_time("midnight", 0),
)
bare_hour = rule(_hour, not_next(month, unit, "time(s)|of|am|pm"))(_clock)
"""An hour with nothing to mark it as one. It is only a time after a word such as "at"."""

_NEAR_THE_HOUR = {"half past": 30, "a? quarter past": 15, "a? quarter to": -15}


@rule(
    one_of(*(meaning(pattern, minutes) for pattern, minutes in _NEAR_THE_HOUR.items())),
    one_of(_written_clock, bare_hour),
)
def _near_an_hour(minutes: int, hour: Clock) -> Clock | None:
    seconds = (hour.seconds + minutes * MINUTE) % DAY
    return None if hour.seconds % HOUR else hour._replace(seconds=seconds)


clock = one_of(_written_clock, _near_an_hour)
any_clock = one_of(clock, bare_hour)


# Dates

year = token("number", lambda text: int(text) if len(text) == 4 else None)
plain_date = rule(number, not_next("am|pm|oclock|noon|midnight|time(s)", unit))(
    lambda day: day if day < 100 else None
)
"""A day of the month with no ending, as in "March 5"."""

day_of_month = one_of(nth, plain_date)


def date_of(year: int, month: int, day: int) -> date:
    """Return a date, or raise a `CronError` if the calendar lacks it."""
    try:
        return date(year, month, day)
    except (ValueError, OverflowError):
        raise CronError(f"{MONTH.names[month - 1]} has no {ordinal(day)} in {year}") from None


def _in_order(*names: str) -> Callable[..., date]:
    return lambda *values: date_of(**dict(zip(names, values, strict=True)))


_date = one_of(
    token("date", lambda text: to_datetime(text, None).date()),
    rule(month, ".? the?", day_of_month, ",?", year)(_in_order("month", "day", "year")),
    rule("the?", day_of_month, "of?", month, ",?", year)(_in_order("day", "month", "year")),
)


@rule(optional(after("", weekday, ",?"), None), _date)
def full_date(named: int | None, day: date) -> date:
    actual = day.isoweekday() % 7
    if named not in (None, actual):
        raise CronError(f"{day} is a {DAY_OF_WEEK.names[actual]}")
    return day


@rule(full_date, clock)
def _date_and_time(day: date, time: Clock) -> datetime:
    return datetime.combine(day, time.time)


moment: Parser[date] = one_of(
    token("moment", lambda text: to_datetime(text.upper(), None)), full_date, _date_and_time
)
"""A date, or a `datetime` if a time is written beside it."""


# Zones


def _offset(text: str) -> tzinfo:
    hours, _, rest = text[4:].partition(":")
    return zone_of(f"{text[3]}{hours:0>2}:{rest or '00'}")


zone: Parser[tzinfo] = one_of(
    meaning("utc|gmt", zone_of("UTC")),
    token("offset", _offset),
    after("time? zone|timezone?", token("zone", zone_of)),
)
