"""The record of a run, and what a scheduler needs to know of the records that came before it."""

from datetime import datetime
from hashlib import sha256
from typing import Literal, NamedTuple

from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.instants import Instant

Status = Literal["pending", "running", "success", "failed", "cancelled", "skipped", "missed", "interrupted"]
Trigger = Literal["schedule", "manual", "restart"]

UNFINISHED = ("pending", "running")

# Reasons that the store gives on taking over, and that the machine or the simulator gives too.
CRASHED, REMOVED = "the scheduler ended while it ran", "the DAG was removed"
SUSPENDED = "the DAG is suspended"


class Run(NamedTuple):
    """What became of one fire or, when `status` is `missed`, of `count` fires from `scheduled` to `last`."""

    dag: str
    scheduled: datetime
    started: datetime | None
    finished: datetime | None
    status: Status
    reason: str | None
    trigger: Trigger
    count: int  # type: ignore[assignment]  # the field hides tuple.count
    last: datetime
    id: str


class History(NamedTuple):
    """A DAG's past. Its fires are accounted for `through` an instant, and in the later `claimed` stretches.

    If its schedule has been `edited` since, `schedule` is the one that was in force, where that is known.
    """

    through: Instant
    claimed: tuple[tuple[Instant, Instant], ...] = ()
    pending: tuple[Run, ...] = ()
    edited: bool = False
    schedule: Schedule | None = None


def dag_tag(folder: str, name: str) -> str:
    """The part of a run's ID that stands for its DAG. Names themselves may hold any character."""
    return sha256(f"{folder}\0{name}".encode(errors="surrogatepass")).hexdigest()[:16]


def run_id(tag: str, at: Instant, trigger: Trigger = "schedule") -> str:
    """The ID of a fire's record. One fire always gets one ID, so that recording it is claiming it.

    >>> from datetime import timedelta
    >>> run_id("5f3a", timedelta(seconds=1798761600))
    '1798761600-5f3a'
    """
    plain = f"{at.days * 86400 + at.seconds}-{tag}"
    return f"{plain}-{at.microseconds}-{trigger}" if at.microseconds or trigger != "schedule" else plain
