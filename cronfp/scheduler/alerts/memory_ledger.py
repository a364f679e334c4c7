"""Where alerting gets its facts, and keeps its own state."""

from collections import deque
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Protocol

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.records import Run
from cronfp.core.times.instants import Instant
from cronfp.scheduler.alerts.decisions.policy import Key, Letter, Trouble
from cronfp.scheduler.health.facts import (
    RECENT_SUCCESSES,
    DagFacts,
    FolderFacts,
    Undelivered,
    Vacancy,
    length_of,
    result_among,
    vacancy_of,
)
from cronfp.scheduler.health.notes import WHOLE_FOLDER, Note, NoteKind
from cronfp.scheduler.listener import Report
from cronfp.scheduler.state_machine.events import Decision, Launch, Queued, Removed, SaveDefinition
from cronfp.scheduler.state_machine.policy import is_overlap
from cronfp.workflows.steps.progress import missing_command_in


class Ledger(Protocol):
    """All but `hear` may raise `StoreError`."""

    def hear(self, report: Report) -> None:
        """Take in a turn."""

    def facts(self, at: Instant, suspects: Collection[str]) -> FolderFacts | None:
        """The facts of the folder and of any DAG that may have a problem, or None if they are
        another's to judge.
        """

    def troubles(self) -> dict[Key, Trouble]:
        """What has been told, by any earlier scheduler."""

    def adopt_letters(self, at: Instant) -> list[Letter]:
        """The letters that others left unsent. They are ours from now on."""

    def save(
        self,
        at: Instant,
        troubles: Mapping[Key, Trouble | None],
        letters: Mapping[str, Letter | None],
    ) -> None:
        """Keep the troubles and the letters that have changed. None removes one."""


@dataclass
class _Remembered:
    """One DAG, as far as its decisions have told of it."""

    dag: DagDefinition
    notes: dict[NoteKind, Note] = field(default_factory=dict)
    open_runs: dict[str, Run] = field(default_factory=dict)
    # Newest first.
    ended: deque[Run] = field(default_factory=lambda: deque(maxlen=RECENT_SUCCESSES))
    successes: deque[timedelta] = field(default_factory=lambda: deque(maxlen=RECENT_SUCCESSES))
    missing_command: str | None = None
    skipped_fires: int = 0
    is_removed: bool = False

    def note_end(self, run: Run) -> None:
        self.open_runs.pop(run.id, None)
        if run.started:
            self.ended.appendleft(run)
            self.skipped_fires = 0
        if run.status == "success":
            self.successes.append(length_of(run))
        self.skipped_fires += is_overlap(run)

    def facts(self) -> DagFacts:
        open_runs = list(self.open_runs.values())
        return DagFacts(
            self.dag.name,
            is_scheduled=self.dag.schedule is not None,
            is_off=self.dag.suspended,
            is_bounded=self.dag.is_bounded,
            queue=self.dag.queue,
            notes=self.notes,
            result=result_among(self.ended, open_runs),
            missing_command=self.missing_command,
            open_runs=open_runs,
            skipped_fires=self.skipped_fires,
            longest_success=max(self.successes, default=timedelta(0)),
        )


class MemoryLedger:
    """A `Ledger` for a scheduler that has no store. `folder` holds the facts that never change."""

    def __init__(self, folder: FolderFacts, mistakes: Callable[[], Mapping[str, str]]) -> None:
        self._folder = folder
        self._mistakes = mistakes
        self._dags: dict[str, _Remembered] = {}
        self._active: set[str] = set()  # those that may have come to have a problem
        self._notes: dict[NoteKind, Note] = {}
        self._unsent: dict[str, Letter] = {}

    def hear(self, report: Report) -> None:
        for decision in report.decisions:
            self._take_in(decision, report)
        for name, kind, note in report.notes:
            if name in self._dags:
                self._active.add(name)
            elif name != WHOLE_FOLDER:
                continue
            notes = self._dags[name].notes if name in self._dags else self._notes
            notes.pop(kind, None)
            if note:
                notes[kind] = note

    def _take_in(self, decision: Decision, report: Report) -> None:
        match decision:
            case SaveDefinition(dag):
                remembered = self._dags.setdefault(dag.name, _Remembered(dag))
                remembered.dag = dag
                remembered.is_removed = False
            case Removed(name) if name in self._dags:
                self._dags[name].is_removed = True
                if not self._dags[name].dag.path:  # nothing is ever noted of it again
                    del self._dags[name]
            case Launch(run) | Queued(run) if run.dag in self._dags:
                self._dags[run.dag].open_runs[run.id] = run
                self._active.add(run.dag)
            case Run() if decision.dag in self._dags:
                self._dags[decision.dag].note_end(decision)
                self._active.add(decision.dag)
                if decision.id in report.steps:
                    self._dags[decision.dag].missing_command = missing_command_in(
                        report.steps[decision.id]
                    )

    def facts(self, at: Instant, suspects: Collection[str]) -> FolderFacts:
        names = sorted(self._active.union(suspects))
        known = [self._dags[name] for name in names if name in self._dags]
        self._active = {each.dag.name for each in known if each.open_runs}
        return self._folder._replace(
            mistakes=self._mistakes(),
            dags=[each.facts() for each in known if not each.is_removed],
            vacancy=self._vacancy(),
            undelivered=self._undelivered(),
            notes=self._notes,
        )

    def _vacancy(self) -> Vacancy | None:
        everything = self._dags.values()
        if any(each.dag.schedule and not _is_gone(each) for each in everything):
            return None
        return vacancy_of((each.dag.schedule, each.notes) for each in everything)

    def _undelivered(self) -> Undelivered | None:
        refused = [letter for letter in self._unsent.values() if letter.error]
        if refused:
            return Undelivered(len(refused), refused[0].since, refused[0].error or "")
        return None

    def troubles(self) -> dict[Key, Trouble]:
        return {}

    def adopt_letters(self, at: Instant) -> list[Letter]:
        return []

    def save(
        self,
        at: Instant,
        troubles: Mapping[Key, Trouble | None],
        letters: Mapping[str, Letter | None],
    ) -> None:
        for key, letter in letters.items():
            if letter:
                self._unsent[key] = letter
            else:
                self._unsent.pop(key, None)


def _is_gone(remembered: _Remembered) -> bool:
    return remembered.is_removed or "absent" in remembered.notes
