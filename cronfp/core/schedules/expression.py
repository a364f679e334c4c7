"""`CronExpression`: what parsing gives, and all that later stages look at."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import FrozenInstanceError
from datetime import datetime, timedelta, tzinfo

from cronfp.core.cron.dialects import DialectName
from cronfp.core.schedules.batches import Batch, flatten
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.walk import times_of_day, walk
from cronfp.core.times.clock_changes import change_over
from cronfp.core.times.days import Days, Value
from cronfp.core.times.durations import MINUTE, SECOND
from cronfp.core.times.instants import Instant, When
from cronfp.core.times.zones import identity


class CronExpression(Schedule):
    """A parsed cron expression: frozen, hashable and picklable. `cron_parse` makes them.

    `second`, `minute`, `hour`, `dom`, `month` and `dow` are tuples of the values allowed, in order, with
    Sunday as 0. Two expressions are equal when their values, day rule, `fixed_time` and zone are.

    >>> from cronfp import cron_parse
    >>> cron_parse("*/20 9 * * mon-fri").minute
    (0, 20, 40)
    >>> cron_parse("0 9 * * mon-fri") == cron_parse("00 09 ? * 1-5")
    True
    """

    text: str
    dialect: DialectName
    tz: tzinfo | None
    second: tuple[int, ...]
    minute: tuple[int, ...]
    hour: tuple[int, ...]
    days: Days
    fixed_time: bool

    def __init__(
        self,
        dialect: DialectName,
        text: str,
        tz: tzinfo | None,
        second: tuple[int, ...],
        minute: tuple[int, ...],
        hour: tuple[int, ...],
        days: Days,
        fixed_time: bool,
    ) -> None:
        # A frozen dataclass would spend as long here as the rest of parsing takes.
        own = self.__dict__
        own["text"], own["dialect"], own["tz"] = text, dialect, tz
        own["second"], own["minute"], own["hour"] = second, minute, hour
        own["days"], own["fixed_time"] = days, fixed_time

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"cannot assign to field {name!r}")

    def __delattr__(self, name: str) -> None:
        raise FrozenInstanceError(f"cannot delete field {name!r}")

    @property
    def dom(self) -> tuple[Value, ...]:
        """The days of the month, followed by any rules such as `L`."""
        return self.days.dom

    @property
    def month(self) -> tuple[int, ...]:
        """The months, January being 1."""
        return self.days.month

    @property
    def dow(self) -> tuple[Value, ...]:
        """The days of the week, followed by any rules such as `5#3`."""
        return self.days.dow

    @property
    def resolution(self) -> timedelta:
        return SECOND if self.dialect == "seconds" else MINUTE

    def fires(self, start: When, *, reverse: bool = False) -> Iterator[datetime]:
        yield from flatten(self.batches(start, None, reverse))

    def _batches(self, start: datetime, stop: Instant | None, reverse: bool) -> Iterator[Batch]:
        times = times_of_day(self.second, self.minute, self.hour)
        return walk(self.days, times, self.fixed_time, start, reverse)

    def allows(self, wall: datetime) -> bool:
        """Whether the fields allow this wall time, clock changes aside."""
        in_day = wall.second in self.second and wall.minute in self.minute and wall.hour in self.hour
        return in_day and wall in self.days

    def intended(self, fire: datetime) -> Sequence[datetime]:
        change = change_over(fire - SECOND) if self.fixed_time and fire.tzinfo else None
        if change is None or change.back:
            return (fire,)
        seconds = range((change.end - change.start) // SECOND + 1)
        return list(filter(self.allows, (change.start + n * SECOND for n in seconds)))

    def _values(self) -> tuple[object, ...]:
        fields = self.second, self.minute, self.hour, self.dom, self.month, self.dow
        return fields, self.days.either, self.fixed_time, identity(self.tz)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, CronExpression):
            return NotImplemented
        return self._values() == other._values()

    def __hash__(self) -> int:
        return hash(self._values())

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        zone = f", tz={str(self.tz)!r}" if self.tz and "=" not in self.text else ""
        dialect = f", dialect={self.dialect!r}" if self.dialect != "dagu" else ""
        return f"cron_parse({self.text!r}{zone}{dialect})"
