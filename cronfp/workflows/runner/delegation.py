"""Handing a DAG to another program, which is usually Dagu."""

from pathlib import Path

from cronfp.core.dags.definition import Due
from cronfp.core.dags.file_details import Delegation
from cronfp.core.errors import CronError, quote
from cronfp.core.records import Trigger, attempt_id
from cronfp.core.times.instants import utc_stamp
from cronfp.workflows.dagu.command import Dagu, dagu_of
from cronfp.workflows.dagu.runs import file_as_it_ran, folder_of_run, run_in
from cronfp.workflows.formats.dagu.status import DaguRun
from cronfp.workflows.runner.context import RunContext
from cronfp.workflows.runner.request import DelegatedRun
from cronfp.workflows.steps.dagu_template import DaguTemplate, dagu_template
from cronfp.workflows.steps.exec_template import fill_template
from cronfp.workflows.steps.workflow import Step, Workflow

DAGU_TRIGGERS: dict[Trigger, str] = {
    "schedule": "scheduler",
    "restart": "scheduler",
    "manual": "manual",
    "retry": "retry",
    "backfill": "catchup",
}
_CLEAN_UP_TIME = 10


def delegate(words: tuple[str, ...], due: Due, context: RunContext) -> Workflow | DelegatedRun:
    """A run of Dagu's or, for any other command, a workflow whose one step is that command."""
    dag, when = due
    argv = fill_template(
        words, path=str(dag.path), name=dag.name, time=when.isoformat(), run_id=context.id
    )
    if template := dagu_template(argv):
        return _to_dagu(template, due, context)
    named = tuple((name, value) for name, value in context.params if name)
    folder = str(_working_folder()).replace("$", r"\$")
    steps = (Step("exec", argv=argv),)
    return Workflow(
        steps, host_env=named, passthrough=None, working_dir=folder, clean_up_time=_CLEAN_UP_TIME
    )


def _working_folder() -> Path:
    """This process's, unless a deploy has removed that."""
    try:
        return Path.cwd()
    except FileNotFoundError:
        return Path("/")


def _to_dagu(template: DaguTemplate, due: Due, context: RunContext) -> DelegatedRun:
    delegation = due.dag.details.delegation or Delegation()
    dagu = dagu_of(template, delegation)
    if dagu is None:
        raise CronError(
            f"there is no program {quote(template.program)}", remedy="check its name and PATH"
        )
    if obstacle := dagu.why_too_old(delegation):
        raise CronError(obstacle)

    name = template.option("name") or due.dag.name
    run_id = template.option("run-id") or context.id
    if earlier := _run_to_resume(dagu, name, run_id, due, context):
        is_over = earlier.stage == "ended" and earlier.outcome.status != "success"
        if is_over:
            argv = (*template.wrapper, *dagu.argv("retry", name, "--run-id", earlier.id))
        else:
            argv = ()
        return DelegatedRun(dagu, name, earlier.id, argv, _working_folder())

    options = {
        "run-id": run_id,
        "trigger-type": DAGU_TRIGGERS[context.trigger],
        "schedule-time": utc_stamp(due.time),
        **dagu.options,
    }
    if delegation.profile:
        options["profile"] = delegation.profile
    command = "enqueue" if delegation.is_for_a_worker and dagu.home.queues is not None else "start"
    argv = template._replace(program=dagu.program).argv(command, options, context.params)
    return DelegatedRun(dagu, name, run_id, argv, _working_folder())


def _run_to_resume(
    dagu: Dagu, name: str, run_id: str, due: Due, context: RunContext
) -> DaguRun | None:
    """Dagu's run of an earlier attempt, so that its steps that have succeeded are not run again.

    Dagu retries the definition that it has stored. So a file that has been edited since is started
    afresh.
    """
    for attempt in range(context.attempt - 1, 0, -1):
        folder = folder_of_run(
            dagu.home, name, run_id.replace(context.id, attempt_id(context.id, attempt))
        )
        if folder and (run := run_in(folder, dagu.home)):
            is_outdated = (
                run.stage == "ended" and run.outcome.status != "success" and _is_edited(folder, due)
            )
            return None if is_outdated else run
    return None


def _is_edited(run_folder: Path, due: Due) -> bool:
    then = file_as_it_ran(run_folder)
    return then is not None and due.dag.path is not None and then != due.dag.path.read_bytes()
