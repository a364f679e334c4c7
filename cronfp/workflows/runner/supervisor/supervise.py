"""The supervisor: the process that runs one workflow's steps and handlers."""

import asyncio
import os
import shutil
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from datetime import UTC
from typing import Literal

from cronfp.core.errors import CronError
from cronfp.core.secrets import redact, secrets_in
from cronfp.core.times.instants import utc_stamp
from cronfp.infra.clock import now
from cronfp.workflows.runner.context import make_run_folder
from cronfp.workflows.runner.live import LiveRun
from cronfp.workflows.runner.request import LOGS_PER_PART, SupervisorRequest
from cronfp.workflows.runner.resuming import ProgressFile, progress_folder
from cronfp.workflows.runner.scope import check_dotenv_files, dag_scope, resolve_path, secrets_of
from cronfp.workflows.runner.supervisor.cancelling import Cancellation
from cronfp.workflows.runner.supervisor.dagu_run import DaguRunWatcher
from cronfp.workflows.runner.supervisor.output import Pipes
from cronfp.workflows.runner.supervisor.processes import Processes
from cronfp.workflows.runner.supervisor.step import Halt, RunResources, run_step
from cronfp.workflows.steps.environment import check_variable, with_context
from cronfp.workflows.steps.log_limit import LogBudget
from cronfp.workflows.steps.progress import (
    Ending,
    Outcome,
    StepResult,
    ancestors,
    ending_of,
    failure_of,
    kept_result,
    next_steps,
    outputs,
)
from cronfp.workflows.steps.variables import Scope
from cronfp.workflows.steps.workflow import Handler, Step

_LEAST_HANDLER_TIME = 5
_DAGU_STATUS: dict[Ending, str] = {
    "success": "succeeded",
    "partial": "partially_succeeded",
    "failed": "failed",
    "cancelled": "aborted",
    "skipped": "aborted",
}
_HANDLER_FOR: dict[str, Handler] = {
    "succeeded": "success",
    "partially_succeeded": "success",
    "failed": "failure",
    "aborted": "abort",
}


async def supervise(
    request: SupervisorRequest, control: int, report: Callable[[Outcome], object]
) -> None:
    """Execute a run and report its outcome.

    A byte on `control`, or a signal, cancels the run. After reporting, it keeps logging for any
    processes that the steps left in the background.
    """
    pipes = Pipes()
    resources = RunResources(
        request, Processes(), pipes, LogBudget(request.max_log), request.work, request.work
    )
    try:
        outcome = await _run(resources, control)
    except Exception as error:
        outcome = Outcome("failed", f"its supervisor failed: {error!r}")
    report(_with_masked_reasons(outcome, resources.secrets))
    await pipes.wait_for_all()


def _with_masked_reasons(outcome: Outcome, secrets: Collection[str]) -> Outcome:
    steps = (
        step._replace(reason=step.reason and redact(step.reason, secrets)) for step in outcome.steps
    )
    return outcome._replace(
        reason=outcome.reason and redact(outcome.reason, secrets), steps=tuple(steps)
    )


async def _run(resources: RunResources, control: int) -> Outcome:
    request = resources.request
    resources.secrets |= secrets_in(request.host) | request.secrets
    if request.is_only_handler:
        # So that its logs come after those of the run's steps.
        resources.steps_started = LOGS_PER_PART - 2
        resources.log("run will not be retried")
    else:
        resources.log(f"run {request.context['context.run.id']} started")
    if request.delegated:
        outcome = await DaguRunWatcher(request.delegated, resources, control).run()
    else:
        outcome = await _run_workflow(resources, control)
    if not request.is_only_handler:
        resources.log(": ".join(filter(None, (f"run ended: {outcome.status}", outcome.reason))))
    with suppress(OSError):
        _tidy(resources)
    return outcome


async def _run_workflow(resources: RunResources, control: int) -> Outcome:
    request = resources.request
    progress = ProgressFile(
        request.work.parent, request.work.name, request.part, request.workflow.steps
    )
    run = _Run(resources, control, progress)
    try:
        if not progress.resume(request.earlier):
            resources.log("its steps have changed since the earlier attempt, so they all run")
    except CronError as error:
        if not request.is_only_handler:  # the handler should run even without the scratch folder
            return Outcome("failed", error.summary)
    resources.scratch = resources.cwd = progress.scratch
    try:
        scope = _prepare(resources)
    except (OSError, CronError) as error:
        return Outcome("failed", f"cannot prepare the run: {error}")
    if request.is_only_handler:
        return await run.run_failure_handler(scope)
    outcome = await run.run(scope)
    if outcome.status == "success" and request.is_whole_run:
        shutil.rmtree(progress_folder(request.work.parent, request.work.name), ignore_errors=True)
    return outcome


def _prepare(resources: RunResources) -> Scope:
    """Create the run's folders, and work out its variables."""
    request = resources.request
    workflow = resources.request.workflow
    make_run_folder(resources.scratch)
    context = {
        **request.context,
        "context.attempt.started_at": utc_stamp(now(UTC)),
        "context.paths.log_file": str(request.logs / "run.log"),
        "context.paths.work_dir": str(resources.scratch),
    }
    if workflow.has_artifacts:
        (request.logs / "artifacts").mkdir(parents=True, exist_ok=True)
        context["context.paths.artifacts_dir"] = str(request.logs / "artifacts")
    check_dotenv_files(workflow, request.host, request.home, context, request.params)
    scope = dag_scope(workflow, request.host, request.home, context, request.params)
    resources.secrets |= secrets_of(workflow, scope)
    scope = scope.plus({"CRONFP_SCHEDULED": request.scheduled})
    for name in scope.own:
        check_variable(name, scope.env[name])
    if workflow.working_dir:
        resources.cwd = resolve_path(workflow.working_dir, scope.over(request.host), request.home)
    return scope


def _tidy(resources: RunResources) -> None:
    """Delete empty logs and scratch folders, unless a background process may write there."""
    request = resources.request
    if not resources.processes.reap():
        for log in resources.logs:
            with suppress(OSError):
                if not log.stat().st_size:
                    log.unlink()
        with suppress(OSError):
            resources.scratch.rmdir()
    if resources.scratch.exists():
        (request.logs / "work").symlink_to(os.path.relpath(resources.scratch, request.logs))


class _Run:
    def __init__(self, resources: RunResources, control: int, progress: ProgressFile) -> None:
        self.resources = resources
        self._progress = progress
        self.workflow = resources.request.workflow
        self.handlers = dict(self.workflow.handlers)
        self.results: list[StepResult] = []
        self.cancelled: str | None = None
        self._reached_steps = False
        self._loop = asyncio.get_running_loop()
        # Setting this stops the steps that are running.
        self._halt: asyncio.Future[Halt] = self._loop.create_future()
        self._cancellation = Cancellation(LiveRun(resources.request.live), control, self._cancel)

    def _cancel(self, reason: str) -> None:
        self.cancelled = reason
        _set(self._halt, Halt("cancelled", "the run was cancelled", self.workflow.clean_up_time))

    def _limit(self, seconds: float | None, grace: float) -> None:
        if seconds:
            self._loop.call_later(
                seconds, _set, self._halt, Halt("failed", "it timed out", grace, timed_out=True)
            )

    async def run(self, scope: Scope) -> Outcome:
        """Run the preconditions, `init`, the steps, and then the closing handlers."""
        self._limit(self.resources.request.timeout, self.workflow.clean_up_time)
        status, reason, scope = await self._main_part(scope)
        dagu_status = _DAGU_STATUS[status] if self._reached_steps else "aborted"
        await self._stop_background_processes()
        closing: list[Handler] = [_HANDLER_FOR[dagu_status], "exit"]
        handler: Literal["ran", "held"] | None = None
        if dagu_status == "failed" and "failure" in self.handlers:
            handler = "held" if self.resources.request.will_retry else "ran"
        if handler == "held":
            closing.remove("failure")
        for name in closing:
            result = await self._closing_handler(
                name, with_context(scope, {"context.run.status": dagu_status})
            )
            if result and result.status == "cancelled":
                status = "cancelled"
                reason = self.cancelled
            elif result and result.status == "failed" and status not in ("failed", "cancelled"):
                status = dagu_status = "failed"
                reason = failure_of(result)
        await self._stop_background_processes()
        if status != "success":
            self._save_progress({})  # a handler may have changed the scratch folder
        return Outcome(status, reason, tuple(self.results), handler=handler)

    async def run_failure_handler(self, scope: Scope) -> Outcome:
        """Run only the failure handler, which was held back for a retry that never came."""
        results = self._progress.progress.results
        scope = scope.plus(outputs(self.workflow.steps, results, sorted(results)))
        await self._closing_handler(
            "failure", with_context(scope, {"context.run.status": "failed"})
        )
        await self._stop_background_processes()
        return Outcome(*ending_of(self.results), tuple(self.results))

    async def _main_part(self, scope: Scope) -> tuple[Ending, str | None, Scope]:
        """Run everything before the closing handlers.

        Return the status, the reason and their scope.
        """
        status: Ending = "success"
        reason = None
        if self.workflow.preconditions:
            gate = Step("preconditions", preconditions=self.workflow.preconditions)
        else:
            gate = None
        for step in filter(None, (gate, self.handlers.get("init"))):
            result = await self._alone(step, with_context(scope, {"context.run.status": "running"}))
            if result.status == "failed":
                status = "failed"
                reason = failure_of(result)
            elif result.status == "skipped" and step is gate:
                status = "skipped"
                reason = result.reason
            if status != "success":
                break
        else:
            self._reached_steps = True
            results = await self._steps(scope)
            self.results += (results[index] for index in sorted(results))
            status, reason = ending_of(results.values())
            scope = scope.plus(outputs(self.workflow.steps, results, sorted(results)))
        if any(result.status == "cancelled" for result in self.results):
            return "cancelled", self.cancelled, scope
        return status, reason, scope

    async def _alone(self, step: Step, scope: Scope) -> StepResult:
        self.results.append(await run_step(step, scope, self.resources, self._halt))
        return self.results[-1]

    async def _closing_handler(self, name: Handler, scope: Scope) -> StepResult | None:
        """Run a closing handler.

        The run's timeout doesn't apply, but after a cancellation a short one does.
        """
        step = self.handlers.get(name)
        if step is None:
            return None
        self._halt = self._loop.create_future()
        if self.cancelled:
            self._limit(max(self.workflow.clean_up_time, _LEAST_HANDLER_TIME), grace=0)
        return await self._alone(step, scope)

    async def _stop_background_processes(self) -> None:
        """After a stop or a timeout, also stop what earlier steps left in the background."""
        if self.cancelled or any(result.timed_out for result in self.results):
            await self.resources.processes.stop_all(self.workflow.clean_up_time)

    async def _steps(self, scope: Scope) -> dict[int, StepResult]:
        """Start each step as soon as it is ready, unless an earlier attempt has finished it."""
        steps = self.workflow.steps
        earlier = self._progress.progress.results
        results: dict[int, StepResult] = {}
        running: dict[asyncio.Task[StepResult], int] = {}
        self._save_progress({})
        while len(results) < len(steps):
            ready, without_running = next_steps(self.workflow, results, set(running.values()))
            for index in ready:
                if kept := kept_result(steps, index, earlier):
                    self.resources.log(f"{kept.name}: {kept.reason}")
                    without_running[index] = kept
                else:
                    within = scope.plus(outputs(steps, results, ancestors(steps, index)))
                    step = run_step(steps[index], within, self.resources, self._halt)
                    running[asyncio.create_task(step)] = index
            results |= without_running
            if not without_running:
                done, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                ended = {running.pop(task): task.result() for task in done}
                results |= ended
                self._save_progress(ended)
        return results

    def _save_progress(self, results: Mapping[int, StepResult]) -> None:
        """Save some results for a retry, unless any retry would run the only step again."""
        is_one_step = len(self.workflow.steps) == 1 and not self.handlers
        if not (is_one_step and self.resources.request.is_whole_run):
            self._progress.save(results)


def _set(halt: asyncio.Future[Halt], how: Halt) -> None:
    if not halt.done():
        halt.set_result(how)
