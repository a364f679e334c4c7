"""Fires in batches, so that streaming them, counting them and skipping them runs no Python per fire.

A batch is `(place, keys)`, and stands for `map(place, keys)`. For a cron expression it is one day:
`place` adds to that midnight, and `keys` are the times of day. A batch is never empty, and its fires
share a wall date.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain, filterfalse, starmap
from typing import Any

from cronfp.core.times.instants import TICK, Instant, instant

Batch = tuple[Callable[[Any], datetime], Sequence[Any]]


def _itself(fire: datetime) -> datetime:
    return fire


def listed(fires: Sequence[datetime]) -> Batch:
    """A batch of fires that are already made."""
    return _itself, fires


def singly(fires: Iterable[datetime]) -> Iterator[Batch]:
    """Each fire as a batch of its own."""
    return ((_itself, (fire,)) for fire in fires)


def flatten(batches: Iterable[Batch]) -> Iterator[datetime]:
    """The fires themselves."""
    return chain.from_iterable(starmap(map, batches))


def size(batches: Iterable[Batch], limit: int | None = None) -> int:
    """How many fires there are, looking no further than `limit`."""
    total = 0
    for _, keys in batches:
        total += len(keys)
        if limit is not None and total >= limit:
            return limit
    return total


def skip(batches: Iterator[Batch], count: int) -> Iterator[Batch]:
    """All but the first `count` fires."""
    for place, keys in batches:
        if count < len(keys):
            yield place, keys[count:]
            break
        count -= len(keys)
    yield from batches


def _short_of(batch: Batch, limit: Instant, reverse: bool) -> int:
    """How many of the batch's fires come before the walk reaches `limit`."""
    place, keys = batch

    def reached(key: object) -> bool:
        return instant(place(key)) <= limit if reverse else instant(place(key)) >= limit

    if not reached(keys[-1]):
        return len(keys)
    return 0 if reached(keys[0]) else bisect_left(keys, True, key=reached)


def up_to(batches: Iterator[Batch], limit: Instant, reverse: bool) -> Iterator[Batch]:
    """The fires that come before the walk reaches `limit`."""
    for place, keys in batches:
        if kept := _short_of((place, keys), limit, reverse):
            yield place, keys[:kept]
        if kept < len(keys):
            return


def beyond(batches: Iterator[Batch], start: datetime, reverse: bool) -> Iterator[Batch]:
    """The fires strictly beyond `start`, in real time."""
    limit = instant(start) + (-TICK if reverse else TICK)
    for place, keys in batches:
        if rest := keys[_short_of((place, keys), limit, reverse) :]:
            yield place, rest
            break
    yield from batches


def _abreast(streams: Sequence[Iterator[Batch]], reverse: bool, leading: int) -> Iterator[list[Batch]]:
    """Rows of pieces, some empty, that cover the same stretch of time, while a leading stream lasts."""
    heads = [listed(())] * len(streams)
    while True:
        heads = [head if head[1] else next(stream, head) for head, stream in zip(heads, streams, strict=True)]
        if not any(keys for _, keys in heads[:leading]):
            return
        ends = [instant(place(keys[-1])) for place, keys in heads if keys]
        limit = max(ends) - TICK if reverse else min(ends) + TICK
        cuts = [(*head, _short_of(head, limit, reverse) if head[1] else 0) for head in heads]
        yield [(place, keys[:cut]) for place, keys, cut in cuts]
        heads = [(place, keys[cut:]) for place, keys, cut in cuts]


def _same_day(row: Sequence[Batch]) -> bool:
    """Whether the batches add their keys to one midnight, so that equal keys are equal fires."""
    first, *others = (getattr(place, "__self__", None) for place, _ in row)
    return first is not None and all(other == first and other.tzinfo is first.tzinfo for other in others)


def merged(streams: Sequence[Iterator[Batch]], reverse: bool) -> Iterator[Batch]:
    """The fires of all the streams, in order. Of those that meet on one instant, the first stream's."""
    for row in _abreast(streams, reverse, leading=len(streams)):
        pieces = [piece for piece in row if piece[1]]
        if len(pieces) == 1:
            yield pieces[0]
        elif _same_day(pieces):
            keys = dict.fromkeys(chain.from_iterable(keys for _, keys in pieces))
            yield pieces[0][0], sorted(keys, reverse=reverse)
        else:
            found = {instant(fire): fire for fire in flatten(reversed(pieces))}
            yield from singly(found[at] for at in sorted(found, reverse=reverse))


def subtracted(ours: Iterator[Batch], theirs: Iterator[Batch], reverse: bool) -> Iterator[tuple[Batch, int]]:
    """What is left of each of our batches without their fires, which may be nothing, and its former size."""
    for row in _abreast([ours, theirs], reverse, leading=1):
        (place, keys), other = row
        if _same_day(row):
            kept = list(filterfalse(set(other[1]).__contains__, keys))
        else:
            taken = set(map(instant, flatten([other]))) if keys else set()
            kept = [key for key in keys if instant(place(key)) not in taken]
        yield (place, kept), len(keys)
