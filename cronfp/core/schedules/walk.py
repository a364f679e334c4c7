"""From an expression's values to its fires: months -> days -> wall times -> instants.

In plain terms, take each day that matches, and each time of day on it:

>>> from itertools import count
>>> from toolz import mapcat, pipe, take
>>> def plain_fires(cron, midnight):
...     def on(day):
...         return (day.replace(hour=hour, minute=minute) for hour in cron.hour for minute in cron.minute)
...     days = (midnight + n * DAY for n in count())
...     return pipe(days, lambda days: filter(cron.days.__contains__, days), lambda days: mapcat(on, days))

The code below jumps to the matching days, and hands over each one's fires as a batch.

>>> from cronfp import cron_parse, next_fire
>>> cron, start = cron_parse("*/20 9-17 1,15 * mon"), datetime(2027, 1, 1)
>>> list(take(5000, plain_fires(cron, start))) == list(take(5000, next_fire(cron, start)))
True

On an ordinary day a wall time is an instant. Only the day or two that a clock change touches need more thought, and
`_around` gives it.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from datetime import MAXYEAR, MINYEAR, date, datetime, time, timedelta, tzinfo
from functools import cache, lru_cache
from itertools import chain

from cronfp.core.schedules.batches import Batch, beyond, listed
from cronfp.core.times.clock_changes import Change, change_near, is_free_of_changes
from cronfp.core.times.days import Days, month_lengths
from cronfp.core.times.durations import DAY, SECOND

Times = tuple[timedelta, ...]


@cache
def _minutes_of(hour: int) -> list[timedelta]:
    return [timedelta(hours=hour, minutes=minute) for minute in range(60)]


@lru_cache(maxsize=256)
def times_of_day(second: tuple[int, ...], minute: tuple[int, ...], hour: tuple[int, ...]) -> Times:
    """Each time of day that the three fields allow, as a distance from midnight, in order."""
    times = [row[m] for row in map(_minutes_of, hour) for m in minute]
    return tuple(times if second == (0,) else [whole + s * SECOND for whole in times for s in second])


def midnights(days: Days, today: datetime, reverse: bool) -> Iterator[datetime]:
    """The start of each matching day strictly beyond `today`."""
    tz, by_shape, step = today.tzinfo, days.by_shape, -1 if reverse else 1
    months = (
        days.month[: bisect_right(days.month, today.month)]
        if reverse
        else days.month[bisect_left(days.month, today.month) :]
    )
    for year in range(today.year, MINYEAR - 1 if reverse else MAXYEAR + 1, step):
        lengths = month_lengths(year)
        for month in months[::step]:
            first = datetime(year, month, 1, 0, 0, 0, 0, tz)
            offsets = by_shape[first.weekday(), lengths[month]]
            if month == today.month and year == today.year:
                gone = today - first
                offsets = offsets[: bisect_left(offsets, gone)] if reverse else offsets[bisect_right(offsets, gone) :]
            for day in offsets[::step]:
                yield first + day
        if year == today.year + step and not days.ever():
            return
        months = days.month


def walk(days: Days, times: Times, fixed: bool, start: datetime, reverse: bool) -> Iterator[Batch]:
    """The fires strictly beyond `start`, in its zone."""
    today, plain, matches = day_of(days, start.tzinfo, start.toordinal())
    if not plain:
        # Near a change, yesterday's fires can come after today's: start early, and cut by real time.
        early = today + 2 * DAY if reverse else today - 2 * DAY
        return beyond(_whole_days(days, times, fixed, early, reverse), start, reverse)
    later, gone = _whole_days(days, times, fixed, today, reverse), start - today
    rest = times[: bisect_left(times, gone)][::-1] if reverse else times[bisect_right(times, gone) :]
    return chain([(today, rest)], later) if matches and rest else later


@lru_cache(maxsize=4096)
def day_of(days: Days, tz: tzinfo | None, ordinal: int) -> tuple[datetime, bool, bool]:
    """A day's midnight, whether it is clear of clock changes, and whether `days` matches it."""
    midnight = datetime.combine(date.fromordinal(ordinal), time(), tz)
    return midnight, is_free_of_changes(midnight), midnight in days


def _whole_days(days: Days, times: Times, fixed: bool, today: datetime, reverse: bool) -> Iterator[Batch]:
    ordered = times[::-1] if reverse else times
    done: Sequence[datetime] = ()
    for midnight in midnights(days, today, reverse):
        if is_free_of_changes(midnight):
            yield midnight, ordered
        elif midnight not in done:
            nearby = (midnight - DAY, midnight, midnight + DAY)
            done = [day for day in nearby if not is_free_of_changes(day) and day in days]
            batches = list(_around(change_near(midnight), done, times, fixed))
            yield from [(origin, keys[::-1]) for origin, keys in batches[::-1]] if reverse else batches


def _around(change: Change, days: Sequence[datetime], times: Times, fixed: bool) -> Iterator[Batch]:
    """The fires of the days that one clock change touches, in real order. This is Debian cron's rule."""

    def stretch(start: datetime, end: datetime, fold: int = 0) -> Iterator[Batch]:
        for midnight in days:
            if keys := times[bisect_left(times, start - midnight) : bisect_left(times, end - midnight)]:
                yield _SecondPass(midnight) if fold else midnight, keys

    resume = change.end
    yield from stretch(days[0], change.end if change.back else change.start)
    if change.back and not fixed:
        yield from stretch(change.start, change.end, fold=1)
    if change.catches_up and fixed and any(stretch(change.start, change.end)):
        yield listed([change.end])
        resume += SECOND
    yield from stretch(resume, days[-1] + DAY)


class _SecondPass:
    """The origin of times that the clock shows for the second time."""

    def __init__(self, midnight: datetime) -> None:
        self.midnight = midnight

    def __add__(self, offset: timedelta) -> datetime:
        return (self.midnight + offset).replace(fold=1)
