"""Say why a cron expression does or does not fire at a time: its fields, or a clock change."""

from collections.abc import Iterator
from datetime import datetime

from cronfp.core.english.days import date_names, month_names, weekday_names
from cronfp.core.english.words import listing, ordinal, ranges
from cronfp.core.fields import DAY_OF_WEEK, MONTH
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.times.clock_changes import Change, change_over
from cronfp.core.times.days import by_date, by_weekday, shape_of
from cronfp.core.times.durations import ONE_SECOND


def spoken_change(change: Change) -> str:
    """Describe what a clock change does."""
    if change.back:
        move = f"back from {change.end:%H:%M} to {change.start:%H:%M}"
    else:
        move = f"forward from {change.start:%H:%M} to {change.end:%H:%M}"
    return f"a daylight-saving clock change takes {change.start.tzinfo} {move}"


def reason_of_expression(expression: CronExpression, when: datetime, fires: bool) -> str:
    """Return the reason, as a clause."""
    if not expression._allows(when):
        if fires and (gap := change_over(when - ONE_SECOND)):
            skipped = expression._intended(gap.end)[0]
            return f"{spoken_change(gap)}, so the skipped fire of {skipped:%H:%M} moves here"
        return "; ".join(_mismatches(expression, when))
    if change := change_over(when):
        return _in_a_repeated_hour(expression, change)
    sides = _day_mismatches(expression, when)
    if expression._days.either and len(sides) == 1:
        return f"{sides[0]}, but one day field matching is enough, and the other does"
    return "every field matches"


def _in_a_repeated_hour(expression: CronExpression, change: Change) -> str:
    repeated = f"{spoken_change(change)}, so this time is repeated"
    match expression._clock_rule:
        case "both":
            return f"every field matches; {repeated}, and it fires on both passes"
        case "once":
            return f"{repeated}, and a fixed time fires only on the first pass"
        case which:
            return f"{repeated}, and it fires only on the {which} pass"


def _mismatches(expression: CronExpression, when: datetime) -> Iterator[str]:
    for field in ("second", "minute", "hour"):
        value = getattr(when, field)
        allowed = getattr(expression, field)
        if value not in allowed:
            yield f"the {field} is {value}, and the {field} field allows {listing(ranges(allowed))}"
    if expression.year and when.year not in expression.year:
        yield f"it is {when.year}, and the year field allows {listing(ranges(expression.year))}"
    if when.month not in expression.month:
        month = MONTH.names[when.month - 1]
        yield f"it is {month}, and the month field allows {month_names(expression.month)}"
    sides = _day_mismatches(expression, when)
    if len(sides) == 2 or not expression._days.either:
        yield from sides


def _day_mismatches(expression: CronExpression, when: datetime) -> list[str]:
    shape = shape_of(when)
    found = []
    if when.day not in by_date(expression.dom, shape):
        allowed = date_names(expression.dom)
        found.append(f"it is the {ordinal(when.day)}, and the day of month field allows {allowed}")
    if when.day not in by_weekday(expression.dow, shape):
        name = DAY_OF_WEEK.names[shape.weekday(when.day)]
        allowed = weekday_names(expression.dow)
        found.append(f"it is a {name}, and the day of week field allows {allowed}")
    return found
