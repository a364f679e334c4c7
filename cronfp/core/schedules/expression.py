"""`CronExpression`, the parsed form of a cron expression."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo

from cronfp.core.cron.dialect import Dialect, Dst
from cronfp.core.cron.dialects import DEFAULT_DIALECT, AnyDialect, dialect_of
from cronfp.core.cron.grammar import Values
from cronfp.core.fields import Field
from cronfp.core.schedules.batches import Batch
from cronfp.core.schedules.schedule import BuiltIn
from cronfp.core.schedules.search import Search
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.schedules.walk import facts_of_day, times_of_day, walk
from cronfp.core.times.clock_changes import change_touching, gap_ending_at
from cronfp.core.times.days import Days, Value
from cronfp.core.times.directions import Direction
from cronfp.core.times.durations import ONE_MINUTE, ONE_SECOND
from cronfp.core.times.zones import identity, zone_argument


@dataclass(frozen=True, eq=False, repr=False)
class CronExpression(BuiltIn):
    """A parsed cron expression: frozen, hashable and picklable. `cron_parse` makes them.

    `second`, `minute`, `hour`, `dom`, `month` and `dow` are tuples of the values allowed, in order,
    with Sunday as 0. Two expressions are equal when they have the same values and zone, and treat
    the two day fields and clock changes alike.

    >>> from cronfp import cron_parse
    >>> cron_parse("*/20 9 * * mon-fri").minute
    (0, 20, 40)
    >>> cron_parse("0 9 * * mon-fri") == cron_parse("00 09 ? * 1-5")
    True
    """

    _is_always_quick = True

    _values: Values
    dialect: AnyDialect
    dst: Dst
    tz: tzinfo | None

    @property
    def text(self) -> str:
        """Return the text that it was parsed from, with macros and `H` written out."""
        return self._values.text

    @property
    def second(self) -> tuple[int, ...]:
        """Return the seconds of the minute. In a dialect without seconds, that is just 0."""
        return self._values.second

    @property
    def minute(self) -> tuple[int, ...]:
        """Return the minutes of the hour."""
        return self._values.minute

    @property
    def hour(self) -> tuple[int, ...]:
        """Return the hours of the day."""
        return self._values.hour

    @property
    def dom(self) -> tuple[Value, ...]:
        """Return the days of the month, followed by any rules such as `L`."""
        return self._days.dom

    @property
    def month(self) -> tuple[int, ...]:
        """Return the months, January being 1."""
        return self._days.month

    @property
    def dow(self) -> tuple[Value, ...]:
        """Return the days of the week, followed by any rules such as `5#3`."""
        return self._days.dow

    @property
    def year(self) -> tuple[int, ...] | None:
        """Return the years, or None for any."""
        return self._days.year

    @property
    def _days(self) -> Days:
        return self._values.days

    @property
    def _grammar(self) -> Dialect:
        return dialect_of(self.dialect)

    @property
    def _clock_rule(self) -> Dst:
        """Return what a clock change does to it. Under `once`, only fixed times fire once."""
        if self.dst == "once" and not self._values.is_fixed_time:
            return "both"
        return self.dst

    @property
    def _resolution(self) -> timedelta:
        return ONE_SECOND if self._grammar.has_seconds else ONE_MINUTE

    @property
    def _times_a_day(self) -> int:
        return len(self.second) * len(self.minute) * len(self.hour)

    def _find(self, search_range: SearchRange) -> Iterator[Batch]:
        values = self._values
        times = times_of_day(values.second, values.minute, values.hour)
        return walk(
            values.days, times, self._clock_rule, search_range.start, search_range.direction
        )

    def _matches(self, when: datetime, search: Search | None = None) -> bool:
        values = self._values
        midnight, is_ordinary, is_allowed = facts_of_day(values.days, when.toordinal(), when.tzinfo)
        if not is_ordinary and self._is_near_a_change(when, midnight):
            return super()._matches(when, search)
        if not (is_allowed and when.hour in values.hour and when.minute in values.minute):
            return False
        return when.second in values.second or self._resolution == ONE_MINUTE

    def _is_near_a_change(self, when: datetime, midnight: datetime) -> bool:
        """Return whether a time is close to a clock change. Elsewhere, the fields alone decide."""
        change = change_touching(midnight)
        if change is None:
            return False
        return change.start - self._resolution <= when <= change.end + self._resolution

    def _allows(self, wall: datetime) -> bool:
        """Return whether the fields allow this wall time, ignoring clock changes."""
        is_on_time = wall.second in self.second and wall.minute in self.minute
        return is_on_time and wall.hour in self.hour and wall in self._days

    def _intended(self, fire: datetime) -> Sequence[datetime]:
        gap = gap_ending_at(fire)
        if gap is None or not gap.catches_up or self._clock_rule != "once":
            return (fire,)
        seconds = range((gap.end - gap.start) // ONE_SECOND + 1)
        walls = (gap.start + second * ONE_SECOND for second in seconds)
        return list(filter(self._allows, walls))

    def _is_finite(self, direction: Direction) -> bool:
        return self.year is not None

    def _without_zone(self) -> CronExpression:
        text = self._grammar.layout.join(list(self._field_texts().values()))
        return replace(self, _values=self._values._replace(text=text, zone=None), tz=None)

    def _with_zone(self, tz: tzinfo) -> CronExpression:
        return replace(self, tz=tz)

    def _field_texts(self) -> dict[Field, str]:
        """Return the text of each of its dialect's fields."""
        grammar = self._grammar
        _, words = grammar.layout.split(self.text, grammar, None)
        return dict(zip(grammar.fields, words, strict=True))

    def _rewritten(self, changes: Mapping[str, str]) -> str:
        """Return its text with some fields, given by name, replaced."""
        words = [changes.get(field.name, text) for field, text in self._field_texts().items()]
        return self._grammar.layout.join(words, self._values.zone)

    def _key(self) -> tuple[object, ...]:
        times = self.second, self.minute, self.hour
        return times, self._days.key, self._clock_rule, identity(self.tz)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, CronExpression):
            return NotImplemented
        return self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        arguments = repr(self.text)
        if self._values.zone is None:
            arguments += zone_argument(self.tz)
        if self.dialect != DEFAULT_DIALECT:
            arguments += f", dialect={self.dialect!r}"
        if self.dst != self._grammar.dst:
            arguments += f", dst={self.dst!r}"
        return f"cron_parse({arguments})"
