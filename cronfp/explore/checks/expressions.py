"""Lint one cron expression. Each check is a generator of findings."""

from collections.abc import Iterator
from itertools import pairwise

from cronfp.core.cron.classic import DAGU, VIXIE
from cronfp.core.cron.grammar import read_expression
from cronfp.core.dags.findings import Finding
from cronfp.core.english.days import date_names, month_names, weekday_names
from cronfp.core.english.words import ordinal, spoken_place
from cronfp.core.fields import (
    DAY_OF_MONTH,
    DAY_OF_WEEK,
    HOUR,
    MINUTE,
    SECOND,
)
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.times.days import (
    ALL_DATES,
    NearestWeekday,
    NthWeekday,
    Value,
    month_lengths,
    numbers_in,
    rules_in,
)
from cronfp.core.times.durations import ONE_MINUTE
from cronfp.explore.checks.advice import Medium
from cronfp.explore.checks.steps import step_findings

_COMMON_YEAR = 2027
_WEEKS_OF_A_MONTH: dict[tuple[Value, ...], int] = {
    ALL_DATES[7 * nth - 7 : 7 * nth]: nth for nth in (1, 2, 3, 4)
}


def expression_findings(expression: CronExpression, medium: Medium) -> Iterator[Finding]:
    """Yield all the findings of an expression, except those about its zone."""
    yield from _never(expression)
    yield from step_findings(expression, medium)
    yield from _day_rule(expression)
    yield from _dagu_or_crontab(expression)
    yield from _every_tick(expression)
    yield from _short_months(expression)
    yield from _too_often(expression)


def _too_often(expression: CronExpression) -> Iterator[Finding]:
    shortest = expression._grammar.abilities.shortest_gap // ONE_MINUTE
    if not shortest:
        return
    minutes = [hour * 60 + minute for hour in expression.hour for minute in expression.minute]
    first_tomorrow = minutes[0] + 24 * 60
    if any(after - before < shortest for before, after in pairwise([*minutes, first_tomorrow])):
        yield Finding(
            "too-often",
            f"It asks for runs less than {shortest} minutes apart, "
            f"and {expression._grammar.name} starts none that often.",
            f"Leave {shortest} minutes between its times, as */{shortest} does.",
        )


def _or_the_last_day(expression: CronExpression) -> str:
    """Return advice on how the expression's system writes the last day of the month."""
    word = expression._grammar.abilities.last_day
    return f", or {word} for the last day of the month" if word else ""


def _never(expression: CronExpression) -> Iterator[Finding]:
    if expression._days.ever:
        return
    day = f"{date_names(expression.dom, 'or')} of {month_names(expression.month)}"
    if len(expression.dow) < 7:
        day += " and the weekday"
    suggestion = f"Write a day that exists{_or_the_last_day(expression)}."
    yield Finding("never", f"It never fires: no day matches {day}.", suggestion)


def _day_rule(expression: CronExpression) -> Iterator[Finding]:
    if not expression._days.either:
        return
    dates = date_names(expression.dom)
    weekdays = weekday_names(expression.dow, ending="s")
    message = (
        "Day of month and day of week are joined by OR: "
        f"it fires on {dates}, and also on {weekdays}."
    )
    yield Finding("day-or-weekday", message, _for_both_day_fields(expression))


def _for_both_day_fields(expression: CronExpression) -> str:
    """Suggest how to get only the days that match both the date and the weekday."""
    nth = _WEEKS_OF_A_MONTH.get(expression.dom)
    weekdays = weekday_names(expression.dow)
    if nth is None or rules_in(expression.dow):
        wanted = "For only the days that are both"
    else:
        wanted = f"For the {spoken_place(nth)} {weekdays}"
        if expression._grammar.abilities.has_rules:
            names = [DAY_OF_WEEK.names[day][:3].lower() for day in numbers_in(expression.dow)]
            rules = ",".join(f"{name}#{nth}" for name in names)
            text = expression._rewritten({DAY_OF_MONTH.name: "*", DAY_OF_WEEK.name: rules})
            return f"{wanted}, write {text!r}."
    dates_alone = expression._rewritten({DAY_OF_WEEK.name: "*"})
    return f"{wanted}, write {dates_alone!r}, and let the job check the weekday."


def _dagu_or_crontab(expression: CronExpression) -> Iterator[Finding]:
    if not expression._grammar.abilities.is_classic:
        return
    five_fields = " ".join(list(expression._field_texts().values())[-5:])
    dagu, vixie = (
        "OR" if read_expression(five_fields, dialect).days.either else "AND"
        for dialect in (DAGU, VIXIE)
    )
    if dagu != vixie:
        yield Finding(
            "dialect",
            f"The dialects differ: Dagu joins these day fields by {dagu}, "
            f"a crontab (vixie) by {vixie}.",
            "Write the days without a *, or put a lone * in one day field.",
        )


def _texts_by_name(expression: CronExpression) -> dict[str, str]:
    return {field.name: text for field, text in expression._field_texts().items()}


def _every_tick(expression: CronExpression) -> Iterator[Finding]:
    """Find a `*` that is probably a mistake. `* 9-17` is a range, but `* 9` looks like one time."""
    if len(expression.second) > 1:
        fine = SECOND
        coarse = MINUTE
        values = expression.minute
    else:
        fine = MINUTE
        coarse = HOUR
        values = expression.hour
    texts = _texts_by_name(expression)
    if texts.get(fine.name) not in ("*", "?", "*/1"):
        return
    is_range = any((value + 1) % coarse.size in values for value in values)
    is_stepped = "/" in texts.get(coarse.name, "") and len(values) < coarse.size
    if is_stepped or not is_range:
        yield Finding(
            f"every-{fine.name}",
            f"It fires every {fine.name} of the {coarse.name}s that it names.",
            f"To fire once, write {expression._rewritten({fine.name: '0'})!r}.",
        )


def _short_months(expression: CronExpression) -> Iterator[Finding]:
    if not expression._days.ever:
        return
    lengths = month_lengths(_COMMON_YEAR)
    for day in sorted(_dates_named(expression)):
        short = [month for month in expression.month if lengths[month] < day]
        if short:
            lacking = "February, except in leap years" if day == 29 else month_names(short)
            yield Finding(
                "short-month",
                f"There is no {ordinal(day)} in {lacking}, so that fire is skipped.",
                f"Write a day up to 28{_or_the_last_day(expression)}.",
            )
    for item in expression.dow:
        if isinstance(item, NthWeekday) and item.nth == 5:
            name = DAY_OF_WEEK.names[item.weekday]
            yield Finding(
                "short-month",
                f"Most months have no fifth {name}.",
                f"For the last one, write {name[:3].upper()}L.",
            )


def _dates_named(expression: CronExpression) -> set[int]:
    """Return the first date and those written out. A missing end of a range is not a finding."""
    items = _texts_by_name(expression).get(DAY_OF_MONTH.name, "*").split(",")
    named = {int(item) for item in items if item.isdigit()}
    named.update(numbers_in(expression.dom)[:1])
    for item in expression.dom:
        if isinstance(item, NearestWeekday) and item.day:
            named.add(item.day)
    return named
