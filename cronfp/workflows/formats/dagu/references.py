"""Find the references that Dagu would fill in and cronfp would not."""

import re
from collections.abc import Collection

from cronfp.core.errors import CronError, Unsupported, quote
from cronfp.workflows.formats.dagu.problems import Problems
from cronfp.workflows.steps.environment import CONTEXT
from cronfp.workflows.steps.operators import is_understood
from cronfp.workflows.steps.references import NAMESPACES, Reference, references
from cronfp.workflows.steps.variables import JSON_PATH, full_name
from cronfp.workflows.steps.workflow import Condition, Step, Workflow

_OURS = {*filter(None, CONTEXT.values()), "DAGU_PARAMS_JSON", "DAGU_HOME", "DAGU_TZ"}
_ONLY_DAGU_SETS = re.compile(
    r"\b(DAGU_OUTPUT_FILE|DAG_(WIKI_DIR|DOCS_DIR|WAITING_STEPS|PUSHBACK\w*|REQUEST_ID))\b"
)
_ALSO_IN_CONTEXT = re.compile(
    r"context\..*|run\.root_(name|id)|trigger\.actor"
    r"|paths\.(wiki_dir|docs_dir|step_output_file)|(profile|pushback)\..*"
)
_NEEDS_A_LOOK = re.compile(r"[$\0]|DAGU?_")
_STEP_PROPERTY = re.compile(r"\.(stdout|stderr|exit_?[cC]ode|outputs?)\b")


def texts_in(value: tuple[object, ...]) -> list[str]:
    """Return every piece of text in a workflow, or in a part of one."""
    texts = []
    for item in filter(None, value):
        if type(item) is str:
            texts.append(item)
        elif isinstance(item, tuple):
            texts += texts_in(item)
    return texts


def check_references(workflow: Workflow, problems: Problems) -> None:
    """Add an error for each unsupported reference, and a note for each undeclared one."""
    steps = (*workflow.steps, *(step for _, step in workflow.handlers))
    texts = list(filter(_NEEDS_A_LOOK.search, texts_in(workflow._replace(params=(), required=()))))
    for text in [*texts, *texts_in(workflow.params)]:
        if "\0" in text:
            problems.errors.append(
                CronError(f"{quote(text)} holds a NUL character, which no process can be given")
            )
    if not texts:
        return
    labels = {label for step in steps for label in (step.id, step.name)}
    settings = (*workflow.params, *workflow.env, *(pair for step in steps for pair in step.env))
    variables = {*(name for name, _ in settings), *(step.output for step in steps)}
    variables |= {name for text in texts for name in re.findall(r"\b(DAGU?_\w+)=", text)}
    declared = {
        *(f"params.{name}" for name, _ in workflow.params),
        *(f"consts.{name}" for name, _ in workflow.consts),
    }
    without_commands = workflow._replace(
        steps=tuple(map(_without_commands, steps)), handlers=(), params=()
    )
    plain = set(texts_in(without_commands._replace(preconditions=_matched(workflow.preconditions))))

    for text in texts:
        if found := _ONLY_DAGU_SETS.search(text):
            problems.errors.append(Unsupported(f"the variable {found[0]} is not supported"))
        for each in references(text):
            written = text[each.start : each.end] + ("" if each.is_braced else each.rest)
            if each.is_escaped:
                continue
            if _is_unsupported(each, labels, variables) or (
                text in plain and _has_unknown_operator(each)
            ):
                problems.errors.append(
                    Unsupported(f"the reference {quote(written)} is not supported")
                )
            elif (
                each.is_binding
                and each.name in ("params", "consts")
                and each.rest
                and each.name + each.rest not in declared
            ):
                problems.notes.append(f"{written} is not declared, so it stays as written")


def _without_commands(step: Step) -> Step:
    """Return a step with only the text that no shell sees, whose operators cronfp must apply."""
    return step._replace(commands=(), script=None, preconditions=_matched(step.preconditions))


def _matched(conditions: tuple[Condition, ...]) -> tuple[Condition, ...]:
    return tuple(Condition(each.condition) for each in conditions if each.expected is not None)


def _has_unknown_operator(reference: Reference) -> bool:
    return (
        bool(reference.operator)
        and not reference.in_single_quotes
        and not is_understood(reference.operator)
    )


def _is_unsupported(
    reference: Reference, labels: Collection[str | None], variables: Collection[str | None]
) -> bool:
    name = reference.name
    rest = reference.rest
    if reference.is_binding:
        if name in ("env", "params", "consts"):
            return "." in rest[1:]
        if full_name(name + rest) in CONTEXT:
            return False
        if name in NAMESPACES or _ALSO_IN_CONTEXT.fullmatch(name + rest):
            return True
    if name in labels and _STEP_PROPERTY.match(rest):
        return True
    if name in variables:
        return reference.is_braced and rest.startswith(".") and not JSON_PATH.fullmatch(rest)
    return (
        name.startswith(("DAG_", "DAGU_"))
        and name not in _OURS
        and not _ONLY_DAGU_SETS.fullmatch(name)
    )
