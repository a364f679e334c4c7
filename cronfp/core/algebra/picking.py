"""`every`, `first` and `during`: keep fires by their position in the stream."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import chain

from cronfp.core.algebra.combination import Derived
from cronfp.core.errors import CronError, quote
from cronfp.core.schedules.anchors import in_zone_of, to_anchor
from cronfp.core.schedules.batches import Batch, beyond, count_before, last_of, take
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.search import Cost
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.times.directions import BACKWARDS, FORWARDS, Direction
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant, When, format_time, instant, shift, to_datetime
from cronfp.core.times.zones import zone_of

_LARGEST_STRIDE = 1_000_000


def within(search_range: SearchRange, first: datetime | None, end: datetime | None) -> SearchRange:
    """Return the part of a search range with `first <= t < end`. It may be empty."""
    edges = [first and shift(first, -MICROSECOND), end]
    near, far = search_range.direction.ordered(edges)
    if near and search_range.has_begun_by(near):
        search_range = search_range.starting(near)
    return search_range.stopping(instant(far)) if far else search_range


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
        return cls(base, n, to_anchor(since, zone_of(base.tz)))

    def _is_finite(self, direction: Direction) -> bool:
        return direction is BACKWARDS or self.base._is_finite(direction)

    def _find(self, search_range: SearchRange) -> Iterator[Batch]:
        since = in_zone_of(search_range.start, self.since)
        search_range = within(search_range, since, None)
        if search_range.is_empty:
            return iter([])
        if search_range.direction is FORWARDS:
            passed, ahead = self._counted(since, search_range)
            return self._thinned(ahead, -passed % self.n, search_range)
        last_moment = SearchRange.over(
            search_range.start, instant(search_range.start), search_range.search
        )
        passed, _ = self._counted(since, last_moment)
        return self._thinned(self.base._batches(search_range), (passed - 1) % self.n, search_range)

    def _counted(self, since: datetime, search_range: SearchRange) -> tuple[int, Iterator[Batch]]:
        """Count the fires of `base` from `since` to a range's start, and return those in the range.

        One walk gives both, so that the work does not double with each `every` inside another.
        """
        assert search_range.search
        bookmarks = search_range.search.bookmarks
        key = id(self), search_range.start.tzinfo
        counted_to, passed = bookmarks.get(key, (None, 0))
        if counted_to is None or search_range.has_begun_by(counted_to):
            counted_to = shift(since, -MICROSECOND)
            passed = 0

        limit = instant(search_range.start) + MICROSECOND
        batches = self.base._batches(search_range.starting(counted_to))
        ahead: Iterator[Batch] = batches
        for origin, keys in search_range.counting(Cost.COUNTED_DAY, batches):
            count = count_before((origin, keys), limit, FORWARDS)
            passed += count
            if count < len(keys):
                ahead = chain([(origin, keys[count:])], batches)
                break
        bookmarks[key] = search_range.start, passed
        return passed, ahead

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
        return cls(base, n, to_anchor(since, zone_of(base.tz)))

    def _is_finite(self, direction: Direction) -> bool:
        return True

    def _find(self, search_range: SearchRange) -> Iterator[Batch]:
        since = in_zone_of(search_range.start, self.since)
        if search_range.direction is FORWARDS:
            return beyond(
                self._all_up_to(search_range.stop, since, search_range),
                search_range.start,
                FORWARDS,
            )
        so_far = deque(self._all_up_to(instant(search_range.start), since, search_range), maxlen=1)
        if not so_far:
            return iter([])
        end = shift(to_datetime(last_of(so_far[0]), since.tzinfo), MICROSECOND)
        return self.base._batches(within(search_range, since, end))

    def _all_up_to(
        self, stop: Instant | None, since: datetime, search_range: SearchRange
    ) -> Iterator[Batch]:
        from_since = SearchRange(shift(since, -MICROSECOND), stop, FORWARDS, search_range.search)
        return take(search_range.counting(Cost.COUNTED_DAY, self.base._batches(from_since)), self.n)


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
