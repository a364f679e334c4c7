"""The commands that read the store: `history` and `logs`."""

import re
from collections import deque
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cronfp.cli.options import AsJson, State, Tz
from cronfp.cli.output import remark, show, show_json
from cronfp.core.errors import CronError, did_you_mean, printable, quote
from cronfp.core.scheduling.records import Run
from cronfp.core.times.durations import format_duration
from cronfp.core.times.instants import format_time, instant, to_datetime
from cronfp.core.times.zones import zone_of
from cronfp.explore.tables import columns
from cronfp.infra.store.store import Store, default_state_file

_COLOURS = re.compile(r"\x1b\[[0-9;]*m")


def _existing(state: Path | None) -> Store:
    path = (state or default_state_file()).expanduser()
    if not path.exists():
        raise CronError("there is no state file", path=path, remedy="run a DAG first, or name the file with --state")
    return Store(path)


def _no_runs(store: Store, dag: str | None) -> str:
    if dag is None:
        return f"no runs in {store.path}"
    remedy = did_you_mean(dag, {run.dag for run in store.runs()} - {dag})
    return CronError(f"no runs of {quote(dag)} in {store.path}", remedy=remedy).summary


def history(
    dag: Annotated[str | None, Argument(metavar="DAG", help="Only this DAG.")] = None,
    state: State = None,
    count: Annotated[int | None, Option("-n", min=1, help="Only the latest so many.")] = None,
    tz: Tz = None,
    as_json: AsJson = False,
) -> None:
    """List what became of each fire, oldest first.

    Example: cronfp history heartbeat -n 20
    """
    store, zone = _existing(state), zone_of(tz)
    latest = deque(store.runs(dag), maxlen=count)
    runs = [Run._make(to_datetime(v, zone) if isinstance(v, datetime) else v for v in run) for run in latest]
    if not runs:
        remark(_no_runs(store, dag))
    elif as_json:
        for run in runs:
            show_json(run._asdict())
    else:
        print(columns([("scheduled", "dag", "status", "trigger", "took", "id", "reason"), *map(_row, runs)]))


def _row(run: Run) -> tuple[str, ...]:
    took = format_duration(instant(run.finished) - instant(run.started)) if run.started and run.finished else ""
    stretch = f"{run.count:,} fires, to {format_time(run.last)}: " if run.count > 1 else ""
    return format_time(run.scheduled), run.dag, run.status, run.trigger, took, run.id, stretch + (run.reason or "")


def logs(
    dag: Annotated[str, Argument(metavar="DAG", help="The DAG's name.")],
    state: State = None,
    run_id: Annotated[str | None, Option("--run", metavar="ID", help="This run. Default: the latest to start.")] = None,
) -> None:
    """Print how each step of a run ended, and what it wrote.

    Example: cronfp logs heartbeat
    """
    store = _existing(state)
    started = [
        (instant(run.started), run.id, run) for run in store.runs(dag) if run.started and run_id in (None, run.id)
    ]
    if not started:
        raise CronError(f"{quote(dag)} has started no run {quote(run_id)}" if run_id else _no_runs(store, dag))
    run = max(started)[2]
    show(f"{run.dag} {format_time(run.scheduled)} {run.status}{f': {run.reason}' if run.reason else ''}")
    for step in store.steps(run):
        show(f"  {step.name}: {step.status}{f': {step.reason}' if step.reason else ''}")
    show_logs(store, run)


def show_logs(store: Store, run: Run) -> None:
    """Print a run's output, with colours removed and other control characters spelled out."""
    for file in (file for file in store.log_files(run) if file.stat().st_size):
        show(f"--- {file.stem.partition('-')[2]} (std{file.suffix[1:]})")
        with file.open(encoding="utf-8", errors="replace") as log:
            for line in iter(partial(log.readline, 65536), ""):
                print(*map(printable, _COLOURS.sub("", line).removesuffix("\n").split("\t")), sep="\t")
