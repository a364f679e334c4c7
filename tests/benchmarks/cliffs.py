"""Inputs that could make cost follow the fires and not the days, and a seeded search for more."""

import random
import time
import tracemalloc
from collections import Counter, deque
from contextlib import suppress
from functools import partial, reduce
from itertools import islice

import holidays

from cronfp import (
    CronError,
    at,
    between,
    cron_next,
    cron_parse,
    gaps,
    interval,
    load_calendar,
    next_fire,
    prev_fire,
    rrule,
    spread,
)
from cronfp.core.algebra.union import union
from tests.benchmarks.timing import best, heading, row, spell
from tests.support.calendars import calendar
from tests.support.fleet import fleet
from tests.support.hostile import HOSTILE, every_country
from tests.support.model import madrid

START = madrid("2027-01-01")
END = madrid("2028-01-01")
TREES = 1000
RULES = [
    "FREQ=WEEKLY;INTERVAL=2;BYDAY=TU,TH",
    "FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1",
    "FREQ=HOURLY;INTERVAL=5",
    "FREQ=SECONDLY;INTERVAL=86399;COUNT=1000000",
    "FREQ=DAILY;INTERVAL=7;BYDAY=MO",
]
EVENTS = [
    "DTSTART;VALUE=DATE:20261220 DURATION:P19D RRULE:FREQ=YEARLY",
    "DTSTART;TZID=America/New_York:20200103T170000 DURATION:PT63H RRULE:FREQ=WEEKLY",
    "DTSTART:20270301T090000Z DTEND:20290301T085959Z",
]


def nested(change, depth=24):
    return reduce(lambda schedule, _: change(schedule), range(depth), cron_parse("* * * * *"))


def union_of(size):
    days = ("* * *", "* * 1-5", "1 * *", "15 * *", "* * 0")
    return union(*(f"{n % 60} {n // 60 % 24} {days[n % 7 % 5]}" for n in range(size)))


def spread_of_a_fleet(end):
    dags, durations = fleet()
    return spread(dags, START, end, durations=durations)


KNOWN = {
    "The first of each year of `@every 1s` or `@every 2s`": lambda: cron_next(
        (interval("1s") | interval("2s")).nth(1, per="year"), START
    ),
    "24 nested `jitter`": lambda: cron_next(nested(lambda each: each.jitter("5m")), START),
    "24 nested `every`": lambda: cron_next(
        nested(lambda each: each.every(2, since="2020-01-01")), START
    ),
    "Each minute, jittered, then every other since 2020": lambda: cron_next(
        cron_parse("* * * * *").jitter("1m").every(2, since="2020-01-01"), START
    ),
    "A year's count of a union of 200 expressions": lambda: between(
        union_of(200), START, END
    ).count(),
    "The same of 2,000": lambda: between(union_of(2000), START, END).count(),
    "A year's count of `@every 1s` less `* 12 * * *`": lambda: between(
        interval("1s") - "* 12 * * *", START, END
    ).count(),
    "`gaps` of `@every 1s` over a year": lambda: gaps("@every 1s", START, END),
    "1,000 fires of the last weekday of each month, by `nth`": lambda: deque(
        islice(next_fire(cron_parse("0 9 * * 1-5").nth(-1), START), 1000), 0
    ),
    "`spread` of 200 jobs over a week": lambda: spread_of_a_fleet(madrid("2027-01-08")),
    "The same over a year": lambda: spread_of_a_fleet(END),
}


def peak_megabytes(work):
    tracemalloc.start()
    best(work, 1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def random_leaf(rng):
    tz = rng.choice([None, None, "Europe/Madrid", "Australia/Lord_Howe"])
    kind = rng.random()
    if kind < 0.3:
        return interval(rng.choice(["1s", "2s", "7s", "45s", "7m", "90m", "1d"]), tz=tz)
    if kind < 0.35:
        return at(rng.choice(["2027-06-01", "2500-01-01"]), tz=tz)
    if kind > 0.85:
        return rrule(rng.choice(RULES), "2020-01-01T02:30", tz=tz)
    if kind > 0.75:
        return load_calendar(calendar(*rng.sample(EVENTS, rng.randint(1, 3))), tz=tz)
    if kind < 0.5:
        return cron_parse(rng.choice(["* * * * * *", "*/2 * 9-17 * * *"]), dialect="seconds", tz=tz)
    texts = ["* * * * *", "*/5 9-17 * * 1-5", "30 2 * * *", "* * * 8 *", "0 0 29 2 *", "0 9 L * *"]
    return cron_parse(rng.choice(texts), tz=tz)


def random_tree(rng, depth):
    if depth == 0:
        return random_leaf(rng)
    base = random_tree(rng, depth - 1)

    def other():
        return random_tree(rng, rng.randrange(min(depth, 3)))

    forms = [
        lambda: base | other(),
        lambda: base - other(),
        lambda: base & other(),
        lambda: base.shift(rng.choice(["1s", "-90m", "400d"])),
        lambda: base.jitter(rng.choice(["1s", "5m", "30d"])),
        lambda: base.every(
            rng.choice([1, 2, 1000]), since=rng.choice(["2020-01-01", "2027-01-01"])
        ),
        lambda: base.nth(rng.choice([1, -1, 40, -100_000]), rng.choice(["day", "month", "year"])),
        lambda: base.roll(["2027-01-01"], to=rng.choice(["previous", "next"])),
        lambda: base.except_on(["2027-01-01", "2027-01-02"]),
        lambda: base.during("2026-01-01", "2300-01-01"),
    ]
    return rng.choice(forms)()


def outcome(build, ask):
    """How long it takes to build a schedule and ask it once, and what comes of that."""
    began = time.perf_counter()
    result = "Refused when built"
    with suppress(CronError):
        schedule = build()
        result = "Gave up"
        result = "Answered" if ask(schedule) else "Never fires"
    return time.perf_counter() - began, result


def first_fire_of_a_tree(seed):
    rng = random.Random(seed)
    stream = rng.choice([next_fire, prev_fire])
    depth = rng.choice([1, 2, 3, 4, 6, 12])
    return outcome(lambda: random_tree(rng, depth), lambda tree: next(stream(tree, START), None))


def ordinary_combination(rng):
    """Up to four operations, of the kinds and sizes that people use."""
    texts = [
        "*/5 * * * *",
        "0 * * * *",
        "*/15 9-17 * * 1-5",
        "30 2 * * *",
        "0 9 * * 1",
        "0 18 L * *",
    ]
    masks = ["* 0-5 * * *", "* * * * sat,sun", "* * * 8 *", "* 12 * * *"]
    freezes = load_calendar(calendar(*EVENTS[:2]))

    def leaf():
        others = [
            interval("90m"),
            interval("10s"),
            rrule(rng.choice(RULES[:3]), "2026-01-01T09:00"),
        ]
        return rng.choice([*map(cron_parse, texts), *others])

    forms = [
        lambda base: base | leaf(),
        lambda base: base - rng.choice([*masks, freezes]),
        lambda base: base & "* 9-18 * * *",
        lambda base: base.shift("15m"),
        lambda base: base.jitter("1m"),
        lambda base: base.every(2, since="2027-01-01"),
        lambda base: base.every(2, since="2027-01-01", per="week"),
        lambda base: base.first(100_000, since="2027-01-01"),
        lambda base: base.nth(rng.choice([1, -1]), rng.choice(["day", "month"])),
        lambda base: base.roll(holidays.US()),
        lambda base: base.except_on(holidays.US()),
    ]
    return reduce(lambda base, _: rng.choice(forms)(base), range(rng.randint(1, 4)), leaf())


def fifty_years_on(seed):
    def ask(schedule):
        if outcome(lambda: schedule, lambda each: cron_next(each, START))[1] != "Answered":
            return None  # it does not fire at all
        return cron_next(schedule, madrid("2077-01-01"))

    return outcome(lambda: ordinary_combination(random.Random(seed)), ask)


def summarize(title, outcomes):
    times = sorted(seconds for seconds, _ in outcomes)
    heading(title, "Result")
    row("Median", spell(times[len(times) // 2]))
    row("Slowest", spell(times[-1]))
    counts = Counter(result for _, result in outcomes)
    for result in ("Answered", "Never fires", "Refused when built", "Gave up"):
        row(result, counts[result])


def main():
    heading("Work", "Time", "Memory")
    for label, work in KNOWN.items():
        row(label, spell(best(work, 3)[0]), f"{peak_megabytes(work):.1f} MB")
    heading("A hostile input, built and asked once", "Time", "Memory", "Result")
    for label, build in (HOSTILE | {"The holidays of every country": every_country()}).items():
        work = partial(outcome, build, lambda schedule: cron_next(schedule, START))
        _, (seconds, result) = best(work, 1)
        row(label, spell(seconds), f"{peak_megabytes(work):.1f} MB", result)
    summarize(f"{TREES:,} random trees", list(map(first_fire_of_a_tree, range(TREES))))
    summarize(f"{TREES:,} ordinary ones, 50 years on", list(map(fifty_years_on, range(TREES))))
