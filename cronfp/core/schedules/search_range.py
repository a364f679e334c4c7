"""`SearchRange`: where a walk starts, which way it goes, and where it stops."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence, Sized
from datetime import datetime, timedelta
from typing import NamedTuple, TypeVar

from cronfp.core.schedules.batches import Batch, by_day
from cronfp.core.schedules.search import Cost, Search
from cronfp.core.times.directions import FORWARDS, Direction
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant, instant, shift

T = TypeVar("T")


class SearchRange(NamedTuple):
    """The time strictly between `start` and `stop`. The walk runs in the zone of `start`."""

    start: datetime
    stop: Instant | None = None
    direction: Direction = FORWARDS
    search: Search | None = None
    """That of the combination which the walk is part of, if it is."""

    @classmethod
    def over(cls, first: datetime, end: Instant, search: Search | None = None) -> "SearchRange":
        """Forwards through a window: `first <= t < end`."""
        return cls(shift(first, -MICROSECOND), end, FORWARDS, search)

    @property
    def end(self) -> Instant:
        """Its stop, or else the end of the calendar."""
        return self.direction.end if self.stop is None else self.stop

    @property
    def is_empty(self) -> bool:
        """Whether no time lies along it."""
        return self.direction.has_reached(
            instant(self.start) + self.direction.sign * MICROSECOND, self.end
        )

    def starting(self, start: datetime) -> "SearchRange":
        """The same from another time."""
        return SearchRange(start, self.stop, self.direction, self.search)

    def stopping(self, stop: Instant) -> "SearchRange":
        """The same, but stopping there at the latest."""
        soonest = stop if self.stop is None else self.direction.soonest([stop, self.stop])
        return SearchRange(self.start, soonest, self.direction, self.search)

    def widened(self, margin: timedelta) -> "SearchRange":
        """The same, with some more time at both ends."""
        stop = None if self.stop is None else self.stop + self.direction.sign * margin
        return SearchRange(
            self.direction.back(self.start, margin), stop, self.direction, self.search
        )

    def has_begun_by(self, time: datetime) -> bool:
        """Whether a time is strictly beyond its start."""
        return not self.direction.has_reached(instant(self.start), instant(time))

    def count_work(self, work: float, near: Batch | datetime) -> None:
        """Count some work towards its search."""
        if self.search:
            self.search.count_work(work, near)

    def remembered(
        self, function: Callable[..., T], *arguments: Hashable, over: Sequence[Sized]
    ) -> T:
        """What a pure function makes of some fires. Its search may know that already."""
        if self.search:
            return self.search.remembered(function, *arguments, over=over)
        return function(*arguments)

    def days_of(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Some batches `by_day`, with each day counted towards its search."""
        for day in by_day(batches, self.direction):
            is_whole = isinstance(day[0], datetime)
            self.count_work(Cost.FILTERED_DAY if is_whole else Cost.CUT_DAY, day)
            yield day

    def counting(self, cost: float, batches: Iterable[Batch]) -> Iterator[Batch]:
        """The same batches, with a price counted for each."""
        for batch in batches:
            self.count_work(cost, batch)
            yield batch
