"""Follow the unfinished records, and turn other processes' changes to them into events.

A pending record with no live owner belongs to whoever runs its DAG. A running record belongs to its
owner. If that has died, the run is an orphan, and whoever runs its DAG records its outcome, or
starts it if it never began.
"""

import sqlite3
from collections.abc import Callable, Iterator
from datetime import tzinfo
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.records import Params, Run
from cronfp.core.times.instants import Instant
from cronfp.scheduler.state_machine.events import (
    Finished,
    Launch,
    Queued,
    Released,
    Running,
    SchedulerEvent,
    Stop,
)
from cronfp.scheduler.store.owners import Orphans, owner_is_alive
from cronfp.scheduler.store.tables.attempts import is_superseded, origin_of
from cronfp.scheduler.store.tables.definitions import stored_dags
from cronfp.scheduler.store.tables.schema import IS_OPEN, RUN_COLUMNS, params_from, run_from
from cronfp.workflows.runner.live import LiveRun
from cronfp.workflows.steps.progress import Outcome

_OPEN = f"""
    SELECT owner, stop, not_before, params, {RUN_COLUMNS} FROM records WHERE {IS_OPEN}
        AND +folder = ?
    ORDER BY scheduled, rowid"""
_REQUEUE = "UPDATE records SET status = 'pending', started = NULL, owner = NULL WHERE id = ?"

RunFilter = Callable[[Run], bool]
"""Returns whether a session takes on a run that has no live owner."""


class OpenRow(NamedTuple):
    """An open record, with the columns that only matter while it is open."""

    run: Run
    owner: str | None
    stop: str | None
    not_before: Instant | None
    params: Params


def _open_rows(db: sqlite3.Connection, folder_key: str) -> Iterator[OpenRow]:
    for owner, stop, not_before, params, *row in db.execute(_OPEN, (folder_key,)).fetchall():
        wait_ends = None if not_before is None else Instant(microseconds=not_before)
        yield OpenRow(run_from(row), owner, stop, wait_ends, params_from(params))


class OpenRecords:
    """Keeps a state machine informed of its folder's open records.

    `token` identifies its session.
    """

    def __init__(self, live: Path, token: str) -> None:
        self._live = live
        self._token = token
        self._other_owners: set[str] = set()  # the other sessions that have waiting runs
        self.own: dict[str, Queued | Launch] = {}
        self.external: dict[str, OpenRow] = {}
        self.outcomes: dict[str, Outcome] = {}
        """The outcomes of the orphans that have been reported to the state machine."""

    def reset(self) -> None:
        """Forget what was reported to the state machine, except this session's running runs."""
        self.own = {key: record for key, record in self.own.items() if isinstance(record, Launch)}
        self.external.clear()
        self.outcomes.clear()

    def reread(
        self, db: sqlite3.Connection, folder_key: str, takes: RunFilter
    ) -> Iterator[SchedulerEvent]:
        """Yield events for what other processes have written."""
        rows = self._relevant_rows(db, folder_key, takes)
        for key, row in rows.items():
            if row.run.status == "pending":
                yield from self._note_waiting(db, row)
            elif row.owner != self._token:
                yield from self._note_running_elsewhere(db, row)
            if row.stop:
                yield Stop(key, row.stop)
        waiting = [key for key, record in self.own.items() if isinstance(record, Queued)]
        for key in [*waiting, *self.external]:
            if key not in rows:
                self.own.pop(key, None)
                self.external.pop(key, None)
                yield Released(key)

    def _relevant_rows(
        self, db: sqlite3.Connection, folder_key: str, takes: RunFilter
    ) -> dict[str, OpenRow]:
        """Return every running run, and the waiting runs that this session should launch."""
        is_alive = cache(partial(owner_is_alive, self._live))
        self._other_owners.clear()
        rows = {}
        for row in _open_rows(db, folder_key):
            if row.run.status == "running" or row.owner == self._token:
                rows[row.run.id] = row
            elif row.owner and is_alive(row.owner):
                self._other_owners.add(row.owner)
            elif takes(row.run):
                rows[row.run.id] = row
        return rows

    def _note_waiting(self, db: sqlite3.Connection, row: OpenRow) -> Iterator[SchedulerEvent]:
        run = row.run
        if run.id in self.own:
            return
        origin = origin_of(db, run, row.params)
        is_needless = run.trigger == "retry" and is_superseded(db, run)
        if is_needless:
            origin = origin._replace(failure=None)
        queued = Queued(run, row.not_before, origin)
        self.own[run.id] = queued
        yield queued
        if is_needless:
            yield Stop(run.id, "its fire has been run by other means")

    def _note_running_elsewhere(
        self, db: sqlite3.Connection, row: OpenRow
    ) -> Iterator[SchedulerEvent]:
        run = row.run
        if run.id in self.external:
            return
        if self.own.pop(run.id, None):
            yield Released(run.id)
        self.external[run.id] = row
        stored = stored_dags(db, "folder = ? AND name = ?", run.folder, run.dag)
        queue = stored[0].settings.get("queue") if stored else None
        yield Running(
            run, DagDefinition(run.dag, None, queue=queue), origin_of(db, run, row.params)
        )

    def an_owner_has_gone(self) -> bool:
        """Return whether the owner of a waiting run has died. That changes nothing in the file."""
        return not all(owner_is_alive(self._live, owner) for owner in self._other_owners)

    def ended_orphans(
        self, db: sqlite3.Connection, takes: RunFilter, tz: tzinfo | None
    ) -> Iterator[SchedulerEvent]:
        """Yield an event for each orphan that has ended."""
        orphans = Orphans(self._live)
        for key, row in list(self.external.items()):
            if orphans.owner_is_alive(row.owner):
                continue
            if orphans.never_began(key, row.owner):
                yield from self._requeue(db, row, takes)
                continue
            outcome = orphans.outcome(key)
            if outcome is None:
                continue
            del self.external[key]
            if outcome.status == "interrupted":
                LiveRun(self._live / key).kill_leftovers()
            if takes(row.run):
                self.outcomes[key] = outcome
                finished = outcome.finished and outcome.finished.astimezone(tz)
                superseded = is_superseded(db, row.run)
                yield Finished(
                    key, finished, outcome.status, outcome.reason, None, outcome.handler, superseded
                )
            else:
                yield Released(key)

    def _requeue(
        self, db: sqlite3.Connection, row: OpenRow, takes: RunFilter
    ) -> Iterator[SchedulerEvent]:
        """Make a run that never began pending again."""
        run = row.run._replace(status="pending", started=None)
        del self.external[run.id]
        LiveRun(self._live / run.id).remove()
        db.execute(_REQUEUE, (run.id,))
        yield Released(run.id)
        if takes(run):
            yield from self._note_waiting(db, row._replace(run=run))
            if row.stop:
                yield Stop(run.id, row.stop)
