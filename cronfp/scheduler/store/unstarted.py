"""Track the runs that a session has claimed and not yet started, in case it is killed.

The file has the host's boot ID, and then a line for each change: `+ID` before a claim is committed,
and `-ID` before that run starts. It is not synced to the disk, so it is only trusted until the host
restarts. A run that it doesn't list may have started.
"""

import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cronfp.infra.clock import host_boot_id

SUFFIX = ".unstarted"
_LINES_BEFORE_REWRITING = 1000


class UnstartedRuns:
    """The file of the session with a token. Any thread may use it."""

    def __init__(self, live: Path, token: str) -> None:
        self._path = live / f"{token}{SUFFIX}"
        self._lock = threading.Lock()
        self._ids: set[str] = set()
        self._descriptor: int | None = None
        self._lines = 0

    def add(self, run_ids: Iterable[str]) -> None:
        """Record that some runs are about to be claimed."""
        with self._lock:
            new = set(run_ids)
            self._ids |= new
            if new and (
                self._descriptor is None
                or self._lines > _LINES_BEFORE_REWRITING + 2 * len(self._ids)
            ):
                self._rewrite()
            elif new:
                self._append([f"+{key}" for key in new])

    def remove(self, run_id: str) -> None:
        """Record that a run is about to start, or has ended."""
        with self._lock:
            if run_id in self._ids:
                self._ids.remove(run_id)
                self._append([f"-{run_id}"])

    def _rewrite(self) -> None:
        self._discard()
        with suppress(OSError):
            self._descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        self._append([host_boot_id(), *(f"+{key}" for key in self._ids)])

    def _append(self, lines: list[str]) -> None:
        if self._descriptor is None:
            return
        data = "".join(f"{line}\n" for line in lines).encode()
        self._lines += len(lines)
        with suppress(OSError):
            if os.write(self._descriptor, data) == len(data):
                return
        self._discard()  # it would list a run that has started

    def _discard(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None
            self._lines = 0
            with suppress(OSError):
                self._path.unlink()

    def close(self) -> None:
        """Delete the file."""
        with self._lock:
            self._discard()


def unstarted_runs(live: Path, token: str) -> set[str]:
    """Return the runs that a dead session had claimed, and had not started itself."""
    try:
        boot, *changes = (live / f"{token}{SUFFIX}").read_text(encoding="utf-8").split("\n")
    except (OSError, ValueError):
        return set()
    latest = {line[1:]: line[:1] for line in changes} if boot == host_boot_id() else {}
    return {key for key, sign in latest.items() if sign == "+"}
