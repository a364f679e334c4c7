"""When one receiver gets its next message. Times are seconds on any steady clock."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cronfp.scheduler.alerts.decisions.policy import LONGEST_PAUSE, Alert

_LONGEST_BATCHING = 15
_FREE_MESSAGES = 6


@dataclass
class _TokenBucket:
    """Six messages at once, and then one for each `interval` seconds."""

    interval: float
    full_at: float = -float("inf")

    @property
    def next_at(self) -> float:
        return self.full_at - (_FREE_MESSAGES - 1) * self.interval

    def count_work(self, now: float) -> None:
        self.full_at = max(self.full_at, now) + self.interval


class Pacing:
    """Alerts that come together share a message, and a receiver that has had many gets them more
    rarely.

    Bad news of a subject that has had none lately draws on an allowance of its own, which no
    flapping can use up. A message goes once no alert has come for `quiet`. The last of the
    `retry_waits` is repeated for ever.
    """

    def __init__(self, quiet: float = 1.5, retry_waits: Sequence[float] = (5, 15, 60)) -> None:
        self._quiet = quiet
        self._retry_waits = retry_waits
        self._for_repeats = _TokenBucket(interval=600)
        self._for_firsts = _TokenBucket(interval=60)
        self._last_bad_alert: dict[str, float] = {}  # when each subject last had bad news
        self._first_came: float | None = None
        self._last_came = 0.0
        self._failures = 0
        self._failed_at = 0.0

    def note_arrival(self, now: float) -> None:
        """An alert has come."""
        if self._first_came is None:
            self._first_came = now
        self._last_came = now

    def due_at(self, waiting: Iterable[Alert]) -> float:
        """When the message with these alerts may go."""
        if self._failures:
            return (
                self._failed_at + self._retry_waits[min(self._failures, len(self._retry_waits)) - 1]
            )
        batched = self._last_came + self._quiet
        if self._first_came is not None:
            batched = min(batched, self._first_came + _LONGEST_BATCHING)
        return max(batched, self._bucket_for(waiting).next_at)

    def note_delivery(self, alerts: list[Alert], now: float) -> None:
        """A message has been taken."""
        self._bucket_for(alerts).count_work(now)
        self._last_bad_alert = {
            subject: at
            for subject, at in self._last_bad_alert.items()
            if now - at < LONGEST_PAUSE.total_seconds()
        }
        self._last_bad_alert |= {alert.subject: now for alert in alerts if not alert.is_good}
        self._first_came = None
        self._failures = 0

    def note_failure(self, now: float) -> None:
        """A message has not been taken. It costs no allowance."""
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
