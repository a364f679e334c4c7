"""Render a schedule, or a stream of fires, as HTML for Jupyter."""

from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise

from cronfp.core.english.days import date_names, month_names, weekday_names
from cronfp.core.english.words import listing, ranges
from cronfp.core.fields import DAY_OF_MONTH, DAY_OF_WEEK, HOUR, MINUTE, MONTH, SECOND, YEAR
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.fires import Fires
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.durations import format_duration
from cronfp.core.times.instants import format_time, instant
from cronfp.explore.checks.lint import lint
from cronfp.explore.english.explain import explain
from cronfp.explore.english.values import as_written
from cronfp.explore.tables import html_table, html_tag, html_title

_FIRES_SHOWN = 8
_FINDING_STYLE = "border-left:3px solid #e69f00;padding-left:8px"


def to_html(value: Schedule | Fires) -> str:
    """Render a schedule or a stream of fires."""
    return _fires_html(value) if isinstance(value, Fires) else _schedule_html(value)


def _schedule_html(schedule: Schedule) -> str:
    """Render a schedule's description, fields and findings."""
    parts = [html_title(explain(schedule))]
    if isinstance(schedule, CronExpression):
        parts.append(html_tag("code", as_written(schedule)))
        parts.append(html_table(("field", "written", "matches"), _field_rows(schedule)))
    for finding in lint(schedule):
        parts.append(html_tag("p", finding, _FINDING_STYLE))
    return f"<div>{''.join(parts)}</div>"


def _field_rows(cron: CronExpression) -> Iterator[tuple[str, str, str]]:
    meanings = {
        SECOND.name: listing(ranges(cron.second)),
        MINUTE.name: listing(ranges(cron.minute)),
        HOUR.name: listing(ranges(cron.hour)),
        DAY_OF_MONTH.name: date_names(cron.dom),
        MONTH.name: month_names(cron.month),
        DAY_OF_WEEK.name: weekday_names(cron.dow),
        YEAR.name: listing(ranges(cron.year)) if cron.year else "any",
    }
    for field, text in cron._field_texts().items():
        yield field.name, text, "any" if text in ("*", "?") else meanings[field.name]


def _fires_html(fires: Fires) -> str:
    """Render the first few fires, each with the real time since the one above."""
    shown = list(fires[:_FIRES_SHOWN])
    if not shown:
        return html_tag("p", "No fires.")
    gaps = [format_duration(abs(after - before)) for before, after in pairwise(map(instant, shown))]
    rows = [
        (number, _weekday(fire), format_time(fire), fire.tzinfo or "", gap)
        for number, (fire, gap) in enumerate(zip(shown, ["", *gaps], strict=True))
    ]
    table = html_table(("", "day", "fire", "zone", "gap"), rows)
    more = html_tag("p", "... and more") if fires[_FIRES_SHOWN:] else ""
    return f"<div>{table}{more}</div>"


def _weekday(fire: datetime) -> str:
    return DAY_OF_WEEK.names[fire.isoweekday() % 7][:3]
