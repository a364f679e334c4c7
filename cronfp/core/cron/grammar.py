"""From text to a `CronExpression`: the grammar of each field, the dialects, and the macros."""

import re
from collections.abc import Callable
from datetime import tzinfo
from functools import lru_cache
from typing import NamedTuple, TypeVar

from cronfp.core.cron import diagnose
from cronfp.core.times.days import Days, Value
from cronfp.core.errors import CronError, quote
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.fields import (
    DAY_OF_MONTH,
    DAY_OF_WEEK,
    HOUR,
    MINUTE,
    MONTH,
    SECOND,
    Field,
    Parser,
    hashed,
    last_day,
    list_of,
    nearest_weekday,
    nth_weekday,
    one_of,
    plain,
)
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.zones import Zone, zone_of

LONGEST_EXPRESSION = 1000

MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}


_BARE_STAR = re.compile(r"(^|,)[*?](/\+?0*1)?(,|$)")


def _has_bare_star(text: str) -> bool:
    return _BARE_STAR.search(text) is not None


def _starts_with_star(text: str) -> bool:
    return text[0] in "*?"


class Dialect(NamedTuple):
    """A flavour of cron. The day fields are joined by OR unless either of them `is_open`."""

    fields: tuple[Field, ...]
    is_open: Callable[[str], bool]


_FIVE = (MINUTE, HOUR, DAY_OF_MONTH, MONTH, DAY_OF_WEEK)
DIALECTS = {
    "dagu": Dialect(_FIVE, _has_bare_star),
    "vixie": Dialect(_FIVE, _starts_with_star),
    "seconds": Dialect((SECOND, *_FIVE), _has_bare_star),
}

V = TypeVar("V", bound=Value)


def _rule(parser: Parser[V]) -> Callable[[Field, str], tuple[V, ...]]:
    """A whole field. Real schedules share a few hundred field texts, so their values are remembered."""
    return lru_cache(maxsize=4096)(list_of(parser))


_numbers = _rule(plain)
_days_of_month: Callable[[Field, str], tuple[Value, ...]] = _rule(one_of(last_day, nearest_weekday, plain))
_days_of_week: Callable[[Field, str], tuple[Value, ...]] = _rule(one_of(nth_weekday, plain))


def cron_parse(text: str, *, tz: Zone | None = None, dialect: str = "dagu", key: str | None = None) -> CronExpression:
    """Parse a cron expression into a frozen value.

    Args:
        text: Five fields or a macro such as `@daily`, after an optional `CRON_TZ=Zone`.
        tz: The schedule's zone, as a name or a `tzinfo`. A prefix in the text wins.
        dialect: `dagu`, `vixie` (crontab files) or `seconds` (six fields, seconds first).
        key: What `H` is hashed from, such as the job's name.

    Returns:
        The expression. Text that can't be read raises a `CronError` that points at the place.

    >>> cron_parse("0 9 * * mon-fri", tz="Europe/Madrid")
    cron_parse('0 9 * * mon-fri', tz='Europe/Madrid')
    """
    if not isinstance(text, str):
        raise CronError(f"{quote(text)} is not a cron expression", remedy="pass text such as '0 9 * * *'")
    if dialect not in DIALECTS:
        raise CronError(f"unknown dialect {quote(dialect)}", remedy=f"choose from {', '.join(DIALECTS)}")
    if len(text) > LONGEST_EXPRESSION:
        raise CronError(f"the expression has {len(text):,} characters; the limit is {LONGEST_EXPRESSION:,}")
    zone = tz if tz is None else zone_of(tz)
    try:
        return _parse(text, zone, dialect, key)
    except CronError as error:
        raise diagnose.located(error, text, DIALECTS[dialect].fields) from None


def _parse(text: str, tz: tzinfo | None, dialect: str, key: str | None) -> CronExpression:
    fields, words, prefix = DIALECTS[dialect].fields, text.split(), ""
    if "=" in text and words[0].upper().startswith(("CRON_TZ=", "TZ=")):
        tz = zone_of(words.pop(0).partition("=")[2])
        prefix = f"CRON_TZ={tz} "
    if len(words) == 1 and words[0].lower() in MACROS:
        words = f"0 {MACROS[words[0].lower()]}".split()[-len(fields) :]
    if len(words) != len(fields):
        raise diagnose.wrong_shape(words, len(fields), MACROS)
    if "H" in text or "h" in text:
        words = [_unhashed(field, word, key) for field, word in zip(fields, words, strict=True)]

    minute, hour, dom, month, dow = words[-5:]
    seconds = _numbers(SECOND, words[0]) if len(words) == 6 else (0,)
    minutes, hours = _numbers(MINUTE, minute), _numbers(HOUR, hour)
    fixed = minute[0] not in "*?" and hour[0] not in "*?" and len(hours) < 24
    days = _days(dom, month, dow, dialect)
    return CronExpression(prefix + " ".join(words), dialect, tz, seconds, minutes, hours, days, fixed)


@lru_cache(maxsize=4096)
def _days(dom: str, month: str, dow: str, dialect: str) -> Days:
    dates = _days_of_month(DAY_OF_MONTH, dom)
    months = _numbers(MONTH, month)
    weekdays = _days_of_week(DAY_OF_WEEK, dow)
    is_open = DIALECTS[dialect].is_open
    all_days = dates[30:31] == (31,) and weekdays[6:7] == (6,)  # then OR and AND are one rule
    return Days(dates, months, weekdays, either=not (is_open(dom) or is_open(dow) or all_days))


def _unhashed(field: Field, word: str, key: str | None) -> str:
    """A field with each `H` replaced by what it picks, so that the text parses again without the key."""

    def picked(item: str) -> str:
        values = hashed(key)(field, item) if item.startswith(("H", "h")) else None
        return item if values is None else ",".join(map(str, values))

    return ",".join(map(picked, word.split(",")))


remembered = lru_cache(maxsize=1024)(cron_parse)


def as_schedule(schedule: Schedule | str) -> Schedule:
    """What every function that takes "a schedule or text" does with it."""
    if type(schedule) is str:
        return remembered(schedule)
    return schedule if isinstance(schedule, Schedule) else cron_parse(schedule)


def field_texts(expression: CronExpression) -> dict[Field, str]:
    """Each field as it was written."""
    fields = DIALECTS[expression.dialect].fields
    return dict(zip(fields, expression.text.split()[-len(fields) :], strict=True))


def rewritten(expression: CronExpression, changes: dict[Field, str]) -> str:
    """An expression's text with some fields replaced."""
    texts = field_texts(expression)
    return " ".join([*expression.text.split()[: -len(texts)], *(texts | changes).values()])
