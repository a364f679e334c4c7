"""Write times and days as a cron expression, in the plainest dialect that has them."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import tzinfo
from typing import Any, NamedTuple

from cronfp.core.convert.writing import TimesOfDay, written
from cronfp.core.cron.dialect import Dst
from cronfp.core.cron.dialects import DialectName, dialect_of
from cronfp.core.errors import CronError
from cronfp.core.phrases.meaning.times import ALL_HOURS
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.parse import cron_parse
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.search import Cost, count_work
from cronfp.core.times.clock_changes import hours_that_change
from cronfp.core.times.days import ALL_DATES, ALL_MONTHS, ALL_WEEKDAYS, Days, rules_in
from cronfp.core.times.durations import ONE_SECOND

_WITHOUT_SECONDS: tuple[DialectName, ...] = ("dagu", "vixie", "aws")
_WITH_SECONDS: tuple[DialectName, ...] = ("seconds", "spring", "quartz", "systemd")
_ALL_DAY = TimesOfDay((0,), tuple(range(60)), ALL_HOURS)


class Writer(NamedTuple):
    """The settings that all the expressions of one clause share."""

    tz: tzinfo | None
    are_fixed: bool
    dst: Dst = "once"
    is_mask: bool = False
    """A mask matches for a whole minute, so it must not be given a dialect with seconds."""
    to_the_second: bool = False

    def schedule(self, times: TimesOfDay, days: Days) -> Schedule:
        """Return one expression or, if no dialect has these days, an expression with masks."""
        if expression := self.expression(times, days):
            return expression
        masks = Writer(None, are_fixed=False, is_mask=True)
        any_day = Days(ALL_DATES, ALL_MONTHS, ALL_WEEKDAYS, either=False)
        if days.year and days.key != replace(any_day, year=days.year).key:
            years = masks.schedule(_ALL_DAY, replace(any_day, year=days.year))
            return self.schedule(times, replace(days, year=None)) & years
        if not days.either and days.dow != ALL_WEEKDAYS and days.dom != ALL_DATES:
            weekdays = masks.schedule(_ALL_DAY, replace(any_day, dow=days.dow))
            return self.schedule(times, replace(days, dow=ALL_WEEKDAYS)) & weekdays
        raise CronError("no cron expression has these days", remedy="name them in another way")

    def expression(self, times: TimesOfDay, days: Days) -> CronExpression | None:
        """Return one expression, or None if no dialect has it."""
        for name in self._dialects(times):
            count_work(Cost.EXPRESSION_FROM_ENGLISH)
            if text := written(times, days, dialect_of(name), is_fixed=self._has_no_star(times)):
                expression = cron_parse(text, tz=self.tz, dialect=name, dst=self.dst)
                if expression._clock_rule == "once" and not self.are_fixed:
                    return replace(expression, dst="both")
                return expression
        return None

    def _has_no_star(self, times: TimesOfDay) -> bool:
        return self.are_fixed and times.hour != ALL_HOURS

    def _dialects(self, times: TimesOfDay) -> Sequence[DialectName]:
        if times.second != (0,) or self.to_the_second:
            return _WITH_SECONDS
        return _WITHOUT_SECONDS if self.is_mask else (*_WITHOUT_SECONDS, *_WITH_SECONDS)


def narrowed(base: Schedule, mask: Schedule, keeps: bool, is_mask: bool) -> CronExpression | None:
    """Return `base & mask`, or `base - mask`, as one expression. Return None if it isn't one.

    It is one if the mask matches all of the base's values but for those of a single field.
    """
    if not (isinstance(base, CronExpression) and isinstance(mask, CronExpression)):
        return None
    if not _only_fields_decide(base, mask):
        return None
    fields = _fields(base)
    differing = [name for name, values in _fields(mask).items() if set(fields[name]) - set(values)]
    if len(differing) != 1:
        return None
    [name] = differing
    if name in ("minute", "hour") and base._clock_rule == "once":
        return None  # a fire that a clock change moves would not be masked at its new time
    if name in ("dom", "dow") and not _may_narrow(base._days, name):
        return None
    fields[name] = tuple(each for each in fields[name] if (each in _fields(mask)[name]) == keeps)
    if not fields[name]:
        return None
    times = TimesOfDay(base.second, fields["minute"], fields["hour"])
    days = replace(base._days, dom=fields["dom"], month=fields["month"], dow=fields["dow"])
    is_to_the_second = base._resolution == ONE_SECOND
    writer = Writer(base.tz, base._clock_rule == "once", base.dst, is_mask, is_to_the_second)
    return writer.expression(times, days)


def _may_narrow(days: Days, name: str) -> bool:
    """Return whether one day field has only numbers, and the other allows every day."""
    if name == "dom":
        return days.dow == ALL_WEEKDAYS and not (days.either or rules_in(days.dom))
    return days.dom == ALL_DATES and not (days.either or rules_in(days.dow))


def _fields(cron: CronExpression) -> dict[str, tuple[Any, ...]]:
    return {name: getattr(cron, name) for name in ("minute", "hour", "dom", "month", "dow")}


def _only_fields_decide(base: CronExpression, mask: CronExpression) -> bool:
    """Return whether a mask matches exactly the fires whose values its own fields list."""
    has_plain_days = not (
        mask._days.either or mask.year or rules_in(mask.dom) or rules_in(mask.dow)
    )
    is_plain = has_plain_days and mask._clock_rule == "both" and mask._resolution != ONE_SECOND
    may_move_past_midnight = base.tz and 23 in base.hour and 23 in hours_that_change(base.tz)
    return is_plain and mask.tz in (None, base.tz) and not may_move_past_midnight
