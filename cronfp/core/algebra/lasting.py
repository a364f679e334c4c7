"""Use a schedule whose fires are events that last: as a mask, or as days off."""

from dataclasses import dataclass, replace
from datetime import date, datetime, time, tzinfo
from functools import cached_property
from operator import is_

from cronfp.core.algebra.combination import Derived, nodes, sources
from cronfp.core.algebra.union import Union, any_of
from cronfp.core.errors import CronError
from cronfp.core.schedules.events.calendar import EventCalendar
from cronfp.core.schedules.events.cover import Cover
from cronfp.core.schedules.events.series import Series
from cronfp.core.schedules.rrule.lines import NO_LENGTH
from cronfp.core.schedules.rrule.recurrence import Recurrence
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.times.clock_changes import skip_gap
from cronfp.core.times.durations import ONE_DAY
from cronfp.core.times.instants import Instant, instant, time_at
from cronfp.core.times.zones import zone_of


def as_mask(schedule: Schedule) -> Schedule:
    """Return a schedule that fires for as long as another's events last. Most have none.

    Raises:
        CronError: A step such as `every` counts or moves events in a way that a mask can't follow.
    """
    match schedule:
        case EventCalendar():
            return Cover(schedule)
        case Recurrence() if schedule.length != NO_LENGTH:
            return Cover(EventCalendar((Series(schedule),), schedule.tz))
        case Union(parts):
            masks = list(map(as_mask, parts))
            return schedule if all(map(is_, masks, parts)) else any_of(masks)
        case Derived(base) if (mask := as_mask(base)) is not base:
            if not schedule.applies_to_any_moment:
                problem = f"after {schedule.method}(), a calendar's events have no length"
                raise CronError(problem, remedy="as a mask or as days off, use the calendar itself")
            return replace(schedule, base=mask)
    return schedule


@dataclass(frozen=True, repr=False)
class DatesOf:
    """The dates on which a schedule fires, or which its events touch."""

    schedule: Schedule

    @classmethod
    def of(cls, schedule: Schedule, tz: tzinfo | None) -> "DatesOf":
        """Return a schedule's dates in its own zone, or else in `tz`."""
        as_mask(schedule)  # raises now what would otherwise be raised at the first date
        return cls(schedule._with_zone(tz) if tz and not schedule.tz else schedule)

    def __contains__(self, day: object) -> bool:
        if not isinstance(day, date):
            return False
        if day not in self._known:
            self._known[day] = any(self._mask._batches(self.whole_day(day)))
        return self._known[day]

    def whole_day(self, day: date) -> SearchRange:
        """Return the range of one date."""
        midnight = datetime.combine(day, time(), self._zone)
        following = time_at(instant(midnight.replace(tzinfo=None)) + ONE_DAY, None)
        end = skip_gap(following.replace(tzinfo=self._zone))
        return SearchRange.over(skip_gap(midnight), instant(end))

    @cached_property
    def _zone(self) -> tzinfo | None:
        calendars = (node for node in nodes(self.schedule) if isinstance(node, EventCalendar))
        zones = [self.schedule.tz, *(calendar.first_zone for calendar in calendars)]
        return zone_of(next(filter(None, zones), None))

    @cached_property
    def _mask(self) -> Schedule:
        return as_mask(self.schedule)

    @cached_property
    def _known(self) -> dict[date, bool]:
        return {}

    def __repr__(self) -> str:
        return repr(self.schedule)


def titles_in(schedule: Schedule, start: datetime, end: Instant) -> list[str]:
    """Return the titles of the calendars' events that are going on between two times."""
    calendars = (source for source in sources(schedule) if isinstance(source, EventCalendar))
    return [title for calendar in calendars for title in calendar.titles_during(start, end)]
