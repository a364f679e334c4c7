"""`nth`, and `every` with `per`: keep fires by the day, week, month, quarter or year."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime

from cronfp.core.algebra.combination import Derived, cost_of_starting
from cronfp.core.algebra.picking import check_stride, within
from cronfp.core.errors import CronError, quote
from cronfp.core.schedules.anchors import in_zone_of, to_anchor
from cronfp.core.schedules.batches import Batch, first_fire, listed, skip
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.search import Cost
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.times.directions import BACKWARDS, FORWARDS, Direction
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import When, instant, shift, to_datetime
from cronfp.core.times.periods import Period, number_at, period_named, start_of
from cronfp.core.times.zones import zone_of

_LARGEST_PLACE = 100_000_000


@dataclass(frozen=True, repr=False)
class Nth(Derived):
    """The n-th fire of `base` in each period. A negative `n` counts from its end."""

    method = "nth"
    searches = True
    n: int
    per: Period

    @classmethod
    def of(cls, base: Schedule, n: int, per: str) -> Schedule:
        if not isinstance(n, int) or not 0 < abs(n) <= _LARGEST_PLACE:
            remedy = "write 1 for the first, or -1 for the last"
            raise CronError(f"there is no fire number {quote(n)}", remedy=remedy)
        return cls(base, n, period_named(per))

    def _find(self, search_range: SearchRange) -> Iterator[Batch]:
        return _by_period(self.base, self.per, search_range, self._pick)

    def _pick(self, start: datetime, end: datetime, search_range: SearchRange) -> Iterator[Batch]:
        """Yield a period's n-th fire, searching from the end that it is counted from."""
        if self.n > 0:
            period = SearchRange.over(start, instant(end), search_range.search)
        else:
            period = SearchRange(end, instant(start) - MICROSECOND, BACKWARDS, search_range.search)
        batches = search_range.counting(Cost.SKIPPED_DAY, self.base._batches(period))
        fire = first_fire(skip(batches, abs(self.n) - 1))
        if fire and search_range.has_begun_by(fire):
            yield listed([to_datetime(fire, start.tzinfo)])


@dataclass(frozen=True, repr=False)
class EveryPeriod(Derived):
    """The fires of `base` from `since` on, in the period that holds it and each n-th one after."""

    method = "every"
    searches = True
    n: int
    since: datetime
    per: Period

    @classmethod
    def of(cls, base: Schedule, n: int, since: When, per: str) -> Schedule:
        period = period_named(per)
        check_stride(n, period)
        return cls(base, n, to_anchor(since, zone_of(base.tz)), period)

    def _is_finite(self, direction: Direction) -> bool:
        return direction is BACKWARDS or self.base._is_finite(direction)

    def periods_since_the_last_kept(self, time: datetime) -> int:
        """Count the periods from the last kept one to a time. 0 means that it is kept."""
        first = number_at(in_zone_of(time, self.since), self.per)
        return (number_at(time, self.per) - first) % self.n

    def _find(self, search_range: SearchRange) -> Iterator[Batch]:
        since = in_zone_of(search_range.start, self.since)
        first = number_at(since, self.per)
        sign = search_range.direction.sign

        def next_kept(number: int) -> int:
            return number + sign * (sign * (first - number) % self.n)

        def fires_in(start: datetime, end: datetime, rest: SearchRange) -> Iterator[Batch]:
            return self.base._batches(within(rest, start, end))

        return _by_period(
            self.base, self.per, within(search_range, since, None), fires_in, next_kept
        )


def _by_period(
    base: Schedule,
    per: Period,
    search_range: SearchRange,
    fires_in: Callable[[datetime, datetime, SearchRange], Iterator[Batch]],
    next_kept: Callable[[int], int] = lambda number: number,
) -> Iterator[Batch]:
    """Yield the fires of each kept period in a search range.

    After an empty period, it jumps to the next in which `base` has a fire.
    """
    tz = search_range.start.tzinfo
    number = number_at(search_range.direction.ahead(search_range.start, MICROSECOND), per)
    while not search_range.is_empty:
        number = next_kept(number)
        start = start_of(number, per, tz)
        end = start_of(number + 1, per, tz)
        search_range.count_work(3 * Cost.START + cost_of_starting(base), start)
        is_empty_period = True
        for batch in fires_in(start, end, search_range):
            is_empty_period = False
            yield batch

        search_range = search_range.starting(
            shift(end, -MICROSECOND) if search_range.direction is FORWARDS else start
        )
        number += search_range.direction.sign
        if is_empty_period and not search_range.is_empty:
            following = first_fire(base._batches(search_range))
            if following is None:
                return
            number = number_at(to_datetime(following, tz), per)
