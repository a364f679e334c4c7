"""The ticker: a generator that sleeps until each fire is due, and then yields it."""

import math
import threading
import time
from collections.abc import Callable, Generator
from datetime import datetime

from cronfp.core.dags.definition import DagDefinition, Dags, Due
from cronfp.core.times.instants import When
from cronfp.infra.clock import Clock, SystemClock
from cronfp.infra.log import log_missed
from cronfp.infra.tickers.feeds import Feed, MissedFires, WaitForChange, feed_of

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
        dags: DAG definitions, a mapping of name to schedule, `LiveDags` or `SharedDags`.
        clock: Where time comes from. By default, the system clock.
        stop: An event that ends the ticker, even in mid-sleep.
        since: Start strictly after this time. By default, the time of the call.
        until: End at this time. A fire at exactly this time is left out.
        on_missed: Called with `(dag, first, last, count)` for fires too late to yield. By default,
            a warning.

    Returns:
        The pairs, in order of instant and then name. Of several past fires of one DAG it yields the
        latest, and before it those that its `catchup_window` covers.

    Raises:
        CronError: A schedule or a time can't be read, or two DAGs have the same name.

    >>> from cronfp import FakeClock
    >>> clock = FakeClock("2027-01-01T09:00Z")
    >>> ticker = dag_ticker({"sync": "*/20 * * * *"}, clock, until="2027-01-01T10:00")
    >>> [f"{dag.name} {time:%H:%M}" for dag, time in ticker]
    ['sync 09:20', 'sync 09:40']
    """
    clock = clock or SystemClock()
    return _tick(feed_of(dags, clock, since, until), clock, on_missed or log_missed, stop)


def _tick(
    feed: Feed, clock: Clock, on_missed: OnMissed, stop: threading.Event | None
) -> Generator[Due, None, None]:
    changed = _ChangeOrStop(stop)
    feed.on_change = changed.set
    wake = changed if feed.may_change else stop
    while not (stop and stop.is_set()):
        if feed.may_change:
            changed.clear()
        match instruction := feed.next():
            case Due():
                yield instruction
            case MissedFires():
                on_missed(*instruction)
            case datetime():
                clock.sleep_until(instruction, wake)
            case WaitForChange(seconds):
                changed.wait(seconds)
            case None:
                return


class _ChangeOrStop(threading.Event):
    """An event that also counts as set when `stop` is.

    A clock waits on only one event, and a ticker starts no threads, so this polls `stop`.
    """

    def __init__(self, stop: threading.Event | None) -> None:
        super().__init__()
        self._stop = stop

    def is_set(self) -> bool:
        return super().is_set() or bool(self._stop and self._stop.is_set())

    def wait(self, timeout: float | None = None) -> bool:
        if self._stop is None:
            return super().wait(timeout)
        deadline = math.inf if timeout is None else time.monotonic() + timeout
        while not self.is_set() and (left := deadline - time.monotonic()) > 0:
            super().wait(min(left, 0.1))
        return self.is_set()
