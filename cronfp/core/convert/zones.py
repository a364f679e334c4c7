"""Move a pattern to another zone, if the two zones always stay the same distance apart."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, datetime, timedelta, tzinfo
from functools import cache
from operator import or_

from cronfp.core.algebra.patterns import Pattern, cell_of, combined, members_of
from cronfp.core.english.words import counted
from cronfp.core.errors import CronError
from cronfp.core.times.clock_changes import changes_in
from cronfp.core.times.durations import ONE_DAY, ONE_HOUR, ONE_SECOND, format_duration
from cronfp.core.times.instants import Instant, instant, time_at

COMING_YEARS = range(2027, 2047)
"""The years in which two zones must keep their distance, for a schedule that names no years."""

_SECONDS_A_DAY = ONE_DAY // ONE_SECOND
_WHOLE_DAY = (1 << _SECONDS_A_DAY) - 1
_EVERY_SHAPE_OF_YEAR = range(date(2001, 1, 1).toordinal(), date(2029, 1, 1).toordinal())


def distance(source: tzinfo, target: tzinfo, years: Iterable[int]) -> timedelta:
    """Return how far the target's clocks are ahead of the source's. Raise if that ever changes."""

    def ahead_at(at: Instant) -> timedelta:
        theirs, ours = (time_at(at, zone).replace(tzinfo=None) for zone in (target, source))
        return theirs - ours

    moments = sorted(at for year in years for at in _turning_points(source, target, year))
    usual = ahead_at(moments[0])
    for place, at in enumerate(moments):
        if ahead_at(at) != usual:
            back = next((later for later in moments[place:] if ahead_at(later) == usual), None)
            period = f"from {time_at(at, source).date()}"
            period += f" to {time_at(back, source).date()}" if back else " on"
            raise CronError(
                f"{target} is {_spoken(usual)} {source}, but {_spoken(ahead_at(at))} it {period}",
                remedy="no one text is right all year; set the zone beside the schedule instead",
            )
    return usual


def _turning_points(source: tzinfo, target: tzinfo, year: int) -> Iterator[Instant]:
    yield instant(datetime(year, 1, 1, tzinfo=source))
    for zone in (source, target):
        yield from (change.at for change in changes_in(zone, year))


def _spoken(ahead: timedelta) -> str:
    if not ahead:
        return "level with"
    hours, rest = divmod(abs(ahead), ONE_HOUR)
    length = format_duration(abs(ahead)) if rest else counted(hours, "hour")
    return f"{length} ahead of" if ahead > timedelta(0) else f"{length} behind"


def moved(pattern: Pattern, by: timedelta) -> Pattern | None:
    """Move every wall time of a pattern later. Return None if its days then follow no pattern."""
    days, seconds = divmod(by // ONE_SECOND, _SECONDS_A_DAY)
    found: Pattern = {}
    for own_seconds, cells in pattern.items():
        later = own_seconds << seconds
        halves = {days: later & _WHOLE_DAY, days + 1: later >> _SECONDS_A_DAY}
        for days_on, some_seconds in halves.items():
            if some_seconds:
                new_cells = _moved_cells(cells, days_on)
                if new_cells is None:
                    return None
                found = combined(or_, found, {some_seconds: new_cells})
    return found


def _moved_cells(cells: int, days: int) -> int | None:
    """Move cells by some days. Return None if that is ambiguous, as 1 March follows two cells."""
    members = set(members_of(cells))
    found = 0
    for cell, sources in _cells_before(days).items():
        if sources <= members:
            found |= 1 << cell
        elif sources & members:
            return None
    return found


@cache
def _cells_before(days: int) -> dict[int, set[int]]:
    """Map each cell to those that may lie so many days before it."""
    found = defaultdict(set)
    for ordinal in _EVERY_SHAPE_OF_YEAR:
        found[cell_of(date.fromordinal(ordinal))].add(cell_of(date.fromordinal(ordinal - days)))
    return found
