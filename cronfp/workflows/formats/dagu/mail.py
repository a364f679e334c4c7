"""Parse the mail keys. Settings that can't work produce a note, and don't stop the DAG."""

from collections.abc import Sequence

from cronfp.core.document import Table
from cronfp.core.errors import CronError
from cronfp.workflows.formats.dagu.problems import Problems
from cronfp.workflows.steps.workflow import Addressing, Mail, Smtp

MAIL_KEYS = ("mail_on", "smtp", "error_mail", "info_mail")


def read_mail(layers: Sequence[Table], problems: Problems) -> Mail | None:
    """Return a DAG's mail settings, taking each from the highest layer that has it."""
    if not any(key in table for table in layers for key in MAIL_KEYS):
        return None
    try:
        mail = _read(layers)
    except CronError as error:
        problems.notes.append(f"mail_on has no effect: {error.field or 'a mail key'} can't be read")
        return None
    if mail is None and ("mail_on" in layers[-1] or _asks_for_mail(layers)):
        problems.notes.append(f"mail_on has no effect: {_why_no_mail(layers)}")
    return mail


def _merged(layers: Sequence[Table], key: str) -> Table:
    merged = Table()
    for table in layers:
        merged.update(table.table(key))
    return merged


def _mail_on(layers: Sequence[Table]) -> Table:
    return next(
        (table.table("mail_on") for table in reversed(layers) if "mail_on" in table), Table()
    )


def _asks_for_mail(layers: Sequence[Table]) -> bool:
    return _mail_on(layers).flag("failure") or _mail_on(layers).flag("success")


def _why_no_mail(layers: Sequence[Table]) -> str:
    smtp = _merged(layers, "smtp")
    if not _asks_for_mail(layers):
        return "neither `failure` nor `success` is true"
    if not smtp.text("host"):
        return "`smtp.host` is not set"
    if "oauth" in smtp:
        return "`smtp.oauth` is not supported"
    key = "error_mail" if _mail_on(layers).flag("failure") else "info_mail"
    return f"`{key}.to` is not set"


def _read(layers: Sequence[Table]) -> Mail | None:
    def addressing(event: str, key: str) -> Addressing | None:
        table = _merged(layers, key)
        if not (_mail_on(layers).flag(event) and table.texts("to")):
            return None
        return Addressing(
            table.text("from") or "cronfp@localhost",
            table.texts("to"),
            table.text("prefix") or "",
            table.flag("attach_logs"),
        )

    smtp = _merged(layers, "smtp")
    addressings = (addressing("failure", "error_mail"), addressing("success", "info_mail"))
    if not smtp.text("host") or "oauth" in smtp or not any(addressings):
        return None
    return Mail(Smtp(*(smtp.text(key) or "" for key in Smtp._fields)), *addressings)
