"""Convert results to pandas objects."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta, tzinfo
from types import UnionType
from typing import Any, NamedTuple, get_args, get_type_hints

from toolz import concat

from cronfp.core.dags.definition import DagDefinition, definitions
from cronfp.core.errors import CronError, quote
from cronfp.core.records import Run
from cronfp.core.schedules.fires import Fires
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import instant
from cronfp.core.times.zones import Zone, zone_of
from cronfp.explore.checks.measure import ScheduleDiff
from cronfp.explore.fleet.simulation import Simulation
from cronfp.explore.rows import Rows


def to_pandas(result: object, tz: Zone | None = None) -> Any:
    """Turn one of cronfp's results into a pandas object. Needs the `pandas` extra.

    Args:
        result: Bounded `Fires`, which are not consumed; or dues, runs, peaks, windows, findings and
            their like.
        tz: The zone of every time column. By default, that of the first time.

    Returns:
        A DatetimeIndex for fires, and otherwise a DataFrame with names as text and lengths as
        timedeltas.

    Raises:
        CronError: pandas is not installed, the result is of an unknown kind, or a stream is
            endless.

    >>> from cronfp import timeline
    >>> jobs = {"sync": "@hourly", "backup": "@daily"}
    >>> week = to_pandas(timeline(jobs, "2027-01-04", "2027-01-11"))
    >>> week.groupby("dag").size().to_dict()
    {'backup': 7, 'sync': 168}
    """
    # This refuses clearly if pandas is missing.
    from cronfp.core.schedules.arrays import index_of, instants_of

    zone = zone_of(tz)
    if isinstance(result, Fires):
        return _in_zone(
            index_of(instants_of(result._batches()), result._search_range.start.tzinfo), zone
        )
    if isinstance(result, Simulation):
        return _frame(list(result), Run, zone or result.start.tzinfo)
    rows = _rows_of(result)
    if rows and all(isinstance(row, datetime) for row in rows):
        return _times(rows, zone or rows[0].tzinfo)
    kind = _kind_of(result, rows)
    if kind and not (hasattr(kind, "_fields") and all(type(row) is kind for row in rows)):
        raise CronError(
            f"cannot make a table of {quote(rows[0])}", remedy="pass a result of cronfp's as it is"
        )
    return _frame(rows, kind, zone)


class _Change(NamedTuple):
    time: datetime
    change: str


class _Listed(NamedTuple):
    dag: str
    schedule: str | None
    path: str | None = None
    line: int | None = None


def _kind_of(result: object, rows: Sequence[Any]) -> type | None:
    if isinstance(result, ScheduleDiff):
        return _Change
    if rows:
        return type(rows[0])
    return result.kind if isinstance(result, Rows) else None


def _rows_of(result: object) -> list[Any]:
    if isinstance(result, ScheduleDiff):
        changes = [
            _Change(time, change) for change, times in result._asdict().items() for time in times
        ]
        return sorted(changes, key=lambda row: instant(row.time))
    if hasattr(result, "_fields"):
        return [result]
    if isinstance(result, Schedule | str) or not isinstance(result, Iterable):
        raise CronError(
            f"cannot make a table of {quote(result)}",
            remedy="for fires, pass between(schedule, start, end)",
        )
    rows = definitions(result) if isinstance(result, Mapping) else result
    return [_listed(row) if isinstance(row, DagDefinition) else row for row in rows]


def _listed(dag: DagDefinition) -> _Listed:
    schedule = None if dag.schedule is None else str(dag.schedule)
    path = None if dag.path is None else str(dag.path)
    return _Listed(dag.name, schedule, path, dag.line)


def _frame(rows: Sequence[Any], kind: type | None, zone: tzinfo | None) -> Any:
    """Build a DataFrame.

    Column types come from the rows' class, so a column of None has one too.
    """
    import pandas as pd

    hints = get_type_hints(kind) if kind else {}
    types = {name: _types_in(hint) for name, hint in hints.items()}
    cells = {name: [getattr(row, name) for row in rows] for name in hints}
    times = concat(cells[name] for name in hints if datetime in types[name])
    zone = zone or next((time.tzinfo for time in times if time and time.tzinfo), None)

    def column(name: str) -> Any:
        if name == "wall":  # it may be a time that no clock shows
            return _times(cells[name], None)
        if datetime in types[name]:
            return _times(cells[name], zone)
        if timedelta in types[name]:
            return pd.array(cells[name], dtype="timedelta64[us]")
        if DagDefinition in types[name]:
            return [dag.name for dag in cells[name]]
        return cells[name]

    return pd.DataFrame({name: column(name) for name in hints})


def _types_in(hint: object) -> tuple[object, ...]:
    return get_args(hint) if isinstance(hint, UnionType) else (hint,)


def _times(times: Sequence[datetime | None], zone: tzinfo | None) -> Any:
    import numpy as np

    from cronfp.core.schedules.arrays import NOT_A_TIME, index_of

    numbers = [instant(time) // MICROSECOND if time else NOT_A_TIME for time in times]
    is_naive = any(time and time.tzinfo is None for time in times)
    index = index_of(np.array(numbers, np.int64), None if is_naive else zone)
    return _in_zone(index, zone)


def _in_zone(index: Any, zone: tzinfo | None) -> Any:
    """Convert an index to a zone. Naive times are wall times there, on their first pass."""
    if zone is None:
        return index
    if index.tz is not None:
        return index.tz_convert(zone)
    return index.tz_localize(zone, ambiguous=[True] * len(index), nonexistent="shift_forward")
