"""Detect that the clock has jumped, and decide from where to continue.

After a step back, the time that had been reached is remembered as a mark: all fires up to it are
processed. If the clock later jumps past a mark, the step back was the error. Processing then
continues from the mark.
"""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from cronfp.core.times.instants import Instant

SMALL_STEP = timedelta(seconds=5)
"""A step back of up to this much is a normal adjustment, and is simply waited out."""

LONGEST_DOWNTIME = timedelta(days=20 * 365)
"""A longer jump means that the clock was set, for example from 1970. It misses no fires."""


class ClockStep(NamedTuple):
    """A jump of the clock. Processing stops at `left`, and continues from `to`.

    `marks` are the times ahead that were reached before earlier steps back.
    """

    left: Instant
    to: Instant
    marks: tuple[Instant, ...]
    went_back: timedelta | None = None


def clock_step(
    reached: Instant, latest: Instant, marks: Sequence[Instant], at: Instant
) -> ClockStep | None:
    """Return the step of a clock that has shown `latest` and now shows `at`, if it made one.

    Fires have been processed up to `reached`.

    >>> hour = timedelta(hours=1)
    >>> back = clock_step(17 * hour, 17 * hour, (), 15 * hour)
    >>> print(back.to, "and then", clock_step(back.to, back.to, back.marks, 18 * hour).to)
    15:00:00 and then 17:00:00
    """
    if latest - at > SMALL_STEP:
        ahead = tuple(sorted(mark for mark in {*marks, reached} if mark > at))
        return ClockStep(reached, min(reached, at), ahead, went_back=latest - at)
    passed = [mark for mark in marks if mark <= at]
    just_now = at - SMALL_STEP  # a fire since then is simply on time
    to = max([reached, *(min(mark, just_now) for mark in passed)])
    if at - max(to, min(latest, at)) > LONGEST_DOWNTIME:
        to = just_now
    if not passed and to == reached:
        return None
    return ClockStep(reached, to, tuple(marks[len(passed) :]))
