"""Keep a worker running on a background thread."""

from __future__ import annotations

import atexit
import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

    from cronfp.jobs.worker import Worker


class RunningJobs:
    """A worker in the background, as `Jobs.running` returns it.

    Use it with `with` or `async with`, or call `start` and `stop`. If it is still running when the
    program exits, it is stopped then.

    >>> from cronfp import Jobs
    >>> with Jobs().running():
    ...     pass
    """

    def __init__(
        self, new_worker: Callable[[AbstractEventLoop | None], Worker], stop: threading.Event | None
    ) -> None:
        self._new_worker = new_worker
        self._given_stop = stop
        self._running: tuple[threading.Thread, Worker, threading.Event] | None = None

    def start(self, loop: AbstractEventLoop | None = None) -> Self:
        """Start the worker, unless it is running in this process. Coroutines run on any `loop`."""
        if self._running and self._running[0].is_alive():
            return self
        worker = self._new_worker(loop)
        stop = self._given_stop or threading.Event()
        work = partial(worker.run, stop.is_set, must_hurry=lambda: False, is_foreground=False)
        thread = threading.Thread(target=work, name="cronfp-jobs", daemon=True)
        thread.start()
        self._running = thread, worker, stop
        atexit.register(self.stop)
        return self

    def stop(self) -> None:
        """Claim nothing more, and wait for the running jobs for up to the grace period."""
        if self._running:
            thread, worker, stop = self._running
            stop.set()
            worker.wake.set()
            thread.join()
            atexit.unregister(self.stop)

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    async def __aenter__(self) -> Self:
        import asyncio

        return self.start(asyncio.get_running_loop())

    async def __aexit__(self, *_: object) -> None:
        import asyncio

        await asyncio.to_thread(self.stop)  # the jobs need the loop in order to finish
