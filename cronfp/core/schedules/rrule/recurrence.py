"""`rrule`, and the schedule that it makes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import cached_property

from toolz import groupby, unique

from cronfp.core.errors import CronError, quote
from cronfp.core.schedules.batches import (
    Batch,
    beyond,
    by_day,
    date_of,
    listed,
    up_to,
)
from cronfp.core.schedules.merging import merged
from cronfp.core.schedules.other_forms import is_a_calendar
from cronfp.core.schedules.rrule.expansion import (
    Expansion,
    as_calendars_do,
    from_wall,
    through_wall,
)
from cronfp.core.schedules.rrule.lines import NO_LENGTH, Event, EventLength, read_event
from cronfp.core.schedules.rrule.parts import Rule, write_time
from cronfp.core.schedules.schedule import BuiltIn, Schedule
from cronfp.core.schedules.search import Cost
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.schedules.walk import LONGEST_CHANGE, instants
from cronfp.core.times.clock_changes import change_touching, gap_just_before, midnight_of
from cronfp.core.times.directions import BACKWARDS, FORWARDS, Direction
from cronfp.core.times.durations import MICROSECOND, ONE_HOUR, ONE_MINUTE, ONE_SECOND
from cronfp.core.times.instants import Instant, When, given_time, instant, shift, time_at
from cronfp.core.times.zones import Zone, zone_argument, zone_name, zone_of


@dataclass(frozen=True, repr=False)
class Recurrence(BuiltIn):
    """The times of some rules and those `added`, less those `removed`.

    `start` is a wall time. The other times are too, unless they are in UTC.
    """

    start: datetime
    rules: tuple[Rule, ...]
    added: tuple[datetime, ...]
    removed: tuple[datetime, ...]
    days_removed: tuple[date, ...]
    tz: tzinfo | None
    length: EventLength = NO_LENGTH
    """How long each occurrence lasts, when it is used as a mask."""

    @cached_property
    def expansions(self) -> list[Expansion]:
        """Return the expansion of each rule."""
        return [Expansion(rule, self.start) for rule in self.rules]

    @cached_property
    def _resolution(self) -> timedelta:
        seconds = {second for each in self.expansions for second in each.timetable.seconds}
        seconds.update(added.second for added in self.added)
        return ONE_SECOND if any(seconds) else ONE_MINUTE

    def _is_finite(self, direction: Direction) -> bool:
        return direction is BACKWARDS or all(rule.count or rule.until for rule in self.rules)

    def _without_zone(self) -> Recurrence:
        def wall(when: datetime) -> datetime:
            return in_zone(when, self.tz).replace(tzinfo=None) if when.tzinfo else when

        return replace(
            self,
            rules=tuple(
                replace(rule, until=rule.until and wall(rule.until)) for rule in self.rules
            ),
            added=tuple(map(wall, self.added)),
            removed=tuple(map(wall, self.removed)),
            tz=None,
        )

    def _with_zone(self, tz: tzinfo) -> Recurrence:
        return replace(self, tz=zone_of(zone_name(tz) or tz))

    def _intended(self, fire: datetime) -> Sequence[datetime]:
        gap = gap_just_before(fire)
        if gap is None:
            return (fire,)
        zoneless = self._without_zone()
        walls = fire - (gap.end - gap.start), fire
        return [wall for wall in walls if zoneless._matches(wall.replace(tzinfo=None))] or (fire,)

    def _find(self, search_range: SearchRange) -> Iterator[Batch]:
        streams = [_fires_of(expansion, search_range) for expansion in self.expansions]
        if self.added:
            streams.append(self._added_fires(search_range))
        found = streams[0] if len(streams) == 1 else merged(streams, search_range)
        if self.removed or self.days_removed:
            return self._without_removed(found, search_range)
        return found

    def _added_fires(self, search_range: SearchRange) -> Iterator[Batch]:
        tz = search_range.start.tzinfo
        if tz not in self._added_by_zone:
            fires = unique((in_zone(added, tz) for added in self.added), key=instant)
            self._added_by_zone[tz] = sorted(fires, key=instant)
        batch = listed(search_range.direction.ordered(self._added_by_zone[tz]))
        return beyond(iter([batch]), search_range.start, search_range.direction)

    @cached_property
    def _added_by_zone(self) -> dict[tzinfo | None, list[datetime]]:
        return {}

    def _without_removed(
        self, batches: Iterator[Batch], search_range: SearchRange
    ) -> Iterator[Batch]:
        search_range.count_work(len(self.removed) * Cost.DAY_OF_A_RULE, search_range.start)
        removed = groupby(
            datetime.date, (in_zone(each, search_range.start.tzinfo) for each in self.removed)
        )
        whole_days = set(self.days_removed)
        for origin, keys in by_day(batches, search_range.direction):
            day = date_of((origin, keys))
            cost_of_keys = len(keys) if day in removed else 0
            search_range.count_work(Cost.FILTERED_DAY + cost_of_keys, (origin, keys))
            if day in removed:
                unwanted = set(map(instant, removed[day]))
                keys = tuple(key for key in keys if instant(origin + key) not in unwanted)
            if keys and day not in whole_days:
                yield origin, keys

    def lines(self, start_line: str = "DTSTART:{}") -> str:
        """Return its text, which by default leaves out its zone."""
        lines = [start_line.format(write_time(self.start))]
        if self.length.real:
            lines.append(f"DURATION:P{self.length.wall.days}DT{self.length.real // ONE_SECOND}S")
        elif self.length.wall:
            lines.append(f"DTEND:{write_time(self.start + self.length.wall)}")
        lines += [f"RRULE:{rule}" for rule in self.rules]
        lists = {
            "RDATE": self.added,
            "EXDATE": self.removed,
            "EXDATE;VALUE=DATE": self.days_removed,
        }
        for name, times in lists.items():
            for some in groupby(_is_in_utc, times).values():
                lines.append(f"{name}:{','.join(map(write_time, some))}")
        return "\n".join(lines)

    def __str__(self) -> str:
        name = zone_name(self.tz)
        if name is None:
            return self.lines()
        if name == "UTC":
            return self.lines("DTSTART:{}Z")
        quoted = f'"{name}"' if ":" in name else name
        return self.lines(f"DTSTART;TZID={quoted}:{{}}")

    def __repr__(self) -> str:
        return f"rrule({self.lines()!r}{zone_argument(self.tz)})"


def _is_in_utc(when: date) -> bool:
    return isinstance(when, datetime) and when.tzinfo is not None


def in_zone(when: datetime, tz: tzinfo | None) -> datetime:
    """Convert one of a recurrence's times to the fire that it stands for in a zone."""
    aware = when if when.tzinfo else when.replace(tzinfo=tz)
    return time_at(instant(aware), tz)


def _fires_of(expansion: Expansion, search_range: SearchRange) -> Iterator[Batch]:
    """Return one rule's fires in a search range. A `COUNT` is only counted if it may run out."""
    search_range.count_work(2 * Cost.START, search_range.start)
    if expansion.rule.count and instant(search_range.start) < expansion.count_lasts_until:
        return _before_and_after_counting(expansion, search_range)
    return _fires_until(*_ends_of(expansion, search_range.start.tzinfo), expansion, search_range)


def _before_and_after_counting(expansion: Expansion, search_range: SearchRange) -> Iterator[Batch]:
    tz = search_range.start.tzinfo
    safe_until = expansion.count_lasts_until
    yield from _fires_until(None, safe_until, expansion, search_range)
    if search_range.direction is FORWARDS and safe_until < search_range.end:
        rest = search_range.starting(time_at(safe_until, tz))
        yield from _fires_until(*_ends_of(expansion, tz), expansion, rest)


def _fires_until(
    last_wall: datetime | None,
    until: Instant | None,
    expansion: Expansion,
    search_range: SearchRange,
) -> Iterator[Batch]:
    """Return one rule's fires from its start through its end, a wall time or an instant."""
    tz = search_range.start.tzinfo
    first = expansion.start.replace(tzinfo=tz)
    direction = search_range.direction
    near, far = direction.ordered([first, last_wall])

    start = search_range.start
    if until is not None and direction is BACKWARDS and until < instant(start):
        start = time_at(until + MICROSECOND, tz)
    begin = start
    if change_touching(midnight_of(start)):  # here only real time can tell what is still to come
        begin = midnight_of(start) - direction.sign * LONGEST_CHANGE
    if near and direction.has_reached(near - begin, timedelta(0)):
        begin = near
    walls = from_wall(expansion.wall_times(begin, direction), begin, direction)
    if far:
        walls = through_wall(walls, far, direction)

    fires = beyond(instants(walls, as_calendars_do, direction), start, direction)
    if until is not None and direction is FORWARDS:
        return up_to(fires, until + MICROSECOND, direction)
    return fires


def _ends_of(expansion: Expansion, tz: tzinfo | None) -> tuple[datetime | None, Instant | None]:
    """Return a rule's end as a wall time or as an instant. Both are None if it never ends."""
    if counted := expansion.last_counted(tz):
        return None, instant(counted)
    last = expansion.rule.until
    if last is None:
        return None, None
    if last.tzinfo is None:
        return last.replace(tzinfo=tz), None
    return None, instant(last)


def rrule(text: str, since: When | None = None, *, tz: Zone | None = None) -> Schedule:
    """Parse a calendar's recurrence rule, as RFC 5545 defines it.

    Args:
        text: A rule, alone or among `DTSTART`, `RDATE` and `EXDATE` lines. A whole calendar is
            read as `load_calendar` reads it.
        since: The start, if the text has no `DTSTART`. It gives what the rule leaves unsaid, such
            as the time of day, and is itself a fire only if the rule matches it.
        tz: The schedule's zone, unless `DTSTART` has one. By default, that of `since`.

    Returns:
        The schedule.

    Raises:
        CronError: The rule can't be read or has no start. The error's `field` names the part or the
            line.

    >>> from cronfp import next_fire
    >>> fortnightly = rrule("FREQ=WEEKLY;INTERVAL=2;BYDAY=TU,TH", since="2027-01-04T09:00")
    >>> next_fire(fortnightly, "2027-01-01")[:3]
    Fires(2027-01-05 09:00, 2027-01-07 09:00, 2027-01-19 09:00)
    """
    if not isinstance(text, str):
        raise CronError(f"{quote(text)} is not text", remedy="pass a rule such as 'FREQ=DAILY'")
    if is_a_calendar(text):
        from cronfp.core.schedules.events.reading import read_pasted_calendar  # it needs an extra

        return read_pasted_calendar(text, zone_of(tz))
    event = read_event(text)
    if not (event.rules or event.added or event.periods or event.end or event.is_all_day):
        raise CronError("it is missing", field="RRULE", remedy="write one, such as FREQ=DAILY")
    event.added += (start for start, _ in event.periods)
    return recurrence_of(event, _start_of(event, since, tz))


def recurrence_of(event: Event, start: datetime) -> Recurrence:
    """Return the schedule of an event's rules and dates, from a start in the schedule's zone."""
    zone = zone_of(zone_name(start.tzinfo) or start.tzinfo)  # all the ways to say UTC become one
    wall = start.replace(tzinfo=None, microsecond=0, fold=0)

    rules = event.rules
    if event.is_all_day:  # the RFC has these ignored
        rules = [replace(rule, byhour=(), byminute=(), bysecond=()) for rule in rules]
    added = [with_a_time(each, wall.time()) for each in event.added]
    if not rules:
        added.append(wall)
    excluded = [day_of(each, zone) if event.is_all_day else each for each in event.removed]
    removed = [each for each in excluded if isinstance(each, datetime)]
    days_removed = sorted({each for each in excluded if not isinstance(each, datetime)})
    return Recurrence(
        wall,
        tuple(rules),
        _tidied(added, zone),
        _tidied(removed, zone),
        tuple(days_removed),
        zone,
        event.length_from(start),
    )


def day_of(when: date | datetime, tz: tzinfo | None) -> date:
    """Return the day of an all-day event that a date or a time refers to.

    Exchange writes a midnight for the day, in a zone of its own or converted to UTC.
    """
    if not isinstance(when, datetime):
        return when
    if when.tzinfo is not UTC:
        return when.date()
    local = in_zone(when, tz or UTC)
    if local.time() == time():
        return local.date()
    return shift(when, 12 * ONE_HOUR - ONE_SECOND).date()  # the nearest midnight


def _start_of(event: Event, since: When | None, tz: Zone | None) -> datetime:
    if event.start is None:
        if since is None:
            add_a_line = "put a line such as DTSTART:20270105T090000 first"
            raise CronError(
                "a rule needs a start",
                field="DTSTART",
                remedy=f"{add_a_line}, or pass since=",
                cli_remedy=f"{add_a_line}, or pass --since",
            )
        return given_time(since, tz)
    start = with_a_time(event.start, time())
    return start if start.tzinfo else start.replace(tzinfo=zone_of(tz))


def with_a_time(when: date | datetime, time_of_day: time) -> datetime:
    """Give a date a time of day. A datetime is returned as it is."""
    return when if isinstance(when, datetime) else datetime.combine(when, time_of_day)


def _tidied(times: Iterable[datetime], zone: tzinfo | None) -> tuple[datetime, ...]:
    """Normalize times: wall times if they are in the recurrence's own zone, and otherwise UTC."""

    def tidy(when: datetime) -> datetime:
        if when.tzinfo is None or when.tzinfo is zone:
            return when.replace(tzinfo=None)
        return time_at(instant(when), UTC)

    return tuple(
        sorted(unique(map(tidy, times)), key=lambda when: (_is_in_utc(when), instant(when)))
    )
