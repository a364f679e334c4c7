"""Work out the parts of a run's variables that depend on files."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.english.words import listing
from cronfp.core.errors import CronError, quote
from cronfp.core.secrets import secrets_in
from cronfp.workflows.formats.definitions import readable_workflow
from cronfp.workflows.formats.dotenv import read_dotenv
from cronfp.workflows.host import host_environment
from cronfp.workflows.loaders.files import read_text
from cronfp.workflows.steps.environment import run_scope, with_context
from cronfp.workflows.steps.variables import Scope, expand, with_env
from cronfp.workflows.steps.workflow import Pairs, Step, Workflow


def resolve_path(text: str, scope: Scope, base: Path) -> Path:
    """Resolve a path from a DAG file, expanding its variables and `~`."""
    path = Path(expand(text, scope))
    if path.parts[:1] == ("~",):
        return Path(scope.env.get("HOME") or Path.home(), *path.parts[1:])
    return base / path


def dag_scope(
    workflow: Workflow,
    host: Mapping[str, str],
    home: Path,
    context: Mapping[str, str],
    params: Pairs = (),
) -> Scope:
    """Return a run's scope, including its `.env` files. `home` is the folder of the DAG's file."""
    scope = run_scope(workflow, host, context, params)
    for file in dotenv_files(workflow, scope.over(host), home).values():
        scope = scope.plus(read_dotenv(read_text(file), scope.over(host).env))
    return with_context(scope, context)


def dotenv_files(workflow: Workflow, scope: Scope, home: Path) -> dict[str, Path]:
    """Find each of a DAG's `.env` files, in the working folder or else beside the DAG."""
    folders = [resolve_path(workflow.working_dir or ".", scope, home), home]
    files = {}
    for name in workflow.dotenv:
        if file := next(
            filter(Path.is_file, (resolve_path(name, scope, folder) for folder in folders)), None
        ):
            files[name] = file
    return files


def check_dotenv_files(
    workflow: Workflow,
    host: Mapping[str, str],
    home: Path,
    context: Mapping[str, str],
    params: Pairs = (),
) -> None:
    """Raise `NoDotenvFile` if a DAG names `dotenv` files and none of them exists."""
    named = dict.fromkeys(workflow.dotenv[1:])
    if not named:
        return
    scope = run_scope(workflow, host, context, params).over(host)
    if named.keys().isdisjoint(dotenv_files(workflow, scope, home)):
        problem = f"there is no dotenv file {listing(map(quote, named), 'or')}"
        raise NoDotenvFile(problem, remedy="put it in the working folder or beside the DAG")


class NoDotenvFile(CronError):
    """None of the `dotenv` files that a DAG names exists."""


def secrets_of(workflow: Workflow, scope: Scope) -> set[str]:
    """Return the secrets among a run's variables. A param is on record, and so is no secret."""
    params = dict(workflow.params).keys() - dict(workflow.env).keys()
    return secrets_in({name: value for name, value in scope.env.items() if name not in params})


def workflow_to_check(dag: DagDefinition) -> Workflow | None:
    """Return a DAG's workflow, unless it runs on another host, whose files can't be seen."""
    is_remote = dag.details.delegation and dag.details.delegation.is_for_a_worker
    return None if is_remote or dag.invalid else readable_workflow(dag)


def secrets_of_delegated(dag: DagDefinition, context: Mapping[str, str]) -> set[str]:
    """Return the secrets of a DAG that another program runs, as far as they can be found."""
    workflow = readable_workflow(dag)
    if not (workflow and dag.path):
        return set()
    workflow = workflow._replace(required=())
    host = host_environment()
    secrets: set[str] = set()
    with suppress(CronError, OSError):
        scope = dag_scope(workflow, host, dag.path.parent, context)
        for step in (Step("dag"), *workflow.steps, *dict(workflow.handlers).values()):
            secrets |= secrets_of(workflow, with_env(step.env, scope, host))
    return secrets
