"""Find out what a DAG lacks on this host, without running anything."""

import os
import re
import shutil
from contextlib import suppress
from pathlib import Path

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.errors import CronError, quote
from cronfp.workflows.dagu.command import fallback_for
from cronfp.workflows.formats.definitions import workflow_of
from cronfp.workflows.host import host_environment
from cronfp.workflows.runner.run import not_runnable
from cronfp.workflows.runner.scope import dag_scope, dotenv_files, resolve_path
from cronfp.workflows.steps.environment import given_params, run_scope
from cronfp.workflows.steps.workflow import Condition, Workflow

_PLAIN_COMMAND = re.compile(r"\s*(?P<program>[\w./-]+)(?:[ \t][^;&|\n]*)?")
_SHELLS_OWN_WORDS = (
    ".",
    "cd",
    "command",
    "eval",
    "exec",
    "exit",
    "export",
    "hash",
    "let",
    "set",
    "source",
    "time",
    "type",
)


def why_not_runnable(dag: DagDefinition, fallback: tuple[str, ...] | None) -> str | None:
    """Return why a DAG's scheduled runs can't work here, if that is known in advance."""
    if dag.details.delegation and dag.details.delegation.obstacle:
        return dag.details.delegation.obstacle
    if dag.unsupported:
        return None if fallback_for(fallback) else not_runnable(dag)
    workflow = workflow_of(dag)
    if not (workflow and dag.path):
        return None
    if dag.schedule:
        try:
            given_params(workflow, overrides=())
        except CronError as error:
            return error.summary
    with suppress(CronError, OSError):  # a run will fail by itself, and say why
        return _missing_program(workflow, dag.path.parent)
    return None


def missing_dotenv_files(dag: DagDefinition) -> list[str]:
    """Return the `dotenv` files that a DAG names and that don't exist."""
    workflow = workflow_of(dag)
    if not (workflow and dag.path and workflow.dotenv[1:]):
        return []
    host = host_environment()
    with suppress(CronError, OSError):
        scope = run_scope(workflow, host, {}, ()).over(host)
        found = dotenv_files(workflow, scope, dag.path.parent)
        return [name for name in dict.fromkeys(workflow.dotenv[1:]) if name not in found]
    return []


def _missing_program(workflow: Workflow, home: Path) -> str | None:
    """Return a message if a DAG's precondition calls a missing program.

    A step's preconditions are not checked, as an earlier step may install what they need.
    """
    programs = [program for program in map(_program_of, workflow.preconditions) if program]
    if not programs or workflow.shell:  # another shell may have words of its own
        return None
    host = host_environment()
    scope = dag_scope(workflow, host, home, {})
    folder = (
        resolve_path(workflow.working_dir, scope.over(host), home) if workflow.working_dir else None
    )
    for program in programs:
        if not _is_there(program, folder, scope.env.get("PATH")):
            return f"its precondition's command {quote(program)} is not there, or can't be run"
    return None


def _program_of(condition: Condition) -> str | None:
    """Return the program that a precondition calls, if it is one simple command."""
    found = _PLAIN_COMMAND.fullmatch(condition.condition)
    if (
        condition.expected is not None
        or condition.negate
        or not found
        or found["program"] in _SHELLS_OWN_WORDS
    ):
        return None
    return found["program"]


def _is_there(program: str, folder: Path | None, search_path: str | None) -> bool:
    """Return whether a program can be found.

    With no `working_dir`, a run starts in an empty folder.
    """
    if os.sep not in program:
        return shutil.which(program, path=search_path) is not None
    if program.startswith(os.sep):
        return shutil.which(program) is not None
    return folder is not None and shutil.which(folder / program) is not None
