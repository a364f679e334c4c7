"""Parse the lines of one recurrence: its start, its length, its rules and its dates."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from cronfp.core.errors import CronError, did_you_mean, quote
from cronfp.core.schedules.rrule.parts import Rule, read_rule, read_time
from cronfp.core.times.durations import ONE_DAY, to_timedelta
from cronfp.core.times.instants import instant, shift
from cronfp.core.times.zones import zone_of

LONGEST_TEXT = 100_000
LINE_NAMES = ("DTSTART", "DTEND", "DURATION", "RRULE", "RDATE", "EXDATE", "EXRULE")
_MOST_RULES = 10
_ZERO = timedelta(0)

# Where a line starts, however the text was indented, or joined by a space or a spelled-out \n.
_START_OF_A_LINE = re.compile(rf"(?:\s|\\n)(?=(?:{'|'.join(LINE_NAMES)})[:;])", re.IGNORECASE)
_FOLD = re.compile(r"\n[ \t]")
_LINE = re.compile(r"""([A-Za-z-]+)((?:;[A-Za-z-]+=(?:"[^"]*"|[^";:]*))*):(.*)""")
_PARAMETER = re.compile(r""";([A-Za-z-]+)=(?:"([^"]*)"|([^";:]*))""")

FindZone = Callable[[str], tzinfo]


class Line(NamedTuple):
    """One line, such as `DTSTART;TZID=UTC:20270105T090000`. Its names are in capitals."""

    name: str
    parameters: Mapping[str, str]
    value: str


class EventLength(NamedTuple):
    """How long an event lasts: some time by the wall clock, and then some real time."""

    wall: timedelta = _ZERO
    real: timedelta = _ZERO

    def end_of(self, start: datetime) -> datetime:
        """Return the end of the occurrence that starts at a time."""
        room = datetime.max.replace(tzinfo=start.tzinfo) - start
        return shift(start + min(self.wall, room), self.real)


NO_LENGTH = EventLength()


@dataclass
class Event:
    """What the lines say. A time is aware if its line has a zone, and a date is a whole day."""

    start: date | datetime | None = None
    end: date | datetime | EventLength | None = None
    is_all_day: bool = False
    rules: list[Rule] = field(default_factory=list)
    added: list[date | datetime] = field(default_factory=list)
    periods: list[tuple[datetime, EventLength]] = field(default_factory=list)
    """Added times that have a length of their own."""
    removed: list[date | datetime] = field(default_factory=list)

    def length_from(self, start: datetime) -> EventLength:
        """Return its length. An all-day event lasts for at least its day."""
        length = NO_LENGTH if self.end is None else _length(start, self.end)
        return EventLength(ONE_DAY) if self.is_all_day and length == NO_LENGTH else length


def _length(start: datetime, end: date | datetime | EventLength) -> EventLength:
    if isinstance(end, EventLength):
        return end
    if not isinstance(end, datetime):
        end = datetime.combine(end, time())
    if end.tzinfo is None or start.tzinfo is None or end.tzinfo == start.tzinfo:
        length = EventLength(wall=end.replace(tzinfo=None) - start.replace(tzinfo=None))
    else:
        length = EventLength(real=instant(end) - instant(start))
    if length.wall + length.real < _ZERO:
        raise CronError("the event ends before it starts", field="DTEND")
    return length


def read_event(text: str) -> Event:
    """Parse a bare rule, or some lines that are not inside a calendar."""
    if len(text) > LONGEST_TEXT:
        raise CronError(f"the rule has {len(text):,} characters; the limit is {LONGEST_TEXT:,}")
    event = Event()
    for line in map(_read_line, _unfolded(text)):
        if line.name not in LINE_NAMES:
            remedy = did_you_mean(line.name, LINE_NAMES)
            others = f"the lines are {', '.join(LINE_NAMES[:-1])}"
            raise CronError(f"unknown line {quote(line.name)}", remedy=remedy or others)
        add_line(event, line, zone_by_name)
    return event


def add_line(event: Event, line: Line, find_zone: FindZone) -> None:
    """Add what one line says to an event. An error's `field` names the line, or a rule's part."""
    try:
        _add_line(event, line, find_zone)
    except CronError as error:
        error.field = error.field if line.name == "RRULE" and error.field else line.name
        raise


def _add_line(event: Event, line: Line, find_zone: FindZone) -> None:
    def time_of(text: str) -> date | datetime:
        return read_value(text, line, find_zone)

    items = [item for item in line.value.split(",") if item.strip()]
    match line.name:
        case "DTSTART":
            if event.start is not None:
                raise CronError("it is given twice", remedy="read one event at a time")
            event.start = time_of(line.value)
            is_a_date = not isinstance(event.start, datetime)
            event.is_all_day = is_a_date and line.parameters.get("VALUE", "").upper() == "DATE"
        case "DTEND":
            event.end = time_of(line.value)
        case "DURATION":
            event.end = event.end or _read_duration(line.value)
        case "RRULE":
            if len(event.rules) == _MOST_RULES:
                raise CronError(f"there are more than {_MOST_RULES}", remedy="join some with |")
            event.rules.append(read_rule(line.value))
        case "RDATE":
            for item in items:
                _add_date_or_period(event, item, time_of)
        case "EXDATE":
            event.removed += map(time_of, items)
        case "EXRULE":
            remedy = "read it as a rule of its own, and subtract that with -"
            raise CronError("RFC 5545 has dropped it", remedy=remedy)


def _add_date_or_period(event: Event, text: str, time_of: Callable[[str], date | datetime]) -> None:
    first, _, last = text.partition("/")
    start = time_of(first)
    if last and isinstance(start, datetime):
        end = _read_duration(last) if "P" in last.upper() else time_of(last)
        event.periods.append((start, _length(start, end)))
    else:
        event.added.append(start)


def _read_duration(text: str) -> EventLength:
    """Parse a length such as `P1DT2H`. Its days follow the wall clock, and its hours don't."""
    days, _, hours = text.strip().upper().removeprefix("+").partition("T")
    if not days.startswith("P"):
        raise CronError(f"{quote(text)} is not a positive length", remedy="write it like PT1H30M")
    wall, real = (
        to_timedelta(part, "DURATION", _ZERO) if re.search("[1-9]", part) else _ZERO
        for part in (days, f"PT{hours}")
    )
    return EventLength(wall, real)


def _unfolded(text: str) -> list[str]:
    plain = "\n".join(text.removeprefix("\ufeff").splitlines())
    lines = (
        line for piece in _START_OF_A_LINE.split(plain) for line in _FOLD.sub("", piece).split("\n")
    )
    return [line.strip() for line in lines if line.strip()]


def _read_line(text: str) -> Line:
    found = _LINE.fullmatch(text)
    if not found and re.match("[A-Za-z-]+=", text):
        return Line("RRULE", {}, text)
    if not found:
        remedy = "write lines like DTSTART:20270105T090000 and RRULE:FREQ=WEEKLY"
        raise CronError(f"cannot read the line {quote(text)}", remedy=remedy)
    pairs = _PARAMETER.findall(found[2])
    parameters = {name.upper(): quoted or bare for name, quoted, bare in pairs}
    return Line(found[1].upper(), parameters, found[3])


def read_value(text: str, line: Line, find_zone: FindZone) -> date | datetime:
    """Parse one date or time of a line, in the line's zone if it names one."""
    when = read_time(text.strip())
    if isinstance(when, datetime) and when.tzinfo is None and "TZID" in line.parameters:
        return when.replace(tzinfo=find_zone(line.parameters["TZID"]))
    return when


def zone_by_name(name: str) -> tzinfo:
    """Look up a `TZID` that no calendar defines. Outlook writes Windows's names for zones."""
    if " " in name:
        from tzlocal.windows_tz import win_tz

        return zone_of(win_tz.get(name, name))
    return zone_of(name)
