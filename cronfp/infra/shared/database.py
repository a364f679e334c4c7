"""Use a PostgreSQL or SQLite database through SQLAlchemy Core, for some tables of ours."""

import json
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from datetime import timedelta
from functools import lru_cache
from typing import Any, TypeVar

import sqlalchemy as sql
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DBAPIError, IntegrityError, SQLAlchemyError

from cronfp.core.errors import CronError, quote
from cronfp.core.times.durations import ONE_MINUTE, roughly
from cronfp.core.times.instants import Instant, instant
from cronfp.infra.clock import Clock, clock_time, is_real
from cronfp.infra.shared.engines import engine_of, is_in_memory
from cronfp.infra.shared.errors import DatabaseUnavailable, RowLocked, RowRefused, WrongClock
from cronfp.infra.shared.schema import create_tables

LOCK_TIMEOUT = "5s"
_LOCK_NOT_AVAILABLE = "55P03"
# A process that is frozen inside a transaction loses its locks after the idle timeout.
# A queue's statistics are always out of date, so the planner is told to follow the indexes.
_BEGIN = f"""
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL lock_timeout = '{LOCK_TIMEOUT}';
    SET LOCAL idle_in_transaction_session_timeout = '10s';
    SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SET LOCAL enable_sort = off;
    SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; SET LOCAL jit = off"""
_NOW = "SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint"
_WORST_CLOCK = 10 * ONE_MINUTE
_MEASURE_EVERY = 1

T = TypeVar("T")


def split_table_name(name: str) -> tuple[str | None, str]:
    """Check a table's name, and return its schema and its own name."""
    word = r"[A-Za-z_][A-Za-z0-9_]"
    found = isinstance(name, str) and re.fullmatch(
        rf"(?:({word}{{0,62}})\.)?({word}{{0,44}})", name
    )
    if not found:
        remedy = "use up to 45 letters, digits and underscores, after any schema and a dot"
        raise CronError(f"{quote(name)} can't name a table", field="table", remedy=remedy)
    return found[1], found[2]


class Database:
    """A database with the tables of some metadata.

    They are created on first use, so a program can start while its database is down.
    """

    def __init__(self, database: str | sql.URL | sql.Engine, metadata: sql.MetaData) -> None:
        self._engine = engine_of(database)
        self._metadata = metadata
        self._pid = os.getpid()
        self._has_tables = False
        self._clock_offset = timedelta(0)
        self._measured_at: float | None = None
        self.is_postgres = self._engine.dialect.name == "postgresql"

    @property
    def location(self) -> str:
        """Return the database's URL, without anything that may be secret."""
        return self._engine.url.set(query={}).render_as_string(hide_password=True)

    @contextmanager
    def connection(self) -> Iterator[sql.Connection]:
        """Provide a connection for reading, or for one write that is committed by itself.

        Raises:
            DatabaseUnavailable: A statement failed.
            CronError: A table is not ours, or has been dropped.
        """
        self._forget_the_parents_connections()
        with self._explained(), self._engine.connect() as db:
            if not self._has_tables:
                create_tables(db, self._metadata)
                db.commit()
                self._has_tables = True
            yield db
            db.commit()

    def read(self, work: Callable[[sql.Connection], T]) -> T:
        """Run a read, and retry once: a restart of the database leaves stale connections."""
        if self._has_tables:
            with suppress(DatabaseUnavailable), self.connection() as db:
                return work(db)
        with self.connection() as db:
            return work(db)

    @contextmanager
    def transaction(self) -> Iterator[sql.Connection]:
        """Provide a connection in a write transaction, which is committed after the block."""
        with self.connection() as db:
            if not self.is_postgres:
                self._take_the_write_lock(db)
                yield db
                return
            try:
                db.exec_driver_sql(_BEGIN)
                yield db
                db.exec_driver_sql("COMMIT")
            except BaseException:
                with suppress(SQLAlchemyError):
                    db.exec_driver_sql("ROLLBACK")
                raise

    def _take_the_write_lock(self, db: sql.Connection) -> None:
        """Lock a SQLite file before reading it, because a reader that writes later may fail."""
        db.begin()  # an engine's own listener may now emit BEGIN
        if getattr(db.connection.driver_connection, "in_transaction", False):
            table = self._metadata.sorted_tables[0]
            db.execute(table.delete().where(sql.false()))
        else:
            db.exec_driver_sql("BEGIN IMMEDIATE")

    @contextmanager
    def joining(self, given: object) -> Iterator[sql.Connection]:
        """Provide the connection of a caller's transaction, which the caller commits."""
        db = _connection_of(given)
        if db.dialect.name != self._engine.dialect.name:
            raise CronError(f"this is not a connection to {self.location}", field="connection")
        if self.is_postgres and not self._has_tables:
            with self.connection():
                pass
        with self._explained():
            if not self._has_tables:  # a second connection would wait for the caller's lock
                create_tables(db, self._metadata)
            yield db

    def _forget_the_parents_connections(self) -> None:
        if self._pid != os.getpid() and not is_in_memory(self._engine.url):
            self._engine.dispose(close=False)
            self._pid = os.getpid()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except SQLAlchemyError as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            first_line, _, _ = str(cause).partition("\n")
            problem = f"cannot use {self.location}: {first_line}"
            if isinstance(error, IntegrityError):
                raise RowRefused(problem) from None
            if _LOCK_NOT_AVAILABLE in (
                getattr(cause, "sqlstate", None),
                getattr(cause, "pgcode", None),
            ):
                raise RowLocked(problem) from None
            self._has_tables = False  # the next use checks whether they are still there
            raise DatabaseUnavailable(problem) from None

    def now(self, db: sql.Connection | None = None) -> Instant:
        """Return the time on the database's clock. It may be slightly behind, but never ahead."""
        if not self.is_postgres:
            return Instant(microseconds=time.time_ns() // 1000)
        if self._measured_at is None or time.monotonic() - self._measured_at > _MEASURE_EVERY:
            self._measure_clock(db)
        return Instant(microseconds=time.monotonic_ns() // 1000) + self._clock_offset

    def _measure_clock(self, db: sql.Connection | None) -> None:
        with nullcontext(db) if db else self.connection() as connection:
            microseconds = connection.exec_driver_sql(_NOW).scalar_one()
        self._measured_at = time.monotonic()
        self._clock_offset = timedelta(microseconds=microseconds, seconds=-self._measured_at)

    def check_clock(self, clock: Clock, db: sql.Connection | None = None) -> None:
        """Raise `WrongClock` if a real clock is far from the database's."""
        if not is_real(clock):
            return
        if self._skew(clock, db) > _WORST_CLOCK:
            self._measured_at = None  # a suspend stops the clock that the estimate is based on
            if (skew := self._skew(clock, db)) > _WORST_CLOCK:
                problem = f"this host's clock is {roughly(skew)} away from the database's"
                raise WrongClock(problem, remedy="correct it")

    def _skew(self, clock: Clock, db: sql.Connection | None) -> timedelta:
        return abs(self.now(db) - instant(clock_time(clock)))

    def insert_if_new(self, table: sql.Table) -> sql.Insert:
        """Return an insert that does nothing if the table has a row with that name."""
        dialect = postgresql if self.is_postgres else sqlite
        statement: sql.Insert = dialect.insert(table).on_conflict_do_nothing(
            index_elements=["name"]
        )
        return statement.execution_options(preserve_rowcount=True)

    def insert_many(
        self, db: sql.Connection, table: sql.Table, rows: Sequence[Mapping[str, object]]
    ) -> None:
        """Insert some rows, in order. They must all have the same columns."""
        if rows and self.is_postgres:
            db.execute(_insert_from_json(table, tuple(rows[0])), {"rows": json.dumps(rows)})
        elif rows:
            db.execute(table.insert(), rows)

    def update_many(
        self,
        db: sql.Connection,
        table: sql.Table,
        rows: Sequence[Mapping[str, object]],
        status: str | None = None,
    ) -> set[Any]:
        """Set some columns of the rows with these primary keys, if they have any given `status`.

        Return the keys of the rows that were changed.
        """
        if not rows:
            return set()
        if self.is_postgres:
            statement = _update_from_json(table, tuple(rows[0]), status)
            return set(db.execute(statement, {"rows": json.dumps(rows)}).scalars())
        [key] = table.primary_key
        statement = _with_status(table.update().where(key == sql.bindparam("key")), table, status)
        return {
            row[key.name]
            for row in rows
            if db.execute(statement, {"key": row[key.name], **row}).rowcount
        }


def _connection_of(given: object) -> sql.Connection:
    """Return a SQLAlchemy connection itself, or that of an ORM session."""
    from sqlalchemy.orm import Session, scoped_session  # only a caller's transaction needs this

    if isinstance(given, Session | scoped_session):
        return given.connection()
    if isinstance(given, sql.Connection):
        return given
    if hasattr(given, "run_sync"):
        remedy = "call this inside its run_sync, with the argument that you get there"
    else:
        remedy = "pass a SQLAlchemy Connection or Session; in Django, use transaction.on_commit"
    raise CronError(f"cannot use a {type(given).__name__}", field="connection", remedy=remedy)


# With one JSON parameter, PostgreSQL plans one statement for a whole batch of rows.


@lru_cache(maxsize=64)
def _insert_from_json(table: sql.Table, names: tuple[str, ...]) -> sql.Insert:
    return table.insert().from_select(names, sql.select(_json_rows(table, names)))


@lru_cache(maxsize=64)
def _update_from_json(table: sql.Table, names: tuple[str, ...], status: str | None) -> sql.Update:
    rows = _json_rows(table, names)
    [key] = table.primary_key
    values = {name: rows.c[name] for name in names if name != key.name}
    statement = table.update().where(key == rows.c[key.name]).values(values).returning(key)
    return _with_status(statement, table, status)


def _with_status(statement: sql.Update, table: sql.Table, status: str | None) -> sql.Update:
    return statement if status is None else statement.where(table.c.status == status)


def _json_rows(table: sql.Table, names: Sequence[str]) -> sql.TableValuedAlias:
    rows = sql.func.json_to_recordset(sql.cast(sql.bindparam("rows", type_=sql.Text), sql.JSON))
    columns = (sql.column(name, table.c[name].type) for name in names)
    return rows.table_valued(*columns).render_derived(with_types=True)
