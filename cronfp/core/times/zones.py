"""Time zones: naming them, and finding the places where their clocks change."""

from bisect import bisect_left
from datetime import date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from types import NoneType
from typing import Any, NamedTuple, overload
from zoneinfo import ZoneInfo, available_timezones

from cronfp.core.errors import CronError, closest, quote

Zone = str | tzinfo

SECOND, MINUTE, DAY = timedelta(seconds=1), timedelta(minutes=1), timedelta(days=1)
LONGEST_SHIFT = timedelta(hours=3)
"""A clock that moves further than this has dropped a day or been corrected: it is not daylight saving."""

_LATE_EVENING, _TWO_DAYS = timedelta(hours=-4), 2 * DAY


@overload
def zone_of(zone: Zone) -> tzinfo: ...
@overload
def zone_of(zone: None) -> None: ...
def zone_of(zone: Zone | None) -> tzinfo | None:
    """The standard library's zone for a name in any letter case, or for a pytz or dateutil zone."""
    if isinstance(zone, KNOWN_ZONES):
        return zone
    if isinstance(zone, str):
        return _named(zone.strip())
    if not isinstance(zone, tzinfo):
        raise CronError(f"{quote(zone)} is not a time zone", remedy="pass a name such as 'Europe/Madrid'")
    # A pytz zone is stuck at one offset under arithmetic, and dateutil's files have no rules after 2037.
    name = str(getattr(zone, "zone", None) or getattr(zone, "_filename", "")).rpartition("zoneinfo/")[2]
    if name.lower() in _names():
        return _named(name)
    offset = zone.utcoffset(None)
    return _Foreign(zone) if offset is None else timezone(offset)


class _Foreign(tzinfo):
    """Any other `tzinfo`, made hashable (dateutil's are not) so that it can be part of a cache key."""

    def __init__(self, zone: tzinfo) -> None:
        self.zone = zone

    def __reduce__(self) -> tuple[Any, ...]:
        return _Foreign, (self.zone,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Foreign) and self.zone == other.zone

    def __hash__(self) -> int:
        return 0

    def __repr__(self) -> str:
        return repr(self.zone)

    def _own(self, time: datetime | None) -> datetime | None:
        return time and time.replace(tzinfo=self.zone)

    def utcoffset(self, time: datetime | None) -> timedelta | None:
        return self.zone.utcoffset(self._own(time))

    def dst(self, time: datetime | None) -> timedelta | None:
        return self.zone.dst(self._own(time))

    def tzname(self, time: datetime | None) -> str | None:
        return self.zone.tzname(self._own(time))

    def fromutc(self, time: datetime) -> datetime:
        return self.zone.fromutc(time.replace(tzinfo=self.zone)).replace(tzinfo=self)


KNOWN_ZONES = (ZoneInfo, timezone, NoneType, _Foreign)
"""The types that `zone_of` returns."""


@lru_cache(maxsize=1)
def _names() -> dict[str, str]:
    return {name.lower(): name for name in sorted(available_timezones() - {"localtime"})}


@lru_cache(maxsize=1024)
def _named(name: str) -> ZoneInfo:
    if name.istitle() or name == "UTC":  # the usual spellings, without listing the whole database
        try:
            return ZoneInfo(name)
        except (KeyError, ValueError, OSError, ImportError, TypeError):
            pass
    if name.lower() in _names():
        return ZoneInfo(_names()[name.lower()])
    cities = {known.rpartition("/")[2]: known for known in _names().values()}
    guess = closest(name, [*_names().values(), *cities], cutoff=0.8)
    remedy = f"did you mean {cities.get(guess, guess)!r}?" if guess else "use a name such as 'Europe/Madrid'"
    raise CronError(f"unknown time zone {quote(name)}", field="zone", token=name, remedy=remedy)


def identity(tz: tzinfo | None) -> object:
    """What to compare to learn whether two zones are one. All the ways to say UTC are."""
    offset = tz.utcoffset(None) if tz else None
    return tz if offset is None else offset


def steady(midnight: datetime) -> bool:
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
    """The change that makes a day unsteady, found by halving the five days around it."""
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
    return tuple(dict.fromkeys(change_near(day) for day in days if not steady(day)))


def change_over(wall: datetime) -> Change | None:
    """The change that skips or repeats a wall time, if one does."""
    midnight = midnight_of(wall)
    change = None if steady(midnight) else change_near(midnight)
    return change if change and change.start <= wall < change.end else None


def settle(wall: datetime) -> datetime:
    """When a clock first reaches a wall time: a skipped one becomes the first instant after the gap."""
    change = change_over(wall)
    return change.end if change and not change.back else wall
