"""The log: one plain line for each decision. Users' text in it can't break the line or drive a terminal."""

import logging
from collections.abc import Sequence
from datetime import datetime

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.errors import printable
from cronfp.core.scheduling.records import Run
from cronfp.core.times.instants import format_time, instant

log = logging.getLogger("cronfp")

_WORDS = {"pending": "queued", "running": "started", "success": "succeeded"}
_LEVELS = {"failed": logging.ERROR, "missed": logging.WARNING, "interrupted": logging.WARNING}


def say(level: int, text: str) -> None:
    """Log one line."""
    log.log(level, "%s", printable(text))


def log_run(run: Run) -> None:
    """Say what has become of a fire."""
    level = _LEVELS.get(run.status, logging.INFO)
    if log.isEnabledFor(level):
        what = "fire" if run.trigger == "schedule" else f"{run.trigger} run"
        fires = (
            stretch(run.scheduled, run.last, run.count) if run.count > 1 else f"{what} of {format_time(run.scheduled)}"
        )
        took = (instant(run.finished) - instant(run.started)).total_seconds() if run.started and run.finished else None
        outcome = _WORDS.get(run.status, run.status) + ("" if took is None else f" after {took:.1f}s")
        say(level, f"{run.dag}: {outcome} ({fires}){f': {run.reason}' if run.reason else ''}")


def stretch(first: datetime, last: datetime, count: int) -> str:
    """A run of fires in words."""
    return (
        f"{count} fires from {format_time(first)} to {format_time(last)}"
        if count > 1
        else f"fire of {format_time(first)}"
    )


def log_missed(dag: DagDefinition, first: datetime, last: datetime, count: int) -> None:
    """The ticker's default `on_missed`."""
    say(logging.WARNING, f"{dag.name}: missed ({stretch(first, last, count)})")


def log_correction(now: datetime) -> None:
    """Say that the clock has been set back so far that it must have been wrong."""
    say(logging.WARNING, f"the clock was corrected back by over three hours; going on from {format_time(now)}")


def log_retirement(name: str, error: Exception) -> None:
    """Say that a DAG will not fire again."""
    say(logging.ERROR, f"{name}: retired, because its schedule raised: {error}")


def log_loaded(changed: Sequence[DagDefinition], removed: Sequence[str], starting: bool) -> None:
    """Say which DAGs have come, changed or gone."""
    if starting:
        timed = sum(dag.schedule is not None and not dag.suspended for dag in changed)
        level = logging.INFO if timed else logging.WARNING
        say(level, f"scheduler started; DAGs loaded: {len(changed)}, with a schedule in force: {timed}")
    else:
        for dag in changed:
            say(logging.INFO, f"{dag.name}: loaded{', suspended' if dag.suspended else ''}")
    for name in removed:
        say(logging.INFO, f"{name}: removed")
