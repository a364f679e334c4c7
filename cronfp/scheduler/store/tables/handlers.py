"""Track the failure handlers that are pending because their runs' retries were dropped.

A handler can't run while its DAG's file is broken, and the process about to run it may be killed.
So each has a note until its live folder shows that it has started.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from cronfp.core.dags.definition import DagDefinition
from cronfp.scheduler.state_machine.events import Decision, DeferredHandler, FinalFailure, Removed
from cronfp.scheduler.store.owners import owner_is_alive
from cronfp.scheduler.store.tables.schema import RUN_COLUMNS, micros, params_from, run_from
from cronfp.workflows.formats.definitions import has_failure_handler
from cronfp.workflows.runner.live import LiveRun, handler_folder

_KIND = "handler "
"""The start of such a note's kind, before the run's ID.

Its text is the responsible session's token.
"""
_PENDING = f"SELECT dag, kind, text FROM notes WHERE folder = ? AND kind LIKE '{_KIND}%'"
_DELETE_NOTE = "DELETE FROM notes WHERE folder = ? AND dag = ? AND kind LIKE ?"


def note_handlers(
    db: sqlite3.Connection, folder_key: str, token: str, decisions: Iterable[Decision]
) -> None:
    """Note the handlers that some decisions leave pending. Those of a removed DAG are dropped."""
    for decision in decisions:
        if isinstance(decision, FinalFailure) and _may_be_pending(decision):
            run = decision.failure.run
            note = folder_key, run.dag, _KIND + run.id, token, micros(run.scheduled)
            db.execute("INSERT OR REPLACE INTO notes VALUES (?, ?, ?, ?, ?)", note)
        elif isinstance(decision, Removed):
            db.execute(_DELETE_NOTE, (folder_key, decision.name, f"{_KIND}%"))


def _may_be_pending(final_failure: FinalFailure) -> bool:
    dag = final_failure.dag
    is_unknown = dag.workflow is None and not dag.unsupported
    return final_failure.failure.handler_pending and (has_failure_handler(dag) or is_unknown)


def pending_handlers(
    db: sqlite3.Connection,
    live: Path,
    folder_key: str,
    token: str,
    dags: Mapping[str, DagDefinition],
) -> Iterator[DeferredHandler]:
    """Yield the pending handlers of these DAGs that can run now.

    The notes of those that have run are deleted.
    """
    for name, kind, owner in db.execute(_PENDING, (folder_key,)).fetchall():
        run_id = kind.removeprefix(_KIND)
        dag = dags.get(name)
        is_anothers = owner != token and owner_is_alive(live, owner)
        if dag is None or dag.invalid or is_anothers:
            continue
        row = db.execute(
            f"SELECT params, {RUN_COLUMNS} FROM records WHERE id = ?", (run_id,)
        ).fetchone()
        if (
            row
            and has_failure_handler(dag)
            and not LiveRun(handler_folder(live, run_id)).has_started()
        ):
            params, *columns = row
            yield DeferredHandler(run_from(columns), dag, params_from(params))
        else:
            db.execute(_DELETE_NOTE, (folder_key, name, kind))


def is_noted(db: sqlite3.Connection, run_id: str) -> bool:
    """Return whether a run's handler has a note, so that its live folder must be kept."""
    return (
        db.execute("SELECT 1 FROM notes WHERE kind = ?", (_KIND + run_id,)).fetchone() is not None
    )
