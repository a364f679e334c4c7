"""A scheduler's source of DAGs for `LiveDags`."""

import threading

from cronfp.core.dags.definition import DagDefinition
from cronfp.infra.tickers.live import LiveDags
from cronfp.workflows.loaders.files import Snapshot


class LiveSource:
    """Supplies the current contents of a `LiveDags`, as a `DagSource`."""

    may_change = True
    has_files = False

    def __init__(self, dags: LiveDags, wake: threading.Event) -> None:
        self._dags = dags
        self._wake = wake
        self._has_changed = True

    def note_change(self, name: str, dag: DagDefinition | None) -> None:
        self._has_changed = True
        self._wake.set()

    def changes(self) -> Snapshot | None:
        if not self._has_changed:
            return None
        self._has_changed = False
        return Snapshot(self._dags.follow(self))

    def is_stale(self, dag: DagDefinition) -> bool:
        return False

    def close(self) -> None:
        pass
