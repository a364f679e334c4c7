"""What the machine remembers of each DAG, and of each run that has not ended."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.scheduling.catchup import Claims
from cronfp.core.scheduling.records import Run, Status, Trigger
from cronfp.core.times.instants import Instant


@dataclass(slots=True, eq=False)
class DagState:
    """A DAG's definition and its runs. `queue` holds those that wait, oldest first."""

    dag: DagDefinition
    tag: str
    loaded: bool = False
    queue: list[OpenRun] = field(default_factory=list)
    running: list[OpenRun] = field(default_factory=list)
    has_external_run: bool = False
    cancelling: bool = False
    succeeded: Instant | None = None
    claims: Claims = ()


@dataclass(slots=True, eq=False)
class OpenRun:
    """A run that waits or is going.

    One with a `delay` waits that long once its DAG is idle, which sets `not_before`. One that `is_ready` lacks only a
    worker.
    """

    id: str
    owner: DagState
    scheduled: datetime
    trigger: Trigger
    started: datetime | None = None
    delay: timedelta | None = None
    not_before: Instant | None = None
    is_ready: bool = False

    def record(self, status: Status, reason: str | None = None, finished: datetime | None = None) -> Run:
        """This run as it is stored."""
        name, time = self.owner.dag.name, self.scheduled
        values = name, time, self.started, finished, status, reason, self.trigger, 1, time, self.id
        return tuple.__new__(Run, values)  # twice as fast as `Run(*values)`, and every run makes two
