"""The base classes of combinations, and functions that inspect the tree of a combination."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime, timedelta, tzinfo
from functools import cached_property
from typing import Any, ClassVar

from cronfp.core.algebra.patterns import Pattern, pattern_of_expression
from cronfp.core.errors import CronError
from cronfp.core.schedules.anchors import anchor_text, to_anchor
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.schedule import BuiltIn, Schedule
from cronfp.core.schedules.search import Cost
from cronfp.core.times.directions import Direction
from cronfp.core.times.durations import duration_text
from cronfp.core.times.zones import zone_of

DEEPEST = 64
_MOST_REPEATED_PARTS = 10_000


class Combination(BuiltIn):
    """A schedule with others inside it."""

    searches: ClassVar[bool] = False
    """Whether it may have to skip any number of days to find a fire."""

    @property
    @abstractmethod
    def children(self) -> Sequence[Schedule]:
        """Return the schedules directly inside it."""

    @cached_property
    def depth(self) -> int:
        """Return how deeply combinations are nested here."""
        depths = [child.depth for child in self.children if isinstance(child, Combination)]
        return 1 + max(depths, default=0)

    @cached_property
    def size(self) -> int:
        """Return how many schedules its tree has, counting each as often as it is used."""
        return 1 + sum(
            child.size if isinstance(child, Combination) else 1 for child in self.children
        )

    def __post_init__(self) -> None:
        if self.depth > DEEPEST:
            remedy = "put steps of one kind together: a row of |, - or except_on may be any length"
            raise CronError(f"combinations are nested more than {DEEPEST} deep", remedy=remedy)
        if self.depth > 2 and self.size > _MOST_REPEATED_PARTS and self.size > 8 * _distinct(self):
            problem = f"the combination uses the same parts again and again, {self.size:,} in all"
            raise CronError(problem, remedy="build it from a list of parts, with union")

    def pattern(self, year: int) -> Pattern | None:
        """Return its pattern in a year, or None unless cron fields alone decide its fires."""
        return None


def _distinct(combination: Combination) -> int:
    """Count the different schedules in a tree."""
    seen: set[int] = set()
    waiting: list[Schedule] = [combination]
    while waiting:
        schedule = waiting.pop()
        if id(schedule) not in seen and isinstance(schedule, Combination):
            waiting += schedule.children
        seen.add(id(schedule))
    return len(seen)


@dataclass(frozen=True, repr=False)
class Derived(Combination):
    """A schedule that keeps, drops or moves the fires of `base`, and so has its zone.

    A subclass names the `method` of `Schedule` that makes it, and has that method's arguments as
    its fields. Its `repr` and a plain description follow from those.
    """

    method: ClassVar[str]
    applies_to_any_moment: ClassVar[bool] = False
    """Whether it treats each moment by itself, and so applies to all the minutes of an event."""
    base: Schedule

    @property
    def children(self) -> Sequence[Schedule]:
        return (self.base,)

    @cached_property
    def tz(self) -> tzinfo | None:  # type: ignore[override]  # it is read-only here
        return zone_of(self.base.tz)

    @property
    def _resolution(self) -> timedelta:
        return self.base._resolution

    @property
    def arguments(self) -> dict[str, Any]:
        """Return the arguments that `method` was given."""
        given = {name: getattr(self, name) for name in self._argument_names()}
        return {name: value for name, value in given.items() if value is not None}

    def _argument_names(self) -> list[str]:
        return [field.name for field in fields(self) if field.name != "base"]

    def _is_finite(self, direction: Direction) -> bool:
        return self.base._is_finite(direction)

    def _intended(self, fire: datetime) -> Sequence[datetime]:
        return self.base._intended(fire)

    def _without_zone(self) -> Schedule | None:
        base = self.base._without_zone()
        if base is None:
            return None
        walls: dict[str, Any] = {
            name: value.replace(tzinfo=None)
            for name, value in self.arguments.items()
            if isinstance(value, datetime)
        }
        return replace(self, base=base, **walls)

    def _with_zone(self, tz: tzinfo) -> Schedule:
        anchors: dict[str, Any] = {
            name: to_anchor(value.isoformat(), tz)
            for name, value in self.arguments.items()
            if isinstance(value, datetime)
        }
        return replace(self, base=self.base._with_zone(tz), **anchors)

    def call(self) -> str:
        """Return the method call that makes it from its base, as Python code."""
        texts = []
        for name, value in self.arguments.items():
            if name == self._argument_names()[0]:
                texts.append(_python(value))
            else:
                texts.append(f"{name}={_python(value)}")
        return f"{self.method}({', '.join(texts)})"

    def __repr__(self) -> str:
        return f"{operand(self.base)}.{self.call()}"


def _python(value: object) -> str:
    match value:
        case datetime():
            return repr(anchor_text(value))
        case timedelta():
            return repr(duration_text(value))
        case frozenset():
            return repr(sorted(map(str, value)))
    return repr(value)


def cost_of_starting(schedule: Schedule) -> float:
    """Return the cost of starting a walk. An expression first slices its times of day."""
    if isinstance(schedule, CronExpression):
        return Cost.START + schedule._times_a_day * Cost.CUT_TIME
    return Cost.START


def has_operator(schedule: Schedule) -> bool:
    """Return whether it was made with `|`, `&` or `-`, and not with a method."""
    return isinstance(schedule, Combination) and not hasattr(schedule, "method")


def operand(schedule: Schedule) -> str:
    """Return a schedule's `repr`, in parentheses if it has an operator."""
    if has_operator(schedule):
        return f"({schedule!r})"
    return repr(schedule)


def pattern_of(schedule: Schedule, year: int) -> Pattern | None:
    """Return any schedule's pattern in a year, or None if it has none."""
    if isinstance(schedule, CronExpression):
        return pattern_of_expression(schedule, year)
    if isinstance(schedule, Combination):
        return schedule.pattern(year)
    return None


def nodes(schedule: Schedule) -> Iterator[Schedule]:
    """Yield a schedule and everything inside it."""
    yield schedule
    if isinstance(schedule, Combination):
        for child in schedule.children:
            yield from nodes(child)


def sources(schedule: Schedule) -> Iterator[Schedule]:
    """Yield the schedules that a combination's fires come from. That leaves out its masks."""
    if isinstance(schedule, Derived):
        yield from sources(schedule.base)
    elif isinstance(schedule, Combination):
        for part in schedule.children:
            yield from sources(part)
    else:
        yield schedule


def expressions_in(schedule: Schedule) -> list[CronExpression]:
    """Return the cron expressions that a schedule's fires come from."""
    return [source for source in sources(schedule) if isinstance(source, CronExpression)]


def expressions_and_masks_in(schedule: Schedule) -> list[CronExpression]:
    """Return every cron expression in a schedule, including those of its masks."""
    return [node for node in nodes(schedule) if isinstance(node, CronExpression)]
