"""A session's side of its alerts: their facts, what has been told, and what is unsent."""

import json
import sqlite3
from collections.abc import Collection, Mapping
from dataclasses import asdict
from datetime import timedelta
from functools import cache, partial

from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant, instant
from cronfp.scheduler.alerts.decisions.policy import Alert, Key, Letter, Trouble
from cronfp.scheduler.health.facts import FolderFacts
from cronfp.scheduler.health.problems import BLOCKED_AFTER
from cronfp.scheduler.store.facts import Gathering
from cronfp.scheduler.store.owners import owner_is_alive
from cronfp.scheduler.store.sessions.session import Session
from cronfp.scheduler.store.tables.definitions import StoredDag, stored_dags
from cronfp.scheduler.store.tables.schema import IS_OPEN
from cronfp.workflows.steps.progress import NOT_RUNNABLE

_OPEN = f"SELECT id FROM records WHERE {IS_OPEN} AND +folder = ?"
# A success is news too if it has a precondition that could not be run.
_WITH_BAD_NEWS = f"""
    SELECT dag FROM records WHERE +folder = ? AND started IS NOT NULL AND status != 'running'
        AND (status != 'success' OR EXISTS (SELECT 1 FROM steps WHERE run = id
        AND exit_code IN {NOT_RUNNABLE})) AND"""
_RESUMED = "SELECT name FROM dags WHERE folder = ? AND resumed IS NOT NULL"
_KEEP_LETTER = """
    INSERT INTO alerts VALUES (?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (id) DO UPDATE SET owner = excluded.owner, error = excluded.error"""
_LETTERS = (
    "SELECT owner, id, receiver, alert, since, error FROM alerts WHERE folder = ? ORDER BY rowid"
)
_INSTANTS = ("last_seen", "on_since", "told_at")


class GuestLedger:
    """A `Ledger` for a command.

    It judges no problems, and only keeps what it could not send for a scheduler to.
    """

    def __init__(self, session: Session) -> None:
        self._session = session

    def facts(self, at: Instant, suspects: Collection[str]) -> FolderFacts | None:
        return None

    def troubles(self) -> dict[Key, Trouble]:
        return {}

    def adopt_letters(self, at: Instant) -> list[Letter]:
        return []

    def save(
        self,
        at: Instant,
        troubles: Mapping[Key, Trouble | None],
        letters: Mapping[str, Letter | None],
    ) -> None:
        with self._session.between_turns(writes=True) as db:
            for (code, subject), trouble in troubles.items():
                names = self._session.folder_key, code, subject
                if trouble:
                    db.execute(
                        "INSERT OR REPLACE INTO troubles VALUES (?, ?, ?, ?)",
                        (*names, _text_of(trouble)),
                    )
                else:
                    db.execute(
                        "DELETE FROM troubles WHERE folder = ? AND code = ? AND subject = ?", names
                    )
            for key, letter in letters.items():
                if letter:
                    db.execute(_KEEP_LETTER, self._row_of(letter))
                else:
                    db.execute("DELETE FROM alerts WHERE id = ?", (key,))

    def _row_of(self, letter: Letter) -> tuple[object, ...]:
        ours = self._session.folder_key, self._session.owner.token
        alert = json.dumps(letter.alert._asdict())
        return letter.id, *ours, letter.receiver, alert, letter.since // MICROSECOND, letter.error


class StoredLedger(GuestLedger):
    """A scheduler's `Ledger`.

    `files` are the only ones of the folder that it takes, if it doesn't take all.
    """

    def __init__(self, session: Session, files: Collection[str] | None = None) -> None:
        super().__init__(session)
        self._files = files
        self._facts: FolderFacts | None = None
        self._db: sqlite3.Connection | None = None  # the one that the rest was read through
        self._question: object = None  # what the facts are the answer to
        self._last_row = 0
        self._were_open: list[str] = []
        self._next_long_run = Instant.max

    def facts(self, at: Instant, suspects: Collection[str]) -> FolderFacts | None:
        """They are only gathered again when the file or the suspects have changed, or a run has
        come to be long.
        """
        with self._session.between_turns() as db:
            [(changes_by_others,)] = db.execute("PRAGMA data_version")
            question = changes_by_others, db.total_changes, frozenset(suspects)
            if db is not self._db or question != self._question or at >= self._next_long_run:
                self._facts = self._gather(db, at, suspects)
                self._question = question
        return self._facts

    def _gather(
        self, db: sqlite3.Connection, at: Instant, suspects: Collection[str]
    ) -> FolderFacts | None:
        session = self._session
        gathering = Gathering(
            db, session.queries, session.store.folders.live, session.folder_key, at
        )
        if any(
            lead.owner != session.owner.token and lead.covers(self._files)
            for lead in gathering.leads
        ):
            self._db = None
            return None
        dags = [
            gathering.of_dag(dag)
            for dag in self._dags_to_look_at(db, gathering, suspects, at)
            if gathering.counts(dag) and (self._files is None or dag.file in self._files)
        ]
        return gathering.of_folder(dags, self._files)._replace(is_led=True, unattended=())

    def _dags_to_look_at(
        self, db: sqlite3.Connection, gathering: Gathering, suspects: Collection[str], at: Instant
    ) -> list[StoredDag]:
        """At first all of them. After that, only those in which a problem may have come or gone."""
        key = self._session.folder_key
        names = {*suspects, *gathering.notes, *self._beside_long_runs(gathering, at)}
        if db is self._db:
            names |= self._with_news(db)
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

    def _with_news(self, db: sqlite3.Connection) -> set[str]:
        """The DAGs that have had a run end badly since the last look, and those whose pauses may
        just have ended.
        """
        key = self._session.folder_key
        rows = db.execute(f"{_WITH_BAD_NEWS} rowid > ?", (key, self._last_row)).fetchall()
        for run_id in self._were_open:
            rows += db.execute(f"{_WITH_BAD_NEWS} id = ?", (key, run_id))
        rows += db.execute(_RESUMED, (key,))
        return {name for (name,) in rows}

    def _beside_long_runs(self, gathering: Gathering, at: Instant) -> Collection[str]:
        """Every DAG that has an open run, once any run has been going for long enough to block."""
        names = gathering.names_with_open_runs()
        starts = [
            instant(run.started)
            for name in names
            for run in gathering.open_runs(name)
            if run.started
        ]
        if starts and min(starts) + BLOCKED_AFTER <= at:
            self._next_long_run = Instant.max
            return names
        self._next_long_run = min(starts) + BLOCKED_AFTER if starts else Instant.max
        return ()

    def troubles(self) -> dict[Key, Trouble]:
        key = self._session.folder_key
        with self._session.between_turns() as db:
            rows = db.execute(
                "SELECT code, subject, state FROM troubles WHERE folder = ?", (key,)
            ).fetchall()
            of_others = self._subjects_of_others(db)
        return {
            (code, subject): _trouble_from(state)
            for code, subject, state in rows
            if subject not in of_others
        }

    def _subjects_of_others(self, db: sqlite3.Connection) -> set[str | None]:
        """The folder's DAGs and files that are for other schedulers to judge."""
        if self._files is None:
            return set()
        dags = stored_dags(db, "folder = ?", self._session.folder_key)
        return {
            subject
            for dag in dags
            if dag.file not in self._files
            for subject in (dag.name, dag.file)
        }

    def adopt_letters(self, at: Instant) -> list[Letter]:
        session = self._session
        is_alive = cache(partial(owner_is_alive, session.store.folders.live))
        letters = []
        with session.between_turns(writes=True) as db:
            for owner, key, receiver, alert, since, error in db.execute(
                _LETTERS, (session.folder_key,)
            ).fetchall():
                if owner != session.owner.token and not is_alive(owner):
                    db.execute(
                        "UPDATE alerts SET owner = ? WHERE id = ?", (session.owner.token, key)
                    )
                    letters.append(
                        Letter(
                            key,
                            receiver,
                            Alert(**json.loads(alert)),
                            Instant(microseconds=since),
                            error,
                        )
                    )
        return letters


def _text_of(trouble: Trouble) -> str:
    fields = asdict(trouble)
    for name in (*_INSTANTS, "pause"):
        if fields[name] is not None:
            fields[name] //= MICROSECOND
    return json.dumps(fields)


def _trouble_from(text: str) -> Trouble:
    fields = json.loads(text)
    for name in _INSTANTS:
        if fields[name] is not None:
            fields[name] = Instant(microseconds=fields[name])
    fields["pause"] = timedelta(microseconds=fields["pause"])
    fields["untold"] = fields["untold"] and Alert(*fields["untold"])
    return Trouble(**fields)
