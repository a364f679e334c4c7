"""The facts about a folder, from which `cronfp status` and the alerts work out its problems."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from itertools import islice
from typing import NamedTuple

from cronfp.core.records import Run, next_attempt, started_or_due
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.instants import Instant, instant
from cronfp.scheduler.health.notes import Note, NoteKind

RECENT_SUCCESSES = 20
_MANUAL_RUNS_IN_A_ROW = 20  # after so many, older fires are not searched for


class SchedulerFacts(NamedTuple):
    """A live scheduler: the time since its last iteration, and any failure of its store."""

    pid: int
    silent_for: timedelta = timedelta(0)
    store_error: str | None = None
    store_failing_for: timedelta = timedelta(0)
    is_starting: bool = False


class DagFacts(NamedTuple):
    """A DAG that a scheduler has loaded and not removed.

    It `is_off` if it is paused or suspended, and `is_bounded` if a timeout or a stop schedule ends
    its runs. `result` comes from `result_among`. `skipped_fires` counts the fires skipped for
    overlap since its oldest open run began, here or in Dagu.
    """

    name: str
    is_scheduled: bool = True
    is_off: bool = False
    is_bounded: bool = False
    queue: str | None = None
    notes: Mapping[NoteKind, Note] = {}
    result: Run | None = None
    # The error of a precondition that its latest run could not execute.
    missing_command: str | None = None
    open_runs: Sequence[Run] = ()
    skipped_fires: int = 0
    longest_success: timedelta = timedelta(0)  # of its recent ones


class EmptyFolder(NamedTuple):
    """A folder that has had no scheduled DAG `since` some instant.

    `schedules` are those of the DAGs that may come back.
    """

    since: Instant
    schedules: Sequence[Schedule] = ()


class Undelivered(NamedTuple):
    """The undelivered alerts: how many, since when, and the latest error."""

    total: int
    since: Instant
    reason: str


class FolderFacts(NamedTuple):
    """A folder that has been scheduled. `dags` need only hold those that may have a problem.

    `unattended` are the scheduled files that no live scheduler runs. `mistakes` has the error of
    each file that won't load. `source` has the arguments that point `cronfp check` at the folder.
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
    is_disk_full: bool = False
    notes: Mapping[NoteKind, Note] = {}


def empty_folder_of(
    dags: Iterable[tuple[Schedule | None, Mapping[NoteKind, Note]]],
) -> EmptyFolder | None:
    """Describe a folder with no scheduled DAG, from its former DAGs' schedules and notes."""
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
    """Return how long a run took, or zero if that is unknown."""
    if run.started and run.finished:
        return instant(run.finished) - instant(run.started)
    return timedelta(0)


def result_among(newest_first: Iterable[Run], open_runs: Iterable[Run]) -> Run | None:
    """Return the latest ended run that shows whether a DAG is healthy.

    The runs are in order of their fires. A fire that was launched late may have run after a manual
    start, and is then the latest.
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
    """Yield the runs that show whether a DAG is healthy.

    That leaves out skipped runs, cancelled retries, and failures that will be retried.
    """
    open_ids = {run.id for run in open_runs}
    awaited: set[str] = set()
    for run in newest_first:
        if run.status == "failed" and next_attempt(run).id in open_ids | awaited:
            awaited.add(run.id)
        elif run.status != "skipped" and not (run.status == "cancelled" and run.attempt > 1):
            yield run
