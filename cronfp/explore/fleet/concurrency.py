"""Count how many DAGs run at once."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from heapq import heappop, heappush, nsmallest
from itertools import groupby
from typing import NamedTuple

import toolz

from cronfp.core.dags.definition import DagDefinition, Dags, Due, active, definitions
from cronfp.core.dags.timeline import common_window, sharing_key, timeline
from cronfp.core.errors import CronError, did_you_mean, quote
from cronfp.core.schedules.batches import by_day, microseconds
from cronfp.core.schedules.queries import between
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.times.durations import MICROSECOND, Duration, to_timedelta
from cronfp.core.times.instants import Instant, When, instant, shift, time_at
from cronfp.core.times.zones import Zone
from cronfp.explore.rows import Rows

Durations = Duration | Mapping[str, Duration] | Callable[[Due], Duration] | None
_NO_TIME = timedelta(0)
_Key = tuple[str, Instant]


class Peak(NamedTuple):
    """An instant at which some DAG starts, how many are running then, and their names.

    One whose runs overlap is named once for each.
    """

    time: datetime
    count: int  # type: ignore[assignment]  # the field hides tuple.count
    dags: tuple[str, ...]


def checked_durations(durations: Durations, dags: Iterable[DagDefinition]) -> Durations:
    """Convert a pandas Series to a mapping, and refuse a mapping that names an unknown DAG."""
    if to_dict := getattr(durations, "to_dict", None):
        durations = to_dict()
    check_names(durations, [dag.name for dag in dags], "durations")
    return durations


def check_names(given: object, names: Sequence[str], field: str) -> None:
    """Raise a `CronError` if a mapping has a key that is not one of some DAGs' names."""
    if isinstance(given, Mapping):
        for name in given.keys() - set(names):
            remedy = did_you_mean(str(name), names)
            raise CronError(f"there is no DAG {quote(name)}", field=field, remedy=remedy)


def duration_of(durations: Durations) -> Callable[[DagDefinition, datetime], timedelta]:
    """Convert any form of `durations` to a function. A DAG that is not listed takes no time."""
    if callable(durations):
        return lambda dag, time: _checked(dag.name, durations(Due(dag, time)))
    if isinstance(durations, str | timedelta):
        for_all = to_timedelta(durations, "durations", least=_NO_TIME)
        return lambda dag, _: for_all
    if not isinstance(durations, Mapping | None):
        remedy = (
            'pass a duration such as "5m", a mapping of name to duration, or a function of the Due'
        )
        raise CronError(f"cannot use {quote(durations)}", field="durations", remedy=remedy)
    lengths = {name: _checked(name, length) for name, length in (durations or {}).items()}
    return lambda dag, _: lengths.get(dag.name, _NO_TIME)


def _checked(name: str, length: Duration) -> timedelta:
    if isinstance(length, str):
        return to_timedelta(length, "durations", least=_NO_TIME)
    if not isinstance(length, timedelta) or length < _NO_TIME:
        raise CronError(
            f"{quote(length)}, for {quote(name)}, is not a timedelta of zero or more",
            field="durations",
        )
    return timedelta(length.days, length.seconds, length.microseconds)  # plain, even from pandas


class Moment(NamedTuple):
    """An instant at which a DAG starts or ends. `running` is only valid until the next moment."""

    at: Instant
    is_start: bool
    running: Collection[str]


class _Running:
    """The runs that are running, and when each ends."""

    def __init__(self) -> None:
        self.names: dict[_Key, str] = {}
        self._until: dict[_Key, Instant] = {}
        self._ends: list[tuple[Instant, _Key]] = []

    def start(self, dag: DagDefinition, at: Instant, end: Instant) -> None:
        """Start a run. The runs of a DAG that may not overlap itself count as one."""
        key = dag.name, (at if dag.overlap_policy == "allow" else Instant.min)
        if end > self._until.get(key, at):
            self._until[key] = end
            self.names[key] = dag.name
            heappush(self._ends, (end, key))

    def finish(self, now: Instant) -> Iterator[Moment]:
        """End each run whose time is up."""
        while self._ends and self._ends[0][0] <= now:
            end, key = heappop(self._ends)
            if self._until.get(key) == end:
                del self._until[key]
                del self.names[key]
                yield Moment(end, False, self.names.values())


def occupancy(dues: Iterable[Due], durations: Durations) -> Iterator[Moment]:
    """Yield each change in which DAGs are running."""
    length = duration_of(durations)
    running = _Running()
    for at, starts in groupby(dues, lambda due: instant(due.time)):
        yield from running.finish(at)
        for dag, time in starts:
            running.start(dag, at, at + (length(dag, time) or MICROSECOND))
        yield Moment(at, True, running.names.values())
    yield from running.finish(Instant.max)


def busiest(
    dags: Dags, start: When, end: When, *, durations: Durations = None, tz: Zone | None = None
) -> list[Peak]:
    """Rank the instants of a window by how many DAGs are running.

    Args:
        dags: DAG definitions, or a mapping of name to schedule.
        start: The first moment of the window.
        end: The first moment after it.
        durations: One duration for all, one by name, or a function of the `Due`. Without one, a run
            takes an instant.
        tz: The zone for dates, text without an offset, schedules without a zone, and the results.

    Returns:
        A peak for each instant at which something starts: most at once first, then earliest.

    Raises:
        CronError: A schedule, a time or a duration can't be read.

    >>> busiest({"a": "0 * * * *", "b": "0 9 * * *"}, "2027-01-01", "2027-01-02")[0]
    Peak(time=datetime.datetime(2027, 1, 1, 9, 0), count=2, dags=('a', 'b'))
    """
    fleet = definitions(dags)
    start, end = common_window((dag.schedule for dag in fleet), start, end, tz)
    moments = occupancy(timeline(fleet, start, end), checked_durations(durations, fleet))
    peaks = [
        Peak(time_at(at, start.tzinfo), len(names), tuple(sorted(names)))
        for at, starts, names in moments
        if starts
    ]
    return Rows(Peak, sorted(peaks, key=lambda peak: -peak.count))


def collisions(dags: Dags, start: datetime, end: datetime, most: int) -> list[Peak]:
    """Return the instants at which the most DAGs start together. It only counts fires."""
    fleet = active(dags)
    counts = Counter[int]()
    sharers = toolz.groupby(sharing_key, [schedule for _, schedule in fleet])
    for schedules in sharers.values():
        for day in by_day(schedules[0]._batches(SearchRange.over(start, instant(end)))):
            counts.update(dict.fromkeys(microseconds(day), len(schedules)))

    peaks = []
    for at in nsmallest(most, counts, key=lambda at: (-counts[at], at)):
        time = time_at(Instant(microseconds=at), start.tzinfo)
        just_after = shift(time, MICROSECOND)
        names = tuple(dag.name for dag, schedule in fleet if between(schedule, time, just_after))
        if len(names) > 1:
            peaks.append(Peak(time, len(names), names))
    return peaks
