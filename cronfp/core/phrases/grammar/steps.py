"""The parts of a phrase that bound a schedule, thin it out, or move its fires."""

from datetime import date, datetime, time, timedelta
from typing import Any

from cronfp.core.english.words import CLOCK_RULES, SKIPS
from cronfp.core.errors import CronError
from cronfp.core.phrases.combinators import (
    Parser,
    after,
    list_of,
    meaning,
    one_of,
    optional,
    refusal,
    rule,
    table,
    token,
)
from cronfp.core.phrases.grammar.days import annual_date, weekday_list
from cronfp.core.phrases.grammar.terms import (
    AND,
    AND_OR,
    THROUGH,
    date_of,
    every_nth,
    full_date,
    length,
    moment,
    month,
    number,
    period,
    place,
    values_of,
    weekday,
    year,
    zone,
)
from cronfp.core.phrases.parts import Call, Country, Length, Parts, merged
from cronfp.core.schedules.search import Cost, count_work
from cronfp.core.times.durations import ONE_DAY, ONE_SECOND
from cronfp.core.times.instants import shift

ONLY = "but|and? only"
_STARTING = "starting|beginning|since|from on|from|at|in?"
_LONGEST_SPAN = 10_000


def call(method: str, **arguments: Any) -> Parts:
    """Return the step that calls a method of `Schedule`."""
    return Parts(steps=(Call(method, arguments),))


# Days off: "a US holiday or 2027-08-01 through 2027-08-21"


@rule(full_date, optional(after(THROUGH, full_date), None))
def _dates_in_a_span(first: date, last: date | None) -> list[date]:
    days = ((last or first) - first).days + 1
    if not 0 < days <= _LONGEST_SPAN:
        raise CronError(f"a range of dates must go forwards, by at most {_LONGEST_SPAN:,} days")
    count_work(days * Cost.TIME_OF_A_RULE)
    return [first + n * ONE_DAY for n in range(days)]


def _country(text: str) -> list[Country]:
    code, _, subdivision = text.upper().partition("-")
    return [Country(code, subdivision or None)]


day_off: Parser[list[date] | list[Country]] = after(
    "on|from?",
    one_of(
        refusal(
            "a|any? public|bank|national? holiday(s)",
            problem="holidays differ from place to place",
            remedy="name the country or the market, as in 'US holidays' or 'NYSE holidays'",
        ),
        _dates_in_a_span,
        after("a|an|any?", token("country", _country), "holiday(s)"),
        meaning("no date", []),
    ),
)
_days_off = values_of(day_off, AND_OR)


# Bounds: "starting 2027-01-05", "until 2027-03-31", "10 times"

_first_of_a_month = rule(month, year)(lambda month, year: date_of(year, month, 1))
_no_year = refusal(
    annual_date, problem="this date needs a year", remedy="write it like 2027-01-05 or Jan 5, 2027"
)
_start = after(_STARTING, one_of(moment, _first_of_a_month, _no_year))


def _until(last: date) -> Parts:
    """Return the step that ends a schedule. It includes its last day, or its last second."""
    if isinstance(last, datetime):
        return call("during", end=shift(last, ONE_SECOND))
    return call("during", end=shift(datetime.combine(last, time()), ONE_DAY))


def _start_and_end(first: date, last: date) -> Parts:
    return merged([Parts(start=first), _until(last)])


_before = after("before", moment)
_bounds = one_of(
    rule(_start)(lambda first: Parts(start=first)),
    rule("until|till|through|ending on?", one_of(moment, _no_year))(_until),
    rule("from?", moment, THROUGH, moment)(_start_and_end),
    rule("between", moment, "and", moment)(_start_and_end),
    rule(f"{ONLY} from", moment, optional(after("and", _before), None))(
        lambda start, end: call("during", start=start, end=end)
    ),
    rule("but? only?", _before)(lambda end: call("during", end=end)),
    meaning("at any date", Parts()),
    rule(number, "time(s)")(lambda n: call("first", n=n, since=None)),
    meaning("once", call("first", n=1, since=None)),
)


# Thinning: "but only every other time"

_since = optional(after(",?", _start), None)
_one_in = one_of(every_nth, meaning("every", 1))
_rule_unit = one_of(period, table({name: name for name in ("hour", "minute", "second")}))

_thinning = one_of(
    rule(ONLY, _one_in, "time", _since)(lambda n, since: call("every", n=n, since=since)),
    rule(ONLY, _one_in, period, _since)(
        lambda n, per, since: call("every", n=n, since=since, per=per)
    ),
    rule(f"{ONLY} the first", optional(number, 1), "time(s)", _since)(
        lambda n, since: call("first", n=n, since=since)
    ),
    rule(f"{ONLY} the", place, "time each|every|per", period)(
        lambda n, per: call("nth", n=n, per=per)
    ),
    rule(f"{ONLY} the", list_of(place, AND), "of those times in each", _rule_unit)(
        lambda places, per: Parts(positions=(tuple(places), per))
    ),
    rule("not counting", _days_off)(lambda days: Parts(not_counting=days)),
)


# Moving: "moved 1 hour later"

_weekend = one_of(meaning("a|the? weekend", "weekend"), weekday_list)
_falls_on = one_of(
    rule(_weekend, optional(after("or", _days_off), ()))(lambda days, off: (days, off)),
    rule(_days_off)(lambda off: ((), off)),
)


@rule(
    "moved|rolled to the",
    table({"previous": "previous", "next": "next"}),
    "business|working day",
    optional(after("if it falls on", _falls_on), ("weekend", ())),
)
def _rolled(to: str, days_off: tuple[Any, Any]) -> Parts | None:
    weekend, holidays = days_off
    if weekend == "weekend":
        return call("roll", holidays=holidays, to=to)
    return call("roll", holidays=holidays, to=to, weekend=",".join(map(str, weekend)))


@rule("moved", length, table({"earlier": -1, "later": 1}))
def _shifted(by: Length, sign: int) -> Parts:
    return call("shift", by=timedelta(seconds=sign * by.seconds))


@rule("delayed by up to", length)
def _jittered(within: Length) -> Parts:
    return call("jitter", within=timedelta(seconds=within.seconds))


# Zones and clock changes

_clock_parts = one_of(
    rule(zone, "time?")(lambda tz: Parts(zone=tz)),
    *(
        meaning(text.replace(",", " ,?"), Parts(clock_rule=dst))
        for dst, text in CLOCK_RULES.items()
    ),
    meaning("as fixed times when the clocks change", Parts(fixed_times=True)),
    meaning("following real time when the clocks change", Parts(fixed_times=False)),
    meaning("by the wall clock as in a calendar", Parts(calendar_clock=True)),
    meaning("to the second", Parts(to_the_second=True)),
    rule("weeks start on", weekday)(lambda day: Parts(week_start=day)),
)

step_part: Parser[Parts] = one_of(
    _bounds,
    _thinning,
    _rolled,
    _shifted,
    _jittered,
    _clock_parts,
    *(meaning(text, Parts(skip=skip)) for skip, text in SKIPS.items()),
    meaning("which never happens", Parts(never_happens=True)),
    meaning("that is ,? every day", Parts(every_day=True)),
)
