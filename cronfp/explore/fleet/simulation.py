"""`simulate`, which predicts what a scheduler would do, and the display of its result."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from itertools import chain

from cronfp.core.dags.definition import DagDefinition, Dags, definitions, with_details
from cronfp.core.dags.timeline import common_window
from cronfp.core.errors import CronError
from cronfp.core.records import Run
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import (
    When,
    ambiguous,
    format_time,
    given_time,
    instant,
    to_datetime,
)
from cronfp.core.times.zones import Zone
from cronfp.explore.fleet.chance import Failures, RunFates
from cronfp.explore.fleet.concurrency import Durations
from cronfp.explore.fleet.driver import Scenario, SimulationDriver
from cronfp.explore.fleet.summary import Tally, summary_rows, tally
from cronfp.explore.progress import progress_bar
from cronfp.explore.tables import columns, html_table, html_tag, html_title
from cronfp.scheduler.state_machine.policy import check_limits

_DAGS_SHOWN = 50
_GROUPS_BETWEEN_UPDATES = 8


@dataclass(frozen=True, repr=False)
class Simulation:
    """What a scheduler would do.

    Iterating it yields each `Run`, lazily and oldest first, as often as you like. A long pass
    shows a progress bar in a terminal or a notebook. The summary is worked out once.
    """

    _scenario: Scenario

    @property
    def dags(self) -> list[DagDefinition]:
        """Return the simulated DAGs."""
        return self._scenario.dags

    @property
    def start(self) -> datetime:
        """Return the first moment of its window."""
        return self._scenario.start

    @property
    def end(self) -> datetime:
        """Return the first moment after its window."""
        return self._scenario.end

    @property
    def outages(self) -> list[tuple[datetime, datetime]]:
        """Return the periods in which no scheduler runs, in order."""
        return self._scenario.outages

    @property
    def workers(self) -> int:
        """Return how many runs may be running at once."""
        return self._scenario.workers

    def __iter__(self) -> Iterator[Run]:
        return self._runs(shows_progress=True)

    def _runs(self, shows_progress: bool) -> Iterator[Run]:
        return chain.from_iterable(self._groups_of_runs(shows_progress))

    def _groups_of_runs(self, shows_progress: bool) -> Iterator[list[Run]]:
        start = instant(self.start)
        total = (instant(self.end) - start).total_seconds()
        with progress_bar("Simulating", total, shows_progress) as set_done:
            for number, runs in enumerate(SimulationDriver(self._scenario).runs()):
                if number % _GROUPS_BETWEEN_UPDATES == 0:
                    set_done((instant(runs[0].scheduled) - start).total_seconds())
                yield runs

    @cached_property
    def summary(self) -> list[Tally]:
        """Return a tally for each DAG, in order of name."""
        return tally(self, self.dags)

    @property
    def utilization(self) -> float:
        """Return the runs' time as a share of all the time that the workers had in the window."""
        return self._busy_workers(self.summary) / self.workers

    def _busy_workers(self, tallies: Iterable[Tally]) -> float:
        busy = sum((row.busy for row in tallies), timedelta(0))
        window = instant(self.end) - instant(self.start)
        return busy / max(window, MICROSECOND)

    def _about_workers(self, tallies: Iterable[Tally]) -> str:
        busy = self._busy_workers(tallies)
        return (
            f"Workers busy on average: {busy:,.2f} of {self.workers:,} ({busy / self.workers:.1%})"
        )

    def __repr__(self) -> str:
        tallies = self.summary
        return f"{self.title}\n{columns(summary_rows(tallies))}\n{self._about_workers(tallies)}"

    @property
    def title(self) -> str:
        """Return a title that names its window."""
        return f"Simulation from {format_time(self.start)} to {format_time(self.end)}"

    def _repr_html_(self) -> str:
        headings, *rows = summary_rows(self.summary)
        rest = len(rows) - _DAGS_SHOWN
        parts = [html_title(self.title), html_table(headings, rows[:_DAGS_SHOWN])]
        if rest > 0:
            parts.append(html_tag("p", f"... and {rest:,} more DAGs, all in .summary"))
        parts.append(html_tag("p", self._about_workers(self.summary)))
        return f"<div>{''.join(parts)}</div>"


def simulate(
    dags: Dags,
    start: When,
    end: When,
    *,
    durations: Durations = None,
    outages: Iterable[tuple[When, When]] = (),
    workers: int = 256,
    tz: Zone | None = None,
    queues: Mapping[str, int] | None = None,
    failures: Failures = None,
    seed: int = 0,
) -> Simulation:
    """Predict what `run_scheduler` would do in a window, by running the same state machine.

    Args:
        dags: DAG definitions, or a mapping of name to schedule.
        start: The first moment of the window.
        end: The first moment after it. Runs that are running or queued then are followed to their
            finish.
        durations: One duration for all, one by name, or a function of the `Due`. Without one, a run
            takes no time.
        outages: `(start, end)` windows in which no scheduler runs. A run that one cuts short is
            `interrupted`.
        workers: How many runs may be running at once.
        tz: The zone for dates, text without an offset and schedules without a zone.
        queues: The limit on running runs for each named queue.
        failures: The probability that a run fails: for all, by name, or from a function of the
            `Due`.
        seed: Picks which runs fail, and the draws of `durations_from`.

    Returns:
        A lazy iterable of `Run` that displays a summary. It yields the same runs each time.

    Raises:
        CronError: A schedule, time or duration can't be read, or an argument names an unknown DAG.

    >>> simulate({"sync": "*/10 * * * *"}, "2027-01-01", "2027-01-02", durations={"sync": "15m"})
    Simulation from 2027-01-01 00:00 to 2027-01-02 00:00
    dag   success  failed  skipped  missed  median wait  p95 wait  longest wait
    sync  72       0       72       0       0s           0s        0s
    Workers busy on average: 0.75 of 256 (0.3%)
    """
    check_limits(workers, queues)
    fleet = [with_details(dag, invalid=None) if dag.invalid else dag for dag in definitions(dags)]
    schedules = (
        each for dag in fleet for each in (dag.schedule, dag.stop_schedule, dag.restart_schedule)
    )
    start, end = common_window(schedules, start, end, tz)
    _check_order(start, end)
    fates = RunFates(fleet, durations, failures, seed)
    downs = _read_outages(outages, start, tz)
    return Simulation(Scenario(fleet, start, end, fates, downs, workers, queues or {}))


def _read_outages(
    outages: Iterable[tuple[When, When]], start: datetime, tz: Zone | None
) -> list[tuple[datetime, datetime]]:
    """Return the outages that are not empty, in order and in the zone of the simulation's start."""
    found = []
    for given in outages:
        edges = given if tz is None else (given_time(edge, tz) for edge in given)
        first, last = (to_datetime(edge, start.tzinfo) for edge in edges)
        if start.tzinfo is None and (first.tzinfo or last.tzinfo):
            raise ambiguous(start, first.tzinfo or last.tzinfo)
        _check_order(first, last)
        if instant(first) < instant(last):
            found.append((first, last))
    return sorted(found, key=lambda outage: instant(outage[0]))


def _check_order(first: datetime, last: datetime) -> None:
    if instant(last) < instant(first):
        window = f"the window from {format_time(first)} to {format_time(last)}"
        raise CronError(f"{window} ends before it starts")
