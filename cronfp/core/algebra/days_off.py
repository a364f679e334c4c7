"""`except_on` and `roll`: drop or move the fires that fall on certain dates."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time
from functools import cached_property
from itertools import groupby

from cronfp.core.algebra.calendars import Calendar, as_calendar, is_business_day, joined
from cronfp.core.algebra.combination import Derived
from cronfp.core.algebra.moving import Later
from cronfp.core.algebra.union import any_of, parts_of
from cronfp.core.errors import CronError, quote
from cronfp.core.fields import DAY_OF_WEEK, list_of, one_of, span, value
from cronfp.core.schedules.batches import (
    Batch,
    beyond,
    by_day_in,
    cost_of,
    cut_at_a_gap,
    date_of,
    first_of,
    flatten,
    listed,
)
from cronfp.core.schedules.merging import merged, merged_row
from cronfp.core.schedules.queries import between
from cronfp.core.schedules.schedule import Dates, Schedule
from cronfp.core.schedules.search import Cost, count_work
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.times.clock_changes import change_touching, gap_ending_at, skip_gap
from cronfp.core.times.directions import BACKWARDS, FORWARDS, Direction
from cronfp.core.times.durations import ONE_DAY
from cronfp.core.times.instants import instant, time_at
from cronfp.core.times.zones import zone_of

_LONGEST_HOLIDAY = 3660
_WAYS = {"previous": BACKWARDS, "next": FORWARDS}


@dataclass(frozen=True, repr=False)
class ExceptOn(Derived):
    """The fires of `base` that are not on one of `dates`."""

    method = "except_on"
    applies_to_any_moment = True
    searches = True
    dates: Calendar = field(hash=False)

    @classmethod
    def of(cls, base: Schedule, dates: Dates) -> Schedule:
        if isinstance(base, ExceptOn):
            return cls(base.base, joined([base.dates, as_calendar(dates, zone_of(base.tz))]))
        return cls(base, as_calendar(dates, zone_of(base.tz)))

    def _find(self, search_range: SearchRange) -> Iterator[Batch]:
        days = search_range.days_of(self.base._batches(search_range))
        return (day for day in days if date_of(day) not in self.dates)


@dataclass(frozen=True, repr=False)
class Rolled(Derived):
    """The fires of `base`, with those on a weekend or a holiday moved to a business day."""

    method = "roll"
    holidays: Calendar = field(hash=False)
    to: str
    weekend: str | None = None

    @classmethod
    def of(cls, base: Schedule, holidays: Dates, to: str, weekend: str | None) -> Schedule:
        if to not in ("previous", "next"):
            remedy = "write to='previous' or to='next'"
            raise CronError(f"cannot roll to {quote(to)}", remedy=remedy)
        days = as_calendar(holidays, zone_of(base.tz))
        names = None if weekend is None else _tidied(weekend)
        # Each part may have a zone, and so weekends, of its own.
        return any_of(cls(part, days, to, names) for part in parts_of(base))

    @cached_property
    def weekend_days(self) -> tuple[int, ...] | None:
        """Return the `weekend` as numbers, with Sunday as 0."""
        return None if self.weekend is None else _read_weekend(self.weekend)

    def _is_business_day(self, day: date) -> bool:
        if self.weekend_days is None:
            return is_business_day(self.holidays, day)
        return day.isoweekday() % 7 not in self.weekend_days and day not in self.holidays

    def business_day(self, day: date, direction: Direction) -> date:
        """Return the first business day from `day` on.

        The calendar's first and last days count too.
        """
        for _ in range(_LONGEST_HOLIDAY):
            if day in (date.min, date.max) or self._is_business_day(day):
                return day
            count_work(Cost.SKIPPED_DAY, day)
            day += direction.sign * ONE_DAY
        problem = f"there is no business day in the ten years next to {day}"
        raise CronError(problem, remedy="check the holidays")

    def target(self, day: date) -> date:
        """Return the day to which a day's fires are moved."""
        return self.business_day(day, _WAYS[self.to])

    def moved(self, fire: datetime) -> list[datetime]:
        """Return the times to which a fire of `base` is moved."""
        if self.target(fire.date()) == fire.date():
            return [fire]
        return list(map(skip_gap, self._moved_walls(fire)))

    def _moved_walls(self, fire: datetime) -> list[datetime]:
        day = self.target(fire.date())
        walls = self.base._intended(fire)
        return [datetime.combine(day, wall.timetz()).replace(fold=0) for wall in walls]

    def fires_near(self, when: datetime) -> Iterator[datetime]:
        """Return the fires of `base` that may be moved to a time."""
        return between(self.base, self._margin(when, BACKWARDS), self._margin(when, FORWARDS))

    def _margin(self, edge: datetime, direction: Direction) -> datetime:
        """Return a time so far beyond `edge` that no fire rolls from there to this side of it."""
        day = self.business_day(direction.ahead(edge, 2 * ONE_DAY).date(), direction)
        return datetime.combine(day, time.max if direction is FORWARDS else time.min, edge.tzinfo)

    def _intended(self, fire: datetime) -> Sequence[datetime]:
        if not gap_ending_at(fire):
            return (fire,)
        walls = (wall for near in self.fires_near(fire) for wall in self._moved_walls(near))
        return [wall for wall in walls if skip_gap(wall) == fire]

    def _find(self, search_range: SearchRange) -> Iterator[Batch]:
        tz = search_range.start.tzinfo
        wide = search_range.starting(
            self._margin(search_range.start, search_range.direction.opposite)
        )
        if search_range.stop is not None:
            wide = wide._replace(
                stop=instant(self._margin(time_at(search_range.stop, tz), search_range.direction))
            )
        days = search_range.counting(
            Cost.CUT_DAY, by_day_in(tz, self.base._batches(wide), search_range.direction)
        )
        rolled = (
            batch
            for target, some in groupby(days, lambda day: self.target(date_of(day)))
            for batch in self._onto(target, list(some), search_range)
        )
        return beyond(rolled, search_range.start, search_range.direction)

    def _onto(
        self, target: date, days: Sequence[Batch], search_range: SearchRange
    ) -> Iterable[Batch]:
        """Merge the fires that are moved to one day."""
        if date_of(days[0]) == target == date_of(days[-1]):
            return days
        midnight = datetime.combine(target, time(), search_range.start.tzinfo)
        row = [piece for day in days for piece in self._moved_to(midnight, day, search_range)]
        if row and not any(map(cost_of, row)):
            return merged_row(row, search_range)
        return merged([iter([piece]) for piece in row], search_range)

    def _moved_to(
        self, midnight: datetime, day: Batch, search_range: SearchRange
    ) -> Iterator[Batch]:
        """Yield a day's fires at the same wall times on another day."""
        if date_of(day) == midnight.date():
            yield day
            return
        for piece, may_have_moved in cut_at_a_gap(day, search_range.direction):
            origin, keys = piece
            fire = first_of(piece)
            if may_have_moved or change_touching(midnight):
                yield from self._moved_one_by_one(piece, search_range)
            elif isinstance(origin, datetime):
                yield midnight, keys
            else:
                new = datetime.combine(midnight, fire.timetz())
                yield Later(origin, instant(new) - instant(fire)), keys

    def _moved_one_by_one(self, batch: Batch, search_range: SearchRange) -> Iterator[Batch]:
        search_range.count_work(len(batch[1]) * Cost.MERGED_PIECE, batch)
        fires = {instant(new): new for fire in flatten([batch]) for new in self.moved(fire)}
        if fires:
            yield listed([fires[at] for at in search_range.direction.ordered(sorted(fires))])


def _read_weekend(text: str) -> tuple[int, ...]:
    """Parse weekdays, written as in a cron expression. Empty text means no weekend."""
    remedy = 'write it like "fri,sat"'
    if not isinstance(text, str):
        raise CronError(f"{quote(text)} is not text", field="weekend", remedy=remedy)
    words = re.sub(r"\s*,\s*|\s+", ",", text.strip())
    try:
        days = list_of(one_of(value, span))(DAY_OF_WEEK, words) if words else ()
    except CronError as error:
        raise CronError(error.problem, field="weekend", remedy=remedy) from None
    if len(days) == 7:
        raise CronError("this leaves no business day", field="weekend", remedy=remedy)
    return days


def _tidied(weekend: str) -> str:
    """Normalize a weekend's spelling, so that equal weekends compare equal."""
    monday_first = sorted(_read_weekend(weekend), key=lambda day: day or 7)
    return ",".join(DAY_OF_WEEK.names[day][:3].lower() for day in monday_first)
