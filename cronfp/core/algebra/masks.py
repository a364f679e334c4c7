"""`a & b` and `a - b`: keep the fires of one schedule at which others do, or do not, match.

`MaskFilter` does the filtering. The code here skips quickly over days that can have no fire.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from operator import and_, or_

from cronfp.core.algebra.blackouts import end_of_blackout
from cronfp.core.algebra.combination import Derived, expressions_and_masks_in, operand, pattern_of
from cronfp.core.algebra.lasting import as_mask
from cronfp.core.algebra.mask_filter import MaskFilter, is_cron_in
from cronfp.core.algebra.patterns import Pattern, combined, difference, whole_minutes
from cronfp.core.algebra.rare import fires_at_clock_changes, next_chance
from cronfp.core.algebra.union import parts_of
from cronfp.core.schedules.batches import Batch
from cronfp.core.schedules.parse import as_schedule
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.times.directions import Direction
from cronfp.core.times.durations import MICROSECOND, ONE_MINUTE
from cronfp.core.times.instants import instant, time_at, to_datetime

_EMPTY_DAYS_BEFORE_SEEKING = 10
"""After so many days in a row with no fire, a faster way to the next one is tried."""

_LARGEST_PROOF = 5000
"""The limit on expressions, times kinds of day, times kinds of year, for computing a pattern."""


@dataclass(frozen=True, repr=False)
class Masked(Derived):
    """The fires of `base` at which none of `excluded` matches, and all of `required` do."""

    searches = True
    applies_to_any_moment = True
    excluded: tuple[Schedule, ...]
    required: tuple[Schedule, ...]

    @property
    def children(self) -> Sequence[Schedule]:
        return (self.base, *self.excluded, *self.required)

    @cached_property
    def mask_filter(self) -> MaskFilter:
        """Return the filter that tests its fires."""
        return MaskFilter(self.base, [*map(as_mask, self.excluded)], [*map(as_mask, self.required)])

    def _is_finite(self, direction: Direction) -> bool:
        return any(part._is_finite(direction) for part in (self.base, *self.required))

    def _without_zone(self) -> Schedule | None:
        base = self.base._without_zone()
        excluded = _without_zones(self.excluded)
        required = _without_zones(self.required)
        if base and (excluded or required):
            return Masked(base, excluded, required)
        return base

    def pattern(self, year: int) -> Pattern | None:
        found = pattern_of(self.base, year)
        for masks, operation in ((self.excluded, difference), (self.required, and_)):
            for mask in masks:
                covered = _covered_by(mask, year)
                if found is None or covered is None:
                    return None
                found = combined(operation, found, covered)
        return found

    @cached_property
    def is_idle_on_ordinary_days(self) -> bool:
        """Return whether its fields show that, in one zone, it can only fire at a clock change."""
        expressions = expressions_and_masks_in(self)
        kinds_of_day = {cron._days.key for cron in expressions}
        years = _one_year_of_each_kind({cron.year for cron in expressions if cron.year})
        if len(expressions) * len(kinds_of_day) * len(years) > _LARGEST_PROOF:
            return False
        return all(self.pattern(year) == {} for year in years)

    def _find(self, search_range: SearchRange) -> Iterator[Batch]:
        tz = search_range.start.tzinfo
        filtered = self.mask_filter.filter_days(search_range)
        empty_days = 0
        threshold = _EMPTY_DAYS_BEFORE_SEEKING
        while step := next(filtered, None):
            time, kept = step
            if kept:
                empty_days = 0
                threshold = _EMPTY_DAYS_BEFORE_SEEKING
                yield kept
                continue
            empty_days += 1
            if empty_days < threshold:
                continue
            threshold += _EMPTY_DAYS_BEFORE_SEEKING + empty_days // 5
            rest = search_range.starting(
                search_range.direction.back(to_datetime(time, tz), MICROSECOND)
            )
            if self.is_idle_on_ordinary_days and is_cron_in(self, tz):
                yield from fires_at_clock_changes(self.mask_filter, self, rest)
                return
            chance = self._next_chance(rest)
            if chance is None:
                return
            if rest.has_begun_by(chance):
                filtered = self.mask_filter.filter_days(search_range.starting(chance))

    def _next_chance(self, rest: SearchRange) -> datetime | None:
        """Return a time up to which the masks let no fire through, or None if they never will."""
        direction = rest.direction
        first = direction.ahead(rest.start, MICROSECOND)
        blackout = end_of_blackout(self.mask_filter.excluded, first, direction)
        if direction.has_reached(blackout, rest.end):
            return None
        chance = next_chance(self.mask_filter.required, rest)
        last_excluded = time_at(blackout - direction.sign * MICROSECOND, rest.start.tzinfo)
        if chance and direction.has_reached(instant(last_excluded), instant(chance)):
            return last_excluded
        return chance

    def __repr__(self) -> str:
        text = " - ".join(map(operand, (self.base, *self.excluded)))
        if self.excluded and self.required:
            text = f"({text})"
        return " & ".join([text, *map(operand, self.required)])


def _without_zones(masks: Sequence[Schedule]) -> tuple[Schedule, ...]:
    return tuple(filter(None, (mask._without_zone() for mask in masks)))


def _one_year_of_each_kind(year_fields: set[tuple[int, ...]]) -> list[int]:
    """Return one year for each set of year fields that allow it. No field allows the year 1."""
    allowed = list(map(set, year_fields))
    kinds = {tuple(year in some for some in allowed): year for year in {1}.union(*allowed)}
    return list(kinds.values())


def _covered_by(mask: Schedule, year: int) -> Pattern | None:
    """Return the pattern of the seconds at which a mask matches."""
    found: Pattern = {}
    for part in parts_of(mask):
        pattern = pattern_of(part, year)
        if pattern is None:
            return None
        if part._resolution == ONE_MINUTE:
            pattern = whole_minutes(pattern)
        found = combined(or_, found, pattern)
    return found


def masked(base: Schedule, mask: Schedule | str, keeps: bool) -> Schedule:
    """Return `base & mask` if it `keeps`, or else `base - mask`.

    A chain becomes one combination.
    """
    inner = base if isinstance(base, Masked) else Masked(base, (), ())
    mask = as_schedule(mask)
    as_mask(mask)  # raises now what would otherwise be raised at the first fire
    if keeps:
        return Masked(inner.base, inner.excluded, (*inner.required, mask))
    return Masked(inner.base, (*inner.excluded, mask), inner.required)
