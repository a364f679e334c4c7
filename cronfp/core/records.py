"""The record of a run, and what a scheduler needs to know of the records that came before it."""

import re
from datetime import datetime
from hashlib import sha256
from typing import Literal, NamedTuple

from cronfp.core.times.durations import MICROSECOND, ONE_SECOND
from cronfp.core.times.instants import Instant, format_time, instant

Status = Literal[
    "pending",
    "running",
    "success",
    "partial",
    "failed",
    "cancelled",
    "skipped",
    "missed",
    "interrupted",
]
Trigger = Literal["schedule", "manual", "restart", "retry", "backfill"]
Params = tuple[tuple[str, str], ...]

UNFINISHED = ("pending", "running")
FAILURES = ("failed", "partial", "interrupted")
"""The statuses of a run that was launched and went wrong."""

BAD = ("failed", "partial", "missed", "interrupted")
"""The statuses that somebody should hear of."""

LOST = "the process that ran it was lost"
SHUT_DOWN = "the scheduler was stopped"


class Run(NamedTuple):
    """What became of one fire, or of `count` that were passed over from `scheduled` to `last`.

    Each fire lies in exactly one record whose `trigger` is `schedule`. A retry or a backfill is a
    further record for the same `scheduled` time. `folder` is the path or the name that the record
    is filed under.
    """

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
    attempt: int = 1
    folder: str = ""


def started_or_due(run: Run) -> Instant:
    """When a run started or, if it has not, when it was due."""
    return instant(run.started or run.scheduled)


def dag_tag(folder_key: str, name: str) -> str:
    """The part of a run's ID that stands for its DAG. Names themselves may hold any character."""
    return sha256(f"{folder_key}\0{name}".encode(errors="surrogatepass")).hexdigest()[:16]


def run_id(tag: str, at: Instant, trigger: Trigger = "schedule") -> str:
    """The ID of a fire's record. One fire always gets one ID, so that recording it is claiming it.

    >>> from datetime import timedelta
    >>> run_id("5f3a", timedelta(seconds=1798761600))
    '1798761600-5f3a'
    """
    seconds, microseconds = divmod(at // MICROSECOND, 1_000_000)
    if microseconds or trigger != "schedule":
        return f"{seconds}-{tag}-{microseconds}-{trigger}"
    return f"{seconds}-{tag}"


def requested_id(tag: str, at: Instant, trigger: Trigger, salt: str) -> str:
    """The ID of a run that somebody asks for.

    What tells it from its fire's comes early, so that it can be cut.

    >>> from datetime import timedelta
    >>> requested_id("5f3a", timedelta(seconds=1798761600), "backfill", "09c4")
    '1798761600b09c4-5f3a'
    """
    return f"{at // ONE_SECOND}{trigger[0]}{salt}-{tag}"


def first_attempt_id(key: str) -> str:
    """The ID of the run that a retry goes back to."""
    return re.sub(r"r\d+-", "-", key, count=1)


def is_backfill(run: Run) -> bool:
    """Whether a run is a backfill, or a retry of one."""
    return re.match(r"-?\d+b", run.id) is not None


def short_id(key: str) -> str:
    """The start of an ID, which is nearly always enough among one DAG's runs."""
    return key[: key.find("-", 1)]


def attempt_id(key: str, attempt: int) -> str:
    """The ID of some attempt of a run, given that of any other."""
    first = first_attempt_id(key)
    if attempt == 1:
        return first
    return f"{short_id(first)}r{attempt}{first.removeprefix(short_id(first))}"


def next_attempt(run: Run) -> Run:
    """The record of a run's retry.

    Its ID follows from the run's, so two who ask for it get one retry.

    >>> now = datetime(2027, 1, 1)
    >>> first = Run("a", now, now, now, "failed", None, "schedule", 1, now, "1798761600-5f3a")
    >>> next_attempt(next_attempt(first)).id
    '1798761600r3-5f3a'
    """
    attempt = run.attempt + 1
    key = attempt_id(run.id, attempt)
    return Run(
        run.dag,
        run.scheduled,
        None,
        None,
        "pending",
        None,
        "retry",
        1,
        run.scheduled,
        key,
        attempt,
        run.folder,
    )


def describe_fires(first: datetime, last: datetime, count: int) -> str:
    """A run of fires in words."""
    if count > 1:
        return f"{count} fires from {format_time(first)} to {format_time(last)}"
    return f"fire of {format_time(first)}"
