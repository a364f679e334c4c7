"""Turn an expression's values into its fires: months -> days -> wall times -> instants.

Each stage is a generator that reads the one before. A day's fires travel together, as its midnight
and its times, so the work done here follows the days and not the fires.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta, tzinfo
from functools import lru_cache, partial
from itertools import groupby, repeat

from cronfp.core.cron.dialect import Dst
from cronfp.core.schedules.batches import Batch, beyond, listed
from cronfp.core.schedules.origins import Origin
from cronfp.core.schedules.search import Cost, count_work
from cronfp.core.times.clock_changes import Change, change_touching
from cronfp.core.times.days import Days, shape_of
from cronfp.core.times.directions import Direction
from cronfp.core.times.durations import ONE_DAY, ONE_HOUR, ONE_MINUTE, ONE_SECOND

Times = Sequence[timedelta]
"""Times of day, as distances from midnight."""

Day = tuple[datetime, Times]
"""A midnight, and some times on its day."""

ChangeRule = Callable[[Change, Sequence[Day]], Iterable[Batch]]
"""Gives the fires of the days that a clock change touches, in real order."""

_HOURS = [hour * ONE_HOUR for hour in range(24)]
_MINUTES = [minute * ONE_MINUTE for minute in range(60)]
_SECONDS = [second * ONE_SECOND for second in range(60)]
LONGEST_CHANGE = 3 * ONE_DAY
"""The most days that one clock change touches, as it does where a whole day is dropped."""


@lru_cache(maxsize=256)
def times_of_day(
    seconds: tuple[int, ...], minutes: tuple[int, ...], hours: tuple[int, ...]
) -> Times:
    """Return each time of day that the three fields allow, in order."""
    count_work(len(seconds) * len(minutes) * len(hours) * Cost.TIME_OF_DAY)
    in_an_hour = [_MINUTES[minute] + _SECONDS[second] for minute in minutes for second in seconds]
    return tuple([_HOURS[hour] + rest for hour in hours for rest in in_an_hour])


def walk(
    days: Days, times: Times, dst: Dst, start: datetime, direction: Direction
) -> Iterator[Batch]:
    """Yield the fires strictly beyond `start`, in its zone."""
    today, is_ordinary, is_allowed = facts_of_day(days, start.toordinal(), start.tzinfo)
    if not is_ordinary:
        # Here wall time and real time disagree on the order. Start earlier, and cut by real time.
        earlier = today - direction.sign * LONGEST_CHANGE
        yield from beyond(walk(days, times, dst, earlier, direction), start, direction)
        return
    if is_allowed and (rest_of_today := direction.past(start - today, times)):
        yield today, rest_of_today

    months = matching_months(days, today, direction)
    midnights = matching_days(months, days, today, direction)
    walls = wall_times(midnights, times, direction)
    yield from instants(walls, partial(across, dst=dst), direction)


@lru_cache(maxsize=4096)
def facts_of_day(days: Days, ordinal: int, tz: tzinfo | None) -> tuple[datetime, bool, bool]:
    """Return a day's midnight, whether it has no clock change, and whether `days` allows it."""
    midnight = datetime.combine(date.fromordinal(ordinal), time(), tz)
    return midnight, change_touching(midnight) is None, midnight in days


def matching_months(days: Days, today: datetime, direction: Direction) -> Iterator[datetime]:
    """Yield the first midnight of each allowed month, from today's month on."""
    if not days.ever:
        return
    for year in days.years_from(today.year, direction):
        if year == today.year:
            months = direction.starting_at(today.month, days.month)
        else:
            months = direction.ordered(days.month)
        for month in months:
            yield datetime(year, month, 1, 0, 0, 0, 0, today.tzinfo)


def matching_days(
    months: Iterable[datetime], days: Days, today: datetime, direction: Direction
) -> Iterator[datetime]:
    """Yield the midnight of each allowed day, strictly beyond today."""
    for first in months:
        distances = direction.past(today - first, days.of_shape(shape_of(first)))
        yield from map(first.__add__, distances)


def wall_times(midnights: Iterable[datetime], times: Times, direction: Direction) -> Iterator[Day]:
    """Pair each day with its times. All the days share one copy of the times."""
    return zip(midnights, repeat(direction.ordered(times)))


def instants(
    walls: Iterable[Day], at_a_change: ChangeRule, direction: Direction
) -> Iterator[Batch]:
    """Turn wall times into real fires. On a day with no clock change, the two are the same."""
    for change, days in groupby(walls, lambda day: change_touching(day[0])):
        if change is None:
            yield from days
        else:
            rising = [
                (midnight, direction.ordered(times))
                for midnight, times in direction.ordered(list(days))
            ]
            for origin, keys in direction.ordered(list(at_a_change(change, rising))):
                yield origin, direction.ordered(keys)


def across(change: Change, days: Sequence[Day], dst: Dst) -> Iterator[Batch]:
    """Yield the fires of the days that a clock change touches, by cron's rules."""
    before = walls_between(days, days[0][0], change.start)
    affected = walls_between(days, change.start, change.end)
    resumes = change.end

    yield from before
    if change.back:
        if dst != "second":
            yield from affected
        if dst in ("both", "second"):
            yield from ((_SecondPass(midnight), times) for midnight, times in affected)
    elif affected and dst == "once" and change.catches_up:
        yield listed([change.end])
        resumes += ONE_SECOND
    yield from walls_between(days, resumes, days[-1][0] + ONE_DAY)


def walls_between(days: Iterable[Day], start: datetime, end: datetime) -> list[Day]:
    """Return the wall times with `start <= t < end`."""
    found = []
    for midnight, times in days:
        first = bisect_left(times, start - midnight)
        last = bisect_left(times, end - midnight)
        if first < last:
            found.append((midnight, times[first:last]))
    return found


class _SecondPass(Origin):
    """The origin of times that the clock shows for the second time."""

    def __init__(self, midnight: datetime) -> None:
        self.midnight = midnight

    def __add__(self, key: timedelta) -> datetime:
        return (self.midnight + key).replace(fold=1)
