"""Decide what follows an attempt at a fire: a retry, a final failure, or nothing.

The state machine asks when an attempt ends. It also asks before the launch, because a run that will
be retried must not run its failure handler. The alert is sent and the failure handler runs only
after the last attempt fails.
"""

from datetime import timedelta
from typing import NamedTuple

from cronfp.core.dags.definition import retry_wait
from cronfp.core.records import Run
from cronfp.scheduler.state_machine.events import FailureHandler, FinalFailure
from cronfp.scheduler.state_machine.origin import Failure
from cronfp.scheduler.state_machine.state import OpenRun


class RetryAfter(NamedTuple):
    """Retry after a wait. If the retry never runs, `failure` becomes final."""

    wait: timedelta
    failure: Failure


def wait_if_it_fails(run: OpenRun) -> timedelta | None:
    """Return the wait before a run's retry if it failed now, or None if that would be final."""
    state = run.dag_state
    if run.is_cancelled or state.is_removed:
        return None
    if state.disabled_reason and not run.origin.is_requested:
        return None
    return retry_wait(state.dag, run.attempt)


def what_follows(
    run: OpenRun, record: Run, handler: FailureHandler | None = None
) -> RetryAfter | FinalFailure | None:
    """Return what follows a run that has ended, or been dropped, with this record.

    `handler` says whether the run executed its failure handler or held it back.
    """
    earlier = run.origin.failure
    if record.status in ("success", "partial"):
        return None
    if record.status != "failed":
        return _final_failure(run, earlier) if earlier else None

    is_pending = handler == "held" or (earlier is not None and earlier.handler_pending)
    # It was launched as the last attempt. A later edit of the policy doesn't change that.
    if handler == "ran":
        return _final_failure(run, Failure(record, handler_pending=False))
    failure = Failure(record, is_pending)
    wait = wait_if_it_fails(run)
    return _final_failure(run, failure) if wait is None else RetryAfter(wait, failure)


def _final_failure(run: OpenRun, failure: Failure) -> FinalFailure:
    return FinalFailure(failure, run.dag_state.dag, run.origin.params)


def is_done(last_attempt: Run) -> bool:
    """Return whether a fire has succeeded, or was skipped by its precondition."""
    if last_attempt.status == "skipped":
        return last_attempt.started is not None and last_attempt.attempt == 1
    return last_attempt.status == "success"
