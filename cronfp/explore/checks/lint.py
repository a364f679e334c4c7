"""`lint`, which finds schedules that are legal but probably not what their author meant."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, tzinfo
from itertools import islice
from typing import overload

from toolz import mapcat, unique

from cronfp.core.algebra.by_period import Nth
from cronfp.core.algebra.combination import Derived, expressions_in, nodes, sources
from cronfp.core.algebra.mask_filter import is_cron_in
from cronfp.core.algebra.masks import Masked
from cronfp.core.algebra.picking import During, Every, First
from cronfp.core.algebra.union import Union, is_plain, parts_of, union
from cronfp.core.dags.definition import DagDefinition, DagList, listed_dags
from cronfp.core.dags.findings import DagFinding, Finding
from cronfp.core.errors import CronError
from cronfp.core.schedules.events.calendar import EventCalendar
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.lookups import cron_ceil, cron_floor
from cronfp.core.schedules.parse import as_schedule
from cronfp.core.schedules.queries import between, cron_next
from cronfp.core.schedules.rrule.recurrence import Recurrence
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.simple import Interval
from cronfp.core.times.clock_changes import STANDING_YEARS, hours_that_change
from cronfp.core.times.directions import FORWARDS
from cronfp.core.times.instants import When, to_datetime
from cronfp.core.times.zones import Zone, zone_of
from cronfp.explore.checks.advice import Medium, medium_of
from cronfp.explore.checks.dst import DstEffect, dst_report
from cronfp.explore.checks.expressions import expression_findings
from cronfp.explore.checks.frequencies import counts_fires, drifts
from cronfp.explore.checks.rules import rule_findings
from cronfp.explore.rows import Rows

_CYCLE_OF_YEARS = 28


@overload
def lint(
    schedule: Schedule | str, *, tz: Zone | None = None, now: When | None = None
) -> list[Finding]: ...
@overload
def lint(
    schedule: DagList, *, tz: Zone | None = None, now: When | None = None
) -> list[DagFinding]: ...
def lint(
    schedule: Schedule | str | DagList, *, tz: Zone | None = None, now: When | None = None
) -> list[Finding] | list[DagFinding]:
    """Find what a schedule does that its author probably did not mean.

    Args:
        schedule: A schedule or its text; or some DAGs, and each finding then names its `dag`.
        tz: The zone in which to check clock changes, for a schedule that has none.
        now: The time before which a schedule's last fire counts as past. By default, today.

    Returns:
        The findings. An ordinary schedule has none.

    Raises:
        CronError: A schedule, the zone or `now` can't be read.

    >>> print(*lint("* 9 * * *"))
    every-minute: It fires every minute of the hours that it names. To fire once, write '0 9 * * *'.
    """
    today = date.today() if now is None else to_datetime(now, None).date()
    if isinstance(schedule, Schedule | str):
        return Rows(Finding, findings_in(as_schedule(schedule), Medium.PROGRAM, zone_of(tz), today))
    return Rows(DagFinding, _of_dags(listed_dags(schedule), zone_of(tz), today))


def _of_dags(dags: list[DagDefinition], tz: tzinfo | None, today: date) -> Iterator[DagFinding]:
    known: dict[tuple[str, Medium], list[Finding]] = {}
    for dag in dags:
        findings = []
        if dag.schedule:
            medium = medium_of(dag)
            key = (repr(dag.schedule) if is_plain(dag.schedule) else dag.name), medium
            if key not in known:
                known[key] = findings_in(dag.schedule, medium, tz, today)
            findings = known[key]
        for finding in (*findings, *dag.details.findings):
            yield DagFinding(*finding, dag.name)


def findings_in(
    schedule: Schedule, medium: Medium, tz: tzinfo | None, today: date
) -> list[Finding]:
    """Return the findings of one schedule, with advice for the medium in which it was written."""
    found: list[Finding] = []
    for expression in expressions_in(schedule):
        found += expression_findings(expression, medium)
    for node in nodes(schedule):
        if isinstance(node, Every):
            found += counts_fires(node, medium)
    for source in sources(schedule):
        if isinstance(source, Interval):
            found += drifts(source, source.tz or tz, medium)
        if isinstance(source, Recurrence):
            found += mapcat(rule_findings, source.expansions)
    for part in parts_of(schedule) or [schedule]:
        zone = zone_of(part.tz) or tz
        found += _nothing_left(part, zone)
        if zone:
            found += _clock_changes(part, zone)
    found += _past(schedule, tz, today)
    return list(unique(found))


def _nothing_left(schedule: Schedule, tz: tzinfo | None) -> Iterator[Finding]:
    has_days = all(cron._days.ever for cron in expressions_in(schedule))
    if has_days and _is_empty(schedule, tz):
        message = "It never fires: the combination leaves none of its fires."
        yield Finding("never", message, "Leave out less.")
    elif isinstance(schedule, Derived):
        for part in parts_of(schedule.base):
            yield from _nothing_left(part, tz)


def _is_empty(schedule: Schedule, tz: tzinfo | None) -> bool:
    """Return whether the fields alone show that a schedule never fires. No long search is made."""
    start = datetime(STANDING_YEARS[0], 1, 1, tzinfo=tz)
    match schedule:
        case Masked() if schedule.is_idle_on_ordinary_days and is_cron_in(schedule, tz):
            return cron_next(schedule, start) is None
        case Nth(base) if is_cron_in(base, tz) and not base._is_finite(FORWARDS):
            try:
                return not between(schedule, start, start.replace(start.year + _CYCLE_OF_YEARS))
            except CronError:  # the search gave up
                return True
        case During(_, first, end):
            return first is not None and first == end
        case Union(parts):
            return not parts
        case EventCalendar(series):
            return not series
    return False


def _past(schedule: Schedule, tz: tzinfo | None, today: date) -> Iterator[Finding]:
    """Yield a finding if a finite schedule has had its last fire."""
    if not (is_plain(schedule) and schedule._is_finite(FORWARDS)):
        return
    zones = [schedule.tz, tz, *(part.tz for part in parts_of(schedule))]
    start = to_datetime(today, zone_of(next(filter(None, zones), None)))
    last = cron_floor(schedule, start)
    if last and cron_ceil(schedule, start) is None:
        message = f"It will not fire again: its last fire was on {last.date()}."
        yield Finding("past", message, "Remove it, or move it on.")


def _clock_changes(schedule: Schedule, tz: tzinfo) -> Iterator[Finding]:
    if all(len(hours) == 24 for hours in mapcat(_hours_of, sources(schedule))):
        return  # it fires all through the night anyway
    if isinstance(schedule, CronExpression) and hours_that_change(tz).isdisjoint(schedule.hour):
        return
    effects = _effects_under_the_standing_rule(schedule, tz)
    all_fires = _without_every(schedule)
    if all_fires != schedule:
        # Counting fires up to those years is slow, so stop once every possible kind is found.
        effects = islice(effects, len(list(_effects_under_the_standing_rule(all_fires, tz))))
    for wall, effect, fires in effects:
        if effect == "doubled":
            cause = f"back in {tz}, {wall:%H:%M} happens twice, and it fires both times"
        else:
            fate = f"moves to {fires[0]:%H:%M}" if fires else "is dropped"
            cause = f"forward in {tz}, {wall:%H:%M} does not exist, and that fire {fate}"
        yield Finding(
            f"dst-{effect}",
            f"When the clocks go {cause}.",
            "If that matters, pick an hour that daylight saving leaves alone, "
            "or schedule it in UTC.",
        )


def _effects_under_the_standing_rule(schedule: Schedule, tz: tzinfo) -> Iterator[DstEffect]:
    """Yield the first effect of each kind, under the zone's permanent rule."""
    effects = (effect for year in STANDING_YEARS for effect in dst_report(schedule, year, tz=tz))
    return unique(effects, key=lambda effect: effect.effect)


def _without_every(schedule: Schedule) -> Schedule:
    """Return a schedule without its `every` steps."""
    match schedule:
        case Every(base):
            return _without_every(base)
        case Nth() | First():
            return schedule  # with more to pick from, they would pick others
        case Derived(base):
            return replace(schedule, base=_without_every(base))
        case Union(parts):
            return union(*map(_without_every, parts))
    return schedule


def _hours_of(source: Schedule) -> list[Sequence[int]]:
    if isinstance(source, CronExpression):
        return [source.hour]
    if isinstance(source, Recurrence):
        return [expansion.timetable.hours for expansion in source.expansions]
    return []
