"""Monitor Dagu from the scheduler: a competing scheduler, Dagu's own runs, and its queue."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC
from pathlib import Path

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.english.words import counted
from cronfp.core.errors import CronError, printable
from cronfp.core.records import first_attempt_id
from cronfp.core.times.durations import ONE_MINUTE
from cronfp.core.times.instants import Instant, floor, instant
from cronfp.infra.clock import now
from cronfp.infra.log import log_line
from cronfp.scheduler.dagu.validating_source import DaguNeeds
from cronfp.scheduler.health.notes import WHOLE_FOLDER, Note, NoteChange
from cronfp.scheduler.listener import IterationReport
from cronfp.scheduler.loop.monitor import Monitor
from cronfp.scheduler.state_machine.events import (
    CancelForeignRun,
    CompetingScheduler,
    Finished,
    ForeignRuns,
    Loaded,
    ManualSuccess,
    Queued,
    Running,
    SchedulerEvent,
)
from cronfp.scheduler.state_machine.machine import StateMachine
from cronfp.workflows.dagu.command import Dagu
from cronfp.workflows.dagu.lock import Lock
from cronfp.workflows.dagu.queue_supervisor import QueueSupervisor
from cronfp.workflows.dagu.runs import LiveDaguRun, last_success_by_hand, live_runs, stop_run
from cronfp.workflows.dagu.state import dagu_state, last_tick, waiting_runs
from cronfp.workflows.loaders.dagu_home import DaguHome

FindDagu = Callable[[], Dagu | None]

_PAUSE_PER_SECOND_OF_SCANNING = 2000
_LONGEST_PAUSE = 300
_SAVE_TIMEOUT = 7
_LINGER = 10
"""How many seconds the queue worker outlives its work. Dagu sends notifications a little late."""


class CompetingSchedulerMonitor(Monitor):
    """Checks Dagu's scheduler lock in every iteration, and so before every launch."""

    def __init__(self, home: DaguHome) -> None:
        self._lock = Lock(home)
        self._reported: CompetingScheduler | None = None
        self._is_noted = False

    def reset(self) -> None:
        self._reported = None

    def new_events(
        self, machine: StateMachine, events: Sequence[SchedulerEvent], at: Instant
    ) -> list[SchedulerEvent]:
        holder = self._lock.competitor()
        competitor = CompetingScheduler(holder and f"{holder} is running on this folder")
        if competitor == self._reported:
            return []
        if competitor.reason:
            log_line(logging.ERROR, f"{competitor.reason}, so every fire is skipped")
        elif self._reported:
            log_line(logging.WARNING, "Dagu's scheduler has stopped, so fires are launched again")
        self._reported = competitor
        self._is_noted = False
        return [competitor]

    def notes(self, at: Instant) -> list[NoteChange]:
        if self._is_noted or self._reported is None:
            return []
        self._is_noted = True
        return [
            NoteChange(
                WHOLE_FOLDER,
                "rival",
                Note(self._reported.reason, at) if self._reported.reason else None,
            )
        ]


class DaguRunMonitor(Monitor):
    """Finds the runs that Dagu is executing, so that the overlap policy counts them.

    It only checks DAGs that are about to be due, so its cost depends on fires and not DAGs.
    """

    def __init__(self, home: DaguHome, find_dagu: FindDagu) -> None:
        self._home = home
        self._find_dagu = find_dagu
        self._running: dict[str, list[LiveDaguRun]] = {}
        self._notes: list[NoteChange] = []

    @property
    def needs_polling(self) -> bool:
        return bool(self._running)

    def reset(self) -> None:
        self._running = {}
        self._notes = []

    def new_events(
        self, machine: StateMachine, events: Sequence[SchedulerEvent], at: Instant
    ) -> list[SchedulerEvent]:
        loaded = {
            dag.name: dag for event in events if isinstance(event, Loaded) for dag in event.dags
        }
        names = {*loaded, *self._running, *machine.due_queue.names_due_by(at)}
        names |= {event.run.dag for event in events if isinstance(event, Queued)}
        found: list[SchedulerEvent] = []
        for name in sorted(names):
            dag = loaded.get(name) or machine.dags.state(name).dag
            found += self._runs_of(dag, machine, events, is_reloaded=name in loaded)
            if dag.skip_if_successful and (success := last_success_by_hand(self._home, name)):
                found.append(ManualSuccess(name, min(instant(success), at)))
        return found

    def _runs_of(
        self,
        dag: DagDefinition,
        machine: StateMachine,
        events: Sequence[SchedulerEvent],
        is_reloaded: bool,
    ) -> Iterator[SchedulerEvent]:
        runs = live_runs(self._home, dag.name, dag.queue)
        if runs:
            ours = _open_ids(dag.name, machine, events)
            runs = [run for run in runs if not any(key in first_attempt_id(run.id) for key in ours)]
        has_changed = runs != self._running.pop(dag.name, [])
        if runs:
            self._running[dag.name] = runs
        if has_changed:
            yield ForeignRuns(dag.name, tuple(run.id for run in runs))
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

    def on_iteration(self, report: IterationReport) -> None:
        if not self._running:
            return
        for decision in report.decisions:
            if isinstance(decision, CancelForeignRun):
                threading.Thread(
                    target=self._stop, args=[decision], name="cronfp-dagu-stop"
                ).start()

    def _stop(self, cancel: CancelForeignRun) -> None:
        which = printable(f"Dagu's run {cancel.id}")
        log_line(logging.INFO, f"{cancel.name}: cancelling {which}, as {cancel.reason}")
        try:
            dagu = self._find_dagu()
            if dagu:
                error_text = stop_run(dagu, cancel.name, cancel.id)
            else:
                error_text = "there is no dagu to ask"
        except CronError as error:
            error_text = error.summary
        if error_text:
            log_line(logging.ERROR, f"{cancel.name}: cannot stop {which}: {error_text}")


def _open_ids(name: str, machine: StateMachine, events: Sequence[SchedulerEvent]) -> set[str]:
    """Return the first-attempt IDs of our running runs of a DAG, which may be delegated to Dagu."""
    ids = {run.id for run in machine.dags.state(name).running}
    ids |= {
        event.run.id for event in events if isinstance(event, Running) and event.run.dag == name
    }
    ids -= {event.id for event in events if isinstance(event, Finished)}
    return set(map(first_attempt_id, ids))


class DaguQueueMonitor(Monitor):
    """Keeps a Dagu queue worker running while DAGs are delegated or work waits in Dagu.

    `own_home` is set if the scheduled folder is that home's DAG folder. Any other home may have its
    own scheduler, so its queue only matters while DAGs are delegated to it.

    The worker also advances Dagu's record of its last tick. So it runs while any DAG of that folder
    has a catch-up window: after a switch back, Dagu would otherwise repeat the fires that ran here.
    """

    def __init__(
        self,
        own_home: DaguHome | None,
        find_dagu: FindDagu,
        needs: Callable[[], DaguNeeds],
        live: Path,
    ) -> None:
        self._own_home = own_home
        self._find_dagu = find_dagu
        self._needs = needs
        self._is_leading = self._was_needed = False
        self._waiting: list[str] = []
        self._next_scan = self._wanted_until = 0.0
        self._dagu: Dagu | None = None
        self._stranded: str | None = None
        self._noted: NoteChange | None = None
        self._supervisor = QueueSupervisor(self._wanted, live, gives_way=own_home is None)

    def reset(self) -> None:
        self._noted = None

    def on_iteration(self, report: IterationReport) -> None:
        if self._is_leading == report.is_standing_by:
            self._is_leading = not report.is_standing_by
            self._supervisor.check_now()

    def notes(self, at: Instant) -> list[NoteChange]:
        reason = self._stranded
        if self._noted and reason == (self._noted.note and self._noted.note.text):
            return []
        if reason:
            log_line(logging.ERROR, reason)
        self._noted = NoteChange(WHOLE_FOLDER, "stranded", Note(reason, at) if reason else None)
        return [self._noted]

    def close(self) -> None:
        if self._own_home and self._needs().catches_any_up and self._supervisor.has_worker():
            _wait_for_the_last_tick(self._own_home)
        self._supervisor.close()

    def _wanted(self) -> Dagu | None:
        """Return the Dagu that needs a queue worker, if any.

        This runs on the supervisor's thread.
        """
        is_needed = self._is_needed_by_the_dags()
        if not (self._is_leading and (self._own_home or is_needed)):
            return None
        if is_needed and self._dagu is None and not self._was_needed:
            self._next_scan = 0
        self._was_needed = is_needed
        if time.monotonic() >= self._next_scan:
            self._scan()
        self._stranded = self._why_stranded()
        if self._waiting or (is_needed and not self._is_used_by_another_scheduler()):
            self._wanted_until = time.monotonic() + _LINGER
        return self._dagu if time.monotonic() < self._wanted_until else None

    def _is_needed_by_the_dags(self) -> bool:
        delegates_any, catches_any_up = self._needs()
        return delegates_any or (catches_any_up and self._own_home is not None)

    def _scan(self) -> None:
        began = time.thread_time()
        if self._own_home:
            self._waiting = list(waiting_runs(self._own_home))
        if self._waiting or self._is_needed_by_the_dags():
            self._dagu = self._find_dagu()
        if self._dagu and not self._own_home:
            self._waiting = list(waiting_runs(self._dagu.home))
        pause = min((time.thread_time() - began) * _PAUSE_PER_SECOND_OF_SCANNING, _LONGEST_PAUSE)
        self._next_scan = time.monotonic() + pause

    def _is_used_by_another_scheduler(self) -> bool:
        """Return whether a real Dagu scheduler uses the home.

        Our queue worker would erase that one's state, so it only starts when work is waiting.
        """
        return (
            self._own_home is None
            and self._dagu is not None
            and bool(dagu_state(self._dagu.home).get("dags"))
        )

    def _why_stranded(self) -> str | None:
        home = self._own_home or (self._dagu and self._dagu.home)
        error = self._supervisor.error
        if not (home and self._waiting) or (self._dagu and not error) or Lock(home).competitor():
            return None
        if self._dagu:
            cause = f"its queue can't be processed: {error}"
        else:
            cause = "there is no dagu on PATH to run it"
        names = printable(", ".join(sorted(set(self._waiting))[:5]))
        return f"work waits in Dagu ({counted(len(self._waiting), 'run')}, of {names}), and {cause}"


def _wait_for_the_last_tick(home: DaguHome) -> None:
    """Wait briefly until Dagu has saved this minute as processed. It saves every five seconds."""
    minute = instant(floor(now(UTC), ONE_MINUTE))
    deadline = time.monotonic() + _SAVE_TIMEOUT
    while last_tick(home) < minute and time.monotonic() < deadline:
        time.sleep(0.1)
