"""Fires in batches, so that streaming them, counting them and skipping them runs no Python per fire.

A batch is `(origin, keys)`, and stands for `origin + key` with each key. For a cron expression it is one day:
the origin is its midnight, and the keys are times of day. A batch is never empty, and its fires share a wall date.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain, filterfalse
from typing import Any, Protocol

from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant, instant


class Origin(Protocol):
    """What turns a batch's keys into fires. It is usually a `datetime`, and the keys are then timedeltas."""

    def __add__(self, key: Any, /) -> datetime: ...


Batch = tuple[Origin, Sequence[Any]]


class _ReadyMade:
    """The origin of a batch whose keys are the fires themselves."""

    def __add__(self, fire: datetime) -> datetime:
        return fire


_READY_MADE = _ReadyMade()


def listed(fires: Sequence[datetime]) -> Batch:
    """A batch of fires that are already made."""
    return _READY_MADE, fires


def singly(fires: Iterable[datetime]) -> Iterator[Batch]:
    """Each fire as a batch of its own."""
    return ((_READY_MADE, (fire,)) for fire in fires)


def flatten(batches: Iterable[Batch]) -> Iterator[datetime]:
    """The fires themselves."""
    return chain.from_iterable(map(origin.__add__, keys) for origin, keys in batches)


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
    for origin, keys in batches:
        if count < len(keys):
            yield origin, keys[count:]
            break
        count -= len(keys)
    yield from batches


def _count_before(batch: Batch, limit: Instant, reverse: bool) -> int:
    """How many of the batch's fires come before the walk reaches `limit`."""
    origin, keys = batch

    def reached(key: object) -> bool:
        return instant(origin + key) <= limit if reverse else instant(origin + key) >= limit

    if not reached(keys[-1]):
        return len(keys)
    return 0 if reached(keys[0]) else bisect_left(keys, True, key=reached)


def up_to(batches: Iterator[Batch], limit: Instant, reverse: bool) -> Iterator[Batch]:
    """The fires that come before the walk reaches `limit`."""
    for origin, keys in batches:
        if kept := _count_before((origin, keys), limit, reverse):
            yield origin, keys[:kept]
        if kept < len(keys):
            return


def beyond(batches: Iterator[Batch], start: datetime, reverse: bool) -> Iterator[Batch]:
    """The fires strictly beyond `start`, in real time."""
    limit = instant(start) + (-MICROSECOND if reverse else MICROSECOND)
    for origin, keys in batches:
        if rest := keys[_count_before((origin, keys), limit, reverse) :]:
            yield origin, rest
            break
    yield from batches


def _side_by_side(streams: Sequence[Iterator[Batch]], reverse: bool, leading: int) -> Iterator[list[Batch]]:
    """Rows of pieces, some empty, that cover the same stretch of time, while a leading stream lasts."""
    heads = [listed(())] * len(streams)
    while True:
        heads = [head if head[1] else next(stream, head) for head, stream in zip(heads, streams, strict=True)]
        if not any(keys for _, keys in heads[:leading]):
            return
        ends = [instant(origin + keys[-1]) for origin, keys in heads if keys]
        limit = max(ends) - MICROSECOND if reverse else min(ends) + MICROSECOND
        cuts = [(*head, _count_before(head, limit, reverse) if head[1] else 0) for head in heads]
        yield [(origin, keys[:cut]) for origin, keys, cut in cuts]
        heads = [(origin, keys[cut:]) for origin, keys, cut in cuts]


def _share_an_origin(row: Sequence[Batch]) -> bool:
    """Whether the batches add their keys to one midnight, so that equal keys are equal fires."""
    first, *others = (origin for origin, _ in row)
    return isinstance(first, datetime) and all(
        isinstance(other, datetime) and other == first and other.tzinfo is first.tzinfo for other in others
    )


def merged(streams: Sequence[Iterator[Batch]], reverse: bool) -> Iterator[Batch]:
    """The fires of all the streams, in order. Of those that meet on one instant, the first stream's."""
    for row in _side_by_side(streams, reverse, leading=len(streams)):
        pieces = [piece for piece in row if piece[1]]
        if len(pieces) == 1:
            yield pieces[0]
        elif _share_an_origin(pieces):
            keys = dict.fromkeys(chain.from_iterable(keys for _, keys in pieces))
            yield pieces[0][0], sorted(keys, reverse=reverse)
        else:
            found = {instant(fire): fire for fire in flatten(reversed(pieces))}
            yield from singly(found[at] for at in sorted(found, reverse=reverse))


def subtracted(ours: Iterator[Batch], theirs: Iterator[Batch], reverse: bool) -> Iterator[tuple[Batch, int]]:
    """What is left of each of our batches without their fires, which may be nothing, and its former size."""
    for row in _side_by_side([ours, theirs], reverse, leading=1):
        (origin, keys), other = row
        if _share_an_origin(row):
            kept = list(filterfalse(set(other[1]).__contains__, keys))
        else:
            taken = set(map(instant, flatten([other]))) if keys else set()
            kept = [key for key in keys if instant(origin + key) not in taken]
        yield (origin, kept), len(keys)
