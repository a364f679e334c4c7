"""Parse a rule such as `FREQ=WEEKLY;BYDAY=TU,TH`, with a parser for each part."""

import re
from collections.abc import Callable
from dataclasses import dataclass, fields
from datetime import UTC, date, datetime
from enum import IntEnum
from typing import Any, NamedTuple

from cronfp.core.errors import CronError, did_you_mean, quote

WEEKDAYS = ("SU", "MO", "TU", "WE", "TH", "FR", "SA")
_MOST = 1_000_000


class Frequency(IntEnum):
    """The length of a rule's period, shortest first."""

    SECONDLY = 0
    MINUTELY = 1
    HOURLY = 2
    DAILY = 3
    WEEKLY = 4
    MONTHLY = 5
    YEARLY = 6


UNITS = dict(
    zip(Frequency, ("second", "minute", "hour", "day", "week", "month", "year"), strict=True)
)


class Weekday(NamedTuple):
    """`FR`, or `-1FR` if it has an `nth`. Sunday is 0, as in cron."""

    day: int
    nth: int = 0

    def __str__(self) -> str:
        return f"{self.nth or ''}{WEEKDAYS[self.day]}"


@dataclass(frozen=True)
class Rule:
    """A rule as it was written. Each field has the name of its part."""

    freq: Frequency
    interval: int = 1
    bymonth: tuple[int, ...] = ()
    byweekno: tuple[int, ...] = ()
    byyearday: tuple[int, ...] = ()
    bymonthday: tuple[int, ...] = ()
    byday: tuple[Weekday, ...] = ()
    byhour: tuple[int, ...] = ()
    byminute: tuple[int, ...] = ()
    bysecond: tuple[int, ...] = ()
    bysetpos: tuple[int, ...] = ()
    wkst: Weekday = Weekday(WEEKDAYS.index("MO"))  # noqa: RUF009 (it is a tuple)
    count: int | None = None
    until: datetime | None = None
    rscale: str | None = None
    skip: str = "OMIT"
    """What becomes of a date that its month lacks. It may also move `BACKWARD` or `FORWARD`."""

    def __str__(self) -> str:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        given = [field.name for field in fields(self) if values[field.name] != field.default]
        return ";".join(f"{name.upper()}={_written(values[name])}" for name in given)


def _written(value: object) -> str:
    match value:
        case Frequency():
            return value.name
        case datetime():
            return write_time(value)
        case Weekday() | int() | str():
            return str(value)
    assert isinstance(value, tuple)
    return ",".join(map(str, value))


def read_time(text: str) -> date | datetime:
    """Parse `20270105`, `20270105T090000` or, in UTC, `20270105T090000Z`."""
    found = re.fullmatch(r"([0-9]{8})(T[0-9]{6})?(Z)?", text.upper())
    try:
        if found and found[2]:
            time = datetime.fromisoformat(found[1] + found[2])
            return time.replace(tzinfo=UTC) if found[3] else time
        if found:
            return date.fromisoformat(found[1])
    except ValueError:
        pass
    remedy = "write it like 20270105T090000, with a Z after it for UTC"
    raise CronError(f"cannot read {quote(text)} as a time", remedy=remedy)


def write_time(time: date | datetime) -> str:
    """Format a time as `read_time` reads it. An aware time must be in UTC."""
    if not isinstance(time, datetime):
        return time.isoformat().replace("-", "")
    text = re.sub("[-:]", "", time.replace(tzinfo=None).isoformat())
    return text + "Z" if time.tzinfo else text


def _frequency(text: str) -> Frequency:
    names = list(Frequency.__members__)
    if text not in names:
        remedy = did_you_mean(text, names, 0.8) or f"choose from {', '.join(names)}"
        raise CronError(f"unknown frequency {quote(text)}", remedy=remedy)
    return Frequency[text]


def _number(low: int, high: int) -> Callable[[str], int]:
    """Make a parser for a number.

    If `low` is negative, 0 is refused and negatives count from the end.
    """
    remedy = f"write a whole number from {max(low, 1) if low else 0} to {high:,}"
    if low < 0:
        remedy += f", or from -1 to {low} to count from the end"

    def parse(text: str) -> int:
        if not re.fullmatch(r"[+-]?[0-9]{1,12}", text):
            raise CronError(f"cannot read {quote(text)}", remedy=remedy)
        number = int(text)
        if not low <= number <= high or (low < 0 and number == 0):
            raise CronError(f"{text} is out of range", remedy=remedy)
        return number

    return parse


def _weekday(text: str) -> Weekday:
    if text not in WEEKDAYS:
        remedy = "write MO, TU, WE, TH, FR, SA or SU"
        raise CronError(f"unknown weekday {quote(text)}", remedy=remedy)
    return Weekday(WEEKDAYS.index(text))


def _numbered_weekday(text: str) -> Weekday:
    name = text.lstrip("+-0123456789")
    nth = text.removesuffix(name) if name else text
    weekday = _weekday(name or text)
    return weekday._replace(nth=_number(-53, 53)(nth)) if nth else weekday


def _until(text: str) -> datetime:
    """Parse `UNTIL`. A date includes the whole of its day."""
    time = read_time(text)
    if isinstance(time, datetime):
        return time
    return datetime(time.year, time.month, time.day, 23, 59, 59)


def _choice(problem: str, *choices: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        if text not in choices:
            raise CronError(problem, remedy=f"write {' or '.join(choices)}")
        return text

    return parse


def _list_of(parser: Callable[[str], Any]) -> Callable[[str], tuple[Any, ...]]:
    return lambda text: tuple(sorted({parser(item) for item in text.split(",")}))


_PARSERS: dict[str, Callable[[str], Any]] = {
    "FREQ": _frequency,
    "INTERVAL": _number(1, _MOST),
    "BYMONTH": _list_of(_number(1, 12)),
    "BYWEEKNO": _list_of(_number(-53, 53)),
    "BYYEARDAY": _list_of(_number(-366, 366)),
    "BYMONTHDAY": _list_of(_number(-31, 31)),
    "BYDAY": _list_of(_numbered_weekday),
    "BYHOUR": _list_of(_number(0, 23)),
    "BYMINUTE": _list_of(_number(0, 59)),
    "BYSECOND": _list_of(_number(0, 60)),  # 60 is a leap second, which never comes
    "BYSETPOS": _list_of(_number(-366, 366)),
    "WKST": _weekday,
    "COUNT": _number(1, _MOST),
    "UNTIL": _until,
    "RSCALE": _choice("only the Gregorian calendar is read", "GREGORIAN"),
    "SKIP": _choice("this is no way to skip", "OMIT", "BACKWARD", "FORWARD"),
}


def read_rule(text: str) -> Rule:
    """Parse a rule, in any letter case. An error's `field` names the part.

    >>> print(read_rule("byday=th,tu;freq=weekly;interval=1"))
    FREQ=WEEKLY;BYDAY=TU,TH
    """
    values: dict[str, Any] = {}
    for part in filter(None, "".join(text.upper().split()).split(";")):
        name, _, value = part.partition("=")
        if name.startswith("X-"):  # some program's own extension
            continue
        _check_name(name)
        if name.lower() in values:
            raise CronError("it is given twice", field=name, remedy="list its values with commas")
        try:
            values[name.lower()] = _PARSERS[name](value)
        except CronError as error:
            error.field = name
            raise
    if "freq" not in values:
        raise CronError("it is missing", field="FREQ", remedy="start with FREQ=DAILY, or the like")
    rule = Rule(**values)
    _check_together(rule)
    return rule


def _check_name(name: str) -> None:
    if name not in _PARSERS:
        remedy = did_you_mean(name, list(_PARSERS)) or f"the parts are {', '.join(_PARSERS)}"
        raise CronError(f"unknown part {quote(name)}", field="RRULE", remedy=remedy)


def _check_together(rule: Rule) -> None:
    """Raise a `CronError` for parts that the RFC does not allow together."""

    def refuse(part: str, beside: str, remedy: str) -> CronError:
        return CronError(f"it can't go with {beside}", field=part, remedy=remedy)

    frequency = f"FREQ={rule.freq.name}"
    is_numbered = any(weekday.nth for weekday in rule.byday)
    if rule.skip != Rule.skip and rule.rscale is None:
        raise CronError("it can't stand alone", field="SKIP", remedy="add RSCALE=GREGORIAN")
    if rule.count and rule.until:
        raise refuse("COUNT", "UNTIL", "keep one of them")
    if rule.byweekno and rule.freq != Frequency.YEARLY:
        raise refuse("BYWEEKNO", frequency, "write FREQ=YEARLY")
    if rule.byyearday and Frequency.DAILY <= rule.freq <= Frequency.MONTHLY:
        raise refuse("BYYEARDAY", frequency, "write FREQ=YEARLY")
    if rule.bymonthday and rule.freq == Frequency.WEEKLY:
        raise refuse("BYMONTHDAY", frequency, "write FREQ=MONTHLY, or name the days with BYDAY")
    if is_numbered and rule.freq < Frequency.MONTHLY:
        raise refuse("BYDAY", f"{frequency} if it has a number", "write FREQ=MONTHLY")
    if is_numbered and rule.byweekno:
        raise refuse("BYDAY", "BYWEEKNO if it has a number", "leave out the number")
    others = [name for name in _PARSERS if name.startswith("BY") and name != "BYSETPOS"]
    if rule.bysetpos and not any(getattr(rule, name.lower()) for name in others):
        remedy = "add a part such as BYDAY, for it to choose from"
        raise CronError("it can't stand alone", field="BYSETPOS", remedy=remedy)
