"""The definitions of the two tables. Times are microseconds since 1970."""

import sqlalchemy as sql

from cronfp.infra.shared.schema import NAME_TYPE, new_table, partial_index


def define_jobs(name: str, metadata: sql.MetaData) -> sql.Table:
    """Define the table of jobs. `JobRow` documents its columns."""
    table = new_table(
        name,
        metadata,
        sql.Column("name", NAME_TYPE, primary_key=True),
        sql.Column("format_version", sql.Integer, nullable=False),
        sql.Column("revision", sql.String(16), nullable=False),
        *(
            sql.Column(column, sql.Text, nullable=False)
            for column in ("task", "schedule", "zone", "kwargs", "policies", "progress")
        ),
        sql.Column("watermark", sql.BigInteger, nullable=False),
        sql.Column("next_fire", sql.BigInteger),
        sql.Column("paused", sql.Boolean, nullable=False),
        sql.Column("has_ended", sql.Boolean, nullable=False),
        sql.Column("declared_at", sql.BigInteger),
    )
    sql.Index(f"{name}_next_fire", table.c.next_fire)
    sql.Index(f"{name}_watermark", table.c.watermark)
    partial_index(f"{name}_ended", table.c.name, where=table.c.has_ended == sql.true())
    return table


def define_runs(name: str, metadata: sql.MetaData) -> sql.Table:
    """Define the table of attempts. `Attempt` documents its columns."""
    table = new_table(
        name,
        metadata,
        sql.Column("id", sql.BigInteger().with_variant(sql.Integer, "sqlite"), primary_key=True),
        sql.Column("name", NAME_TYPE, nullable=False),
        *(
            sql.Column(column, sql.Text, nullable=False)
            for column in ("task", "kwargs", "policies", "zone", "trigger", "status")
        ),
        sql.Column("scheduled", sql.BigInteger, nullable=False),
        *(
            sql.Column(column, sql.BigInteger)
            for column in ("available_at", "last", "started", "finished")
        ),
        *(
            sql.Column(column, sql.BigInteger, nullable=False)
            for column in ("number", "failures", "losses", "fires")
        ),
        *(
            sql.Column(column, sql.Boolean, nullable=False)
            for column in ("is_requested", "is_exclusive", "recovers", "may_be_last")
        ),
        sql.Column("reason", sql.Text),
        sql.Column("traceback", sql.Text),
    )
    runs = table.c
    is_open = runs.available_at.is_not(None)
    partial_index(f"{name}_available", runs.available_at, runs.id, where=is_open)
    partial_index(f"{name}_open", runs.name, runs.available_at, where=is_open)
    partial_index(f"{name}_finished", runs.finished, where=runs.finished.is_not(None))
    sql.Index(f"{name}_history", runs.name, runs.scheduled)
    # Whatever races there are, the database lets only one such attempt of a job run.
    is_running_alone = sql.and_(runs.status == "running", runs.is_exclusive == sql.true())
    partial_index(f"{name}_exclusive", runs.name, where=is_running_alone, unique=True)
    return table
