"""Convert a job and its progress to the values of a row, and back. Nothing is pickled."""

import json
from contextlib import suppress
from datetime import datetime
from itertools import pairwise
from typing import Any, NamedTuple

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.due.catchup import DagVersion, missed_between
from cronfp.core.due.fires import Missed
from cronfp.core.due.sharing import Progress, changed, next_fire_of
from cronfp.core.errors import CronError, quote
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.simple import At
from cronfp.core.times.directions import FORWARDS
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant, instant, shift, time_at, to_datetime
from cronfp.core.times.zones import zone_of
from cronfp.infra.shared.rows import (
    cached_loads,
    new_revision,
    progress_data,
    read_progress,
    reading_a_row,
    to_number,
)
from cronfp.jobs.decisions.attempts import Attempt
from cronfp.jobs.decisions.policies import Policies, read_policies

FORMAT_VERSION = 1


class Job(NamedTuple):
    """A stored job. `next_fire` is None while it is paused, or if it will not fire again."""

    name: str
    schedule: Schedule
    kwargs: dict[str, Any]
    paused: bool
    next_fire: datetime | None


class JobRow(NamedTuple):
    """A row of the table of jobs.

    `task` is from `task_key`. `zone` is for a schedule that has none. `policies` override those of
    the task. `revision` changes whenever the job is set. `declared_at` is when a worker last
    confirmed that it declares the job just so.
    """

    name: str
    task: str
    schedule: str
    zone: str
    kwargs: str
    policies: str
    progress: str = "{}"
    watermark: int = 0
    next_fire: int | None = None
    paused: bool = False
    has_ended: bool = False  # it is removed once its last attempt has finished
    declared_at: int | None = None
    revision: str = ""
    format_version: int = FORMAT_VERSION

    def has_the_same_definition(self, other: "JobRow") -> bool:
        """Return whether two rows differ at most in their progress."""
        return self[:6] == other[:6]


class StoredJob(NamedTuple):
    """A row that has been read. Its `policies` include the defaults of its task."""

    row: JobRow
    dag: DagDefinition
    policies: Policies
    progress: Progress

    def template(self, available_at: int | None) -> Attempt:
        """Return a pending attempt of this job, whose time is yet to be filled in."""
        row = self.row
        return Attempt(
            row.name,
            row.task,
            row.kwargs,
            row.policies,
            scheduled=0,
            zone=row.zone,
            available_at=available_at,
            is_exclusive=self.dag.overlap_policy != "allow",
            recovers=self.policies.recover,
            may_be_last=self.row.has_ended or self.schedule._is_finite(FORWARDS),
        )

    @property
    def schedule(self) -> Schedule:
        """Return its schedule."""
        assert self.dag.schedule is not None
        return self.dag.schedule

    def as_job(self) -> Job:
        """Return its public value."""
        row = self.row
        zone = zone_of(self.schedule.tz or row.zone)
        next_fire = (
            None if row.next_fire is None else time_at(Instant(microseconds=row.next_fire), zone)
        )
        return Job(row.name, self.schedule, json.loads(row.kwargs), row.paused, next_fire)


def read_job(row: JobRow, defaults: str) -> StoredJob:
    """Read a row. `defaults` are the policies of its task, as far as they are known here.

    Raises:
        CronError: The row is corrupt, or a newer cronfp wrote it.
    """
    check_format(row)
    with reading_a_row():
        dag, policies = definition_of(row, defaults)
        json.loads(row.kwargs).keys()
        return StoredJob(row, dag, policies, read_progress(row.name, row.progress, dag, None))


def check_format(row: JobRow) -> None:
    """Refuse a row that a newer cronfp wrote."""
    if row.format_version != FORMAT_VERSION:
        problem = f"its row has format {row.format_version}, and this cronfp reads {FORMAT_VERSION}"
        raise CronError(problem, field=quote(row.name), remedy="upgrade cronfp")


def definition_of(row: JobRow, defaults: str) -> tuple[DagDefinition, Policies]:
    """Return a row's job as a DAG, and all its policies."""
    policies = read_policies(defaults, row.policies)
    return policies.as_dag(row.name, cached_loads(row.schedule)), policies


def with_progress(row: JobRow, progress: Progress) -> JobRow:
    """Return a copy of a row with new progress, and the next fire that follows from it.

    Raises:
        CronError: The search for the next fire gave up.
    """
    next_fire = next_fire_of(progress)
    return row._replace(
        progress=json.dumps(progress_data(progress)),
        watermark=to_number(instant(progress.versions[-1].since)),
        next_fire=None if row.paused or next_fire is None else to_number(next_fire),
        # A declared job keeps its row, or the next worker to start would run it again.
        has_ended=next_fire is None and row.declared_at is None,
    )


def as_set(wanted: JobRow, old: JobRow | None, defaults: str, now: datetime) -> JobRow:
    """Return the row after a job is added or replaced. It keeps any pause and progress."""
    progress = None
    if old:
        check_format(old)
        with suppress(CronError):  # an unreadable row is simply overwritten
            progress = read_job(old, defaults).progress
    if old and is_moved_one_off(old, wanted):
        progress = None  # a one-off that is moved must not fire at its old time too
    dag, _ = definition_of(wanted, defaults)
    row = wanted._replace(revision=new_revision(), paused=bool(old and old.paused))
    return with_progress(row, changed(progress, dag, to_datetime(now, zone_of(wanted.zone))))


def is_moved_one_off(old: JobRow, new: JobRow) -> bool:
    """Return whether a job that was to fire once has been given another schedule."""
    with suppress(CronError):
        return old.schedule != new.schedule and isinstance(cached_loads(old.schedule), At)
    return False


def as_resumed(job: StoredJob, now: datetime) -> tuple[JobRow, list[Missed]]:
    """Return the row after a pause has ended, and the fires of that pause. A one-off still runs."""
    row = job.row._replace(paused=False)
    if isinstance(job.schedule, At):
        return with_progress(row, job.progress), []
    since = job.progress.versions[-1].since
    resumed = DagVersion(to_datetime(max(now, since, key=instant), since.tzinfo), job.dag)
    skipped = []
    for version, following in pairwise([*job.progress.versions, resumed]):
        if version.schedule:
            end = shift(following.since, MICROSECOND)
            skipped += missed_between(row.name, version.schedule, version.since, end)
    return with_progress(row, job.progress._replace(versions=(resumed,))), skipped
