"""Nudge an expression: move all its fires by some minutes, if that changes nothing else."""

from datetime import MAXYEAR, datetime, timedelta, tzinfo

from cronfp.core.convert.writing import numbers_text
from cronfp.core.fields import HOUR, MINUTE
from cronfp.core.schedules.batches import microseconds
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.parse import cron_parse
from cronfp.core.schedules.queries import between
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.times.clock_changes import changes_in, midnight_of
from cronfp.core.times.durations import MICROSECOND, ONE_DAY, ONE_MINUTE
from cronfp.core.times.instants import instant, to_datetime
from cronfp.explore.checks.lint import lint
from cronfp.explore.fleet.minutes import MINUTES_A_DAY


class Nudger:
    """Validates nudges for one window. Most are never chosen, so each is only checked on demand."""

    def __init__(self, start: datetime, end: datetime, within: timedelta) -> None:
        self._start = start
        self._end = end
        self._within = within
        self.reach = min(within // ONE_MINUTE, MINUTES_A_DAY)
        """The largest nudge, in minutes."""

        self._checked: dict[tuple[object, ...], CronExpression | None] = {}

    def options(self, schedule: Schedule) -> list[int]:
        """Return the nudges that keep every fire within its day, smallest first."""
        if not isinstance(schedule, CronExpression):
            return [0]
        room_before = 60 * schedule.hour[0] + schedule.minute[0]
        room_after = MINUTES_A_DAY - 1 - (60 * schedule.hour[-1] + schedule.minute[-1])
        nudges = range(-min(self.reach, room_before), min(self.reach, room_after) + 1)
        return sorted(nudges, key=lambda nudge: (abs(nudge), -nudge))

    def nudged(self, old: Schedule, nudge: int) -> Schedule | None:
        """Return the nudged schedule, or None if it would lose a run or gain a finding."""
        if nudge == 0:
            return old
        assert isinstance(old, CronExpression)
        key = old.text, old.dialect, old.dst, old.tz, nudge
        if key not in self._checked:
            new = _moved(old, nudge)
            self._checked[key] = new if new and self._is_as_good(old, new) else None
        return self._checked[key]

    def _is_as_good(self, old: CronExpression, new: CronExpression) -> bool:
        tz = old.tz or self._start.tzinfo
        return (
            self._count_at_the_ends(new, tz) == self._count_at_the_ends(old, tz)
            and all(self._keeps_pace(old, new, days) for days in self._doubtful_days(tz))
            and self._codes(new) <= self._codes(old)
        )

    def _codes(self, expression: CronExpression) -> set[str]:
        findings = lint(expression, tz=self._start.tzinfo, now=self._start)
        return {finding.code for finding in findings}

    def _count_at_the_ends(self, expression: CronExpression, tz: tzinfo | None) -> int:
        """Count its fires on the window's first and last days.

        A whole day's count never changes.
        """
        start = to_datetime(self._start, tz)
        end = to_datetime(self._end, tz)
        first_ends = midnight_of(start) + ONE_DAY
        last_begins = midnight_of(end)
        if first_ends >= last_begins:
            return between(expression, start, end).count()
        on_the_first = between(expression, start, first_ends).count()
        return on_the_first + between(expression, last_begins, end).count()

    def _doubtful_days(self, tz: tzinfo | None) -> list[SearchRange]:
        """Return the ranges to check: the window's first days, and each clock change."""
        start = self._start
        ranges = [SearchRange.over(start, min(instant(self._end), instant(start) + 2 * ONE_DAY))]
        if tz is not None:
            for year in range(start.year, min(self._end.year + 2, MAXYEAR)):
                for change in changes_in(tz, year):
                    night = midnight_of(change.start)
                    ranges.append(SearchRange.over(night - ONE_DAY, instant(night + 2 * ONE_DAY)))
        return ranges

    def _keeps_pace(
        self, old: CronExpression, new: CronExpression, search_range: SearchRange
    ) -> bool:
        before = _instants(old, search_range)
        after = _instants(new, search_range)
        if len(before) != len(after):
            return False
        furthest = self._within // MICROSECOND
        return all(abs(was - now) <= furthest for was, now in zip(before, after, strict=True))


def _instants(expression: CronExpression, search_range: SearchRange) -> list[int]:
    return [at for batch in expression._batches(search_range) for at in microseconds(batch)]


def _moved(old: CronExpression, nudge: int) -> CronExpression | None:
    """Move an expression's times.

    Return None unless the result is still a set of hours by minutes.
    """
    times = [divmod(60 * hour + minute + nudge, 60) for hour in old.hour for minute in old.minute]
    hours = tuple(sorted({hour for hour, _ in times}))
    minutes = tuple(sorted({minute for _, minute in times}))
    if len(hours) * len(minutes) != len(times):
        return None
    notation = old._grammar.notation
    changes = {}
    if hours != old.hour:
        changes[HOUR.name] = numbers_text(hours, HOUR, notation, may_star=False)
    if minutes != old.minute:
        changes[MINUTE.name] = numbers_text(minutes, MINUTE, notation, may_star=False)
    return cron_parse(old._rewritten(changes), tz=old.tz, dialect=old.dialect, dst=old.dst)
