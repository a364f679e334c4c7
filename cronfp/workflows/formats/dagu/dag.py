"""Complete a DAG definition with the policies and the workflow in its file's layers."""

import re
from dataclasses import replace
from datetime import timedelta
from typing import Any

from cronfp.core.dags.definition import RETENTION_DAYS, DagDefinition, with_details
from cronfp.core.dags.file_details import Delegation
from cronfp.core.document import Table
from cronfp.core.errors import printable, quote
from cronfp.workflows.formats.dagu.graph import Cycle
from cronfp.workflows.formats.dagu.problems import VERSIONED, Problems
from cronfp.workflows.formats.dagu.step import read_backoff
from cronfp.workflows.formats.dagu.workflow import Layers, read_workflow, texts_of
from cronfp.workflows.steps.workflow import Pairs, Workflow

_DEFAULT_RETRY_WAIT = 60
_DEFAULT_LONGEST_RETRY_WAIT = 3600


def with_workflow(
    dag: DagDefinition, layers: Layers, host_env: Pairs, passthrough: tuple[str, ...]
) -> DagDefinition:
    """Add the workflow and the policies to a DAG that has only its schedule keys."""
    problems = Problems()
    workflow = read_workflow(layers, problems)._replace(host_env=host_env, passthrough=passthrough)
    timeout = problems.read(0.0, _timeout, layers.holder("timeout_sec"))
    retries = problems.read(dict[str, Any](), _retries, layers.holder("retry_policy"))
    queue = problems.read(None, layers.holder("queue").text, "queue")
    return with_details(
        replace(
            dag,
            queue=queue and printable(queue),
            timeout=_seconds(timeout) or None,
            hist_retention_days=_retention_days(layers),
            **retries,
        ),
        workflow=None if problems.errors else workflow,
        invalid=problems.invalid,
        unsupported=problems.unsupported,
        notes=tuple(dict.fromkeys([*dag.details.notes, *problems.notes])),
        delegation=Delegation(
            workflow=workflow,
            lacks_scheduled_time=_uses_scheduled_time(layers, workflow),
            is_for_a_worker=_has_selector(layers),
            unknown_keys=problems.unknown_keys,
            open_order=problems.open_order,
            has_cycle=any(isinstance(error, Cycle) for error in problems.errors),
        ),
    )


def _uses_scheduled_time(layers: Layers, workflow: Workflow) -> bool:
    """Return whether a DAG mentions `CRONFP_SCHEDULED` without setting it."""
    name = "CRONFP_SCHEDULED"
    return name not in dict(workflow.env) and name in repr(layers.tables)


def _has_selector(layers: Layers) -> bool:
    return isinstance(layers.holder("worker_selector").get("worker_selector"), Table)


def is_pinned_here(layers: Layers) -> bool:
    """Return whether a DAG asks to run locally, even if Dagu sends other runs to workers."""
    return str(layers.holder("worker_selector").get("worker_selector")).lower() == "local"


def _seconds(number: float) -> timedelta:
    return timedelta(seconds=number)


def _timeout(table: Table) -> float:
    """Read a DAG's timeout. As in Dagu, a negative one means none."""
    is_negative = re.fullmatch("-[0-9]+", table.text("timeout_sec") or "")
    return 0 if is_negative else table.number("timeout_sec")


def _retries(table: Table) -> dict[str, Any]:
    """Read a DAG's `retry_policy`, as arguments for `DagDefinition`."""
    policy = table.table("retry_policy").only(
        ("limit", "interval_sec", "backoff", "max_interval_sec")
    )
    if not policy:
        return {}
    if policy.text("limit") is None:
        raise table.error("retry_policy", "it needs a limit")
    backoff = read_backoff(policy)
    longest = policy.number("max_interval_sec") or _DEFAULT_LONGEST_RETRY_WAIT
    return {
        "retries": int(policy.number("limit")),
        "retry_wait": _seconds(policy.number("interval_sec", _DEFAULT_RETRY_WAIT)),
        "retry_backoff": backoff,
        "retry_max_wait": _seconds(longest) or None if backoff > 1 else None,
    }


def _retention_days(layers: Layers) -> int:
    """Read how long a DAG's records are kept.

    Anything but a positive number keeps them for ever.
    """
    written = layers.holder("hist_retention_days").get("hist_retention_days") or str(RETENTION_DAYS)
    return int(written) if isinstance(written, str) and re.fullmatch("[0-9]{1,6}", written) else 0


def possible_calls(table: Table) -> tuple[str, ...]:
    """Return the `run` values that Dagu 1.x would have taken for the name of another DAG."""
    return tuple(text for text in texts_of(table.get("steps"), "run") if not re.search(r"\s", text))


def calling_another(dag: DagDefinition, call: str) -> DagDefinition:
    """Mark a DAG as unsupported, because one of its `run` values names another DAG."""
    return needing_dagu(dag, f"run: {quote(call)} names another DAG, and {VERSIONED}")


def needing_dagu(dag: DagDefinition, reason: str) -> DagDefinition:
    """Mark a DAG as unsupported, adding to any earlier reasons."""
    reasons = filter(None, [dag.unsupported, printable(reason)])
    return with_details(dag, workflow=None, unsupported="; ".join(reasons))


def workspaces(table: Table) -> list[str]:
    """Return the workspaces that a DAG's labels put it in. Each may have a `base.yaml`."""
    labels: list[str] = []
    for entry in (*table.entries("labels"), *table.entries("tags")):
        if isinstance(entry, Table):
            labels += [f"{name}={value}" for name, value in entry.items()]
        elif isinstance(entry, str):
            labels += entry.replace(",", " ").split()
    return [label.partition("=")[2] for label in labels if label.startswith("workspace=")]
