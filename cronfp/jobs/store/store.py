"""The transactions behind the methods of `Jobs`."""

import logging
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import datetime

import sqlalchemy as sql

from cronfp.core.due.sharing import is_ahead
from cronfp.core.errors import CronError, quote
from cronfp.core.times.instants import instant
from cronfp.infra.clock import Clock, clock_time, is_real
from cronfp.infra.log import log_line
from cronfp.infra.shared.database import Database, split_table_name
from cronfp.infra.shared.rows import can_store, to_number
from cronfp.jobs.decisions.admission import record_of
from cronfp.jobs.decisions.attempts import Attempt
from cronfp.jobs.decisions.tasks import Task
from cronfp.jobs.store.job_rows import (
    JobRow,
    StoredJob,
    as_resumed,
    as_set,
    is_moved_one_off,
    read_job,
)
from cronfp.jobs.store.job_table import JobTable
from cronfp.jobs.store.run_table import RunTable
from cronfp.jobs.store.tables import define_jobs, define_runs

_OLDEST_SQLITE = (3, 35)  # the first with RETURNING


class JobStore:
    """The two tables in a database. `tasks` are this process's functions, by their keys."""

    def __init__(
        self,
        database: str | sql.URL | sql.Engine,
        table: str,
        clock: Clock,
        tasks: Mapping[str, Task],
    ) -> None:
        schema, name = split_table_name(table)
        self.metadata = sql.MetaData(schema)
        jobs = define_jobs(name, self.metadata)
        runs = define_runs(f"{name}_runs", self.metadata)
        self.database = Database(database, self.metadata)
        if not self.database.is_postgres and sqlite3.sqlite_version_info < _OLDEST_SQLITE:
            problem = (
                f"Jobs needs SQLite 3.35 or later, and this Python has {sqlite3.sqlite_version}"
            )
            raise CronError(problem, remedy="use PostgreSQL, or another Python")
        self.jobs = JobTable(self.database, jobs, runs)
        self.runs = RunTable(self.database, runs)
        self.clock = clock
        self.tasks = tasks

    def at(self) -> int:
        """Return the time on this process's clock, which fires and records follow."""
        return to_number(instant(clock_time(self.clock)))

    def now(self, db: sql.Connection | None) -> int:
        """Return the time on the clock that leases and waits follow: the database's, or a fake."""
        return to_number(self.database.now(db)) if is_real(self.clock) else self.at()

    def defaults_of(self, task_key: str) -> str:
        """Return a task's default policies, or none if this process doesn't have it."""
        task = self.tasks.get(task_key)
        return task.policies if task else "{}"

    def read(self, row: JobRow) -> StoredJob:
        """Read a job's row. An error names the job."""
        try:
            return read_job(row, self.defaults_of(row.task))
        except CronError as error:
            error.field = quote(row.name)
            raise

    def put(self, wanted: JobRow, connection: object = None) -> None:
        """Add or replace a job, in a caller's transaction or in one of its own."""
        database = self.database
        with database.transaction() if connection is None else database.joining(connection) as db:
            self.put_within(db, wanted)

    def put_within(self, db: sql.Connection, wanted: JobRow) -> None:
        """Add or replace a job. Setting it to what it already is changes nothing."""
        self.database.check_clock(self.clock, db)
        now = clock_time(self.clock)
        defaults = self.defaults_of(wanted.task)
        fresh = as_set(wanted, None, defaults, now)
        while not self.jobs.insert_if_new(db, fresh):
            if old := self.jobs.lock(db, wanted.name):  # otherwise it has just been removed
                self._replace(db, old, wanted, now)
                return
        if fresh.has_ended:
            self.jobs.delete(db, fresh.name)
            raise _never_fires()

    def _replace(self, db: sql.Connection, old: JobRow, wanted: JobRow, now: datetime) -> None:
        with suppress(CronError):  # an unreadable row is repaired by setting it again
            if old.has_the_same_definition(wanted) and not is_ahead(self.read(old).progress, now):
                return
        new = as_set(wanted, old, self.defaults_of(wanted.task), now)
        if new.has_ended and old.schedule != new.schedule:
            raise _never_fires()
        self.jobs.replace(db, new)
        if is_moved_one_off(old, new):
            self.runs.cancel_pending(db, new.name, "the job was moved to another time", self.at())
        else:
            self.runs.redefine_pending(db, new)

    def add_if_missing(self, declared: Sequence[JobRow]) -> None:
        """Add the declared jobs that are not stored yet. Only a worker changes the others."""
        with self.database.connection() as db:
            stored = self.jobs.named(db, [row.name for row in declared])
        for row in declared:
            if row.name not in stored:
                self.put(row)

    def get(self, name: str) -> StoredJob | None:
        """Return a job, if there is one with that name."""
        row = self.database.read(lambda db: self.jobs.named(db, [name]).get(name))
        return self.read(row) if row else None

    def starting_with(self, prefix: str) -> list[StoredJob]:
        """Return the jobs whose names have a prefix. An unreadable one is logged and left out."""
        jobs = []
        for row in self.database.read(lambda db: self.jobs.starting_with(db, prefix)):
            try:
                jobs.append(self.read(row))
            except CronError as error:
                log_line(logging.ERROR, error.summary)
        return jobs

    def remove(self, name: str) -> bool:
        """Delete a job, and cancel its pending attempts. Return False if there was none."""
        with self.database.transaction() as db:
            if self.jobs.lock(db, name, wholly=True) is None:
                return False
            self.jobs.delete(db, name)
            self.runs.cancel_pending(db, name, "the job was removed", self.at())
        return True

    def pause(self, name: str) -> None:
        """Stop a job's fires, and hold its pending attempts."""
        with self.database.transaction() as db:
            row = self._lock(db, name)
            self.jobs.save_progress(db, [row._replace(paused=True, next_fire=None)])
            self.runs.hold_pending(db, name)

    def resume(self, name: str) -> None:
        """End a job's pause, and record the fires of the pause as skipped."""
        with self.database.transaction() as db:
            self.database.check_clock(self.clock, db)
            job = self.read(self._lock(db, name))
            if not job.row.paused:
                return
            row, skipped = as_resumed(job, clock_time(self.clock))
            self.jobs.save_progress(db, [row])
            records = (record_of(job.template(None), fires) for fires in skipped)
            self.runs.insert(
                db, [each.ended("skipped", "the job was paused", self.at()) for each in records]
            )
            self.runs.release_pending(db, name)
            self.jobs.delete_ended(db, [name])

    def run_now(self, name: str) -> Attempt:
        """Add a pending attempt for now, whatever the job's schedule or pause."""
        with self.database.transaction() as db:
            template = self.read(self._lock(db, name)).template(available_at=self.now(db))
            attempt = template._replace(scheduled=self.at(), trigger="manual", is_requested=True)
            return self.runs.add(db, attempt)

    def _lock(self, db: sql.Connection, name: str) -> JobRow:
        row = self.jobs.lock(db, name, wholly=True) if can_store(name) else None
        if row is None:
            raise CronError(f"there is no job {quote(name)}", remedy="jobs.list() lists them")
        return row


def _never_fires() -> CronError:
    return CronError("it has no fire from now on", field="schedule", remedy="check its dates")
