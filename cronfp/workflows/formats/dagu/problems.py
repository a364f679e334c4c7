"""All that keeps a DAG's steps from running here, gathered to be told at once."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from toolz import unique

from cronfp.core.document import Table, UnknownKey
from cronfp.core.errors import CronError, Unsupported

VERSIONED = "means different things in different versions of Dagu"
T = TypeVar("T")


class Problems:
    """The mistakes in a DAG, what it needs that only Dagu has, and remarks on it."""

    def __init__(self) -> None:
        self.errors: list[CronError] = []
        self.notes: list[str] = []
        self.open_order: str | None = None
        """Says so, if the file has no `type` and that matters."""

    def read(self, fallback: T, reader: Callable[..., T], *arguments: object) -> T:
        """What a reader returns or, with its error noted, the fallback."""
        try:
            return reader(*arguments)
        except CronError as error:
            self.errors.append(error)
            return fallback

    def read_each(
        self, reader: Callable[[Table], tuple[T, ...]], tables: Iterable[Table]
    ) -> tuple[T, ...]:
        """All that a reader finds in several tables."""
        nothing: tuple[T, ...] = ()
        return tuple(item for table in tables for item in self.read(nothing, reader, table))

    @property
    def invalid(self) -> str | None:
        """The mistakes, as one line."""
        return _joined(error for error in self.errors if not isinstance(error, Unsupported))

    @property
    def unsupported(self) -> str | None:
        """What only Dagu can do, as one line."""
        return _joined(error for error in self.errors if isinstance(error, Unsupported))

    @property
    def unknown_keys(self) -> str | None:
        """Those of them that Dagu 2.15 can't do either."""
        return _joined(error for error in self.errors if isinstance(error, UnknownKey))


def _joined(errors: Iterable[CronError]) -> str | None:
    """Each problem once, at the first line that has it."""
    distinct = list(unique(errors, key=lambda error: (error.field, error.problem)))
    more = [f"and {len(distinct) - 20} more"] if distinct[20:] else []
    return "; ".join([*(error.summary for error in distinct[:20]), *more]) or None
