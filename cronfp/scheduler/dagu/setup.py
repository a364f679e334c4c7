"""Work out how a scheduler or a command uses Dagu, and which monitors that needs."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.dags.file_details import Delegation
from cronfp.core.errors import CronError
from cronfp.scheduler.dagu.monitors import (
    CompetingSchedulerMonitor,
    DaguQueueMonitor,
    DaguRunMonitor,
)
from cronfp.scheduler.dagu.validating_source import DaguNeeds
from cronfp.scheduler.loop.monitor import Monitor
from cronfp.scheduler.workers.actions import Action
from cronfp.workflows.dagu.command import Dagu, dagu_for
from cronfp.workflows.dagu.lock import Lock
from cronfp.workflows.dagu.validate import calls_dagu, validated
from cronfp.workflows.loaders.dagu_home import DaguHome, home_of
from cronfp.workflows.runner.run import Exec, run_dag
from cronfp.workflows.steps.dagu_template import DAGU_START


class DaguSetup(NamedTuple):
    """How Dagu is used.

    `home` is set if the DAGs are in a Dagu home's own folder. `template` is the `--exec` template,
    or else the fallback.
    """

    home: DaguHome | None
    template: tuple[str, ...] | None
    delegates_all: bool
    needs_valid_steps: bool
    """Whether the steps are run, here or by Dagu. Any other action only needs the schedule."""

    @classmethod
    def of(cls, home: DaguHome | None, action: Action, fallback: tuple[str, ...] | None) -> Self:
        """Derive the setup from the scheduler's action."""
        if isinstance(action, Exec):
            return cls(
                home, action.words, delegates_all=True, needs_valid_steps=calls_dagu(action.words)
            )
        return cls(home, fallback, delegates_all=False, needs_valid_steps=action is run_dag)

    @property
    def delegates(self) -> bool:
        """Return whether DAGs that can't run here are delegated to Dagu, if it is installed."""
        return self.needs_valid_steps and calls_dagu(self.template)

    def find_dagu(self) -> Dagu | None:
        """Return the installed Dagu that the template calls, if there is one."""
        delegation = (
            Delegation(home=self.home.root, dags=self.home.dags) if self.home else Delegation()
        )
        return dagu_for(DAGU_START if self.template is None else self.template, delegation)

    def validated(self, dag: DagDefinition) -> DagDefinition:
        """Return a DAG after validation by Dagu, if its steps matter."""
        return validated(dag, self.template, self.delegates_all) if self.needs_valid_steps else dag

    def refuse_competing_scheduler(self) -> None:
        """Raise a `CronError` if Dagu's own scheduler is running on this folder."""
        if self.home and Lock(self.home).competitor():
            remedy = (
                "to switch, stop `dagu scheduler`, or replace `dagu start-all` by `dagu server`"
            )
            problem = "Dagu's scheduler is running on this folder, and both would launch every DAG"
            raise CronError(problem, remedy=f"{remedy}; after a kill, wait 30 seconds")

    def command_monitors(self) -> list[Monitor]:
        """Return the monitors that a command needs."""
        return [DaguRunMonitor(self.home, self.find_dagu)] if self.home else []

    def monitors(self, needs: Callable[[], DaguNeeds] | None, live: Path) -> list[Monitor]:
        """Return the monitors that a scheduler needs.

        `needs` is given if Dagu validates its DAGs.
        """
        monitors = self.command_monitors()
        if self.home:
            monitors.append(CompetingSchedulerMonitor(self.home))
        if self.home or needs:
            monitors.append(DaguQueueMonitor(self.home, self.find_dagu, needs or DaguNeeds, live))
        return monitors


def home_of_dags(dags: Sequence[DagDefinition]) -> DaguHome | None:
    """Return the Dagu home whose DAG folder some DAGs were loaded from, if any."""
    for dag in dags:
        if dag.details.delegation and dag.details.delegation.dags:
            return home_of(dag.details.delegation.dags, dag.details.delegation.home)
    return None
