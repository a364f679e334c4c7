"""Receive a request to stop a run, through its control pipe or by a signal."""

import asyncio
import signal
from collections.abc import Callable

from cronfp.workflows.runner.live import LiveRun


class Cancellation:
    """Completes the future `reason`, and calls `on_cancel`, when the run is asked to stop.

    That includes a request made before the supervisor started.
    """

    def __init__(
        self, live: LiveRun, control: int, on_cancel: Callable[[str], object] = lambda _: None
    ) -> None:
        self._live = live
        self._control = control
        self._on_cancel = on_cancel
        self._loop = asyncio.get_running_loop()
        self.reason: asyncio.Future[str] = self._loop.create_future()
        self._loop.add_reader(control, self._cancel)
        for number in (signal.SIGTERM, signal.SIGINT):
            # The loop's own `add_signal_handler` lists all signals each time, which is a tenth of a
            # short run's work.
            signal.signal(number, lambda *_: self._loop.call_soon_threadsafe(self._cancel))
        if live.stop_reason():
            self._cancel()

    def _cancel(self) -> None:
        self._loop.remove_reader(self._control)
        if not self.reason.done():
            self.reason.set_result(self._live.stop_reason() or "the run was cancelled")
            self._on_cancel(self.reason.result())
