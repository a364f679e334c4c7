"""How a scheduler or a command stands to Dagu, and the parts that follow from that."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.dags.file_details import Handover
from cronfp.core.errors import CronError
from cronfp.scheduler.dagu.monitors import DagusQueue, DagusRuns, Rivalry
from cronfp.scheduler.loop.monitor import Neighbour
from cronfp.scheduler.workers.actions import Action
from cronfp.workflows.dagu.command import Dagu, dagu_for
from cronfp.workflows.dagu.lock import Lock
from cronfp.workflows.dagu.validate import calls_dagu, judged
from cronfp.workflows.loaders.dagu_home import DaguHome, home_of
from cronfp.workflows.runner.run import Exec, run_dag
from cronfp.workflows.steps.dagu_template import DAGU_START


class DaguSetup(NamedTuple):
    """`home` is the one whose own folder the DAGs are in, if any.

    `template` is `--exec`, or else the fallback.
    """

    home: DaguHome | None
    template: tuple[str, ...] | None
    takes_all: bool
    minds_mistakes: bool
    """Whether the steps are run, here or by Dagu. Any other action only needs a file's schedule."""

    @classmethod
    def of(cls, home: DaguHome | None, action: Action, fallback: tuple[str, ...] | None) -> Self:
        """The setup that follows from an action."""
        if isinstance(action, Exec):
            return cls(home, action.words, takes_all=True, minds_mistakes=calls_dagu(action.words))
        return cls(home, fallback, takes_all=False, minds_mistakes=action is run_dag)

    @property
    def hands_over(self) -> bool:
        """Whether what can't run here goes to Dagu, where that is installed."""
        return self.minds_mistakes and calls_dagu(self.template)

    def find_dagu(self) -> Dagu | None:
        """The Dagu that the template calls, if it calls one that is installed."""
        handover = Handover(home=self.home.root, dags=self.home.dags) if self.home else Handover()
        return dagu_for(DAGU_START if self.template is None else self.template, handover)

    def judged(self, dag: DagDefinition) -> DagDefinition:
        """A DAG once Dagu has had its say, if that matters."""
        return judged(dag, self.template, self.takes_all) if self.minds_mistakes else dag

    def refuse_beside_a_rival(self) -> None:
        """Raise if Dagu's own scheduler has this folder."""
        if self.home and Lock(self.home).rival():
            remedy = (
                "to switch, stop `dagu scheduler`, or replace `dagu start-all` by `dagu server`"
            )
            problem = "Dagu's scheduler is running on this folder, and both would launch every DAG"
            raise CronError(problem, remedy=f"{remedy}; after a kill, wait 30 seconds")

    def guests_neighbours(self) -> list[Neighbour]:
        """Those of a command, which takes no fires."""
        return [DagusRuns(self.home, self.find_dagu)] if self.home else []

    def neighbours(self, hands_over_any: Callable[[], bool] | None, live: Path) -> list[Neighbour]:
        """Those of a scheduler. `hands_over_any` is given if it has its DAGs judged."""
        neighbours = self.guests_neighbours()
        if self.home:
            neighbours.append(Rivalry(self.home))
        if self.home or hands_over_any:
            neighbours.append(
                DagusQueue(self.home, self.find_dagu, hands_over_any or (lambda: False), live)
            )
        return neighbours


def home_of_dags(dags: Sequence[DagDefinition]) -> DaguHome | None:
    """The home whose own folder some DAGs were loaded from, if they were."""
    for dag in dags:
        if dag.details.handover and dag.details.handover.dags:
            return home_of(dag.details.handover.dags, dag.details.handover.home)
    return None
