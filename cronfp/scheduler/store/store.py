"""`Store`: what a program sees of a state file."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from cronfp.core.records import Run
from cronfp.scheduler.store.state_file import StateFile
from cronfp.workflows.steps.progress import StepResult


class Store:
    """Every run's record, in one SQLite file that is private and safe between processes.

    With no path it is the user's real one, in their state folder. `":memory:"` is a store for
    tests, which is gone once nothing refers to it. Step logs lie in `<path>.d/`. A store holds
    nothing open, so any thread may use it and there is nothing to close.

    >>> list(Store(":memory:").runs())
    []
    """

    def __init__(self, path: str | PathLike[str] | None = None) -> None:
        self._file = StateFile(path)

    @property
    def path(self) -> Path:
        """Where the file is."""
        return self._file.path

    def runs(self, dag: str | None = None) -> Iterator[Run]:
        """The records of one DAG or of all, oldest first."""
        with self._file.queries() as queries:
            yield from queries.oldest_runs(dag)

    def steps(self, run: Run) -> list[StepResult]:
        """How each step of a finished run ended."""
        return self._file.steps(run)

    def log_files(self, run: Run) -> list[Path]:
        """The stdout (`.out`) and stderr (`.err`) of each step, in the order that they started."""
        return self._file.log_files(run.id)

    def __repr__(self) -> str:
        name = ":memory:" if self._file.is_temporary else str(self.path)
        return f"Store({name!r})"
