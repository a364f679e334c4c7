"""Decide which steps start next, when to retry one, and what a run's status is."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from operator import attrgetter
from typing import Literal, NamedTuple

from toolz import concat

from cronfp.workflows.steps.workflow import Retry, Step, Workflow

TIMED_OUT = 124
NOT_RUNNABLE = (126, 127)
"""The exit codes of a shell that could not run its command, and could not find it."""

StepStatus = Literal["success", "failed", "skipped", "aborted", "cancelled"]
Ending = Literal["success", "partial", "failed", "skipped", "cancelled", "interrupted"]


class StepResult(NamedTuple):
    """The result of one step. An `aborted` step never started."""

    name: str
    status: StepStatus
    exit_code: int | None = None
    reason: str | None = None
    attempts: int = 0
    started: datetime | None = None
    finished: datetime | None = None
    tolerated: bool = False
    output: str | None = None
    timed_out: bool = False


class Outcome(NamedTuple):
    """The result of a run.

    `finished` is set if its own process reported the time. `handler` says whether it ran its
    failure handler or held it back.
    """

    status: Ending = "success"
    reason: str | None = None
    steps: tuple[StepResult, ...] = ()
    finished: datetime | None = None
    handler: Literal["ran", "held"] | None = None


def next_steps(
    workflow: Workflow, results: Mapping[int, StepResult], running: Collection[int]
) -> tuple[list[int], dict[int, StepResult]]:
    """Return the steps to start now, and the results of those that can no longer start."""
    ready = []
    blocked = {}
    for index, step in enumerate(workflow.steps):
        if (
            index in results
            or index in running
            or not all(needed in results for needed in step.depends)
        ):
            continue
        before = [results[needed] for needed in step.depends]
        obstacles = [
            result for result in before if result.status != "success" and not result.tolerated
        ]
        if obstacles:
            skipped = all(result.status == "skipped" for result in obstacles)
            reason = f"it depends on {obstacles[0].name!r}"
            tolerated = skipped and step.continue_on.skipped
            blocked[index] = StepResult(
                step.name, "skipped" if skipped else "aborted", None, reason, tolerated=tolerated
            )
        else:
            ready.append(index)
    if workflow.max_active_steps:
        del ready[workflow.max_active_steps - len(running) :]
    return ready, blocked


def ancestors(steps: Sequence[Step], index: int) -> list[int]:
    """Return the steps that one step depends on, directly or not, breadth first.

    If two have outputs with the same name, the later one in the list wins.
    """
    found = list(dict.fromkeys(steps[index].depends))
    seen = set(found)
    for each in found:  # the list grows as it is read
        new = [needed for needed in dict.fromkeys(steps[each].depends) if needed not in seen]
        seen.update(new)
        found += new
    return found


def kept_result(
    steps: Sequence[Step],
    index: int,
    earlier: Mapping[int, StepResult],
) -> StepResult | None:
    """Return the result that a step keeps from an earlier attempt, or None if it runs again.

    A success is always kept. As in Dagu, a skip is kept unless a step before it runs again.
    """
    result = earlier.get(index)
    if result is None:
        return None
    if result.status == "success":
        return result._replace(reason="it succeeded in an earlier attempt")
    if all(each in earlier for each in ancestors(steps, index)):
        return result._replace(reason="it was skipped in an earlier attempt")
    return None


def outputs(
    steps: Sequence[Step], results: Mapping[int, StepResult], indexes: Iterable[int]
) -> dict[str, str]:
    """Return the output variables that some steps have set."""
    named = ((steps[index].output, results[index].output) for index in indexes)
    return {name: value for name, value in named if name and value is not None}


def retry_wait(retry: Retry, attempts: int, exit_code: int) -> float | None:
    """Return the seconds until a failed step's next try, or None if it gets none.

    >>> retry = Retry(limit=3, interval=10, backoff=2, max_interval=30)
    >>> [retry_wait(retry, n, 1) for n in (1, 2, 3, 4)]
    [10, 20, 30, None]
    """
    if attempts > retry.limit or (retry.exit_codes and exit_code not in retry.exit_codes):
        return None
    wait: float = retry.interval * retry.backoff ** min(attempts - 1, 30)
    return min(wait, retry.max_interval) if retry.max_interval and retry.backoff > 1 else wait


def after_failure(step: Step, failed: StepResult, output_matches: bool) -> StepResult:
    """Apply `continue_on` to a failed step's result.

    As in Dagu, `mark_success` applies neither to a timeout nor to an exit code that ended the
    retries early.
    """
    rule = step.continue_on
    listed = failed.exit_code in rule.exit_codes
    if not (rule.failure or listed or output_matches):
        return failed
    is_forgiven = rule.mark_success and not failed.timed_out and failed.attempts > step.retry.limit
    return failed._replace(status="success") if is_forgiven else failed._replace(tolerated=True)


def ending_of(results: Collection[StepResult]) -> tuple[Ending, str | None]:
    """Return a run's status and reason from its steps' results.

    If all failures are tolerated and some step succeeded, it is `partial`.
    """
    failures = sorted(
        (result for result in results if result.status == "failed"), key=attrgetter("tolerated")
    )
    if not failures:
        return "success", None
    is_partial = failures[0].tolerated and any(result.status == "success" for result in results)
    return "partial" if is_partial else "failed", failure_of(failures[0])


def failure_of(result: StepResult) -> str:
    """Return the reason for a run that this step failed."""
    return f"step {result.name!r} failed: {result.reason}"


def without_output(text: str) -> str:
    """Remove the step's stderr from a reason. It is quoted there only when no log is kept.

    >>> without_output("step 'a' failed: exit code 1: 'bad password s3cret'")
    "step 'a' failed: exit code 1"
    """
    return re.sub(r"(failed: exit code \d+): ['\"].*['\"]", r"\1", text)


def combined(outcomes: Sequence[Outcome]) -> Outcome:
    """Combine several outcomes into one, with the worst status."""
    ranks = ("skipped", "success", "partial", "failed", "cancelled", "interrupted")
    worst = max(outcomes, key=lambda outcome: ranks.index(outcome.status))
    return worst._replace(
        steps=tuple(concat(each.steps for each in outcomes)), finished=outcomes[-1].finished
    )
