"""The command that prints what a run wrote."""

from collections.abc import Sequence
from typing import Annotated

from typer import Argument, Option

from cronfp.cli import completion
from cronfp.cli.options import AsJson, Name, RunId, State
from cronfp.cli.output import show, show_json, show_wrapped
from cronfp.cli.stores import commands_of, existing_store, selected_dags
from cronfp.cli.streaming import Excerpt, RunOutput, follow
from cronfp.core.dags.definition import with_command
from cronfp.core.errors import CronError, did_you_mean, quote
from cronfp.core.records import FAILURES, UNFINISHED, Run, started_or_due
from cronfp.core.times.instants import format_time
from cronfp.scheduler.store.queries import (
    Queries,
)
from cronfp.scheduler.store.tables.definitions import StoredDag
from cronfp.workflows.steps.progress import StepResult

_FIELDS_OF_A_STEP = ("name", "status", "exit_code", "reason", "attempts", "started", "finished")


def logs(
    dag: Annotated[
        str | None,
        Argument(metavar="DAG", help="The DAG's name.", autocompletion=completion.dag_names),
    ] = None,
    run_id: RunId = None,
    failed: Annotated[
        bool,
        Option("--failed", help="Show the latest failed run. With no DAG, look in all of them."),
    ] = False,
    step: Annotated[str | None, Option(metavar="NAME", help="Show only this step.")] = None,
    tail: Annotated[
        int | None, Option(min=0, metavar="N", help="Show only the last N lines of each log.")
    ] = None,
    is_following: Annotated[
        bool, Option("-f", "--follow", help="Keep printing until the run ends.")
    ] = False,
    state: State = None,
    name: Name = None,
    as_json: AsJson = False,
) -> None:
    """Print how each step of a run ended, and what it wrote.

    By default it shows the latest run.

    Example: cronfp logs backup --failed --tail 20
    """
    store = existing_store(state)
    with store.queries() as queries:
        if failed and not run_id:
            run = _latest_failure(queries, selected_dags(queries, dag, name))
        elif not dag:
            raise CronError("no DAG is named", remedy="name one, or pass --failed")
        elif run_id:
            run = queries.run_starting_with(queries.find_dags(dag, name), run_id)
        else:
            run = _latest(queries, queries.find_dags(dag, name), is_following)
        command = commands_of(queries, [run]).get(run.dag)
    steps = _selected_steps(store.steps(run), step)
    excerpt = Excerpt(step, tail)
    _show_record(run, as_json, command)
    if run.status not in UNFINISHED:
        _show_steps(steps, as_json)
        RunOutput(store, run, as_json, excerpt=excerpt).show_output()
    elif is_following:
        _show_record(follow(store, run, as_json, show, _has_ended, excerpt=excerpt), as_json)
    else:
        RunOutput(store, run, as_json, excerpt=excerpt).show_progress(is_complete=True)


def _has_ended(run: Run) -> bool:
    return run.status not in UNFINISHED


def _latest_failure(queries: Queries, dags: Sequence[StoredDag] | None) -> Run:
    for run in queries.newest_runs(dags, FAILURES):
        return run
    raise CronError("no run has failed")


def _latest(queries: Queries, dags: Sequence[StoredDag], or_waiting: bool) -> Run:
    unfinished = [run for dag in dags for run in queries.open_runs(dag)]
    started = [run for run in unfinished if run.started]
    if or_waiting and unfinished and not started:
        return unfinished[0]
    if not started:
        started = list(filter(None, map(queries.latest_started, dags)))
    if not started:
        raise CronError(f"{dags[0].name} has started no run yet")
    return max(started, key=started_or_due)


def _selected_steps(steps: Sequence[StepResult], name: str | None) -> Sequence[StepResult]:
    """Return the results of the named step, or of all. A running run has no stored results."""
    if name is None:
        return steps
    names = [step.name for step in steps]
    if steps and name not in names:
        remedy = did_you_mean(name, names) or f"choose from {', '.join(names)}"
        raise CronError(f"the run has no step {quote(name)}", remedy=remedy)
    return [step for step in steps if step.name == name]


def _show_record(run: Run, as_json: bool, command: str | None = None) -> None:
    if as_json:
        show_json(run._asdict())
        return
    line = f"{run.dag} {format_time(run.scheduled)} {run.status}"
    show_wrapped(with_command(f"{line}: {run.reason}" if run.reason else line, command))


def _show_steps(steps: Sequence[StepResult], as_json: bool) -> None:
    for step in steps:
        if as_json:
            show_json({field: getattr(step, field) for field in _FIELDS_OF_A_STEP})
        else:
            parts = filter(None, (step.name, step.status, step.reason))
            show_wrapped(": ".join(parts), indent="  ")
