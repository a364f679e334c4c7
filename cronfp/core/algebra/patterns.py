"""Represent what cron expressions do on ordinary days as bit sets, which combine without a walk.

A cell is one day of one month in one of that month's shapes. There are under 3,000, and every date
is one of them. A set of cells is the bits of an integer, and so is a set of seconds of the day.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import date
from functools import lru_cache, reduce
from operator import or_

from cronfp.core.schedules.expression import CronExpression
from cronfp.core.times.days import ALL_DATES, ALL_MONTHS, ALL_WEEKDAYS, Days, shape_of, shapes_of

Pattern = dict[int, int]
"""For each set of seconds that occurs, the cells on which those are the fires."""

_MONTHS_AND_SHAPES = [(month, shape) for month in ALL_MONTHS for shape in shapes_of(month)]
_PLACES = {pair: place for place, pair in enumerate(_MONTHS_AND_SHAPES)}
_BITS_A_MONTH = 32
_WHOLE_MINUTE = (1 << 60) - 1


def union_of(sets: Iterable[int]) -> int:
    """Return the union of some bit sets."""
    return reduce(or_, sets, 0)


def difference(ours: int, theirs: int) -> int:
    """Return the members of one set that another lacks."""
    return ours & ~theirs


def is_subset(ours: int, theirs: int) -> bool:
    """Return whether one set lies within another."""
    return not difference(ours, theirs)


def members_of(bits: int) -> list[int]:
    """Return the members of a bit set, in order.

    >>> members_of(0b1010)
    [1, 3]
    """
    lowest_first = f"{bits:b}"[::-1]
    return [found.start() for found in re.finditer("1", lowest_first)]


@lru_cache(maxsize=4096)
def cells_of(days: Days) -> int:
    """Return the cells that match, ignoring the year."""
    shapes = {shape for month in days.month for shape in shapes_of(month)}
    in_month = {shape: sum(1 << day.days for day in days.of_shape(shape)) for shape in shapes}
    cells = 0
    for place, (month, shape) in enumerate(_MONTHS_AND_SHAPES):
        if month in days.month:
            cells |= in_month[shape] << (_BITS_A_MONTH * place)
    return cells


def cell_of(day: date) -> int:
    """Return the number of a date's bit."""
    return _BITS_A_MONTH * _PLACES[day.month, shape_of(day)] + day.day - 1


ALL_CELLS = cells_of(Days(ALL_DATES, ALL_MONTHS, ALL_WEEKDAYS, either=False))


def seconds_of(expression: CronExpression) -> int:
    """Return the seconds of the day that an expression allows."""
    in_a_minute = sum(1 << second for second in expression.second)
    in_an_hour = sum(in_a_minute << (60 * minute) for minute in expression.minute)
    return sum(in_an_hour << (3600 * hour) for hour in expression.hour)


def pattern_of_expression(expression: CronExpression, year: int) -> Pattern:
    """Return an expression's pattern in a year."""
    if expression.year and year not in expression.year:
        return {}
    cells = cells_of(expression._days)
    return {seconds_of(expression): cells} if cells else {}


def whole_minutes(pattern: Pattern) -> Pattern:
    """Widen each fire of a pattern to its whole minute, as a mask matches it."""
    return {seconds * _WHOLE_MINUTE: cells for seconds, cells in pattern.items()}


def combined(operation: Callable[[int, int], int], left: Pattern, right: Pattern) -> Pattern:
    """Combine two patterns with an operation on sets of seconds.

    >>> combined(or_, {0b01: 0b011}, {0b10: 0b110}) == {0b01: 0b001, 0b11: 0b010, 0b10: 0b100}
    True
    """
    found: Pattern = defaultdict(int)
    rights = _with_idle_cells(right)
    for our_seconds, our_cells in _with_idle_cells(left):
        for their_seconds, their_cells in rights:
            cells = our_cells & their_cells
            seconds = operation(our_seconds, their_seconds) if cells else 0
            if seconds:
                found[seconds] |= cells
    return dict(found)


def _with_idle_cells(pattern: Pattern) -> list[tuple[int, int]]:
    idle = difference(ALL_CELLS, union_of(pattern.values()))
    return [*pattern.items(), (0, idle)]


def by_time_of_day(pattern: Pattern) -> list[tuple[int, int]]:
    """Invert a pattern: return each set of seconds that share all their cells, with those cells."""
    pieces = [(union_of(pattern), 0)]
    for seconds, cells in pattern.items():
        halves = []
        for our_seconds, our_cells in pieces:
            halves.append((our_seconds & seconds, our_cells | cells))
            halves.append((difference(our_seconds, seconds), our_cells))
        pieces = [(some_seconds, its_cells) for some_seconds, its_cells in halves if some_seconds]
    return pieces
