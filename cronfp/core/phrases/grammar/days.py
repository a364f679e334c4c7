"""The parts of a phrase that say on which days it fires."""

from collections.abc import Iterable, Sequence
from datetime import date

from cronfp.core.errors import CronError
from cronfp.core.fields import DAY_OF_MONTH, DAY_OF_WEEK, MONTH, YEAR, in_order
from cronfp.core.phrases.combinators import (
    Parser,
    after,
    list_of,
    meaning,
    not_next,
    one_of,
    optional,
    refusal,
    rule,
    table,
    words,
)
from cronfp.core.phrases.grammar.terms import (
    AND,
    AND_OR,
    EVERY,
    THROUGH,
    date_of,
    day_of_month,
    every_nth,
    moment,
    month,
    nth,
    number,
    period,
    place,
    plain_date,
    span_of,
    values_of,
    weekday,
    year,
)
from cronfp.core.phrases.parts import Parts, Place, Stride, merged, stride_parts
from cronfp.core.times.days import (
    ALL_DATES,
    ALL_WEEKDAYS,
    BUSINESS_DAYS,
    WEEKEND,
    LastDay,
    NearestWeekday,
    NthWeekday,
    Value,
)
from cronfp.core.times.periods import Period

_LEAP_YEAR = 2000
_OF_THE_MONTH = "-? of -? the|each|every? month"


# Months and years

_month_list = values_of(span_of(after("", month, ".?"), MONTH))
months = rule(one_of(words("in|of|during|from?"), words("in? every month from")), _month_list)(
    lambda _, some: Parts(months=in_order(some))
)


@rule(every_nth, "year from", span_of(year, YEAR))
def _every_nth_year(n: int, span: list[int]) -> list[int]:
    return span[::n]


@rule("in|of|during?", one_of(values_of(span_of(year, YEAR)), _every_nth_year))
def years(some: Sequence[int]) -> Parts:
    return Parts(years=in_order(some))


# Strides: "every other week"


_ADVERBS: dict[str, tuple[int, Period]] = {
    "daily": (1, "day"),
    "everyday": (1, "day"),
    "weekly": (1, "week"),
    "fortnightly": (2, "week"),
    "monthly": (1, "month"),
    "quarterly": (1, "quarter"),
    "yearly": (1, "year"),
    "annually": (1, "year"),
}
_strides = one_of(
    table({adverb: stride_parts(*stride) for adverb, stride in _ADVERBS.items()}),
    rule(f"once? {EVERY}", optional(number, 1), period)(stride_parts),
    rule(every_nth, period)(stride_parts),
    rule("alternate", period)(lambda per: stride_parts(2, per)),
    meaning(f"{EVERY} fortnight", stride_parts(2, "week")),
)


@rule("of|in", every_nth, period)
def _in_every_nth_period(n: int, per: Period) -> Parts:
    return merged([stride_parts(n, per), Parts(every_day=True)])


within = one_of(
    meaning("of|in the|each|every|a? month", Parts(every_day=True)), _in_every_nth_period
)
"""The months or weeks that some days lie in. No day is then missing."""


# Weekdays: "Mon-Fri", "the last Friday"

_business_day = one_of(
    meaning("weekday(s)|workday(s)", BUSINESS_DAYS),
    meaning("business|working|work|week -? day(s)", BUSINESS_DAYS),
)
_weekend = meaning("weekend(s) day(s)?", WEEKEND)
_places = list_of(after("the?", place), AND_OR)


@rule(_places, weekday)
def _nth_weekdays(places: list[int], day: int) -> list[Value] | None:
    if max(map(abs, places)) > 5:
        return None
    return [NthWeekday(day, None if n == -1 else n) for n in places]


_weekday_item: Parser[Iterable[Value]] = one_of(
    span_of(after("", weekday, ".?"), DAY_OF_WEEK),
    meaning("m - f", BUSINESS_DAYS),
    _business_day,
    _weekend,
    _nth_weekdays,
)


def _distinct(values: Sequence[Value]) -> tuple[Value, ...]:
    if len(set(values)) < len(values):
        raise CronError("this list names a day twice", remedy="put any exception last")
    return in_order(values)


weekday_list = rule(values_of(after("on|from? every|each|a|the?", _weekday_item), AND_OR))(
    _distinct
)


@rule("on?", one_of(meaning(f"{EVERY} other", 2), meaning("alternate", 2)), weekday_list)
def _alternate_weekdays(n: int, days: tuple[Value, ...]) -> Parts:
    """Read "every other Tuesday". The weeks are counted from the first such day."""
    return Parts(weekdays=days, stride=Stride(n, "week"), counts_from_first_fire=True)


# Dates: "the 1st and the last day"

_weekday_span = span_of(weekday, DAY_OF_WEEK)


@rule(values_of(_weekday_span, ","), "or", _weekday_span)
def _any_of_some_weekdays(first: tuple[int, ...], last: list[int]) -> tuple[int, ...]:
    return in_order([*first, *last])


_kind_of_day = one_of(
    rule(_weekday_span)(in_order),
    _any_of_some_weekdays,
    _business_day,
    _weekend,
)
_nth_date = rule(nth, not_next(_kind_of_day, "week|month|year|time"))(lambda day: day)


@rule(place, "day(s)")
def _from_the_end(n: int) -> LastDay | None:
    return LastDay(-n - 1) if -31 <= n < 0 else None


@rule("weekday nearest|closest to? the", one_of(_nth_date, _from_the_end))
def _nearest_weekday(day: int | LastDay) -> list[Value] | None:
    if isinstance(day, LastDay):
        return [NearestWeekday(None, day.before)]
    return [NearestWeekday(day)] if day <= 31 else None


@rule("one? of? the? last", number, "days")
def _last_days(count: int) -> list[Value] | None:
    return [LastDay(before) for before in range(count)] if 1 <= count <= 31 else None


_date_item: Parser[Iterable[Value]] = one_of(
    after("", span_of(_nth_date, DAY_OF_MONTH), "day(s)?"),
    rule(_from_the_end)(lambda day: [day]),
    _nearest_weekday,
    _last_days,
    meaning("last weekday", [NearestWeekday(None)]),
    meaning("odd day(s)", ALL_DATES[0::2]),
    meaning("even day(s)", ALL_DATES[1::2]),
)
_plain_dates = values_of(span_of(after("the?", day_of_month), DAY_OF_MONTH))
_date_list = one_of(
    values_of(after("on? the|an?", _date_item), AND_OR),
    after("on? the? day(s)", _plain_dates),
    after(f"on? the? day(s) {_OF_THE_MONTH}", _plain_dates),
)


def _dates(values: Iterable[Value]) -> Parts:
    return Parts(dates=in_order(values))


@rule("on?", every_nth, "day - of - month")
def _every_nth_date(n: int) -> Parts:
    return _dates(ALL_DATES[::n])


# Dates with weekdays: "Friday the 13th"


_dates_of_a_month = one_of(_date_list, after("", _date_list, _OF_THE_MONTH))
_weekdays_of_a_month = one_of(weekday_list, after("", weekday_list, _OF_THE_MONTH))


def _either(dates: Iterable[Value], weekdays: tuple[Value, ...]) -> Parts:
    return Parts(dates=in_order(dates), weekdays=weekdays, either_day=True)


def _both(dates: Iterable[Value], weekdays: tuple[Value, ...]) -> Parts:
    return Parts(dates=in_order(dates), weekdays=weekdays)


_dates_and_weekdays = one_of(
    rule(_date_list, _OF_THE_MONTH, ",? or|and", _weekdays_of_a_month)(_either),
    # In "the first and third Monday", "the first" is no date.
    rule(_date_list, ",? or|and", not_next(_places), _weekdays_of_a_month)(_either),
    rule(_weekdays_of_a_month, ",? or|and", _date_list)(lambda days, dates: _either(dates, days)),
    rule("on? days that are both", _dates_of_a_month, "and", weekday_list)(_both),
    rule(weekday_list, "the", _nth_date)(
        lambda days, day: _both([day], days) if day <= 31 else None
    ),
)


# Dates with months: "January 1st", "Dec 24 to Jan 2"

annual_date = one_of(
    rule(month, ".? the?", day_of_month)(lambda month, day: (month, day)),
    rule("the?", day_of_month, "of?", month)(lambda day, month: (month, day)),
)


@rule(annual_date, optional(after(THROUGH, annual_date), None))
def _annual_span(first: tuple[int, int], last: tuple[int, int] | None) -> list[tuple[int, int]]:
    if last is None:
        return [first]
    start, end = (date_of(_LEAP_YEAR, *ends).toordinal() for ends in (first, last))
    new_year = date(_LEAP_YEAR, 1, 1).toordinal()
    numbers = (new_year + (start + n - new_year) % 366 for n in range((end - start) % 366 + 1))
    return [(day.month, day.day) for day in map(date.fromordinal, numbers)]


@rule("on|from|every|each?", values_of(after("on?", _annual_span), AND_OR))
def _annual_dates(pairs: tuple[tuple[int, int], ...]) -> Parts | None:
    """Read several dates of the year. A single one is read as a date and a month."""
    if len(pairs) == 1:
        return None
    for pair in pairs:
        date_of(_LEAP_YEAR, *pair)
    return Parts(annual_dates=pairs)


def _in_months(dates: Iterable[int], months: Iterable[int]) -> Parts:
    return Parts(dates=in_order(dates), months=in_order(months))


_dates_in_months = one_of(
    rule("on|every|each?", _month_list, _plain_dates)(lambda some, dates: _in_months(dates, some)),
    rule("on|every|each?", _plain_dates, "of?", _month_list)(_in_months),
    _annual_dates,
)


# Numbered days: "the third business day of each quarter"


@rule("the?", list_of(place, AND), one_of(_kind_of_day, meaning("day(s)", ALL_WEEKDAYS)))
def _numbered(places: list[int], weekdays: tuple[int, ...]) -> list[Place]:
    if len(weekdays) == 5 and -1 in places and max(places) > 10:
        raise CronError(
            "the first of these may be a date, or a count of business days",
            remedy="write 'the 15th and the last weekday', or join two schedules with 'and'",
        )
    return [Place(n, weekdays) for n in places]


_numbered_list = values_of(
    one_of(_numbered, rule("each", weekday)(lambda day: [Place(0, (day,))])), AND
)
_bare_places = rule("the?", list_of(place, AND))(
    lambda some: [Place(n, ALL_WEEKDAYS) for n in some]
)
_edge_of_a_period = one_of(
    meaning("at? the? start|beginning", [Place(1, ALL_WEEKDAYS)]),
    meaning("at? the? end", [Place(-1, ALL_WEEKDAYS)]),
)
_which_periods = one_of(every_nth, meaning("the|each|every|a?", 1))


@rule(
    "on|every|each?",
    one_of(_numbered_list, _bare_places, _edge_of_a_period),
    "of|in",
    _which_periods,
    period,
)
def _numbered_in_a_period(places: Sequence[Place], n: int, per: Period) -> Parts | None:
    if per == "day" or (per == "quarter" and n > 1):
        return None
    days = Parts(numbered_days=(tuple(places), per))
    return merged([days, stride_parts(n, per)]) if n > 1 else days


@rule("on|every|each?", _numbered_list)
def _numbered_in_a_month(places: tuple[Place, ...]) -> Parts | None:
    return Parts(numbered_days=(places, "month")) if all(each.n for each in places) else None


@rule("in the", list_of(place, AND), "week of the year")
def _week_numbers(places: list[int]) -> Parts:
    return Parts(week_numbers=tuple(places))


# What can't be read without a guess

_every_second = rule(EVERY, nth)(lambda n: n if n > 1 else None)
_AMBIGUOUS = [
    refusal(
        one_of(
            words("biweekly|bimonthly|biannually|semiweekly|semimonthly|semiannually"),
            words("bi|semi -? weekly|monthly|annually|yearly"),
        ),
        problem="this may mean twice in each period, or every other period",
        remedy="write 'every other week starting DATE', or name the days",
    ),
    refusal(
        _every_second,
        _kind_of_day,
        not_next("of|in"),
        problem="this may count within each month, or from week to week",
        remedy="write 'the second Tuesday of every month' or 'every other Tuesday'",
    ),
    refusal(
        _every_second,
        "day of the|each|every? month",
        problem="this may be one date, or a frequency",
        remedy="write 'on the 3rd of every month' or 'every 3 days starting DATE'",
    ),
]

some_days: Parser[Parts] = one_of(
    *_AMBIGUOUS,
    _numbered_in_a_period,
    _numbered_in_a_month,
    rule(weekday_list)(lambda days: Parts(weekdays=days)),
    rule("every|each?", _date_list)(_dates),
    _dates_and_weekdays,
    _dates_in_months,
    rule("on|at?", list_of(after("on|at?", moment), AND_OR))(
        lambda some: Parts(moments=tuple(some))
    ),
)
"""The days themselves. A mask may have these too."""

day_part: Parser[Parts] = one_of(
    _strides,
    some_days,
    _alternate_weekdays,
    _every_nth_date,
    _week_numbers,
    within,
    months,
    years,
    meaning(f"{EVERY} day -? of -? the? week|year", Parts(every_day=True)),
    meaning(f"of? {EVERY}|all day(s)", Parts(every_day=True)),
    rule(EVERY, _month_list, not_next(plain_date))(
        lambda some: Parts(months=in_order(some), stride=Stride(1, "year"))
    ),
)
