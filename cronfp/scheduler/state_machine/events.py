"""What goes into the machine, and what comes out."""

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
"""What a run that failed did about its DAG's failure handler."""


@dataclass(slots=True)
class Loaded:
    """These DAGs are new, edited or back.

    Those with a history account for their downtime, or for a stall.
    """

    dags: Sequence[DagDefinition]
    histories: Mapping[str, History] = field(default_factory=dict)
    after_stall: bool = False


@dataclass(slots=True)
class Absent:
    """A DAG's file is not there.

    It may be back soon. `history` is given if it was absent from the start.
    As a decision, that is to be noted.
    """

    dag: DagDefinition
    history: History | None = None


@dataclass(slots=True)
class Removed:
    """A DAG is gone for good.

    It is an event, and also the decision that an absent DAG has been away too long.
    """

    name: str
    has_successor: bool = False
    """Whether it goes on under another name, so that nothing is lost."""


@dataclass(slots=True)
class Queued:
    """A run waits. As an event it is one to take on; as a decision, its record is to be written."""

    run: Run
    not_before: Instant | None = None
    origin: RunOrigin = BY_SCHEDULE


@dataclass(slots=True)
class Running:
    """A run is going that this machine did not launch.

    An `external` one uses none of its workers.
    """

    run: Run
    dag: DagDefinition
    origin: RunOrigin = BY_SCHEDULE
    external: bool = True


@dataclass(slots=True)
class Finished:
    """A run has ended, and its record is to say how. `time` is None if nobody saw it end.

    It `is_superseded` if its fire has succeeded meanwhile, or has been given another attempt.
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
    """A run is another process's to record, or has been recorded by it."""

    id: str


@dataclass(slots=True)
class Recalled:
    """A launch was not carried out, because the DAG's file had just changed.

    The run waits again.
    """

    id: str


@dataclass(slots=True)
class Stop:
    """Somebody wants a run ended, whether it waits or is going."""

    id: str
    reason: str


@dataclass(slots=True)
class Paused:
    """A DAG was paused at one instant and, unless that is None, resumed at another."""

    name: str
    since: Instant
    until: Instant | None = None


@dataclass(slots=True)
class ManualSuccess:
    """When a run that somebody started by hand last succeeded."""

    name: str
    at: Instant


@dataclass(slots=True)
class Claimed:
    """What a store knows of the time ahead of a clock that has gone back: its claims, and the fires
    run by hand.
    """

    claims: Mapping[str, Claims]
    backfilled: Mapping[str, frozenset[Instant]] = field(default_factory=dict)


@dataclass(slots=True)
class CompetingScheduler:
    """Another scheduler takes these DAGs' fires too, as `reason` says. With none, it has gone."""

    reason: str | None


@dataclass(slots=True)
class ForeignRuns:
    """These are all the runs of a DAG that another program has going, by that program's IDs."""

    name: str
    ids: tuple[str, ...]


@dataclass(slots=True)
class DeferredHandler:
    """Run the failure handler that an earlier `FinalFailure` left owed.

    It is an event, and at once a decision.
    """

    run: Run
    dag: DagDefinition
    params: Params = ()


DagEvent = Loaded | Absent | Removed
RunEvent = Queued | Running | Finished | Released | Recalled | Stop
SchedulerEvent = (
    DagEvent
    | RunEvent
    | Paused
    | ManualSuccess
    | Claimed
    | DeferredHandler
    | CompetingScheduler
    | ForeignRuns
)


@dataclass(slots=True)
class Launch:
    """Write this record, and only then start its run.

    If it `will_retry`, it holds back its failure handler.
    """

    run: Run
    dag: DagDefinition
    origin: RunOrigin = BY_SCHEDULE
    will_retry: bool = False


@dataclass(slots=True)
class FinalFailure:
    """A failure is final: tell of it, and run the failure handler if that is still owed."""

    failure: Failure
    dag: DagDefinition
    params: Params = ()


@dataclass(slots=True)
class Cancel:
    """End a run that is going, and give it this status.

    It counts as going until it is `Finished`.
    """

    id: str
    name: str
    reason: str
    status: Literal["cancelled", "failed"] = "cancelled"


@dataclass(slots=True)
class CancelForeignRun:
    """Have the other program end a run of its own."""

    id: str
    name: str
    reason: str


@dataclass(slots=True)
class SaveDefinition:
    """Remember that this definition is in force from the agenda's cursor on."""

    dag: DagDefinition


@dataclass(slots=True)
class Unscheduled:
    """Report that a DAG which had a schedule in its file has lost the one or the other."""

    name: str
    reason: str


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
