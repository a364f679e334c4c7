"""The letters that have yet to be delivered, and the channel that each is for."""

import logging
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from queue import SimpleQueue
from uuid import uuid4

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.errors import CronError
from cronfp.core.times.instants import Instant
from cronfp.infra.log import say
from cronfp.scheduler.alerts.channel import Channel, Send
from cronfp.scheduler.alerts.decisions.pacing import Pacing
from cronfp.scheduler.alerts.decisions.policy import Alert, Letter
from cronfp.scheduler.alerts.formatter import Wording
from cronfp.scheduler.alerts.mail import Mailbox, mailbox_of, send_mail
from cronfp.scheduler.alerts.notify import Receiver
from cronfp.workflows.formats.definitions import workflow_of
from cronfp.workflows.steps.workflow import Addressing, Mail

_MAIL = "mail"
"""The receiver of a letter that goes wherever its DAG's mail settings say at the time."""
_MOST_LETTERS = 100_000


class Outbox:
    """Letters to some `receivers`, and to the DAGs' own addresses.

    It is for one thread at a time.
    """

    def __init__(
        self, receivers: Sequence[Receiver], wording: Wording, pacing: Callable[[], Pacing] = Pacing
    ) -> None:
        self._wording = wording
        self._pacing = pacing
        self._tries: SimpleQueue[tuple[Sequence[Letter], str | None]] = SimpleQueue()
        self._by_url = {
            receiver.key: self._channel(receiver.name, receiver.send) for receiver in receivers
        }
        self._by_mailbox: dict[Mailbox, Channel] = {}
        self._mailing: dict[str, tuple[DagDefinition, Mail]] = {}
        self._unsent: dict[str, tuple[Letter, Channel | None]] = {}
        self.changes: dict[str, Letter | None] = {}
        """The letters that are new, changed or delivered (None), for whoever keeps them.

        That one clears it.
        """

    def _channel(self, name: str, send: Send) -> Channel:
        return Channel(
            name, send, lambda letters, error: self._tries.put((letters, error)), self._pacing()
        )

    def has_receivers(self) -> bool:
        """Whether there is anybody to tell of anything."""
        return bool(self._by_url or self._mailing)

    def mail_of(self, name: str) -> Mail | None:
        """A DAG's mail settings."""
        return self._mailing[name][1] if name in self._mailing else None

    def note_dag(self, dag: DagDefinition) -> None:
        """Take in a DAG's mail settings.

        They may be the mended ones that its unsent mail has been waiting for.
        """
        if dag.invalid:
            return
        had_mail = self._mailing.pop(dag.name, None)
        workflow = workflow_of(dag)
        if workflow and workflow.mail:
            self._mailing[dag.name] = dag, workflow.mail
        if had_mail == self._mailing.get(dag.name):
            return
        for letter, _ in list(self._unsent.values()):
            if letter.receiver == _MAIL and letter.alert.dag == dag.name:
                self._remove(letter)
                self._post(letter)

    def send(self, alert: Alert, at: Instant) -> None:
        """Send an alert to each URL."""
        for key in self._by_url:
            self._post(Letter(uuid4().hex, key, alert, at))

    def mail(self, alert: Alert, at: Instant) -> None:
        """Send an alert to its DAG's addresses, if it has any for such news."""
        if self._addressing_of(alert):
            self._post(Letter(uuid4().hex, _MAIL, alert, at))

    def adopt(self, letters: Iterable[Letter]) -> None:
        """Take on letters that others left.

        One for a URL that is no longer in use goes to those that are.
        """
        orphans: dict[Alert, Instant] = {}
        for letter in letters:
            if letter.receiver == _MAIL or letter.receiver in self._by_url:
                self._post(letter)
            else:
                orphans[letter.alert] = letter.since
                self.changes[letter.id] = None
        if orphans and not self._by_url:
            say(
                logging.WARNING,
                f"dropping {len(orphans)} undelivered alerts, "
                "as there is no URL to notify any more",
            )
        posted = {(letter.receiver, letter.alert) for letter, _ in self._unsent.values()}
        for alert, since in orphans.items():
            for key in self._by_url:
                if (key, alert) not in posted:
                    self._post(Letter(uuid4().hex, key, alert, since))

    def _post(self, letter: Letter) -> None:
        if len(self._unsent) >= _MOST_LETTERS:
            oldest, _ = next(iter(self._unsent.values()))
            self._remove(oldest)
        try:
            channel = self._by_url.get(letter.receiver) or self._mail_channel(letter.alert)
        except (CronError, OSError):  # the error may quote a password
            channel = None
            letter = letter._replace(error=f"{letter.alert.dag}: cannot fill in its mail settings")
            say(logging.WARNING, letter.error or "")
        if not (channel or letter.error):
            self.changes[letter.id] = None  # its DAG asks for no such mail any more
            return
        self._unsent[letter.id] = letter, channel
        self.changes[letter.id] = letter
        if channel:
            channel.put(letter)

    def _remove(self, letter: Letter) -> None:
        _, channel = self._unsent.pop(letter.id)
        self.changes[letter.id] = None
        if channel:
            channel.withdraw(letter)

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
                name, partial(send_mail, mailbox, self._wording)
            )
        return self._by_mailbox[mailbox]

    def collect(self) -> None:
        """Take in what the channels have delivered, or have failed to."""
        while not self._tries.empty():
            letters, error = self._tries.get()
            for tried in letters:
                if tried.id not in self._unsent:
                    continue
                letter, channel = self._unsent[tried.id]
                if error is None:
                    self._remove(letter)
                elif error != letter.error:
                    self.changes[letter.id] = letter._replace(error=error)
                    self._unsent[letter.id] = letter._replace(error=error), channel

    def close(self, patience: float) -> None:
        """Try what is waiting once more, for so many seconds."""
        deadline = time.monotonic() + patience
        channels = [*self._by_url.values(), *self._by_mailbox.values()]
        for channel in channels:
            channel.begin_closing()
        for channel in channels:
            channel.join(deadline)
        self.collect()
