"""`load_calendar`, which reads an iCalendar file."""

import re
import stat
from collections.abc import Callable
from datetime import datetime, tzinfo
from os import PathLike
from pathlib import Path

from cronfp.core.errors import CronError, quote
from cronfp.core.schedules.events.reading import OnError, read_calendar
from cronfp.core.schedules.other_forms import is_a_calendar
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.search import building
from cronfp.core.times.zones import Zone, zone_of

_MEGABYTE = 1024 * 1024
LARGEST_CALENDAR = 50 * _MEGABYTE
_WORK_FOR_A_CHARACTER = 2
"""A larger file may take longer to load, in the unit of `search.Cost`."""


def load_calendar(
    source: str | bytes | PathLike[str],
    *,
    tz: Zone | None = None,
    summary: str | None = None,
    on_error: Callable[[CronError], object] | None = None,
) -> Schedule:
    """Load an iCalendar (.ics) file as a schedule that fires when each of its events starts.

    As a mask, it matches for as long as an event lasts. As days off, it is every date that an event
    touches. It needs the `calendar` extra.

    Args:
        source: The path of a local file of up to 50 MB, or the calendar itself as bytes or text.
        tz: The zone of all-day events and of times with no zone. Fires are returned in it.
        summary: Keep only the events whose titles contain this text, in any letter case.
        on_error: Called with the error of each broken event, which is then skipped.

    Returns:
        The schedule.

    Raises:
        CronError: The file can't be read or is no calendar. Or, without `on_error`, an event is
            broken or has a zone that nothing defines.

    >>> from cronfp import cron_next, cron_parse
    >>> freezes = load_calendar(b'''BEGIN:VCALENDAR
    ... BEGIN:VEVENT
    ... DTSTART;VALUE=DATE:20270104
    ... DTEND;VALUE=DATE:20270106
    ... END:VEVENT
    ... END:VCALENDAR''')
    >>> print(cron_next(cron_parse("0 9 * * *") - freezes, "2027-01-04"))
    2027-01-06 09:00:00
    """
    zone = zone_of(tz)
    if not isinstance(summary, str | None):
        raise CronError(f"{quote(summary)} is not text", field="summary")
    if isinstance(source, bytes) or (isinstance(source, str) and _is_no_path(source)):
        return _read(_text_of(source), zone, summary, on_error)
    path = local_path(source)

    def report(error: CronError) -> None:
        error.path = path
        if on_error is None:
            raise error
        on_error(error)

    try:
        return _read(_text_of(_contents_of(path)), zone, summary, report)
    except CronError as error:
        error.path = error.path or path
        raise


def _read(text: str, tz: tzinfo | None, summary: str | None, on_error: OnError) -> Schedule:
    with building(extra=len(text) * _WORK_FOR_A_CHARACTER):
        calendar = read_calendar(text, tz, summary, on_error)
        if calendar.tz:  # sort its events now, so that its first query is quick too
            calendar.index(datetime.min.replace(tzinfo=calendar.tz))
    return calendar


def _is_no_path(text: str) -> bool:
    return not text.isprintable() or not text.strip() or bool(is_a_calendar(text))


def local_path(source: object) -> Path:
    """Convert a calendar's name to a path, and refuse a URL."""
    if not isinstance(source, str | PathLike) or "\0" in str(source):
        raise CronError(f"{quote(source)} is not a calendar", remedy="pass a path, bytes or text")
    if re.match(r"(?i)(https?|webcals?):/", str(source)):  # not quoted, as such a link is a secret
        raise CronError("only a local calendar can be read", remedy="download it to a file first")
    return Path(source).expanduser()


def _contents_of(path: Path) -> bytes:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise CronError("this is not a file")
        _check_size(status.st_size)
        return path.read_bytes()
    except OSError as error:
        raise CronError(f"cannot read it: {error.strerror}") from None


def _check_size(size: int) -> None:
    if size > LARGEST_CALENDAR:
        problem = f"the calendar is larger than the limit of {LARGEST_CALENDAR // _MEGABYTE} MB"
        raise CronError(problem, remedy="export a shorter period")


def _text_of(contents: str | bytes) -> str:
    _check_size(len(contents))
    if isinstance(contents, str):
        return contents
    # A line may be folded in the middle of a character. Times are ASCII, so no other byte matters.
    return re.sub(rb"\r?\n[ \t](?=[\x80-\xbf])", b"", contents).decode("utf-8-sig", "replace")
