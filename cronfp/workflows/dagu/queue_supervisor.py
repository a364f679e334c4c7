"""Keep a `dagu scheduler` with no DAGs running, so that Dagu's queue is processed.

Retries, approvals and `dag.enqueue` all need that queue.
"""

import logging
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

from cronfp.core.errors import CronError
from cronfp.infra.log import log_line
from cronfp.workflows.dagu import queue_worker
from cronfp.workflows.dagu.command import Dagu
from cronfp.workflows.dagu.lock import Lock, is_competitor_waiting, lock_of
from cronfp.workflows.dagu.state import keep_copy_of_state
from cronfp.workflows.formats.dagu.status import error_in

_SETTINGS = {"DAGU_SCHEDULER_PORT": "0", "DAGU_CHECK_UPDATES": "false"}
_CHECK_EVERY = 1
_RESTART_DELAY = 5
_STDERR_TAIL = 4096


class _QueueWorker:
    """One `dagu scheduler` on an empty folder."""

    def __init__(self, dagu: Dagu) -> None:
        self._errors = TemporaryFile()  # noqa: SIM115 (`end` closes it)
        argv = [
            sys.executable,
            "-I",
            queue_worker.__file__,
            str(lock_of(dagu.home)),
            *dagu.argv("scheduler", "--quiet"),
        ]
        self._process = subprocess.Popen(
            argv,
            env={**dagu.env, **_SETTINGS},
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=self._errors,
            start_new_session=True,
        )
        self.began = time.monotonic()

    def has_ended(self) -> bool:
        return self._process.poll() is not None

    def has_runs(self) -> bool:
        """Return whether any run that it took from the queue is still running."""
        import psutil

        with suppress(psutil.Error):
            return any(each.children() for each in psutil.Process(self._process.pid).children())
        return False

    def end(self) -> str | None:
        """Stop it. If it had already exited with an error, return the message."""
        self._process.communicate()
        with self._errors as errors:
            errors.seek(max(0, errors.tell() - _STDERR_TAIL))
            return error_in(errors.read().decode(errors="replace"))


class QueueSupervisor:
    """Starts and stops the queue worker, on a separate thread.

    It polls `wanted`, which returns the Dagu that needs a worker, or None. If it `gives_way`, it
    releases the lock when another scheduler is waiting for it. `live` is the store's live folder.
    """

    def __init__(self, wanted: Callable[[], Dagu | None], live: Path, gives_way: bool) -> None:
        self.error: str | None = None
        """Why the worker last exited or failed to start. It is cleared once one stays up."""
        self._wanted = wanted
        self._live = live
        self._gives_way = gives_way
        self._worker: _QueueWorker | None = None
        self._dagu: Dagu | None = None
        self._not_before = 0.0
        self._is_closed = False
        self._wake = threading.Event()
        self._thread = threading.Thread(
            target=self._supervise, name="cronfp-dagu-queue", daemon=True
        )
        self._thread.start()

    def has_worker(self) -> bool:
        """Return whether a worker has been started, and has not failed."""
        return self._worker is not None and self.error is None

    def check_now(self) -> None:
        """Poll `wanted` at once."""
        self._wake.set()

    def close(self) -> None:
        """Stop the worker. The runs that it started continue."""
        self._is_closed = True
        self._wake.set()
        self._thread.join(_RESTART_DELAY)

    def _supervise(self) -> None:
        while not self._is_closed:
            self._wake.clear()
            try:
                self._check()
            except (OSError, CronError) as error:
                self._note_error(str(error))
            self._wake.wait(_CHECK_EVERY)
        self._end()

    def _check(self) -> None:
        dagu = self._wanted()
        if self._worker and self._worker.has_ended():
            self._note_error(self._end() or "it has ended")
        if self._worker and time.monotonic() - self._worker.began > _RESTART_DELAY:
            self.error = None
        # One of its runs may fail, and need a retry.
        if dagu is None and self._worker and self._worker.has_runs():
            dagu = self._dagu
        self._dagu = dagu
        if dagu is None or self._has_another_scheduler(dagu):
            self._end()
        elif self._worker is None and time.monotonic() >= self._not_before:
            self._start(dagu)

    def _has_another_scheduler(self, dagu: Dagu) -> bool:
        return bool(Lock(dagu.home).competitor()) or (
            self._gives_way and is_competitor_waiting(dagu.home)
        )

    def _start(self, dagu: Dagu) -> None:
        keep_copy_of_state(dagu.home, self._live)
        self._worker = _QueueWorker(dagu)
        if not self.error:
            log_line(
                logging.INFO,
                "started a `dagu scheduler` with no DAGs, to process Dagu's queue",
            )

    def _end(self) -> str | None:
        ending = self._worker
        self._worker = None
        return ending.end() if ending else None

    def _note_error(self, reason: str) -> None:
        if reason != self.error:
            log_line(logging.WARNING, f"cannot process Dagu's queue: {reason}")
        self.error = reason
        self._not_before = time.monotonic() + _RESTART_DELAY
