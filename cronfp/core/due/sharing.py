"""The progress of a DAG in a shared table: how far its fires have been processed.

Each function returns a new progress. The process that stores it first has claimed the fire.
"""

from datetime import datetime
from functools import reduce
from itertools import islice, zip_longest
from typing import NamedTuple

from cronfp.core.dags.definition import DagDefinition, overdue_one_off
from cronfp.core.due.catchup import DagVersion, past_fires_of_versions, unclaimed
from cronfp.core.due.claims import Claims, is_claimed, without
from cronfp.core.due.fires import DueFire, Kind, Missed
from cronfp.core.schedules.batches import first_fire, flatten
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.times.durations import MICROSECOND, ONE_HOUR
from cronfp.core.times.instants import Instant, instant, time_at, to_datetime
from cronfp.core.times.ranges import merge_ranges

_MOST_MISSED_RANGES = 10
WORST_SKEW = ONE_HOUR
"""How far apart the hosts' clocks may be. A time further ahead was written by a wrong clock."""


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
    backlog_end: Instant | None = None
    """The last fire of a backlog that is being claimed, so that it is only worked out once."""

    delivered_from: Instant | None = None
    """From here to the watermark, every fire was delivered unless it is in `missed_ranges`."""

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
    A one-off whose time has come is due at once, unless it has fired.
    """
    overdue = overdue_one_off(dag.schedule, now)
    if overdue is not None and not (progress and _has_had(progress, dag, overdue)):
        just_before = time_at(overdue - MICROSECOND, now.tzinfo)
        if progress is None or instant(progress.versions[-1].since) >= overdue:
            return Progress((DagVersion(just_before, dag),))
        now = just_before
    if progress is None:
        return Progress((DagVersion(now, dag),))
    progress = corrected(progress, now)
    since = to_datetime(max(now, progress.versions[-1].since, key=instant), now.tzinfo)
    *earlier, last = progress.versions
    search_range = SearchRange(last.since, instant(since) + MICROSECOND)
    if last.schedule and first_fire(last.schedule._batches(search_range)):
        earlier.append(last)
    elif earlier:
        earlier.append(DagVersion(last.since, None))
    if len(earlier) > 1 and earlier[-1].dag is None and earlier[-2].dag is None:
        earlier.pop()
    claims = progress.claims
    if dag.schedule != last.schedule:  # the new schedule's fires in those ranges are still to come
        claims = [(end, end) for _, end in claims]
    versions = (*earlier, DagVersion(since, dag))
    return Progress(versions, progress.missed_ranges, claims, progress.has_fired)


def _has_had(progress: Progress, one_off: DagDefinition, fire: Instant) -> bool:
    """Return whether a one-off is the current schedule already, or has fired under this name."""
    is_current = progress.versions[-1].schedule == one_off.schedule
    return is_current or (progress.has_fired and instant(progress.watermark) == fire)


def is_ahead(progress: Progress, now: datetime) -> bool:
    """Return whether a clock that was wrongly ahead has fired or edited a DAG."""
    return instant(progress.versions[-1].since) > instant(now) + WORST_SKEW


def corrected(progress: Progress, now: datetime) -> Progress:
    """Make a DAG continue from now if it `is_ahead`. The fires that it has had stay claimed."""
    if not is_ahead(progress, now):
        return progress
    watermark = instant(progress.watermark)
    last_fire = [(watermark, watermark)] if progress.has_fired else []
    start = progress.delivered_from
    delivered = [] if start is None else without((start, watermark), progress.missed_ranges)
    claims = merge_ranges([*rewound(progress, now).claims, *delivered, *last_fire])
    since = to_datetime(now, progress.watermark.tzinfo)
    return Progress((DagVersion(since, progress.dag),), (), claims, progress.has_fired)


def removed(progress: Progress) -> Progress:
    """Return the progress after a DAG is removed. Its pending fires are dropped."""
    versions = (DagVersion(progress.watermark, None),)
    return progress._replace(versions=versions, missed_ranges=(), delivered_from=None)


def take(
    name: str, progress: Progress, now: datetime, processed: Claims = ()
) -> tuple[Taken | None, Progress]:
    """Return the oldest due fire or missed range, and the progress once that is processed."""
    taken = _next_in_backlog(name, progress, now)
    if taken and not is_claimed(processed, taken.found.at):
        return taken, _after(progress, taken)
    waiting = _waiting(name, progress, now, processed)
    if not waiting:
        return None, _advanced(progress, instant(now))
    backlog_end = waiting[-1].found.at if len(waiting) > 1 else None
    return waiting[0], _after(progress, waiting[0])._replace(backlog_end=backlog_end)


def take_all(name: str, progress: Progress, now: datetime) -> tuple[list[Taken], Progress]:
    """Return all the due fires and missed ranges, and the progress once they are processed."""
    waiting = _waiting(name, progress, now, processed=())
    return waiting, reduce(_after, waiting, progress) if waiting else _advanced(
        progress, instant(now)
    )


def _waiting(name: str, progress: Progress, now: datetime, processed: Claims) -> list[Taken]:
    """Return the due fires and the missed ranges, oldest first."""
    tz = progress.watermark.tzinfo
    since, current = progress.versions[0]
    if (
        current
        and current.schedule
        and len(progress.versions) == 1
        and not (progress.claims or processed)
    ):
        # Usually just one fire is due, and then there is no backlog to work out.
        past = SearchRange(since, instant(now) + MICROSECOND)
        fires = list(islice(flatten(current.schedule._batches(past)), 2))
        if len(fires) == 1 and not current.suspended:
            return [Taken(DueFire(instant(fires[0]), name, Kind.START, fires[0]), current)]
    claims = merge_ranges([*progress.claims, *processed])
    waiting = (
        Taken(part, dag)
        for found, dag in past_fires_of_versions(name, progress.versions, to_datetime(now, tz))
        for part in unclaimed(found, claims, tz)
    )
    return sorted(waiting, key=lambda each: each.found.at)


def _next_in_backlog(name: str, progress: Progress, now: datetime) -> Taken | None:
    """Return the next fire of a backlog, if it is still inside the catch-up window."""
    since, dag = progress.versions[0]
    end = progress.backlog_end
    is_simple = len(progress.versions) == 1 and not progress.claims
    if not (is_simple and end is not None and dag and dag.schedule and dag.catchup_window):
        return None
    stop = min(end, instant(now)) + MICROSECOND
    fire = first_fire(dag.schedule._batches(SearchRange(since, stop)))
    if fire is None or instant(fire) <= instant(now) - dag.catchup_window:
        return None
    return Taken(DueFire(instant(fire), name, Kind.START, fire, in_backlog=True), dag)


def _after(progress: Progress, taken: Taken) -> Progress:
    start = progress.delivered_from
    if isinstance(taken.found, DueFire):
        if start is None and len(progress.versions) == 1:
            start = taken.found.at
        return _advanced(progress, taken.found.at)._replace(has_fired=True, delivered_from=start)
    missed = taken.found.at, instant(taken.found.last)
    missed_ranges = [*progress.missed_ranges, missed]
    if start is not None and len(missed_ranges) > _MOST_MISSED_RANGES:
        _, forgotten_until = missed_ranges[0]
        start = max(start, forgotten_until + MICROSECOND)
    kept = missed_ranges[-_MOST_MISSED_RANGES:]
    return _advanced(progress, missed[1])._replace(missed_ranges=kept, delivered_from=start)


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
    claims = merge_ranges([*progress.claims, *processed])
    return progress._replace(versions=(version,), missed_ranges=(), claims=claims)
