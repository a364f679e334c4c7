"""Parse points in time, and compare them in real time.

Two datetimes of one zone compare and subtract by wall time, so the two passes of a repeated hour
look equal. Everything that orders, merges or measures fires goes through `instant` instead.
"""

from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import TYPE_CHECKING, ClassVar, overload

from cronfp.core.errors import CronError, quote
from cronfp.core.times.zones import KNOWN_ZONES, Zone, zone_of

When = datetime | date | str

if TYPE_CHECKING:

    class Instant:
        """A point in real time.

        It is held as the `timedelta` since 1970, but can't be mixed up with a length.
        """

        min: ClassVar["Instant"]
        max: ClassVar["Instant"]

        def __init__(self, *, microseconds: int = 0) -> None: ...
        def __add__(self, length: timedelta) -> "Instant": ...
        def __radd__(self, epoch: datetime) -> datetime: ...
        @overload
        def __sub__(self, other: "Instant") -> timedelta: ...
        @overload
        def __sub__(self, other: timedelta) -> "Instant": ...
        def __sub__(self, other: "Instant | timedelta") -> "timedelta | Instant": ...
        def __floordiv__(self, unit: timedelta) -> int: ...
        def __truediv__(self, unit: timedelta) -> float: ...
        def __mod__(self, unit: timedelta) -> timedelta: ...
        def __lt__(self, other: "Instant") -> bool: ...
        def __le__(self, other: "Instant") -> bool: ...
        def __gt__(self, other: "Instant") -> bool: ...
        def __ge__(self, other: "Instant") -> bool: ...

else:
    Instant = timedelta

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_NAIVE_EPOCH = datetime(1970, 1, 1)
FIRST_INSTANT = Instant() + (datetime(1, 1, 2) - _NAIVE_EPOCH)
LAST_INSTANT = Instant() + (datetime(9999, 12, 31) - _NAIVE_EPOCH)
"""The instants between which every zone has a `datetime`."""


def instant(time: datetime) -> Instant:
    """Return the time since 1970.

    Unlike `timestamp()`, it is exact and does not use the host's zone for a naive time.
    """
    return time - (_NAIVE_EPOCH if time.tzinfo is None else EPOCH)  # type: ignore[return-value]


def time_at(since_epoch: Instant, tz: tzinfo | None) -> datetime:
    """Convert an instant to a time in a zone, clamped to the range of `datetime`."""
    try:
        return _NAIVE_EPOCH + since_epoch if tz is None else (EPOCH + since_epoch).astimezone(tz)
    except OverflowError:
        return _near_an_edge(since_epoch, tz)


def _near_an_edge(since_epoch: Instant, tz: tzinfo | None) -> datetime:
    if since_epoch > Instant():
        last = datetime.max.replace(tzinfo=tz)
        return last - max(instant(last) - since_epoch, timedelta(0))
    first = datetime.min.replace(tzinfo=tz)
    return first + max(since_epoch - instant(first), timedelta(0))


def shift(time: datetime, by: timedelta) -> datetime:
    """Move a time by real time, not wall time."""
    return time_at(instant(time) + by, time.tzinfo)


def floor(time: datetime, resolution: timedelta) -> datetime:
    """Return the start of the minute or second that holds a time."""
    return shift(time, -(timedelta(0, time.second, time.microsecond) % resolution))


def to_datetime(when: When, tz: tzinfo | None) -> datetime:
    """Convert a time to a plain `datetime` in `tz`, if that is given.

    A date, or ISO text with no offset, is a wall time in that zone.
    """
    if (
        type(when) is datetime
        and isinstance(when.tzinfo, KNOWN_ZONES)
        and (tz is None or tz is when.tzinfo)
    ):
        return when
    if isinstance(when, str):
        try:
            parsed = datetime.fromisoformat(when.strip())
        except ValueError:
            remedy = "write it like 2027-03-28, 2027-03-28T09:30 or 2027-03-28T09:30+02:00"
            raise CronError(f"cannot read {quote(when)} as a time", remedy=remedy) from None
        return to_datetime(parsed, tz) if parsed.tzinfo else parsed.replace(tzinfo=tz)
    if not isinstance(when, date) or when != when:  # pandas' NaT is a datetime unequal to itself
        raise CronError(
            f"{quote(when)} is not a time", remedy="pass a datetime, a date or ISO 8601 text"
        )
    if not isinstance(when, datetime):
        return datetime.combine(when, time(), tz)
    wall = datetime.combine(when.date(), when.time())
    offset = when.utcoffset()
    if offset is not None:
        return time_at(instant(wall) - offset, tz or zone_of(when.tzinfo))
    if tz is not None:
        raise ambiguous(wall, tz)
    return wall


def given_time(when: When, tz: Zone | None) -> datetime:
    """Convert a time that a user passes beside `tz=`. A naive datetime is a wall time there too."""
    zone = zone_of(tz)
    time = to_datetime(when, None)
    if time.tzinfo is None:
        return time.replace(tzinfo=zone)
    return to_datetime(time, zone)


def ambiguous(naive: datetime, tz: tzinfo | None) -> CronError:
    """Return the error for a time with no zone beside something that has one."""
    return CronError(
        f"{naive.isoformat()} is naive, which is ambiguous beside {tz}",
        remedy="pass an aware datetime, or say which zone is meant with tz=",
        cli_remedy="give the time an offset, or say which zone is meant with --tz",
    )


def window(start: When, end: When, tz: tzinfo | None) -> tuple[datetime, datetime]:
    """Convert both ends of a window to one zone: `tz`, or else that of the first end with one."""
    tz = tz or to_datetime(start, None).tzinfo or to_datetime(end, None).tzinfo
    return to_datetime(start, tz), to_datetime(end, tz)


def format_time(time: datetime) -> str:
    """Format a time for people: ISO 8601 with a space, and seconds only if there are some."""
    return time.isoformat(" ", "seconds" if time.second else "minutes")


def utc_stamp(time: datetime) -> str:
    """Format a time in UTC to the second, as Dagu and the logs do."""
    return f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
