"""The state file: its format, opening it safely, and reading records out of it.

Times are whole microseconds since 1970, beside the name of the zone to show them in.
"""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from pathlib import Path
from typing import Any

from platformdirs import user_state_path

from cronfp.core.errors import CronError, printable
from cronfp.core.times.instants import TICK, instant, time_at
from cronfp.core.steps.progress import StepResult
from cronfp.core.scheduling.records import Run
from cronfp.core.times.zones import SECOND, zone_of

FORMAT_VERSION = 1
_APPLICATION_ID = int.from_bytes(b"crfp")
_SCHEMA = (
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
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
RUN_COLUMNS = "dag, scheduled, started, finished, status, reason, trigger, count, last, id, zone, clock_zone"


def default_state_file() -> Path:
    """`state.db` in cronfp's part of the user's state folder."""
    return user_state_path("cronfp", appauthor=False) / "state.db"


class Store:
    """Every run's record, in one SQLite file that is private to its user and safe between processes.

    With no path it is the default file in the user's state folder. Step logs lie in `<path>.d/`. A store
    holds nothing open, so any thread may use it and there is nothing to close.
    """

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        if path == ":memory:":
            raise CronError("a store must be a file", remedy="pass a path, or store=None to keep no records")
        self.path = Path(path or default_state_file()).expanduser().resolve()
        self.logs = self.path.with_name(self.path.name + ".d")
        with self.explained():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not self.path.exists():
                self.path.touch(mode=0o600)
            if not self.path.is_file():  # such as /dev/null, whose mode is not ours to change
                raise OSError("it is not a regular file")
            with closing(self.connect()) as db:
                if self._is_blank(db):
                    self.path.chmod(0o600)
                    with suppress(sqlite3.OperationalError):  # another process is doing the same
                        db.execute("PRAGMA journal_mode = WAL")
                    with transaction(db):
                        for statement in _SCHEMA if self._is_blank(db) else ():  # another process may be first
                            db.execute(statement)

    def _is_blank(self, db: sqlite3.Connection) -> bool:
        query = "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        owner, version, tables = db.execute(query).fetchone()
        if version > FORMAT_VERSION:
            problem = f"it has format version {version}, from a newer cronfp; this one reads {FORMAT_VERSION}"
            raise CronError(problem, path=self.path, remedy="upgrade cronfp, or use another state file")
        if owner != _APPLICATION_ID and (owner or version or tables):
            raise CronError("this database is not cronfp's", path=self.path, remedy="use another state file")
        return not tables

    def connect(self, timeout: float = 10) -> sqlite3.Connection:
        """A new connection, which waits `timeout` seconds for another writer."""
        return sqlite3.connect(self.path, timeout=timeout, isolation_level=None, check_same_thread=False)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn a failure to use the file into a `CronError` that names it."""
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise CronError(f"cannot use this state file: {error}", path=self.path) from error

    def runs(self, dag: str | None = None) -> Iterator[Run]:
        """The records of one DAG or of all, oldest first."""
        where, values = ("", ()) if dag is None else ("WHERE dag = ?", (dag,))
        query = f"SELECT {RUN_COLUMNS} FROM runs {where} ORDER BY scheduled, dag, rowid"
        with self.explained(), closing(self.connect()) as db:
            yield from map(run_from, db.execute(query, values))

    def steps(self, run: Run) -> list[StepResult]:
        """How each step of a finished run ended."""
        query = "SELECT name, status, exit_code, reason, attempts, started, finished FROM steps WHERE run = ?"
        with self.explained(), closing(self.connect()) as db:
            rows = db.execute(f"{query} ORDER BY position", (run.id,)).fetchall()
        tz = run.scheduled.tzinfo
        return [StepResult._make([*row[:5], _time(row[5], tz), _time(row[6], tz), False, None]) for row in rows]

    def log_files(self, run: Run) -> list[Path]:
        """The stdout (`.out`) and stderr (`.err`) of each step of a run, in the order that they started."""
        files = [*(self.logs / run.id).glob("*.out"), *(self.logs / run.id).glob("*.err")]
        return sorted(files, key=lambda file: file.stem)

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """All of a block's writes or none."""
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def micros(time: datetime | None) -> int | None:
    """A time as it is stored."""
    return None if time is None else instant(time) // TICK


def _zone_name(time: datetime | None) -> str | None:
    """A time's zone as it is stored: its IANA name, or else its offset in seconds."""
    if time is None:
        return None
    return getattr(time.tzinfo, "key", None) or str((time.utcoffset() or timedelta(0)) // SECOND)


@lru_cache(maxsize=256)
def _zone_named(name: str) -> tzinfo:
    """The inverse of `_zone_name`."""
    return timezone(int(name) * SECOND) if name.lstrip("-").isdigit() else zone_of(name)


def _time(stored: int | None, tz: tzinfo | None) -> Any:
    return None if stored is None else time_at(stored * TICK, tz)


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
    ran = _time(started, clock_tz), _time(finished, clock_tz)
    return Run(dag, _time(scheduled, tz), *ran, status, reason, trigger, count, _time(last, tz), key)
