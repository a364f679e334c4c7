"""The command that writes a schedule in another dialect."""

from collections.abc import Iterator, Sequence
from datetime import tzinfo
from itertools import combinations
from typing import Annotated

from toolz import unique
from typer import Argument, Option

from cronfp.cli import completion
from cronfp.cli.options import DIALECT_HELP, AsJson, KeyOption, Tz, dialect_from_option
from cronfp.cli.output import show, show_info, show_json
from cronfp.core.convert import convert as conversion
from cronfp.core.cron.dialects import DialectName, dialect_of
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.parse import parse_schedule
from cronfp.core.schedules.queries import cron_next
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.simple import Interval
from cronfp.core.times.clock_changes import hours_that_change
from cronfp.core.times.zones import zone_of
from cronfp.explore.checks.lint import lint
from cronfp.infra.clock import local_zone, now

_AT_A_CHANGE = {
    "once": "fires a skipped time just after the gap, and a repeated time once",
    "both": "drops a skipped time, and fires a repeated time twice",
    "first": "drops a skipped time, and fires a repeated time on its first pass",
    "second": "drops a skipped time, and fires a repeated time on its second pass",
}


def convert(
    text: Annotated[str, Argument(metavar="TEXT", help="A schedule, in quotes.")],
    target: Annotated[
        str,
        Option(
            "--to",
            metavar="DIALECT",
            help="The dialect to write.",
            autocompletion=completion.dialects,
        ),
    ],
    source: Annotated[
        str,
        Option("--from", metavar="DIALECT", help=DIALECT_HELP, autocompletion=completion.dialects),
    ] = "dagu",
    tz: Tz = None,
    to_tz: Annotated[
        str | None,
        Option(
            metavar="ZONE",
            help="Also convert the times to this zone.",
            autocompletion=completion.zones,
        ),
    ] = None,
    key: KeyOption = None,
    as_json: AsJson = False,
) -> None:
    """Rewrite a schedule for another system. It may need several expressions, one per line.

    Example: cronfp convert '0 0 9 ? * 6#3' --from quartz --to systemd
    """
    schedule = parse_schedule(text, tz=tz, dialect=dialect_from_option(source), key=key)
    to = dialect_from_option(target)
    texts = conversion.convert(schedule, to, tz=to_tz)
    for line in texts:
        if as_json:
            show_json({"dialect": to, "text": line})
        else:
            show(line)
    results = [parse_schedule(line, dialect=to) for line in texts]
    for note in unique(_notes(schedule, results, source, to, zone_of(to_tz) or schedule.tz)):
        show_info(f"note: {note}")


def _notes(
    schedule: Schedule,
    results: Sequence[Schedule],
    source: str,
    to: DialectName,
    zone: tzinfo | None,
) -> Iterator[str]:
    """Yield a note on each behaviour that the converted texts don't carry over."""
    if zone and dialect_of(to).abilities.zones == "none":
        yield f"{to} has no place for a zone in its text; set {zone} beside it"
    if isinstance(schedule, Interval):
        yield "each system counts an interval from a starting point of its own"
    if isinstance(schedule, CronExpression):
        yield from _at_a_clock_change(schedule, results, source, to)
    if not dialect_of(to).abilities.merges_texts:
        yield from _shared_fire(results, to)
    for result in results:
        yield from (finding.message for finding in lint(result) if finding.code == "too-often")


def _at_a_clock_change(
    old: CronExpression, results: Sequence[Schedule], source: str, to: DialectName
) -> Iterator[str]:
    if hours_that_change(old.tz or local_zone()).isdisjoint(old.hour):
        return
    for new in results:
        if isinstance(new, CronExpression) and new._clock_rule != old._clock_rule:
            before = _AT_A_CHANGE[old._clock_rule]
            after = _AT_A_CHANGE[new._clock_rule]
            yield f"at a clock change, {source} {before}; {to} {after}"


def _shared_fire(results: Sequence[Schedule], to: DialectName) -> Iterator[str]:
    """Yield a warning if two of the texts ever fire at the same time."""
    expressions = [result for result in results if isinstance(result, CronExpression)]
    start = now(None).replace(tzinfo=None)
    for one, other in combinations(expressions, 2):
        if fire := cron_next(one & other, start):
            yield (
                f"{one.text!r} and {other.text!r} both fire on {fire:%a %Y-%m-%d at %H:%M}, "
                f"and {to} then starts the job twice"
            )
            return
