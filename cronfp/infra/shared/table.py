"""Read and write the shared table with SQLAlchemy Core. Each statement is its own transaction."""

import os
import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from operator import methodcaller
from typing import Any, TypeVar

from cronfp.core.errors import CronError, missing_extra, quote
from cronfp.infra.shared.rows import LONGEST_NAME, DagRow, DatabaseUnavailable

try:
    import sqlalchemy as sql
    from sqlalchemy.exc import DBAPIError, IntegrityError, SQLAlchemyError
except ImportError:
    raise missing_extra("SharedDags", "sql") from None

T = TypeVar("T")

_ROWS_AT_ONCE = 1000
_LIBPQ_TIMEOUTS = {"connect_timeout": 10, "keepalives_idle": 10, "tcp_user_timeout": 30_000}
"""Without these, libpq waits a quarter of an hour for a host that has vanished."""


class DagTable:
    """The shared table.

    It is created on first use, so a program can start while its database is down.
    """

    def __init__(self, database: str | sql.URL | sql.Engine, name: str) -> None:
        if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]{0,44}", name)):
            remedy = "use up to 45 letters, digits and underscores"
            raise CronError(f"{quote(name)} can't name a table", field="table", remedy=remedy)
        self._engine = _engine_of(database)
        self._pid = os.getpid()
        self._table = table = _define(name)
        self._is_created = False
        self._replace = table.update().where(
            table.c.name == sql.bindparam("old_name"),
            table.c.revision == sql.bindparam("old_revision"),
        )

    @property
    def location(self) -> str:
        """Return the database's URL, without anything that may be secret."""
        return self._engine.url.set(query={}).render_as_string(hide_password=True)

    def get(self, name: str) -> DagRow | None:
        """Return the row with a name, even if it is marked as removed."""
        rows = self._rows(self._table.select().where(self._table.c.name == name))
        return rows[0] if rows else None

    def present(self) -> Iterator[DagRow]:
        """Yield the rows that have not been removed, in order of name, a page at a time."""
        columns = self._table.c
        query = self._table.select().where(columns.removed.is_(None))
        query = query.order_by(columns.name).limit(_ROWS_AT_ONCE)
        rows = self._rows(query)
        while rows:
            yield from rows
            rows = self._rows(query.where(columns.name > rows[-1].name))

    def count(self) -> int:
        """Count the rows that have not been removed."""
        query = sql.select(sql.func.count()).where(self._table.c.removed.is_(None))
        return self._read(lambda db: db.execute(query).scalar_one())

    def soonest(self, limit: int, offset: int, excluding: Collection[str]) -> list[DagRow]:
        """Return a page of rows in order of their next fires, leaving out some revisions."""
        columns = self._table.c
        query = self._table.select().where(
            columns.next_fire.is_not(None), *self._not_among(excluding)
        )
        return self._rows(
            query.order_by(columns.next_fire, columns.name).limit(limit).offset(offset)
        )

    def missed_after(self, at: int, excluding: Collection[str]) -> list[DagRow]:
        """Return a page of the rows that have a missed fire later than an instant."""
        passed_over_to = self._table.c.passed_over_to
        query = self._table.select().where(passed_over_to > at, *self._not_among(excluding))
        return self._rows(query.order_by(passed_over_to).limit(_ROWS_AT_ONCE))

    def _not_among(self, revisions: Collection[str]) -> list[sql.ColumnElement[bool]]:
        if not revisions:
            return []
        # They are written into the statement, as there may be more than it can have parameters.
        values = sql.bindparam("but", list(revisions), sql.String, literal_execute=True)
        return [self._table.c.revision.not_in(values)]

    def compare_and_swap(self, old: DagRow | None, new: DagRow | None) -> bool:
        """Insert, replace or delete a row. Return False if it has changed since `old` was read."""
        if old is None:
            assert new is not None
            return self._insert(new)
        if new is None:
            columns = self._table.c
            is_it = columns.name == old.name, columns.revision == old.revision
            return self._run(
                lambda db: db.execute(self._table.delete().where(*is_it)).rowcount == 1
            )
        values = {
            name: value for name, value in new._asdict().items() if value != getattr(old, name)
        }
        values |= {"old_name": old.name, "old_revision": old.revision}
        return self._run(lambda db: db.execute(self._replace, values).rowcount == 1)

    def _insert(self, row: DagRow) -> bool:
        def insert(db: sql.Connection) -> bool:
            try:
                db.execute(self._table.insert(), row._asdict())
            except IntegrityError:
                return False
            return True

        return self._run(insert)

    def purge(self, removed_before: int) -> None:
        """Delete the rows that were removed before an instant."""
        statement = self._table.delete().where(self._table.c.removed < removed_before)
        self._run(lambda db: db.execute(statement))

    def _rows(self, query: sql.Executable) -> list[DagRow]:
        return self._read(lambda db: [DagRow(*values) for values in db.execute(query)])

    def _read(self, work: Callable[[sql.Connection], T]) -> T:
        """Run a read, and retry once: a restart of the database leaves stale connections."""
        if self._is_created:
            with suppress(DatabaseUnavailable):
                return self._run(work)
        return self._run(work)

    def _run(self, work: Callable[[sql.Connection], T]) -> T:
        if self._pid != os.getpid():  # a forked worker must not use its parent's connections
            self._engine.dispose(close=False)
            self._pid = os.getpid()
        try:
            with self._engine.connect() as db:
                if not self._is_created:
                    self._create(db)
                return work(db)
        except SQLAlchemyError as error:
            self._is_created = False
            cause = str(error.orig if isinstance(error, DBAPIError) else error).partition("\n")[0]
            raise DatabaseUnavailable(f"cannot use {self.location}: {cause}") from None

    def _create(self, db: sql.Connection) -> None:
        """Create the table and its indexes. Several workers may race to do so."""
        name = self._table.name
        _ensure(db, sql.schema.CreateTable(self._table), lambda found: found.has_table(name))
        columns = {column["name"] for column in sql.inspect(db).get_columns(name)}
        if not columns.issuperset(DagRow._fields):
            problem = f"the table {name} of {self.location} is not one that this cronfp made"
            raise CronError(problem, remedy="name another with table=")
        for index in self._table.indexes:
            is_there = methodcaller("has_index", name, index.name)
            _ensure(db, sql.schema.CreateIndex(index), is_there)
        self._is_created = True


def _ensure(
    db: sql.Connection, create: sql.Executable, is_there: Callable[[sql.Inspector], bool]
) -> None:
    if is_there(sql.inspect(db)):
        return
    try:
        db.execute(create)
    except DBAPIError:
        if not is_there(sql.inspect(db)):
            raise


def _define(name: str) -> sql.Table:
    exact = sql.String(LONGEST_NAME).with_variant(sql.String(LONGEST_NAME, "C"), "postgresql")
    table = sql.Table(
        name,
        sql.MetaData(),
        sql.Column("name", exact, primary_key=True),
        sql.Column("format_version", sql.Integer, nullable=False),
        sql.Column("revision", sql.String(16), nullable=False),
        sql.Column("schedule", sql.Text),
        sql.Column("settings", sql.Text, nullable=False),
        sql.Column("given", sql.Text, nullable=False),
        sql.Column("progress", sql.Text, nullable=False),
        sql.Column("next_fire", sql.BigInteger),
        sql.Column("passed_over_to", sql.BigInteger),
        sql.Column("removed", sql.BigInteger),
    )
    sql.Index(f"{name}_next_fire", table.c.next_fire, table.c.name)
    for column in (table.c.passed_over_to, table.c.removed):
        sql.Index(f"{name}_{column.name}", column, postgresql_where=column.is_not(None))
    return table


def _engine_of(database: str | sql.URL | sql.Engine) -> sql.Engine:
    if isinstance(database, sql.Engine):
        return database.execution_options(isolation_level="AUTOCOMMIT")
    remedy = "pass an Engine, or a URL such as postgresql+psycopg://host/db or sqlite:///jobs.db"
    try:
        url = sql.make_url(database)
        engine = sql.create_engine(url, isolation_level="AUTOCOMMIT", **_options_for(url))
    except ImportError as error:
        raise CronError(f"the database's driver is missing: {error}", remedy="install it") from None
    except (SQLAlchemyError, ValueError):  # its message may quote a password
        raise CronError("cannot read this database URL", remedy=remedy) from None
    if engine.dialect.is_async:
        raise CronError("this URL names an asynchronous driver", remedy=remedy)
    return engine


def _options_for(url: sql.URL) -> dict[str, Any]:
    if url.get_backend_name() == "sqlite" and url.database in (None, "", ":memory:"):
        # Each connection would have a database of its own, so the threads take turns with one.
        one = {"poolclass": sql.QueuePool, "pool_size": 1, "max_overflow": 0}
        return one | {"connect_args": {"check_same_thread": False}}
    if url.get_backend_name() == "sqlite":
        return {} if "timeout" in url.query else {"connect_args": {"timeout": 30}}
    if url.get_driver_name() in ("psycopg", "psycopg2"):
        return {
            "connect_args": {
                key: value for key, value in _LIBPQ_TIMEOUTS.items() if key not in url.query
            }
        }
    return {}
