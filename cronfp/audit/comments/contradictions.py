"""Decide whether a comment's statement certainly contradicts a cron expression.

The comment may be in another zone, so only what a zone can't change is compared: how often the
expression fires, and its days, give or take one. Times of day are compared only if both zones are
known to be the same.
"""

from collections.abc import Sequence
from datetime import date
from functools import lru_cache
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from cronfp.core.phrases.parts import DAY_KEYS, Parts
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.times.days import WEEKEND, Days, rules_in
from cronfp.core.times.units import DAY, HOUR, MINUTE
from cronfp.core.times.zones import identity

_TWO_YEARS = range(date(2027, 1, 1).toordinal(), date(2029, 1, 1).toordinal())
_DAYS_IN = {"week": 7, "month": 30.4, "year": 365}
_ROUGHLY = 1.3
"""Two rates that differ by less than this factor may both be called the same."""
_TOLERANCE = HOUR
"""Two times of day that are closer than this agree. People add minutes to spread the load."""
_WORKING_WEEKS = [{1, 2, 3, 4, 5}, {0, 1, 2, 3, 4}, {2, 3, 4, 5, 6}]
"""People call these "daily". The last two are Monday to Friday in another zone."""


class Comparison(NamedTuple):
    """A statement, and the expression that it stands beside."""

    parts: Parts
    meant: CronExpression | None
    """The expression that the statement describes, if there is one."""
    actual: CronExpression
    may_cover_more: bool
    """Whether the comment may also be about the next schedule, and so name more fires."""

    def is_a_contradiction(self) -> bool:
        """Return whether the statement can't be true of the expression."""
        is_comparable = self.actual._days.ever and self.actual.year is None
        return is_comparable and (
            self._wrong_frequency()
            or self._wrong_count()
            or self._wrong_times()
            or self._wrong_days()
            or self._wrong_period()
        )

    def _differs(self, said: float, done: float) -> bool:
        """Return whether two rates of firing are clearly different."""
        return done > said * _ROUGHLY or (done * _ROUGHLY < said and not self.may_cover_more)

    def _wrong_frequency(self) -> bool:
        if "frequency" not in self.parts:
            return False
        said = self.parts["frequency"].seconds
        gaps = _gaps(_times(self.actual))
        # A job can fire more often than cron does, by looping or sleeping.
        if not MINUTE <= said <= DAY or said in gaps:
            return False
        return self._differs(1 / said, 1 / median(gaps))

    def _wrong_count(self) -> bool:
        count, per = self.parts.get("times_per_period", (0, ""))
        done = {
            "day": len(_without_dst_pairs(_times(self.actual))),
            "hour": len(self.actual.minute),
        }
        return per in done and self._differs(count, done[per])

    def _wrong_times(self) -> bool:
        if self.meant is None or "times" not in self.parts or "frequency" in self.parts:
            return False
        said = _times(self.meant)
        done = _times(self.actual)
        if len(said) != len(done):
            names_them_all = "every_day" in self.parts or "stride" in self.parts
            is_compared = names_them_all or len(done) < len(said) or len(done) >= 4 * len(said)
            is_doubled = len(_without_dst_pairs(done)) == len(said)
            return is_compared and not is_doubled and self._differs(len(said), len(done))
        shifts = [0] if self._is_in_one_zone else [time - said[0] for time in done]
        return not any(_are_near([time + shift for time in said], done) for shift in shifts)

    @property
    def _is_in_one_zone(self) -> bool:
        """Return whether the comment names the zone that the file certainly runs in."""
        is_known = self.actual._values.zone or self.actual.dialect in ("github", "aws")
        named = self.parts.get("zone")
        return bool(is_known and named) and identity(named) == identity(self.actual.tz)

    def _wrong_days(self) -> bool:
        _, per = self.parts.get("numbered_days", ((), "month"))
        has_certain_months = per == "month" and self.parts.get("stride", (1,))[0] == 1
        if self.meant is None or not (self.parts.keys() & DAY_KEYS and has_certain_months):
            return False
        said = _day_numbers(self.meant._days)
        done = _day_numbers(self.actual._days)
        shifts = [0] if self._is_in_one_zone else [0, -1, 1]
        return not any(self._days_agree(said, done, shift) for shift in shifts)

    def _days_agree(self, said: set[int], done: set[int], shift: int) -> bool:
        assert self.meant
        moved = {day + shift for day in said}
        inner = set(_TWO_YEARS[1:-1])
        has_rules = rules_in(self.meant.dom) or rules_in(self.meant.dow)
        job_checks_the_date = has_rules or self._is_at_month_end
        if job_checks_the_date and not self.actual._days.either and moved & inner <= done:
            return True  # cron lacks "the last day", so people fire on more days and check the date
        allowed = moved | said if self.actual._times_a_day > 1 else moved
        if not done & inner <= allowed:
            return False
        if "dates" in self.parts or "numbered_days" in self.parts:
            is_monthly = (
                "dates" not in self.parts or "every_day" in self.parts or "stride" in self.parts
            )
            return not (is_monthly and self._differs(len(said), len(done)))
        if self.may_cover_more or self.meant.dow == WEEKEND:  # "every weekend" may be one day
            return True
        return {day % 7 for day in moved} <= {day % 7 for day in done}

    @property
    def _is_at_month_end(self) -> bool:
        return set(self.actual.dom) <= {28, 29, 30, 31}

    def _wrong_period(self) -> bool:
        """Check "daily", "weekly" and the like, where the comment names no days."""
        if self.parts.keys() & {*DAY_KEYS, "months", "years", "steps"}:
            return False
        done = _day_numbers(self.actual._days)
        count, counted_per = self.parts.get("times_per_period", (1, ""))
        n, per = self.parts.get("stride", (1, counted_per))
        if per in _DAYS_IN:
            job_checks_the_date = n > 1 and per == "week"  # cron lacks "every other week"
            is_every_minute = len(self.actual.minute) == 60 and "frequency" not in self.parts
            rate = count / (n * _DAYS_IN[per])
            is_month_end = per == "month" and self._is_at_month_end
            is_off = self._differs(rate, len(done) / len(_TWO_YEARS))
            return is_every_minute or (is_off and not (job_checks_the_date or is_month_end))
        is_daily = "every_day" in self.parts or (n, per) == (1, "day")
        weekdays = {day % 7 for day in done}
        is_all_week = weekdays in _WORKING_WEEKS or (len(weekdays), len(self.actual.dom)) == (7, 31)
        return is_daily and not (is_all_week or self.may_cover_more)


def _times(cron: CronExpression) -> list[int]:
    """Return the times of day, in seconds, without the seconds of any one minute."""
    return [hour * HOUR + minute * MINUTE for hour in cron.hour for minute in cron.minute]


def _gaps(times: Sequence[int]) -> list[int]:
    return [later - earlier for earlier, later in pairwise([*times, times[0] + DAY])]


def _without_dst_pairs(times: Sequence[int]) -> list[int]:
    """Count `13,14` as one time. People fire at both in UTC, to cover summer and winter time."""
    has_pairs = len(times) <= 4 and _gaps(times).count(HOUR) * 2 == len(times)
    return list(times[::2] if has_pairs else times)


def _are_near(said: Sequence[int], done: Sequence[int]) -> bool:
    def distance(one: int, other: int) -> int:
        return min((one - other) % DAY, (other - one) % DAY)

    return all(any(distance(one, other) < _TOLERANCE for other in done) for one in said)


@lru_cache(maxsize=256)
def _day_numbers(days: Days) -> set[int]:
    """Return the ordinal of each day of two years that matches. Modulo 7, Sunday is 0."""
    return {number for number in _TWO_YEARS if date.fromordinal(number) in days}
