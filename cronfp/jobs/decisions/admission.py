"""Apply a job's overlap policy to its due fires.

A retry that is waiting never makes a fire skip. The fire and the retry take turns instead.
"""

from collections.abc import Sequence
from typing import NamedTuple

from cronfp.core.due.catchup import LONGEST_BACKLOG
from cronfp.core.due.fires import DueFire, Missed
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import instant
from cronfp.core.times.zones import zone_name
from cronfp.jobs.decisions.attempts import Attempt, as_expired
from cronfp.jobs.decisions.policies import Policies


class Admission(NamedTuple):
    """The records to add for some fires, and the final records of the attempts they replace."""

    new: list[Attempt]
    replaced: list[Attempt]


def record_of(template: Attempt, found: DueFire | Missed) -> Attempt:
    """Return a pending attempt for a fire, or one that stands for a range of fires."""
    attempt = template._replace(
        scheduled=found.at // MICROSECOND, zone=zone_name(found.time.tzinfo) or "UTC"
    )
    if isinstance(found, Missed):
        return attempt._replace(fires=found.total, last=instant(found.last) // MICROSECOND)
    return attempt


def admit(
    template: Attempt,
    due: Sequence[DueFire | Missed],
    unfinished: Sequence[Attempt],
    policies: Policies,
    at: int,
) -> Admission:
    """Decide what becomes of a job's due fires, given its unfinished attempts.

    `template` is a pending attempt of the job, with any time.
    """
    policy = policies.dag.overlap_policy
    ended = []
    admitted = []
    for found in due:
        attempt = record_of(template, found)
        if isinstance(found, Missed):
            ended.append(attempt.ended("missed", "no worker was running", at))
        elif expired := as_expired(attempt, policies, at):
            ended.append(expired)
        elif policy == "skip" and not found.in_backlog and _is_overlapped(attempt, unfinished):
            ended.append(attempt.ended("skipped", "overlap: an earlier run has not finished", at))
        else:
            admitted.append(attempt)
    waiting = [
        each for each in unfinished if each.status == "pending" and each.trigger == "schedule"
    ]
    room = 1 if policy == "latest" else LONGEST_BACKLOG
    reason = "overlap: a newer fire took its place"
    dropped = [each.ended("skipped", reason, at) for each in [*waiting, *admitted][:-room]]
    new = [*ended, *(each for each in dropped if each.id is None), *admitted[-room:]]
    return Admission(new, replaced=[each for each in dropped if each.id is not None])


def _is_overlapped(fire: Attempt, unfinished: Sequence[Attempt]) -> bool:
    return any(
        other.number == 1 or (other.started is not None and other.started < fire.scheduled)
        for other in unfinished
    )
