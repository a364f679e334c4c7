"""`Store`, the public interface to a state file."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path

from cronfp.core.records import Run
from cronfp.scheduler.store.state_file import StateFile
from cronfp.workflows.steps.progress import StepResult


class Store:
    """Every run's record, in one SQLite file that only its owner can read.

    With no path it opens the default file, in the user's state folder. `":memory:"` makes a
    temporary store for tests. Step logs are in `<path>.d/`. A store keeps nothing open, so any
    thread or process may use it, and there is nothing to close.

    Raises:
        CronError: The file can't be opened, is not cronfp's, or is from a newer cronfp.

    >>> list(Store(":memory:").runs())
    []
    """

    def __init__(self, path: str | PathLike[str] | None = None) -> None:
        self._file = StateFile(path)

    @property
    def path(self) -> Path:
        """Return the path of the state file."""
        return self._file.path

    def runs(self, dag: str | None = None) -> Iterator[Run]:
        """Yield the records of one DAG, or of all DAGs, oldest first."""
        with self._file.queries() as queries:
            yield from queries.oldest_runs(dag)

    def steps(self, run: Run) -> list[StepResult]:
        """Return the result of each step of a finished run."""
        return self._file.steps(run)

    def log_files(self, run: Run) -> list[Path]:
        """Return the stdout (`.out`) and stderr (`.err`) files of each step, in order of start."""
        return self._file.log_files(run.id)

    def __repr__(self) -> str:
        name = ":memory:" if self._file.is_temporary else str(self.path)
        return f"Store({name!r})"
