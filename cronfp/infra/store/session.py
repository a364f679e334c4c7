"""One folder's part of a store, as its scheduler writes it: claims, histories and pruning."""

import shutil
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from cronfp.core.dags.definition import RETENTION_DAYS, DagDefinition
from cronfp.core.errors import printable
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.serialize import from_json, is_edited, to_json
from cronfp.core.scheduling.catchup import missed_between
from cronfp.core.scheduling.events import Decision, Launch, SaveDefinition
from cronfp.core.scheduling.records import CRASHED, REMOVED, History, Run, dag_tag
from cronfp.core.steps.progress import StepResult
from cronfp.core.times.durations import DAY, MICROSECOND
from cronfp.core.times.instants import Instant, instant, shift, time_at
from cronfp.infra.store.schema import RUN_COLUMNS, micros, row_from, run_from, step_row, transaction
from cronfp.infra.store.store import Store

_PRUNED_AT_ONCE = 500

# A record only ever moves on: pending, running, ended. So a fire that has one can't be claimed again.
_WRITE = f"""
    INSERT INTO runs ({RUN_COLUMNS}, folder) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (id) DO UPDATE SET started = excluded.started, finished = excluded.finished,
        status = excluded.status, reason = excluded.reason, clock_zone = excluded.clock_zone
    WHERE status = 'pending' OR status = 'running' AND excluded.finished IS NOT NULL"""
# A missed stretch keeps the schedule that it counts, in case a clock correction has to shorten it.
_NOTE_SCHEDULE = """
    UPDATE runs SET missed_schedule = (SELECT schedule FROM dags WHERE folder = runs.folder AND name = runs.dag)
    WHERE id = ?"""
_ADVANCE = "UPDATE dags SET through = ? WHERE folder = ? AND name = ?"
_STEP = "INSERT OR REPLACE INTO steps VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
_ENROL = "INSERT OR REPLACE INTO dags VALUES (?, ?, ?, ?, ?)"
_CLAIMS = """
    SELECT scheduled, last FROM runs WHERE folder = :folder AND dag = :dag AND scheduled > :through
        AND trigger != 'manual'
    UNION ALL SELECT first, last FROM spent WHERE folder = :folder AND dag = :dag AND last > :through
    ORDER BY 1"""
_EXPIRED = f"""
    WITH kept (name, days) AS (
        SELECT name, retention_days FROM dags WHERE folder = :folder
        UNION SELECT dag, {RETENTION_DAYS} FROM runs WHERE folder = :folder AND trigger = 'manual'
            AND dag NOT IN (SELECT name FROM dags WHERE folder = :folder))
    SELECT id, dag, scheduled, status, trigger FROM kept CROSS JOIN runs
    WHERE dag = name AND folder = :folder AND days > 0 AND scheduled < :now - days * :day
        AND max(last, coalesce(finished, 0)) < :now - days * :day AND status NOT IN ('pending', 'running')
    ORDER BY dag, scheduled LIMIT {_PRUNED_AT_ONCE}"""
_EXTEND = """
    UPDATE spent SET last = max(last, :at) WHERE folder = :folder AND dag = :dag AND open
        AND first = (SELECT max(first) FROM spent WHERE folder = :folder AND dag = :dag AND first <= :at)"""


class Session:
    """Each method is one transaction, and raises `sqlite3.Error` having changed nothing if it can't be done."""

    def __init__(self, store: Store, folder: str, timeout: float = 0.25) -> None:
        self.store, self.folder = store, printable(folder)
        self.db = store.connect(timeout)
        self._lock: sqlite3.Connection | None = None

    def close(self) -> None:
        """Let go of the file and of the folder's lock."""
        self.db.close()
        if self._lock:
            self._lock.close()

    def prepare(self) -> None:
        """Get ready to write. With a write-ahead log, a reader never holds up a claim."""
        self.store.logs.mkdir(mode=0o700, exist_ok=True)
        self.db.execute("PRAGMA journal_mode = WAL")
        self.db.execute("PRAGMA synchronous = FULL")

    def try_lock(self) -> bool:
        """Become the folder's one scheduler, unless there is one. SQLite takes the OS's lock, on any platform."""
        if self._lock:
            return True
        self.store.logs.mkdir(mode=0o700, exist_ok=True)
        lock = sqlite3.connect(self.store.logs / f"{dag_tag(self.folder, '')}.lock", timeout=0, isolation_level=None)
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN IMMEDIATE")
        except sqlite3.Error as error:
            lock.close()
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            return False
        self._lock = lock
        return True

    def _select(self, where: str, *values: object) -> list[Run]:
        query = f"SELECT {RUN_COLUMNS} FROM runs WHERE folder = ? AND {where} ORDER BY scheduled"
        return list(map(run_from, self.db.execute(query, (self.folder, *values))))

    def take_over(self, names: Iterable[str]) -> list[Run]:
        """Close the records that the last scheduler left open and no DAG will adopt. Returns them."""
        known = set(names)
        ended = [
            run._replace(status="interrupted", reason=CRASHED)
            if run.status == "running"
            else run._replace(status="skipped", reason=REMOVED)
            for run in self._select("status IN ('pending', 'running') AND trigger != 'manual'")
            if run.status == "running" or run.dag not in known
        ]
        self.end(ended)
        return ended

    def end(self, runs: Iterable[Run]) -> None:
        """Give open records their last status, when nobody saw them finish."""
        query = "UPDATE runs SET status = ?, reason = ? WHERE id = ? AND status IN ('pending', 'running')"
        with transaction(self.db):
            self.db.executemany(query, [(run.status, run.reason, run.id) for run in runs])

    def interrupted(self) -> list[Run]:
        """The runs whose steps may have outlived them."""
        return self._select("status = 'interrupted'")

    def manual(self) -> list[Run]:
        """The runs of `cronfp start` that are going on or have succeeded."""
        return self._select("trigger = 'manual' AND status IN ('running', 'success')")

    def version(self) -> int:
        """A number that changes when another connection writes."""
        return int(self.db.execute("PRAGMA data_version").fetchone()[0])

    def write(
        self, decisions: Sequence[Decision], steps: Mapping[str, Sequence[StepResult]], through: datetime
    ) -> set[str]:
        """Write records, enrolments and step results, which account for their DAGs' fires `through` a time.

        Returns the IDs of the fires that were claimed already.
        """
        db, folder, reached = self.db, self.folder, micros(through)
        runs = [each.run if isinstance(each, Launch) else each for each in decisions if isinstance(each, Run | Launch)]
        enrolled = [each.dag for each in decisions if type(each) is SaveDefinition]
        with transaction(db):
            refused = {run.id for run in runs if not db.execute(_WRITE, (*row_from(run), folder)).rowcount}
            fresh = [run for run in runs if not (run.finished or run.trigger == "manual" or run.id in refused)]
            db.executemany(_NOTE_SCHEDULE, [(run.id,) for run in fresh if run.status == "missed"])
            db.executemany(_ADVANCE, [(reached, folder, run.dag) for run in fresh])
            rows = [(folder, dag.name, to_json(dag.schedule), reached, dag.hist_retention_days) for dag in enrolled]
            db.executemany(_ENROL, rows)
            db.executemany(_STEP, [(key, n, *step_row(step)) for key in steps for n, step in enumerate(steps[key])])
        return refused

    def histories(self, dags: Sequence[DagDefinition], now: datetime) -> dict[str, History]:
        """The past of each DAG that the store knows. Missed records that now lie in the future are withdrawn."""
        found, query = {}, "SELECT schedule, through FROM dags WHERE folder = ? AND name = ?"
        with transaction(self.db):
            for dag in dags:
                if row := self.db.execute(query, (self.folder, dag.name)).fetchone():
                    edited = is_edited(row[0], dag.schedule)
                    schedule, through = from_json(row[0]) if edited else dag.schedule, row[1] * MICROSECOND
                    if through > instant(now):
                        self._withdraw(dag.name, dag.schedule, now)
                        through = instant(now)
                    pending = tuple(self._select("dag = ? AND status = 'pending'", dag.name))
                    found[dag.name] = History(through, self._claimed(dag.name, through), pending, edited, schedule)
        return found

    def _withdraw(self, name: str, current: Schedule | None, now: datetime) -> None:
        for run in self._select("dag = ? AND status = 'missed' AND last > ?", name, micros(now)):
            [spelled] = self.db.execute("SELECT missed_schedule FROM runs WHERE id = ?", (run.id,)).fetchone()
            schedule = from_json(spelled or "[]") or current
            after = time_at(instant(run.scheduled) - MICROSECOND, now.tzinfo)
            if past := schedule and missed_between(name, schedule, after, shift(now, MICROSECOND)):
                values = past[0].total, micros(past[0].last), run.id
                self.db.execute("UPDATE runs SET count = ?, last = ? WHERE id = ?", values)
            else:
                self.db.execute("DELETE FROM runs WHERE id = ?", (run.id,))
        self.db.execute(_ADVANCE, (micros(now), self.folder, name))

    def _claimed(self, name: str, through: Instant) -> tuple[tuple[Instant, Instant], ...]:
        stretches: list[tuple[Instant, Instant]] = []
        for first, last in self.db.execute(
            _CLAIMS, {"folder": self.folder, "dag": name, "through": through // MICROSECOND}
        ):
            if not stretches or last * MICROSECOND > stretches[-1][1]:  # not inside the one before
                stretches.append((first * MICROSECOND, last * MICROSECOND))
        return tuple(stretches)

    def prune(self, now: datetime) -> bool:
        """Remove some expired records with their logs, keeping their claims. True if more are left."""
        rows = self.db.execute(
            _EXPIRED, {"folder": self.folder, "now": micros(now), "day": DAY // MICROSECOND}
        ).fetchall()
        if not rows:
            return False
        for key, *_ in rows:
            shutil.rmtree(self.store.logs / key, ignore_errors=True)
        with transaction(self.db):
            for key, dag, scheduled, status, trigger in rows:
                self.db.execute("DELETE FROM runs WHERE id = ?", (key,))
                self.db.execute("DELETE FROM steps WHERE run = ?", (key,))
                fire = {"folder": self.folder, "dag": dag, "at": scheduled}
                if status == "missed":  # never launched, so no stretch of claims may reach across it
                    query = "UPDATE spent SET open = 0 WHERE folder = :folder AND dag = :dag AND first <= :at"
                    self.db.execute(query, fire)
                elif trigger != "manual" and not self.db.execute(_EXTEND, fire).rowcount:
                    self.db.execute("INSERT OR IGNORE INTO spent VALUES (:folder, :dag, :at, :at, 1)", fire)
        return len(rows) == _PRUNED_AT_ONCE
