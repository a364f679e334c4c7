"""Why a schedule does or does not fire at a given time."""

from collections.abc import Iterator
from datetime import datetime

from cronfp.core.fields import DAY_OF_WEEK, MONTH
from cronfp.core.schedules.algebra import At, Difference, Every, ExceptOn, Rolled, Union
from cronfp.core.schedules.calendars import Calendar, holiday_name
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.parse import as_schedule
from cronfp.core.schedules.queries import between, cron_match
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.clock_changes import Change, change_over
from cronfp.core.times.days import by_date, by_weekday, shape_of
from cronfp.core.times.durations import DAY, SECOND
from cronfp.core.times.instants import When, floor, format_time, instant, to_datetime
from cronfp.core.times.zones import Zone, zone_of
from cronfp.explore.english.days import date_names, month_names, weekday_names
from cronfp.explore.english.explain import describe
from cronfp.explore.english.words import listing, ordinal, ranges


def why(schedule: Schedule | str, when: When, *, tz: Zone | None = None) -> str:
    """Say why a schedule does or does not fire at a time, naming the field, exclusion or clock change.

    Args:
        schedule: A schedule, or the text of a cron expression.
        when: A datetime, a date or ISO text. Text may name a wall time that the clock skips.
        tz: The zone for a date, text without an offset and a schedule without a zone.

    Returns:
        One sentence.

    >>> why("0 9 * * mon-fri", "2027-01-02T09:00")
    'Does not fire at 2027-01-02 09:00: it is a Saturday, and the day of week field allows Monday through Friday.'
    """
    schedule = as_schedule(schedule)
    own = zone_of(schedule.tz)
    when = to_datetime(to_datetime(when, zone_of(tz) or own), own)
    change = change_over(when)
    if change and not change.back:
        return f"Does not fire at {format_time(when.replace(tzinfo=None))}: {_in_gap(schedule, when, change)}."
    when = floor(when, schedule.resolution)
    verdict = "Fires" if cron_match(schedule, when) else "Does not fire"
    return f"{verdict} at {format_time(when)}: {_reason(schedule, when)}."


def _told(change: Change) -> str:
    before, after = (change.end, change.start) if change.back else (change.start, change.end)
    way = "back" if change.back else "forward"
    return f"a daylight-saving clock change takes {change.start.tzinfo} {way} from {before:%H:%M} to {after:%H:%M}"


def _in_gap(schedule: Schedule, wall: datetime, change: Change) -> str:
    skipped = f"that time is skipped, as {_told(change)}"
    asked = wall.replace(second=0, microsecond=0)
    stands_for = schedule.intended(change.end) if cron_match(schedule, change.end) else ()
    if any(time.replace(second=0) == asked for time in stands_for):
        return f"{skipped}; the fire moves to {change.end:%H:%M}"
    return skipped


def _reason(schedule: Schedule, when: datetime) -> str:
    when = to_datetime(when, zone_of(schedule.tz))
    fires = cron_match(schedule, when)
    match schedule:
        case CronExpression():
            return _expression(schedule, when, fires)
        case At(time):
            return f"its one fire is at {format_time(time)}"
        case Union(parts):
            relevant = [part for part in parts if cron_match(part, when) == fires]
            return "; ".join(f"for [{describe(part)}], {_reason(part, when)}" for part in relevant)
        case Rolled():
            return _rolled(schedule, when, fires)
        case Difference(base) | ExceptOn(base) | Every(base) if fires or not cron_match(base, when):
            return _reason(base, when)
        case Difference(_, other):
            return f"it is excluded by the subtracted schedule [{describe(other)}]"
        case ExceptOn(_, dates):
            return f"{when.date()} is an excluded date{_holiday_name(dates, when)}"
        case Every(_, n, since):
            if instant(when) < instant(since.replace(tzinfo=since.tzinfo or when.tzinfo)):
                return f"every({n}) only starts from {format_time(since)}"
            return f"every({n}) keeps one fire in {n}, counting from {format_time(since)}, and skips this one"
    return f"{schedule} {'yields' if fires else 'does not yield'} this time"


def _holiday_name(dates: Calendar, when: datetime) -> str:
    name = holiday_name(dates, when.date())
    return f" ({name})" if name else ""


def _rolled(schedule: Rolled, when: datetime, fires: bool) -> str:
    def day_off(time: datetime) -> str:
        kind = "on a weekend" if time.weekday() > 4 else f"a holiday{_holiday_name(schedule.holidays, time)}"
        return f"{time.date()} is {kind}"

    if cron_match(schedule.base, when) and not fires:
        return f"{day_off(when)}, so the fire is rolled to the {schedule.to} business day, {schedule.target(when)}"
    if fires and not cron_match(schedule.base, when):
        for fire in between(schedule.base, schedule.margin(when, -DAY), schedule.margin(when, DAY)):
            if any(instant(floor(new, schedule.resolution)) == instant(when) for new in schedule.moved(fire)):
                return f"{day_off(fire)}, so its fire is rolled to this, the {schedule.to} business day"
    return _reason(schedule.base, when)


def _expression(expression: CronExpression, when: datetime, fires: bool) -> str:
    change = change_over(when)
    if fires and not expression.allows(when) and (gap := change_over(when - SECOND)):
        moved = [f"{time:%H:%M}" for time in expression.intended(gap.end)]
        return f"{_told(gap)}, so the skipped fire of {moved[0]} moves here"
    if not expression.allows(when):
        return "; ".join(_mismatches(expression, when))
    if change and expression.fixed_time:
        return f"{_told(change)}, so this time is repeated, and a fixed time fires only on the first pass"
    if change:
        return f"every field matches; {_told(change)}, so this time is repeated, and it fires on both passes"
    if expression.days.either and len(sides := _day_mismatches(expression, when)) == 1:
        return f"{sides[0]}, but one day field matching is enough, and the other does"
    return "every field matches"


def _mismatches(expression: CronExpression, when: datetime) -> Iterator[str]:
    for field in ("second", "minute", "hour"):
        if (value := getattr(when, field)) not in (allowed := getattr(expression, field)):
            yield f"the {field} is {value}, and the {field} field allows {listing(ranges(allowed))}"
    if when.month not in expression.month:
        yield f"it is {MONTH.names[when.month - 1]}, and the month field allows {month_names(expression.month)}"
    sides = _day_mismatches(expression, when)
    yield from sides if len(sides) > expression.days.either else ()


def _day_mismatches(expression: CronExpression, when: datetime) -> list[str]:
    shape, found = shape_of(when), []
    if when.day not in by_date(expression.dom, shape):
        found.append(f"it is the {ordinal(when.day)}, and the day of month field allows {date_names(expression.dom)}")
    if when.day not in by_weekday(expression.dow, shape):
        name = DAY_OF_WEEK.names[shape.weekday(when.day)]
        found.append(f"it is a {name}, and the day of week field allows {weekday_names(expression.dow)}")
    return found
