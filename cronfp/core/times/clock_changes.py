"""Find where a zone's clock skips or repeats some wall times.

A `tzinfo` can't list its changes, so it is asked for its offset on either side of a day. No zone
has had two changes within three days of each other.
"""

from bisect import bisect_left
from datetime import MINYEAR, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import NamedTuple

from cronfp.core.times.days import month_lengths
from cronfp.core.times.directions import FORWARDS, Direction
from cronfp.core.times.durations import MICROSECOND, ONE_DAY, ONE_HOUR, ONE_SECOND
from cronfp.core.times.instants import Instant, instant

LONGEST_SHIFT = timedelta(hours=3)
"""A clock that moves further has dropped a day or been corrected: it is not daylight saving."""

STANDING_YEARS = range(2040, 2047)
"""Years in which each zone follows its permanent rule, for answers that don't depend on today."""

_EVENING_BEFORE = timedelta(hours=-4)
_TWO_DAYS = 2 * ONE_DAY
_HOURS_SEARCHED = 5 * 24


class Change(NamedTuple):
    """The wall times `start <= t < end` are repeated if the clock goes `back`, and else skipped."""

    start: datetime
    end: datetime
    back: bool

    @property
    def at(self) -> Instant:
        """Return the instant at which the clock is moved."""
        repeated = self.end - self.start if self.back else timedelta(0)
        return instant(self.end) - repeated

    @property
    def settles(self) -> datetime:
        """Return the wall time from which on no fire can have been moved out of the gap."""
        return self.end + (self.end - self.start)

    @property
    def catches_up(self) -> bool:
        """Return whether the fixed times that it skips fire at its end."""
        return not self.back and self.end - self.start <= LONGEST_SHIFT


def change_touching(midnight: datetime) -> Change | None:
    """Return the change that affects the day starting at `midnight`, or None on an ordinary day."""
    tz = midnight.tzinfo
    if tz is None:
        return None
    try:
        before = tz.utcoffset(midnight + _EVENING_BEFORE)
        # The second test is the exact one. The first is far cheaper, and settles most days.
        if before == tz.utcoffset(midnight + _TWO_DAYS):
            return None
        if before == tz.utcoffset((midnight + ONE_DAY).replace(fold=1)):
            return None
    except OverflowError:
        return None
    start, end, back = _first_change_after(midnight.replace(tzinfo=None) - _TWO_DAYS, tz)
    return Change(start.replace(tzinfo=tz), end.replace(tzinfo=tz), back)


@lru_cache(maxsize=256)
def _first_change_after(origin: datetime, tz: tzinfo) -> Change:
    """Find the next change by bisection. `origin` is in UTC, and the result is naive."""

    def offset_after(length: timedelta) -> timedelta:
        utc = (origin + length).replace(tzinfo=tz)
        return tz.fromutc(utc) - utc

    def units_to_the_change(unit: timedelta, most: int) -> int:
        return bisect_left(range(most), True, key=lambda n: offset_after(n * unit) != before)

    before = offset_after(timedelta(0))
    wait = units_to_the_change(ONE_HOUR, _HOURS_SEARCHED) * ONE_HOUR
    if offset_after(wait - ONE_SECOND) != before:  # nearly all are on the hour
        wait = units_to_the_change(ONE_SECOND, wait // ONE_SECOND) * ONE_SECOND
    after = offset_after(wait)
    utc = origin + wait
    return Change(utc + min(before, after), utc + max(before, after), back=after < before)


def midnight_of(time: datetime) -> datetime:
    """Return 00:00 on the same date, even if the clock skips that time."""
    return datetime(time.year, time.month, time.day, 0, 0, 0, 0, time.tzinfo)


def end_of_day(time: datetime, direction: Direction) -> Instant:
    """Return the first instant beyond a time that has another date or another UTC offset."""
    midnight = midnight_of(time)
    at = instant(time)
    gone = time - midnight
    edges = [at - gone, at - gone + ONE_DAY]
    if change := change_touching(midnight):
        edges.append(change.at)
    if direction is FORWARDS:
        return min(edge for edge in edges if edge > at)
    return max(edge for edge in edges if edge <= at) - MICROSECOND


@lru_cache(maxsize=256)
def changes_in(tz: tzinfo, year: int) -> tuple[Change, ...]:
    """Return the clock changes of a year, in order."""
    new_year = datetime(year, 1, 1, tzinfo=tz)
    midnights = (new_year + day * ONE_DAY for day in range(sum(month_lengths(year))))
    changes = filter(None, map(change_touching, midnights))
    return tuple(dict.fromkeys(changes))


@lru_cache(maxsize=256)
def hours_that_change(tz: tzinfo) -> frozenset[int]:
    """Return the hours of the day that a zone's permanent rule partly skips or repeats."""
    hours = set()
    for year in STANDING_YEARS:
        for start, end, _ in changes_in(tz, year):
            seconds = range(0, (end - start) // ONE_SECOND, 60)
            hours.update({(start + second * ONE_SECOND).hour for second in seconds})
    return frozenset(hours)


def change_over(wall: datetime) -> Change | None:
    """Return the change that skips or repeats a wall time, if one does."""
    change = change_touching(midnight_of(wall))
    if change and change.start <= wall < change.end:
        return change
    return None


def skip_gap(wall: datetime) -> datetime:
    """Return a wall time, or the end of the gap if a clock change skips it."""
    change = change_over(wall)
    if change and not change.back:
        return change.end
    return wall


def gap_just_before(time: datetime) -> Change | None:
    """Return the gap that ended less than its own length ago. Its fires may have moved here."""
    change = change_touching(midnight_of(time))
    if change and not change.back and change.end <= time < change.settles:
        return change
    return None


def gap_ending_at(time: datetime) -> Change | None:
    """Return the gap that ends at a time. Its fires may have moved there."""
    if time.tzinfo is None or time.year == MINYEAR:
        return None
    change = change_over(time - ONE_SECOND)
    if change and not change.back and change.end == time:
        return change
    return None
