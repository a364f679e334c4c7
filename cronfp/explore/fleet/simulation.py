"""The scheduler's own machine, driven by imagined durations and outages instead of a clock and processes."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property
from heapq import heappop, heappush
from typing import NamedTuple, cast

from cronfp.core.dags.definition import DagDefinition, Dags, definitions, folder_of
from cronfp.core.dags.timeline import fleet_window
from cronfp.core.errors import CronError
from cronfp.core.scheduling.agenda import Agenda
from cronfp.core.scheduling.events import Cancel, Closing, Event, Finished, Launch, Loaded, Queued, ScheduleFailed
from cronfp.core.scheduling.machine import Machine
from cronfp.core.scheduling.policy import check_limits
from cronfp.core.scheduling.records import LOST, History, Run
from cronfp.core.times.durations import MICROSECOND, format_duration
from cronfp.core.times.instants import Instant, When, ambiguous, format_time, instant, time_at, to_datetime
from cronfp.core.times.zones import Zone
from cronfp.explore.fleet.concurrency import Durations, duration_of
from cronfp.explore.tables import columns, html_table, html_tag, html_title

_DAGS_SHOWN = 50


class Tally(NamedTuple):
    """What became of one DAG's fires in a simulation, and the longest that one waited to start."""

    dag: str
    success: int
    skipped: int
    missed: int
    cancelled: int
    interrupted: int
    longest_wait: timedelta


@dataclass(frozen=True, repr=False)
class Simulation:
    """What a scheduler would do. Iterating it yields each `Run`, lazily and oldest first, as often as you like."""

    dags: list[DagDefinition]
    start: datetime
    end: datetime
    durations: Durations
    outages: list[tuple[datetime, datetime]]
    workers: int
    queues: Mapping[str, int]

    def __iter__(self) -> Iterator[Run]:
        book: dict[str, Run | Queued | Launch] = {}  # the records not yet yielded
        order: deque[str] = deque()
        through, up = instant(self.start) - MICROSECOND, self.start
        for outage, over in self.outages:
            if instant(outage) > instant(up):
                yield from self._uptime(up, instant(outage), through, book, order)
                through = instant(outage) - MICROSECOND
            up = max(up, over, key=instant)
        yield from self._uptime(up, Instant.max, through, book, order)

    def _uptime(
        self, now: datetime, down: Instant, through: Instant, book: dict[str, Run | Queued | Launch], order: deque[str]
    ) -> Iterator[Run]:
        """One scheduler's life: it takes over what is in the book, and dies at `down`."""
        at, tz, length = instant(now), now.tzinfo, duration_of(self.durations)
        machine = Machine(Agenda(now, now, self.end), self.workers, folder_of(self.dags), self.queues)
        histories = {dag.name: History(through) for dag in self.dags}
        events: list[Event] = [Loaded(self.dags, histories), *(each for each in book.values() if type(each) is Queued)]
        ends: list[tuple[Instant, str, str]] = []
        while True:
            decisions, events = machine.advance(now, events), []
            for decision in decisions:
                if type(decision) is Launch:
                    run = decision.run
                    heappush(ends, (at + length(decision.dag, run.scheduled), run.dag, run.id))
                elif type(decision) is Run:
                    run = decision
                elif type(decision) is Queued:
                    run = decision.run
                elif type(decision) is Cancel:
                    ends = sorted(end for end in ends if end[2] != decision.id)
                    events.append(Finished(decision.id, now, decision.status, decision.reason))
                    continue
                elif type(decision) is ScheduleFailed:
                    raise decision.error
                else:
                    continue
                if run.id not in book:
                    order.append(run.id)
                book[run.id] = decision
            while order and type(first := book[order[0]]) is Run:
                del book[order.popleft()]
                yield first

            if events:
                continue
            wake_at = machine.wake_at
            if ends and (wake_at is None or ends[0][0] < wake_at):
                wake_at = ends[0][0]
            if wake_at is None or wake_at > down or machine.closing:
                break
            if wake_at != at:
                at, now = wake_at, time_at(wake_at, tz)
            while ends and ends[0][0] == at:
                events.append(Finished(heappop(ends)[2], now))
            if at == down:
                events.append(Closing())
        for _, _, key in ends:
            book[key] = cast(Launch, book[key]).run._replace(
                status="interrupted", reason=LOST, finished=time_at(down, tz)
            )

    @cached_property
    def summary(self) -> list[Tally]:
        """A tally for each DAG, in order of name."""
        return tally(self, self.dags)

    def __repr__(self) -> str:
        return f"{self.title}\n{columns(summary_rows(self.summary))}"

    @property
    def title(self) -> str:
        """What was simulated."""
        return f"Simulation from {format_time(self.start)} to {format_time(self.end)}"

    def _repr_html_(self) -> str:
        headings, *rows = summary_rows(self.summary)
        rest = len(rows) - _DAGS_SHOWN
        more = html_tag("p", f"... and {rest:,} more DAGs, all in .summary") if rest > 0 else ""
        return f"<div>{html_title(self.title)}{html_table(headings, rows[:_DAGS_SHOWN])}{more}</div>"


def tally(runs: Iterable[Run], dags: Iterable[DagDefinition]) -> list[Tally]:
    """Add up some runs by DAG."""
    counts: Counter[tuple[str, str]] = Counter()
    waits = {dag.name: timedelta(0) for dag in dags}
    for run in runs:
        counts[run.dag, run.status] += run.count
        if run.started:
            waits[run.dag] = max(waits[run.dag], instant(run.started) - instant(run.scheduled))
    return [
        Tally._make([name, *(counts[name, status] for status in Tally._fields[1:-1]), wait])
        for name, wait in waits.items()
    ]


def summary_rows(tallies: Iterable[Tally]) -> list[list[str]]:
    """Tallies as a table of text, under a row of headings."""
    rows = ([row.dag, *(f"{n:,}" for n in row[1:-1]), format_duration(row.longest_wait)] for row in tallies)
    return [[name.replace("_", " ") for name in Tally._fields], *rows]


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
) -> Simulation:
    """Predict what `run_scheduler` would do with the fires in a window, by running the same machine.

    Args:
        dags: DAG definitions, or a mapping of name to schedule.
        start: The first moment of the window.
        end: The first moment after it. Runs that are going or queued then are followed to their finish.
        durations: A `timedelta` by name, or a function of the `Due`. Without one, a run takes no time.
        outages: `(start, end)` windows in which no scheduler runs. A run that one cuts short is `interrupted`.
        workers: How many runs may go at once.
        tz: The zone for dates, text without an offset and schedules without a zone.
        queues: How many runs each named queue lets go at once.

    Returns:
        A lazy iterable of `Run` that displays a summary.

    >>> simulate({"sync": "*/10 * * * *"}, "2027-01-01", "2027-01-02", durations={"sync": timedelta(minutes=15)})
    Simulation from 2027-01-01 00:00 to 2027-01-02 00:00
    dag   success  skipped  missed  cancelled  interrupted  longest wait
    sync  72       72       0       0          0            0s
    """
    check_limits(workers, queues)
    duration_of(durations)
    fleet = [replace(dag, invalid=None) if dag.invalid else dag for dag in definitions(dags)]
    schedules = (each for dag in fleet for each in (dag.schedule, dag.stop_schedule, dag.restart_schedule))
    start, end = fleet_window(schedules, start, end, tz)
    downs = [(to_datetime(first, start.tzinfo), to_datetime(last, start.tzinfo)) for first, last in outages]
    for first, last in [(start, end), *downs]:
        if (first.tzinfo is None) != (start.tzinfo is None) or (last.tzinfo is None) != (start.tzinfo is None):
            raise ambiguous(start, first.tzinfo or last.tzinfo)
        if instant(last) < instant(first):
            raise CronError(f"the window from {format_time(first)} to {format_time(last)} ends before it starts")
    downs = sorted((down for down in downs if instant(down[0]) < instant(down[1])), key=lambda down: instant(down[0]))
    return Simulation(fleet, start, end, durations, downs, workers, queues or {})
