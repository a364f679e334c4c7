"""Read-only queries about DAGs and their records. Each uses an index, so it stays fast."""

import heapq
import os
import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import closing, suppress
from datetime import datetime
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import Any, cast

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
from cronfp.scheduler.health.facts import SchedulerFacts
from cronfp.scheduler.store.liveness import live_schedulers
from cronfp.scheduler.store.owners import Orphans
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
    """Runs queries on one connection. `connect` opens another, and `live` is the live folder."""

    def __init__(
        self, db: sqlite3.Connection, connect: Callable[[], sqlite3.Connection], live: Path
    ) -> None:
        self._db = db
        self._connect = connect
        self._live = live

    # Folders and DAGs

    def folder_key(self, name_or_path: str) -> str:
        """Return the key that a folder's records are stored under.

        Raises:
            CronError: The store has no such folder.
        """
        query = """SELECT id FROM folders WHERE name = ?1 OR id = ?1
            UNION ALL SELECT folder FROM paths WHERE path IN (?2, ?3)"""
        path = absolute(name_or_path)
        spellings = [printable(str(each)) for each in (name_or_path, path, os.path.realpath(path))]
        for (key,) in self._db.execute(query, spellings):
            return str(key)
        known = [name or key for key, name in self._db.execute("SELECT id, name FROM folders")]
        problem = f"there is no folder {quote(name_or_path)} in the store"
        raise CronError(problem, remedy=did_you_mean(name_or_path, known))

    def folder_keys(self) -> list[str]:
        """Return the key of every folder, in order."""
        return [key for (key,) in self._db.execute("SELECT id FROM folders ORDER BY id")]

    def options_of(self, folder_key: str) -> dict[str, Any]:
        """Return the options with which a folder was last scheduled."""
        return options_of(self._db, folder_key)

    def dags_in(self, folder_key: str) -> list[StoredDag]:
        """Return a folder's DAGs, including the removed ones."""
        return stored_dags(self._db, "folder = ?", folder_key)

    def dag_names(self) -> list[str]:
        """Return the names of the DAGs in every folder, in order."""
        return [
            name for (name,) in self._db.execute("SELECT DISTINCT name FROM dags ORDER BY name")
        ]

    def find_dags(self, name: str, folder: str | None = None) -> list[StoredDag]:
        """Return the DAGs with a name, in every folder or in one.

        Raises:
            CronError: There are none.
        """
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
        """Return the one DAG with a name, preferring one that is present and being scheduled.

        Raises:
            CronError: There is none, or there are several.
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
        """Return the live schedulers of a folder."""
        return live_leaderships(self._db, self._live, folder_key)

    def schedulers(self) -> dict[str, list[SchedulerFacts]]:
        """Return the schedulers that are working or starting, by the keys of their folders."""

        def key_of(place: str) -> str:
            with suppress(CronError):
                return self.folder_key(place)
            return place

        return live_schedulers(self._live, key_of)

    def has_scheduler(self, dag: StoredDag) -> bool:
        """Return whether a live scheduler is running a DAG."""
        return any(leadership.covers([dag.file]) for leadership in self.leaderships(dag.folder_key))

    # Records

    def oldest_runs(self, name: str | None) -> Iterator[Run]:
        """Yield the records of the DAGs with one name, or of all DAGs, oldest first."""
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
        """Yield the records of some DAGs, or of all DAGs, newest first."""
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
        """Return the runs that are waiting or really running, oldest first."""
        runs = self._select(f"AND {IS_OPEN} ORDER BY +scheduled, rowid")
        return [run for run in runs if run.status in UNFINISHED and (dag is None or dag.has(run))]

    def runs_on_record_as_open(self, folder_key: str) -> list[Run]:
        """Return a folder's open records. An orphan that has ended is shown with its outcome."""
        return list(
            self._select(f"AND {IS_OPEN} AND +folder = ? ORDER BY +scheduled, rowid", folder_key)
        )

    def latest_with(self, dag: StoredDag, statuses: Collection[str], at: Instant) -> Run | None:
        """Return a DAG's newest record with one of some statuses.

        Records that a wrong clock put in the future are left out.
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
        """Return the run of a DAG that started last.

        That may be a retry or backfill of an old fire.
        """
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
        """Return the params that a run was given."""
        [(text,)] = self._db.execute("SELECT params FROM records WHERE id = ?", (run.id,))
        return params_from(text)

    def retry_time(self, run: Run) -> datetime | None:
        """Return when an automatic retry that is waiting is due."""
        query = "SELECT not_before FROM records WHERE id = ? AND status = 'pending' AND attempt > 1"
        for (not_before,) in self._db.execute(query, (run.id,)):
            return cast(datetime | None, time_from(not_before, run.scheduled.tzinfo))
        return None

    def runs_of_fire(self, run: Run) -> list[Run]:
        """Return every record with this run's DAG and scheduled time, oldest first."""
        return list(self._select(_OF_FIRE, run.dag, run.folder, micros(run.scheduled)))

    def attempts_of(self, run: Run) -> list[Run]:
        """Return a run's first attempt and all its retries, in order."""
        first = first_attempt_id(run.id)
        attempts = [each for each in self.runs_of_fire(run) if first_attempt_id(each.id) == first]
        return sorted(attempts, key=attrgetter("attempt"))

    def last_attempt(self, run: Run) -> Run:
        """Return the stored record of a run's latest attempt.

        It stays `running` until a scheduler has decided whether to retry it.
        """
        attempts = self.attempts_of(run)
        stored = _stored_in(self._db, attempts[-1].id) if attempts else None
        return stored or run._replace(status="interrupted", reason="its record is gone")

    def run_starting_with(self, dags: Sequence[StoredDag], start: str) -> Run:
        """Return the one run of these DAGs whose ID has a prefix.

        Raises:
            CronError: No run matches, or several do.
        """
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
        """Return whether a fire's record has been pruned. The fire may well have succeeded."""
        query = "SELECT 1 FROM spent WHERE folder = ? AND dag = ? AND ? BETWEEN first AND last"
        return (
            self._db.execute(query, (run.folder, run.dag, micros(run.scheduled))).fetchone()
            is not None
        )

    def steps_of(self, run: Run) -> list[StepResult]:
        """Return the stored result of each step of a run."""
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
        """Yield the records that match some SQL.

        A run whose owner is gone is shown as it really is.
        """
        orphans = Orphans(self._live)
        for owner, *row in self._db.execute(f"{_SELECT} {clauses}", values):
            run = run_from(row)
            if run.status != "running" or orphans.owner_is_alive(owner):
                yield run
            elif orphans.never_began(run.id, owner):
                yield run._replace(status="pending", started=None)
            else:
                yield self._as_it_ended(run, orphans.outcome(run.id))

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
        """Read a record through a new connection.

        One that is in mid-query still sees the old data.
        """
        with closing(self._connect()) as db:
            return _stored_in(db, run_id)


def _stored_in(db: sqlite3.Connection, run_id: str) -> Run | None:
    row = db.execute(f"SELECT {RUN_COLUMNS} FROM records WHERE id = ?", (run_id,)).fetchone()
    return run_from(row) if row else None


def _filters(
    statuses: Collection[str], since: datetime | None
) -> Iterator[tuple[str, list[object]]]:
    """Yield indexed SQL conditions that together select some statuses since a time."""
    start = micros(since) if since else -(2**63)
    if not statuses:
        yield "AND scheduled >= ?", [start]
    else:
        # A record that says `running` may have ended in any way.
        for status in {*statuses, "running"}:
            yield f"AND {_status_is(status)} AND scheduled >= ?", [status, start]
    if since:  # a missed range that began earlier may reach into the window
        yield (
            f"AND {_status_is('missed')} AND scheduled < ? AND last >= ?",
            ["missed", start, start],
        )


def _status_is(status: str) -> str:
    """Return a condition on the status that lets SQLite use the partial index `unusual_runs`."""
    return "status = ?" if status == "success" else "status = ? AND status != 'success'"
