"""Whether a fire should run at all."""

from datetime import tzinfo

from cronfp.core.errors import CronError, quote
from cronfp.core.scheduling.catchup import LONGEST_BACKLOG
from cronfp.core.scheduling.due import Fire
from cronfp.core.scheduling.records import SUSPENDED
from cronfp.core.scheduling.state import DagState, OpenRun
from cronfp.core.times.instants import time_at


def check_workers(workers: int) -> None:
    """Refuse a pool that could run nothing."""
    if not isinstance(workers, int) or workers < 1:
        raise CronError(f"{quote(workers)} is not a number of workers", field="workers", remedy="give 1 or more")


def skip_reason(state: DagState, fire: Fire, tz: tzinfo | None) -> str | None:
    """Why a start fire should not run, if it should not."""
    dag = state.dag
    if dag.suspended:
        return SUSPENDED
    if dag.skip_if_successful and state.succeeded is not None and dag.schedule:
        fires_since = dag.schedule.batches(time_at(state.succeeded, tz), fire.at, False)
        if not any(fires_since):
            return "skip_if_successful: a manual run has succeeded since the previous slot"
    is_busy = state.queue or ((state.running or state.has_external_run) and not state.cancelling)
    if is_busy and dag.overlap_policy == "skip" and not fire.in_backlog:
        return "overlap: an earlier run has not finished"
    return None


def displaced(state: DagState) -> list[tuple[OpenRun, str]]:
    """The queued runs that give way to one more fire, each with the reason."""
    if state.dag.overlap_policy == "latest":
        return [(run, "overlap: a newer fire took its place") for run in state.queue]
    return [(run, "overlap: the queue is full") for run in state.queue[: 1 - LONGEST_BACKLOG]]
