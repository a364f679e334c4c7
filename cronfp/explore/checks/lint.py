"""Schedules that are legal but probably not what their author meant. Each check is one generator."""

from collections.abc import Iterator
from datetime import tzinfo

from toolz import unique

from cronfp.core.cron.dialects import DialectName
from cronfp.core.dags.findings import Finding
from cronfp.core.fields import DAY_OF_MONTH, DAY_OF_WEEK, MONTH, Field, one_of, onwards, span, star
from cronfp.core.schedules.algebra import parts_of
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.parse import as_schedule, cron_parse, field_texts, rewritten
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.days import NearestWeekday, NthWeekday, month_lengths
from cronfp.core.times.zones import Zone, zone_of
from cronfp.explore.checks.dst import dst_report, expressions_in
from cronfp.explore.english.days import date_names, month_names, weekday_names
from cronfp.explore.english.words import listing, ordinal

_YEARS_AHEAD = range(2040, 2047)
"""Years in which each zone follows its standing rule, so that findings don't depend on today's date."""


def lint(schedule: Schedule | str, *, tz: Zone | None = None) -> list[Finding]:
    """Find what a schedule does that its author probably did not mean.

    Args:
        schedule: A schedule, or the text of a cron expression.
        tz: The zone in which to check clock changes, for a schedule that has none.

    Returns:
        The findings. An ordinary schedule has none.

    >>> print(*lint("* 9 * * *"))
    every-minute: It fires every minute of the hours that it names. To fire once, write '0 9 * * *'.
    """
    schedule = as_schedule(schedule)
    checks = (_never, _steps, _day_rule, _every_tick, _short_months)
    found = [finding for part in expressions_in(schedule) for check in checks for finding in check(part)]
    for part in parts_of(schedule):
        if zone := zone_of(part.tz) or zone_of(tz):
            found += _clock_changes(part, zone)
    return list(unique(found))


def _never(expression: CronExpression) -> Iterator[Finding]:
    if not expression.days.ever():
        day = f"{date_names(expression.dom, 'or')} of {month_names(expression.month)}"
        message = f"It never fires: no day matches {day}{' and the weekday' if len(expression.dow) < 7 else ''}."
        yield Finding("never", message, "Write a day that exists, or L for the last day of the month.")


def _steps(expression: CronExpression) -> Iterator[Finding]:
    for field, text in field_texts(expression).items():
        for item in text.split(","):
            head, slash, digits = item.partition("/")
            if slash and int(digits) > 1:
                yield from _step(field, item, head, int(digits))


def _step(field: Field, item: str, head: str, step: int) -> Iterator[Finding]:
    run = one_of(star, span, onwards)(field, head) or ()
    values = listing(map(str, run[::step]))
    if field is DAY_OF_WEEK and not (star(field, head) or "-" in head):
        days, name = weekday_names(run[::step]), field.names[run[0]]
        suggestion = f"List the days if you mean that. For every {ordinal(step)} {name}, use .every({step}, since=...)."
        yield Finding(
            "weekday-step", f"{item!r} steps through one week, not through weeks: it means {days}.", suggestion
        )
    elif step >= len(run) and step != field.size:
        message = f"The step in {item!r} exceeds its range in the {field.name} field, so only {values} matches."
        suggestion = f"Write {values} if you mean that. For a longer interval, step a larger field or use .every()."
        yield Finding("step-too-large", message, suggestion)
    elif field is DAY_OF_WEEK and "-" in head:
        return  # mon-sat/2 names its days
    elif run[-1] == field.high and run[0] - field.low < step and (field.size % step or field is DAY_OF_MONTH):
        message = (
            f"{item!r} starts again after the {field.name} field ends, so the gaps are uneven: it matches {values}."
        )
        even = [str(n) for n in range(2, field.size) if field.size % n == 0]
        divisors = f"Use a step that divides {field.size} ({listing(even, 'or')}), or" if even else "List the days, or"
        yield Finding("uneven-step", message, f"{divisors} use .every({step}, since=...) for a steady interval.")


def _day_rule(expression: CronExpression) -> Iterator[Finding]:
    texts = field_texts(expression)
    five = " ".join([*texts.values()][-5:])
    dialects: tuple[DialectName, ...] = ("dagu", "vixie")
    rules: dict[str, str] = {name: "OR" if cron_parse(five, dialect=name).days.either else "AND" for name in dialects}
    if expression.days.either:
        dates, weekdays = date_names(expression.dom), weekday_names(expression.dow, ending="s")
        message = f"Day of month and day of week are joined by OR: it fires on {dates}, and also on {weekdays}."
        yield Finding("day-or-weekday", message, "Put * in one of them. For a first Monday, write mon#1.")
    if rules["dagu"] != rules["vixie"]:
        message = "The dialects differ: Dagu joins these day fields by {dagu}, a crontab (vixie) by {vixie}."
        yield Finding(
            "dialect", message.format(**rules), "Write the days without a *, or put a lone * in one day field."
        )


def _every_tick(expression: CronExpression) -> Iterator[Finding]:
    (fine, fine_text), (coarse, coarse_text), *_ = field_texts(expression).items()
    values = getattr(expression, coarse.name)
    is_stretch = "/" not in coarse_text and any((value + 1) % coarse.size in values for value in values)
    if fine_text in ("*", "?", "*/1") and not is_stretch:
        message = f"It fires every {fine.name} of the {coarse.name}s that it names."
        yield Finding(f"every-{fine.name}", message, f"To fire once, write {rewritten(expression, {fine: '0'})!r}.")


def _short_months(expression: CronExpression) -> Iterator[Finding]:
    if not expression.days.ever():
        return
    items = field_texts(expression)[DAY_OF_MONTH].split(",")
    named = [int(item) for item in items if item.isdigit()]
    named += [item.day for item in expression.dom if isinstance(item, NearestWeekday) and item.day]
    named += [first] if isinstance(first := expression.dom[0], int) else []
    for day in sorted({*named}):
        if short := [month for month in expression.month if month_lengths(2027)[month] < day]:
            lacking = f"{MONTH.names[1]}, except in leap years" if day == 29 else month_names(short)
            message = f"There is no {ordinal(day)} in {lacking}, so that fire is skipped."
            yield Finding("short-month", message, "Write L for the last day of the month, or a day up to 28.")
    if any(isinstance(item, NthWeekday) and item.nth == 5 for item in expression.dow):
        yield Finding("short-month", "Most months have no fifth such weekday.", "For the last one write L, as in 5L.")


def _clock_changes(schedule: Schedule, tz: tzinfo) -> Iterator[Finding]:
    if all(len(expression.hour) == 24 for expression in expressions_in(schedule)):
        return  # it keeps its pace through the night
    effects = (effect for year in _YEARS_AHEAD for effect in dst_report(schedule, year, tz=tz))
    for wall, effect, fires in unique(effects, key=lambda effect: effect.effect):
        if effect == "doubled":
            told = f"back in {tz}, {wall:%H:%M} happens twice, and it fires both times"
        else:
            fate = f"that fire moves to {fires[0]:%H:%M}" if fires else "that fire is dropped"
            told = f"forward in {tz}, {wall:%H:%M} does not exist, and {fate}"
        suggestion = "If that matters, pick an hour that daylight saving leaves alone, or use CRON_TZ=UTC."
        yield Finding(f"dst-{effect}", f"When the clocks go {told}.", suggestion)
