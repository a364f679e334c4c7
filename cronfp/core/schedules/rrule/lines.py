"""Parse the lines of one recurrence: its start, its rules and its dates."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, tzinfo
from typing import NamedTuple

from cronfp.core.errors import CronError, did_you_mean, quote
from cronfp.core.schedules.rrule.parts import Rule, read_rule, read_time
from cronfp.core.times.zones import zone_of

LONGEST_TEXT = 100_000
_MOST_RULES = 10
_READ = ("DTSTART", "RRULE", "RDATE", "EXDATE")
_IGNORED = ("DTEND", "DURATION")

# Where a line starts, however the text was indented, or joined by a space or a spelled-out \n.
_START_OF_A_LINE = re.compile(
    r"(?:\s|\\n)(?=(?:DTSTART|DTEND|RRULE|EXRULE|RDATE|EXDATE|BEGIN|END)[:;])",
    re.IGNORECASE,
)
_FOLD = re.compile(r"\n[ \t]")
_LINE = re.compile(r"""([A-Za-z-]+)((?:;[A-Za-z-]+=(?:"[^"]*"|[^";:]*))*):(.*)""")
_PARAMETER = re.compile(r""";([A-Za-z-]+)=(?:"([^"]*)"|([^";:]*))""")


class _Line(NamedTuple):
    name: str
    parameters: dict[str, str]
    value: str


@dataclass
class Event:
    """What the lines say. A time is aware if its line has a zone, and a date is a whole day."""

    start: date | datetime | None = None
    is_all_day: bool = False
    rules: list[Rule] = field(default_factory=list)
    added: list[date | datetime] = field(default_factory=list)
    removed: list[date | datetime] = field(default_factory=list)


def read_event(text: str) -> Event:
    """Parse a bare rule, some lines, or a calendar that has one event."""
    if len(text) > LONGEST_TEXT:
        raise CronError(f"the rule has {len(text):,} characters; the limit is {LONGEST_TEXT:,}")
    event = Event()
    for line in _of_the_event(map(_read_line, _unfolded(text))):
        try:
            _add_line(event, line)
        except CronError as error:
            error.field = error.field if line.name == "RRULE" and error.field else line.name
            raise
    return event


def _add_line(event: Event, line: _Line) -> None:
    match line.name:
        case "DTSTART":
            if event.start is not None:
                raise CronError("it is given twice", remedy="read one event at a time")
            event.start = _read_value(line.value, line)
            event.is_all_day = line.parameters.get("VALUE", "").upper() == "DATE"
        case "RRULE":
            if len(event.rules) == _MOST_RULES:
                raise CronError(f"there are more than {_MOST_RULES}", remedy="join some with |")
            event.rules.append(read_rule(line.value))
        case "RDATE":
            starts = (period.partition("/")[0] for period in line.value.split(","))
            event.added += (_read_value(start, line) for start in starts)
        case "EXDATE":
            event.removed += (_read_value(item, line) for item in line.value.split(","))


def _unfolded(text: str) -> list[str]:
    plain = "\n".join(text.removeprefix("\ufeff").splitlines())
    lines = (
        line for piece in _START_OF_A_LINE.split(plain) for line in _FOLD.sub("", piece).split("\n")
    )
    return [line.strip() for line in lines if line.strip()]


def _read_line(text: str) -> _Line:
    found = _LINE.fullmatch(text)
    if not found and re.match("[A-Za-z]+=", text):
        return _Line("RRULE", {}, text)
    if not found:
        remedy = "write lines like DTSTART:20270105T090000 and RRULE:FREQ=WEEKLY"
        raise CronError(f"cannot read the line {quote(text)}", remedy=remedy)
    pairs = _PARAMETER.findall(found[2])
    parameters = {name.upper(): quoted or bare for name, quoted, bare in pairs}
    return _Line(found[1].upper(), parameters, found[3])


def _of_the_event(lines: Iterable[_Line]) -> Iterator[_Line]:
    """Yield the event's lines, skipping the starts and rules of zone definitions."""
    components: list[str] = []
    for line in lines:
        if line.name == "BEGIN":
            components.append(line.value.upper())
        elif line.name == "END":
            del components[-1:]
        elif "VTIMEZONE" in components:
            continue
        elif line.name in _READ:
            yield line
        elif line.name == "EXRULE":
            remedy = "read it as a rule of its own, and subtract that with -"
            raise CronError("RFC 5545 has dropped it", field=line.name, remedy=remedy)
        elif not components and line.name not in _IGNORED:
            remedy = did_you_mean(line.name, _READ) or f"the lines are {', '.join(_READ)}"
            raise CronError(f"unknown line {quote(line.name)}", remedy=remedy)


def _read_value(text: str, line: _Line) -> date | datetime:
    time = read_time(text.strip())
    if isinstance(time, datetime) and time.tzinfo is None and "TZID" in line.parameters:
        return time.replace(tzinfo=_zone(line.parameters["TZID"]))
    return time


def _zone(name: str) -> tzinfo:
    """Look up a `TZID`. Outlook writes Windows's names for zones."""
    if " " in name:
        from tzlocal.windows_tz import win_tz

        return zone_of(win_tz.get(name, name))
    return zone_of(name)
