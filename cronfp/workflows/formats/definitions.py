"""Get at the steps in a `DagDefinition`, whose type `cronfp.core` does not know."""

from typing import cast

from cronfp.core.dags.definition import DagDefinition
from cronfp.workflows.steps.workflow import Workflow


def workflow_of(dag: DagDefinition) -> Workflow | None:
    """Return a DAG's steps, or None if it has none that cronfp can run."""
    return cast(Workflow | None, dag.workflow)


def readable_workflow(dag: DagDefinition) -> Workflow | None:
    """Return as much of a DAG's workflow as cronfp can read, even if only Dagu can run it."""
    delegation = dag.details.delegation
    return workflow_of(dag) or cast(Workflow | None, delegation and delegation.workflow)


def has_failure_handler(dag: DagDefinition) -> bool:
    """Return whether cronfp runs a DAG's steps, and they include a failure handler."""
    workflow = workflow_of(dag)
    return workflow is not None and "failure" in dict(workflow.handlers)
