"""One attempt at a job's fire, and what follows it: a retry, a recovery, or nothing.

Times here are microseconds since 1970, as they are stored.
"""

from datetime import UTC, datetime
from typing import Literal, NamedTuple

from cronfp.core.dags.definition import retry_wait
from cronfp.core.errors import CronError
from cronfp.core.records import Run, Status, Trigger
from cronfp.core.times.durations import MICROSECOND, format_duration
from cronfp.core.times.instants import Instant, time_at
from cronfp.core.times.zones import zone_of
from cronfp.jobs.decisions.policies import Policies

MOST_LOSSES = 3
LEASE_EXPIRED = "its worker was lost, or froze for longer than its lease"


class Attempt(NamedTuple):
    """A row of the table of runs.

    `available_at` is when a pending attempt may start, or when a running one's lease expires. It is
    None once the attempt has ended. `failures` and `losses` count the fire's earlier attempts that
    raised, and that lost their worker.
    """

    name: str
    task: str
    kwargs: str
    policies: str
    scheduled: int
    zone: str
    trigger: Trigger = "schedule"
    status: Status = "pending"
    available_at: int | None = None
    number: int = 1
    failures: int = 0
    losses: int = 0
    is_requested: bool = False  # by `run_now`, so that a pause does not hold it
    is_exclusive: bool = True  # it must not run beside another attempt of its job
    recovers: bool = True
    may_be_last: bool = False  # its job's schedule ends, so the job may have to be removed
    fires: int = 1  # a missed or skipped range stands for this many, up to `last`
    last: int | None = None
    started: int | None = None
    finished: int | None = None
    reason: str | None = None
    id: int | None = None

    def ended(self, status: Status, reason: str | None, at: int) -> "Attempt":
        """Return its final record."""
        return self._replace(status=status, reason=reason, finished=at, available_at=None)

    def as_run(self) -> Run:
        """Return its public record."""
        try:
            zone = zone_of(self.zone)
        except CronError:  # that only changes how its times are shown
            zone = UTC

        def time_of(number: int) -> datetime:
            return time_at(Instant(microseconds=number), zone)

        has_run = self.started is not None and self.finished is not None
        return Run(
            self.name,
            time_of(self.scheduled),
            None if self.started is None else time_of(self.started),
            time_of(self.finished or 0) if has_run else None,
            self.status,
            self.reason,
            self.trigger,
            self.fires,
            time_of(self.last or self.scheduled),
            str(self.id),
            self.number,
        )


class Result(NamedTuple):
    """How a call ended. It is `interrupted` if its worker shut down first."""

    status: Literal["success", "failed", "interrupted"]
    reason: str | None = None
    traceback: str | None = None


class Settled(NamedTuple):
    """An attempt's final record, and the attempt that follows it."""

    record: Attempt
    following: Attempt | None = None
    traceback: str | None = None


def after_result(
    attempt: Attempt, result: Result, policies: Policies, at: int, now: int
) -> Settled:
    """Settle an attempt that ended `at` some time. `now` is on the database's clock."""
    record = attempt.ended(result.status, result.reason, at)
    following = None
    if result.status == "interrupted" and attempt.recovers:
        following = _next(attempt, now)
    elif result.status == "failed":
        failures = attempt.failures + 1
        if (wait := retry_wait(policies.dag, failures)) is not None:
            following = _next(attempt, now + wait // MICROSECOND)._replace(failures=failures)
    return Settled(record, following, result.traceback)


def after_loss(attempt: Attempt, at: int, now: int) -> Settled:
    """Settle an attempt whose lease has expired.

    >>> lost = Attempt("a", "task:a", "{}", "{}", 0, "UTC", status="running", losses=1)
    >>> record, following, _ = after_loss(lost, 5, 5)
    >>> record.status, following.number, after_loss(following, 9, 9).record.status
    ('interrupted', 2, 'failed')
    """
    losses = attempt.losses + 1
    if losses >= MOST_LOSSES:
        return Settled(attempt.ended("failed", f"it lost its worker {losses} times", at))
    following = _next(attempt, now)._replace(losses=losses) if attempt.recovers else None
    return Settled(attempt.ended("interrupted", LEASE_EXPIRED, at), following)


def _next(attempt: Attempt, available_at: int) -> Attempt:
    return attempt._replace(
        trigger="retry",
        status="pending",
        available_at=available_at,
        number=attempt.number + 1,
        started=None,
        id=None,
    )


def as_expired(attempt: Attempt, policies: Policies, at: int) -> Attempt | None:
    """Return the record of a fire that is too late to start, or None if it may start."""
    if attempt.number > 1 or policies.expires is None:
        return None
    if at - attempt.scheduled <= policies.expires // MICROSECOND:
        return None
    reason = f"it could not start within {format_duration(policies.expires)}"
    return attempt._replace(started=None).ended("missed", reason, at)


class Finish(NamedTuple):
    """An attempt whose call has ended, with its result and the time."""

    attempt: Attempt
    result: Result
    at: int
