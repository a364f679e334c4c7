"""`convert`, which writes a schedule as the fewest texts of another dialect."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta, tzinfo

from toolz import groupby, unique

from cronfp.core.algebra.combination import (
    Derived,
    expressions_and_masks_in,
    expressions_in,
    has_operator,
    nodes,
)
from cronfp.core.algebra.union import parts_of, union
from cronfp.core.convert.expressions import ExpressionWriter, cannot_say
from cronfp.core.convert.zones import COMING_YEARS, distance
from cronfp.core.cron.dialect import Dialect
from cronfp.core.cron.dialects import AnyDialect, dialect_of
from cronfp.core.english.words import counted
from cronfp.core.errors import CronError, quote
from cronfp.core.fields import YEAR
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.parse import as_schedule, cron_parse
from cronfp.core.schedules.queries import between
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.simple import At, Interval
from cronfp.core.times.durations import ONE_DAY, ONE_HOUR, ONE_MINUTE, duration_text
from cronfp.core.times.instants import to_datetime
from cronfp.core.times.zones import Zone, identity, zone_name, zone_of

_UNITS_OF_A_RATE = {"day": ONE_DAY, "hour": ONE_HOUR, "minute": ONE_MINUTE}


def convert(schedule: Schedule | str, to: AnyDialect, *, tz: Zone | None = None) -> list[str]:
    """Write a schedule in another dialect. It never approximates.

    Args:
        schedule: A schedule, or its text.
        to: The dialect. Where its text has no place for a zone, the caller keeps the zone.
        tz: Write the same instants in this zone, which must keep its distance from the schedule's.

    Returns:
        The fewest texts that have the same wall times between them. Two may share a time, as the
        first pair below do on a Monday the 1st.

    Raises:
        CronError: The dialect can't express the schedule exactly.

    >>> convert("0 9 1 * mon", "quartz")
    ['0 0 9 ? * MON', '0 0 9 1 * ?']
    >>> convert("30 17 * * fri#3", "systemd")
    ['Fri *-*-15..21 17:30:00']
    >>> convert("CRON_TZ=Asia/Tokyo 15 6 * * mon", "github", tz="UTC")
    ['15 21 * * SUN']
    """
    dialect = dialect_of(to)
    target = zone_of(tz)
    by_zone = groupby(lambda part: identity(zone_of(part.tz)), parts_of(as_schedule(schedule)))
    if not by_zone:
        raise CronError("the schedule never fires, so there is nothing to write")
    if len(by_zone) > 1 and dialect.abilities.zones == "none" and target is None:
        raise CronError(
            f"{dialect.name} can't say schedules of several zones at once",
            remedy="convert each by itself, or all to one zone with tz=",
            cli_remedy="convert each by itself, or all to one zone with --to-tz",
        )
    texts = (text for parts in by_zone.values() for text in _in_one_zone(parts, dialect, target))
    return list(unique(texts))


def _in_one_zone(parts: Sequence[Schedule], dialect: Dialect, target: tzinfo | None) -> list[str]:
    source = zone_of(parts[0].tz)
    zone = _zone_to_write(target or source, dialect)
    texts = []
    one_offs = []
    made_of_fields = []
    for part in parts:
        if isinstance(part, Interval):
            texts.append(_interval(part, dialect, zone))
        elif target and not source:
            raise CronError(
                f"the schedule has no zone to convert to {target} from",
                remedy="say which it is in, with its own tz=",
                cli_remedy="say which it is in, with its own --tz",
            )
        elif isinstance(part, At):
            one_offs.append(to_datetime(part.time, target))
        else:
            _check_is_only_fields(part, dialect, source)
            made_of_fields.append(part)
    if "at" in dialect.abilities.forms:
        texts += (
            f"at({_checked(time, dialect).replace(tzinfo=None).isoformat()})" for time in one_offs
        )
    elif target:
        texts += _expressions([_as_expression(time, dialect) for time in one_offs], dialect, zone)
    else:
        made_of_fields += (_as_expression(time, dialect) for time in one_offs)
    return texts + _expressions(made_of_fields, dialect, zone, target)


def _expressions(
    parts: Sequence[Schedule], dialect: Dialect, zone: tzinfo | None, target: tzinfo | None = None
) -> list[str]:
    texts = []
    for years, some in groupby(lambda part: _years(part, dialect), parts).items():
        writer = ExpressionWriter(some, years, dialect, zone)
        if target and (source := some[0].tz):
            writer = replace(writer, ahead=distance(source, target, years or COMING_YEARS))
            _check_stays_in_its_years(union(*some), years or (), writer.ahead, dialect)
        texts += writer.fewest_texts()
    return texts


def _check_stays_in_its_years(
    schedule: Schedule, years: Sequence[int], ahead: timedelta, dialect: Dialect
) -> None:
    """Raise if a change of zone moves a fire across New Year, as the year field is kept."""
    zoneless = schedule._without_zone() or schedule
    for year in years:
        for new_year in (datetime(year, 1, 1), datetime(year + 1, 1, 1)):
            if between(zoneless, *sorted([new_year - ahead, new_year])):
                raise cannot_say(dialect, "years, as in the other zone a fire is in another")


def _zone_to_write(tz: tzinfo | None, dialect: Dialect) -> tzinfo | None:
    if tz is None or dialect.abilities.zones == "none":
        return None
    name = zone_name(tz)
    if name is None or (dialect.abilities.zones == "named" and name.startswith(("+", "-"))):
        remedy = "give the schedule a zone with a name, such as UTC"
        raise cannot_say(dialect, f"the zone {tz}", remedy)
    return tz


def _interval(interval: Interval, dialect: Dialect, zone: tzinfo | None) -> str:
    forms = dialect.abilities.forms
    if "@every" not in forms and "rate" not in forms:
        remedy = "write a step such as */5, which starts again each hour"
        raise cannot_say(dialect, "an interval of real time", remedy)
    if interval.since:
        remedy = "leave out since, and set that beside it"
        raise cannot_say(dialect, "the time from which an interval counts", remedy)
    if "@every" in forms:
        hours, rest = divmod(interval.length, ONE_HOUR)
        hours_text = f"{hours}h" if hours else ""
        rest_text = duration_text(rest) if rest else ""
        return dialect.layout.join(["@every", hours_text + rest_text], zone)
    for unit, size in _UNITS_OF_A_RATE.items():
        number, rest = divmod(interval.length, size)
        if not rest:
            return f"rate({counted(number, unit).replace(',', '')})"
    raise cannot_say(dialect, "an interval with seconds")


def _checked(time: datetime, dialect: Dialect) -> datetime:
    if time.microsecond:
        raise cannot_say(dialect, f"the time {time.isoformat()}")
    return time


def _as_expression(time: datetime, dialect: Dialect) -> CronExpression:
    if not YEAR.low <= time.year <= YEAR.high:
        raise cannot_say(dialect, f"the time {time.isoformat()}")
    return cron_parse(f"{_checked(time, dialect):%S %M %H %d %m ? %Y}", dialect="quartz")


def _check_is_only_fields(schedule: Schedule, dialect: Dialect, tz: tzinfo | None) -> None:
    for node in nodes(schedule):
        if not (isinstance(node, CronExpression) or has_operator(node)):
            what = f".{node.call()}" if isinstance(node, Derived) else quote(node)
            raise cannot_say(dialect, what)
        if node.tz and identity(zone_of(node.tz)) != identity(tz):
            raise cannot_say(dialect, "a mask in another zone")


def _years(schedule: Schedule, dialect: Dialect) -> tuple[int, ...] | None:
    """Return the year field that all of a schedule's expressions share."""
    own = {cron.year for cron in expressions_in(schedule)}
    limited = {cron.year for cron in expressions_and_masks_in(schedule) if cron.year}
    if len(own) > 1 or not own.issuperset(limited):
        raise cannot_say(dialect, "a mask for some years only")
    years = own.pop()
    if years and not dialect.has_years:
        raise cannot_say(dialect, "years", "of the dialects, quartz, aws and systemd have them")
    return years
