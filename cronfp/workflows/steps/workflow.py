"""A DAG's steps as frozen values: all that the runner looks at."""

from typing import Literal, NamedTuple

Pairs = tuple[tuple[str, str], ...]
Handler = Literal["init", "success", "failure", "abort", "exit"]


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
    """One step.

    `depends` holds positions in the workflow; `argv` is a command in which nothing is filled in.
    `interpreter` is the command that is given the file of `script`, in place of a shell. A step
    ends when its output closes, so it waits for its background jobs. One that has `argv` ends with
    its process, as a job of cron's does.
    """

    name: str
    id: str | None = None
    depends: tuple[int, ...] = ()
    commands: tuple[str, ...] = ()
    script: str | None = None
    interpreter: tuple[str, ...] = ()
    argv: tuple[str, ...] = ()
    stdin: str | None = None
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


class Smtp(NamedTuple):
    """A mail server. Each part may hold references."""

    host: str
    port: str
    username: str
    password: str

    def __repr__(self) -> str:
        return f"Smtp({self.host!r}, {self.port!r}, ...)"


class Addressing(NamedTuple):
    """Whom some mail is from and to, and how its subject starts."""

    sender: str
    to: tuple[str, ...]
    prefix: str
    attach_logs: bool


class Mail(NamedTuple):
    """The mail that a DAG's runs send."""

    server: Smtp
    on_failure: Addressing | None
    on_success: Addressing | None


class Workflow(NamedTuple):
    """A run from start to end.

    A param with an empty name is positional, and one whose value is None has no default. Steps see
    the host's variables that are usual or named in `passthrough` (`NAME` or `PREFIX*`); None lets
    them all through. `host_env` is added to the host's, as it stands.
    """

    steps: tuple[Step, ...]
    handlers: tuple[tuple[Handler, Step], ...] = ()
    preconditions: tuple[Condition, ...] = ()
    consts: Pairs = ()
    params: tuple[tuple[str, str | None], ...] = ()
    required: tuple[str, ...] = ()
    param_types: Pairs = ()
    env: Pairs = ()
    # `.env`, which is looked for unasked, and then the files that the DAG names.
    dotenv: tuple[str, ...] = ()
    host_env: Pairs = ()
    passthrough: tuple[str, ...] | None = ()
    shell: tuple[str, ...] = ()
    working_dir: str | None = None
    # Dagu makes a working folder that is missing, and cron does not.
    makes_folders: bool = True
    has_artifacts: bool = False
    max_active_steps: int = 0
    max_output_size: int = 1024 * 1024
    clean_up_time: float = 5
    mail: Mail | None = None
