"""Write a schedule that is made only of cron fields, splitting it up anew if that is shorter."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta, tzinfo
from functools import cached_property

from toolz import concat

from cronfp.core.algebra.combination import expressions_in, pattern_of
from cronfp.core.algebra.patterns import Pattern, by_time_of_day, cells_of
from cronfp.core.algebra.union import union
from cronfp.core.convert.covering import cover_days, cover_times
from cronfp.core.convert.writing import TimesOfDay, written
from cronfp.core.convert.zones import moved
from cronfp.core.cron.dialect import Dialect
from cronfp.core.english.days import describe_days
from cronfp.core.errors import CronError
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.days import Days

Texts = list[str] | None
"""None if the dialect has no way to say it."""


def cannot_say(dialect: Dialect, what: str, remedy: str | None = None) -> CronError:
    """Return the error for something that a dialect can't express."""
    return CronError(f"{dialect.name} can't say {what}", remedy=remedy)


@dataclass(frozen=True)
class ExpressionWriter:
    """Writes some parts of a union, which share their years and their zone."""

    parts: Sequence[Schedule]
    years: tuple[int, ...] | None
    dialect: Dialect
    zone: tzinfo | None
    ahead: timedelta = timedelta(0)
    """How far the clocks that the texts are for are ahead of the parts' own."""

    def fewest_texts(self) -> list[str]:
        """Return the fewest texts. In a tie, prefer those closest to the original."""
        apart = _all_of(map(self._alone, self.parts))
        if apart and len(apart) == 1:
            return apart
        whole = self._pattern(union(*self.parts))
        choices = [apart, self._cut_up(whole.items()), self._cut_up(by_time_of_day(whole))]
        possible = [texts for texts in choices if texts is not None]
        if not possible:
            raise self._why_not()
        if not all(possible):
            raise CronError("the schedule never fires, so there is nothing to write")
        return min(possible, key=len)

    def _alone(self, part: Schedule) -> Texts:
        if isinstance(part, CronExpression) and self._can_stand(part):
            texts = self._write(TimesOfDay(part.second, part.minute, part.hour), part._days)
            if texts:
                return texts
        return self._cut_up(self._pattern(part).items())

    def _can_stand(self, cron: CronExpression) -> bool:
        """Return whether an expression's values may be written unchanged in the dialect."""
        is_its_own = cron._grammar is self.dialect
        return not self.ahead and (is_its_own or not self.dialect.abilities.misreads(cron._days))

    def _pattern(self, schedule: Schedule) -> Pattern:
        any_year = self.years[0] if self.years else 1
        pattern = pattern_of(schedule, any_year) or {}
        if not self.ahead:
            return pattern
        new = moved(pattern, self.ahead)
        if new is None:
            remedy = "pick a time that is on the same day in both"
            raise cannot_say(self.dialect, "the days that this has in the other zone", remedy)
        return new

    def _cut_up(self, pieces: Iterable[tuple[int, int]]) -> Texts:
        return _all_of(self._cover(seconds, cells) for seconds, cells in pieces)

    def _cover(self, seconds: int, cells: int) -> Texts:
        all_days = cover_days(cells, self.dialect)
        if all_days is None:
            return None
        all_times = cover_times(seconds)
        return _all_of(self._write(times, days) for times in all_times for days in all_days)

    def _write(self, times: TimesOfDay, days: Days) -> Texts:
        is_fixed = self._keeps_fixed_times and len(times.hour) < 24
        text = written(times, replace(days, year=self.years), self.dialect, self.zone, is_fixed)
        return [text] if text else None

    @cached_property
    def _expressions(self) -> list[CronExpression]:
        return list(concat(map(expressions_in, self.parts)))

    @cached_property
    def _keeps_fixed_times(self) -> bool:
        rules = {self.dialect.dst, *(cron._clock_rule for cron in self._expressions)}
        return rules == {"once"}

    def _why_not(self) -> CronError:
        dialect = self.dialect
        if not dialect.has_seconds and any(cron.second != (0,) for cron in self._expressions):
            remedy = "of the dialects, seconds, quartz, spring and systemd have them"
            return cannot_say(dialect, "seconds", remedy)
        remedy = "run it on more days, and let the job check the date"
        for cron in self._expressions:
            if cover_days(cells_of(cron._days), dialect) is None:
                days = describe_days(cron._days).lstrip(", ")
                return cannot_say(dialect, f'"{days}"', remedy)
        return cannot_say(dialect, "the days or times that this leaves", remedy)


def _all_of(pieces: Iterable[Texts]) -> Texts:
    found: list[str] = []
    for texts in pieces:
        if texts is None:
            return None
        found += texts
    return found
