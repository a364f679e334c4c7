"""Delete old records.

Age is counted in days on which the scheduler ran, so a wrong clock can't make records expire.
"""

import sqlite3
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from cronfp.core.times.durations import MICROSECOND, ONE_DAY
from cronfp.scheduler.store import unstarted
from cronfp.scheduler.store.owners import owner_is_alive
from cronfp.scheduler.store.tables.handlers import is_noted
from cronfp.scheduler.store.tables.schema import IS_OPEN
from cronfp.workflows.dagu.state import COPY_OF_STATE
from cronfp.workflows.runner.live import HANDLER, LiveRun

PRUNED_AT_ONCE = 500
_KEPT_OF_EACH_STATUS = 100
_DAY = ONE_DAY // MICROSECOND
_LONGEST_GAP = 32 * _DAY

# A retry that is waiting needs the records and the files of its earlier attempts.
_FIRE_IS_OPEN = """EXISTS (
    SELECT 1 FROM records AS other INDEXED BY runs_by_dag
    WHERE other.dag = records.dag AND other.folder = records.folder
        AND other.scheduled = records.scheduled AND other.status IN ('pending', 'running'))"""
_EXPIRED = f"""
    SELECT id, scheduled, last, status, trigger FROM records WHERE dag = :dag AND folder = :folder
        AND scheduled < :cutoff AND max(last, coalesce(finished, 0)) < :cutoff
        AND NOT {_FIRE_IS_OPEN}
            ORDER BY scheduled LIMIT :room"""
_EXTEND = f"""
    UPDATE spent SET last = max(last, :last) WHERE folder = :folder AND dag = :dag AND open
        AND first = (SELECT max(first) FROM spent WHERE folder = :folder AND dag = :dag
        AND first <= :at)
        AND :at - last < {_LONGEST_GAP}"""
_CLOSE = "UPDATE spent SET open = 0 WHERE folder = :folder AND dag = :dag AND first <= :at"
_OPEN = "INSERT OR IGNORE INTO spent VALUES (:folder, :dag, :at, :last, 1)"
_MARK_ONE = """
    INSERT INTO spent SELECT :folder, :dag, :at, :at, 0
    WHERE NOT EXISTS (SELECT 1 FROM spent WHERE folder = :folder AND dag = :dag
        AND :at BETWEEN first AND last)"""


def cutoff(days_run: Sequence[int], now: int, retention_days: int) -> int | None:
    """Return the time before which records have expired.

    `days_run` are the days on which the scheduler ran, latest first. Today only counts if yesterday
    does, because a day after a gap may come from a wrong clock.

    >>> cutoff([9, 8, 7, 6], 9 * _DAY + 5, 2) == 7 * _DAY + 5, cutoff([400, 9, 8], 400 * _DAY, 2)
    (True, None)
    """
    follows_on = days_run[1:2] == [days_run[0] - 1]
    counted = days_run if follows_on else days_run[1:]
    time_of_day = now % _DAY if follows_on else 0
    if retention_days <= 0 or len(counted) <= retention_days:
        return None
    return counted[retention_days] * _DAY + time_of_day


def prune(db: sqlite3.Connection, folder_key: str, now: int) -> list[tuple[str, str]]:
    """Count today as a day of running, and delete some expired records, keeping their claims.

    Return the DAG and the ID of each.
    """
    db.execute("INSERT OR IGNORE INTO days VALUES (?, ?)", (folder_key, now // _DAY))
    query = "SELECT day FROM days WHERE folder = ? AND day <= ? ORDER BY day DESC"
    days_run = [day for (day,) in db.execute(query, (folder_key, now // _DAY))]
    pruned: list[tuple[str, str]] = []
    for name, days in db.execute(
        "SELECT name, retention_days FROM dags WHERE folder = ?", (folder_key,)
    ).fetchall():
        if (before := cutoff(days_run, now, days)) is None:
            continue
        dag = {"folder": folder_key, "dag": name}
        rows = db.execute(
            _EXPIRED, dag | {"cutoff": before, "room": PRUNED_AT_ONCE - len(pruned)}
        ).fetchall()
        for key, scheduled, last, status, trigger in rows:
            db.execute("DELETE FROM records WHERE id = ?", (key,))
            db.execute("DELETE FROM steps WHERE run = ?", (key,))
            _keep_claim(db, dag | {"at": scheduled, "last": last}, status, trigger)
            pruned.append((name, key))
        if len(pruned) == PRUNED_AT_ONCE:
            break
    return pruned


def _keep_claim(
    db: sqlite3.Connection, fire: Mapping[str, object], status: str, trigger: str
) -> None:
    """Record in the `spent` table that a pruned record's fire was processed."""
    # It was never launched, so no range of claims may span it.
    if status in ("missed", "withdrawn"):
        db.execute(_CLOSE, fire)
    elif trigger in ("schedule", "restart"):
        if not db.execute(_EXTEND, fire).rowcount:
            db.execute(_OPEN, fire)
    elif trigger in ("backfill", "retry") and status == "success":
        db.execute(_MARK_ONE, fire)


def trim(db: sqlite3.Connection) -> int:
    """Delete all but each DAG's latest records of each status, and return how many are left.

    A removed DAG that had no file is deleted altogether. No claims are kept, so this is only for
    the temporary store of a scheduler that was given none.
    """
    db.execute("DELETE FROM dags WHERE removed AND file IS NULL")
    names = {name for (name,) in db.execute("SELECT name FROM dags")}
    ended = f"SELECT id, dag, status FROM records WHERE NOT {_FIRE_IS_OPEN} ORDER BY rowid DESC"
    seen: Counter[tuple[str, str]] = Counter()
    deleted = []
    for key, name, status in db.execute(ended):
        seen[name, status] += 1
        if name not in names or seen[name, status] > _KEPT_OF_EACH_STATUS:
            deleted.append((key,))
    db.executemany("DELETE FROM records WHERE id = ?", deleted)
    db.executemany("DELETE FROM steps WHERE run = ?", deleted)
    return seen.total() - len(deleted)


def sweep_live_folder(db: sqlite3.Connection, live: Path) -> None:
    """Delete what crashes have left in the live folder.

    The caller's transaction keeps new entries from appearing meanwhile.
    """
    owners_of_runs = {
        owner for (owner,) in db.execute(f"SELECT owner FROM records WHERE {IS_OPEN}")
    }
    for entry in live.iterdir():
        if entry.suffix in (".launched", COPY_OF_STATE, HANDLER):
            continue
        if entry.suffix in (".owner", ".pulse", unstarted.SUFFIX):
            has_orphans = entry.suffix == unstarted.SUFFIX and entry.stem in owners_of_runs
            if not (has_orphans or owner_is_alive(live, entry.stem)):
                entry.unlink(missing_ok=True)
            continue
        is_open = db.execute(
            f"SELECT 1 FROM records WHERE id = ? AND {IS_OPEN}", (entry.name,)
        ).fetchone()
        if not (is_open or LiveRun(entry).is_alive()):
            LiveRun(entry).remove()


def sweep_handlers(db: sqlite3.Connection, live: Path) -> None:
    """Delete the live folders of failure handlers that have ended and are no longer pending."""
    for entry in live.glob(f"*{HANDLER}"):
        if not (is_noted(db, entry.stem) or LiveRun(entry).is_alive()):
            LiveRun(entry).remove()
