"""What is known of a folder. A store gives these to `status` and to its scheduler alike."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from itertools import islice
from typing import NamedTuple

from cronfp.core.records import Run, next_attempt, started_or_due
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.instants import Instant, instant
from cronfp.scheduler.health.notes import Note, NoteKind

RECENT_SUCCESSES = 20
_MANUAL_RUNS_IN_A_ROW = 20  # beyond which nothing older is looked for


class SchedulerFacts(NamedTuple):
    """A live scheduler: how long ago it finished a turn, and why and for how long its store has
    been failing.
    """

    pid: int
    silent_for: timedelta = timedelta(0)
    store_error: str | None = None
    store_failing_for: timedelta = timedelta(0)


class DagFacts(NamedTuple):
    """A DAG that a scheduler has loaded, and has not removed.

    It `is_off` if it is paused or suspended, and `is_bounded` if a timeout or a stop schedule ends
    its runs. `result` is as `result_among` gives it. `skipped_fires` are those that overlap has
    cost it since its oldest open run came, or the one that Dagu has going.
    """

    name: str
    is_scheduled: bool = True
    is_off: bool = False
    is_bounded: bool = False
    queue: str | None = None
    notes: Mapping[NoteKind, Note] = {}
    result: Run | None = None
    # What its latest run said of a precondition that could not be run.
    missing_command: str | None = None
    open_runs: Sequence[Run] = ()
    skipped_fires: int = 0
    longest_success: timedelta = timedelta(0)  # of its recent ones


class EmptyFolder(NamedTuple):
    """A folder that had scheduled DAGs has had none since an instant.

    `schedules` are of those that may come back.
    """

    since: Instant
    schedules: Sequence[Schedule] = ()


class Undelivered(NamedTuple):
    """Alerts that a receiver has not taken: how many, since when, and the latest reason."""

    total: int
    since: Instant
    reason: str


class FolderFacts(NamedTuple):
    """A folder that has been scheduled. `dags` need only hold those that may have a problem.

    `unattended` are the scheduled files that no live scheduler takes, and `mistakes` say why each
    bad file won't load. `source` is how `cronfp check` is pointed at it.
    """

    name: str
    schedulers: Sequence[SchedulerFacts] = ()
    has_scheduler: bool = True
    unattended: Collection[str] = ()
    mistakes: Mapping[str, str] = {}
    dags: Sequence[DagFacts] = ()
    workers: int | None = None
    empty_folder: EmptyFolder | None = None
    undelivered: Undelivered | None = None
    source: Sequence[str] = ()
    notes: Mapping[NoteKind, Note] = {}


def empty_folder_of(
    dags: Iterable[tuple[Schedule | None, Mapping[NoteKind, Note]]],
) -> EmptyFolder | None:
    """That of a folder with no scheduled DAG, given the last schedule and the notes of each that it
    has ever had.
    """
    times = []
    schedules = []
    for schedule, notes in dags:
        if "forgotten" in notes:
            continue
        if "unscheduled" in notes:
            times.append(notes["unscheduled"].since)
        elif "absent" in notes and schedule:
            times.append(notes["absent"].since)
            schedules.append(schedule)
    return EmptyFolder(max(times), schedules) if times else None


def length_of(run: Run) -> timedelta:
    """How long a run took, or no time if that is unknown."""
    if run.started and run.finished:
        return instant(run.finished) - instant(run.started)
    return timedelta(0)


def result_among(newest_first: Iterable[Run], open_runs: Iterable[Run]) -> Run | None:
    """The latest run that says how a DAG is doing, of those that were launched and have ended.

    They come in order of their fires. But a fire may be launched late, after someone has started
    the DAG by hand, and then it has the last word.
    """
    conclusive = _conclusive(newest_first, open_runs)
    latest = next(conclusive, None)
    if latest is None or latest.trigger != "manual":
        return latest
    others = (run for run in islice(conclusive, _MANUAL_RUNS_IN_A_ROW) if run.trigger != "manual")
    fire = next(others, None)
    if fire and fire.trigger != "backfill" and started_or_due(fire) > started_or_due(latest):
        return fire
    return latest


def _conclusive(newest_first: Iterable[Run], open_runs: Iterable[Run]) -> Iterator[Run]:
    """One that its precondition skipped says nothing, and nor does a retry that was cancelled.

    A failure says nothing until it is final.
    """
    open_ids = {run.id for run in open_runs}
    awaited: set[str] = set()
    for run in newest_first:
        if run.status == "failed" and next_attempt(run).id in open_ids | awaited:
            awaited.add(run.id)
        elif run.status != "skipped" and not (run.status == "cancelled" and run.attempt > 1):
            yield run
