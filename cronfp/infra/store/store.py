"""Opening a state file safely, and reading records out of it."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from platformdirs import user_state_path

from cronfp.core.errors import CronError
from cronfp.core.scheduling.records import Run
from cronfp.core.steps.progress import StepResult
from cronfp.infra.store.schema import (
    APPLICATION_ID,
    FORMAT_VERSION,
    RUN_COLUMNS,
    SCHEMA,
    run_from,
    time_from,
    transaction,
)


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
                        if self._is_blank(db):  # another process may have been first
                            for statement in SCHEMA:
                                db.execute(statement)

    def _is_blank(self, db: sqlite3.Connection) -> bool:
        query = "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        owner, version, tables = db.execute(query).fetchone()
        if version > FORMAT_VERSION:
            problem = f"it has format version {version}, from a newer cronfp; this one reads {FORMAT_VERSION}"
            raise CronError(problem, path=self.path, remedy="upgrade cronfp, or use another state file")
        if owner != APPLICATION_ID and (owner or version or tables):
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
        return [StepResult._make([*row[:5], time_from(row[5], tz), time_from(row[6], tz), False, None]) for row in rows]

    def log_files(self, run: Run) -> list[Path]:
        """The stdout (`.out`) and stderr (`.err`) of each step of a run, in the order that they started."""
        files = [*(self.logs / run.id).glob("*.out"), *(self.logs / run.id).glob("*.err")]
        return sorted(files, key=lambda file: file.stem)

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"
