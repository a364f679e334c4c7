"""Split a calendar's text into components, each with the lines that matter for its times.

`icalendar` unfolds and parses the lines. Its `Calendar.from_ical` is not used, because that keeps
the zones of every file in one cache by name, so one file's zones would change another's times.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from cronfp.core.errors import CronError, missing_extra, quote
from cronfp.core.schedules.rrule.lines import LINE_NAMES, Line

_OTHER_NAMES = "BEGIN END UID SUMMARY STATUS SEQUENCE RECURRENCE-ID X-WR-TIMEZONE"
_NAMES = {*LINE_NAMES, *_OTHER_NAMES.split(), "TZID", "TZOFFSETFROM", "TZOFFSETTO"}
_NAME = re.compile(r"[A-Za-z0-9_-]*")
_DEEPEST = 10


@dataclass
class Component:
    """What lies between `BEGIN:NAME` and `END:NAME`."""

    name: str
    lines: list[Line] = field(default_factory=list)
    children: list["Component"] = field(default_factory=list)
    error: CronError | None = None
    """Why one of its lines could not be parsed."""

    def line(self, name: str) -> Line | None:
        """Return its first line with some name."""
        return next((line for line in self.lines if line.name == name), None)

    def text(self, name: str) -> str:
        """Return the value of its first line with some name, or "" if it has none."""
        line = self.line(name)
        return line.value.strip() if line else ""

    def all_named(self, name: str) -> Iterator["Component"]:
        """Yield the components inside it that have some name, at any depth."""
        for child in self.children:
            if child.name == name:
                yield child
            else:
                yield from child.all_named(name)


def read_components(text: str) -> Component:
    """Return a component that holds all those of a text.

    Raises:
        CronError: The text is not a calendar, or is cut short.
    """
    try:
        from icalendar.parser import Contentlines
    except ImportError:
        raise missing_extra("reading a calendar", "calendar") from None
    open_components = [Component("")]
    for content in Contentlines.from_ical(text):  # type: ignore[no-untyped-call]
        if _name_of(content) not in _NAMES:
            continue
        try:
            name, parameters, value = content.parts()
        except ValueError:
            open_components[-1].error = CronError(f"cannot read the line {quote(str(content))}")
            continue
        texts = {key: str(given) for key, given in parameters.items()}
        _add(Line(name.upper(), texts, value), open_components)
    root, *unclosed = open_components
    if unclosed:
        problem = f"{quote('END:' + unclosed[-1].name)} is missing"
        raise CronError(problem, remedy="the file may be cut short; export it again")
    if not any(child.name in ("VCALENDAR", "VEVENT") for child in root.children):
        remedy = "it must be UTF-8 text with BEGIN:VCALENDAR on a line of its own"
        raise CronError("this is not a calendar", remedy=remedy)
    return root


def _name_of(line: str) -> str:
    found = _NAME.match(line)
    return found[0].upper() if found else ""


def _add(line: Line, open_components: list[Component]) -> None:
    current = open_components[-1]
    name = line.value.strip().upper()
    if line.name == "BEGIN":
        if len(open_components) > _DEEPEST or current.name == name:
            raise CronError(f"{quote('END:' + current.name)} is missing")
        current.children.append(Component(name))
        open_components.append(current.children[-1])
    elif line.name == "END":
        may_lose_events = name != current.name and {name, current.name} & {"VEVENT", "VCALENDAR"}
        if may_lose_events or len(open_components) == 1:
            raise CronError(f"{quote('END:' + name)} has no BEGIN that matches it")
        open_components.pop()
    else:
        current.lines.append(line)
