"""Write a run's record.

This is the only code that does, and so the only code that claims a fire.
"""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from datetime import datetime
from uuid import uuid4

from cronfp.core.errors import printable
from cronfp.core.records import Run, Trigger, dag_tag, requested_id
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import instant
from cronfp.scheduler.state_machine.events import Launch, Queued
from cronfp.scheduler.store.tables.schema import RUN_COLUMNS, micros, row_from, zone_text
from cronfp.workflows.steps.progress import StepResult

# A record only moves forward: pending, running, ended. So a fire that has one can't be claimed
# again. An owner may still correct its own record that was marked as interrupted.
_MOVE_ON = """
    UPDATE OR FAIL records SET status = ?1, started = ?2, finished = ?3, reason = ?4,
        clock_zone = ?5, owner = ?6
    WHERE id = ?7 AND CASE
        WHEN status = 'pending' THEN 1
        WHEN ?1 IN ('pending', 'running') OR ?2 IS NULL THEN 0
        WHEN status = 'interrupted' THEN owner = ?6
        ELSE status = 'running'
    END"""
_ADD = f"""
    INSERT INTO records ({RUN_COLUMNS}, owner, not_before, params) VALUES ({", ".join("?" * 17)})
    ON CONFLICT (id) DO NOTHING"""

Record = Run | Queued | Launch


def run_of(record: Record) -> Run:
    """Return the `Run` inside a decision."""
    return record if isinstance(record, Run) else record.run


def new_run(folder_key: str, name: str, scheduled: datetime, trigger: Trigger) -> Run:
    """Return the pending record of a run that no schedule started."""
    key = requested_id(dag_tag(folder_key, name), instant(scheduled), trigger, salt=uuid4().hex[:5])
    return Run(
        name, scheduled, None, None, "pending", None, trigger, 1, scheduled, key, 1, folder_key
    )


def write_record(db: sqlite3.Connection, record: Record, owner: str | None) -> bool:
    """Store a record. Return False if the fire was already claimed, or the record is further on."""
    run = run_of(record)
    # A pending record is usually new, and any other is usually an update.
    if run.status == "pending":
        return _add(db, record, owner) or _move_on(db, run, owner)
    return _move_on(db, run, owner) or _add(db, record, owner)


def _add(db: sqlite3.Connection, record: Record, owner: str | None) -> bool:
    row = *row_from(run_of(record)), owner, _not_before(record), _params(record)
    return bool(db.execute(_ADD, row).rowcount)


def _move_on(db: sqlite3.Connection, run: Run, owner: str | None) -> bool:
    reason = run.reason and printable(run.reason)
    clock_zone = zone_text(run.started or run.finished)
    values = (
        run.status,
        micros(run.started),
        micros(run.finished),
        reason,
        clock_zone,
        owner,
        run.id,
    )
    return bool(db.execute(_MOVE_ON, values).rowcount)


def _not_before(record: Record) -> int | None:
    """Return the earliest start to store.

    An automatic retry always has one, which distinguishes it from a requested retry.
    """
    if isinstance(record, Queued) and record.not_before is not None:
        return record.not_before // MICROSECOND
    if isinstance(record, Launch) and record.origin.failure:
        return micros(record.run.started)
    return None


def _params(record: Record) -> str | None:
    if isinstance(record, Run) or not record.origin.params:
        return None
    return json.dumps(record.origin.params)


def write_steps(db: sqlite3.Connection, steps_by_run: Mapping[str, Sequence[StepResult]]) -> None:
    """Store the step results of some runs. Captured output may be secret, and is left out."""
    rows = [
        (run_id, position, *_step_row(step))
        for run_id, steps in steps_by_run.items()
        for position, step in enumerate(steps)
    ]
    db.executemany("INSERT OR REPLACE INTO steps VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)


def _step_row(step: StepResult) -> tuple[object, ...]:
    reason = step.reason and printable(step.reason)
    return (
        step.name,
        step.status,
        step.exit_code,
        reason,
        step.attempts,
        micros(step.started),
        micros(step.finished),
    )
