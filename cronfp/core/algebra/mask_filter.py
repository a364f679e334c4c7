"""Test a schedule's fires against masks, a day at a time.

Each day uses the cheapest test that settles it: the cached result for a similar day, a count of
each mask's fires, or a comparison of the fires themselves.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple

from toolz import partition_all

from cronfp.core.algebra.combination import (
    cost_of_starting,
    expressions_and_masks_in,
    has_operator,
    nodes,
)
from cronfp.core.algebra.union import any_of, parts_of
from cronfp.core.schedules.batches import (
    Batch,
    cost_of,
    cut_at_a_gap,
    first_of,
    flatten,
    last_of,
    listed,
    size,
    spacing_of,
)
from cronfp.core.schedules.events.cover import Cover
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.origins import READY_MADE, Elapsed, Spacing
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.search import Cost, Search
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.times.clock_changes import (
    change_over,
    change_touching,
    gap_just_before,
    midnight_of,
)
from cronfp.core.times.days import Days
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import floor, instant, time_at, to_datetime
from cronfp.core.times.zones import identity, zone_of

_FEW = 3
_MOST_COSTLY_FIRES = 512
"""How many fires are tested at a time, if each is expensive to compute."""


class Test(NamedTuple):
    """A mask, and whether a fire is wanted where it matches or where it doesn't."""

    mask: Schedule
    is_wanted: bool


class _Matches(NamedTuple):
    """Where a mask matches: in each slot of `length` from `start` that holds one of its fires."""

    start: int
    length: int
    fires: tuple[Spacing, ...]


class _Same:
    """A cache key that compares by identity, which is faster than comparing contents."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Same) and other.value is self.value


@dataclass(eq=False)
class MaskFilter:
    """Keeps the fires at which none of `excluded` matches, and all of `required` do.

    A mask with no zone runs in the zone of the search range.
    """

    base: Schedule
    excluded: Sequence[Schedule]
    required: Sequence[Schedule]

    @cached_property
    def _tests(self) -> list[Test]:
        tests = [Test(mask, is_wanted=True) for mask in self.required]
        if self.excluded:
            tests.append(Test(any_of(self.excluded), is_wanted=False))
        return tests

    @cached_property
    def _all_days(self) -> set[Days]:
        return {cron._days for mask, _ in self._tests for cron in expressions_and_masks_in(mask)}

    @cached_property
    def _cost_of_asking(self) -> float:
        parts = (part for mask, _ in self._tests for part in mask._alternatives())
        return sum(map(cost_of_starting, parts))

    def mask_matches(
        self, mask: Schedule, fire: datetime, tz: tzinfo | None, search: Search | None = None
    ) -> bool:
        """Return whether a mask matches a fire.

        One moved by a clock change also matches by its wall time.
        """
        if mask._matches(to_datetime(fire, zone_of(mask.tz) or tz), search):
            return True
        if not gap_just_before(fire):
            return False
        skipped = filter(change_over, self.base._intended(fire))
        return any(_allows_without_zone(mask, wall, tz) for wall in skipped)

    def filter_days(self, search_range: SearchRange) -> Iterator[tuple[datetime, Batch | None]]:
        """Yield a time in each day that `base` has in a range, and that day's fires that pass."""
        tz = search_range.start.tzinfo
        are_days_alike = all(is_cron_in(mask, tz) for mask, _ in self._tests)
        for day in search_range.days_of(_grouped(self.base._batches(search_range))):
            origin, _ = day
            time = first_of(day)
            is_plain_day = isinstance(origin, datetime) and origin.tzinfo is tz
            if are_days_alike and is_plain_day and not change_touching(midnight_of(time)):
                yield time, self._as_on_like_days(midnight_of(time), day[1], search_range)
                continue
            for piece, may_have_moved in cut_at_a_gap(day, search_range.direction):
                if may_have_moved:
                    yield time, self._one_by_one(piece, search_range)
                else:
                    yield from ((time, kept) for kept in self._filter_batch(piece, search_range))

    def _as_on_like_days(
        self, midnight: datetime, times: Any, search_range: SearchRange
    ) -> Batch | None:
        """Filter an ordinary day through the cache.

        Its key is which of the masks' day fields match.
        """

        def times_kept() -> tuple[timedelta, ...]:
            kept = filter(None, self._filter_batch((midnight, times), search_range))
            kept_times = tuple(fire - midnight for fire in flatten(kept))
            search_range.count_work(len(kept_times) * Cost.COMPARED_FIRE, midnight)
            return kept_times

        assert search_range.search
        search_range.count_work(len(self._all_days) * Cost.COUNTED_DAY, midnight)
        key = self, _Same(times), tuple(midnight in days for days in self._all_days)
        kept = search_range.search.recall(key, len(times), times_kept)
        return (midnight, kept) if kept else None

    def _filter_batch(self, batch: Batch, search_range: SearchRange) -> Iterator[Batch | None]:
        origin, keys = batch
        if len(keys) <= _FEW:
            yield self._one_by_one(batch, search_range)
            return
        search_range.count_work(self._cost_of_asking, batch)
        answers = [
            (test, _answer_throughout(test.mask, batch, search_range)) for test in self._tests
        ]
        undecided = [test for test, answer in answers if answer is None]
        if any(answer == (not test.is_wanted) for test, answer in answers):
            yield None
        elif not undecided:
            yield batch
        elif not cost_of(batch):
            yield _compared(batch, undecided, search_range)
        else:
            for some in partition_all(_MOST_COSTLY_FIRES, keys):
                search_range.count_work(self._cost_of_asking, batch)
                yield _compared((origin, some), undecided, search_range)

    def _one_by_one(self, batch: Batch, search_range: SearchRange) -> Batch | None:
        origin, keys = batch
        search_range.count_work(self._cost_of_asking + len(keys) * Cost.FILTERED_DAY, batch)
        kept = tuple(key for key in keys if self._keeps(origin + key, search_range))
        return (origin, kept) if kept else None

    def _keeps(self, fire: datetime, search_range: SearchRange) -> bool:
        tz = search_range.start.tzinfo
        return all(
            self.mask_matches(mask, fire, tz, search_range.search) == is_wanted
            for mask, is_wanted in self._tests
        )


def is_cron_in(schedule: Schedule, tz: tzinfo | None) -> bool:
    """Return whether a schedule is only cron expressions in one zone, joined by operators."""
    for node in nodes(schedule):
        if not (isinstance(node, CronExpression) or has_operator(node)):
            return False
        if node.tz is not None and identity(zone_of(node.tz)) != identity(tz):
            return False
    return True


def _allows_without_zone(mask: Schedule, wall: datetime, tz: tzinfo | None) -> bool:
    """Return whether a mask in the same zone would match a wall time, were it not skipped."""
    for part in parts_of(mask):
        if identity(zone_of(part.tz) or tz) == identity(wall.tzinfo):
            zoneless = part._without_zone()
            if zoneless and zoneless._matches(wall.replace(tzinfo=None)):
                return True
    return False


def _slots_over(mask: Schedule, batch: Batch, search_range: SearchRange) -> SearchRange:
    """Return the range of the mask's whole minutes or seconds that hold a batch's fires."""
    tz = zone_of(mask.tz) or search_range.start.tzinfo
    ends = sorted([instant(first_of(batch)), instant(last_of(batch))])
    first, last = (floor(time_at(end, tz), mask._resolution) for end in ends)
    return SearchRange.over(first, instant(last) + mask._resolution, search_range.search)


def _answer_throughout(mask: Schedule, batch: Batch, search_range: SearchRange) -> bool | None:
    """Return whether a mask matches always or never during a batch, or None if neither.

    It only counts, so an excluded day is settled quickly however many fires it has.
    """
    for part in parts_of(mask):
        if not isinstance(part, CronExpression | Cover) or part._resolution != mask._resolution:
            return None
    search_range.count_work(Cost.START, batch)
    slots = _slots_over(mask, batch, search_range)
    matching = size(mask._batches(slots))
    if matching == 0:
        return False
    if matching == (slots.end - instant(slots.start)) // mask._resolution:
        return True
    return None


def _compared(batch: Batch, tests: Iterable[Test], search_range: SearchRange) -> Batch | None:
    """Filter a batch by comparing its fires with those of the masks."""
    search_range.count_work(cost_of(batch) + _cost_of_listing(batch), batch)
    zero, offsets = spacing_of(batch)
    for mask, is_wanted in tests:
        matches = tuple(
            _matches_of(part, batch, zero, search_range) for part in mask._alternatives()
        )
        theirs = [spacing.offsets for each in matches for spacing in each.fires]
        offsets = search_range.remembered(
            _passing, offsets, matches, is_wanted, over=[offsets, *theirs]
        )
    return (Elapsed(zero, first_of(batch).tzinfo), offsets) if offsets else None


def _cost_of_listing(batch: Batch) -> float:
    """Return the cost of converting a day's times to numbers. A range needs no converting."""
    _, keys = batch
    return 0 if isinstance(keys, range) else len(keys) * 2 * Cost.RECOGNISED_FIRE


def _matches_of(mask: Schedule, batch: Batch, zero: int, search_range: SearchRange) -> _Matches:
    """Return where a mask matches during a batch, measured from `zero`."""
    search_range.count_work(2 * Cost.START, batch)
    slots = _slots_over(mask, batch, search_range)
    fires = []
    for theirs in mask._batches(slots):
        search_range.count_work(
            Cost.SKIPPED_DAY + cost_of(theirs) + _cost_of_listing(theirs), theirs
        )
        spacing = spacing_of(theirs)
        fires.append(Spacing(spacing.zero - zero, spacing.offsets))
    first_slot = instant(slots.start) + MICROSECOND
    return _Matches(first_slot // MICROSECOND - zero, mask._resolution // MICROSECOND, tuple(fires))


def _passing(
    offsets: Sequence[int], matches: Iterable[_Matches], is_wanted: bool
) -> tuple[int, ...]:
    matched: set[int] = set()
    for start, length, fires in matches:
        if fires:
            slots = {(zero + own - start) // length for zero, some in fires for own in some}
            matched.update(at for at in offsets if (at - start) // length in slots)
    return tuple(at for at in offsets if (at in matched) == is_wanted)


def _grouped(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Yield the same batches, with single fires grouped by day and zone."""

    def day_if_single(batch: Batch) -> object:
        origin, keys = batch
        if origin is READY_MADE and len(keys) == 1:
            return keys[0].date(), id(keys[0].tzinfo)
        return None

    for day, group in groupby(batches, day_if_single):
        if day:
            yield from map(listed, partition_all(_MOST_COSTLY_FIRES, flatten(group)))
        else:
            yield from group
