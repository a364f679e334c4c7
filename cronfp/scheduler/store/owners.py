"""Detect whether the session that owns a run is still alive.

Each session holds a lock on its own file in the live folder. The lock is SQLite's, because that
works on every platform and between threads, and no forked child inherits it.
"""

import sqlite3
from contextlib import closing, suppress
from functools import cache, partial
from pathlib import Path
from uuid import uuid4

from cronfp.scheduler.store.unstarted import UnstartedRuns, unstarted_runs
from cronfp.workflows.runner.live import LiveRun
from cronfp.workflows.steps.progress import Outcome


class Owner:
    """The lock that shows that this session is alive."""

    def __init__(self, live: Path) -> None:
        self.token = uuid4().hex
        self._file = _file_of(live, self.token)
        self._lock: sqlite3.Connection | None = None
        self.unstarted = UnstartedRuns(live, self.token)

    def hold(self) -> None:
        """Take the lock, or take it again if its file has been deleted."""
        if self._lock and self._file.exists():
            return
        self._release()
        self._file.parent.mkdir(mode=0o700, exist_ok=True)
        lock = sqlite3.connect(self._file, isolation_level=None, check_same_thread=False)
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
        self._lock = lock

    def close(self) -> None:
        """Release the lock, and delete the session's files."""
        self.unstarted.close()
        self._release()

    def _release(self) -> None:
        if self._lock:
            self._lock.close()
            self._lock = None
            with suppress(OSError):
                self._file.unlink()


def _file_of(live: Path, token: str) -> Path:
    return live / f"{token}.owner"


def owner_is_alive(live: Path, token: str | None) -> bool:
    """Return whether the session with this token still holds its lock."""
    if token is None:
        return False
    try:
        with closing(
            sqlite3.connect(f"{_file_of(live, token).as_uri()}?mode=ro", uri=True, timeout=0)
        ) as lock:
            lock.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False


class Orphans:
    """Finds out what became of the runs whose owners are gone."""

    def __init__(self, live: Path) -> None:
        self._live = live
        self.owner_is_alive = cache(partial(owner_is_alive, live))
        self._unstarted = cache(partial(unstarted_runs, live))

    def never_began(self, run_id: str, owner: str | None) -> bool:
        """Return whether it is certain that a run was claimed and nothing of it has run."""
        if owner is None or run_id not in self._unstarted(owner):
            return False
        run = LiveRun(self._live / run_id)
        return not (run.is_alive() or run.has_begun())

    def outcome(self, run_id: str) -> Outcome | None:
        """Return a run's outcome, or None if it is still running."""
        run = LiveRun(self._live / run_id)
        return None if run.is_alive() else run.outcome()
