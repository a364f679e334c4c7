"""Back up a state file, and detect that it has been restored from a backup."""

import os
import sqlite3
from contextlib import closing, suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from cronfp.core.errors import CronError
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant
from cronfp.scheduler.store.liveness import write_in_place
from cronfp.scheduler.store.state_file import StateFile
from cronfp.scheduler.store.tables.schema import APPLICATION_ID

_APPLICATION_ID_IN_HEADER = slice(68, 72)


def back_up(store: StateFile, target: Path) -> None:
    """Write a consistent copy of the state file. An earlier backup is replaced only on success.

    Raises:
        CronError: The target can't be written, or is some other file.
    """
    target = Path(os.path.realpath(target))
    _check_target(store, target)
    with store.reading() as db:
        try:
            with TemporaryDirectory(dir=target.parent, prefix=".cronfp-") as scratch:
                draft = Path(scratch, target.name)
                draft.touch(mode=0o600)
                with closing(sqlite3.connect(draft)) as copy:
                    db.backup(copy)
                draft.replace(target)
        except (sqlite3.Error, OSError) as error:
            raise CronError(f"cannot write the backup: {error}", path=target) from error


def _check_target(store: StateFile, target: Path) -> None:
    remedy = "name a new file, or an earlier backup"
    if not target.parent.is_dir():
        raise CronError("there is no such folder", path=target.parent)
    if not target.exists():
        return
    if target.is_dir():
        raise CronError("this is a folder", path=target, remedy=remedy)
    if target.samefile(store.path) or Path(f"{target}.live").exists():
        raise CronError("a scheduler uses this state file", path=target, remedy=remedy)
    if not _is_a_state_file(target):
        raise CronError("this is not a backup of cronfp's", path=target, remedy=remedy)
    for ending in ("-wal", "-shm"):  # a reader of the earlier backup may have left them
        Path(f"{target}{ending}").unlink(missing_ok=True)


def _is_a_state_file(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        header = file.read(100)
    return not header or int.from_bytes(header[_APPLICATION_ID_IN_HEADER]) == APPLICATION_ID


class LastLaunch:
    """A scheduler's last launch, noted in a separate file.

    If the state file lacks that run's record, it has been restored from a backup.
    """

    def __init__(self, live: Path, folder_key: str, files: frozenset[str] | None) -> None:
        place = repr((folder_key, sorted(files or ())))
        self._file = live / f"{sha256(place.encode()).hexdigest()[:32]}.launched"

    def note(self, run_id: str, reached: Instant) -> None:
        """Note a stored run, and that fires are processed up to `reached`."""
        write_in_place(self._file, f"{reached // MICROSECOND} {run_id}")

    def beyond(self, db: sqlite3.Connection) -> Instant | None:
        """Return the noted watermark, if the state file lacks the noted run."""
        with suppress(OSError, ValueError):
            reached, run_id = self._file.read_text(encoding="utf-8").split()
            if not db.execute("SELECT 1 FROM records WHERE id = ?", (run_id,)).fetchone():
                return Instant(microseconds=int(reached))
        return None
