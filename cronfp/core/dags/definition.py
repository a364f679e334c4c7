"""What the scheduler knows of a DAG, and the pair that says one is due."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cronfp.core.schedules.algebra import union
from cronfp.core.errors import CronError, quote
from cronfp.core.cron.grammar import cron_parse
from cronfp.core.schedules.schedule import Schedule

if TYPE_CHECKING:
    from cronfp.core.steps.workflow import Plan

Schedules = Schedule | str | Sequence[Schedule | str] | None
OVERLAP_POLICIES = ("skip", "all", "latest")
RETENTION_DAYS = 30


@dataclass(frozen=True, init=False)
class DagDefinition:
    """A named job, when it runs, and what to do when runs pile up. Frozen.

    Each schedule is given as text, a `Schedule`, a list of them or None, and kept as one `Schedule` or
    None. The loaders fill in the rest: `plan` holds the steps, or `refusal` says why they can't run here,
    and `notes` are remarks for `cronfp check`.

    >>> DagDefinition("backup", "0 3 * * *", catchup_window=timedelta(hours=6))
    DagDefinition(name='backup', schedule=cron_parse('0 3 * * *'))
    """

    name: str
    schedule: Schedule | None = field(hash=False)
    path: Path | None = field(repr=False)
    catchup_window: timedelta | None = field(repr=False)
    overlap_policy: str = field(repr=False)
    skip_if_successful: bool = field(repr=False)
    suspended: bool = field(repr=False)
    stop_schedule: Schedule | None = field(repr=False, hash=False)
    restart_schedule: Schedule | None = field(repr=False, hash=False)
    restart_wait: timedelta = field(repr=False)
    hist_retention_days: int = field(repr=False)
    plan: Plan | None = field(repr=False, hash=False)
    refusal: str | None = field(repr=False)
    notes: tuple[str, ...] = field(repr=False)

    def __init__(
        self,
        name: str,
        schedule: Schedules,
        path: str | PathLike[str] | None = None,
        *,
        catchup_window: timedelta | None = None,
        overlap_policy: str = "skip",
        skip_if_successful: bool = False,
        suspended: bool = False,
        stop_schedule: Schedules = None,
        restart_schedule: Schedules = None,
        restart_wait: timedelta = timedelta(0),
        hist_retention_days: int = RETENTION_DAYS,
        plan: Plan | None = None,
        refusal: str | None = None,
        notes: tuple[str, ...] = (),
    ) -> None:
        if not (isinstance(name, str) and name) or re.search("[\\ud800-\\udfff]", name):  # no store could hold those
            raise CronError(f"{quote(name)} is not a DAG name", field="name", remedy="pass some text")
        if overlap_policy not in OVERLAP_POLICIES:
            problem = f"unknown policy {quote(overlap_policy)}"
            raise CronError(problem, field="overlap_policy", remedy="write skip, all or latest")
        if catchup_window is not None and not (isinstance(catchup_window, timedelta) and catchup_window > _ZERO):
            problem = f"{quote(catchup_window)} is not a positive timedelta"
            raise CronError(problem, field="catchup_window", remedy="pass None to turn catch-up off")
        schedule = _joined(schedule, name)
        stop_schedule, restart_schedule = _joined(stop_schedule, name), _joined(restart_schedule, name)
        path = None if path is None else Path(path)
        given = locals()
        for key in self.__dataclass_fields__:
            object.__setattr__(self, key, given[key])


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
