"""Turn a step's text into the processes that run it."""

import shlex
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from cronfp.core.errors import CronError
from cronfp.workflows.steps.interpolation import for_program, for_shell
from cronfp.workflows.steps.pipe_failures import for_pipefail
from cronfp.workflows.steps.variables import Scope, expand
from cronfp.workflows.steps.workflow import Step, Workflow

_POSIX_SHELLS = ("sh", "bash", "zsh", "ksh", "ash", "dash")
_OTHER_SHELLS = ("fish", "csh", "tcsh")
SCRIPT = "\0script"
"""Stands in `argv` for the path of the file that the script is written to."""


class Invocation(NamedTuple):
    """One process to start: its arguments, any extra variables, and any script."""

    argv: tuple[str, ...]
    env: Mapping[str, str] = {}
    script: str | None = None
    needs_pipefail: bool = False


def shell_of(
    step: Step, workflow: Workflow, scope: Scope, host: Mapping[str, str]
) -> tuple[str, ...]:
    """Return a step's shell and its arguments, without `-c`."""
    named = tuple(expand(word, scope) for word in step.shell or workflow.shell)
    shell = named or tuple(shlex.split(host.get("DAGU_DEFAULT_SHELL") or host.get("SHELL") or "sh"))
    return tuple(word for word in shell if word != "-c")


class CommandText(NamedTuple):
    """Some of a step's text, and the program that gets it: as a script file, or after `-c`."""

    text: str
    program: tuple[str, ...]
    is_script: bool


def command_texts(step: Step, shell: tuple[str, ...]) -> list[CommandText]:
    """Return the texts that a step runs, in order."""
    if step.script is not None and step.interpreter:
        return [CommandText(step.script, step.interpreter, is_script=True)]
    if PurePosixPath(shell[0]).name in _POSIX_SHELLS and not step.shell:
        shell = (*shell, "-e")

    def script(text: str) -> CommandText:
        if step.shell or not text.startswith("#!"):
            return CommandText(text, shell, is_script=True)
        first_line, _, _ = text[2:].partition("\n")
        return CommandText(text, tuple(shlex.split(first_line)), is_script=True)

    if step.script is not None:
        return [script(step.script.strip() + "\n")]
    return [
        script(text) if "\n" in text.strip() else CommandText(text, shell, is_script=False)
        for text in step.commands
    ]


def invocations(step: Step, shell: tuple[str, ...], scope: Scope) -> list[Invocation]:
    """Return the processes that a step runs, in order."""
    if step.is_crontab_line and is_posix(step.argv[:1]):
        return [_failing_with_its_pipes(Invocation(step.argv))]
    if step.argv:
        return [Invocation(step.argv)]
    step = step._replace(interpreter=tuple(expand(word, scope) for word in step.interpreter))
    found = []
    for text, program, is_script in command_texts(step, shell):
        if is_script:
            invocation = _script(text, program, shell, scope)
        else:
            invocation = command(text, program, scope)
        has_own_shell = step.shell or step.interpreter or (is_script and text.startswith("#!"))
        if not has_own_shell and len(shell) == 1 and is_posix(shell):
            invocation = _failing_with_its_pipes(invocation)
        found.append(invocation)
    return found


def _failing_with_its_pipes(invocation: Invocation) -> Invocation:
    """Make a shell's pipelines fail when a command on their left does."""
    argv = list(invocation.argv)
    if invocation.script is not None:
        script = for_pipefail(invocation.script)
        return invocation._replace(script=script, needs_pipefail=True) if script else invocation
    position = argv.index("-c") + 1
    line = for_pipefail(argv[position])
    if line is None:
        return invocation
    argv[position] = line
    return invocation._replace(argv=tuple(argv), needs_pipefail=True)


def command(text: str, shell: tuple[str, ...], scope: Scope) -> Invocation:
    """Return the process that runs one line in a shell."""
    line, env = _filled(text, shell, shell, scope)
    arguments = (shell[0], *scope.arguments) if scope.arguments and is_posix(shell) else ()
    return Invocation((*shell, "-c", line, *arguments), env)


def _script(
    text: str, program: tuple[str, ...], shell: tuple[str, ...], scope: Scope
) -> Invocation:
    if not program:
        raise CronError("the script's #! line names no program")
    script, env = _filled(text, program, shell, scope)
    return Invocation(
        (*program, SCRIPT, *(scope.arguments if is_posix(program) else ())), env, script
    )


def _filled(
    text: str, program: tuple[str, ...], shell: tuple[str, ...], scope: Scope
) -> tuple[str, dict[str, str]]:
    """Fill references into a text.

    As in Dagu, `$X` is filled in too if the `shell` is not a real shell.
    """
    if is_posix(program):
        return for_shell(text, scope)
    is_shell = is_posix(shell) or PurePosixPath(shell[0]).name in _OTHER_SHELLS
    return for_program(text, scope, program, with_variables=not is_shell), {}


def is_posix(program: tuple[str, ...]) -> bool:
    """Return whether a program is a POSIX shell, perhaps behind `env` or the like."""
    names = [PurePosixPath(word).name for word in program]
    return any(
        name in _POSIX_SHELLS
        for name in (names if names[0] in ("env", "sudo", "busybox") else names[:1])
    )
