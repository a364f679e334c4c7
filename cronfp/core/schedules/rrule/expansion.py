"""Expand a rule into wall times: periods -> days -> times -> positions.

No stage looks back to the start of the rule, so a seek takes the same time at any age.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from functools import cached_property
from itertools import groupby, repeat
from math import gcd

from cronfp.core.schedules.rrule.days import days_of
from cronfp.core.schedules.rrule.parts import Frequency, Rule
from cronfp.core.schedules.rrule.periods import periods_of
from cronfp.core.schedules.rrule.times import Timetable, places_in
from cronfp.core.schedules.walk import Day, Times
from cronfp.core.times.clock_changes import midnight_of
from cronfp.core.times.directions import FORWARDS, Direction

_DAYS_IN_400_YEARS = 146_097


class Expansion:
    """A rule, with its missing parts filled in from `start`, which is a naive wall time."""

    def __init__(self, rule: Rule, start: datetime) -> None:
        self.rule = rule
        self.start = start
        self.days = days_of(rule, start)
        self.timetable = Timetable(rule, start)
        self._periods = periods_of(rule, self.days)
        is_longer_than_a_day = rule.freq > Frequency.DAILY
        self._stride = rule.interval if is_longer_than_a_day else 1
        self.picks_among_days = is_longer_than_a_day and bool(rule.bysetpos)
        self._positions: dict[int, list[tuple[int, Times]]] = {}

    def wall_times(self, today: datetime, direction: Direction) -> Iterator[Day]:
        """Yield the days from the period that holds today on, ignoring the rule's start and end."""
        if not (self.days.ever and self.timetable.has_any):
            return
        midnight = time(tzinfo=today.tzinfo)
        empty_periods = 0
        for number in self._kept_periods(today, direction):
            empty_periods += 1
            first, distances = self._periods.days_in(number)
            for distance, times in self._times_on(first, distances, direction):
                empty_periods = 0
                day = date.fromordinal(first + distance.days)
                yield datetime.combine(day, midnight), times
            if empty_periods and empty_periods > self._periods_in_a_cycle:
                return

    def periods_since_the_last_kept(self, day: date) -> int:
        """Count the periods from the last that `INTERVAL` keeps to a day. 0 means kept."""
        return (self._periods.number_of(day) - self._periods.number_of(self.start)) % self._stride

    def _kept_periods(self, today: date, direction: Direction) -> range:
        last_kept = self._periods.number_of(today) - self.periods_since_the_last_kept(today)
        if direction is FORWARDS:
            first = max(last_kept, self._periods.number_of(self.start))
            return range(first, self._periods.number_of(date.max) + 1, self._stride)
        return range(last_kept, self._periods.number_of(self.start) - 1, -self._stride)

    def _times_on(
        self, first: int, distances: Sequence[timedelta], direction: Direction
    ) -> Iterable[tuple[timedelta, Times]]:
        """Return each day of a period that has any times, with those times, in the order met."""
        if self.picks_among_days:
            picked = direction.ordered(self._at_positions(len(distances)))
            return [(distances[place], direction.ordered(times)) for place, times in picked]
        if self.timetable.is_the_same_each_day:
            return zip(
                direction.ordered(distances),
                repeat(direction.ordered(self.timetable.of_a_whole_day)),
            )
        days = (
            (each, self.timetable.on(first + each.days)) for each in direction.ordered(distances)
        )
        return ((distance, direction.ordered(times)) for distance, times in days if times)

    def _at_positions(self, days: int) -> list[tuple[int, Times]]:
        """Return which of a period's days `BYSETPOS` picks, and which times on each."""
        if days not in self._positions:
            times = self.timetable.of_a_whole_day
            places = places_in(days * len(times), self.rule.bysetpos)
            self._positions[days] = [
                (day, tuple(times[place % len(times)] for place in some))
                for day, some in groupby(places, lambda place: place // len(times))
            ]
        return self._positions[days]

    @cached_property
    def _periods_in_a_cycle(self) -> int:
        """Return after how many kept periods the rule and the calendar repeat together."""
        interval = self.rule.interval
        periods = self._periods.in_400_years
        if self.rule.freq > Frequency.DAILY:
            return periods // gcd(interval, periods)
        slots = _DAYS_IN_400_YEARS * self.timetable.slots_a_day
        return periods * interval // gcd(interval, slots)

    def _from_the_start(self) -> Iterator[Day]:
        return from_wall(self.wall_times(self.start, FORWARDS), self.start, FORWARDS)

    @cached_property
    def ever(self) -> bool:
        """Return whether the rule has any time, ignoring its end."""
        return any(self._from_the_start())

    @cached_property
    def last_counted(self) -> datetime | None:
        """Return the wall time at which `COUNT` runs out, or None if it doesn't."""
        left = self.rule.count
        if left is None:
            return None
        for midnight, times in self._from_the_start():
            if left <= len(times):
                return midnight + times[left - 1]
            left -= len(times)
        return None


def from_wall(days: Iterator[Day], first: datetime, direction: Direction) -> Iterator[Day]:
    """Yield the wall times from `first` on, which is in their zone."""
    for midnight, times in days:
        rest = times[direction.count_before(first - midnight, times) :]
        if rest:
            yield midnight, rest
            break
    yield from days


def through_wall(days: Iterator[Day], last: datetime, direction: Direction) -> Iterator[Day]:
    """Yield the wall times up to and including `last`, which is in their zone."""
    last_midnight = midnight_of(last)
    for midnight, times in days:
        if midnight == last_midnight:
            limit = last - midnight + direction.sign * timedelta.resolution
            if kept := times[: direction.count_before(limit, times)]:
                yield midnight, kept
        if direction.has_reached(midnight.toordinal(), last_midnight.toordinal()):
            return
        yield midnight, times
