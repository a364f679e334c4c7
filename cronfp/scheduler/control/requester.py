"""Submit runs of one DAG and wait for them, through its live scheduler or in this process.

Either way a state machine launches them, so they obey the DAG's policies and its queue.
"""

import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

from cronfp.core.dags.definition import DagDefinition, with_details
from cronfp.core.errors import CronError, quote
from cronfp.core.records import UNFINISHED, Params, Run, first_attempt_id
from cronfp.infra.clock import Clock, clock_time
from cronfp.scheduler.alerts.alert_store import CommandAlertStore
from cronfp.scheduler.alerts.alerting import Alerting
from cronfp.scheduler.alerts.formatter import MessageFormatter
from cronfp.scheduler.alerts.outbox import Outbox
from cronfp.scheduler.control.one_shot import AwaitedRuns, OneShotMode
from cronfp.scheduler.dagu.setup import DaguSetup
from cronfp.scheduler.loop.epoch import Limits
from cronfp.scheduler.loop.loop import Loop
from cronfp.scheduler.options import DagFiles, Options, queue_limits
from cronfp.scheduler.state_machine.events import Queued
from cronfp.scheduler.state_machine.origin import RunOrigin
from cronfp.scheduler.store.queries import Queries
from cronfp.scheduler.store.requests import Requests
from cronfp.scheduler.store.sessions.session import Session
from cronfp.scheduler.store.state_file import StateFile
from cronfp.scheduler.store.tables.definitions import StoredDag
from cronfp.scheduler.workers.actions import Action
from cronfp.scheduler.workers.pool import Workers
from cronfp.workflows.runner.run import Exec, run_dag

_POLL = 0.1
STOP_TIMEOUT = 10
"""How many seconds to wait for another process to end some runs."""


class RunRequester:
    """Submits and awaits runs of one DAG, for one command.

    If `files` is given, the runs execute in this process even if a scheduler is running.
    """

    def __init__(
        self, store: StateFile, dag: StoredDag, clock: Clock, files: DagFiles | None = None
    ) -> None:
        self.store = store
        self.dag = dag
        self.clock = clock
        with store.queries() as queries:
            self.options = Options(**queries.options_of(dag.folder_key))
        self._files = files
        self._is_for_a_file = files is not None
        self._awaited = AwaitedRuns()
        self._session = Session(store, timeout=30, folder_key=dag.folder_key)

    def close(self) -> None:
        """Close the store."""
        self._session.close()

    def has_scheduler(self, queries: Queries) -> bool:
        """Return whether a scheduler will execute the runs."""
        return not (
            self._is_for_a_file or self._session.keeps_waiting_runs
        ) and queries.has_scheduler(self.dag)

    def definition(self) -> DagDefinition:
        """Return the DAG as its file is now.

        Raises:
            CronError: The file no longer holds the DAG, or the DAG can't run.
        """
        if self._files is None:
            self._files = self.options.files_for(self.dag)
        self._files.refresh()
        dags, errors, _ = self._files.contents()
        for dag in dags:
            if dag.name == self.dag.name:
                return self._as_it_runs(dag)
        if errors:
            raise errors[0]
        raise CronError(f"it no longer holds {quote(self.dag.name)}", path=self._files.path)

    def validate_early(self) -> None:
        """Have Dagu validate the DAG now, so that no transaction has to wait for it later."""
        with suppress(CronError):
            self.definition()

    def _as_it_runs(self, dag: DagDefinition) -> DagDefinition:
        dagu = self.dagu()
        dag = dagu.validated(dag)
        if not dag.invalid:
            return dag
        if dagu.needs_valid_steps:
            raise CronError(dag.invalid, path=dag.path)
        return with_details(dag, invalid=None)

    def dagu(self) -> DaguSetup:
        """Return its Dagu setup. Dagu's home is only known once the DAG's file has been read."""
        return DaguSetup.of(
            self._files.home if self._files else None, self._action(), self._fallback()
        )

    def _fallback(self) -> tuple[str, ...] | None:
        return None if self.options.fallback is None else tuple(self.options.fallback)

    def _action(self) -> Action:
        template = self.options.action
        if self._is_for_a_file or isinstance(template, str):
            return run_dag
        return Exec(tuple(template))

    def submit(self, requests: Requests, runs: Sequence[Run], params: Params = ()) -> None:
        """Queue some runs. A DAG that can't run is refused before anything is stored."""
        if self.dag.is_removed and not self._is_for_a_file:
            raise CronError(f"{quote(self.dag.name)} has been removed")
        if runs and not self.has_scheduler(requests):
            self.definition()
            self._session.keeps_waiting_runs = runs[0].trigger == "manual"
        owner = self._session.owner if self._session.keeps_waiting_runs else None
        for run in runs:
            requests.queue(Queued(run, origin=RunOrigin(params, is_requested=True)), owner)
            self._awaited.asked.add(first_attempt_id(run.id))

    def has_asked_for(self, run: Run) -> bool:
        """Return whether this requester queued the run, or an earlier attempt of it."""
        return self._awaited.asked_for(run)

    def finish(self, runs: Sequence[Run], stop: threading.Event) -> list[Run]:
        """Wait for some runs and their retries, and return the last attempt of each.

        Setting `stop` cancels only those that this requester queued.
        """
        self._awaited.awaited = {first_attempt_id(run.id) for run in runs}
        self._awaited.stop = stop
        unfinished = self._unfinished(runs)
        while unfinished and not stop.is_set():
            unfinished = self._run_or_wait(unfinished)
        self._wait_until_stopped([run for run in unfinished if self._awaited.asked_for(run)])
        return self._last_attempts(runs)

    def cancel(self, runs: Sequence[Run], reason: str) -> list[Run]:
        """Stop some runs, whoever requested them, and return the last attempt of each."""
        self._awaited = AwaitedRuns(
            asked={first_attempt_id(run.id) for run in runs}, stop_reason=reason
        )
        self._awaited.stop.set()
        self._wait_until_stopped(runs)
        return self._last_attempts(runs)

    def _wait_until_stopped(self, runs: Sequence[Run]) -> None:
        deadline = time.monotonic() + STOP_TIMEOUT
        while runs and time.monotonic() < deadline:
            with self.store.requests() as requests:
                requests.stop(map(requests.last_attempt, runs), self._awaited.stop_reason)
            runs = self._run_or_wait(runs)

    def _run_or_wait(self, runs: Sequence[Run]) -> list[Run]:
        """Execute some runs here, or wait briefly for their scheduler.

        Return the unfinished ones.
        """
        with self.store.queries() as queries:
            has_scheduler = self.has_scheduler(queries)
        if not has_scheduler:
            if not any(map(self._awaited.asked_for, runs)):
                # This raises if the DAG can't run. Otherwise the wait would never end.
                self.definition()
            self._run_here()
        unfinished = self._unfinished(runs)
        if unfinished:
            time.sleep(_POLL)
        return unfinished

    def _unfinished(self, runs: Sequence[Run]) -> list[Run]:
        return [run for run in self._last_attempts(runs) if run.status in UNFINISHED]

    def _last_attempts(self, runs: Sequence[Run]) -> list[Run]:
        with self.store.queries() as queries:
            return [queries.last_attempt(run) for run in runs]

    def _run_here(self) -> None:
        """Run the scheduler's loop in one-shot mode, until the awaited runs have ended."""
        action = self._action()
        stop = self._awaited.stop
        mode = OneShotMode(
            self._session, self.dag, self._awaited, self._untimed_definition, self.clock
        )
        limits = Limits(self.options.workers, queue_limits(self._files, self.options.queues))
        outbox = Outbox([], MessageFormatter(self.store))
        workers = Workers(
            action,
            self.clock,
            None,
            self.store.folders,
            self._session.owner.unstarted.remove,
            self._fallback(),
            max_log=self.options.max_log,
        )
        with (
            closing(workers),
            closing(
                Alerting(
                    CommandAlertStore(self._session), outbox, self.clock, mails=action is run_dag
                )
            ) as alerting,
        ):
            zone = clock_time(self.clock).tzinfo
            loop = Loop(
                mode,
                workers,
                self.clock,
                zone,
                limits,
                stop,
                [alerting],
                self.dagu().command_monitors(),
            )
            loop.run(hurry=stop, on_stop="leave")
        if loop.store_error:
            raise CronError(f"cannot use this state file: {loop.store_error}", path=self.store.path)

    def _untimed_definition(self) -> DagDefinition:
        try:
            dag = self.definition()
        except CronError as error:
            folder = Path(self.options.path) if self.options.path else None
            dag = with_details(self.dag.definition(folder), invalid=error.summary)
        return replace(dag, schedule=None, stop_schedule=None, restart_schedule=None)
