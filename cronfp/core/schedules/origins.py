"""`Origin`, which turns the keys of a batch into fires when a plain midnight can't."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, tzinfo
from operator import methodcaller
from typing import Any, NamedTuple

from cronfp.core.times.directions import Direction
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant, instant, time_at


class Spacing(NamedTuple):
    """Some instants in microseconds: `zero` since 1970, and `offsets` from there.

    Days that look alike have equal offsets, so a result for one can be reused for the others.
    """

    zero: int
    offsets: range | tuple[int, ...]


class Origin:
    """Turns keys into fires. In this base class, the keys are the fires themselves."""

    cost: float = 1
    """What `spacing` costs for each fire, in the unit of `search.Cost`."""

    def __add__(self, key: Any) -> datetime:
        fire: datetime = key
        return fire

    def fires(self, keys: Sequence[Any]) -> Iterable[datetime]:
        """Return the fire for each key."""
        return [self + key for key in keys]

    def count_before(self, keys: Sequence[Any], limit: Instant, direction: Direction) -> int:
        """Count the keys whose fires come before `limit`, in a direction."""
        return bisect_left(
            keys, True, key=lambda key: direction.has_reached(instant(self + key), limit)
        )

    def spacing(self, keys: Sequence[Any]) -> Spacing:
        """Return the instants of the keys' fires."""
        instants = [instant(fire) // MICROSECOND for fire in self.fires(keys)]
        return Spacing(instants[0], tuple(at - instants[0] for at in instants))


READY_MADE = Origin()


class Elapsed(Origin):
    """An origin whose keys are microseconds of real time after `zero`."""

    cost = 0

    def __init__(self, zero: int, tz: tzinfo | None) -> None:
        self.zero = zero
        self.tz = tz

    def __add__(self, offset: int) -> datetime:
        return time_at(Instant(microseconds=self.zero + offset), self.tz)

    def fires(self, keys: Sequence[int]) -> Iterable[datetime]:
        zero = time_at(Instant(microseconds=self.zero), self.tz and UTC)
        times = map(zero.__add__, map(MICROSECOND.__mul__, keys))
        return map(methodcaller("astimezone", self.tz), times) if self.tz else times

    def count_before(self, keys: Sequence[int], limit: Instant, direction: Direction) -> int:
        return direction.count_before(limit // MICROSECOND - self.zero, keys)

    def spacing(self, keys: Sequence[int]) -> Spacing:
        if isinstance(keys, range):
            return Spacing(self.zero + keys.start, range(0, keys.stop - keys.start, keys.step))
        return Spacing(self.zero, tuple(keys))
