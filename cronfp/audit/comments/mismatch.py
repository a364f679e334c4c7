"""Word the finding for one comment and one expression."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from cronfp.audit.comments.contradictions import Comparison
from cronfp.audit.comments.statements import statement_in
from cronfp.core.convert.convert import convert
from cronfp.core.dags.findings import Finding
from cronfp.core.english.fields import describe_values
from cronfp.core.errors import CronError, quote
from cronfp.core.phrases.meaning.clauses import Context
from cronfp.core.phrases.meaning.schedules import sentence_schedule
from cronfp.core.phrases.parts import TIME_KEYS, Clock, Parts
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.times.units import HOUR, MINUTE


def mismatch(comment: Sequence[str], cron: CronExpression, may_cover_more: bool) -> Finding | None:
    """Return the finding if a comment's last line certainly contradicts an expression."""
    text = " ".join(comment)
    statement = statement_in(text)
    if statement is None or statement.end <= len(text) - len(comment[-1]):
        return None
    if statement.parts.keys() & {"any_of", "start", "moments"}:
        return None
    meant = _described(statement.parts, cron)
    if not Comparison(statement.parts, meant, cron, may_cover_more).is_a_contradiction():
        return None
    message = f"The comment says {quote(statement.text)}, but {quote(cron.text)} fires"
    return Finding(
        "comment-mismatch", f"{message} {describe_values(cron._values)}.", _remedy(meant, cron)
    )


def _described(parts: Parts, cron: CronExpression) -> CronExpression | None:
    """Return the expression that a statement describes. With no time, it keeps the old one."""
    if not parts.keys() & TIME_KEYS:
        parts = parts | Parts(times=(Clock(cron.hour[0] * HOUR + cron.minute[0] * MINUTE, True),))
    with suppress(CronError):
        schedule = sentence_schedule(parts, Context())
        if isinstance(schedule, CronExpression):
            return schedule
    return None


def _remedy(meant: CronExpression | None, cron: CronExpression) -> str:
    with suppress(ValueError):  # the dialect can't say it, or needs several texts
        if meant:
            [text] = convert(replace(meant, tz=cron._values.zone), cron.dialect)
            return f"If the comment is right, write {quote(text)}. Otherwise correct the comment."
    return "Correct the schedule or the comment."
