"""Ranges of real time, each as a pair of instants."""

from collections.abc import Iterable

from cronfp.core.times.instants import Instant


def merge_ranges(ranges: Iterable[tuple[Instant, Instant]]) -> list[tuple[Instant, Instant]]:
    """Sort some ranges, and join those that overlap or touch.

    >>> merge_ranges([(5, 9), (1, 2), (6, 7)])
    [(1, 2), (5, 9)]
    """
    merged: list[tuple[Instant, Instant]] = []
    for first, last in sorted(ranges):
        if merged and first <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(last, merged[-1][1])
        else:
            merged.append((first, last))
    return merged
