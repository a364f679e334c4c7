"""The part of a run's scope that takes files to work out."""

from collections.abc import Mapping
from pathlib import Path

from cronfp.core.formats.dotenv import read_dotenv
from cronfp.core.steps.environment import run_scope, with_context
from cronfp.core.steps.variables import Scope, expand
from cronfp.core.steps.workflow import Pairs, Workflow
from cronfp.infra.loaders.files import read_text


def placed(text: str, scope: Scope, base: Path) -> Path:
    """A path as a DAG file writes it."""
    path = Path(expand(text, scope))
    return base / (path.expanduser() if path.parts[:1] == ("~",) else path)


def dag_scope(
    workflow: Workflow, host: Mapping[str, str], home: Path, context: Mapping[str, str], params: Pairs = ()
) -> Scope:
    """A run's scope with its `.env` files, each sought in the working folder and then beside the DAG, in `home`."""
    scope = run_scope(workflow, host, context, params)
    with_host = scope.over(host)
    folders = [placed(workflow.working_dir or ".", with_host, home), home]
    found: dict[str, str] = {}
    for name in workflow.dotenv:
        if file := next(filter(Path.is_file, (placed(name, with_host, folder) for folder in folders)), None):
            found |= read_dotenv(read_text(file))
    return with_context(scope.plus(found), context)
