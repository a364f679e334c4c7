"""Finding the places where a zone's clock skips or repeats some wall times."""

from bisect import bisect_left
from datetime import date, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import NamedTuple

from cronfp.core.times.durations import DAY

LONGEST_SHIFT = timedelta(hours=3)
"""A clock that moves further than this has dropped a day or been corrected: it is not daylight saving."""

_LATE_EVENING, _TWO_DAYS = timedelta(hours=-4), 2 * DAY


def is_free_of_changes(midnight: datetime) -> bool:
    """Whether the day that starts here is clear of clock changes: each time on it happens exactly once."""
    tz = midnight.tzinfo
    if tz is None:
        return True
    try:
        offset = tz.utcoffset(midnight + _LATE_EVENING)
        # The last test is the exact one. The first is three times cheaper, and settles all but a few days.
        return offset == tz.utcoffset(midnight + _TWO_DAYS) or offset == tz.utcoffset((midnight + DAY).replace(fold=1))
    except OverflowError:
        return True


class Change(NamedTuple):
    """A clock change: the wall times `start <= t < end` are repeated if `back`, and skipped if not."""

    start: datetime
    end: datetime
    back: bool

    @property
    def catches_up(self) -> bool:
        """Whether fixed times that it skips fire at its end."""
        return not self.back and self.end - self.start <= LONGEST_SHIFT


def change_near(midnight: datetime) -> Change:
    """The change that touches a day, found by halving the five days around it."""
    tz, origin = midnight.tzinfo, midnight - _TWO_DAYS
    assert tz is not None

    def offset(seconds: int) -> timedelta:
        utc = origin + timedelta(0, seconds)
        return tz.fromutc(utc) - utc

    before = offset(0)
    seconds = bisect_left(range(5 * 86400), True, key=lambda s: offset(s) != before)
    utc, after = origin + timedelta(0, seconds), offset(seconds)
    return Change(utc + min(before, after), utc + max(before, after), back=after < before)


def midnight_of(time: datetime) -> datetime:
    """00:00 on the same wall date, whether or not the clock shows it."""
    return datetime(time.year, time.month, time.day, 0, 0, 0, 0, time.tzinfo)


@lru_cache(maxsize=256)
def changes_in(tz: tzinfo, year: int) -> tuple[Change, ...]:
    """The clock changes of a year, in order."""
    days = (datetime(year, 1, 1, tzinfo=tz) + n * DAY for n in range(date(year, 12, 31).timetuple().tm_yday))
    return tuple(dict.fromkeys(change_near(day) for day in days if not is_free_of_changes(day)))


def change_over(wall: datetime) -> Change | None:
    """The change that skips or repeats a wall time, if one does."""
    midnight = midnight_of(wall)
    change = None if is_free_of_changes(midnight) else change_near(midnight)
    return change if change and change.start <= wall < change.end else None


def skip_gap(wall: datetime) -> datetime:
    """When a clock first reaches a wall time: a skipped one becomes the first instant after the gap."""
    change = change_over(wall)
    return change.end if change and not change.back else wall
