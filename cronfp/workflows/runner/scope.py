"""Work out the parts of a run's variables that depend on files."""

from collections.abc import Mapping
from pathlib import Path

from cronfp.workflows.formats.dotenv import read_dotenv
from cronfp.workflows.loaders.files import read_text
from cronfp.workflows.steps.environment import run_scope, with_context
from cronfp.workflows.steps.variables import Scope, expand
from cronfp.workflows.steps.workflow import Pairs, Workflow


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
    found: dict[str, str] = {}
    for file in dotenv_files(workflow, scope.over(host), home).values():
        found |= read_dotenv(read_text(file))
    return with_context(scope.plus(found), context)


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
