"""Report what the clock changes of a year do to a schedule."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import MAXYEAR, MINYEAR, datetime, timedelta
from operator import attrgetter
from typing import Literal, NamedTuple, overload

from toolz import unique

from cronfp.core.algebra.combination import Derived, sources
from cronfp.core.algebra.moving import Moved, Shifted
from cronfp.core.algebra.union import Union, parts_of, union
from cronfp.core.cron.dialect import Dst, dst_named
from cronfp.core.dags.definition import DagList, active, listed_dags
from cronfp.core.errors import CronError, quote
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.lookups import cron_ceil
from cronfp.core.schedules.parse import as_schedule
from cronfp.core.schedules.queries import between
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.simple import Interval
from cronfp.core.times.clock_changes import Change, changes_in
from cronfp.core.times.instants import instant, shift
from cronfp.core.times.zones import Zone, zone_of
from cronfp.explore.rows import Rows

Effect = Literal["moved", "merged", "dropped", "doubled"]


class DstEffect(NamedTuple):
    """What a clock change does to one wall time, and the fires that result."""

    wall: datetime
    effect: Effect
    fires: tuple[datetime, ...]


class DagDstEffect(NamedTuple):
    """A `DstEffect`, with the name of the DAG that it affects."""

    wall: datetime
    effect: Effect
    fires: tuple[datetime, ...]
    dag: str


@overload
def dst_report(
    schedule: Schedule | str, year: int, *, tz: Zone | None = None, dst: Dst | None = None
) -> list[DstEffect]: ...
@overload
def dst_report(
    schedule: DagList, year: int, *, tz: Zone | None = None, dst: Dst | None = None
) -> list[DagDstEffect]: ...
def dst_report(
    schedule: Schedule | str | DagList, year: int, *, tz: Zone | None = None, dst: Dst | None = None
) -> list[DstEffect] | list[DagDstEffect]:
    """List each fire of a year that a clock change moves, merges, drops or doubles.

    Args:
        schedule: A schedule or its text; or some DAGs, and each result then names its `dag`.
        year: The year.
        tz: The zone of a schedule that has none.
        dst: A rule to try in place of each expression's own. `both` is what Dagu's own scheduler
            does.

    Returns:
        The wall times affected, in order. A time that fires once in a repeated hour is not among
        them.

    Raises:
        CronError: A schedule can't be read or has no zone, or the year is out of range.

    >>> for wall, effect, fires in dst_report("30 2 * * *", 2027, tz="Europe/Madrid"):
    ...     print(wall, effect, *fires)
    2027-03-28 02:30:00 moved 2027-03-28 03:00:00+02:00
    """
    check_year(year)
    if isinstance(schedule, Schedule | str):
        return Rows(DstEffect, _in_a_year(as_schedule(schedule), year, tz, dst))
    named = [
        DagDstEffect(*effect, dag.name)
        for dag, own in active(listed_dags(schedule))
        for effect in _in_a_year(own, year, tz, dst)
    ]
    return Rows(DagDstEffect, sorted(named, key=attrgetter("wall")))


def check_year(year: int) -> None:
    """Raise a `CronError` unless a value is a year within the calendar."""
    if not isinstance(year, int) or not MINYEAR <= year < MAXYEAR:
        remedy = f"pass a number from {MINYEAR} to {MAXYEAR - 1}"
        raise CronError(f"{quote(year)} is not a year", remedy=remedy)


def _in_a_year(schedule: Schedule, year: int, tz: Zone | None, dst: Dst | None) -> list[DstEffect]:
    if dst is not None:
        schedule = _under(dst_named(dst), schedule)
    found: list[DstEffect] = []
    for part in parts_of(schedule):
        zone = zone_of(part.tz) or zone_of(tz)
        if zone is None:
            problem = "the schedule has no zone, so its clocks never change"
            raise CronError(problem, remedy="pass tz=")
        for change in changes_in(zone, year):
            found += _effects(part, change)
    return sorted(unique(found), key=attrgetter("wall"))


def _under(dst: Dst, schedule: Schedule) -> Schedule:
    """Return a schedule with another rule for clock changes in all its expressions."""
    match schedule:
        case CronExpression():
            return replace(schedule, dst=dst)
        case Derived(base):
            return replace(schedule, base=_under(dst, base))
        case Union(parts):
            return union(*(_under(dst, part) for part in parts))
    return schedule


def _effects(schedule: Schedule, change: Change) -> Iterable[DstEffect]:
    if isinstance(schedule, Moved):
        return [_moved_on(schedule, effect) for effect in _effects(schedule.base, change)]
    if all(isinstance(source, Interval) for source in sources(schedule)):
        return []  # it keeps real time, whatever the wall clock shows
    if change.back:
        return _doubled(schedule, change)
    return _skipped(schedule, change)


def _moved_on(schedule: Moved, effect: DstEffect) -> DstEffect:
    """Convert an effect on the base to one on the shifted or jittered schedule."""
    lead = schedule.by if isinstance(schedule, Shifted) else timedelta(0)
    fires = (cron_ceil(schedule, shift(fire, lead)) or fire for fire in effect.fires)
    return effect._replace(fires=tuple(fires))


def _doubled(schedule: Schedule, change: Change) -> Iterator[DstEffect]:
    fires = {instant(fire): fire for fire in between(schedule, change.start, change.end)}
    for at, first in fires.items():
        if second := fires.get(at + (change.end - change.start)):
            yield DstEffect(first.replace(tzinfo=None), "doubled", (first, second))


def _skipped(schedule: Schedule, gap: Change) -> list[DstEffect]:
    zoneless = schedule._without_zone()
    if zoneless is None:
        return []
    end = gap.end.replace(tzinfo=None)
    skipped = between(zoneless, gap.start.replace(tzinfo=None), end)
    landings = {}
    for fire in between(schedule, gap.end, gap.settles):
        walls = [wall.replace(tzinfo=None) for wall in schedule._intended(fire)]
        fate: Effect = "merged" if len(set(walls)) > 1 else "moved"
        landings.update({wall: DstEffect(wall, fate, (fire,)) for wall in walls})
    return [landings.get(wall) or DstEffect(wall, "dropped", ()) for wall in skipped]
