"""Work out the times of day that a clause names. Times are in seconds since midnight."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

from toolz import groupby

from cronfp.core.convert.writing import TimesOfDay
from cronfp.core.english.times import clock, is_star_step
from cronfp.core.errors import CronError
from cronfp.core.phrases.parts import TIME_KEYS, Clock, PartOfDay, Parts, check_apart
from cronfp.core.schedules.search import Cost, count_work
from cronfp.core.times.units import DAY, HOUR, MINUTE, divides_evenly

ALL_HOURS = tuple(range(24))
_HOURS_OF: dict[PartOfDay, Sequence[int]] = {
    "morning": range(12),
    "afternoon": range(12, 19),
    "evening": range(16, 24),
    "night": [*range(18, 24), *range(6)],
}


class DailyTimes(NamedTuple):
    """A clause's times, as the time fields of one or more expressions."""

    same_day: list[TimesOfDay]
    after_midnight: list[TimesOfDay]
    """The rest of a range that began the day before."""
    are_fixed: bool
    """Whether they are set times, which fire once when the clocks change, and not a frequency."""

    @property
    def whole_day(self) -> list[TimesOfDay]:
        """Return all the times together, for days on which last night's range ends too."""
        pieces = (*self.same_day, *self.after_midnight)
        times = (h * HOUR + m * MINUTE + s for piece in pieces for s, m, h in product(*piece))
        return _as_fields(sorted(set(times)))

    @property
    def total(self) -> int:
        """Return how many times a day there are."""
        pieces = (*self.same_day, *self.after_midnight)
        return sum(len(second) * len(minute) * len(hour) for second, minute, hour in pieces)


def needs_an_interval(parts: Parts) -> bool:
    """Return whether a clause's frequency runs on from day to day, and so has no daily times."""
    if "frequency" not in parts or parts.keys() & {"ranges", "first_time", "hours"}:
        return False
    return "real_time" in parts or not divides_evenly(parts["frequency"].seconds)


def daily_times(parts: Parts, is_mask: bool = False) -> DailyTimes:
    """Return a clause's times. With none, a schedule fires at midnight and a mask lasts all day."""
    check_apart(parts, "real_time", TIME_KEYS - {"frequency"})
    check_apart(parts, "times", {"ranges", "first_time", "hours", "minutes"})
    check_apart(parts, "first_time", {"ranges", "hours"})
    check_apart(parts, "hours", {"ranges"})
    if "part_of_day" in parts and "times" not in parts:
        _check_needs_no_time(parts, is_mask)
    found = _without_seconds(parts, is_mask)
    return _at_seconds(found, parts["seconds"]) if "seconds" in parts else found


def _without_seconds(parts: Parts, is_mask: bool) -> DailyTimes:
    if "times" in parts:
        return _set_times(parts)
    if "frequency" in parts:
        return _repeated(parts["frequency"].seconds, parts)
    if "minutes" in parts:
        return _repeated(HOUR, parts)
    if is_mask or "seconds" in parts:
        return _repeated(MINUTE, parts)
    if "hours" in parts:
        return _repeated(HOUR, parts)
    if "ranges" in parts:
        raise CronError("a range of times needs a frequency", remedy="add one, such as 'hourly'")
    return _from_times([parts.get("first_time", 0)], are_fixed=True)


def _check_needs_no_time(parts: Parts, is_mask: bool) -> None:
    """Allow "nightly" alone, which is midnight. Any other part of the day needs a time."""
    name = parts["part_of_day"]
    if name != "night" or is_mask or parts.keys() & {*TIME_KEYS, "weekdays", "dates"}:
        raise CronError(f"'{name}' has no fixed hours", remedy="give a time, or a range of times")


def _set_times(parts: Parts) -> DailyTimes:
    times = sorted({_in_part_of_day(time, parts) for time in parts["times"]})
    if "frequency" not in parts:
        return _from_times(times, are_fixed=True)
    step = parts["frequency"].seconds
    grid = range(times[0], DAY, step)
    if times[0] >= step or times not in ([times[0]], list(grid)):
        remedy = "write 'starting at' before a first time, or ':15' for a minute of each hour"
        raise CronError("the times and the frequency don't agree", remedy=remedy)
    return _from_times(grid, are_fixed=step == DAY)


def _in_part_of_day(time: Clock, parts: Parts) -> int:
    """Return the reading of a time that lies in the clause's part of the day, if it names one."""
    if "part_of_day" not in parts:
        return time.seconds
    name = parts["part_of_day"]
    readings = [time.seconds]
    if not time.has_am_or_pm and HOUR <= time.seconds < 13 * HOUR:
        readings.append((time.seconds + 12 * HOUR) % DAY)
    fitting = [seconds for seconds in readings if seconds // HOUR in _HOURS_OF[name]]
    if not fitting:
        raise CronError(f"{clock(time.seconds)} is not in the {name}")
    if name == "night" and fitting[0] < 12 * HOUR and parts.keys() & {"weekdays", "dates"}:
        raise CronError(
            f"{clock(fitting[0])} at night may be on the day that is named, or on the next",
            remedy="leave out 'night', and name the day that the time falls on",
        )
    return fitting[0]


def _repeated(step: int, parts: Parts) -> DailyTimes:
    """Return the times of a frequency, within any ranges or hours that the clause has."""
    if step > DAY:
        raise CronError("a frequency of over a day can't have times of day")
    offsets = _offsets(step, parts)
    first = parts.get("first_time", 0)
    is_all_day = not parts.keys() & {"ranges", "hours"} and first < step < DAY
    if "hours" in parts:
        if step > HOUR:
            raise CronError("the hours and the frequency don't agree")
        in_an_hour = [time for each in offsets or [0] for time in range(each, HOUR, step)]
        found = DailyTimes(_in_hours(parts["hours"], sorted(in_an_hour)), [], True)
    elif is_all_day and HOUR % step == 0:
        in_an_hour = [time for each in offsets or [first] for time in range(each, HOUR, step)]
        found = DailyTimes(_in_hours(ALL_HOURS, sorted(in_an_hour)), [], True)
    else:
        ranges = parts.get("ranges", [(first, DAY - 1)])
        times = {time for ends in ranges for time in _in_a_range(*ends, step, offsets)}
        found = _from_times(sorted(times), are_fixed=True)
    minutes = sorted({minute for piece in found.same_day for minute in piece.minute})
    follows_real_time = is_all_day or (step < HOUR and is_star_step(minutes, 60))
    return found._replace(are_fixed=not follows_real_time)


def _offsets(step: int, parts: Parts) -> list[int]:
    """Return how far into each step, or each hour, the clause's minutes are."""
    offsets = sorted(MINUTE * minute for minute in set(parts.get("minutes", ())))
    if not offsets or step % HOUR == 0:
        return offsets
    if offsets[0] < step and offsets in ([offsets[0]], list(range(offsets[0], HOUR, step))):
        return offsets[:1]
    raise CronError("the minutes and the frequency don't agree")


def _in_a_range(first: int, last: int, step: int, offsets: Sequence[int]) -> Iterable[int]:
    """Return the times in a range. They count from its start, or with offsets from its hour."""
    count_work((last - first) // step * max(len(offsets), 1) * Cost.TIME_OF_A_RULE / 2)
    if not offsets:
        return range(first, last + 1, step)
    hour = first - first % HOUR
    times = (time for offset in offsets for time in range(hour + offset, last + 1, step))
    return [time for time in times if time >= first]


def _from_times(rising: Sequence[int], are_fixed: bool) -> DailyTimes:
    if not rising:
        raise CronError("no time lies in that range")
    same_day = _as_fields(time for time in rising if time < DAY)
    return DailyTimes(same_day, _as_fields(time - DAY for time in rising if time >= DAY), are_fixed)


def _as_fields(rising: Iterable[int]) -> list[TimesOfDay]:
    """Split times into sets that are each every combination of some seconds, minutes and hours."""
    return [
        piece
        for in_an_hour, hours in _alike(rising, HOUR).items()
        for piece in _in_hours(hours, in_an_hour)
    ]


def _in_hours(hours: Iterable[int], in_an_hour: Iterable[int]) -> list[TimesOfDay]:
    return [
        TimesOfDay(seconds, tuple(minutes), tuple(sorted(set(hours))))
        for seconds, minutes in _alike(in_an_hour, MINUTE).items()
    ]


def _alike(rising: Iterable[int], size: int) -> dict[tuple[int, ...], list[int]]:
    """Cut times into hours or minutes, and group the numbers of those that hold the same times."""
    blocks = groupby(lambda time: time // size, rising)
    return groupby(lambda number: tuple(time % size for time in blocks[number]), blocks)


def _at_seconds(found: DailyTimes, seconds: Sequence[int]) -> DailyTimes:
    def replaced(pieces: list[TimesOfDay]) -> list[TimesOfDay]:
        if any(piece.second != (0,) for piece in pieces):
            raise CronError("the phrase gives its seconds twice, in different ways")
        return [piece._replace(second=tuple(sorted(set(seconds)))) for piece in pieces]

    return DailyTimes(replaced(found.same_day), replaced(found.after_midnight), found.are_fixed)
