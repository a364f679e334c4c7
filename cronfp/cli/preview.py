"""The commands that only look: `next` and `simulate`."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, TypeVar

from typer import Argument, Exit, Option

from cronfp.cli.files import load_files
from cronfp.cli.options import (
    AsJson,
    Crontab,
    DaguHome,
    Dialect,
    End,
    Folder,
    Key,
    Queues,
    Start,
    System,
    Tz,
    Workers,
    queue_limits,
)
from cronfp.cli.output import progress_bar, remark, show, show_json
from cronfp.cli.stores import existing_store
from cronfp.core.cron.dialects import dialect_named
from cronfp.core.decisions.records import Run
from cronfp.core.errors import CronError, did_you_mean, quote
from cronfp.core.schedules.parse import parse_schedule
from cronfp.core.schedules.queries import next_fire
from cronfp.core.times.durations import parse_duration
from cronfp.core.times.instants import format_time, instant, to_datetime
from cronfp.core.times.zones import zone_of
from cronfp.explore.checks.advice import Place
from cronfp.explore.checks.lint import findings_in
from cronfp.explore.english.explain import explain
from cronfp.explore.fleet import simulation
from cronfp.explore.fleet.chance import RecordedDurations, durations_from
from cronfp.explore.fleet.concurrency import Durations
from cronfp.explore.fleet.summary import tally
from cronfp.infra.clock import local_zone, now
from cronfp.infra.loaders.crontab import CrontabFile
from cronfp.infra.store.store import Store

T = TypeVar("T")


def next_(
    words: Annotated[
        list[str], Argument(metavar="EXPR", help="A cron expression or an RRULE, in quotes.")
    ],
    count: Annotated[int, Option("-n", min=0, metavar="N", help="How many fires to list.")] = 10,
    after: Annotated[
        str | None, Option(metavar="TIME", help="List the fires after this. Default: now.")
    ] = None,
    since: Annotated[
        str | None, Option(metavar="TIME", help="The start of an interval, or of a rule with none.")
    ] = None,
    tz: Tz = None,
    dialect: Dialect = "dagu",
    key: Key = None,
    as_json: AsJson = False,
) -> None:
    """Describe an expression, say what is doubtful in it, and list its next fires.

    Example: cronfp next '*/5 9-17 * * mon-fri' -n 3 --tz Europe/Madrid
    """
    if len(words) > 1:
        problem = (
            f"the expression arrived as {len(words)} arguments: "
            "the shell splits it and expands * to file names"
        )
        raise CronError(problem, remedy="quote it, as in: cronfp next '*/5 * * * *'")
    read = partial(parse_schedule, words[0], dialect=dialect_named(dialect), key=key, since=since)
    zone = read(tz=tz).tz
    if zone is None and after:
        zone = to_datetime(after, None).tzinfo
    expression = read(tz=zone or local_zone())
    start = to_datetime(after, zone_of(tz) or expression.tz) if after else now(expression.tz)
    tell = remark if as_json else show
    tell(explain(expression))
    for finding in findings_in(expression, Place.TEXT, None, now(None).date()):
        tell(f"  {finding}")
    for fire in next_fire(expression, start)[:count]:
        if as_json:
            show_json({"time": fire})
        else:
            show(f"{fire:%a} {format_time(fire)}")


def simulate(
    start: Start,
    end: End,
    path: Folder = None,
    duration: Annotated[
        list[str] | None,
        Option(
            metavar="[DAG=]LENGTH", help="How long runs take, such as 5m or backup=2h. Repeatable."
        ),
    ] = None,
    state: Annotated[
        Path | None,
        Option(metavar="FILE", help="Draw the other durations from this state file's runs."),
    ] = None,
    failure: Annotated[
        list[str] | None,
        Option(
            metavar="[DAG=]CHANCE",
            help="How often runs fail, such as 0.01 or sync=0.2. Repeatable.",
        ),
    ] = None,
    seed: Annotated[
        int, Option(metavar="N", help="Picks the failures and the drawn durations.")
    ] = 0,
    outage: Annotated[
        list[str] | None, Option(metavar="FROM/TO", help="No scheduler runs then. Repeatable.")
    ] = None,
    workers: Workers = 256,
    queue: Queues = None,
    tz: Tz = None,
    dialect: Dialect = "dagu",
    crontab: Crontab = False,
    system: System = False,
    dagu_home: DaguHome = None,
    as_json: AsJson = False,
) -> None:
    """Predict what the scheduler would do: a summary by DAG, or with --json every run.

    Example: cronfp simulate notebooks/dags --from 2027-01-04 --to 2027-01-11 --duration 5m
    """
    dags, errors, files = load_files(path, tz, dialect, crontab, system, dagu_home)
    outages = [(first, last) for first, _, last in (text.partition("/") for text in outage or ())]
    if not all(last for _, last in outages):
        raise CronError(
            "an outage needs both ends", remedy="write it like 2027-01-05T02:00/2027-01-05T06:00"
        )
    queues = {**(files.home.queues or {} if files.home else {}), **queue_limits(queue)}
    timed = [dag for dag in dags if not dag.at_boot]
    names = [dag.name for dag in timed]
    lengths = _by_dag(duration or [], names, parse_duration, "--duration")
    durations: Durations = lengths
    if state:
        if isinstance(files, CrontabFile):
            stable = {dag.name: name for dag, name in files.jobs}
        else:
            stable = {}
        real = durations_from(Store(existing_store(state).path)).lengths
        drawn = {name: real.get(stable.get(name, name), ()) for name in names}
        durations = RecordedDurations(drawn | {name: [length] for name, length in lengths.items()})
    failures = _by_dag(failure or [], names, _chance, "--failure") or None
    result = simulation.simulate(
        timed,
        start,
        end,
        durations=durations,
        outages=outages,
        workers=workers,
        tz=files.tz,
        queues=queues,
        failures=failures,
        seed=seed,
    )
    runs = _with_progress(result, is_wanted=not (as_json and sys.stdout.isatty()))
    if as_json:
        for run in runs:
            show_json(run._asdict())
    else:
        print(result.report(tally(runs, timed)))
    raise Exit(1 if errors else 0)


def _by_dag(
    options: list[str], names: list[str], read: Callable[[str], T], field: str
) -> dict[str, T]:
    """The values of an option that is given for one DAG, or for all the others."""
    given = {name: read(text) for name, _, text in (option.rpartition("=") for option in options)}
    for name in given.keys() - {"", *names}:
        raise CronError(
            f"there is no DAG {quote(name)}", field=field, remedy=did_you_mean(name, names)
        )
    return {
        name: given[name if name in given else ""] for name in names if name in given or "" in given
    }


def _chance(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise CronError(
            f"cannot read {quote(text)}", field="--failure", remedy="write a number from 0 to 1"
        ) from None


def _with_progress(result: simulation.Simulation, is_wanted: bool) -> Iterator[Run]:
    start = instant(result.start)
    with progress_bar(
        "Simulating", (instant(result.end) - start).total_seconds(), is_wanted
    ) as set_done:
        for number, run in enumerate(result):
            if number % 1024 == 0:
                set_done((instant(run.scheduled) - start).total_seconds())
            yield run
