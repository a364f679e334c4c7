"""Execute runs: inline, on our own threads, or on an `Executor`."""

import logging
import os
import shutil
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo
from functools import partial
from queue import SimpleQueue
from typing import TYPE_CHECKING, NamedTuple

from cronfp.core.dags.definition import DagDefinition, Due
from cronfp.core.records import Run
from cronfp.core.times.instants import Instant, to_datetime
from cronfp.infra.clock import Clock, clock_time, is_real
from cronfp.infra.log import describe_error, log_line
from cronfp.scheduler.state_machine.events import Cancel, DeferredHandler, Finished, Launch, Running
from cronfp.scheduler.state_machine.origin import RunOrigin
from cronfp.scheduler.workers.actions import Action, perform
from cronfp.scheduler.workers.dask import NO_WORKER, Cluster
from cronfp.workflows.formats.definitions import has_failure_handler
from cronfp.workflows.runner.context import RunContext, RunFolders, remove_run_files
from cronfp.workflows.runner.live import LiveRun
from cronfp.workflows.runner.preflight import why_not_runnable
from cronfp.workflows.runner.resuming import EarlierAttempt
from cronfp.workflows.runner.run import Exec, is_only_steps, run_dag
from cronfp.workflows.runner.spawn import LAUNCHER
from cronfp.workflows.steps.log_limit import USUAL_LIMIT
from cronfp.workflows.steps.progress import Outcome

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop


@dataclass(slots=True)
class ActiveRun:
    """A launched run.

    Once it is cancelled, it has that decision and a time to stop waiting for it.
    """

    launch: Launch
    action: Action
    context: RunContext
    started: datetime
    future: Future[Outcome] | None = None
    cancel: Cancel | None = None
    give_up_at: Instant = Instant.max

    @property
    def run(self) -> Run:
        """Return its record."""
        return self.launch.run

    @property
    def due(self) -> Due:
        """Return the argument for its action."""
        return Due(self.launch.dag, self.run.scheduled)

    def as_event(self) -> Running:
        """Return the event that tells a new state machine that it is running."""
        return Running(self.run, self.launch.dag, self.launch.origin, external=False)


class Ended(NamedTuple):
    """A run that has ended, with its outcome and the time."""

    active_run: ActiveRun
    outcome: Outcome
    time: datetime

    def as_event(self, tz: tzinfo | None) -> Finished:
        """Return the event that tells the state machine that it has ended."""
        finished = to_datetime(self.time, tz)
        started = to_datetime(self.active_run.started, tz)
        return Finished(
            self.active_run.run.id,
            finished,
            self.outcome.status,
            self.outcome.reason,
            started,
            self.outcome.handler,
        )


class Workers:
    """Executes the launched runs. The state machine limits how many there are.

    The threads are daemons, unlike those of `ThreadPoolExecutor`, so a hung action can't block
    exit. After a cancellation, an action that can't be stopped is waited for as long as `grace`.

    `on_start` is called with a run's ID just before it may have any effect. For shell steps on this
    host it is only called afterwards, because their supervisor records that itself.
    """

    def __init__(
        self,
        action: Action,
        clock: Clock,
        executor: Executor | None,
        folders: RunFolders,
        on_start: Callable[[str], object],
        fallback: tuple[str, ...] | None = None,
        grace: timedelta = timedelta(0),
        loop: "AbstractEventLoop | None" = None,
        max_log: int = USUAL_LIMIT,
        keeps_logs: bool = True,
    ) -> None:
        self.grace = grace
        self.wake = threading.Event()
        self.is_inline = executor is None and not is_real(clock)
        self.active: dict[str, ActiveRun] = {}
        self.has_queue_supervisor = False
        """Whether the scheduler has Dagu's queue processed on this host, so that no run has to."""
        self._action = action
        self._clock = clock
        self._executor = executor
        self._cluster = Cluster.behind(executor)
        self._fallback = fallback
        self._loop = loop
        self._max_log = max_log
        self._is_only_steps = is_only_steps(action)
        self._keeps_logs = keeps_logs
        self._folders = folders
        self._on_start = on_start
        self._handlers: set[str] = set()  # the runs whose failure handlers are running
        self._stopping: dict[str, ActiveRun] = {}
        self._ended: deque[Ended] = deque()
        self._todo: SimpleQueue[ActiveRun | None] = SimpleQueue()
        self._idle: deque[None] = deque()  # an item for each thread that has nothing to do
        self._threads = 0

    def warm_up(self) -> None:
        """Start the launcher now, so that the first run is not delayed."""
        if self._uses_the_launcher():
            LAUNCHER.warm_up()

    def expect(self, names: Iterable[str]) -> None:
        """Prepare for runs of some DAGs that are about to be due."""
        if self._uses_the_launcher():
            LAUNCHER.expect(sum(1 for _ in names))

    def _uses_the_launcher(self) -> bool:
        return self._is_only_steps and not (self._executor or self.is_inline) and os.name == "posix"

    def why_not_runnable(self, dag: DagDefinition) -> str | None:
        """Return why a DAG can't run, if that is known in advance. On a cluster it is not."""
        if isinstance(self._action, Exec):
            return dag.details.delegation.obstacle if dag.details.delegation else None
        if self._action is not run_dag or self._cluster:
            return None
        return why_not_runnable(dag, self._fallback)

    def launch(self, launch: Launch, earlier: tuple[EarlierAttempt, ...]) -> None:
        """Start a run, which resumes some earlier attempts."""
        context = self._context_for(launch, earlier)
        active_run = ActiveRun(launch, self._action, context, clock_time(self._clock))
        self.active[active_run.run.id] = active_run
        self._start(active_run)

    def run_failure_handler(self, late: DeferredHandler) -> None:
        """Run a failure handler that was held back for a retry that never came.

        It gets no record.
        """
        if (
            not has_failure_handler(late.dag)
            or late.run.id in self._handlers
            or isinstance(self._action, Exec)
        ):
            return
        launch = Launch(late.run, late.dag, RunOrigin(late.params))
        context = replace(
            self._context_for(launch, (EarlierAttempt(late.run.id),)),
            is_only_steps=True,
            is_only_handler=True,
        )
        self._handlers.add(launch.run.id)
        log_line(
            logging.INFO,
            f"{launch.run.dag}: running its failure handler, as there will be no retry",
        )
        self._start(ActiveRun(launch, run_dag, context, clock_time(self._clock)))

    def _context_for(self, launch: Launch, earlier: tuple[EarlierAttempt, ...]) -> RunContext:
        return RunContext(
            launch.run.id,
            self._folders,
            keeps_logs=self._keeps_logs,
            trigger=launch.run.trigger,
            attempt=launch.run.attempt,
            earlier=earlier,
            params=launch.origin.params,
            will_retry=launch.will_retry,
            fallback=self._fallback,
            max_log=self._max_log,
            loop=self._loop,
            is_only_steps=self._is_only_steps,
            has_queue_supervisor=self.has_queue_supervisor and not self._cluster,
        )

    def _start(self, active_run: ActiveRun) -> None:
        try:
            self._dispatch(active_run)
        except Exception as error:
            self._end(
                active_run, Outcome("failed", f"it could not be launched: {describe_error(error)}")
            )

    def _dispatch(self, active_run: ActiveRun) -> None:
        if self.is_inline or self._executor:
            self._on_start(active_run.run.id)
        if self.is_inline:
            self._end(active_run, perform(active_run.action, active_run.due, active_run.context))
        elif self._executor and not self._cluster:
            active_run.future = self._executor.submit(
                partial(perform, active_run.action, active_run.due), active_run.context
            )
            active_run.future.add_done_callback(partial(self._collect, active_run))
        else:
            self._find_thread()
            self._todo.put(active_run)

    def _find_thread(self) -> None:
        if self._idle:
            self._idle.pop()
        else:
            threading.Thread(target=self._work, name="cronfp-worker", daemon=True).start()
            self._threads += 1

    def _work(self) -> None:
        while active_run := self._todo.get():
            if not self._is_only_steps:
                self._on_start(active_run.run.id)
            try:
                if self._cluster:
                    outcome = self._after_loss(
                        active_run,
                        self._cluster.perform(
                            active_run.action, active_run.due, active_run.context
                        ),
                    )
                else:
                    outcome = perform(active_run.action, active_run.due, active_run.context)
            except BaseException as error:  # nobody above this thread could handle it
                outcome = Outcome("failed", describe_error(error))
            self._idle.append(None)
            self._end(active_run, outcome)

    def _collect(self, active_run: ActiveRun, future: Future[Outcome]) -> None:
        try:
            self._end(active_run, future.result())
        except CancelledError:
            if active_run.context.is_overdue:
                self._end(active_run, NO_WORKER)
            else:
                self._end(active_run, Outcome("cancelled", "the executor cancelled it"))
        except BrokenExecutor as error:
            lost = Outcome("interrupted", describe_error(error))
            threading.Thread(
                target=lambda: self._end(active_run, self._after_loss(active_run, lost)),
                daemon=True,
            ).start()
        except BaseException as error:
            self._end(active_run, Outcome("failed", describe_error(error)))

    def _after_loss(self, active_run: ActiveRun, outcome: Outcome) -> Outcome:
        """Return the real outcome of a run whose worker was lost.

        On this host, the run outlives it.
        """
        if outcome.status != "interrupted":
            return outcome
        live = LiveRun(active_run.context.live_folder)
        live.wait_for_all()
        return outcome if live.outcome().status == "interrupted" else live.outcome()

    def _end(self, active_run: ActiveRun, outcome: Outcome) -> None:
        """Report a run's outcome, from any thread. Only the first report counts."""
        self._on_start(active_run.run.id)
        if active_run.context.is_only_handler:
            self._end_handler(active_run, outcome)
        else:
            self._ended.append(
                Ended(
                    active_run, _as_cancelled(outcome, active_run.cancel), clock_time(self._clock)
                )
            )
        if not self.wake.is_set():
            self.wake.set()

    def _end_handler(self, active_run: ActiveRun, outcome: Outcome) -> None:
        if outcome.status != "success":
            log_line(
                logging.ERROR,
                f"{active_run.run.dag}: its failure handler did not succeed: {outcome.reason}",
            )
        LiveRun(active_run.context.live_folder).mark_started()
        self._remove_files_unless_kept(active_run)
        self._handlers.discard(active_run.run.id)

    def has_changes(self) -> bool:
        """Return whether any run has ended since `ended` was last called."""
        return bool(self._ended)

    def ended(self) -> Iterator[Ended]:
        """Yield the runs that have ended since the last call."""
        for _ in range(len(self._ended)):
            each = self._ended.popleft()
            if self.active.pop(each.active_run.run.id, None):
                self._stopping.pop(each.active_run.run.id, None)
                yield each

    def clean_up(self, ended: Ended) -> None:
        """Delete the files that a run only needed until its end was stored."""
        active_run = ended.active_run
        context = active_run.context
        if context.outcomes or active_run.cancel or self._executor or self._is_only_steps:
            shutil.rmtree(self._folders.live / active_run.run.id, ignore_errors=True)
            if not (context.will_retry and ended.outcome.status == "failed"):
                self._remove_files_unless_kept(active_run)

    def _remove_files_unless_kept(self, active_run: ActiveRun) -> None:
        if not self._keeps_logs:
            for key in {active_run.run.id, *(each.id for each in active_run.context.earlier)}:
                remove_run_files(self._folders, key)

    def is_busy(self) -> bool:
        """Return whether any run or failure handler has not been reported as ended."""
        return bool(self.active or self._handlers)

    def is_stopping_any(self) -> bool:
        """Return whether any cancelled run is still running."""
        return bool(self._stopping)

    def cannot_be_left(self) -> bool:
        """Return whether any run would be lost if the scheduler exited now, or is about to end."""
        if self._stopping or self._handlers:
            return True
        return not all(active_run.context.is_supervised for active_run in self.active.values())

    def leave_to_dagu(self) -> None:
        """Stop tracking runs that continue inside Dagu, if a later scheduler can record them."""
        if not (self._keeps_logs and self._is_only_steps) or self._executor:
            return
        for active_run in list(self.active.values()):
            if active_run.cancel is None and LiveRun(active_run.context.live_folder).is_detached():
                del self.active[active_run.run.id]
                text = "leaving its run to Dagu, for the next scheduler to record"
                log_line(logging.INFO, f"{active_run.run.dag}: {text}")

    def cancel(self, cancel: Cancel, at: Instant) -> None:
        """Stop a run's processes or its coroutine.

        Any other action gets the grace period to end.
        """
        active_run = self.active.get(cancel.id)
        if active_run is None:
            return
        is_timeout = cancel.status == "failed"
        if is_timeout and self._has_supervisor(active_run):
            self._time_out_unless_begun(active_run)
        else:
            self._stop(active_run, cancel, give_up_at=at + self.grace)

    def _time_out_unless_begun(self, active_run: ActiveRun) -> None:
        """Time out a run that still waits in an executor.

        A started run enforces its own timeout.
        """
        active_run.context.note_timeout()
        if active_run.future:
            active_run.future.cancel()

    def cancel_all(self, reason: str) -> None:
        """Stop every run, with no grace period."""
        for active_run in self.active.values():
            self._stop(
                active_run,
                Cancel(active_run.run.id, active_run.run.dag, reason),
                give_up_at=Instant.min,
            )

    def _has_supervisor(self, active_run: ActiveRun) -> bool:
        return self._is_only_steps or active_run.context.is_supervised

    def _stop(self, active_run: ActiveRun, cancel: Cancel, give_up_at: Instant) -> None:
        if active_run.cancel is None or active_run.cancel.status == "failed":
            active_run.cancel = cancel
            log_line(logging.INFO, f"{cancel.name}: cancelling, as {cancel.reason}")
        active_run.give_up_at = min(give_up_at, active_run.give_up_at)
        self._stopping[active_run.run.id] = active_run
        active_run.context.cancel(cancel.reason, elsewhere=self._executor is not None)
        if active_run.future:
            active_run.future.cancel()

    def abandon_overdue(self, at: Instant) -> None:
        """Stop waiting for cancelled Python actions whose grace period is over."""
        for active_run in self._stopping.values():
            if at >= active_run.give_up_at and not self._has_supervisor(active_run):
                self._abandon(active_run)

    def abandon_all(self) -> None:
        """Stop waiting for any run that has been cancelled."""
        for active_run in self._stopping.values():
            self._abandon(active_run)
        self._handlers.clear()

    def _abandon(self, active_run: ActiveRun) -> None:
        assert active_run.cancel
        self._end(
            active_run,
            Outcome("interrupted", f"abandoned after the grace period: {active_run.cancel.reason}"),
        )

    def close(self) -> None:
        """Let the threads end."""
        for _ in range(self._threads):
            self._todo.put(None)
        if self._cluster:
            self._cluster.close()


def _as_cancelled(outcome: Outcome, cancel: Cancel | None) -> Outcome:
    """Adjust a run's outcome for a cancellation.

    Steps that had already ended keep their outcome.
    """
    if cancel is None:
        return outcome
    # A Python action can't be stopped.
    ran_on = not outcome.steps and outcome.status != "interrupted"
    if ran_on or outcome.status == "cancelled" or cancel.status == "failed":
        return outcome._replace(status=cancel.status, reason=cancel.reason)
    return outcome
