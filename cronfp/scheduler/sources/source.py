"""`DagSource`, the interface that supplies a scheduler with its DAGs."""

from pathlib import Path
from typing import NamedTuple, Protocol

from cronfp.core.dags.definition import DagDefinition
from cronfp.workflows.loaders.files import Snapshot


class DagLocation(NamedTuple):
    """Identifies whose records are meant: a folder, a name, or both.

    If only some files of the folder are meant, `files` names them.
    """

    folder: Path | None
    name: str | None = None
    files: frozenset[str] | None = None


class DagSource(Protocol):
    """Supplies DAGs, which may change."""

    @property
    def may_change(self) -> bool:
        """Return whether DAGs may be added, so that an idle scheduler should keep running."""

    @property
    def has_files(self) -> bool:
        """Return whether the DAGs come from files, which a deploy may remove for a moment."""

    def changes(self) -> Snapshot | None:
        """Return all the DAGs on the first call and after any change. Otherwise return None."""

    def is_stale(self, dag: DagDefinition) -> bool:
        """Return whether a DAG may have changed. If so, the next call of `changes` rereads it."""

    def close(self) -> None:
        """Stop following the DAGs."""


class FixedDags:
    """DAGs that never change."""

    may_change = has_files = False

    def __init__(self, dags: list[DagDefinition]) -> None:
        self._unread: Snapshot | None = Snapshot(dags)

    def changes(self) -> Snapshot | None:
        snapshot = self._unread
        self._unread = None
        return snapshot

    def is_stale(self, dag: DagDefinition) -> bool:
        return False

    def close(self) -> None:
        pass
