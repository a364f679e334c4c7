"""Report a comment that contradicts the schedule on its line, or on the line below it."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from cronfp.core.dags.definition import DagDefinition, with_details
from cronfp.core.dags.findings import Finding
from cronfp.core.schedules.expression import CronExpression

_LONGEST_COMMENT = 400
_WHOLE_LINE = re.compile(r"\s*(?:#+|//+|;+|--\s|/\*+|\*\s(?=[A-Za-z]{2}))(.*?)(?:\*/)?\s*$").match
_AT_THE_END = re.compile(r"\s(?:#+|//+|/\*\s)(.*?)(?:\*/)?\s*$").search
_MENTIONS_TIME = re.compile(r"(?i)\d|every|day|ly\b").search
_HAS_AN_EXPRESSION = re.compile(r"[*?] +[\d*?]|\d +\*|OnCalendar").search


def with_comments_checked(dag: DagDefinition, lines: Sequence[str]) -> DagDefinition:
    """Add a finding to a DAG for each comment in its file's lines that contradicts its schedule."""
    entries = dag.details.entries or [(dag.line or 0, dag.schedule)]
    found = [
        finding
        for line, schedule in entries
        if isinstance(schedule, CronExpression) and 0 < line <= len(lines)
        for finding in _findings_at(line - 1, schedule, lines, len(entries) > 1)
    ]
    return with_details(dag, findings=(*dag.details.findings, *found)) if found else dag


def _findings_at(
    index: int, cron: CronExpression, lines: Sequence[str], has_siblings: bool
) -> Iterator[Finding]:
    beside = _AT_THE_END(lines[index][:_LONGEST_COMMENT])
    above = _comments_above(lines, index)
    if not (beside or above):
        return
    from cronfp.audit.comments.mismatch import mismatch  # only a comment pays for the grammar

    following = "".join(lines[index + 1 : index + 2])
    is_followed = bool(_HAS_AN_EXPRESSION(following)) and not _WHOLE_LINE(following)
    if beside and (_MENTIONS_TIME(beside[1]) or not above):  # it is the more specific of the two
        finding = mismatch([beside[1]], cron, may_cover_more=has_siblings)
    else:
        finding = mismatch(above, cron, may_cover_more=has_siblings or is_followed)
    if finding:
        yield finding


def _comments_above(lines: Sequence[str], index: int) -> list[str]:
    """Return the texts of the comment lines just above a line, in order. A sentence may wrap."""
    upwards = (_WHOLE_LINE(lines[above][:_LONGEST_COMMENT]) for above in range(index - 1, -1, -1))
    texts = [found[1].strip() for found in islice(takewhile(bool, upwards), 5) if found]
    paragraph = takewhile(lambda text: any(map(str.isalpha, text)), texts)
    return list(paragraph)[::-1]
