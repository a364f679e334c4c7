"""What the clock changes of a year do to a schedule."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import MAXYEAR, MINYEAR, datetime
from typing import Literal, NamedTuple

from cronfp.core.errors import CronError, quote
from cronfp.core.schedules.algebra import At, Derived, Difference, Every, Union, at, parts_of
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.parse import as_schedule, cron_parse, field_texts
from cronfp.core.schedules.queries import between
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.clock_changes import Change, changes_in
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import instant
from cronfp.core.times.zones import Zone, zone_of

Effect = Literal["moved", "merged", "dropped", "doubled"]


class DstEffect(NamedTuple):
    """A wall time that is `moved`, `merged` with others, `dropped` or `doubled`, and the fires that it gives."""

    wall: datetime
    effect: Effect
    fires: tuple[datetime, ...]


def dst_report(schedule: Schedule | str, year: int, *, tz: Zone | None = None) -> list[DstEffect]:
    """List each fire of a year that a clock change moves, merges, drops or doubles.

    Args:
        schedule: A schedule, or the text of a cron expression.
        year: The year.
        tz: The zone of a schedule that has none.

    Returns:
        The wall times affected, in order. A fixed time in a repeated hour fires once, so it is not among them.

    >>> for wall, effect, fires in dst_report("30 2 * * *", 2027, tz="Europe/Madrid"):
    ...     print(wall, effect, *fires)
    2027-03-28 02:30:00 moved 2027-03-28 03:00:00+02:00
    """
    check_year(year)
    found: list[DstEffect] = []
    for part in parts_of(as_schedule(schedule)):
        zone = zone_of(part.tz) or zone_of(tz)
        if zone is None:
            raise CronError("the schedule has no zone, so its clocks never change", remedy="pass tz=")
        found += (effect for change in changes_in(zone, year) for effect in _effects(part, change))
    return sorted(dict.fromkeys(found), key=lambda effect: effect.wall)


def check_year(year: int) -> None:
    """Refuse what is not a whole year of the calendar."""
    if not isinstance(year, int) or not MINYEAR <= year < MAXYEAR:
        raise CronError(f"{quote(year)} is not a year", remedy=f"pass a number from {MINYEAR} to {MAXYEAR - 1}")


def _effects(schedule: Schedule, change: Change) -> Iterator[DstEffect]:
    start, end = change.start.replace(tzinfo=None), change.end.replace(tzinfo=None)
    if change.back:
        fires = {instant(fire): fire for fire in between(schedule, change.start, change.end)}
        for at_first, first in fires.items():
            if second := fires.get(at_first + (end - start)):
                yield DstEffect(first.replace(tzinfo=None), "doubled", (first, second))
    elif on_paper := _unzoned(schedule):
        wanted = list(between(on_paper, start, end + MICROSECOND))
        landed = tuple(between(schedule, change.end, change.end + MICROSECOND))
        lands = change.catches_up and bool(landed) and any(leaf.fixed_time for leaf in expressions_in(schedule))
        effect: Effect = "dropped" if not lands else "merged" if wanted[1:] else "moved"
        yield from (DstEffect(wall, effect, landed if lands else ()) for wall in wanted if wall < end)


def expressions_in(schedule: Schedule) -> Iterator[CronExpression]:
    """The cron expressions that a schedule's fires come from."""
    for part in parts_of(schedule):
        if isinstance(part, CronExpression):
            yield part
        elif isinstance(part, Derived):
            yield from expressions_in(part.base)


def _unzoned(schedule: Schedule) -> Schedule | None:
    """The same schedule on a clock that never changes, unless it is a user's own and has a zone."""
    match schedule:
        case CronExpression():
            return cron_parse(" ".join(field_texts(schedule).values()), dialect=schedule.dialect)
        case At(time):
            return at(time.replace(tzinfo=None))
        case Union(parts):
            return Union(tuple(filter(None, map(_unzoned, parts))))
        case Derived(base):
            if (plain := _unzoned(base)) is None:
                return None
            if isinstance(schedule, Difference):
                other = _unzoned(schedule.other)
                return plain - other if other else plain
            if isinstance(schedule, Every):
                return Every(plain, schedule.n, schedule.since.replace(tzinfo=None))
            return replace(schedule, base=plain)
    return None if schedule.tz else schedule
