"""Derive notes from the scheduler's decisions."""

import logging
from collections.abc import Sequence

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.times.durations import ONE_SECOND
from cronfp.core.times.instants import Instant
from cronfp.infra.log import log_line
from cronfp.scheduler.health.notes import NoteChange, WhyNotRunnable, note_changes
from cronfp.scheduler.state_machine.events import Decision, SaveDefinition

_RECHECK_EVERY = 10 * ONE_SECOND


class NoteTaker:
    """Derives notes, and keeps rechecking the DAGs that can't run.

    A missing program may be installed without any change to the DAG.
    """

    def __init__(self, why_not_runnable: WhyNotRunnable) -> None:
        self._why_not_runnable = why_not_runnable
        self._not_runnable: dict[str, tuple[DagDefinition, str]] = {}
        self._checked_at = Instant()

    def take(self, decisions: Sequence[Decision], at: Instant) -> list[NoteChange]:
        """Return the changes to the notes in one iteration."""
        changes = []
        if self._not_runnable and abs(at - self._checked_at) >= _RECHECK_EVERY:
            self._checked_at = at
            changes = [
                NoteChange(name, "unfit")
                for name in self._not_runnable
                if self._has_become_runnable(name)
            ]
        changes += note_changes(decisions, at, self._why_not_runnable)
        if changes:
            self._remember(
                {each.dag.name: each.dag for each in decisions if isinstance(each, SaveDefinition)},
                changes,
            )
        return changes

    def _has_become_runnable(self, name: str) -> bool:
        dag, _ = self._not_runnable[name]
        return self._why_not_runnable(dag) is None

    def _remember(self, saved: dict[str, DagDefinition], changes: Sequence[NoteChange]) -> None:
        for name, kind, note in changes:
            if kind != "unfit":
                continue
            _, former_reason = self._not_runnable.pop(name, (None, None))
            if note:
                self._not_runnable[name] = saved[name], note.text
            if note and note.text != former_reason:
                log_line(logging.WARNING, f"{name}: {note.text}")
