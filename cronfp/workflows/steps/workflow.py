"""The immutable types that describe a DAG's steps. The runner needs nothing else."""

from typing import Literal, NamedTuple

Pairs = tuple[tuple[str, str], ...]
Handler = Literal["init", "success", "failure", "abort", "exit"]


class Condition(NamedTuple):
    """A precondition: a command that must succeed or, with `expected`, text that must match."""

    condition: str
    expected: str | None = None
    negate: bool = False


class ContinueOn(NamedTuple):
    """The outcomes of a step after which its dependents still run."""

    failure: bool = False
    skipped: bool = False
    exit_codes: tuple[int, ...] = ()
    output: tuple[str, ...] = ()
    mark_success: bool = False


class Retry(NamedTuple):
    """How often a failed step is retried, and after what wait."""

    limit: int = 0
    interval: float = 0
    exit_codes: tuple[int, ...] = ()
    backoff: float = 1
    max_interval: float | None = None


class Step(NamedTuple):
    """One step.

    `depends` holds indexes into the workflow's steps. `argv` is a command in which nothing is
    expanded. `interpreter` gets the file of `script`, in place of a shell. A step ends when its
    output closes, so it waits for its background jobs. One with `argv` ends with its process, as in
    cron.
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
    is_crontab_line: bool = False  # its `argv` is a shell, `-c` and the line's command


class Smtp(NamedTuple):
    """A mail server. Each part may hold references."""

    host: str
    port: str
    username: str
    password: str

    def __repr__(self) -> str:
        return f"Smtp({self.host!r}, {self.port!r}, ...)"


class Addressing(NamedTuple):
    """The sender, the recipients and the subject's prefix for some mail."""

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
    """A DAG's steps, handlers and variables.

    A param with an empty name is positional, and one whose value is None has no default. Steps see
    the usual host variables and those in `passthrough` (`NAME` or `PREFIX*`), or all if that is
    None. `host_env` is added to the host's variables without expansion.
    """

    steps: tuple[Step, ...]
    handlers: tuple[tuple[Handler, Step], ...] = ()
    preconditions: tuple[Condition, ...] = ()
    consts: Pairs = ()
    params: tuple[tuple[str, str | None], ...] = ()
    required: tuple[str, ...] = ()
    param_types: Pairs = ()
    env: Pairs = ()
    # `.env`, which is always looked for, and then the files that the DAG names.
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
