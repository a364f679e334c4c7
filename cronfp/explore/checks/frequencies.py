"""Lint attempts at "every other week" or "every day" that don't quite mean that."""

from collections.abc import Iterator
from datetime import datetime, tzinfo
from math import gcd

from cronfp.core.algebra.picking import Every
from cronfp.core.dags.findings import Finding
from cronfp.core.english.words import every_nth
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.lookups import cron_ceil
from cronfp.core.schedules.parse import cron_parse
from cronfp.core.schedules.simple import Interval
from cronfp.core.times.clock_changes import STANDING_YEARS, hours_that_change
from cronfp.core.times.days import ALL_DATES, ALL_WEEKDAYS, rules_in
from cronfp.core.times.durations import ONE_DAY
from cronfp.core.times.instants import EPOCH, to_datetime
from cronfp.core.times.periods import Period
from cronfp.explore.checks.advice import Medium, how_to_get

_MOST_IN_A_LIST = 4
"""With more days or times than this, an expression is a frequency, and thinning it makes sense."""


def counts_fires(every: Every, medium: Medium) -> Iterator[Finding]:
    """Find an `every` that counts fires where whole weeks, months or days were probably meant."""
    if not isinstance(every.base, CronExpression) or every.n == 1:
        return
    per, count = _cycle(every.base)
    is_a_list = 1 < count <= _MOST_IN_A_LIST
    drops_some_for_good = count < 7 and gcd(count, every.n) > 1
    if is_a_list or drops_some_for_good:
        meant = every.base.every(every.n, every.since, per)
        yield Finding(
            "every-fire",
            f"every({every.n}) counts fires, not {per}s, and there are several in a {per}.",
            f"For all of them {every_nth(every.n)} {per}, {how_to_get(meant, medium)}.",
        )


def _cycle(cron: CronExpression) -> tuple[Period, int]:
    """Return an expression's period, and how many days or times it names in that."""
    if cron.dom != ALL_DATES:
        return "month", _count_of_days(len(cron.dom), cron)
    if rules_in(cron.dow):
        return "month", _count_of_days(len(cron.dow), cron)
    if cron.dow != ALL_WEEKDAYS:
        return "week", _count_of_days(len(cron.dow), cron)
    is_a_frequency = not cron._values.is_fixed_time
    return "day", 1 if is_a_frequency else cron._times_a_day


def _count_of_days(days: int, cron: CronExpression) -> int:
    """Return how many days or times are named. A day with very many fires counts as one."""
    if cron._times_a_day > _MOST_IN_A_LIST:
        return 1
    return days if days > 1 else cron._times_a_day


def drifts(interval: Interval, tz: tzinfo | None, medium: Medium) -> Iterator[Finding]:
    """Find an interval of whole days in a zone whose days are not all 24 hours long."""
    days, rest = divmod(interval.length, ONE_DAY)
    if rest or tz is None or not hours_that_change(tz):
        return
    if interval.since is None:
        first = cron_ceil(interval, datetime(STANDING_YEARS[0], 1, 1, tzinfo=tz)) or EPOCH
        since = to_datetime(EPOCH, tz).date()
    else:
        first = interval.since if interval.since.tzinfo is None else to_datetime(interval.since, tz)
        since = first.date()
    daily = cron_parse(f"{first.minute} {first.hour} * * *", tz=interval.tz)
    meant = daily if days == 1 else daily.every(days, since, per="day")
    yield Finding(
        "interval-drift",
        f"It counts real time, so its time of day moves when the clocks change in {tz}.",
        f"To keep the time of day, {how_to_get(meant, medium)}.",
    )
