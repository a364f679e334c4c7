"""Work out which days of a month a schedule falls on.

The answer depends only on the month's shape: its first weekday and its length. So there are at most
28 answers for any schedule, and each is worked out once.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import MAXYEAR, MINYEAR, date, timedelta
from functools import cached_property, lru_cache
from typing import NamedTuple

from cronfp.core.times.directions import FORWARDS, Direction
from cronfp.core.times.durations import ONE_DAY

SUNDAY = 0
SATURDAY = 6
ALL_DATES = tuple(range(1, 32))
ALL_MONTHS = tuple(range(1, 13))
ALL_WEEKDAYS = tuple(range(7))
BUSINESS_DAYS = (1, 2, 3, 4, 5)
WEEKEND = (SUNDAY, SATURDAY)

_COMMON_YEAR = (0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_LEAP_YEAR = (0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_FROM_THE_FIRST = {day: (day - 1) * ONE_DAY for day in ALL_DATES}


def month_lengths(year: int) -> tuple[int, ...]:
    """Return the length of each month of the year, indexed from 1."""
    is_leap = year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)
    return _LEAP_YEAR if is_leap else _COMMON_YEAR


class Shape(NamedTuple):
    """A month as a wall calendar shows it. `first` is `date.weekday()` of its first day."""

    first: int
    length: int

    def weekday(self, day: int) -> int:
        """Return the cron weekday (Sunday is 0) of a day of this month."""
        return (self.first + day) % 7

    def every(self, weekday: int) -> range:
        """Return the days that fall on a cron weekday."""
        return range((weekday - self.first - 1) % 7 + 1, self.length + 1, 7)

    def is_workday(self, day: int) -> bool:
        """Return whether the month has this day, and it is a Monday to Friday."""
        return 1 <= day <= self.length and self.weekday(day) not in (SATURDAY, SUNDAY)


_SHAPES = {length: [Shape(first, length) for first in range(7)] for length in range(28, 32)}


def shape_of(day: date) -> Shape:
    """Return the shape of the month that holds `day`."""
    first = (day.weekday() - day.day + 1) % 7
    return _SHAPES[month_lengths(day.year)[day.month]][first]


def shapes_of(month: int) -> list[Shape]:
    """Return every shape that a month can have."""
    lengths = sorted({_COMMON_YEAR[month], _LEAP_YEAR[month]})
    return [shape for length in lengths for shape in _SHAPES[length]]


@dataclass(frozen=True)
class LastDay:
    """`L`, or `L-3`: the month's last day, or some days before it."""

    before: int = 0

    def days(self, shape: Shape) -> Sequence[int]:
        day = shape.length - self.before
        return [day] if day >= 1 else []


@dataclass(frozen=True)
class NearestWeekday:
    """`15W`: the Monday to Friday nearest to a day, in its month. With no `day`, `LW` or `L-3W`."""

    day: int | None
    before: int = 0

    def days(self, shape: Shape) -> Sequence[int]:
        target = self.day or shape.length - self.before
        if not 1 <= target <= shape.length:
            return []
        nearest_first = (target, target - 1, target + 1, target - 2, target + 2)
        return [next(filter(shape.is_workday, nearest_first))]


@dataclass(frozen=True)
class NthWeekday:
    """`5#3`, or `5L` when `nth` is None: one occurrence of a weekday in the month.

    A calendar's rule may count further back, with an `nth` of -2 or less.
    """

    weekday: int
    nth: int | None

    def days(self, shape: Shape) -> Sequence[int]:
        occurrences = shape.every(self.weekday)
        if self.nth is None:
            return occurrences[-1:]
        if self.nth < 0:
            return occurrences[self.nth : self.nth + 1]
        return occurrences[self.nth - 1 : self.nth]


RelativeDay = LastDay | NearestWeekday | NthWeekday
Value = int | RelativeDay


def numbers_in(values: Sequence[Value]) -> tuple[int, ...]:
    """Return the plain numbers of a day field."""
    return tuple(value for value in values if isinstance(value, int))


def rules_in(values: Sequence[Value]) -> tuple[RelativeDay, ...]:
    """Return the relative days of a day field, such as `L`. They always come last."""
    if isinstance(values[-1], int):
        return ()
    return tuple(value for value in values if not isinstance(value, int))


@lru_cache(maxsize=1024)
def by_date(dom: tuple[Value, ...], shape: Shape) -> frozenset[int]:
    """Return the days that the day-of-month field picks."""
    days = set(range(1, shape.length + 1)).intersection(dom)
    for rule in rules_in(dom):
        days.update(rule.days(shape))
    return frozenset(days)


@lru_cache(maxsize=1024)
def by_weekday(dow: tuple[Value, ...], shape: Shape) -> frozenset[int]:
    """Return the days that the day-of-week field picks."""
    days: set[int] = set()
    for value in dow:
        days.update(shape.every(value) if isinstance(value, int) else value.days(shape))
    return frozenset(days)


@dataclass(frozen=True, eq=False)  # hashed by identity, which makes it a cheap key for a cache
class Days:
    """The date half of an expression. With `either`, one day field matching is enough."""

    dom: tuple[Value, ...]
    month: tuple[int, ...]
    dow: tuple[Value, ...]
    either: bool
    year: tuple[int, ...] | None = None
    """None allows any."""

    @property
    def key(self) -> tuple[object, ...]:
        """Return a value that is equal for two `Days` with the same fields."""
        return self.dom, self.month, self.dow, self.either, self.year

    @property
    def shortest_month(self) -> int:
        """Return the fewest days that any of its months ever has."""
        return min(shape.length for month in self.month for shape in shapes_of(month))

    def years_from(self, year: int, direction: Direction) -> Sequence[int]:
        """Return the allowed years, starting from one and going in a direction."""
        if self.year:
            return direction.starting_at(year, self.year)
        return range(year, MAXYEAR + 1) if direction is FORWARDS else range(year, MINYEAR - 1, -1)

    def of_shape(self, shape: Shape) -> tuple[timedelta, ...]:
        """Return the days that the two day fields pick in a month, as distances from its first."""
        known = self._by_shape
        if shape not in known:
            known[shape] = tuple(_FROM_THE_FIRST[day] for day in sorted(self._pick(shape)))
        return known[shape]

    def _pick(self, shape: Shape) -> frozenset[int]:
        dates = by_date(self.dom, shape)
        if self.either:
            return dates | by_weekday(self.dow, shape)
        if self.dow == ALL_WEEKDAYS:
            return dates
        return dates & by_weekday(self.dow, shape)

    @cached_property
    def _by_shape(self) -> dict[Shape, tuple[timedelta, ...]]:
        return {}

    @cached_property
    def ever(self) -> bool:
        """Return whether any day ever matches."""
        if self.year:
            firsts = (date(year, month, 1) for year in self.year for month in self.month)
            return any(self.of_shape(shape_of(first)) for first in firsts)
        return any(self.of_shape(shape) for month in self.month for shape in shapes_of(month))

    def __contains__(self, day: date) -> bool:
        if day.month not in self.month or (self.year and day.year not in self.year):
            return False
        return _FROM_THE_FIRST[day.day] in self.of_shape(shape_of(day))
