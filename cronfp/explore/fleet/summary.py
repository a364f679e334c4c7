"""Add up a simulation's runs."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta
from itertools import accumulate
from typing import NamedTuple

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.records import Run
from cronfp.core.times.durations import format_duration
from cronfp.core.times.instants import instant

_NO_TIME = timedelta(0)
_USUAL = ("success", "failed", "skipped", "missed")
_RARE = ("cancelled", "interrupted")


class Tally(NamedTuple):
    """One DAG in a simulation: how its runs ended, their waits, and how long it was `busy`."""

    dag: str
    success: int
    skipped: int
    missed: int
    cancelled: int
    interrupted: int
    longest_wait: timedelta
    failed: int
    median_wait: timedelta
    p95_wait: timedelta
    busy: timedelta


def tally(runs: Iterable[Run], dags: Iterable[DagDefinition]) -> list[Tally]:
    """Add up some runs by DAG. A retry's wait comes from its policy, so it is left out."""
    counts: Counter[tuple[str, str]] = Counter()
    waits: defaultdict[str, Counter[timedelta]] = defaultdict(Counter)
    busy: defaultdict[str, timedelta] = defaultdict(timedelta)
    for run in runs:
        counts[run.dag, run.status] += run.count
        if run.started and run.finished:
            started = instant(run.started)
            busy[run.dag] += instant(run.finished) - started
            if run.attempt == 1:
                waits[run.dag][started - instant(run.scheduled)] += 1

    def of(name: str) -> Tally:
        median, p95, longest = (_percentile(waits[name], percent) for percent in (50, 95, 100))
        totals = {status: counts[name, status] for status in (*_USUAL, *_RARE)}
        return Tally(
            name, **totals, longest_wait=longest, median_wait=median, p95_wait=p95, busy=busy[name]
        )

    return [of(dag.name) for dag in dags]


def _percentile(waits: Counter[timedelta], percent: int) -> timedelta:
    """Return the smallest wait that `percent` percent of the waits do not exceed."""
    ordered = sorted(waits)
    so_far = list(accumulate(100 * waits[wait] for wait in ordered))
    return ordered[bisect_left(so_far, percent * waits.total())] if waits else _NO_TIME


def summary_rows(tallies: Sequence[Tally]) -> list[list[str]]:
    """Format tallies as rows of text under headings.

    The two rarest statuses appear only if they occur.
    """
    rare = [status for status in _RARE if any(getattr(row, status) for row in tallies)]
    shown = [*_USUAL, *rare]
    rows = [["dag", *shown, "median wait", "p95 wait", "longest wait"]]
    for row in tallies:
        counts = [f"{getattr(row, status):,}" for status in shown]
        waits = map(format_duration, (row.median_wait, row.p95_wait, row.longest_wait))
        rows.append([row.dag, *counts, *waits])
    return rows
