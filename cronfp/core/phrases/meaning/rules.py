"""Write a clause as a recurrence rule, if it says something that only a rule can."""

from datetime import datetime, tzinfo
from typing import Any

from cronfp.core.errors import CronError
from cronfp.core.phrases.meaning.times import daily_times, needs_an_interval
from cronfp.core.phrases.parts import TIME_KEYS, Parts, check_apart
from cronfp.core.schedules.rrule.parts import UNITS, Frequency, Rule, Weekday
from cronfp.core.schedules.rrule.recurrence import rrule
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.days import ALL_MONTHS, ALL_WEEKDAYS, LastDay, NthWeekday, Value
from cronfp.core.times.units import SECONDS_IN

_ONLY_IN_RULES = {"week_numbers", "week_start", "positions", "limits", "calendar_clock", "skip"}
_NEVER_IN_RULES = {"either_day", "years", "annual_dates", "moments", "not_counting", "clock_rule"}
_FREQUENCIES = {unit: frequency for frequency, unit in UNITS.items()}
_BY_SECONDS = {SECONDS_IN[unit]: _FREQUENCIES[unit] for unit in ("second", "minute", "hour")}


def needs_a_rule(parts: Parts) -> bool:
    """Return whether a clause says something that expressions and their combinations can't."""
    places, per = parts.get("numbered_days", ((), None))
    has_other_days = parts.keys() & {"dates", "weekdays"} or (per == "year" and "months" in parts)
    has_a_frequency = "frequency" in parts and "start" in parts
    counts_far_back = any(
        isinstance(day, NthWeekday) and (day.nth or 0) < 0 for day in parts.get("weekdays", ())
    )
    return bool(
        parts.keys() & _ONLY_IN_RULES
        or (places and (has_other_days or has_a_frequency))
        or any(place.n == 0 for place in places)
        or counts_far_back
        or parts.keys() >= {"never_happens", "start"}  # a rule knows that without a search
    )


def as_rule(parts: Parts, start: datetime | None, tz: tzinfo | None) -> Schedule:
    """Return the recurrence that a clause describes."""
    if start is None:
        raise CronError("this schedule needs a start", remedy="add 'starting 2027-01-05'")
    for key in sorted(parts.keys() & {*_ONLY_IN_RULES, "numbered_days", "weekdays"}):
        check_apart(parts, key, _NEVER_IN_RULES)
    values = _days(parts) | _frequency(parts)
    if values["freq"] >= Frequency.DAILY:
        values |= _times(parts)
    if values["freq"] == Frequency.YEARLY and not _counts_in_the_year(parts):
        values.setdefault("bymonth", ALL_MONTHS)
    return rrule(str(Rule(**values)), start, tz=tz)


def _counts_in_the_year(parts: Parts) -> bool:
    _, per = parts.get("numbered_days", ((), None))
    return per == "year"


def _frequency(parts: Parts) -> dict[str, Any]:
    """Return a rule's `FREQ`, with the parts that depend on it."""
    positions, unit = parts.get("positions", ((), None))
    values: dict[str, Any] = {"bysetpos": positions} if positions else {}
    if "skip" in parts:
        values |= {"rscale": "GREGORIAN", "skip": parts["skip"]}
    if "week_start" in parts:
        values["wkst"] = Weekday(parts["week_start"])
    if "frequency" in parts and ("limits" in parts or needs_an_interval(parts)):
        check_apart(parts, "frequency", {*TIME_KEYS, "stride"})
        seconds, size = parts["frequency"]
        limits = {f"by{name}": allowed for name, allowed in parts.get("limits", {}).items()}
        size = min(size, max(_BY_SECONDS))
        return values | limits | {"freq": _BY_SECONDS[size], "interval": seconds // size}
    if "limits" in parts:
        raise CronError("limits on the hour, minute or second need a frequency")
    _, per = parts.get("numbered_days", ((), None))
    if "week_numbers" in parts:
        per = "year"
    n, stride_unit = parts.get("stride", (1, unit or per or "month"))
    if unit not in (None, stride_unit) or stride_unit not in _FREQUENCIES:
        raise CronError("the phrase counts in two different periods")
    return values | {"freq": _FREQUENCIES[stride_unit], "interval": n}


def _times(parts: Parts) -> dict[str, Any]:
    times = daily_times(parts)
    if len(times.same_day) != 1 or times.after_midnight:
        raise CronError("these times can't go with these days", remedy="write a schedule for each")
    [(seconds, minutes, hours)] = times.same_day
    return {"bysecond": seconds, "byminute": minutes, "byhour": hours}


def _days(parts: Parts) -> dict[str, Any]:
    values: dict[str, Any] = {
        "bymonth": parts.get("months"),
        "byweekno": parts.get("week_numbers"),
        "bymonthday": tuple(map(_date, parts.get("dates", ()))),
        "byday": tuple(map(_weekday, parts.get("weekdays", ALL_WEEKDAYS))),
    }
    if "numbered_days" in parts:
        values |= _numbered_days(parts)
    return {name: given for name, given in values.items() if given}


def _numbered_days(parts: Parts) -> dict[str, Any]:
    places, per = parts["numbered_days"]
    kinds = {place.weekdays for place in places}
    numbers = tuple(place.n for place in places)
    if kinds == {ALL_WEEKDAYS} and per == "year":
        return {"byyearday": numbers}
    check_apart(parts, "numbered_days", {"weekdays"})
    if all(len(kind) == 1 for kind in kinds) and per in ("month", "year"):
        if per == "year":
            check_apart(parts, "numbered_days", {"months"})
        return {"byday": tuple(Weekday(place.weekdays[0], place.n) for place in places)}
    check_apart(parts, "numbered_days", {"dates", "positions"})
    is_in_its_period = parts.get("stride", (1, per))[1] == per
    if len(kinds) > 1 or daily_times(parts).total > 1 or not is_in_its_period:
        raise CronError("these numbered days can't go together", remedy="write a schedule for each")
    return {"byday": tuple(map(Weekday, kinds.pop())), "bysetpos": numbers}


def _date(value: Value) -> int:
    if isinstance(value, LastDay):
        return -value.before - 1
    if not isinstance(value, int):
        raise CronError("the weekday nearest a date can't go with the rest of this phrase")
    return value


def _weekday(value: Value) -> Weekday:
    if isinstance(value, NthWeekday):
        return Weekday(value.weekday, value.nth or -1)
    assert isinstance(value, int)
    return Weekday(value)
