"""`run_dag` and `Exec`, the actions that run a DAG in a supervisor and wait for it to end."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from cronfp.core.dags.definition import DagDefinition, Due
from cronfp.core.errors import CronError, did_you_mean, quote
from cronfp.core.times.instants import utc_stamp
from cronfp.workflows.dagu.command import fallback_for
from cronfp.workflows.dagu.queue_supervisor import QueueSupervisor
from cronfp.workflows.dagu.validate import calls_dagu, validated
from cronfp.workflows.formats.definitions import workflow_of
from cronfp.workflows.host import host_environment
from cronfp.workflows.loaders.dagu import is_dag_file, load_dags
from cronfp.workflows.runner.context import CURRENT, RunContext, RunFolders
from cronfp.workflows.runner.delegation import DAGU_TRIGGERS, delegate
from cronfp.workflows.runner.live import LiveRun
from cronfp.workflows.runner.request import DelegatedRun, SupervisorRequest
from cronfp.workflows.runner.scope import (
    check_dotenv_files,
    secrets_of_delegated,
    workflow_to_check,
)
from cronfp.workflows.runner.spawn import LAUNCHER
from cronfp.workflows.steps.workflow import Pairs, Workflow

NOT_RUNNABLE_REMEDY = "put dagu on PATH, or name a command with --fallback or --exec"


def run_dag(due: Due) -> None:
    """Run a DAG's shell steps in a separate process, and wait for them.

    A DAG that needs more than shell steps goes to `dagu start`, if Dagu is on `PATH`.

    Args:
        due: The DAG, as `load_dags` gives it, and the time that it is due.

    Raises:
        CronError: The DAG is invalid or can't run here, or its steps failed or were cancelled.

    >>> from cronfp import now
    >>> file = folder / "check.yaml"
    >>> _ = file.write_text("steps: [echo fine, exit 3]")
    >>> run_dag(Due(load_dags(file)[0], now()))
    Traceback (most recent call last):
    cronfp.core.errors.CronError: step 'cmd_2' failed: exit code 3
    """
    dag = _with_steps(due.dag)
    with _context() as context:
        # If it is only unsupported, `dagu start` will say what `validate` would.
        if dag.invalid or dag.workflow:
            dag = validated(dag, context.fallback)
        if dag.invalid:
            raise CronError(f"{dag.name} is invalid: {dag.invalid}")
        if workflow := workflow_of(dag):
            timeout = dag.timeout.total_seconds() if dag.timeout else None
            _supervise(Due(dag, due.time), workflow, context, context.params, timeout)
        elif (
            dag.path and is_dag_file(dag.path.name) and (template := fallback_for(context.fallback))
        ):
            _check_dotenv_files(Due(dag, due.time), context)
            _supervise(due, delegate(template, Due(dag, due.time), context), context)
        else:
            raise CronError(not_runnable(dag))


def _with_steps(dag: DagDefinition) -> DagDefinition:
    """Load the steps of a DAG that was defined in code with only a path."""
    if dag.workflow or dag.unsupported or dag.invalid:
        return dag
    if dag.path is None:
        raise CronError(f"{dag.name} has no steps", remedy="load it from a file, or pass an action")
    errors: list[CronError] = []
    found = {each.name: each for each in load_dags(dag.path, on_error=errors.append)}
    if dag.name in found or (found and not dag.path.is_dir()):
        loaded = found.get(dag.name) or found.popitem()[1]
        return replace(loaded, timeout=dag.timeout or loaded.timeout)
    if errors:
        raise errors[0]
    remedy = did_you_mean(dag.name, list(found))
    raise CronError(f"there is no DAG {quote(dag.name)}", path=dag.path, remedy=remedy)


def not_runnable(dag: DagDefinition) -> str:
    """Say why a DAG's steps can't run here, and what to do about it."""
    return f"not runnable here: {dag.unsupported}; {NOT_RUNNABLE_REMEDY}"


@dataclass(frozen=True)
class Exec:
    """An action that runs the command of an `--exec` template, without a shell."""

    words: tuple[str, ...]

    def __call__(self, due: Due) -> None:
        with _context() as context:
            if calls_dagu(self.words):
                _check_dotenv_files(due, context)
            _supervise(due, delegate(self.words, due, context), context)


def is_only_steps(action: object) -> bool:
    """Return whether an action does all its work in a supervisor."""
    return action is run_dag or isinstance(action, Exec)


@contextmanager
def _context() -> Iterator[RunContext]:
    """Provide the current run's context, or a new one. It gets temporary folders if it has none."""
    context = CURRENT.get() or RunContext(uuid4().hex)
    if context.folders:
        yield context
        return
    with TemporaryDirectory(prefix="cronfp-", ignore_cleanup_errors=True) as scratch:
        context.folders = RunFolders.beside(Path(scratch, "run"))
        try:
            yield context
        finally:
            context.folders = None


def _check_dotenv_files(due: Due, context: RunContext) -> None:
    """Stop a delegated run whose `dotenv` files are all missing. Dagu would run it without them."""
    workflow = workflow_to_check(due.dag)
    if workflow and due.dag.path:
        # The params are for Dagu to validate.
        lenient = workflow._replace(required=(), params=(*workflow.params, *context.params))
        bindings = _bindings(due, context)
        check_dotenv_files(lenient, host_environment(), due.dag.path.parent, bindings)


def _supervise(
    due: Due,
    work: Workflow | DelegatedRun,
    context: RunContext,
    params: Pairs = (),
    timeout: float | None = None,
) -> None:
    assert context.folders
    live = LiveRun(context.live_folder)
    delegated = work if isinstance(work, DelegatedRun) else None
    is_own = work is due.dag.workflow
    secrets = set() if is_own else secrets_of_delegated(due.dag, _bindings(due, context))
    request = SupervisorRequest(
        work if isinstance(work, Workflow) else Workflow(()),
        delegated,
        _bindings(due, context),
        params,
        host_environment(),
        due.time.replace(microsecond=0).isoformat(),
        due.dag.path.absolute().parent if due.dag.path else Path.cwd(),
        context.folders.logs / context.id,
        context.folders.work / context.id,
        live.folder,
        timeout,
        context.will_retry,
        context.keeps_logs,
        context.is_only_steps,
        context.is_only_handler,
        context.earlier,
        context.max_log,
        frozenset(secrets),
    )
    try:
        with LAUNCHER.start(request) as outcome_file, _supervise_dagu_queue(delegated, context):
            context.is_supervised = True
            if context.cancelled:
                live.request_stop(context.cancelled)
            outcome = live.wait(outcome_file)
    except OSError as error:
        raise CronError(f"cannot start the run: {error}") from None
    except BaseException:  # such as Ctrl-C in a notebook: leave no process behind
        live.request_stop("its caller was interrupted")
        live.wait_for_all()
        raise
    finally:
        context.is_supervised = False
    context.outcomes.append(outcome)
    if outcome.status not in ("success", "skipped"):
        raise CronError(outcome.reason or outcome.status)


def _supervise_dagu_queue(
    delegated: DelegatedRun | None, context: RunContext
) -> AbstractContextManager[object]:
    """Have Dagu's queue processed during a run, if no scheduler does. The run may wait there."""
    if delegated is None or context.has_queue_supervisor:
        return nullcontext()
    assert context.folders
    live = LiveRun(context.live_folder)
    return closing(
        QueueSupervisor(
            lambda: delegated.dagu if live.is_detached() else None,
            context.folders.live,
            gives_way=True,
        )
    )


def _bindings(due: Due, context: RunContext) -> dict[str, str]:
    return {
        "context.dag.name": due.dag.name,
        "context.run.id": context.id,
        "context.run.scheduled_at": utc_stamp(due.time),
        "context.attempt.id": str(context.attempt),
        "context.trigger.type": DAGU_TRIGGERS[context.trigger],
    }
