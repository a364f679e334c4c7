"""The writes that the control commands make. Each is idempotent."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.errors import CronError
from cronfp.core.records import Run
from cronfp.core.times.instants import Instant
from cronfp.scheduler.health.notes import Note, NoteChange
from cronfp.scheduler.sources.source import DagLocation
from cronfp.scheduler.state_machine.events import Queued
from cronfp.scheduler.store.owners import Owner, owner_is_alive
from cronfp.scheduler.store.queries import Queries
from cronfp.scheduler.store.tables.definitions import StoredDag, introduce, stored_dags
from cronfp.scheduler.store.tables.folders import find_folder
from cronfp.scheduler.store.tables.notes import notes_in, write_notes
from cronfp.scheduler.store.tables.records import write_record
from cronfp.scheduler.store.tables.schema import IS_OPEN, micros
from cronfp.workflows.loaders.files import absolute
from cronfp.workflows.runner.live import LiveRun

_PAUSE = """
    UPDATE dags SET paused = ?, resumed = NULL
    WHERE folder = ? AND name = ? AND (paused IS NULL OR resumed IS NOT NULL)"""
_RESUME = (
    "UPDATE dags SET resumed = ? WHERE folder = ? AND name = ? AND paused IS NOT NULL AND "
    "resumed IS NULL"
)


class Requests(Queries):
    """A command's transaction. No scheduler or other command can write until it ends."""

    def introduce(
        self, place: DagLocation, dag: DagDefinition, options: Mapping[str, Any]
    ) -> StoredDag:
        """Add a DAG to the store if it is new.

        `options` apply unless a scheduler has stored its own.
        """
        key = find_folder(self._db, place)
        introduce(self._db, key, place.folder, dag)
        self._db.execute(
            "UPDATE folders SET options = ? WHERE id = ? AND options = '{}'",
            (json.dumps(options), key),
        )
        [stored] = stored_dags(self._db, "folder = ? AND name = ?", key, dag.name)
        return stored

    def set_paused(self, dag: StoredDag, paused: bool, now: datetime) -> bool:
        """Pause or resume a DAG. Return False if that changed nothing."""
        statement = _PAUSE if paused else _RESUME
        return bool(self._db.execute(statement, (micros(now), dag.folder_key, dag.name)).rowcount)

    def forget(self, name_or_path: str, at: Instant) -> None:
        """Silence the problems of a folder, or of one file, until a scheduler loads it again."""
        key, file = self._folder_and_file(name_or_path)
        dags = [dag for dag in self.dags_in(key) if file in (None, dag.file)]
        notes = notes_in(self._db, key)
        for dag in dags:
            is_in_force = dag.schedule_text and "absent" not in notes.get(dag.name, {})
            if is_in_force and self.has_scheduler(dag):
                raise CronError(
                    f"a scheduler is running {dag.name}", path=name_or_path, remedy="stop it first"
                )
        write_notes(
            self._db, key, [NoteChange(dag.name, "forgotten", Note("", at)) for dag in dags]
        )
        self._db.execute(
            "DELETE FROM problems WHERE folder = ? AND file = coalesce(?, file)", (key, file)
        )
        if file is None:
            self._db.execute("DELETE FROM alerts WHERE folder = ?", (key,))

    def _folder_and_file(self, name_or_path: str) -> tuple[str, str | None]:
        path = absolute(name_or_path)
        with suppress(CronError):
            key = self.folder_key(str(path.parent))
            if any(dag.file == path.name for dag in self.dags_in(key)):
                return key, path.name
        return self.folder_key(name_or_path), None

    def queue(self, run: Queued, owner: Owner | None) -> None:
        """Store a pending run. Without an owner, the DAG's scheduler takes it."""
        if owner:
            owner.hold()
        write_record(self._db, run, owner.token if owner else None)

    def stop(self, runs: Iterable[Run], reason: str) -> None:
        """Ask the owners of some runs to stop them. A waiting run will never start."""
        for run in runs:
            self._db.execute(
                f"UPDATE records SET stop = ? WHERE id = ? AND {IS_OPEN}", (reason, run.id)
            )
            live = LiveRun(self._live / run.id)
            if live.is_alive():
                live.request_stop(reason)

    def has_live_owner(self, run: Run) -> bool:
        """Return whether the session that owns a run is alive."""
        [(owner,)] = self._db.execute("SELECT owner FROM records WHERE id = ?", (run.id,))
        return owner_is_alive(self._live, owner)
