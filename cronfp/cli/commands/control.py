"""The commands that act on one DAG. They work through the state file, and need no scheduler."""

import logging
import os
import re
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from cronfp.cli.options import (
    AllDags,
    AsJson,
    Dag,
    DaguHomeOption,
    DialectOption,
    End,
    Name,
    RunId,
    SomeDags,
    Start,
    State,
    Tz,
    dialect_from_option,
)
from cronfp.cli.output import show, show_info, show_json
from cronfp.cli.stores import existing_store, stored_dag
from cronfp.cli.streaming import follow
from cronfp.core.dags.definition import with_command
from cronfp.core.english.words import counted
from cronfp.core.errors import CronError, quote
from cronfp.core.records import UNFINISHED, Run, describe_fires
from cronfp.core.times.instants import format_time
from cronfp.explore.progress import progress_bar
from cronfp.infra.clock import SystemClock, now
from cronfp.infra.log import describe_run
from cronfp.infra.signals import stop_signals
from cronfp.scheduler.control.operations import (
    plan_backfill,
    request_retry,
    request_start,
    requester_for_file,
    run_backfill,
    stop_runs,
)
from cronfp.scheduler.control.requester import RunRequester
from cronfp.scheduler.state_machine.attempts import is_done
from cronfp.scheduler.store.state_file import StateFile
from cronfp.scheduler.store.tables.definitions import StoredDag
from cronfp.workflows.loaders.dagu import DagFolder, is_dag_file


def start(
    dag: Annotated[str, Argument(metavar="DAG|FILE", help="A DAG's name, or its file.")],
    params: Annotated[
        list[str] | None, Argument(metavar="[-- KEY=VALUE ...]", help="Values for its parameters.")
    ] = None,
    state: State = None,
    name: Name = None,
    tz: Tz = None,
    dialect: DialectOption = "dagu",
    dagu_home: DaguHomeOption = None,
    as_json: AsJson = False,
) -> None:
    """Run one DAG now, and print its output as it comes. Exit 1 if it fails.

    If you name a DAG whose scheduler is running, that scheduler runs it. Otherwise, and always for
    a file, this command runs it.

    Example: cronfp start notebooks/dags/heartbeat.yaml
    """
    values = tuple(map(_param, params or ()))
    if is_dag_file(dag) or os.sep in dag:
        if Path(dag).is_dir():
            raise CronError("this is a folder", path=dag, remedy="name one DAG file in it")
        files = DagFolder(dag, tz, dialect_from_option(dialect), dagu_home)
        requester = requester_for_file(StateFile(state), files, SystemClock(files.tz), name)
    else:
        requester = _requester(state, dag, name, tz)
    with closing(requester):
        _follow_to_the_end(requester, request_start(requester, values), as_json)


def _param(text: str) -> tuple[str, str]:
    if re.match(r"--|-[A-Za-z]", text):
        remedy = "write NAME=VALUE after --; to pass this text as $1, write 1=TEXT"
        raise CronError(f"{quote(text)} looks like an option, and a DAG has none", remedy=remedy)
    found = re.fullmatch(r"([\w.-]+)=(.*)", text, re.DOTALL)
    return (found[1], found[2]) if found else ("", text)


def _requester(
    state: Path | None, dag: str, name: str | None, tz: str | None = None
) -> RunRequester:
    store, stored = stored_dag(state, dag, name)
    with store.queries() as queries:
        clock_zone = queries.options_of(stored.folder_key).get("clock_zone")
    return RunRequester(store, stored, SystemClock(tz or clock_zone))


def _follow_to_the_end(requester: RunRequester, run: Run, as_json: bool) -> None:
    """Print a run's output until it ends, and exit with a status that reflects its result."""
    _log_only_warnings()
    with stop_signals() as (interrupted, _), ThreadPoolExecutor(1) as thread:
        ending = thread.submit(requester.finish, [run], interrupted)
        try:
            follow(
                requester.store,
                run,
                as_json,
                show_info,
                is_over=lambda _: ending.done(),
                hurry=interrupted,
            )
        except BrokenPipeError:
            # Nobody reads the output any more, which is no reason to end the run.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        [last] = ending.result()
    if as_json:
        show_json(last._asdict())
    show_info(with_command(describe_run(last), requester.dag.command))
    raise Exit(0 if is_done(last) else 1)


def retry(
    dag: Dag,
    run_id: RunId = None,
    from_start: Annotated[
        bool, Option("--from-start", help="Run every step, also those that succeeded.")
    ] = False,
    state: State = None,
    name: Name = None,
    as_json: AsJson = False,
) -> None:
    """Resume the latest run that did not succeed, at the step that failed. Exit 1 if it fails.

    With --run ID --from-start, it also repeats a run that succeeded.

    Example: cronfp retry backup
    """
    with closing(_requester(state, dag, name)) as requester:
        run = request_retry(requester, run_id, from_start)
        fire = describe_fires(run.scheduled, run.last, 1)
        if run.status == "success":
            show_info(f"{dag}: nothing to retry, as the {fire} has succeeded")
            return
        if not requester.has_asked_for(run):
            show_info(
                f"{dag}: the {fire} already has attempt {run.attempt} {run.status}; "
                "waiting for that"
            )
        _follow_to_the_end(requester, run, as_json)


def backfill(
    dag: Dag,
    start: Start,
    end: End,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Only list the fires that would run.")
    ] = False,
    include_pruned: Annotated[
        bool, Option("--include-pruned", help="Also run fires whose records were pruned.")
    ] = False,
    state: State = None,
    name: Name = None,
    tz: Tz = None,
    as_json: AsJson = False,
) -> None:
    """Run the past fires that have not succeeded, oldest first. Exit 1 if one fails.

    Example: cronfp backfill ingest --from 2026-12-01 --to 2026-12-08 --dry-run
    """
    with closing(_requester(state, dag, name)) as requester:
        fires, pruned = plan_backfill(requester, start, end, tz, include_pruned)
        if pruned:
            show_info(
                f"leaving out {counted(pruned, 'fire')} whose records are pruned; "
                "--include-pruned runs them"
            )
        if dry_run:
            _list_fires(dag, fires, as_json)
            return
        if not fires:
            show_info(f"{dag}: nothing to backfill")
            return
        _log_only_warnings()
        with (
            stop_signals() as (interrupted, _),
            progress_bar(f"Backfilling {dag}", len(fires)) as set_done,
        ):
            runs = _watch_backfill(requester, fires, interrupted, set_done, as_json)
    done = sum(map(is_done, runs))
    tally = f"{done:,} of {counted(len(fires), 'fire')} done"
    if done < len(fires):
        show_info(f"{tally}; run the same command to finish")
        raise Exit(1)
    show_info(tally)


def _list_fires(dag: str, fires: Sequence[datetime], as_json: bool) -> None:
    for fire in fires:
        if as_json:
            show_json({"dag": dag, "scheduled": fire})
        else:
            show(format_time(fire))
    show_info(f"{counted(len(fires), 'fire')} would run")


def _watch_backfill(
    requester: RunRequester,
    fires: Sequence[datetime],
    interrupted: threading.Event,
    set_done: Callable[[int], None],
    as_json: bool,
) -> list[Run]:
    """Run a backfill on a thread, and print each run as it ends."""
    unreported: deque[Run] = deque()
    reported = 0
    with ThreadPoolExecutor(1) as thread:
        ending = thread.submit(
            lambda: list(run_backfill(requester, fires, interrupted, on_queued=unreported.extend))
        )
        while unreported or not ending.done():
            is_last_poll = ending.done()
            for run in _take_ended(requester.store, unreported, is_last_poll):
                _show_run(run, as_json)
                reported += 1
                set_done(reported)
            wait([ending], timeout=0.2)
        return ending.result()


def _take_ended(store: StateFile, runs: deque[Run], or_open: bool) -> Iterator[Run]:
    """Take ended runs off the front, and yield the last attempt of each."""
    with store.queries() as queries:
        while runs:
            last = queries.last_attempt(runs[0])
            if last.status in UNFINISHED and not or_open:
                return
            runs.popleft()
            yield last


def _show_run(run: Run, as_json: bool) -> None:
    if as_json:
        show_json(run._asdict())
    else:
        show(describe_run(run))


def _log_only_warnings() -> None:
    """Hide the log's lines about runs, because the command prints its own."""

    def is_a_warning(record: logging.LogRecord) -> bool:
        return record.levelno > logging.INFO and not hasattr(record, "run")

    logging.getLogger().handlers[0].addFilter(is_a_warning)


def stop(dag: Dag, state: State = None, name: Name = None, as_json: AsJson = False) -> None:
    """Stop a DAG's running and waiting runs. Its next fire runs as usual.

    Example: cronfp stop backup
    """
    _log_only_warnings()
    with closing(_requester(state, dag, name)) as requester:
        runs = stop_runs(requester)
    if not runs:
        show_info(f"{dag}: nothing is running")
    for run in runs:
        if run.status in UNFINISHED and not as_json:
            show(f"{dag}: asked to stop, and still cleaning up")
        else:
            _show_run(run, as_json)


def pause(
    dags: SomeDags = None, everything: AllDags = False, state: State = None, name: Name = None
) -> None:
    """Skip the fires of some DAGs until they are resumed, even across restarts.

    A run that is already running is left alone.

    Example: cronfp pause backup
    """
    for dag, has_changed in _set_paused(state, dags, everything, name, paused=True):
        show(
            with_command(
                f"{dag.name}: {'paused' if has_changed else 'already paused'}", dag.command
            )
        )


def resume(
    dags: SomeDags = None, everything: AllDags = False, state: State = None, name: Name = None
) -> None:
    """Let paused DAGs fire again. The fires that they skipped stay skipped.

    Example: cronfp resume backup
    """
    for dag, has_changed in _set_paused(state, dags, everything, name, paused=False):
        show(with_command(f"{dag.name}: {'resumed' if has_changed else 'not paused'}", dag.command))


def _set_paused(
    state: Path | None,
    names: Sequence[str] | None,
    everything: bool,
    folder: str | None,
    paused: bool,
) -> list[tuple[StoredDag, bool]]:
    """Pause or resume some DAGs, and say of each whether that changed it. A typo changes none."""
    if bool(names) == everything:
        raise CronError("name some DAGs, or pass --all, but not both")
    with existing_store(state).requests() as requests:
        if names:
            dags = [requests.find_dag(name, folder) for name in names]
        else:
            keys = [requests.folder_key(folder)] if folder else requests.folder_keys()
            dags = [dag for key in keys for dag in requests.dags_in(key) if not dag.is_removed]
        return [(dag, requests.set_paused(dag, paused, now(UTC))) for dag in dags]
