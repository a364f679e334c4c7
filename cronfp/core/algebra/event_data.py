"""Convert a calendar's events to plain data and back. The data has their times, and no titles.

The events are grouped by zone. Each is the lines of its recurrence, or a map with those lines if
it is one segment of a series.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import tzinfo
from itertools import groupby
from typing import Any

from cronfp.core.document import Table
from cronfp.core.errors import CronError
from cronfp.core.schedules.events.calendar import EventCalendar
from cronfp.core.schedules.events.occurrences import start_of
from cronfp.core.schedules.events.series import Segment, Series
from cronfp.core.schedules.events.zones import DefinedZone, Observance
from cronfp.core.schedules.rrule.lines import read_event
from cronfp.core.schedules.rrule.recurrence import Recurrence, recurrence_of
from cronfp.core.schedules.search import Cost, count_work
from cronfp.core.times.durations import LONGEST_DURATION, ONE_DAY, duration_text, whole_seconds
from cronfp.core.times.instants import to_datetime
from cronfp.core.times.zones import Zone, zone_name, zone_of


def events_data(calendar: EventCalendar) -> list[dict[str, Any]]:
    """Return a calendar's events as data."""
    return [
        _zone_data(tz) | {"series": list(map(_series_data, some))}
        for tz, some in groupby(calendar.series, lambda each: each.recurrence.tz)
    ]


def _zone_data(tz: tzinfo | None) -> dict[str, Any]:
    if not isinstance(tz, DefinedZone):
        return {"tz": zone_name(tz)} if tz else {}
    offsets = [
        {"rrule": onsets.lines(), "before": duration_text(before), "after": duration_text(after)}
        for onsets, before, after in tz.observances
    ]
    return {"offsets": offsets}


def _series_data(series: Series) -> str | dict[str, str]:
    if series.is_single:
        return replace(series.recurrence, added=()).lines()
    if series.segment is None:
        return series.recurrence.lines()
    first, end, moved_by = series.segment
    return {
        "rrule": series.recurrence.lines(),
        "first": first.isoformat(),
        "end": end.isoformat(),
        "moved_by": duration_text(moved_by),
    }


def calendar_from(entry: Table, tz: Zone | None) -> EventCalendar:
    """Build the calendar whose data is under `events`."""
    groups = [_table(group, "tz", "offsets", "series") for group in entry.entries("events")]
    return EventCalendar(tuple(each for group in groups for each in _series(group)), zone_of(tz))


def _series(group: Table) -> Iterator[Series]:
    offsets = [_table(each, "rrule", "before", "after") for each in group.entries("offsets")]
    tz = DefinedZone(tuple(map(_observance, offsets))) if offsets else zone_of(group.text("tz"))
    for data in group.entries("series"):
        count_work(Cost.STORED_EVENT)
        if isinstance(data, str):
            yield Series(_recurrence(data, tz))
            continue
        table = _table(data, "rrule", "first", "end", "moved_by")
        first, end = (to_datetime(table.text(key) or "", None) for key in ("first", "end"))
        moved_by = whole_seconds(table.text("moved_by") or "", "moved_by", -LONGEST_DURATION)
        yield Series(_recurrence(table.text("rrule") or "", tz), Segment(first, end, moved_by))


def _observance(table: Table) -> Observance:
    before, after = (
        whole_seconds(table.text(key) or "", key, -ONE_DAY) for key in ("before", "after")
    )
    if max(abs(before), abs(after)) >= ONE_DAY:
        raise CronError("an offset must be less than a day")
    return Observance(_recurrence(table.text("rrule") or "", None), before, after)


def _recurrence(lines: str, tz: tzinfo | None) -> Recurrence:
    event = read_event(lines)
    return recurrence_of(event, start_of(event).replace(tzinfo=tz))


def _table(data: object, *keys: str) -> Table:
    if not isinstance(data, Mapping):
        raise CronError("this is not a map", remedy="pass what dumps returned")
    return Table.of(data).only(keys)
