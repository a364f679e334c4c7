"""The values that `DueQueue` returns. They sort by time, then name, then kind."""

from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum
from typing import NamedTuple

from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.instants import Instant


class Kind(IntEnum):
    """What a fire does to its DAG. At the same instant, a stop comes before a start."""

    STOP = 0
    RESTART = 1
    START = 2


class DueFire(NamedTuple):
    """One fire that is due. It is `in_backlog` if several fires of its DAG were due at once."""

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
