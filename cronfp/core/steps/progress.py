"""A run's progress through its workflow: which steps go next, when to retry, and how the run ends."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from cronfp.core.steps.workflow import Retry, Step, Workflow

TIMED_OUT = 124

StepStatus = Literal["success", "failed", "skipped", "aborted", "cancelled"]
Ending = Literal["success", "failed", "skipped", "cancelled", "interrupted"]


class StepResult(NamedTuple):
    """How a step ended. One that is `aborted` never started."""

    name: str
    status: StepStatus
    exit_code: int | None = None
    reason: str | None = None
    attempts: int = 0
    started: datetime | None = None
    finished: datetime | None = None
    tolerated: bool = False
    output: str | None = None


class Outcome(NamedTuple):
    """How a run ended."""

    status: Ending = "success"
    reason: str | None = None
    steps: tuple[StepResult, ...] = ()


def next_steps(
    workflow: Workflow, results: Mapping[int, StepResult], running: Collection[int]
) -> tuple[list[int], dict[int, StepResult]]:
    """The steps to start now, and the results of those that now can never start."""
    ready, blocked = [], {}
    for index, step in enumerate(workflow.steps):
        if index in results or index in running or not all(needed in results for needed in step.depends):
            continue
        before = [results[needed] for needed in step.depends]
        obstacles = [result for result in before if result.status != "success" and not result.tolerated]
        if obstacles:
            skipped = all(result.status == "skipped" for result in obstacles)
            reason = f"it depends on {obstacles[0].name!r}"
            tolerated = skipped and step.continue_on.skipped
            blocked[index] = StepResult(
                step.name, "skipped" if skipped else "aborted", None, reason, tolerated=tolerated
            )
        else:
            ready.append(index)
    return ready[: workflow.max_active_steps - len(running)] if workflow.max_active_steps else ready, blocked


def ancestors(steps: Sequence[Step], index: int) -> set[int]:
    """The steps that one depends on, directly or not."""
    found: set[int] = set()
    todo = [index]
    while todo:
        new = set(steps[todo.pop()].depends) - found
        found |= new
        todo += new
    return found


def retry_wait(retry: Retry, attempts: int, exit_code: int) -> float | None:
    """Seconds until a failed step's next try, or None if it gets none.

    >>> [retry_wait(Retry(limit=3, interval=10, backoff=2, max_interval=30), n, 1) for n in (1, 2, 3, 4)]
    [10, 20, 30, None]
    """
    if attempts > retry.limit or (retry.exit_codes and exit_code not in retry.exit_codes):
        return None
    wait: float = retry.interval * retry.backoff ** min(attempts - 1, 30)
    return min(wait, retry.max_interval or wait)


def any_line_matches(lines: Iterable[str], patterns: Sequence[str], whole: bool) -> bool:
    """Whether a line matches a `re:` pattern, or holds (with `whole`, is) a plain one."""

    def matches(line: str, pattern: str) -> bool:
        if pattern.startswith("re:"):
            return re.search(pattern[3:], line) is not None
        return line == pattern if whole else pattern in line

    return any(matches(line.rstrip("\r\n"), pattern) for line in lines for pattern in patterns)


def after_failure(step: Step, failed: StepResult, lines: Iterable[str]) -> StepResult:
    """A failed step's result once `continue_on` has had its say. `lines` are its output."""
    rule = step.continue_on
    listed = failed.exit_code in rule.exit_codes
    if not (rule.failure or listed or (rule.output and any_line_matches(lines, rule.output, whole=False))):
        return failed
    return failed._replace(status="success") if rule.mark_success else failed._replace(tolerated=True)


def first_failure(results: Iterable[StepResult]) -> str | None:
    """Why a run with these results has failed, if it has. As in Dagu's exit code, a tolerated failure counts."""
    failures = sorted((result for result in results if result.status == "failed"), key=lambda r: r.tolerated)
    return f"step {failures[0].name!r} failed: {failures[0].reason}" if failures else None


def closing_handler(results: Collection[StepResult]) -> str:
    """Which handler follows these steps. A tolerated failure beside some success is a partial success."""
    failures = [result for result in results if result.status == "failed"]
    partial = all(result.tolerated for result in failures) and any(r.status == "success" for r in results)
    return "failure" if failures and not partial else "success"
