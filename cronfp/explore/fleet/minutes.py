"""Represent the minutes in which DAGs run as the bits of integers.

Moving a schedule is then a shift and an overlap is an AND, so neither runs Python code per fire.
"""

from collections.abc import Hashable, Sequence
from datetime import datetime
from functools import cache

from toolz import sliding_window, unique

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.dags.timeline import sharing_key
from cronfp.core.schedules.batches import by_day, flatten, spacing_of
from cronfp.core.schedules.origins import Spacing
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.times.durations import MICROSECOND, ONE_DAY, ONE_MINUTE
from cronfp.core.times.instants import instant
from cronfp.explore.fleet.concurrency import Durations, duration_of

MINUTES_A_DAY = 24 * 60
_WHOLE_DAY = (1 << MINUTES_A_DAY) - 1
_MINUTE = ONE_MINUTE // MICROSECOND

BusyMinutes = list[int]
"""For each 24 hours of a window, and one more on either side, the minutes in which a DAG runs."""


class BusyMinutesBuilder:
    """Works out the busy minutes of DAGs in one window."""

    def __init__(self, start: datetime, end: datetime, durations: Durations) -> None:
        self._search_range = SearchRange.over(start, instant(end))
        self._first_minute = (instant(start) - ONE_DAY) // ONE_MINUTE
        self._length = max(0, (instant(end) - instant(start)) // ONE_DAY) + 3
        self._duration_of = duration_of(durations)
        self._durations_vary = callable(durations)
        self._spacings: dict[Hashable, list[Spacing]] = {}
        self._covered = cache(_minutes_covered)

    def of(self, dag: DagDefinition, schedule: Schedule) -> BusyMinutes:
        """Return the busy minutes of a DAG with some schedule."""
        busy = [0] * self._length
        longest = self._length * ONE_DAY
        if self._durations_vary:
            for fire in flatten(schedule._batches(self._search_range)):
                took = min(self._duration_of(dag, fire), longest)
                self._enter(busy, Spacing(instant(fire) // MICROSECOND, (0,)), took // MICROSECOND)
        else:
            takes = min(self._duration_of(dag, self._search_range.start), longest) // MICROSECOND
            for spacing in self._spacings_of(schedule):
                self._enter(busy, spacing, takes)
        for day in range(self._length - 1):
            busy[day + 1] |= busy[day] >> MINUTES_A_DAY
        return [minutes & _WHOLE_DAY for minutes in busy]

    def _spacings_of(self, schedule: Schedule) -> list[Spacing]:
        key = sharing_key(schedule)
        if key not in self._spacings:
            self._spacings[key] = list(
                map(spacing_of, by_day(schedule._batches(self._search_range)))
            )
        return self._spacings[key]

    def _enter(self, busy: BusyMinutes, starts: Spacing, took: int) -> None:
        minute, into_it = divmod(starts.zero + starts.offsets[0], _MINUTE)
        day, minute_of_day = divmod(minute - self._first_minute, MINUTES_A_DAY)
        busy[day] |= self._covered(starts.offsets, into_it, took) << minute_of_day


def _minutes_covered(offsets: Sequence[int], into_it: int, took: int) -> int:
    """Return the minutes that runs cover. The first starts `into_it` microseconds into minute 0."""
    minutes = 0
    for offset in offsets:
        start = offset - offsets[0] + into_it
        first = start // _MINUTE
        last = (start + max(took, 1) - 1) // _MINUTE
        minutes |= (2 << last) - (1 << first)
    return minutes


def condensed(all_busy: Sequence[BusyMinutes], margin: int) -> tuple[list[int], int]:
    """Pack each DAG's days into one bit set, leaving out repeated days.

    Each day has a margin of its neighbours' minutes, for a shift to draw on. The second result has
    the minutes that are in no margin.
    """
    width = MINUTES_A_DAY + 2 * margin
    padded = [_with_margins(busy, margin) for busy in all_busy]
    distinct_days = list(unique(zip(*padded, strict=True)))
    sets = [_end_to_end(days, width) for days in zip(*distinct_days, strict=True)]
    return sets, _end_to_end([_WHOLE_DAY << margin] * len(distinct_days), width)


def _with_margins(busy: BusyMinutes, margin: int) -> list[int]:
    early = (1 << margin) - 1
    return [
        before >> (MINUTES_A_DAY - margin)
        | day << margin
        | (after & early) << (margin + MINUTES_A_DAY)
        for before, day, after in sliding_window(3, [0, *busy, 0])
    ]


def _end_to_end(days: Sequence[int], width: int) -> int:
    return sum(minutes << (place * width) for place, minutes in enumerate(days))


class Load:
    """How many DAGs run in each minute."""

    def __init__(self) -> None:
        self.levels: list[int] = []
        """Item `k` is the set of minutes in which more than `k` run."""

    def add(self, minutes: int) -> None:
        """Count one more DAG in each of some minutes."""
        for level, busy in enumerate(self.levels):
            self.levels[level] = busy | minutes
            minutes &= busy
        if minutes:
            self.levels.append(minutes)

    def take(self, minutes: int) -> None:
        """Count one DAG fewer in each of some minutes."""
        for level in reversed(range(len(self.levels))):
            lowered = self.levels[level] & minutes
            self.levels[level] ^= lowered
            minutes ^= lowered
