"""The `dags` table. It has enough of each DAG to record its missed fires without its file."""

import json
import os
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from cronfp.core.algebra.forms import VERSION
from cronfp.core.algebra.serialize import loads, to_data
from cronfp.core.dags.definition import DagDefinition
from cronfp.core.dags.file_details import FileDetails
from cronfp.core.due.claims import Claims
from cronfp.core.due.history import History
from cronfp.core.errors import CronError, printable
from cronfp.core.records import Run
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant
from cronfp.core.times.ranges import merge_ranges
from cronfp.scheduler.state_machine.events import Paused
from cronfp.workflows.formats.definitions import workflow_of
from cronfp.workflows.steps.workflow import Step, Workflow

UNKNOWN_SCHEDULE = "{}"
"""Stands for a schedule that was not stored. It is assumed to be the DAG's current one."""

_COLUMNS = (
    "folder, name, schedule, through, retention_days, file, settings, removed, marks, paused, "
    "resumed"
)
_SAVE = """
    INSERT INTO dags (folder, name, schedule, through, retention_days, file, settings)
        VALUES (?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (folder, name) DO UPDATE SET schedule = excluded.schedule,
        through = excluded.through,
        retention_days = excluded.retention_days, file = excluded.file,
        settings = excluded.settings, removed = 0"""
_CLAIMS = """
    SELECT scheduled, last FROM records WHERE dag = :dag AND folder = :folder AND scheduled > :after
        AND trigger IN ('schedule', 'restart') AND status != 'withdrawn'
    UNION ALL SELECT first, last FROM spent WHERE folder = :folder AND dag = :dag
        AND last > :after"""
_BACKFILLED = """
    SELECT scheduled FROM records WHERE dag = ? AND folder = ? AND scheduled > ?
        AND trigger IN ('backfill', 'retry') AND status IN ('pending', 'running', 'success')"""


class StoredDag(NamedTuple):
    """A row of `dags`. `file` is relative to the folder."""

    folder_key: str
    name: str
    schedule_text: str | None
    watermark: Instant
    retention_days: int
    file: str | None
    settings: Mapping[str, Any]
    is_removed: bool
    marks: tuple[Instant, ...]
    pause: Paused | None

    @property
    def schedule(self) -> Schedule | None:
        """Return the stored schedule, or None if there was none or it can't be rebuilt."""
        return read_schedule(self.schedule_text)

    @property
    def command(self) -> str | None:
        """Return a crontab job's command, as it is shown."""
        return self.settings.get("command")

    @property
    def is_paused(self) -> bool:
        """Return whether it is paused now."""
        return self.pause is not None and self.pause.until is None

    def has(self, run: Run) -> bool:
        """Return whether a record belongs to this DAG."""
        return run.folder == self.folder_key and run.dag == self.name

    def definition(self, folder: Path | None) -> DagDefinition:
        """Rebuild the DAG from what is stored. It has no steps, and so is invalid."""
        window = self.settings.get("catchup_window")
        return DagDefinition(
            self.name,
            self.schedule,
            folder and folder / (self.file or f"{self.name}.yaml"),
            catchup_window=window and timedelta(seconds=window),
            overlap_policy=self.settings.get("overlap_policy", "skip"),
            queue=self.settings.get("queue"),
            hist_retention_days=self.retention_days,
            details=FileDetails(
                invalid="its file is not there",
                line=self.settings.get("line"),
                fingerprint=tuple(self.settings.get("fingerprint", ())),
                command=self.command,
            ),
        )


def stored_dags(db: sqlite3.Connection, where: str, *values: object) -> list[StoredDag]:
    """Return the DAGs that match an SQL condition, in order of name."""
    rows = db.execute(f"SELECT {_COLUMNS} FROM dags WHERE {where} ORDER BY name, folder", values)
    return [_stored_dag(row) for row in rows]


def _stored_dag(row: Sequence[Any]) -> StoredDag:
    folder_key, name, schedule, watermark, days, file, settings, removed, marks, paused, resumed = (
        row
    )
    pause = None
    if paused is not None:
        until = None if resumed is None else Instant(microseconds=resumed)
        pause = Paused(name, Instant(microseconds=paused), until)
    return StoredDag(
        folder_key,
        name,
        schedule,
        Instant(microseconds=watermark),
        days,
        file,
        json.loads(settings),
        bool(removed),
        tuple(Instant(microseconds=mark) for mark in json.loads(marks)),
        pause,
    )


def file_of(dag: DagDefinition, folder: Path | None) -> str | None:
    """Return the path of a DAG's file as it is stored: relative to its folder."""
    if not (dag.path and folder):
        return None
    return printable(str(dag.path).removeprefix(f"{folder}{os.sep}"))


def _settings(dag: DagDefinition) -> str:
    workflow = workflow_of(dag)
    conditioned: list[Workflow | Step] = [workflow, *workflow.steps] if workflow else []
    settings = {
        "catchup_window": dag.catchup_window and dag.catchup_window.total_seconds(),
        "overlap_policy": dag.overlap_policy,
        "queue": dag.queue,
        "suspended": dag.suspended,
        "is_bounded": dag.is_bounded,
        "has_preconditions": bool(dag.unsupported)
        or any(each.preconditions for each in conditioned),
    }
    if dag.details.fingerprint:
        of_the_line = {
            "fingerprint": dag.details.fingerprint,
            "line": dag.line,
            "command": dag.details.command,
        }
        return json.dumps(settings | of_the_line)
    return json.dumps(settings)


def save_definitions(
    db: sqlite3.Connection, key: str, folder: Path | None, dags: Iterable[DagDefinition], at: int
) -> None:
    """Store some definitions, with their watermarks at `at`."""
    rows = [
        (
            key,
            dag.name,
            schedule_text(dag.schedule),
            at,
            dag.hist_retention_days,
            file_of(dag, folder),
            _settings(dag),
        )
        for dag in dags
    ]
    db.executemany(_SAVE, rows)


def introduce(db: sqlite3.Connection, key: str, folder: Path | None, dag: DagDefinition) -> None:
    """Add a DAG that no scheduler has loaded. No schedule is stored, so it has missed nothing."""
    query = (
        "INSERT OR IGNORE INTO dags (folder, name, through, retention_days, file, "
        "settings) VALUES (?, ?, 0, ?, ?, ?)"
    )
    db.execute(
        query, (key, dag.name, dag.hist_retention_days, file_of(dag, folder), _settings(dag))
    )


def schedule_text(schedule: Schedule | None) -> str | None:
    """Serialize a schedule as `dumps` does. Of a user's own class, only the name is kept."""
    if schedule is None:
        return None
    return json.dumps(
        {
            "version": VERSION,
            "schedule": to_data(schedule, unknown=lambda value: type(value).__name__),
        }
    )


@lru_cache(maxsize=1024)
def read_schedule(text: str | None) -> Schedule | None:
    """Rebuild a schedule from `schedule_text`. Return None if that is not possible."""
    try:
        return loads(text) if text else None
    except CronError:
        return None


def history_of(
    db: sqlite3.Connection, stored: StoredDag, dag: DagDefinition, at: Instant
) -> History:
    """Return a DAG's history, from its row and its records."""
    claims = claims_after(db, stored.folder_key, dag.name, min(stored.watermark, at))
    backfilled = backfilled_after(db, stored.folder_key, dag.name, min(stored.watermark, at))
    if stored.schedule_text in (schedule_text(dag.schedule), UNKNOWN_SCHEDULE):
        return History(stored.watermark, claims, False, dag.schedule, backfilled)
    former = stored.schedule
    is_edited = former is None or former != dag.schedule
    if former is None and stored.schedule_text:
        former = dag.schedule  # it can't be rebuilt, so the current one stands in for it
    return History(stored.watermark, claims, is_edited, former, backfilled)


def backfilled_after(
    db: sqlite3.Connection, folder_key: str, name: str, after: Instant
) -> frozenset[Instant]:
    """Return a DAG's fires after an instant that a backfill or a retry has run or will run."""
    rows = db.execute(_BACKFILLED, (name, folder_key, after // MICROSECOND))
    return frozenset(Instant(microseconds=time) for (time,) in rows)


def claims_after(db: sqlite3.Connection, folder_key: str, name: str, after: Instant) -> Claims:
    """Return the ranges of a DAG's recorded fires that are later than an instant."""
    rows = db.execute(_CLAIMS, {"folder": folder_key, "dag": name, "after": after // MICROSECOND})
    return merge_ranges(
        (Instant(microseconds=first), Instant(microseconds=last)) for first, last in rows
    )
