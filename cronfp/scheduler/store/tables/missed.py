"""Correct the records of missed fires when the clock jumps.

After a step back, a missed fire may be in the future again. Its record then gets the status
`withdrawn`. It is not deleted, because the step may be the error: if the clock returns, the record
is restored.
"""

import json
import sqlite3
from collections.abc import Collection

from cronfp.core.due.catchup import missed_between
from cronfp.core.due.clock_steps import ClockStep
from cronfp.core.records import Run, dag_tag, run_id
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant, instant, shift, time_at
from cronfp.scheduler.store.tables.definitions import read_schedule
from cronfp.scheduler.store.tables.schema import RUN_COLUMNS, row_from, run_from

_MISSED = "folder = ? AND status IN ('missed', 'withdrawn') AND status != 'success'"
_ACROSS = (
    "SELECT missed_schedule, "
    f"{RUN_COLUMNS} FROM records WHERE {_MISSED} AND scheduled <= ?2 AND last > ?2"
)
_ADD = (
    f"INSERT OR IGNORE INTO records ({RUN_COLUMNS}, missed_schedule) VALUES ({', '.join('?' * 15)})"
)
_DELETE = "DELETE FROM records WHERE id = ?"
# A withdrawn record gives up its ID, which is that of its first fire, so that the fire can be
# claimed.
_WITHDRAW = "UPDATE OR REPLACE records SET status = 'withdrawn', id = '~' || id WHERE id = ?"
_RESTORE = "UPDATE OR IGNORE records SET status = 'missed', id = substr(id, 2) WHERE id = ?"
_MOVE_BACK = "UPDATE dags SET through = min(through, ?), marks = ? WHERE folder = ? AND name = ?"
_MOVE_ON = "UPDATE dags SET through = max(through, ?), marks = ? WHERE folder = ? AND name = ?"


def apply_clock_step(
    db: sqlite3.Connection, folder_key: str, names: Collection[str], step: ClockStep
) -> None:
    """Withdraw or restore some DAGs' missed records, and move their watermarks."""

    def picked(condition: str, at: Instant) -> list[tuple[str]]:
        query = f"SELECT id, dag FROM records WHERE {_MISSED} AND {condition}"
        return [
            (key,)
            for key, name in db.execute(query, (folder_key, at // MICROSECOND))
            if name in names
        ]

    _split(db, folder_key, names, step.left)
    lived_again = picked("status = 'withdrawn' AND scheduled <= ?", step.left)
    db.executemany(_DELETE, lived_again)

    _split(db, folder_key, names, step.to)
    db.executemany(_WITHDRAW, picked("status = 'missed' AND last > ?", step.to))
    db.executemany(_RESTORE, picked("status = 'withdrawn' AND last <= ?", step.to))

    marks = json.dumps([mark // MICROSECOND for mark in step.marks])
    move = _MOVE_BACK if step.went_back else _MOVE_ON
    db.executemany(move, [(step.to // MICROSECOND, marks, folder_key, name) for name in names])


def _split(db: sqlite3.Connection, folder_key: str, names: Collection[str], at: Instant) -> None:
    """Cut in two each missed record that has fires on both sides of an instant."""
    for schedule_text, *row in db.execute(_ACROSS, (folder_key, at // MICROSECOND)).fetchall():
        run = run_from(row)
        if run.dag not in names:
            continue
        db.execute(_DELETE, (run.id,))
        prefix = "~" if run.id.startswith("~") else ""
        for part in _parts(run, read_schedule(schedule_text), at):
            key = prefix + run_id(dag_tag(folder_key, run.dag), instant(part.scheduled))
            db.execute(_ADD, (*row_from(part._replace(id=key)), schedule_text))


def _parts(run: Run, schedule: Schedule | None, at: Instant) -> list[Run]:
    """Split a missed record at an instant. Without its schedule, only its first fire is kept."""
    if schedule is None:
        return [run._replace(count=1, last=run.scheduled)]
    tz = run.scheduled.tzinfo
    before = shift(run.scheduled, -MICROSECOND), time_at(at + MICROSECOND, tz)
    after = time_at(at, tz), shift(run.last, MICROSECOND)
    ranges = (
        missed
        for window in (before, after)
        for missed in missed_between(run.dag, schedule, *window)
    )
    return [run._replace(scheduled=each.time, last=each.last, count=each.total) for each in ranges]
