"""Telling from outside whether a session is alive.

Each holds a lock on a file of its own in the live folder. SQLite takes it, as it does so on every
platform, for threads as well as processes, and in such a way that no forked child keeps it.
"""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from uuid import uuid4

from cronfp.workflows.runner.live import LiveRun
from cronfp.workflows.steps.progress import Outcome


class Owner:
    """This session's sign of life."""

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
        """Let go."""
        if self._lock:
            self._lock.close()
            self._lock = None
            with suppress(OSError):
                self._file.unlink()


def _file_of(live: Path, token: str) -> Path:
    return live / f"{token}.owner"


def owner_is_alive(live: Path, token: str | None) -> bool:
    """Whether the session with this token still holds its lock."""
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
    """How a run whose owner is gone has ended, if it has."""
    run = LiveRun(live / run_id)
    return None if run.is_alive() else run.outcome()
