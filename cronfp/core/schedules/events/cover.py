"""`Cover`, a calendar's form as a mask: it fires in every minute of every event."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta, tzinfo
from functools import cached_property
from heapq import merge

from cronfp.core.schedules.batches import Batch, beyond, flatten
from cronfp.core.schedules.events.calendar import EventCalendar, Span
from cronfp.core.schedules.events.series import Series
from cronfp.core.schedules.origins import Elapsed
from cronfp.core.schedules.schedule import BuiltIn
from cronfp.core.schedules.search import Cost
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.times.directions import FORWARDS, Direction
from cronfp.core.times.durations import MICROSECOND, ONE_MINUTE, ONE_SECOND
from cronfp.core.times.instants import Instant, instant, shift


@dataclass(frozen=True)
class Cover(BuiltIn):
    """Each minute that an event of `calendar` lasts, or each second if some event needs that."""

    calendar: EventCalendar

    @property
    def tz(self) -> tzinfo | None:  # type: ignore[override]  # it is read-only here
        return self.calendar.tz

    @cached_property
    def _resolution(self) -> timedelta:
        lengths = (each for series in self.calendar.series for each in series.recurrence.length)
        has_seconds = any(length % ONE_MINUTE for length in lengths)
        return ONE_SECOND if has_seconds else self.calendar._resolution

    def _is_finite(self, direction: Direction) -> bool:
        return self.calendar._is_finite(direction)

    def _without_zone(self) -> None:
        return None

    def _find(self, search_range: SearchRange) -> Iterator[Batch]:
        step = self._resolution // MICROSECOND
        direction = search_range.direction
        batches = (
            (
                Elapsed(start // MICROSECOND, search_range.start.tzinfo),
                direction.ordered(range(0, (end - start) // MICROSECOND, step)),
            )
            for start, end in self.spans(search_range)
        )
        return beyond(batches, search_range.start, direction)

    def spans(self, search_range: SearchRange) -> Iterator[Span]:
        """Yield the times that events cover, in the order met and with no overlap."""
        direction = search_range.direction
        streams = [
            _spans_of(each, search_range) for each in self.calendar.repeating_in(search_range)
        ]
        streams.append(_single_spans(self.calendar.index(search_range.start).spans, search_range))
        reached: Instant | None = None
        near_edge = 0 if direction is FORWARDS else 1
        for span in merge(*streams, key=lambda span: span[near_edge], reverse=bool(near_edge)):
            search_range.count_work(Cost.FILTERED_DAY, search_range.start)
            near, far = direction.ordered(span)
            if reached is not None:
                near = direction.furthest([near, reached])
            if not direction.has_reached(near, far):
                start, end = direction.ordered([near, far])
                yield start, end
                reached = far


def _single_spans(rising: list[Span], search_range: SearchRange) -> Iterator[Span]:
    now = instant(search_range.start)
    if search_range.direction is FORWARDS:
        places = range(bisect_left(rising, now, key=lambda span: span[1]), len(rising))
    else:
        places = range(bisect_left(rising, now, key=lambda span: span[0]) - 1, -1, -1)
    return map(rising.__getitem__, places)


def _spans_of(series: Series, search_range: SearchRange) -> Iterator[Span]:
    """Return the spans of a series. One that began before the range may still reach into it."""
    if search_range.direction is FORWARDS:
        wider = search_range.starting(shift(search_range.start, -series.longest))
    else:
        wider = search_range._replace(stop=search_range.end - series.longest)
    return map(series.span_of, flatten(series.starts(wider)))
