"""Where a scheduler's DAGs come from."""

from pathlib import Path
from typing import NamedTuple, Protocol

from cronfp.core.dags.definition import DagDefinition
from cronfp.workflows.loaders.files import Snapshot


class DagLocation(NamedTuple):
    """Whose records these are: a folder, a name, or both.

    `files` are the only ones of the folder that are meant.
    """

    folder: Path | None
    name: str | None = None
    files: frozenset[str] | None = None


class DagSource(Protocol):
    """Some DAGs, which may change."""

    @property
    def may_change(self) -> bool:
        """Whether more DAGs may come, so that a scheduler with nothing to do should wait."""

    @property
    def has_files(self) -> bool:
        """Whether each DAG has a file of its own, which a deploy may take away for a moment."""

    def changes(self) -> Snapshot | None:
        """All the DAGs, on the first call and whenever something has changed."""

    def is_stale(self, dag: DagDefinition) -> bool:
        """Whether a DAG may have changed since. If so, the next call of `changes` makes sure."""

    def close(self) -> None:
        """Stop following them."""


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
