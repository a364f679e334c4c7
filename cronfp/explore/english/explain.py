"""`explain`, which describes a schedule in one English sentence."""

from collections.abc import Sequence
from datetime import tzinfo

from cronfp.core.algebra.by_period import EveryPeriod, Nth
from cronfp.core.algebra.combination import Derived
from cronfp.core.algebra.days_off import ExceptOn, Rolled
from cronfp.core.algebra.masks import Masked
from cronfp.core.algebra.moving import Jittered, Shifted
from cronfp.core.algebra.picking import During, Every, First
from cronfp.core.algebra.union import Union, parts_of, union
from cronfp.core.english.days import weekday_names
from cronfp.core.english.fields import describe_values
from cronfp.core.english.words import counted, every_nth, spoken_place
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.parse import as_schedule
from cronfp.core.schedules.rrule.recurrence import Recurrence
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.simple import At, Interval
from cronfp.core.times.clock_changes import hours_that_change
from cronfp.core.times.durations import ONE_DAY
from cronfp.core.times.instants import format_time
from cronfp.core.times.zones import Zone, zone_of
from cronfp.explore.english import idioms
from cronfp.explore.english.rules import describe_recurrence
from cronfp.explore.english.values import (
    spoken_calendar,
    spoken_length,
    spoken_one_offs,
    spoken_time,
)

_CLOCK_RULES = {
    "both": "never in a skipped hour, and twice in a repeated one",
    "first": "never in a skipped hour, and on the first pass of a repeated one",
    "second": "never in a skipped hour, and on the second pass of a repeated one",
}


def explain(schedule: Schedule | str, *, tz: Zone | None = None) -> str:
    """Say in English when a schedule fires.

    In one zone, expressions that fire differently never read the same.

    Args:
        schedule: A schedule, or the text of a cron expression.
        tz: The zone to name, for a schedule that has none.

    Returns:
        One sentence, with no full stop.

    Raises:
        CronError: The schedule or the zone can't be read.

    >>> explain("*/5 9-17 * * 1-5")
    'Every 5 minutes from 09:00 through 17:55, Monday through Friday'
    >>> explain("0 0 13 * fri")
    'At 00:00 on the 13th of the month or on Fridays'
    """
    schedule = as_schedule(schedule)
    text = describe(schedule)
    if tz and not schedule.tz:
        text += f" ({zone_of(tz)})"
    return text[:1].upper() + text[1:]


def describe(schedule: Schedule, named: tzinfo | None = None) -> str:
    """Describe a schedule as a clause. The sentence may already have `named` a zone."""
    zone = _zone(schedule, named)
    match schedule:
        case CronExpression():
            return describe_values(schedule._values) + zone + _at_clock_changes(schedule)
        case At():
            return f"once, at {format_time(schedule.time)}"
        case Interval():
            return _interval(schedule) + zone
        case Recurrence():
            return describe_recurrence(schedule, zone)
        case Union():
            return _union(schedule, named)
        case Masked() if expression := idioms.as_one_expression(schedule):
            return describe(expression, named)
        case Nth() if day := idioms.numbered_day(schedule, zone):
            return day
        case Derived(Union(parts) as base) if parts:
            return f"{describe(base, named)}; {_of_several(_clause(schedule))}"
        case Derived(base):
            return f"{describe(base, named)}, {_clause(schedule)}"
    return f"as {schedule} says"


def _zone(schedule: Schedule, named: tzinfo | None) -> str:
    return f" ({schedule.tz})" if schedule.tz and zone_of(schedule.tz) != named else ""


def _at_clock_changes(cron: CronExpression) -> str:
    """Describe an expression's rule for clock changes, if it is unusual and affects its hours."""
    usual = "once" if cron._values.is_fixed_time else "both"
    if cron.tz is None or cron._clock_rule == usual:
        return ""
    if hours_that_change(cron.tz).isdisjoint(cron.hour):
        return ""
    return f", {_CLOCK_RULES[cron.dst]}"


def _interval(interval: Interval) -> str:
    """Describe an interval. A day of real time must not read like a calendar day."""
    length = spoken_length(interval.length)
    if interval.length == ONE_DAY:
        length = "24 hours"
    elif not interval.length % ONE_DAY and interval.tz and hours_that_change(interval.tz):
        length += " of 24 hours"
    elif length.count(" ") == 1:
        length = length.removeprefix("1 ")
    if interval.since:
        return f"every {length} from {spoken_time(interval.since, interval.tz)}"
    return f"every {length}"


def _union(schedule: Union, named: tzinfo | None) -> str:
    if not schedule.parts:
        return "never"
    shared = schedule.tz if all(part.tz == schedule.tz for part in schedule.parts) else None
    one_offs, others = _apart(schedule.parts)
    clauses = [describe(part, shared or named) for part in others]
    if len(one_offs) == 1:
        clauses.append(describe(one_offs[0]))
    elif one_offs:
        clauses.append(f"at {spoken_one_offs(one_offs, 'and')}")
    text = "; and also ".join(clauses)
    return text + _zone(schedule, named) if shared else text


def _apart(parts: Sequence[Schedule]) -> tuple[list[At], list[Schedule]]:
    one_offs = [part for part in parts if isinstance(part, At)]
    return one_offs, [part for part in parts if not isinstance(part, At)]


def _clause(derived: Derived) -> str:
    """Describe what a combination does to its base."""
    tz = derived.tz
    match derived:
        case Masked():
            return _masks(derived)
        case ExceptOn(_, dates):
            return f"except on {spoken_calendar(dates) or 'no date'}"
        case Rolled(_, holidays, to):
            days_off = [_weekend(derived.weekend_days), spoken_calendar(holidays)]
            days = " or on ".join(filter(None, days_off)) or "no date"
            return f"moved to the {to} business day if it falls on {days}"
        case Every(_, n, since):
            return f"but only {every_nth(n)} time, starting from {spoken_time(since, tz)}"
        case EveryPeriod(_, n, since, per):
            return f"but only {every_nth(n)} {per}, starting from {spoken_time(since, tz)}"
        case First(_, n, since):
            times = "time" if n == 1 else counted(n, "time")
            return f"but only the first {times}, starting from {spoken_time(since, tz)}"
        case During(_, start, end):
            edges = {"from": start, "until": end}
            phrases = [f"{word} {spoken_time(edge, tz)}" for word, edge in edges.items() if edge]
            return " ".join(phrases) or "at any date"
        case Nth(_, n, per):
            return f"but only the {spoken_place(n)} time each {per}"
        case Shifted(_, by):
            direction = "earlier" if by.days < 0 else "later"
            return f"moved {spoken_length(abs(by))} {direction}"
        case Jittered(_, within):
            return f"delayed by up to {spoken_length(within)}"
    return f"and then {derived.call()}"


def _weekend(days: Sequence[int] | None) -> str:
    if days is None:
        return "a weekend"
    return f"a {weekday_names(days, 'or')}" if days else ""


def _of_several(clause: str) -> str:
    """Reword a clause, so that it clearly applies to all the parts of a union."""
    if clause.startswith("but "):
        return f"of all those, {clause.removeprefix('but ')}"
    return f"in each case {clause}"


def _masks(masked: Masked) -> str:
    clauses = []
    if masked.required:
        clauses.append(f"but {only(masked.required, masked.tz)}")
    if masked.excluded:
        clauses.append(f"except {describe_mask(union(*masked.excluded), masked.tz)}")
    return ", ".join(clauses)


def only(masks: Sequence[Schedule], tz: tzinfo | None) -> str:
    """Describe when all of some masks match."""
    return " and ".join(f"only {describe_mask(mask, tz)}" for mask in masks)


def describe_mask(mask: Schedule, tz: tzinfo | None) -> str:
    """Describe when a mask matches, in words that can follow "except"."""
    one_offs, others = _apart(parts_of(mask))
    clauses = [_one_mask(part, tz) for part in others]
    if one_offs:
        clauses.append(f"at {spoken_one_offs(one_offs, 'or')}")
    return " or ".join(clauses) or "at no time"


def _one_mask(mask: Schedule, tz: tzinfo | None) -> str:
    if not isinstance(mask, CronExpression):
        return f"when a second schedule fires ({describe(mask, tz)})"
    if idioms.covers_whole_hours(mask):
        return idioms.describe_time_range(mask) + _zone(mask, tz)
    return describe(mask, tz).replace(" every day", "", 1)
