"""The worker: it adds attempts for due fires, leases them, calls them and records their results."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple

from cronfp.core.errors import CronError
from cronfp.core.times.durations import MICROSECOND, ONE_HOUR, ONE_MINUTE, ONE_SECOND
from cronfp.core.times.instants import Instant, instant, shift
from cronfp.infra.clock import clock_time, is_real
from cronfp.infra.log import log_line
from cronfp.infra.shared.errors import DatabaseUnavailable, RowRefused
from cronfp.jobs.calls import SHUT_DOWN, Call, Calls
from cronfp.jobs.store.job_rows import JobRow
from cronfp.jobs.store.store import JobStore
from cronfp.jobs.store.worker_store import Upcoming, WorkerStore

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

_POLL = ONE_SECOND / 4
_POLL_WHILE_BUSY = ONE_SECOND / 20
_DECLARE_EVERY = 10 * ONE_SECOND
_FOR_EVER = timedelta(days=10_000 * 365)
_AT_ONCE = timedelta(0)
_LAST_TRIES = 3  # seconds in which stopped calls may end and be recorded

Check = Callable[[], bool]


class WorkerOptions(NamedTuple):
    """How many calls may run at once, how long they get at a stop, and when fires end."""

    slots: int
    grace: timedelta
    until: datetime | None = None
    loop: AbstractEventLoop | None = None


class _Timer:
    """Says when a periodic piece of work is due. It is due at first."""

    def __init__(self, read_clock: Callable[[], timedelta]) -> None:
        self._read_clock = read_clock
        self._due_at = -_FOR_EVER

    def left(self) -> timedelta:
        return self._due_at - self._read_clock()

    def is_due(self) -> bool:
        return self.left() <= _AT_ONCE

    def restart(self, length: timedelta) -> None:
        self._due_at = self._read_clock() + length


class Worker:
    """Runs the jobs of one store. `declared` has the jobs that this process declares.

    On a simulated clock it calls one function at a time, on its own thread.
    """

    def __init__(
        self,
        store: JobStore,
        declared: Mapping[str, JobRow],
        lease: timedelta,
        options: WorkerOptions,
    ) -> None:
        self.wake = threading.Event()
        self._store = WorkerStore(store, lease)
        self._tasks = store.tasks
        self._clock = store.clock
        self._is_real = is_real(store.clock)
        self._declared = declared
        self._lease = lease
        self._options = options
        self._calls = Calls(store.clock, self.wake)
        self._renewal, self._poll, self._recovery, self._declaration, self._tidying = (
            _Timer(self._elapsed) for _ in range(5)
        )
        self._stored_names: set[str] = set()
        self._declarations_apply = True
        self._has_backlog = False
        self._has_worked = False
        self._error: CronError | None = None

    def note_change(self) -> None:
        """Poll at once, because this process has changed a job."""
        self._poll.restart(_AT_ONCE)
        self.wake.set()

    def _elapsed(self) -> timedelta:
        if self._is_real:
            return timedelta(seconds=time.monotonic())
        return instant(clock_time(self._clock)) - Instant()

    def run(self, must_stop: Check, must_hurry: Check, is_foreground: bool) -> None:
        """Work until it must stop or the fires end, and then drain. Hurrying ends the grace period.

        Raises:
            CronError: It `is_foreground`, and could not start for a reason that waiting won't cure.
        """
        with closing(self._calls):
            while not (must_stop() or self._is_past_the_end()):
                self.wake.clear()
                wait: timedelta | None = _POLL
                with self._riding_out_errors(raises=is_foreground and not self._has_worked):
                    wait = self._iterate(must_stop)
                if wait is None and is_foreground and self._options.until is None:
                    return
                self._sleep(wait, must_stop)
            self._drain(must_stop, must_hurry)

    # One iteration

    def _iterate(self, must_stop: Check) -> timedelta | None:
        """Do what can be done now, and return how long to wait. None means until a change."""
        self._look_after_calls()
        if self._has_backlog and not self._poll.is_due():
            self._finish_and_start(must_stop)
            return self._poll.left() if self._has_backlog else _AT_ONCE
        self._finish()  # first, so that a run which has ended makes no fire skip
        self._maintain()
        upcoming = self._store.upcoming(_POLL if self._is_real else _FOR_EVER)
        self._poll.restart(_POLL_WHILE_BUSY)
        self._has_worked = True
        has_changed = False
        if _is_due(upcoming.expiry) and self._recovery.is_due():
            has_changed |= self._store.recover()
        elif _is_due(upcoming.fire):
            has_changed |= self._store.enqueue(self._end_of_fires())
        if has_changed or _is_due(upcoming.start):
            has_changed |= self._finish_and_start(must_stop)
        if has_changed:
            self._poll.restart(_AT_ONCE if _is_due(upcoming.fire) else _POLL_WHILE_BUSY)
            return _AT_ONCE
        return self._time_until(upcoming)

    def _look_after_calls(self) -> None:
        self._calls.enforce_deadlines()
        if self._calls.unrecorded() and self._renewal.is_due():
            self._store.renew(self._calls.unrecorded())
            self._renewal.restart(self._lease / 3)

    def _finish(self) -> None:
        if finishes := self._calls.finishes():
            self._store.finish_and_lease(finishes, limit=0)
            self._calls.mark_recorded(finishes)

    def _finish_and_start(self, must_stop: Check) -> bool:
        """Record the calls that have ended, and fill the free slots. Return whether any started."""
        finishes = self._calls.finishes()
        slots = self._options.slots if self._is_real else 1
        free = 0 if must_stop() else slots - len(self._calls.unrecorded()) + len(finishes)
        if not (free or finishes):
            return False
        if len(finishes) == len(self._calls.unrecorded()):
            self._renewal.restart(self._lease / 3)
        leased = self._store.finish_and_lease(finishes, free)
        self._calls.mark_recorded(finishes)
        self._has_backlog = self._is_real and len(leased) == free > 0
        for attempt in leased:
            timeout = self._store.policies_of(attempt).dag.timeout
            self._calls.start(
                Call(attempt, self._tasks[attempt.task].function, timeout, self._options.loop)
            )
        if self._has_backlog:
            self._calls.wait_for_quick_ones()
        if leased and not self._is_real:
            self._replay_the_fires_during_a_call()
        return bool(leased)

    def _replay_the_fires_during_a_call(self) -> None:
        """Process the fires that passed while a function moved the fake clock, each in turn."""
        if not self._calls.has_moved_the_clock:
            return
        while (wait := self._store.upcoming(_AT_ONCE).fire) is not None and wait < _AT_ONCE:
            fire = shift(clock_time(self._clock), wait)
            if not self._store.enqueue(min(fire, self._end_of_fires(), key=instant)):
                return

    def _maintain(self) -> None:
        declared = list(self._declared.values())
        new_names = {row.name for row in declared} - self._stored_names
        if new_names or (declared and self._declaration.is_due()):
            self._declarations_apply = self._store.declare(declared, new_names)
            self._stored_names |= new_names
            self._declaration.restart(_DECLARE_EVERY)
        while self._tidying.is_due():
            has_more = self._store.tidy()
            pause, usual = (ONE_SECOND, ONE_MINUTE) if self._is_real else (_AT_ONCE, ONE_HOUR)
            self._tidying.restart(pause if has_more else usual)

    def _end_of_fires(self) -> datetime:
        """Return the time up to which fires are due. One at exactly `until` is left out."""
        now = clock_time(self._clock)
        until = self._options.until
        return now if until is None else min(now, shift(until, -MICROSECOND), key=instant)

    def _is_past_the_end(self) -> bool:
        until = self._options.until
        return until is not None and instant(clock_time(self._clock)) >= instant(until)

    # Waiting

    def _time_until(self, upcoming: Upcoming) -> timedelta | None:
        # Something that was due and could not be taken is locked by another worker, or has no slot.
        waits = [
            _POLL_WHILE_BUSY if _is_due(wait) else wait for wait in upcoming if wait is not None
        ]
        if self._is_real:
            waits.append(_POLL)
        if not self._declarations_apply:
            waits.append(self._declaration.left())
        return min(waits, default=None)

    def _sleep(self, wait: timedelta | None, must_stop: Check) -> None:
        now = clock_time(self._clock)
        if until := self._options.until:
            left = instant(until) - instant(now)
            wait = left if wait is None else min(wait, left)
        if wait is None or (self._error and not self._is_real):
            self.wake.wait(_POLL.total_seconds())
        if wait is None or wait <= _AT_ONCE or must_stop():
            return
        if self._is_real:
            self.wake.wait(min(wait, self._lease / 3).total_seconds())
        else:
            self._clock.sleep_until(shift(now, wait), self.wake)

    @contextmanager
    def _riding_out_errors(self, raises: bool = False) -> Iterator[None]:
        """Log an error of the database once, and carry on."""
        try:
            yield
        except CronError as error:
            if isinstance(error, RowRefused) and "_exclusive" in error.problem:
                return  # another worker has just started the same job
            is_temporary = isinstance(error, DatabaseUnavailable)
            if raises and not is_temporary:
                raise
            if type(error) is not type(self._error):
                log_line(
                    logging.WARNING if is_temporary else logging.ERROR,
                    f"{error.summary}; waiting for it",
                )
            self._error = error
            self._has_backlog = False
            # The other workers could not renew their leases either, so they get time to do that.
            self._recovery.restart(min(self._lease / 3, 10 * ONE_SECOND) + 2 * _POLL)
        else:
            if self._error:
                log_line(logging.INFO, "the database is available again")
            self._error = None

    # Shutting down

    def _drain(self, must_stop: Check, must_hurry: Check) -> None:
        """Let the calls end within the grace period, stop the others, and record them all."""
        if not must_stop():
            with self._riding_out_errors():
                self._finish()
                while self._store.enqueue(self._end_of_fires()):
                    pass
        self._keep_recording(self._options.grace.total_seconds(), must_stop, must_hurry)
        self._calls.stop_all(SHUT_DOWN)
        self._keep_recording(_LAST_TRIES, must_stop=lambda: True, must_hurry=lambda: False)

    def _keep_recording(self, seconds: float, must_stop: Check, must_hurry: Check) -> None:
        """Renew leases and record results, until no call is left or some time has passed.

        Unless it must stop, the attempts that are waiting may still start.
        """
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline and not must_hurry():
            self.wake.clear()
            with self._riding_out_errors():
                self._look_after_calls()
                self._finish_and_start(must_stop)
            if not self._calls.unrecorded():
                return
            self.wake.wait(_POLL_WHILE_BUSY.total_seconds())


def _is_due(wait: timedelta | None) -> bool:
    return wait is not None and wait <= _AT_ONCE
