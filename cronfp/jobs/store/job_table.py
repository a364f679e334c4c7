"""The statements for the table of jobs. Each is given a connection.

On SQLite, where a write transaction locks the whole file, the row locks are left out.
"""

from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sql

from cronfp.infra.shared.database import Database
from cronfp.jobs.store.job_rows import JobRow

_PROGRESS = ("name", "progress", "watermark", "next_fire", "paused", "has_ended")


class JobTable:
    """Reads and writes jobs' rows."""

    def __init__(self, database: Database, table: sql.Table, runs: sql.Table) -> None:
        self._database = database
        self.table = table
        self._select = sql.select(*(table.c[name] for name in JobRow._fields))
        self._insert = database.insert_if_new(table)
        has_open_run = sql.exists().where(
            runs.c.name == table.c.name, runs.c.available_at.is_not(None)
        )
        is_over = table.c.has_ended == sql.true(), ~has_open_run
        is_named = table.c.name.in_(sql.bindparam("names", expanding=True))
        self._delete_all_ended = table.delete().where(table.c.name.in_(self._unlocked(*is_over)))
        self._delete_ended = table.delete().where(
            table.c.name.in_(self._unlocked(*is_over, is_named))
        )
        self._due = (
            self._select.where(table.c.next_fire <= sql.bindparam("at"), self.is_ours())
            .order_by(table.c.next_fire)
            .limit(sql.bindparam("limit"))
            .with_for_update(key_share=True, skip_locked=True)
        )

    def is_ours(self) -> sql.ColumnElement[bool]:
        """Return the condition that a job has one of some `tasks`, and is not `unreadable`."""
        return sql.and_(
            self.table.c.task.in_(sql.bindparam("tasks", expanding=True)),
            self.table.c.revision.not_in(sql.bindparam("unreadable", expanding=True)),
        )

    def named(self, db: sql.Connection, names: Collection[str]) -> dict[str, JobRow]:
        """Return some jobs by name, without locking them."""
        query = self._select.where(self.table.c.name.in_(names))
        return {row.name: row for row in _rows(db, query)}

    def starting_with(self, db: sql.Connection, prefix: str) -> list[JobRow]:
        """Return the jobs whose names have a prefix, in order."""
        name = self.table.c.name
        query = self._select.where(name >= prefix, name < f"{prefix}\U0010ffff").order_by(name)
        return _rows(db, query)

    def lock(self, db: sql.Connection, name: str, wholly: bool = False) -> JobRow | None:
        """Lock a job and return it. Locking it `wholly` also keeps retries from being added."""
        query = self._select.where(self.table.c.name == name).with_for_update(key_share=not wholly)
        return next(iter(_rows(db, query)), None)

    def hold(self, db: sql.Connection, names: Collection[str]) -> dict[str, JobRow]:
        """Return some jobs by name, and keep them from being paused, resumed or removed."""
        query = self._select.where(self.table.c.name.in_(names))
        return {
            row.name: row for row in _rows(db, query.with_for_update(read=True, key_share=True))
        }

    def lock_due(
        self, db: sql.Connection, at: int, limit: int, ours: dict[str, Any]
    ) -> list[JobRow]:
        """Lock and return the jobs that are due, except those that another worker has locked."""
        return [JobRow(*row) for row in db.execute(self._due, {"at": at, "limit": limit, **ours})]

    def lock_ahead_of(
        self, db: sql.Connection, at: int, limit: int, ours: dict[str, Any]
    ) -> list[JobRow]:
        """Lock and return the jobs that have been processed beyond some time."""
        query = self._select.where(self.table.c.watermark > at, self.is_ours())
        query = query.order_by(self.table.c.watermark).limit(limit)
        rows = db.execute(query.with_for_update(key_share=True, skip_locked=True), ours)
        return [JobRow(*row) for row in rows]

    def insert_if_new(self, db: sql.Connection, row: JobRow) -> bool:
        """Insert a job. Return False if there is one with its name."""
        return db.execute(self._insert, row._asdict()).rowcount == 1

    def replace(self, db: sql.Connection, row: JobRow) -> None:
        """Overwrite a job that is locked."""
        db.execute(self.table.update().where(self.table.c.name == row.name).values(row._asdict()))

    def save_progress(self, db: sql.Connection, rows: Sequence[JobRow]) -> None:
        """Store the progress of some jobs that are locked."""
        values = [{name: getattr(row, name) for name in _PROGRESS} for row in rows]
        self._database.update_many(db, self.table, values)

    def confirm_declarations(
        self, db: sql.Connection, revisions: Collection[str], names: Collection[str], now: int
    ) -> None:
        """Record that a live worker declares some jobs as they are stored."""
        jobs = self.table.c
        free = self._unlocked(jobs.name.in_(names), jobs.revision.in_(revisions))
        db.execute(self.table.update().where(jobs.name.in_(free)).values(declared_at=now))

    def delete(self, db: sql.Connection, name: str) -> None:
        """Delete a job."""
        db.execute(self.table.delete().where(self.table.c.name == name))

    def delete_ended(self, db: sql.Connection, names: Collection[str] | None) -> None:
        """Delete those of some jobs, or of all, that will not fire again and have nothing open."""
        if names is None:
            db.execute(self._delete_all_ended)
        elif names:
            db.execute(self._delete_ended, {"names": list(names)})

    def _unlocked(self, *conditions: sql.ColumnElement[bool]) -> sql.Select[Any]:
        names = sql.select(self.table.c.name).where(*conditions).correlate(None)
        return names.with_for_update(key_share=True, skip_locked=True)


def _rows(db: sql.Connection, query: sql.Executable) -> list[JobRow]:
    return [JobRow(*row) for row in db.execute(query)]
