"""From a DAG file's document to a `Plan`. A `CronError` from here means "not runnable here", and says why."""

import re
import shlex
import signal
from collections.abc import Collection, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from cronfp.core.document import Node, Table
from cronfp.core.environment import CONTEXT
from cronfp.core.errors import CronError, closest, quote
from cronfp.core.plan import Condition, ContinueOn, Pairs, Plan, Retry, Step
from cronfp.core.progress import ancestors

SCHEDULE_KEYS = ("schedule", "catchup_window", "overlap_policy", "skip_if_successful", "restart_wait_sec")
_MAIL_KEYS = ("mail_on", "smtp", "error_mail", "info_mail", "wait_mail", "mail_on_error")
_DAG_KEYS = (
    *("name", "steps", "type", "shell", "shell_args", "working_dir", "env", "dotenv", "params"),
    *("preconditions", "handler_on", "max_active_steps", "max_output_size", "timeout_sec"),
    *("max_clean_up_time_sec", "description", "group", "labels", "tags", "hist_retention_days"),
    *("hist_retention_runs", "log_dir", "log_output", "run_config", "webhook", "otel", "max_active_runs", "queue"),
)
_STEP_KEYS = (
    *("name", "id", "depends", "command", "run", "script", "shell", "shell_args", "with", "working_dir", "env"),
    *("output", "stdout", "stderr", "continue_on", "retry_policy", "preconditions", "timeout_sec"),
    *("signal_on_stop", "description", "log_output", "mail_on_error"),
)
_HANDLERS = ("init", "success", "failure", "abort", "exit")
_VERSIONED = "means different things in different versions of Dagu"
_MOST_STEPS = 2000


def read_plan(layers: Sequence[Table]) -> tuple[Plan, list[str]]:
    """A DAG's plan, and notes on it, from the `settings()` of any `base.yaml` files and then of its own."""
    dag = layers[-1].only((*_DAG_KEYS, *SCHEDULE_KEYS, *_MAIL_KEYS))

    def holder(key: str) -> Table:
        return next((table for table in reversed(layers) if key in table), dag)

    kind = (holder("type").text("type") or "").lower() or None
    if kind not in (None, "chain", "graph"):
        raise holder("type").error("type", f"{quote(kind)} is not supported", "write chain or graph")
    groups = _groups(dag)
    steps, guessed = _wired(groups, "graph" if isinstance(dag.get("steps"), Table) else kind)
    handlers = {
        event: _step(_as_table(node, table.lines[event]), f"on_{event}")
        for table in (source.table("handler_on", cancel="abort").only(_HANDLERS) for source in layers)
        for event, node in table.items()
        if node
    }
    dotenv = holder("dotenv")
    plan = Plan(
        steps,
        tuple(handlers.items()),
        _conditions(holder("preconditions")),
        tuple(_params(holder("params"))),
        tuple(pair for table in layers for pair in _env(table)),
        () if dotenv.get("dotenv") == [] else (".env", *dotenv.texts("dotenv")),
        shell=_shell(holder("shell")),
        working_dir=holder("working_dir").text("working_dir"),
        max_active_steps=int(holder("max_active_steps").number("max_active_steps")),
        max_output_size=int(holder("max_output_size").number("max_output_size")) or Plan(()).max_output_size,
        timeout=holder("timeout_sec").number("timeout_sec") or None,
        clean_up_time=holder("max_clean_up_time_sec").number("max_clean_up_time_sec", Plan(()).clean_up_time),
    )
    _check_references(plan)
    tables = (*layers, *(table for group in groups for table in group))
    mail = dict.fromkeys(table.spellings[key] for table in tables for key in _MAIL_KEYS if key in table)
    notes = [f"{', '.join(mail)}: no effect, as cronfp sends no mail"] if mail else []
    if guessed:
        notes.append("steps with no depends wait for the step above; `type: graph` runs them side by side")
    return plan, notes


def sub_dags(dag: Table) -> list[str]:
    """The `run` values that Dagu 1.x would have taken for the name of another DAG."""
    tables = (table for group in _groups(dag) for table in group)
    return [text for table in tables for text in table.texts("run") if not re.search(r"\s", text)]


def _groups(dag: Table) -> list[list[Table]]:
    """The steps in each of their shapes, as groups that may run side by side."""
    node = dag.get("steps")
    if isinstance(node, Table):
        groups = [[_as_table(step, node.lines[name])] for name, step in node.items()]
        for [table], name in zip(groups, node, strict=True):
            table["name"] = name
    else:
        items = ((line, item if isinstance(item, list) else [item]) for line, item in dag.numbered("steps"))
        groups = [[_as_table(step, line) for step in item] for line, item in items if item]
    if sum(map(len, groups)) > _MOST_STEPS:
        raise dag.error("steps", f"there are more than {_MOST_STEPS:,} steps")
    return groups


def _as_table(step: Node, line: int) -> Table:
    if isinstance(step, Table):
        return step.settings(dir="working_dir", precondition="preconditions")
    if not isinstance(step, str):
        raise CronError("a step is a command or a map", field="steps", line=line)
    table = Table()
    table["command"], table.lines["command"] = step, line
    return table


def _wired(groups: Sequence[Sequence[Table]], kind: str | None) -> tuple[tuple[Step, ...], bool]:
    """The steps with their dependencies, and whether any of those had to be guessed."""
    tables = [table for group in groups for table in group]
    steps = [_step(table, f"{'script' if 'script' in table else 'cmd'}_{n}") for n, table in enumerate(tables, 1)]
    positions: dict[str, int] = {}
    for index, step in enumerate(steps):
        for label in filter(None, (step.name, step.id)):
            if positions.setdefault(label, index) != index:
                raise tables[index].error("name", f"two steps are called {quote(label)}", "rename one of them")
    for index, table in enumerate(tables):
        for label in table.texts("depends"):
            if kind == "chain":
                raise table.error("depends", "a chain has no use for this", "remove it, or write type: graph")
            if label not in positions:
                guess = closest(label, positions)
                raise table.error("depends", f"there is no step {quote(label)}", guess and f"did you mean {guess!r}?")
        steps[index] = steps[index]._replace(depends=tuple(positions[label] for label in table.texts("depends")))
    try:
        TopologicalSorter({index: step.depends for index, step in enumerate(steps)}).prepare()
    except CycleError as cycle:
        names = " -> ".join(steps[index].name for index in cycle.args[1])
        raise tables[cycle.args[1][0]].error("depends", f"the steps form a cycle: {quote(names)}") from None

    looks_down = any(needed > index for index, step in enumerate(steps) for needed in step.depends)
    above, guessed = range(0), False
    for group in groups if kind != "graph" else ():
        here = range(above.stop, above.stop + len(group))
        for index in (index for index in here if "depends" not in tables[index]):
            waits = tuple(other for other in above if not (looks_down and index in ancestors(steps, other)))
            steps[index], guessed = steps[index]._replace(depends=waits), guessed or bool(waits)
        above = here
    return tuple(steps), guessed and kind is None


def _step(table: Table, fallback_name: str) -> Step:
    if "run" in table and "params" in table:
        raise table.error("params", f"with run, this {_VERSIONED}")
    table.only(_STEP_KEYS)
    if clash := "run" in table and next((key for key in ("command", "script", "shell") if key in table), None):
        raise table.error(clash, "this can't stand beside run", "keep one; run takes its shell from with.shell")
    commands, script = table.texts("run") or table.texts("command"), table.text("script")
    if not (commands or script):
        raise CronError(
            "a step has no command, run or script", field="steps", line=min(table.lines.values(), default=None)
        )
    if script and commands:
        _words(table, "command")
    stop_signal = (table.text("signal_on_stop") or "SIGTERM").upper()
    if stop_signal not in signal.Signals.__members__:
        raise table.error("signal_on_stop", f"unknown signal {quote(stop_signal)}", "write a name such as SIGINT")
    return Step(
        table.text("name") or table.text("id") or fallback_name,
        table.text("id"),
        commands=commands,
        script=script,
        shell=_shell(table) or _shell(table.table("with").only(("shell", "shell_args"))),
        working_dir=table.text("working_dir"),
        env=tuple(_env(table)),
        output=(table.text("output") or "").removeprefix("$") or None,
        stdout=table.text("stdout"),
        stderr=table.text("stderr"),
        continue_on=_continue_on(table),
        retry=_retry(table),
        preconditions=_conditions(table),
        timeout=table.number("timeout_sec") or None,
        stop_signal=stop_signal,
    )


def _words(table: Table, key: str) -> tuple[str, ...]:
    """A list of arguments, or text to be split into them as a shell would."""
    if isinstance(table.get(key), list):
        return table.texts(key)
    try:
        return tuple(shlex.split(table.text(key) or ""))
    except ValueError:
        raise table.error(key, "a quote is never closed") from None


def _shell(table: Table) -> tuple[str, ...]:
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


def _env(table: Table) -> Iterator[tuple[str, str]]:
    for name, value in _pairs(table, "env"):
        if not name or "=" in name:
            raise table.error("env", f"{quote(name or value)} is not a variable", "write NAME: value or NAME=value")
        if "`" in value:
            raise table.error("env", f"a backtick, as in {name}, {_VERSIONED}", "compute it in a step with output:")
        yield name, value


def _params(table: Table) -> Iterator[tuple[str, str]]:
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


def _conditions(table: Table) -> tuple[Condition, ...]:
    def condition(entry: Node) -> Condition:
        if isinstance(entry, str):
            return Condition(entry)
        if not isinstance(entry, Table):
            raise table.error("preconditions", "expected a command, or a map with a condition")
        entry = entry.settings(command="condition").only(("condition", "expected", "negate"))
        text = entry.text("condition") or ""
        expected = None if entry.get("expected") is None else (*_patterns(entry, "expected"), "")[0]
        if expected is not None and "`" in text + expected:
            raise table.error("preconditions", f"a backtick beside expected {_VERSIONED}", "test it in a command")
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


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, tuple):
        for item in value:
            yield from _texts(item)


def _check_references(plan: Plan) -> None:
    """Refuse a `${a.b}` that Dagu would fill in and we would not. Any other is the script's own."""
    steps = (*plan.steps, *(step for _, step in plan.handlers))
    variables: Pairs = (*plan.params, *plan.env, *(pair for step in steps for pair in step.env))
    dagus: Collection[str | None] = {
        *("consts", "steps", "secrets", "context"),
        *(label for step in steps for label in (step.id, step.name, step.output)),
        *(name for name, _ in variables),
    } - {"env", "params"}
    for text in _texts(plan):
        for head, rest in re.findall(r"\$\{([\w-]+)\.([^{}]*)\}", text) if "${" in text else ():
            supported = rest in CONTEXT if head == "context" else head in ("env", "params") and "." not in rest
            if not supported and (head in dagus or head in ("env", "params")):
                raise CronError(f"the reference {quote(f'${{{head}.{rest}}}')} is not supported")
        if "\0" in text:
            raise CronError(f"{quote(text)} holds a NUL character, which no process can be given")
