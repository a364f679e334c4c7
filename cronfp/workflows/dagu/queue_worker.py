"""The parent of our helper.

It ends the helper as soon as its own stdin closes, as that does when cronfp ends. It is run as a
script, with the lock's folder and then Dagu's command, and imports nothing of cronfp's.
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
"""How the name of the helper's empty folder begins."""
MARK = "cronfp"
"""A file in the lock's folder.

It shows that the holder was ours, even when that is dead or in another container.
"""

_PR_SET_PDEATHSIG = 1


def main(lock: Path, command: Sequence[str]) -> None:
    """Keep the helper until our stdin closes, a signal comes, or it ends by itself."""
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
    """If the helper has the lock, mark that as ours and return its owner's text."""
    with suppress(OSError, ValueError, IndexError):
        owner = (lock / "owner").read_text(encoding="utf-8")
        if os.getpgid(int(owner.split("-")[-2])) == group:
            (lock / MARK).touch()
            return owner
    return None


def _end(worker: "subprocess.Popen[bytes]", lock: Path, owner: str | None) -> None:
    """A scheduler that is asked to stop kills the runs that it took from the queue.

    One that is killed leaves them.
    """
    with suppress(ProcessLookupError):
        os.killpg(worker.pid, signal.SIGKILL)
    worker.wait()
    with suppress(OSError):
        if (lock / "owner").read_text(encoding="utf-8") == owner:
            shutil.rmtree(lock.rename(f"{lock}.releasing.{os.getpid()}"))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
