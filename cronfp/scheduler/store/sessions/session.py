"""A session: one process's use of one folder's records.

Each iteration of a scheduler is one transaction, in which it reads, decides and writes. So no two
processes ever decide from the same state. Unless it says otherwise, call each method inside a
transaction.
"""

import sqlite3
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import tzinfo
from functools import partial
from typing import NamedTuple

from cronfp.core.errors import CronError
from cronfp.core.records import Run
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant
from cronfp.scheduler.state_machine.events import (
    Cancel,
    Decision,
    Launch,
    ManualSuccess,
    Paused,
    Queued,
    SchedulerEvent,
)
from cronfp.scheduler.store.owners import Owner
from cronfp.scheduler.store.queries import Queries
from cronfp.scheduler.store.sessions.connection import Connection
from cronfp.scheduler.store.sessions.open_records import OpenRecords, RunFilter
from cronfp.scheduler.store.state_file import StateFile
from cronfp.scheduler.store.tables.attempts import earlier_attempts, is_superseded
from cronfp.scheduler.store.tables.definitions import stored_dags
from cronfp.scheduler.store.tables.handlers import note_handlers
from cronfp.scheduler.store.tables.records import Record, run_of, write_record, write_steps
from cronfp.scheduler.store.tables.schema import IS_OPEN, transaction
from cronfp.workflows.runner.live import LiveRun
from cronfp.workflows.runner.resuming import EarlierAttempt
from cronfp.workflows.steps.progress import StepResult

_OPEN_AND_OURS = f"""
    SELECT id FROM records WHERE {IS_OPEN} AND folder = ?1 AND scheduled <= ?2
        AND coalesce(owner, ?3) = ?3"""
_MARK_INTERRUPTED = (
    "UPDATE records SET status = 'interrupted', reason = 'the state file was replaced' WHERE id = ?"
)
_MANUAL_SUCCESSES = """
    SELECT dag, max(finished) FROM records INDEXED BY extra_runs
    WHERE folder = ? AND trigger != 'schedule' AND trigger = 'manual' AND status = 'success'
        AND finished IS NOT NULL
    GROUP BY dag"""


class StoreError(CronError):
    """A transaction failed, and none of it was stored."""


class WriteResult(NamedTuple):
    """The records that were new to the store, and the IDs of those that were already claimed.

    `earlier` has the attempts that each launched run resumes.
    """

    fresh: list[Run]
    refused: set[str]
    earlier: dict[str, tuple[EarlierAttempt, ...]]


class Session:
    """The session of a scheduler or a command.

    It waits up to `timeout` seconds for another writer.
    """

    db: sqlite3.Connection
    """The connection of the current transaction."""

    def __init__(self, store: StateFile, timeout: float, folder_key: str = "") -> None:
        self.store = store
        self.folder_key = folder_key
        self.owner = Owner(store.folders.live)
        self.records = OpenRecords(store.folders.live, self.owner.token)
        self.keeps_waiting_runs = False
        """Whether it owns its pending records. Otherwise whoever runs their DAG takes them."""
        self._connection = Connection(store, timeout)
        self._version: int | None = None
        self._reported: dict[tuple[type, str], SchedulerEvent] = {}
        self._on_commit: list[Callable[[], object]] = []

    def show_as_alive(self) -> None:
        """Take the owner's lock before the first transaction, which will report any error."""
        with suppress(sqlite3.Error, OSError):
            self.owner.hold()

    def close(self) -> None:
        """Close the file and release the owner's lock, so that another scheduler can take over."""
        self._connection.close()
        self.owner.close()

    @contextmanager
    def transaction(self, at: Instant) -> Iterator[None]:
        """Run a block as one transaction.

        Raises:
            StoreError: The state file can't be used.
        """
        self._on_commit = []
        try:
            self.db = self._connection.current(at)
            with transaction(self.db):
                self.owner.hold()
                yield
        except (sqlite3.Error, OSError, CronError) as error:
            if getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY:
                self._connection.close()
            raise StoreError(str(error)) from error
        self._connection.settle()
        for action in self._on_commit:
            action()

    @contextmanager
    def between_iterations(self, writes: bool = False) -> Iterator[sqlite3.Connection]:
        """Run a block as a transaction on the last iteration's connection.

        Raises:
            StoreError: It failed. The next iteration will reconnect.
        """
        try:
            self.db.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            with self.db:
                yield self.db
        except sqlite3.Error as error:
            raise StoreError(str(error)) from error

    def checkpoint(self) -> None:
        """Copy SQLite's write-ahead log into the file, as far as readers allow.

        Call it between iterations.
        """
        with suppress(sqlite3.Error):
            self.db.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()

    def on_commit(self, action: Callable[[], object]) -> None:
        """Call a function after the current transaction, if that is committed."""
        self._on_commit.append(action)

    @property
    def queries(self) -> Queries:
        """Return `Queries` that see the current transaction."""
        return Queries(self.db, self.store.connect, self.store.folders.live)

    @property
    def is_reopened(self) -> bool:
        """Return whether the file has been reopened, so that a state machine may be out of date."""
        return self._connection.is_new

    def reset(self, reached: Instant | None) -> None:
        """Prepare for a new state machine.

        The last one, if any, had processed fires up to `reached`.
        """
        if self._connection.was_replaced and reached is not None:
            self.bring_up_to_date(reached)
        self.records.reset()
        self._reported.clear()
        self.force_reread()

    def bring_up_to_date(self, reached: Instant) -> None:
        """Correct the open records of a file that has been replaced, perhaps by an older copy."""
        own = self.records.own
        rows = self.db.execute(
            _OPEN_AND_OURS, (self.folder_key, reached // MICROSECOND, self.owner.token)
        )
        self.db.executemany(_MARK_INTERRUPTED, [(key,) for (key,) in rows if key not in own])
        for record in own.values():
            self._write(replace(record, run=record.run._replace(folder=self.folder_key)))

    def force_reread(self) -> None:
        """Make `new_events` read the open records even if the file is unchanged."""
        self._version = None

    def new_events(self, takes: RunFilter, tz: tzinfo | None) -> list[SchedulerEvent]:
        """Return what other processes have done since the last call, and the ends of their runs."""
        [(version,)] = self.db.execute("PRAGMA data_version")
        events: list[SchedulerEvent] = []
        if version != self._version or self.records.an_owner_has_gone():
            self._version = version
            events += self._unreported_facts()
            events += self.records.reread(self.db, self.folder_key, takes)
        if self.records.external:
            events += self.records.ended_orphans(self.db, takes, tz)
        return events

    def is_superseded(self, run: Run) -> bool:
        """Return whether a run's fire has succeeded without it, or has a later attempt."""
        return is_superseded(self.db, run)

    def _unreported_facts(self) -> Iterator[SchedulerEvent]:
        """Yield the pauses and manual successes that the state machine does not know yet."""
        ever_paused = stored_dags(self.db, "folder = ? AND paused IS NOT NULL", self.folder_key)
        facts: list[Paused | ManualSuccess] = [dag.pause for dag in ever_paused if dag.pause]
        for name, finished in self.db.execute(_MANUAL_SUCCESSES, (self.folder_key,)):
            facts.append(ManualSuccess(name, Instant(microseconds=finished)))
        for fact in facts:
            subject = type(fact), fact.name
            if self._reported.get(subject) != fact:
                self._reported[subject] = fact
                yield fact

    def write(
        self, decisions: Sequence[Decision], steps: Mapping[str, Sequence[StepResult]]
    ) -> WriteResult:
        """Store the records among some decisions, and the step results of ended runs."""
        records = [each for each in decisions if isinstance(each, Record)]
        written = WriteResult([], set(), {})
        for record in records:
            run = run_of(record)
            if not self._write(record):
                written.refused.add(run.id)
            elif run.id not in self.records.own:
                written.fresh.append(run)
        write_steps(self.db, {key: outcome.steps for key, outcome in self.records.outcomes.items()})
        write_steps(self.db, steps)
        launched = [
            each.run
            for each in records
            if isinstance(each, Launch) and each.run.id not in written.refused
        ]
        for run in launched:
            written.earlier[run.id] = earlier_attempts(self.db, run)
        self.owner.unstarted.add(run.id for run in launched)
        note_handlers(self.db, self.folder_key, self.owner.token, decisions)
        for decision in decisions:
            if isinstance(decision, Cancel) and decision.id in self.records.external:
                self._stop_external(decision)
        self.on_commit(partial(self._remember, records, written.refused))
        return written

    def _write(self, record: Record) -> bool:
        is_unowned = isinstance(record, Queued) and not self.keeps_waiting_runs
        return write_record(self.db, record, None if is_unowned else self.owner.token)

    def _stop_external(self, cancel: Cancel) -> None:
        self.db.execute("UPDATE records SET stop = ? WHERE id = ?", (cancel.reason, cancel.id))
        self.on_commit(
            partial(LiveRun(self.store.folders.live / cancel.id).request_stop, cancel.reason)
        )

    def _remember(self, records: Iterable[Record], refused: Container[str]) -> None:
        for record in records:
            if isinstance(record, Run) or record.run.id in refused:
                self.records.own.pop(run_of(record).id, None)
            else:
                self.records.own[record.run.id] = record
        for key in self.records.outcomes:
            LiveRun(self.store.folders.live / key).remove()
        self.records.outcomes.clear()
