"""Find values that only work if they are interpolated as code, as Dagu does and cronfp doesn't."""

import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import Flag, auto

from cronfp.core.errors import Unsupported, quote
from cronfp.workflows.steps.interpolation import (
    is_code,
    is_expanded,
    is_meaningful,
    quoting_in,
    reads_escapes,
    strings_in,
)
from cronfp.workflows.steps.references import Reference, references
from cronfp.workflows.steps.shell import CommandText, command_texts, is_posix
from cronfp.workflows.steps.variables import name_of
from cronfp.workflows.steps.workflow import Step, Workflow

_SUBSTITUTION = re.compile(r"(?<!\\)(`.*`|\$\(.*\))", re.DOTALL)
_OPERATOR = re.compile(r"(^|\s)(\|\|?|&&|\d?>>?|<)(\s|/|&)|; ")
_QUOTED_WORD = re.compile(r"""(^|[\s=])('[^']*'|"[^"]*")(\s|$)""")
_REFERENCE = re.compile(r"\$\{[^}]*\}|\$\w+")
_LONGEST_LOOKED_AT = 2000


class _Holds(Flag):
    """The kinds of code that a value may contain."""

    NOTHING = 0
    SUBSTITUTION = auto()  # a command for a shell to run
    SHELL_SYNTAX = auto()  # an operator, or quotes round a word
    PUNCTUATION = auto()


_Values = Mapping[str, _Holds]


def code_in_values(workflow: Workflow) -> Iterator[Unsupported]:
    """Yield an error for each reference to a value that is meant as code."""
    values = _values_of(workflow)
    gate = Step("preconditions", preconditions=workflow.preconditions)
    for step in (gate, *workflow.steps, *(handler for _, handler in workflow.handlers)):
        within: ChainMap[str, _Holds] = ChainMap({}, values)
        for name, text in step.env:
            within[name] = _held_by(text, within)
        for source in _sources_of(step, workflow):
            for reference in _references_used_as_code(source, within):
                written = quote(source.text[reference.start : reference.end])
                remedy = "write that in the step itself"
                yield Unsupported(
                    f"the value of {written} only works when it is interpolated as code",
                    remedy=remedy,
                )


def _values_of(workflow: Workflow) -> dict[str, _Holds]:
    values: dict[str, _Holds] = {}
    for name, text in workflow.consts:
        values[f"consts.{name}"] = _held_by(text, values)
    for position, (name, default) in enumerate(workflow.params, 1):
        values[name or str(position)] = values[f"params.{name}"] = _held_by(default or "", values)
    for name, text in workflow.env:
        values[name] = _held_by(text, values)
    return values


def _held_by(text: str, earlier: _Values) -> _Holds:
    text = text[:_LONGEST_LOOKED_AT]
    held = _Holds.NOTHING
    for reference in references(text):
        held |= earlier.get(name_of(reference), _Holds.NOTHING)
    if not is_meaningful(_REFERENCE.sub("", text)):
        return held
    held |= _Holds.PUNCTUATION
    if _SUBSTITUTION.search(text):
        held |= _Holds.SUBSTITUTION
    is_json = text.lstrip().startswith(("{", "["))
    if not is_json and (_OPERATOR.search(text) or _QUOTED_WORD.search(text)):
        held |= _Holds.SHELL_SYNTAX
    return held


def _sources_of(step: Step, workflow: Workflow) -> list[CommandText]:
    shell = step.shell or workflow.shell or ("sh",)
    found = [
        CommandText(each.condition, shell, is_script=False)
        for each in step.preconditions
        if each.expected is None
    ]
    with suppress(ValueError):  # a #! line that can't be split fails its step, and says so
        found += command_texts(step, shell)
    return [source for source in found if source.program and "$" in source.text]


def _references_used_as_code(source: CommandText, values: _Values) -> list[Reference]:
    interpolated = [
        (each, values.get(name_of(each)))
        for each in references(source.text)
        if _is_interpolated_by_dagu(each)
    ]
    doubtful = [(reference, held) for reference, held in interpolated if held]
    if not doubtful:
        return []
    if is_posix(source.program):
        quoting_at = quoting_in(source.text)
        return [
            reference
            for reference, held in doubtful
            if _is_shell_code(held, quoting_at(reference.start))
        ]
    kind_at = strings_in(source.text, source.program)
    can_escape = reads_escapes(source.program)
    return [
        reference
        for reference, _ in doubtful
        if not (can_escape and kind_at(reference.start) == "plain")
    ]


def _is_interpolated_by_dagu(reference: Reference) -> bool:
    """Return whether Dagu substitutes this reference itself, and does not leave it to the shell."""
    if reference.is_escaped:
        return False
    if reference.is_binding:
        return True
    is_argument = reference.name.isdigit() and not reference.in_single_quotes
    return not reference.rest and (reference.in_double_quotes or is_argument)


def _is_shell_code(held: _Holds, quoting: str) -> bool:
    if _Holds.SUBSTITUTION in held and is_expanded(quoting):
        return True
    return _Holds.SHELL_SYNTAX in held and is_code(quoting)
