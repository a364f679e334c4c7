"""Schedules as plain data and as JSON, and back again. Reading runs no code.

A schedule is a map with one *source* (`cron`, `at` or `any`) and, under `then`, the methods that are applied to it.

>>> print(dumps(cron_parse("0 18 L * *", tz="UTC").roll(to="next")))
{"version": 1, "schedule": {"cron": "0 18 L * *", "tz": "UTC", "then": [{"roll": {"holidays": [], "to": "next"}}]}}
"""

import json
from collections.abc import Callable
from datetime import datetime, tzinfo
from typing import Any, NoReturn

from cronfp.core.errors import CronError, quote
from cronfp.core.schedules.algebra import At, Difference, Every, ExceptOn, Rolled, Union, at, union
from cronfp.core.schedules.calendars import Calendar, Holidays, Joined, as_calendar, joined
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.parse import cron_parse
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.instants import to_datetime
from cronfp.core.times.zones import zone_name, zone_of

VERSION = 1


def dumps(schedule: Schedule) -> str:
    """A schedule as JSON."""
    return json.dumps({"version": VERSION, "schedule": to_data(schedule)})


def loads(text: str) -> Schedule:
    """The schedule that `dumps` wrote."""
    return from_data(json.loads(text)["schedule"])


def _refuse(value: object) -> NoReturn:
    raise CronError(f"cannot store {quote(value)}")


def to_data(schedule: Schedule, unknown: Callable[[object], Any] = _refuse) -> dict[str, Any]:
    """A schedule as maps, lists and text. What has no such form goes to `unknown`."""

    def zone(tz: tzinfo | None) -> dict[str, Any]:
        return {"tz": zone_name(tz) or unknown(tz)} if tz else {}

    def time(when: datetime) -> Any:
        return {"at": when.isoformat()} | zone(when.tzinfo)

    def calendar(dates: Calendar) -> Any:
        match dates:
            case frozenset():
                return sorted(map(str, dates))
            case Joined(parts):
                return {"any": [calendar(part) for part in parts]}
            case Holidays():
                options = {"subdiv": dates.subdiv, "categories": dates.categories, "observed": dates.observed}
                return {"market" if dates.is_market else "holidays": dates.code} | options
        return unknown(dates)

    match schedule:
        case CronExpression():
            dialect = {} if schedule.dialect == "dagu" else {"dialect": schedule.dialect}
            return {"cron": schedule.text} | zone(schedule.tz) | dialect
        case At():
            return dict(time(schedule.time))
        case Union(parts):
            return {"any": [to_data(part, unknown) for part in parts]}
        case Difference(base, other):
            step: dict[str, Any] = {"except": to_data(other, unknown)}
        case ExceptOn(base, dates):
            step = {"except_on": calendar(dates)}
        case Rolled(base, dates, to):
            step = {"roll": {"holidays": calendar(dates), "to": to}}
        case Every(base, n, since):
            step = {"every": {"n": n, "since": time(since)}}
        case _:
            return {"class": unknown(schedule)}
    data = to_data(base, unknown)
    return data | {"then": [*data.get("then", ()), step]}


def from_data(data: dict[str, Any]) -> Schedule:
    """The inverse of `to_data`."""

    def time(when: dict[str, Any]) -> datetime:
        return to_datetime(when["at"], zone_of(when.get("tz")))

    def calendar(dates: Any) -> Calendar:
        if isinstance(dates, list):
            return as_calendar(dates)
        if "any" in dates:
            return joined([calendar(part) for part in dates["any"]])
        code = dates.get("market") or dates["holidays"]
        return Holidays(code, "market" in dates, dates["subdiv"], tuple(dates["categories"]), dates["observed"])

    schedule: Schedule
    if "cron" in data:
        schedule = cron_parse(data["cron"], tz=data.get("tz"), dialect=data.get("dialect", "dagu"))
    else:
        schedule = at(time(data)) if "at" in data else union(*map(from_data, data["any"]))
    for step in data.get("then", ()):
        match step:
            case {"except": other}:
                schedule -= from_data(other)
            case {"except_on": dates}:
                schedule = schedule.except_on(calendar(dates))
            case {"roll": {"holidays": dates, "to": to}}:
                schedule = schedule.roll(calendar(dates), to)
            case {"every": {"n": n, "since": since}}:
                schedule = schedule.every(n, time(since))
    return schedule
