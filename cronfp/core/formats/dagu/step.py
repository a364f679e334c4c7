"""The keys of a step, and those of a DAG that are like them. A `CronError` means "not runnable here"."""

import re
import shlex
import signal
from collections.abc import Iterator

from cronfp.core.errors import CronError, quote
from cronfp.core.formats.document import Node, Table
from cronfp.core.steps.workflow import Condition, ContinueOn, Retry, Step

_STEP_KEYS = (
    *("name", "id", "depends", "command", "run", "script", "shell", "shell_args", "with", "working_dir", "env"),
    *("output", "stdout", "stderr", "continue_on", "retry_policy", "preconditions", "timeout_sec"),
    *("signal_on_stop", "description", "log_output", "mail_on_error"),
)
VERSIONED = "means different things in different versions of Dagu"


def read_step(table: Table, fallback_name: str) -> Step:
    if "run" in table and "params" in table:
        raise table.error("params", f"with run, this {VERSIONED}")
    table.only(_STEP_KEYS)
    if clash := "run" in table and next((key for key in ("command", "script", "shell") if key in table), None):
        raise table.error(clash, "this can't stand beside run", "keep one; run takes its shell from with.shell")
    commands, script = table.texts("run") or table.texts("command"), table.text("script")
    if not (commands or script):
        raise CronError(
            "a step has no command, run or script", field="steps", line=min(table.lines.values(), default=None)
        )
    stop_signal = (table.text("signal_on_stop") or "SIGTERM").upper()
    if stop_signal not in signal.Signals.__members__:
        raise table.error("signal_on_stop", f"unknown signal {quote(stop_signal)}", "write a name such as SIGINT")
    return Step(
        table.text("name") or table.text("id") or fallback_name,
        table.text("id"),
        commands=() if script else commands,
        script=script,
        interpreter=tuple(word for text in commands for word in _split(table, "command", text)) if script else (),
        shell=read_shell(table) or read_shell(table.table("with").only(("shell", "shell_args"))),
        working_dir=table.text("working_dir"),
        env=tuple(read_env(table)),
        output=(table.text("output") or "").removeprefix("$") or None,
        stdout=table.text("stdout"),
        stderr=table.text("stderr"),
        continue_on=_continue_on(table),
        retry=_retry(table),
        preconditions=read_conditions(table),
        timeout=table.number("timeout_sec") or None,
        stop_signal=stop_signal,
    )


def _words(table: Table, key: str) -> tuple[str, ...]:
    """A list of arguments, or text to be split into them as a shell would."""
    if isinstance(table.get(key), list):
        return table.texts(key)
    return _split(table, key, table.text(key) or "")


def _split(table: Table, key: str, text: str) -> tuple[str, ...]:
    try:
        return tuple(shlex.split(text))
    except ValueError:
        raise table.error(key, "a quote is never closed") from None


def read_shell(table: Table) -> tuple[str, ...]:
    if "shell" not in table and "shell_args" in table:
        raise table.error("shell_args", "there is no shell to pass these to", "name the shell beside them")
    return (*_words(table, "shell"), *_words(table, "shell_args")) if "shell" in table else ()


def _pairs(table: Table, key: str) -> Iterator[tuple[str, str]]:
    """A map, or a list of maps and `K=V` texts. Text with no `=` gets an empty name."""
    for entry in table.entries(key):
        if isinstance(entry, Table):
            yield from ((name, entry.text(name) or "") for name in entry)
        elif isinstance(entry, str):
            yield _pair(entry)
        else:
            raise table.error(key, "expected NAME: value or NAME=value")


def _pair(text: str) -> tuple[str, str]:
    found = re.fullmatch(r"([\w.-]+)=(.*)", text, re.DOTALL)
    return (found[1], found[2]) if found else ("", text)


def read_env(table: Table) -> Iterator[tuple[str, str]]:
    for name, value in _pairs(table, "env"):
        if not name or "=" in name:
            raise table.error("env", f"{quote(name or value)} is not a variable", "write NAME: value or NAME=value")
        if "`" in value:
            raise table.error("env", f"a backtick, as in {name}, {VERSIONED}", "compute it in a step with output:")
        yield name, value


def read_params(table: Table) -> Iterator[tuple[str, str]]:
    entries = table.entries("params")
    declared = [e.settings() for e in entries if isinstance(e, Table) and "name" in e and len(e) > 1]
    if isinstance(table.get("params"), str):
        yield from map(_pair, _words(table, "params"))
    elif declared and isinstance(table["params"], list):
        if len(declared) < len(entries):
            raise table.error("params", "declared and plain params are mixed", "give each one a name and a default")
        for param in declared:
            param.only(("name", "default", "type", "description", "required"))
            if param.flag("required") and param.get("default") is None:
                raise param.error("required", "a scheduled run has no value for this param", "give it a default")
            yield param.text("name") or "", param.text("default") or ""
    elif any(isinstance(entry, Table) and {"schema", "eval"} & entry.keys() for entry in entries):
        raise table.error("params", "schema and eval are not supported")
    else:
        yield from _pairs(table, "params")


def _patterns(table: Table, key: str) -> tuple[str, ...]:
    for pattern in table.texts(key):
        try:
            re.compile(pattern[3:] if pattern.startswith("re:") else "")
        except (re.error, RecursionError, OverflowError) as error:
            raise table.error(key, f"{quote(pattern)} is not a regular expression: {error}") from None
    return table.texts(key)


def read_conditions(table: Table) -> tuple[Condition, ...]:
    def condition(entry: Node) -> Condition:
        if isinstance(entry, str):
            return Condition(entry)
        if not isinstance(entry, Table):
            raise table.error("preconditions", "expected a command, or a map with a condition")
        entry = entry.settings(command="condition").only(("condition", "expected", "negate"))
        text = entry.text("condition") or ""
        expected = None if entry.get("expected") is None else (*_patterns(entry, "expected"), "")[0]
        if expected is not None and "`" in text + expected:
            raise table.error("preconditions", f"a backtick beside expected {VERSIONED}", "test it in a command")
        if expected is None and not text:
            raise table.error("preconditions", "there is no condition")
        return Condition(text, entry.text("expected") or expected, entry.flag("negate"))

    return tuple(map(condition, table.entries("preconditions")))


def _continue_on(step: Table) -> ContinueOn:
    if isinstance(word := step.get("continue_on"), str):
        if word.lower() not in ("failed", "failure", "skipped"):
            raise step.error("continue_on", f"unknown outcome {quote(word)}", "write failed, skipped or a map")
        return ContinueOn(failure=word.lower() != "skipped", skipped=word.lower() == "skipped")
    table = step.table("continue_on", failed="failure")
    table.only(("failure", "skipped", "exit_code", "output", "mark_success"))
    codes, output = tuple(map(int, table.numbers("exit_code"))), _patterns(table, "output")
    return ContinueOn(table.flag("failure"), table.flag("skipped"), codes, output, table.flag("mark_success"))


def _retry(step: Table) -> Retry:
    table = step.table("retry_policy").only(("limit", "interval_sec", "exit_code", "backoff", "max_interval_sec"))
    if table and not {"limit", "interval_sec"} <= table.keys():
        raise step.error("retry_policy", "it needs both limit and interval_sec")
    is_flag = (table.text("backoff") or "no").isalpha()
    backoff = 1 + table.flag("backoff") if is_flag else table.number("backoff")
    if backoff <= 1 and not is_flag:
        raise table.error("backoff", "the factor must be above 1", "or write true, which doubles each wait")
    codes, longest = tuple(map(int, table.numbers("exit_code"))), table.number("max_interval_sec") or None
    return Retry(int(table.number("limit")), table.number("interval_sec"), codes, backoff, longest)
