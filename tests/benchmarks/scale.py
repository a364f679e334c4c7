"""How cost grows with the number of DAGs, fires and files.

Every DAG here has a schedule of its own.
"""

import tempfile
import tracemalloc
from collections import deque
from datetime import UTC, timedelta
from itertools import cycle, islice
from pathlib import Path

from cronfp import (
    DagDefinition,
    FakeClock,
    Store,
    busiest,
    cron_parse,
    dag_ticker,
    load_dags,
    next_fire,
    now,
    run_scheduler,
    spread,
)
from tests.benchmarks.timing import best, heading, row, spell
from tests.support.fleet import ZONES, fleet, hashed
from tests.support.model import madrid
from tests.support.processes import cronfp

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
        return [
            DagDefinition(f"d{n}", cron_parse(text, tz=ZONES[n // 34560]))
            for n, text in enumerate(texts)
        ]

    dags = distinct("*")
    memory = peak_memory(lambda: deque(islice(dag_ticker(dags, FakeClock(START)), 10 * size), 0))
    pairs = dag_ticker(dags, FakeClock(START))
    per_pair = best(lambda: deque(islice(pairs, 100_000), 0), 3)[0] / 100_000
    idle = dag_ticker(distinct("12"), Restless(START.astimezone(UTC)))
    per_minute = (
        best(lambda: next(idle), 1)[0] / (madrid("2027-12-01") - START).total_seconds() * 60
    )
    row(f"{size:,}", spell(per_pair), f"{memory / size:,.0f} B", spell(per_minute))


def loading(size):
    sample = (Path(__file__).parents[2] / "notebooks" / "dags" / "ingest.yaml").read_text()
    with tempfile.TemporaryDirectory() as folder:
        for n in range(size):
            Path(folder, f"d{n}.yaml").write_text(sample.replace("5 * *", f"{n % 60} {n % 24} *"))
        seconds, dags = best(lambda: load_dags(folder), 2)
    assert len(dags) == size
    row(f"`load_dags`, {size:,} files", f"{spell(seconds)}, {spell(seconds / size)} a file")


def auditing(size):
    """One file in 50 has a schedule of its own, and one in five is YAML."""
    forms = {
        "cronjob.yaml": "apiVersion: batch/v1\nkind: CronJob\nspec: {{schedule: '{m} {h} * * *'}}",
        ".github/workflows/a.yml": "on:\n  schedule:\n  - cron: '{m} {h} * * 1-5'\njobs: {{}}",
        "a.timer": "[Timer]\nOnCalendar={h}:{m}",
        "crontab": "{m}-59/10 {h}-23 * * * job\n",
        "dag.yaml": "schedule: {m} * * * *\nsteps: [echo]",
    }
    with tempfile.TemporaryDirectory() as root:
        for n, (name, form) in zip(range(size // 50), cycle(forms.items()), strict=False):
            (path := Path(root, f"p{n}", name)).parent.mkdir(parents=True)
            path.write_text(form.format(n=n, m=n % 60, h=n // 60 % 24))
            for other in range(49):
                Path(root, f"p{n}", f"f{other}.{'py' if other % 5 else 'yaml'}").write_text(
                    "key: value\n" * 100
                )
        seconds, done = best(lambda: cronfp("audit", root, "--tz", "Europe/Madrid"), 2)
    assert f"{size // 50:,} schedules" in done.stderr
    row(f"`cronfp audit`, {size:,} files with {size // 50:,} schedules", spell(seconds))


def a_million_records():
    with tempfile.TemporaryDirectory() as folder:
        for n in range(50):
            Path(folder, f"d{n}.yaml").write_text("schedule: '* * * * *'")
        store = Store(Path(folder, "state.db"))
        start = now(UTC) - timedelta(minutes=20_000)
        run_scheduler(
            folder,
            str,
            clock=FakeClock(start),
            store=store,
            until=start + timedelta(minutes=20_000),
        )
        for command in (["status"], ["history", "-n", "20"], ["logs", "d7"]):
            seconds, done = best(lambda command=command: cronfp(*command, "--state", store.path), 3)
            assert "d7" in done.stdout or "success" in done.stdout
            row(f"`cronfp {' '.join(command)}` on a million records", spell(seconds))


def main():
    heading("DAGs in the ticker", "Per pair", "Memory per DAG", "An idle minute")
    for size in (1000, 10_000, 100_000):
        ticker(size)
    heading("Work", "Result")
    for label, take in (("`Fires`", islice), ("a slice of it", lambda fires, n: fires[:n])):
        peaks = [
            peak_memory(lambda n=n, take=take: deque(take(next_fire("* * * * *", START), n), 0))
            for n in (10**6, 10**7)
        ]
        row(
            f"Peak memory of 1 and 10 million fires through {label}",
            " and ".join(f"{p / 1024:.0f} KB" for p in peaks),
        )
    for size in (1000, 10_000):
        loading(size)
    (dags, durations) = fleet()
    week = (madrid("2027-01-04"), madrid("2027-01-11"))
    seconds, moved = best(lambda: spread(dags, *week, durations=durations), 1)
    peaks = [
        busiest(each, *week, durations=durations)[0].count for each in (dags, hashed(dags), moved)
    ]
    row(
        "Peak load of 200 jobs in a week: as written, with `H`, after `spread`",
        "{}, {}, {}".format(*peaks) + f" (in {spell(seconds)})",
    )

    year = best(lambda: spread(dags, week[0], madrid("2028-01-04"), durations=durations), 1)[0]
    row("`spread` of the same for a year", f"{spell(year)}, {year / seconds:.0f} times a week's")
    for size in (50_000, 100_000):
        auditing(size)
    a_million_records()
