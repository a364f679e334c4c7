"""A feed reads the clock and tells a ticker what to do next. The ticker only does the waiting."""

import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple, Protocol, assert_never

from cronfp.core.dags.definition import DagDefinition, Dags, Due, definitions
from cronfp.core.due.clock_steps import ClockStep
from cronfp.core.due.fires import DueFire, Missed, ScheduleFailed
from cronfp.core.due.ticking import TickerState
from cronfp.core.times.durations import MICROSECOND, ONE_SECOND
from cronfp.core.times.instants import (
    FIRST_INSTANT,
    Instant,
    When,
    instant,
    shift,
    time_at,
    to_datetime,
)
from cronfp.infra.clock import Clock, clock_time, is_real
from cronfp.infra.log import log_clock_step, log_line, log_missed, log_schedule_failure
from cronfp.infra.shared.claiming import Claim, Claimer
from cronfp.infra.shared.dags import SharedDags
from cronfp.infra.shared.errors import DatabaseUnavailable, WrongClock
from cronfp.infra.tickers.live import LiveDags

_POLL_SECONDS = 0.5
"""How many seconds may pass before another process's change to a table is seen."""


class MissedFires(NamedTuple):
    """The arguments for `on_missed`."""

    dag: DagDefinition
    first: datetime
    last: datetime
    total: int


class WaitForChange(NamedTuple):
    """Wait until the DAGs change, or for at most `seconds` of real time."""

    seconds: float | None = None


Instruction = Due | MissedFires | datetime | WaitForChange | None
"""A pair to yield, fires to report, a time to sleep until, a change to wait for, or the end."""


class Feed(Protocol):
    """The source of a ticker's instructions."""

    may_change: bool
    may_block: bool
    on_change: Callable[[], object]

    def next(self) -> Instruction:
        """Return what to do now."""

    def release(self, instruction: Instruction) -> None:
        """Undo the last instruction, because the ticker was cancelled before it could follow it."""


def feed_of(dags: Dags, clock: Clock, since: When | None, until: When | None) -> Feed:
    """Return the right feed for some DAGs."""
    tz = clock_time(clock).tzinfo
    start = None if since is None else to_datetime(since, tz)
    end = None if until is None else to_datetime(until, tz)
    if isinstance(dags, SharedDags):
        return _SharedFeed(dags, clock, start, end)
    return _MemoryFeed(dags, clock, start, end)


def _instruction_for(found: DueFire | Missed, dag: DagDefinition) -> Due | MissedFires:
    if isinstance(found, Missed):
        return MissedFires(dag, found.time, found.last, found.total)
    return Due(dag, found.time)


class _MemoryFeed:
    """The feed for DAGs in this process's memory."""

    may_block = False

    def __init__(
        self, dags: Dags, clock: Clock, since: datetime | None, until: datetime | None
    ) -> None:
        self.may_change = isinstance(dags, LiveDags)
        self.on_change: Callable[[], object] = lambda: None
        self._clock = clock
        self._until = until
        now = clock_time(clock)
        self._state = TickerState(since or now, now, until, is_given=since is not None)
        for dag in dags.follow(self) if isinstance(dags, LiveDags) else definitions(dags):
            self._state.put(dag.name, dag)

    def note_change(self, name: str, dag: DagDefinition | None) -> None:
        """Queue a change to the DAGs. Any thread may call this."""
        self._state.changes.append((clock_time(self._clock), name, dag))
        self.on_change()

    def next(self) -> Instruction:
        while True:
            now = clock_time(self._clock)
            match found := self._state.next(now):
                case DueFire() | Missed():
                    return _instruction_for(found, self._state.dag_of(found))
                case Instant():
                    return time_at(found, now.tzinfo)
                case ScheduleFailed():
                    log_schedule_failure(found.name, found.error)
                case ClockStep():
                    log_clock_step(found, now)
                case None:
                    return self._with_nothing_left(now)
                case _:
                    assert_never(found)

    def _with_nothing_left(self, now: datetime) -> Instruction:
        if not self.may_change:
            return None
        if self._until is None:
            return WaitForChange()
        return self._until if instant(now) < instant(self._until) else None

    def release(self, instruction: Instruction) -> None:
        pass


class _SharedFeed:
    """The feed for `SharedDags`."""

    may_change = True
    may_block = True

    def __init__(
        self, dags: SharedDags, clock: Clock, since: datetime | None, until: datetime | None
    ) -> None:
        self.on_change: Callable[[], object] = lambda: None
        self._clock = clock
        self._until = until
        self._claimer = Claimer(dags, [(FIRST_INSTANT, instant(since))] if since else [])
        self._claim: Claim | None = None
        self._is_unavailable = False
        self._database = dags._table.database
        self._has_worked = False
        dags._listen(self)

    def note_change(self) -> None:
        """Wake the ticker, because this process has changed the table."""
        self.on_change()

    def next(self) -> Instruction:
        now = clock_time(self._clock)
        is_over = self._until is not None and instant(now) >= instant(self._until)
        if self._until and is_over:
            now = shift(self._until, -MICROSECOND)
        try:
            self._database.check_clock(self._clock)
            found = self._claimer.next(now)
        except (DatabaseUnavailable, WrongClock) as error:
            if isinstance(error, WrongClock) and not self._has_worked:
                raise
            if not self._is_unavailable:
                log_line(logging.WARNING, f"{error.summary}; waiting for it")
            self._is_unavailable = True
            return None if is_over else WaitForChange(_POLL_SECONDS)
        if self._is_unavailable:
            log_line(logging.INFO, "the database is available again")
        self._is_unavailable = False
        self._has_worked = True
        if isinstance(found, Claim):
            assert found.taken
            self._claim = found
            return _instruction_for(*found.taken)
        return None if is_over else self._wait_for(found, now)

    def _wait_for(self, next_fire: Instant | None, now: datetime) -> Instruction:
        """Return how long to wait.

        On a real clock, that is never longer than the polling interval.
        """
        times = [] if next_fire is None else [next_fire]
        if self._until:
            times.append(instant(self._until))
        if is_real(self._clock):
            times.append(instant(now) + _POLL_SECONDS * ONE_SECOND)
        return time_at(min(times), now.tzinfo) if times else WaitForChange(_POLL_SECONDS)

    def release(self, instruction: Instruction) -> None:
        if not isinstance(instruction, Due | MissedFires):
            return
        assert self._claim
        with suppress(DatabaseUnavailable):
            if self._claimer.release(self._claim):
                return
        log_missed(
            *(
                instruction
                if isinstance(instruction, MissedFires)
                else MissedFires(instruction.dag, instruction.time, instruction.time, 1)
            )
        )
