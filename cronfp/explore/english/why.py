"""`why`, which says why a schedule does or does not fire at a given time."""

from datetime import datetime

from cronfp.core.algebra.by_period import EveryPeriod, Nth
from cronfp.core.algebra.calendars import Calendar, holiday_name
from cronfp.core.algebra.combination import Derived
from cronfp.core.algebra.days_off import ExceptOn, Rolled
from cronfp.core.algebra.lasting import as_mask, titles_in
from cronfp.core.algebra.masks import Masked
from cronfp.core.algebra.moving import Jittered, Shifted
from cronfp.core.algebra.picking import During, Every, First
from cronfp.core.algebra.union import Union
from cronfp.core.english.words import counted, every_nth, listing, spoken_place
from cronfp.core.schedules.anchors import in_zone_of
from cronfp.core.schedules.events.calendar import EventCalendar
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.lookups import cron_ceil, cron_floor, cron_match
from cronfp.core.schedules.parse import as_schedule
from cronfp.core.schedules.queries import between
from cronfp.core.schedules.rrule.recurrence import Recurrence
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.simple import At, Interval
from cronfp.core.times.clock_changes import Change, change_over
from cronfp.core.times.durations import ONE_MINUTE, ONE_SECOND
from cronfp.core.times.instants import (
    When,
    floor,
    format_time,
    given_time,
    instant,
    shift,
    to_datetime,
)
from cronfp.core.times.periods import number_at, start_of
from cronfp.core.times.zones import Zone, zone_of
from cronfp.explore.english.explain import Scope, describe, describe_mask, only
from cronfp.explore.english.values import spoken_time, spoken_titles
from cronfp.explore.english.why_fields import reason_of_expression, spoken_change
from cronfp.explore.english.why_rules import reason_of_recurrence

_MOST_PARTS = 5


def why(schedule: Schedule | str, when: When, *, tz: Zone | None = None) -> str:
    """Say which field, exclusion or clock change makes a schedule fire at a time, or not.

    Args:
        schedule: A schedule, or its text.
        when: A datetime, a date or ISO text. Text may name a wall time that the clock skips.
        tz: The zone for a date, text without an offset and a schedule without a zone.

    Returns:
        One sentence.

    Raises:
        CronError: The schedule or a time can't be read, or a time with no zone is ambiguous.

    >>> why("0 9 * * *", "2027-01-02T10:00")
    'Does not fire at 2027-01-02 10:00: the hour is 10, and the hour field allows 9.'
    """
    schedule = as_schedule(schedule)
    own = zone_of(schedule.tz)
    when = to_datetime(when if tz is None else given_time(when, tz), own)
    change = change_over(when)
    if change and not change.back:
        wall = format_time(when.replace(tzinfo=None))
        return f"Does not fire at {wall}: {_in_gap(schedule, when, change)}."
    when = floor(when, schedule._resolution)
    verdict = "Fires" if cron_match(schedule, when) else "Does not fire"
    return f"{verdict} at {format_time(when)}: {_reason(schedule, when)}."


def _in_gap(schedule: Schedule, wall: datetime, gap: Change) -> str:
    skipped = f"that time is skipped, as {spoken_change(gap)}"
    asked = wall.replace(second=0, microsecond=0)
    for landing in (gap.end, asked + (gap.end - gap.start)):
        fire = next(between(schedule, landing, shift(landing, ONE_MINUTE)), None)
        if fire and asked in [time.replace(second=0) for time in schedule._intended(fire)]:
            return f"{skipped}; the fire moves to {landing:%H:%M}"
    return skipped


def _reason(schedule: Schedule, when: datetime) -> str:
    when = to_datetime(when, zone_of(schedule.tz))
    fires = cron_match(schedule, when)
    match schedule:
        case CronExpression():
            return reason_of_expression(schedule, when, fires)
        case At():
            return f"its one fire is at {format_time(schedule.time)}"
        case Interval():
            return _by_its_description(schedule, when, fires)
        case Recurrence():
            return reason_of_recurrence(schedule, when, fires)
        case EventCalendar():
            return _events(schedule, when, fires)
        case Union():
            return _union(schedule, when, fires)
        case Rolled():
            return _rolled(schedule, when, fires)
        case Shifted(base, by):
            was = shift(when, -by)
            return f"it is shifted from {format_time(was)}, and then {_reason(base, was)}"
        case Jittered():
            return _jittered(schedule, when, fires)
        case Derived(base) if not fires and (fire := _fire_in(base, when)):
            return _left_out(schedule, fire)
        case Derived(base):
            return _reason(base, when)
    verb = "yields" if fires else "does not yield"
    return f"{schedule} {verb} this time"


def _fire_in(schedule: Schedule, when: datetime) -> datetime | None:
    return next(between(schedule, when, shift(when, schedule._resolution)), None)


def _by_its_description(schedule: Schedule, when: datetime, fires: bool) -> str:
    text = f"it fires {describe(schedule)}"
    nearest = list(filter(None, [cron_floor(schedule, when), cron_ceil(schedule, when)]))
    if fires or not nearest:
        return text
    return f"{text}, as at {listing(map(format_time, nearest))}"


def _events(calendar: EventCalendar, when: datetime, fires: bool) -> str:
    end = instant(when) + calendar._resolution
    if fires:
        titles = calendar.titles_during(when, end, only_starts=True)
        return f"it is the start of {spoken_titles(titles) if titles else 'an event'}"
    following = cron_ceil(calendar, when)
    return f"no event starts then, and {_next_start(following)}"


def _next_start(start: datetime | None) -> str:
    return f"the next starts at {format_time(start)}" if start else "there is no later one"


def _union(schedule: Union, when: datetime, fires: bool) -> str:
    relevant = [part for part in schedule.parts if cron_match(part, when) == fires]
    clauses = [f'for "{describe(part)}", {_reason(part, when)}' for part in relevant[:_MOST_PARTS]]
    if len(relevant) > _MOST_PARTS:
        clauses.append(f"and likewise for {len(relevant) - _MOST_PARTS:,} more")
    return "; ".join(clauses) or "it is a union of no schedules"


def _jittered(schedule: Jittered, when: datetime, fires: bool) -> str:
    end = shift(when, ONE_SECOND if fires else ONE_MINUTE)
    near = between(schedule.base, shift(when, -schedule.within), end)
    if not near:
        return _reason(schedule.base, when)
    fire = near[-1]
    delayed = between(schedule, fire, shift(fire, schedule.within))[0]
    return f"the fire of {format_time(fire)} is delayed to {format_time(delayed)}"


def _left_out(schedule: Derived, fire: datetime) -> str:
    """Say why a combination drops a fire of its base."""
    tz = schedule.tz
    match schedule:
        case Masked():
            return _masked(schedule, fire)
        case ExceptOn(_, dates):
            return f"{fire.date()} is an excluded date{_holiday_name(dates, fire)}"
        case Every(_, n, since) | EveryPeriod(_, n, since) if _is_before(fire, since):
            return f"every({n}) only starts from {spoken_time(since, tz)}"
        case Every(_, n, since):
            counting = f"counting from {spoken_time(since, tz)}"
            return f"every({n}) keeps one fire in {n}, {counting}, and skips this one"
        case EveryPeriod(_, n, since, per):
            rule = f"it keeps {every_nth(n)} {per} from {spoken_time(since, tz)}"
            past = counted(schedule.periods_since_the_last_kept(fire), per)
            return f"{rule}, and this is {past} after one of those"
        case First(_, _, since) if _is_before(fire, since):
            return f"it only starts from {spoken_time(since, tz)}"
        case First(_, n, since):
            return f"it has had its {counted(n, 'fire')} since {spoken_time(since, tz)}"
        case During(_, start) if start and _is_before(fire, start):
            return f"it only starts from {spoken_time(start, tz)}"
        case During(_, _, end) if end:
            return f"it ends before {spoken_time(end, tz)}"
        case Nth(base, n, per):
            start = start_of(number_at(fire, per), per, fire.tzinfo)
            place = spoken_place(between(base, start, fire).count() + 1)
            return f"this is the {place} time in its {per}, and only the {spoken_place(n)} is kept"
    return f"{schedule.call()} leaves it out"


def _is_before(fire: datetime, anchor: datetime) -> bool:
    return instant(fire) < instant(in_zone_of(fire, anchor))


def _masked(schedule: Masked, fire: datetime) -> str:
    tz = schedule.tz or fire.tzinfo
    for mask in schedule.excluded:
        if schedule.mask_filter.mask_matches(as_mask(mask), fire, tz):
            if titles := titles_in(mask, fire, instant(fire) + ONE_SECOND):
                return f"it is excluded during {spoken_titles(titles)}"
            times = describe_mask(mask, Scope(tz, tz))
            return f"it is excluded by the subtracted schedule, which matches {times}"
    unmet = [
        mask
        for mask in schedule.required
        if not schedule.mask_filter.mask_matches(as_mask(mask), fire, tz)
    ]
    return f"it is kept {only(unmet, Scope(tz, tz))}"


def _holiday_name(dates: Calendar, when: datetime) -> str:
    name = holiday_name(dates, when.date())
    return f" ({name})" if name else ""


def _rolled(schedule: Rolled, when: datetime, fires: bool) -> str:
    business_day = f"the {schedule.to} business day"
    base_fires = cron_match(schedule.base, when)
    if base_fires and not fires:
        target = schedule.target(when.date())
        return f"{_day_off(schedule, when)}, so the fire is rolled to {business_day}, {target}"
    if fires and not base_fires:
        for fire in schedule.fires_near(when):
            landings = [instant(floor(new, schedule._resolution)) for new in schedule.moved(fire)]
            if instant(when) in landings:
                return f"{_day_off(schedule, fire)}, so its fire is rolled to this, {business_day}"
    return _reason(schedule.base, when)


def _day_off(schedule: Rolled, time: datetime) -> str:
    if time.date() in schedule.holidays:
        return f"{time.date()} is a holiday{_holiday_name(schedule.holidays, time)}"
    return f"{time.date()} is on a weekend"
