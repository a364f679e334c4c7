"""Count a schedule's fires from a start, as `every` and `first` must.

That takes longer each year. So a schedule for which it would one day pass the search limit is
refused when it is built.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from itertools import chain, islice
from math import inf
from typing import NamedTuple

from cronfp.core.errors import CronError
from cronfp.core.schedules.anchors import in_zone_of
from cronfp.core.schedules.batches import Batch, count_before, first_of, size
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.search import (
    MOST_WORK,
    Cost,
    Search,
    SearchLimit,
    count_work,
    counted_by,
)
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.times.directions import FORWARDS
from cronfp.core.times.durations import MICROSECOND, ONE_DAY
from cronfp.core.times.instants import Instant, instant, shift
from cronfp.core.times.zones import zone_of

_YEAR = 365 * ONE_DAY
_YEARS_TO_LAST = 51
_MUST_LAST_UNTIL = 2080
"""A schedule that counts from long ago must still work in this year."""
_MOST_COUNTING = 0.88 * MOST_WORK

_MOST_SAMPLING = 0.45 * MOST_WORK

_IS_STORED = ContextVar("is_stored", default=False)


class _Sample(NamedTuple):
    at: Instant
    work: float
    fires: int


@contextmanager
def as_it_was_stored() -> Iterator[None]:
    """Refuse no count in a block. What an earlier release stored must still open."""
    outer = _IS_STORED.set(True)
    try:
        yield
    finally:
        _IS_STORED.reset(outer)


def count_since(
    base: Schedule, since: datetime, search_range: SearchRange, most: float = inf
) -> tuple[int, Iterator[Batch]]:
    """Count the fires from `since` through a forward range's start, and return those in the range.

    One walk gives both results, so that the work does not double with each count inside another.
    A later call in the same search continues from this one. If the count reaches `most`, it stops,
    and returns only the fire that it stopped at.
    """
    assert search_range.search
    bookmarks = search_range.search.bookmarks
    key = id(base), instant(since), most, search_range.start.tzinfo
    counted_to, passed = bookmarks.get(key, (shift(since, -MICROSECOND), 0))
    limit = instant(search_range.start) + MICROSECOND
    if search_range.has_begun_by(counted_to):
        too_far = search_range._replace(stop=instant(counted_to) + MICROSECOND)
        passed -= size(search_range.counting(Cost.COUNTED_DAY, base._batches(too_far)))
        counted_to = search_range.start
    batches = base._batches(search_range.starting(counted_to))
    for origin, keys in search_range.counting(Cost.COUNTED_DAY, batches):
        count = count_before((origin, keys), limit, FORWARDS)
        if passed + count >= most:
            needed = int(most) - passed
            return int(most), iter([(origin, keys[needed - 1 : needed])])
        passed += count
        if count < len(keys):
            batches = chain([(origin, keys[count:])], batches)
            break
    bookmarks[key] = search_range.start, passed
    return passed, batches


def check_can_count(base: Schedule, since: datetime, method: str, most: float = inf) -> None:
    """Raise a `CronError` if counting up to `most` fires would give up within fifty years."""
    is_cheap = base._is_always_quick or _IS_STORED.get()
    if is_cheap or _work_of_counting(base, since, most) <= _MOST_COUNTING:
        return
    raise CronError(
        f"counting these fires from {since.date()} would one day take too long",
        remedy=(
            f"apply {method}() first, and the masks, unions or jitter after it; "
            "or use every() with per=, or during()"
        ),
    )


def _work_of_counting(base: Schedule, since: datetime, most: float) -> float:
    """Estimate the work of counting for fifty years. The first year fills the caches."""
    zone = zone_of(base.tz) or since.tzinfo or UTC
    start = shift(in_zone_of(datetime.min.replace(tzinfo=zone), since), -MICROSECOND)
    end = instant(start) + max(_YEARS_TO_LAST, _MUST_LAST_UNTIL - since.year) * _YEAR
    search = Search(_MOST_SAMPLING)
    try:
        with counted_by(search):
            samples = list(
                islice(_each_year(base, SearchRange(start, end, FORWARDS, search), most), 3)
            )
    except SearchLimit:
        return inf
    finally:
        count_work(search.spent)
    if len(samples) < 3:
        return search.spent
    _, second, third = samples
    until_the_end = (end - third.at) / (third.at - second.at)
    until_the_last_fire = (most - third.fires) / (third.fires - second.fires)
    return third.work + min(until_the_end, until_the_last_fire) * (third.work - second.work)


def _each_year(base: Schedule, search_range: SearchRange, most: float) -> Iterator[_Sample]:
    """Count up to `most` fires. Yield the totals at the first, and again after each year."""
    assert search_range.search
    fires = 0
    next_sample = Instant.min
    for batch in search_range.counting(Cost.COUNTED_DAY, base._batches(search_range)):
        fires += len(batch[1])
        if fires >= most:
            return
        at = instant(first_of(batch))
        if at >= next_sample:
            yield _Sample(at, search_range.search.spent, fires)
            next_sample = at + _YEAR
