"""Taking the notes that follow from a scheduler's decisions."""

import logging
from collections.abc import Sequence

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.times.durations import ONE_SECOND
from cronfp.core.times.instants import Instant
from cronfp.infra.log import say
from cronfp.scheduler.health.notes import NoteChange, WhyUnfit, note_changes
from cronfp.scheduler.state_machine.events import Decision, SaveDefinition

_LOOK_AGAIN_EVERY = 10 * ONE_SECOND


class NoteTaker:
    """What an unfit DAG lacks may be installed without any change to the DAG, so it is looked for
    again and again.
    """

    def __init__(self, why_unfit: WhyUnfit) -> None:
        self._why_unfit = why_unfit
        self._unfit: dict[str, tuple[DagDefinition, str]] = {}
        self._looked = Instant()

    def take(self, decisions: Sequence[Decision], at: Instant) -> list[NoteChange]:
        """The changes to the notes in one turn."""
        changes = []
        if self._unfit and abs(at - self._looked) >= _LOOK_AGAIN_EVERY:
            self._looked = at
            changes = [
                NoteChange(name, "unfit") for name in self._unfit if self._has_become_fit(name)
            ]
        changes += note_changes(decisions, at, self._why_unfit)
        if changes:
            self._remember(
                {each.dag.name: each.dag for each in decisions if isinstance(each, SaveDefinition)},
                changes,
            )
        return changes

    def _has_become_fit(self, name: str) -> bool:
        dag, _ = self._unfit[name]
        return self._why_unfit(dag) is None

    def _remember(self, saved: dict[str, DagDefinition], changes: Sequence[NoteChange]) -> None:
        for name, kind, note in changes:
            if kind != "unfit":
                continue
            _, former_reason = self._unfit.pop(name, (None, None))
            if note:
                self._unfit[name] = saved[name], note.text
            if note and note.text != former_reason:
                say(logging.WARNING, f"{name}: {note.text}")
