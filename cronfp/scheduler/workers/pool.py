"""Performing runs: inline, on threads of our own, or on an `Executor`."""

import logging
import os
import shutil
import threading
from collections import deque
from collections.abc import Iterable, Iterator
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
from cronfp.infra.log import say
from cronfp.scheduler.state_machine.events import Cancel, Finished, LateHandler, Launch, Running
from cronfp.scheduler.state_machine.origin import RunOrigin
from cronfp.scheduler.workers.actions import Action, describe_error, perform
from cronfp.scheduler.workers.dask import NO_WORKER, Cluster
from cronfp.workflows.formats.definitions import has_failure_handler
from cronfp.workflows.runner.context import RunContext, RunFolders
from cronfp.workflows.runner.live import LiveRun
from cronfp.workflows.runner.preflight import why_unfit
from cronfp.workflows.runner.run import Exec, is_only_steps, run_dag
from cronfp.workflows.runner.spawn import LAUNCHER
from cronfp.workflows.steps.log_limit import USUAL_LIMIT
from cronfp.workflows.steps.progress import Outcome

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop


@dataclass(slots=True)
class Job:
    """A run that has been launched.

    Once cancelled, it has the decision, and a time to give up waiting.
    """

    launch: Launch
    action: Action
    context: RunContext
    started: datetime
    future: Future[Outcome] | None = None
    cancel: Cancel | None = None
    give_up: Instant = Instant.max

    @property
    def run(self) -> Run:
        """Its record."""
        return self.launch.run

    @property
    def due(self) -> Due:
        """What its action is called with."""
        return Due(self.launch.dag, self.run.scheduled)

    def as_event(self) -> Running:
        """What a new machine is told of it."""
        return Running(self.run, self.launch.dag, self.launch.origin, external=False)


class Ended(NamedTuple):
    """A job, how it ended, and when."""

    job: Job
    outcome: Outcome
    time: datetime

    def as_event(self, tz: tzinfo | None) -> Finished:
        """What the machine is told of it."""
        finished = to_datetime(self.time, tz)
        started = to_datetime(self.job.started, tz)
        return Finished(
            self.job.run.id,
            finished,
            self.outcome.status,
            self.outcome.reason,
            started,
            self.outcome.handler,
        )


class Workers:
    """The live runs, by ID. How many there may be is the machine's business.

    The threads are daemons, unlike those of `ThreadPoolExecutor`, so that a hung action can't block
    exit. An action that can't be stopped is waited for as long as `grace`.
    """

    def __init__(
        self,
        action: Action,
        clock: Clock,
        executor: Executor | None,
        folders: RunFolders,
        fallback: tuple[str, ...] | None = None,
        grace: timedelta = timedelta(0),
        loop: "AbstractEventLoop | None" = None,
        max_log: int = USUAL_LIMIT,
        keeps_logs: bool = True,
    ) -> None:
        self.grace = grace
        self.wake = threading.Event()
        self.is_inline = executor is None and not is_real(clock)
        self.jobs: dict[str, Job] = {}
        self.has_keeper = False
        """Whether the scheduler keeps Dagu's queue going on this machine, so that no run need."""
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
        self._handlers: set[str] = set()  # the runs whose failure handlers are going
        self._stopping: dict[str, Job] = {}
        self._ended: deque[Ended] = deque()
        self._todo: SimpleQueue[Job | None] = SimpleQueue()
        self._idle: deque[None] = deque()  # an item for each thread that has nothing to do
        self._threads = 0

    def warm_up(self) -> None:
        """Have the first run of shell steps start as promptly as the later ones."""
        if self._uses_the_launcher():
            LAUNCHER.warm_up()

    def expect(self, names: Iterable[str]) -> None:
        """Get ready for runs of some DAGs that are about to be due."""
        if self._uses_the_launcher():
            LAUNCHER.expect(sum(1 for _ in names))

    def _uses_the_launcher(self) -> bool:
        return self._is_only_steps and not (self._executor or self.is_inline) and os.name == "posix"

    def why_unfit(self, dag: DagDefinition) -> str | None:
        """Why no run of a DAG can come to anything, if that can be told in advance.

        Another machine may have more.
        """
        if isinstance(self._action, Exec):
            return dag.details.handover.obstacle if dag.details.handover else None
        if self._action is not run_dag or self._cluster:
            return None
        return why_unfit(dag, self._fallback)

    def launch(self, launch: Launch) -> None:
        """Start a run."""
        job = Job(launch, self._action, self._context_for(launch), clock_time(self._clock))
        self.jobs[job.run.id] = job
        self._start(job)

    def run_failure_handler(self, late: LateHandler) -> None:
        """Run the failure handler that a run held back for a retry that did not come.

        It gets no record of its own.
        """
        if (
            not has_failure_handler(late.dag)
            or late.run.id in self._handlers
            or isinstance(self._action, Exec)
        ):
            return
        launch = Launch(late.run, late.dag, RunOrigin(late.params))
        context = replace(self._context_for(launch), is_only_steps=True, is_only_handler=True)
        self._handlers.add(launch.run.id)
        say(
            logging.INFO,
            f"{launch.run.dag}: running its failure handler, as there will be no retry",
        )
        self._start(Job(launch, run_dag, context, clock_time(self._clock)))

    def _context_for(self, launch: Launch) -> RunContext:
        return RunContext(
            launch.run.id,
            self._folders,
            keeps_logs=self._keeps_logs,
            trigger=launch.run.trigger,
            attempt=launch.run.attempt,
            params=launch.origin.params,
            will_retry=launch.will_retry,
            fallback=self._fallback,
            max_log=self._max_log,
            loop=self._loop,
            is_only_steps=self._is_only_steps,
            has_keeper=self.has_keeper and not self._cluster,
        )

    def _start(self, job: Job) -> None:
        try:
            self._dispatch(job)
        except Exception as error:
            self._end(job, Outcome("failed", f"it could not be launched: {describe_error(error)}"))

    def _dispatch(self, job: Job) -> None:
        if self.is_inline:
            self._end(job, perform(job.action, job.due, job.context))
        elif self._executor and not self._cluster:
            job.future = self._executor.submit(partial(perform, job.action, job.due), job.context)
            job.future.add_done_callback(partial(self._collect, job))
        else:
            self._find_thread()
            self._todo.put(job)

    def _find_thread(self) -> None:
        if self._idle:
            self._idle.pop()
        else:
            threading.Thread(target=self._work, name="cronfp-worker", daemon=True).start()
            self._threads += 1

    def _work(self) -> None:
        while job := self._todo.get():
            try:
                if self._cluster:
                    outcome = self._after_loss(
                        job, self._cluster.perform(job.action, job.due, job.context)
                    )
                else:
                    outcome = perform(job.action, job.due, job.context)
            except BaseException as error:  # nobody above this thread could handle it
                outcome = Outcome("failed", describe_error(error))
            self._idle.append(None)
            self._end(job, outcome)

    def _collect(self, job: Job, future: Future[Outcome]) -> None:
        try:
            self._end(job, future.result())
        except CancelledError:
            if job.context.is_overdue:
                self._end(job, NO_WORKER)
            else:
                self._end(job, Outcome("cancelled", "the executor cancelled it"))
        except BrokenExecutor as error:
            lost = Outcome("interrupted", describe_error(error))
            threading.Thread(
                target=lambda: self._end(job, self._after_loss(job, lost)), daemon=True
            ).start()
        except BaseException as error:
            self._end(job, Outcome("failed", describe_error(error)))

    def _after_loss(self, job: Job, outcome: Outcome) -> Outcome:
        """A run outlives the worker that started it.

        If it is on this machine, wait for it to end.
        """
        if outcome.status != "interrupted":
            return outcome
        live = LiveRun(job.context.live_folder)
        live.wait_for_all()
        return outcome if live.outcome().status == "interrupted" else live.outcome()

    def _end(self, job: Job, outcome: Outcome) -> None:
        """Report how a job ended, from any thread. Only its first report counts."""
        if job.context.is_only_handler:
            self._end_handler(job, outcome)
        else:
            self._ended.append(
                Ended(job, _as_cancelled(outcome, job.cancel), clock_time(self._clock))
            )
        if not self.wake.is_set():
            self.wake.set()

    def _end_handler(self, job: Job, outcome: Outcome) -> None:
        if outcome.status != "success":
            say(
                logging.ERROR,
                f"{job.run.dag}: its failure handler did not succeed: {outcome.reason}",
            )
        LiveRun(job.context.live_folder).mark_started()
        self._remove_files_unless_kept(job)
        self._handlers.discard(job.run.id)

    def has_news(self) -> bool:
        """Whether `ended` has anything to give."""
        return bool(self._ended)

    def ended(self) -> Iterator[Ended]:
        """The jobs that have ended since the last call."""
        for _ in range(len(self._ended)):
            each = self._ended.popleft()
            if self.jobs.pop(each.job.run.id, None):
                self._stopping.pop(each.job.run.id, None)
                yield each

    def clean_up(self, job: Job) -> None:
        """Remove what a run needed only until its end was on record."""
        may_have_files = job.context.outcomes or job.cancel or self._executor or self._is_only_steps
        if may_have_files:
            shutil.rmtree(self._folders.live / job.run.id, ignore_errors=True)
            self._remove_files_unless_kept(job)

    def _remove_files_unless_kept(self, job: Job) -> None:
        if not self._keeps_logs:
            for folder in (self._folders.logs, self._folders.work):
                shutil.rmtree(folder / job.run.id, ignore_errors=True)

    def is_busy(self) -> bool:
        """Whether anything that was launched has yet to be heard of."""
        return bool(self.jobs or self._handlers)

    def is_stopping_any(self) -> bool:
        """Whether some run has been cancelled, and has not ended."""
        return bool(self._stopping)

    def cannot_be_left(self) -> bool:
        """Whether some run has no supervisor to see it through, or is about to end."""
        if self._stopping or self._handlers:
            return True
        return not all(job.context.is_supervised for job in self.jobs.values())

    def leave_to_dagu(self) -> None:
        """Let go of the runs that wait in Dagu or have gone on there, if a later scheduler can
        record them.
        """
        if not (self._keeps_logs and self._is_only_steps) or self._executor:
            return
        for job in list(self.jobs.values()):
            if job.cancel is None and LiveRun(job.context.live_folder).is_detached():
                del self.jobs[job.run.id]
                say(
                    logging.INFO,
                    f"{job.run.dag}: leaving its run to Dagu, for the next scheduler to record",
                )

    def cancel(self, cancel: Cancel, at: Instant) -> None:
        """Stop a run's processes or its coroutine, if it is one of ours.

        Any other action has its grace to end.
        """
        job = self.jobs.get(cancel.id)
        if job is None:
            return
        is_timeout = cancel.status == "failed"
        if is_timeout and self._has_supervisor(job):
            self._time_out_unless_begun(job)
        else:
            self._stop(job, cancel, give_up=at + self.grace)

    def _time_out_unless_begun(self, job: Job) -> None:
        """A supervisor keeps the timeout itself, and so does Dagu.

        But a run that waits in an executor has neither.
        """
        job.context.note_timeout()
        if job.future:
            job.future.cancel()

    def cancel_all(self, reason: str) -> None:
        """Stop every run, and give none any more time."""
        for job in self.jobs.values():
            self._stop(job, Cancel(job.run.id, job.run.dag, reason), give_up=Instant.min)

    def _has_supervisor(self, job: Job) -> bool:
        return self._is_only_steps or job.context.is_supervised

    def _stop(self, job: Job, cancel: Cancel, give_up: Instant) -> None:
        if job.cancel is None or job.cancel.status == "failed":
            job.cancel = cancel
            say(logging.INFO, f"{cancel.name}: cancelling, as {cancel.reason}")
        job.give_up = min(give_up, job.give_up)
        self._stopping[job.run.id] = job
        job.context.cancel(cancel.reason, elsewhere=self._executor is not None)
        if job.future:
            job.future.cancel()

    def abandon_overdue(self, at: Instant) -> None:
        """Stop waiting for cancelled Python actions that are out of time.

        Processes get killed instead.
        """
        for job in self._stopping.values():
            if at >= job.give_up and not self._has_supervisor(job):
                self._abandon(job)

    def abandon_all(self) -> None:
        """Stop waiting for any run that has been cancelled."""
        for job in self._stopping.values():
            self._abandon(job)
        self._handlers.clear()

    def _abandon(self, job: Job) -> None:
        assert job.cancel
        self._end(
            job, Outcome("interrupted", f"abandoned after the grace period: {job.cancel.reason}")
        )

    def close(self) -> None:
        """Let the threads end."""
        for _ in range(self._threads):
            self._todo.put(None)
        if self._cluster:
            self._cluster.close()


def _as_cancelled(outcome: Outcome, cancel: Cancel | None) -> Outcome:
    """How a run has ended, in view of any request to end it.

    Steps that had ended by themselves keep their outcome.
    """
    if cancel is None:
        return outcome
    # A Python action can't be stopped.
    ran_on = not outcome.steps and outcome.status != "interrupted"
    if ran_on or outcome.status == "cancelled" or cancel.status == "failed":
        return outcome._replace(status=cancel.status, reason=cancel.reason)
    return outcome
