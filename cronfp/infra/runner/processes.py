"""Process groups: starting them, stopping them, and telling from outside whether they still live.

A process inherits a lock on a log file, so the lock lasts exactly as long as it does, whatever becomes of
its parent, and no reused process ID can be mistaken for it. `<log>.pid` lies beside the log meanwhile.
"""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

POLL = 0.1


def _marker(log: Path) -> Path:
    return log.with_name(log.name + ".pid")


@contextmanager
def presence(log: Path) -> Iterator[IO[bytes]]:
    """Open a log for appending, and show as alive for as long as the block lasts or the file stays open."""
    import fcntl  # POSIX only, and the rest of the library is not

    with log.open("ab") as file:
        fcntl.flock(file, fcntl.LOCK_SH)
        _marker(log).touch()
        try:
            yield file
        finally:
            _marker(log).unlink(missing_ok=True)


def survivors(folder: Path) -> list[int]:
    """What is still alive of a run: the ID of each process group, or 0 for a holder that leads none."""
    alive = []
    for marker in folder.glob("*.pid"):
        import fcntl

        with suppress(FileNotFoundError), marker.with_suffix("").open("rb") as log:
            try:
                fcntl.flock(log, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                alive.append(int(marker.read_text() or 0))
    return alive


def signal_groups(groups: Collection[int], number: int) -> list[int]:
    """Send a signal (0 only asks) to process groups. Returns those that still exist."""
    reached = []
    for group in filter(None, groups):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)
            reached.append(group)
    return reached


def stop_groups(
    groups: Collection[int], number: int, patience: float, reap: Callable[[], object] = lambda: None
) -> None:
    """Signal process groups, give them `patience` seconds to end, and kill what is left."""
    alive, deadline = signal_groups(groups, number), time.monotonic() + patience
    while alive and time.monotonic() < deadline:
        time.sleep(POLL / 5)
        reap()
        alive = signal_groups(alive, 0)
    signal_groups(alive, signal.SIGKILL)


@contextmanager
def spawned(
    argv: Sequence[str], env: Mapping[str, str], cwd: Path, stdout: Path, stderr: Path, log: Path
) -> Iterator[subprocess.Popen[bytes]]:
    """Start a process in a group of its own, with its output appended straight to files."""
    with presence(log) as held:
        with ExitStack() as files:
            out = files.enter_context(stdout.open("ab"))
            err = held if stderr == log else files.enter_context(stderr.open("ab"))
            process = subprocess.Popen(
                argv,
                env=env,
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                pass_fds=[held.fileno()],  # twice over, as some programs close stderr and others all the rest
                start_new_session=True,
            )
        try:
            with suppress(OSError):
                _marker(log).write_text(str(process.pid))
            yield process
        finally:
            if process.poll() is None:
                signal_groups([process.pid], signal.SIGKILL)
                process.wait()
