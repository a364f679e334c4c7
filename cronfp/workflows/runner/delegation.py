"""Delegate a DAG to another program, which is usually Dagu."""

from pathlib import Path

from cronfp.core.dags.definition import Due
from cronfp.core.dags.file_details import Delegation
from cronfp.core.document import Table
from cronfp.core.errors import CronError, quote
from cronfp.core.records import Trigger
from cronfp.core.times.instants import utc_stamp
from cronfp.workflows.dagu.command import Dagu, dagu_of
from cronfp.workflows.dagu.runs import file_as_it_ran, folder_of_run, run_in, run_in_history
from cronfp.workflows.formats.dagu.schedule import SCHEDULE_KEYS
from cronfp.workflows.formats.dagu.status import DaguRun
from cronfp.workflows.loaders.yaml_files import read_yaml
from cronfp.workflows.runner.context import RunContext
from cronfp.workflows.runner.request import DelegatedRun
from cronfp.workflows.runner.resuming import cannot_resume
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
    """Return the run to give to Dagu or, for any other command, a workflow with that one step."""
    dag, when = due
    argv = fill_template(
        words,
        path=str(dag.path),
        name=dag.name,
        time=when.replace(microsecond=0).isoformat(),
        run_id=context.id,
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
    """Return the current folder, or `/` if a deploy has removed it."""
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
    if obstacle := dagu.why_it_cannot_run(delegation):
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
    """Return Dagu's run of an earlier attempt, so that its successful steps are not repeated.

    Dagu retries the definition that it stored, so a DAG that has been edited starts a new run.

    Raises:
        CronError: Steps have succeeded, or may have, and Dagu has no record of that run.
    """
    for attempt in reversed(context.earlier):
        id_in_dagu = run_id.replace(context.id, attempt.id)
        folder = folder_of_run(dagu.home, name, id_in_dagu)
        if run := (folder and run_in(folder, dagu.home)) or run_in_history(dagu, name, id_in_dagu):
            has_failed = run.stage == "ended" and run.outcome.status != "success"
            return None if has_failed and folder and _is_edited(folder, due) else run
    if any(attempt.succeeded is None or attempt.succeeded for attempt in context.earlier):
        raise cannot_resume("Dagu's record of the earlier attempt")
    return None


def _is_edited(run_folder: Path, due: Due) -> bool:
    """Return whether a DAG's file has changed since a run, other than in comments or schedules."""
    then = file_as_it_ran(run_folder)
    if then is None or due.dag.path is None:
        return False

    def what_runs(documents: list[Table]) -> list[dict[str, object]]:
        settings = (document.settings() for document in documents)
        ignored = (*SCHEDULE_KEYS, "description")
        return [{key: each[key] for key in each if key not in ignored} for each in settings]

    before = read_yaml(due.dag.path, then.decode(errors="replace"))
    return what_runs(before) != what_runs(read_yaml(due.dag.path))
