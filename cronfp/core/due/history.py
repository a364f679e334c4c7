"""How far a DAG's fires have been processed, which is where its catch-up starts."""

from typing import NamedTuple

from cronfp.core.due.claims import Claims
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.instants import Instant
from cronfp.core.times.ranges import merge_ranges


class History(NamedTuple):
    """A DAG's past. Its fires are processed up to `watermark`, and within the later `claims`.

    If its schedule has been `edited` since, `schedule` is the old one. `backfilled` holds the later
    fires that a person has already run.
    """

    watermark: Instant
    claims: Claims = ()
    edited: bool = False
    schedule: Schedule | None = None
    backfilled: frozenset[Instant] = frozenset()


def merge_histories(other: History, own: History, is_known: bool, at: Instant) -> History:
    """Combine our history of a DAG with that of another scheduler, such as Dagu's.

    The other one counts only if it got further. `is_known` says whether we have ever had the DAG. A
    watermark later than `at` came from a wrong clock, and is moved back.
    """
    reached = max([other.watermark, *(last for _, last in other.claims)])
    if is_known and own.watermark >= reached:
        return own
    watermark = max(other.watermark, own.watermark) if is_known else other.watermark
    return History(
        min(watermark, at), merge_ranges([*own.claims, *other.claims]), backfilled=own.backfilled
    )
