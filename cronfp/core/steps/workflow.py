"""A DAG's steps as frozen values: all that the runner looks at."""

from typing import NamedTuple

Pairs = tuple[tuple[str, str], ...]


class Condition(NamedTuple):
    """A precondition: a command that must succeed or, with `expected`, text that must match."""

    condition: str
    expected: str | None = None
    negate: bool = False


class ContinueOn(NamedTuple):
    """The outcomes of a step that its dependents may go on after."""

    failure: bool = False
    skipped: bool = False
    exit_codes: tuple[int, ...] = ()
    output: tuple[str, ...] = ()
    mark_success: bool = False


class Retry(NamedTuple):
    """How often a failed step is tried again, and how long after."""

    limit: int = 0
    interval: float = 0
    exit_codes: tuple[int, ...] = ()
    backoff: float = 1
    max_interval: float | None = None


class Step(NamedTuple):
    """One step. `depends` holds positions in the workflow; `argv` is a command that no shell sees.

    `interpreter` is the command that is given the file of `script`, in place of a shell.
    """

    name: str
    id: str | None = None
    depends: tuple[int, ...] = ()
    commands: tuple[str, ...] = ()
    script: str | None = None
    interpreter: tuple[str, ...] = ()
    argv: tuple[str, ...] = ()
    shell: tuple[str, ...] = ()
    working_dir: str | None = None
    env: Pairs = ()
    output: str | None = None
    stdout: str | None = None
    stderr: str | None = None
    continue_on: ContinueOn = ContinueOn()
    retry: Retry = Retry()
    preconditions: tuple[Condition, ...] = ()
    timeout: float | None = None
    stop_signal: str = "SIGTERM"


class Workflow(NamedTuple):
    """A run from start to end. A param with an empty name is positional.

    `passthrough` names the host's variables that steps see besides the usual ones (`NAME` or `PREFIX*`);
    None lets them all through.
    """

    steps: tuple[Step, ...]
    handlers: tuple[tuple[str, Step], ...] = ()
    preconditions: tuple[Condition, ...] = ()
    params: Pairs = ()
    env: Pairs = ()
    dotenv: tuple[str, ...] = (".env",)
    passthrough: tuple[str, ...] | None = ()
    shell: tuple[str, ...] = ()
    working_dir: str | None = None
    max_active_steps: int = 0
    max_output_size: int = 1024 * 1024
    timeout: float | None = None
    clean_up_time: float = 5
