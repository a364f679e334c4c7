"""Describe the day fields of an expression in English."""

from collections.abc import Sequence

from cronfp.core.english.words import listing, ordinal, ranges, spoken_place, stride
from cronfp.core.fields import DAY_OF_WEEK, MONTH
from cronfp.core.times.days import (
    ALL_DATES,
    ALL_MONTHS,
    ALL_WEEKDAYS,
    Days,
    LastDay,
    NearestWeekday,
    NthWeekday,
    RelativeDay,
    Value,
    numbers_in,
    rules_in,
)

_WEEKS_OF_A_MONTH: dict[frozenset[Value], int | None] = {
    frozenset(range(1, 8)): 1,
    frozenset(range(8, 15)): 2,
    frozenset(range(15, 22)): 3,
    frozenset(range(22, 29)): 4,
    frozenset(map(LastDay, range(7))): None,
}
_EVERY_OTHER_DATE = {ALL_DATES[0::2]: "odd", ALL_DATES[1::2]: "even"}


def describe_days(days: Days) -> str:
    """Describe the days, as the end of a sentence. Return "" for every day."""
    text = _in_any_year(days)
    if days.year is None:
        return text
    if days.either or days.dom != ALL_DATES:
        text += ","
    return f"{text} in {_years(days.year)}"


def _years(years: Sequence[int]) -> str:
    step = stride(years) or 1
    if step > 1 and len(years) > 4:
        return f"every {ordinal(step)} year from {years[0]} through {years[-1]}"
    return listing(ranges(years))


def _in_any_year(days: Days) -> str:
    if days.either:
        return _dates_or_weekdays(days) + _months(days, ", but only in ")
    if days.dom == ALL_DATES and days.dow == ALL_WEEKDAYS:
        return _months(days, " in ")
    if days.dow == ALL_WEEKDAYS:
        return f" on {date_names(days.dom)} of {_which_months(days)}"
    if days.dom == ALL_DATES:
        return _weekdays_alone(days)
    return _dates_and_weekdays(days)


def _months(days: Days, lead: str) -> str:
    return "" if days.month == ALL_MONTHS else lead + month_names(days.month)


def _which_months(days: Days) -> str:
    return _months(days, "") or "every month"


def _dates_or_weekdays(days: Days) -> str:
    text = f" on {date_names(days.dom)} of the month or on {_weekdays_of(days.dow, 'the month')}"
    if numbers_in(days.dom) == ALL_DATES or numbers_in(days.dow) == ALL_WEEKDAYS:
        return f"{text} (that is, every day)"
    return text


def _dates_and_weekdays(days: Days) -> str:
    only_in = _months(days, ", but only in ")
    match days.dom, days.dow:
        case [int(day)], [int(weekday)]:
            return f" on {DAY_OF_WEEK.names[weekday]} the {ordinal(day)}{only_in}"
        case dates, [int(weekday)] if frozenset(dates) in _WEEKS_OF_A_MONTH:
            rule = NthWeekday(weekday, _WEEKS_OF_A_MONTH[frozenset(dates)])
            return f" on {_rule(rule)} of {_which_months(days)}"
    weekdays = weekday_names(days.dow, "or")
    if numbers_in(days.dow):
        weekdays = f"a {weekdays}"
    both = f"{date_names(days.dom, 'or')} of the month and {weekdays}"
    return f" on days that are both {both}{only_in}"


def _weekdays_alone(days: Days) -> str:
    if not numbers_in(days.dow):
        return f" on {_weekdays_of(days.dow, _which_months(days))}"
    weekdays = _weekdays_of(days.dow, "the month")
    match weekdays.split():
        case [_, "through", _]:
            return f", {weekdays}{_months(days, ' in ')}"
    return f" on {weekdays}{_months(days, ' in ')}"


def _weekdays_of(dow: Sequence[Value], month: str) -> str:
    names = weekday_names(dow, ending="s")
    return f"{names} of {month}" if rules_in(dow) else names


def month_names(months: Sequence[int]) -> str:
    """Name some months, as in "January through March and July"."""
    return listing(ranges(months, lambda month: MONTH.names[month - 1]))


def date_names(dom: Sequence[Value], joint: str = "and") -> str:
    """Name some days of the month, as in "the 1st, 15th and the last day"."""
    if len(dom) > 2 and set(dom) == set(map(LastDay, range(len(dom)))):
        last_days = f"the last {len(dom)} days"
        return last_days if joint == "and" else f"one of {last_days}"
    numbers = numbers_in(dom)
    rules = list(map(_rule, rules_in(dom)))
    if kind := _EVERY_OTHER_DATE.get(numbers):
        every_other = f"the {kind} days" if joint == "and" else f"an {kind} day"
        return listing([every_other, *rules], joint)
    text = listing([*ranges(numbers, ordinal), *rules], joint)
    return f"the {text}" if numbers else text


def weekday_names(dow: Sequence[Value], joint: str = "and", ending: str = "") -> str:
    """Name some weekdays, as in "Monday through Wednesday and the last Friday"."""
    numbers = numbers_in(dow)
    starts_of_runs = (day for day in range(1, 8) if day % 7 in numbers and day - 1 not in numbers)
    first = next(starts_of_runs, 1)
    week = [day for day in range(first, first + 7) if day % 7 in numbers]
    phrases = ranges(week, lambda day: DAY_OF_WEEK.names[day % 7])
    with_endings = [phrase if " " in phrase else phrase + ending for phrase in phrases]
    return listing([*with_endings, *map(_rule, rules_in(dow))], joint)


def _rule(rule: RelativeDay) -> str:
    match rule:
        case LastDay(before):
            return f"the {ordinal(before + 1)}-to-last day" if before else "the last day"
        case NearestWeekday(None, before) if before:
            return f"the weekday nearest {_rule(LastDay(before))}"
        case NearestWeekday(day):
            return f"the weekday nearest the {ordinal(day)}" if day else "the last weekday"
        case NthWeekday(weekday, nth):
            return f"the {spoken_place(nth or -1)} {DAY_OF_WEEK.names[weekday]}"
