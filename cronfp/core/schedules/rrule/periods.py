"""Number the weeks, months and years, and find the days that a rule allows in each."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import date, timedelta

from cronfp.core.schedules.rrule.days import days_in_month, fits_the_year
from cronfp.core.schedules.rrule.parts import Frequency, Rule
from cronfp.core.schedules.search import Cost, count_work
from cronfp.core.times.days import ALL_MONTHS, Days, month_lengths, numbers_in
from cronfp.core.times.durations import ONE_DAY

LAST_DAY = date.max.toordinal()

PeriodDays = tuple[int, Sequence[timedelta]]
"""The `toordinal()` of a period's first day, and the distance from there to each allowed day."""


class Periods(ABC):
    """One way to divide the calendar."""

    in_400_years: int
    """After so many, the calendar repeats."""

    def __init__(self, rule: Rule, days: Days) -> None:
        self._rule = rule
        self._days = days

    @abstractmethod
    def number_of(self, day: date) -> int:
        """Return the number of the period that holds a day."""

    @abstractmethod
    def days_in(self, number: int) -> PeriodDays:
        """Return the days of a period that the rule's BY parts allow."""


class Weeks(Periods):
    """Weeks that start on the rule's `WKST`."""

    in_400_years = 20_871

    def __init__(self, rule: Rule, days: Days) -> None:
        super().__init__(rule, days)
        into_the_week = ((weekday - rule.wkst.day) % 7 for weekday in numbers_in(days.dow))
        self._distances = [days * ONE_DAY for days in sorted(into_the_week)]

    def number_of(self, day: date) -> int:
        return (day.toordinal() - self._rule.wkst.day) // 7

    def days_in(self, number: int) -> PeriodDays:
        first = 7 * number + self._rule.wkst.day
        if self._days.month == ALL_MONTHS and 1 <= first <= LAST_DAY - 6:
            return first, self._distances
        return first, [each for each in self._distances if self._allows(first + each.days)]

    def _allows(self, ordinal: int) -> bool:
        return 1 <= ordinal <= LAST_DAY and date.fromordinal(ordinal).month in self._days.month


class Months(Periods):
    """Months, numbered from the year 0."""

    in_400_years = 4800

    def number_of(self, day: date) -> int:
        return 12 * day.year + day.month - 1

    def days_in(self, number: int) -> PeriodDays:
        first = date(number // 12, number % 12 + 1, 1)
        if first.month not in self._days.month:
            return first.toordinal(), ()
        return first.toordinal(), days_in_month(self._rule, self._days, first)


class Years(Periods):
    """Years. The days are cached by first weekday, and by the lengths of three successive years."""

    in_400_years = 400

    def __init__(self, rule: Rule, days: Days) -> None:
        super().__init__(rule, days)
        self._known: dict[object, Sequence[timedelta]] = {}

    def number_of(self, day: date) -> int:
        return day.year

    def days_in(self, number: int) -> PeriodDays:
        new_year = date(number, 1, 1)
        februaries = [month_lengths(year)[2] for year in (number - 1, number, number + 1)]
        kind = new_year.weekday(), *februaries
        if kind not in self._known:
            self._known[kind] = [day - new_year for day in self._allowed(number)]
        return new_year.toordinal(), self._known[kind]

    def _allowed(self, year: int) -> list[date]:
        firsts = (date(year, month, 1) for month in self._days.month)
        count_work(366 * Cost.DAY_OF_A_RULE * (1 + len(self._rule.byday) / 20))
        days = {
            first + each
            for first in firsts
            for each in days_in_month(self._rule, self._days, first)
        }
        return [day for day in sorted(days) if fits_the_year(self._rule, day)]


def periods_of(rule: Rule, days: Days) -> Periods:
    """Return the periods to expand a rule by. A daily or shorter rule uses months or years."""
    if rule.freq == Frequency.WEEKLY:
        return Weeks(rule, days)
    if rule.freq == Frequency.YEARLY or rule.byyearday:
        return Years(rule, days)
    return Months(rule, days)
