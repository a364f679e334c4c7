"""How cost grows with the number of DAGs, fires and files. Every DAG here has a schedule of its own."""

import tempfile
import tracemalloc
from collections import deque
from datetime import UTC, timedelta
from itertools import islice
from pathlib import Path

from cronfp import DagDefinition, FakeClock, busiest, cron_parse, dag_ticker, load_dags, next_fire, spread
from tests.benchmarks.timing import best, heading, row, spell
from tests.support.fleet import ZONES, fleet, hashed
from tests.support.model import madrid

START = madrid("2027-01-04T00:00:30")


def peak_memory(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


class Restless(FakeClock):
    """Wakes every minute, due or not."""

    def sleep_until(self, when, wake=None):
        super().sleep_until(min(when, self.now() + timedelta(minutes=1)))


def ticker(size):
    def distinct(month):
        texts = (f"{n % 60} {n // 60 % 24} {n // 1440 % 24 + 1}-28 {month} *" for n in range(size))
        return [DagDefinition(f"d{n}", cron_parse(text, tz=ZONES[n // 34560])) for n, text in enumerate(texts)]

    dags = distinct("*")
    memory = peak_memory(lambda: deque(islice(dag_ticker(dags, FakeClock(START)), 10 * size), 0))
    pairs = dag_ticker(dags, FakeClock(START))
    per_pair = best(lambda: deque(islice(pairs, 100_000), 0), 3)[0] / 100_000
    idle = dag_ticker(distinct("12"), Restless(START.astimezone(UTC)))
    per_minute = best(lambda: next(idle), 1)[0] / (madrid("2027-12-01") - START).total_seconds() * 60
    row(f"{size:,}", spell(per_pair), f"{memory / size:,.0f} B", spell(per_minute))


def loading(size):
    sample = (Path(__file__).parents[2] / "notebooks" / "dags" / "ingest.yaml").read_text()
    with tempfile.TemporaryDirectory() as folder:
        for n in range(size):
            Path(folder, f"d{n}.yaml").write_text(sample.replace("5 * *", f"{n % 60} {n % 24} *"))
        seconds, dags = best(lambda: load_dags(folder), 2)
    assert len(dags) == size
    row(f"`load_dags`, {size:,} files", f"{spell(seconds)}, {spell(seconds / size)} a file")


def main():
    heading("DAGs in the ticker", "Per pair", "Memory per DAG", "An idle minute")
    for size in (1000, 10_000, 100_000):
        ticker(size)
    heading("Work", "Result")
    for label, take in (("`Fires`", islice), ("a slice of it", lambda fires, n: fires[:n])):
        peaks = [
            peak_memory(lambda n=n, take=take: deque(take(next_fire("* * * * *", START), n), 0)) for n in (10**6, 10**7)
        ]
        row(f"Peak memory of 1 and 10 million fires through {label}", " and ".join(f"{p / 1024:.0f} KB" for p in peaks))
    for size in (1000, 10_000):
        loading(size)
    (dags, durations), week = fleet(), (madrid("2027-01-04"), madrid("2027-01-11"))
    seconds, moved = best(lambda: spread(dags, *week, durations=durations), 1)
    peaks = [busiest(each, *week, durations=durations)[0].count for each in (dags, hashed(dags), moved)]
    row(
        "Peak load of 200 jobs in a week: as written, with `H`, after `spread`",
        "{}, {}, {}".format(*peaks) + f" (in {spell(seconds)})",
    )
