"""The table of the forms of schedule, which `dumps` and `loads` both follow.

As data, a schedule is one source followed by some steps. A step is a method of `Schedule`.
"""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from cronfp.core.algebra.event_data import calendar_from
from cronfp.core.algebra.union import any_of
from cronfp.core.errors import CronError
from cronfp.core.schedules.parse import parse_schedule
from cronfp.core.schedules.rrule.recurrence import rrule
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.simple import at, interval

VERSION = 1
"""The version of the data format. Adding a form does not change it."""


class ArgumentKind(Enum):
    """The type of an argument in the data."""

    TEXT = auto()
    NUMBER = auto()
    TIME = auto()
    CALENDAR = auto()
    KEY = auto()
    """Text, which by default is the name of the DAG."""


class Argument(NamedTuple):
    """An argument of a step. If the data has a lone value, that is the first argument."""

    name: str
    kind: ArgumentKind
    is_needed: bool = False


def needed(name: str, kind: ArgumentKind) -> Argument:
    """Return an argument that has no default."""
    return Argument(name, kind, is_needed=True)


STEPS: dict[str, list[Argument]] = {
    "except_on": [needed("dates", ArgumentKind.CALENDAR)],
    "roll": [
        Argument("holidays", ArgumentKind.CALENDAR),
        Argument("to", ArgumentKind.TEXT),
        Argument("weekend", ArgumentKind.TEXT),
    ],
    "every": [
        needed("n", ArgumentKind.NUMBER),
        needed("since", ArgumentKind.TIME),
        Argument("per", ArgumentKind.TEXT),
    ],
    "first": [needed("n", ArgumentKind.NUMBER), needed("since", ArgumentKind.TIME)],
    "during": [Argument("start", ArgumentKind.TIME), Argument("end", ArgumentKind.TIME)],
    "nth": [needed("n", ArgumentKind.NUMBER), Argument("per", ArgumentKind.TEXT)],
    "shift": [needed("by", ArgumentKind.TEXT)],
    "jitter": [needed("within", ArgumentKind.TEXT), Argument("key", ArgumentKind.KEY)],
}

EXCEPT = "except"
ONLY = "only"
"""The two steps that are operators, `-` and `&`. Each takes a schedule."""


class SourceForm(NamedTuple):
    """A function that makes a schedule of a text, and the keywords that it takes besides `tz`."""

    make: Callable[..., Schedule]
    options: tuple[str, ...] = ()


ANY = "any"
"""The one source that takes a list of schedules."""

EVENTS = "events"
ICS = "ics"
"""A calendar: as its times, or as the name of its file, which only a DAG file may give."""

DATES_OF = "dates_of"
"""The dates of a schedule, as days off."""


def _no_files(path: str, **_: object) -> Schedule:
    raise CronError("only a DAG file can name a calendar file", remedy="use load_calendar")


SOURCES = {
    "cron": SourceForm(parse_schedule, ("dialect", "dst", "key", "since")),
    "at": SourceForm(at),
    "interval": SourceForm(interval, ("since",)),
    "rrule": SourceForm(rrule, ("since",)),
    ANY: SourceForm(any_of, ("dialect",)),  # each part is stored with any zone that it has
    EVENTS: SourceForm(calendar_from),
    ICS: SourceForm(_no_files, ("summary",)),
}

SOURCE_KEYS = tuple(
    dict.fromkeys(
        [*SOURCES, "tz", "then", *(key for each in SOURCES.values() for key in each.options)]
    )
)
"""Every key that the map of some schedule may have."""
