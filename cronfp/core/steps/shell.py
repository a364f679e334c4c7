"""From a step's text to the processes that run it."""

import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from cronfp.core.errors import CronError
from cronfp.core.steps.variables import REFERENCE, VARIABLE, Scope, expand
from cronfp.core.steps.workflow import Step, Workflow

_POSIX_SHELLS = ("sh", "bash", "zsh", "ksh", "ash", "dash")
_INERT = re.compile(r"[\w./:=@%+,~-]*").fullmatch
_TOKENS = re.compile(
    rf"""{REFERENCE}|{VARIABLE}|\\.|['"\n]|(?<![^\s;])#|<<-?\s*(?P<quote>['"\\]?)(?P<tag>[A-Za-z_]\w*)['"]?"""
)
SCRIPT = "\0script"
"""Stands in `argv` for the path of the file that the script is written to."""


class Invocation(NamedTuple):
    """One process: its arguments, any variables that it needs besides the step's, and any script."""

    argv: tuple[str, ...]
    env: Mapping[str, str] = {}
    script: str | None = None


def invocations(step: Step, workflow: Workflow, scope: Scope) -> list[Invocation]:
    """The processes of a step, to run in turn."""
    if step.argv:
        return [Invocation(step.argv)]
    if step.script is not None and step.interpreter:
        program = tuple(expand(word, scope) for word in step.interpreter)
        return [_script(step.script, program, scope)]
    default = scope.env.get("DAGU_DEFAULT_SHELL") or scope.env.get("SHELL") or "sh"
    shell = tuple(expand(word, scope) for word in step.shell or workflow.shell) or tuple(shlex.split(default))
    shell = tuple(word for word in shell if word != "-c")  # it is added back for a command, but not for a script
    if _is_posix(shell) and not step.shell:
        shell = (*shell, "-e")

    def through_shell(text: str, is_script: bool) -> Invocation:
        if is_script:
            named = text.startswith("#!") and not step.shell
            return _script(text, tuple(text[2:].partition("\n")[0].split()) if named else shell, scope)
        command, env = substitute(text, scope, _is_posix(shell))
        arguments = (shell[0], *scope.arguments) if scope.arguments else ()
        return Invocation((*shell, "-c", command, *arguments), env)

    if step.script is not None:
        return [through_shell(step.script, is_script=True)]
    return [through_shell(text, is_script="\n" in text.strip()) for text in step.commands]


def _is_posix(program: tuple[str, ...]) -> bool:
    return any(PurePosixPath(word).name in _POSIX_SHELLS for word in program[:2])  # also `env bash`


def _script(text: str, program: tuple[str, ...], scope: Scope) -> Invocation:
    script, env = substitute(text, scope, _is_posix(program))
    return Invocation((*program, SCRIPT, *scope.arguments), env, script)


def _places(text: str) -> Iterator[tuple[re.Match[str], str]]:
    """Each reference in shell text, and what it is inside: a quote, a comment, a quoted here-document's end word."""
    inside, heredoc, end_word = "", range(0), ""
    for found in _TOKENS.finditer(text):
        token, in_heredoc = found[0], found.start() in heredoc
        if token.startswith("$"):
            yield found, end_word if in_heredoc else inside
        elif in_heredoc:
            continue
        elif found["tag"] and not inside:
            body = re.compile(rf"\n.*?^\t*{found['tag']}$", re.DOTALL | re.MULTILINE).search(text, found.end())
            heredoc, end_word = range(*body.span()) if body else heredoc, found["tag"] if found["quote"] else ""
        elif not inside and token in ("'", '"', "#"):
            inside = token
        elif (inside, token) in (("'", "'"), ("'", "\\'"), ('"', '"'), ("#", "\n")):
            inside = ""


def substitute(text: str, scope: Scope, for_shell: bool) -> tuple[str, dict[str, str]]:
    """Fill in `${params.X}`, `${env.X}` and `${context...}`, leaving `$X` to the shell.

    A value that a shell could take for code reaches it in a variable, so it stays text.

    >>> substitute("echo ${params.A} ${params.B}", Scope({}, {"A": "a.txt", "B": "$(reboot)"}), True)
    ('echo a.txt ${CRONFP_VALUE_0}', {'CRONFP_VALUE_0': '$(reboot)'})
    """
    pieces, env, done, previous = [], dict[str, str](), 0, None
    for found, inside in _places(text):
        value, follows_variable, previous = scope.lookup(found), previous == found.start(), found.end()
        if value is None or not (found["space"] or (value.startswith("~/") and _INERT(value))):
            continue  # `$X` is pasted in only when a shell would not expand the ~ in its value
        if for_shell and inside.isidentifier():  # no variable is expanded here, and only the end word is code
            if inside in value.split():
                raise CronError(f"the value of {found[0]} holds {inside}, which would end its here-document")
        elif for_shell and (follows_variable or not _INERT(value)):
            env[name := f"CRONFP_VALUE_{len(env)}"] = value
            value = f"'\"${{{name}}}\"'" if inside == "'" else f"${{{name}}}"
        pieces += [text[done : found.start()], value]
        done = found.end()
    return "".join([*pieces, text[done:]]), env
