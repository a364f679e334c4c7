"""Parse Dagu's record of a run, and convert it to an outcome."""

import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from enum import IntEnum
from typing import Any, Literal, NamedTuple

from cronfp.core.errors import printable, quote
from cronfp.core.times.instants import Instant, time_at
from cronfp.workflows.steps.progress import (
    NOT_RUNNABLE,
    Outcome,
    StepResult,
    StepStatus,
    failure_of,
)

StatusRecord = Mapping[str, Any]
Stage = Literal["running", "queued", "waiting for a person", "due for a retry", "ended"]


class _Status(IntEnum):
    NOT_STARTED = 0
    RUNNING = 1
    FAILED = 2
    ABORTED = 3
    SUCCEEDED = 4
    QUEUED = 5
    PARTIALLY_SUCCEEDED = 6
    WAITING = 7
    REJECTED = 8


_STAGES: dict[int, Stage] = {
    _Status.NOT_STARTED: "running",
    _Status.RUNNING: "running",
    _Status.QUEUED: "queued",
    _Status.WAITING: "waiting for a person",
}
_STEP_STATUSES: dict[int, StepStatus] = {
    2: "failed",
    3: "cancelled",
    4: "success",
    5: "skipped",
    6: "success",
    8: "cancelled",
}
_FROM_ITS_SCHEDULE = (1, 6)  # the triggers `scheduler` and `catchup`
_TIMED_OUT = "context deadline exceeded"
_LONGEST_REASON = 500


class DaguRun(NamedTuple):
    """The latest attempt of a run in Dagu. Its `outcome` is final only once it has ended."""

    id: str
    stage: Stage
    outcome: Outcome
    attempt: str | None = None
    has_retries_left: bool = False
    is_by_hand: bool = False
    pid: int | None = None  # set if its process is on this host
    queue: str | None = None
    log: str | None = None
    scheduled: datetime | None = None


def read_status(record: StatusRecord, now: datetime, retry_window: timedelta) -> DaguRun:
    """Parse a line of `status.jsonl`. Dagu only retries runs that began within `retry_window`."""
    status = record["status"]
    if record.get("createdAt"):
        created = time_at(Instant(microseconds=1000 * record["createdAt"]), UTC)
    else:
        created = now
    is_under_limit = record.get("autoRetryCount", 0) < record.get("autoRetryLimit", 0)
    has_retries_left = is_under_limit and now - created < retry_window
    stage = _STAGES.get(status, "ended")
    if status == _Status.FAILED and has_retries_left:
        stage = "due for a retry"
    return DaguRun(
        record["dagRunId"],
        stage,
        _outcome(record),
        attempt=record.get("attemptId"),
        has_retries_left=has_retries_left,
        is_by_hand=record.get("triggerType") not in _FROM_ITS_SCHEDULE
        and not record.get("scheduleTime"),
        pid=record.get("pid") if record.get("workerId", "local") == "local" else None,
        queue=record.get("procGroup"),
        log=record.get("log"),
        scheduled=_time_at(record, "scheduleTime"),
    )


def read_history_entry(entry: StatusRecord, now: datetime) -> DaguRun:
    """Parse an entry of `dagu history`, which has less detail."""
    return read_status({**entry, "status": _Status[entry["status"].upper()]}, now, timedelta(0))


def _time_at(record: StatusRecord, key: str) -> datetime | None:
    text = record.get(key)
    return datetime.fromisoformat(text) if text and text != "-" else None


def _outcome(record: StatusRecord) -> Outcome:
    steps = tuple(_steps(record))
    failed = [step for step in steps if step.status == "failed"]
    reason = failure_of(failed[0]) if failed else _first_line(record.get("error"))
    outcome = Outcome("failed", reason, steps, _time_at(record, "finishedAt"), handler="ran")
    match record["status"]:
        case _Status.SUCCEEDED:
            return outcome._replace(status="success", reason=None)
        case _Status.PARTIALLY_SUCCEEDED:
            return outcome._replace(
                status="partial", reason=reason or "a step failed, and the run continued"
            )
        case _Status.REJECTED:
            return outcome._replace(status="cancelled", reason="it was rejected in Dagu")
        case _Status.ABORTED if unmet := _unmet_precondition(record):
            return outcome._replace(status="skipped", reason=unmet.reason, steps=(unmet,))
        case _Status.ABORTED if not any(step.name == "onInit" for step in failed):
            return outcome._replace(status="cancelled", reason="it was stopped in Dagu")
    if any(step.timed_out for step in steps) and not failed:
        return outcome._replace(reason="it timed out")
    return outcome


def _steps(record: StatusRecord) -> Iterator[StepResult]:
    closing_handlers = [record.get(key) for key in ("onSuccess", "onFailure", "onAbort", "onExit")]
    for node in filter(
        None, [record.get("onInit"), *(record.get("nodes") or ()), *closing_handlers]
    ):
        if node.get("status") in _STEP_STATUSES:
            yield _step(node)


def _step(node: StatusRecord) -> StepResult:
    """Parse a step's result. Only its error's first line is kept, as the rest may hold secrets."""
    name = printable(node["step"]["name"])
    status = _STEP_STATUSES[node["status"]]
    error = _first_line(node.get("error"))
    code = _exit_code(error)
    reason = f"exit code {code}" if error == f"exit status {code}" else error
    attempts = node.get("retryCount", 0) + 1
    return StepResult(name, status, code, reason, attempts, timed_out=error == _TIMED_OUT)


def _unmet_precondition(record: StatusRecord) -> StepResult | None:
    unmet = [each for each in record.get("preconditions") or () if each.get("error")]
    if not unmet:
        return None
    for each in unmet:
        if (code := _exit_code(each["error"])) in NOT_RUNNABLE:
            reason = (
                f"the precondition {quote(each.get('condition'))} could not be run: "
                f"exit code {code}"
            )
            return StepResult("preconditions", "skipped", code, reason)
    culprit = next((each for each in unmet if "other condition" not in each["error"]), unmet[0])
    return StepResult(
        "preconditions",
        "skipped",
        None,
        f"the precondition {quote(culprit.get('condition'))} is not met",
    )


def _exit_code(error: str | None) -> int | None:
    found = re.search(r"exit status (\d+)", error or "")
    return int(found[1]) if found else None


def _first_line(text: str | None) -> str | None:
    first, _, _ = (text or "").partition("\n")
    return printable(first[:_LONGEST_REASON]) or None


def error_in(stderr: str) -> str | None:
    """Extract the error of a Dagu command as one line, without any value or output that it quotes.

    >>> noise = "time=now level=WARN\\nError: Validation failed for a.yaml\\n"
    >>> error_in(noise + "- no steps (value: secret)\\n")
    'no steps'
    """
    _, found, error = f"\n{stderr}".rpartition("\nError: ")
    if not found:
        return None
    error, _, _ = error.partition("recent stderr")
    error = re.sub(r"^Validation failed for .*|\s*\(value: .*", "", error, flags=re.MULTILINE)
    error = re.sub(
        r"failed to process document \d+: |decoding failed due to the following error\(s\):",
        "",
        error,
    )
    lines = [line.strip().removeprefix("- ").strip() for line in error.splitlines()]
    return _first_line(" ".join(line for line in lines if line and line != "-"))
