"""A connection to a state file that may be deleted, replaced or made read-only at any time."""

import sqlite3
from contextlib import ExitStack, closing, suppress
from datetime import timedelta
from pathlib import Path

from cronfp.core.times.instants import Instant
from cronfp.scheduler.store.state_file import StateFile

_WAIT_FOR_FILE = timedelta(seconds=5)
"""How long to wait for a missing file to come back before creating a new one."""


def _identity(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


class Connection:
    """Reconnects whenever the path no longer leads to the file that was opened."""

    def __init__(self, store: StateFile, timeout: float) -> None:
        self._store = store
        self._timeout = timeout
        self._db: sqlite3.Connection | None = None
        self._file = self._log = _identity(store.path)
        self._missing_since: Instant | None = None
        self.is_new = False
        """Whether the file has been opened anew since `settle` was last called."""
        self.was_replaced = False
        """Whether that was a different file."""

    def current(self, at: Instant) -> sqlite3.Connection:
        """Return a connection to the file that is at the path now.

        Raises:
            OSError: The file has just been deleted or replaced, so the caller must start over.
        """
        if self._db is None:
            return self._open(at)
        if _identity(self._store.path) == self._file:
            return self._db
        with suppress(sqlite3.Error):
            # If it was only moved, it then holds every record.
            self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        self.close()
        if _identity(self._store.side_files()[0]) == self._log:
            self._store.remove_side_files()
        self._missing_since = at
        raise OSError("the state file has been deleted or replaced")

    def _open(self, at: Instant) -> sqlite3.Connection:
        if not self._store.path.exists():
            self._missing_since = self._missing_since or at
            if abs(at - self._missing_since) < _WAIT_FOR_FILE:
                raise OSError("the state file is not there")
        self._store.prepare()
        with ExitStack() as on_error:
            db = on_error.enter_context(closing(self._store.connect(self._timeout)))
            db.execute("PRAGMA journal_mode = WAL")  # so that a reader never delays a claim
            db.execute(f"PRAGMA synchronous = {'OFF' if self._store.is_temporary else 'FULL'}")
            db.execute("PRAGMA schema_version")
            on_error.pop_all()
        self.was_replaced = self.was_replaced or self._missing_since is not None
        self._file = _identity(self._store.path)
        self._log = _identity(self._store.side_files()[0])
        self._db = db
        self._missing_since = None
        self.is_new = True
        return db

    def settle(self) -> None:
        """Record that a transaction has been committed to the open file."""
        self.is_new = self.was_replaced = False

    def close(self) -> None:
        """Close the connection.

        The next use reopens the file, with its permissions at that time.
        """
        if self._db:
            self._db.close()
            self._db = None
