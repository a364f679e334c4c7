"""Detect a competing Dagu scheduler, by the lock that it holds or else by its process.

The lock is a folder. Its holder touches it every seven seconds, and its file `owner` holds
`HOST-PID-RANDOM`. A newer Dagu may keep it elsewhere.
"""

import json
import re
import socket
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from cronfp.workflows.dagu.queue_worker import MARK, NO_DAGS
from cronfp.workflows.dagu.runs import NOT_AS_EXPECTED, names_in
from cronfp.workflows.loaders.dagu_home import DaguHome

_LIFE = 30
_CHECKS = 5
_CHECK_INTERVAL = 0.01
_SEARCH_EVERY = 5  # seconds between searches of the processes that were there before


def lock_of(home: DaguHome) -> Path:
    """Return the path of the lock's folder."""
    return home.data / "scheduler" / "locks" / ".dagu_lock"


class Lock:
    """The scheduler lock of one Dagu home."""

    def __init__(self, home: DaguHome) -> None:
        self._folder = lock_of(home)
        self._last_competitor: str | None = None
        self._home = home
        self._other_processes: set[int] = set()
        self._searched_at = time.monotonic()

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
        if owner is not None:
            _, pid = _host_and_pid(owner)
        elif self._folder.exists() or (pid := self._scheduler_without_the_lock()) is None:
            return None
        return f"Dagu's scheduler, pid {pid}," if pid else "Dagu's scheduler"

    def _scheduler_without_the_lock(self) -> int | None:
        """Return the process ID of a scheduler that uses this home, if one is running."""
        import psutil

        if time.monotonic() - self._searched_at > _SEARCH_EVERY:
            self._searched_at = time.monotonic()
            self._other_processes.clear()
        for pid in set(psutil.pids()) - self._other_processes:
            with suppress(psutil.Error, OSError):
                process = psutil.Process(pid)
                arguments = process.cmdline()
                is_foreign = _is_a_scheduler(arguments) and not _is_our_queue_worker(arguments)
                if is_foreign and _uses(
                    self._home, arguments, process.environ(), Path(process.cwd())
                ):
                    return pid
            self._other_processes.add(pid)
        return _registered_scheduler(self._home)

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


def _uses(home: DaguHome, arguments: Sequence[str], env: Mapping[str, str], cwd: Path) -> bool:
    """Return whether a Dagu process with these arguments and variables schedules a home's DAGs."""
    words = [part for word in arguments for part in word.split("=", 1)]
    options = dict(pairwise(words))
    if dags := options.get("--dags") or options.get("-d") or env.get("DAGU_DAGS_DIR"):
        return home.owns(cwd / dags)
    if root := options.get("--dagu-home") or env.get("DAGU_HOME"):
        return home.root is not None and (cwd / root).resolve() == home.root.resolve()
    is_usual_home = home.root in (None, Path.home() / ".dagu")
    has_config = "--config" in options or "-c" in options
    return is_usual_home and not has_config and env.get("HOME") == str(Path.home())


def is_competitor_waiting(home: DaguHome) -> bool:
    """Return whether another Dagu scheduler has started, and may be waiting for the lock."""
    return _registered_scheduler(home) is not None


def _registered_scheduler(home: DaguHome) -> int | None:
    """Return the process ID of a live scheduler in Dagu's registry of services."""
    folder = home.services / "scheduler"
    for name in names_in(folder):
        with suppress(*NOT_AS_EXPECTED):
            entry = json.loads((folder / name).read_bytes())
            arguments = _arguments_of(entry["host"], entry["pid"])
            if _is_a_scheduler(arguments) and not _is_our_queue_worker(arguments):
                return int(entry["pid"])
    return None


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
    """Return whether a command line is `dagu scheduler` or `dagu start-all`."""
    is_dagu = any(Path(word).name.startswith("dagu") for word in arguments[:2])
    commands = (word for word in arguments if word in ("scheduler", "start-all", "start", "retry"))
    return is_dagu and next(commands, None) in ("scheduler", "start-all")


def _is_our_queue_worker(arguments: Sequence[str]) -> bool:
    return any(Path(word).name.startswith(NO_DAGS) for word in arguments)
