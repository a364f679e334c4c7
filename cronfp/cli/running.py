"""The commands that run things: `run` and `start`."""

import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from cronfp.cli.options import Dialect, Folder, State, Tz, Workers
from cronfp.cli.records import show_logs
from cronfp.core.cron.dialects import dialect_named
from cronfp.core.errors import CronError, quote
from cronfp.core.steps.exec_template import split_template
from cronfp.infra.clock import SystemClock
from cronfp.infra.loaders.dagu import load_dags
from cronfp.infra.loaders.dagu_home import dagu_home
from cronfp.infra.runner.run import Exec, run_dag
from cronfp.infra.scheduler.control import start_dag
from cronfp.infra.scheduler.dask import dask_executor
from cronfp.infra.scheduler.run import run_scheduler
from cronfp.infra.scheduler.signals import stop_signals
from cronfp.infra.store.store import Store


def run(
    path: Folder = None,
    state: State = None,
    template: Annotated[
        str | None,
        Option("--exec", metavar="TEMPLATE", help="Run this, not the steps. Fills in {path} {name} {time} {run_id}."),
    ] = None,
    dask: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    workers: Workers = 256,
    grace: Annotated[float, Option(min=0, metavar="SECONDS", help="How long runs get to finish at a stop.")] = 30,
    tz: Tz = None,
    dialect: Dialect = "dagu",
) -> None:
    """Launch each DAG on time, until stopped. A second signal skips the wait for running DAGs.

    Example: cronfp run notebooks/dags --exec 'dagu start {path}'
    """
    words = None if template is None else split_template(template)
    if words and not (dask or "{" in words[0] or shutil.which(words[0])):
        raise CronError(f"there is no program {quote(words[0])}", field="--exec", remedy="check its name and PATH")
    with ExitStack() as stack:
        executor = stack.enter_context(dask_executor(dask)) if dask else None
        stop, hurry = stack.enter_context(stop_signals())
        run_scheduler(
            path or dagu_home().dags,
            Exec(words) if words else run_dag,
            stop=stop,
            hurry=hurry,
            store=Store(state),
            executor=executor,
            workers=workers,
            grace=grace,
            tz=tz,
            dialect=dialect_named(dialect),
        )


def start(
    file: Annotated[Path, Argument(metavar="FILE", help="A DAG file.")],
    state: State = None,
    tz: Tz = None,
    dialect: Dialect = "dagu",
) -> None:
    """Run one DAG now, and print its output. Exit 1 if it fails.

    Example: cronfp start notebooks/dags/heartbeat.yaml
    """
    if file.is_dir():
        raise CronError("this is a folder", path=file, remedy="name one DAG file in it")
    [dag], store = load_dags(file, tz=tz, dialect=dialect_named(dialect)), Store(state)
    with stop_signals() as (stop, _):
        record = start_dag(dag, store, SystemClock(tz), stop)
    show_logs(store, record)
    raise Exit(0 if record.status in ("success", "skipped") else 1)
