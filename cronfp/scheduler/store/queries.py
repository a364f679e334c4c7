"""Questions about DAGs and their records.

Each is answered from an index, however many records there are.
"""

import heapq
import os
import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing
from datetime import datetime
from functools import cache, partial
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Any

from cronfp.core.errors import CronError, did_you_mean, printable, quote
from cronfp.core.records import (
    UNFINISHED,
    Params,
    Run,
    first_attempt_id,
    short_id,
    started_or_due,
)
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant, instant
from cronfp.scheduler.store.owners import outcome_of_orphan, owner_is_alive
from cronfp.scheduler.store.tables.definitions import StoredDag, stored_dags
from cronfp.scheduler.store.tables.folders import Leadership, live_leaderships, options_of
from cronfp.scheduler.store.tables.schema import (
    IS_OPEN,
    RUN_COLUMNS,
    micros,
    params_from,
    run_from,
    time_from,
)
from cronfp.workflows.loaders.files import absolute
from cronfp.workflows.steps.progress import Outcome, StepResult

_SELECT = f"SELECT owner, {RUN_COLUMNS} FROM records WHERE status != 'withdrawn'"
_OF_DAG = "AND dag = ? AND folder = ?"
_OF_FIRE = f"{_OF_DAG} AND scheduled = ? ORDER BY rowid"
_NEWEST_FIRST = "ORDER BY scheduled DESC, rowid DESC"
_STEPS = (
    "SELECT name, status, exit_code, reason, attempts, started, "
    "finished FROM steps WHERE run = ? ORDER BY position"
)


class Queries:
    """A connection to a state file, for reading.

    `connect` opens another, and `live` is its live folder.
    """

    def __init__(
        self, db: sqlite3.Connection, connect: Callable[[], sqlite3.Connection], live: Path
    ) -> None:
        self._db = db
        self._connect = connect
        self._live = live

    # Folders and DAGs

    def folder_key(self, name_or_path: str) -> str:
        """What a folder's records are filed under."""
        query = """SELECT id FROM folders WHERE name = ?1 OR id = ?1
            UNION ALL SELECT folder FROM paths WHERE path IN (?2, ?3)"""
        path = absolute(name_or_path)
        spellings = [printable(str(each)) for each in (name_or_path, path, os.path.realpath(path))]
        for (key,) in self._db.execute(query, spellings):
            return str(key)
        known = [name or key for key, name in self._db.execute("SELECT id, name FROM folders")]
        problem = f"there is no folder {quote(name_or_path)} in the store"
        raise CronError(problem, remedy=did_you_mean(name_or_path, known))

    def options_of(self, folder_key: str) -> dict[str, Any]:
        """How a folder was last scheduled."""
        return options_of(self._db, folder_key)

    def dags_in(self, folder_key: str) -> list[StoredDag]:
        """A folder's DAGs, the removed ones too."""
        return stored_dags(self._db, "folder = ?", folder_key)

    def dag_names(self) -> list[str]:
        """Those of every folder, in order."""
        return [
            name for (name,) in self._db.execute("SELECT DISTINCT name FROM dags ORDER BY name")
        ]

    def find_dags(self, name: str, folder: str | None = None) -> list[StoredDag]:
        """The DAGs of a name, in any folder or in one, which is given by its path or its name."""
        found = stored_dags(self._db, "name = ?", name.encode(errors="replace").decode())
        problem = f"there is no DAG {quote(name)}"
        if folder is not None:
            key = self.folder_key(folder)
            found = [dag for dag in found if dag.folder_key == key]
            problem += f" in {folder}"
        if not found:
            others = [known for known in self.dag_names() if known != name]
            remedy = did_you_mean(name, others) or "`cronfp status` lists them"
            raise CronError(problem, remedy=remedy)
        return found

    def find_dag(self, name: str, folder: str | None = None) -> StoredDag:
        """The one DAG that a name means.

        Of several, that is one that has not been removed, or is being scheduled.
        """
        found = self.find_dags(name, folder)
        found = [dag for dag in found if not dag.is_removed] or found
        found = [dag for dag in found if self.has_scheduler(dag)] or found
        if len(found) > 1:
            folders = ", ".join(dag.folder_key or "(no name)" for dag in found)
            raise CronError(
                f"several folders have a DAG {quote(name)}: {folders}",
                remedy="pick one with --name",
            )
        return found[0]

    def leaderships(self, folder_key: str) -> list[Leadership]:
        """The schedulers that are at work on a folder."""
        return live_leaderships(self._db, self._live, folder_key)

    def has_scheduler(self, dag: StoredDag) -> bool:
        """Whether a live scheduler takes a DAG's fires."""
        return any(leadership.covers([dag.file]) for leadership in self.leaderships(dag.folder_key))

    # Records

    def oldest_runs(self, name: str | None) -> Iterator[Run]:
        """The records of the DAGs of one name or of all, oldest first."""
        order = "ORDER BY scheduled, dag, rowid"
        if name is None:
            return self._select(order)
        return self._select(f"AND dag = ? {order}", name)

    def newest_runs(
        self,
        dags: Sequence[StoredDag] | None,
        statuses: Collection[str] = (),
        since: datetime | None = None,
    ) -> Iterator[Run]:
        """The records of some DAGs or of all, newest first, lazily."""
        by_dag: list[tuple[str, list[object]]] = [("", [])]
        if dags is not None:
            by_dag = [(_OF_DAG, [dag.name, dag.folder_key]) for dag in dags]
        streams = [
            self._select(
                f"{of_dag} {clause} ORDER BY scheduled DESC, dag DESC, rowid DESC", *names, *values
            )
            for of_dag, names in by_dag
            for clause, values in _filters(statuses, since)
        ]
        merged = heapq.merge(
            *streams, key=lambda run: (instant(run.scheduled), run.dag), reverse=True
        )
        return (run for run in merged if not statuses or run.status in statuses)

    def open_runs(self, dag: StoredDag | None = None) -> list[Run]:
        """The runs that wait or are really going, oldest first."""
        runs = self._select(f"AND {IS_OPEN} ORDER BY +scheduled, rowid")
        return [run for run in runs if run.status in UNFINISHED and (dag is None or dag.has(run))]

    def runs_on_record_as_open(self, folder_key: str) -> list[Run]:
        """The same for a folder, with the orphans that have ended and have yet to be recorded, as
        they ended.
        """
        return list(
            self._select(f"AND {IS_OPEN} AND +folder = ? ORDER BY +scheduled, rowid", folder_key)
        )

    def latest_with(self, dag: StoredDag, statuses: Collection[str], at: Instant) -> Run | None:
        """A DAG's newest record with one of some statuses.

        Those that a wrong clock put in the future don't count.
        """
        marks = ", ".join("?" * len(statuses))
        clauses = (
            f"{_OF_DAG} AND scheduled <= ? AND +status IN ('running', {marks}) {_NEWEST_FIRST}"
        )
        runs = self._select(
            clauses, dag.name, dag.folder_key, max(at, dag.watermark) // MICROSECOND, *statuses
        )
        return next((run for run in runs if run.status in statuses), None)

    def latest_started(self, dag: StoredDag) -> Run | None:
        """The run of a DAG that started last. A retry or a backfill may be of an old fire."""
        of_fires = f"{_OF_DAG} AND started IS NOT NULL {_NEWEST_FIRST} LIMIT 1"
        of_others = (
            f"{_OF_DAG} AND trigger != 'schedule' AND started IS NOT NULL ORDER BY started DESC "
            "LIMIT 1"
        )
        runs = [
            run
            for clauses in (of_others, of_fires)
            for run in self._select(clauses, dag.name, dag.folder_key)
        ]
        return max(runs, key=started_or_due, default=None)

    def params_of(self, run: Run) -> Params:
        """The params that a run was given."""
        [(text,)] = self._db.execute("SELECT params FROM records WHERE id = ?", (run.id,))
        return params_from(text)

    def runs_of_fire(self, run: Run) -> list[Run]:
        """Every record of this one's DAG and scheduled time, oldest first."""
        return list(self._select(_OF_FIRE, run.dag, run.folder, micros(run.scheduled)))

    def attempts_of(self, run: Run) -> list[Run]:
        """A run's first attempt and all its retries, as they are now, in order."""
        first = first_attempt_id(run.id)
        attempts = [each for each in self.runs_of_fire(run) if first_attempt_id(each.id) == first]
        return sorted(attempts, key=attrgetter("attempt"))

    def last_attempt(self, run: Run) -> Run:
        """The latest of a run's attempts, as it is stored.

        It is `running` until it is known what follows it.
        """
        attempts = self.attempts_of(run)
        stored = _stored_in(self._db, attempts[-1].id) if attempts else None
        return stored or run._replace(status="interrupted", reason="its record is gone")

    def run_starting_with(self, dags: Sequence[StoredDag], start: str) -> Run:
        """The one run of these DAGs whose ID begins so."""
        start = printable(start)
        runs = self._select(
            "AND id >= ? AND id < ? AND +dag = ?", start, f"{start}\U0010ffff", dags[0].name
        )
        found = list(islice((run for run in runs if any(dag.has(run) for dag in dags)), 100))
        by_whole_id = [run for run in found if run.id == start]
        by_short_id = [run for run in found if short_id(run.id) == start]
        for best in (by_whole_id, by_short_id, found):
            if len(best) == 1:
                return best[0]
        if not found:
            raise CronError(
                f"{dags[0].name} has no run {quote(start)}", remedy="`cronfp history` lists them"
            )
        examples = ", ".join(run.id for run in found[:3])
        raise CronError(
            f"several runs start with {quote(start)}: {examples}", remedy="give more of the ID"
        )

    def was_pruned(self, run: Run) -> bool:
        """Whether a run's fire once had a record, so that it may well have succeeded."""
        query = "SELECT 1 FROM spent WHERE folder = ? AND dag = ? AND ? BETWEEN first AND last"
        return (
            self._db.execute(query, (run.folder, run.dag, micros(run.scheduled))).fetchone()
            is not None
        )

    def steps_of(self, run: Run) -> list[StepResult]:
        """How each step of a run ended, once that is on record."""
        tz = run.scheduled.tzinfo
        return [
            StepResult(
                name,
                status,
                code,
                reason,
                attempts,
                time_from(started, tz),
                time_from(finished, tz),
            )
            for name, status, code, reason, attempts, started, finished in self._db.execute(
                _STEPS, (run.id,)
            )
        ]

    def _select(self, clauses: str, *values: object) -> Iterator[Run]:
        """The records that some further SQL picks.

        One whose owner is gone shows what is true of it now.
        """
        is_alive = cache(partial(owner_is_alive, self._live))
        for owner, *row in self._db.execute(f"{_SELECT} {clauses}", values):
            run = run_from(row)
            if run.status == "running" and not is_alive(owner):
                yield self._as_it_ended(run, outcome_of_orphan(self._live, run.id))
            else:
                yield run

    def _as_it_ended(self, run: Run, outcome: Outcome | None) -> Run:
        if outcome is None:
            return run
        # Its owner may have recorded it, and left, since we read it.
        latest = self._stored_now(run.id)
        if latest and latest.status != "running":
            return latest
        zone = (run.started or run.scheduled).tzinfo
        finished = outcome.finished and outcome.finished.astimezone(zone)
        return run._replace(status=outcome.status, reason=outcome.reason, finished=finished)

    def _stored_now(self, run_id: str) -> Run | None:
        """A connection that is in the middle of a query goes on seeing the file as it was, so this
        takes another.
        """
        with closing(self._connect()) as db:
            return _stored_in(db, run_id)


def _stored_in(db: sqlite3.Connection, run_id: str) -> Run | None:
    row = db.execute(f"SELECT {RUN_COLUMNS} FROM records WHERE id = ?", (run_id,)).fetchone()
    return run_from(row) if row else None


def _filters(
    statuses: Collection[str], since: datetime | None
) -> Iterator[tuple[str, list[object]]]:
    """Conditions that an index can answer, and that together pick the records of some statuses
    since some time.
    """
    start = micros(since) if since else -(2**63)
    if not statuses:
        yield "AND scheduled >= ?", [start]
    else:
        # A record that says `running` may have ended in any way.
        for status in {*statuses, "running"}:
            yield f"AND {_status_is(status)} AND scheduled >= ?", [status, start]
    if since:  # a missed stretch that began earlier may reach into the window
        yield (
            f"AND {_status_is('missed')} AND scheduled < ? AND last >= ?",
            ["missed", start, start],
        )


def _status_is(status: str) -> str:
    """SQLite only uses the index `unusual_runs` when a query repeats its condition."""
    return "status = ?" if status == "success" else "status = ? AND status != 'success'"
