"""Find the schedules of unknown systems: the values of keys with `schedule` or `cron` in them.

A key such as `on_calendar`, as Chef, Puppet and Nix have, holds a systemd calendar event.

What such a system accepts is unknown, so a doubtful value is a finding and never an error.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, tzinfo
from pathlib import Path
from typing import NamedTuple

from cronfp.audit.formats.found import TEMPLATED, Unread
from cronfp.core.cron.classic import MACROS
from cronfp.core.dags.definition import DagDefinition
from cronfp.core.dags.file_details import FileDetails
from cronfp.core.dags.findings import Finding
from cronfp.core.errors import CronError, printable, quote
from cronfp.core.schedules.parse import cron_parse, parse_schedule
from cronfp.core.schedules.schedule import Schedule

_LONGEST_LOOK_BACK = 200

_KEY = re.compile(
    r"""
    (?P<end> (?:schedule|cron|on_?calendar) [\w.-]{0,60} ) ["'\]]{0,2}
    (?: [ \t]* : [ \t]* [a-z][\w.,|\[\] ]{0,40} =    # with a type, as in `schedule: str =`
      | [ \t]* (?: := | \?= | => | = | : )
      | (?P<space> [ \t]+ ) (?=["'])                 # as in `--schedule "..."`
    )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_START_OF_A_KEY = re.compile(r"[\w.-]{0,60}\Z")
_IN_A_COMMENT = re.compile(r"^\s*(?:;|--\s|/?\*\s)|(?:^|\s)(?:#|//)|<!--|`\Z")

_QUOTED = r"""[rf]? (?P<mark>["']) (?P<quoted>[^"'\n]{1,200}) (?P=mark)"""
_BARE = r"""(?P<bare> (?: (?!\s\#|,\s|\s?[}\]][,\s]*$) [^"'\n] ){1,200} )"""
_GAP = r"(?: \s | \#[^\n]*\n ){0,400}?"
_FLAGS = re.VERBOSE | re.MULTILINE

_LONE_VALUE = re.compile(
    rf"\s{{0,200}} (?:&\w+[ ])? {_QUOTED} | [ \t]* (?:[>|]-?\s+)? {_BARE}", _FLAGS
)
_OPENING = re.compile(r"\s{0,200}\[")
_IN_BRACKETS = re.compile(rf",? {_GAP} {_QUOTED}", _FLAGS)
_AFTER_A_DASH = re.compile(rf"{_GAP} ^[ \t]* -[ ]+ (?: {_QUOTED} | {_BARE} )", _FLAGS)

_AWS = re.compile(r"(?:cron|rate)\([\d*][^()]*\)")
_FIELDS = re.compile(r"(?:(?:CRON_)?TZ=\S+ )?(?P<fields>[\d*?H][\d*,/()-]*(?: [\w*?,/#()-]+){4,6})")
_NUMBERS = re.compile(r"\d+(?: \d+)*|\d+(?: \* \d+)+")  # a list of them, or their product
_TEMPLATE = re.compile(r"\{\{|[$#]\{|<%")
_DATE_OR_TIME = re.compile(r"[\w*,./~: +-]*[\d*][:-][\d*][\w*,./~: +-]*")
_PLACEHOLDER = re.compile(r"[{$%]")


class _Value(NamedTuple):
    key: str
    text: str
    start: int


def keyed_schedules(text: str, path: Path, tz: tzinfo) -> Iterator[DagDefinition | Unread]:
    """Yield the literal schedules in any text, and the places where a template fills one in.

    >>> text = 'dag = DAG("etl", schedule="0 4 * * *")'
    >>> [(dag.name, str(dag.schedule)) for dag in keyed_schedules(text, Path("etl.py"), UTC)]
    [('1: schedule', '0 4 * * *')]
    """
    line = 1
    counted_to = 0
    for value in _values(text):
        if value.start < counted_to:
            continue  # a key within a value that has been read
        line += text.count("\n", counted_to, value.start)
        counted_to = value.start
        if (
            _is_a_calendar_event(value)
            if _is_on_calendar(value.key)
            else _is_a_schedule(value.text)
        ):
            yield _dag(value, path, line, tz)
        elif reason := _why_unread(value):
            yield Unread(path, line, reason)


def _values(text: str) -> Iterator[_Value]:
    for found in _KEY.finditer(text):
        look_back = text[max(0, found.start() - _LONGEST_LOOK_BACK) : found.start()]
        _, _, before = look_back.rpartition("\n")
        lead, *_ = _START_OF_A_KEY.split(before, maxsplit=1)
        key = before.removeprefix(lead) + found["end"]
        is_prose = found["space"] and not (key.startswith("--") or _is_on_calendar(key))
        if is_prose or _IN_A_COMMENT.search(lead):
            continue
        for item in _items(text, found.end()):
            group = "quoted" if item["quoted"] else "bare"
            yield _Value(key, " ".join(item[group].split()), item.start(group))


def _items(text: str, start: int) -> Iterator[re.Match[str]]:
    """Yield the value at a position, or each of its items if it is a list."""
    if opening := _OPENING.match(text, start):
        yield from _in_a_row(_IN_BRACKETS, text, opening.end())
    elif _AFTER_A_DASH.match(text, start):
        yield from _in_a_row(_AFTER_A_DASH, text, start)
    elif lone := _LONE_VALUE.match(text, start):
        yield lone


def _in_a_row(pattern: re.Pattern[str], text: str, start: int) -> Iterator[re.Match[str]]:
    while found := pattern.match(text, start):
        yield found
        start = found.end()


def _count_of_fields(text: str) -> int:
    """Count the fields of a text. Return 0 if it doesn't look like a cron expression."""
    found = _FIELDS.fullmatch(text)
    if not found or _NUMBERS.fullmatch(text):
        return 0
    fields = found["fields"].split()
    has_words = any(re.search("[A-Za-z]{2}", field) for field in fields[:2])
    return 0 if has_words else len(fields)


def _is_on_calendar(key: str) -> bool:
    return key.lower().endswith(("oncalendar", "on_calendar"))


def _is_a_calendar_event(value: _Value) -> bool:
    """Return whether a value is a calendar event, or a mistyped one, and not some code."""
    with suppress(CronError):
        return bool(cron_parse(value.text, dialect="systemd"))
    return bool(_DATE_OR_TIME.fullmatch(value.text))


def _is_a_schedule(text: str) -> bool:
    if _PLACEHOLDER.search(text):
        return False
    return text in MACROS or bool(_AWS.fullmatch(text)) or _count_of_fields(text) == 5


def _why_unread(value: _Value) -> str | None:
    if _count_of_fields(value.text) > 5:
        return "with more than five fields, its meaning depends on the system"
    names_a_schedule = value.key.lower().endswith(("schedule", "cron", "calendar"))
    is_a_template = names_a_schedule and _TEMPLATE.match(value.text)
    has_times = " * " in value.text or _is_on_calendar(value.key)
    is_partly_one = has_times and _PLACEHOLDER.search(value.text)
    return TEMPLATED if is_a_template or is_partly_one else None


def _dag(value: _Value, path: Path, line: int, tz: tzinfo) -> DagDefinition:
    name = printable(f"{line}: {value.key}")
    schedule = None
    findings = []
    try:
        schedule = _schedule(value, tz)
    except CronError as error:
        cause = f"{error.field}: {error.problem}" if error.field else error.problem
        message = f"{quote(value.text)} can't be read: {cause}."
        findings.append(Finding("invalid", message, "Check it with the system that runs it."))
    return DagDefinition(
        name,
        schedule,
        path,
        overlap_policy="allow",
        details=FileDetails(findings=tuple(findings), line=line),
    )


def _schedule(value: _Value, tz: tzinfo) -> Schedule:
    if _is_on_calendar(value.key):
        return cron_parse(value.text, tz=tz, dialect="systemd")
    if _AWS.fullmatch(value.text):
        return parse_schedule(value.text, tz=UTC, dialect="aws")
    return cron_parse(value.text, tz=tz, dialect="vixie", key=value.key)
