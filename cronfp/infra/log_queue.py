"""Handling the log on a thread of its own, so that a reader who falls behind holds up no launch."""

import logging
import threading
from queue import SimpleQueue

from cronfp.infra.log import log

MOST_WAITING = 50_000
_FLUSH_TIMEOUT = 2
"""How many seconds one line may take at the end, before the rest are given up."""


class LogQueue(logging.Filter):
    """Until it is closed, cronfp's log records wait here for their handlers.

    If too many wait, new ones are dropped.
    """

    def __init__(self, most_waiting: int = MOST_WAITING) -> None:
        super().__init__()
        self._most_waiting = most_waiting
        self._waiting: SimpleQueue[logging.LogRecord | None] = SimpleQueue()
        self._dropped = 0
        self._handled = 0
        self._thread = threading.Thread(target=self._handle_all, name="cronfp-log", daemon=True)
        self._thread.start()
        log.addFilter(self)

    def filter(self, record: logging.LogRecord) -> bool:
        """Keep a record from its handlers, unless it has waited already."""
        if hasattr(record, "has_waited"):
            return True
        if self._waiting.qsize() >= self._most_waiting:
            self._dropped += 1
        else:
            self._log_dropped_count()
            self._put(record)
        return False

    def _put(self, record: logging.LogRecord) -> None:
        record.has_waited = True
        self._waiting.put(record)

    def _log_dropped_count(self) -> None:
        dropped = self._dropped
        self._dropped = 0
        if dropped:
            text = f"the log was not being read, so it lacks {dropped:,} lines here"
            self._put(log.makeRecord(log.name, logging.WARNING, __file__, 0, text, (), None))

    def _handle_all(self) -> None:
        for record in iter(self._waiting.get, None):
            log.handle(record)
            self._handled += 1

    def close(self) -> None:
        """Wait for the records that are left, for as long as they are being read."""
        log.removeFilter(self)
        self._log_dropped_count()
        self._waiting.put(None)
        handled_before = -1
        while self._thread.is_alive() and self._handled > handled_before:
            handled_before = self._handled
            self._thread.join(_FLUSH_TIMEOUT)
