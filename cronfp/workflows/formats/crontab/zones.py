"""Read the value of `CRON_TZ`. Cron passes it to the C library, which also takes POSIX's forms."""

import re
from contextlib import suppress
from datetime import tzinfo

from cronfp.core.errors import CronError
from cronfp.core.times.zones import zone_of

_NAME = r"(?:[A-Za-z]{3,}|<[\w+-]{3,}>)"
_OFFSET = r"([+-]?)([01]?[0-9]|2[0-3])(?::([0-5][0-9]))?"
_FIXED = re.compile(_NAME + _OFFSET).fullmatch
_WITH_DST = re.compile(rf"{_NAME}{_OFFSET}{_NAME}[-+:0-9]*(?:,[-+:./JM0-9]+){{0,2}}").fullmatch


def crontab_zone(value: str) -> tzinfo:
    """Return the zone for a name, or for a fixed offset such as `JST-9`.

    >>> print(crontab_zone("JST-9"))
    UTC+09:00
    """
    if found := _FIXED(value):
        sign, hours, minutes = found.groups("00")
        return zone_of(f"{'+' if sign == '-' else '-'}{hours:0>2}:{minutes}")  # POSIX counts west
    return zone_of(value.removeprefix(":"))


def has_posix_dst(value: str) -> bool:
    """Return whether a value spells out daylight saving, as `CET-1CEST,M3.5.0,M10.5.0/3` does."""
    with suppress(CronError):
        zone_of(value)  # the zone database has a few such names
        return False
    return bool(_WITH_DST(value))
