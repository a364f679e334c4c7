"""Expand a rule into wall times: periods -> days -> times -> positions.

No stage looks back to the start of the rule, so a seek takes the same time at any age.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from functools import cached_property
from itertools import groupby, repeat
from math import gcd

from cronfp.core.schedules.batches import Batch, by_day, first_fire, listed, skip
from cronfp.core.schedules.rrule.days import days_of, moves_missing_dates
from cronfp.core.schedules.rrule.parts import Frequency, Rule
from cronfp.core.schedules.rrule.periods import periods_of
from cronfp.core.schedules.rrule.times import Timetable, places_in
from cronfp.core.schedules.search import Cost, building, count_work
from cronfp.core.schedules.walk import Day, Times, across, instants, walls_between
from cronfp.core.times.clock_changes import Change, midnight_of
from cronfp.core.times.directions import FORWARDS, Direction
from cronfp.core.times.durations import ONE_DAY
from cronfp.core.times.instants import LAST_INSTANT, Instant, instant

_DAYS_IN_400_YEARS = 146_097
_DAYS_OF_SLACK = 3  # for the start's own day, and for any zone's offset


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
        self._moves_dates = moves_missing_dates(rule)
        self._cost_of_a_day = 0 if self.timetable.is_the_same_each_day else Cost.COUNTED_DAY
        self._last_counted: dict[tzinfo | None, datetime | None] = {}

    def wall_times(self, today: datetime, direction: Direction) -> Iterator[Day]:
        """Yield the days from the period that holds today on, ignoring the rule's start and end."""
        if not ((self.days.ever or self._moves_dates) and self.timetable.has_any):
            return
        midnight = time(tzinfo=today.tzinfo)
        empty_periods = 0
        previous = None
        for number in self._kept_periods(today, direction):
            empty_periods += 1
            first, distances = self._periods.days_in(number)
            count_work(Cost.PERIOD_OF_A_RULE + len(distances) * self._cost_of_a_day)
            for distance, times in self._times_on(first, distances, direction):
                empty_periods = 0
                day = date.fromordinal(first + distance.days)
                if day != previous:  # a date that `SKIP` moves may land on one of the next month
                    yield datetime.combine(day, midnight), times
                previous = day
            if empty_periods and empty_periods > self._periods_in_a_cycle:
                return

    def periods_since_the_last_kept(self, day: date) -> int:
        """Count the periods from the last that `INTERVAL` keeps to a day. 0 means kept."""
        return (self._periods.number_of(day) - self._periods.number_of(self.start)) % self._stride

    def _kept_periods(self, today: date, direction: Direction) -> range:
        last_kept = self._periods.number_of(today) - self.periods_since_the_last_kept(today)
        if self._moves_dates:  # a neighbouring period may move a date into today's
            last_kept -= direction.sign * self._stride
        if direction is FORWARDS:
            first = max(last_kept, self._periods.number_of(self.start))
            return range(first, self._periods.number_of(date.max) + 1, self._stride)
        if last_kept > self._periods.number_of(date.max):
            last_kept -= self._stride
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
            count_work(len(self.rule.bysetpos) * Cost.TIME_OF_A_RULE)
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

    def from_the_start(self, tz: tzinfo | None = None) -> Iterator[Day]:
        """Yield all the rule's wall times, ignoring its end."""
        start = self.start.replace(tzinfo=tz)
        return from_wall(self.wall_times(start, FORWARDS), start, FORWARDS)

    @cached_property
    def ever(self) -> bool:
        """Return whether the rule has any time, ignoring its end."""
        with building():
            return any(self.from_the_start())

    @property
    def begins_at_its_start(self) -> bool:
        """Return whether the rule's first time is its start. It searches only one period."""
        first, distances = self._periods.days_in(self._periods.number_of(self.start))
        midnight = midnight_of(self.start)
        return any(
            first + distance.days == midnight.toordinal() and self.start - midnight in times
            for distance, times in self._times_on(first, distances, FORWARDS)
        )

    def last_counted(self, tz: tzinfo | None) -> datetime | None:
        """Return the fire at which `COUNT` runs out in a zone, or None if it doesn't.

        Two wall times that a clock change merges are one fire, and count once.
        """
        if self.rule.count and tz not in self._last_counted:
            with building():
                days = _counting(self.from_the_start(tz))
                fires = instants(days, as_calendars_do, FORWARDS)
                self._last_counted[tz] = first_fire(skip(fires, self.rule.count - 1))
        return self._last_counted.get(tz)

    @cached_property
    def count_lasts_until(self) -> Instant:
        """Return an instant before which `COUNT` can't run out, without counting anything."""
        assert self.rule.count
        most_a_day = min(self.timetable.most_in_a_whole_day, self.timetable.most_in_kept_slots)
        days = self.rule.count // max(most_a_day, 1) - _DAYS_OF_SLACK
        return min(instant(self.start) + days * ONE_DAY, LAST_INSTANT)

    @property
    def count_runs_out_by(self) -> datetime | None:
        """Return a wall time by which `COUNT` has run out, if that is plain without counting."""
        rule = self.rule
        is_regular = not (rule.bymonth or rule.bymonthday or rule.bysetpos)
        if not (rule.count and is_regular and rule.freq in (Frequency.DAILY, Frequency.WEEKLY)):
            return None
        is_weekly = rule.freq == Frequency.WEEKLY
        periods = rule.count // len(self.days.dow) + 2 if is_weekly else rule.count
        days = periods * rule.interval * (7 if is_weekly or rule.byday else 1)
        return self.start + days * ONE_DAY if days < (datetime.max - self.start).days else None


def _counting(days: Iterable[Day]) -> Iterator[Day]:
    for day in days:
        count_work(Cost.DAY_OF_A_RULE, day[0])
        yield day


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


def as_calendars_do(change: Change, days: Sequence[Day]) -> Iterable[Batch]:
    """Apply a clock change.

    A skipped time moves on by the gap's length, and a repeated one fires once.
    """
    skipped = [] if change.back else walls_between(days, change.start, change.end)
    if not skipped:
        return across(change, days, dst="first")
    length = change.end - change.start
    moved = [midnight + time + length for midnight, times in skipped for time in times]
    there = walls_between(days, change.end, change.settles)
    after_the_gap = {*moved, *(midnight + time for midnight, times in there for time in times)}
    return [
        *walls_between(days, days[0][0], change.start),
        *by_day([listed(sorted(after_the_gap))]),
        *walls_between(days, change.settles, days[-1][0] + ONE_DAY),
    ]
