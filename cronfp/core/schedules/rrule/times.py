"""Work out the times of day that a rule has.

A daily or shorter rule divides time into slots: days, hours, minutes or seconds. `INTERVAL` keeps
every n-th slot. Which of a day's slots are kept depends on where in that count the day begins,
which is its phase.
"""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from functools import cached_property
from math import gcd

from toolz import groupby

from cronfp.core.schedules.rrule.parts import Frequency, Rule
from cronfp.core.schedules.search import Cost, count_work
from cronfp.core.schedules.walk import Times, times_of_day
from cronfp.core.times.clock_changes import midnight_of
from cronfp.core.times.durations import ONE_DAY, ONE_HOUR, ONE_MINUTE, ONE_SECOND

_SLOTS = {
    Frequency.SECONDLY: ONE_SECOND,
    Frequency.MINUTELY: ONE_MINUTE,
    Frequency.HOURLY: ONE_HOUR,
}


def places_in(size: int, positions: Iterable[int]) -> Sequence[int]:
    """Return the indexes that `BYSETPOS` picks from a set, in order.

    >>> places_in(5, [-1, 2, 9])
    [1, 4]
    """
    indexes = {position - 1 if position > 0 else size + position for position in positions}
    return sorted(index for index in indexes if 0 <= index < size)


class Timetable:
    """A rule's times, on any day that it allows."""

    def __init__(self, rule: Rule, start: datetime) -> None:
        def values(given: Sequence[int], own: int, size: int, unit: Frequency) -> tuple[int, ...]:
            if given:
                return tuple(value for value in given if value < size)
            return tuple(range(size)) if rule.freq <= unit else (own,)

        self.seconds = values(rule.bysecond, start.second, 60, Frequency.SECONDLY)
        self.minutes = values(rule.byminute, start.minute, 60, Frequency.MINUTELY)
        self.hours = values(rule.byhour, start.hour, 24, Frequency.HOURLY)
        self.slot = _SLOTS.get(rule.freq, ONE_DAY)
        is_by_slot = rule.freq <= Frequency.DAILY
        self._interval = rule.interval if is_by_slot else 1
        self.is_the_same_each_day = self._interval == 1
        self._positions = rule.bysetpos if is_by_slot else ()
        self.slots_a_day = ONE_DAY // self.slot
        into_its_day = (start - midnight_of(start)) // self.slot
        self._first_slot = start.toordinal() * self.slots_a_day + into_its_day

    @property
    def most_in_a_whole_day(self) -> int:
        """Return a bound on how many times any day has."""
        return len(self.seconds) * len(self.minutes) * len(self.hours)

    @property
    def most_in_kept_slots(self) -> int:
        """Return another bound, which is the lower one if `INTERVAL` leaves out many slots."""
        return (self.slots_a_day // self._interval + 1) * (self.slot // ONE_SECOND)

    @cached_property
    def of_a_whole_day(self) -> Times:
        """Return the times of a day on which every slot is kept."""
        times = times_of_day(self.seconds, self.minutes, self.hours)
        if not self._positions:
            return times
        count_work(len(times) * Cost.TIME_OF_A_RULE * (1 + len(self._positions) / 8))
        slots = groupby(self._slot_of, times).values()
        return tuple(
            slot[place] for slot in slots for place in places_in(len(slot), self._positions)
        )

    def _slot_of(self, time: timedelta) -> int:
        return time // self.slot

    @cached_property
    def _by_phase(self) -> dict[int, Times]:
        if self.is_the_same_each_day:
            return {0: self.of_a_whole_day} if self.of_a_whole_day else {}
        count_work(len(self.of_a_whole_day) * 2 * Cost.TIME_OF_A_RULE)
        groups = groupby(lambda time: self._slot_of(time) % self._interval, self.of_a_whole_day)
        return {phase: tuple(times) for phase, times in groups.items()}

    def on(self, ordinal: int) -> Times:
        """Return the times of the day that has this `toordinal()`. There may be none."""
        phase = (self._first_slot - ordinal * self.slots_a_day) % self._interval
        return self._by_phase.get(phase, ())

    @cached_property
    def has_any(self) -> bool:
        """Return whether any day's phase has a time."""
        step = gcd(self._interval, self.slots_a_day)
        return any((phase - self._first_slot) % step == 0 for phase in self._by_phase)
