"""What to make of a clock that jumps.

After a step back, the time that had been reached stays as a *mark*: everything up to it is
accounted for. If the clock later leaps past a mark, the step back was the error, and counting goes
on from the mark as if it had never happened.
"""

from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from cronfp.core.times.instants import Instant

SMALL_STEP = timedelta(seconds=5)
"""A clock that goes back no further than this is only being adjusted, and is waited for."""

LONGEST_DOWNTIME = timedelta(days=20 * 365)
"""A leap longer than this is a clock being set, as from 1970 or 2000. No fires were missed in
it.
"""


class ClockStep(NamedTuple):
    """Accounting stops at `left` and goes on from `to`. `marks` are those that now lie ahead."""

    left: Instant
    to: Instant
    marks: tuple[Instant, ...]
    went_back: timedelta | None = None


def clock_step(
    reached: Instant, latest: Instant, marks: Sequence[Instant], at: Instant
) -> ClockStep | None:
    """The step, if any, of a clock that has shown `latest` and now shows `at`.

    Fires are accounted to `reached`.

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
