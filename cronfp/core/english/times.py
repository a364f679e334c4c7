"""Describe the time fields of an expression in English. Times are seconds since midnight."""

from collections.abc import Sequence
from typing import NamedTuple

from cronfp.core.english.words import counted, every_nth, listing, ranges, runs, stride
from cronfp.core.times.units import DAY, HOUR, MINUTE

_UNITS = {"hour": HOUR, "minute": MINUTE, "second": 1}
_ON_THE_MINUTE = (0,)


class _Phrase(NamedTuple):
    """Some words, and whether `parse_schedule` takes them for fixed times or for a frequency."""

    text: str
    reads_as_fixed: bool


def describe_times(
    seconds: Sequence[int], minutes: Sequence[int], hours: Sequence[int], is_fixed: bool
) -> str:
    """Describe when in the day an expression fires.

    `*/30 9-17` and `0,30 9-17` differ at a clock change, so they never read alike.
    """
    phrase, reads_as_fixed = _phrase(seconds, minutes, hours, is_fixed)
    if is_fixed == (reads_as_fixed and len(hours) < 24):
        return phrase
    how = "as fixed times" if is_fixed else "following real time"
    return f"{phrase} ({how} when the clocks change)"


def describe_wall_times(
    seconds: Sequence[int], minutes: Sequence[int], hours: Sequence[int]
) -> str:
    """Describe times of day for a recurrence rule, which treats all clock changes alike."""
    return _phrase(seconds, minutes, hours, is_fixed=False).text


def clock(seconds: int) -> str:
    """Format a time of day, as in 09:30 or 09:30:15."""
    minutes, second = divmod(seconds, 60)
    hour, minute = divmod(minutes, 60)
    text = f"{hour:02}:{minute:02}"
    return f"{text}:{second:02}" if second else text


def is_star_step(values: Sequence[int], size: int) -> bool:
    """Return whether some values are those of a step such as `*/15`, in a field of some size."""
    return len(values) > 1 and tuple(values) == tuple(range(0, size, values[1] - values[0]))


def _phrase(
    seconds: Sequence[int], minutes: Sequence[int], hours: Sequence[int], is_fixed: bool
) -> _Phrase:
    times = [h * HOUR + m * MINUTE + s for h in hours for m in minutes for s in seconds]
    step = stride(times) or 0
    is_on_the_minute = tuple(seconds) == _ON_THE_MINUTE
    has_star_minutes = is_star_step(minutes, 60)
    if step * len(times) == DAY and not is_fixed:
        return _Phrase(_round_the_clock(step, times[0]), reads_as_fixed=False)
    is_a_frequency = step and has_star_minutes and not is_fixed
    if len(times) <= _most_listed(step, minutes) and not is_a_frequency:
        return _Phrase(_at(times), reads_as_fixed=True)
    if not step and not is_on_the_minute:
        rest = _phrase(_ON_THE_MINUTE, minutes, hours, is_fixed)
        return rest._replace(text=f"{_past(seconds, 'second')} the minute, {rest.text}")
    if is_fixed and is_on_the_minute and has_star_minutes and len(minutes) <= 6:
        return _minutes_past(times, minutes, hours)
    if step:
        return _Phrase(f"{_every(step)} {_time_range(times, hours)}", not has_star_minutes)
    return _in_broken_hours(times, minutes, hours)


def _most_listed(step: int, minutes: Sequence[int]) -> int:
    """Return how many times may be listed before a pattern reads better."""
    if step == HOUR:
        return 4
    return 8 if len(minutes) == 1 else 6


def _in_broken_hours(times: Sequence[int], minutes: Sequence[int], hours: Sequence[int]) -> _Phrase:
    """Describe times with no single step, although those within each hour may have one."""
    blocks = runs(hours)
    step = HOUR if len(minutes) == 1 else MINUTE * (stride(minutes) or 0)
    fills_each_hour = step * len(minutes) == HOUR
    is_even = fills_each_hour and all(len(block) * len(minutes) > 1 for block in blocks)
    reads_as_fixed = not is_star_step(minutes, 60)
    if is_even and len(blocks) <= 3:
        time_ranges = listing(_time_range(times, block) for block in blocks)
        return _Phrase(f"{_every(step)} {time_ranges}", reads_as_fixed)
    if len(minutes) == 1:
        return _Phrase(_at(times), reads_as_fixed=True)
    if is_even:
        start = f" from {counted(minutes[0], 'minute')} past" if minutes[0] else ""
        return _Phrase(f"{_every(step)}{start} during {_some_hours(hours)}", reads_as_fixed)
    return _minutes_past(times, minutes, hours)


def _minutes_past(times: Sequence[int], minutes: Sequence[int], hours: Sequence[int]) -> _Phrase:
    if len(hours) == 24:
        which_hours = "every hour"
    elif stride(hours) == 1:
        which_hours = f"each hour {_time_range(times, hours)}"
    else:
        which_hours = _hour_names(hours)
    return _Phrase(f"{_past(minutes, 'minute')} {which_hours}", reads_as_fixed=True)


def _round_the_clock(step: int, first: int) -> str:
    minute, second = divmod(first, MINUTE)
    if step == HOUR and second == 0:
        return f"{_past([minute], 'minute')} every hour" if minute else "every hour, on the hour"
    if step < HOUR and first == 0:
        return _every(step)
    if step < HOUR and second == 0:
        return f"{_every(step)}, starting {_past([minute], 'minute')} the hour"
    return f"{_every(step)}, starting at {clock(first)}"


def _at(times: Sequence[int]) -> str:
    return f"at {listing(map(clock, times))}"


def _every(seconds: int) -> str:
    unit = next(unit for unit, size in _UNITS.items() if seconds % size == 0)
    number = seconds // _UNITS[unit]
    return f"every {unit}" if number == 1 else f"every {counted(number, unit)}"


def _past(values: Sequence[int], unit: str) -> str:
    if len(values) == 1:
        return f"at {counted(values[0], unit)} past"
    return f"at {listing(ranges(values))} {unit}s past"


def _time_range(times: Sequence[int], hours: Sequence[int]) -> str:
    within = [time for time in times if time // HOUR in hours]
    return f"from {clock(within[0])} through {clock(within[-1])}"


def _some_hours(hours: Sequence[int]) -> str:
    step = stride(hours)
    if step and step * len(hours) == 24:
        return f"{every_nth(step)} hour, starting at {clock(hours[0] * HOUR)}"
    return f"the hours that start at {_hour_names(hours)}"


def _hour_names(hours: Sequence[int]) -> str:
    return listing(ranges(hours, lambda hour: clock(hour * HOUR)))
