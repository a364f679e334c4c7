"""Cover a set of days, or of times of day, with as few expressions as a dialect allows.

Days are cells, as in `algebra.patterns`. Each item of a day field, such as `15` or `FRI#3`, has its
cells. A candidate is an expression with all the items that fit, and a cover is a smallest set of
candidates.
"""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from itertools import combinations
from types import UnionType
from typing import NamedTuple, TypeVar

from toolz import unique

from cronfp.core.algebra.patterns import ALL_CELLS, cells_of, is_subset, members_of, union_of
from cronfp.core.convert.writing import MIDNIGHT, TimesOfDay, written
from cronfp.core.cron.dialect import Dialect
from cronfp.core.fields import in_order
from cronfp.core.times.days import (
    ALL_DATES,
    ALL_MONTHS,
    ALL_WEEKDAYS,
    Days,
    LastDay,
    NearestWeekday,
    NthWeekday,
    Value,
)

K = TypeVar("K", bound=Hashable)
V = TypeVar("V", bound=Hashable)
DayItems = Mapping[Value, int]
"""Some items of a day field, each with its cells."""

_DATE_ITEMS: list[Value] = [
    *ALL_DATES,
    *map(LastDay, range(31)),
    *map(NearestWeekday, ALL_DATES),
    *(NearestWeekday(None, before) for before in range(31)),
]
_WEEKDAY_ITEMS: list[Value] = [
    *ALL_WEEKDAYS,
    *(NthWeekday(day, nth) for day in ALL_WEEKDAYS for nth in (1, 2, 3, 4, 5, None)),
]
_MOST_TRIED_TOGETHER = 60


class _DayFields(NamedTuple):
    dom: tuple[Value, ...] = ALL_DATES
    dow: tuple[Value, ...] = ALL_WEEKDAYS
    either: bool = False

    def all_year(self) -> Days:
        return Days(self.dom, ALL_MONTHS, self.dow, self.either)


@cache
def _cells(
    dom: tuple[Value, ...] = ALL_DATES,
    months: tuple[int, ...] = ALL_MONTHS,
    dow: tuple[Value, ...] = ALL_WEEKDAYS,
) -> int:
    return cells_of(Days(dom, months, dow, either=False))


def _months_touched(cells: int, months: Iterable[int]) -> tuple[int, ...]:
    return tuple(month for month in months if cells & _cells(months=(month,)))


@lru_cache(maxsize=256)
def cover_days(cells: int, dialect: Dialect) -> Sequence[Days] | None:
    """Return the day fields of expressions that together have exactly these cells, if any do."""
    candidates = _candidates(cells, dialect)
    largest = _maximal(candidates)
    if union_of(largest) != cells:
        return None
    most_first = sorted(_fewest(largest, cells), key=int.bit_count, reverse=True)
    chosen = [candidates[covered] for covered in most_first]
    for trimmed in (_without_spare_dates, _without_spare_months):
        for place in reversed(range(len(chosen))):
            others = chosen[:place] + chosen[place + 1 :]
            own_share = cells & ~union_of(map(cells_of, others))
            chosen[place] = trimmed(chosen[place], own_share)
    return chosen


def _candidates(cells: int, dialect: Dialect) -> dict[int, Days]:
    """Return the candidates by the cells that they cover, trying all months and then each."""
    used = _months_touched(cells, ALL_MONTHS)
    candidates: dict[int, Days] = {}
    for months in [used, *((month,) for month in used)]:
        for fields in unique(_fitting(cells, _cells(months=months), dialect)):
            if not (fields.dom and fields.dow):
                continue
            days = fields.all_year()
            all_year = cells_of(days)
            spoilt = _months_touched(all_year & ~cells, used)
            days = replace(days, month=tuple(month for month in used if month not in spoilt))
            covered = all_year & _cells(months=days.month)
            if covered and covered not in candidates and _can_say(dialect, days):
                candidates[covered] = days
    return candidates


def _can_say(dialect: Dialect, days: Days) -> bool:
    return not dialect.abilities.misreads(days) and written(MIDNIGHT, days, dialect) is not None


def _fitting(cells: int, scope: int, dialect: Dialect) -> Iterator[_DayFields]:
    """Yield the widest day fields that have no unwanted cell within `scope`, the simplest first."""
    dates, weekdays = _items_of(dialect)
    unwanted = scope & ~cells

    def fit(items: DayItems, kind: type | UnionType, within: int = ALL_CELLS) -> tuple[Value, ...]:
        of_kind = {item: own for item, own in items.items() if isinstance(item, kind)}
        in_scope = {item: own & scope & within for item, own in of_kind.items()}
        return _needed({item: own for item, own in in_scope.items() if own and not own & unwanted})

    if not unwanted:
        yield _DayFields()
    for kind in (int, object):
        yield _DayFields(dow=fit(weekdays, kind))
    for kind in (int, LastDay, object):
        yield _DayFields(dom=fit(dates, kind))
    for item in fit(weekdays, NthWeekday):
        yield _DayFields(dow=(item,))
    for item, own in dates.items():
        yield _DayFields(dom=fit({item: own}, LastDay | NearestWeekday))
    for kind in (int, object):
        yield _DayFields(fit(dates, kind), fit(weekdays, kind), either=True)

    plain_dates = [own for item, own in dates.items() if not isinstance(item, NearestWeekday)]
    for dow in unique(fit(weekdays, int, within=own) for own in plain_dates):
        if dow:
            for kinds in (int, LastDay, int | LastDay):
                yield _DayFields(fit(dates, kinds, within=_cells(dow=dow)), dow)


@cache
def _items_of(dialect: Dialect) -> tuple[DayItems, DayItems]:
    """Return the items that a dialect allows in each day field, for a full month."""

    def has(fields: _DayFields) -> bool:
        return _can_say(dialect, replace(fields.all_year(), month=(1,)))

    dates = [item for item in _DATE_ITEMS if has(_DayFields(dom=(item,)))]
    weekdays = [item for item in _WEEKDAY_ITEMS if has(_DayFields(dow=(item,)))]
    return (
        {item: _cells(dom=(item,)) for item in dates},
        {item: _cells(dow=(item,)) for item in weekdays},
    )


def _needed(items: DayItems) -> tuple[Value, ...]:
    """Drop the items that add no cell, trying the later ones first."""
    kept = dict(items)
    for item in reversed(list(items)):
        others = union_of(own for other, own in kept.items() if other != item)
        if is_subset(items[item], others):
            del kept[item]
    return in_order(kept)


def _maximal(sets: Collection[int]) -> list[int]:
    """Return the sets that lie within no other."""

    def is_within_another(ours: int) -> bool:
        return any(is_subset(ours, other) for other in sets if other != ours)

    return [ours for ours in sets if not is_within_another(ours)]


def _fewest(candidates: Sequence[int], cells: int) -> Sequence[int]:
    """Choose a small cover. Every choice of up to three is tried, and then it is greedy."""
    for number in (1, 2, 3):
        for chosen in combinations(candidates[:_MOST_TRIED_TOGETHER], number):
            if union_of(chosen) == cells:
                return chosen
    taken: list[int] = []
    while left := cells & ~union_of(taken):
        taken.append(max(candidates, key=lambda candidate: (candidate & left).bit_count()))
    for early in list(taken):  # the later ones may between them cover it
        if is_subset(early, union_of(other for other in taken if other != early)):
            taken.remove(early)
    return taken


def _without_spare_months(days: Days, own_share: int) -> Days:
    return replace(days, month=_months_touched(own_share, days.month))


def _without_spare_dates(days: Days, own_share: int) -> Days:
    if days.either or days.dom == ALL_DATES:
        return days
    shares = {item: _cells(dom=(item,)) & own_share for item in days.dom}
    return replace(days, dom=_needed(shares))


@lru_cache(maxsize=256)
def cover_times(seconds: int) -> list[TimesOfDay]:
    """Return the time fields of expressions that together have exactly these seconds of the day."""
    by_minute_of_day = _grouped(divmod(second, 60) for second in members_of(seconds))
    found = []
    for second, minutes_of_day in _sharing(by_minute_of_day).items():
        times = [divmod(minute, 60) for minute in minutes_of_day]
        by_hour = _sharing(_grouped(times))
        by_minute = _sharing(_grouped((minute, hour) for hour, minute in times))
        if len(by_hour) <= len(by_minute):
            found += [TimesOfDay(second, minutes, hours) for minutes, hours in by_hour.items()]
        else:
            found += [TimesOfDay(second, minutes, hours) for hours, minutes in by_minute.items()]
    return found


def _grouped(pairs: Iterable[tuple[K, V]]) -> dict[K, tuple[V, ...]]:
    """Group the second members of some pairs by their first."""
    found = defaultdict(list)
    for key, member in pairs:
        found[key].append(member)
    return {key: tuple(members) for key, members in found.items()}


def _sharing(values: Mapping[int, K]) -> dict[K, tuple[int, ...]]:
    """Map each distinct value of a mapping to the keys that have it, in order."""
    groups = _grouped((value, key) for key, value in values.items())
    return {value: tuple(sorted(keys)) for value, keys in groups.items()}
