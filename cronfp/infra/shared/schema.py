"""Create our tables in a user's database, and notice when one has been dropped.

Alembic's autogenerate drops the tables that it doesn't know, but leaves views alone. So each table
has an empty view beside it, which shows that the table once existed.
"""

from collections.abc import Callable
from contextlib import suppress
from operator import methodcaller
from typing import Any

import sqlalchemy as sql
from sqlalchemy.exc import DBAPIError

from cronfp.core.errors import CronError
from cronfp.infra.shared.rows import LONGEST_NAME

NAME_TYPE = sql.String(LONGEST_NAME).with_variant(sql.String(LONGEST_NAME, "C"), "postgresql")
"""The type of a job's name, which is compared and sorted by its characters alone."""


def new_table(name: str, metadata: sql.MetaData, *columns: sql.Column[Any]) -> sql.Table:
    """Define a table. Dropping it through its metadata is deliberate, and drops its view too."""
    table = sql.Table(name, metadata, *columns)

    def drop_view(table: sql.Table, db: sql.Connection, **_: object) -> None:
        db.exec_driver_sql(f"DROP VIEW IF EXISTS {_view_of(db, table)}")

    sql.event.listen(table, "after_drop", drop_view)
    return table


def partial_index(
    name: str, *columns: sql.Column[Any], where: sql.ColumnElement[bool], unique: bool = False
) -> sql.Index:
    """Define an index of only some rows."""
    return sql.Index(name, *columns, postgresql_where=where, sqlite_where=where, unique=unique)


def create_tables(db: sql.Connection, metadata: sql.MetaData) -> None:
    """Create the missing tables and indexes. Several workers may race to do so.

    Raises:
        CronError: A table has been dropped, or is not ours.
    """
    for table in metadata.sorted_tables:
        _create_table(db, table)


def _create_table(db: sql.Connection, table: sql.Table) -> None:
    def has_view(found: sql.Inspector) -> bool:
        return f"{table.name}_was_created" in found.get_view_names(table.schema)

    def has_table(found: sql.Inspector) -> bool:
        return found.has_table(table.name, table.schema)

    if has_view(sql.inspect(db)) and not has_table(sql.inspect(db)):
        remedy = (
            "restore it, and give its .metadata to Alembic so that migrations keep it; "
            f"to start again with an empty one, run DROP VIEW {_view_of(db, table)}"
        )
        raise CronError(f"the table {table.fullname} has been dropped", remedy=remedy)
    _ensure(db, sql.schema.CreateTable(table), has_table)
    columns = {column["name"] for column in sql.inspect(db).get_columns(table.name, table.schema)}
    if not columns.issuperset(table.columns.keys()):
        problem = f"the table {table.fullname} is not one that this cronfp made"
        raise CronError(problem, remedy="name another with table=")
    for index in table.indexes:
        has_index = methodcaller("has_index", table.name, index.name, table.schema)
        _ensure(db, sql.schema.CreateIndex(index), has_index)
    with suppress(DBAPIError):  # a role that only uses the tables may have no right to do this
        _ensure(db, sql.text(f"CREATE VIEW {_view_of(db, table)} AS SELECT 1 AS one"), has_view)


def _view_of(db: sql.Connection, table: sql.Table) -> str:
    return db.dialect.identifier_preparer.format_table(table, name=f"{table.name}_was_created")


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
