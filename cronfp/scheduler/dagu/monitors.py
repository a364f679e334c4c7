"""A scheduler's neighbours on Dagu's side: a rival, Dagu's live runs, and its queue."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.english.words import counted
from cronfp.core.errors import CronError, printable
from cronfp.core.records import first_attempt_id
from cronfp.core.times.instants import Instant, instant
from cronfp.infra.log import say
from cronfp.scheduler.health.notes import WHOLE_FOLDER, Note, NoteChange
from cronfp.scheduler.listener import Report
from cronfp.scheduler.loop.monitor import Neighbour
from cronfp.scheduler.state_machine.events import (
    CancelElsewhere,
    Elsewhere,
    Event,
    Finished,
    Loaded,
    ManualSuccess,
    Queued,
    Rival,
    Running,
)
from cronfp.scheduler.state_machine.machine import Machine
from cronfp.workflows.dagu.command import Dagu
from cronfp.workflows.dagu.lock import Lock
from cronfp.workflows.dagu.queue_supervisor import Keeper
from cronfp.workflows.dagu.runs import LiveRunOfDagus, last_success_by_hand, live_runs, stop_run
from cronfp.workflows.dagu.state import dagus_state, waiting_runs
from cronfp.workflows.loaders.dagu_home import DaguHome

FindDagu = Callable[[], Dagu | None]

_REST_FOR_EACH_SECOND_OF_LOOKING = 2000
_LONGEST_REST = 300
_LINGER = 10
"""How many seconds a helper outlasts the work that it was for, as Dagu sends its notifications a
little later.
"""


class Rivalry(Neighbour):
    """Looks at Dagu's lock in each turn, and so before each launch."""

    def __init__(self, home: DaguHome) -> None:
        self._lock = Lock(home)
        self._told: Rival | None = None
        self._is_noted = False

    def start_afresh(self) -> None:
        self._told = None

    def news(self, machine: Machine, events: Sequence[Event], at: Instant) -> list[Event]:
        holder = self._lock.rival()
        rival = Rival(holder and f"{holder} is running on this folder")
        if rival == self._told:
            return []
        if rival.reason:
            say(logging.ERROR, f"{rival.reason}, so every fire is skipped")
        elif self._told:
            say(logging.WARNING, "Dagu's scheduler has gone, so fires are launched again")
        self._told = rival
        self._is_noted = False
        return [rival]

    def notes(self, at: Instant) -> list[NoteChange]:
        if self._is_noted or self._told is None:
            return []
        self._is_noted = True
        return [
            NoteChange(
                WHOLE_FOLDER, "rival", Note(self._told.reason, at) if self._told.reason else None
            )
        ]


class DagusRuns(Neighbour):
    """Looks for Dagu's runs of the DAGs that are about to be decided on, so that cost follows fires
    and not DAGs.
    """

    def __init__(self, home: DaguHome, find_dagu: FindDagu) -> None:
        self._home = home
        self._find_dagu = find_dagu
        self._going: dict[str, list[LiveRunOfDagus]] = {}
        self._notes: list[NoteChange] = []

    @property
    def needs_turns(self) -> bool:
        return bool(self._going)

    def start_afresh(self) -> None:
        self._going = {}
        self._notes = []

    def news(self, machine: Machine, events: Sequence[Event], at: Instant) -> list[Event]:
        loaded = {
            dag.name: dag for event in events if isinstance(event, Loaded) for dag in event.dags
        }
        names = {*loaded, *self._going, *machine.agenda.names_due_by(at)}
        names |= {event.run.dag for event in events if isinstance(event, Queued)}
        news: list[Event] = []
        for name in sorted(names):
            dag = loaded.get(name) or machine.dags.state(name).dag
            news += self._runs_of(dag, machine, events, is_reloaded=name in loaded)
            if dag.skip_if_successful and (success := last_success_by_hand(self._home, name)):
                news.append(ManualSuccess(name, min(instant(success), at)))
        return news

    def _runs_of(
        self, dag: DagDefinition, machine: Machine, events: Sequence[Event], is_reloaded: bool
    ) -> Iterator[Event]:
        runs = live_runs(self._home, dag.name, dag.queue)
        if runs:
            ours = _open_ids(dag.name, machine, events)
            runs = [run for run in runs if not any(key in first_attempt_id(run.id) for key in ours)]
        has_changed = runs != self._going.pop(dag.name, [])
        if runs:
            self._going[dag.name] = runs
        if has_changed:
            yield Elsewhere(dag.name, tuple(run.id for run in runs))
        if has_changed or (runs and is_reloaded):
            self._notes.append(NoteChange(dag.name, "elsewhere"))
        if runs and (has_changed or is_reloaded):
            oldest = min(runs, key=lambda run: run.started)
            self._notes.append(
                NoteChange(dag.name, "elsewhere", Note(oldest.id, instant(oldest.started)))
            )

    def notes(self, at: Instant) -> list[NoteChange]:
        notes = self._notes
        self._notes = []
        return notes

    def on_turn(self, report: Report) -> None:
        if not self._going:
            return
        for decision in report.decisions:
            if isinstance(decision, CancelElsewhere):
                threading.Thread(
                    target=self._stop, args=[decision], name="cronfp-dagu-stop"
                ).start()

    def _stop(self, cancel: CancelElsewhere) -> None:
        which = printable(f"Dagu's run {cancel.id}")
        say(logging.INFO, f"{cancel.name}: cancelling {which}, as {cancel.reason}")
        try:
            dagu = self._find_dagu()
            if dagu:
                complaint = stop_run(dagu, cancel.name, cancel.id)
            else:
                complaint = "there is no dagu to ask"
        except CronError as error:
            complaint = error.summary
        if complaint:
            say(logging.ERROR, f"{cancel.name}: cannot stop {which}: {complaint}")


def _open_ids(name: str, machine: Machine, events: Sequence[Event]) -> set[str]:
    """The first attempt of each run of a DAG that we have going, and so may have handed over."""
    ids = {run.id for run in machine.dags.state(name).running}
    ids |= {
        event.run.id for event in events if isinstance(event, Running) and event.run.dag == name
    }
    ids -= {event.id for event in events if isinstance(event, Finished)}
    return set(map(first_attempt_id, ids))


class DagusQueue(Neighbour):
    """Has a helper kept while the loop leads and any DAG is handed over, or work waits in Dagu.

    `own_home` is the home whose own folder is being scheduled, if it is. Any other's queue is only
    our business while we hand DAGs over to it, and its scheduler may have DAGs of its own.
    """

    def __init__(
        self,
        own_home: DaguHome | None,
        find_dagu: FindDagu,
        hands_over_any: Callable[[], bool],
        live: Path,
    ) -> None:
        self._own_home = own_home
        self._find_dagu = find_dagu
        self._hands_over_any = hands_over_any
        self._is_leading = False
        self._waiting: list[str] = []
        self._next_look = self._wanted_until = 0.0
        self._dagu: Dagu | None = None
        self._stranded: str | None = None
        self._noted: NoteChange | None = None
        self._keeper = Keeper(self._wanted, live, gives_way=own_home is None)

    def start_afresh(self) -> None:
        self._noted = None

    def on_turn(self, report: Report) -> None:
        if self._is_leading == report.is_standing_by:
            self._is_leading = not report.is_standing_by
            self._keeper.look_now()

    def notes(self, at: Instant) -> list[NoteChange]:
        reason = self._stranded
        if self._noted and reason == (self._noted.note and self._noted.note.text):
            return []
        if reason:
            say(logging.ERROR, reason)
        self._noted = NoteChange(WHOLE_FOLDER, "stranded", Note(reason, at) if reason else None)
        return [self._noted]

    def close(self) -> None:
        self._keeper.close()

    def _wanted(self) -> Dagu | None:
        """This is called on the keeper's thread."""
        hands_over = self._hands_over_any()
        if not (self._is_leading and (self._own_home or hands_over)):
            return None
        if hands_over and self._dagu is None:
            self._next_look = 0
        if time.monotonic() >= self._next_look:
            self._look()
        self._stranded = self._why_stranded()
        if self._waiting or (hands_over and not self._is_anothers_home()):
            self._wanted_until = time.monotonic() + _LINGER
        return self._dagu if time.monotonic() < self._wanted_until else None

    def _look(self) -> None:
        began = time.thread_time()
        if self._own_home:
            self._waiting = list(waiting_runs(self._own_home))
        if self._waiting or self._hands_over_any():
            self._dagu = self._find_dagu()
        if self._dagu and not self._own_home:
            self._waiting = list(waiting_runs(self._dagu.home))
        rest = min((time.thread_time() - began) * _REST_FOR_EACH_SECOND_OF_LOOKING, _LONGEST_REST)
        self._next_look = time.monotonic() + rest

    def _is_anothers_home(self) -> bool:
        """Whether a real scheduler uses it.

        A helper would empty that one's state, so it waits until it is needed.
        """
        return (
            self._own_home is None
            and self._dagu is not None
            and bool(dagus_state(self._dagu.home).get("dags"))
        )

    def _why_stranded(self) -> str | None:
        home = self._own_home or (self._dagu and self._dagu.home)
        trouble = self._keeper.trouble
        if not (home and self._waiting) or (self._dagu and not trouble) or Lock(home).rival():
            return None
        if self._dagu:
            cause = f"its queue can't be kept going: {trouble}"
        else:
            cause = "there is no dagu on PATH to run it"
        names = printable(", ".join(sorted(set(self._waiting))[:5]))
        return f"work waits in Dagu ({counted(len(self._waiting), 'run')}, of {names}), and {cause}"
