"""`Direction`: forwards or backwards in time, so that a search is written once for both."""

from abc import ABC, abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import TypeVar

from cronfp.core.times.instants import FIRST_INSTANT, LAST_INSTANT, Instant, shift

T = TypeVar("T")
Ordered = TypeVar("Ordered", int, timedelta, Instant)


class Direction(ABC):
    """A direction in time. Words such as ahead, past and soonest are relative to it.

    >>> BACKWARDS.starting_at(20, [10, 20, 30])
    [20, 10]
    >>> BACKWARDS.soonest([10, 30])
    30
    """

    sign: int
    end: Instant
    """The last instant of the calendar in this direction."""

    @property
    def opposite(self) -> "Direction":
        """Return the other direction."""
        return BACKWARDS if self is FORWARDS else FORWARDS

    def ahead(self, time: datetime, length: timedelta) -> datetime:
        """Move a time on by some real time."""
        return shift(time, self.sign * length)

    def back(self, time: datetime, length: timedelta) -> datetime:
        """Move a time back by some real time."""
        return shift(time, -self.sign * length)

    def ordered(self, rising: Sequence[T]) -> Sequence[T]:
        """Put rising values in the order in which they are met. Applied twice, it restores them."""
        return rising if self is FORWARDS else rising[::-1]

    def soonest(self, values: Iterable[Ordered]) -> Ordered:
        """Return the value that is met first."""
        return min(values) if self is FORWARDS else max(values)

    def furthest(self, values: Iterable[Ordered]) -> Ordered:
        """Return the value that is met last."""
        return max(values) if self is FORWARDS else min(values)

    @abstractmethod
    def has_reached(self, place: Ordered, limit: Ordered) -> bool:
        """Return whether a value is at a limit or past it."""

    def count_before(self, limit: Ordered, met: Sequence[Ordered]) -> int:
        """Count the values that are met before a limit. They must be in the order met."""
        if self is FORWARDS:
            return bisect_left(met, limit)
        return bisect_left(met, True, key=lambda value: value <= limit)

    @abstractmethod
    def starting_at(self, first: Ordered, rising: Sequence[Ordered]) -> Sequence[Ordered]:
        """Return the values that are met from `first` on."""

    @abstractmethod
    def past(self, place: Ordered, rising: Sequence[Ordered]) -> Sequence[Ordered]:
        """Return the values that are met strictly after `place`."""


class _Forwards(Direction):
    sign = 1
    end = LAST_INSTANT

    def has_reached(self, place: Ordered, limit: Ordered) -> bool:
        return place >= limit

    def starting_at(self, first: Ordered, rising: Sequence[Ordered]) -> Sequence[Ordered]:
        return rising[bisect_left(rising, first) :]

    def past(self, place: Ordered, rising: Sequence[Ordered]) -> Sequence[Ordered]:
        return rising[bisect_right(rising, place) :]

    def __reduce__(self) -> str:
        return "FORWARDS"


class _Backwards(Direction):
    sign = -1
    end = FIRST_INSTANT

    def has_reached(self, place: Ordered, limit: Ordered) -> bool:
        return place <= limit

    def starting_at(self, first: Ordered, rising: Sequence[Ordered]) -> Sequence[Ordered]:
        return rising[: bisect_right(rising, first)][::-1]

    def past(self, place: Ordered, rising: Sequence[Ordered]) -> Sequence[Ordered]:
        return rising[: bisect_left(rising, place)][::-1]

    def __reduce__(self) -> str:
        return "BACKWARDS"


FORWARDS: Direction = _Forwards()
BACKWARDS: Direction = _Backwards()
