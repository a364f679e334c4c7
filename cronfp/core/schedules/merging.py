"""Merge streams of batches into one, a row at a time.

A row is what all the streams have in one range of time, which is at most a day. Most rows look like
an earlier one, so their merged result is cached.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from heapq import heappop, heappush
from itertools import groupby

from toolz import concat

from cronfp.core.schedules.batches import Batch, cost_of, count_before, first_of, spacing_of
from cronfp.core.schedules.origins import Elapsed, Spacing
from cronfp.core.schedules.search import Cost
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.times.clock_changes import end_of_day
from cronfp.core.times.directions import BACKWARDS, FORWARDS, Direction
from cronfp.core.times.durations import ONE_DAY, ONE_MINUTE
from cronfp.core.times.instants import Instant, instant

_GROWTH = 16
_CHEAP_ROW = 500
"""Rows start short, as the reader may want one fire. They grow while they cost less than this."""


class _Stream:
    """An iterator of batches, with one batch of look-ahead."""

    def __init__(self, batches: Iterator[Batch]) -> None:
        self._batches = batches
        self.head = next(batches, None)

    def take(self, horizon: Instant, direction: Direction) -> Iterator[Batch]:
        """Yield the fires that come before `horizon`."""
        while self.head:
            origin, keys = self.head
            count = count_before(self.head, horizon, direction)
            if count:
                yield origin, keys[:count]
            if count < len(keys):
                self.head = origin, keys[count:]
                return
            self.head = next(self._batches, None)


class _Queue:
    """A heap of streams by their next fires. A stream's rank is its index."""

    def __init__(self, streams: Sequence[_Stream], direction: Direction) -> None:
        self._streams = streams
        self._way = direction
        self._heap: list[tuple[timedelta, int, datetime]] = []
        for rank in range(len(streams)):
            self._file(rank)

    def next_fire(self) -> datetime | None:
        """Return the soonest fire of all."""
        return self._heap[0][-1] if self._heap else None

    def take(self, horizon: Instant) -> list[Batch]:
        """Return all the fires that come before `horizon`, in order of rank."""
        limit = self._distance(horizon)
        ranks = []
        while self._heap and self._heap[0][0] < limit:
            _, rank, _ = heappop(self._heap)
            ranks.append(rank)
        row: list[Batch] = []
        for rank in sorted(ranks):
            row += self._streams[rank].take(horizon, self._way)
            self._file(rank)
        return row

    def _file(self, rank: int) -> None:
        if head := self._streams[rank].head:
            fire = first_of(head)
            heappush(self._heap, (self._distance(instant(fire)), rank, fire))

    def _distance(self, at: Instant) -> timedelta:
        return at - Instant() if self._way is FORWARDS else Instant() - at


def merged(streams: Iterable[Iterator[Batch]], search_range: SearchRange) -> Iterator[Batch]:
    """Yield the fires of all the streams, in order. Of equal fires, the first stream's is kept."""
    direction = search_range.direction
    queue = _Queue([_Stream(batches) for batches in streams], direction)
    length = ONE_MINUTE
    while fire := queue.next_fire():
        ends = [instant(fire) + direction.sign * length, end_of_day(fire, direction)]
        row = queue.take(direction.soonest(ends))
        yield from merged_row(row, search_range)
        if sum(map(cost_of, row)) < _CHEAP_ROW:
            length = min(_GROWTH * length, 2 * ONE_DAY)


def merged_row(row: Sequence[Batch], search_range: SearchRange) -> Sequence[Batch]:
    """Merge overlapping batches into batches that don't overlap."""
    search_range.count_work(len(row) * Cost.MERGED_PIECE, row[0])
    if len(row) == 1:
        return row
    if _share_a_midnight(row):
        all_times = tuple(keys for _, keys in row)
        times = search_range.remembered(
            _merged_times, all_times, search_range.direction, over=all_times
        )
        return [(row[0][0], times)]

    search_range.count_work(sum(map(cost_of, row)), row[0])
    zones = [first_of(batch).tzinfo for batch in row]
    spacings = [spacing_of(batch) for batch in row]
    zero = spacings[0].zero
    pieces = tuple(
        (zones.index(tz), Spacing(spacing.zero - zero, spacing.offsets))
        for tz, spacing in zip(zones, spacings, strict=True)
    )
    all_offsets = [spacing.offsets for spacing in spacings]
    if any(map(cost_of, row)):  # such a row is unlike any other
        search_range.count_work(sum(map(len, all_offsets)) * Cost.COMPARED_FIRE, row[0])
        runs = _merged_offsets(pieces, search_range.direction)
    else:
        runs = search_range.remembered(
            _merged_offsets, pieces, search_range.direction, over=all_offsets
        )
    return [(Elapsed(zero, zones[zone]), offsets) for zone, offsets in runs]


def _share_a_midnight(row: Sequence[Batch]) -> bool:
    """Return whether all the batches have one origin, so that equal keys are equal fires."""
    first = row[0][0]
    return isinstance(first, datetime) and all(
        isinstance(origin, datetime) and origin.tzinfo is first.tzinfo and origin == first
        for origin, _ in row
    )


def _merged_times(
    all_times: Iterable[Iterable[timedelta]], direction: Direction
) -> Sequence[timedelta]:
    return tuple(sorted(set(concat(all_times)), reverse=direction is BACKWARDS))


def _merged_offsets(
    pieces: Sequence[tuple[int, Spacing]], direction: Direction
) -> list[tuple[int, tuple[int, ...]]]:
    """Merge spacings that are tagged with a zone's number, and group the result by zone."""
    zone_at: dict[int, int] = {}
    for zone, (zero, offsets) in reversed(pieces):
        zone_at.update(dict.fromkeys(map(zero.__add__, offsets), zone))
    in_order = sorted(zone_at, reverse=direction is BACKWARDS)
    return [(zone, tuple(run)) for zone, run in groupby(in_order, zone_at.__getitem__)]
