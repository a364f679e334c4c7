"""Send alerts by SMTP, as Dagu's `mail_on` does, to the addresses in a DAG or in `base.yaml`."""

import logging
import smtplib
import socket
import ssl
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from itertools import islice
from typing import NamedTuple

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.errors import CronError, printable
from cronfp.infra.log import log_line
from cronfp.scheduler.alerts.decisions.messages import title_of
from cronfp.scheduler.alerts.decisions.policy import Alert
from cronfp.scheduler.alerts.formatter import MessageFormatter
from cronfp.workflows.formats.definitions import workflow_of
from cronfp.workflows.host import host_environment
from cronfp.workflows.loaders.files import tail_of
from cronfp.workflows.runner.scope import dag_scope
from cronfp.workflows.steps.variables import expand
from cronfp.workflows.steps.workflow import Addressing, Smtp

_TIMEOUT = 30
_LONGEST_BODY = 100_000
_ATTACHED_TAIL = 1024 * 1024
_MOST_ATTACHED = 20
_IMPLICIT_TLS = "465"
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_DAGU_WORDS = {"success": "succeeded", "partial": "partially_succeeded"}


class Mailbox(NamedTuple):
    """A mail server and addresses, with variables filled in.

    Alerts for one mailbox share messages.
    """

    server: Smtp
    addressing: Addressing


def mailbox_of(dag: DagDefinition, addressing: Addressing) -> Mailbox:
    """Fill in a DAG's mail settings from its own variables and the host's."""
    workflow = workflow_of(dag)
    assert workflow and workflow.mail and dag.path
    settings = workflow.mail.server
    host = host_environment()
    workflow = workflow._replace(required=())
    scope = dag_scope(workflow, host, dag.path.parent, {"context.dag.name": dag.name}).over(host)

    def filled(text: str) -> str:
        return printable(expand(text, scope))

    server = Smtp(*(expand(text, scope) for text in settings))
    to = tuple(map(filled, addressing.to))
    return Mailbox(
        server,
        Addressing(
            filled(addressing.sender), to, filled(addressing.prefix), addressing.attach_logs
        ),
    )


def send_mail(mailbox: Mailbox, formatter: MessageFormatter, alerts: Sequence[Alert]) -> None:
    """Send one message. It counts as delivered if the server accepts any recipient."""
    message = _message(mailbox.addressing, formatter, alerts)
    with _connect(mailbox.server) as smtp:
        _secure(smtp, mailbox.server)
        try:
            refused = smtp.send_message(message)
        except smtplib.SMTPRecipientsRefused as error:
            raise CronError(_refusals(error.recipients)) from None
    if refused:
        log_line(logging.WARNING, f"an alert did not reach everybody: {_refusals(refused)}")


def _message(
    addressing: Addressing, formatter: MessageFormatter, alerts: Sequence[Alert]
) -> EmailMessage:
    first = alerts[0]
    if len(alerts) > 1:
        title = title_of(alerts)
    else:
        title = f"{first.subject} ({_DAGU_WORDS.get(first.state, first.state)})"
    message = EmailMessage()
    message["From"] = addressing.sender
    message["To"] = ", ".join(addressing.to)
    message["Subject"] = _as_text(printable(f"{addressing.prefix} {title}".strip()))
    message["Date"] = formatdate()
    message["Message-ID"] = make_msgid(domain=socket.gethostname())
    message.set_content(formatter.body(alerts, _LONGEST_BODY))
    if addressing.attach_logs:
        for log in islice(
            (log for alert in alerts for log in formatter.log_files(alert)), _MOST_ATTACHED
        ):
            with suppress(OSError):
                text = tail_of(log, _ATTACHED_TAIL).decode(errors="replace")
                message.add_attachment(text, filename=f"{log.name}.txt")
    return message


def _as_text(subject: str) -> str:
    """Break up `=?...?=`, which a mail reader would decode, perhaps into a line break."""
    return subject.replace("=?", "= ?")


def _connect(server: Smtp) -> smtplib.SMTP:
    port = int(server.port or 25)
    if server.port == _IMPLICIT_TLS:
        return smtplib.SMTP_SSL(
            server.host, port, "localhost", timeout=_TIMEOUT, context=ssl.create_default_context()
        )
    return smtplib.SMTP(server.host, port, "localhost", timeout=_TIMEOUT)


def _secure(smtp: smtplib.SMTP, server: Smtp) -> None:
    """Start TLS if the server offers it, and log in.

    A password is only sent to a server with a valid certificate, or to localhost.
    """
    has_login = bool(server.username or server.password)
    smtp.ehlo_or_helo_if_needed()
    if smtp.has_extn("starttls"):
        smtp.starttls(context=ssl.create_default_context() if has_login else _any_certificate())
    elif has_login and server.port != _IMPLICIT_TLS and server.host not in _THIS_MACHINE:
        raise CronError("the server offers no STARTTLS, so the password was not sent")
    if has_login:
        smtp.login(server.username, server.password)


def _any_certificate() -> ssl.SSLContext:
    """Return a TLS context that accepts any certificate.

    A relay that needs no login usually has a self-signed one, and would accept plain text anyway.
    """
    context = ssl.create_default_context()
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    return context


def _refusals(refused: Mapping[str, tuple[int, bytes]]) -> str:
    return "the server refused " + ", ".join(
        f"{address} ({code})" for address, (code, _) in refused.items()
    )
