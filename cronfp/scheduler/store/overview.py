"""Summarize each folder for `cronfp status`: its problems, its schedulers and its DAGs."""

import sqlite3
from contextlib import suppress
from datetime import datetime
from typing import Literal, NamedTuple

from cronfp.core.errors import CronError
from cronfp.core.records import Run
from cronfp.core.schedules.queries import cron_next
from cronfp.core.times.durations import MICROSECOND, ONE_DAY
from cronfp.core.times.instants import Instant, instant, to_datetime
from cronfp.core.times.zones import zone_of
from cronfp.scheduler.health.facts import DagFacts
from cronfp.scheduler.health.problems import Problem, problems_of
from cronfp.scheduler.store.facts import FactCollector
from cronfp.scheduler.store.queries import Queries
from cronfp.scheduler.store.state_file import StateFile
from cronfp.scheduler.store.tables.definitions import StoredDag
from cronfp.scheduler.store.tables.folders import Leadership
from cronfp.scheduler.store.tables.schema import RUN_COLUMNS, run_from

DagCondition = Literal["idle", "running", "queued", "paused", "suspended", "absent"]

_MENTIONED_FOR = ONE_DAY
# With max(), SQLite takes the other columns from the row that has it.
_LATEST_MISSED = f"""
    SELECT max(scheduled), {RUN_COLUMNS} FROM records INDEXED BY unusual_runs
    WHERE status = 'missed' AND status != 'success' AND folder = ? AND scheduled <= ?
        GROUP BY dag"""


class DagStatus(NamedTuple):
    """The summary of one DAG.

    `last` is its latest result, or its missed fires, a skipped run or a failure that will be
    retried if one of those is newer. `skips` counts the latest runs that its precondition skipped.
    """

    name: str
    state: DagCondition
    running: list[Run]
    queued: int
    last: Run | None
    next: datetime | None
    last_success: datetime | None
    skips: int
    next_retry: datetime | None
    to_retry: Run | None  # the failure that is retried then
    command: str | None


class UnscheduledDag(NamedTuple):
    """A DAG that has recently lost its file or its schedule."""

    dag: str
    reason: str
    since: Instant


class FolderStatus(NamedTuple):
    """The summary of one folder."""

    folder_key: str
    schedulers: list[Leadership]
    is_starting: bool
    problems: list[Problem]
    unscheduled: list[UnscheduledDag]
    dags: list[DagStatus]


def overview(store: StateFile, now: datetime, only: str | None = None) -> list[FolderStatus]:
    """Return the status of one folder, or of all that are being scheduled or should be."""
    with store.reading() as db:
        queries = Queries(db, store.connect_to_read, store.folders.live)
        starting = queries.schedulers().keys()
        if only:
            keys = [only if only in starting else queries.folder_key(only)]
        else:
            keys = sorted({*starting, *queries.folder_keys()})
        folders = []
        for key in keys:
            collector = FactCollector(db, queries, store.folders.live, key, instant(now))
            if collector.was_scheduled():
                folders.append(_folder(db, queries, collector, key, now))
    return folders


def _folder(
    db: sqlite3.Connection, queries: Queries, collector: FactCollector, key: str, now: datetime
) -> FolderStatus:
    at = instant(now)
    dags = [dag for dag in queries.dags_in(key) if collector.counts(dag)]
    facts = [collector.of_dag(dag) for dag in dags]
    problems = problems_of(collector.of_folder(facts), at)

    missed = {
        run.dag: run
        for run in (
            run_from(row) for _, *row in db.execute(_LATEST_MISSED, (key, at // MICROSECOND))
        )
    }
    local_now = to_datetime(now, zone_of(queries.options_of(key).get("clock_zone")))
    statuses = [
        _dag(dag, known, missed.get(dag.name), collector, queries, local_now)
        for dag, known in zip(dags, facts, strict=True)
    ]
    is_starting = any(scheduler.is_starting for scheduler in collector.schedulers)
    return FolderStatus(
        key, collector.leaderships, is_starting, problems, _unscheduled(collector, at), statuses
    )


def _unscheduled(collector: FactCollector, at: Instant) -> list[UnscheduledDag]:
    unscheduled = []
    for name, notes in sorted(collector.notes.items()):
        note = notes.get("unscheduled") or notes.get("absent")
        if note and "forgotten" not in notes and at - note.since < _MENTIONED_FOR:
            unscheduled.append(UnscheduledDag(name, note.text, note.since))
    return unscheduled


def _dag(
    dag: StoredDag,
    facts: DagFacts,
    missed: Run | None,
    collector: FactCollector,
    queries: Queries,
    now: datetime,
) -> DagStatus:
    running = [run for run in facts.open_runs if run.status == "running"]
    success = next(collector.successes(dag), None)
    skips = collector.precondition_skips(dag)
    retry_times = {run: time for run in facts.open_runs if (time := queries.retry_time(run))}
    next_retry = min(retry_times, key=lambda run: instant(retry_times[run]), default=None)
    to_retry = next_retry and _attempt_before(next_retry, queries)
    candidates = filter(None, [to_retry, facts.result, missed, *skips[:1]])
    return DagStatus(
        dag.name,
        _condition(dag, facts),
        running,
        queued=len(facts.open_runs) - len(running),
        last=max(candidates, key=lambda run: instant(run.scheduled), default=None),
        next=None if facts.is_off or "absent" in facts.notes else _next_fire(dag, now),
        last_success=success and (success.finished or success.started),
        skips=len(skips),
        next_retry=next_retry and retry_times[next_retry],
        to_retry=to_retry,
        command=dag.command,
    )


def _attempt_before(retry: Run, queries: Queries) -> Run | None:
    earlier = [run for run in queries.attempts_of(retry) if run.attempt < retry.attempt]
    return earlier[-1] if earlier else None


def _condition(dag: StoredDag, facts: DagFacts) -> DagCondition:
    if facts.is_off:
        return "paused" if dag.is_paused else "suspended"
    if any(run.status == "running" for run in facts.open_runs):
        return "running"
    if "absent" in facts.notes:
        return "absent"
    return "queued" if facts.open_runs else "idle"


def _next_fire(dag: StoredDag, now: datetime) -> datetime | None:
    with suppress(CronError):
        return cron_next(dag.schedule, now) if dag.schedule else None
    return None
