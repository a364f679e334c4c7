"""Anchors: the times that schedules are given, such as `since`.

An anchor with no zone is a wall time in whichever zone the schedule runs.
"""

from datetime import datetime, timedelta, timezone, tzinfo

from cronfp.core.times.clock_changes import skip_gap
from cronfp.core.times.instants import When, shift, to_datetime


def to_anchor(when: When, tz: tzinfo | None) -> datetime:
    """Convert a time to an anchor. An aware one gets a fixed offset, so it compares by instant."""
    time = to_datetime(when, tz)
    if time.tzinfo is None:
        return time
    time = shift(time, timedelta(0))
    return time.replace(tzinfo=timezone(time.utcoffset() or timedelta(0)), fold=0)


def in_zone_of(start: datetime, anchor: datetime) -> datetime:
    """Convert an anchor to the zone of a walk's start."""
    if anchor.tzinfo is None:
        return skip_gap(anchor.replace(tzinfo=start.tzinfo))
    # Refuses a naive start.
    return to_datetime(anchor, start.tzinfo or to_datetime(start, anchor.tzinfo).tzinfo)


def anchor_text(anchor: datetime) -> str:
    """Format an anchor in the shortest ISO 8601."""
    return anchor.isoformat(timespec="auto" if anchor.second or anchor.microsecond else "minutes")
