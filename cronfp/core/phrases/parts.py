"""`Parts`: what a phrase says, before it is checked or turned into a schedule."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import date, datetime, time, tzinfo
from typing import Any, Literal, NamedTuple, TypedDict, cast

from cronfp.core.cron.dialect import Dst
from cronfp.core.errors import CronError
from cronfp.core.times.days import Value
from cronfp.core.times.periods import Period
from cronfp.core.times.units import HOUR

PartOfDay = Literal["morning", "afternoon", "evening", "night"]


class Clock(NamedTuple):
    """A time of day as it was written, in seconds since midnight."""

    seconds: int
    has_am_or_pm: bool = False
    is_24_hour: bool = False
    """Whether it has the form of the 24-hour clock, such as 09:00 or 17."""

    @property
    def is_bare(self) -> bool:
        """Return whether it might mean either half of the day, as 5 and 5:30 might."""
        return not (self.has_am_or_pm or self.is_24_hour)

    @property
    def in_the_afternoon(self) -> int:
        """Return the seconds that it would have with "pm" after it."""
        return self.seconds % (12 * HOUR) + 12 * HOUR

    @property
    def time(self) -> time:
        """Return it as a `time`."""
        return time(self.seconds // HOUR, self.seconds // 60 % 60, self.seconds % 60)


class Length(NamedTuple):
    """A length of time, and the smallest unit that it was written in. Both are in seconds."""

    seconds: int
    unit: int


class Stride(NamedTuple):
    """Every n-th day, week, month or year."""

    n: int
    per: Period


class Place(NamedTuple):
    """The n-th of the days that fall on some weekdays. The last is -1, and 0 is each of them."""

    n: int
    weekdays: tuple[int, ...]


class Call(NamedTuple):
    """A step that is a method of `Schedule`."""

    method: str
    arguments: dict[str, Any]


class Filter(NamedTuple):
    """A step that `keeps` only the fires at which a mask matches, or else leaves those out."""

    keeps: bool
    mask: Parts


class Country(NamedTuple):
    """The holidays of a country or a market, by its code."""

    code: str
    subdivision: str | None


class Parts(TypedDict, total=False):
    """The parts of one clause. Times of day are in seconds since midnight."""

    # When in the day
    times: tuple[Clock, ...]
    frequency: Length
    ranges: tuple[tuple[int, int], ...]
    first_time: int
    hours: tuple[int, ...]
    minutes: tuple[int, ...]
    seconds: tuple[int, ...]
    part_of_day: PartOfDay

    # Which days
    weekdays: tuple[Value, ...]
    dates: tuple[Value, ...]
    either_day: bool
    months: tuple[int, ...]
    years: tuple[int, ...]
    annual_dates: tuple[tuple[int, int], ...]
    numbered_days: tuple[tuple[Place, ...], Period]
    not_counting: tuple[date | Country, ...]
    every_day: bool
    stride: Stride
    counts_from_first_fire: bool
    moments: tuple[date, ...]

    # What only a recurrence rule can say
    week_numbers: tuple[int, ...]
    week_start: int
    positions: tuple[tuple[int, ...], str]
    limits: dict[str, tuple[int, ...]]
    calendar_clock: bool
    skip: str

    # The clause as a whole
    start: date | datetime
    zone: tzinfo
    clock_rule: Dst
    fixed_times: bool
    real_time: bool
    to_the_second: bool
    times_per_period: tuple[int, str]
    never_happens: bool
    any_of: tuple[Parts, ...]
    steps: tuple[Call | Filter, ...]


TIME_KEYS = {"times", "frequency", "ranges", "first_time", "hours", "minutes", "seconds"}
DAY_KEYS = {"weekdays", "dates", "annual_dates", "numbered_days", "moments", "week_numbers"}
CALENDAR_KEYS = DAY_KEYS | {"months", "years", "every_day", "stride"}


def stride_parts(n: int, per: Period) -> Parts:
    """Return the parts that say every n-th day, week, month, quarter or year."""
    if n == 0:
        raise CronError("a frequency can't be zero")
    if (n, per) == (1, "day"):
        return Parts(every_day=True)
    return Parts(stride=Stride(3 * n, "month") if per == "quarter" else Stride(n, per))


def merged(some: Iterable[Parts]) -> Parts:
    """Put parts together. Steps keep their order.

    Raises:
        CronError: Two of them say different things of one kind.
    """
    whole: dict[str, Any] = {}
    for parts in some:
        for key, value in parts.items():
            if key == "steps":
                whole[key] = whole.get(key, ()) + value
            elif whole.setdefault(key, value) != value:
                raise CronError(
                    f"the phrase gives its {key.replace('_', ' ')} twice, in different ways",
                    remedy="list the values together, or join two whole schedules with 'and'",
                )
    return cast(Parts, whole)


def check_apart(parts: Parts, key: str, others: Iterable[str]) -> None:
    """Raise a `CronError` if a clause has one kind of part together with any of some others."""
    clashing = sorted((parts.keys() & others) - {key}) if key in parts else []
    if clashing:
        first, second = (name.replace("_", " ") for name in (key, clashing[0]))
        raise CronError(
            f"the phrase's {first} and its {second} don't go together",
            remedy="leave one out, or join two whole schedules with 'and'",
        )
