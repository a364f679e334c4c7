"""Parse an expression into the values that it allows: text -> words -> values."""

import re
from dataclasses import replace
from datetime import tzinfo
from functools import lru_cache
from typing import NamedTuple

from cronfp.core.cron.dialect import Column, DayRule, Dialect
from cronfp.core.errors import CronError
from cronfp.core.fields import DAY_OF_WEEK, Field, in_order
from cronfp.core.times.days import ALL_DATES, ALL_WEEKDAYS, Days, NthWeekday, Value, numbers_in

_STARS = ("*", "?")
_BARE_STAR = re.compile(r"(^|,)[*?](/\+?0*1)?(,|$)")

_read = lru_cache(maxsize=4096)(Column.read)
"""Real schedules share a few hundred field texts, so their values are remembered."""


class Values(NamedTuple):
    """All that the text of an expression says."""

    text: str
    """The expression, normalized."""

    zone: tzinfo | None
    second: tuple[int, ...]
    minute: tuple[int, ...]
    hour: tuple[int, ...]
    days: Days
    is_fixed_time: bool
    """Whether it names times of day, as `30 2` does, and not a frequency, as `*/30 *` does."""


def read_expression(text: str, dialect: Dialect, key: str | None = None) -> Values:
    """Parse an expression, and return the values that it allows."""
    zone, words = dialect.layout.split(text, dialect, key)
    second, minute, hour, dom, month, dow, year = dialect.all_seven(words)
    seconds = _read(dialect.columns[0], second)
    minutes = _read(dialect.columns[1], minute)
    hours = _read(dialect.columns[2], hour)
    days = _read_days(dom, month, dow, year, dialect)
    is_a_frequency = minute[0] in _STARS or hour[0] in _STARS or len(hours) == 24
    tidied = dialect.layout.join(words, zone)
    return Values(tidied, zone, seconds, minutes, hours, days, not is_a_frequency)


@lru_cache(maxsize=4096)
def _read_days(dom: str, month: str, dow: str, year: str, dialect: Dialect) -> Days:
    dom_column, month_column, dow_column, year_column = dialect.columns[3:]
    dates = _read(dom_column, dom)
    months = _read(month_column, month)
    weekdays = _from_sunday(dow_column.field, _read(dow_column, dow))
    years = None if year == "*" else _read(year_column, year)
    either = _is_either(dialect.days, dom, dow)
    if either and numbers_in(dates) == ALL_DATES and numbers_in(weekdays) == ALL_WEEKDAYS:
        either = False  # for every day, the two rules are one
    return Days(dates, months, weekdays, either, years)


def _is_either(rule: DayRule, dom: str, dow: str) -> bool:
    """Return whether it is enough for one of the two day fields to match."""
    if rule == "either":
        return not (_BARE_STAR.search(dom) or _BARE_STAR.search(dow))
    if rule == "vixie":
        return not (dom.startswith(_STARS) or dow.startswith(_STARS))
    if rule == "one" and (dom == "?") == (dow == "?"):
        if dom == "?":
            remedy = "write * in one of them"
        else:
            remedy = "write ? in the one that doesn't matter"
        raise CronError("exactly one of day of month and day of week must be ?", remedy=remedy)
    return False


def _from_sunday(field: Field, weekdays: tuple[Value, ...]) -> tuple[Value, ...]:
    """Renumber weekdays so that Sunday is 0. The field's names show the dialect's numbering."""
    if field is DAY_OF_WEEK:
        return weekdays
    short_names = [name[:3].lower() for name in DAY_OF_WEEK.names]
    first = field.names[0][:3].lower() if field.names else None
    shift = short_names.index(first) - field.low if first in short_names else 0

    def renumbered(item: Value) -> Value:
        if isinstance(item, NthWeekday):
            return replace(item, weekday=(item.weekday + shift) % 7)
        if isinstance(item, int):
            return (item + shift) % 7
        return item

    return in_order(map(renumbered, weekdays))
