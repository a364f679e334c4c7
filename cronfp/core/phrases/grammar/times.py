"""The parts of a phrase that say when in the day it fires."""

from itertools import pairwise

from cronfp.core import fields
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
from cronfp.core.phrases.grammar.terms import (
    AND,
    AND_OR,
    EVERY,
    THROUGH,
    any_clock,
    bare_hour,
    clock,
    every_nth,
    length,
    nth,
    number,
    period,
    span_of,
    unit,
    values_of,
)
from cronfp.core.phrases.parts import Clock, Length, PartOfDay, Parts, merged, stride_parts
from cronfp.core.times.units import DAY, HOUR, MINUTE, SECOND, WEEK

_STARTING = "starting|beginning"
_MINUTES = "minute(s)|min(s)"
_SECONDS = "second(s)|sec(s)"
_PAST = "past|after"


def _ambiguous(what: str) -> CronError:
    return CronError(f"{what} may be in the morning or the afternoon", remedy="add am or pm")


# Times: "at 9 and 17:30"


def _listed(times: list[Clock]) -> Parts:
    for first, second in pairwise(times):
        if first.is_bare and second.has_am_or_pm and first.in_the_afternoon < second.seconds:
            raise _ambiguous("a time in this list")
    return Parts(times=tuple(times))


_clocks = list_of(after("at?", any_clock), AND)


@rule(list_of(any_clock, AND))
def _unmarked_times(times: list[Clock]) -> Parts | None:
    """Read times with no "at". A bare number is not one."""
    return _listed(times) if times[-1].has_am_or_pm else None


@rule("every?", clock, optional(after(AND, _clocks), []))
def _marked_times(first: Clock, others: list[Clock]) -> Parts:
    return _listed([first, *others])


_times = one_of(rule("at", _clocks)(_listed), _marked_times, _unmarked_times)


# Ranges: "from 9am to 5pm"


def _range(first: Clock, last: Clock) -> tuple[int, int]:
    """Return both ends of a range. The second is over a day if the range crosses midnight."""
    start, end = first.seconds, last.seconds
    if first.is_bare and last.has_am_or_pm and first.in_the_afternoon < end:
        start = first.in_the_afternoon  # "from 1 to 5pm"
    if end < start < 13 * HOUR and (first.is_bare or last.is_bare):
        raise _ambiguous("an end of this range")  # "from 9 to 5"
    return start, end + DAY if end < start else end


_one_range = one_of(
    rule(f"from|{_STARTING} at?", any_clock, THROUGH, any_clock)(_range),
    rule("between", any_clock, "and|-", any_clock)(_range),
    rule(any_clock, THROUGH, any_clock)(_range),
)
time_ranges = one_of(
    rule(list_of(_one_range, AND))(lambda ranges: Parts(ranges=tuple(ranges))),
    rule("until|till", clock)(lambda last: Parts(ranges=((0, last.seconds),))),
)


@rule(one_of(after(f"{_STARTING} at|from?", any_clock), after("from", clock)))
def _first_time(first: Clock) -> Parts:
    return Parts(first_time=first.seconds)


# Frequencies: "every 5 minutes"


def _positive(every: Length) -> Length:
    if every.seconds == 0:
        raise CronError("a frequency can't be zero")
    return every


def _frequency(every: Length) -> Parts:
    if every.unit >= DAY and every.seconds % every.unit == 0:
        return stride_parts(every.seconds // every.unit, "week" if every.unit == WEEK else "day")
    return Parts(frequency=every)


_short_unit = rule(unit)(lambda size: size if size < DAY else None)
_short_length = rule(_short_unit)(lambda size: Length(size, size))
_every_length = one_of(
    rule(EVERY, length)(_positive),
    after(EVERY, _short_length),
    rule(every_nth, _short_unit)(lambda n, size: Length(n * size, size)),
    meaning(f"{EVERY} quarter -? of? an? hour", Length(15 * MINUTE, MINUTE)),
    meaning("half -? hourly", Length(30 * MINUTE, MINUTE)),
    meaning("hourly", Length(HOUR, HOUR)),
    meaning("minutely", Length(MINUTE, MINUTE)),
    meaning("secondly", Length(SECOND, SECOND)),
)
_once_every = after("once?", _every_length)


@rule(_once_every, "(", list_of(bare_hour, AND), ")")
def _frequency_with_its_hours(every: Length, hours: list[Clock]) -> Parts:
    return merged([_frequency(every), Parts(times=tuple(hours))])


def _in_real_time(every: Length) -> Parts:
    return Parts(frequency=every, real_time=True)


_how_often = one_of(table({"once": 1, "twice": 2, "thrice": 3}), after("", number, "time(s)|x"))
_per_period = one_of(
    after(f"a|an|per|{EVERY}", one_of(meaning("hour", "hour"), period)),
    table({"hourly": "hour", "daily": "day", "weekly": "week", "monthly": "month"}),
    table({"yearly": "year"}),
)


@rule(_how_often, _per_period)
def _times_per_period(count: int, per: str) -> Parts:
    return Parts(times_per_period=(count, per))


_frequencies = one_of(
    rule(_once_every)(_frequency),
    rule(_once_every, "of real time")(_in_real_time),
    rule(_once_every, "of 24 hours")(_in_real_time),
    _frequency_with_its_hours,
    _times_per_period,
)


# Hours: "during every other hour"


@rule(any_clock)
def _whole_hour(time: Clock) -> int | None:
    return None if time.seconds % HOUR else time.seconds // HOUR


_hour_list = values_of(span_of(_whole_hour, fields.HOUR))


@rule(every_nth, "hour ,? starting at", _whole_hour)
def _every_nth_hour(n: int, first: int) -> tuple[int, ...]:
    return tuple(range(first, 24, n))


@rule(f"{EVERY} hour", _one_range)
def _each_hour_in_a_range(ends: tuple[int, int]) -> tuple[int, ...] | None:
    first, last = ends
    return tuple(range(first // HOUR, last // HOUR + 1)) if last < DAY else None


_alternate_hours = one_of(
    meaning("every? even hour(s)", tuple(range(0, 24, 2))),
    meaning("every? odd hour(s)", tuple(range(1, 24, 2))),
)
_hours = one_of(
    _alternate_hours,
    after("during", _every_nth_hour),
    after("during the hours that start at", _hour_list),
)


# Minutes and seconds: "at 5 minutes past the hour"

_minute_mark = token("minute", lambda text: int(text[1:]))
_minute_list = values_of(span_of(one_of(number, _minute_mark), fields.MINUTE))
_second_list = values_of(span_of(number, fields.SECOND))
_fraction_of_an_hour = one_of(meaning("half", (30,)), meaning("a? quarter", (15,)))

_minutes = one_of(
    after("", _minute_list, f"{_MINUTES}? {_PAST}"),
    after("", _fraction_of_an_hour, _PAST),
    after(_MINUTES, _minute_list, f"{_PAST}|of?"),
    after("the?", values_of(span_of(nth, fields.MINUTE)), f"{_MINUTES} {_PAST}|of"),
    after("", values_of(span_of(_minute_mark, fields.MINUTE)), f"{_PAST}|of?"),
)
_of_which_hours = one_of(
    meaning("the? hour", Parts()),
    meaning(f"{EVERY} hour", Parts(frequency=Length(HOUR, HOUR))),
    rule(one_of(_each_hour_in_a_range, after("hour(s)?", _hour_list)))(lambda h: Parts(hours=h)),
)


@rule(f"{_STARTING}|from? at?", _minutes, optional(_of_which_hours, Parts()))
def _minutes_past(minutes: tuple[int, ...], hours: Parts) -> Parts:
    return merged([Parts(minutes=minutes), hours])


_seconds = one_of(
    after("at?", _second_list, f"{_SECONDS} {_PAST} the|every|each? minute"),
    after(f"at {_SECONDS}", _second_list),
)


# Parts of the day: "in the evening"

_PARTS_OF_A_DAY: tuple[PartOfDay, ...] = ("morning", "afternoon", "evening", "night")
_part_of_day = table({name + ending: name for name in _PARTS_OF_A_DAY for ending in ("", "s")})


# The limits of a recurrence rule: "when the hour is 9 or 10"


def _limit(field: fields.Field) -> Parser[tuple[str, tuple[int, ...]]]:
    allowed = values_of(span_of(number, field), AND_OR)
    return rule(f"the {field.name} is", allowed)(lambda values: (field.name, values))


@rule("when", list_of(one_of(*map(_limit, (fields.HOUR, fields.MINUTE, fields.SECOND))), "and"))
def _limits(limits: list[tuple[str, tuple[int, ...]]]) -> Parts | None:
    return Parts(limits=dict(limits)) if len(dict(limits)) == len(limits) else None


time_part: Parser[Parts] = one_of(
    refusal(
        EVERY,
        length,
        f"{_PAST} the hour",
        problem="this may be a frequency, or one minute of each hour",
        remedy="write 'every 15 minutes' or 'at 15 minutes past every hour'",
    ),
    _times,
    time_ranges,
    _first_time,
    _frequencies,
    _minutes_past,
    meaning("on the hour", Parts(minutes=(0,))),
    meaning(f"{EVERY} minute of {EVERY} hour", Parts(frequency=Length(MINUTE, MINUTE))),
    meaning("on the half -? hour", Parts(minutes=(30,))),
    meaning("at? the? top|start|beginning of the|every|each hour", Parts(minutes=(0,))),
    rule(_hours)(lambda hours: Parts(hours=hours)),
    rule(_seconds)(lambda seconds: Parts(seconds=seconds)),
    rule(_part_of_day)(lambda name: Parts(part_of_day=name)),
    rule(EVERY, _part_of_day)(lambda name: Parts(part_of_day=name, every_day=True)),
    meaning("nightly", Parts(part_of_day="night", every_day=True)),
    _limits,
)
