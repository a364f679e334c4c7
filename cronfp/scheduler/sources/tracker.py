"""Decide which version of each DAG is in force, as its file is added, removed, broken or fixed."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from cronfp.core.dags.definition import DagDefinition, with_command, with_details
from cronfp.core.errors import CronError, printable
from cronfp.infra.log import log_line
from cronfp.scheduler.sources.source import DagSource
from cronfp.scheduler.state_machine.events import (
    Absent,
    Decision,
    Launch,
    Recalled,
    Removed,
    SchedulerEvent,
)
from cronfp.scheduler.state_machine.state import why_missing
from cronfp.workflows.loaders.files import Snapshot


class Changes(NamedTuple):
    """The DAGs that are new or edited, the names of the new ones, and the DAGs that have gone."""

    loaded: list[DagDefinition]
    new: list[str]
    gone: list[DagDefinition]


class Tracker:
    """Follows a source of DAGs.

    A DAG whose file is broken keeps its last good version. Without one, it is invalid. Mistakes in
    steps only count if `needs_valid_steps`. If `calls_dagu`, a delegated DAG can't keep an old
    version, because Dagu would read the broken file.
    """

    def __init__(
        self, source: DagSource, folder: Path | None, needs_valid_steps: bool, calls_dagu: bool
    ) -> None:
        self.source = source
        self._folder = folder
        self._needs_valid_steps = needs_valid_steps
        self._calls_dagu = calls_dagu
        self._snapshot = Snapshot([])
        self._known: dict[str, DagDefinition] = {}
        self._present: dict[str, DagDefinition] = {}
        self._mistakes: dict[str, str] = {}
        self._has_changes = False

    @property
    def known(self) -> Mapping[str, DagDefinition]:
        """Return the last version of each DAG that has not been removed."""
        return self._known

    @property
    def present(self) -> Mapping[str, DagDefinition]:
        """Return the known DAGs that the source has now."""
        return self._present

    @property
    def mistakes(self) -> Mapping[str, str]:
        """Return the error of each file that won't load."""
        return self._mistakes

    @property
    def has_changes(self) -> bool:
        """Return whether the source has changed since its changes were last taken."""
        return self._has_changes

    def refresh(self) -> None:
        """Check the source for changes."""
        snapshot = self.source.changes()
        if snapshot is not None:
            self._snapshot = snapshot
            self._has_changes = True

    def names(self) -> set[str]:
        """Return the names of the DAGs that loaded at the last refresh."""
        return {dag.name for dag in self._snapshot.dags}

    def take_all(self, remembered: Iterable[DagDefinition] = ()) -> Changes:
        """Return every DAG, for a new state machine.

        `remembered` are an earlier scheduler's DAGs.
        """
        for dag in remembered:
            self._known.setdefault(dag.name, dag)
        self._present = {}
        changes = self._update()
        return changes._replace(
            gone=[dag for name, dag in self._known.items() if name not in self._present]
        )

    def take_changes(self) -> Changes:
        """Return and log what has changed since the last call."""
        changes = self._update()
        for dag in changes.loaded:
            text = f"{dag.name}: loaded, suspended" if dag.suspended else f"{dag.name}: loaded"
            log_line(logging.INFO, with_command(text, dag.details.command))
        if self.source.has_files:
            for dag in changes.gone:
                text = f"{dag.name}: {why_missing(dag)}, so it launches nothing"
                log_line(logging.WARNING, with_command(text, dag.details.command))
        return changes

    def departures(self, gone: Sequence[DagDefinition]) -> list[SchedulerEvent]:
        """Return the events for DAGs that have gone.

        Only a DAG in a file can be absent for a while.
        """
        if self.source.has_files:
            return [Absent(dag) for dag in gone]
        return [Removed(dag.name) for dag in gone]

    def recalls(self, launches: Sequence[Launch]) -> list[SchedulerEvent]:
        """Reread each launched DAG's file that has changed, and take back its launch."""
        if not self.source.has_files:
            return []
        stale: list[SchedulerEvent] = [
            Recalled(each.run.id) for each in launches if self.source.is_stale(each.dag)
        ]
        if stale:
            self.refresh()
        return stale if self._has_changes else []

    def forget_removed(self, decisions: Iterable[Decision]) -> None:
        """Forget the DAGs that the state machine has removed."""
        for decision in decisions:
            if isinstance(decision, Removed):
                self._known.pop(decision.name, None)

    def announce(self) -> None:
        """Log that the scheduler has started, and how many DAGs it has."""
        timed = sum(
            dag.schedule is not None and not dag.suspended for dag in self._present.values()
        )
        level = logging.INFO if timed else logging.WARNING
        log_line(
            level,
            f"scheduler started; DAGs loaded: {len(self._present)}, with a schedule in force: "
            f"{timed}",
        )

    def _update(self) -> Changes:
        current = self._in_force()
        loaded = [dag for dag in current.values() if self._is_changed(dag)]
        new = [dag.name for dag in loaded if dag.name not in self._known]
        gone = [dag for name, dag in self._present.items() if name not in current]
        self._known |= current
        self._present = current
        self._has_changes = False
        self._note_mistakes()
        return Changes(loaded, new, gone)

    def _is_changed(self, dag: DagDefinition) -> bool:
        former = self._present.get(dag.name)
        return dag is not former and dag != former

    def _in_force(self) -> dict[str, DagDefinition]:
        dags, errors, suspended = self._snapshot
        current = {dag.name: self._as_it_counts(dag) for dag in dags}
        broken = {error.path: error.summary for error in errors}
        # One bad line does not break a crontab. Its other jobs load, and the bad line's job is
        # gone.
        if broken:
            for dag in dags:
                broken.pop(dag.path, None)
        for name, known in self._known.items():
            kept = _kept_version(known, current.get(name), broken, self._calls_dagu)
            if kept:
                current[name] = replace(kept, suspended=kept.path in suspended)
        return current

    def _as_it_counts(self, dag: DagDefinition) -> DagDefinition:
        if dag.invalid and not self._needs_valid_steps:
            return with_details(dag, invalid=None)
        return dag

    def _note_mistakes(self) -> None:
        """Collect the files' mistakes, and log each new one."""
        mistakes: dict[str, str] = {}
        for path, message in self._all_mistakes():
            file = printable(str(path).removeprefix(f"{self._folder}{os.sep}"))
            mistakes[file] = f"{mistakes[file]}; {message}" if file in mistakes else message
        for file, message in mistakes.items():
            if self._mistakes.get(file) != message:
                log_line(logging.ERROR, message)
        self._mistakes = mistakes

    def _all_mistakes(self) -> list[tuple[object, str]]:
        dags = self._snapshot.dags
        errors = list(self._snapshot.errors)
        if self._needs_valid_steps:
            errors += [CronError(dag.invalid, path=dag.path) for dag in dags if dag.invalid]
        if not errors:
            return []
        in_force = {dag.path for dag in self._present.values() if not dag.invalid}
        kept = in_force - {dag.path for dag in dags if not dag.invalid}
        problems = []
        for error in errors:
            # An operator reads this, in `cronfp status` or in an alert.
            message = error._for_command_line().summary
            if error.path in kept:
                message += "; its last good version stays in use"
            problems.append((error.path, message))
        return problems


def _kept_version(
    known: DagDefinition,
    latest: DagDefinition | None,
    broken: Mapping[object, str],
    calls_dagu: bool,
) -> DagDefinition | None:
    """Return the known version of a DAG, if it stays in force because the latest has a mistake."""
    # Dagu would read the broken file.
    can_go_on = not (known.invalid or (known.unsupported and calls_dagu))
    if latest is None and known.path in broken:
        return known if can_go_on else with_details(known, invalid=broken[known.path])
    if latest is not None and latest.invalid and can_go_on:
        return replace(known, path=latest.path)
    return None
