"""The state machine's record of each DAG, and of each unfinished run."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.due.history import History
from cronfp.core.records import Run, Status, Trigger, is_backfill
from cronfp.core.times.instants import Instant, instant
from cronfp.scheduler.state_machine.events import Paused
from cronfp.scheduler.state_machine.origin import BY_SCHEDULE, RunOrigin

SUSPENDED = "the DAG is suspended"
PAUSED = "the DAG is paused"


def why_missing(dag: DagDefinition) -> str:
    """Say what has happened to a DAG that its source no longer has."""
    return "its line is gone from the crontab" if dag.details.fingerprint else "its file is gone"


@dataclass(slots=True, eq=False)
class DagState:
    """A DAG's definition and its open runs.

    `queue` holds the waiting runs, in the order in which they will start. A retry only joins it
    once its delay is over, and is in `delayed_retries` until then. A DAG that is not
    `loaded` launches nothing. If it is only absent, `history` has its watermark.
    """

    dag: DagDefinition
    folder_key: str
    tag: str
    loaded: bool = False
    is_removed: bool = False
    history: History | None = None
    queue: list[OpenRun] = field(default_factory=list)
    delayed_retries: dict[str, OpenRun] = field(default_factory=dict)
    running: list[OpenRun] = field(default_factory=list)
    foreign_runs: dict[str, bool] = field(
        default_factory=dict
    )  # another program's runs, and whether each is cancelled
    pause: Paused | None = None
    succeeded: Instant | None = None
    backfilled: frozenset[Instant] = frozenset()

    @property
    def waiting(self) -> list[OpenRun]:
        """Return all its runs that have not started."""
        return [*self.delayed_retries.values(), *self.queue]

    def is_idle_and_enabled(self) -> bool:
        """Return whether no policy could skip or delay a fire now. That is the usual case."""
        dag = self.dag
        if self.running or self.queue or self.foreign_runs or self.pause or self.backfilled:
            return False
        return not (dag.suspended or dag.skip_if_successful or dag.queue or dag.details.invalid)

    @property
    def disabled_reason(self) -> str | None:
        """Return why its schedule starts nothing now, or None if it is enabled."""
        if self.dag.suspended:
            return SUSPENDED
        if self.pause and self.pause.until is None:
            return PAUSED
        return None

    @property
    def not_runnable_reason(self) -> str | None:
        """Return why not even a requested run can start now, or None if one can."""
        if not self.loaded:
            return "the DAG's file is not there"
        if self.dag.invalid:
            return f"the DAG is invalid: {self.dag.invalid}"
        return None

    def is_paused(self, at: Instant) -> bool:
        """Return whether a fire falls in a pause.

        A current pause covers every fire, whatever its time.
        """
        if self.pause is None:
            return False
        return self.pause.until is None or self.pause.since <= at < self.pause.until


@dataclass(slots=True, eq=False)
class OpenRun:
    """A run that is waiting or running. `at` is the instant of its fire."""

    id: str
    dag_state: DagState
    scheduled: datetime
    at: Instant
    trigger: Trigger = "schedule"
    attempt: int = 1
    origin: RunOrigin = BY_SCHEDULE
    started: datetime | None = None
    note: str | None = None  # why it waits, if not just for its turn
    delay: timedelta | None = None  # how long it waits once its DAG is idle
    not_before: Instant | None = None
    expires: Instant | None = None  # when it is dropped, if its DAG still can't run
    timer: Instant | None = None  # when it may start, times out or expires
    is_ready: bool = False  # it is in line for a slot or a worker
    slot: str | None = None  # the named queue in which it holds a slot
    is_backfill: bool = False
    is_delayed_by_backfill: bool = False  # it is a scheduled run that a backfill has delayed
    is_external: bool = False
    is_cancelled: bool = False

    def record(
        self, status: Status, reason: str | None = None, finished: datetime | None = None
    ) -> Run:
        """Return this run as the record that is stored."""
        values = (
            self.dag_state.dag.name,
            self.scheduled,
            self.started,
            finished,
            status,
            reason,
            self.trigger,
            1,
            self.scheduled,
            self.id,
            self.attempt,
            self.dag_state.folder_key,
        )
        return tuple.__new__(Run, values)  # twice as fast as `Run(...)`, which a simulation notices


def reopened(run: Run, dag_state: DagState, origin: RunOrigin) -> OpenRun:
    """Return the open run that a stored record stands for."""
    return OpenRun(
        run.id,
        dag_state,
        run.scheduled,
        instant(run.scheduled),
        run.trigger,
        run.attempt,
        origin,
        run.started,
        is_backfill=is_backfill(run),
    )
