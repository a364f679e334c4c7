"""Measure one schedule, or compare two, in real time."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from toolz import frequencies

from cronfp.core.dags.timeline import common_window
from cronfp.core.schedules.batches import Batch, by_day, spacing_of
from cronfp.core.schedules.parse import as_schedule
from cronfp.core.schedules.queries import between
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant, When, instant
from cronfp.core.times.zones import Zone


class GapStats(NamedTuple):
    """The real time between neighbouring fires.

    `usual` is the most common gap. All three are None if there are fewer than two fires.
    """

    shortest: timedelta | None
    longest: timedelta | None
    usual: timedelta | None


class ScheduleDiff(NamedTuple):
    """The fires that only the new schedule has, and those that only the old one has."""

    added: list[datetime]
    removed: list[datetime]


def gaps(schedule: Schedule | str, start: When, end: When, *, tz: Zone | None = None) -> GapStats:
    """Measure the real time between a schedule's fires in a window.

    Args:
        schedule: A schedule, or its text.
        start: The first moment of the window.
        end: The first moment after it.
        tz: The zone for dates, text without an offset and a schedule without a zone.

    Returns:
        The shortest, the longest and the commonest gap.

    Raises:
        CronError: The schedule or a time can't be read, or a time with no zone is ambiguous.

    >>> print(*gaps("0 9 * * *", "2027-01-01", "2028-01-01", tz="Europe/Madrid"), sep=" | ")
    23:00:00 | 1 day, 1:00:00 | 1 day, 0:00:00
    """
    schedule = as_schedule(schedule)
    first, last = common_window([schedule], start, end, tz)
    counts = _count_gaps(by_day(schedule._batches(SearchRange.over(first, instant(last)))))
    if not counts:
        return GapStats(None, None, None)
    usual = max(sorted(counts), key=counts.__getitem__)
    return GapStats(min(counts) * MICROSECOND, max(counts) * MICROSECOND, usual * MICROSECOND)


def _count_gaps(days: Iterable[Batch]) -> Counter[int]:
    """Count how often each gap occurs, in microseconds. Days that look alike are measured once."""
    gaps_within = lru_cache(maxsize=8)(_gaps_within)
    counts = Counter[int]()
    previous = None
    for zero, offsets in map(spacing_of, days):
        if previous is not None:
            counts[zero + offsets[0] - previous] += 1
        counts.update(gaps_within(offsets))
        previous = zero + offsets[-1]
    return counts


def _gaps_within(offsets: Sequence[int]) -> dict[int, int]:
    return frequencies(after - before for before, after in pairwise(offsets))


def diff(
    old: Schedule | str, new: Schedule | str, start: When, end: When, *, tz: Zone | None = None
) -> ScheduleDiff:
    """Compare two schedules over a window, instant by instant.

    Args:
        old: The schedule before the edit.
        new: The schedule after it.
        start: The first moment of the window.
        end: The first moment after it.
        tz: The zone for dates, text without an offset and schedules without a zone.

    Returns:
        The fires added and the fires removed.

    Raises:
        CronError: The schedule or a time can't be read, or a time with no zone is ambiguous.

    >>> diff("0 9 * * 1-5", "0 9 * * 1-6", "2027-01-01", "2027-01-08")
    ScheduleDiff(added=[datetime.datetime(2027, 1, 2, 9, 0)], removed=[])
    """
    schedules = [as_schedule(old), as_schedule(new)]
    window = common_window(schedules, start, end, tz)
    before, after = (_by_instant(between(schedule, *window)) for schedule in schedules)
    added = [fire for at, fire in after.items() if at not in before]
    removed = [fire for at, fire in before.items() if at not in after]
    return ScheduleDiff(added, removed)


def _by_instant(fires: Iterable[datetime]) -> dict[Instant, datetime]:
    return {instant(fire): fire for fire in fires}
