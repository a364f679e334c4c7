"""`explain`, which describes a schedule in one English sentence."""

import re
from collections.abc import Sequence
from datetime import UTC, timezone, tzinfo
from typing import NamedTuple

from cronfp.core.algebra.by_period import EveryPeriod, Nth
from cronfp.core.algebra.combination import Derived
from cronfp.core.algebra.days_off import ExceptOn, Rolled
from cronfp.core.algebra.lasting import as_mask
from cronfp.core.algebra.masks import Masked
from cronfp.core.algebra.moving import Jittered, Shifted
from cronfp.core.algebra.picking import During, Every, First
from cronfp.core.algebra.union import Union, any_of, parts_of
from cronfp.core.english.days import weekday_names
from cronfp.core.english.fields import describe_values
from cronfp.core.english.words import CLOCK_RULES, counted, every_nth, spoken_place
from cronfp.core.schedules.events.calendar import EventCalendar
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.parse import as_schedule
from cronfp.core.schedules.rrule.recurrence import Recurrence
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.simple import At, Interval
from cronfp.core.times.durations import ONE_DAY, ONE_MINUTE, ONE_SECOND
from cronfp.core.times.units import divides_evenly
from cronfp.core.times.zones import Zone, zone_name, zone_of
from cronfp.explore.english import idioms
from cronfp.explore.english.rules import describe_recurrence, has_several_clauses
from cronfp.explore.english.values import (
    spoken_calendar,
    spoken_events,
    spoken_length,
    spoken_one_offs,
    spoken_time,
    spoken_zone,
)

_ZONES_DIFFER_BY = 15 * ONE_MINUTE
"""Every zone's offset is a multiple of this, so a shorter interval is in step with all clocks."""

_SPLITS_A_MASK = re.compile(r", (?![0-9A-Z]|the )| or |\(")
"""What would end a mask too soon for a reader: a comma outside a list, an "or", or a bracket."""


class Scope(NamedTuple):
    """What a clause needs to know of the sentence round it."""

    named: tzinfo | None = None
    """The zone that the sentence has named already."""
    default: tzinfo | None = None
    """The zone of a schedule that has none."""
    masks_seconds: bool = False
    """Whether the clause is a mask for fires that are not all on the minute."""


_WHOLE_SENTENCE = Scope()


def explain(schedule: Schedule | str, *, tz: Zone | None = None) -> str:
    """Say in English when a schedule fires.

    `parse_schedule` reads the sentence back, as a schedule with the same fires.

    Args:
        schedule: A schedule, or its text.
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
    text = describe(as_schedule(schedule), Scope(default=zone_of(tz)))
    return text[:1].upper() + text[1:]


def describe(schedule: Schedule, scope: Scope = _WHOLE_SENTENCE) -> str:
    """Describe a schedule as a clause."""
    tz = _zone_in(schedule, scope)
    zone = _zone(tz, scope)
    match schedule:
        case CronExpression():
            return describe_values(schedule._values) + zone + _precision(schedule, scope)
        case At():
            return _one_offs([schedule], scope)
        case Interval():
            return _interval(schedule) + zone
        case Recurrence():
            return describe_recurrence(schedule, zone, tz)
        case EventCalendar():
            return _calendar(schedule, zone, scope)
        case Union():
            return _union(schedule, scope)
        case Masked() if expression := idioms.as_one_expression(schedule):
            return describe(expression, scope)
        case Nth() if day := idioms.numbered_day(schedule, zone, tz):
            return day
        case Derived(base):
            clause = _clause(schedule, scope._replace(named=tz, default=tz))
            if _ends_a_list(base):
                return f"{describe(base, scope)}; {_of_several(clause)}"
            return f"{describe(base, scope)}, {clause}"
    return f"as {schedule} says"


def _zone_in(schedule: Schedule, scope: Scope) -> tzinfo | None:
    return zone_of(schedule.tz) or scope.default


def _zone(tz: tzinfo | None, scope: Scope) -> str:
    return f" ({spoken_zone(tz)})" if tz and tz != scope.named else ""


def _precision(cron: CronExpression, scope: Scope) -> str:
    """Describe an unusual rule for clock changes, and a mask that matches only on the minute."""
    text = ""
    if idioms.has_unusual_clock_rule(cron, _zone_in(cron, scope)):
        text += f", {CLOCK_RULES[cron.dst]}"
    if scope.masks_seconds and cron._resolution == ONE_SECOND and cron.second == (0,):
        text += ", to the second"
    return text


def _interval(interval: Interval) -> str:
    """Describe an interval. It must not read like a cron step, or like some calendar days."""
    length = "24 hours" if interval.length == ONE_DAY else spoken_length(interval.length)
    if length.count(" ") == 1:
        length = length.removeprefix("1 ")
    if divides_evenly(interval.length // ONE_SECOND) and _ZONES_DIFFER_BY % interval.length:
        length += " of real time"
    elif not interval.length % ONE_DAY:
        length += " of 24 hours"
    if interval.since:
        return f"every {length} from {spoken_time(interval.since, interval.tz)}"
    return f"every {length}"


def _calendar(calendar: EventCalendar, zone: str, scope: Scope) -> str:
    """Describe a calendar by its events' titles, or by its rule if it has just one."""
    match calendar.series:
        case []:
            return "never"
        case [series] if series.segment is None and zone_name(series.recurrence.tz or UTC):
            return describe(series.recurrence, scope._replace(default=_zone_in(calendar, scope)))
    return f"at the start of {spoken_events(calendar)}{zone}"


def _one_offs(parts: Sequence[At], scope: Scope) -> str:
    tz = _zone_in(parts[0], scope)
    zone = "" if isinstance(parts[0].tz, timezone) else _zone(tz, scope)
    return f"{'once, ' if len(parts) == 1 else ''}at {spoken_one_offs(parts)}{zone}"


def _union(schedule: Union, scope: Scope) -> str:
    """Describe a union. If its parts share a zone, only the first names it."""
    if not schedule.parts:
        return "never"
    shares_a_zone = all(part.tz == schedule.tz for part in schedule.parts)
    first, *others = _members(schedule.parts)
    if shares_a_zone:
        later = scope._replace(named=_zone_in(schedule, scope))
    else:
        scope = later = scope._replace(named=None)
    clauses = [_member(first, scope, is_first=True)]
    clauses += (_member(each, later, is_first=False) for each in others)
    return "; and also ".join(clauses)


def _members(parts: Sequence[Schedule]) -> list[Schedule | list[At]]:
    """Return a union's parts, with all its one-offs in one list, at the place of the first."""
    one_offs: list[At] = []
    members: list[Schedule | list[At]] = []
    for part in parts:
        if isinstance(part, At):
            members += [] if one_offs else [one_offs]
            one_offs.append(part)
        else:
            members.append(part)
    return members


def _member(member: Schedule | list[At], scope: Scope, is_first: bool) -> str:
    if isinstance(member, list):
        return _one_offs(member, scope)
    if is_first or not _has_a_list(member):
        return describe(member, scope)
    return _nested(member, scope)


def _nested(schedule: Schedule, scope: Scope) -> str:
    return f"when another schedule fires ({describe(schedule, scope)})"


def _ends_a_list(schedule: Schedule) -> bool:
    """Return whether a step after a schedule's description would seem to be for its last part."""
    if isinstance(schedule, EventCalendar) and len(schedule.series) == 1:
        return _ends_a_list(schedule.series[0].recurrence)
    if isinstance(schedule, Recurrence):
        return has_several_clauses(schedule)
    return isinstance(schedule, Union) and bool(schedule.parts)


def _has_a_list(schedule: Schedule) -> bool:
    return _has_a_list(schedule.base) if isinstance(schedule, Derived) else _ends_a_list(schedule)


def _clause(derived: Derived, scope: Scope) -> str:
    """Describe what a combination does to its base."""
    tz = derived.tz
    match derived:
        case Masked():
            return _masks(derived, scope)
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
            edges = {"from": start, "before": end}
            phrases = [f"{word} {spoken_time(edge, tz)}" for word, edge in edges.items() if edge]
            return f"but only {' and '.join(phrases)}" if phrases else "at any date"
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


def _masks(masked: Masked, scope: Scope) -> str:
    scope = scope._replace(masks_seconds=scope.masks_seconds or masked._resolution == ONE_SECOND)
    clauses = [f"but {only(masked.required, scope)}"] if masked.required else []
    for member in _members(parts_of(any_of(masked.excluded))):
        clauses.append(f"except {_one_mask(member, scope)}")
    return ", ".join(clauses) or "except at no time"


def only(masks: Sequence[Schedule], scope: Scope) -> str:
    """Describe when all of some masks match."""
    return " and ".join(f"only {describe_mask(mask, scope)}" for mask in masks)


def describe_mask(mask: Schedule, scope: Scope) -> str:
    """Describe when a mask matches, in words that can follow "except"."""
    match _members(parts_of(mask)):
        case []:
            return "at no time"
        case [member]:
            return _one_mask(member, scope)
    if as_mask(mask) is not mask:
        return " or ".join(describe_mask(part, scope) for part in parts_of(mask))
    return _nested(mask, scope)


def _one_mask(mask: Schedule | list[At], scope: Scope) -> str:
    if isinstance(mask, list):
        return f"at {spoken_one_offs(mask, 'or')}"
    if isinstance(mask, EventCalendar):
        return f"during {spoken_events(mask)}"
    if as_mask(mask) is not mask:
        return f"for as long as each of these events lasts ({describe(mask, scope)})"
    if not isinstance(mask, CronExpression) or _zone_in(mask, scope) != scope.named:
        return _nested(mask, scope)
    if idioms.covers_whole_hours(mask):
        text = idioms.describe_time_range(mask) + _precision(mask, scope)
    else:
        text = idioms.with_weekdays_joined(describe(mask, scope).replace(" every day", "", 1))
    return _nested(mask, scope) if _SPLITS_A_MASK.search(text) else text
