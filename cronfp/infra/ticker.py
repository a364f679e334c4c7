"""The ticker: the fires of some DAGs, a clock, and the waiting in between.

In plain terms, it is a timeline that waits for each pair:

>>> from toolz import take
>>> from cronfp import FakeClock, timeline
>>> def plain_ticker(dags, clock):
...     for due in timeline(dags, clock.now()):
...         clock.sleep_until(due.time)
...         yield due

The real one also copes with a clock that jumps and a consumer that is slow.

>>> jobs, start = {"sync": "*/20 * * * *", "backup": "0 3 * * *"}, "2027-01-01T00:01Z"
>>> list(take(500, plain_ticker(jobs, FakeClock(start)))) == list(take(500, dag_ticker(jobs, FakeClock(start))))
True
"""

import threading
from collections.abc import Callable, Generator
from datetime import datetime, timedelta
from typing import assert_never

from cronfp.core.dags.definition import DagDefinition, Dags, Due
from cronfp.core.scheduling.clock_steps import ClockStep
from cronfp.core.scheduling.due import Fire, Missed
from cronfp.core.scheduling.events import ScheduleFailed
from cronfp.core.scheduling.ticking import Ticking
from cronfp.core.times.instants import When, time_at, to_datetime
from cronfp.infra.clock import Clock, SystemClock, clock_time
from cronfp.infra.log import log_clock_step, log_missed, log_retirement

OnMissed = Callable[[DagDefinition, datetime, datetime, int], object]


def dag_ticker(
    dags: Dags,
    clock: Clock | None = None,
    *,
    stop: threading.Event | None = None,
    since: When | None = None,
    until: When | None = None,
    on_missed: OnMissed | None = None,
) -> Generator[Due, None, None]:
    """Yield each `(dag, time)` as it falls due: never early, never twice, never silently dropped.

    Args:
        dags: DAG definitions, or a mapping of name to schedule.
        clock: Where time comes from. By default, the machine.
        stop: An event that ends the ticker, even in mid-sleep.
        since: Start strictly after this time. By default, the time of the call.
        until: End at this time. A fire at exactly this time is left out.
        on_missed: Called with `(dag, first, last, count)` for fires too late to yield. By default, a warning.

    Returns:
        The pairs, in order of instant and then name. Of several past fires of one DAG it yields the
        latest, and before it those that its `catchup_window` covers.

    >>> from cronfp import FakeClock
    >>> ticker = dag_ticker({"sync": "*/20 * * * *"}, FakeClock("2027-01-01T09:00Z"), until="2027-01-01T10:00")
    >>> [f"{dag.name} {time:%H:%M}" for dag, time in ticker]
    ['sync 09:20', 'sync 09:40']
    """
    clock = clock or SystemClock()
    now = clock_time(clock)
    end = None if until is None else to_datetime(until, now.tzinfo)
    ticking = Ticking(dags, now if since is None else to_datetime(since, now.tzinfo), now, end)
    return _tick(ticking, clock, stop, on_missed or log_missed)


def _tick(
    ticking: Ticking, clock: Clock, stop: threading.Event | None, on_missed: OnMissed
) -> Generator[Due, None, None]:
    while not (stop and stop.is_set()):
        now = clock_time(clock)
        match found := ticking.next(now):
            case Fire():
                yield Due(ticking.dags[found.name], found.time)
            case timedelta():
                clock.sleep_until(time_at(found, now.tzinfo), stop)
            case Missed():
                on_missed(ticking.dags[found.name], found.time, found.last, found.total)
            case ScheduleFailed():
                log_retirement(found.name, found.error)
            case ClockStep():
                log_clock_step(found, now)
            case None:
                return
            case _:
                assert_never(found)
