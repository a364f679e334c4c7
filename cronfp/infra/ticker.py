"""The ticker: the agenda, a clock, and the waiting in between."""

import threading
from collections import deque
from collections.abc import Callable, Generator
from datetime import datetime

from cronfp.core.dags.definition import DagDefinition, Dags, Due, active
from cronfp.core.scheduling.agenda import Agenda, Kind, Slot
from cronfp.core.times.instants import When, instant, time_at, to_datetime
from cronfp.infra.clock import Clock, SystemClock, clock_time
from cronfp.infra.log import log_correction, log_missed, log_retirement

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
    agenda = Agenda(now if since is None else to_datetime(since, now.tzinfo), now, end)
    by_name = {}
    for dag, schedule in active(dags):
        by_name[dag.name] = dag
        agenda.add(dag.name, Kind.START, schedule, dag.catchup_window)
    return _tick(agenda, by_name, clock, stop, on_missed or log_missed)


def _tick(
    agenda: Agenda, dags: dict[str, DagDefinition], clock: Clock, stop: threading.Event | None, on_missed: OnMissed
) -> Generator[Due, None, None]:
    slots: deque[Slot] = deque()
    while not (stop and stop.is_set()):
        now = clock_time(clock)
        at = instant(now)
        if agenda.is_corrected(now):
            log_correction(now)
            agenda.rewind(now)
            slots = deque(slot for slot in slots if slot.at <= at)  # the others will come round again
        if not slots:
            slots.extend(agenda.advance(now, at))
        while agenda.failures:
            log_retirement(*agenda.failures.pop())

        if slots and slots[0].at <= at:
            slot = slots.popleft()
            if slot.missed:
                on_missed(dags[slot.name], slot.time, slot.last or slot.time, slot.missed)
            else:
                yield Due(dags[slot.name], slot.time)
        elif (wake_at := slots[0].at if slots else agenda.next_at()) is None:
            return
        else:
            clock.sleep_until(time_at(wake_at, now.tzinfo), stop)
