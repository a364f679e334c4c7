"""Notes: the facts about a DAG or a folder that no run's record shows."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.due.fires import ScheduleFailed
from cronfp.core.times.instants import Instant
from cronfp.scheduler.state_machine.events import (
    Absent,
    Decision,
    Removed,
    SaveDefinition,
    Unscheduled,
)
from cronfp.scheduler.state_machine.state import why_missing

NoteKind = Literal[
    "absent", "unscheduled", "unfit", "retired", "forgotten", "elsewhere", "rival", "stranded"
]
"""The kinds of note. These words are stored.

- absent: the DAG's file is missing for now.
- unscheduled: it has lost its schedule.
- unfit: it can't run.
- retired: it is disabled, because its schedule raised an error.
- forgotten: someone ran `cronfp forget`.
- elsewhere: Dagu is running it.
- rival: Dagu's scheduler is running on the folder.
- stranded: work waits in Dagu's queue, and nothing processes it.
"""
WHOLE_FOLDER = ""
"""Takes the place of a DAG's name in a note about the whole folder."""


class Note(NamedTuple):
    """A note's reason, and when it was first made."""

    text: str
    since: Instant


class NoteChange(NamedTuple):
    """A note to store for a DAG or, if `note` is None, to delete."""

    name: str
    kind: NoteKind
    note: Note | None = None


WhyNotRunnable = Callable[[DagDefinition], str | None]
"""Returns why a DAG can't run, if that is known in advance."""


def note_changes(
    decisions: Iterable[Decision], at: Instant, why_not_runnable: WhyNotRunnable
) -> Iterator[NoteChange]:
    """Yield the changes to the notes that follow from some decisions, in order."""
    for decision in decisions:
        match decision:
            case SaveDefinition(dag):
                yield from _deletions(dag.name, "absent", "retired", "forgotten", "elsewhere")
                reason = why_not_runnable(dag)
                yield NoteChange(dag.name, "unfit", Note(reason, at) if reason else None)
                if dag.schedule:
                    yield NoteChange(dag.name, "unscheduled")
            case Absent(dag):
                yield NoteChange(dag.name, "absent", Note(why_missing(dag), at))
            case Removed(name):
                yield from _deletions(name, "absent", "retired", "unfit", "elsewhere")
            case Unscheduled(name, reason):
                yield NoteChange(name, "unscheduled", Note(reason, at))
            case ScheduleFailed(name, error):
                yield NoteChange(name, "retired", Note(f"its schedule raised: {error}", at))


def _deletions(name: str, *kinds: NoteKind) -> list[NoteChange]:
    return [NoteChange(name, kind) for kind in kinds]
