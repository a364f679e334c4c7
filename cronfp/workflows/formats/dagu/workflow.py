"""Parse a DAG file's layers into its workflow. Unlisted keys are refused."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import get_args

from toolz import concat

from cronfp.core.document import Table
from cronfp.core.errors import Unsupported, did_you_mean, quote
from cronfp.workflows.formats.dagu.code_in_values import code_in_values
from cronfp.workflows.formats.dagu.graph import step_groups, step_table, with_dependencies
from cronfp.workflows.formats.dagu.mail import MAIL_KEYS, read_mail
from cronfp.workflows.formats.dagu.problems import Problems
from cronfp.workflows.formats.dagu.references import check_references, texts_in
from cronfp.workflows.formats.dagu.schedule import SCHEDULE_KEYS
from cronfp.workflows.formats.dagu.step import read_conditions, read_defaults, read_shell, read_step
from cronfp.workflows.formats.dagu.values import (
    Defaults,
    read_consts,
    read_env,
    read_param_types,
    read_params,
)
from cronfp.workflows.steps.workflow import ContinueOn, Handler, Retry, Step, Workflow

_UNDERSTOOD = (
    "name",
    "steps",
    "type",
    "shell",
    "shell_args",
    "working_dir",
    "env",
    "dotenv",
    "params",
    "consts",
    "defaults",
    "preconditions",
    "handler_on",
    "max_active_steps",
    "max_output_size",
    "timeout_sec",
    "max_clean_up_time_sec",
    "queue",
    "retry_policy",
    "hist_retention_days",
    "description",
    "group",
    "labels",
    "tags",
)
_WITHOUT_EFFECT = (
    "hist_retention_runs",
    "log_dir",
    "log_output",
    "run_config",
    "webhook",
    "otel",
    "max_active_runs",
    "wait_mail",
    "mail_on_error",
)
_DAGUS = (
    "tasks",
    "artifacts",
    "step_types",
    "actions",
    "delay_sec",
    "worker_selector",
    "container",
    "resources",
    "registry_auths",
    "ssh",
    "s3",
    "llm",
    "redis",
    "harnesses",
    "harness",
    "kubernetes",
    "secrets",
    "tools",
    "functions",
)
_KEYS = (*_UNDERSTOOD, *SCHEDULE_KEYS, *MAIL_KEYS, *_WITHOUT_EFFECT)
_HANDLERS: tuple[Handler, ...] = get_args(Handler)
_BLANK = Workflow(())
ORDER_NOTE = "steps with no depends wait for the step above; `type: graph` runs them side by side"


class Layers:
    """The `settings()` of any `base.yaml` files, followed by those of the DAG's own file."""

    def __init__(self, tables: Sequence[Table]) -> None:
        self.tables = tables
        self.own = tables[-1]

    def holder(self, key: str) -> Table:
        """Return the highest layer that has a key."""
        for table in reversed(self.tables):
            if key in table:
                return table
        return self.own


def read_workflow(layers: Layers, problems: Problems) -> Workflow:
    """Parse a DAG's workflow. It can only run if no error was added to `problems`."""
    read = problems.read
    holder = layers.holder
    for table in layers.tables:
        problems.errors += table.key_errors(_KEYS, _DAGUS)
    defaults = [
        read(Table(), read_defaults, table) for table in layers.tables if "defaults" in table
    ]
    groups = read(list[list[Table]](), step_groups, layers.own)
    params, required = _params(layers, problems)
    workflow = Workflow(
        _steps(layers, groups, defaults, problems),
        _handlers(layers, defaults, problems),
        preconditions=read((), read_conditions, holder("preconditions")),
        consts=problems.read_each(read_consts, layers.tables),
        params=tuple(params),
        required=tuple(required),
        param_types=problems.read_each(read_param_types, layers.tables),
        env=problems.read_each(read_env, layers.tables),
        dotenv=read((), _dotenv, layers),
        shell=read(
            (), read_shell, holder("shell") if "shell" in holder("shell") else holder("shell_args")
        ),
        working_dir=read(None, holder("working_dir").text, "working_dir"),
        max_active_steps=int(read(0.0, holder("max_active_steps").number, "max_active_steps")),
        max_output_size=int(read(0.0, holder("max_output_size").number, "max_output_size"))
        or _BLANK.max_output_size,
        clean_up_time=read(
            0.0,
            holder("max_clean_up_time_sec").number,
            "max_clean_up_time_sec",
            _BLANK.clean_up_time,
        ),
    )
    check_references(workflow, problems)
    problems.errors += code_in_values(workflow)
    _check_logs(layers, workflow, problems)
    _note_ignored_keys(layers, list(concat(groups)), problems)
    all_text = " ".join(texts_in(workflow))
    has_artifacts = "DAG_RUN_ARTIFACTS_DIR" in all_text or "paths.artifacts_dir" in all_text
    return workflow._replace(has_artifacts=has_artifacts, mail=read_mail(layers.tables, problems))


def _steps(
    layers: Layers, groups: list[list[Table]], defaults: list[Table], problems: Problems
) -> tuple[Step, ...]:
    tables = list(concat(groups))
    steps = [
        read_step(table, _generated_name(table, n), defaults, problems)
        for n, table in enumerate(tables, 1)
    ]
    kind = (problems.read(None, layers.holder("type").text, "type") or "").lower() or None
    if kind not in (None, "chain", "graph"):
        holder = layers.holder("type")
        remedy = did_you_mean(kind, ("chain", "graph"), cutoff=0.75)
        error = holder.error if remedy else holder.unsupported
        problems.errors.append(
            error("type", f"{quote(kind)} is not supported", remedy or "write chain or graph")
        )
    if isinstance(layers.own.get("steps"), Table):
        kind = "graph"
    wired = problems.read(steps, with_dependencies, steps, groups, kind)
    if kind is None and any(
        step.depends and "depends" not in table for step, table in zip(wired, tables, strict=True)
    ):
        problems.notes.append(ORDER_NOTE)
        problems.open_order = _open_order(tables)
    return tuple(wired)


def _open_order(steps: Sequence[Table]) -> str:
    problem = "it has no type, and Dagu's versions disagree on the order of its steps"
    if any("depends" in step for step in steps):
        return f"{problem}; the line `type: graph` keeps it here"
    return (
        f"{problem}; the line `type: graph` (side by side) or `type: chain` (in turn) keeps it here"
    )


def _generated_name(step: Table, number: int) -> str:
    text = step.get("run") or step.get("command")
    is_script = "script" in step or (isinstance(text, str) and "\n" in text.strip())
    return f"script_{number}" if is_script else f"cmd_{number}"


def _handlers(
    layers: Layers, defaults: list[Table], problems: Problems
) -> tuple[tuple[Handler, Step], ...]:
    """Parse the handlers. As in Dagu, they are not retried and `continue_on` does not apply."""
    handlers: dict[Handler, Step] = {}
    for layer in layers.tables:
        table = problems.read(Table(), partial(layer.table, cancel="abort"), "handler_on")
        problems.errors += table.key_errors(_HANDLERS, ("wait",))
        for event in _HANDLERS:
            if table.get(event) and (
                own := problems.read(None, step_table, table[event], table.lines[event])
            ):
                step = read_step(own, f"on_{event}", defaults, problems)
                handlers[event] = step._replace(retry=Retry(), continue_on=ContinueOn())
    return tuple(handlers.items())


def _params(layers: Layers, problems: Problems) -> tuple[Defaults, list[str]]:
    """Parse the params of all layers. The DAG's own come first, so they keep their positions."""
    params: Defaults = []
    required: list[str] = []
    for table in reversed(layers.tables):
        more, names = problems.read((Defaults(), list[str]()), read_params, table)
        taken = {name for name, _ in params}
        params += [(name, value) for name, value in more if name not in taken]
        required += names
    for name, value in params:
        if value is None and name in required:
            problems.notes.append(
                f"the param {name} has no default, so a run fails unless `cronfp start` gives it"
            )
    return params, required


def _dotenv(layers: Layers) -> tuple[str, ...]:
    if layers.holder("dotenv").get("dotenv") == []:
        return ()
    return (".env", *concat(table.texts("dotenv") for table in layers.tables))


def _check_logs(layers: Layers, workflow: Workflow, problems: Problems) -> None:
    """Refuse merged logs if a step matches on its output, as cronfp keeps the two streams apart."""
    if any(step.continue_on.output for step in workflow.steps) and "merged" in texts_of(
        layers.tables, "log_output"
    ):
        problems.errors.append(
            Unsupported("log_output: merged beside continue_on.output is not supported")
        )


def texts_of(node: object, key: str) -> Iterator[str]:
    """Yield each text under a key, at any depth."""
    if isinstance(node, Table) and isinstance(text := node.get(key), str):
        yield text
    if isinstance(node, Table | list):
        for child in node.values() if isinstance(node, Table) else node:
            yield from texts_of(child, key)


def _note_ignored_keys(layers: Layers, steps: list[Table], problems: Problems) -> None:
    own = [
        table.spellings[key]
        for table in (layers.own, *steps)
        for key in table
        if key in _WITHOUT_EFFECT
    ]
    ignored_in_base = (*_WITHOUT_EFFECT, *SCHEDULE_KEYS)
    inherited = [
        table.spellings[key]
        for table in layers.tables[:-1]
        for key in table
        if key in ignored_in_base
    ]
    for keys, place in ((own, ""), (inherited, " in base.yaml")):
        if keys:
            problems.notes.append(f"{', '.join(dict.fromkeys(keys))}{place}: no effect")
