"""Claims: the ranges of time whose fires have been processed, and so must not fire again.

They only matter after the clock has gone back, because otherwise no fire comes twice.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence

from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant
from cronfp.core.times.ranges import merge_ranges

TimeRange = tuple[Instant, Instant]
"""A range of time that includes both its ends."""

Claims = Sequence[TimeRange]
"""Ranges whose fires have been processed. They are sorted and do not overlap."""


def without(whole: TimeRange, holes: Iterable[TimeRange]) -> Iterator[TimeRange]:
    """Yield the parts of a range that lie outside some others."""
    start, end = whole
    for first, last in merge_ranges(holes):
        if start < first and start <= end:
            yield start, min(first - MICROSECOND, end)
        start = max(start, last + MICROSECOND)
    if start <= end:
        yield start, end


def is_claimed(claims: Claims, at: Instant) -> bool:
    """Return whether an instant lies in a claim."""
    index = bisect_right(claims, (at, Instant.max))
    return index > 0 and at <= claims[index - 1][1]
