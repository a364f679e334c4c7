"""Start, retry, backfill and stop a DAG's runs from outside its scheduler."""

import shlex
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from toolz import partition_all

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.english.words import counted
from cronfp.core.errors import CronError, printable
from cronfp.core.records import (
    UNFINISHED,
    Params,
    Run,
    next_attempt,
    short_id,
    since_last_start_over,
)
from cronfp.core.schedules.queries import between
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.durations import MICROSECOND, ONE_SECOND
from cronfp.core.times.instants import When, format_time, instant, shift, to_datetime, window
from cronfp.core.times.zones import Zone, zone_of
from cronfp.infra.clock import Clock, clock_time
from cronfp.scheduler.control.requester import STOP_TIMEOUT, RunRequester
from cronfp.scheduler.options import Options
from cronfp.scheduler.sources.source import DagLocation
from cronfp.scheduler.store.queries import Queries
from cronfp.scheduler.store.requests import Requests
from cronfp.scheduler.store.state_file import StateFile
from cronfp.scheduler.store.tables.records import new_run
from cronfp.workflows.dagu.runs import fires_run_by_dagu, live_runs
from cronfp.workflows.formats.definitions import workflow_of
from cronfp.workflows.loaders.dagu import DagFolder
from cronfp.workflows.loaders.files import reported
from cronfp.workflows.runner.live import LiveRun
from cronfp.workflows.runner.run import run_dag
from cronfp.workflows.steps.environment import given_params

_BACKFILLED_AT_ONCE = 200
_STOPPED = "it was stopped with `cronfp stop`"
_ENDED_BADLY = ("failed", "partial", "cancelled", "interrupted")


def requester_for_file(
    store: StateFile, files: DagFolder, clock: Clock, name: str | None = None
) -> RunRequester:
    """Return a requester for the DAG in a file, adding the DAG to the store if it is new."""
    files.refresh()
    dags, errors, _ = files.contents()
    [dag] = reported(dags, list(errors), on_error=None)
    place = DagLocation(files.folder, name)
    with store.requests() as requests:
        stored = requests.introduce(place, dag, Options.of(files, place, run_dag)._asdict())
    return RunRequester(store, stored, clock, files)


def _definition_if_any(requester: RunRequester, queries: Queries) -> DagDefinition | None:
    """Return the DAG's definition, or None if only its running scheduler has a usable one."""
    try:
        return requester.definition()
    except CronError:
        if requester.has_scheduler(queries):
            return None
        raise


def request_start(requester: RunRequester, params: Params = ()) -> Run:
    """Queue a run for now, whatever the DAG's schedule, and return its record.

    Raises:
        CronError: The DAG is already running, can't run, or has no such params.
    """
    requester.validate_early()
    with requester.store.requests() as requests:
        dag = _definition_if_any(requester, requests)
        if dag and (workflow := workflow_of(dag)):
            given_params(workflow, params)
        policy = dag.overlap_policy if dag else requester.dag.settings.get("overlap_policy")
        if policy != "allow":
            _refuse_beside_a_live_run(requester, requests)
            _refuse_beside_a_run_of_dagus(requester)
        zone = zone_of(dag.schedule.tz) if dag and dag.schedule else None
        run = new_run(
            requester.dag.folder_key,
            requester.dag.name,
            to_datetime(requester.clock.now(), zone),
            "manual",
        )
        requester.submit(requests, [run], params)
    return run


def _refuse_beside_a_live_run(requester: RunRequester, requests: Requests) -> None:
    for run in requests.open_runs(requester.dag):
        is_about_to_go = run.trigger == "manual" and (
            requests.has_live_owner(run) or requests.has_scheduler(requester.dag)
        )
        if run.status == "running" or is_about_to_go:
            remedy = f"wait for it, or end it with: cronfp stop {shlex.quote(run.dag)}"
            raise CronError(f"{run.dag} is already running, as {short_id(run.id)}", remedy=remedy)


def _refuse_beside_a_run_of_dagus(requester: RunRequester) -> None:
    home = requester.dagu().home
    name = requester.dag.name
    if home and (runs := live_runs(home, name, requester.dag.settings.get("queue"))):
        remedy = f"wait for it, or end it with: dagu stop {shlex.quote(name)}"
        raise CronError(
            f"{name} is already running in Dagu, as {printable(runs[0].id)}", remedy=remedy
        )


def request_retry(
    requester: RunRequester, run_id: str | None = None, from_start: bool = False
) -> Run:
    """Queue another attempt at a run, and return its record.

    By default it retries the latest run that did not succeed. If the fire has succeeded since, or
    has an open attempt, that record is returned and nothing is queued. With `from_start` it runs
    every step, even of a fire that has succeeded.

    Raises:
        CronError: There is no such run, its record stands for several fires, or `from_start` finds
            an attempt open.
    """
    requester.validate_early()
    with requester.store.requests() as requests:
        if run_id:
            run = requests.run_starting_with([requester.dag], run_id)
        else:
            run = _latest_to_retry(requester, requests)
        if run.count > 1:
            span = (
                f"--from {run.scheduled.isoformat()} --to {shift(run.last, ONE_SECOND).isoformat()}"
            )
            remedy = f"run them with: cronfp backfill {shlex.quote(run.dag)} {span}"
            raise CronError(f"that record stands for {run.count:,} fires", remedy=remedy)
        runs_of_fire = requests.runs_of_fire(run)
        current = since_last_start_over(runs_of_fire)
        done = _done_or_open(current)
        # A success is only repeated if it is named, so that the command is safe to type twice.
        is_repeated = from_start and (run_id or (done and done.status in UNFINISHED))
        if done and not is_repeated:
            return done
        last = requests.last_attempt(run if run in current else current[-1])
        retry = _from_the_start(last, runs_of_fire) if from_start else next_attempt(last)
        requester.submit(requests, [retry], requests.params_of(last))
    return retry


def _from_the_start(last: Run, runs_of_fire: Sequence[Run]) -> Run:
    """Return the record of a retry that resumes nothing. Its ID says so."""
    if any(run.status in UNFINISHED for run in runs_of_fire):
        remedy = f"wait for it, or end it with: cronfp stop {shlex.quote(last.dag)}"
        raise CronError("that fire has an attempt running or waiting", remedy=remedy)
    new = new_run(last.folder, last.dag, last.scheduled, "retry")
    return next_attempt(new._replace(attempt=last.attempt))


def _latest_to_retry(requester: RunRequester, queries: Queries) -> Run:
    at = instant(clock_time(requester.clock))
    for statuses in (_ENDED_BADLY, ["missed"]):
        if run := queries.latest_with(requester.dag, statuses, at):
            return run
    raise CronError(
        f"{requester.dag.name} has no run that failed", remedy="`cronfp start` runs it afresh"
    )


def _done_or_open(runs_of_fire: Sequence[Run]) -> Run | None:
    """Return the fire's successful or open attempt, which makes another one needless."""
    for status in ("success", *UNFINISHED):
        for run in runs_of_fire:
            if run.status == status:
                return run
    return None


class Backfill(NamedTuple):
    """The fires that need a run, oldest first, and how many pruned ones were left out."""

    fires: list[datetime]
    pruned: int


def plan_backfill(
    requester: RunRequester, start: When, end: When, tz: Zone | None, include_pruned: bool = False
) -> Backfill:
    """Find the past fires in a window that have no successful run, here or in Dagu."""
    fires = []
    pruned = 0
    requester.validate_early()  # reading the DAG's file also finds Dagu's home
    home = requester.dagu().home
    run_by_dagu = fires_run_by_dagu(home, requester.dag.name) if home else set()
    with requester.store.queries() as queries:
        for fire in _past_fires(requester, _schedule_of(requester, queries), start, end, tz):
            if instant(fire) in run_by_dagu:
                continue
            wanted = new_run(requester.dag.folder_key, requester.dag.name, fire, "backfill")
            records = queries.runs_of_fire(wanted)
            is_known = any(run.started for run in records)
            if not (is_known or include_pruned) and queries.was_pruned(wanted):
                pruned += 1
            elif not any(run.status == "success" for run in records):
                fires.append(fire)
    return Backfill(fires, pruned)


def _schedule_of(requester: RunRequester, queries: Queries) -> Schedule:
    dag = None if requester.options.action == "python" else _definition_if_any(requester, queries)
    schedule = dag.schedule if dag else requester.dag.schedule
    if schedule is None:
        raise CronError(
            f"{requester.dag.name} has no schedule that a command can read, "
            "so it has no fires to backfill"
        )
    return schedule


def _past_fires(
    requester: RunRequester, schedule: Schedule, start: When, end: When, tz: Zone | None
) -> Iterator[datetime]:
    now = clock_time(requester.clock)
    zone = (
        zone_of(tz) or zone_of(schedule.tz) or zone_of(requester.options.clock_zone) or now.tzinfo
    )
    first, last = window(start, end, zone)
    if instant(last) <= instant(first):
        problem = f"the window from {format_time(first)} to {format_time(last)} is empty"
        raise CronError(problem, remedy="--to is left out of it")
    return between(schedule, first, min(last, shift(now, MICROSECOND), key=instant))


def run_backfill(
    requester: RunRequester,
    fires: Sequence[datetime],
    stop: threading.Event,
    on_queued: Callable[[list[Run]], object],
) -> Iterator[Run]:
    """Run some fires, oldest first, and yield the last attempt of each.

    It stops once a run is cancelled or can't start.
    """
    for batch in partition_all(_BACKFILLED_AT_ONCE, fires):
        runs = request_backfill(requester, batch)
        on_queued(runs)
        ended = requester.finish(runs, stop)
        yield from ended
        if stop.is_set() or any(run.status == "cancelled" or run.started is None for run in ended):
            return


def request_backfill(requester: RunRequester, fires: Sequence[datetime]) -> list[Run]:
    """Queue a run for each fire that needs one, and return a record to wait for per fire."""
    awaited = []
    new = []
    with requester.store.requests() as requests:
        for fire in fires:
            wanted = new_run(requester.dag.folder_key, requester.dag.name, fire, "backfill")
            other = _done_or_open(requests.runs_of_fire(wanted))
            awaited.append(other or wanted)
            if other is None:
                new.append(wanted)
        requester.submit(requests, new)
    return awaited


def stop_runs(requester: RunRequester) -> list[Run]:
    """Stop a DAG's running and waiting runs, and return their records afterwards."""
    with requester.store.queries() as queries:
        runs = queries.open_runs(requester.dag)
    try:
        return requester.cancel(runs, _STOPPED)
    except CronError as error:
        return _stop_without_the_store(requester.store, runs, error)


def _stop_without_the_store(store: StateFile, runs: Sequence[Run], error: CronError) -> list[Run]:
    """Stop runs when the store can't be written. One of them may be filling the disk."""
    live = {run: LiveRun(store.folders.live / run.id) for run in runs}
    running = [each for each in live.values() if each.has_started()]
    for each in running:
        each.request_stop(_STOPPED)
    deadline = time.monotonic() + STOP_TIMEOUT
    while any(each.is_alive() for each in running) and time.monotonic() < deadline:
        time.sleep(0.1)
    if len(running) < len(runs):
        problem = (
            f"{len(running)} of its {counted(len(runs), 'run')} could be stopped: {error.problem}"
        )
        raise CronError(problem, path=store.path, remedy="fix that, and stop it again")
    return [_current_record(store, run, each) for run, each in live.items()]


def _current_record(store: StateFile, run: Run, live: LiveRun) -> Run:
    """Return a stopped run's record, even if its end could not be stored."""
    if live.is_alive():
        return run
    outcome = live.outcome()
    with store.queries() as queries:
        stored = queries.last_attempt(run)
    if stored.status not in UNFINISHED:
        return stored
    return run._replace(status=outcome.status, reason=outcome.reason, finished=outcome.finished)
