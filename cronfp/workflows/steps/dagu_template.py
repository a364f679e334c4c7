"""Recognise and rewrite command templates that call `dagu start`."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from cronfp.workflows.steps.workflow import Pairs

DAGU_START = ("dagu", "start", "{path}")

_IS_DAGU = re.compile(r"dagu([-_.]?v?\d.*)?").fullmatch
_WRAPPERS = (
    "chrt",
    "env",
    "flock",
    "ionice",
    "nice",
    "nohup",
    "setsid",
    "stdbuf",
    "taskset",
    "time",
    "timeout",
)
"""Commands that run Dagu on this host and as this user, unlike `ssh` or `sudo`."""
_SHORT_OPTIONS = {"config": "-c", "name": "-N", "run-id": "-r"}
_OPTIONS_OF_ANY_COMMAND = ("-c", "--config", "--context", "--dagu-home")


class DaguTemplate(NamedTuple):
    """A template's words, split at the Dagu program and at `start`."""

    wrapper: tuple[str, ...]
    program: str
    before: tuple[str, ...]
    after: tuple[str, ...]

    @property
    def variables(self) -> dict[str, str]:
        """Return the variables that an `env` wrapper sets for Dagu."""
        assignments = (word.partition("=") for word in self.wrapper if re.match(r"\w+=", word))
        return {name: value for name, _, value in assignments}

    def option(self, name: str) -> str | None:
        """Return the value that the template gives to one of Dagu's options."""
        spellings = (f"--{name}", _SHORT_OPTIONS.get(name))
        words = [*self.before, *self.after, "--"]
        for index, word in enumerate(words[: words.index("--")]):
            option, has_value, value = word.partition("=")
            if option in spellings:
                return value if has_value else words[index + 1]
        return None

    def argv(self, command: str, options: Mapping[str, str], params: Pairs) -> tuple[str, ...]:
        """Return its words with `command` for `start`, adding missing options and params.

        >>> template = dagu_template(["nice", "dagu", "start", "-r", "mine", "a.yaml"])
        >>> template.argv("enqueue", {"run-id": "ours", "profile": "eu"}, (("A", "1"),))
        ('nice', 'dagu', 'enqueue', '-r', 'mine', 'a.yaml', '--profile=eu', '--', 'A=1')
        """
        dashes = [*self.after, "--"].index("--")
        own = self.after[:dashes]
        lacking = [
            f"--{name}={value}" for name, value in options.items() if self.option(name) is None
        ]
        values = [
            *self.after[dashes + 1 :],
            *(f"{name}={value}" if name else value for name, value in params),
        ]
        ending = ["--", *values] if values else []
        return (*self.wrapper, self.program, *self.before, command, *own, *lacking, *ending)


def dagu_template(words: Sequence[str]) -> DaguTemplate | None:
    """Parse some words as a call of `dagu start`. Return None if they are not one."""
    names = [PurePosixPath(word).name for word in words]
    program = next(
        (index for index, name in enumerate(names) if _is_dagu(name, words[index])), None
    )
    if program is None or (program > 0 and names[0] not in _WRAPPERS):
        return None
    command = program + 1
    while command < len(words) and words[command].startswith("-"):
        command += 2 if words[command] in _OPTIONS_OF_ANY_COMMAND else 1
    if command >= len(words) or words[command] != "start":
        return None
    wrapper = tuple(words[:program])
    return DaguTemplate(
        wrapper, words[program], tuple(words[program + 1 : command]), tuple(words[command + 1 :])
    )


def _is_dagu(name: str, word: str) -> bool:
    return bool(_IS_DAGU(name)) and "=" not in word
