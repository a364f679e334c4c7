"""Sets of dates, such as holidays, as values that can be compared, hashed and stored."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from datetime import MAXYEAR, date, tzinfo
from functools import lru_cache
from typing import Any, cast

from toolz import mapcat

from cronfp.core.algebra.lasting import DatesOf, titles_in
from cronfp.core.errors import CronError, did_you_mean, missing_extra, printable, quote
from cronfp.core.schedules.schedule import Dates, Schedule
from cronfp.core.schedules.search import Cost, count_once, count_work
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import shift, to_datetime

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
        """Return the `holidays` package's own calendar."""
        try:
            import holidays
        except ImportError:
            raise missing_extra("a holiday calendar", "holidays") from None
        make = holidays.financial_holidays if self.is_market else holidays.country_holidays
        try:
            return make(self.code, years=years, **self.options)
        except (NotImplementedError, ValueError) as error:
            raise CronError(
                f"there is no such holiday calendar: {error}", remedy="write a code such as US"
            ) from None

    def __contains__(self, day: object) -> bool:
        if not isinstance(day, date):
            return False
        count_once(Cost.YEAR_OF_HOLIDAYS, (_names, self, day.year))
        return day in _names(self, day.year)

    @property
    def options(self) -> dict[str, Any]:
        """Return the settings that differ from the defaults."""
        plain = Holidays(self.code)
        names = ("subdiv", "categories", "observed")
        return {
            name: getattr(self, name)
            for name in names
            if getattr(self, name) != getattr(plain, name)
        }

    def __repr__(self) -> str:
        arguments = ", ".join(
            [repr(self.code), *(f"{name}={value!r}" for name, value in self.options.items())]
        )
        return f"holidays.{'financial' if self.is_market else 'country'}_holidays({arguments})"


@lru_cache(maxsize=1024)
def _names(calendar: Holidays, year: int) -> dict[date, str]:
    return dict(calendar.for_years([year]))


@lru_cache(maxsize=1024)
def _working_days(calendar: Holidays, year: int) -> frozenset[date]:
    """Return a year's working days. A holiday next year may be made up for by work in this one."""
    package = calendar.for_years([year, min(year + 1, MAXYEAR)])
    days = map(
        date.fromordinal, range(date(year, 1, 1).toordinal(), date(year, 12, 31).toordinal() + 1)
    )
    return frozenset(filter(package.is_working_day, days))


@dataclass(frozen=True)
class Joined:
    """The dates in any of several calendars."""

    parts: tuple[Calendar, ...]

    def __contains__(self, day: object) -> bool:
        count_work(len(self.parts) * Cost.COUNTED_DAY)
        return any(day in part for part in self.parts)

    def __repr__(self) -> str:
        items: list[object] = []
        for part in self.parts:
            items += sorted(map(str, part)) if isinstance(part, frozenset) else [part]
        return repr(items)


def as_calendar(dates: Dates, tz: tzinfo | None = None) -> Calendar:
    """Convert a user's dates to a calendar. Text and datetimes in a collection become dates.

    A schedule stands for its dates, which are in `tz` unless it has a zone of its own.
    """
    if isinstance(dates, Schedule):
        return DatesOf.of(dates, tz)
    if isinstance(dates, DatesOf):
        return DatesOf.of(dates.schedule, tz)
    if isinstance(dates, Joined):
        return joined(as_calendar(part, tz) for part in dates.parts)
    if type(dates).__module__.startswith("holidays."):
        return _from_package(dates)
    if _is_a_listing(dates):
        items = list(cast(Iterable[Any], dates))
        _refuse_pairs(items)
        inner = [as_calendar(item, tz) for item in items if _is_calendar(item)]
        days = [to_datetime(item, None).date() for item in items if not _is_calendar(item)]
        return joined([*inner, frozenset(days)])
    if not _is_calendar(dates):
        remedy = "pass a list, set or calendar"
        raise CronError(f"{quote(dates)} is not a collection of dates", remedy=remedy)
    return cast(Calendar, dates)


def _is_a_listing(dates: object) -> bool:
    """Return whether a value is a plain collection. A mapping with its own `in` may hold more."""
    if isinstance(dates, Mapping):
        return type(dates).__contains__ is dict.__contains__
    return isinstance(dates, list | tuple | Set | Iterator) or hasattr(dates, "tolist")


def _refuse_pairs(items: Iterable[object]) -> None:
    for item in items:
        if (
            isinstance(item, tuple)
            and len(item) == 2
            and all(isinstance(each, date | str) for each in item)
        ):
            remedy = "list each date; to leave out a range, join two schedules that have `during`"
            raise CronError(
                f"{quote(item)} may mean two dates, or all from one to the other", remedy=remedy
            )


def _is_calendar(value: object) -> bool:
    return isinstance(value, Container | Schedule) and not isinstance(value, str | bytes)


def holidays_named(code: str, is_market: bool, **options: Any) -> Calendar:
    """Return the `holidays` calendar for a code.

    The code may come from a file, so it is checked first.
    """
    codes = _codes(is_market)
    if code.upper() not in codes:
        remedy = (
            did_you_mean(code, codes, 0.8)
            or f"write a code such as {'NYSE' if is_market else 'US'}"
        )
        raise CronError(f"there is no holiday calendar {quote(code)}", remedy=remedy)
    return _checked(Holidays(code.upper(), is_market, **options))


def holidays_by_code(code: str, subdiv: str | None) -> Calendar:
    """Return the `holidays` calendar for the code of a country, or else for that of a market."""
    is_market = code in _codes(of_markets=True) and code not in _codes(of_markets=False)
    return holidays_named(code, is_market, subdiv=subdiv)


def _codes(of_markets: bool) -> list[str]:
    try:
        from holidays.registry import EntityLoader
    except ImportError:
        raise missing_extra("a holiday calendar", "holidays") from None
    codes = EntityLoader.get_financial_codes() if of_markets else EntityLoader.get_country_codes()
    return list(codes)


@lru_cache(maxsize=256)
def _checked(calendar: Holidays) -> Calendar:
    return _from_package(calendar.for_years([]))


def _from_package(given: Any) -> Calendar:
    """Convert a `holidays` calendar to a value.

    One that its rules don't fully describe stays as it is.
    """
    country = getattr(given, "country", None)
    market = getattr(given, "market", None)
    if not given.expand or not (country or market):
        return frozenset(given)
    if hasattr(given, "holidays"):  # a sum of calendars
        parts = [_from_package(part) for part in given.holidays]
    else:
        categories = tuple(sorted(given.categories))
        parts = [
            Holidays(str(market or country), bool(market), given.subdiv, categories, given.observed)
        ]
    known = [part for part in parts if isinstance(part, Holidays)]
    if len(known) < len(parts) or _has_other_options(given):
        return cast(Calendar, given)
    by_rule = {day for part in known for day in part.for_years(given.years)}
    has_lost_days = not by_rule.issubset(given)
    if has_lost_days:
        return cast(Calendar, given)
    return joined([*known, frozenset(given) - by_rule])


def _has_other_options(given: Any) -> bool:
    defaults: dict[str, object] = getattr(given, "get_supported_options", dict)()
    return any(getattr(given, name, value) != value for name, value in defaults.items())


def joined(calendars: Iterable[Calendar]) -> Calendar:
    """Join calendars into one. Their plain dates are merged, and put last."""
    dates: set[date] = set()
    parts: list[Calendar] = []
    for part in mapcat(_parts_of, calendars):
        if isinstance(part, frozenset):
            dates.update(part)
        else:
            parts.append(part)
    if dates or not parts:
        parts.append(frozenset(dates))
    return parts[0] if len(parts) == 1 else Joined(tuple(parts))


def _parts_of(calendar: Calendar) -> Sequence[Calendar]:
    return calendar.parts if isinstance(calendar, Joined) else (calendar,)


def is_business_day(calendar: Calendar, day: date) -> bool:
    """Return whether a day is a working day.

    The weekend is the calendar's, or Saturday and Sunday.
    """
    answers = [_is_worked(part, day) for part in _parts_of(calendar)]
    known = [answer for answer in answers if answer is not None]
    is_worked = all(known) if known else day.weekday() < 5
    return is_worked and day not in calendar


def _is_worked(calendar: Calendar, day: date) -> bool | None:
    if isinstance(calendar, Holidays):
        count_once(3 * Cost.YEAR_OF_HOLIDAYS, (_working_days, calendar, day.year))
        return day in _working_days(calendar, day.year)
    is_working_day = getattr(calendar, "is_working_day", None)
    return bool(is_working_day(day)) if is_working_day else None


def holiday_name(calendar: Calendar, day: date) -> str | None:
    """Return the name of a day off, if the calendar has one."""
    match calendar:
        case Holidays():
            return _names(calendar, day.year).get(day)
        case Joined(parts):
            return next(filter(None, (holiday_name(part, day) for part in parts)), None)
        case DatesOf(schedule):
            whole_day = calendar.whole_day(day)
            titles = titles_in(schedule, shift(whole_day.start, MICROSECOND), whole_day.end)
            return printable(titles[0]) if titles else None
    return calendar.get(day) if isinstance(calendar, dict) else None
