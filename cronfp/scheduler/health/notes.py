"""What has become of each DAG that no record shows."""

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
"""Of a DAG: its file is gone for now; it has lost its schedule; it can't run; its schedule has
raised; a person has let it go; Dagu has a run of it going.

Of a whole folder: Dagu's scheduler is running; work waits in Dagu's queue.
"""
WHOLE_FOLDER = ""
"""What stands for a DAG's name in a note on its folder."""


class Note(NamedTuple):
    """Why a note holds, and since when."""

    text: str
    since: Instant


class NoteChange(NamedTuple):
    """A note to make on a DAG or, if it is None, to strike out."""

    name: str
    kind: NoteKind
    note: Note | None = None


WhyNotRunnable = Callable[[DagDefinition], str | None]
"""Says why no run of a DAG can come to anything, if that can be told in advance."""


def note_changes(
    decisions: Iterable[Decision], at: Instant, why_not_runnable: WhyNotRunnable
) -> Iterator[NoteChange]:
    """What some decisions change in the notes, in order."""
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
