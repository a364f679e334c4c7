"""What the agenda hands out. Both kinds sort by instant, then name, then what they ask for."""

from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum
from typing import NamedTuple

from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.instants import Instant


class Kind(IntEnum):
    """What a schedule asks for. At one instant, a DAG stops before it starts."""

    STOP = 0
    RESTART = 1
    START = 2


class DueFire(NamedTuple):
    """One fire that has come. It is `in_backlog` if several of its DAG's were found at once."""

    at: Instant
    name: str
    kind: Kind
    time: datetime
    in_backlog: bool = False


class Missed(NamedTuple):
    """`total` fires of a schedule, from `time` to `last`, that are too late to act on."""

    at: Instant
    name: str
    kind: Kind
    time: datetime
    last: datetime
    total: int
    schedule: Schedule


@dataclass(slots=True)
class ScheduleFailed:
    """Report that the DAG's schedule raised, and will not fire again."""

    name: str
    error: Exception
