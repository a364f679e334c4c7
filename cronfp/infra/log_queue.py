"""Write the log on a separate thread, so that a slow reader of the log can't delay a launch."""

import logging
import threading
from queue import SimpleQueue

from cronfp.infra.log import log

MOST_WAITING = 50_000
_FLUSH_TIMEOUT = 2
"""On closing, how many seconds one line may take before the remaining lines are dropped."""


class LogQueue(logging.Filter):
    """Queues cronfp's log records for their handlers, until it is closed.

    When the queue is full, new records are dropped and counted.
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
        """Divert a record to the queue, unless it has just come from there."""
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
        """Write the remaining records, for as long as the handlers make progress."""
        log.removeFilter(self)
        self._log_dropped_count()
        self._waiting.put(None)
        handled_before = -1
        while self._thread.is_alive() and self._handled > handled_before:
            handled_before = self._handled
            self._thread.join(_FLUSH_TIMEOUT)
