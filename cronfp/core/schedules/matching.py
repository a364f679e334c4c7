"""Whether an expression fires in a given minute, by looking it up."""

from datetime import tzinfo
from functools import lru_cache

from cronfp.core.schedules.walk import day_of
from cronfp.core.times.days import Days

Table = tuple[tuple[bool, ...], ...]
_MOST_DAYS = 512


class MinuteTables(dict[tuple[tzinfo | None, int], Table | None]):
    """For a zone and a day's ordinal, the answer at each hour and minute. None if the wall time alone can't tell."""

    def __init__(
        self, days: Days, hours: tuple[int, ...], minutes: tuple[int, ...], tz: tzinfo | None, has_seconds: bool
    ) -> None:
        self._days, self._hours, self._minutes, self._tz, self._has_seconds = days, hours, minutes, tz, has_seconds

    def __missing__(self, key: tuple[tzinfo | None, int]) -> Table | None:
        if self._has_seconds or self._tz not in (None, key[0]):
            return None
        if len(self) >= _MOST_DAYS:
            self.clear()
        _, is_ordinary, matches = day_of(self._days, *key)
        table = self[key] = _table(self._hours if matches else (), self._minutes) if is_ordinary else None
        return table


@lru_cache(maxsize=1024)
def _table(hours: tuple[int, ...], minutes: tuple[int, ...]) -> Table:
    firing, silent = tuple(minute in minutes for minute in range(60)), (False,) * 60
    return tuple(firing if hour in hours else silent for hour in range(24))
