"""Say why a recurrence rule does or does not fire at a time."""

from datetime import datetime

from cronfp.core.english.days import date_names, month_names, weekday_names
from cronfp.core.english.words import counted, listing, ordinal, ranges
from cronfp.core.fields import DAY_OF_WEEK, MONTH
from cronfp.core.schedules.rrule.days import fits_the_year
from cronfp.core.schedules.rrule.expansion import Expansion
from cronfp.core.schedules.rrule.parts import UNITS
from cronfp.core.schedules.rrule.recurrence import Recurrence, in_zone
from cronfp.core.times.clock_changes import change_over, gap_just_before, midnight_of
from cronfp.core.times.days import by_date, by_weekday, shape_of
from cronfp.core.times.instants import format_time, instant
from cronfp.explore.english.rules import describe_rule, frequency_of, places, spoken_wall
from cronfp.explore.english.why_fields import spoken_change


def reason_of_recurrence(recurrence: Recurrence, when: datetime, fires: bool) -> str:
    """Return the reason, as a clause."""

    def is_among(times: tuple[datetime, ...]) -> bool:
        return any(instant(in_zone(time, when.tzinfo)) == instant(when) for time in times)

    if is_among(recurrence.removed) or when.date() in recurrence.days_removed:
        return "EXDATE leaves it out"
    if is_among(recurrence.added):
        return "RDATE adds it"
    if fires:
        return _fires(recurrence, when)
    reasons = [_does_not_fire(expansion, when) for expansion in recurrence.expansions]
    return "; ".join(reasons) or "it is none of the listed times"


def _fires(recurrence: Recurrence, when: datetime) -> str:
    meant = recurrence._intended(when)[0]
    gap = gap_just_before(when)
    if gap and meant != when:
        return f"{spoken_change(gap)}, so the skipped fire of {meant:%H:%M} moves here"
    if len(recurrence.expansions) == 1:
        return f"the rule is {describe_rule(recurrence.expansions[0])}"
    return "one of its rules has this time"


def _does_not_fire(expansion: Expansion, when: datetime) -> str:
    wall = when.replace(tzinfo=None)
    reason = (
        _outside(expansion, when) or _wrong_day(expansion, wall) or _wrong_time(expansion, wall)
    )
    if reason:
        return reason
    if when.fold and (change := change_over(when)):
        repeated = f"{spoken_change(change)}, so this time is repeated"
        return f"{repeated}, and a rule fires only on the first pass"
    return _not_at_a_position(expansion)


def _outside(expansion: Expansion, when: datetime) -> str | None:
    rule = expansion.rule
    wall = when.replace(tzinfo=None)
    last = expansion.last_counted(when.tzinfo)
    if wall < expansion.start:
        return f"the rule only starts at {format_time(expansion.start)}"
    if rule.count and last and instant(when) > instant(last):
        return (
            f"the last of its {counted(rule.count, 'time')} is at {spoken_wall(last, when.tzinfo)}"
        )
    if rule.until and instant(when) > instant(in_zone(rule.until, when.tzinfo)):
        return f"the rule ends at {spoken_wall(rule.until, when.tzinfo)}"
    return None


def _wrong_day(expansion: Expansion, wall: datetime) -> str | None:
    days = expansion.days
    rule = expansion.rule
    shape = shape_of(wall)
    if wall.month not in days.month:
        return f"it is {MONTH.names[wall.month - 1]}, and the rule allows {month_names(days.month)}"
    if wall.day not in by_date(days.dom, shape):
        return f"it is the {ordinal(wall.day)}, and the rule allows {date_names(days.dom)}"
    if wall.day not in by_weekday(days.dow, shape):
        name = DAY_OF_WEEK.names[shape.weekday(wall.day)]
        return f"it is a {name}, and the rule allows {weekday_names(days.dow, ending='s')}"
    if not fits_the_year(rule, wall):
        return f"it is another part of the year, as the rule is {describe_rule(expansion)}"
    if past := expansion.periods_since_the_last_kept(wall):
        return (
            f"{_keeps(expansion)}, and this is {counted(past, UNITS[rule.freq])} after one of those"
        )
    return None


def _wrong_time(expansion: Expansion, wall: datetime) -> str | None:
    table = expansion.timetable
    fields = {"hour": table.hours, "minute": table.minutes, "second": table.seconds}
    for name, allowed in fields.items():
        if allowed and getattr(wall, name) not in allowed:
            value = getattr(wall, name)
            return f"the {name} is {value}, and the rule allows {listing(ranges(allowed))}"
    time = wall - midnight_of(wall)
    if time in table.of_a_whole_day and time not in table.on(wall.toordinal()):
        return f"{_keeps(expansion)}, and this is none of those"
    return None


def _keeps(expansion: Expansion) -> str:
    return f"the rule keeps {frequency_of(expansion.rule)} from {format_time(expansion.start)}"


def _not_at_a_position(expansion: Expansion) -> str:
    rule = expansion.rule
    if not rule.bysetpos:
        return f"the rule is {describe_rule(expansion)}"
    return (
        f"of such times in each {UNITS[rule.freq]}, BYSETPOS keeps only the {places(rule.bysetpos)}"
    )
