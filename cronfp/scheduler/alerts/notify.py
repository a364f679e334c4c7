"""Send alerts through Apprise, which supports about a hundred services.

Its URLs hold secrets, so no message here shows one.
"""

import logging
import re
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from hashlib import sha256
from typing import Any, NamedTuple

from cronfp.core.errors import CronError, missing_extra, printable
from cronfp.scheduler.alerts.channel import PartlyDelivered, Send
from cronfp.scheduler.alerts.decisions.messages import title_of
from cronfp.scheduler.alerts.decisions.policy import Alert
from cronfp.scheduler.alerts.formatter import MessageFormatter

_SHARE_OF_THE_LIMIT = 0.9  # a service may add some markup, or count in its own way
_LONGEST_TITLE = 100
# These open an incident for each message, so news of a recovery would wake somebody.
_INCIDENT_SERVICES = re.compile(
    r"(betterstack|firehydrant|goalerts?|ilert|incidentio|jira|opsgenie|pagerduty|pagertree|signl4"
    r"|spike|splunk|squadcast|victorops|xmatters)://"
)
# A zero-width space after the match keeps a chat service from notifying anybody.
_MENTION = re.compile(r"@(?=(?:channel|everyone|here|all)\b)|<(?=[!@#])")


class Receiver(NamedTuple):
    """An Apprise URL: its key in the store, its name in the log, and its sender."""

    key: str
    name: str
    send: Send


def receivers_of(urls: Sequence[str], formatter: MessageFormatter) -> list[Receiver]:
    """Return a receiver for each URL.

    Raises:
        CronError: Apprise is not installed, or can't use a URL.
    """
    if not urls:
        return []
    try:
        import apprise
    except ImportError:
        raise missing_extra("--notify", "notify") from None
    logging.getLogger("apprise").disabled = True  # it logs URLs

    receivers = []
    for number, url in enumerate(dict.fromkeys(urls), 1):
        scheme = re.match(r"[A-Za-z0-9]{1,20}://", url)
        name = f"URL {number} ({scheme[0]}...)" if scheme else f"URL {number}"
        services = apprise.Apprise()
        if not services.add([url]):
            remedy = "write one of Apprise's, such as ntfys://ntfy.sh/topic or jsons://host/path"
            raise CronError(f"Apprise can't use {name}", field="notify", remedy=remedy)
        # Too short to give the URL away.
        key = sha256(url.encode(errors="surrogateescape")).hexdigest()[:8]
        receivers.append(Receiver(key, name, partial(_send, services, formatter)))
    return receivers


def _send(services: Any, formatter: MessageFormatter, alerts: Sequence[Alert]) -> None:
    from apprise import NotifyFormat, NotifyType

    url = services[0].url(privacy=True)
    if _INCIDENT_SERVICES.match(url):
        alerts = [alert for alert in alerts if not alert.is_good]
    if not alerts:
        return
    limit = int(services[0].body_maxlen * _SHARE_OF_THE_LIMIT)
    title = printable(f"cronfp on {socket.gethostname()}: {title_of(alerts)}")[
        : min(_LONGEST_TITLE, limit // 3)
    ]
    # Many services put the title into the body.
    body = formatter.body(alerts, room=limit - len(title.encode()))
    if not url.startswith("slack://"):  # for which Apprise escapes the text itself
        title, body = (_MENTION.sub("\\g<0>\u200b", text) for text in (title, body))
    kind = NotifyType.SUCCESS if all(alert.is_good for alert in alerts) else NotifyType.FAILURE
    with _targets_reached(services[0]) as reached:
        if services.notify(body, title, kind, body_format=NotifyFormat.TEXT):
            return
    if reached:
        raise PartlyDelivered("only some of its targets took the message")
    raise CronError("it did not take the message")


@contextmanager
def _targets_reached(service: Any) -> Iterator[list[object]]:
    """Collect the targets that accept a message. Apprise's result covers only the whole URL."""

    def mark_delivered(target: object, per_message: bool = False) -> None:
        if not per_message:  # that marks a side effect, such as an upload
            reached.append(target)
        type(service).mark_delivered(service, target, per_message)

    reached: list[object] = []
    service.mark_delivered = mark_delivered
    try:
        yield reached
    finally:
        del service.mark_delivered
