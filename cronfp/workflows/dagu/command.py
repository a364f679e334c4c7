"""Find the Dagu program that a command template calls, and run its commands."""

import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from cronfp.core.dags.file_details import Delegation
from cronfp.core.errors import CronError, quote
from cronfp.workflows.formats.dagu.status import error_in
from cronfp.workflows.host import host_environment
from cronfp.workflows.loaders.dagu_home import DaguHome, dagu_home
from cronfp.workflows.loaders.files import Signature, absolute, signature_of
from cronfp.workflows.steps.dagu_template import DAGU_START, DaguTemplate, dagu_template

OLDEST_DAGU = (2, 4, 1)
"""The first version with `--context`. The other features that cronfp needs came in 2.3."""
_OLDEST_WITH_PROFILES = (2, 7, 8)
_NO_SCHEDULED_TIME = (
    "it uses CRONFP_SCHEDULED, which Dagu does not set; "
    "add this under its env: CRONFP_SCHEDULED: ${context.run.scheduled_at}"
)
_TIMEOUT = 60
_SETTINGS = {
    # Without this, any command writes a base.yaml, which changes the order of steps, and fills an
    # empty folder with example DAGs.
    "DAGU_SKIP_EXAMPLES": "true",
}
_VERSIONS: dict[tuple[str, Signature], tuple[int, ...] | None] = {}


class CommandResult(NamedTuple):
    """What a command printed, and its error message if it failed."""

    output: str
    error_text: str | None = None
    stderr: str = ""  # its stderr


class Dagu(NamedTuple):
    """An installed Dagu, with the options and variables to pass to each of its commands."""

    program: str
    options: Mapping[str, str]
    env: Mapping[str, str]
    home: DaguHome

    def argv(self, command: str, *arguments: str) -> tuple[str, ...]:
        """Return the full arguments for one of its commands."""
        options = (f"--{name}={value}" for name, value in self.options.items())
        return (self.program, command, *arguments, *options)

    def ask(self, command: str, *arguments: str) -> CommandResult:
        """Run a quick command, and return its result.

        Raises:
            CronError: Dagu can't be started, is killed or times out.
        """
        return _run_command(self.argv(command, *arguments), self.env)

    def with_dags(self, folder: Path) -> "Dagu":
        """Return a copy that uses another DAG folder."""
        if folder == self.home.dags:
            return self
        return self._replace(
            env={**self.env, "DAGU_DAGS_DIR": str(folder)}, home=self.home._replace(dags=folder)
        )

    def why_it_cannot_run(self, delegation: Delegation) -> str | None:
        """Return why this Dagu can't run a DAG, or None if it can."""
        if delegation.lacks_scheduled_time:
            return _NO_SCHEDULED_TIME
        needed = _OLDEST_WITH_PROFILES if delegation.profile else OLDEST_DAGU
        version = _version_of(self)
        if version is None or version >= needed:
            return None
        return f"it needs Dagu {_dotted(needed)} or later, and {self.program} is {_dotted(version)}"


def fallback_for(given: tuple[str, ...] | None) -> tuple[str, ...]:
    """Return the given fallback template, or else Dagu's if it is on `PATH`."""
    if given is not None:
        return given
    return DAGU_START if shutil.which("dagu") else ()


def dagu_for(words: Sequence[str], delegation: Delegation) -> Dagu | None:
    """Return the installed Dagu that a template calls, if there is one."""
    template = dagu_template(words)
    return template and dagu_of(template, delegation)


def dagu_of(template: DaguTemplate, delegation: Delegation) -> Dagu | None:
    """Return a template's Dagu, if it is installed.

    A home that the template names takes precedence.
    """
    env = host_environment() | _SETTINGS | template.variables
    program = shutil.which(template.program, path=env.get("PATH"))
    if program is None:
        return None
    named_root = template.option("dagu-home") or template.variables.get("DAGU_HOME")
    root = absolute(named_root) if named_root else delegation.home
    named_config = template.option("config")
    config = absolute(named_config) if named_config else None

    # Without this, Dagu uses the context that a person last selected.
    options = {"context": template.option("context") or "local"}
    if config:
        options["config"] = str(config)
    if root:
        env["DAGU_HOME"] = str(root)
    dagu = Dagu(str(absolute(program)), options, env, dagu_home(root, config))
    return dagu.with_dags(delegation.dags) if delegation.dags else dagu


def _run_command(argv: Sequence[str], env: Mapping[str, str]) -> CommandResult:
    try:
        done = subprocess.run(
            argv,
            env=env,
            cwd="/",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_TIMEOUT,
            start_new_session=True,  # so that Ctrl-C only reaches this process
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CronError(f"Dagu gave no answer to {quote(argv[1])}: {error}") from None
    if done.returncode < 0:
        raise CronError(f"Dagu was killed before it had answered {quote(argv[1])}")
    if done.returncode:
        return CommandResult(done.stdout, error_in(done.stderr) or f"exit code {done.returncode}")
    return CommandResult(done.stdout, stderr=done.stderr)


def _version_of(dagu: Dagu) -> tuple[int, ...] | None:
    """Return Dagu's version, or None for a build from source. Older versions print it on stderr."""
    key = dagu.program, signature_of(dagu.program)
    if key not in _VERSIONS:
        result = _run_command([dagu.program, "version"], dagu.env)
        found = re.search(
            r"^v?([1-9]\d*)\.(\d+)\.(\d+)", f"{result.output}\n{result.stderr}", re.MULTILINE
        )
        _VERSIONS[key] = tuple(map(int, found.groups())) if found else None
    return _VERSIONS[key]


def _dotted(version: Sequence[int]) -> str:
    return ".".join(map(str, version))
