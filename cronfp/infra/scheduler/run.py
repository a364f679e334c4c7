"""`run_scheduler`: checking what it is given, and putting the parts together."""

import os
import threading
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from datetime import UTC

from cronfp.core.cron.dialects import DialectName
from cronfp.core.dags.definition import Dags, definitions, folder_of
from cronfp.core.errors import CronError, quote
from cronfp.core.scheduling.policy import check_workers
from cronfp.core.times.instants import When, to_datetime
from cronfp.core.times.zones import Zone, zone_of
from cronfp.infra.clock import Clock, SystemClock, clock_time, now
from cronfp.infra.loaders.dagu import DagFolder
from cronfp.infra.loaders.files import StrPath
from cronfp.infra.runner.run import run_dag
from cronfp.infra.scheduler.loop import Loop
from cronfp.infra.scheduler.workers import Action, Workers
from cronfp.infra.store.session import Session
from cronfp.infra.store.store import Store


def run_scheduler(
    dags: Dags | StrPath,
    action: Action = run_dag,
    *,
    clock: Clock | None = None,
    stop: threading.Event | None = None,
    until: When | None = None,
    store: Store | None = None,
    executor: Executor | None = None,
    workers: int = 256,
    grace: float = 30,
    hurry: threading.Event | None = None,
    tz: Zone | None = None,
    dialect: DialectName = "dagu",
) -> None:
    """Launch each DAG when it is due, and account for every fire.

    Args:
        dags: DAG definitions, a mapping of name to schedule, or a path, which is reloaded as it changes.
        action: Called with each `Due`, on a thread (inline under a `FakeClock`). Raising means `failed`.
        clock: Where time comes from. By default, the machine.
        stop: An event that ends the scheduler: it launches nothing more, and queued runs stay `pending`.
        until: Take no fire from this time on. Queued runs may still start during the grace period.
        store: Where each fire is claimed and recorded. Without one it starts from now, and only logs.
        executor: Where to run the actions instead of on threads.
        workers: How many runs may go at once. Others wait.
        grace: Seconds that runs get to finish at the end, before they are cancelled.
        hurry: An event that cuts the grace period short.
        tz: The zone of schedules that name none.
        dialect: How to read the cron expressions of a path.

    >>> from cronfp import FakeClock
    >>> clock = FakeClock("2027-01-01T08:00Z")
    >>> run_scheduler({"report": "0 9 * * *"}, lambda due: print(due.time), clock=clock, until="2027-01-03")
    2027-01-01 09:00:00+00:00
    2027-01-02 09:00:00+00:00
    """
    check_workers(workers)
    if not grace >= 0:
        raise CronError(f"{quote(grace)} is not a grace period", field="grace", remedy="give seconds, from 0 up")
    source = DagFolder(dags, tz, dialect) if isinstance(dags, str | os.PathLike) else definitions(dags)
    if isinstance(source, DagFolder):
        _refuse_beside_dagu(source)
    clock = clock or SystemClock(source.tz if isinstance(source, DagFolder) else tz)
    folder = store_key(str(source.folder) if isinstance(source, DagFolder) else folder_of(source))
    zone = zone_of(tz) or clock_time(clock).tzinfo
    end = None if until is None else to_datetime(until, zone)
    with ExitStack() as stack:
        session = None
        if store:
            with store.explained():
                session = stack.enter_context(closing(Session(store, folder)))
        pool = stack.enter_context(closing(Workers(action, clock, executor, store.logs if store else None)))
        loop = Loop(source, folder, clock, zone, session, pool, workers, end, grace)
        loop.run(stop or threading.Event(), hurry or threading.Event())


def store_key(folder: str) -> str:
    """What a folder's records are filed under. All the paths to one folder give one key."""
    return folder and os.path.realpath(folder)


def _refuse_beside_dagu(source: DagFolder) -> None:
    if source.home and source.home.scheduler_is_running(now(UTC)):
        remedy = "to switch, stop `dagu scheduler` (or replace `dagu start-all` by `dagu server`) and wait 30 seconds"
        raise CronError("Dagu's scheduler is running on this folder, and both would launch every DAG", remedy=remedy)
