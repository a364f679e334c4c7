"""Suggestions for shell completion. Typer keeps those that match what has been typed."""

import re
from contextlib import suppress
from pathlib import Path
from typing import get_args
from zoneinfo import available_timezones

from typer import Context

from cronfp.core.cron.dialects import DIALECT_NAMES
from cronfp.core.errors import CronError

_SAFE_IN_A_SHELL = re.compile(r"[\w.-]+")


def dag_names(context: Context) -> list[str]:
    """Return the stored DAG names that are safe in a shell, as some shells evaluate suggestions."""
    from cronfp.cli.stores import existing_store  # most commands need no store

    state = context.params.get("state")
    with suppress(CronError, OSError):
        store = existing_store(Path(state) if state else None)
        with store.queries() as queries:
            return list(filter(_SAFE_IN_A_SHELL.fullmatch, queries.dag_names()))
    return []


def dialects() -> list[str]:
    """Return the names of the dialects."""
    return list(DIALECT_NAMES)


def statuses() -> list[str]:
    """Return the statuses of a run."""
    from cronfp.core.records import Status

    return list(get_args(Status))


def zones() -> list[str]:
    """Return the names of the time zones."""
    return sorted(available_timezones())
