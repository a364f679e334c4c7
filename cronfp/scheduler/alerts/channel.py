"""Deliver notifications to one receiver, on a separate thread.

Several notifications share a message, which is retried until the receiver accepts it.
"""

import logging
import threading
import time
from collections.abc import Callable, Sequence

from cronfp.core.errors import CronError
from cronfp.infra.log import log_line
from cronfp.scheduler.alerts.decisions.pacing import Pacing
from cronfp.scheduler.alerts.decisions.policy import Alert, PendingNotification

Send = Callable[[Sequence[Alert]], object]
OnTried = Callable[[Sequence[PendingNotification], str | None], object]
"""Is called after each try with the message's notifications, and the error if it failed."""


class Channel:
    """Calls `send` with the alerts of each message. `name` is for the log, and holds no secret."""

    def __init__(self, name: str, send: Send, on_tried: OnTried, pacing: Pacing) -> None:
        self._name = name
        self._send = send
        self._on_tried = on_tried
        self._pacing = pacing
        self._waiting: dict[str, PendingNotification] = {}
        self._changed = threading.Condition()
        self._is_closing = False
        self._last_error: str | None = None
        self._thread = threading.Thread(target=self._work, name="cronfp-alerts", daemon=True)
        self._thread.start()

    def put(self, notification: PendingNotification) -> None:
        """Queue a notification."""
        with self._changed:
            self._waiting[notification.id] = notification
            self._pacing.note_arrival(time.monotonic())
            self._changed.notify()

    def withdraw(self, notification: PendingNotification) -> None:
        """Stop trying to send a notification."""
        with self._changed:
            self._waiting.pop(notification.id, None)

    def begin_closing(self) -> None:
        """Try the waiting notifications at once, for the last time."""
        with self._changed:
            self._is_closing = True
            self._changed.notify()

    def join(self, deadline: float) -> None:
        """Wait for that last try, until `time.monotonic` reaches the deadline."""
        self._thread.join(max(0, deadline - time.monotonic()))

    def _work(self) -> None:
        is_last = False
        while not is_last:
            with self._changed:
                while (wait := self._time_to_wait()) != 0:
                    self._changed.wait(wait)
                notifications = list(self._waiting.values())
                is_last = self._is_closing
            if notifications:
                self._try(notifications)

    def _time_to_wait(self) -> float | None:
        if self._is_closing:
            return 0
        if not self._waiting:
            return None
        due_at = self._pacing.due_at(notification.alert for notification in self._waiting.values())
        return max(0, due_at - time.monotonic())

    def _try(self, notifications: Sequence[PendingNotification]) -> None:
        alerts = [notification.alert for notification in notifications]
        error = self._error_in_sending(alerts)
        if error and error != self._last_error:
            log_line(logging.WARNING, f"cannot send an alert to {error}")
        self._last_error = error
        with self._changed:
            if error:
                self._pacing.note_failure(time.monotonic())
            else:
                self._pacing.note_delivery(alerts, time.monotonic())
                for notification in notifications:
                    self._waiting.pop(notification.id, None)
        self._on_tried(notifications, error)

    def _error_in_sending(self, alerts: Sequence[Alert]) -> str | None:
        try:
            self._send(alerts)
        except Exception as error:  # its text may hold a URL or a password, unless it is our own
            reason = error.summary if isinstance(error, CronError) else type(error).__name__
            return f"{self._name}: {reason}"
        return None
