"""Running a DAG: its steps as their dependencies allow, between its handlers."""

import os
import signal
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from cronfp.core.dags.definition import DagDefinition, Due
from cronfp.core.errors import CronError
from cronfp.core.formats.dotenv import read_dotenv
from cronfp.core.steps.exec_template import fill_template
from cronfp.core.steps.progress import (
    TIMED_OUT,
    Outcome,
    StepResult,
    ancestors,
    closing_handler,
    first_failure,
    next_steps,
)
from cronfp.core.steps.variables import run_scope
from cronfp.core.steps.workflow import Step, Workflow
from cronfp.infra.loaders.dagu import load_dags
from cronfp.infra.loaders.files import read_text
from cronfp.infra.runner.context import CURRENT, RunContext
from cronfp.infra.runner.processes import stop_groups
from cronfp.infra.runner.step import Setting, placed, run_step

_LEAST_HANDLER_TIME = 5
_DAGU_STATUS = {"success": "succeeded", "failure": "failed", "abort": "aborted"}


def run_dag(due: Due) -> None:
    """Run a DAG's shell steps, and raise a `CronError` if the run fails.

    Args:
        due: The DAG, as `load_dags` gives it, and the time that it is due.

    >>> from cronfp import now
    >>> file = folder / "check.yaml"
    >>> _ = file.write_text("steps: [echo fine, exit 3]")
    >>> run_dag(Due(load_dags(file)[0], now()))
    Traceback (most recent call last):
    cronfp.core.errors.CronError: step 'cmd_2' failed: exit code 3
    """
    dag = due.dag
    if dag.workflow is None and dag.unsupported is None and dag.path is not None:
        dag = load_dags(dag.path)[0]
    if dag.unsupported:
        raise CronError(not_runnable(dag))
    if dag.workflow is None:
        raise CronError(f"{dag.name} has no steps", remedy="load it from a file, or pass an action")
    _perform(dag, dag.workflow, _context())


def not_runnable(dag: DagDefinition) -> str:
    """Why the embedded runner refuses a DAG, and the way out."""
    return f"not runnable here: {dag.unsupported}; hand it to Dagu with --exec 'dagu start {{path}}'"


@dataclass(frozen=True)
class Exec:
    """An action that runs one command, from the arguments of an `--exec` template. No shell sees them."""

    words: tuple[str, ...]

    def __call__(self, due: Due) -> None:
        context, (dag, when) = _context(), due
        argv = fill_template(self.words, path=str(dag.path), name=dag.name, time=when.isoformat(), run_id=context.id)
        _perform(
            dag,
            Workflow((Step("exec", argv=argv),), dotenv=(), passthrough=None, clean_up_time=10),
            context,
            Path.cwd(),
        )


def _context() -> RunContext:
    """The context of the run that this thread is performing, or a new one outside any."""
    return CURRENT.get() or RunContext(uuid4().hex)


def _perform(dag: DagDefinition, workflow: Workflow, context: RunContext, cwd: Path | None = None) -> None:
    with ExitStack() as stack:
        context.has_processes = True
        stack.callback(setattr, context, "has_processes", False)
        folder = context.folder or Path(stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)))
        try:
            setting = _prepare(dag, workflow, context, folder, cwd)
        except OSError as error:
            raise CronError(f"cannot prepare the run: {error}") from None
        context.outcome = outcome = _run(setting)
    if outcome.status in ("failed", "cancelled"):
        raise CronError(outcome.reason or outcome.status)


def _prepare(dag: DagDefinition, workflow: Workflow, context: RunContext, folder: Path, cwd: Path | None) -> Setting:
    """Make the run's folders and work out its variables."""
    work, home = folder / "work", dag.path.parent if dag.path else Path.cwd()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    work.mkdir(exist_ok=True)
    (folder / "run.log").touch()
    variables = {
        "DAG_NAME": dag.name,
        "DAG_RUN_ID": context.id,
        "DAG_RUN_LOG_FILE": str(folder / "run.log"),
        "DAG_RUN_WORK_DIR": str(work),
    }
    scope = run_scope(workflow, os.environ, variables)
    cwd = cwd or (placed(workflow.working_dir, scope, home) if workflow.working_dir else work)
    for name in workflow.dotenv:
        for file in [file for base in (cwd, home) if (file := placed(name, scope, base)).is_file()][:1]:
            scope = scope.plus(read_dotenv(read_text(file), scope))
    return Setting(workflow, context, folder, cwd, scope, time.monotonic() + (workflow.timeout or float("inf")))


def _run(setting: Setting) -> Outcome:
    """Preconditions, `init`, the steps, one of `success`, `failure` and `abort`, and then `exit`."""
    workflow, handlers, numbers = setting.workflow, dict(setting.workflow.handlers), count(1)
    results: list[StepResult] = []

    def take(step: Step | None, within: Setting) -> str:
        results.extend(_steps(workflow._replace(steps=(step,)), within, numbers) if step else ())
        return results[-1].status if step else "success"

    gate = Step("preconditions", preconditions=workflow.preconditions) if workflow.preconditions else None
    if take(gate, setting) != "success" or take(handlers.get("init"), setting) not in ("success", "skipped"):
        event = "abort"
    else:
        own = _steps(workflow, setting, numbers)
        results += own
        event = closing_handler(own)
        setting = replace(setting, scope=setting.scope.plus(_outputs(workflow, dict(enumerate(own)))))

    cancelled = any(result.status == "cancelled" for result in results)
    _stop_strays(setting, results)
    event = "abort" if cancelled else event
    closing = replace(setting, scope=setting.scope.plus({"DAG_RUN_STATUS": _DAGU_STATUS[event]}))
    for name in (event, "exit"):
        # Handlers outlast the run's timeout, and a cancelled run's get a short time of their own.
        cancelled = cancelled or setting.is_cancelled()
        limit = time.monotonic() + max(workflow.clean_up_time, _LEAST_HANDLER_TIME) if cancelled else float("inf")
        take(handlers.get(name), replace(closing, deadline=limit, cancellable=not cancelled))
    _stop_strays(setting, results)

    if any(result.status == "cancelled" for result in results):
        return Outcome("cancelled", "the run was cancelled", tuple(results))
    if reason := first_failure(results):
        return Outcome("failed", reason, tuple(results))
    if gate and results[0].status == "skipped":
        return Outcome("skipped", results[0].reason, tuple(results))
    return Outcome("success", None, tuple(results))


def _stop_strays(setting: Setting, results: list[StepResult]) -> None:
    """A stop or a timeout also ends what earlier steps left running in the background."""
    if setting.is_cancelled() or any(result.exit_code == TIMED_OUT for result in results):
        stop_groups(setting.strays, signal.SIGTERM, setting.workflow.clean_up_time)
        setting.strays.clear()


def _outputs(workflow: Workflow, results: dict[int, StepResult]) -> dict[str, str]:
    named = ((workflow.steps[index].output, results[index].output) for index in sorted(results))
    return {name: value for name, value in named if name and value is not None}


def _steps(workflow: Workflow, setting: Setting, numbers: Iterator[int]) -> list[StepResult]:
    """Run each step on a thread of its own as soon as it is ready."""
    results: dict[int, StepResult] = {}
    running: dict[Future[StepResult], int] = {}
    with ThreadPoolExecutor(len(workflow.steps) or 1) as threads:
        try:
            while len(results) < len(workflow.steps):
                ready, blocked = next_steps(workflow, results, set(running.values()))
                results |= blocked
                for index in ready:
                    outputs = _outputs(
                        workflow, {before: results[before] for before in ancestors(workflow.steps, index)}
                    )
                    within = replace(setting, scope=setting.scope.plus(outputs))
                    running[threads.submit(run_step, workflow.steps[index], next(numbers), within)] = index
                for future in () if blocked else wait(running, return_when=FIRST_COMPLETED).done:
                    results[running.pop(future)] = future.result()
        except BaseException:  # such as Ctrl-C in a notebook: leave no process behind
            setting.context.cancel()
            raise
    return [results[index] for index in sorted(results)]
