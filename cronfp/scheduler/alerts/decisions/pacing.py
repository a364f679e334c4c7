"""Rate-limit the messages to one receiver. Times are seconds on a monotonic clock."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cronfp.scheduler.alerts.decisions.policy import LONGEST_PAUSE, Alert

_LONGEST_BATCHING = 15
_FREE_MESSAGES = 6
REPEAT_WAITS = (15, 300, 3600)
"""The waits before each repeat of a message that only some of a receiver's targets got."""


@dataclass
class _TokenBucket:
    """Allows a burst of six messages, and then one every `interval` seconds."""

    interval: float
    full_at: float = -float("inf")

    @property
    def next_at(self) -> float:
        return self.full_at - (_FREE_MESSAGES - 1) * self.interval

    def take(self, now: float) -> None:
        self.full_at = max(self.full_at, now) + self.interval


class Pacing:
    """Decides when a receiver's next message may be sent.

    Alerts that arrive together share a message, which is sent once none has arrived for `quiet`
    seconds. A subject's first problem in a while uses a separate token bucket, so a flapping job
    can't delay it. After a failed delivery it waits for each of `retry_waits`, and repeats the
    last.
    """

    def __init__(self, quiet: float = 1.5, retry_waits: Sequence[float] = (5, 15, 60)) -> None:
        self._quiet = quiet
        self._retry_waits = retry_waits
        self._for_repeats = _TokenBucket(interval=600)
        self._for_firsts = _TokenBucket(interval=60)
        self._last_bad_alert: dict[str, float] = {}  # when each subject's last problem was sent
        self._first_came: float | None = None
        self._last_came = 0.0
        self._failures = 0
        self._failed_at = 0.0

    def note_arrival(self, now: float) -> None:
        """Record that an alert has arrived."""
        if self._first_came is None:
            self._first_came = now
        self._last_came = now

    def due_at(self, waiting: Iterable[Alert]) -> float:
        """Return when the message with these alerts may be sent."""
        if self._failures:
            return (
                self._failed_at + self._retry_waits[min(self._failures, len(self._retry_waits)) - 1]
            )
        batched = self._last_came + self._quiet
        if self._first_came is not None:
            batched = min(batched, self._first_came + _LONGEST_BATCHING)
        return max(batched, self._bucket_for(waiting).next_at)

    def note_delivery(self, alerts: list[Alert], now: float) -> None:
        """Record that a message was delivered."""
        self._bucket_for(alerts).take(now)
        self._last_bad_alert = {
            subject: at
            for subject, at in self._last_bad_alert.items()
            if now - at < LONGEST_PAUSE.total_seconds()
        }
        self._last_bad_alert |= {alert.subject: now for alert in alerts if not alert.is_good}
        self._first_came = None
        self._failures = 0

    def note_failure(self, now: float) -> None:
        """Record that a delivery failed. That uses no token."""
        self._failures += 1
        self._failed_at = now

    def _bucket_for(self, alerts: Iterable[Alert]) -> _TokenBucket:
        has_a_first = any(self._is_first(alert) for alert in alerts)
        return self._for_firsts if has_a_first else self._for_repeats

    def _is_first(self, alert: Alert) -> bool:
        if alert.is_good:
            return False
        sent_at = self._last_bad_alert.get(alert.subject)
        return sent_at is None or self._last_came - sent_at >= LONGEST_PAUSE.total_seconds()
