"""Schedules made from other schedules. Each is a full `Schedule`, forwards and backwards."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import groupby, islice

from cronfp.core.errors import CronError, quote
from cronfp.core.schedules.batches import Batch, beyond, flatten, listed, merged, singly, size, skip, subtracted
from cronfp.core.schedules.calendars import as_calendar
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.parse import as_schedule
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.clock_changes import skip_gap
from cronfp.core.times.durations import DAY, MICROSECOND
from cronfp.core.times.instants import Instant, When, instant, shift, time_at, to_datetime
from cronfp.core.times.zones import zone_of

MOST_EXCLUDED = 1_000_000
_LONGEST_HOLIDAY = 3660


class _Batched(Schedule):
    """A schedule that writes `_batches`, so that a search for its next fire stops where the window does."""

    def fires(self, start: When, *, reverse: bool = False) -> Iterator[datetime]:
        yield from flatten(self.batches(start, None, reverse))

    @abstractmethod
    def _batches(self, start: datetime, stop: Instant | None, reverse: bool) -> Iterator[Batch]: ...


@dataclass(frozen=True)
class Derived(_Batched):
    """A schedule that keeps, drops or moves the fires of `base`, and so has its zone."""

    base: Schedule

    @property
    def tz(self) -> tzinfo | None:
        return self.base.tz

    @property
    def resolution(self) -> timedelta:
        return self.base.resolution

    def intended(self, fire: datetime) -> Sequence[datetime]:
        return self.base.intended(fire)


@dataclass(frozen=True)
class At(_Batched):
    """One fire."""

    time: datetime
    _instant: Instant = field(repr=False)  # tells the two passes of a repeated hour apart

    @property
    def tz(self) -> tzinfo | None:
        return self.time.tzinfo

    def _batches(self, start: datetime, stop: Instant | None, reverse: bool) -> Iterator[Batch]:
        return beyond(singly([_in_zone_of(start, self.time)]), start, reverse)


@dataclass(frozen=True)
class Union(_Batched):
    """The fires of any of `parts`, each in its own zone."""

    parts: tuple[Schedule, ...]

    @property
    def tz(self) -> tzinfo | None:
        # A part with no zone must still see the caller's.
        return self.parts[0].tz if all(part.tz for part in self.parts) else None

    @property
    def resolution(self) -> timedelta:
        return min(part.resolution for part in self.parts)

    def _batches(self, start: datetime, stop: Instant | None, reverse: bool) -> Iterator[Batch]:
        return merged([part.batches(start, stop, reverse) for part in self.parts], reverse)


@dataclass(frozen=True)
class Difference(Derived):
    """The fires of `base` that are not fires of `other`."""

    other: Schedule

    def _batches(self, start: datetime, stop: Instant | None, reverse: bool) -> Iterator[Batch]:
        ours, theirs = self.base.batches(start, stop, reverse), self.other.batches(start, stop, reverse)
        return _survivors(subtracted(ours, theirs, reverse))


@dataclass(frozen=True)
class ExceptOn(Derived):
    """The fires of `base` that are not on one of `dates`."""

    dates: Container[date] = field(hash=False)

    def _batches(self, start: datetime, stop: Instant | None, reverse: bool) -> Iterator[Batch]:
        return _survivors(
            ((origin, () if (origin + keys[0]).date() in self.dates else keys), len(keys))
            for origin, keys in self.base.batches(start, stop, reverse)
        )


@dataclass(frozen=True)
class Rolled(Derived):
    """The fires of `base`, with those on a weekend or a holiday moved to a business day."""

    holidays: Container[date] = field(hash=False)
    to: str

    def is_business_day(self, day: date) -> bool:
        return day.weekday() < 5 and day not in self.holidays

    def business_day(self, day: date, step: timedelta) -> date:
        """The first business day from `day` on, going by `step`. The calendar's ends count as such."""
        for _ in range(_LONGEST_HOLIDAY):
            if day in (date.min, date.max) or self.is_business_day(day):
                return day
            day += step
        raise CronError(f"there is no business day in the ten years next to {day}", remedy="check the holidays")

    def target(self, fire: datetime) -> date:
        """The day on which a fire of `base` ends up."""
        return self.business_day(fire.date(), DAY if self.to == "next" else -DAY)

    def moved(self, fire: datetime) -> list[datetime]:
        """Where a fire of `base` ends up."""
        day = self.target(fire)
        if day == fire.date():
            return [fire]
        walls = self.base.intended(fire)
        return [skip_gap(datetime.combine(day, wall.timetz()).replace(fold=0)) for wall in walls]

    def margin(self, edge: datetime, step: timedelta) -> datetime:
        """A time so far beyond `edge` that no fire rolls from there to this side of it."""
        day = self.business_day(shift(edge, 2 * step).date(), step)
        return datetime.combine(day, time.max if step > timedelta(0) else time.min, edge.tzinfo)

    def intended(self, fire: datetime) -> Sequence[datetime]:
        return (fire,)

    def _batches(self, start: datetime, stop: Instant | None, reverse: bool) -> Iterator[Batch]:
        def one_day(fires: Iterable[datetime]) -> Batch:
            found = {instant(new): new for fire in fires for new in self.moved(fire)}
            return listed([found[at] for at in sorted(found, reverse=reverse)])

        ahead, tz = -DAY if reverse else DAY, start.tzinfo
        wide_stop = None if stop is None else instant(self.margin(time_at(stop, tz), ahead))
        fires = flatten(self.base.batches(self.margin(start, -ahead), wide_stop, reverse))
        days = groupby((to_datetime(fire, tz) for fire in fires), self.target)
        return beyond((one_day(group) for _, group in days), start, reverse)


@dataclass(frozen=True)
class Every(Derived):
    """The first fire of `base` from `since` on, and each n-th one after it."""

    n: int
    since: datetime

    def _batches(self, start: datetime, stop: Instant | None, reverse: bool) -> Iterator[Batch]:
        origin = shift(_in_zone_of(start, self.since), -MICROSECOND)
        edge = instant(start) if reverse else instant(start) + MICROSECOND
        passed = size(self.base.batches(origin, edge, False))
        if reverse:
            floor = instant(origin) if stop is None else max(stop, instant(origin))
            batches = skip(self.base.batches(start, floor, True), (passed - 1) % self.n)
        else:
            batches = skip(self.base.batches(max(start, origin, key=instant), stop, False), -passed % self.n)
        return singly(islice(flatten(batches), 0, None, self.n))


def _in_zone_of(start: datetime, anchor: datetime) -> datetime:
    """A naive anchor is wall time wherever the schedule runs."""
    if anchor.tzinfo is None:
        return skip_gap(anchor.replace(tzinfo=start.tzinfo))
    return to_datetime(anchor, start.tzinfo or to_datetime(start, anchor.tzinfo).tzinfo)  # refuses a naive start


def _survivors(sifted: Iterable[tuple[Batch, int]]) -> Iterator[Batch]:
    """The batches that an exclusion left something of, given each with its size before."""
    in_a_row = 0
    for batch, before in sifted:
        in_a_row = 0 if batch[1] else in_a_row + before
        if batch[1]:
            yield batch
        elif in_a_row >= MOST_EXCLUDED:
            remedy = "the exclusion seems to cover the whole schedule"
            raise CronError("a million fires in a row were excluded", remedy=remedy)


def at(instant: When) -> Schedule:
    """A schedule that fires once.

    Args:
        instant: A datetime or ISO text. Without a zone it is wall time wherever the schedule is used.

    Returns:
        The schedule.

    >>> from cronfp import next_fire
    >>> next_fire(at("2027-01-01T12:00") | "0 9 * * *", "2027-01-01")[:3]
    Fires(2027-01-01 09:00, 2027-01-01 12:00, 2027-01-02 09:00)
    """
    return _once(to_datetime(instant, None))


def _once(when: datetime) -> At:
    return At(shift(when, timedelta(0)), instant(when))


def parts_of(schedule: Schedule) -> tuple[Schedule, ...]:
    """The alternatives of a union. Any other schedule is its own one."""
    return schedule.parts if isinstance(schedule, Union) else (schedule,)


def is_plain(schedule: Schedule) -> bool:
    """Whether a DAG file could say this. Such a schedule is a hashable value that is quick to start anywhere."""
    return all(type(part) in (CronExpression, At) for part in parts_of(schedule))


def union(*schedules: Schedule | str) -> Schedule:
    parts = tuple(part for schedule in schedules for part in parts_of(as_schedule(schedule)))
    return parts[0] if len(parts) == 1 else Union(parts)


def difference(base: Schedule | str, other: Schedule | str) -> Schedule:
    return Difference(as_schedule(base), as_schedule(other))


def except_on(base: Schedule, dates: Container[date]) -> Schedule:
    return ExceptOn(base, as_calendar(dates))


def roll(base: Schedule, holidays: Container[date], to: str) -> Schedule:
    if to not in ("previous", "next"):
        raise CronError(f"cannot roll to {quote(to)}", remedy="write to='previous' or to='next'")
    days = as_calendar(holidays)
    return union(*(Rolled(part, days, to) for part in parts_of(base)))  # each part has its own weekends


def every(base: Schedule, n: int, since: When) -> Schedule:
    if not isinstance(n, int) or not 1 <= n <= MOST_EXCLUDED:
        raise CronError(f"cannot keep one fire in {quote(n)}", remedy="write a whole number up to a million")
    return Every(base, n, to_datetime(since, zone_of(base.tz)))
