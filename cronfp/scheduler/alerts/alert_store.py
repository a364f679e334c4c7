"""Store alert states and pending notifications, and read the facts that alerts are based on."""

import json
import sqlite3
from collections.abc import Collection, Mapping
from dataclasses import asdict
from datetime import timedelta
from functools import cache, partial

from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant, instant
from cronfp.scheduler.alerts.decisions.policy import (
    Alert,
    AlertKey,
    AlertState,
    PendingNotification,
)
from cronfp.scheduler.health.facts import FolderFacts
from cronfp.scheduler.health.problems import BLOCKED_AFTER
from cronfp.scheduler.store.facts import FactCollector
from cronfp.scheduler.store.liveness import is_disk_full
from cronfp.scheduler.store.owners import owner_is_alive
from cronfp.scheduler.store.sessions.session import Session
from cronfp.scheduler.store.tables.definitions import StoredDag, stored_dags
from cronfp.scheduler.store.tables.schema import IS_OPEN
from cronfp.workflows.steps.progress import NOT_RUNNABLE

_OPEN = f"SELECT id FROM records WHERE {IS_OPEN} AND +folder = ?"
# A success counts too, if one of its preconditions could not be run.
_WITH_BAD_RESULT = f"""
    SELECT dag FROM records WHERE +folder = ? AND started IS NOT NULL AND status != 'running'
        AND (status != 'success' OR EXISTS (SELECT 1 FROM steps WHERE run = id
        AND exit_code IN {NOT_RUNNABLE})) AND"""
_RESUMED = "SELECT name FROM dags WHERE folder = ? AND resumed IS NOT NULL"
_SAVE_NOTIFICATION = """
    INSERT INTO alerts VALUES (?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (id) DO UPDATE SET owner = excluded.owner, error = excluded.error"""
_NOTIFICATIONS = (
    "SELECT owner, id, receiver, alert, since, error FROM alerts WHERE folder = ? ORDER BY rowid"
)
_INSTANT_FIELDS = ("last_seen", "on_since", "sent_at")
_STORED_AS = {
    "episodes": "spells",
    "sent_at": "told_at",
    "recovery_pending": "owes_recovery",
    "pending": "untold",
    "pending_count": "untold_times",
}
"""The fields of `AlertState` that have another name in the state file."""


class CommandAlertStore:
    """The alert store of a command such as `cronfp start`.

    It looks for no problems. It only saves the notifications that it could not send, so that a
    scheduler sends them later.
    """

    def __init__(self, session: Session) -> None:
        self._session = session

    def facts(self, at: Instant, suspects: Collection[str]) -> FolderFacts | None:
        return None

    def alert_states(self) -> dict[AlertKey, AlertState]:
        return {}

    def adopt_notifications(self, at: Instant) -> list[PendingNotification]:
        return []

    def save(
        self,
        at: Instant,
        alert_states: Mapping[AlertKey, AlertState | None],
        notifications: Mapping[str, PendingNotification | None],
    ) -> None:
        with self._session.between_iterations(writes=True) as db:
            for (code, subject), alert_state in alert_states.items():
                names = self._session.folder_key, code, subject
                if alert_state:
                    db.execute(
                        "INSERT OR REPLACE INTO troubles VALUES (?, ?, ?, ?)",
                        (*names, _text_of(alert_state)),
                    )
                else:
                    db.execute(
                        "DELETE FROM troubles WHERE folder = ? AND code = ? AND subject = ?", names
                    )
            for key, notification in notifications.items():
                if notification:
                    db.execute(_SAVE_NOTIFICATION, self._row_of(notification))
                else:
                    db.execute("DELETE FROM alerts WHERE id = ?", (key,))

    def _row_of(self, notification: PendingNotification) -> tuple[object, ...]:
        ours = self._session.folder_key, self._session.owner.token
        alert = json.dumps(notification.alert._asdict())
        return (
            notification.id,
            *ours,
            notification.receiver,
            alert,
            notification.since // MICROSECOND,
            notification.error,
        )


class SchedulerAlertStore(CommandAlertStore):
    """The alert store of a scheduler.

    If the scheduler runs only some files of its folder, `files` names them.
    """

    def __init__(self, session: Session, files: Collection[str] | None = None) -> None:
        super().__init__(session)
        self._files = files
        self._facts: FolderFacts | None = None
        self._db: sqlite3.Connection | None = None  # the connection that filled the cache below
        self._cache_key: object = None  # changes whenever the facts may have
        self._last_row = 0
        self._were_open: list[str] = []
        self._next_long_run = Instant.max

    def facts(self, at: Instant, suspects: Collection[str]) -> FolderFacts | None:
        """Return the folder's facts, or None if another scheduler is responsible for them.

        They are cached until the state file or the suspects change, or a run becomes long.
        """
        with self._session.between_iterations() as db:
            [(changes_by_others,)] = db.execute("PRAGMA data_version")
            is_full = is_disk_full(self._session.store.path.parent)
            cache_key = changes_by_others, db.total_changes, frozenset(suspects), is_full
            if db is not self._db or cache_key != self._cache_key or at >= self._next_long_run:
                self._facts = self._gather(db, at, suspects)
                self._cache_key = cache_key
        return self._facts

    def _gather(
        self, db: sqlite3.Connection, at: Instant, suspects: Collection[str]
    ) -> FolderFacts | None:
        session = self._session
        collector = FactCollector(
            db, session.queries, session.store.folders.live, session.folder_key, at
        )
        if any(
            leadership.owner != session.owner.token and leadership.covers(self._files)
            for leadership in collector.leaderships
        ):
            self._db = None
            return None
        dags = [
            collector.of_dag(dag)
            for dag in self._dags_to_check(db, collector, suspects, at)
            if collector.counts(dag) and (self._files is None or dag.file in self._files)
        ]
        return collector.of_folder(dags, self._files)._replace(has_scheduler=True, unattended=())

    def _dags_to_check(
        self,
        db: sqlite3.Connection,
        collector: FactCollector,
        suspects: Collection[str],
        at: Instant,
    ) -> list[StoredDag]:
        """Return every DAG at first. Later, return only those whose problems may have changed."""
        key = self._session.folder_key
        names = {*suspects, *collector.notes, *self._beside_long_runs(collector, at)}
        if db is self._db:
            names |= self._with_new_results(db)
            dags = [
                dag
                for name in sorted(names)
                for dag in stored_dags(db, "folder = ? AND name = ?", key, name)
            ]
        else:
            dags = stored_dags(db, "folder = ?", key)
        [(self._last_row,)] = db.execute("SELECT coalesce(max(rowid), 0) FROM records")
        self._were_open = [run_id for (run_id,) in db.execute(_OPEN, (key,))]
        self._db = db
        return dags

    def _with_new_results(self, db: sqlite3.Connection) -> set[str]:
        """Return the DAGs that have had a failure since the last check, or have been resumed."""
        key = self._session.folder_key
        rows = db.execute(f"{_WITH_BAD_RESULT} rowid > ?", (key, self._last_row)).fetchall()
        for run_id in self._were_open:
            rows += db.execute(f"{_WITH_BAD_RESULT} id = ?", (key, run_id))
        rows += db.execute(_RESUMED, (key,))
        return {name for (name,) in rows}

    def _beside_long_runs(self, collector: FactCollector, at: Instant) -> Collection[str]:
        """Return every DAG with an open run, if any run is long enough to block others."""
        names = collector.names_with_open_runs()
        starts = [
            instant(run.started)
            for name in names
            for run in collector.open_runs(name)
            if run.started
        ]
        if starts and min(starts) + BLOCKED_AFTER <= at:
            self._next_long_run = Instant.max
            return names
        self._next_long_run = min(starts) + BLOCKED_AFTER if starts else Instant.max
        return ()

    def alert_states(self) -> dict[AlertKey, AlertState]:
        key = self._session.folder_key
        with self._session.between_iterations() as db:
            rows = db.execute(
                "SELECT code, subject, state FROM troubles WHERE folder = ?", (key,)
            ).fetchall()
            of_others = self._subjects_of_others(db)
        return {
            (code, subject): _alert_state_from(state)
            for code, subject, state in rows
            if subject not in of_others
        }

    def _subjects_of_others(self, db: sqlite3.Connection) -> set[str | None]:
        """Return the folder's DAGs and files that other schedulers are responsible for."""
        if self._files is None:
            return set()
        dags = stored_dags(db, "folder = ?", self._session.folder_key)
        return {
            subject
            for dag in dags
            if dag.file not in self._files
            for subject in (dag.name, dag.file)
        }

    def adopt_notifications(self, at: Instant) -> list[PendingNotification]:
        session = self._session
        is_alive = cache(partial(owner_is_alive, session.store.folders.live))
        notifications = []
        with session.between_iterations(writes=True) as db:
            for owner, key, receiver, alert, since, error in db.execute(
                _NOTIFICATIONS, (session.folder_key,)
            ).fetchall():
                if owner != session.owner.token and not is_alive(owner):
                    db.execute(
                        "UPDATE alerts SET owner = ? WHERE id = ?", (session.owner.token, key)
                    )
                    notifications.append(
                        PendingNotification(
                            key,
                            receiver,
                            Alert(**json.loads(alert)),
                            Instant(microseconds=since),
                            error,
                        )
                    )
        return notifications


def _text_of(alert_state: AlertState) -> str:
    fields = asdict(alert_state)
    for name in (*_INSTANT_FIELDS, "pause"):
        if fields[name] is not None:
            fields[name] //= MICROSECOND
    return json.dumps({_STORED_AS.get(name, name): value for name, value in fields.items()})


def _alert_state_from(text: str) -> AlertState:
    fields = json.loads(text)
    for name, stored_name in _STORED_AS.items():
        fields[name] = fields.pop(stored_name)
    for name in _INSTANT_FIELDS:
        if fields[name] is not None:
            fields[name] = Instant(microseconds=fields[name])
    fields["pause"] = timedelta(microseconds=fields["pause"])
    fields["pending"] = fields["pending"] and Alert(*fields["pending"])
    return AlertState(**fields)
