"""Detect a competing Dagu scheduler, by reading the lock that it holds.

The lock is a folder. Its holder touches it every seven seconds, and its file `owner` holds
`HOST-PID-RANDOM`.
"""

import json
import re
import socket
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cronfp.workflows.dagu.queue_worker import MARK, NO_DAGS
from cronfp.workflows.dagu.runs import NOT_AS_EXPECTED, names_in
from cronfp.workflows.loaders.dagu_home import DaguHome

_LIFE = 30
_CHECKS = 5
_CHECK_INTERVAL = 0.01


def lock_of(home: DaguHome) -> Path:
    """Return the path of the lock's folder."""
    return home.data / "scheduler" / "locks" / ".dagu_lock"


class Lock:
    """The scheduler lock of one Dagu home."""

    def __init__(self, home: DaguHome) -> None:
        self._folder = lock_of(home)
        self._last_competitor: str | None = None

    def competitor(self) -> str | None:
        """Describe the lock's holder, if that is a scheduler other than our queue worker.

        Our worker looks like a competitor while it starts or ends, so a new holder is checked
        again.
        """
        for _ in range(_CHECKS):
            owner = self._foreign_owner()
            if owner is None or owner == self._last_competitor:
                break
            time.sleep(_CHECK_INTERVAL)
        self._last_competitor = owner
        if owner is None:
            return None
        _, pid = _host_and_pid(owner)
        return f"Dagu's scheduler, pid {pid}," if pid else "Dagu's scheduler"

    def _foreign_owner(self) -> str | None:
        try:
            age = time.time() - self._folder.stat().st_mtime
        except OSError:
            return None
        owner = ""
        with suppress(OSError):
            if (self._folder / MARK).exists():
                return None
            owner = (self._folder / "owner").read_text(encoding="utf-8", errors="replace")
        arguments = _arguments_of(*_host_and_pid(owner))
        # After a suspend, a live holder is late to touch the lock.
        is_alive = abs(age) < _LIFE or _is_a_scheduler(arguments)
        return owner if is_alive and not _is_our_queue_worker(arguments) else None


def is_competitor_waiting(home: DaguHome) -> bool:
    """Return whether another Dagu scheduler has started, and may be waiting for the lock."""
    folder = home.services / "scheduler"
    for name in names_in(folder):
        with suppress(*NOT_AS_EXPECTED):
            entry = json.loads((folder / name).read_bytes())
            arguments = _arguments_of(entry["host"], entry["pid"])
            if _is_a_scheduler(arguments) and not _is_our_queue_worker(arguments):
                return True
    return False


def _host_and_pid(owner: str) -> tuple[str, int | None]:
    found = re.fullmatch(r"(.*)-(\d{1,9})-\w+", owner.strip())
    return (found[1], int(found[2])) if found else ("", None)


def _arguments_of(host: str, pid: int | None) -> list[str]:
    """Return a process's command line, or nothing unless it is alive on this host."""
    if not pid or host != socket.gethostname():
        return []
    import psutil  # the commands that only read need not pay for this

    with suppress(psutil.Error):
        return psutil.Process(pid).cmdline()
    return []


def _is_a_scheduler(arguments: Sequence[str]) -> bool:
    return any("dagu" in word for word in arguments[:2]) and not {
        "scheduler",
        "start-all",
    }.isdisjoint(arguments)


def _is_our_queue_worker(arguments: Sequence[str]) -> bool:
    return any(Path(word).name.startswith(NO_DAGS) for word in arguments)
