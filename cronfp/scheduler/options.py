"""The options with which a folder was last scheduled.

They are stored, so that a command can run one of the folder's DAGs in the same way.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple, Self, cast

from cronfp.core.cron.dialects import DialectName, dialect_of
from cronfp.core.errors import CronError, quote
from cronfp.core.times.zones import zone_name
from cronfp.scheduler.sources.source import DagLocation
from cronfp.scheduler.store.tables.definitions import StoredDag
from cronfp.scheduler.workers.actions import Action
from cronfp.workflows.loaders.crontab import CrontabFile
from cronfp.workflows.loaders.dagu import DagFolder
from cronfp.workflows.runner.run import Exec, run_dag
from cronfp.workflows.steps.log_limit import USUAL_LIMIT

DagFiles = DagFolder | CrontabFile


class Options(NamedTuple):
    """A scheduler's options, as the plain values that are stored.

    `action` is `steps`, `python`, or the words of an `--exec` template.
    """

    path: str | None = None
    tz: str | None = None
    dialect: DialectName = "dagu"
    action: str | Sequence[str] = "steps"
    fallback: Sequence[str] | None = None
    workers: int = 256
    queues: Mapping[str, int] = {}
    crontab: Literal["user", "system"] | None = None
    clock_zone: str | None = None
    max_log: int = USUAL_LIMIT
    dagu_home: str | None = None
    source: Sequence[str] = ()  # the arguments that point `cronfp check` at its files

    @classmethod
    def of(cls, files: DagFiles | None, place: DagLocation, action: Action) -> Self:
        """Derive the options from a scheduler's files and its action."""
        options = cls(str(place.folder) if place.folder else None, action=_kind_of(action))
        if files:
            zone = zone_name(files.named_zone) if files.named_zone else None
            options = options._replace(
                tz=zone,
                dialect=cast(DialectName, dialect_of(files.dialect).name),
                source=_source(files),
            )
        if files and files.home and files.home.root:
            options = options._replace(dagu_home=str(files.home.root))
        if isinstance(files, CrontabFile):
            options = options._replace(crontab="system" if files.system else "user")
        return options

    def files_for(self, dag: StoredDag) -> DagFiles:
        """Return a loader for a DAG's file, set up as its scheduler's was.

        Raises:
            CronError: The DAG runs a Python function, which only its own scheduler has.
        """
        if self.action == "python" or dag.file is None:
            problem = (
                f"no scheduler of {quote(dag.name)} is running, "
                "and only it knows how to run that DAG"
            )
            raise CronError(problem, remedy="start it first")
        path = Path(self.path or dag.folder_key, dag.file)
        if self.crontab:
            # In a folder of crontabs, a job's name starts with that of its file.
            path = path.parent if dag.name.startswith(f"{path.name}:") else path
            return CrontabFile(path, self.tz, self.crontab == "system")
        return DagFolder(path, self.tz, self.dialect, self.dagu_home)


def _source(files: DagFiles) -> list[str]:
    if isinstance(files, CrontabFile):
        return ["--system" if files.system else "--crontab", str(files.path)]
    words = [str(files.path)]
    dialect = dialect_of(files.dialect).name
    if dialect != "dagu":
        words += ["--dialect", dialect]
    if files.home and files.home.root not in (None, files.folder.parent):
        words += ["--dagu-home", str(files.home.root)]
    return words


def _kind_of(action: Action) -> str | Sequence[str]:
    if isinstance(action, Exec):
        return action.words
    return "steps" if action is run_dag else "python"


def queue_limits(files: DagFiles | None, given: Mapping[str, int] | None) -> dict[str, int]:
    """Return the limit of each named queue: the given one, or else the one in Dagu's settings."""
    of_dagu = files.home.queues if files and files.home else None
    return {**(of_dagu or {}), **(given or {})}
