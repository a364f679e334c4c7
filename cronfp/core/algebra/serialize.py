"""Convert schedules to plain data and to JSON.

A schedule is a map with one *source* (`cron`, `at`, `interval`, `rrule`, `events` or `any`) and,
under `then`, the steps applied to it. A step is `except` for `-`, `only` for `&`, or the name of a
method with its arguments.
"""

import json
from collections.abc import Callable
from datetime import datetime, timedelta, tzinfo
from typing import Any, NoReturn

from cronfp.core.algebra.calendars import Holidays, Joined
from cronfp.core.algebra.combination import Derived
from cronfp.core.algebra.counting import as_it_was_stored
from cronfp.core.algebra.event_data import events_data
from cronfp.core.algebra.forms import ANY, DATES_OF, EVENTS, EXCEPT, ONLY, STEPS, VERSION
from cronfp.core.algebra.lasting import DatesOf
from cronfp.core.algebra.masks import Masked
from cronfp.core.algebra.reading import from_data
from cronfp.core.algebra.union import Union
from cronfp.core.cron.dialects import DEFAULT_DIALECT
from cronfp.core.errors import CronError, quote
from cronfp.core.schedules.anchors import anchor_text
from cronfp.core.schedules.events.calendar import EventCalendar
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.parse import as_schedule
from cronfp.core.schedules.rrule.recurrence import Recurrence
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.simple import At, Interval
from cronfp.core.times.durations import duration_text
from cronfp.core.times.zones import zone_name

LONGEST_TEXT = 1_000_000

Data = dict[str, Any]
Unknown = Callable[[object], Any]


def dumps(schedule: Schedule | str) -> str:
    """Write a schedule as JSON that keeps its zones, dialects, dates and `holidays` calendars.

    Args:
        schedule: A schedule, or text.

    Returns:
        Text that `loads` turns into an equal schedule.

    Raises:
        CronError: The schedule has a class, calendar or dialect of your own, or is too large to
            load.

    >>> from cronfp import cron_parse
    >>> print(dumps(cron_parse("0 9 * * *", tz="UTC").shift("15m")))
    {"version": 1, "schedule": {"cron": "0 9 * * *", "tz": "UTC", "then": [{"shift": "15m"}]}}
    """
    text = json.dumps({"version": VERSION, "schedule": to_data(as_schedule(schedule))})
    loads(text)  # refuse now what could not be loaded later
    return text


def loads(text: str | bytes) -> Schedule:
    """Read what `dumps` wrote. It runs no code.

    Args:
        text: JSON of up to a million characters, with combinations up to 64 deep.

    Returns:
        The schedule.

    Raises:
        CronError: The data is invalid. The error's `field` is the place in it.

    >>> loads('{"version": 1, "schedule": {"interval": "90m"}}')
    interval('1h30m')
    """
    if not isinstance(text, str | bytes):
        raise CronError(f"{quote(text)} is not JSON text", remedy="pass what dumps returned")
    if len(text) > LONGEST_TEXT:
        raise CronError(f"the text has {len(text):,} characters; the limit is {LONGEST_TEXT:,}")
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise CronError(
            f"this is not JSON: {error}", remedy="for cron text, use parse_schedule"
        ) from None
    if not isinstance(data, dict) or "version" not in data:
        raise CronError("this is missing", field="version", remedy="pass what dumps returned")
    with as_it_was_stored():
        return from_data(data)


# A pickle names a function by its module. This keeps private names out of pickles.
loads.__module__ = "cronfp"
__test__ = {"loads": loads}  # doctest only finds it here, now that it claims another module


def _refuse(value: object) -> NoReturn:
    raise CronError(
        f"cannot store {quote(value)}", remedy="only what cronfp itself provides can be stored"
    )


def to_data(schedule: Schedule, unknown: Unknown = _refuse) -> Data:
    """Convert a schedule to maps, lists and text. Anything with no such form goes to `unknown`."""
    is_ours = type(schedule).__module__.startswith("cronfp.")
    match schedule if is_ours else None:
        case CronExpression() as cron:
            return _expression(cron, unknown)
        case At(anchor, tz):
            return {"at": anchor_text(anchor)} | _zone(tz, unknown)
        case Interval(length, since, tz):
            start = {"since": anchor_text(since)} if since else {}
            return {"interval": duration_text(length)} | start | _zone(tz, unknown)
        case Recurrence() as recurrence:
            return {"rrule": recurrence.lines()} | _zone(recurrence.tz, unknown)
        case EventCalendar(_, tz) as calendar:
            return {EVENTS: events_data(calendar)} | _zone(tz, unknown)
        case Union(parts):
            return {ANY: [to_data(part, unknown) for part in parts]}
        case Masked(base, excluded, required):
            steps = [{EXCEPT: to_data(mask, unknown)} for mask in excluded]
            steps += [{ONLY: to_data(mask, unknown)} for mask in required]
            return _then(to_data(base, unknown), steps)
        case Derived(base) as derived if derived.method in STEPS:
            return _then(to_data(base, unknown), [_step(derived, unknown)])
    return {"class": unknown(schedule)}


def _expression(cron: CronExpression, unknown: Unknown) -> Data:
    data = {"cron": cron.text} | _zone(cron.tz, unknown)
    if cron.dialect != DEFAULT_DIALECT:
        data["dialect"] = _value(cron.dialect, unknown)
    if cron.dst != cron._grammar.dst:
        data["dst"] = cron.dst
    return data


def _zone(tz: tzinfo | None, unknown: Unknown) -> Data:
    return {"tz": zone_name(tz) or unknown(tz)} if tz else {}


def _then(data: Data, steps: list[Data]) -> Data:
    return data | {"then": [*data.get("then", ()), *steps]}


def _step(derived: Derived, unknown: Unknown) -> Data:
    values = {name: _value(value, unknown) for name, value in derived.arguments.items()}
    first, *others = STEPS[derived.method]
    return {derived.method: values if others else values[first.name]}


def _value(value: object, unknown: Unknown) -> Any:
    match value:
        case str() | int():
            return value
        case datetime():
            return anchor_text(value)
        case timedelta():
            return duration_text(value)
        case frozenset():
            return sorted(map(str, value))
        case Joined(parts):
            return {ANY: [_value(part, unknown) for part in parts]}
        case DatesOf(schedule):
            return {DATES_OF: to_data(schedule, unknown)}
        case Holidays():
            return {"market" if value.is_market else "holidays": value.code} | value.options
    return unknown(value)
