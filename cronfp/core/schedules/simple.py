"""`at` and `interval`, the two simplest schedules."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta, tzinfo

from cronfp.core.schedules.anchors import anchor_text, in_zone_of, to_anchor
from cronfp.core.schedules.batches import Batch, beyond, singly
from cronfp.core.schedules.origins import Elapsed
from cronfp.core.schedules.schedule import BuiltIn, Schedule
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.times.directions import BACKWARDS, Direction
from cronfp.core.times.durations import (
    MICROSECOND,
    ONE_MINUTE,
    ONE_SECOND,
    Duration,
    duration_text,
    whole_seconds,
)
from cronfp.core.times.instants import LAST_INSTANT, Instant, When, given_time, instant, to_datetime
from cronfp.core.times.zones import Zone, zone_argument, zone_name, zone_of


@dataclass(frozen=True, repr=False)
class At(BuiltIn):
    """One fire, at `anchor`."""

    _is_always_quick = True

    anchor: datetime
    tz: tzinfo | None = field(compare=False)

    @property
    def time(self) -> datetime:
        """Return its fire, in the schedule's zone."""
        return to_datetime(self.anchor, self.tz)

    @property
    def _resolution(self) -> timedelta:
        return ONE_SECOND if self.anchor.second else ONE_MINUTE

    def _is_finite(self, direction: Direction) -> bool:
        return True

    def _without_zone(self) -> Schedule:
        return At(self.time.replace(tzinfo=None, fold=0), None)

    def _with_zone(self, tz: tzinfo) -> Schedule:
        return at(self.anchor, tz=tz)

    def _intended(self, fire: datetime) -> Sequence[datetime]:
        return (fire if self.tz else self.anchor.replace(tzinfo=fire.tzinfo),)

    def _find(self, search_range: SearchRange) -> Iterator[Batch]:
        fire = in_zone_of(search_range.start, self.anchor)
        return beyond(singly([fire]), search_range.start, search_range.direction)

    def __repr__(self) -> str:
        zone = "" if self.tz == self.anchor.tzinfo else zone_argument(self.tz)
        return f"at({anchor_text(self.anchor)!r}{zone})"


def at(instant: When, *, tz: Zone | None = None) -> Schedule:
    """Return a schedule that fires once.

    Args:
        instant: A datetime or ISO text. Without a zone it is wall time wherever the schedule is
            used.
        tz: The schedule's zone. By default, that of `instant`.

    Returns:
        The schedule.

    Raises:
        CronError: The time or the zone can't be read.

    >>> from cronfp import next_fire
    >>> next_fire(at("2027-01-01T12:00") | "0 9 * * *", "2027-01-01")[:3]
    Fires(2027-01-01 09:00, 2027-01-01 12:00, 2027-01-02 09:00)
    """
    time = given_time(instant, tz)
    return At(to_anchor(time, None), time.tzinfo)


@dataclass(frozen=True, repr=False)
class Interval(BuiltIn):
    """A fire at `since`, and after each `length` of real time."""

    _is_always_quick = True

    length: timedelta
    since: datetime | None
    tz: tzinfo | None

    @property
    def _resolution(self) -> timedelta:
        starts_off_the_minute = self.since and (self.since.second or self.since.microsecond)
        return ONE_SECOND if self.length % ONE_MINUTE or starts_off_the_minute else ONE_MINUTE

    def _is_finite(self, direction: Direction) -> bool:
        return direction is BACKWARDS

    def _without_zone(self) -> None:
        return None

    def _with_zone(self, tz: tzinfo) -> Schedule:
        return interval(self.length, self.since, tz=tz)

    def _find(self, search_range: SearchRange) -> Iterator[Batch]:
        """Return all its fires as one batch, whose keys are a `range`."""
        first = instant(in_zone_of(search_range.start, self.since)) if self.since else Instant()
        step = self.length // MICROSECOND
        offsets = range(0, (LAST_INSTANT - first) // MICROSECOND + 1, step)
        gone = (instant(search_range.start) - first) // MICROSECOND
        if ahead := search_range.direction.past(gone, offsets):
            return iter([(Elapsed(first // MICROSECOND, search_range.start.tzinfo), ahead)])
        return iter([])

    def __repr__(self) -> str:
        since = f", since={anchor_text(self.since)!r}" if self.since else ""
        return f"interval({duration_text(self.length)!r}{since}{zone_argument(self.tz)})"


def interval(length: Duration, since: When | None = None, *, tz: Zone | None = None) -> Schedule:
    """Return a schedule that fires at a fixed interval of real time, whatever the wall clock does.

    Args:
        length: The time between fires, such as `90m`, in whole seconds.
        since: The first fire. By default it is the start of 1970 in UTC, so that `1h` fires on the
            hour.
        tz: The schedule's zone. By default, that of `since`.

    Returns:
        The schedule.

    Raises:
        CronError: The length is not a positive whole number of seconds, or `since` can't be read.

    >>> from cronfp import next_fire
    >>> next_fire(interval("90m", since="2027-01-01T08:00"), "2027-01-01")[:3]
    Fires(2027-01-01 08:00, 2027-01-01 09:30, 2027-01-01 11:00)
    """
    first = None if since is None else given_time(since, tz)
    zone = first.tzinfo if first else zone_of(tz)
    named = zone_of(zone_name(zone) or zone)  # all the ways to say UTC become one
    return Interval(whole_seconds(length, "length"), first and to_anchor(first, None), named)
