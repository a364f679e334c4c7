"""Following a folder of DAG files as it changes."""

import logging
import time
from collections.abc import Iterable
from datetime import timedelta

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.errors import CronError
from cronfp.core.times.instants import Instant
from cronfp.infra.loaders.dagu import DagFolder
from cronfp.infra.log import say

_REST_PER_SECOND_OF_WORK = 3000


class Watcher:
    """Glances at the folder whenever it is asked, and looks at every file only so often that it stays idle."""

    def __init__(self, folder: DagFolder, eager: bool) -> None:
        self.folder, self._eager = folder, eager
        self._glance: object = None
        self._looked, self._rest = Instant.min, timedelta(0)
        self._problems: set[str] = set()

    def changes(self, at: Instant) -> list[DagDefinition] | None:
        """All the DAGs now in force, if anything has changed. New problems are logged."""
        glance = self.folder.glance()
        if glance == self._glance and self._looked <= at < self._looked + self._rest and not self._eager:
            return None
        self._glance, self._looked, began = glance, at, time.thread_time()
        try:
            changed = self.folder.refresh()
        except CronError as error:
            self._report([*self._problems, f"{error.summary}; keeping the DAGs as they are"])
            return None
        self._rest = timedelta(seconds=0 if changed else (time.thread_time() - began) * _REST_PER_SECOND_OF_WORK)
        if not changed:
            return None
        dags, errors = self.folder.contents()
        running = {dag.path for dag in dags}
        self._report(
            [e.summary + ("; its last good version goes on" if e.path in running else "") for e in errors]
            if dags or errors
            else [f"{self.folder.emptiness}; waiting for some"]
        )
        return dags

    def _report(self, problems: Iterable[str]) -> None:
        current = dict.fromkeys(problems)
        for problem in current:
            if problem not in self._problems:
                say(logging.ERROR, problem)
        self._problems = set(current)
