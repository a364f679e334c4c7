"""Open the SQLite file behind a `Store`, and migrate it to the current format."""

import os
import re
import shlex
import shutil
import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

from platformdirs import user_state_path

from cronfp.core.errors import CronError
from cronfp.core.records import Run
from cronfp.scheduler.store.queries import Queries
from cronfp.scheduler.store.requests import Requests
from cronfp.scheduler.store.tables.migrations import (
    create,
    from_format_1,
    pretend_migrated,
    without_format_1_users,
)
from cronfp.scheduler.store.tables.schema import (
    APPLICATION_ID,
    FORMAT_VERSION,
    OLDEST_SQLITE,
    transaction,
)
from cronfp.workflows.runner.context import RunFolders
from cronfp.workflows.runner.live import LiveRun
from cronfp.workflows.steps.progress import StepResult


def default_state_file() -> Path:
    """Return the path of `state.db` in the user's state folder."""
    return user_state_path("cronfp", appauthor=False) / "state.db"


def state_file_at(path: str | os.PathLike[str] | None) -> Path:
    """Resolve the path of a state file.

    A database URL is refused without being quoted, as it may hold a password.
    """
    if re.match(r"[A-Za-z][\w+.-]+:/", os.fspath(path or "")):
        raise CronError(
            "a store is a SQLite file, and this is a URL",
            field="store",
            remedy="give the path of a file",
        )
    return Path(os.path.realpath(Path(path or default_state_file()).expanduser()))


def _check_sqlite() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        oldest = ".".join(map(str, OLDEST_SQLITE))
        problem = (
            f"a store needs SQLite {oldest} or later, and this Python has {sqlite3.sqlite_version}"
        )
        raise CronError(problem, remedy="use another Python, such as one that uv installs")


def _temporary_folder() -> Path:
    try:
        return Path(mkdtemp(prefix="cronfp-"))
    except OSError as error:
        raise CronError(
            f"cannot make a temporary store: {error}",
            remedy="set TMPDIR to a folder that can be written",
        ) from None


class StateFile:
    """A state file and the folders beside it. It keeps nothing open, so any thread may use it."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        _check_sqlite()
        self.is_temporary = path is not None and os.fspath(path) == ":memory:"
        if self.is_temporary:
            # A real file, so that it behaves just as one does.
            path = _temporary_folder() / "state.db"
            self.delete = weakref.finalize(self, shutil.rmtree, path.parent, ignore_errors=True)
            """Delete a temporary store now, without waiting for garbage collection."""
        self.path = state_file_at(path)
        self.is_default = self.path == state_file_at(None)
        self.folders = RunFolders.beside(self.path)
        self.logs = self.folders.logs
        with self.explained():
            self.prepare()

    @property
    def option(self) -> str:
        """Return the option that points a command at this store, or "" for the default one."""
        return "" if self.is_default else f"--state {shlex.quote(str(self.path))}"

    def prepare(self) -> None:
        """Create the file if it is missing, and migrate it to the current format."""
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self.path.exists():
            self.remove_side_files()
            self.path.touch(mode=0o600)
        if not self.path.is_file():  # such as /dev/null, whose mode is not ours to change
            raise OSError("it is not a regular file")
        # SQLite gave them the file's mode, which may have been changed since.
        for side_file in self.side_files():
            with suppress(OSError):
                side_file.chmod(self.path.stat().st_mode & 0o777)
        self._is_unmigrated = False
        with closing(self.connect_to_read(timeout=60)) as db:
            version = self._version(db)
        self._is_unmigrated = version == 2 and not os.access(self.path.parent, os.W_OK)
        if version != FORMAT_VERSION and not self._is_unmigrated:
            self._migrate(version)

    def _migrate(self, version: int) -> None:
        with closing(self.connect(timeout=60)) as db:
            if not version:
                self.path.chmod(0o600)
                with suppress(sqlite3.OperationalError):  # another process is doing the same
                    db.execute("PRAGMA journal_mode = WAL")
            with ExitStack() as locks, transaction(db):
                version = self._version(db)  # another process may have been first
                if version in (0, 2):
                    create(db)
                elif version == 1:
                    locks.enter_context(without_format_1_users(db, self.path, self.logs))
                    from_format_1(db)

    def side_files(self) -> list[Path]:
        """Return the paths of SQLite's write-ahead log and its index."""
        return [self.path.with_name(self.path.name + ending) for ending in ("-wal", "-shm")]

    def remove_side_files(self) -> None:
        """Remove the write-ahead log and index of a file that no longer exists."""
        for file in self.side_files():
            file.unlink(missing_ok=True)

    def _version(self, db: sqlite3.Connection) -> int:
        """Return the file's format version, or 0 if it is empty."""
        query = (
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, "
            "pragma_user_version"
        )
        owner, version, tables = db.execute(query).fetchone()
        if owner != APPLICATION_ID and (owner or version or tables):
            raise CronError(
                "this database is not cronfp's", path=self.path, remedy="use another state file"
            )
        if version > FORMAT_VERSION:
            problem = (
                f"it has format version {version}, from a newer cronfp; "
                f"this one reads {FORMAT_VERSION}"
            )
            raise CronError(
                problem, path=self.path, remedy="upgrade cronfp, or use another state file"
            )
        return version if tables else 0

    def connect(self, timeout: float = 10) -> sqlite3.Connection:
        """Open a connection, which waits up to `timeout` seconds for another writer."""
        return self._connect("immutable=1" if self._is_frozen() else "mode=rw", timeout)

    def connect_to_read(self, timeout: float = 10) -> sqlite3.Connection:
        """Open a connection for reading. It works even if the disk has no room for side files."""
        with ExitStack() as on_error:
            db = on_error.enter_context(closing(self.connect(timeout)))
            try:
                db.execute("PRAGMA schema_version")
            except sqlite3.OperationalError as error:
                if (
                    not error.sqlite_errorname.startswith("SQLITE_IOERR_SHM")
                    or self.side_files()[0].stat().st_size
                ):
                    raise
                # Its log is empty, so the file itself has every record.
                return self._connect("immutable=1", timeout)
            on_error.pop_all()
        return db

    def _connect(self, mode: str, timeout: float) -> sqlite3.Connection:
        uri = f"{self.path.as_uri()}?{mode}"
        db = sqlite3.connect(
            uri, uri=True, timeout=timeout, isolation_level=None, check_same_thread=False
        )
        if self._is_unmigrated:
            pretend_migrated(db)
        return db

    def _is_frozen(self) -> bool:
        """Return whether the file is in a read-only folder, such as a snapshot, and not in use."""
        return not (os.access(self.path.parent, os.W_OK) or self.side_files()[0].exists())

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn a failure to use the file into a `CronError` that names it."""
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise CronError(f"cannot use this state file: {error}", path=self.path) from error

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Open a connection for reading, and close it after the block."""
        with self.explained(), closing(self.connect_to_read()) as db:
            yield db

    @contextmanager
    def queries(self) -> Iterator[Queries]:
        """Provide `Queries` for the length of a block."""
        with self.reading() as db:
            yield Queries(db, self.connect_to_read, self.folders.live)

    @contextmanager
    def requests(self) -> Iterator[Requests]:
        """Provide `Requests` in one transaction."""
        with self.explained(), closing(self.connect(timeout=30)) as db, transaction(db):
            yield Requests(db, self.connect, self.folders.live)

    def steps(self, run: Run) -> list[StepResult]:
        """Return the result of each step of a finished run."""
        unrecorded = LiveRun(self.folders.live / run.id).outcome().steps
        with self.queries() as queries:
            return queries.steps_of(run) or list(unrecorded)

    def log_files(self, run_id: str) -> list[Path]:
        """Return the log files of a run's steps, in the order in which they started."""
        files = [*(self.logs / run_id).glob("*.out"), *(self.logs / run_id).glob("*.err")]
        return sorted(files, key=lambda file: file.name.partition("-")[0].zfill(9))
