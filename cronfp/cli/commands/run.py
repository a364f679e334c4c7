"""The command that runs the scheduler."""

import logging
import os
import re
import shutil
import signal
import threading
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Annotated, cast

from typer import Option

from cronfp.cli.files import crontab_kind
from cronfp.cli.options import (
    Crontab,
    DaguHomeOption,
    DialectOption,
    Fallback,
    Folder,
    Queues,
    State,
    System,
    Tz,
    WorkersOption,
    dialect_from_option,
    queue_limits,
)
from cronfp.core.errors import CronError, quote
from cronfp.infra.log import log_line
from cronfp.infra.signals import handlers_that_do_nothing, stop_signals
from cronfp.scheduler.loop.loop import OnStop
from cronfp.scheduler.run import run_scheduler
from cronfp.scheduler.store.store import Store
from cronfp.scheduler.store.tables.migrations import StillInUse
from cronfp.scheduler.workers.dask import dask_executor
from cronfp.workflows.loaders.dagu_home import named_home
from cronfp.workflows.runner.run import Exec, run_dag
from cronfp.workflows.steps.exec_template import split_template


def run(
    path: Folder = None,
    crontab: Crontab = False,
    system: System = False,
    state: State = None,
    name: Annotated[
        str | None,
        Option("--name", metavar="NAME", help="Identify the folder by this name, not by its path."),
    ] = None,
    notify: Annotated[
        list[str] | None,
        Option(
            metavar="URL",
            help="Send alerts to this Apprise URL. Repeatable. Or set CRONFP_NOTIFY.",
        ),
    ] = None,
    notify_output: Annotated[
        bool,
        Option(
            "--notify-output",
            help="Add a run's last lines of output to its alert. They may hold private data.",
        ),
    ] = False,
    heartbeat: Annotated[
        str | None,
        Option(
            metavar="URL",
            help="Request this URL once a minute while healthy. Or set CRONFP_HEARTBEAT.",
        ),
    ] = None,
    show_output: Annotated[
        bool, Option("--show-output", help="Print the steps' output, prefixed by the job's name.")
    ] = False,
    queue: Queues = None,
    workers: WorkersOption = 256,
    fallback: Fallback = None,
    template: Annotated[
        str | None,
        Option(
            "--exec",
            metavar="TEMPLATE",
            help="Run this instead of the steps. It may use {path} {name} {time} {run_id}.",
        ),
    ] = None,
    dask: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    grace: Annotated[
        float, Option(min=0, metavar="SECONDS", help="How long to wait for runs at a shutdown.")
    ] = 30,
    on_stop: Annotated[
        str, Option(metavar="wait|leave", help="At a shutdown, wait for runs or leave them going.")
    ] = "wait",
    max_log: Annotated[
        str, Option(metavar="SIZE", help="The size limit for one run's logs.")
    ] = "100MB",
    dagu_home: DaguHomeOption = None,
    tz: Tz = None,
    dialect: DialectOption = "dagu",
) -> None:
    """Launch each DAG on time, until you stop it.

    Ctrl-C waits for running DAGs to finish. A second Ctrl-C cancels them.

    Example: cronfp run notebooks/dags
    """
    words = None if template is None else split_template(template)
    if not dask:  # its workers have programs of their own
        _check_program("--exec", template)
        _check_program("--fallback", fallback)
    kind = crontab_kind(path, crontab, system)
    with ExitStack() as stack:
        executor = stack.enter_context(dask_executor(dask)) if dask else None
        stop, hurry = stack.enter_context(stop_signals())
        # Deploy scripts send these to make supercronic reload. Here edits apply by themselves.
        reloads = [number for number in signal.Signals if number.name.startswith("SIGUSR")]
        stack.enter_context(handlers_that_do_nothing(reloads))
        if (store := _store_once_free(state, stop)) is None:
            return
        run_scheduler(
            path or named_home(dagu_home).dags,
            Exec(words) if words else run_dag,
            stop=stop,
            hurry=hurry,
            store=store,
            executor=executor,
            workers=workers,
            grace=grace,
            tz=tz,
            dialect=dialect_from_option(dialect),
            name=name,
            queues=queue_limits(queue),
            on_stop=cast(OnStop, on_stop),
            fallback=fallback,
            crontab=kind,
            show_output=show_output,
            notify=[*(notify or ()), *_urls_from_environment()],
            max_log=max_log,
            dagu_home=dagu_home,
            notify_output=notify_output,
            heartbeat=heartbeat or os.environ.get("CRONFP_HEARTBEAT"),
        )


def _check_program(option: str, template: str | None) -> None:
    if not template or template.isspace():
        return
    program = split_template(template, option)[0]
    if "{" not in program and not shutil.which(program):
        remedy = "check its name and PATH"
        raise CronError(f"there is no program {quote(program)}", field=option, remedy=remedy)


def _urls_from_environment() -> list[str]:
    """Split `CRONFP_NOTIFY` at spaces and at commas between URLs."""
    urls = re.split(r"[\s,]+(?=\w+://)|\s+", os.environ.get("CRONFP_NOTIFY", ""))
    return list(filter(None, urls))


def _store_once_free(state: Path | None, stop: threading.Event) -> Store | None:
    """Open the store once no older cronfp is using it. Return None if a stop comes first."""
    for tries in count():
        try:
            return Store(state)
        except StillInUse as error:
            if not tries:
                log_line(logging.WARNING, f"{error.path}: {error.problem}: standing by")
        if stop.wait(0.5):
            break
    return None
