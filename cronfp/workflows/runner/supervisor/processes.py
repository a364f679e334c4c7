"""Start a supervisor's child processes, reap them, and stop them with all their descendants."""

import asyncio
import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple

import psutil

_PR_SET_CHILD_SUBREAPER = 36
_LIBC = ctypes.CDLL(None)
_CHECK_EVERY = 0.02


def adopt_orphans() -> None:
    """Become the parent of every orphaned descendant, so that each can be reaped and signalled."""
    if sys.platform == "linux":
        _LIBC.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


class Process(NamedTuple):
    """A process that leads its own group, and a future for its exit code."""

    pid: int
    exit_code: asyncio.Future[int]


class Processes:
    """Manages every child of this process.

    asyncio's subprocesses would not do, because adopted orphans must be reaped too.
    """

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._started: dict[int, tuple[subprocess.Popen[bytes], asyncio.Future[int]]] = {}
        self._groups: list[int] = []
        self._loop.add_signal_handler(signal.SIGCHLD, self.reap)

    def start(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        cwd: Path,
        streams: Sequence[IO[bytes] | int],
    ) -> Process:
        """Start a process. `streams` are its stdin, stdout and stderr."""
        stdin, stdout, stderr = streams
        child = subprocess.Popen(
            argv,
            env=env,
            cwd=cwd,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            start_new_session=True,
        )
        self._started[child.pid] = child, self._loop.create_future()
        self._groups.append(child.pid)
        return Process(child.pid, self._started[child.pid][1])

    def reap(self) -> bool:
        """Reap the children that have ended. Return whether any child is left."""
        try:
            while (found := os.waitpid(-1, os.WNOHANG))[0]:
                if found[0] in self._started:
                    child, exit_code = self._started.pop(found[0])
                    child.returncode = code = os.waitstatus_to_exitcode(found[1])
                    exit_code.set_result(code if code >= 0 else 128 - code)
        except ChildProcessError:
            return False
        finally:
            # The number of an empty group may be used again.
            self._groups = _signal(self._groups, 0)
        return True

    async def stop(self, process: Process, number: int, grace: float) -> None:
        """Signal a process's group and its descendants' groups.

        After `grace` seconds, kill them.
        """
        await self._stop({process.pid, *_groups_below(process.pid)}, number, grace)
        await process.exit_code

    async def stop_all(self, grace: float) -> None:
        """Stop every process that the steps have left running."""
        await self._stop({*self._groups, *_groups_below(os.getpid())}, signal.SIGTERM, grace)

    async def _stop(self, groups: Iterable[int], number: int, grace: float) -> None:
        alive = _signal(groups, number)
        deadline = self._loop.time() + grace
        while alive and self._loop.time() < deadline:
            await asyncio.sleep(_CHECK_EVERY)
            alive = _signal(alive, 0)
        _signal(alive, signal.SIGKILL)


def _groups_below(pid: int) -> Iterator[int]:
    with suppress(psutil.Error):
        for descendant in psutil.Process(pid).children(recursive=True):
            with suppress(ProcessLookupError):
                yield os.getpgid(descendant.pid)


def _signal(groups: Iterable[int], number: int) -> list[int]:
    """Send a signal to process groups, and return those that exist. Signal 0 only checks."""
    reached = []
    for group in groups:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)
            reached.append(group)
    return reached
