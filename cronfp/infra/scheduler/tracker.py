"""Which version of each DAG is in force, as its file comes, goes, breaks and is mended."""

import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.errors import CronError, printable
from cronfp.infra.loaders.source import Snapshot, Source
from cronfp.infra.log import say


class Changes(NamedTuple):
    """The DAGs that are new or edited, and those that are no longer there."""

    loaded: list[DagDefinition]
    gone: list[DagDefinition]


class Tracker:
    """Follows a source. A DAG whose file is broken goes on in its last good version or, without one, as invalid.

    Mistakes in a DAG's steps only count if the scheduler `runs_steps`.
    """

    def __init__(self, source: Source, folder: Path | None, runs_steps: bool) -> None:
        self.source, self._folder, self._runs_steps = source, folder, runs_steps
        self.known: dict[str, DagDefinition] = {}
        """The last version of each DAG that has not been removed."""
        self.present: dict[str, DagDefinition] = {}
        self.problems: dict[str, str] = {}
        """What is wrong with each file that won't load."""
        self._snapshot = Snapshot([])
        self.has_news = False

    def refresh(self) -> None:
        """Look at the source."""
        if (snapshot := self.source.changes()) is not None:
            self._snapshot, self.has_news = snapshot, True

    def names(self) -> list[str]:
        """The DAGs that loaded at the last look."""
        return [dag.name for dag in self._snapshot.dags]

    def take_changes(self) -> Changes:
        """What has changed since the last call."""
        current = self._in_force()
        changes = Changes(
            [
                dag
                for name, dag in current.items()
                if dag is not self.present.get(name) and dag != self.present.get(name)
            ],
            [dag for name, dag in self.present.items() if name not in current],
        )
        self.known |= current
        self.present, self.has_news = current, False
        self._report()
        return changes

    def _in_force(self) -> dict[str, DagDefinition]:
        dags, errors, suspended = self._snapshot
        current = {
            dag.name: replace(dag, invalid=None) if dag.invalid and not self._runs_steps else dag for dag in dags
        }
        # A crontab with one bad line is not broken: its other jobs load, and those that it no longer has are gone.
        loading = {dag.path for dag in dags} if errors else set()
        broken = {error.path: error.summary for error in errors if error.path not in loading}
        for name, known in self.known.items():
            new = current.get(name)
            if new is None and known.path in broken:
                kept = replace(known, invalid=broken[known.path]) if known.invalid else known
            elif new is not None and new.invalid and not known.invalid:
                kept = replace(known, path=new.path)
            else:
                continue
            current[name] = replace(kept, suspended=kept.path in suspended)
        return current

    def _report(self) -> None:
        """Log each problem once."""
        dags, errors, _ = self._snapshot
        invalid = [CronError(dag.invalid, path=dag.path) for dag in dags if dag.invalid and self._runs_steps]
        going_on = {dag.path for dag in self.present.values() if not dag.invalid} if errors or invalid else set()
        going_on -= {dag.path for dag in dags if not dag.invalid} if going_on else set()
        problems: dict[str, str] = {}
        for error in [*errors, *invalid]:
            file = printable(str(error.path).removeprefix(f"{self._folder}{os.sep}"))
            message = error.summary + ("; its last good version goes on" if error.path in going_on else "")
            problems[file] = "; ".join(filter(None, [problems.get(file), message]))
        for file, message in problems.items():
            if self.problems.get(file) != message:
                say(logging.ERROR, message)
        self.problems = problems
