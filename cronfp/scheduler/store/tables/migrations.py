"""Migrate a state file to the current format.

The caller wraps each migration in one transaction, so a crash changes nothing.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from cronfp.core.dags.definition import RETENTION_DAYS
from cronfp.core.errors import CronError
from cronfp.core.times.durations import MICROSECOND, ONE_DAY
from cronfp.scheduler.store.tables.definitions import UNKNOWN_SCHEDULE
from cronfp.scheduler.store.tables.schema import (
    APPLICATION_ID,
    FORMAT_VERSION,
    INDEXES,
    TABLES,
    TABLES_OF_FORMAT_3,
)
from cronfp.workflows.runner.live import is_locked


class StillInUse(CronError):
    """A state file of an older format, on which an older cronfp is still running."""


def create(db: sqlite3.Connection) -> None:
    """Create any missing tables and indexes.

    That also migrates format 2, without disturbing a scheduler of that format that is still
    running.
    """
    for name, columns in (TABLES | TABLES_OF_FORMAT_3).items():
        db.execute(f"CREATE TABLE IF NOT EXISTS {name} ({columns})")
    for statement in INDEXES:
        db.execute(statement)
    db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def pretend_migrated(db: sqlite3.Connection) -> None:
    """Let one connection read a read-only file of format 2, by adding temporary tables."""
    for name, columns in TABLES_OF_FORMAT_3.items():
        db.execute(f"CREATE TEMP TABLE {name} ({columns})")


def from_format_1(db: sqlite3.Connection) -> None:
    """Migrate format 1.

    `runs` is renamed, so that an old scheduler on standby can't write to it.
    """
    db.create_function("new_schedule", 1, _new_schedule, deterministic=True)
    db.execute("ALTER TABLE runs RENAME TO records")
    for column in (
        "attempt INTEGER NOT NULL DEFAULT 1",
        "owner TEXT",
        "not_before INTEGER",
        "params TEXT",
        "stop TEXT",
    ):
        db.execute(f"ALTER TABLE records ADD COLUMN {column}")
    db.execute(
        "UPDATE records SET missed_schedule = new_schedule(missed_schedule) WHERE "
        "missed_schedule IS NOT NULL"
    )
    db.execute("DROP INDEX manual_runs")
    db.execute("ALTER TABLE dags RENAME TO old_dags")
    create(db)
    db.execute("""INSERT INTO dags (folder, name, schedule, through, retention_days)
        SELECT folder, name, new_schedule(schedule), through, retention_days FROM old_dags""")
    db.execute("DROP TABLE old_dags")
    db.execute(f"""INSERT OR IGNORE INTO dags (folder, name, through, retention_days)
        SELECT DISTINCT folder, dag, 0, {RETENTION_DAYS} FROM records
        WHERE trigger != 'schedule'""")
    db.execute("INSERT INTO folders (id) SELECT DISTINCT folder FROM dags")
    db.execute("INSERT INTO paths SELECT id, id FROM folders")
    db.execute(
        "INSERT INTO days SELECT DISTINCT folder, "
        f"started / {ONE_DAY // MICROSECOND} FROM records WHERE started"
    )


def _new_schedule(text: str) -> str | None:
    """Convert a schedule of format 1, which was a list of expressions, times and opaque hashes."""
    entries = json.loads(text)
    if any("other" in entry for entry in entries):
        return UNKNOWN_SCHEDULE
    parts = [{key: value for key, value in entry.items() if value} for entry in entries]
    return json.dumps({"version": 1, "schedule": {"any": parts}}) if parts else None


@contextmanager
def without_format_1_users(db: sqlite3.Connection, path: Path, logs: Path) -> Iterator[None]:
    """Hold the locks that format 1 schedulers take, for the length of a block.

    Raises:
        StillInUse: An old scheduler or an old `cronfp start` is running.
    """
    in_use = StillInUse(
        "an older cronfp is still running on this state file", path=path, remedy="stop it first"
    )
    with ExitStack() as locks:
        for file in logs.glob("*.lock"):
            lock = locks.enter_context(
                closing(sqlite3.connect(file, timeout=0, isolation_level=None))
            )
            try:
                lock.execute("PRAGMA journal_mode = OFF")
                lock.execute("BEGIN IMMEDIATE")
            except sqlite3.OperationalError as error:
                raise in_use from error
        manual = db.execute(
            "SELECT id FROM runs WHERE trigger = 'manual' AND status = 'running'"
        ).fetchall()
        if any(is_locked(logs / key / "run.log") for (key,) in manual):
            raise in_use
        yield
