"""Which fires have been dealt with. A claim is the only thing that keeps a fire from happening.

Claims only matter once the clock has gone back, as no fire comes twice otherwise.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence

from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant

TimeRange = tuple[Instant, Instant]
"""A stretch of time, with both ends included."""

Claims = Sequence[TimeRange]
"""Stretches, in order and apart, whose fires have been dealt with."""


def merge_claims(ranges: Iterable[TimeRange]) -> list[TimeRange]:
    """Any stretches as claims.

    >>> merge_claims([(5, 9), (1, 2), (6, 7)])
    [(1, 2), (5, 9)]
    """
    merged: list[TimeRange] = []
    for first, last in sorted(ranges):
        if merged and first <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(last, merged[-1][1])
        else:
            merged.append((first, last))
    return merged


def without(whole: TimeRange, holes: Iterable[TimeRange]) -> Iterator[TimeRange]:
    """What is left of a stretch once others are cut out of it."""
    start, end = whole
    for first, last in merge_claims(holes):
        if start < first and start <= end:
            yield start, min(first - MICROSECOND, end)
        start = max(start, last + MICROSECOND)
    if start <= end:
        yield start, end


def is_claimed(claims: Claims, at: Instant) -> bool:
    """Whether an instant lies in a claim."""
    index = bisect_right(claims, (at, Instant.max))
    return index > 0 and at <= claims[index - 1][1]
