"""The errors of a shared database."""

from importlib import import_module

from cronfp.core.errors import CronError, missing_extra


class DatabaseUnavailable(CronError):
    """The database did not answer, or refused. Whether a write took effect is unknown."""


class RowLocked(DatabaseUnavailable):
    """Another transaction held a lock for too long. Nothing was written."""


class RowRefused(CronError):
    """A row broke one of its table's constraints. Nothing was written."""


class WrongClock(CronError):
    """This host's clock is far from the database's, so it must not claim or edit anything."""


def require_sqlalchemy(feature: str) -> None:
    """Raise a `CronError` that says how to install SQLAlchemy, if it is missing."""
    try:
        import_module("sqlalchemy")
    except ImportError:
        raise missing_extra(feature, "sql") from None
