"""A supervisor's processes: starting them, hearing of their end, and stopping them whole."""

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
    """Become the parent of each descendant whose own parent ends, so that none is left a zombie or
    out of reach.
    """
    if sys.platform == "linux":
        _LIBC.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


class Process(NamedTuple):
    """A process that leads a group of its own, and its exit code to come."""

    pid: int
    exit_code: asyncio.Future[int]


class Processes:
    """Every child of this process. asyncio's own subprocesses would not do, as adopted orphans need
    reaping too.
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
        """Collect the children that have ended. Returns whether any is left."""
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
        """Signal a process's group, and any that its descendants have made.

        Kill what is left after a while.
        """
        await self._stop({process.pid, *_groups_below(process.pid)}, number, grace)
        await process.exit_code

    async def stop_all(self, grace: float) -> None:
        """The same for whatever the steps have left running."""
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
    """Send a signal (0 only asks) to process groups. Returns those that still exist."""
    reached = []
    for group in groups:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)
            reached.append(group)
    return reached
