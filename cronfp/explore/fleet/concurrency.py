"""How many DAGs run at once."""

from collections.abc import Callable, Iterable, Iterator, KeysView, Mapping
from datetime import datetime, timedelta
from heapq import heappop, heappush
from itertools import groupby
from typing import NamedTuple

from cronfp.core.dags.definition import DagDefinition, Dags, Due, definitions
from cronfp.core.dags.timeline import fleet_window, timeline
from cronfp.core.errors import CronError, quote
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant, When, instant, time_at
from cronfp.core.times.zones import Zone

Durations = Mapping[str, timedelta] | Callable[[Due], timedelta] | None
_NO_TIME = timedelta(0)


class Peak(NamedTuple):
    """An instant at which some DAG starts, how many are running then, and their names."""

    time: datetime
    count: int  # type: ignore[assignment]  # the field hides tuple.count
    dags: tuple[str, ...]


def duration_of(durations: Durations) -> Callable[[DagDefinition, datetime], timedelta]:
    """How long a DAG's run takes, from either form of `durations`. One that is not listed takes no time."""
    if callable(durations):
        return lambda dag, time: _checked(dag.name, durations(Due(dag, time)))
    if not isinstance(durations, Mapping | None):
        remedy = "pass a mapping of name to timedelta, or a function such as lambda due: timedelta(minutes=5)"
        raise CronError(f"cannot use {quote(durations)}", field="durations", remedy=remedy)
    lengths = {name: _checked(name, length) for name, length in (durations or {}).items()}
    return lambda dag, _: lengths.get(dag.name, _NO_TIME)


def _checked(name: str, length: timedelta) -> timedelta:
    if not isinstance(length, timedelta) or length < _NO_TIME:
        raise CronError(f"{quote(length)}, for {quote(name)}, is not a timedelta of zero or more", field="durations")
    return length


def occupancy(dues: Iterable[Due], durations: Durations) -> Iterator[tuple[Instant, bool, KeysView[str]]]:
    """Each instant at which a DAG starts or ends, whether it is a start, and who is running then."""
    length, running = duration_of(durations), dict[str, Instant]()
    ends: list[tuple[Instant, str]] = []

    def finish(until: Instant) -> Iterator[tuple[Instant, bool, KeysView[str]]]:
        while ends and ends[0][0] <= until:
            end, name = heappop(ends)
            if running.get(name) == end:
                del running[name]
                yield end, False, running.keys()

    for at, starts in groupby(dues, lambda due: instant(due.time)):
        yield from finish(at)
        for due in starts:
            end = at + (length(*due) or MICROSECOND)
            if end > running.get(due.dag.name, at):  # a DAG never runs beside itself, so it counts once
                running[due.dag.name] = end
                heappush(ends, (end, due.dag.name))
        yield at, True, running.keys()
    yield from finish(Instant.max)


def busiest(dags: Dags, start: When, end: When, *, durations: Durations = None, tz: Zone | None = None) -> list[Peak]:
    """Rank the instants of a window by how many DAGs are running.

    Args:
        dags: DAG definitions, or a mapping of name to schedule.
        start: The first moment of the window.
        end: The first moment after it.
        durations: A `timedelta` by name, or a function of the `Due`. Without one, a run takes an instant.
        tz: The zone for dates, text without an offset, schedules without a zone, and the results.

    Returns:
        A peak for each instant at which something starts: most at once first, then earliest.

    >>> busiest({"a": "0 * * * *", "b": "0 9 * * *"}, "2027-01-01", "2027-01-02")[0]
    Peak(time=datetime.datetime(2027, 1, 1, 9, 0), count=2, dags=('a', 'b'))
    """
    fleet = definitions(dags)
    start, end = fleet_window((dag.schedule for dag in fleet), start, end, tz)
    moments = occupancy(timeline(fleet, start, end), durations)
    peaks = [
        Peak(time_at(at, start.tzinfo), len(names), tuple(sorted(names))) for at, starts, names in moments if starts
    ]
    return sorted(peaks, key=lambda peak: -peak.count)
