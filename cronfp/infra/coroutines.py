"""Run users' coroutines. They all share one event loop, so they can share locks and connections."""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache
from typing import Protocol

from cronfp.core.errors import CronError

_MAKING_THE_LOOP = threading.Lock()


class Cancellable(Protocol):
    """A call that may be cancelled from another thread, which then calls `on_cancel`."""

    loop: asyncio.AbstractEventLoop | None
    cancelled: str | None
    on_cancel: Callable[[], object] | None


@cache
def _loop_of_process(pid: int) -> asyncio.AbstractEventLoop:
    """Return this process's event loop.

    A forked process lacks its parent's thread, so it gets its own.
    """
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="cronfp-coroutines", daemon=True).start()
    return loop


def await_result(result: Awaitable[object], context: Cancellable) -> None:
    """Block until an awaitable has ended, and raise what it raised.

    It runs on the context's loop, or else on this process's own.
    """
    with _MAKING_THE_LOOP:
        loop = context.loop or _loop_of_process(os.getpid())
    future = asyncio.run_coroutine_threadsafe(_error_of(result, context), loop)
    try:
        error = future.result()
    finally:
        future.cancel()  # if the wait was interrupted, as by Ctrl-C in a notebook
    if error:
        raise error


async def _error_of(result: Awaitable[object], context: Cancellable) -> BaseException | None:
    """Await a result and return its error.

    A raised `SystemExit` would stop the loop for every run.
    """
    task = asyncio.current_task()
    assert task

    def cancel() -> None:
        with suppress(RuntimeError):  # the loop has been closed
            task.get_loop().call_soon_threadsafe(task.cancel)

    context.on_cancel = cancel
    if context.cancelled:
        task.cancel()
    try:
        await result
    except asyncio.CancelledError:
        return CronError("the coroutine was cancelled")
    except BaseException as error:
        return error
    return None


def check_loop(loop: object) -> None:
    """Raise a `CronError` for an event loop on which no run could finish."""
    if not isinstance(loop, asyncio.AbstractEventLoop):
        raise CronError(
            "this is not an event loop", field="loop", remedy="pass asyncio.get_running_loop()"
        )
    with suppress(RuntimeError):  # this thread runs none
        if asyncio.get_running_loop() is loop:
            remedy = "call it with asyncio.to_thread"
            raise CronError(
                "the scheduler would block the loop that it is to run on",
                field="loop",
                remedy=remedy,
            )
