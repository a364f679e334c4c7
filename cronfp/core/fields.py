"""Small parsers for one field of a cron expression, and the combinators that join them.

A parser is a function `(field, text)`. It returns the values that the text stands for, returns None
when the text is not its kind, and raises `CronError` when it is its kind but wrong. Build your own:

>>> QUARTER = Field("quarter", 1, 4, names=("winter", "spring", "summer", "autumn"))
>>> quarters = list_of(one_of(star, span, value))
>>> quarters(QUARTER, "autumn-winter,3")
(1, 3, 4)
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from cronfp.core.errors import CronError, did_you_mean, quote
from cronfp.core.times.days import LastDay, NearestWeekday, NthWeekday, Value

__all__ = [
    "DAY_OF_MONTH",
    "DAY_OF_WEEK",
    "HOUR",
    "MINUTE",
    "MONTH",
    "SECOND",
    "YEAR",
    "Field",
    "Parser",
    "hashed",
    "last_day",
    "list_of",
    "nearest_weekday",
    "nth_weekday",
    "one_of",
    "onwards",
    "plain",
    "rising",
    "span",
    "star",
    "stepped",
    "value",
]


@dataclass(frozen=True, eq=False)
class Field:
    """One field of an expression: a cycle of values from `low` to `high`.

    `names` spell the values in order, in full or by their first three letters. With `loops`, the
    value after `high` is another way to write `low`. Without it, `overflow` is the remedy for that
    value.
    """

    name: str
    low: int
    high: int
    names: tuple[str, ...] = ()
    loops: bool = False
    overflow: str | None = None

    @property
    def size(self) -> int:
        """Return how many values the field has."""
        return self.high - self.low + 1

    def wrap(self, number: int) -> int:
        """Bring a number that has run past `high` back into the field."""
        return self.low + (number - self.low) % self.size

    def error(self, token: str, problem: str, remedy: str | None = None) -> CronError:
        """Return an error about one token of this field."""
        return CronError(problem, field=self.name, token=token, remedy=remedy)


_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday"

SECOND = Field("second", 0, 59, overflow="the start of a minute is 0")
MINUTE = Field("minute", 0, 59, overflow="the top of the hour is 0")
HOUR = Field("hour", 0, 23, overflow="midnight is 0")
DAY_OF_MONTH = Field("day of month", 1, 31, overflow="the last day is L")
MONTH = Field("month", 1, 12, tuple(_MONTHS.split()))
DAY_OF_WEEK = Field("day of week", 0, 6, tuple(_WEEKDAYS.split()), loops=True)
YEAR = Field("year", 1970, 2199)

SHORT_NAMES = {"tues": "tue", "thur": "thu", "thurs": "thu", "sept": "sep"}

V = TypeVar("V", bound=Value)
Parser = Callable[[Field, str], Sequence[V] | None]

_DIGITS = re.compile(r"\+?[0-9]+").fullmatch


def _number(field: Field, text: str) -> int | None:
    if _DIGITS(text):
        number = int(text)
        top = field.high + field.loops
        if not field.low <= number <= top:
            remedy = field.overflow if number == top + 1 else None
            shown = text if len(text) < 20 else quote(text)
            problem = f"{shown} is out of range {field.low}-{top}"
            raise field.error(text, problem, remedy or f"write a value from {field.low} to {top}")
        return number
    word = SHORT_NAMES.get(text.lower(), text.lower())
    for number, name in enumerate(field.names, field.low):
        if word in (name.lower(), name[:3].lower()):
            return number
    return None


def _count(field: Field, text: str, what: str, low: int, high: int | None = None) -> int:
    if _DIGITS(text) and low <= int(text) <= (high or int(text)):
        return int(text)
    allowed = f"from {low} to {high}" if high else f"of {low} or more"
    raise field.error(
        text, f"{quote(text)} is not a valid {what}", f"write a whole number {allowed}"
    )


def star(field: Field, text: str) -> Sequence[int] | None:
    """Parse `*` or `?`, which mean every value.

    >>> star(HOUR, "*")
    range(0, 24)
    """
    return range(field.low, field.high + 1) if text in ("*", "?") else None


def value(field: Field, text: str) -> Sequence[int] | None:
    """Parse one value, such as `5` or `fri`.

    >>> value(DAY_OF_WEEK, "Friday")
    [5]
    """
    number = _number(field, text)
    return None if number is None else [field.wrap(number)]


def span(field: Field, text: str) -> Sequence[int] | None:
    """Parse a range such as `9-17`, which may wrap round the end of the field.

    >>> span(HOUR, "22-2")
    [22, 23, 0, 1, 2]
    """
    left, dash, right = text.partition("-")
    if (
        not dash
        or (first := _number(field, left)) is None
        or (last := _number(field, right)) is None
    ):
        return None
    if first <= last <= field.high:
        return range(first, last + 1)
    return [field.wrap(n) for n in range(first, last + 1 + (field.size if last < first else 0))]


def rising(field: Field, text: str) -> Sequence[int] | None:
    """Parse a range such as `9-17`, and refuse one that wraps round.

    >>> rising(HOUR, "9-11")
    range(9, 12)
    """
    run = span(field, text)
    if run and run[0] > run[-1]:
        raise field.error(
            text, f"the range {quote(text)} runs backwards", "write it as two ranges, with a comma"
        )
    return run


def onwards(field: Field, text: str) -> Sequence[int] | None:
    """Parse the `20` of `20/15`, which means from that value to the end of the field.

    >>> onwards(MINUTE, "20")
    range(20, 60)
    """
    first = value(field, text)
    return first and range(first[0], field.high + 1)


def last_day(field: Field, text: str) -> Sequence[LastDay] | None:
    """Parse `L` or `L-3`, which count from the end of the month.

    >>> last_day(DAY_OF_MONTH, "L-3")
    [LastDay(before=3)]
    """
    head, dash, before = text.partition("-")
    if head.upper() != "L" or before.endswith(("W", "w")):
        return None
    return [LastDay(_count(field, before, "number of days", 0, 30) if dash else 0)]


def nearest_weekday(field: Field, text: str) -> Sequence[NearestWeekday] | None:
    """Parse `15W`, `LW` or `L-3W`: the nearest Monday to Friday in the same month.

    >>> nearest_weekday(DAY_OF_MONTH, "15W")
    [NearestWeekday(day=15, before=0)]
    """
    if not text.endswith(("W", "w")):
        return None
    if last := last_day(field, text[:-1]):
        return [NearestWeekday(None, last[0].before)]
    day = value(field, text[:-1])
    return [NearestWeekday(day[0])] if day else None


def nth_weekday(field: Field, text: str) -> Sequence[NthWeekday] | None:
    """Parse `5#3` or `5L`: the third, or the last, Friday of the month.

    >>> nth_weekday(DAY_OF_WEEK, "fri#3")
    [NthWeekday(weekday=5, nth=3)]
    """
    head, mark, nth = text.partition("#")
    day = value(field, head if mark else text[:-1]) if mark or text.endswith(("L", "l")) else None
    return [NthWeekday(day[0], _count(field, nth, "week", 1, 5) if mark else None)] if day else None


def hashed(key: str | None) -> Parser[int]:
    """Make a parser for `H`, `H(0-29)` and `H/15`.

    It picks values by a hash of `key`, which is the same in every process and release.

    >>> hashed("backup")(MINUTE, "H/15")
    range(13, 60, 15)
    """

    def parse(field: Field, text: str) -> Sequence[int] | None:
        found = re.fullmatch(r"[Hh](?:\((.*)\))?(?:/(.*))?", text)
        if not found:
            return None
        if key is None:
            raise CronError(
                "H needs a key to hash",
                field=field.name,
                token=text,
                remedy="pass key=, such as the job's name",
                cli_remedy="pass --key, such as the job's name",
            )
        from hashlib import sha256  # only H pays for this import

        bounds, step = found.groups()
        high = 28 if field is DAY_OF_MONTH else field.high  # a day that every month has
        run = range(field.low, high + 1) if bounds is None else span(field, bounds)
        if run is None:
            return None
        stride = len(run) if step is None else _count(field, step, "step", 1)
        digest = sha256(f"{field.name}:{key}".encode(errors="surrogatepass")).digest()
        return run[int.from_bytes(digest) % min(stride, len(run)) :: stride]

    return parse


def stepped(parser: Parser[V]) -> Parser[V]:
    """Make a parser for `.../S`, which keeps every S-th value that `parser` reads before the slash.

    >>> stepped(span)(HOUR, "9-17/4")
    range(9, 18, 4)
    """

    def parse(field: Field, text: str) -> Sequence[V] | None:
        head, slash, step = text.partition("/")
        run = parser(field, head) if slash else None
        return run and run[:: _count(field, step, "step", 1)]

    return parse


def one_of(*parsers: Parser[V]) -> Parser[V]:
    """Make a parser that uses the first of some parsers to recognise the text.

    >>> one_of(star, value)(HOUR, "9")
    [9]
    """

    def parse(field: Field, text: str) -> Sequence[V] | None:
        for parser in parsers:
            if (values := parser(field, text)) is not None:
                return values
        return None

    return parse


def list_of(parser: Parser[V]) -> Callable[[Field, str], tuple[V, ...]]:
    """Make a parser for a whole field: items between commas.

    It returns distinct values in order, and raises a `CronError` for an unknown item.

    >>> list_of(value)(HOUR, "17,9,,9")
    (9, 17)
    """

    def parse(field: Field, text: str) -> tuple[V, ...]:
        found: set[V] = set()
        position = 0
        for item in text.split(","):
            try:
                values = parser(field, item) if item else ()
                if values is None:
                    raise _unrecognised(field, item)
            except CronError as error:
                error.token = token = error.token or item
                error.position = position + max(0, item.rfind(token))
                raise
            found.update(values)
            position += len(item) + 1
        if not found:
            raise field.error(text, f"{quote(text)} holds no value", "write * for every value")
        return in_order(found)

    return parse


def in_order(values: Iterable[V]) -> tuple[V, ...]:
    """Return distinct values in a field's order: rising numbers, and then any relative days."""
    distinct: set[Any] = set(values)
    try:
        return tuple(sorted(distinct))
    except TypeError:  # rules have no order of their own
        numbers: set[Any] = {item for item in distinct if isinstance(item, int)}
        return (*sorted(numbers), *sorted(distinct - numbers, key=repr))


def _unrecognised(field: Field, item: str) -> CronError:
    if item.startswith(("*-", "?-")):
        return field.error(
            item, f"{quote(item)} is not a range", f"for a step write {quote('*/' + item[2:])}"
        )
    spellings = [spelling.lower() for name in field.names for spelling in (name[:3], name)]
    for word in re.findall("[A-Za-z]{2,}", item):
        if field.names and word.lower() not in spellings:
            remedy = did_you_mean(word, spellings) or f"the names are {', '.join(spellings[::2])}"
            return field.error(word, f"unknown name {quote(word)}", remedy)
    forms = f"write *, a value {field.low}-{field.high}, a range N-M, a step */S or a list A,B"
    return field.error(item, f"cannot read {quote(item)}", forms)


plain: Parser[int] = one_of(star, value, stepped(one_of(star, span, onwards)), span)
"""One item of classic cron: `*`, `5`, `9-17`, `*/15`, `9-17/2` or `20/15`."""
