"""`Schedule`, the base class of everything that fires, with the methods that combine schedules."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Iterator, Sequence
from datetime import date, datetime, timedelta, tzinfo
from typing import TYPE_CHECKING, Any, ClassVar, Literal, SupportsIndex, TypeAlias

from cronfp.core.errors import CronError
from cronfp.core.schedules.batches import Batch, flatten, singly, up_to
from cronfp.core.schedules.search import Cost, Search, current_search
from cronfp.core.schedules.search_range import SearchRange
from cronfp.core.times.directions import BACKWARDS, FORWARDS, Direction
from cronfp.core.times.durations import ONE_MINUTE, Duration
from cronfp.core.times.instants import When, floor, instant, to_datetime
from cronfp.core.times.periods import Period
from cronfp.core.times.zones import zone_of

Dates: TypeAlias = "Container[date] | Iterable[When | Schedule] | Schedule"


class _NoZone:
    """Makes `tz` None until a subclass sets it.

    A plain default would leak into the dataclass fields of subclasses.
    """

    def __get__(self, instance: object, owner: type) -> None:
        if instance is None:
            raise AttributeError("tz")


class Schedule(ABC):
    """Anything that fires. A subclass writes `fires`, and sets `tz` if it has a zone.

    `a | b` fires when either does. `a & b` has the fires of `a` at which `b` matches, and `a - b`
    has the others. A part with no zone takes the zone of the first part that has one.

    >>> from cronfp import cron_next, cron_parse
    >>> print(cron_next(cron_parse("0 9 * * *") - "* * * * sat,sun", "2027-01-02"))
    2027-01-04 09:00:00
    """

    if TYPE_CHECKING:
        tz: tzinfo | None
    else:
        tz = _NoZone()

    @abstractmethod
    def fires(self, start: datetime, *, reverse: bool = False) -> Iterator[datetime]:
        """Yield the fires after `start` in order or, with `reverse`, those before it."""

    # The rest of the library reads a schedule through the private methods that follow.

    _is_always_quick: ClassVar[bool] = False
    """Whether each batch is known to take a short time, so that its work needs no counting."""

    def _batches(self, search_range: SearchRange) -> Iterator[Batch]:
        """Return the fires in a range, in the schedule's zone or else that of the range.

        The outermost schedule starts a `Search`, which limits the work of all those inside it.
        """
        if self._is_always_quick:
            return self._within(search_range)
        if search := search_range.search or current_search():
            search.count_work(Cost.START, search_range.start)
            return self._within(search_range._replace(search=search))
        search = Search()
        return search.watched(self._once_started(search_range._replace(search=search)))

    def _once_started(self, search_range: SearchRange) -> Iterator[Batch]:
        """Put off all the work until the first batch is asked for, when its search is current."""
        yield from self._within(search_range)

    def _within(self, search_range: SearchRange) -> Iterator[Batch]:
        if self.tz is not None and self.tz is not search_range.start.tzinfo:
            search_range = search_range.starting(to_datetime(search_range.start, zone_of(self.tz)))
        found = self._find(search_range)
        if search_range.stop is None:
            return found
        return up_to(found, search_range.stop, search_range.direction)

    def _find(self, search_range: SearchRange) -> Iterator[Batch]:
        """Return the fires as `_batches` does. It may continue past the end of the range."""
        if search_range.direction is FORWARDS:
            return singly(self.fires(search_range.start, reverse=False))
        return singly(_going_back(self.fires(search_range.start, reverse=True), search_range.start))

    @property
    def _resolution(self) -> timedelta:
        """Return the length of time that `cron_match` tests: a minute or a second."""
        return ONE_MINUTE

    def _matches(self, when: datetime, search: Search | None = None) -> bool:
        """Return whether it fires in the minute or second that holds a time, given in its zone."""
        first = floor(when, self._resolution)
        return any(
            self._batches(SearchRange.over(first, instant(first) + self._resolution, search))
        )

    def _intended(self, fire: datetime) -> Sequence[datetime]:
        """Return a fire's intended wall times, which differ if a clock change moved it."""
        return (fire,)

    def _is_finite(self, direction: Direction) -> bool:
        """Return whether its fires are known to end."""
        return False

    def _alternatives(self) -> Sequence[Schedule]:
        """Return the schedules that it is a union of. Each matches at its own resolution."""
        return (self,)

    def _without_zone(self) -> Schedule | None:
        """Return the same wall times with no zone, or None if it counts real time."""
        return None if self.tz else self

    def _with_zone(self, tz: tzinfo) -> Schedule:
        """Return the same wall times in a zone. It is only called if the schedule has none."""
        return self

    # The results below are schedules themselves, so their modules can only be imported once this
    # one is.

    def __or__(self, other: Schedule | str) -> Schedule:
        from cronfp.core.algebra.union import union

        return union(self, other)

    def __and__(self, other: Schedule | str) -> Schedule:
        from cronfp.core.algebra.masks import masked

        return masked(self, other, keeps=True)

    def __sub__(self, other: Schedule | str) -> Schedule:
        from cronfp.core.algebra.masks import masked

        return masked(self, other, keeps=False)

    def __ror__(self, other: str) -> Schedule:
        return _read(other) | self

    def __rand__(self, other: str) -> Schedule:
        return _read(other) & self

    def __rsub__(self, other: str) -> Schedule:
        return _read(other) - self

    def except_on(self, dates: Dates) -> Schedule:
        """Leave out the fires on any of `dates`: a list, a set, `holidays` or a calendar's events.

        Raises:
            CronError: `dates` is not a collection of dates.
        """
        from cronfp.core.algebra.days_off import ExceptOn

        return ExceptOn.of(self, dates)

    def roll(
        self,
        holidays: Dates = (),
        to: Literal["previous", "next"] = "previous",
        weekend: str | None = None,
    ) -> Schedule:
        """Move each fire on a day off to the same time on the previous or next business day.

        The `weekend`, such as `"fri,sat"`, is by default the calendar's, or Saturday and Sunday.

        Raises:
            CronError: An argument can't be read.
        """
        from cronfp.core.algebra.days_off import Rolled

        return Rolled.of(self, holidays, to, weekend)

    def every(self, n: int, since: When, per: Period | None = None) -> Schedule:
        """Keep the first fire from `since` on, and each n-th one after it.

        With `per`, keep all the fires of every n-th day, week, month, quarter or year instead.

        Raises:
            CronError: `n` is not from 1 to a million, or `since` or `per` can't be read.
        """
        from cronfp.core.algebra.by_period import EveryPeriod
        from cronfp.core.algebra.picking import Every

        if per is None:
            return Every.of(self, n, since)
        return EveryPeriod.of(self, n, since, per)

    def first(self, n: int, since: When) -> Schedule:
        """Keep the first `n` fires from `since` on. After those it never fires again.

        Raises:
            CronError: `n` is not from 0 to a million, or `since` can't be read.
        """
        from cronfp.core.algebra.picking import First

        return First.of(self, n, since)

    def during(self, start: When | None = None, end: When | None = None) -> Schedule:
        """Keep the fires with `start <= fire < end`.

        Raises:
            CronError: A time can't be read, or `end` is before `start`.
        """
        from cronfp.core.algebra.picking import During

        return During.of(self, start, end)

    def nth(self, n: int, per: Period = "month") -> Schedule:
        """Keep the n-th fire of each day, week, month, quarter or year.

        The last is -1, and a week starts on Monday.

        Raises:
            CronError: `n` is 0, or `per` is unknown.
        """
        from cronfp.core.algebra.by_period import Nth

        return Nth.of(self, n, per)

    def shift(self, by: Duration) -> Schedule:
        """Move each fire later by some real time, or earlier if that is negative.

        Raises:
            CronError: `by` is not a whole number of seconds.
        """
        from cronfp.core.algebra.moving import Shifted

        return Shifted.of(self, by)

    def jitter(self, within: Duration, key: str = "") -> Schedule:
        """Delay each fire by less than `within`, by a stable hash of `key` and the fire.

        No fire is delayed past the next one.

        Raises:
            CronError: `within` is not a positive whole number of seconds.
        """
        from cronfp.core.algebra.moving import Jittered

        return Jittered.of(self, within, key)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: object) -> Any:
        from cronfp.core.algebra.validation import core_schema_of

        return core_schema_of(cls)


def _going_back(fires: Iterable[datetime], start: datetime) -> Iterator[datetime]:
    """Yield the same fires, and raise if a user's `fires` ignores `reverse`."""
    last = start
    for fire in fires:
        if instant(fire) > instant(last):
            remedy = "with reverse=True, yield the fires before the start, latest first"
            raise CronError(f"going back from {last}, fires() gave {fire}", remedy=remedy)
        yield fire
        last = fire


def _read(text: str) -> Schedule:
    from cronfp.core.schedules.parse import as_schedule

    return as_schedule(text)


class BuiltIn(Schedule):
    """One of cronfp's own schedules. It implements `_find`, so a search can be bounded."""

    def fires(self, start: When, *, reverse: bool = False) -> Iterator[datetime]:
        search_range = SearchRange(
            to_datetime(start, zone_of(self.tz)), None, BACKWARDS if reverse else FORWARDS
        )
        yield from flatten(self._batches(search_range))

    @abstractmethod
    def _find(self, search_range: SearchRange) -> Iterator[Batch]: ...

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        """Pickle it as a call of `cronfp.loads`, so that no later rename can break the pickle."""
        from cronfp.core.algebra.serialize import dumps, loads

        try:
            return loads, (dumps(self),)
        except CronError:  # such as for a user's own class inside it
            return super().__reduce_ex__(protocol)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Restore its fields but not its caches, which another release may have filled."""
        for name, value in state.items():
            if name in getattr(self, "__dataclass_fields__", state):
                vars(self)[name] = value
