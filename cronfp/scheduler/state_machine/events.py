"""The events that go into the state machine, and the decisions that come out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.due.claims import Claims
from cronfp.core.due.clock_steps import ClockStep
from cronfp.core.due.fires import ScheduleFailed
from cronfp.core.due.history import History
from cronfp.core.records import Params, Run, Status
from cronfp.core.times.instants import Instant
from cronfp.scheduler.state_machine.origin import BY_SCHEDULE, Failure, RunOrigin

FailureHandler = Literal["ran", "held"]
"""Whether a failed run executed its DAG's failure handler, or held it back for a retry."""


@dataclass(slots=True)
class Loaded:
    """These DAGs are new, edited or back. Those with a history catch up on their downtime."""

    dags: Sequence[DagDefinition]
    histories: Mapping[str, History] = field(default_factory=dict)
    after_stall: bool = False


@dataclass(slots=True)
class Absent:
    """A DAG's file is missing, and may be back soon. It is both an event and a decision.

    `history` is given if the file was missing when the scheduler started.
    """

    dag: DagDefinition
    history: History | None = None


@dataclass(slots=True)
class Removed:
    """A DAG is gone for good. As a decision, it says that an absent DAG has been gone too long."""

    name: str
    has_successor: bool = False
    """Whether it continues under another name, so that no alert is needed."""


@dataclass(slots=True)
class Queued:
    """A run is waiting. As an event, take it on. As a decision, store its record."""

    run: Run
    not_before: Instant | None = None
    origin: RunOrigin = BY_SCHEDULE


@dataclass(slots=True)
class Running:
    """A run that this state machine did not launch is running. An `external` one uses no worker."""

    run: Run
    dag: DagDefinition
    origin: RunOrigin = BY_SCHEDULE
    external: bool = True


@dataclass(slots=True)
class Finished:
    """A run has ended. `time` is None if its end was not observed.

    It `is_superseded` if its fire has succeeded meanwhile, or has a later attempt.
    """

    id: str
    time: datetime | None
    status: Status = "success"
    reason: str | None = None
    started: datetime | None = None
    handler: FailureHandler | None = None
    is_superseded: bool = False


@dataclass(slots=True)
class Released:
    """Another process is responsible for a run, or has already recorded it."""

    id: str


@dataclass(slots=True)
class Recalled:
    """A launch was taken back because the DAG's file had just changed. The run waits again."""

    id: str


@dataclass(slots=True)
class Stop:
    """Someone wants a run stopped, whether it is waiting or running."""

    id: str
    reason: str


@dataclass(slots=True)
class Paused:
    """A DAG was paused at `since`, and resumed at `until` if that is set."""

    name: str
    since: Instant
    until: Instant | None = None


@dataclass(slots=True)
class ManualSuccess:
    """A run that a person started succeeded at this instant."""

    name: str
    at: Instant


@dataclass(slots=True)
class Claimed:
    """The store's future claims and backfilled fires, after the clock has gone back."""

    claims: Mapping[str, Claims]
    backfilled: Mapping[str, frozenset[Instant]] = field(default_factory=dict)


@dataclass(slots=True)
class CompetingScheduler:
    """Another scheduler is running these DAGs. With no `reason`, it has stopped."""

    reason: str | None


@dataclass(slots=True)
class ForeignRuns:
    """All the runs of a DAG that another program is executing, by that program's IDs."""

    name: str
    ids: tuple[str, ...]


@dataclass(slots=True)
class DeferredHandler:
    """Run a failure handler that is still pending. It is both an event and a decision."""

    run: Run
    dag: DagDefinition
    params: Params = ()


DagEvent = Loaded | Absent | Removed
RunEvent = Queued | Running | Released | Recalled | Stop
OtherEvent = (
    DagEvent
    | RunEvent
    | Paused
    | ManualSuccess
    | Claimed
    | DeferredHandler
    | CompetingScheduler
    | ForeignRuns
)
SchedulerEvent = Finished | OtherEvent


@dataclass(slots=True)
class Launch:
    """Store this record, and then start its run.

    If it `will_retry`, it skips its failure handler.
    """

    run: Run
    dag: DagDefinition
    origin: RunOrigin = BY_SCHEDULE
    will_retry: bool = False


@dataclass(slots=True)
class FinalFailure:
    """A failure will not be retried.

    Send the alert, and run the failure handler if it is pending.
    """

    failure: Failure
    dag: DagDefinition
    params: Params = ()


@dataclass(slots=True)
class Cancel:
    """Stop a running run, and give it this status. It counts as running until it is `Finished`."""

    id: str
    name: str
    reason: str
    status: Literal["cancelled", "failed"] = "cancelled"


@dataclass(slots=True)
class CancelForeignRun:
    """Ask another program to stop one of its runs."""

    id: str
    name: str
    reason: str


@dataclass(slots=True)
class SaveDefinition:
    """Store that this definition is in force from now on."""

    dag: DagDefinition


@dataclass(slots=True)
class Unscheduled:
    """Report that a scheduled DAG has lost its file or its schedule."""

    name: str
    reason: str
    command: str | None = None  # that of a crontab job


Decision = (
    Run
    | Queued
    | Launch
    | FinalFailure
    | DeferredHandler
    | Cancel
    | CancelForeignRun
    | SaveDefinition
    | Absent
    | Removed
    | Unscheduled
    | ScheduleFailed
    | ClockStep
)
"""A `Run` is the record of a run that has ended, or that will never start."""
