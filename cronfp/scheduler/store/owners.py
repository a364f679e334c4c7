"""Detect whether the session that owns a run is still alive.

Each session holds a lock on its own file in the live folder. The lock is SQLite's, because that
works on every platform and between threads, and no forked child inherits it.
"""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from uuid import uuid4

from cronfp.workflows.runner.live import LiveRun
from cronfp.workflows.steps.progress import Outcome


class Owner:
    """The lock that shows that this session is alive."""

    def __init__(self, live: Path) -> None:
        self.token = uuid4().hex
        self._file = _file_of(live, self.token)
        self._lock: sqlite3.Connection | None = None

    def hold(self) -> None:
        """Take the lock, or take it again if its file has been deleted."""
        if self._lock and self._file.exists():
            return
        self.close()
        self._file.parent.mkdir(mode=0o700, exist_ok=True)
        lock = sqlite3.connect(self._file, isolation_level=None, check_same_thread=False)
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
        self._lock = lock

    def close(self) -> None:
        """Release the lock."""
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


def outcome_of_orphan(live: Path, run_id: str) -> Outcome | None:
    """Return the outcome of a run whose owner is gone, or None if it is still running."""
    run = LiveRun(live / run_id)
    return None if run.is_alive() else run.outcome()
