"""How far a DAG's fires have been processed, which is where its catch-up starts."""

from typing import NamedTuple

from cronfp.core.due.claims import Claims, merge_claims
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.times.instants import Instant


class History(NamedTuple):
    """A DAG's past. Its fires are accounted for `watermark` an instant, and in the later `claims`.

    If its schedule has been `edited` since, `schedule` is the one that was in force. `backfilled`
    holds the later fires that somebody has already run by hand.
    """

    watermark: Instant
    claims: Claims = ()
    edited: bool = False
    schedule: Schedule | None = None
    backfilled: frozenset[Instant] = frozenset()


def merge_histories(other: History, own: History, is_known: bool, at: Instant) -> History:
    """A DAG's past, given how far another scheduler has got with it.

    That counts if it was the later of the two.
    `is_known` says whether we have ever had the DAG. A time that is yet to come is a wrong clock's.
    """
    reached = max([other.watermark, *(last for _, last in other.claims)])
    if is_known and own.watermark >= reached:
        return own
    watermark = max(other.watermark, own.watermark) if is_known else other.watermark
    return History(
        min(watermark, at), merge_claims([*own.claims, *other.claims]), backfilled=own.backfilled
    )
