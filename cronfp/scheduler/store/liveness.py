"""The liveness file, through which a scheduler shows that it is working and can write its store.

It is overwritten in place, so it works on a full disk. Its times come from the monotonic clock,
which ignores changes of the wall clock and stops during a suspend.
"""

import json
import os
import shutil
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from cronfp.scheduler.health.facts import SchedulerFacts
from cronfp.scheduler.store.owners import owner_is_alive

_SIZE = 2048
_LONGEST_ERROR = 200
_LEAST_GAP = 0.5
_ROOM_FOR_A_RUN = 128 * 1024


class LivenessFile:
    """The liveness file of the session with a token."""

    def __init__(self, live: Path, token: str) -> None:
        self._file = live / f"{token}.pulse"
        self._written_at = -_LEAST_GAP
        self._error: str | None = None
        self._failing_since = 0.0

    def beat(
        self, folder_key: str, store_error: str | None, starting_in: str | None = None
    ) -> None:
        """Record that an iteration has ended, and any error of the store.

        Until an iteration is stored, a scheduler only knows the place that it is `starting_in`.
        """
        now = time.monotonic()
        if store_error == self._error and now - self._written_at < _LEAST_GAP:
            return
        if self._error is None:
            self._failing_since = now
        self._error = store_error
        self._written_at = now if starting_in is None else -_LEAST_GAP
        state = {
            "folder": folder_key,
            "pid": os.getpid(),
            "turn": now,
            "error": store_error and store_error[:_LONGEST_ERROR],
            "failing_since": self._failing_since,
            "starting_in": starting_in,
        }
        write_in_place(self._file, json.dumps(state))

    def close(self) -> None:
        """Remove the file."""
        with suppress(OSError):
            self._file.unlink()


def write_in_place(path: Path, text: str) -> None:
    """Overwrite a file with a short text, using no more disk space. Errors are ignored."""
    with (
        suppress(OSError),
        os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb", buffering=0) as file,
    ):
        file.write(text.encode().ljust(_SIZE))


def live_schedulers(live: Path, key_of: Callable[[str], str]) -> dict[str, list[SchedulerFacts]]:
    """Read the liveness files of the running schedulers, by folder. Those standing by have none.

    `key_of` returns the key of the folder with a name or a path.
    """
    found = defaultdict(list)
    for file in live.glob("*.pulse"):
        with suppress(OSError, ValueError):  # it may be being removed or written
            state = json.loads(file.read_bytes())
            if owner_is_alive(live, file.stem):
                place = state.get("starting_in")
                silent_for = timedelta(seconds=time.monotonic() - state["turn"])
                failing_for = timedelta(seconds=time.monotonic() - state["failing_since"])
                facts = SchedulerFacts(
                    state["pid"], silent_for, state["error"], failing_for, place is not None
                )
                found[state["folder"] if place is None else key_of(place)].append(facts)
    return dict(found)


def is_disk_full(state_folder: Path) -> bool:
    """Return whether a disk has no room for the records of another run."""
    with suppress(OSError):
        return shutil.disk_usage(state_folder).free < _ROOM_FOR_A_RUN
    return False
