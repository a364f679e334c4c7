"""`Schedule`, the base that everything is written against, and the algebra that it passes down."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Container, Iterator, Sequence
from datetime import date, datetime, timedelta, tzinfo
from types import ModuleType
from typing import TYPE_CHECKING, Literal, cast

from cronfp.core.schedules.batches import Batch, singly, up_to
from cronfp.core.times.durations import MINUTE
from cronfp.core.times.instants import Instant, When, to_datetime
from cronfp.core.times.zones import zone_of


class _NoZone:
    """`tz` is None until a subclass sets it. A plain default would leak into subclasses' dataclass fields."""

    def __get__(self, instance: object, owner: type) -> None:
        if instance is None:
            raise AttributeError("tz")


class Schedule(ABC):
    """Anything that fires: write `fires`, set `tz` if it has a zone of its own, and inherit the rest.

    `a | b` fires when either does, and `a - b` when `a` does and `b` does not.

    >>> from cronfp import cron_next, cron_parse
    >>> print(cron_next(cron_parse("0 9 * * *") - "* * * * sat,sun", "2027-01-02"))
    2027-01-04 09:00:00
    """

    if TYPE_CHECKING:

        @property
        def tz(self) -> tzinfo | None: ...
    else:
        tz = _NoZone()

    @abstractmethod
    def fires(self, start: datetime, *, reverse: bool = False) -> Iterator[datetime]:
        """Yield the fires strictly after `start` in order or, with `reverse`, strictly before it."""

    @property
    def resolution(self) -> timedelta:
        """The stretch of time that `cron_match` looks at."""
        return MINUTE

    def batches(self, start: When, stop: Instant | None, reverse: bool) -> Iterator[Batch]:
        """The fires strictly between `start` and `stop`. The library reads every schedule through this."""
        found = self._batches(to_datetime(start, self.tz and zone_of(self.tz)), stop, reverse)
        return found if stop is None else up_to(found, stop, reverse)

    def _batches(self, start: datetime, stop: Instant | None, reverse: bool) -> Iterator[Batch]:
        """As `batches`, from a start in the schedule's zone. `stop` only says where a search may give up."""
        return singly(self.fires(start, reverse=reverse))

    def intended(self, fire: datetime) -> Sequence[datetime]:
        """The wall times that a fire stands for: itself, unless a clock change moved some onto it."""
        return (fire,)

    def __or__(self, other: Schedule | str) -> Schedule:
        return cast(Schedule, _algebra().union(self, other))

    def __ror__(self, other: str) -> Schedule:
        return cast(Schedule, _algebra().union(other, self))

    def __sub__(self, other: Schedule | str) -> Schedule:
        return cast(Schedule, _algebra().difference(self, other))

    def __rsub__(self, other: str) -> Schedule:
        return cast(Schedule, _algebra().difference(other, self))

    def except_on(self, dates: Container[date]) -> Schedule:
        """Leave out the fires on any of `dates`: a list, a set or a `holidays` calendar."""
        return cast(Schedule, _algebra().except_on(self, dates))

    def roll(self, holidays: Container[date] = (), to: Literal["previous", "next"] = "previous") -> Schedule:
        """Move each fire on a weekend or a holiday to the same time on the previous or next business day."""
        return cast(Schedule, _algebra().roll(self, holidays, to))

    def every(self, n: int, since: When) -> Schedule:
        """Keep the first fire from `since` on, and each n-th one after it."""
        return cast(Schedule, _algebra().every(self, n, since))


def _algebra() -> ModuleType:
    """The module of the combinations. They are schedules themselves, so it can only be imported once this one is."""
    from cronfp.core.schedules import algebra

    return algebra
