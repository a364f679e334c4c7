"""English for lists, runs and ordinals."""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

from cronfp.core.cron.dialect import Dst

_PLACES = "first second third fourth fifth sixth seventh eighth ninth tenth"
PLACE_NAMES = dict(enumerate(_PLACES.split(), start=1))
_ENDINGS = {1: "st", 2: "nd", 3: "rd"}


CLOCK_RULES: dict[Dst, str] = {
    "both": "never in a skipped hour, and twice in a repeated one",
    "first": "never in a skipped hour, and on the first pass of a repeated one",
    "second": "never in a skipped hour, and on the second pass of a repeated one",
}

SKIPS = {
    "BACKWARD": "with a date that its month lacks moved back",
    "FORWARD": "with a date that its month lacks moved forward",
}


def listing(items: Iterable[str], joint: str = "and") -> str:
    """Join items as in a sentence.

    >>> listing("abc", "or")
    'a, b or c'
    """
    *most, last = items
    return f"{', '.join(most)} {joint} {last}" if most else last


def runs(values: Iterable[int]) -> list[list[int]]:
    """Split rising values into runs of consecutive ones."""
    found: list[list[int]] = []
    for value in values:
        if found and found[-1][-1] == value - 1:
            found[-1].append(value)
        else:
            found.append([value])
    return found


def ranges(values: Sequence[int], name: Callable[[int], str] = str) -> list[str]:
    """Return a phrase for each value, with one for three or more in a row.

    >>> ranges([1, 2, 5, 6, 7])
    ['1', '2', '5 through 7']
    """
    phrases: list[str] = []
    for run in runs(values):
        if len(run) < 3:
            phrases += map(name, run)
        else:
            phrases.append(f"{name(run[0])} through {name(run[-1])}")
    return phrases


def stride(values: Sequence[int]) -> int | None:
    """Return the distance between neighbours, or None unless it is always the same."""
    steps = {after - before for before, after in pairwise(values)}
    return steps.pop() if len(steps) == 1 else None


def ordinal(number: int) -> str:
    """Format an ordinal, such as 1st, 2nd, 11th or 23rd."""
    if number % 100 in (11, 12, 13):
        return f"{number}th"
    return f"{number}{_ENDINGS.get(number % 10, 'th')}"


def spoken_place(n: int) -> str:
    """Name a position, such as "third", "last" or "second-to-last"."""
    if n == -1:
        return "last"
    word = PLACE_NAMES.get(abs(n)) or ordinal(abs(n))
    return word if n > 0 else f"{word}-to-last"


def every_nth(n: int) -> str:
    """Name a frequency: "every", "every other", "every 3rd" and so on."""
    return {1: "every", 2: "every other"}.get(n, f"every {ordinal(n)}")


def counted(number: int, unit: str) -> str:
    """Format a number with its unit, as in "1 day" or "2 days"."""
    return f"1 {unit}" if number == 1 else f"{number:,} {unit}s"
