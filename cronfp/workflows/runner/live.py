"""A run's live folder, through which any process can watch the run, stop it, and get its outcome.

A supervisor locks `N.outcome` while it lives, and writes its outcome there just before it ends.
Unlike a process ID, a lock can't be mistaken for another process's. The supervisor also listens on
the pipe `N.control`.
"""

import json
import os
import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import IO, Any

from cronfp.core.records import LOST
from cronfp.workflows.runner.request import RUN_MARK
from cronfp.workflows.steps.progress import Outcome, StepResult, combined

# This space is reserved in advance, so that a full disk can't lose the outcome.
_ROOM_FOR_OUTCOME = b" " * 4096
BEGUN = b"begun"
"""What a supervisor writes in its outcome file before it does anything else."""
HANDLER = ".handler"


def handler_folder(live: Path, run_id: str) -> Path:
    """Return the live folder of a deferred failure handler.

    Its run's own folder is gone by then.
    """
    return live / (run_id + HANDLER)


def _lock(file: int | IO[bytes], wait: bool, exclusive: bool = False) -> None:
    import fcntl  # POSIX only, and the rest of the library is not

    fcntl.flock(
        file, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | (0 if wait else fcntl.LOCK_NB)
    )


def is_locked(path: Path, exclusively: bool = False) -> bool:
    """Return whether any process holds a lock on a file."""
    try:
        with suppress(FileNotFoundError), path.open("rb") as file:
            _lock(file, wait=False, exclusive=not exclusively)
    except BlockingIOError:
        return True
    return False


class LiveRun:
    """One run's live folder, which need not exist."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @contextmanager
    def new_part(self) -> Iterator[tuple[int, IO[bytes], IO[bytes]]]:
        """Provide a part number, a locked outcome file and an open pipe for a new supervisor."""
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(exist_ok=True)
        for part in count():
            with suppress(FileExistsError):
                os.mkfifo(self.folder / f"{part}.control", 0o600)
                break
        with (
            (self.folder / f"{part}.control").open("r+b", buffering=0) as control,
            (self.folder / f"{part}.outcome").open("wb", buffering=0) as outcome,
        ):
            _lock(outcome, wait=True, exclusive=True)
            outcome.write(_ROOM_FOR_OUTCOME)
            yield part, outcome, control

    def request_stop(self, reason: str) -> None:
        """Ask the run to stop, whether or not its supervisor has started yet."""
        with suppress(OSError):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.folder / "stop").write_text(reason, encoding="utf-8")
        for pipe in self.folder.glob("*.control"):
            with (
                suppress(OSError),
                os.fdopen(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK), "wb", buffering=0) as control,
            ):
                control.write(b"!")

    def stop_reason(self) -> str | None:
        """Return why the run has been asked to stop, or None if it has not."""
        try:
            return (self.folder / "stop").read_text(encoding="utf-8") or "the run was cancelled"
        except OSError:
            return None

    def mark_detached(self) -> None:
        """Record that the run continues inside Dagu, with no process of ours."""
        with suppress(OSError):
            (self.folder / "detached").touch()

    def is_detached(self) -> bool:
        """Return whether `mark_detached` has been called."""
        return (self.folder / "detached").exists()

    def _parts(self) -> list[Path]:
        return sorted(self.folder.glob("*.outcome"), key=lambda file: int(file.stem))

    def has_started(self) -> bool:
        """Return whether the run has had a supervisor. A Python function never has one."""
        return bool(self._parts())

    def has_begun(self) -> bool:
        """Return whether a supervisor has taken the run on, so that a step may have started."""
        try:
            return any(part.read_bytes().strip() for part in self._parts())
        except OSError:
            return True

    def mark_started(self) -> None:
        """Make `has_started` true, for a run whose supervisor was on another host."""
        with suppress(OSError):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.folder / "0.outcome").touch()

    def is_alive(self) -> bool:
        """Return whether any supervisor of the run is still running."""
        return any(is_locked(part, exclusively=True) for part in self._parts())

    def wait(self, file: IO[bytes]) -> Outcome:
        """Block until an outcome file's supervisor has ended.

        If it was killed, kill its steps too.
        """
        _lock(file, wait=True)
        outcome, _ = _decode(file.read())
        if outcome.status == "interrupted":
            self.kill_leftovers()
        return outcome

    def wait_for_all(self) -> None:
        """Block until every supervisor of the run has ended."""
        for part in self._parts():
            with suppress(FileNotFoundError), part.open("rb") as file:
                self.wait(file)

    def outcome(self) -> Outcome:
        """Read the outcome of a run that has ended. It is `interrupted` if none was written."""
        try:
            parts = [_decode(part.read_bytes()) for part in self._parts()]
        except FileNotFoundError:
            parts = []
        if not parts:
            return Outcome("interrupted", LOST)
        outcome = combined([outcome for outcome, _ in parts])
        return outcome if parts[0][1] else outcome._replace(status="interrupted", reason=LOST)

    def kill_leftovers(self) -> None:
        """Kill the processes of a run whose supervisor was lost.

        Nothing else would time them out.
        """
        if not self.has_started():
            return
        import psutil  # the commands that only read need not pay for this

        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if process.environ().get(RUN_MARK) == str(self.folder):
                    os.killpg(os.getpgid(process.pid), signal.SIGKILL)

    def remove(self) -> None:
        """Delete the folder. Call this once the run's outcome is stored."""
        shutil.rmtree(self.folder, ignore_errors=True)


def encode(outcome: Outcome, is_whole_run: bool) -> bytes:
    """Serialize an outcome as JSON, which a later version of cronfp may have to read.

    The steps' `output` values may be secret, and are left out.
    """
    steps = [step._replace(output=None)._asdict() for step in outcome.steps]
    return json.dumps(
        outcome._asdict() | {"steps": steps, "whole": is_whole_run}, default=datetime.isoformat
    ).encode()


def _decode(data: bytes) -> tuple[Outcome, bool]:
    def with_times(fields: dict[str, Any]) -> dict[str, Any]:
        times = {
            key: datetime.fromisoformat(fields[key])
            for key in ("started", "finished")
            if fields.get(key)
        }
        return fields | times

    try:
        fields = json.loads(data, object_hook=with_times)
    except ValueError:
        return Outcome("interrupted", LOST), False
    steps = tuple(StepResult(**step) for step in fields["steps"])
    outcome = Outcome(
        fields["status"], fields["reason"], steps, fields["finished"], fields.get("handler")
    )
    return outcome, fields["whole"]
