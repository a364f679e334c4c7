"""Load the calendar files that a DAG names, and notice when they change."""

from functools import lru_cache
from pathlib import Path

from cronfp.core.errors import CronError
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.zones import Zone
from cronfp.infra.calendar_files import load_calendar, local_path
from cronfp.workflows.loaders.files import Signature, absolute, settled, signature_of


class NamedCalendars:
    """The calendar files that one DAG file has named, each as it was when it was loaded."""

    def __init__(self, dag_file: Path) -> None:
        self._folder = dag_file.parent
        self.signatures: dict[Path, Signature | None] = {}

    def load(self, name: str, *, tz: Zone | None, summary: str | None) -> Schedule:
        """Load a calendar, whose name is relative to the DAG's file."""
        path = absolute(self._folder / local_path(name))
        signature = self.signatures[path] = settled(signature_of(path))
        load = _load if signature else _load.__wrapped__
        try:
            return load(path, signature, tz, summary)
        except CronError as error:
            raise CronError(f"{path}: {error.problem}", remedy=error.remedy) from None

    def have_changed(self) -> bool:
        """Return whether any of the files has been edited, added or removed."""
        return any(signature != signature_of(path) for path, signature in self.signatures.items())


@lru_cache(maxsize=16)
def _load(
    path: Path, signature: Signature | None, tz: Zone | None, summary: str | None
) -> Schedule:
    """Load one version of a file once, however many DAGs name it."""
    return load_calendar(path, tz=tz, summary=summary)
