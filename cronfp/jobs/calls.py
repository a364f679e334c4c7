"""Call the jobs' functions, each on a thread, and stop those that run out of time."""

from __future__ import annotations

import ctypes
import inspect
import json
import threading
import time
from collections.abc import Callable, Sequence
from contextvars import ContextVar, copy_context
from datetime import timedelta
from queue import SimpleQueue
from typing import TYPE_CHECKING

from cronfp.core.errors import CronError
from cronfp.core.records import Run
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import instant
from cronfp.infra.clock import Clock, clock_time, is_real
from cronfp.infra.log import describe_error, log_traceback, traceback_of
from cronfp.jobs.decisions.attempts import Attempt, Finish, Result

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

_CLEAN_UP_TIME = 1
"""How many seconds a function gets to end once it is stopped. Then its thread is abandoned."""
_BATCHING = 0.002

TIMED_OUT = Result("failed", "it timed out")
SHUT_DOWN = Result("interrupted", "its worker was shut down")

_CURRENT: ContextVar[Attempt] = ContextVar("attempt")


def current_run() -> Run:
    """Return the record of the run that the calling job is in, from a thread or a coroutine.

    Returns:
        The record. Its `dag` and `scheduled` are the same for each attempt at a fire, so together
        they make an idempotency key.

    Raises:
        CronError: No job of a `Jobs` is calling.

    >>> from cronfp import FakeClock, Jobs
    >>> jobs = Jobs(clock=FakeClock("2027-01-01T08:00Z"))
    >>> @jobs.schedule("0 9 * * *")
    ... def report():
    ...     print(current_run().scheduled)
    >>> jobs.run(until="2027-01-02")
    2027-01-01 09:00:00+00:00
    """
    attempt = _CURRENT.get(None)
    if attempt is None:
        raise CronError("no job is running here", remedy="call current_run() inside a job")
    return attempt.as_run()


class JobStopped(BaseException):
    """Is raised inside a plain function that has to stop. `except Exception` doesn't catch it."""


class Call:
    """One call of a function, for a leased attempt. It is a `Cancellable`."""

    def __init__(
        self,
        attempt: Attempt,
        function: Callable[..., object],
        timeout: timedelta | None,
        loop: AbstractEventLoop | None,
    ) -> None:
        self.attempt = attempt
        self.loop = loop
        self.cancelled: str | None = None
        self.on_cancel: Callable[[], object] | None = None
        self.timeout = timeout
        self.deadline = time.monotonic() + timeout.total_seconds() if timeout else None
        """When it is to be stopped or, if it has been, abandoned."""
        self.stopped_as: Result | None = None
        self._function = function
        self._lock = threading.Lock()
        self._thread: int | None = None  # the thread that is inside the function

    def run(self) -> Result:
        """Call the function on this thread, and return how it ended."""
        try:
            copy_context().run(self._call)
        except (Exception, SystemExit, JobStopped) as error:
            return self.stopped_as or self.failure(error)
        return self.stopped_as or Result("success")

    def failure(self, error: BaseException) -> Result:
        """Log an exception that the function raised, and return the result."""
        log_traceback(f"{self.attempt.name}: its function raised", error)
        return Result("failed", describe_error(error), traceback_of(error))

    def _call(self) -> None:
        _CURRENT.set(self.attempt)
        kwargs = json.loads(self.attempt.kwargs)
        try:
            with self._lock:
                if self.stopped_as:
                    return
                self._thread = threading.get_ident()
            result = self._function(**kwargs)
        finally:
            with self._lock:
                self._thread = None
        if inspect.isawaitable(result):
            from cronfp.infra.coroutines import await_result  # only coroutines pay for asyncio

            await_result(result, self)

    def stop(self, result: Result) -> None:
        """Cancel a coroutine, or raise `JobStopped` in a function when it next runs Python code."""
        with self._lock:
            self.stopped_as = result
            self.cancelled = result.reason
            self.deadline = time.monotonic() + _CLEAN_UP_TIME
            if self._thread is not None:
                raise_in_thread = ctypes.pythonapi.PyThreadState_SetAsyncExc
                raise_in_thread(ctypes.c_ulong(self._thread), ctypes.py_object(JobStopped))
        if self.on_cancel:
            self.on_cancel()


class Calls:
    """A worker's calls, from their start until their results are recorded.

    They run on daemon threads, so that a function which hangs can't block the exit. On a simulated
    clock they run inline. `wake` is set whenever one ends.
    """

    def __init__(self, clock: Clock, wake: threading.Event) -> None:
        self._clock = clock
        self._wake = wake
        self._lock = threading.Lock()
        self._unrecorded: dict[int | None, Call] = {}
        self._finishes: dict[int | None, Finish] = {}
        self._all_have_ended = threading.Event()
        self._todo: SimpleQueue[Call | None] = SimpleQueue()
        self._threads = 0
        self._busy_threads = 0
        self.has_moved_the_clock = False
        """Whether a fake clock was advanced during the last call."""

    def start(self, call: Call) -> None:
        """Run a call on an idle thread, or else on a new one."""
        with self._lock:
            self._unrecorded[call.attempt.id] = call
            self._all_have_ended.clear()
            self._busy_threads += 1
        if not is_real(self._clock):
            self._run_inline(call)
            return
        if self._busy_threads > self._threads:
            threading.Thread(target=self._work, name="cronfp-job", daemon=True).start()
            self._threads += 1
        self._todo.put(call)

    def _work(self) -> None:
        while call := self._todo.get():
            try:
                result = call.run()
            except BaseException as error:  # nothing above this thread could handle it
                result = call.stopped_as or call.failure(error)
            with self._lock:
                self._busy_threads -= 1
            self._end(call, result)

    def _run_inline(self, call: Call) -> None:
        """Run a call on this thread. It times out by the fake clock, or else by the real one."""
        began = instant(clock_time(self._clock))
        timer = threading.Timer(
            call.timeout.total_seconds() if call.timeout else 0, call.stop, [TIMED_OUT]
        )
        if call.timeout:
            timer.start()
        try:
            result = call.run()
        finally:
            timer.cancel()
        length = instant(clock_time(self._clock)) - began
        self.has_moved_the_clock = bool(length)
        self._end(call, TIMED_OUT if call.timeout and length > call.timeout else result)

    def _end(self, call: Call, result: Result) -> None:
        """Note a call's result, from any thread. Only the first counts."""
        key = call.attempt.id
        finish = Finish(call.attempt, result, instant(clock_time(self._clock)) // MICROSECOND)
        with self._lock:
            if key in self._unrecorded:
                self._finishes.setdefault(key, finish)
            if len(self._finishes) == len(self._unrecorded):
                self._all_have_ended.set()
        if not self._wake.is_set():
            self._wake.set()

    def wait_for_quick_ones(self) -> None:
        """Give the calls a moment to end, so that one transaction can record several."""
        self._all_have_ended.wait(_BATCHING)

    def unrecorded(self) -> list[Attempt]:
        """Return the attempts whose leases this worker holds."""
        return [call.attempt for call in self._unrecorded.values()]

    def finishes(self) -> list[Finish]:
        """Return the results that have not been recorded."""
        with self._lock:
            return list(self._finishes.values())

    def mark_recorded(self, finishes: Sequence[Finish]) -> None:
        """Forget some calls, which frees their slots."""
        with self._lock:
            for finish in finishes:
                del self._finishes[finish.attempt.id], self._unrecorded[finish.attempt.id]

    def enforce_deadlines(self) -> None:
        """Stop the calls that have timed out, and abandon those that have not reacted to a stop."""
        for call in self._running():
            if call.deadline is not None and time.monotonic() >= call.deadline:
                if call.stopped_as:
                    self._end(call, call.stopped_as)
                else:
                    call.stop(TIMED_OUT)

    def stop_all(self, result: Result) -> None:
        """Stop every call that is still running."""
        for call in self._running():
            if not call.stopped_as:
                call.stop(result)

    def _running(self) -> list[Call]:
        return [call for key, call in self._unrecorded.items() if key not in self._finishes]

    def close(self) -> None:
        """Stop any calls that are left, and let the threads end."""
        self.stop_all(SHUT_DOWN)
        for _ in range(self._threads):
            self._todo.put(None)
