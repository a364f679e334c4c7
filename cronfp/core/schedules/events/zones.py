"""`DefinedZone`, a time zone that a calendar defines for itself in a `VTIMEZONE`."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import MAXYEAR, MINYEAR, datetime, timedelta
from functools import cached_property
from typing import NamedTuple

from cronfp.core.errors import CronError
from cronfp.core.schedules.lookups import cron_floor
from cronfp.core.schedules.queries import between
from cronfp.core.schedules.rrule.recurrence import Recurrence
from cronfp.core.times.durations import ONE_DAY
from cronfp.core.times.zones import StandardZone

_MOST_CHANGES_A_YEAR = 24


class Observance(NamedTuple):
    """At each of some wall times, the zone's offset changes from one value to another."""

    onsets: Recurrence
    before: timedelta
    after: timedelta


class _Change(NamedTuple):
    utc: datetime
    before: timedelta
    after: timedelta


@dataclass(frozen=True, repr=False)
class DefinedZone(StandardZone):
    """A zone that follows some observances."""

    observances: tuple[Observance, ...]

    def utcoffset(self, time: datetime | None) -> timedelta | None:
        if time is None:
            return None
        wall = time.replace(tzinfo=None)
        offset, changes = self._year(wall.year)
        for utc, before, after in changes:
            # A time that is skipped or repeated has the old offset, unless it is the second pass.
            if wall - utc >= (min if time.fold else max)(before, after):
                offset = after
        return offset

    def fromutc(self, time: datetime) -> datetime:
        now = time.replace(tzinfo=None)
        offset, changes = self._year(now.year)
        is_second_pass = False
        for utc, before, after in changes[: bisect_right(changes, now, key=lambda each: each.utc)]:
            offset = after
            is_second_pass = now - utc < before - after
        return (time + offset).replace(fold=is_second_pass)

    def dst(self, time: datetime | None) -> None:
        return None

    def tzname(self, time: datetime | None) -> None:
        return None

    def __hash__(self) -> int:
        return len(self.observances)  # caches hash a zone often, and it may have hundreds

    def __repr__(self) -> str:
        return "<a calendar's own zone>"

    def __reduce__(self) -> tuple[object, ...]:
        return DefinedZone, (self.observances,)

    @cached_property
    def _years(self) -> dict[int, tuple[timedelta, list[_Change]]]:
        return {}

    def _year(self, year: int) -> tuple[timedelta, list[_Change]]:
        """Return the offset just before a year, and the changes from then to just after it."""
        if year not in self._years:
            start = datetime(max(year, MINYEAR + 1), 1, 1) - 2 * ONE_DAY
            end = datetime(min(year + 1, MAXYEAR), 1, 3)
            self._years[year] = self._offset_at(start), sorted(self._changes(start, end))
        return self._years[year]

    def _offset_at(self, wall: datetime) -> timedelta:
        latest = [(cron_floor(onsets, wall), after) for onsets, _, after in self.observances]
        begun = [(onset, after) for onset, after in latest if onset]
        if begun:
            return max(begun)[1]
        return min(self.observances, key=lambda each: each.onsets.start).before

    def _changes(self, start: datetime, end: datetime) -> Iterable[_Change]:
        for onsets, before, after in self.observances:
            walls = list(between(onsets, start, end)[: _MOST_CHANGES_A_YEAR + 1])
            if len(walls) > _MOST_CHANGES_A_YEAR:
                raise CronError("the calendar defines a zone whose clocks change too often")
            yield from (_Change(wall - before, before, after) for wall in walls)
