"""What goes into the machine, and what comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.scheduling.records import History, Run, Status


@dataclass(slots=True)
class Loaded:
    """These DAGs are new or edited, and those are `removed`. A `starting` scheduler looks back."""

    dags: Sequence[DagDefinition]
    histories: Mapping[str, History] = field(default_factory=dict)
    removed: Sequence[str] = ()
    starting: bool = False


@dataclass(slots=True)
class Finished:
    """A run that was launched has ended."""

    id: str
    time: datetime
    status: Status = "success"
    reason: str | None = None
    started: datetime | None = None


@dataclass(slots=True)
class ExternalRun:
    """Whether a DAG has a live run that this scheduler doesn't own, and when a manual one last succeeded."""

    name: str
    alive: bool
    succeeded: datetime | None = None


@dataclass(slots=True)
class ClockCorrected:
    """The clock was wrong and has been set back. The histories say which fires are still claimed."""

    histories: Mapping[str, History]


@dataclass(slots=True)
class Closing:
    """Launch nothing more."""


Event = Loaded | Finished | ExternalRun | ClockCorrected | Closing


@dataclass(slots=True)
class Launch:
    """Write this record, and only then start its run."""

    run: Run
    dag: DagDefinition


@dataclass(slots=True)
class Cancel:
    """End the DAG's live runs."""

    name: str
    reason: str


@dataclass(slots=True)
class SaveDefinition:
    """Remember that this definition is in force from the agenda's cursor on."""

    dag: DagDefinition


@dataclass(slots=True)
class ScheduleFailed:
    """Report that the DAG's schedule raised, and will not fire again."""

    name: str
    error: Exception


Decision = Run | Launch | Cancel | SaveDefinition | ScheduleFailed
"""A `Run` is a record to write."""
