"""Apply a DAG's policies: whether a fire is skipped, and which queued fires it replaces.

A backfill never causes a scheduled run to be skipped. Its runs don't count as overlaps. A run that
a backfill has delayed only skips the fires that it would have overlapped had it started on time.
"""

from collections.abc import Mapping
from datetime import tzinfo

from cronfp.core.due.catchup import LONGEST_BACKLOG
from cronfp.core.due.fires import DueFire
from cronfp.core.errors import CronError, quote
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.times.instants import Instant, instant, time_at
from cronfp.scheduler.state_machine.state import PAUSED, SUSPENDED, DagState, OpenRun

OVERLAP_PREFIX = "overlap: "
"""The start of the reason for every fire that was skipped because of an earlier run."""
OVERLAP = f"{OVERLAP_PREFIX}an earlier run has not finished"
OVERLAP_FOREIGN = f"{OVERLAP_PREFIX}a run that was started elsewhere has not finished"


def check_limits(workers: int, queues: Mapping[str, int] | None) -> None:
    """Raise a `CronError` unless the pool and every queue allow at least one run."""
    if not isinstance(workers, int) or workers < 1:
        raise CronError(
            f"{quote(workers)} is not a number of workers", field="workers", remedy="give 1 or more"
        )
    if not isinstance(queues, Mapping | None):
        raise CronError(
            f"cannot use {quote(queues)}", field="queues", remedy="pass a mapping such as {'db': 1}"
        )
    for name, limit in (queues or {}).items():
        if not isinstance(limit, int) or limit < 1:
            raise CronError(
                f"{quote(limit)} is no limit for {quote(name)}",
                field="queues",
                remedy="give 1 or more",
            )


def skip_reason(state: DagState, fire: DueFire, at: Instant, tz: tzinfo | None) -> str | None:
    """Return why a fire should be skipped, or None if it should run."""
    dag = state.dag
    if dag.suspended:
        return SUSPENDED
    if state.is_paused(fire.at):
        return PAUSED
    if fire.at in state.backfilled:
        return "it has been backfilled"
    if dag.skip_if_successful and _has_succeeded_for(state, fire, tz):
        return "skip_if_successful: a manual run has succeeded since the previous slot"
    if dag.overlap_policy == "skip" and not (fire.in_backlog or dag.invalid):
        if not all(state.foreign_runs.values()):
            return OVERLAP_FOREIGN
        for run in (*state.running, *state.queue):
            if _overlaps(run, fire.at, at):
                return OVERLAP
    return None


def _has_succeeded_for(state: DagState, fire: DueFire, tz: tzinfo | None) -> bool:
    if state.succeeded is None or state.dag.schedule is None:
        return False
    fires_since = state.dag.schedule._batches(SearchRange(time_at(state.succeeded, tz), fire.at))
    return not any(fires_since)


def _overlaps(run: OpenRun, fire_at: Instant, at: Instant) -> bool:
    """Return whether a run that is open at `at` overlaps a fire."""
    if run.is_backfill or run.is_cancelled:
        return False
    # A fire waits for a retry that had not started before it was due, and is not skipped.
    if run.attempt > 1 and (run.started is None or instant(run.started) >= fire_at):
        return False
    if run.is_delayed_by_backfill:
        return run.started is not None and fire_at < run.at + (at - instant(run.started))
    return True


def overlapped_by(ended: OpenRun, at: Instant) -> list[OpenRun]:
    """Return the queued fires that a delayed run would have overlapped, given how long it took."""
    state = ended.dag_state
    if not (ended.is_delayed_by_backfill and state.dag.overlap_policy == "skip"):
        return []
    return [
        run for run in state.queue if run.is_delayed_by_backfill and _overlaps(ended, run.at, at)
    ]


def displaced(state: DagState) -> list[tuple[OpenRun, str]]:
    """Return the queued fires that a new one replaces, each with the reason.

    Retries and requested runs are never replaced.
    """
    if state.dag.overlap_policy != "latest" and len(state.queue) < LONGEST_BACKLOG:
        return []
    fires = [run for run in state.queue if run.trigger in ("schedule", "restart")]
    if state.dag.overlap_policy == "latest":
        return [(run, f"{OVERLAP_PREFIX}a newer fire took its place") for run in _not_spared(fires)]
    return [(run, f"{OVERLAP_PREFIX}the queue is full") for run in fires[: 1 - LONGEST_BACKLOG]]


def _not_spared(fires: list[OpenRun]) -> list[OpenRun]:
    """Return the fires that `latest` drops.

    Those that a backfill delayed stay, while there is room.
    """
    room = LONGEST_BACKLOG - 1
    spared = set([run for run in fires if run.is_delayed_by_backfill][-room:])
    return [run for run in fires if run not in spared]
