"""Work out facts about one attempt from the other records of its fire."""

import sqlite3
from typing import NamedTuple

from cronfp.core.records import Params, Run, first_attempt_id
from cronfp.scheduler.state_machine.origin import Failure, RunOrigin
from cronfp.scheduler.store.tables.schema import RUN_COLUMNS, micros, run_from

_OF_FIRE = f"""
    SELECT not_before, EXISTS (SELECT 1 FROM steps WHERE run = records.id), {RUN_COLUMNS}
        FROM records
    WHERE dag = ? AND folder = ? AND scheduled = ? ORDER BY rowid"""


class _Attempt(NamedTuple):
    run: Run
    is_automatic_retry: bool
    ran_steps: bool

    @property
    def is_requested(self) -> bool:
        return self.run.trigger in ("manual", "backfill", "retry") and not self.is_automatic_retry


def _attempts_at_fire(db: sqlite3.Connection, run: Run) -> list[_Attempt]:
    """Return every record of a run's fire, in the order in which they were created."""
    attempts = []
    for not_before, ran_steps, *row in db.execute(
        _OF_FIRE, (run.dag, run.folder, micros(run.scheduled))
    ):
        each = run_from(row)
        attempts.append(
            _Attempt(each, each.trigger == "retry" and not_before is not None, bool(ran_steps))
        )
    return attempts


def origin_of(db: sqlite3.Connection, run: Run, params: Params) -> RunOrigin:
    """Reconstruct the origin of an open run from its earlier attempts."""
    if run.attempt == 1:
        return RunOrigin(params, is_requested=run.trigger in ("manual", "backfill"))
    first = first_attempt_id(run.id)
    *earlier, latest = [
        each for each in _attempts_at_fire(db, run) if first_attempt_id(each.run.id) == first
    ]
    is_requested = any(each.is_requested for each in (*earlier, latest))
    if not (earlier and latest.is_automatic_retry):
        return RunOrigin(params, is_requested)
    return RunOrigin(
        params, is_requested, Failure(earlier[-1].run, handler_pending=earlier[-1].ran_steps)
    )


def is_superseded(db: sqlite3.Connection, run: Run) -> bool:
    """Return whether a run's fire has succeeded without it, or has a later attempt."""
    is_later = False
    for other, _, _ in _attempts_at_fire(db, run):
        if other.id == run.id:
            is_later = True
        elif other.id.endswith("-restart") != run.id.endswith("-restart"):
            continue  # two of a DAG's schedules have fired at one instant
        elif other.status == "success" or (is_later and other.trigger in ("retry", "backfill")):
            return True
    return False
