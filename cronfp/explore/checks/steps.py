"""Lint steps that don't do what they seem to, such as `*/45`, and suggest what does."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cronfp.core.dags.findings import Finding
from cronfp.core.english.days import describe_days, weekday_names
from cronfp.core.english.words import listing, ordinal
from cronfp.core.errors import CronError
from cronfp.core.fields import (
    DAY_OF_MONTH,
    DAY_OF_WEEK,
    HOUR,
    MINUTE,
    MONTH,
    SECOND,
    YEAR,
    Field,
    one_of,
    onwards,
    span,
    star,
)
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.parse import cron_parse
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.simple import interval
from cronfp.core.times.clock_changes import hours_that_change
from cronfp.core.times.days import ALL_DATES, ALL_WEEKDAYS
from cronfp.explore.checks.advice import Medium, how_to_get

_SINCE = "2027-01-01"
_LARGEST_STRIDE = 1_000_000
_LARGEST_INTERVAL = 10_000
_UNITS = {SECOND.name: "s", MINUTE.name: "m", HOUR.name: "h"}


class _Step(NamedTuple):
    """One stepped item of an expression."""

    expression: CronExpression
    field: Field
    item: str
    run: Sequence[int]
    """The values that the step counts along."""

    size: int

    @property
    def is_alone(self) -> bool:
        return self.expression._field_texts()[self.field] == self.item

    @property
    def is_of_weekdays(self) -> bool:
        return self.field.name == DAY_OF_WEEK.name

    @property
    def numbers(self) -> str:
        return listing(map(str, self.run[:: self.size]))

    @property
    def matched(self) -> str:
        if self.is_of_weekdays and self.is_alone:
            return weekday_names(self.expression.dow)
        return self.numbers


def step_findings(expression: CronExpression, medium: Medium) -> Iterator[Finding]:
    """Yield the findings of each stepped item."""
    # In a program it is cronfp that runs the schedule, and it has no such fault.
    may_overshoot = expression._grammar.abilities.overshoots and medium is not Medium.PROGRAM
    for step in _steps_in(expression):
        if may_overshoot and _overshoots(step):
            yield _open_step(step)
        is_a_range = "-" in step.item
        if step.is_of_weekdays and not is_a_range and step.item[0] not in "*?/":
            yield _weekday_step(step, medium)
        elif step.size >= len(step.run) and step.size != step.field.size:
            yield _too_large(step, medium)
        elif step.is_of_weekdays and is_a_range:
            continue  # mon-sat/2 names its days
        elif _is_uneven(step):
            yield _uneven(step, medium)


def _steps_in(expression: CronExpression) -> Iterator[_Step]:
    for field, text in expression._field_texts().items():
        if field.name == YEAR.name:
            continue
        for item in text.split(","):
            head, _, digits = item.partition("/")
            if digits.lstrip("+").isdigit() and int(digits) > 1 and (run := _run(field, head)):
                yield _Step(expression, field, item, run, int(digits))


def _run(field: Field, head: str) -> Sequence[int] | None:
    try:
        return one_of(star, span, onwards)(field, head.replace("..", "-") or "*")
    except CronError:  # a form of the dialect's own
        return None


def _overshoots(step: _Step) -> bool:
    """Return whether systemd skips a fire after a step's last value.

    It adds the step once more, carries the excess into the next field, and searches from there.
    """
    expression = step.expression
    field = step.field
    last = step.run[:: step.size][-1]
    if ".." in step.item or last == field.high:
        return False
    lands_on = last + step.size - field.size
    changes = hours_that_change(expression.tz) if expression.tz else ()
    if field.name == HOUR.name and any(lands_on >= hour for hour in changes):
        return True  # twice a year that takes it across a clock change, where it gives up
    # It corrects a carry into the next field, but not one that goes on into a third.
    carries_twice = {
        SECOND.name: MINUTE.high in expression.minute,
        MINUTE.name: HOUR.high in expression.hour,
        DAY_OF_MONTH.name: MONTH.high in expression.month,
    }
    return lands_on > step.run[0] and carries_twice.get(field.name, True)


def _open_step(step: _Step) -> Finding:
    first, _, size = step.item.partition("/")
    return Finding(
        "open-step",
        f"After the last value of {step.item!r}, systemd 252 can skip a fire or find no next one.",
        f"Give the step an end: write '{first}..{step.field.high}/{size}'.",
    )


def _weekday_step(step: _Step, medium: Medium) -> Finding:
    name = step.field.names[step.run[0] - step.field.low]
    suggestion = "List the days if you mean that."
    if step.is_alone and (weekly := _steady(step, name[:3].upper(), medium)):
        suggestion += f" For every {ordinal(step.size)} {name}, {weekly}."
    message = f"{step.item!r} steps through one week, not through weeks: it means {step.matched}."
    return Finding("weekday-step", message, suggestion)


def _too_large(step: _Step, medium: Medium) -> Finding:
    return Finding(
        "step-too-large",
        f"The step in {step.item!r} exceeds its range in the {step.field.name} field, "
        f"so only {step.numbers} matches.",
        f"Write {step.numbers} if you mean that.{_instead(step, medium)}",
    )


def _is_uneven(step: _Step) -> bool:
    field = step.field
    goes_right_round = step.run[-1] == field.high and step.run[0] - field.low < step.size
    divides_it = field.size % step.size == 0 and field.name != DAY_OF_MONTH.name
    return goes_right_round and not divides_it


def _uneven(step: _Step, medium: Medium) -> Finding:
    field = step.field
    divisors = [str(size) for size in range(2, field.size) if field.size % size == 0]
    if divisors and field.name not in (DAY_OF_MONTH.name, DAY_OF_WEEK.name):
        suggestion = f"Use a step that divides {field.size} ({listing(divisors, 'or')})."
    else:
        suggestion = "List the days."
    return Finding(
        "uneven-step",
        f"{step.item!r} starts again after the {field.name} field ends, "
        f"so the gaps are uneven: it matches {step.matched}.",
        suggestion + _instead(step, medium),
    )


def _instead(step: _Step, medium: Medium) -> str:
    spans_the_field = len(step.run) + step.size > step.field.size
    if step.is_alone and spans_the_field and (steady := _steady(step, "*", medium)):
        return f" For a steady interval, {steady}."
    return ""


def _steady(step: _Step, text: str, medium: Medium) -> str | None:
    """Suggest a schedule with even gaps, made by thinning the field `text`."""
    expression = step.expression
    if step.size > _LARGEST_STRIDE or not _fires_once_in_each_unit(expression, step.field):
        return None
    rewritten = expression._rewritten({step.field.name: text})
    each_unit = cron_parse(rewritten, tz=expression.tz, dialect=expression.dialect)
    meant: Schedule
    if step.size <= _LARGEST_INTERVAL and _is_round_the_clock(each_unit, step.field):
        meant = interval(f"{step.size}{_UNITS[step.field.name]}")
    else:
        meant = each_unit.every(step.size, since=_SINCE)
    return how_to_get(meant, medium, expression._grammar)


def _finer(expression: CronExpression, field: Field) -> list[Sequence[object]]:
    """Return the values of the fields that are finer than a field."""
    values: list[Sequence[object]] = [
        expression.second,
        expression.minute,
        expression.hour,
        expression.dom,
    ]
    how_many = {SECOND.name: 0, MINUTE.name: 1, HOUR.name: 2, MONTH.name: 4}.get(field.name, 3)
    return values[:how_many]


def _fires_once_in_each_unit(expression: CronExpression, field: Field) -> bool:
    if any(len(values) > 1 for values in _finer(expression, field)):
        return False
    if field.name == DAY_OF_WEEK.name:
        return expression.dom == ALL_DATES
    return field.name in _UNITS or expression.dow == ALL_WEEKDAYS


def _is_round_the_clock(expression: CronExpression, field: Field) -> bool:
    """Return whether it fires at the start of every second, minute or hour of every day."""
    fires_a_day = {SECOND.name: 86400, MINUTE.name: 1440, HOUR.name: 24}.get(field.name)
    is_at_the_start = all(values[0] == 0 for values in _finer(expression, field))
    is_daily = not describe_days(expression._days)
    return expression._times_a_day == fires_a_day and is_at_the_start and is_daily
