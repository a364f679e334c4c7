"""Reading English: usual phrases, and how the time grows with the length."""

from contextlib import suppress
from functools import partial
from itertools import cycle, islice

from cronfp import CronError, parse_schedule
from tests.benchmarks.timing import best, heading, row, spell

PHRASES = [
    "every 5 minutes",
    "every weekday at 9:30",
    "the last Friday of every month at 5pm",
    "the third business day of each month at 08:00 UTC",
    "every 15 minutes from 9am to 5pm, Monday to Friday, except in August",
]
LONG_TEXTS = {
    "Clauses": lambda: (f"at {hour} on Mondays;" for hour in cycle(range(24))),
    "One list": lambda: (f"{hour}:30," for hour in cycle(range(24))),
    "Nesting": lambda: cycle(["at 9 except when another schedule fires ("]),
    "Ordinals, which are refused": lambda: cycle(["first,"]),
}
ROUNDS = 50


def read(text):
    for _ in range(ROUNDS):
        with suppress(CronError):
            parse_schedule(text)


def of_length(pieces, length):
    words = " ".join(islice(pieces(), length)).split()
    while len(" ".join(words)) > length:
        words.pop()
    return " ".join(words)


def main():
    heading("Phrase", "Read in")
    for phrase in PHRASES:
        row(phrase, spell(best(partial(read, phrase))[0] / ROUNDS))
    lengths = (250, 500, 1000)
    heading("A long text", *(f"{length:,} characters" for length in lengths))
    for name, pieces in LONG_TEXTS.items():
        times = [best(partial(read, of_length(pieces, n)), 2)[0] / ROUNDS for n in lengths]
        row(name, *map(spell, times))
