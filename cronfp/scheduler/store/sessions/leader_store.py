"""The writes that only a folder's leader makes: its leadership, definitions and watermarks."""

import json
import os
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from toolz import partition_all

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.due.claims import Claims
from cronfp.core.due.clock_steps import ClockStep, clock_step
from cronfp.core.due.history import History
from cronfp.core.records import Run
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant
from cronfp.infra.clock import boot_id
from cronfp.infra.log import log_pruned
from cronfp.scheduler.health.notes import NoteChange
from cronfp.scheduler.sources.source import DagLocation
from cronfp.scheduler.state_machine.events import (
    Decision,
    DeferredHandler,
    Queued,
    Removed,
    SaveDefinition,
)
from cronfp.scheduler.store.backups import LastLaunch
from cronfp.scheduler.store.sessions.session import Session
from cronfp.scheduler.store.tables.definitions import (
    StoredDag,
    backfilled_after,
    claims_after,
    history_of,
    introduce,
    save_definitions,
)
from cronfp.scheduler.store.tables.folders import (
    Leadership,
    find_folder,
    remember_paths,
    try_to_lead,
)
from cronfp.scheduler.store.tables.handlers import pending_handlers
from cronfp.scheduler.store.tables.missed import apply_clock_step
from cronfp.scheduler.store.tables.notes import write_notes
from cronfp.scheduler.store.tables.records import write_record
from cronfp.scheduler.store.tables.retention import (
    PRUNED_AT_ONCE,
    prune,
    sweep_handlers,
    sweep_live_folder,
    trim,
)
from cronfp.workflows.runner.context import remove_run_files

_NOTE_SCHEDULE = """
    UPDATE records SET missed_schedule = (SELECT schedule FROM dags WHERE folder = records.folder
        AND name = dag)
    WHERE id = ?"""
_ADVANCE = "UPDATE OR FAIL dags SET through = ? WHERE folder = ? AND name IN ({})"
_NAMES_AT_ONCE = 500  # an old SQLite takes 999 values in a statement
_REMOVE = "UPDATE dags SET schedule = NULL, removed = 1, through = ? WHERE folder = ? AND name = ?"
_PAUSE_AS = """
    UPDATE dags SET paused = (SELECT paused FROM dags WHERE folder = ?1
        AND name = ?2), resumed = NULL
    WHERE folder = ?1 AND name = ?3"""
_NOTE_BOOT = "UPDATE dags SET boot = ?1 WHERE folder = ?2 AND name = ?3 AND boot IS NOT ?1"


class LeaderStore:
    """The leader's access to one location. Call every method inside a session's transaction.

    `options` say how it is being scheduled. `legacy_names` is as for `find_folder`.
    """

    def __init__(
        self,
        session: Session,
        place: DagLocation,
        options: Mapping[str, Any],
        legacy_names: Collection[str] = (),
    ) -> None:
        self.place = place
        self._session = session
        self._options = options
        self._legacy_names = legacy_names

    def open(self) -> None:
        """Find the location's key in a state file that has just been opened."""
        self._session.folder_key = find_folder(self._session.db, self.place, self._legacy_names)

    def lead(self, now: datetime) -> bool:
        """Become the leader if no live session is, and return whether this session leads."""
        session = self._session
        has_led = session.db.execute(
            "SELECT 1 FROM leaders WHERE owner = ?", (session.owner.token,)
        ).fetchone()
        if has_led and not session.is_reopened:
            return True
        lead = Leadership(
            session.owner.token, session.folder_key, self.place.files, os.getpid(), now
        )
        return try_to_lead(session.db, session.store.folders.live, lead)

    def resign(self) -> None:
        """Let a scheduler that is standing by take over."""
        self._session.db.execute(
            "DELETE FROM leaders WHERE owner = ?", (self._session.owner.token,)
        )

    def take_over(self, names: Collection[str], at: Instant) -> ClockStep | None:
        """Start leading. Return any clock step since these DAGs last ran, or their stored marks."""
        session = self._session
        options = json.dumps(self._options)
        session.db.execute(
            "UPDATE folders SET options = ? WHERE id = ?", (options, session.folder_key)
        )
        sweep_live_folder(session.db, session.store.folders.live)

        scheduled = [dag for dag in self.stored(names).values() if dag.schedule_text]
        reached = max((dag.watermark for dag in scheduled), default=at)
        marks = tuple(sorted({mark for dag in scheduled for mark in dag.marks}))
        if step := clock_step(reached, reached, marks, at):
            self.apply_clock_step(names, step)
            return step
        return ClockStep(at, at, marks) if marks else None

    def transfer_pause(self, name: str, successor: DagDefinition, at: Instant) -> None:
        """Move a DAG's pause to the DAG that replaces it."""
        db = self._session.db
        key = self._session.folder_key
        introduce(db, key, self.place.folder, successor)
        db.execute(_PAUSE_AS, (key, name, successor.name))
        db.execute(
            "UPDATE dags SET resumed = ? WHERE folder = ? AND name = ?",
            (at // MICROSECOND, key, name),
        )

    def note_launch(self, run_id: str, reached: Instant) -> None:
        """Note a launch outside the state file, so that a restore can be detected."""
        self._session.on_commit(partial(self._last_launch().note, run_id, reached))

    def launched_beyond_the_file(self) -> Instant | None:
        """Return the previous scheduler's watermark, if the state file has been restored since."""
        reached = self._last_launch().beyond(self._session.db)
        if reached is None or any(dag.watermark >= reached for dag in self.stored(()).values()):
            return None  # its record may only have been pruned
        return reached

    def _last_launch(self) -> LastLaunch:
        return LastLaunch(
            self._session.store.folders.live, self._session.folder_key, self.place.files
        )

    def stored(self, names: Collection[str]) -> dict[str, StoredDag]:
        """Return the stored DAGs with these names or in this location's files, even if removed."""
        files = self.place.files
        in_folder = self._session.queries.dags_in(self._session.folder_key)
        return {
            dag.name: dag
            for dag in in_folder
            if files is None or dag.file in files or dag.name in names
        }

    def history(self, stored: StoredDag, dag: DagDefinition, at: Instant) -> History:
        """Return a stored DAG's history."""
        return history_of(self._session.db, stored, dag, at)

    def claims(self, name: str, after: Instant) -> Claims:
        """Return the ranges of a DAG's recorded fires that are later than an instant."""
        return claims_after(self._session.db, self._session.folder_key, name, after)

    def backfilled(self, name: str, after: Instant) -> frozenset[Instant]:
        """Return a DAG's fires after an instant that a person has already run."""
        return backfilled_after(self._session.db, self._session.folder_key, name, after)

    def apply_clock_step(self, names: Collection[str], step: ClockStep) -> None:
        """Move the watermarks after the clock has jumped."""
        apply_clock_step(
            self._session.db, self._session.folder_key, {*names, *self.stored(names)}, step
        )

    def queue_for_this_boot(self, dag: DagDefinition, run: Run) -> None:
        """Queue an `@reboot` job, unless it has run since the host or container started."""
        db = self._session.db
        introduce(db, run.folder, self.place.folder, dag)
        if db.execute(_NOTE_BOOT, (boot_id(), run.folder, dag.name)).rowcount:
            write_record(db, Queued(run), None)

    def advance(
        self,
        decisions: Sequence[Decision],
        fresh: Sequence[Run],
        names: Container[str],
        to: Instant,
    ) -> None:
        """Move the watermarks of the DAGs with new records, and store new definitions."""
        db = self._session.db
        key = self._session.folder_key
        watermark = to // MICROSECOND
        db.executemany(_NOTE_SCHEDULE, [(run.id,) for run in fresh if run.status == "missed"])
        for some in partition_all(_NAMES_AT_ONCE, [run.dag for run in fresh if run.dag in names]):
            db.execute(_ADVANCE.format(", ".join("?" * len(some))), (watermark, key, *some))
        db.executemany(
            _REMOVE,
            [(watermark, key, each.name) for each in decisions if isinstance(each, Removed)],
        )
        saved = [each.dag for each in decisions if isinstance(each, SaveDefinition)]
        save_definitions(db, key, self.place.folder, saved, watermark)

    def pending_handlers(self, dags: Mapping[str, DagDefinition]) -> list[DeferredHandler]:
        """Return the pending failure handlers of these DAGs."""
        session = self._session
        live = session.store.folders.live
        return list(
            pending_handlers(session.db, live, session.folder_key, session.owner.token, dags)
        )

    def write_notes(self, changes: Iterable[NoteChange]) -> None:
        """Store and delete notes."""
        write_notes(self._session.db, self._session.folder_key, changes)

    def note_files(self, mistakes: Mapping[str, str]) -> None:
        """Store the folder's current path, and the errors of its files that won't load."""
        db = self._session.db
        key = self._session.folder_key
        remember_paths(db, self.place, key)
        if self.place.files is None:
            db.execute("DELETE FROM problems WHERE folder = ?", (key,))
        for file in self.place.files or ():
            db.execute("DELETE FROM problems WHERE folder = ? AND file = ?", (key, file))
        for file, message in mistakes.items():
            db.execute("INSERT OR REPLACE INTO problems VALUES (?, ?, ?)", (key, file, message))

    def prune(self, at: Instant) -> bool:
        """Delete some expired records and, after the commit, their files.

        Return True if more are left.
        """
        session = self._session
        sweep_handlers(session.db, session.store.folders.live)
        pruned = prune(session.db, session.folder_key, at // MICROSECOND)
        for _, run_id in pruned:
            session.on_commit(partial(remove_run_files, session.store.folders, run_id))
        session.on_commit(partial(log_pruned, [name for name, _ in pruned]))
        return len(pruned) == PRUNED_AT_ONCE

    def trim(self) -> int:
        """Keep only each DAG's latest records, and return how many records are left."""
        return trim(self._session.db)
