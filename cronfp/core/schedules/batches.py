"""Operate on fires in batches, so that streaming and counting run no Python code per fire.

A batch is `(origin, keys)`, and stands for `origin + key` with each key. It is never empty. For a
cron expression the origin is a midnight, and the keys are times on that day, all at one UTC offset.
Any other batch has an `Origin`.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, tzinfo
from functools import lru_cache
from itertools import chain
from typing import Any

from cronfp.core.schedules.origins import READY_MADE, Elapsed, Origin, Spacing
from cronfp.core.times.clock_changes import change_touching, end_of_day, midnight_of
from cronfp.core.times.directions import BACKWARDS, FORWARDS, Direction
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant, instant, to_datetime

Batch = tuple[datetime | Origin, Sequence[Any]]

_LONGEST_RUN = 64
"""How many fires an `Origin` makes at once. The reader may want only the first."""


def listed(fires: Sequence[datetime]) -> Batch:
    """Make a batch from fires that are already datetimes."""
    return READY_MADE, fires


def singly(fires: Iterable[datetime]) -> Iterator[Batch]:
    """Make a batch of each fire."""
    return (listed((fire,)) for fire in fires)


def first_of(batch: Batch) -> datetime:
    """Return a batch's first fire."""
    origin, keys = batch
    fire: datetime = origin + keys[0]
    return fire


def last_of(batch: Batch) -> datetime:
    """Return a batch's last fire."""
    origin, keys = batch
    fire: datetime = origin + keys[-1]
    return fire


def first_fire(batches: Iterator[Batch]) -> datetime | None:
    """Return the first fire of some batches, or None if there is none."""
    batch = next(batches, None)
    return first_of(batch) if batch else None


def runs_of(batches: Iterable[Batch]) -> Iterator[Iterable[datetime]]:
    """Yield the fires in groups, each of which is iterated in C."""
    for origin, keys in batches:
        if len(keys) == 1:
            yield (origin + keys[0],)
        elif isinstance(origin, datetime):
            yield map(origin.__add__, keys)
        else:
            for first in range(0, len(keys), _LONGEST_RUN):
                yield origin.fires(keys[first : first + _LONGEST_RUN])


def flatten(batches: Iterable[Batch]) -> Iterator[datetime]:
    """Return the fires of some batches, as datetimes."""
    return chain.from_iterable(runs_of(batches))


def size(batches: Iterable[Batch], limit: int | None = None) -> int:
    """Count the fires, stopping at `limit`."""
    total = 0
    for _, keys in batches:
        total += len(keys)
        if limit is not None and total >= limit:
            return limit
    return total


def skip(batches: Iterator[Batch], count: int) -> Iterator[Batch]:
    """Yield all but the first `count` fires."""
    for origin, keys in batches:
        if count < len(keys):
            yield origin, keys[count:]
            break
        count -= len(keys)
    yield from batches


def take(batches: Iterator[Batch], count: int) -> Iterator[Batch]:
    """Yield the first `count` fires."""
    while count > 0 and (batch := next(batches, None)):
        origin, keys = batch
        yield origin, keys[:count]
        count -= len(keys)


def count_before(batch: Batch, limit: Instant, direction: Direction) -> int:
    """Count the fires of a batch that come before `limit`, in a direction."""
    origin, keys = batch
    if not isinstance(origin, datetime):
        return origin.count_before(keys, limit, direction)
    midnight = instant(origin + keys[0]) - keys[0]
    return direction.count_before(limit - midnight, keys)


def up_to(batches: Iterator[Batch], limit: Instant, direction: Direction) -> Iterator[Batch]:
    """Yield the fires that come before `limit`, in a direction."""
    for batch in batches:
        origin, keys = batch
        if direction.has_reached(instant(origin + keys[-1]), limit):
            if kept := count_before(batch, limit, direction):
                yield origin, keys[:kept]
            return
        yield batch


def beyond(batches: Iterator[Batch], start: datetime, direction: Direction) -> Iterator[Batch]:
    """Yield the fires strictly beyond `start`, in real time."""
    limit = instant(start) + direction.sign * MICROSECOND
    for batch in batches:
        origin, keys = batch
        passed = count_before(batch, limit, direction)
        if passed < len(keys):
            yield origin, keys[passed:]
            break
    yield from batches


def cut_at_a_gap(day: Batch, direction: Direction) -> list[tuple[Batch, bool]]:
    """Split a day's fires at a clock change. Flag the piece whose fires may have been moved."""
    origin, keys = day
    change = change_touching(midnight_of(to_datetime(first_of(day), None)))
    if change is None or change.back:
        return [(day, False)]
    edges = [instant(change.end), instant(change.settles)]
    if direction is BACKWARDS:
        edges = [edge - MICROSECOND for edge in reversed(edges)]
    first, last = (count_before(day, edge, direction) for edge in edges)
    pieces = [(keys[:first], False), (keys[first:last], True), (keys[last:], False)]
    return [((origin, some), may_have_moved) for some, may_have_moved in pieces if some]


def by_day(batches: Iterable[Batch], direction: Direction = FORWARDS) -> Iterator[Batch]:
    """Split batches so that the fires of each share a date and a UTC offset."""
    for origin, keys in batches:
        if isinstance(origin, datetime) or len(keys) == 1:
            yield origin, keys
            continue
        while keys:
            count = origin.count_before(keys, end_of_day(origin + keys[0], direction), direction)
            yield origin, keys[:count]
            keys = keys[count:]


def by_day_in(tz: tzinfo | None, batches: Iterable[Batch], direction: Direction) -> Iterator[Batch]:
    """Split batches as `by_day` does, after converting them to one zone."""
    for batch in by_day(batches, direction):
        if first_of(batch).tzinfo is tz:
            yield batch
        else:
            zero, offsets = spacing_of(batch)
            yield from by_day([(Elapsed(zero, tz), offsets)], direction)


def date_of(day: Batch) -> date:
    """Return the wall date of one day's fires."""
    return first_of(day).date()


def spacing_of(batch: Batch) -> Spacing:
    """Return the instants of a batch's fires, as numbers."""
    origin, keys = batch
    if not isinstance(origin, datetime):
        return origin.spacing(keys)
    midnight = instant(origin + keys[0]) - keys[0]
    return Spacing(midnight // MICROSECOND, _in_microseconds(tuple(keys)))


@lru_cache(maxsize=8)
def _in_microseconds(times: tuple[Any, ...]) -> tuple[int, ...]:
    return tuple(time.seconds * 1_000_000 for time in times)


def microseconds(batch: Batch) -> list[int]:
    """Return the instant of each fire, in microseconds since 1970."""
    zero, offsets = spacing_of(batch)
    return [zero + offset for offset in offsets]


def cost_of(batch: Batch) -> float:
    """Return the cost of computing a batch's spacing, in the unit of `search.Cost`."""
    origin, keys = batch
    return 0 if isinstance(origin, datetime) else origin.cost * len(keys)
