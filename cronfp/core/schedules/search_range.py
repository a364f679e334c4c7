"""`SearchRange`: where a search for fires starts, its direction, and where it stops."""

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
    """The time strictly between `start` and `stop`. The search runs in the zone of `start`."""

    start: datetime
    stop: Instant | None = None
    direction: Direction = FORWARDS
    search: Search | None = None
    """Counts the work, if the range is being searched for a combination of schedules."""

    @classmethod
    def over(cls, first: datetime, end: Instant, search: Search | None = None) -> "SearchRange":
        """Return the range that goes forwards through a window: `first <= t < end`."""
        return cls(shift(first, -MICROSECOND), end, FORWARDS, search)

    @property
    def end(self) -> Instant:
        """Return its stop, or else the end of the calendar."""
        return self.direction.end if self.stop is None else self.stop

    @property
    def is_empty(self) -> bool:
        """Return whether it holds no time."""
        return self.direction.has_reached(
            instant(self.start) + self.direction.sign * MICROSECOND, self.end
        )

    def starting(self, start: datetime) -> "SearchRange":
        """Return a copy with another start."""
        return SearchRange(start, self.stop, self.direction, self.search)

    def stopping(self, stop: Instant) -> "SearchRange":
        """Return a copy that stops at an instant, or earlier if it already does."""
        soonest = stop if self.stop is None else self.direction.soonest([stop, self.stop])
        return SearchRange(self.start, soonest, self.direction, self.search)

    def widened(self, margin: timedelta) -> "SearchRange":
        """Return a copy with a margin added at both ends."""
        stop = None if self.stop is None else self.stop + self.direction.sign * margin
        return SearchRange(
            self.direction.back(self.start, margin), stop, self.direction, self.search
        )

    def has_begun_by(self, time: datetime) -> bool:
        """Return whether a time is strictly beyond its start."""
        return not self.direction.has_reached(instant(self.start), instant(time))

    def count_work(self, work: float, near: Batch | datetime) -> None:
        """Count some work towards the limit of its search."""
        if self.search:
            self.search.count_work(work, near)

    def remembered(
        self, function: Callable[..., T], *arguments: Hashable, over: Sequence[Sized]
    ) -> T:
        """Call a pure function of some fires, using its search's cache if it has one."""
        if self.search:
            return self.search.remembered(function, *arguments, over=over)
        return function(*arguments)

    def days_of(self, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Split batches `by_day`, and count the work for each day."""
        for day in by_day(batches, self.direction):
            is_whole = isinstance(day[0], datetime)
            self.count_work(Cost.FILTERED_DAY if is_whole else Cost.CUT_DAY, day)
            yield day

    def counting(self, cost: float, batches: Iterable[Batch]) -> Iterator[Batch]:
        """Yield the same batches, and count a cost for each."""
        for batch in batches:
            self.count_work(cost, batch)
            yield batch
