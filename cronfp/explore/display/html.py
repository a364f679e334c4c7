"""What Jupyter shows. No colour is set, so any theme suits; all text passes through `_tag`, which escapes it."""

from collections.abc import Iterable, Sequence
from html import escape

from cronfp.core.times.durations import spell_duration
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.fields import DAY_OF_WEEK
from cronfp.core.schedules.fires import Fires
from cronfp.core.times.instants import instant, stamp
from cronfp.core.cron.grammar import field_texts
from cronfp.core.schedules.schedule import Schedule
from cronfp.explore.english.days import date_names, month_names, weekday_names
from cronfp.explore.english.explain import explain
from cronfp.explore.checks.lint import lint
from cronfp.explore.fleet.simulation import Simulation, summary_rows
from cronfp.explore.english.words import listing, ranges

_FIRES_SHOWN, _DAGS_SHOWN = 8, 50


def _tag(name: str, text: object, style: str = "text-align:left") -> str:
    # Jupyter would typeset what lies between two dollar signs, were it not for these classes.
    return f'<{name} class="tex2jax_ignore mathjax_ignore" style="{style}">{escape(str(text))}</{name}>'


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    head = "".join(_tag("th", heading) for heading in headings)
    body = "".join(f"<tr>{''.join(_tag('td', cell) for cell in row)}</tr>" for row in rows)
    return f'<table style="margin-left:0"><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>'


def _title(text: str) -> str:
    return _tag("p", text, "font-weight:bold")


def schedule_html(schedule: Schedule) -> str:
    """A schedule's description, fields and findings."""
    parts = [_title(explain(schedule))]
    if isinstance(schedule, CronExpression):
        times = (listing(ranges(values)) for values in (schedule.second, schedule.minute, schedule.hour))
        meanings = [*times, date_names(schedule.dom), month_names(schedule.month), weekday_names(schedule.dow)]
        texts = field_texts(schedule)
        fields = zip(texts.items(), meanings[-len(texts) :], strict=True)
        rows = ((field.name, text, "any" if text in "*?" else meaning) for (field, text), meaning in fields)
        parts.append(_table(("field", "written", "matches"), rows))
    parts += (_tag("p", finding, "border-left:3px solid #e69f00;padding-left:8px") for finding in lint(schedule))
    return f"<div>{''.join(parts)}</div>"


def fires_html(fires: Fires) -> str:
    """The first few fires, each with its real distance from the one above."""
    shown = list(fires[: _FIRES_SHOWN + 1])
    rows = [
        (
            n,
            DAY_OF_WEEK.names[fire.isoweekday() % 7][:3],
            stamp(fire),
            fire.tzinfo or "",
            spell_duration(abs(instant(fire) - instant(shown[n - 1]))) if n else "",
        )
        for n, fire in enumerate(shown[:_FIRES_SHOWN])
    ]
    more = _tag("p", "... and more") if shown[_FIRES_SHOWN:] else ""
    return f"<div>{_table(('', 'day', 'fire', 'zone', 'gap'), rows)}{more}</div>" if rows else _tag("p", "No fires.")


def simulation_html(simulation: Simulation) -> str:
    """A simulation's summary by DAG."""
    headings, *rows = summary_rows(simulation.summary)
    rest = len(rows) - _DAGS_SHOWN
    more = _tag("p", f"... and {rest:,} more DAGs, all in .summary") if rest > 0 else ""
    return f"<div>{_title(simulation.title)}{_table(headings, rows[:_DAGS_SHOWN])}{more}</div>"
