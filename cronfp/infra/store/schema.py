"""The state file's format: its tables, and records as their rows.

Times are whole microseconds since 1970, beside the name of the zone to show them in.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Any

from cronfp.core.errors import printable
from cronfp.core.scheduling.records import Run
from cronfp.core.steps.progress import StepResult
from cronfp.core.times.durations import MICROSECOND, SECOND
from cronfp.core.times.instants import instant, time_at
from cronfp.core.times.zones import zone_of

FORMAT_VERSION = 1

APPLICATION_ID = int.from_bytes(b"crfp")

SCHEMA = (
    """CREATE TABLE runs (
        id TEXT PRIMARY KEY, folder TEXT NOT NULL, dag TEXT NOT NULL, scheduled INTEGER NOT NULL,
        started INTEGER, finished INTEGER, status TEXT NOT NULL, reason TEXT, trigger TEXT NOT NULL,
        count INTEGER NOT NULL, last INTEGER NOT NULL, zone TEXT NOT NULL, clock_zone TEXT,
        missed_schedule TEXT)""",
    "CREATE INDEX runs_by_dag ON runs (dag, folder, scheduled)",
    "CREATE INDEX manual_runs ON runs (folder) WHERE trigger = 'manual'",
    """CREATE TABLE steps (
        run TEXT NOT NULL, position INTEGER NOT NULL, name TEXT NOT NULL, status TEXT NOT NULL,
        exit_code INTEGER, reason TEXT, attempts INTEGER NOT NULL, started INTEGER, finished INTEGER,
        PRIMARY KEY (run, position))""",
    # The schedule in force for each DAG, and how far its fires are accounted for.
    """CREATE TABLE dags (
        folder TEXT NOT NULL, name TEXT NOT NULL, schedule TEXT NOT NULL, through INTEGER NOT NULL,
        retention_days INTEGER NOT NULL, PRIMARY KEY (folder, name))""",
    # What is left of pruned records: stretches in which every fire was claimed. An open one may grow.
    """CREATE TABLE spent (
        folder TEXT NOT NULL, dag TEXT NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL,
        open INTEGER NOT NULL, PRIMARY KEY (folder, dag, first))""",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)

RUN_COLUMNS = "dag, scheduled, started, finished, status, reason, trigger, count, last, id, zone, clock_zone"


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """All of a block's writes or none."""
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def micros(time: datetime | None) -> int | None:
    """A time as it is stored."""
    return None if time is None else instant(time) // MICROSECOND


def _zone_name(time: datetime | None) -> str | None:
    """A time's zone as it is stored: its IANA name, or else its offset in seconds."""
    if time is None:
        return None
    return getattr(time.tzinfo, "key", None) or str((time.utcoffset() or timedelta(0)) // SECOND)


@lru_cache(maxsize=256)
def _zone_named(name: str) -> tzinfo:
    """The inverse of `_zone_name`."""
    return timezone(int(name) * SECOND) if name.lstrip("-").isdigit() else zone_of(name)


def time_from(stored: int | None, tz: tzinfo | None) -> Any:
    return None if stored is None else time_at(stored * MICROSECOND, tz)


def row_from(run: Run) -> tuple[object, ...]:
    """A row of `RUN_COLUMNS`."""
    dag, scheduled, started, finished, status, reason, trigger, count, last, key = run
    first, zones = micros(scheduled), (_zone_name(scheduled), _zone_name(started or finished))
    ran, end = (micros(started), micros(finished)), first if last is scheduled else micros(last)
    return dag, first, *ran, status, reason and printable(reason), trigger, count, end, key, *zones


def step_row(step: StepResult) -> tuple[object, ...]:
    """A step's columns. Its captured output may be secret, and is not among them."""
    outcome = step.status, step.exit_code, step.reason and printable(step.reason), step.attempts
    return step.name, *outcome, micros(step.started), micros(step.finished)


def run_from(row: tuple[Any, ...]) -> Run:
    """A record, from a row of `RUN_COLUMNS`."""
    dag, scheduled, started, finished, status, reason, trigger, count, last, key, zone, clock_zone = row
    tz, clock_tz = _zone_named(zone), _zone_named(clock_zone or zone)
    ran = time_from(started, clock_tz), time_from(finished, clock_tz)
    return Run(dag, time_from(scheduled, tz), *ran, status, reason, trigger, count, time_from(last, tz), key)
