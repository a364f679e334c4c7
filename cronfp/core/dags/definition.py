"""`DagDefinition`, a named job with its schedule and policies, and `Due`, one of its fires."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from os import PathLike
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from cronfp.core.algebra.union import union
from cronfp.core.dags.file_details import FileDetails
from cronfp.core.errors import CronError, quote
from cronfp.core.schedules.anchors import in_zone_of
from cronfp.core.schedules.parse import parse_schedule
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.simple import At
from cronfp.core.times.durations import LONGEST_DURATION, Duration, to_timedelta
from cronfp.core.times.instants import Instant, instant, to_datetime

Schedules = Schedule | str | Sequence[Schedule | str] | None
OverlapPolicy = Literal["skip", "all", "latest", "allow"]
_OVERLAP_POLICIES = get_args(OverlapPolicy)
RETENTION_DAYS = 30
_ZERO = timedelta(0)
_NO_DETAILS = FileDetails()


@dataclass(frozen=True, init=False, repr=False)
class DagDefinition:
    """A named job: when it runs, and what to do when its runs overlap or fail.

    Each schedule may be given as text, a `Schedule`, a list of those, or None. It is stored as one
    `Schedule` or None. A failed run is tried `retries` more times. The wait before a retry starts
    at `retry_wait`, and grows by the factor `retry_backoff` up to `retry_max_wait`.

    A definition is immutable. Only the loaders pass `details`.

    Raises:
        CronError: The name is empty, a schedule or a duration can't be read, or a policy is out of
            range.

    >>> DagDefinition("backup", "0 3 * * *", catchup_window="6h")
    DagDefinition(name='backup', schedule=cron_parse('0 3 * * *'))
    """

    name: str
    schedule: Schedule | None = field(hash=False)
    path: Path | None
    catchup_window: timedelta | None
    overlap_policy: OverlapPolicy
    skip_if_successful: bool
    suspended: bool
    stop_schedule: Schedule | None = field(hash=False)
    restart_schedule: Schedule | None = field(hash=False)
    restart_wait: timedelta
    queue: str | None
    timeout: timedelta | None
    retries: int
    retry_wait: timedelta
    retry_backoff: float
    retry_max_wait: timedelta | None
    hist_retention_days: int
    details: FileDetails = _NO_DETAILS

    def __init__(
        self,
        name: str,
        schedule: Schedules,
        path: str | PathLike[str] | None = None,
        *,
        catchup_window: Duration | None = None,
        overlap_policy: OverlapPolicy = "skip",
        skip_if_successful: bool = False,
        suspended: bool = False,
        stop_schedule: Schedules = None,
        restart_schedule: Schedules = None,
        restart_wait: Duration = _ZERO,
        queue: str | None = None,
        timeout: Duration | None = None,
        retries: int = 0,
        retry_wait: Duration = _ZERO,
        retry_backoff: float = 1,
        retry_max_wait: Duration | None = None,
        hist_retention_days: int = RETENTION_DAYS,
        details: FileDetails = _NO_DETAILS,
    ) -> None:
        _check_name(name, "name")
        if queue is not None:
            _check_name(queue, "queue")
        if overlap_policy not in _OVERLAP_POLICIES:
            problem = f"unknown policy {quote(overlap_policy)}"
            raise CronError(
                problem, field="overlap_policy", remedy="write skip, all, latest or allow"
            )
        if not isinstance(retries, int) or retries < 0:
            raise CronError(
                f"{quote(retries)} is not a number of retries",
                field="retries",
                remedy="give 0 or more",
            )
        if not isinstance(retry_backoff, int | float) or not 1 <= retry_backoff <= 1e9:
            raise CronError(
                f"{quote(retry_backoff)} is not a factor",
                field="retry_backoff",
                remedy="give 1 or more",
            )
        vars(self).update(  # the class is frozen, so plain assignment is refused
            name=name,
            schedule=_joined(schedule, name),
            path=path if path is None or isinstance(path, Path) else Path(path),
            catchup_window=_optional_duration(catchup_window, "catchup_window"),
            overlap_policy=overlap_policy,
            skip_if_successful=skip_if_successful,
            suspended=suspended,
            stop_schedule=_joined(stop_schedule, name),
            restart_schedule=_joined(restart_schedule, name),
            restart_wait=to_timedelta(restart_wait, "restart_wait", least=_ZERO),
            queue=queue,
            timeout=_optional_duration(timeout, "timeout"),
            retries=retries,
            retry_wait=to_timedelta(retry_wait, "retry_wait", least=_ZERO),
            retry_backoff=retry_backoff,
            retry_max_wait=_optional_duration(retry_max_wait, "retry_max_wait"),
            hist_retention_days=hist_retention_days,
            details=details,
        )

    @property
    def is_bounded(self) -> bool:
        """Return whether a timeout or a schedule ends a run that hangs.

        A timeout does not count while the run waits for one of Dagu's workers.
        """
        delegation = self.details.delegation
        waits_for_a_worker = delegation is not None and delegation.is_for_a_worker
        return any(
            [self.timeout and not waits_for_a_worker, self.stop_schedule, self.restart_schedule]
        )

    @property
    def workflow(self) -> object:
        """Return the steps that `run_dag` runs, or None if the DAG has none that cronfp can run."""
        return self.details.workflow

    @property
    def invalid(self) -> str | None:
        """Return the mistake in the DAG's steps, if there is one."""
        return self.details.invalid

    @property
    def unsupported(self) -> str | None:
        """Return what the DAG needs that only Dagu can do, if anything."""
        return self.details.unsupported

    @property
    def line(self) -> int | None:
        """Return the line of the DAG's file on which its schedule is written."""
        return self.details.line

    def __lt__(self, other: DagDefinition) -> bool:
        return self.name < other.name

    def __repr__(self) -> str:
        return f"DagDefinition(name={self.name!r}, schedule={self.schedule!r})"


def with_details(dag: DagDefinition, **changes: Any) -> DagDefinition:
    """Return a copy of a DAG with some fields of its `details` changed."""
    return replace(dag, details=replace(dag.details, **changes))


def with_command(text: str, command: str | None) -> str:
    """Add a crontab job's command to a line about it, because its name says little."""
    return f"{text} [{command}]" if command else text


def _check_name(name: str, field: str) -> None:
    # Lone surrogates can't be stored.
    if not (isinstance(name, str) and name) or re.search("[\\ud800-\\udfff]", name):
        raise CronError(f"{quote(name)} is not a name", field=field, remedy="pass some text")


def _optional_duration(length: Duration | None, field: str) -> timedelta | None:
    return None if length is None else to_timedelta(length, field)


def _joined(schedules: Schedules, key: str) -> Schedule | None:
    if schedules is None or isinstance(schedules, Schedule):
        return schedules
    if isinstance(schedules, str) or not isinstance(schedules, Sequence):
        return parse_schedule(schedules, key=key)
    parts = list(filter(None, (_joined(entry, key) for entry in schedules)))
    return union(*parts) if parts else None


class Due(NamedTuple):
    """A DAG, and the time at which it is due."""

    dag: DagDefinition
    time: datetime


DagOrSchedule = Schedules | DagDefinition
"""A value in a mapping of DAGs."""

Dags = Iterable[DagDefinition] | Mapping[str, DagOrSchedule]


def named_dag(name: str, given: DagOrSchedule) -> DagDefinition:
    """Return the DAG that one item of a mapping of DAGs stands for."""
    if isinstance(given, DagDefinition):
        return given if given.name == name else replace(given, name=name)
    return DagDefinition(name, given)


def definitions(dags: Dags) -> list[DagDefinition]:
    """Convert any `dags` argument to a list of definitions, in order of name.

    Raises:
        CronError: An item is not a DAG, or two have the same name.
    """
    if isinstance(dags, Mapping):
        dags = [named_dag(name, given) for name, given in dags.items()]
    by_name: dict[str, DagDefinition] = {}
    for dag in [dags] if isinstance(dags, str | PathLike | DagDefinition | Schedule) else dags:
        if not isinstance(dag, DagDefinition):
            remedy = "pass DagDefinitions, as load_dags returns, or a mapping of name to schedule"
            raise CronError(f"{quote(dag)} is not a DAG", remedy=remedy)
        if dag.name in by_name:
            raise CronError(f"two DAGs are named {quote(dag.name)}", remedy="rename one of them")
        by_name[dag.name] = dag
    return [by_name[name] for name in sorted(by_name)]


def active(dags: Dags) -> list[tuple[DagDefinition, Schedule]]:
    """Return each DAG that has a schedule and is not suspended, with that schedule."""
    return [
        (dag, dag.schedule)
        for dag in definitions(dags)
        if dag.schedule is not None and not dag.suspended
    ]


def folder_of(dags: Iterable[DagDefinition]) -> str:
    """Return the folder that all the DAGs came from, or "" if they share none."""
    folders = {str(dag.path.parent) if dag.path else "" for dag in dags}
    return folders.pop() if len(folders) == 1 else ""


DagList = Dags | DagDefinition
"""One DAG or many, for the functions that also accept a single schedule."""


def listed_dags(dags: DagList) -> list[DagDefinition]:
    """Convert one DAG or many to a list of definitions."""
    if not isinstance(dags, Iterable | DagDefinition):
        raise CronError(
            f"{quote(dags)} is neither a schedule nor some DAGs",
            remedy="pass text such as '0 9 * * *'",
        )
    return definitions([dags] if isinstance(dags, DagDefinition) else dags)


def retry_wait(dag: DagDefinition, attempt: int) -> timedelta | None:
    """Return the wait after a failed attempt, or None if the DAG's policy allows no retry.

    >>> policy = {"retries": 3, "retry_wait": "1m", "retry_backoff": 2, "retry_max_wait": "3m"}
    >>> dag = DagDefinition("a", None, **policy)
    >>> print(*(retry_wait(dag, attempt) for attempt in (1, 2, 3, 4)))
    0:01:00 0:02:00 0:03:00 None
    """
    if attempt > dag.retries:
        return None
    seconds = dag.retry_wait.total_seconds() * dag.retry_backoff ** min(attempt - 1, 30)
    longest = dag.retry_max_wait or LONGEST_DURATION
    return timedelta(seconds=min(seconds, longest.total_seconds()))


def overdue_one_off(schedule: Schedule | None, now: datetime) -> Instant | None:
    """Return the time of a schedule that is made by `at`, if that time has come."""
    if not isinstance(schedule, At):
        return None
    fire = instant(in_zone_of(to_datetime(now, schedule.tz), schedule.anchor))
    return fire if fire <= instant(now) else None
