"""Sets of dates, such as holidays, as values that can be compared, hashed and stored."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Any, cast

from cronfp.core.errors import CronError, missing_extra, quote
from cronfp.core.times.instants import When, to_datetime

Calendar = Container[date]


@dataclass(frozen=True)
class Holidays:
    """The days off of a country or a market, by the rules of the `holidays` package."""

    code: str
    is_market: bool = False
    subdiv: str | None = None
    categories: tuple[str, ...] = ("public",)
    observed: bool = True

    def for_years(self, years: Iterable[int]) -> Any:
        """The package's own calendar."""
        try:
            import holidays
        except ImportError:
            raise missing_extra("a holiday calendar", "holidays") from None
        make = holidays.financial_holidays if self.is_market else holidays.country_holidays
        try:
            return make(self.code, self.subdiv, years, observed=self.observed, categories=self.categories)
        except (NotImplementedError, ValueError) as error:
            raise CronError(f"there is no such holiday calendar: {error}", remedy="write a code such as US") from None

    def __contains__(self, day: object) -> bool:
        return isinstance(day, date) and day in _names(self, day.year)

    def __repr__(self) -> str:
        plain = Holidays(self.code)
        changed = [name for name in ("subdiv", "categories", "observed") if getattr(self, name) != getattr(plain, name)]
        arguments = ", ".join([repr(self.code), *(f"{name}={getattr(self, name)!r}" for name in changed)])
        return f"holidays.{'financial' if self.is_market else 'country'}_holidays({arguments})"


@lru_cache(maxsize=1024)
def _names(calendar: Holidays, year: int) -> dict[date, str]:
    return dict(calendar.for_years([year]))


@dataclass(frozen=True)
class Joined:
    """The dates in any of several calendars."""

    parts: tuple[Calendar, ...]

    def __contains__(self, day: object) -> bool:
        return any(day in part for part in self.parts)

    def __repr__(self) -> str:
        return " + ".join(map(calendar_repr, self.parts))


def as_calendar(dates: Container[date] | Iterable[When]) -> Calendar:
    """Dates as a user gives them. Text and datetimes never equal a date, so collections of them are converted."""
    if type(dates).__module__.startswith("holidays."):
        return _from_package(dates)
    is_plain_mapping = isinstance(dates, Mapping) and type(dates).__contains__ is dict.__contains__
    if is_plain_mapping or isinstance(dates, list | tuple | Set | Iterator) or hasattr(dates, "tolist"):
        return frozenset(to_datetime(day, None).date() for day in cast(Iterable[When], dates))
    if isinstance(dates, str) or not isinstance(dates, Container):
        raise CronError(f"{quote(dates)} is not a collection of dates", remedy="pass a list, set or calendar")
    return dates


def _from_package(given: Any) -> Calendar:
    """One of the package's calendars as a value. One that its rules alone don't explain stays as it is."""
    country, market = getattr(given, "country", None), getattr(given, "market", None)
    if not given.expand or not (country or market):
        return frozenset(given)
    if hasattr(given, "holidays"):  # a sum of calendars
        parts = [_from_package(part) for part in given.holidays]
    else:
        categories = tuple(sorted(given.categories))
        parts = [Holidays(str(market or country), bool(market), given.subdiv, categories, given.observed)]
    known = [part for part in parts if isinstance(part, Holidays)]
    options: dict[str, object] = getattr(given, "get_supported_options", dict)()
    if len(known) < len(parts) or any(getattr(given, name, value) != value for name, value in options.items()):
        return cast(Calendar, given)
    by_rule = {day for part in known for day in part.for_years(given.years)}
    if by_rule - set(given):
        return cast(Calendar, given)
    added = frozenset(set(given) - by_rule)
    return joined([*known, added] if added else known)


def joined(parts: Sequence[Calendar]) -> Calendar:
    """One calendar with the dates of all."""
    return parts[0] if len(parts) == 1 else Joined(tuple(parts))


def holiday_name(calendar: Calendar, day: date) -> str | None:
    """What a day off is called, if the calendar says."""
    match calendar:
        case Holidays():
            return _names(calendar, day.year).get(day)
        case Joined(parts):
            return next(filter(None, (holiday_name(part, day) for part in parts)), None)
    return calendar.get(day) if isinstance(calendar, dict) else None


def calendar_repr(calendar: Calendar) -> str:
    """The Python that makes a calendar."""
    return repr(sorted(map(str, calendar))) if isinstance(calendar, frozenset) else repr(calendar)
