"""`shift` and `jitter`: move fires by real time.

Neither changes the order or the number of a batch's fires, so each fire is computed on demand.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from hashlib import sha256
from math import ceil
from typing import Any

from cronfp.core.algebra.combination import Derived
from cronfp.core.errors import CronError, quote
from cronfp.core.schedules.batches import Batch, beyond, count_before, first_of, last_of, spacing_of
from cronfp.core.schedules.origins import Origin, Spacing
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.search import Cost
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.times.directions import FORWARDS, Direction
from cronfp.core.times.durations import (
    LONGEST_DURATION,
    MICROSECOND,
    ONE_MINUTE,
    ONE_SECOND,
    Duration,
    whole_seconds,
)
from cronfp.core.times.instants import Instant, instant, shift

_MOST_DELAYS_KEPT = 128

Followed = tuple[Batch, datetime | None]
"""A batch, and the fire that comes next after it in time."""


@dataclass(frozen=True, repr=False)
class Moved(Derived):
    """A schedule whose fires stand for no wall time, as real time has been added to them."""

    def _intended(self, fire: datetime) -> Sequence[datetime]:
        return (fire,)

    def _without_zone(self) -> None:
        return None


@dataclass(frozen=True, repr=False)
class Shifted(Moved):
    """Each fire of `base`, `by` later."""

    method = "shift"
    applies_to_any_moment = True
    by: timedelta

    @classmethod
    def of(cls, base: Schedule, by: Duration) -> Schedule:
        length = whole_seconds(by, "by", least=-LONGEST_DURATION)
        if isinstance(base, Shifted):
            return cls.of(base.base, base.by + length)
        return cls(base, length)

    @property
    def _resolution(self) -> timedelta:
        return ONE_SECOND if self.by % ONE_MINUTE else self.base._resolution

    def _find(self, search_range: SearchRange) -> Iterator[Batch]:
        earlier = search_range._replace(
            start=shift(search_range.start, -self.by), stop=search_range.end - self.by
        )
        return ((Later(origin, self.by), keys) for origin, keys in self.base._batches(earlier))


class Later(Origin):
    """An origin whose fires are those of another origin, moved by real time."""

    def __init__(self, origin: datetime | Origin, by: timedelta) -> None:
        self.origin = origin
        self.by = by
        self.cost = _cost_of_a_fire(origin)

    def __add__(self, key: Any) -> datetime:
        return shift(self.origin + key, self.by)

    def count_before(self, keys: Sequence[Any], limit: Instant, direction: Direction) -> int:
        return count_before((self.origin, keys), limit - self.by, direction)

    def spacing(self, keys: Sequence[Any]) -> Spacing:
        zero, offsets = spacing_of((self.origin, keys))
        return Spacing(zero + self.by // MICROSECOND, offsets)


def _cost_of_a_fire(origin: datetime | Origin) -> float:
    return origin.cost if isinstance(origin, Origin) else 0


@dataclass(frozen=True, repr=False)
class Jittered(Moved):
    """Each fire of `base`, later by less than `within` and than the time to the next one."""

    method = "jitter"
    within: timedelta
    key: str

    @classmethod
    def of(cls, base: Schedule, within: Duration, key: str) -> Schedule:
        if not isinstance(key, str):
            remedy = "pass text, such as the job's name"
            raise CronError(f"{quote(key)} is not a key", field="key", remedy=remedy)
        return cls(base, whole_seconds(within, "within"), key)

    @property
    def _resolution(self) -> timedelta:
        return ONE_SECOND

    def delayed(self, fire: datetime, following: datetime | None) -> datetime:
        """Return a fire with its delay. The hash is the same in every process and release."""
        at = instant(fire)
        room = min(self.within, instant(following) - at) if following else self.within
        choices = max(1, ceil(room / ONE_SECOND))
        seed = f"{at // ONE_SECOND}:{self.key}".encode(errors="surrogatepass")
        delay = int.from_bytes(sha256(seed).digest()) % choices
        return shift(fire, delay * ONE_SECOND)

    def _find(self, search_range: SearchRange) -> Iterator[Batch]:
        direction = search_range.direction
        # A fire just outside the range may be delayed into it, or limit the delay of one inside.
        batches = self.base._batches(search_range.widened(self.within))
        followed = (
            _forwards(batches, search_range) if direction is FORWARDS else _backwards(batches)
        )
        delayed = (
            (
                _Delayed(self, (origin, direction.ordered(keys)), following),
                direction.ordered(range(len(keys))),
            )
            for (origin, keys), following in followed
        )
        return beyond(
            search_range.counting(2 * Cost.JITTERED_FIRE, delayed), search_range.start, direction
        )


def _forwards(batches: Iterator[Batch], search_range: SearchRange) -> Iterator[Followed]:
    """Pair each batch with the fire after it.

    If that search gives up, the batch is still yielded.
    """
    batch = next(batches, None)
    while batch:
        try:
            following = next(batches, None)
        except CronError:
            assert search_range.search
            search_range.search.extend_limit()
            yield batch, None
            raise
        yield batch, first_of(following) if following else None
        batch = following


def _backwards(batches: Iterator[Batch]) -> Iterator[Followed]:
    following = None
    for batch in batches:
        yield batch, following
        following = last_of(batch)


class _Delayed(Origin):
    """An origin for a batch's jittered fires.

    A key is an index into that batch, which is rising.
    """

    def __init__(self, jitter: Jittered, batch: Batch, following: datetime | None) -> None:
        self._jitter = jitter
        self._origin, self._keys = batch
        self._following = following
        self.cost = Cost.JITTERED_FIRE + _cost_of_a_fire(self._origin)
        # A jitter of a jitter asks for each fire twice, which would double the work at each level.
        self._recent: dict[int, datetime] = {}

    def __add__(self, place: int) -> datetime:
        if place not in self._recent:
            if len(self._recent) >= _MOST_DELAYS_KEPT:
                self._recent.clear()
            self._recent[place] = self._work_out(place)
        return self._recent[place]

    def count_before(self, keys: Sequence[int], limit: Instant, direction: Direction) -> int:
        """Count the fires before `limit`.

        No fire passes the next, so only the last one is in doubt.
        """
        edge = limit if direction is FORWARDS else limit + MICROSECOND
        early = count_before((self._origin, self._keys), edge, FORWARDS)
        if early and instant(self + (early - 1)) >= edge:
            early -= 1
        return direction.count_before(early if direction is FORWARDS else early - 1, keys)

    def _work_out(self, place: int) -> datetime:
        fire = self._origin + self._keys[place]
        if place + 1 == len(self._keys):
            return self._jitter.delayed(fire, self._following)
        return self._jitter.delayed(fire, self._origin + self._keys[place + 1])
