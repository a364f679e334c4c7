"""Listeners, which are notified of what the scheduler does and must never delay it."""

import logging
import threading
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Generic, NamedTuple, TypeVar

from cronfp.core.records import Run
from cronfp.core.times.instants import Instant
from cronfp.infra.log import log_line
from cronfp.scheduler.state_machine.events import Decision

T = TypeVar("T")


class IterationReport(NamedTuple):
    """The decisions of one iteration of the loop, after they were stored and carried out."""

    at: Instant
    is_standing_by: bool = False
    decisions: Sequence[Decision] = ()


class Listener:
    """Is notified of what the scheduler does.

    Its methods are called on the scheduling thread, so they must not block.
    """

    @property
    def needs_polling(self) -> bool:
        """Return whether it needs regular iterations, even while the scheduler is idle."""
        return False

    def on_iteration(self, report: IterationReport) -> None:
        """Handle the end of an iteration."""

    def on_store_error(self, at: Instant, error: str) -> None:
        """Handle an iteration that could not be stored. It is not called while standing by."""

    def close(self) -> None:
        """Finish any work in progress, without waiting long for it."""


class BackgroundCalls(Generic[T]):
    """Calls a function with each item, in order, on a thread that starts on first use."""

    def __init__(self, function: Callable[[T], object], name: str) -> None:
        self._function = function
        self._name = name
        self._items: SimpleQueue[T | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._work, name=f"cronfp-{name}", daemon=True)

    def put(self, item: T) -> None:
        """Queue an item."""
        if self._thread.ident is None:
            self._thread.start()
        self._items.put(item)

    def _work(self) -> None:
        while (item := self._items.get()) is not None:
            try:
                self._function(item)
            except Exception as error:
                log_line(logging.ERROR, f"{self._name} raised {type(error).__name__}: {error}")

    def close(self, timeout: float) -> None:
        """Wait up to `timeout` seconds for the remaining items."""
        if self._thread.ident is not None:
            self._items.put(None)
            self._thread.join(min(timeout, threading.TIMEOUT_MAX))


class OnRecord(Listener):
    """Calls a user's function with each record."""

    def __init__(self, function: Callable[[Run], object], timeout: float) -> None:
        self._calls = BackgroundCalls(function, "on_record")
        self._timeout = timeout

    def on_iteration(self, report: IterationReport) -> None:
        for decision in report.decisions:
            if isinstance(decision, Run):
                self._calls.put(decision)

    def close(self) -> None:
        self._calls.close(self._timeout)
