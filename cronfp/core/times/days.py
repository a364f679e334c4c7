"""Which days of a month a schedule falls on.

The answer depends only on the month's shape, its first weekday and its length, so there are at most
28 answers for any schedule, and each is worked out once.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

SUNDAY, SATURDAY = 0, 6
_COMMON = (0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_LEAP = (0, 31, 29, *_COMMON[3:])
_SINCE_FIRST = [timedelta(days=day - 1) for day in range(32)]


def month_lengths(year: int) -> tuple[int, ...]:
    """The length of each month of the year, indexed from 1."""
    return _LEAP if year % 4 == 0 and (year % 100 != 0 or year % 400 == 0) else _COMMON


class Shape(NamedTuple):
    """A month as a wall calendar shows it. `first` is `date.weekday()` of its first day."""

    first: int
    length: int

    def weekday(self, day: int) -> int:
        """The cron weekday (Sunday is 0) of a day of this month."""
        return (self.first + day) % 7

    def every(self, weekday: int) -> range:
        """The days that fall on a cron weekday."""
        return range((weekday - self.first - 1) % 7 + 1, self.length + 1, 7)


@dataclass(frozen=True)
class LastDay:
    """`L`, or `L-3`: the month's last day, or some days before it."""

    before: int = 0

    def days(self, shape: Shape) -> range:
        return range(shape.length, 0, -1)[self.before :][:1]


@dataclass(frozen=True)
class NearestWeekday:
    """`15W`, or `LW` when `day` is None: the Monday to Friday nearest to a day, within its month."""

    day: int | None

    def days(self, shape: Shape) -> list[int]:
        target = self.day or shape.length
        near = (target, target - 1, target + 1, target - 2, target + 2) if target <= shape.length else ()
        return [day for day in near if 1 <= day <= shape.length and SUNDAY < shape.weekday(day) < SATURDAY][:1]


@dataclass(frozen=True)
class NthWeekday:
    """`5#3`, or `5L` when `nth` is None: one occurrence of a weekday in the month."""

    weekday: int
    nth: int | None

    def days(self, shape: Shape) -> range:
        return shape.every(self.weekday)[self.nth - 1 if self.nth else -1 :][:1]


Rule = LastDay | NearestWeekday | NthWeekday
Value = int | Rule


class DaysByShape(dict[tuple[int, int], tuple[timedelta, ...]]):
    """For each month shape, the matching days as distances from the 1st. Filled in on demand."""

    __slots__ = ("dom", "dow", "either")

    def __init__(self, dom: tuple[Value, ...], dow: tuple[Value, ...], either: bool) -> None:
        self.dom, self.dow, self.either = dom, dow, either

    def __missing__(self, key: tuple[int, int]) -> tuple[timedelta, ...]:
        shape = Shape(*key)
        dates, weekdays = by_date(self.dom, shape), by_weekday(self.dow, shape)
        days = sorted(dates | weekdays if self.either else dates & weekdays)
        offsets = self[key] = tuple(map(_SINCE_FIRST.__getitem__, days))
        return offsets


@lru_cache(maxsize=1024)
def by_date(dom: tuple[Value, ...], shape: Shape) -> frozenset[int]:
    """The days that the day-of-month field picks."""
    picked = (day for item in dom for day in ((item,) if isinstance(item, int) else item.days(shape)))
    return frozenset(picked).intersection(range(shape.length + 1))


@lru_cache(maxsize=1024)
def by_weekday(dow: tuple[Value, ...], shape: Shape) -> frozenset[int]:
    """The days that the day-of-week field picks."""
    return frozenset(day for item in dow for day in (shape.every(item) if isinstance(item, int) else item.days(shape)))


def shape_of(day: date) -> Shape:
    """The shape of the month that holds `day`."""
    return Shape((day.weekday() - day.day + 1) % 7, month_lengths(day.year)[day.month])


@dataclass(frozen=True, slots=True, eq=False)  # hashed by identity, which makes it a cheap cache key
class Days:
    """The date half of an expression. With `either`, one day field matching is enough."""

    dom: tuple[Value, ...]
    month: tuple[int, ...]
    dow: tuple[Value, ...]
    either: bool
    by_shape: DaysByShape = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "by_shape", DaysByShape(self.dom, self.dow, self.either))

    def __contains__(self, day: date) -> bool:
        return day.month in self.month and _SINCE_FIRST[day.day] in self.by_shape[shape_of(day)]

    def __reduce__(self) -> tuple[object, ...]:
        return Days, (self.dom, self.month, self.dow, self.either)

    def ever(self) -> bool:
        """Whether any day matches. Every month takes each of its shapes sooner or later."""
        return any(
            self.by_shape[first, lengths[month]]
            for lengths in (_COMMON, _LEAP)
            for month in self.month
            for first in range(7)
        )
