"""The ticker for asyncio."""

import asyncio
from collections.abc import AsyncGenerator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, suppress
from datetime import datetime

from cronfp.core.dags.definition import Dags, Due
from cronfp.core.times.instants import When, instant
from cronfp.infra.clock import Clock, SystemClock, clock_time, is_real
from cronfp.infra.log import log_missed
from cronfp.infra.tickers.feeds import Feed, Instruction, MissedFires, WaitForChange, feed_of
from cronfp.infra.tickers.ticker import OnMissed

_LONGEST_SLEEP = 1.0
"""In seconds. The event loop's own clock notices neither a suspend nor a change of the time."""


def async_ticker(
    dags: Dags,
    clock: Clock | None = None,
    *,
    since: When | None = None,
    until: When | None = None,
    on_missed: OnMissed | None = None,
) -> AsyncGenerator[Due, None]:
    """Yield what `dag_ticker` yields, to `async for`.

    It never blocks its loop, and cancelling its task ends it at once.

    Args:
        dags: DAG definitions, a mapping of name to schedule, `LiveDags` or `SharedDags`.
        clock: Where time comes from. By default, the system clock.
        since: Start strictly after this time. By default, the time of the call.
        until: End at this time. A fire at exactly this time is left out.
        on_missed: Called with `(dag, first, last, count)` for fires too late to yield. By default,
            a warning.

    Returns:
        The pairs, in order of instant and then name.

    Raises:
        CronError: A schedule or a time can't be read, or two DAGs have the same name.

    >>> from cronfp import FakeClock
    >>> async def main():
    ...     clock = FakeClock("2027-01-01T09:00Z")
    ...     async for dag, time in async_ticker({"a": "@daily"}, clock, until="2027-01-03"):
    ...         print(dag.name, time)
    >>> asyncio.run(main())
    a 2027-01-02 00:00:00+00:00
    """
    clock = clock or SystemClock()
    return _tick(feed_of(dags, clock, since, until), clock, on_missed or log_missed)


async def _tick(feed: Feed, clock: Clock, on_missed: OnMissed) -> AsyncGenerator[Due, None]:
    loop = asyncio.get_running_loop()
    changed = asyncio.Event()

    def on_change() -> None:
        with suppress(RuntimeError):  # the loop has been closed
            loop.call_soon_threadsafe(changed.set)

    feed.on_change = on_change
    with closing(_AsyncFeed(feed)) as async_feed:
        while True:
            changed.clear()
            match instruction := await async_feed.next():
                case Due():
                    yield instruction
                case MissedFires():
                    on_missed(*instruction)
                case datetime() if is_real(clock):
                    left = (instant(instruction) - instant(clock_time(clock))).total_seconds()
                    await _wait(changed, min(left, _LONGEST_SLEEP))
                case datetime():
                    if not changed.is_set():
                        clock.sleep_until(instruction, None)
                case WaitForChange(seconds):
                    await _wait(changed, seconds)
                case None:
                    return


async def _wait(changed: asyncio.Event, seconds: float | None) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await changed.wait()


class _AsyncFeed:
    """Reads a feed from asyncio. A feed that may block is read on a separate thread."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._thread = ThreadPoolExecutor(1, "cronfp-ticker")  # it starts when it is first used

    async def next(self) -> Instruction:
        if not self._feed.may_block:
            await asyncio.sleep(0)  # a backlog, or a clock that jumps, must not hog the loop
            return self._feed.next()
        future = self._thread.submit(self._feed.next)
        try:
            return await asyncio.wrap_future(future)
        except asyncio.CancelledError:
            # The thread may still claim a fire. Release it, so that another ticker gets it.
            self._thread.submit(self._release, future)
            raise

    def _release(self, future: Future[Instruction]) -> None:
        if not future.cancelled():
            self._feed.release(future.result())

    def close(self) -> None:
        self._thread.shutdown(wait=False)
