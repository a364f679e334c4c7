"""Turn the versions of one event into series, applying its moved and cancelled occurrences."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import MAXYEAR, MINYEAR, date, datetime, time, timedelta, tzinfo
from typing import NamedTuple

from cronfp.core.errors import CronError
from cronfp.core.schedules.events.series import Segment, Series
from cronfp.core.schedules.lookups import cron_match
from cronfp.core.schedules.rrule.lines import Event, EventLength
from cronfp.core.schedules.rrule.parts import Rule
from cronfp.core.schedules.rrule.recurrence import (
    Recurrence,
    day_of,
    in_zone,
    recurrence_of,
    with_a_time,
)
from cronfp.core.times.instants import instant


class Entry(NamedTuple):
    """One `VEVENT`: a version of an event, or of the one occurrence that it `replaces`."""

    event: Event
    title: str
    sequence: int
    is_cancelled: bool
    replaces: date | datetime | None
    and_future: bool
    """Whether the same change applies to all the later occurrences."""


def series_of(entries: Sequence[Entry], tz: tzinfo | None) -> list[Series]:
    """Return the series of the entries that share a UID. `tz` is the calendar's zone."""
    masters = [entry for entry in entries if entry.replaces is None]
    oldest_first = sorted(entries, key=lambda entry: entry.sequence)
    overrides = {entry.replaces: entry for entry in oldest_first if entry.replaces}
    if not masters:  # as when you are invited to one meeting of a series
        return [each for entry in overrides.values() for each in _alone(entry, entry)]
    master = max(masters, key=lambda entry: entry.sequence)
    by_time = {_in_terms_of(master.event, when, tz): entry for when, entry in overrides.items()}
    removed = [_in_terms_of(master.event, each, tz) for each in master.event.removed]
    found = _unchanged(master, [*removed, *by_time], _later_changes(by_time))
    for replaced, entry in by_time.items():
        if replaced not in removed and not _is_left_over(entry, replaced, master):
            found += _alone(entry, master)
    return found


def _is_left_over(entry: Entry, replaced: date | datetime, master: Entry) -> bool:
    """Return whether an entry is the rest of an older series, which the master has since ended."""
    if not entry.event.rules or entry.sequence >= master.sequence:
        return False
    recurrence = with_its_start(master.event, start_of(master.event))
    return not cron_match(recurrence, with_a_time(replaced, recurrence.start.time()).isoformat())


def _in_terms_of(event: Event, when: date | datetime, tz: tzinfo | None) -> date | datetime:
    """Convert a reference to an occurrence to a date, or a wall time in the event's zone."""
    if event.is_all_day or not isinstance(when, datetime):
        return day_of(when, tz)
    return _wall_time(when, start_of(event).tzinfo)


def _wall_time(when: datetime, tz: tzinfo | None) -> datetime:
    is_in_another_zone = tz and when.tzinfo not in (None, tz)
    return (in_zone(when, tz) if is_in_another_zone else when).replace(tzinfo=None, fold=0)


def start_of(event: Event) -> datetime:
    """Return an event's `DTSTART` as a time. Raise a `CronError` if it has none."""
    if event.start is None:
        raise CronError("it is missing", field="DTSTART")
    return with_a_time(event.start, time())


def _later_changes(by_time: dict[date | datetime, Entry]) -> list[tuple[datetime, Entry]]:
    """Return the entries that apply from an occurrence on, each with its wall time, in order."""
    changes = [
        (with_a_time(when, time()), entry) for when, entry in by_time.items() if entry.and_future
    ]
    return sorted(changes, key=lambda change: change[0])


def _alone(entry: Entry, master: Entry) -> list[Series]:
    """Return the one occurrence of an entry that replaces another, unless it is cancelled."""
    if entry.is_cancelled:
        return []
    start = start_of(entry.event)
    return [_single(start, entry.event.length_from(start), entry.title or master.title)]


def _single(start: datetime, length: EventLength, title: str) -> Series:
    return Series(recurrence_of(Event(end=length), start), title=title)


def _unchanged(
    master: Entry, removed: list[date | datetime], changes: list[tuple[datetime, Entry]]
) -> list[Series]:
    """Return the occurrences that no entry replaces, in one series between each two changes."""
    if master.is_cancelled:
        return []
    event = replace(master.event, removed=removed)
    start = start_of(event)
    if event.is_all_day:  # the date of UNTIL counts, and not its time or its zone
        event.rules = [_until_a_wall_time(rule) for rule in event.rules]
    recurrence = with_its_start(event, start)
    periods = [
        _single(first, length, master.title)
        for first, length in event.periods
        if _in_terms_of(event, first, None) not in removed
    ]
    if not changes:
        return [Series(recurrence, title=master.title), *periods]
    return [*_segments(recurrence, master, changes), *periods]


def _until_a_wall_time(rule: Rule) -> Rule:
    return replace(rule, until=rule.until and rule.until.replace(tzinfo=None))


def _segments(
    recurrence: Recurrence, master: Entry, changes: list[tuple[datetime, Entry]]
) -> Iterator[Series]:
    ends = [*(first for first, _ in changes), datetime(MAXYEAR, 12, 30)]
    yield Series(recurrence, Segment(datetime(MINYEAR, 1, 3), ends[0], timedelta(0)), master.title)
    for (first, entry), end in zip(changes, ends[1:], strict=True):
        if not entry.is_cancelled:
            start = start_of(entry.event)
            moved_to = _wall_time(start, recurrence.tz)
            changed = replace(recurrence, length=entry.event.length_from(start))
            yield Series(
                changed, Segment(first, end, moved_to - first), entry.title or master.title
            )


def with_its_start(event: Event, start: datetime) -> Recurrence:
    """Return an event's recurrence, with its start as the first occurrence.

    If no rule matches the start, it is added, and `COUNT` counts it too.
    """
    recurrence = recurrence_of(event, start)
    is_matched = any(expansion.begins_at_its_start for expansion in recurrence.expansions)
    if not event.rules or is_matched:
        return recurrence
    ends = [rule.until for rule in event.rules]
    if all(end and instant(in_zone(end, start.tzinfo)) < instant(start) for end in ends):
        return recurrence  # this is how a program deletes a series from its first occurrence on
    rules = [replace(rule, count=rule.count and rule.count - 1) for rule in event.rules]
    rules = [rule for rule in rules if rule.count != 0]
    return recurrence_of(replace(event, rules=rules, added=[*event.added, start]), start)
