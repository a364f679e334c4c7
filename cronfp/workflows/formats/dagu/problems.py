"""Collect everything that keeps a DAG's steps from running here, to report it all at once."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from toolz import unique

from cronfp.core.document import Table, UnknownKey
from cronfp.core.errors import CronError, Unsupported

VERSIONED = "means different things in different versions of Dagu"
T = TypeVar("T")


class Problems:
    """Collects a DAG's mistakes, its unsupported features, and notes about it."""

    def __init__(self) -> None:
        self.errors: list[CronError] = []
        self.notes: list[str] = []
        self.open_order: str | None = None
        """A message, if the file has no `type` and the order of its steps depends on that."""

    def read(self, fallback: T, reader: Callable[..., T], *arguments: object) -> T:
        """Call a reader and return its result.

        If it raises, keep the error and return the fallback.
        """
        try:
            return reader(*arguments)
        except CronError as error:
            self.errors.append(error)
            return fallback

    def read_each(
        self, reader: Callable[[Table], tuple[T, ...]], tables: Iterable[Table]
    ) -> tuple[T, ...]:
        """Call a reader on several tables, and join the results."""
        nothing: tuple[T, ...] = ()
        return tuple(item for table in tables for item in self.read(nothing, reader, table))

    @property
    def invalid(self) -> str | None:
        """Return the mistakes as one line, or None."""
        return _joined(error for error in self.errors if not isinstance(error, Unsupported))

    @property
    def unsupported(self) -> str | None:
        """Return the unsupported features as one line, or None."""
        return _joined(error for error in self.errors if isinstance(error, Unsupported))

    @property
    def unknown_keys(self) -> str | None:
        """Return the keys that Dagu 2.15 doesn't know either as one line, or None."""
        return _joined(error for error in self.errors if isinstance(error, UnknownKey))


def _joined(errors: Iterable[CronError]) -> str | None:
    """Join up to twenty errors, naming each problem once at its first line."""
    distinct = list(unique(errors, key=lambda error: (error.field, error.problem)))
    more = [f"and {len(distinct) - 20} more"] if distinct[20:] else []
    return "; ".join([*(error.summary for error in distinct[:20]), *more]) or None
