"""The commands that only look: `next`, `check` and `simulate`."""

import sys
import time
from collections.abc import Iterator
from datetime import timedelta, tzinfo
from functools import lru_cache
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from cronfp.cli.options import AsJson, Crontab, Dialect, Folder, System, Tz, Workers
from cronfp.cli.output import complain, remark, show, show_json
from cronfp.core.cron.dialects import dialect_named
from cronfp.core.dags.definition import DagDefinition
from cronfp.core.errors import CronError, did_you_mean, quote
from cronfp.core.schedules.parse import cron_parse
from cronfp.core.schedules.queries import cron_next, next_fire
from cronfp.core.scheduling.records import Run
from cronfp.core.times.durations import parse_duration
from cronfp.core.times.instants import format_time, instant, to_datetime
from cronfp.core.times.zones import zone_of
from cronfp.explore.checks.lint import lint
from cronfp.explore.english.explain import explain
from cronfp.explore.english.words import counted
from cronfp.explore.fleet import simulation
from cronfp.explore.tables import columns
from cronfp.infra.clock import local_zone, now
from cronfp.infra.loaders.crontab import load_crontab
from cronfp.infra.loaders.dagu import DagFolder
from cronfp.infra.loaders.dagu_home import dagu_home
from cronfp.infra.runner.run import not_runnable


def next_(
    words: Annotated[list[str], Argument(metavar="EXPR", help="A cron expression, in quotes.")],
    count: Annotated[int, Option("-n", min=0, help="How many fires to list.")] = 10,
    after: Annotated[str | None, Option(metavar="TIME", help="List the fires after this. Default: now.")] = None,
    tz: Tz = None,
    dialect: Dialect = "dagu",
    key: Annotated[str | None, Option(metavar="NAME", help="The name that H is hashed from.")] = None,
    as_json: AsJson = False,
) -> None:
    """Describe an expression, say what is doubtful in it, and list its next fires.

    Example: cronfp next '*/5 9-17 * * mon-fri' -n 3 --tz Europe/Madrid
    """
    if len(words) > 1:
        problem = f"the expression arrived as {len(words)} arguments: the shell splits it and expands * to file names"
        raise CronError(problem, remedy="quote it, as in: cronfp next '*/5 * * * *'")
    zone = cron_parse(words[0], tz=tz, dialect=dialect_named(dialect), key=key).tz or (
        to_datetime(after, None).tzinfo if after else None
    )
    expression = cron_parse(words[0], tz=zone or local_zone(), dialect=dialect_named(dialect), key=key)
    start = to_datetime(after, zone_of(tz) or expression.tz) if after else now(expression.tz)
    for line in (explain(expression), *(f"  {finding}" for finding in lint(expression))):
        (remark if as_json else show)(line)
    for fire in next_fire(expression, start)[:count]:
        show_json({"time": fire}) if as_json else show(f"{fire:%a} {format_time(fire)}")


def _load(
    path: Path | None, tz: str | None, dialect: str, crontab: bool, system: bool
) -> tuple[list[DagDefinition], list[CronError], tzinfo]:
    """The good DAGs, the errors (already printed), and the zone that they were loaded in."""
    errors: list[CronError] = []
    if crontab or system:
        if path is None:
            raise CronError("--crontab needs a file", remedy="save yours with: crontab -l > my.crontab")
        zone = zone_of(tz) or local_zone()
        dags, emptiness = load_crontab(path, tz=zone, system=system, on_error=errors.append), None
    else:
        folder = DagFolder(path or dagu_home().dags, tz, dialect_named(dialect))
        folder.refresh()
        dags, errors, zone, emptiness = (
            folder.contents().dags,
            list(folder.contents().errors),
            folder.tz,
            folder.emptiness,
        )
    if emptiness and not (dags or errors):
        raise CronError(emptiness)
    for error in errors:
        complain(error)
    return dags, errors, zone


def check(
    path: Folder = None,
    tz: Tz = None,
    dialect: Dialect = "dagu",
    crontab: Crontab = False,
    system: System = False,
    as_json: AsJson = False,
) -> None:
    """Show each DAG's next fire, what is doubtful in it, and whether it can run here. Exit 1 on an error.

    Example: cronfp check notebooks/dags
    """
    dags, errors, zone = _load(path, tz, dialect, crontab, system)
    start, findings_of = now(zone), lru_cache(maxsize=None)(lambda schedule, _: lint(schedule))
    for dag in dags:
        fire = cron_next(dag.schedule, start) if dag.schedule and not dag.suspended else None
        findings = findings_of(dag.schedule, repr(dag.schedule)) if dag.schedule else []
        description = explain(dag.schedule) if dag.schedule else "No schedule"
        if as_json:
            where = {"name": dag.name, "path": dag.path, "description": description, "next": fire}
            state = {"suspended": dag.suspended, "runnable": not dag.unsupported, "reason": dag.unsupported}
            show_json(where | state | {"findings": [each._asdict() for each in findings], "notes": dag.notes})
            continue
        show(f"{dag.name}: {description}")
        if dag.schedule:
            show(f"  next: {format_time(fire) if fire else 'suspended' if dag.suspended else 'never'}")
        refusals = [not_runnable(dag)] if dag.unsupported and not (crontab or system) else []
        for line in (*map(str, findings), *(f"note: {note}" for note in dag.notes), *refusals):
            show(f"  {line}")
    runnable = "" if crontab or system else f", {sum(not dag.unsupported for dag in dags)} runnable here"
    remark(f"{counted(len(dags), 'job' if crontab or system else 'DAG')}{runnable}, {counted(len(errors), 'error')}")
    raise Exit(1 if errors else 0)


def simulate(
    start: Annotated[str, Option("--from", metavar="TIME", help="The start: a date or an ISO time.")],
    end: Annotated[str, Option("--to", metavar="TIME", help="The end, which is left out.")],
    path: Folder = None,
    duration: Annotated[
        list[str] | None,
        Option(metavar="[DAG=]LENGTH", help="How long runs take, such as 5m or backup=2h. Repeatable."),
    ] = None,
    outage: Annotated[list[str] | None, Option(metavar="FROM/TO", help="No scheduler runs then. Repeatable.")] = None,
    workers: Workers = 256,
    tz: Tz = None,
    dialect: Dialect = "dagu",
    crontab: Crontab = False,
    system: System = False,
    as_json: AsJson = False,
) -> None:
    """Predict what the scheduler would do: a summary by DAG, or with --json every run.

    Example: cronfp simulate notebooks/dags --from 2027-01-04 --to 2027-01-11 --duration 5m
    """
    dags, errors, zone = _load(path, tz, dialect, crontab, system)
    outages = [(first, last) for first, _, last in (text.partition("/") for text in outage or ())]
    if not all(last for _, last in outages):
        raise CronError("an outage needs both ends", remedy="write it like 2027-01-05T02:00/2027-01-05T06:00")
    durations = _durations(duration or [], [dag.name for dag in dags])
    result = simulation.simulate(dags, start, end, durations=durations, outages=outages, workers=workers, tz=zone)
    runs = _with_progress(result) if sys.stderr.isatty() and not (as_json and sys.stdout.isatty()) else result
    if as_json:
        for run in runs:
            show_json(run._asdict())
    else:
        print(f"{result.title}\n{columns(simulation.summary_rows(simulation.tally(runs, dags)))}")
    raise Exit(1 if errors else 0)


def _durations(options: list[str], names: list[str]) -> dict[str, timedelta]:
    lengths = {name: parse_duration(text) for name, _, text in (option.rpartition("=") for option in options)}
    for name in lengths.keys() - {"", *names}:
        raise CronError(f"there is no DAG {quote(name)}", field="--duration", remedy=did_you_mean(name, names))
    return {name: lengths.get(name, lengths.get("", timedelta(0))) for name in names}


def _with_progress(result: simulation.Simulation) -> Iterator[Run]:
    """The runs, with a bar that appears once they have taken a second."""
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    task = bar.add_task("Simulating", total=(instant(result.end) - instant(result.start)).total_seconds())
    patience = time.monotonic() + 1
    try:
        for n, run in enumerate(result):
            if n % 1024 == 0 and time.monotonic() > patience:
                bar.update(task, completed=(instant(run.scheduled) - instant(result.start)).total_seconds())
                bar.start()
            yield run
    finally:
        bar.live.stop()
