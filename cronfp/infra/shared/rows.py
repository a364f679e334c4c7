"""Convert a shared DAG and its progress to the values of a row, and back. Nothing is pickled."""

import json
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta, tzinfo
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from cronfp.core.algebra.serialize import dumps, loads
from cronfp.core.dags.definition import DagDefinition, DagOrSchedule
from cronfp.core.due.catchup import DagVersion
from cronfp.core.due.claims import Claims
from cronfp.core.due.sharing import Progress
from cronfp.core.errors import CronError, quote
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant, instant, time_at
from cronfp.core.times.zones import zone_name, zone_of

FORMAT_VERSION = 1
LONGEST_NAME = 500
_REVISIONS_KEPT = 8

_DURATIONS = ("catchup_window", "restart_wait", "timeout", "retry_wait", "retry_max_wait")
_SCHEDULES = ("stop_schedule", "restart_schedule")
_AS_THEY_ARE = (
    "overlap_policy",
    "skip_if_successful",
    "suspended",
    "queue",
    "retries",
    "retry_backoff",
    "hist_retention_days",
)
_PLAIN = DagDefinition("plain", None)

cached_loads = lru_cache(maxsize=1024)(loads)


class DagRow(NamedTuple):
    """One row of the table. Times are microseconds since 1970."""

    name: str
    format_version: int
    revision: str
    schedule: str | None
    settings: str
    """The DAG's other fields, as JSON."""

    given: str
    """The form in which it was set, as JSON: its text, true for a `DagDefinition`, or null."""

    progress: str
    next_fire: int | None
    passed_over_to: int | None
    removed: int | None
    """When it was removed. The row is kept for a while, so that none of its fires repeats."""


def to_number(at: Instant) -> int:
    """Convert an instant to microseconds since 1970."""
    return at // MICROSECOND


def check_name(name: str) -> None:
    """Raise a `CronError` for a name that a table can't hold."""
    if not can_store(name):
        remedy = f"use up to {LONGEST_NAME} characters, none of them NUL"
        raise CronError(f"cannot store the name {quote(name)}", field="name", remedy=remedy)


def can_store(name: object) -> bool:
    """Return whether a table can hold a name."""
    if not (isinstance(name, str) and 0 < len(name) <= LONGEST_NAME):
        return False
    return not re.search("[\\0\\ud800-\\udfff]", name)


def new_row(dag: DagDefinition, given: DagOrSchedule) -> DagRow:
    """Return the row for a DAG, with no progress yet.

    Raises:
        CronError: Its schedule can't be stored.
    """
    if isinstance(given, DagDefinition):
        form = json.dumps(True)
    else:
        form = json.dumps(given if isinstance(given, str) else None)
    return DagRow(dag.name, FORMAT_VERSION, "", *_texts_of(dag), form, "{}", None, None, None)


def revised(row: DagRow, progress: Progress, next_fire: Instant | None) -> DagRow:
    """Return a copy of a row with new progress and a new revision."""
    state = progress_data(progress) | {"revisions": revisions_of(row)[-_REVISIONS_KEPT:]}
    return row._replace(
        revision=new_revision(),
        progress=json.dumps(state),
        next_fire=None if next_fire is None else to_number(next_fire),
        passed_over_to=to_number(progress.missed_ranges[-1][1]) if progress.missed_ranges else None,
    )


def progress_data(progress: Progress) -> dict[str, object]:
    """Convert a progress to JSON values, without its current definition."""
    return {
        "zone": zone_name(progress.versions[-1].since.tzinfo),
        "since": [to_number(instant(version.since)) for version in progress.versions],
        "earlier": [dag and _texts_of(dag) for _, dag in progress.versions[:-1]],
        "passed_over": _numbers(progress.missed_ranges),
        "claims": _numbers(progress.claims),
        "has_fired": progress.has_fired,
        "backlog_end": progress.backlog_end and to_number(progress.backlog_end),
        "delivered_from": progress.delivered_from and to_number(progress.delivered_from),
    }


def new_revision() -> str:
    """Return a revision that no row has had."""
    return secrets.token_hex(8)


def revisions_of(row: DagRow) -> list[str]:
    """Return a row's latest revisions.

    A writer that lost its connection looks for its own revision there.
    """
    earlier: list[str] = json.loads(row.progress).get("revisions", [])
    return [*earlier, row.revision] if row.revision else earlier


def check_format(row: DagRow) -> None:
    """Refuse a row that a newer cronfp wrote."""
    if row.format_version != FORMAT_VERSION:
        problem = f"its row has format {row.format_version}, and this cronfp reads {FORMAT_VERSION}"
        raise CronError(problem, remedy="upgrade cronfp")


def progress_of(row: DagRow, usual_zone: tzinfo | None) -> Progress:
    """Read a row's progress.

    Raises:
        CronError: The row is corrupt, or a newer cronfp wrote it.
    """
    check_format(row)
    with reading_a_row():
        dag = _dag_of(row.name, row.schedule, row.settings) if row.removed is None else None
        return read_progress(row.name, row.progress, dag, usual_zone)


@contextmanager
def reading_a_row() -> Iterator[None]:
    """Turn any error that a corrupt row causes into a `CronError`."""
    try:
        yield
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise CronError(f"its row can't be read: {error}", remedy="set it again") from None


def read_progress(
    name: str, text: str, current: DagDefinition | None, usual_zone: tzinfo | None
) -> Progress:
    """Read the JSON of `progress_data`, given the current definition."""
    state = json.loads(text)
    zone = zone_of(state["zone"]) or usual_zone
    dags = [*(texts and _dag_of(name, *texts) for texts in state["earlier"]), current]
    times = [time_at(Instant(microseconds=number), zone) for number in state["since"]]
    versions = tuple(DagVersion(since, dag) for since, dag in zip(times, dags, strict=True))
    end = state.get("backlog_end")
    start = state.get("delivered_from")
    return Progress(
        versions,
        _ranges(state["passed_over"]),
        _ranges(state["claims"]),
        state["has_fired"],
        backlog_end=end and Instant(microseconds=end),
        delivered_from=start and Instant(microseconds=start),
    )


def given_of(row: DagRow) -> DagOrSchedule:
    """Return a row's DAG in the form in which it was set."""
    dag = progress_of(row, None).dag
    assert dag is not None
    form = json.loads(row.given)
    if isinstance(form, str):
        return form
    return dag if form else dag.schedule


def _numbers(ranges: Claims) -> list[list[int]]:
    return [[to_number(first), to_number(last)] for first, last in ranges]


def _ranges(numbers: list[list[int]]) -> Claims:
    return [(Instant(microseconds=first), Instant(microseconds=last)) for first, last in numbers]


def _texts_of(dag: DagDefinition) -> tuple[str | None, str]:
    """Serialize a DAG's schedule and settings. Its steps are read from its path instead."""
    names = [*_AS_THEY_ARE, *_DURATIONS, *_SCHEDULES, "path"]
    values = {name: getattr(dag, name) for name in names}
    settings = {
        name: _plain(value) for name, value in values.items() if value != getattr(_PLAIN, name)
    }
    schedule = None if dag.schedule is None else dumps(dag.schedule)
    return schedule, json.dumps(settings)


def _plain(value: object) -> object:
    match value:
        case timedelta():
            return value // MICROSECOND
        case Schedule():
            return dumps(value)
        case Path():
            return str(value)
    return value


def _dag_of(name: str, schedule: str | None, settings: str) -> DagDefinition:
    values: dict[str, Any] = json.loads(settings)
    for key in values.keys() & _DURATIONS:
        values[key] *= MICROSECOND
    for key in values.keys() & _SCHEDULES:
        values[key] = cached_loads(values[key])
    return DagDefinition(name, None if schedule is None else cached_loads(schedule), **values)
