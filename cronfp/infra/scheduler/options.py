"""How a folder was last scheduled. The store keeps it, so that a command can run one of its DAGs the same way."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

from cronfp.core.cron.dialects import DialectName
from cronfp.core.times.zones import zone_name
from cronfp.infra.loaders.dagu import DagFolder
from cronfp.infra.loaders.source import Place
from cronfp.infra.runner.run import Exec, run_dag
from cronfp.infra.scheduler.actions import Action
from cronfp.infra.scheduler.term import Limits


class Options(NamedTuple):
    """Plain values, as they are stored. `action` is `steps`, the words of an `--exec` template, or `python`."""

    path: str | None = None
    tz: str | None = None
    dialect: DialectName = "dagu"
    action: str | Sequence[str] = "steps"
    fallback: Sequence[str] | None = None
    workers: int = 256
    queues: Mapping[str, int] = {}

    @classmethod
    def of(
        cls, files: DagFolder | None, place: Place, action: Action, fallback: Sequence[str] | None, limits: Limits
    ) -> Self:
        """The options of a scheduler."""
        kind = action.words if isinstance(action, Exec) else "steps" if action is run_dag else "python"
        tz = zone_name(files.named_zone) if files and files.named_zone else None
        path, dialect = str(place.folder) if place.folder else None, files.dialect if files else "dagu"
        return cls(path, tz, dialect, kind, fallback, limits.workers, limits.queues)
