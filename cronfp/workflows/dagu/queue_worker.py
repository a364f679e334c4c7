"""The parent process of the Dagu queue worker, which stops the worker when cronfp exits.

It detects that by its stdin closing. It runs as a script that imports nothing from cronfp. Its
arguments are the lock's folder and then Dagu's command.
"""

import os
import select
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

NO_DAGS = "cronfp-no-dags-"
"""The prefix of the name of the worker's empty DAG folder."""
MARK = "cronfp"
"""A file in the lock's folder. It shows that the holder is ours, even from another container."""

_PR_SET_PDEATHSIG = 1


def main(lock: Path, command: Sequence[str]) -> None:
    """Run the worker until stdin closes, a signal arrives, or the worker exits."""
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit())
    with tempfile.TemporaryDirectory(prefix=NO_DAGS) as empty:
        worker = subprocess.Popen(
            [*command, "--dags", empty],
            stdin=subprocess.DEVNULL,
            start_new_session=True,
            preexec_fn=_die_with_parent,
        )
        owner = None
        try:
            while worker.poll() is None:
                owner = owner or _mark(lock, worker.pid)
                if select.select([sys.stdin], [], [], 1 if owner else 0.1)[0]:
                    break
        finally:
            _end(worker, lock, owner or _mark(lock, worker.pid))


def _die_with_parent() -> None:
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _mark(lock: Path, group: int) -> str | None:
    """Mark the lock as ours if the worker holds it, and return its `owner` text."""
    with suppress(OSError, ValueError, IndexError):
        owner = (lock / "owner").read_text(encoding="utf-8")
        if os.getpgid(int(owner.split("-")[-2])) == group:
            (lock / MARK).touch()
            return owner
    return None


def _end(worker: "subprocess.Popen[bytes]", lock: Path, owner: str | None) -> None:
    """Kill the worker and release its lock.

    A graceful stop would also kill the runs that it started.
    """
    with suppress(ProcessLookupError):
        os.killpg(worker.pid, signal.SIGKILL)
    worker.wait()
    with suppress(OSError):
        if (lock / "owner").read_text(encoding="utf-8") == owner:
            shutil.rmtree(lock.rename(f"{lock}.releasing.{os.getpid()}"))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
