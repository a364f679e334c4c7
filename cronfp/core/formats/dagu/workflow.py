"""From a DAG file's document to a `Workflow`. A `CronError` from here means "not runnable here", and says why."""

import re
from collections.abc import Collection, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from cronfp.core.errors import CronError, did_you_mean, quote
from cronfp.core.formats.dagu.step import read_conditions, read_env, read_params, read_shell, read_step
from cronfp.core.formats.document import Node, Table
from cronfp.core.steps.progress import ancestors
from cronfp.core.steps.variables import CONTEXT
from cronfp.core.steps.workflow import Pairs, Step, Workflow

SCHEDULE_KEYS = ("schedule", "catchup_window", "overlap_policy", "skip_if_successful", "restart_wait_sec")
_MAIL_KEYS = ("mail_on", "smtp", "error_mail", "info_mail", "wait_mail", "mail_on_error")
_DAG_KEYS = (
    *("name", "steps", "type", "shell", "shell_args", "working_dir", "env", "dotenv", "params"),
    *("preconditions", "handler_on", "max_active_steps", "max_output_size", "timeout_sec"),
    *("max_clean_up_time_sec", "description", "group", "labels", "tags", "hist_retention_days"),
    *("hist_retention_runs", "log_dir", "log_output", "run_config", "webhook", "otel", "max_active_runs", "queue"),
)
_HANDLERS = ("init", "success", "failure", "abort", "exit")
_MOST_STEPS = 2000


class Reading(NamedTuple):
    """A workflow, notes on it, and the `run` values that Dagu 1.x would have taken for the name of another DAG."""

    workflow: Workflow
    notes: list[str]
    calls: list[str]


def read_workflow(layers: Sequence[Table]) -> Reading:
    """A DAG's workflow, from the `settings()` of any `base.yaml` files and then of its own."""
    dag = layers[-1].only((*_DAG_KEYS, *SCHEDULE_KEYS, *_MAIL_KEYS))

    def holder(key: str) -> Table:
        return next((table for table in reversed(layers) if key in table), dag)

    kind = (holder("type").text("type") or "").lower() or None
    if kind not in (None, "chain", "graph"):
        raise holder("type").error("type", f"{quote(kind)} is not supported", "write chain or graph")
    groups = _groups(dag)
    steps, guessed = _wired(groups, "graph" if isinstance(dag.get("steps"), Table) else kind)
    handlers = {
        event: read_step(_as_table(node, table.lines[event]), f"on_{event}")
        for table in (source.table("handler_on", cancel="abort").only(_HANDLERS) for source in layers)
        for event, node in table.items()
        if node
    }
    dotenv = holder("dotenv")
    workflow = Workflow(
        steps,
        tuple(handlers.items()),
        read_conditions(holder("preconditions")),
        tuple(read_params(holder("params"))),
        tuple(pair for table in layers for pair in read_env(table)),
        () if dotenv.get("dotenv") == [] else (".env", *dotenv.texts("dotenv")),
        shell=read_shell(holder("shell")),
        working_dir=holder("working_dir").text("working_dir"),
        max_active_steps=int(holder("max_active_steps").number("max_active_steps")),
        max_output_size=int(holder("max_output_size").number("max_output_size")) or Workflow(()).max_output_size,
        timeout=holder("timeout_sec").number("timeout_sec") or None,
        clean_up_time=holder("max_clean_up_time_sec").number("max_clean_up_time_sec", Workflow(()).clean_up_time),
    )
    _check_references(workflow)
    step_tables = [table for group in groups for table in group]
    tables = (*layers, *step_tables)
    mail = dict.fromkeys(table.spellings[key] for table in tables for key in _MAIL_KEYS if key in table)
    notes = [f"{', '.join(mail)}: no effect, as cronfp sends no mail"] if mail else []
    if guessed:
        notes.append("steps with no depends wait for the step above; `type: graph` runs them side by side")
    calls = [text for table in step_tables for text in table.texts("run") if not re.search(r"\s", text)]
    return Reading(workflow, notes, calls)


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
    steps = [read_step(table, f"{'script' if 'script' in table else 'cmd'}_{n}") for n, table in enumerate(tables, 1)]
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
                raise table.error("depends", f"there is no step {quote(label)}", did_you_mean(label, list(positions)))
        steps[index] = steps[index]._replace(depends=tuple(positions[label] for label in table.texts("depends")))
    try:
        TopologicalSorter({index: step.depends for index, step in enumerate(steps)}).prepare()
    except CycleError as cycle:
        names = " -> ".join(steps[index].name for index in cycle.args[1])
        raise tables[cycle.args[1][0]].error("depends", f"the steps form a cycle: {quote(names)}") from None

    looks_down = any(needed > index for index, step in enumerate(steps) for needed in step.depends)
    if kind == "graph":
        return tuple(steps), False
    above, guessed = range(0), False
    for group in groups:
        here = range(above.stop, above.stop + len(group))
        for index in (index for index in here if "depends" not in tables[index]):
            waits = tuple(other for other in above if not (looks_down and index in ancestors(steps, other)))
            steps[index], guessed = steps[index]._replace(depends=waits), guessed or bool(waits)
        above = here
    return tuple(steps), guessed and kind is None


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, tuple):
        for item in value:
            yield from _texts(item)


def _check_references(workflow: Workflow) -> None:
    """Refuse a `${a.b}` that Dagu would fill in and we would not. Any other is the script's own."""
    steps = (*workflow.steps, *(step for _, step in workflow.handlers))
    variables: Pairs = (*workflow.params, *workflow.env, *(pair for step in steps for pair in step.env))
    dagus: Collection[str | None] = {
        *("consts", "steps", "secrets", "context"),
        *(label for step in steps for label in (step.id, step.name, step.output)),
        *(name for name, _ in variables),
    } - {"env", "params"}
    for text in _texts(workflow):
        for head, rest in re.findall(r"\$\{([\w-]+)\.([^{}]*)\}", text):
            supported = rest in CONTEXT if head == "context" else head in ("env", "params") and "." not in rest
            if not supported and (head in dagus or head in ("env", "params")):
                raise CronError(f"the reference {quote(f'${{{head}.{rest}}}')} is not supported")
        if "\0" in text:
            raise CronError(f"{quote(text)} holds a NUL character, which no process can be given")
