"""`every`, `first` and `during`: keep fires by their position in the stream."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from cronfp.core.algebra.combination import Derived
from cronfp.core.algebra.counting import check_can_count, count_since
from cronfp.core.errors import CronError, quote
from cronfp.core.schedules.anchors import in_zone_of, to_anchor
from cronfp.core.schedules.batches import Batch, last_of, take
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.search import Cost
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.times.directions import BACKWARDS, FORWARDS, Direction
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import When, format_time, instant, shift, to_datetime
from cronfp.core.times.zones import zone_of

_LARGEST_STRIDE = 1_000_000


def within(search_range: SearchRange, first: datetime | None, end: datetime | None) -> SearchRange:
    """Return the part of a search range with `first <= t < end`. It may be empty."""
    edges = [first and shift(first, -MICROSECOND), end]
    near, far = search_range.direction.ordered(edges)
    if near and search_range.has_begun_by(near):
        search_range = search_range.starting(near)
    return search_range.stopping(instant(far)) if far else search_range


def _just_before(backwards: SearchRange) -> SearchRange:
    """Return an empty forward range, for counting the fires before a backward range's start."""
    return SearchRange.over(backwards.start, instant(backwards.start), backwards.search)


@dataclass(frozen=True, repr=False)
class Every(Derived):
    """The first fire of `base` from `since` on, and each n-th one after it."""

    method = "every"
    searches = True
    n: int
    since: datetime

    @classmethod
    def of(cls, base: Schedule, n: int, since: When) -> Schedule:
        check_stride(n, "fire")
        anchor = to_anchor(since, zone_of(base.tz))
        if n > 1:
            check_can_count(base, anchor, cls.method)
        return cls(base, n, anchor)

    def _is_finite(self, direction: Direction) -> bool:
        return direction is BACKWARDS or self.base._is_finite(direction)

    def _find(self, search_range: SearchRange) -> Iterator[Batch]:
        since = in_zone_of(search_range.start, self.since)
        search_range = within(search_range, since, None)
        if search_range.is_empty:
            return iter([])
        if self.n == 1:
            return self.base._batches(search_range)
        if search_range.direction is FORWARDS:
            passed, ahead = count_since(self.base, since, search_range)
            return self._thinned(ahead, -passed % self.n, search_range)
        passed, _ = count_since(self.base, since, _just_before(search_range))
        return self._thinned(self.base._batches(search_range), (passed - 1) % self.n, search_range)

    def _thinned(
        self, batches: Iterable[Batch], to_skip: int, search_range: SearchRange
    ) -> Iterator[Batch]:
        for origin, keys in search_range.counting(Cost.COUNTED_DAY, batches):
            if to_skip < len(keys):
                yield origin, keys[to_skip :: self.n]
            else:
                search_range.count_work(Cost.SKIPPED_DAY, (origin, keys))
            to_skip = (to_skip - len(keys)) % self.n


@dataclass(frozen=True, repr=False)
class First(Derived):
    """The first `n` fires of `base` from `since` on."""

    method = "first"
    n: int
    since: datetime

    @classmethod
    def of(cls, base: Schedule, n: int, since: When) -> Schedule:
        if not isinstance(n, int) or not 0 <= n <= _LARGEST_STRIDE:
            remedy = "write a whole number up to a million"
            raise CronError(f"cannot keep the first {quote(n)} fires", remedy=remedy)
        anchor = to_anchor(since, zone_of(base.tz))
        check_can_count(base, anchor, cls.method, most=n)
        return cls(base, n, anchor)

    def _is_finite(self, direction: Direction) -> bool:
        return True

    def _find(self, search_range: SearchRange) -> Iterator[Batch]:
        since = in_zone_of(search_range.start, self.since)
        search_range = within(search_range, since, None)
        if search_range.is_empty or self.n == 0:
            return iter([])
        assert search_range.search
        ends = search_range.search.bookmarks.setdefault((id(self), since.tzinfo), [])
        if not ends:
            is_forwards = search_range.direction is FORWARDS
            forwards = search_range if is_forwards else _just_before(search_range)
            passed, ahead = count_since(self.base, since, forwards, self.n)
            if passed < self.n:
                return (
                    take(ahead, self.n - passed)
                    if is_forwards
                    else self.base._batches(search_range)
                )
            last = to_datetime(last_of(next(ahead)), since.tzinfo)
            ends.append(shift(last, MICROSECOND))
        return self.base._batches(within(search_range, since, ends[0]))


def check_stride(n: int, of: str) -> None:
    if not isinstance(n, int) or not 1 <= n <= _LARGEST_STRIDE:
        remedy = "write a whole number up to a million"
        raise CronError(f"cannot keep one {of} in {quote(n)}", remedy=remedy)


@dataclass(frozen=True, repr=False)
class During(Derived):
    """The fires of `base` with `start <= fire < end`."""

    method = "during"
    applies_to_any_moment = True
    start: datetime | None
    end: datetime | None

    @classmethod
    def of(cls, base: Schedule, start: When | None, end: When | None) -> Schedule:
        tz = zone_of(base.tz)
        first = None if start is None else to_anchor(start, tz)
        last = None if end is None else to_anchor(end, tz)
        if first and last and bool(first.tzinfo) == bool(last.tzinfo) and last < first:
            window = f"the window from {format_time(first)} to {format_time(last)}"
            raise CronError(f"{window} ends before it starts")
        return cls(base, first, last)

    def _is_finite(self, direction: Direction) -> bool:
        far_edge = self.end if direction is FORWARDS else self.start
        return far_edge is not None or self.base._is_finite(direction)

    def _find(self, search_range: SearchRange) -> Iterator[Batch]:
        first = self.start and in_zone_of(search_range.start, self.start)
        end = self.end and in_zone_of(search_range.start, self.end)
        return self.base._batches(within(search_range, first, end))
