"""The command that explains an expression and lists its fires."""

from typing import Annotated

from typer import Argument, Option

from cronfp.cli.options import (
    AsJson,
    DialectOption,
    KeyOption,
    Tz,
    dialect_from_option,
)
from cronfp.cli.output import show, show_info, show_json
from cronfp.core.errors import CronError
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.parse import is_english, parse_schedule
from cronfp.core.schedules.queries import next_fire
from cronfp.core.times.instants import format_time, to_datetime
from cronfp.core.times.zones import zone_of
from cronfp.explore.checks.advice import Medium
from cronfp.explore.checks.lint import findings_in
from cronfp.explore.english.explain import explain
from cronfp.explore.english.values import as_written
from cronfp.infra.clock import local_zone, now


def next_(
    words: Annotated[
        list[str],
        Argument(metavar="EXPR", help="Cron, English or an RRULE, in quotes; or an .ics file."),
    ],
    count: Annotated[int, Option("-n", min=0, metavar="N", help="How many fires to list.")] = 10,
    after: Annotated[
        str | None, Option(metavar="TIME", help="List the fires after this. Default: now.")
    ] = None,
    since: Annotated[
        str | None, Option(metavar="TIME", help="The schedule's start, if its text has none.")
    ] = None,
    tz: Tz = None,
    dialect: DialectOption = "dagu",
    key: KeyOption = None,
    as_json: AsJson = False,
) -> None:
    """Explain a schedule, warn of likely mistakes in it, and list its next fires.

    Example: cronfp next '*/5 9-17 * * mon-fri' -n 3 --tz Europe/Madrid
    """
    if len(words) > 1:
        problem = (
            f"the expression arrived as {len(words)} arguments: "
            "the shell splits it and expands * to file names"
        )
        raise CronError(problem, remedy="quote it, as in: cronfp next '*/5 * * * *'")
    [text] = words
    if text.lower().endswith((".ics", ".ical")):
        from cronfp.infra.calendar_files import load_calendar  # only a calendar pays for this

        expression = load_calendar(text, tz=tz)
        expression = expression.during(since) if since else expression
    else:
        expression = parse_schedule(
            text, tz=tz, dialect=dialect_from_option(dialect), key=key, since=since
        )
    if expression.tz is None:
        zone = to_datetime(after, None).tzinfo if after else None
        expression = expression._with_zone(zone or local_zone())
    start = to_datetime(after, zone_of(tz) or expression.tz) if after else now(expression.tz)
    show_text = show_info if as_json else show
    show_text(explain(expression))
    if isinstance(expression, CronExpression) and is_english(text, dialect_from_option(dialect)):
        show_text(f"  As cron: {as_written(expression)}")
    for finding in findings_in(expression, Medium.TEXT, None, now(None).date()):
        show_text(f"  {finding}")
    for fire in next_fire(expression, start)[:count]:
        if as_json:
            show_json({"time": fire})
        else:
            show(f"{fire:%a} {format_time(fire)}")
