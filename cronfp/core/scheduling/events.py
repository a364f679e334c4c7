"""What goes into the scheduling step, and what comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.scheduling.records import History, Run


class Loaded(NamedTuple):
    """Event: these DAGs are new or edited, and those are `removed`. A `starting` scheduler looks back."""

    dags: Sequence[DagDefinition]
    histories: Mapping[str, History] = {}
    removed: Sequence[str] = ()
    starting: bool = False


class Finished(NamedTuple):
    """Event: the DAG's running run has ended."""

    name: str
    time: datetime
    status: str = "success"
    reason: str | None = None
    started: datetime | None = None


class ExternalRun(NamedTuple):
    """Event: whether a run that this scheduler doesn't own is alive, and when a manual one last succeeded."""

    name: str
    alive: bool
    succeeded: datetime | None = None


class Corrected(NamedTuple):
    """Event: the clock was wrong and has been set back. The histories say which fires are still claimed."""

    histories: Mapping[str, History]


@dataclass(frozen=True)
class Closing:
    """Event: launch nothing more."""


class Cancel(NamedTuple):
    """Decision: end the DAG's live runs."""

    name: str
    reason: str


class SaveDefinition(NamedTuple):
    """Decision: remember that this definition is in force from the agenda's cursor on."""

    dag: DagDefinition


class ScheduleFailed(NamedTuple):
    """Decision: report that the DAG's schedule raised, and will not fire again."""

    name: str
    error: Exception


Event = Loaded | Finished | ExternalRun | Corrected | Closing
Decision = Run | Cancel | SaveDefinition | ScheduleFailed
"""A `Run` is a record to write. If its status is `running`, launch it once it is written."""
