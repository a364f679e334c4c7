"""Open the state file for a command."""

from collections.abc import Iterable
from pathlib import Path

from cronfp.core.errors import CronError
from cronfp.core.records import Run
from cronfp.scheduler.store.queries import Queries
from cronfp.scheduler.store.state_file import StateFile, state_file_at
from cronfp.scheduler.store.tables.definitions import StoredDag


def existing_store(state: Path | None) -> StateFile:
    """Open a state file, and refuse to create one."""
    path = state_file_at(state)
    if not path.exists():
        raise CronError(
            "there is no state file",
            path=path,
            remedy="run a DAG first, or name the file with --state",
        )
    return StateFile(path)


def stored_dag(state: Path | None, dag: str, folder: str | None) -> tuple[StateFile, StoredDag]:
    """Open a state file, and find a DAG in it by name."""
    store = existing_store(state)
    with store.queries() as queries:
        return store, queries.find_dag(dag, folder)


def selected_dags(queries: Queries, dag: str | None, folder: str | None) -> list[StoredDag] | None:
    """Return the DAGs with a name, or else those of a folder. None stands for all DAGs."""
    if dag:
        return queries.find_dags(dag, folder)
    return queries.dags_in(queries.folder_key(folder)) if folder else None


def commands_of(queries: Queries, runs: Iterable[Run]) -> dict[str, str | None]:
    """Return the command of each crontab job among some runs' DAGs, by name."""
    folders = {run.folder for run in runs}
    return {dag.name: dag.command for key in folders for dag in queries.dags_in(key)}
