"""Decide from the result of `dagu validate` whether a DAG is delegated, runs here or is invalid."""

from dataclasses import replace
from typing import NamedTuple

from cronfp.core.dags.definition import DagDefinition, with_details
from cronfp.workflows.formats.dagu.workflow import ORDER_NOTE

ALL_ARE_DELEGATED = "--exec delegates every DAG"


class ValidationResult(NamedTuple):
    """Dagu's result for one version of a file. `obstacle` is set if Dagu is too old to ask.

    Dagu does not check the dependencies in a file that has a `name`, so that result `is_partial`.
    """

    refusal: str | None = None
    obstacle: str | None = None
    is_partial: bool = False


def needs_validation(dag: DagDefinition) -> bool:
    """Return whether Dagu's validation could change where a DAG runs."""
    return dag.details.delegation is not None and any(
        [dag.unsupported, dag.invalid, dag.details.delegation.open_order]
    )


def as_delegated(dag: DagDefinition) -> DagDefinition:
    """Mark a DAG as delegated, for an `--exec` that calls Dagu. Only a cycle keeps it invalid."""
    if dag.details.delegation is None or dag.details.delegation.has_cycle:
        return dag
    return with_details(dag, workflow=None, invalid=None, unsupported=ALL_ARE_DELEGATED)


def without_dagu(dag: DagDefinition) -> DagDefinition:
    """Adjust a DAG for a host with no Dagu.

    A key that Dagu doesn't know either is then a mistake.
    """
    if dag.details.delegation is None or dag.invalid or not dag.details.delegation.unknown_keys:
        return dag
    unknown = dag.details.delegation.unknown_keys
    return with_details(dag, invalid=f"{unknown}, which Dagu 2.15 lacks too", unsupported=None)


def with_validation(dag: DagDefinition, result: ValidationResult) -> DagDefinition:
    """Apply a validation result to a DAG."""
    assert dag.details.delegation
    is_only_unsupported = dag.unsupported and not dag.invalid
    if result.obstacle:
        if is_only_unsupported:
            return with_details(
                dag, delegation=replace(dag.details.delegation, obstacle=result.obstacle)
            )
        return dag
    if result.refusal:
        return _refused(dag, result.refusal) if is_only_unsupported else dag
    if dag.invalid and (dag.details.delegation.has_cycle or result.is_partial):
        return dag
    reason = dag.unsupported or dag.invalid or dag.details.delegation.open_order
    notes = tuple(note for note in dag.details.notes if note != ORDER_NOTE)
    return with_details(dag, workflow=None, invalid=None, unsupported=reason, notes=notes)


def _refused(dag: DagDefinition, refusal: str) -> DagDefinition:
    if dag.unsupported == ALL_ARE_DELEGATED:
        return with_details(dag, invalid=f"Dagu refuses it: {refusal}", unsupported=None)
    return with_details(
        dag,
        invalid=f"it can't run here ({dag.unsupported}), and Dagu refuses it: {refusal}",
        unsupported=None,
    )
