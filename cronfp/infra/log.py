"""Write the log, one line for each decision.

Control characters are escaped, so a user's text can't break a line or control a terminal.
"""

import logging
import os
import traceback
from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from cronfp.core.dags.definition import DagDefinition, with_command
from cronfp.core.due.clock_steps import SMALL_STEP, ClockStep
from cronfp.core.english.words import counted
from cronfp.core.errors import CronError, printable
from cronfp.core.records import Run, describe_fires
from cronfp.core.secrets import redact, secrets_in
from cronfp.core.times.durations import format_duration
from cronfp.core.times.instants import format_time, instant, time_at

log = logging.getLogger("cronfp")

_WORDS = {
    "pending": "queued",
    "running": "started",
    "success": "succeeded",
    "partial": "partly succeeded",
}
_LEVELS = {
    "failed": logging.ERROR,
    "partial": logging.WARNING,
    "missed": logging.WARNING,
    "interrupted": logging.WARNING,
}
_LONGEST_REASON = 1000
_LONGEST_TRACEBACK = 20_000
_LONGEST_READ = 100_000  # text is masked before it is cut, so that no secret is cut in two


def log_line(level: int, text: str) -> None:
    """Log one line."""
    log.log(level, "%s", printable(text))


def log_traceback(text: str, error: BaseException) -> None:
    """Log an error with its traceback, in which secrets are masked."""
    if log.isEnabledFor(logging.ERROR):
        details = type(error), error, error.__traceback__
        record = log.makeRecord(
            log.name, logging.ERROR, __file__, 0, "%s", (printable(text),), details
        )
        record.exc_text = traceback_of(error)  # a formatter then does not write its own
        log.handle(record)


def traceback_of(error: BaseException) -> str:
    """Return the end of an exception's traceback, with secrets masked."""
    text = "".join(traceback.format_exception(error))[-_LONGEST_READ:]
    lines = redact(text, secrets_in(os.environ)).splitlines()
    return "\n".join(map(printable, lines))[-_LONGEST_TRACEBACK:]


def log_run(run: Run, command: str | None = None) -> None:
    """Log a run's status. The log record carries the `Run` as its attribute `run`."""
    level = _LEVELS.get(run.status, logging.INFO)
    if log.isEnabledFor(level):
        log.log(
            level, "%s", printable(with_command(describe_run(run), command)), extra={"run": run}
        )


def describe_run(run: Run) -> str:
    """Describe a run in one line."""
    if run.count > 1:
        fires = describe_fires(run.scheduled, run.last, run.count)
    else:
        fires = f"{_kind_of(run)} of {format_time(run.scheduled)}"
    outcome = _WORDS.get(run.status, run.status)
    if run.started and run.finished:
        outcome += (
            f" after {max(0, (instant(run.finished) - instant(run.started)).total_seconds()):.1f}s"
        )
    return f"{run.dag}: {outcome} ({fires}){f': {run.reason}' if run.reason else ''}"


def _kind_of(run: Run) -> str:
    if run.trigger == "schedule":
        return "fire"
    if run.trigger == "retry":
        return f"attempt {run.attempt}"
    # Only the fires of a restart schedule have IDs with this ending.
    if run.trigger == "restart" and not run.id.endswith("-restart"):
        return "@reboot run"
    return f"{run.trigger} run"


def log_missed(dag: DagDefinition, first: datetime, last: datetime, count: int) -> None:
    """Log a warning about missed fires. This is the tickers' default `on_missed`."""
    log_line(logging.WARNING, f"{dag.name}: missed ({describe_fires(first, last, count)})")


def log_clock_step(step: ClockStep, now: datetime) -> None:
    """Log that the clock has jumped."""
    if step.went_back:
        change = f"went back by {format_duration(step.went_back)}, or was corrected"
        log_line(
            logging.WARNING,
            f"the clock {change}; continuing from {format_time(now)}, and launching nothing twice",
        )
    elif step.to - step.left > SMALL_STEP:
        resumed = format_time(time_at(step.to, now.tzinfo))
        log_line(
            logging.INFO,
            f"the clock has passed time that is accounted for; continuing from {resumed}",
        )


def log_schedule_failure(name: str, error: Exception) -> None:
    """Log that a DAG will not fire again, because its schedule raised an error."""
    log_line(logging.ERROR, f"{name}: disabled, because its schedule raised: {error}")


def log_pruned(names: Sequence[str]) -> None:
    """Log how many records were pruned. `names` has the DAG of each record."""
    for name, total in Counter(names).items():
        records = counted(total, "old record")
        log_line(logging.INFO, f"{name}: pruned {records}, with logs and scratch files")


def describe_error(error: BaseException) -> str:
    """Describe an exception, as the reason in a record."""
    text = error.summary if isinstance(error, CronError) else f"{type(error).__name__}: {error}"
    return redact(text[:_LONGEST_READ], secrets_in(os.environ))[:_LONGEST_REASON]
