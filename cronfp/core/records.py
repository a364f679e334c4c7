"""`Run`, the record of what became of a fire, and the IDs of such records."""

import re
from collections.abc import Sequence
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
"""The statuses that an operator should know about."""

LOST = "the process that ran it was lost"
SHUT_DOWN = "the scheduler was stopped"

# A requested run's ID has its trigger's first letter, but an `r` there starts an attempt's number.
_LETTERS = {"restart": "u", "retry": "s"}


class Run(NamedTuple):
    """The record of what became of one fire.

    Missed fires share one record, which stands for `count` fires from `scheduled` to `last`. Each
    fire is in exactly one record whose `trigger` is `schedule`. A retry or a backfill is a further
    record with the same `scheduled` time. `folder` is the path or the name that the record is
    stored under.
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
    """Return when a run started or, if it has not, when it was due."""
    return instant(run.started or run.scheduled)


def dag_tag(folder_key: str, name: str) -> str:
    """Return the part of a run's ID that identifies its DAG.

    It is a hash, as a name may hold any character.
    """
    return sha256(f"{folder_key}\0{name}".encode(errors="surrogatepass")).hexdigest()[:16]


def run_id(tag: str, at: Instant, trigger: Trigger = "schedule") -> str:
    """Return the ID of a fire's record.

    A fire always gets the same ID, so storing it claims the fire.

    >>> from datetime import timedelta
    >>> run_id("5f3a", timedelta(seconds=1798761600))
    '1798761600-5f3a'
    """
    return tag.join(id_template(at, trigger))


def id_template(at: Instant, trigger: Trigger = "schedule") -> tuple[str, str]:
    """Return what comes before and after the DAG's tag, in the ID of any fire at an instant."""
    seconds, microseconds = divmod(at // MICROSECOND, 1_000_000)
    if microseconds or trigger != "schedule":
        return f"{seconds}-", f"-{microseconds}-{trigger}"
    return f"{seconds}-", ""


def requested_id(tag: str, at: Instant, trigger: Trigger, salt: str) -> str:
    """Return the ID of a run that a person requested.

    The random `salt` comes early, so that a prefix of the ID is still unique.

    >>> from datetime import timedelta
    >>> requested_id("5f3a", timedelta(seconds=1798761600), "backfill", "09c4")
    '1798761600b09c4-5f3a'
    """
    return f"{at // ONE_SECOND}{_LETTERS.get(trigger, trigger[0])}{salt}-{tag}"


def first_attempt_id(key: str) -> str:
    """Return the ID of a run's first attempt, given that of any attempt."""
    return re.sub(r"r\d+-", "-", key, count=1)


def is_backfill(run: Run) -> bool:
    """Return whether a run is a backfill, or a retry of one."""
    return re.match(r"-?\d+b", run.id) is not None


def is_from_start(run: Run) -> bool:
    """Return whether a run was requested with `retry --from-start`, or is a retry of such a run."""
    return re.match(r"-?\d+s", run.id) is not None


def since_last_start_over(runs_of_fire: Sequence[Run]) -> list[Run]:
    """Drop the records of a fire that came before its latest `retry --from-start`.

    A request that was dropped before it started does not count.
    """
    seen: set[str] = set()
    first = 0
    for index, run in enumerate(runs_of_fire):
        is_new = first_attempt_id(run.id) not in seen
        if is_new and is_from_start(run) and (run.started or run.status in UNFINISHED):
            first = index
            seen.add(first_attempt_id(run.id))
    return list(runs_of_fire[first:])


def short_id(key: str) -> str:
    """Return the start of an ID, which is nearly always enough among one DAG's runs."""
    return key[: key.find("-", 1)]


def attempt_id(key: str, attempt: int) -> str:
    """Return the ID of some attempt of a run, given that of any other."""
    first = first_attempt_id(key)
    if attempt == 1:
        return first
    return f"{short_id(first)}r{attempt}{first.removeprefix(short_id(first))}"


def next_attempt(run: Run) -> Run:
    """Return the pending record of a run's retry.

    Its ID is derived from the run's, so two requests for a retry produce only one.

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
    """Describe one fire, or a range of `count` fires."""
    if count > 1:
        return f"{count} fires from {format_time(first)} to {format_time(last)}"
    return f"fire of {format_time(first)}"
