"""Playing a scheduler's day in no time, and reading its records."""

import threading
from contextlib import closing

from cronfp import SystemClock, run_scheduler
from cronfp.scheduler.control.operations import (
    plan_backfill,
    request_start,
    requester_for_file,
    run_backfill,
)
from cronfp.scheduler.control.requester import RunRequester
from cronfp.workflows.loaders.dagu import DagFolder
from tests.support.model import utc
from tests.support.stage import Stage


def play(dags, store, start, end, durations=None, cues=(), **options):
    stage = Stage(t(start), durations, cues)
    run_scheduler(
        dags,
        stage.action,
        clock=stage,
        executor=stage,
        store=store,
        until=t(end),
        tz="UTC",
        **options,
    )
    return [f"{name} {time:%H:%M}" for name, time in stage.launched]


def t(text):
    return utc(text if "-" in text else f"2027-01-01T{text}")


def records(runs):
    return [
        f"{run.scheduled:%H:%M} {run.status}" + f" x{run.count}" * (run.count > 1) for run in runs
    ]


def start_file(path, store, clock=None, stop=None, params=()):
    """What `cronfp start` does."""
    with closing(
        requester_for_file(store._file, DagFolder(path), clock or SystemClock())
    ) as requester:
        return requester.finish([request_start(requester, params)], stop or threading.Event())[0]


def requester_for(store, name, clock):
    with store._file.queries() as queries:
        return closing(RunRequester(store._file, queries.find_dag(name), clock))


def backfill(store, name, clock, start, end):
    """What `cronfp backfill` does."""
    with requester_for(store, name, clock) as requester:
        fires = plan_backfill(requester, start, end, None).fires
        return list(run_backfill(requester, fires, threading.Event(), on_queued=len))
