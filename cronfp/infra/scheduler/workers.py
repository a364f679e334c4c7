"""Performing runs: inline, on threads of our own, or on an `Executor`."""

import shutil
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory

from cronfp.core.dags.definition import Due
from cronfp.core.errors import CronError
from cronfp.core.scheduling.records import Run
from cronfp.core.steps.progress import Ending, Outcome
from cronfp.core.times.instants import Instant
from cronfp.infra.clock import Clock, clock_time, is_real
from cronfp.infra.runner.context import CURRENT, RunContext
from cronfp.infra.runner.run import Exec, run_dag
from cronfp.infra.scheduler import dask

Action = Callable[[Due], object]


def perform(action: Action, due: Due, context: RunContext) -> Outcome:
    """Call an action, and say how it went."""
    token = CURRENT.set(context)
    try:
        action(due)
    except (Exception, SystemExit) as error:
        status: Ending = "cancelled" if context.outcome.status == "cancelled" else "failed"
        return Outcome(status, _describe(error), context.outcome.steps)
    finally:
        CURRENT.reset(token)
    return context.outcome if context.outcome.status != "failed" else Outcome(steps=context.outcome.steps)


def _describe(error: BaseException) -> str:
    return error.summary if isinstance(error, CronError) else f"{type(error).__name__}: {error}"[:1000]


@dataclass(slots=True)
class Job:
    """A run that has been launched. Once cancelled, it has the reason, and a time to give up waiting."""

    run: Run
    due: Due
    context: RunContext
    started: datetime
    future: Future[Outcome] | None = None
    cancelled: str | None = None
    give_up: Instant | None = None


class Workers:
    """The live runs, one for each DAG at most. How many there may be is the policy's business.

    The threads are daemons, unlike those of `ThreadPoolExecutor`, so that a hung action can't block exit.
    """

    def __init__(self, action: Action, clock: Clock, executor: Executor | None, logs: Path | None) -> None:
        self.action, self._clock, self._executor, self._logs = action, clock, executor, logs
        self._scratch = None
        if executor and not logs:  # a run in another process hears of a stop through its folder
            self._scratch = TemporaryDirectory(ignore_cleanup_errors=True)
            self._logs = Path(self._scratch.name)
        self.wake = threading.Event()
        self.inline = executor is None and not is_real(clock)
        self.jobs: dict[str, Job] = {}
        self.stopping: dict[str, Job] = {}
        self._dask = dask.dask_client(executor)
        self._ended: deque[tuple[Job, Outcome, datetime]] = deque()
        self._todo: SimpleQueue[Job | None] = SimpleQueue()
        self._idle: deque[None] = deque()
        self._threads = 0

    def launch(self, run: Run, due: Due, instead: Outcome | None = None) -> None:
        """Start a run or, with `instead`, end it so at once."""
        job = self.jobs[run.dag] = Job(run, due, RunContext(run.id, self._logs), clock_time(self._clock))
        try:
            if instead or self.inline:
                self.end(job, instead or perform(self.action, due, job.context))
            elif self._executor:
                task = partial(perform, self.action, due)
                job.future = self._executor.submit(
                    partial(dask.at_most_once, task) if self._dask else task, job.context
                )
                job.future.add_done_callback(partial(self._collect, job))
            else:
                self._find_thread()
                self._todo.put(job)
        except Exception as error:
            self.end(job, Outcome("failed", f"it could not be launched: {_describe(error)}"))

    def _find_thread(self) -> None:
        if self._idle:
            self._idle.pop()
        else:
            threading.Thread(target=self._work, name="cronfp-worker", daemon=True).start()
            self._threads += 1

    def _work(self) -> None:
        while job := self._todo.get():
            try:
                outcome = perform(self.action, job.due, job.context)
            except BaseException as error:  # nobody above this thread could handle it
                outcome = Outcome("failed", _describe(error))
            self._idle.append(None)
            self.end(job, outcome)

    def _collect(self, job: Job, future: Future[Outcome]) -> None:
        try:
            outcome = future.result()
        except CancelledError:
            outcome = Outcome("cancelled", "the executor cancelled it")
        except BaseException as error:
            lost = isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker"
            outcome = Outcome("interrupted" if lost else "failed", _describe(error))
        self.end(job, outcome)
        if self._dask and job.give_up is None:  # this is Dask's own thread, which must not wait on the cluster
            threading.Thread(target=dask.forget, args=(self._dask, job.context), daemon=True).start()

    def end(self, job: Job, outcome: Outcome) -> None:
        """Report how a job ended, from any thread. Only its first report counts."""
        unstoppable = not outcome.steps and outcome.status != "interrupted"  # a Python action that ran on
        if job.cancelled and (outcome.status == "cancelled" or unstoppable):
            outcome = outcome._replace(status="cancelled", reason=job.cancelled)
        self._ended.append((job, outcome, clock_time(self._clock)))
        if not self.wake.is_set():
            self.wake.set()

    def has_news(self) -> bool:
        """Whether `ended` has anything to give."""
        return bool(self._ended)

    def ended(self) -> Iterator[tuple[Job, Outcome, datetime]]:
        """The jobs that have ended since the last call, with how and when."""
        for _ in range(len(self._ended)):
            job, outcome, time = self._ended.popleft()
            if self.jobs.get(job.run.dag) is job:
                del self.jobs[job.run.dag]
                self.stopping.pop(job.run.dag, None)
                if self._scratch:
                    shutil.rmtree(Path(self._scratch.name, job.context.id), ignore_errors=True)
                yield job, outcome, time

    def cancel(self, job: Job, reason: str, give_up: Instant) -> None:
        """Stop a job's processes. A Python action can't be stopped: it has until `give_up` to end."""
        job.cancelled, job.give_up = job.cancelled or reason, min(give_up, job.give_up or give_up)
        self.stopping[job.run.dag] = job
        job.context.cancel(elsewhere=job.future is not None)
        if self._dask:
            threading.Thread(target=dask.cancel_remotely, args=(self._dask, job.context), daemon=True).start()
        elif job.future:
            job.future.cancel()

    def abandon_overdue(self, at: Instant, all_kinds: bool = False) -> None:
        """Stop waiting for cancelled Python actions that are out of time. Processes get killed instead."""
        runs_processes = self.action is run_dag or isinstance(self.action, Exec)
        for job in self.stopping.values():
            overdue = job.give_up is not None and at >= job.give_up
            if all_kinds or (overdue and not (runs_processes or job.context.has_processes)):
                self.end(job, Outcome("interrupted", f"abandoned after the grace period: {job.cancelled}"))

    def close(self) -> None:
        """Let the threads end."""
        for _ in range(self._threads):
            self._todo.put(None)
        if self._scratch:
            self._scratch.cleanup()
