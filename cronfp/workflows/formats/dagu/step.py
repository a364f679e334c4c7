"""Parse the keys of a step, and the similar keys of a DAG. Unlisted keys are refused."""

import re
import shlex
import signal
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath
from typing import TypeVar

from toolz import concat

from cronfp.core.document import Node, Table
from cronfp.core.errors import CronError, quote
from cronfp.workflows.formats.dagu.problems import VERSIONED, Problems
from cronfp.workflows.formats.dagu.values import read_env
from cronfp.workflows.steps.patterns import compile_pattern
from cronfp.workflows.steps.workflow import Condition, ContinueOn, Retry, Step

T = TypeVar("T")
_UNDERSTOOD = (
    "name",
    "id",
    "depends",
    "command",
    "run",
    "script",
    "shell",
    "shell_args",
    "with",
    "working_dir",
    "env",
    "output",
    "stdout",
    "stderr",
    "continue_on",
    "retry_policy",
    "preconditions",
    "timeout_sec",
    "signal_on_stop",
    "description",
    "log_output",
    "mail_on_error",
)
_DAGUS = (
    "action",
    "exec",
    "shell_packages",
    "output_schema",
    "outputs",
    "inputs",
    "dependencies",
    "repeat_policy",
    "call",
    "params",
    "parallel",
    "foreach",
    "worker_selector",
    "container",
    "type",
    "config",
    "llm",
    "messages",
    "approval",
    "value",
    "routes",
    "executor",
)
_DEFAULTS = (
    "continue_on",
    "retry_policy",
    "timeout_sec",
    "mail_on_error",
    "signal_on_stop",
    "env",
    "preconditions",
)
_FOREIGN_SHELLS = ("direct", "nix-shell", "pwsh", "powershell", "cmd")


def read_defaults(table: Table) -> Table:
    """Read the `defaults` that a DAG gives to each of its steps."""
    return table.table("defaults").only(_DEFAULTS, ("repeat_policy",))


def read_step(
    table: Table, fallback_name: str, defaults: Sequence[Table], problems: Problems
) -> Step:
    """Parse a step, without its dependencies. `defaults` are in order of rising precedence."""
    step_id = problems.read(None, table.text, "id")
    step = Step(problems.read(None, table.text, "name") or step_id or fallback_name, step_id)
    if key_errors := list(table.key_errors(_UNDERSTOOD, _DAGUS)):
        problems.errors += key_errors
        # The other keys may mean something else beside these. `env` is read to find its secrets.
        return step._replace(env=Problems().read_each(read_env, [*defaults, table]))
    layers = [*defaults, table]

    def holder(key: str) -> Table:
        if defaults:
            return next((layer for layer in reversed(layers) if key in layer), table)
        return table

    def read_if_given(key: str, default: T, read: Callable[[Table], T]) -> T:
        return problems.read(default, read, layer) if key in (layer := holder(key)) else default

    step = problems.read(step, _with_commands, step, table)
    return step._replace(
        shell=problems.read((), _step_shell, table),
        working_dir=problems.read(None, table.text, "working_dir"),
        env=problems.read_each(read_env, layers),
        output=(problems.read(None, _plain_name, table, "output") or "").removeprefix("$") or None,
        stdout=problems.read(None, _plain_name, table, "stdout"),
        stderr=problems.read(None, _plain_name, table, "stderr"),
        continue_on=read_if_given("continue_on", step.continue_on, _continue_on),
        retry=read_if_given("retry_policy", step.retry, _retry),
        preconditions=problems.read_each(read_conditions, layers),
        timeout=problems.read(0.0, holder("timeout_sec").number, "timeout_sec") or None,
        stop_signal=read_if_given("signal_on_stop", step.stop_signal, _stop_signal),
    )


def _with_commands(step: Step, table: Table) -> Step:
    for key in ("command", "script", "shell"):
        if key in table and "run" in table:
            raise table.error(
                key, "this can't stand beside run", "keep one; run takes its shell from with.shell"
            )
    commands = _commands(table, "run") or _commands(table, "command")
    script = table.text("script")
    if script:
        return step._replace(
            script=script, interpreter=tuple(concat(_split(table, "command", c) for c in commands))
        )
    if not commands and isinstance(table.get("output"), Table):
        raise table.unsupported("output", "a step that only sets outputs is not supported")
    if not commands:
        line = min(table.lines.values(), default=None)
        raise CronError("a step has no command, run or script", field="steps", line=line)
    return step._replace(commands=commands)


def _commands(table: Table, key: str) -> tuple[str, ...]:
    """Read a step's commands.

    YAML parses `- echo Status: ok` as a map, so it is rejoined as in Dagu.
    """
    if not isinstance(table.get(key), list):
        return table.texts(key)
    commands = []
    for entry in table.entries(key):
        if isinstance(entry, str):
            commands.append(entry)
        elif isinstance(entry, Table) and len(entry) == 1:
            [start] = entry
            commands.append(f"{start}: {entry.text(start) or ''}".rstrip())
        else:
            raise table.error(
                key, "expected text, or a list of texts", "put quotes round text that holds ': '"
            )
    return tuple(commands)


def _exit_codes(table: Table) -> tuple[int, ...]:
    if "-1" in table.texts("exit_code"):
        raise table.unsupported(
            "exit_code", "-1 is Dagu's code for any signal", "write 128 plus the signal's number"
        )
    return tuple(map(int, table.numbers("exit_code")))


def _plain_name(table: Table, key: str) -> str | None:
    if isinstance(table.get(key), Table) or "\\$" in (table.text(key) or ""):
        raise table.unsupported(key, "only a plain name is supported")
    return table.text(key)


def _stop_signal(table: Table) -> str:
    name = (table.text("signal_on_stop") or "SIGTERM").upper()
    if name not in signal.Signals.__members__:
        raise table.error(
            "signal_on_stop", f"unknown signal {quote(name)}", "write a name such as SIGINT"
        )
    return name


def _words(table: Table, key: str) -> tuple[str, ...]:
    """Read a list of arguments, or split text into arguments as a shell would."""
    if isinstance(table.get(key), list):
        return table.texts(key)
    return _split(table, key, table.text(key) or "")


def _split(table: Table, key: str, text: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(text))
    except ValueError:
        raise table.error(key, "a quote is never closed") from None


def _step_shell(table: Table) -> tuple[str, ...]:
    return read_shell(table) or read_shell(
        table.table("with").only(("shell", "shell_args"), ("shell_packages",))
    )


def read_shell(table: Table) -> tuple[str, ...]:
    """Read a shell and its arguments. Return nothing if the table names none."""
    if "shell" not in table:
        if "shell_args" in table:
            raise table.unsupported("shell_args", "there is no shell beside these to pass them to")
        return ()
    shell = (*_words(table, "shell"), *_words(table, "shell_args"))
    if shell and PurePosixPath(shell[0]).stem.lower() in _FOREIGN_SHELLS:
        raise table.unsupported("shell", f"{quote(shell[0])} is not supported")
    for word in shell[1:]:
        if re.fullmatch("-[A-Za-z]*c[A-Za-z]*", word) and word != "-c":
            raise table.unsupported(
                "shell", f"Dagu takes no -c inside {quote(word)}", "write the flags apart"
            )
    return shell


def _patterns(table: Table, key: str) -> tuple[str, ...]:
    for pattern in table.texts(key):
        try:
            is_known = not pattern.startswith("re:") or compile_pattern(pattern[3:])
        except (re.error, RecursionError, OverflowError) as error:
            raise table.error(
                key, f"{quote(pattern)} is not a regular expression: {error}"
            ) from None
        if not is_known:
            raise table.unsupported(key, f"{quote(pattern)} may not match here as it does in Go")
    return table.texts(key)


def read_conditions(table: Table) -> tuple[Condition, ...]:
    """Read the preconditions of a DAG or a step."""

    def condition(entry: Node) -> Condition:
        if isinstance(entry, str):
            return Condition(entry)
        if not isinstance(entry, Table):
            raise table.error("preconditions", "expected a command, or a map with a condition")
        entry = entry.settings(command="condition").only(
            ("condition", "expected", "negate"), ("eval",)
        )
        text = entry.text("condition")
        expected = entry.text("expected")
        if not text:
            raise table.error("preconditions", "there is no condition")
        if _patterns(entry, "expected") and "`" in f"{text}{expected}":
            raise table.unsupported(
                "preconditions", f"a backtick beside expected {VERSIONED}", "test it in a command"
            )
        return Condition(text, expected, entry.flag("negate"))

    return tuple(map(condition, table.entries("preconditions")))


def _continue_on(step: Table) -> ContinueOn:
    if isinstance(word := step.get("continue_on"), str):
        if word.lower() not in ("failed", "failure", "skipped"):
            raise step.error(
                "continue_on", f"unknown outcome {quote(word)}", "write failed, skipped or a map"
            )
        return ContinueOn(failure=word.lower() != "skipped", skipped=word.lower() == "skipped")
    table = step.table("continue_on", failed="failure")
    table.only(("failure", "skipped", "exit_code", "output", "mark_success"))
    codes = _exit_codes(table)
    output = _patterns(table, "output")
    return ContinueOn(
        table.flag("failure"), table.flag("skipped"), codes, output, table.flag("mark_success")
    )


def _retry(step: Table) -> Retry:
    table = step.table("retry_policy").only(
        ("limit", "interval_sec", "exit_code", "backoff", "max_interval_sec")
    )
    if table and not {"limit", "interval_sec"} <= table.keys():
        raise step.error("retry_policy", "it needs both limit and interval_sec")
    codes = _exit_codes(table)
    longest = table.number("max_interval_sec") or None
    return Retry(
        int(table.number("limit")),
        table.number("interval_sec"),
        codes,
        read_backoff(table),
        longest,
    )


def read_backoff(policy: Table) -> float:
    """Read the factor by which each wait between retries grows."""
    if (policy.text("backoff") or "no").isalpha():
        return 2 if policy.flag("backoff") else 1
    if 0 < policy.number("backoff") <= 1:
        raise policy.error(
            "backoff", "the factor must be above 1", "or write true, which doubles each wait"
        )
    return policy.number("backoff") or 1
