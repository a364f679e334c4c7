"""Collect the facts about a folder and its DAGs from the store, for `cronfp status` and alerts."""

import heapq
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from itertools import islice, takewhile
from pathlib import Path

from toolz import groupby

from cronfp.core.records import UNFINISHED, Run, started_or_due
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant
from cronfp.scheduler.health.facts import (
    RECENT_SUCCESSES,
    DagFacts,
    EmptyFolder,
    FolderFacts,
    Undelivered,
    empty_folder_of,
    length_of,
    result_among,
)
from cronfp.scheduler.health.notes import WHOLE_FOLDER, Note, NoteKind
from cronfp.scheduler.state_machine.policy import OVERLAP_PREFIX
from cronfp.scheduler.store.liveness import is_disk_full
from cronfp.scheduler.store.queries import Queries
from cronfp.scheduler.store.tables.definitions import StoredDag
from cronfp.scheduler.store.tables.folders import Leadership
from cronfp.scheduler.store.tables.notes import notes_in
from cronfp.scheduler.store.tables.schema import HAS_ENDED, RUN_COLUMNS, micros, run_from
from cronfp.workflows.steps.progress import NOT_RUNNABLE

_RESULTS = f"""
    SELECT {RUN_COLUMNS} FROM records
    WHERE dag = ? AND folder = ? AND (status = 'success') = ? AND {HAS_ENDED} AND scheduled <= ?
    ORDER BY scheduled DESC, rowid DESC"""
_LATEST_STARTED = """
    SELECT id FROM records WHERE dag = ? AND folder = ? AND started IS NOT NULL
        AND status != 'running'
    ORDER BY scheduled DESC, rowid DESC LIMIT 1"""
_STARTED = f"""
    SELECT {RUN_COLUMNS} FROM records
    WHERE dag = ? AND folder = ? AND started IS NOT NULL AND status != 'running'
    ORDER BY scheduled DESC, rowid DESC LIMIT 1000"""
_MISSING_COMMAND = f"""
    SELECT reason FROM steps WHERE run = ({_LATEST_STARTED}) AND status = 'skipped'
        AND exit_code IN {NOT_RUNNABLE}"""
_SKIPPED = """
    SELECT count(*) FROM (
        SELECT 1 FROM records WHERE dag = ? AND folder = ? AND scheduled >= ?
        AND +status = 'skipped'
            AND reason LIKE ? LIMIT 10000)"""
_SCHEDULED = """
    SELECT name, file FROM dags WHERE folder = ?1 AND schedule IS NOT NULL AND NOT removed
        AND name NOT IN (SELECT dag FROM notes WHERE folder = ?1
        AND kind IN ('absent', 'forgotten'))"""
_EVER_LOADED = """
    SELECT 1 FROM dags WHERE folder = ?1 AND through != 0
        AND name NOT IN (SELECT dag FROM notes WHERE folder = ?1 AND kind = 'forgotten')"""
_UNDELIVERED = (
    "SELECT count(*), min(since), error FROM alerts WHERE folder = ? AND error IS NOT NULL"
)


class FactCollector:
    """Reads the facts about one folder at one instant."""

    def __init__(
        self, db: sqlite3.Connection, queries: Queries, live: Path, folder_key: str, at: Instant
    ) -> None:
        self._db = db
        self._queries = queries
        self._live = live
        self._key = folder_key
        self._at = at
        self.leaderships: list[Leadership] = queries.leaderships(folder_key)
        self.schedulers = queries.schedulers().get(folder_key, [])
        self.notes = notes_in(db, folder_key)
        self._mistakes: dict[str, str] = dict(
            db.execute("SELECT file, message FROM problems WHERE folder = ?", (folder_key,))
        )
        self._unrecorded = groupby(lambda run: run.dag, queries.runs_on_record_as_open(folder_key))

    def was_scheduled(self) -> bool:
        """Return whether the folder has had a scheduler, and has not been forgotten since."""
        return bool(
            self.leaderships
            or self.schedulers
            or self._mistakes
            or self._db.execute(_EVER_LOADED, (self._key,)).fetchone()
        )

    def open_runs(self, name: str) -> list[Run]:
        """Return a DAG's runs that are waiting or really running, oldest first."""
        return [run for run in self._unrecorded.get(name, ()) if run.status in UNFINISHED]

    def names_with_open_runs(self) -> Collection[str]:
        """Return the names of the DAGs that have open records."""
        return self._unrecorded.keys()

    def of_folder(
        self, dags: Sequence[DagFacts], files: Collection[str] | None = None
    ) -> FolderFacts:
        """Return the facts about the folder or some of its files, given those of its DAGs."""
        options = self._queries.options_of(self._key)
        is_starting = any(scheduler.is_starting for scheduler in self.schedulers)
        return FolderFacts(
            self._key,
            self.schedulers,
            has_scheduler=bool(self.leaderships) or is_starting,
            unattended=self._unattended() if files is None and not is_starting else (),
            mistakes={
                file: text
                for file, text in self._mistakes.items()
                if files is None or file in files
            },
            dags=dags,
            workers=options.get("workers"),
            empty_folder=self._empty_folder(),
            undelivered=self._undelivered(),
            source=options.get("source", ()),
            is_disk_full=is_disk_full(self._live.parent),
            notes=self.notes.get(WHOLE_FOLDER, {}),
        )

    def _unattended(self) -> list[str]:
        if any(leadership.files is None for leadership in self.leaderships):
            return []
        folder = Path(self._queries.options_of(self._key).get("path") or self._key)
        scheduled = {file or name for name, file in self._db.execute(_SCHEDULED, (self._key,))}
        return [
            str(folder / file)
            for file in scheduled
            if not any(leadership.covers([file]) for leadership in self.leaderships)
        ]

    def _empty_folder(self) -> EmptyFolder | None:
        if not self.notes or self._db.execute(_SCHEDULED, (self._key,)).fetchone():
            return None
        noted = [dag for dag in self._queries.dags_in(self._key) if dag.name in self.notes]
        return empty_folder_of((dag.schedule, self.notes[dag.name]) for dag in noted)

    def _undelivered(self) -> Undelivered | None:
        [(total, since, reason)] = self._db.execute(_UNDELIVERED, (self._key,))
        return Undelivered(total, Instant(microseconds=since), reason) if total else None

    def counts(self, dag: StoredDag) -> bool:
        """Return whether a scheduler has loaded a DAG.

        One that was only started by hand does not count.
        """
        return (
            dag.watermark != Instant()
            and not dag.is_removed
            and "forgotten" not in self.notes.get(dag.name, {})
        )

    def of_dag(self, dag: StoredDag) -> DagFacts:
        """Return the facts about one DAG."""
        open_runs = self.open_runs(dag.name)
        notes: Mapping[NoteKind, Note] = self.notes.get(dag.name, {})
        facts = DagFacts(
            dag.name,
            is_scheduled=dag.schedule_text is not None,
            is_off=dag.is_paused or dag.settings.get("suspended", False),
            is_bounded=dag.settings.get("is_bounded", False),
            queue=dag.settings.get("queue"),
            notes=notes,
            result=result_among(self._ended(dag), open_runs),
            missing_command=self._missing_command(dag),
            open_runs=open_runs,
        )
        running = [run for run in open_runs if run.started] or open_runs
        starts = list(map(started_or_due, running))
        if "elsewhere" in notes:
            starts.append(notes["elsewhere"].since)
        if not starts:
            return facts
        return facts._replace(
            skipped_fires=self._skipped(dag, min(starts)),
            longest_success=self._longest_success(dag),
        )

    def successes(self, dag: StoredDag) -> Iterator[Run]:
        """Yield a DAG's successful runs, newest first."""
        return (run for run in self._ended(dag, successes=[True]) if run.status == "success")

    def precondition_skips(self, dag: StoredDag) -> list[Run]:
        """Return a DAG's latest runs, for as long as its precondition has skipped them all."""
        if not dag.settings.get("has_preconditions"):
            return []
        latest = map(run_from, self._db.execute(_STARTED, (dag.name, self._key)))
        return list(takewhile(lambda run: run.status == "skipped", latest))

    def _ended(self, dag: StoredDag, successes: Iterable[bool] = (False, True)) -> Iterator[Run]:
        """Yield the launched runs that have ended, newest first.

        Runs that a wrong clock put in the future are left out.
        """
        latest = max(self._at, dag.watermark) // MICROSECOND
        orphans = [
            run for run in self._unrecorded.get(dag.name, ()) if run.status not in UNFINISHED
        ]
        recorded = [
            map(run_from, self._db.execute(_RESULTS, (dag.name, self._key, is_success, latest)))
            for is_success in successes
        ]
        return heapq.merge(
            sorted(orphans, key=_recency, reverse=True), *recorded, key=_recency, reverse=True
        )

    def _missing_command(self, dag: StoredDag) -> str | None:
        if not dag.settings.get("has_preconditions"):
            return None
        row = self._db.execute(_MISSING_COMMAND, (dag.name, self._key)).fetchone()
        return row[0] if row else None

    def _skipped(self, dag: StoredDag, since: Instant) -> int:
        [(total,)] = self._db.execute(
            _SKIPPED, (dag.name, self._key, since // MICROSECOND, f"{OVERLAP_PREFIX}%")
        )
        return int(total)

    def _longest_success(self, dag: StoredDag) -> timedelta:
        return max(
            map(length_of, islice(self.successes(dag), RECENT_SUCCESSES)), default=timedelta(0)
        )


def _recency(run: Run) -> tuple[int | None, int | None]:
    return micros(run.scheduled), micros(run.started)
