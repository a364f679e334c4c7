"""The statements for the table of attempts. Each is given a connection."""

from collections.abc import Collection, Iterable, Sequence
from operator import attrgetter
from typing import Any

import sqlalchemy as sql

from cronfp.core.records import Status
from cronfp.infra.shared.database import Database
from cronfp.jobs.decisions.attempts import Attempt, Settled
from cronfp.jobs.store.job_rows import JobRow

HELD = 2**61
"""This is added to `available_at` while a job is paused, so that its attempts wait."""

_PRUNED_AT_ONCE = 1000
_ENDING = ("id", "status", "reason", "started", "finished", "available_at")


class RunTable:
    """Reads and writes attempts. The statements that a busy worker repeats are built once."""

    def __init__(self, database: Database, table: sql.Table) -> None:
        self._database = database
        self.table = table
        runs = table.c
        columns = [runs[name] for name in Attempt._fields]
        self._select = sql.select(*columns)
        self._is_running = runs.status == sql.literal_column("'running'")
        self._is_pending = sql.and_(
            runs.status == sql.literal_column("'pending'"), runs.available_at.is_not(None)
        )
        startable = (
            sql.select(runs.id)
            .where(runs.available_at <= sql.bindparam("now"), self.may_start())
            .order_by(runs.available_at, runs.id)
            .limit(sql.bindparam("limit"))
            .with_for_update(skip_locked=True)
            .correlate(None)
        )
        if database.is_postgres:  # an array is computed once, where a join may repeat its subquery
            is_chosen = runs.id == sql.any_(sql.func.array(startable.scalar_subquery()))
        else:
            is_chosen = runs.id.in_(startable)
        self._lease = (
            table.update()
            .where(is_chosen)
            .values(
                status="running", started=sql.bindparam("at"), available_at=sql.bindparam("until")
            )
            .returning(*columns)
        )
        self._unfinished = self._select.where(
            runs.name.in_(sql.bindparam("names", expanding=True)), runs.available_at.is_not(None)
        )

    def may_start(self) -> sql.ColumnElement[bool]:
        """Return the condition that an attempt is pending for some `tasks`, and is next in line."""
        runs = self.table.c
        other = self.table.alias("other").c
        is_ahead = sql.tuple_(other.available_at, other.id) < sql.tuple_(runs.available_at, runs.id)
        has_to_wait = sql.exists().where(
            other.name == runs.name,
            other.available_at.is_not(None),
            sql.or_(other.status == sql.literal_column("'running'"), is_ahead),
        )
        is_ours = runs.task.in_(sql.bindparam("tasks", expanding=True))
        return sql.and_(self._is_pending, is_ours, sql.or_(~runs.is_exclusive, ~has_to_wait))

    def is_leased(self) -> sql.ColumnElement[bool]:
        """Return the condition that an attempt is running, so that `available_at` is its expiry."""
        return self._is_running

    # For workers

    def insert(self, db: sql.Connection, attempts: Sequence[Attempt]) -> None:
        """Add some attempts. Those of one job start in this order."""
        rows = [dict(zip(Attempt._fields[:-1], attempt, strict=False)) for attempt in attempts]
        self._database.insert_many(db, self.table, rows)

    def unfinished(self, db: sql.Connection, names: Collection[str]) -> list[Attempt]:
        """Return the pending and running attempts of some jobs, oldest first."""
        return _oldest_first(db.execute(self._unfinished, {"names": list(names)}))

    def lease(
        self, db: sql.Connection, tasks: Sequence[str], limit: int, now: int, at: int, until: int
    ) -> list[Attempt]:
        """Mark some attempts as started `at` a time, with a lease `until` another."""
        values = {"tasks": tasks, "limit": limit, "now": now, "at": at, "until": until}
        return _oldest_first(db.execute(self._lease, values))

    def renew(self, db: sql.Connection, ids: Collection[int], until: int) -> None:
        """Extend the leases of those of some attempts that are still running."""
        statement = self.table.update().where(self.table.c.id.in_(ids), self._is_running)
        db.execute(statement.values(available_at=until))

    def lock_expired(self, db: sql.Connection, now: int, limit: int) -> list[Attempt]:
        """Lock and return the running attempts whose leases have expired."""
        query = self._select.where(self.table.c.available_at <= now, self._is_running).limit(limit)
        return [Attempt(*row) for row in db.execute(query.with_for_update(skip_locked=True))]

    def end(self, db: sql.Connection, endings: Sequence[Settled], status: Status) -> set[int]:
        """Store the final records of those attempts that still have a status. Return their IDs."""
        rows = [
            {name: getattr(record, name) for name in _ENDING} | {"traceback": traceback}
            for record, _, traceback in endings
        ]
        return self._database.update_many(db, self.table, rows, status)

    def prune(self, db: sql.Connection, before: int) -> bool:
        """Delete some records that ended before a time. Return True if there may be more."""
        runs = self.table.c
        old = sql.select(runs.id).where(runs.finished < before).order_by(runs.finished)
        old = old.limit(_PRUNED_AT_ONCE).with_for_update(skip_locked=True).correlate(None)
        return db.execute(self.table.delete().where(runs.id.in_(old))).rowcount >= _PRUNED_AT_ONCE

    # For users

    def add(self, db: sql.Connection, attempt: Attempt) -> Attempt:
        """Add one attempt, and return it with its ID."""
        values = dict(zip(Attempt._fields[:-1], attempt, strict=False))
        statement = self.table.insert().values(values).returning(self.table.c.id)
        return attempt._replace(id=db.execute(statement).scalar_one())

    def history(self, db: sql.Connection, name: str | None, status: str | None) -> list[Attempt]:
        """Return the attempts of one job or of all, oldest first."""
        runs = self.table.c
        query = self._select.order_by(runs.scheduled, runs.name, runs.id)
        if name is not None:
            query = query.where(runs.name == name)
        if status is not None:
            query = query.where(runs.status == status)
        return [Attempt(*row) for row in db.execute(query)]

    def traceback(self, db: sql.Connection, attempt_id: int) -> str | None:
        """Return the traceback of an attempt that raised."""
        query = sql.select(self.table.c.traceback).where(self.table.c.id == attempt_id)
        return db.execute(query).scalar_one_or_none()

    def redefine_pending(self, db: sql.Connection, job: JobRow) -> None:
        """Give a job's pending attempts its new task, arguments and policies."""
        self._update_pending(db, job.name, task=job.task, kwargs=job.kwargs, policies=job.policies)

    def cancel_pending(self, db: sql.Connection, name: str, reason: str, at: int) -> None:
        """End a job's pending attempts."""
        self._update_pending(
            db, name, status="cancelled", reason=reason, finished=at, available_at=None
        )

    def hold_pending(self, db: sql.Connection, name: str) -> None:
        """Keep a job's pending attempts from starting, except those that `run_now` asked for."""
        runs = self.table.c
        conditions = ~runs.is_requested, runs.available_at < HELD
        self._update_pending(db, name, *conditions, available_at=runs.available_at + HELD)

    def release_pending(self, db: sql.Connection, name: str) -> None:
        """Undo `hold_pending`."""
        available_at = self.table.c.available_at
        self._update_pending(db, name, available_at >= HELD, available_at=available_at - HELD)

    def _update_pending(
        self, db: sql.Connection, name: str, *conditions: sql.ColumnElement[bool], **values: Any
    ) -> None:
        statement = self.table.update().where(
            self.table.c.name == name, self._is_pending, *conditions
        )
        db.execute(statement.values(values))


def _oldest_first(rows: Iterable[Sequence[Any]]) -> list[Attempt]:
    return sorted((Attempt(*row) for row in rows), key=attrgetter("id"))
