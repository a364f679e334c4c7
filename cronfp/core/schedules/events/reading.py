"""Read a calendar's text as a schedule: components -> events -> series."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import cache

from toolz import concat, groupby

from cronfp.core.errors import CronError, quote
from cronfp.core.schedules.events.calendar import EventCalendar
from cronfp.core.schedules.events.components import Component, read_components
from cronfp.core.schedules.events.occurrences import Entry, series_of, with_its_start
from cronfp.core.schedules.events.zones import DefinedZone, Observance
from cronfp.core.schedules.rrule.lines import (
    LINE_NAMES,
    Event,
    FindZone,
    add_line,
    read_value,
    zone_by_name,
)
from cronfp.core.schedules.rrule.recurrence import with_a_time
from cronfp.core.schedules.search import Cost, SearchLimit, building, count_work
from cronfp.core.times.instants import instant, time_at, to_datetime
from cronfp.core.times.zones import zone_name, zone_of

LONGEST_PASTED_CALENDAR = 250_000

OnError = Callable[[CronError], object] | None


def read_pasted_calendar(text: str, tz: tzinfo | None) -> EventCalendar:
    """Read a calendar that stands where the text of a schedule does."""
    if len(text) > LONGEST_PASTED_CALENDAR:
        problem = f"the calendar has {len(text):,} characters"
        limit = f"the limit is {LONGEST_PASTED_CALENDAR:,}"
        raise CronError(f"{problem}; {limit}", remedy="read it with load_calendar")
    with building():
        count_work(len(text) * Cost.CHARACTER_OF_A_CALENDAR)
        return read_calendar(text, tz)


def read_calendar(
    text: str, tz: tzinfo | None, summary: str | None = None, on_error: OnError = None
) -> EventCalendar:
    """Read the events of a calendar, or only those whose titles contain `summary`."""
    root = read_components(_unindented(re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))))
    all_series = []
    declared_zones = []
    for calendar in list(root.all_named("VCALENDAR")) or [root]:
        find_zone = _zone_finder(calendar)
        declared = _declared_zone(calendar, find_zone)
        declared_zones.append(declared)
        for versions in _by_event(calendar.all_named("VEVENT")):
            if summary and not any(_is_titled(each.text("SUMMARY"), summary) for each in versions):
                continue
            try:
                entries = [_entry(each, find_zone, declared) for each in versions]
                all_series += series_of(entries, tz or declared)
            except SearchLimit:
                raise
            except CronError as error:
                _report(error, versions[0], on_error)
    if summary:
        all_series = [each for each in all_series if _is_titled(each.title, summary)]
    # `dumps` stores the series by zone. In this order, `loads` gives back an equal calendar.
    by_zone = groupby(lambda each: each.recurrence.tz, all_series)
    own_zone = _own_zone(list(by_zone), next(filter(None, declared_zones), None))
    return EventCalendar(tuple(concat(by_zone.values())), tz or own_zone)


def _unindented(text: str) -> str:
    """Remove the indent of a calendar that was pasted into code. Its last line shows how deep."""
    last_line = text.rstrip().rpartition("\n")[2]
    indent = last_line.removesuffix(last_line.lstrip())
    return (
        text.strip().replace(f"\n{indent}", "\n") if "END:V" in last_line.upper() else text.strip()
    )


def _is_titled(title: str, summary: str) -> bool:
    if "\N{REPLACEMENT CHARACTER}" in title and not summary.isascii():
        raise CronError(f"the title {quote(title)} is not UTF-8", remedy="save the file as UTF-8")
    return _comparable(summary) in _comparable(title)


def _comparable(title: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", title).casefold().split())


def _by_event(components: Iterable[Component]) -> Iterable[list[Component]]:
    """Group the components that are versions, or single occurrences, of one event."""
    return groupby(lambda each: each.text("UID") or id(each), components).values()


def _report(error: CronError, event: Component, on_error: OnError) -> None:
    """Name the event in an error, and raise it or pass it to `on_error`."""
    name = event.text("SUMMARY") or event.text("UID") or event.text("DTSTART")
    cause = f"{error.field}: {error.problem}" if error.field else error.problem
    named = CronError(f"the event {quote(name)} can't be read: {cause}", remedy=error.remedy)
    if on_error is None:
        raise named from None
    on_error(named)


def _own_zone(zones: Sequence[tzinfo | None], declared: tzinfo | None) -> tzinfo | None:
    """Choose the zone of a calendar that was given none, from those of its events."""
    if declared and zone_name(declared) not in (None, "UTC"):  # a holiday feed declares UTC
        return declared
    if not zones or None in zones:
        return None  # all-day events follow the caller
    return zones[0] if zone_name(zones[0]) else zone_of("UTC")


# Events


def _entry(component: Component, find_zone: FindZone, declared: tzinfo | None) -> Entry:
    event = _event(component, find_zone)
    _put_ends_in_order(event)
    event.is_all_day = not isinstance(event.start, datetime)
    if declared and isinstance(event.start, datetime) and event.start.tzinfo in (None, UTC):
        event.start = to_datetime(event.start.isoformat(), declared)
        if isinstance(event.end, datetime):
            event.end = to_datetime(event.end.isoformat(), declared)
    replaces = component.line("RECURRENCE-ID")
    sequence = component.text("SEQUENCE")
    return Entry(
        event,
        title=component.text("SUMMARY"),
        sequence=int(sequence) if re.fullmatch("[0-9]{1,18}", sequence) else 0,
        is_cancelled=component.text("STATUS").upper() == "CANCELLED",
        replaces=replaces and read_value(replaces.value, replaces, find_zone),
        and_future=bool(
            replaces and replaces.parameters.get("RANGE", "").upper() == "THISANDFUTURE"
        ),
    )


def _put_ends_in_order(event: Event) -> None:
    """Repair an event whose ends are swapped, or of which only the end has a time."""
    if event.start is None or not isinstance(event.end, date):
        return
    if isinstance(event.end, datetime):
        event.start = with_a_time(event.start, time(tzinfo=event.end.tzinfo))
    start, end = (with_a_time(each, time()) for each in (event.start, event.end))
    if bool(start.tzinfo) == bool(end.tzinfo) and end < start:
        event.start, event.end = event.end, event.start


def _event(component: Component, find_zone: FindZone) -> Event:
    if component.error:
        raise component.error
    event = Event()
    for line in component.lines:
        if line.name in LINE_NAMES and line.value.strip():
            add_line(event, line, find_zone)
    return event


# Zones


def _zone_finder(calendar: Component) -> FindZone:
    """Return the function that looks up a `TZID` in a calendar.

    A name such as `Europe/Madrid` is the zone database's. Any other is the calendar's, if that
    defines it: its `EST` may have daylight saving, which the database's lacks.
    """
    definitions = {each.text("TZID"): each for each in calendar.all_named("VTIMEZONE")}

    @cache
    def find_zone(name: str) -> tzinfo:
        if name not in definitions or "/" in name or name == "UTC":
            with suppress(CronError):
                return zone_by_name(_without_vendor(name))
        if name not in definitions:
            remedy = "export the calendar again, or write a name such as Europe/Madrid"
            raise CronError(f"nothing defines the time zone {quote(name)}", remedy=remedy)
        return _defined_zone(definitions[name])

    return find_zone


def _without_vendor(name: str) -> str:
    """Return the last two parts of a name such as `/mozilla.org/20070129_1/Europe/Berlin`."""
    return "/".join(name.split("/")[-2:]) if name.startswith("/") else name


def _declared_zone(calendar: Component, find_zone: FindZone) -> tzinfo | None:
    name = calendar.text("X-WR-TIMEZONE")
    return find_zone(name) if name else None


def _defined_zone(definition: Component) -> tzinfo:
    observances = tuple(map(_observance, definition.children))
    if not observances:
        raise CronError(f"the time zone {quote(definition.text('TZID'))} has no offsets")
    return DefinedZone(observances)


def _observance(component: Component) -> Observance:
    event = _event(component, zone_by_name)
    before, after = (_offset(component.text(name)) for name in ("TZOFFSETFROM", "TZOFFSETTO"))
    if event.start is None:
        raise CronError("its time zone has no DTSTART")

    def as_wall_time(when: datetime) -> datetime:
        return time_at(instant(when) + before, None) if when.tzinfo else when

    event.rules = [
        replace(rule, until=rule.until and as_wall_time(rule.until)) for rule in event.rules
    ]
    event.added = [as_wall_time(with_a_time(each, time())) for each in event.added]
    onsets = with_its_start(event, as_wall_time(with_a_time(event.start, time())))
    return Observance(onsets, before, after)


def _offset(text: str) -> timedelta:
    found = re.fullmatch(r"([+-]?)([01][0-9]|2[0-3]):?([0-5][0-9]):?([0-5][0-9])?", text)
    if not found:
        raise CronError(f"its time zone has the offset {quote(text)}", remedy="write it like +0100")
    sign, hours, minutes, seconds = found.groups("0")
    size = timedelta(hours=int(hours), minutes=int(minutes), seconds=int(seconds))
    return -size if sign == "-" else size
