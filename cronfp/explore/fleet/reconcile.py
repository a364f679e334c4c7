"""Compare any system's history with the schedules: which fires were on time, late or missed."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from heapq import merge
from itertools import pairwise
from typing import Any, Literal, NamedTuple, cast

from cronfp.core.dags.definition import DagDefinition, Dags, active
from cronfp.core.dags.timeline import common_window
from cronfp.core.errors import CronError, quote
from cronfp.core.schedules.lookups import cron_ceil
from cronfp.core.schedules.queries import between, prev_fire
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.durations import Duration, to_timedelta
from cronfp.core.times.instants import When, ambiguous, given_time, instant, to_datetime
from cronfp.core.times.zones import Zone

_MOST_EARLY = timedelta(seconds=5)


class Reconciled(NamedTuple):
    """A fire and its start. A `missed` fire has no start, and an `extra` start may have no fire."""

    dag: str
    scheduled: datetime | None
    started: datetime | None
    status: Literal["on_time", "late", "missed", "extra"]


def reconcile(
    dags: Dags,
    starts: Iterable[tuple[str | DagDefinition, When]],
    start: When,
    end: When,
    *,
    tolerance: Duration = "1m",
    tz: Zone | None = None,
) -> Iterator[Reconciled]:
    """Match what started with what should have started.

    A start belongs to the latest fire at or before it. One that is a moment early, as by another
    host's clock, belongs to the next fire.

    Args:
        dags: DAG definitions, or a mapping of name to schedule.
        starts: `(name, time)` pairs, in any order; or a DataFrame of two such columns, or with
            `dag` and `started`.
        start: The first moment of the window.
        end: The first moment after it.
        tolerance: How long after its fire a start is still on time.
        tz: The zone for dates, text without an offset and schedules without a zone.

    Returns:
        Each fire in the window with its first start, and each other start in the window, in order
        of time.

    Raises:
        CronError: The schedule or a time can't be read, or a time with no zone is ambiguous.

    >>> starts = [("sync", f"2027-01-01T{time}") for time in ("00:00:20", "02:10", "02:15")]
    >>> rows = reconcile({"sync": "@hourly"}, starts, "2027-01-01", "2027-01-01T03:00")
    >>> [row.status for row in rows]
    ['on_time', 'missed', 'late', 'extra']
    """
    allowed = to_timedelta(tolerance, "tolerance", least=timedelta(0))
    schedules = {dag.name: schedule for dag, schedule in active(dags)}
    first, last = common_window(schedules.values(), start, end, tz)
    times = defaultdict(list)
    for dag, when in _pairs_of(starts):
        time = to_datetime(when, first.tzinfo) if tz is None else given_time(when, tz)
        if time.tzinfo and not first.tzinfo:
            raise ambiguous(first, time.tzinfo)
        times[dag.name if isinstance(dag, DagDefinition) else dag].append(time)
    rows = (
        _rows(name, schedules.get(name), sorted(times[name], key=instant), first, last, allowed)
        for name in sorted({*schedules, *times})
    )
    return merge(*rows, key=lambda row: instant(row.scheduled or row.started or first))


def _pairs_of(starts: Any) -> Iterable[tuple[str | DagDefinition, When]]:
    """Return the `(name, time)` pairs. A DataFrame's rows with no start time are dropped."""
    if not hasattr(starts, "itertuples"):
        return cast(Iterable[tuple[str, When]], starts)
    if {"dag", "started"} <= set(starts.columns):
        starts = starts[["dag", "started"]]
    if len(starts.columns) != 2:
        problem = (
            f"cannot tell the names and the times among the columns {quote(list(starts.columns))}"
        )
        raise CronError(problem, field="starts", remedy="pass just those two, in that order")
    return cast(Iterable[tuple[str, When]], starts.dropna().itertuples(index=False))


def _rows(
    name: str,
    schedule: Schedule | None,
    times: Sequence[datetime],
    start: datetime,
    end: datetime,
    allowed: timedelta,
) -> Iterator[Reconciled]:
    def is_inside(time: datetime | None) -> bool:
        return time is not None and instant(start) <= instant(time) < instant(end)

    waiting = deque(times)
    for fire, following in pairwise(_fires_round(schedule, start, end)):
        its: list[datetime] = []
        unstarted = fire
        while waiting and not _is_for_the_next(waiting[0], unstarted, following, allowed):
            its.append(waiting.popleft())
            unstarted = None
        if fire and its:
            first = its.pop(0)
            is_on_time = instant(first) - instant(fire) <= allowed
            if is_inside(fire) or is_inside(max(first, fire, key=instant)):
                yield Reconciled(name, fire, first, "on_time" if is_on_time else "late")
        elif is_inside(fire):
            yield Reconciled(name, fire, None, "missed")
        for time in filter(is_inside, its):
            yield Reconciled(name, fire, time, "extra")


def _is_for_the_next(
    time: datetime, unstarted: datetime | None, following: datetime | None, allowed: timedelta
) -> bool:
    """Return whether a start belongs to a later fire. An `unstarted` fire takes precedence."""
    if following is None:
        return False
    early_by = instant(following) - instant(time)
    if early_by <= timedelta(0):
        return True
    is_on_time = unstarted is not None and instant(time) - instant(unstarted) <= allowed
    return early_by <= min(allowed, _MOST_EARLY) and not is_on_time


def _fires_round(
    schedule: Schedule | None, start: datetime, end: datetime
) -> Iterator[datetime | None]:
    """Yield None, the last fire before a window, the fires in it, and the next one or None."""
    yield None
    if schedule:
        yield from prev_fire(schedule, start)[:1]
        yield from between(schedule, start, end)
    yield cron_ceil(schedule, end) if schedule else None
