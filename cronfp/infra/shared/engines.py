"""Turn a user's database URL or Engine into the engine that cronfp uses."""

from typing import Any

import sqlalchemy as sql
from sqlalchemy.exc import SQLAlchemyError

from cronfp.core.errors import CronError

_REMEDY = "pass an Engine, or a URL such as postgresql+psycopg://host/db or sqlite:///jobs.db"
_LIBPQ_TIMEOUTS = {"connect_timeout": 10, "keepalives_idle": 10, "tcp_user_timeout": 30_000}
"""Without these, libpq waits a quarter of an hour for a host that has vanished."""


def engine_of(database: str | sql.URL | sql.Engine) -> sql.Engine:
    """Return an engine. On PostgreSQL it commits each statement, unless it is sent a `BEGIN`.

    Raises:
        CronError: The database is not PostgreSQL or SQLite, or is not given in a usable form.
    """
    if isinstance(database, sql.Engine):
        _check_backend(database.url)
        if database.dialect.name == "postgresql":
            return database.execution_options(isolation_level="AUTOCOMMIT")
        return database
    if hasattr(database, "sync_engine"):
        raise CronError("an AsyncEngine can't be used from threads", remedy=_REMEDY)
    if not isinstance(database, str | sql.URL):
        raise CronError(f"a {type(database).__name__} is not an Engine or a URL", remedy=_REMEDY)
    url = _read_url(database)
    _check_backend(url)
    try:
        engine = sql.create_engine(url, **_options_for(url))
    except ImportError as error:
        raise CronError(f"the database's driver is missing: {error}", remedy="install it") from None
    except (SQLAlchemyError, ValueError):  # its message may quote a password
        raise CronError("cannot read this database URL", remedy=_REMEDY) from None
    if engine.dialect.is_async:
        raise CronError("this URL names an asynchronous driver", remedy=_REMEDY)
    return engine


def _read_url(text: str | sql.URL) -> sql.URL:
    try:
        url = sql.make_url(text)
    except (SQLAlchemyError, ValueError):  # its message may quote a password
        raise CronError("cannot read this database URL", remedy=_REMEDY) from None
    after_the_login = [url.host or "", url.database or "", *url.query]
    if url.password is not None and any("@" in part for part in after_the_login):
        raise CronError("this database URL has a second @", remedy="in a password, write it as %40")
    return url


def _check_backend(url: sql.URL) -> None:
    backend = url.get_backend_name()
    if backend in ("mysql", "mariadb"):
        problem = "MySQL and MariaDB are not supported, as they take Report and report for one name"
        raise CronError(problem, remedy="use PostgreSQL or SQLite")
    if backend not in ("postgresql", "sqlite"):
        raise CronError("only PostgreSQL and SQLite are supported", remedy=_REMEDY)


def is_in_memory(url: sql.URL) -> bool:
    """Return whether a URL is that of a SQLite database with no file."""
    return url.get_backend_name() == "sqlite" and url.database in (None, "", ":memory:")


def _options_for(url: sql.URL) -> dict[str, Any]:
    if is_in_memory(url):
        # Each connection would have a database of its own, so the threads take turns with one.
        one = {"poolclass": sql.QueuePool, "pool_size": 1, "max_overflow": 0}
        return one | {"connect_args": {"check_same_thread": False}}
    if url.get_backend_name() == "sqlite":
        return {} if "timeout" in url.query else {"connect_args": {"timeout": 30}}
    arguments: dict[str, object] = {}
    if url.get_driver_name() in ("psycopg", "psycopg2"):
        arguments |= {key: value for key, value in _LIBPQ_TIMEOUTS.items() if key not in url.query}
    if url.get_driver_name() == "psycopg":
        arguments["prepare_threshold"] = None  # PgBouncer may run a statement on any connection
    return {"isolation_level": "AUTOCOMMIT", "connect_args": arguments}
