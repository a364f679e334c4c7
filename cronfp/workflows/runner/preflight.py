"""Find out what a DAG lacks on this host, without running anything."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.dags.findings import Finding
from cronfp.core.errors import CronError, quote
from cronfp.workflows.dagu.command import fallback_for
from cronfp.workflows.formats.definitions import workflow_of
from cronfp.workflows.host import host_environment
from cronfp.workflows.runner.run import not_runnable
from cronfp.workflows.runner.scope import (
    NoDotenvFile,
    check_dotenv_files,
    dag_scope,
    dotenv_files,
    resolve_path,
    workflow_to_check,
)
from cronfp.workflows.steps.environment import CONTEXT, given_params
from cronfp.workflows.steps.references import references
from cronfp.workflows.steps.variables import Scope
from cronfp.workflows.steps.workflow import Condition, Pairs, Workflow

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
    if dag.unsupported and not fallback_for(fallback):
        return not_runnable(dag)
    if reason := _why_unconfigured(dag):
        return reason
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


def _why_unconfigured(dag: DagDefinition) -> str | None:
    """Return a message if none of the `dotenv` files that a DAG names exists."""
    workflow = workflow_to_check(dag)
    try:
        if workflow and dag.path:
            check_dotenv_files(workflow, host_environment(), dag.path.parent, _context_of(dag))
    except NoDotenvFile as error:
        return error.summary
    except (CronError, OSError):
        pass  # a run will fail by itself, and say why
    return None


def _context_of(dag: DagDefinition) -> dict[str, str]:
    return {"context.dag.name": dag.name}


def findings_on_this_host(dag: DagDefinition) -> list[Finding]:
    """Return a finding for each file, folder or variable that a DAG names and that is missing."""
    workflow = workflow_to_check(dag)
    if not (workflow and dag.path and workflow.makes_folders):
        return []
    host = host_environment()
    home = dag.path.parent
    try:
        scope = dag_scope(workflow._replace(required=()), host, home, _context_of(dag)).over(host)
        return [
            *_missing_dotenv_files(workflow, scope, home),
            *_missing_folders(workflow, scope, home),
            *_unset_variables(workflow, scope, host),
        ]
    except (CronError, OSError):
        return []


def _missing_dotenv_files(workflow: Workflow, scope: Scope, home: Path) -> Iterator[Finding]:
    found = dotenv_files(workflow, scope, home)
    for name in dict.fromkeys(workflow.dotenv[1:]):
        if name not in found:
            message = f"Its dotenv file {quote(name)} is not there."
            yield Finding("no-dotenv", message, "Put it in the working folder or beside the DAG.")


def _missing_folders(workflow: Workflow, scope: Scope, home: Path) -> Iterator[Finding]:
    """Check the DAG's working folder, and those of its steps that no earlier step could make."""
    base = resolve_path(workflow.working_dir or ".", scope, home)
    folders = [base]
    for step in workflow.steps:
        if step.working_dir and not step.depends:
            folder = resolve_path(step.working_dir, scope, base if workflow.working_dir else Path())
            folders.append(folder)
    for folder in dict.fromkeys(folders):
        # Any other path is in the scratch folder, or is only known once the run has started.
        if folder.is_absolute() and "$" not in str(folder) and not folder.is_dir():
            message = f"Its working_dir {folder} is not there, so a run would create it, empty."
            yield Finding("no-working-dir", message, "Correct the path, or create the folder.")


def _unset_variables(
    workflow: Workflow, scope: Scope, host: Mapping[str, str]
) -> Iterator[Finding]:
    set_by_a_run = {"CRONFP_SCHEDULED", "PWD", *CONTEXT.values(), *dict(workflow.params)}
    from_files = scope.own - dict(workflow.env).keys()
    yield from _unset_in(workflow.env, {*host, *from_files, *set_by_a_run})
    outputs = {step.output for step in workflow.steps}
    for step in workflow.steps:
        yield from _unset_in(step.env, {*scope.env, *set_by_a_run, *outputs})


def _unset_in(env: Pairs, known: set[str | None]) -> Iterator[Finding]:
    for name, text in env:
        for each in references(text):
            is_text = each.is_escaped or each.in_single_quotes or not each.name.isidentifier()
            if not (is_text or each.is_binding or each.operator or each.name in known):
                message = f"{name} refers to ${each.name}, which is not set, so that stays as text."
                yield Finding("unset-variable", message, "Set it, or correct its name.")
        known.add(name)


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
