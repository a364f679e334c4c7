"""`run_scheduler`, which validates its arguments and assembles the scheduler."""

import logging
import os
import threading
from asyncio import AbstractEventLoop
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack, closing
from typing import Literal, get_args

from cronfp.core.cron.dialects import AnyDialect
from cronfp.core.dags.definition import DagDefinition, Dags, definitions, folder_of
from cronfp.core.errors import CronError, printable, quote
from cronfp.core.records import Run
from cronfp.core.times.durations import Duration, read_grace
from cronfp.core.times.instants import When, given_time, to_datetime
from cronfp.core.times.zones import Zone, zone_name, zone_of
from cronfp.infra.clock import Clock, SystemClock, clock_time, is_real
from cronfp.infra.coroutines import check_loop
from cronfp.infra.log import log_line
from cronfp.infra.log_queue import LogQueue
from cronfp.infra.shared.dags import SharedDags
from cronfp.infra.tickers.live import LiveDags
from cronfp.scheduler.alerts.alert_store import SchedulerAlertStore
from cronfp.scheduler.alerts.alerting import Alerting
from cronfp.scheduler.alerts.formatter import MessageFormatter
from cronfp.scheduler.alerts.heartbeat import Heartbeat
from cronfp.scheduler.alerts.notify import receivers_of
from cronfp.scheduler.alerts.outbox import Outbox
from cronfp.scheduler.dagu.setup import DaguSetup, home_of_dags
from cronfp.scheduler.dagu.validating_source import ValidatingSource
from cronfp.scheduler.listener import Listener, OnRecord
from cronfp.scheduler.loop.epoch import Limits
from cronfp.scheduler.loop.folder_lock import FolderLock
from cronfp.scheduler.loop.leader import Leader
from cronfp.scheduler.loop.loop import Loop, OnStop
from cronfp.scheduler.loop.maintenance import Maintenance
from cronfp.scheduler.loop.no_store import NoStoreLeader
from cronfp.scheduler.options import DagFiles, Options, queue_limits
from cronfp.scheduler.show_output import OutputCopier
from cronfp.scheduler.sources.live import LiveSource
from cronfp.scheduler.sources.source import DagLocation, DagSource, FixedDags
from cronfp.scheduler.sources.tracker import Tracker
from cronfp.scheduler.sources.watch import Watcher
from cronfp.scheduler.state_machine.policy import check_limits
from cronfp.scheduler.store.sessions.leader_store import LeaderStore
from cronfp.scheduler.store.sessions.session import Session
from cronfp.scheduler.store.state_file import StateFile
from cronfp.scheduler.store.store import Store
from cronfp.scheduler.workers.actions import Action
from cronfp.scheduler.workers.pool import Workers
from cronfp.workflows.loaders.crontab import CrontabFile
from cronfp.workflows.loaders.dagu import DagFolder
from cronfp.workflows.loaders.files import StrPath, absolute, reported
from cronfp.workflows.runner.run import is_only_steps, run_dag
from cronfp.workflows.steps.exec_template import read_fallback
from cronfp.workflows.steps.log_limit import USUAL_LIMIT, read_log_limit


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
    grace: float | Duration = 30,
    hurry: threading.Event | None = None,
    tz: Zone | None = None,
    dialect: AnyDialect = "dagu",
    name: str | None = None,
    queues: Mapping[str, int] | None = None,
    on_stop: OnStop = "wait",
    fallback: str | None = None,
    crontab: Literal["user", "system"] | None = None,
    on_record: Callable[[Run], object] | None = None,
    notify: Sequence[str] = (),
    notify_output: bool = False,
    heartbeat: str | None = None,
    loop: AbstractEventLoop | None = None,
    max_log: int | str = USUAL_LIMIT,
    dagu_home: StrPath | None = None,
    show_output: bool = False,
) -> None:
    """Launch each DAG when it is due, and record what became of every fire.

    Args:
        dags: DAG definitions, a mapping of name to schedule, `LiveDags`, or a path, which is
            followed as it changes.
        action: Called with each `Due`, on a thread (inline under a `FakeClock`). It may be `async`.
            Raising means `failed`.
        clock: Where time comes from. By default, the system clock.
        stop: An event that ends the scheduler: it launches nothing more, and queued runs stay
            `pending`.
        until: Take no fire from this time on. Queued runs may still start during the grace period.
        store: Where each fire is claimed and recorded. Without one it starts from now, and only
            logs.
        executor: Where to run the actions instead of on threads.
        workers: How many runs may be running at once. Others wait.
        grace: How long runs get to finish at the end, before they are cancelled: seconds, or a
            duration.
        hurry: An event that cuts the grace period short.
        tz: The zone of schedules that name none.
        dialect: How to read the cron expressions of a path.
        name: What to store the records under, for a folder that moves and for DAGs that come from
            no folder.
        queues: The limit on running runs for each named queue. The default limit is 1.
        on_stop: With `leave`, a stop neither waits for runs of shell steps nor cancels them.
        fallback: The command for a DAG that can't run here. By default Dagu, if it is on `PATH`;
            `""` for none.
        crontab: Says that the path is a crontab: a user's, or one with a column of users, like
            `/etc/crontab`.
        on_record: Called with each record that has ended, once it is stored, on a thread of its
            own.
        notify: Apprise URLs to notify of problems. Needs the `notify` extra.
        notify_output: Whether an alert has the last lines that its run wrote. They may hold
            secrets.
        heartbeat: A URL to fetch once a minute while all is well with the scheduler itself.
        loop: The event loop that a coroutine action runs on, if it is to be the program's own.
        max_log: How large the logs of one run may grow, such as `"20MB"`. Their start and their end
            are kept.
        dagu_home: The home of the Dagu whose folder the path is, if that can't be found.
        show_output: Whether to copy the steps' output to this process's, with each line after its
            DAG's name. It needs a `store`.

    Raises:
        CronError: An argument is invalid, the only DAG file has a mistake, or another scheduler
            with a different store is running these DAGs. A failing action raises nothing here.

    >>> from cronfp import FakeClock
    >>> clock = FakeClock("2027-01-01T08:00Z")
    >>> jobs = {"report": "0 9 * * *"}
    >>> run_scheduler(jobs, lambda due: print(due.time), clock=clock, until="2027-01-03")
    2027-01-01 09:00:00+00:00
    2027-01-02 09:00:00+00:00
    """
    if isinstance(dags, SharedDags):
        remedy = "follow them with dag_ticker or async_ticker, in every worker"
        raise CronError("the scheduler has one leader, and can't run SharedDags", remedy=remedy)
    check_limits(workers, queues)
    grace_period = read_grace(grace)
    _check_on_stop(
        on_stop, can_leave=is_only_steps(action) and store is not None and executor is None
    )
    if loop is not None:
        check_loop(loop)
    if show_output and store is None:
        raise CronError(
            "only a store keeps the steps' output", field="show_output", remedy="pass one"
        )
    template = read_fallback(fallback)
    runs_steps = action is run_dag
    files: DagFiles | None = None
    listed: list[DagDefinition] = []
    if isinstance(dags, str | os.PathLike):
        if crontab:
            files = CrontabFile(dags, tz, crontab == "system")
        else:
            files = DagFolder(dags, tz, dialect, dagu_home)
        dagu = DaguSetup.of(files.home, action, template)
        place = _place_of_files(files, name)
    else:
        listed = definitions(dags)
        dagu = DaguSetup.of(home_of_dags(listed), action, template)
        place = _place_of(listed, name)
    dagu.refuse_competing_scheduler()
    clock = clock or SystemClock(files.tz if files else tz)
    if store and store._file.is_default:
        _check_real_store(clock, place)
    zone = zone_of(tz) or clock_time(clock).tzinfo
    if until is not None and tz is not None:
        until = given_time(until, tz)
    limits = Limits(
        workers, queue_limits(files, queues), None if until is None else to_datetime(until, zone)
    )

    options = Options.of(files, place, action)._replace(
        fallback=template,
        workers=workers,
        queues=limits.queues,
        clock_zone=zone_name(zone),
        max_log=read_log_limit(max_log),
    )
    formatter = MessageFormatter(store._file if store else None, notify_output)
    receivers = receivers_of([notify] if isinstance(notify, str) else notify, formatter)

    with ExitStack() as stack:
        if is_real(clock):
            stack.enter_context(closing(LogQueue()))
        state_file = store._file if store else StateFile(":memory:")
        if not store:
            stack.callback(state_file.delete)
        listeners: list[Listener] = []
        if files and is_real(clock) and not state_file.is_temporary:
            listeners.append(
                stack.enter_context(closing(FolderLock(files.folder, place, state_file.path)))
            )
        folders = state_file.folders
        session = stack.enter_context(closing(Session(state_file, timeout=1)))
        if store:
            maintenance = Maintenance(session, place.name or str(place.folder or ""))
            listeners.append(stack.enter_context(closing(maintenance)))
        if files:
            _check_files(files, dagu)
        pool = Workers(
            action,
            clock,
            executor,
            folders,
            session.owner.unstarted.remove,
            template,
            grace_period,
            loop,
            options.max_log,
            keeps_logs=store is not None,
        )
        stack.callback(pool.close)
        pool.warm_up()
        source = _source_of(dags, files, listed, clock, pool.wake)
        needs_dagu = None
        if isinstance(files, DagFolder) and dagu.needs_valid_steps:
            source = validating = ValidatingSource(
                source, dagu.template, dagu.delegates_all, not is_real(clock), pool.wake
            )
            needs_dagu = validating.needs
            # An inline run blocks the iteration that would start the queue worker.
            pool.has_queue_supervisor = not pool.is_inline
        stack.callback(source.close)
        tracker = Tracker(source, place.folder, dagu.needs_valid_steps, dagu.delegates)
        monitors = dagu.monitors(needs_dagu, folders.live)
        for monitor in monitors:
            stack.callback(monitor.close)

        legacy_names = [dag.name for dag in listed] if state_file.is_default else []
        leader_store = LeaderStore(session, place, options._asdict(), legacy_names)
        leader_type = Leader if store else NoStoreLeader
        mode = leader_type(tracker, session, leader_store, clock, dagu.home)
        alert_store = SchedulerAlertStore(session, place.files)
        if show_output:
            listeners.append(stack.enter_context(closing(OutputCopier(state_file))))

        alerts_get_through = None
        if receivers or runs_steps:
            alerting = stack.enter_context(
                Alerting(alert_store, Outbox(receivers, formatter), clock, mails=runs_steps)
            )
            listeners.append(alerting)
            alerts_get_through = alerting.is_getting_through
        if heartbeat:
            listeners.append(stack.enter_context(closing(Heartbeat(heartbeat, alerts_get_through))))
        if on_record:
            timeout = max(grace_period.total_seconds(), 5)
            listeners.append(stack.enter_context(closing(OnRecord(on_record, timeout))))

        scheduler = Loop(
            mode, pool, clock, zone, limits, stop or threading.Event(), listeners, monitors
        )
        scheduler.run(hurry or threading.Event(), on_stop)
        log_line(logging.INFO, "scheduler stopped")


def _source_of(
    dags: Dags | StrPath,
    files: DagFiles | None,
    listed: list[DagDefinition],
    clock: Clock,
    wake: threading.Event,
) -> DagSource:
    if files:
        return Watcher(files, eager=not is_real(clock), wake=wake)
    if isinstance(dags, LiveDags):
        return LiveSource(dags, wake)
    return FixedDags(listed)


def _place_of_files(files: DagFiles, name: str | None) -> DagLocation:
    if files.is_folder:
        return DagLocation(files.folder, _checked(name))
    return DagLocation(files.folder, _checked(name), frozenset([printable(files.path.name)]))


def _place_of(dags: Sequence[DagDefinition], name: str | None) -> DagLocation:
    folder = folder_of(dags)
    if not folder:
        return DagLocation(None, _checked(name))
    return DagLocation(
        absolute(folder),
        _checked(name),
        frozenset(printable(dag.path.name) for dag in dags if dag.path),
    )


def _checked(name: str | None) -> str | None:
    if name is not None and not (isinstance(name, str) and name.strip() and name.isprintable()):
        raise CronError(
            f"{quote(name)} is not a name", field="name", remedy="pass one short line of text"
        )
    return name


def _check_on_stop(on_stop: OnStop, can_leave: bool) -> None:
    if on_stop not in get_args(OnStop):
        raise CronError(
            f"cannot {quote(on_stop)} at a stop", field="on_stop", remedy="write wait or leave"
        )
    if on_stop == "leave" and not can_leave:
        problem = "only shell steps on this host can be left running, and only with a store"
        raise CronError(problem, field="on_stop", remedy="write wait")


def _check_files(files: DagFiles, dagu: DaguSetup) -> None:
    files.refresh()
    dags, errors, _ = files.contents()
    if not (dags or errors):
        log_line(logging.ERROR, f"{files.emptiness}; waiting for some")
    if not (files.is_folder or dags):
        reported(dags, list(errors), on_error=None)
    elif (
        not files.is_folder
        and dagu.needs_valid_steps
        and (mistake := dagu.validated(dags[0]).invalid)
    ):
        raise CronError(mistake, path=files.path)


def _check_real_store(clock: Clock, place: DagLocation) -> None:
    if not is_real(clock):
        problem = (
            "this is your real state file, and a fake clock would write an invented history into it"
        )
        raise CronError(problem, field="store", remedy='for a test, pass Store(":memory:")')
    if place.folder is None and place.name is None:
        problem = (
            "these DAGs come from no folder, "
            "so your real state file can't tell them from another program's"
        )
        raise CronError(problem, field="name", remedy='pass name=, such as name="billing"')
