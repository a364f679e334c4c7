"""The outbox, which holds pending notifications and routes each to its channel."""

import logging
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from queue import SimpleQueue
from uuid import uuid4

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.errors import CronError
from cronfp.core.times.instants import Instant
from cronfp.infra.log import log_line
from cronfp.scheduler.alerts.channel import Channel, Send
from cronfp.scheduler.alerts.decisions.pacing import Pacing
from cronfp.scheduler.alerts.decisions.policy import Alert, PendingNotification
from cronfp.scheduler.alerts.formatter import MessageFormatter
from cronfp.scheduler.alerts.mail import Mailbox, mailbox_of, send_mail
from cronfp.scheduler.alerts.notify import Receiver
from cronfp.workflows.formats.definitions import workflow_of
from cronfp.workflows.steps.workflow import Addressing, Mail

_MAIL = "mail"
"""The receiver of a notification that goes to its DAG's current mail addresses."""
_MOST_NOTIFICATIONS = 100_000


class Outbox:
    """Holds notifications for some `receivers` and for the DAGs' addresses.

    It is not thread-safe.
    """

    def __init__(
        self,
        receivers: Sequence[Receiver],
        formatter: MessageFormatter,
        pacing: Callable[[], Pacing] = Pacing,
    ) -> None:
        self._formatter = formatter
        self._pacing = pacing
        self._tries: SimpleQueue[tuple[Sequence[PendingNotification], str | None]] = SimpleQueue()
        self._by_url = {
            receiver.key: self._channel(receiver.name, receiver.send) for receiver in receivers
        }
        self._by_mailbox: dict[Mailbox, Channel] = {}
        self._mailing: dict[str, tuple[DagDefinition, Mail]] = {}
        self._unsent: dict[str, tuple[PendingNotification, Channel | None]] = {}
        self.changes: dict[str, PendingNotification | None] = {}
        """The notifications that are new, changed or delivered (None).

        The caller stores and clears them.
        """

    def _channel(self, name: str, send: Send) -> Channel:
        def on_tried(notifications: Sequence[PendingNotification], error: str | None) -> None:
            self._tries.put((notifications, error))

        return Channel(name, send, on_tried, self._pacing())

    def has_receivers(self) -> bool:
        """Return whether there is anyone to notify."""
        return bool(self._by_url or self._mailing)

    def mail_of(self, name: str) -> Mail | None:
        """Return a DAG's mail settings."""
        return self._mailing[name][1] if name in self._mailing else None

    def note_dag(self, dag: DagDefinition) -> None:
        """Update a DAG's mail settings, and retry its pending mail, as they may have been fixed."""
        if dag.invalid:
            return
        had_mail = self._mailing.pop(dag.name, None)
        workflow = workflow_of(dag)
        if workflow and workflow.mail:
            self._mailing[dag.name] = dag, workflow.mail
        if had_mail == self._mailing.get(dag.name):
            return
        for notification, _ in list(self._unsent.values()):
            if notification.receiver == _MAIL and notification.alert.dag == dag.name:
                self._remove(notification)
                self._enqueue(notification)

    def send(self, alert: Alert, at: Instant) -> None:
        """Send an alert to each URL."""
        for key in self._by_url:
            self._enqueue(PendingNotification(uuid4().hex, key, alert, at))

    def mail(self, alert: Alert, at: Instant) -> None:
        """Mail an alert to its DAG's addresses, if the DAG asks for this kind of mail."""
        if self._addressing_of(alert):
            self._enqueue(PendingNotification(uuid4().hex, _MAIL, alert, at))

    def adopt(self, notifications: Iterable[PendingNotification]) -> None:
        """Take over notifications that an earlier process left pending.

        One for a URL that is no longer in use goes to the current URLs.
        """
        orphans: dict[Alert, Instant] = {}
        for notification in notifications:
            if notification.receiver == _MAIL or notification.receiver in self._by_url:
                self._enqueue(notification)
            else:
                orphans[notification.alert] = notification.since
                self.changes[notification.id] = None
        if orphans and not self._by_url:
            log_line(
                logging.WARNING,
                f"dropping {len(orphans)} undelivered alerts, "
                "as there is no URL to notify any more",
            )
        queued = {
            (notification.receiver, notification.alert) for notification, _ in self._unsent.values()
        }
        for alert, since in orphans.items():
            for key in self._by_url:
                if (key, alert) not in queued:
                    self._enqueue(PendingNotification(uuid4().hex, key, alert, since))

    def _enqueue(self, notification: PendingNotification) -> None:
        if len(self._unsent) >= _MOST_NOTIFICATIONS:
            oldest, _ = next(iter(self._unsent.values()))
            self._remove(oldest)
        try:
            channel = self._by_url.get(notification.receiver) or self._mail_channel(
                notification.alert
            )
        except (CronError, OSError):  # the error may quote a password
            channel = None
            notification = notification._replace(
                error=f"{notification.alert.dag}: cannot fill in its mail settings"
            )
            log_line(logging.WARNING, notification.error or "")
        if not (channel or notification.error):
            self.changes[notification.id] = None  # its DAG asks for no such mail any more
            return
        self._unsent[notification.id] = notification, channel
        self.changes[notification.id] = notification
        if channel:
            channel.put(notification)

    def _remove(self, notification: PendingNotification) -> None:
        _, channel = self._unsent.pop(notification.id)
        self.changes[notification.id] = None
        if channel:
            channel.withdraw(notification)

    def _addressing_of(self, alert: Alert) -> Addressing | None:
        mail = self.mail_of(alert.dag or "")
        if mail is None or alert.state == "recovered":
            return None
        if alert.is_good:
            return mail.on_success
        return mail.on_failure

    def _mail_channel(self, alert: Alert) -> Channel | None:
        addressing = self._addressing_of(alert)
        if addressing is None or alert.dag is None:
            return None
        dag, _ = self._mailing[alert.dag]
        mailbox = mailbox_of(dag, addressing)
        if mailbox not in self._by_mailbox:
            name = ", ".join(mailbox.addressing.to)
            self._by_mailbox[mailbox] = self._channel(
                name, partial(send_mail, mailbox, self._formatter)
            )
        return self._by_mailbox[mailbox]

    def collect(self) -> None:
        """Process the results that the channels have reported."""
        while not self._tries.empty():
            notifications, error = self._tries.get()
            for tried in notifications:
                if tried.id not in self._unsent:
                    continue
                notification, channel = self._unsent[tried.id]
                if error is None:
                    self._remove(notification)
                elif error != notification.error:
                    self.changes[notification.id] = notification._replace(error=error)
                    self._unsent[notification.id] = notification._replace(error=error), channel

    def close(self, timeout: float) -> None:
        """Try the pending notifications once more, for up to `timeout` seconds."""
        deadline = time.monotonic() + timeout
        channels = [*self._by_url.values(), *self._by_mailbox.values()]
        for channel in channels:
            channel.begin_closing()
        for channel in channels:
            channel.join(deadline)
        self.collect()
