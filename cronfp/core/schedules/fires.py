"""`Fires`: an iterator that can be indexed, sliced, counted and shown without consuming it."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from itertools import chain, compress, islice, repeat
from operator import index, length_hint
from typing import TYPE_CHECKING, Any, NoReturn, Self, SupportsIndex, overload

from cronfp.core.errors import CronError
from cronfp.core.schedules.batches import Batch, runs_of, singly, size, skip, take
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.times.instants import format_time, instant, to_datetime

_ALL = range(sys.maxsize)
_BLOCK = 4096
_MANY = 10_000
_CENTURY = timedelta(days=36525)
_SHOWN = 3

if TYPE_CHECKING:
    _Counted = compress[datetime]
else:
    _Counted = compress


class Fires(_Counted):
    """A lazy stream of fires. `next`, `for` and `islice` consume it; everything else looks ahead.

    Indexes, slices, `count()`, `in`, `bool` and the display start from the current position and
    leave it there. They hold no fires in memory, and skip whole days at a time.

    Raises:
        CronError: An endless stream is counted or listed, or the search for the next fire gives up.

    >>> from cronfp import next_fire
    >>> fires = next_fire("*/15 * * * *", "2027-01-01")
    >>> fires[:3]
    Fires(2027-01-01 00:15, 2027-01-01 00:30, 2027-01-01 00:45)
    >>> print(fires[999_999])
    2055-07-09 16:00:00
    >>> print(next(fires))
    2027-01-01 00:15:00
    """

    # A Fires is a range of positions in a search range. It is a `compress` over a `repeat(True)`,
    # so `next` stays in C, and what is left of the repeat shows how far it has gone. To look ahead,
    # it starts the walk again.
    __slots__ = ("_is_bounded", "_positions", "_schedule", "_search_range", "_ticks")
    _schedule: Schedule
    _search_range: SearchRange
    _positions: range
    _is_bounded: bool
    _ticks: Iterator[bool]

    def __new__(
        cls,
        schedule: Schedule,
        search_range: SearchRange,
        positions: range = _ALL,
        is_bounded: bool = False,
    ) -> Self:
        ticks = repeat(True, sys.maxsize)
        self = compress.__new__(cls, _pick(schedule, search_range, positions), ticks)
        self._schedule = schedule
        self._search_range = search_range
        self._positions = positions
        self._is_bounded = is_bounded
        self._ticks = ticks
        return self

    def count(self) -> int:
        """Count the remaining fires. An endless stream raises a `CronError`."""
        return len(self._filled("count"))

    @overload
    def __getitem__(self, key: SupportsIndex) -> datetime: ...
    @overload
    def __getitem__(self, key: slice) -> Fires: ...
    def __getitem__(self, key: SupportsIndex | slice) -> datetime | Fires:
        if isinstance(key, slice):
            return self._slice(key)
        place = index(key)
        if place < 0:
            return reversed(self)[-place - 1]
        for fire in self[place : place + 1]:
            return fire
        raise IndexError("there is no such fire: the stream ends sooner")

    def _slice(self, key: slice) -> Fires:
        has_negative_end = (key.start or 0) < 0 or (key.stop or 0) < 0
        goes_back = (key.step or 1) < 0
        if not (has_negative_end or goes_back):
            is_bounded = self._is_bounded or key.stop is not None
            return Fires(self._schedule, self._search_range, self._ahead()[key], is_bounded)
        needs_the_end = has_negative_end or key.start is None
        needed = self if needs_the_end else self[: key.start + 1]
        positions = needed._filled("count back from the end of")
        return Fires(self._schedule, self._search_range, positions[key], is_bounded=True)

    def __reversed__(self) -> Fires:
        return self[::-1]

    def __bool__(self) -> bool:
        return next(self[:1], None) is not None

    def __contains__(self, when: object) -> bool:
        time = self._comparable(when)
        ahead = self._ahead()
        if time is None or not ahead:
            return False
        earlier = self._schedule._batches(self._search_range.stopping(instant(time)))
        position = size(earlier, limit=max(ahead[0], ahead[-1]) + 1)
        if position not in ahead:
            return False
        there = self._at(range(position, position + 1))
        return any(instant(fire) == instant(time) for fire in there)

    def _comparable(self, when: object) -> datetime | None:
        """Convert a value to a time that could be one of its fires, or else return None."""
        tz = self._search_range.start.tzinfo
        if isinstance(when, datetime):
            return when if (when.tzinfo is None) == (tz is None) else None
        if isinstance(when, str | date):
            with suppress(CronError):
                return self._comparable(to_datetime(when, tz))
        return None

    def __length_hint__(self) -> Any:
        self._refuse_endless("make a list of")
        return NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        return Fires, (self._schedule, self._search_range, self._ahead(), self._is_bounded)

    def __repr__(self) -> str:
        shown = list(map(format_time, self[: _SHOWN + 1]))
        if len(shown) > _SHOWN:
            shown[-1] = "..."
        return f"Fires({', '.join(shown)})"

    def _batches(self) -> Iterator[Batch]:
        """Return the remaining fires as batches. An endless stream raises a `CronError`."""
        ahead = self._filled("convert")
        if ahead.step != 1:
            return singly(self._at(ahead))
        return take(skip(self._schedule._batches(self._search_range), ahead.start), len(ahead))

    def _at(self, positions: range) -> Iterator[datetime]:
        return _pick(self._schedule, self._search_range, positions)

    def _ahead(self) -> range:
        """Return the positions that have not been consumed. The fires may end before they do."""
        consumed = sys.maxsize - length_hint(self._ticks)
        return self._positions[consumed:]

    def _filled(self, action: str) -> range:
        """Return the remaining positions that hold a fire."""
        self._refuse_endless(action)
        ahead = self._ahead()
        if ahead.step < 0 or not ahead:
            return ahead
        total = size(self._schedule._batches(self._search_range), limit=ahead[-1] + 1)
        return range(ahead.start, total, ahead.step)

    def _refuse_endless(self, action: str) -> None:
        """Raise if the stream is endless. For a user's schedule, that is guessed from its fires."""
        if self._is_bounded or self._schedule._is_finite(self._search_range.direction) or not self:
            return
        first = instant(self[0])
        for seen, fire in enumerate(self._at(_ALL[self._ahead().start :])):
            if seen >= _MANY or abs(instant(fire) - first) > _CENTURY:
                remedy = (
                    "bound it first, with a slice such as fires[:10] "
                    "or with between(schedule, start, end)"
                )
                raise CronError(f"cannot {action} an endless stream of fires", remedy=remedy)


def _pick(schedule: Schedule, search_range: SearchRange, positions: range) -> Iterator[datetime]:
    """Return the fires at some positions in a search range."""
    if positions is _ALL:
        return _unbroken(schedule._batches(search_range))
    if not positions:
        return iter(())
    if positions.step < 0:
        return _pick_backwards(schedule, search_range, positions)
    fires = _unbroken(skip(schedule._batches(search_range), positions.start))
    span = positions[-1] - positions.start + 1
    return islice(fires, 0, span, min(positions.step, sys.maxsize))


def _pick_backwards(
    schedule: Schedule, search_range: SearchRange, positions: range
) -> Iterator[datetime]:
    """Yield the fires at falling positions, by reversing the walk a block at a time."""
    for first in range(0, len(positions), _BLOCK):
        block = positions[first : first + _BLOCK]
        yield from reversed(list(_pick(schedule, search_range, block[::-1])))


def _unbroken(batches: Iterator[Batch]) -> Iterator[datetime]:
    """Flatten batches, and raise a `CronError` if two threads read at once."""
    runs = runs_of(batches)

    def next_run() -> Iterable[datetime] | None:
        try:
            return next(runs, None)
        except ValueError as error:
            if type(error) is ValueError and "already executing" in str(error):
                _refuse_broken(None)
            raise

    # After an error, the inner `chain` just ends. The other thread must not take that for the end.
    guarded = iter(next_run, None)
    return chain(chain.from_iterable(guarded), map(_refuse_broken, guarded))


def _refuse_broken(_: object) -> NoReturn:
    remedy = "start a new one, and give each thread its own"
    raise CronError("this stream was broken off by two threads reading at once", remedy=remedy)
