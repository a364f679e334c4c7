"""What combinations cost, beside the plain stream that they are made from."""

from collections import deque
from functools import partial

import holidays

from cronfp import between, cron_next, cron_parse, interval, next_fire
from tests.benchmarks.timing import best, heading, row, spell
from tests.support.model import MADRID, madrid

START = madrid("2027-01-01")
END = madrid("2028-01-01")


def a_year(change):
    return best(lambda: deque(between(change(cron_parse("*/5 9-17 * * 1-5")), START, END), 0), 9)[0]


def next_out_of_hours(text, dialect):
    return cron_next(cron_parse(text, dialect=dialect, tz=MADRID) - "* 9-17 * * *", START)


def main():
    heading("Work", "Result")
    plain = a_year(lambda schedule: schedule)
    spain = frozenset(holidays.ES(years=range(2026, 2029)))
    row("A year of `*/5 9-17 * * 1-5`", spell(plain))
    row(
        "The same less `* 12 * * *`",
        f"{a_year(lambda schedule: schedule - '* 12 * * *') / plain:.1f} times that",
    )
    row(
        "The same rolled off Spain's holidays",
        f"{a_year(lambda schedule: schedule.roll(spain)) / plain:.1f} times that",
    )
    for text, dialect in (("0 9 * * 1-5", "dagu"), ("* * 9-17 * * *", "seconds")):
        seconds, fire = best(partial(next_out_of_hours, text, dialect))
        assert fire is None
        row(f"Finding that `{text}` less `* 9-17 * * *` is empty", spell(seconds))
    every = interval("90s")
    works = {
        "Seeking": lambda year: cron_next(every, madrid(f"{year}-01-01")),
        "Indexing": lambda year: next_fire(every, START)[(year - 2027) * 350_000],
        "Counting": lambda year: between(every, START, madrid(f"{year}-01-01")).count(),
    }
    for label, work in works.items():
        times = [best(lambda: work(year), 20)[0] for year in (2028, 9027)]  # noqa: B023
        row(f"{label} an `interval`, one year and 7,000 years on", " and ".join(map(spell, times)))
