"""Deliver notifications to one receiver, on a separate thread.

Several notifications share a message, which is retried until the receiver accepts it.
"""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from math import inf
from typing import NamedTuple

from cronfp.core.english.words import counted
from cronfp.core.errors import CronError
from cronfp.infra.log import log_line
from cronfp.scheduler.alerts.decisions.pacing import REPEAT_WAITS, Pacing
from cronfp.scheduler.alerts.decisions.policy import Alert, PendingNotification

Send = Callable[[Sequence[Alert]], object]
OnTried = Callable[[Sequence[PendingNotification], str | None], object]
"""Is called after each try with the message's notifications, and the error if it failed."""


class PartlyDelivered(CronError):
    """Some of a receiver's targets got a message, and others did not."""


class _Repeat(NamedTuple):
    """How often a notification has been tried, and when it may be tried again."""

    tries: int = 0
    not_before: float = -inf


class Channel:
    """Calls `send` with the alerts of each message. `name` is for the log, and holds no secret.

    A message that nobody got is retried until it is delivered. One that is `PartlyDelivered` is
    only repeated after each of `repeat_waits`, because some targets get it again each time. Newer
    alerts don't wait for those repeats.
    """

    def __init__(
        self,
        name: str,
        send: Send,
        on_tried: OnTried,
        pacing: Pacing,
        repeat_waits: Sequence[float] = REPEAT_WAITS,
    ) -> None:
        self._name = name
        self._send = send
        self._on_tried = on_tried
        self._pacing = pacing
        self._waiting: dict[str, PendingNotification] = {}
        self._repeat_waits = repeat_waits
        self._repeats: dict[str, _Repeat] = {}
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
            self._repeats.pop(notification.id, None)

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
                notifications = self._ready()
                is_last = self._is_closing
            if notifications:
                self._try(notifications)

    def _ready(self) -> list[PendingNotification]:
        now = time.monotonic()
        return [
            each
            for key, each in self._waiting.items()
            if self._repeats.get(key, _Repeat()).not_before <= now
        ]

    def _time_to_wait(self) -> float | None:
        if self._is_closing:
            return 0
        if not self._waiting:
            return None
        if ready := self._ready():
            due_at = self._pacing.due_at(notification.alert for notification in ready)
        else:
            due_at = min(repeat.not_before for repeat in self._repeats.values())
        return max(0, due_at - time.monotonic())

    def _try(self, notifications: Sequence[PendingNotification]) -> None:
        alerts = [notification.alert for notification in notifications]
        failure = self._failure_in_sending(alerts)
        error = self._describe(failure) if failure else None
        if error and error != self._last_error:
            log_line(logging.WARNING, f"cannot send an alert to {error}")
        self._last_error = error
        with self._changed:
            if failure and not isinstance(failure, PartlyDelivered):
                self._pacing.note_failure(time.monotonic())
                finished = []
            else:
                self._pacing.note_delivery(alerts, time.monotonic())
                finished = [
                    each for each in notifications if not (error and self._repeat_later(each))
                ]
            for notification in finished:
                self.withdraw(notification)
        self._on_tried(notifications, error)
        if error and finished:
            log_line(logging.ERROR, f"giving up on {counted(len(finished), 'alert')} for {error}")
            self._on_tried(finished, None)

    def _repeat_later(self, notification: PendingNotification) -> bool:
        """Schedule the next try of a notification. Return False if it has had its last."""
        tries = self._repeats.get(notification.id, _Repeat()).tries
        waits = self._repeat_waits[tries:]
        if not waits or notification.id not in self._waiting:
            return False
        self._repeats[notification.id] = _Repeat(tries + 1, time.monotonic() + waits[0])
        return True

    def _failure_in_sending(self, alerts: Sequence[Alert]) -> Exception | None:
        try:
            self._send(alerts)
        except Exception as failure:
            return failure
        return None

    def _describe(self, failure: Exception) -> str:
        """Describe a failure. Only our own errors are quoted, as others may hold a password."""
        reason = failure.summary if isinstance(failure, CronError) else type(failure).__name__
        return f"{self._name}: {reason}"
