"""Build the schedule of one clause, from its times, its days and its start."""

from dataclasses import replace
from datetime import date, datetime, time, timedelta, tzinfo
from itertools import product
from typing import NamedTuple

from cronfp.core.algebra.calendars import Calendar, holidays_by_code, joined
from cronfp.core.algebra.union import union
from cronfp.core.convert.writing import TimesOfDay
from cronfp.core.cron.dialect import Dst
from cronfp.core.english.words import counted
from cronfp.core.errors import CronError
from cronfp.core.phrases.meaning.days import (
    day_sets,
    days_after,
    with_missing_days,
    with_places_as_fields,
    with_stride_as_months,
)
from cronfp.core.phrases.meaning.expressions import Writer
from cronfp.core.phrases.meaning.rules import as_rule, needs_a_rule
from cronfp.core.phrases.meaning.times import DailyTimes, daily_times, needs_an_interval
from cronfp.core.phrases.parts import (
    CALENDAR_KEYS,
    DAY_KEYS,
    TIME_KEYS,
    Clock,
    Country,
    Length,
    Parts,
    Stride,
    check_apart,
    merged,
    stride_parts,
)
from cronfp.core.schedules.queries import cron_next
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.simple import at, interval
from cronfp.core.times.days import Days
from cronfp.core.times.durations import ONE_SECOND
from cronfp.core.times.instants import given_time, shift
from cronfp.core.times.periods import period_named
from cronfp.core.times.units import HOUR, MINUTE

_MOST_EXPRESSIONS = 60


class Context(NamedTuple):
    """What a clause takes from the call, or from the sentence round it."""

    tz: tzinfo | None = None
    since: datetime | None = None
    dst: Dst = "once"
    key: str = ""
    is_mask: bool = False
    """Whether the schedule is, or is inside, a mask."""


def clause_schedule(parts: Parts, context: Context) -> Schedule:
    """Return a clause's schedule, before its steps."""
    parts = _with_counted_period(with_places_as_fields(parts))
    parts = _with_what_the_start_gives(parts, context)
    start = start_of(parts, context)
    if needs_a_rule(parts):
        return as_rule(parts, start, context.tz)
    if "not_counting" in parts and "numbered_days" not in parts:
        raise CronError("'not counting' needs a numbered day", remedy="write 'except' instead")
    parts = with_stride_as_months(parts)
    if needs_an_interval(parts):
        return _with_stride(_interval(parts, start, context), parts, start)
    schedule = _at_times_of_day(parts, context)
    if start and parts.get("stride", (1,))[0] == 1:
        return schedule.during(start)
    return _with_stride(schedule, parts, start)


def plain_mask(parts: Parts, context: Context) -> Schedule:
    """Return a mask that is only times and days. With no times, it matches all day."""
    parts = with_places_as_fields(parts)
    if parts.keys() & {"numbered_days", "stride", "limits", "times_per_period"}:
        remedy = "write it as: when another schedule fires (...)"
        raise CronError("this can't follow 'except' or 'only'", remedy=remedy)
    if needs_an_interval(parts) or any(isinstance(t, datetime) for t in parts.get("moments", ())):
        return clause_schedule(parts, context)
    return _expressions(daily_times(parts, is_mask=True), day_sets(parts), parts, context)


def start_of(parts: Parts, context: Context) -> datetime | None:
    """Return a clause's start as a time, in its zone if it has one."""
    return given_time(parts["start"], context.tz) if "start" in parts else None


def calendar_of(days_off: tuple[date | Country, ...]) -> Calendar:
    """Return the calendar of some dates and some countries' holidays."""
    dates = frozenset(day for day in days_off if isinstance(day, date))
    countries = [holidays_by_code(*each) for each in days_off if isinstance(each, Country)]
    return joined([*countries, dates])


def _with_counted_period(parts: Parts) -> Parts:
    """Check a count such as "twice a day" against the other parts, and keep only its period."""
    if "times_per_period" not in parts:
        return parts
    count, per = parts["times_per_period"]
    if per == "hour":
        period = Parts(frequency=Length(HOUR, HOUR))
        named = len(parts.get("minutes", [0]))
    else:
        period = stride_parts(1, period_named(per))
        days = len(parts.get("weekdays", [0])) * len(parts.get("dates", [0]))
        months = len(parts.get("months", [0])) if per == "year" else 1
        named = daily_times(parts).total * (1 if per == "day" else days * months)
    if named != count:
        remedy = "name each of them, as in 'at 8am and 8pm', or write a frequency"
        raise CronError(f"the phrase says {count} a {per}, and names {named}", remedy=remedy)
    return merged([parts, period])


def _with_what_the_start_gives(parts: Parts, context: Context) -> Parts:
    """Fill in the day, the time or the phase that a clause leaves to its start."""
    written = parts.get("start")
    if written is None and context.since:
        parts = parts | Parts(start=context.since)
    start = start_of(parts, context)
    is_counted = parts.get("stride", (1,))[0] > 1
    parts = with_missing_days(parts, start if written or is_counted else None)
    if written is None or start is None:
        return parts
    times = parts.get("times", ())
    if "frequency" in parts and len(times) == 1 and not isinstance(written, datetime):
        parts = parts | Parts(start=datetime.combine(written, times[0].time))
        del parts["times"]  # "hourly, starting 2027-01-05 at 9:30"
        return _with_what_the_start_gives(parts, context)
    seconds = HOUR * start.hour + MINUTE * start.minute + start.second
    if not parts.keys() & {*TIME_KEYS, "moments"}:
        return parts | Parts(times=(Clock(seconds),))
    is_only_a_frequency = parts.keys() & {*TIME_KEYS, "limits"} == {"frequency"}
    if is_only_a_frequency and not needs_an_interval(parts):
        return parts | Parts(first_time=seconds % parts["frequency"].seconds)
    return parts


def _interval(parts: Parts, start: datetime | None, context: Context) -> Schedule:
    check_apart(parts, "frequency", {"times", "seconds", "part_of_day", "numbered_days"})
    length = timedelta(seconds=parts["frequency"].seconds)
    if "minutes" in parts:
        if len(parts["minutes"]) > 1 or parts["frequency"].seconds % HOUR:
            raise CronError("the minutes and the frequency don't agree")
        start = (start or datetime(1970, 1, 1)).replace(minute=parts["minutes"][0], second=0)
    schedule = interval(length, start, tz=context.tz)
    if not parts.keys() & {*DAY_KEYS, "months", "years"}:
        return schedule
    all_day = daily_times(Parts(), is_mask=True)
    mask = _expressions(all_day, day_sets(parts), Parts(), Context(is_mask=True))
    return schedule & mask


def _at_times_of_day(parts: Parts, context: Context) -> Schedule:
    if "moments" in parts and not parts.keys() & (TIME_KEYS - {"times"}):
        return _one_offs(parts, context.tz)
    if any(isinstance(each, datetime) for each in parts.get("moments", ())):
        check_apart(parts, "moments", TIME_KEYS)
    times = daily_times(parts)
    if "numbered_days" in parts:
        return _numbered_days(times, parts, context)
    return _expressions(times, day_sets(parts), parts, context)


def _one_offs(parts: Parts, tz: tzinfo | None) -> Schedule:
    check_apart(parts, "moments", CALENDAR_KEYS)
    times = [time(h, m, s) for s, m, h in _each_time(daily_times(parts))]
    moments: list[datetime] = []
    for moment in parts["moments"]:
        if isinstance(moment, datetime):
            check_apart(parts, "moments", TIME_KEYS)
            moments.append(moment)
        else:
            moments += (datetime.combine(moment, each) for each in times)
    return union(*(at(moment, tz=tz) for moment in moments))


def _each_time(times: DailyTimes) -> list[tuple[int, int, int]]:
    """Return the second, minute and hour of each of a few times."""
    if times.total > _MOST_EXPRESSIONS or times.after_midnight:
        raise _too_intricate()
    return [each for piece in times.same_day for each in product(*piece)]


def _numbered_days(times: DailyTimes, parts: Parts, context: Context) -> Schedule:
    """Return the n-th fire of each period, of an expression for each time and kind of day."""
    check_apart(parts, "numbered_days", {"annual_dates", "moments"})
    places, per = parts["numbered_days"]
    if per != "month":
        check_apart(parts, "numbered_days", {"months"})
    if len(places) * times.total > _MOST_EXPRESSIONS:
        raise _too_intricate()
    [days] = day_sets(parts)
    writer = _writer(times, parts, context)
    members = []
    for (second, minute, hour), (n, weekdays) in product(_each_time(times), places):
        one_time = TimesOfDay((second,), (minute,), (hour,))
        schedule = writer.schedule(one_time, replace(days, dow=weekdays))
        if "not_counting" in parts:
            schedule = schedule.except_on(calendar_of(parts["not_counting"]))
        members.append(schedule.nth(n, per))
    return union(*members)


def _writer(times: DailyTimes, parts: Parts, context: Context) -> Writer:
    return Writer(
        context.tz,
        parts.get("fixed_times", times.are_fixed),
        parts.get("clock_rule", context.dst),
        context.is_mask,
        "to_the_second" in parts,
    )


def _expressions(
    times: DailyTimes, all_days: list[Days], parts: Parts, context: Context
) -> Schedule:
    pairs = list(product(times.same_day, all_days))
    if times.after_midnight:
        next_days = list(map(days_after, all_days))
        if [days.key for days in next_days] == [days.key for days in all_days]:
            pairs = list(product(times.whole_day, all_days))
        else:
            pairs += product(times.after_midnight, next_days)
    if len(pairs) > _MOST_EXPRESSIONS:
        raise _too_intricate()
    writer = _writer(times, parts, context)
    return union(*(writer.schedule(*pair) for pair in pairs))


def _too_intricate() -> CronError:
    problem = f"this would take more than {_MOST_EXPRESSIONS} cron expressions"
    return CronError(problem, remedy="choose a frequency that divides the hour, or fewer times")


def _with_stride(schedule: Schedule, parts: Parts, start: datetime | None) -> Schedule:
    """Keep the fires of every n-th day, week, month or year from the start."""
    n, per = parts.get("stride", Stride(1, "day"))
    if n == 1:
        return schedule
    if start is None:
        raise CronError(
            f"every {counted(n, per)} needs a start to count from",
            remedy="add one, as in 'starting 2027-01-05', or pass since=",
            cli_remedy="add one, as in 'starting 2027-01-05'",
        )
    if "counts_from_first_fire" in parts:
        start = cron_next(schedule, shift(start, -ONE_SECOND)) or start
    return schedule.every(n, start, per)
