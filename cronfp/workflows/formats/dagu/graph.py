"""Parse the list or map of a DAG's steps, and work out their dependencies."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

from toolz import concat

from cronfp.core.document import Node, Table
from cronfp.core.errors import CronError, did_you_mean, quote
from cronfp.workflows.steps.progress import ancestors
from cronfp.workflows.steps.workflow import Step

_MOST_STEPS = 2000


class Cycle(CronError):
    """Some steps depend on each other in a cycle."""


def step_groups(dag: Table) -> list[list[Table]]:
    """Return a DAG's steps as groups, in order. The steps of a group may run in parallel."""
    node = dag.get("steps")
    if isinstance(node, Table):
        groups = [[step_table(step, node.lines[name])] for name, step in node.items()]
        for [table], name in zip(groups, node, strict=True):
            table["name"] = name
    else:
        items = (
            (line, item if isinstance(item, list) else [item])
            for line, item in dag.numbered("steps")
        )
        groups = [[step_table(step, line) for step in item] for line, item in items if item]
    if sum(map(len, groups)) > _MOST_STEPS:
        raise dag.error("steps", f"there are more than {_MOST_STEPS:,} steps")
    return groups


def step_table(step: Node, line: int) -> Table:
    """Return a step as a map, even if it was written as a bare command."""
    if isinstance(step, Table):
        return step.settings(dir="working_dir", precondition="preconditions")
    if not isinstance(step, str):
        raise CronError("a step is a command or a map", field="steps", line=line)
    table = Table()
    table["command"] = step
    table.lines["command"] = line
    return table


def with_dependencies(
    steps: Sequence[Step], groups: Sequence[Sequence[Table]], kind: str | None
) -> list[Step]:
    """Return the steps, each with the indexes of those that it depends on.

    `groups` has the same steps as they were written.
    """
    tables = list(concat(groups))
    positions: dict[str, int] = {}
    for index, step in enumerate(steps):
        for label in filter(None, (step.name, step.id)):
            if positions.setdefault(label, index) != index:
                raise tables[index].error(
                    "name", f"two steps are called {quote(label)}", "rename one of them"
                )

    def stated(table: Table) -> tuple[int, ...]:
        for label in table.texts("depends"):
            if kind == "chain":
                raise table.error(
                    "depends", "a chain has no use for this", "remove it, or write type: graph"
                )
            if label not in positions:
                raise table.error(
                    "depends",
                    f"there is no step {quote(label)}",
                    did_you_mean(label, list(positions)),
                )
        return tuple(positions[label] for label in table.texts("depends"))

    wired = [
        step._replace(depends=stated(table)) for step, table in zip(steps, tables, strict=True)
    ]
    try:
        TopologicalSorter({index: step.depends for index, step in enumerate(wired)}).prepare()
    except CycleError as cycle:
        names = " -> ".join(steps[index].name for index in cycle.args[1])
        line = tables[cycle.args[1][0]].lines.get("depends")
        raise Cycle(f"the steps form a cycle: {quote(names)}", field="depends", line=line) from None
    return wired if kind == "graph" else _chained(wired, groups)


def _chained(steps: list[Step], groups: Sequence[Sequence[Table]]) -> list[Step]:
    """Make each step with no `depends` wait for the group above it, unless that makes a cycle."""
    looks_down = any(needed > index for index, step in enumerate(steps) for needed in step.depends)
    above = range(0)
    for group in groups:
        here = range(above.stop, above.stop + len(group))
        for index, table in zip(here, group, strict=True):
            if "depends" not in table:
                waits = tuple(
                    other
                    for other in above
                    if not (looks_down and index in ancestors(steps, other))
                )
                steps[index] = steps[index]._replace(depends=waits)
        above = here
    return steps
