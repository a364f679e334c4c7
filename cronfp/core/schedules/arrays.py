"""Convert fires to NumPy arrays, and look up many times at once.

Instants here are microseconds since 1970. Only the days that hold one of the times are listed, so a
few times that lie decades apart cost little.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from typing import Any

from cronfp.core.errors import CronError, missing_extra
from cronfp.core.schedules.batches import Batch, spacing_of
from cronfp.core.schedules.queries import nearest_fire
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.times.directions import FORWARDS, Direction
from cronfp.core.times.durations import MICROSECOND, ONE_DAY
from cronfp.core.times.instants import Instant, floor, instant, time_at
from cronfp.core.times.zones import Zone, zone_of

try:
    import numpy as np
    import pandas as pd
    from numpy.typing import NDArray
except ImportError:
    raise missing_extra("working with pandas", "pandas") from None

Instants = NDArray[np.int64]
NOT_A_TIME = np.iinfo(np.int64).min
_DAY = ONE_DAY // MICROSECOND
_DAYS_AT_ONCE = 32
_IN_A_UNIT = {"s": 1_000_000, "ms": 1000, "us": 1, "ns": 1}


def instants_of(batches: Iterable[Batch]) -> Instants:
    """Convert batches to an array. A day with the same times as the last reuses its offsets."""
    pieces = [np.empty(0, np.int64)]
    known_keys: object = None
    offsets = pieces[0]
    for origin, keys in batches:
        if keys is known_keys and isinstance(origin, datetime):
            zero, _ = spacing_of((origin, keys[:1]))
        else:
            zero, numbers = spacing_of((origin, keys))
            offsets = _as_array(numbers)
            known_keys = keys
        pieces.append(zero + offsets)
    return np.concatenate(pieces)


def _as_array(numbers: Sequence[int]) -> Instants:
    if isinstance(numbers, range):
        return np.arange(len(numbers), dtype=np.int64) * numbers.step + numbers.start
    return np.array(numbers, np.int64)


def index_of(instants: Instants, tz: tzinfo | None) -> Any:
    """Convert instants to a DatetimeIndex in a zone."""
    index = pd.DatetimeIndex(instants.view("datetime64[us]"))
    return index.tz_localize("UTC").tz_convert(tz) if tz else index


def nearest_all(schedule: Schedule, times: Any, tz: Zone | None, direction: Direction) -> Any:
    """Return the `cron_ceil` of each time or, going backwards, its `cron_floor`."""
    index, instants, zone = _read(schedule, times, tz)
    found = np.full(len(instants), NOT_A_TIME)
    for places, some in _sorted_groups(instants):
        found[places] = _nearest(schedule, some, zone, direction)
    result = index_of(found, index.tz)
    fits_their_unit = (found % _IN_A_UNIT[index.unit] == 0) | (found == NOT_A_TIME)
    if np.all(fits_their_unit):
        with suppress(pd.errors.OutOfBoundsDatetime):
            result = result.as_unit(index.unit)
    return _shaped_like(times, result.rename(index.name))


def _nearest(
    schedule: Schedule, some: Instants, zone: tzinfo | None, direction: Direction
) -> Instants:
    """Find each time's fire, which lies among the times or is the first one beyond them all."""
    among = _listed(schedule, some[0], some[-1] + 1, zone)
    furthest = some[-1] if direction is FORWARDS else some[0]
    fire = nearest_fire(schedule, _time(furthest, zone), direction)
    outside = NOT_A_TIME if fire is None else instant(fire) // MICROSECOND
    if direction is FORWARDS:
        return np.append(among, outside)[np.searchsorted(among, some, "left")]
    return np.append(outside, among)[np.searchsorted(among, some, "right")]


def match_all(schedule: Schedule, times: Any, tz: Zone | None) -> Any:
    """Return the `cron_match` of each time."""
    _, instants, zone = _read(schedule, times, tz)
    found = np.zeros(len(instants), bool)
    for places, some in _sorted_groups(instants):
        for part in schedule._alternatives():
            found[places] |= _matching(part, some, zone)
    return _shaped_like(times, found)


def _matching(schedule: Schedule, some: Instants, zone: tzinfo | None) -> NDArray[np.bool_]:
    """Return whether the minute or second that holds each time also holds a fire."""
    first = floor(_time(some[0], zone_of(schedule.tz) or zone), schedule._resolution)
    length = schedule._resolution // MICROSECOND
    starts = some - (some - instant(first) // MICROSECOND) % length
    fires = _listed(schedule, starts[0], starts[-1] + length, zone)
    return np.searchsorted(fires, starts + length) > np.searchsorted(fires, starts)


def _read(schedule: Schedule, times: Any, tz: Zone | None) -> tuple[Any, Instants, tzinfo | None]:
    """Return the times as an index and as instants, and the zone that the schedule runs in."""
    if getattr(times, "ndim", 0) != 1 or (times.dtype.kind != "M" and len(times)):
        remedy = "pass a Series or DatetimeIndex of one zone, as to_datetime(..., utc=True) gives"
        raise CronError("these are not times", remedy=remedy)
    index = pd.DatetimeIndex(times)
    if tz is not None and index.tz is None:
        index = _as_wall_times(index, zone_of(tz))
    zone = zone_of(schedule.tz) or zone_of(tz) or zone_of(index.tz)
    if zone and index.tz is None and index.notna().any():
        problem = f"the times are naive, which is ambiguous beside {zone}"
        raise CronError(problem, remedy="say which zone is meant with tz=, or tz_localize")
    plain = index.tz_convert(None) if index.tz else index
    return index, plain.to_numpy().astype("datetime64[us]").view(np.int64), zone


def _as_wall_times(index: Any, tz: tzinfo) -> Any:
    """Localize naive times as Python does: a repeated or skipped time gets the earlier offset."""
    first_pass = np.ones(len(index), bool)
    known = index.tz_localize(tz, ambiguous=first_pass, nonexistent="NaT")
    skipped = np.flatnonzero(known.isna() & index.notna())
    if not len(skipped):
        return known
    fixed = pd.Series(known)
    for place in skipped:
        fixed.iloc[place] = index[place].to_pydatetime().replace(tzinfo=tz).astimezone(UTC)
    return pd.DatetimeIndex(fixed, name=index.name)


def _sorted_groups(instants: Instants) -> Iterator[tuple[NDArray[np.intp], Instants]]:
    """Yield the sorted times in groups, with their positions.

    A group ends at an empty day, or monthly.
    """
    is_sorted = np.all(instants[:-1] <= instants[1:])
    places = np.arange(len(instants)) if is_sorted else np.argsort(instants)
    ordered = instants[places]
    days = ordered // _DAY
    is_cut = (np.diff(days) > 1) | (np.diff(days // _DAYS_AT_ONCE) > 0)
    cuts = np.flatnonzero(is_cut) + 1
    for some_places, some in zip(np.split(places, cuts), np.split(ordered, cuts), strict=True):
        if len(some) and some[0] != NOT_A_TIME:
            yield some_places, some


def _time(at: int, tz: tzinfo | None) -> datetime:
    return time_at(Instant(microseconds=int(at)), tz)


def _listed(schedule: Schedule, start: int, end: int, tz: tzinfo | None) -> Instants:
    search_range = SearchRange.over(_time(start, tz), Instant(microseconds=int(end)))
    return instants_of(schedule._batches(search_range))


def _shaped_like(times: Any, values: Any) -> Any:
    if isinstance(times, pd.Series):
        return pd.Series(values, index=times.index, name=times.name)
    return values
