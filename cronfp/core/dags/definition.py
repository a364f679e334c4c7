"""What the scheduler knows of a DAG, and the pair that says one is due."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from os import PathLike
from pathlib import Path
from typing import Literal, NamedTuple, get_args

from cronfp.core.errors import CronError, quote
from cronfp.core.schedules.algebra import union
from cronfp.core.schedules.parse import cron_parse
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.steps.workflow import Workflow

Schedules = Schedule | str | Sequence[Schedule | str] | None
OverlapPolicy = Literal["skip", "all", "latest"]
RETENTION_DAYS = 30


@dataclass(frozen=True, init=False)
class DagDefinition:
    """A named job, when it runs, and what to do when runs pile up. Frozen.

    Each schedule is given as text, a `Schedule`, a list of them or None, and kept as one `Schedule` or
    None. The loaders fill in the rest: `workflow` holds the steps, or `unsupported` says why they can't run here,
    and `notes` are remarks for `cronfp check`.

    >>> DagDefinition("backup", "0 3 * * *", catchup_window=timedelta(hours=6))
    DagDefinition(name='backup', schedule=cron_parse('0 3 * * *'))
    """

    name: str
    schedule: Schedule | None = field(hash=False)
    path: Path | None = field(repr=False)
    catchup_window: timedelta | None = field(repr=False)
    overlap_policy: OverlapPolicy = field(repr=False)
    skip_if_successful: bool = field(repr=False)
    suspended: bool = field(repr=False)
    stop_schedule: Schedule | None = field(repr=False, hash=False)
    restart_schedule: Schedule | None = field(repr=False, hash=False)
    restart_wait: timedelta = field(repr=False)
    hist_retention_days: int = field(repr=False)
    workflow: Workflow | None = field(repr=False, hash=False)
    unsupported: str | None = field(repr=False)
    notes: tuple[str, ...] = field(repr=False)

    def __init__(
        self,
        name: str,
        schedule: Schedules,
        path: str | PathLike[str] | None = None,
        *,
        catchup_window: timedelta | None = None,
        overlap_policy: OverlapPolicy = "skip",
        skip_if_successful: bool = False,
        suspended: bool = False,
        stop_schedule: Schedules = None,
        restart_schedule: Schedules = None,
        restart_wait: timedelta = timedelta(0),
        hist_retention_days: int = RETENTION_DAYS,
        workflow: Workflow | None = None,
        unsupported: str | None = None,
        notes: tuple[str, ...] = (),
    ) -> None:
        if not (isinstance(name, str) and name) or re.search("[\\ud800-\\udfff]", name):  # no store could hold those
            raise CronError(f"{quote(name)} is not a DAG name", field="name", remedy="pass some text")
        if overlap_policy not in get_args(OverlapPolicy):
            problem = f"unknown policy {quote(overlap_policy)}"
            raise CronError(problem, field="overlap_policy", remedy="write skip, all or latest")
        if catchup_window is not None and not (isinstance(catchup_window, timedelta) and catchup_window > _ZERO):
            problem = f"{quote(catchup_window)} is not a positive timedelta"
            raise CronError(problem, field="catchup_window", remedy="pass None to turn catch-up off")
        vars(self).update(  # the class is frozen, so plain assignment is refused
            name=name,
            schedule=_joined(schedule, name),
            path=None if path is None else Path(path),
            catchup_window=catchup_window,
            overlap_policy=overlap_policy,
            skip_if_successful=skip_if_successful,
            suspended=suspended,
            stop_schedule=_joined(stop_schedule, name),
            restart_schedule=_joined(restart_schedule, name),
            restart_wait=restart_wait,
            hist_retention_days=hist_retention_days,
            workflow=workflow,
            unsupported=unsupported,
            notes=notes,
        )


_ZERO = timedelta(0)


def _joined(schedules: Schedules, key: str) -> Schedule | None:
    entries = [schedules] if isinstance(schedules, str) or not isinstance(schedules, Sequence) else schedules
    parts = [
        entry if isinstance(entry, Schedule) else cron_parse(entry, key=key) for entry in entries if entry is not None
    ]
    return union(*parts) if parts else None


class Due(NamedTuple):
    """A DAG, and the time at which it is due."""

    dag: DagDefinition
    time: datetime


Dags = Iterable[DagDefinition] | Mapping[str, Schedules]


def definitions(dags: Dags) -> list[DagDefinition]:
    """What every function that takes `dags` does with them: a list, in order of name, with no name twice."""
    if isinstance(dags, Mapping):
        dags = [DagDefinition(name, schedule) for name, schedule in dags.items()]
    by_name: dict[str, DagDefinition] = {}
    for dag in [dags] if isinstance(dags, str | PathLike | DagDefinition | Schedule) else dags:
        if not isinstance(dag, DagDefinition):
            remedy = "pass DagDefinitions, as load_dags returns, or a mapping of name to schedule"
            raise CronError(f"{quote(dag)} is not a DAG", remedy=remedy)
        if dag.name in by_name:
            raise CronError(f"two DAGs are named {quote(dag.name)}", remedy="rename one of them")
        by_name[dag.name] = dag
    return [by_name[name] for name in sorted(by_name)]


def active(dags: Dags) -> list[tuple[DagDefinition, Schedule]]:
    """The DAGs that start by themselves, each with its schedule."""
    return [(dag, dag.schedule) for dag in definitions(dags) if dag.schedule is not None and not dag.suspended]


def folder_of(dags: Iterable[DagDefinition]) -> str:
    """The folder that all the DAGs came from, or "" if there is no one such."""
    folders = {str(dag.path.parent) if dag.path else "" for dag in dags}
    return folders.pop() if len(folders) == 1 else ""
