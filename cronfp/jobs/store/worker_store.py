"""The transactions of a worker. Each may raise `DatabaseUnavailable`, and is safe to repeat."""

import json
import logging
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from operator import attrgetter
from typing import Any, NamedTuple

import sqlalchemy as sql
from toolz import groupby

from cronfp.core.dags.definition import RETENTION_DAYS
from cronfp.core.due.fires import DueFire, Missed
from cronfp.core.due.sharing import WORST_SKEW, Progress, corrected, take_all
from cronfp.core.errors import CronError
from cronfp.core.times.durations import MICROSECOND, ONE_SECOND
from cronfp.core.times.instants import instant
from cronfp.infra.clock import clock_time
from cronfp.infra.log import log, log_line, log_run, log_schedule_failure
from cronfp.infra.shared.errors import DatabaseUnavailable, WrongClock
from cronfp.infra.shared.rows import progress_data, to_number
from cronfp.jobs.decisions.admission import admit
from cronfp.jobs.decisions.attempts import (
    Attempt,
    Finish,
    Settled,
    after_loss,
    after_result,
    as_expired,
)
from cronfp.jobs.decisions.policies import Policies, read_policies
from cronfp.jobs.store.job_rows import JobRow, StoredJob, with_progress
from cronfp.jobs.store.run_table import HELD
from cronfp.jobs.store.store import JobStore

_ROWS_AT_ONCE = 200
_LONGEST_BATCH = 0.5  # seconds, so that slow schedules don't delay the renewal of leases
_RETENTION = timedelta(days=RETENTION_DAYS)
_DECLARATION_LIFE = 30 * ONE_SECOND
"""How long a stored declaration holds against a different one, after it was last confirmed."""


class Upcoming(NamedTuple):
    """How long it is until a fire is due, an attempt may start, and a lease expires.

    Each is None if there is none within the time that was asked about.
    """

    fire: timedelta | None
    start: timedelta | None
    expiry: timedelta | None


class WorkerStore:
    """One worker's use of the tables. It only claims the jobs whose tasks it has."""

    def __init__(self, store: JobStore, lease: timedelta) -> None:
        self._store = store
        self._database = store.database
        self._jobs = store.jobs
        self._runs = store.runs
        self._lease = lease // MICROSECOND
        self._unreadable: set[str] = set()  # the revisions of the rows to leave alone
        next_fire = store.jobs.table.c.next_fire
        available_at = store.runs.table.c.available_at
        self._upcoming = sql.select(
            _soonest(next_fire, "fire_limit", store.jobs.is_ours()),
            _soonest(available_at, "limit", store.runs.may_start()),
            _soonest(available_at, "limit", store.runs.is_leased()),
        )

    def _ours(self) -> dict[str, Any]:
        return {"tasks": list(self._store.tasks), "unreadable": list(self._unreadable)}

    def policies_of(self, attempt: Attempt) -> Policies:
        """Return an attempt's policies. If its row is corrupt, they are those of its task."""
        defaults = self._store.defaults_of(attempt.task)
        try:
            return read_policies(defaults, attempt.policies)
        except (ValueError, TypeError, AttributeError):
            return read_policies(defaults)

    def upcoming(self, within: timedelta) -> Upcoming:
        """Find out what there is to do within some time. This writes nothing."""
        # On SQLite, a transaction would take the write lock.
        database = self._database
        with database.transaction() if database.is_postgres else database.connection() as db:
            database.check_clock(self._store.clock, db)
            at = self._store.at()
            now = self._store.now(db)
            limits = {
                "fire_limit": at + within // MICROSECOND,
                "limit": now + within // MICROSECOND,
            }
            fire, start, expiry = db.execute(self._upcoming, limits | self._ours()).one()
        return Upcoming(_between(at, fire), _between(now, start), _between(now, expiry))

    # Due fire -> run row

    def enqueue(self, now: datetime) -> bool:
        """Advance some due jobs and add their attempts. Return False if there were none."""
        at = to_number(instant(now))
        deadline = time.monotonic() + _LONGEST_BATCH
        advanced: list[JobRow] = []
        new: list[Attempt] = []
        with self._database.transaction() as db:
            rows = self._jobs.lock_due(db, at, _ROWS_AT_ONCE, self._ours())
            unfinished = groupby(
                attrgetter("name"), self._runs.unfinished(db, [row.name for row in rows])
            )
            available_at = self._store.now(db)
            for job in self._readable(rows):
                row, due = _take_due(job, now)
                template = job._replace(row=row).template(available_at)
                admission = admit(template, due, unfinished.get(row.name, ()), job.policies, at)
                advanced.append(row)
                new += admission.new
                self._runs.end(db, [Settled(each) for each in admission.replaced], "pending")
                if time.monotonic() > deadline:
                    break
            self._jobs.save_progress(db, advanced)
            self._runs.insert(db, sorted(new, key=attrgetter("scheduled", "name")))
            not_run = [each for each in new if each.status != "pending"]
            self._jobs.delete_ended(db, {each.name for each in not_run if each.may_be_last})
        _log(not_run)
        return bool(rows)

    def _readable(self, rows: Sequence[JobRow]) -> Iterator[StoredJob]:
        for row in rows:
            try:
                yield self._store.read(row)
            except CronError as error:
                self._unreadable.add(row.revision)
                log_line(logging.ERROR, f"skipping the job {error.summary}")

    # Lease, and finish or retry

    def finish_and_lease(self, finishes: Sequence[Finish], limit: int) -> list[Attempt]:
        """Record some results, and lease up to `limit` attempts for the slots that they free."""
        with self._database.transaction() as db:
            now = self._store.now(db)
            endings = [
                after_result(attempt, result, self.policies_of(attempt), at, now)
                for attempt, result, at in finishes
            ]
            endings = self._settle(db, endings)
            leased = []
            if limit:
                tasks = list(self._store.tasks)
                leased = self._runs.lease(
                    db, tasks, limit, now, self._store.at(), now + self._lease
                )
            checked = [
                as_expired(each, self.policies_of(each), each.started or 0) or each
                for each in leased
            ]
            expired = [Settled(each) for each in checked if each.status == "missed"]
            self._settle(db, expired)
        _log(each.record for each in (*endings, *expired))
        return [each for each in checked if each.status == "running"]

    def _settle(self, db: sql.Connection, endings: Sequence[Settled]) -> list[Settled]:
        """Store some final records, add the attempts that follow, and remove the finished jobs.

        Return the records that were stored. An attempt that another worker has recovered is left.
        """
        stored_ids = self._runs.end(db, endings, "running")
        stored = [each for each in endings if each.record.id in stored_ids]
        for record, _, _ in endings:
            if record.id not in stored_ids:
                log_line(
                    logging.WARNING, f"{record.name}: its lease was lost, so its result is dropped"
                )
        if following := [each.following for each in stored if each.following]:
            jobs = self._jobs.hold(db, {each.name for each in following})
            self._runs.insert(
                db, [_for_job(each, jobs[each.name]) for each in following if each.name in jobs]
            )
        self._jobs.delete_ended(
            db, {each.record.name for each in stored if each.record.may_be_last}
        )
        return stored

    def renew(self, attempts: Collection[Attempt]) -> None:
        """Extend the leases of some attempts."""
        with self._database.transaction() as db:
            self._runs.renew(
                db, [each.id or 0 for each in attempts], self._store.now(db) + self._lease
            )

    def recover(self) -> bool:
        """Replace the attempts whose leases have expired. Return False if there were none."""
        with self._database.transaction() as db:
            now = self._store.now(db)
            expired = self._runs.lock_expired(db, now, _ROWS_AT_ONCE)
            endings = [after_loss(each, self._store.at(), now) for each in expired]
            self._settle(db, endings)
        _log(each.record for each in endings)
        return bool(endings)

    # Maintenance

    def declare(self, declared: Sequence[JobRow], new_names: Collection[str]) -> bool:
        """Store the jobs that this worker declares. Return whether they all apply.

        Those in `new_names` are stored at once. Any other only replaces a declaration that no
        worker confirms any more, so old and new workers don't overwrite each other in a deploy.
        """
        with self._database.transaction() as db:
            now = self._store.now(db)
            stored = self._jobs.named(db, [row.name for row in declared])
            same = [
                old
                for row in declared
                if (old := stored.get(row.name)) and old.has_the_same_definition(row)
            ]
            self._jobs.confirm_declarations(
                db, [row.revision for row in same], [row.name for row in same], now
            )
        all_apply = True
        for row in declared:
            old = stored.get(row.name)
            if row.name in new_names or (old and old not in same and _is_unconfirmed(old, now)):
                self._store_declaration(row._replace(declared_at=now))
            elif old and old not in same:
                all_apply = False
        return all_apply

    def _store_declaration(self, row: JobRow) -> None:
        try:
            self._store.put(row)
        except (DatabaseUnavailable, WrongClock):
            raise
        except CronError as error:  # one job's error must not hold up the others
            log_line(logging.ERROR, f"{row.name}: cannot store it: {error.summary}")

    def tidy(self) -> bool:
        """Prune old records and finished jobs, and undo the effects of a clock that was ahead.

        Return True if there is more to prune.
        """
        now = clock_time(self._store.clock)
        with self._database.transaction() as db:
            beyond = to_number(instant(now) + WORST_SKEW)
            ahead = self._readable(
                self._jobs.lock_ahead_of(db, beyond, _ROWS_AT_ONCE, self._ours())
            )
            self._jobs.save_progress(
                db, [_advanced(job.row, corrected(job.progress, now)) for job in ahead]
            )
            self._jobs.delete_ended(db, None)
            return self._runs.prune(db, before=self._store.now(db) - _RETENTION // MICROSECOND)


def _soonest(
    column: sql.Column[int], limit: str, condition: sql.ColumnElement[bool]
) -> sql.ScalarSelect[int]:
    query = sql.select(column).where(column <= sql.bindparam(limit), condition)
    return query.order_by(column).limit(1).scalar_subquery()


def _between(start: int, end: int | None) -> timedelta | None:
    return None if end is None else timedelta(microseconds=end - start)


def _take_due(job: StoredJob, now: datetime) -> tuple[JobRow, list[DueFire | Missed]]:
    """Return a job's row after its due fires, and those fires."""
    try:
        taken, progress = take_all(job.row.name, job.progress, now)
    except CronError as error:
        return _disabled(job.row, error), []
    return _advanced(job.row, progress), [each.found for each in taken]


def _advanced(row: JobRow, progress: Progress) -> JobRow:
    try:
        return with_progress(row, progress)
    except CronError as error:
        return _disabled(row._replace(progress=json.dumps(progress_data(progress))), error)


def _disabled(row: JobRow, error: CronError) -> JobRow:
    """Stop a job whose search gave up, as it would on any other worker."""
    log_schedule_failure(row.name, error)
    return row._replace(next_fire=None)


def _for_job(attempt: Attempt, job: JobRow) -> Attempt:
    """Bring a retry up to date with its job, which may have been replaced or paused."""
    attempt = attempt._replace(task=job.task, kwargs=job.kwargs, policies=job.policies)
    if job.paused and not attempt.is_requested:
        return attempt._replace(available_at=(attempt.available_at or 0) + HELD)
    return attempt


def _is_unconfirmed(row: JobRow, now: int) -> bool:
    return abs(now - (row.declared_at or 0)) > _DECLARATION_LIFE // MICROSECOND


def _log(records: Iterable[Attempt]) -> None:
    for record in records:
        if record.status != "success" or log.isEnabledFor(logging.INFO):
            log_run(record.as_run())
