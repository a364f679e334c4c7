"""Work out facts about one attempt from the other records of its fire."""

import sqlite3
from typing import NamedTuple

from cronfp.core.records import Params, Run, first_attempt_id, is_from_start, since_last_start_over
from cronfp.scheduler.state_machine.origin import Failure, RunOrigin
from cronfp.scheduler.store.tables.schema import RUN_COLUMNS, micros, run_from
from cronfp.workflows.runner.resuming import EarlierAttempt

_OF_FIRE = f"""
    SELECT not_before, EXISTS (SELECT 1 FROM steps WHERE run = records.id), {RUN_COLUMNS}
        FROM records
    WHERE dag = ? AND folder = ? AND scheduled = ? ORDER BY rowid"""
_SUCCEEDED_STEPS = "SELECT name FROM steps WHERE run = ? AND status = 'success'"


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
    others = _runs_since_start_over(db, run)
    if run.id not in [other.id for other in others]:
        return bool(others) and is_from_start(others[0])
    is_later = False
    for other in others:
        if other.id == run.id:
            is_later = True
        elif other.status == "success" or (is_later and other.trigger in ("retry", "backfill")):
            return True
    return False


def _runs_since_start_over(db: sqlite3.Connection, run: Run) -> list[Run]:
    """Return the records of a run's fire, since its latest `retry --from-start`."""
    # A DAG's start and restart schedules may fire at one instant, and those are two fires.
    is_restart = run.id.endswith("-restart")
    runs = [each.run for each in _attempts_at_fire(db, run)]
    return since_last_start_over(
        [each for each in runs if each.id.endswith("-restart") == is_restart]
    )


def earlier_attempts(db: sqlite3.Connection, run: Run) -> tuple[EarlierAttempt, ...]:
    """Return the attempts that a retry or a backfill resumes, oldest first."""
    if run.trigger not in ("retry", "backfill"):
        return ()
    attempts = []
    for other in _runs_since_start_over(db, run):
        if other.started and other.id != run.id:
            names = frozenset(name for (name,) in db.execute(_SUCCEEDED_STEPS, (other.id,)))
            is_lost = other.status in ("interrupted", "running")
            attempts.append(EarlierAttempt(other.id, None if is_lost else names))
    return tuple(attempts)
