"""The command that predicts what the scheduler would do."""

import sys
from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Annotated, TypeVar

from typer import Exit, Option

from cronfp.cli.files import load_files
from cronfp.cli.options import (
    AsJson,
    Crontab,
    DaguHomeOption,
    DialectOption,
    End,
    Folder,
    Queues,
    Start,
    System,
    Tz,
    WorkersOption,
    queue_limits,
)
from cronfp.cli.output import show_json
from cronfp.cli.stores import existing_store
from cronfp.core.errors import CronError, did_you_mean, quote
from cronfp.core.times.durations import parse_duration
from cronfp.explore.fleet import simulation
from cronfp.explore.fleet.chance import RecordedDurations, durations_from
from cronfp.explore.fleet.concurrency import Durations
from cronfp.scheduler.options import DagFiles
from cronfp.scheduler.store.store import Store
from cronfp.workflows.loaders.crontab import CrontabFile

T = TypeVar("T")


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
        Option(metavar="FILE", help="Sample the other durations from this state file's runs."),
    ] = None,
    failure: Annotated[
        list[str] | None,
        Option(
            metavar="[DAG=]CHANCE",
            help="How often runs fail, such as 0.01 or sync=0.2. Repeatable.",
        ),
    ] = None,
    seed: Annotated[
        int, Option(metavar="N", help="The seed for sampling failures and durations.")
    ] = 0,
    outage: Annotated[
        list[str] | None, Option(metavar="FROM/TO", help="A period of downtime. Repeatable.")
    ] = None,
    workers: WorkersOption = 256,
    queue: Queues = None,
    tz: Tz = None,
    dialect: DialectOption = "dagu",
    crontab: Crontab = False,
    system: System = False,
    dagu_home: DaguHomeOption = None,
    as_json: AsJson = False,
) -> None:
    """Predict what the scheduler would do. Print a summary for each DAG, or with --json every run.

    Example: cronfp simulate notebooks/dags --from 2027-01-04 --to 2027-01-11 --duration 5m
    """
    dags, errors, files = load_files(path, tz, dialect, crontab, system, dagu_home)
    dagu_queues = files.home.queues if files.home else None
    queues = {**(dagu_queues or {}), **queue_limits(queue)}
    outages = list(map(_outage, outage or ()))
    timed = [dag for dag in dags if not dag.details.at_boot]
    names = [dag.name for dag in timed]
    lengths = _by_dag(duration or [], names, parse_duration, "--duration")
    durations: Durations = lengths
    if state:
        given = {name: [length] for name, length in lengths.items()}
        durations = RecordedDurations(_recorded(state, names, files) | given)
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
    if as_json:
        for run in result._runs(shows_progress=not sys.stdout.isatty()):
            show_json(run._asdict())
    else:
        print(result)
    raise Exit(1 if errors else 0)


def _outage(text: str) -> tuple[str, str]:
    first, _, last = text.partition("/")
    if not last:
        remedy = "write it like 2027-01-05T02:00/2027-01-05T06:00"
        raise CronError("an outage needs both ends", remedy=remedy)
    return first, last


def _recorded(state: Path, names: list[str], files: DagFiles) -> dict[str, Sequence[timedelta]]:
    """Return the durations of each DAG's real runs.

    A crontab job is stored under its stable name.
    """
    on_record = {}
    if isinstance(files, CrontabFile):
        on_record = {job.dag.name: job.stable_name for job in files.jobs}
    lengths = durations_from(Store(existing_store(state).path)).lengths
    return {name: lengths.get(on_record.get(name, name), ()) for name in names}


def _by_dag(
    options: list[str], names: list[str], read: Callable[[str], T], field: str
) -> dict[str, T]:
    """Parse an option whose values apply to one named DAG, or to all the others."""
    for_all: dict[str, T] = {}
    by_name = {}
    for option in options:
        name, _, text = option.rpartition("=")
        if not name:
            for_all = dict.fromkeys(names, read(text))
        elif name in names:
            by_name[name] = read(text)
        else:
            remedy = did_you_mean(name, names)
            raise CronError(f"there is no DAG {quote(name)}", field=field, remedy=remedy)
    return for_all | by_name


def _chance(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise CronError(
            f"cannot read {quote(text)}", field="--failure", remedy="write a number from 0 to 1"
        ) from None
