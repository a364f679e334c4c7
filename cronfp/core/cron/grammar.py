"""From the text of an expression to the values that it allows.

In plain terms, the text is split into words, and each word is read by its field's rule:

>>> from toolz import pipe
>>> fields = MINUTE, HOUR, DAY_OF_MONTH, MONTH, DAY_OF_WEEK
>>> def plain_parse(text):
...     return pipe(text, str.split, lambda words: map(list_of(plain), fields, words), tuple)

The code below adds zones, macros and the rarer items, and remembers the words that it has seen.

>>> from cronfp import cron_parse
>>> fast = cron_parse("*/20 9-17 1,15 * mon-fri")
>>> plain_parse("*/20 9-17 1,15 * mon-fri") == (fast.minute, fast.hour, fast.dom, fast.month, fast.dow)
True
"""

from collections.abc import Callable
from datetime import tzinfo
from functools import lru_cache
from typing import TypeVar

from cronfp.core.cron import diagnose
from cronfp.core.cron.dialects import DIALECTS, MACROS, DialectName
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
from cronfp.core.times.days import Days, Value
from cronfp.core.times.zones import zone_of

Values = tuple[str, tzinfo | None, tuple[int, ...], tuple[int, ...], tuple[int, ...], Days, bool]
"""An expression's tidied text, its zone, seconds, minutes, hours and days, and whether it is fixed-time."""

V = TypeVar("V", bound=Value)


def _rule(parser: Parser[V]) -> Callable[[Field, str], tuple[V, ...]]:
    """A whole field. Real schedules share a few hundred field texts, so their values are remembered."""
    return lru_cache(maxsize=4096)(list_of(parser))


_numbers = _rule(plain)
_days_of_month: Callable[[Field, str], tuple[Value, ...]] = _rule(one_of(last_day, nearest_weekday, plain))
_days_of_week: Callable[[Field, str], tuple[Value, ...]] = _rule(one_of(nth_weekday, plain))


def read_expression(text: str, tz: tzinfo | None, dialect: DialectName, key: str | None) -> Values:
    """What an expression allows. A zone in the text wins over `tz`."""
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
    return prefix + " ".join(words), tz, seconds, minutes, hours, days, fixed


@lru_cache(maxsize=4096)
def _days(dom: str, month: str, dow: str, dialect: DialectName) -> Days:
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
