"""Convert the many ways of naming a time zone to one standard `tzinfo`."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from types import NoneType
from typing import Any, cast, overload
from zoneinfo import ZoneInfo, available_timezones

from cronfp.core.errors import CronError, did_you_mean, quote

Zone = str | tzinfo


@overload
def zone_of(zone: Zone) -> tzinfo: ...
@overload
def zone_of(zone: None) -> None: ...
def zone_of(zone: Zone | None) -> tzinfo | None:
    """Convert a zone's name in any letter case, or a pytz or dateutil zone, to a `tzinfo`."""
    if isinstance(zone, KNOWN_ZONES):
        return zone
    if isinstance(zone, str):
        return _named(zone.strip())
    if not isinstance(zone, tzinfo):
        raise CronError(
            f"{quote(zone)} is not a time zone", remedy="pass a name such as 'Europe/Madrid'"
        )
    # A pytz zone is stuck at one offset under arithmetic, and dateutil's files have no rules after
    # 2037.
    name = str(getattr(zone, "zone", None) or getattr(zone, "_filename", "")).rpartition(
        "zoneinfo/"
    )[2]
    if name.lower() in _names():
        return _named(name)
    offset = zone.utcoffset(None)
    return _Foreign(zone) if offset is None else timezone(offset)


class StandardZone(tzinfo):
    """The base of cronfp's own zones. They are hashable, and treat `fold` as `ZoneInfo` does."""


class _Foreign(StandardZone):
    """Wraps any other `tzinfo` to make it hashable, which dateutil's are not."""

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


KNOWN_ZONES = (ZoneInfo, timezone, NoneType, StandardZone)
"""The types that `zone_of` returns."""


@lru_cache(maxsize=1)
def _names() -> dict[str, str]:
    return {name.lower(): name for name in sorted(available_timezones() - {"localtime"})}


@lru_cache(maxsize=1024)
def _named(name: str) -> tzinfo:
    if name.istitle() or name == "UTC":  # the usual spellings, without listing the whole database
        try:
            return ZoneInfo(name)
        except (KeyError, ValueError, OSError, ImportError, TypeError):
            pass
    if re.fullmatch(r"[+-]([01]\d|2[0-3])(:[0-5]\d){1,2}", name):
        return cast(tzinfo, datetime.fromisoformat(f"2000-01-01T00:00{name}").tzinfo)
    if known := _names().get(name.lower().removeprefix("posix/").removeprefix("right/")):
        return ZoneInfo(known)
    cities = {known.rpartition("/")[2]: known for known in _names().values()}
    remedy = (
        did_you_mean(name, _names() | cities, cutoff=0.8) or "use a name such as 'Europe/Madrid'"
    )
    raise CronError(f"unknown time zone {quote(name)}", field="zone", token=name, remedy=remedy)


def identity(tz: tzinfo | None) -> object:
    """Return a value that is equal for equal zones, including all the spellings of UTC."""
    offset = tz.utcoffset(None) if tz else None
    return tz if offset is None else offset


@lru_cache(maxsize=256)
def zone_name(tz: tzinfo | None) -> str | None:
    """Return a zone's IANA name or offset, which `zone_of` reads back.

    Return None if it has neither.
    """
    if isinstance(tz, timezone):
        if tz.utcoffset(None) == timedelta(0):
            return "UTC"
        return datetime.min.replace(tzinfo=tz).isoformat()[19:]
    try:
        return str(_named(key)) if (key := getattr(tz, "key", None)) else None
    except CronError:  # such as a zone that was read from a file
        return None


def zone_argument(tz: tzinfo | None) -> str:
    """Return the `, tz=...` for a `repr`."""
    return f", tz={zone_name(tz) or tz!r}" if tz else ""
