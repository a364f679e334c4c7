"""The progress of a DAG in a shared table: how far its fires have been processed.

Each function returns a new progress. The process that stores it first has claimed the fire.
"""

from datetime import datetime
from itertools import zip_longest
from typing import NamedTuple

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.due.catchup import DagVersion, past_fires_of_versions, unclaimed
from cronfp.core.due.claims import Claims, merge_claims, without
from cronfp.core.due.fires import DueFire, Missed
from cronfp.core.schedules.batches import first_fire
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant, instant, time_at, to_datetime

_MOST_MISSED_RANGES = 10


class Progress(NamedTuple):
    """How far a DAG's fires are processed: up to the `since` of its first version.

    The last version is the current definition. An earlier one is kept while it has a pending fire.
    """

    versions: tuple[DagVersion, ...]
    missed_ranges: Claims = ()
    """The latest missed ranges. If a wrong clock caused them, their fires become due again."""

    claims: Claims = ()
    """Future fires that a wrong clock has already processed."""

    has_fired: bool = False

    @property
    def watermark(self) -> datetime:
        """Return the time up to which its fires are processed."""
        return self.versions[0].since

    @property
    def dag(self) -> DagDefinition | None:
        """Return the current definition, or None if the DAG has been removed."""
        return self.versions[-1].dag


class Taken(NamedTuple):
    """A due fire or a missed range, and the DAG's definition at that time."""

    found: DueFire | Missed
    dag: DagDefinition


def next_fire_of(progress: Progress) -> Instant | None:
    """Return the first fire that has not been processed."""
    for version, following in zip_longest(progress.versions, progress.versions[1:]):
        stop = instant(following.since) + MICROSECOND if following else None
        if version.schedule:
            at = _first_unclaimed(
                version.schedule, SearchRange(version.since, stop), progress.claims
            )
            if at is not None:
                return at
    return None


def _first_unclaimed(
    schedule: Schedule, search_range: SearchRange, claims: Claims
) -> Instant | None:
    while fire := first_fire(schedule._batches(search_range)):
        ends = [last for first, last in claims if first <= instant(fire) <= last]
        if not ends:
            return instant(fire)
        search_range = search_range.starting(time_at(max(ends), search_range.start.tzinfo))
    return None


def changed(progress: Progress | None, dag: DagDefinition, now: datetime) -> Progress:
    """Return the progress after a DAG is set.

    The new definition applies from now, or from the watermark if a faster clock has moved that on.
    """
    if progress is None:
        return Progress((DagVersion(now, dag),))
    since = to_datetime(max(now, progress.versions[-1].since, key=instant), now.tzinfo)
    *earlier, last = progress.versions
    search_range = SearchRange(last.since, instant(since) + MICROSECOND)
    if last.schedule and first_fire(last.schedule._batches(search_range)):
        earlier.append(last)
    elif earlier:
        earlier.append(DagVersion(last.since, None))
    if len(earlier) > 1 and earlier[-1].dag is None and earlier[-2].dag is None:
        earlier.pop()
    return progress._replace(versions=(*earlier, DagVersion(since, dag)))


def removed(progress: Progress) -> Progress:
    """Return the progress after a DAG is removed. Its pending fires are dropped."""
    return progress._replace(versions=(DagVersion(progress.watermark, None),), missed_ranges=())


def take(
    name: str, progress: Progress, now: datetime, processed: Claims = ()
) -> tuple[Taken | None, Progress]:
    """Return the oldest due fire or missed range, and the progress once that is processed."""
    tz = progress.watermark.tzinfo
    claims = merge_claims([*progress.claims, *processed])
    waiting = [
        Taken(part, dag)
        for found, dag in past_fires_of_versions(name, progress.versions, to_datetime(now, tz))
        for part in unclaimed(found, claims, tz)
    ]
    if not waiting:
        return None, _advanced(progress, instant(now))
    taken = min(waiting, key=lambda each: each.found.at)
    if isinstance(taken.found, DueFire):
        return taken, _advanced(progress, taken.found.at)._replace(has_fired=True)
    missed = taken.found.at, instant(taken.found.last)
    missed_ranges = [*progress.missed_ranges, missed][-_MOST_MISSED_RANGES:]
    return taken, _advanced(progress, missed[1])._replace(missed_ranges=missed_ranges)


def _advanced(progress: Progress, to: Instant) -> Progress:
    begun = sum(instant(version.since) <= to for version in progress.versions)
    if not begun:
        return progress
    current, *later = progress.versions[begun - 1 :]
    versions = (DagVersion(time_at(to, current.since.tzinfo), current.dag), *later)
    claims = [claim for claim in progress.claims if claim[1] > to]
    return progress._replace(versions=versions, claims=claims)


def rewound(progress: Progress, now: datetime) -> Progress:
    """Make future fires due again, after a wrong clock marked them as missed."""
    ahead = [missed for missed in progress.missed_ranges if missed[1] > instant(now)]
    if not ahead:
        return progress
    since = max(instant(now), ahead[0][0] - MICROSECOND)
    processed = without((since + MICROSECOND, instant(progress.watermark)), ahead)
    version = DagVersion(time_at(since, progress.watermark.tzinfo), progress.dag)
    claims = merge_claims([*progress.claims, *processed])
    return progress._replace(versions=(version,), missed_ranges=(), claims=claims)
