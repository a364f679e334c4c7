"""Read and write the shared table. Each statement is its own transaction."""

from collections.abc import Collection, Iterator

import sqlalchemy as sql

from cronfp.infra.shared.database import LOCK_TIMEOUT, Database, split_table_name
from cronfp.infra.shared.rows import DagRow
from cronfp.infra.shared.schema import NAME_TYPE, new_table

_ROWS_AT_ONCE = 1000


class DagTable:
    """The shared table."""

    def __init__(self, database: str | sql.URL | sql.Engine, name: str) -> None:
        schema, name = split_table_name(name)
        self.metadata = sql.MetaData(schema)
        self._table = table = _define(name, self.metadata)
        self.database = Database(database, self.metadata)
        is_unchanged = [
            table.c.name == sql.bindparam("old_name"),
            table.c.revision == sql.bindparam("old_revision"),
        ]
        if self.database.is_postgres:  # the timeout lasts only as long as the statement
            timeout = sql.select(sql.func.set_config("lock_timeout", LOCK_TIMEOUT, True))
            is_unchanged.append(timeout.scalar_subquery().is_not(None))
        self._replace = table.update().where(*is_unchanged)
        self._delete = table.delete().where(*is_unchanged)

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
        return self.database.read(lambda db: db.execute(query).scalar_one())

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
            with self.database.transaction() as db:
                return (
                    db.execute(self.database.insert_if_new(self._table), new._asdict()).rowcount
                    == 1
                )
        values = {"old_name": old.name, "old_revision": old.revision}
        with self.database.connection() as db:
            if new is None:
                return db.execute(self._delete, values).rowcount == 1
            values |= {
                name: value for name, value in new._asdict().items() if value != getattr(old, name)
            }
            return db.execute(self._replace, values).rowcount == 1

    def purge(self, removed_before: int) -> None:
        """Delete the rows that were removed before an instant."""
        statement = self._table.delete().where(self._table.c.removed < removed_before)
        with self.database.transaction() as db:
            db.execute(statement)

    def _rows(self, query: sql.Executable) -> list[DagRow]:
        return self.database.read(lambda db: [DagRow(*values) for values in db.execute(query)])


def _define(name: str, metadata: sql.MetaData) -> sql.Table:
    table = new_table(
        name,
        metadata,
        sql.Column("name", NAME_TYPE, primary_key=True),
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
