"""How a scheduler says that it and its store are at work: in a small file beside its lock.

The file is written over in place, so it works on a full disk, and an idle scheduler syncs nothing.
Its times are of the machine's steady clock, which no setting of the wall clock moves and which
stands still during a suspend.
"""

import json
import os
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from cronfp.scheduler.health.facts import SchedulerFacts
from cronfp.scheduler.store.owners import owner_is_alive

_SIZE = 2048
_LONGEST_ERROR = 200
_LEAST_GAP = 0.5


class LivenessFile:
    """That of the session with a token."""

    def __init__(self, live: Path, token: str) -> None:
        self._file = live / f"{token}.pulse"
        self._written_at = -_LEAST_GAP
        self._error: str | None = None
        self._failing_since = 0.0

    def beat(self, folder_key: str, store_error: str | None) -> None:
        """Say that a turn has ended."""
        now = time.monotonic()
        if store_error == self._error and now - self._written_at < _LEAST_GAP:
            return
        if self._error is None:
            self._failing_since = now
        self._error = store_error
        self._written_at = now
        state = {
            "folder": folder_key,
            "pid": os.getpid(),
            "turn": now,
            "error": store_error and store_error[:_LONGEST_ERROR],
            "failing_since": self._failing_since,
        }
        write_in_place(self._file, json.dumps(state))

    def close(self) -> None:
        """Remove the file."""
        with suppress(OSError):
            self._file.unlink()


def write_in_place(path: Path, text: str) -> None:
    """Write a short text over a file, which takes no more room on the disk.

    A failure is of no consequence.
    """
    with (
        suppress(OSError),
        os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb", buffering=0) as file,
    ):
        file.write(text.encode().ljust(_SIZE))


def schedulers_of(live: Path, folder_key: str) -> list[SchedulerFacts]:
    """What the live schedulers of a folder last said, but for those that stand by."""
    found = []
    for file in live.glob("*.pulse"):
        with suppress(OSError, ValueError):  # it may be going, or being written
            state = json.loads(file.read_bytes())
            if state["folder"] == folder_key and owner_is_alive(live, file.stem):
                silent_for = timedelta(seconds=time.monotonic() - state["turn"])
                failing_for = timedelta(seconds=time.monotonic() - state["failing_since"])
                found.append(SchedulerFacts(state["pid"], silent_for, state["error"], failing_for))
    return found
