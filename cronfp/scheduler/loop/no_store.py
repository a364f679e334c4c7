"""The mode of a scheduler that was given no store.

It leads a temporary store of its own, which is deleted when the scheduler ends.
"""

from collections.abc import Mapping
from datetime import datetime, timedelta

from cronfp.core.due.clock_steps import ClockStep
from cronfp.core.due.history import History
from cronfp.core.records import SHUT_DOWN
from cronfp.core.times.instants import Instant
from cronfp.scheduler.loop.leader import Leader
from cronfp.scheduler.loop.mode import EpochStart, Iteration, Phase, poll_interval
from cronfp.scheduler.sources.tracker import Changes
from cronfp.scheduler.state_machine.events import Claimed, Queued, SchedulerEvent, Stop
from cronfp.scheduler.store.sessions.session import WriteResult
from cronfp.scheduler.store.tables.definitions import StoredDag

_FEWEST_DECISIONS_BETWEEN_TRIMS = 1000


class NoStoreLeader(Leader):
    """A `Leader` that starts from now, and keeps only the latest records of each DAG."""

    _decisions_until_trim = _FEWEST_DECISIONS_BETWEEN_TRIMS

    def open_epoch(self, phase: Phase, now: datetime) -> EpochStart:
        self._session.keeps_waiting_runs = True  # no other scheduler will take them over
        return super().open_epoch(phase, now)

    def _histories(
        self,
        changes: Changes,
        stored: Mapping[str, StoredDag],
        followed: Mapping[str, Instant],
        at: Instant,
    ) -> dict[str, History]:
        """Give no DAG a history at the start, so that not even this minute's fires are run."""
        return super()._histories(changes, stored, followed, at) if stored else {}

    def new_events(
        self, phase: Phase, now: datetime, step: ClockStep | None
    ) -> list[SchedulerEvent]:
        # The store has too few records to know every claim, so the due queue keeps its own.
        events: list[SchedulerEvent] = [
            each for each in super().new_events(phase, now, step) if not isinstance(each, Claimed)
        ]
        if phase is Phase.CLOSING:
            events += self._cancel_waiting_retries()
        return events

    def _cancel_waiting_retries(self) -> list[Stop]:
        """Make their failures final, because no later scheduler will run them."""
        return [
            Stop(key, SHUT_DOWN)
            for key, record in sorted(self._session.records.own.items())
            if isinstance(record, Queued) and record.origin.failure
        ]

    def write(self, iteration: Iteration) -> WriteResult:
        written = super().write(iteration)
        self._decisions_until_trim -= len(iteration.decisions)
        if self._decisions_until_trim <= 0:
            # A trim reads every record, so a larger store is trimmed less often.
            kept = self._leader_store.trim()
            self._decisions_until_trim = max(kept, _FEWEST_DECISIONS_BETWEEN_TRIMS)
        return written

    def max_sleep(self) -> timedelta | None:
        """Poll only for changes to the DAGs, because no other process writes to the store."""
        return poll_interval(self._clock) if self._tracker.source.may_change else None
