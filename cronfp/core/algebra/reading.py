"""Build a schedule from plain data, which may come from JSON or from a DAG file."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

from cronfp.core.algebra.calendars import Calendar, holidays_named, joined
from cronfp.core.algebra.combination import DEEPEST
from cronfp.core.algebra.forms import (
    ANY,
    DATES_OF,
    EVENTS,
    EXCEPT,
    ICS,
    ONLY,
    SOURCE_KEYS,
    SOURCES,
    STEPS,
    VERSION,
    Argument,
    ArgumentKind,
)
from cronfp.core.algebra.lasting import DatesOf
from cronfp.core.algebra.masks import masked
from cronfp.core.cron.dialects import DEFAULT_DIALECT, AnyDialect, dialect_named
from cronfp.core.document import Table
from cronfp.core.errors import CronError, did_you_mean, quote
from cronfp.core.schedules.parse import parse_schedule
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.search import building
from cronfp.core.times.instants import When, to_datetime
from cronfp.core.times.zones import Zone, zone_of

_MOST_PARTS = 5000
_MOST_DATES = 100_000
_CALENDAR_SOURCES = ("holidays", "market", ANY)
_CALENDAR_KEYS = (*_CALENDAR_SOURCES, "subdiv", "categories", "observed")


LoadCalendar = Callable[..., Schedule]
"""Loads a calendar file, given its name, and `tz` and `summary` as keywords."""


class _Scope(NamedTuple):
    """The settings that a part inherits from the part that contains it."""

    tz: Zone | None
    dialect: AnyDialect
    depth: int = 0


def from_data(
    data: object,
    tz: Zone | None = None,
    dialect: AnyDialect = DEFAULT_DIALECT,
    key: str | None = None,
    load_calendar: LoadCalendar | None = None,
) -> Schedule:
    """Build a schedule from its data. `tz`, `dialect` and `key` are the defaults for its parts."""
    if isinstance(data, Mapping) and "version" in data:
        version = Table.of(data).whole_number("version")
        if version != VERSION:
            problem = f"version {version} is not known here"
            raise CronError(problem, field="version", remedy="upgrade cronfp")
        data = _table(data, ("version", "schedule")).get("schedule")
    with _at("schedule"), building():
        return _Reader(dialect, key, load_calendar).schedule(data, _Scope(tz, dialect))


@contextmanager
def _at(place: str | int) -> Iterator[None]:
    """Add a place in the data to any error's field, as in `schedule.then[1].nth`."""
    try:
        yield
    except CronError as error:
        error.field = _path(place, error.field)
        raise


def _path(place: str | int, within: str | None) -> str:
    here = f"[{place}]" if isinstance(place, int) else place
    if not within or within == here:
        return here
    if within.startswith("["):
        return here + within
    return f"{here}.{within}"


class _Reader:
    """Reads one schedule. It limits the number of parts, because YAML aliases can multiply them."""

    def __init__(
        self, dialect: AnyDialect, key: str | None, load_calendar: LoadCalendar | None
    ) -> None:
        self._load_calendar = load_calendar
        self._dialect = dialect
        self._key = key
        self._parts = 0
        self._dates = 0

    def schedule(self, data: object, scope: _Scope) -> Schedule:
        """Read a schedule: text, or a map with a source and its steps."""
        self._count_part(scope.depth)
        if isinstance(data, str):
            return parse_schedule(data, tz=scope.tz, dialect=scope.dialect, key=self._key)
        name = _source_of(data)
        entry = _table(data, (name, *SOURCES[name].options, "tz", "then"), needed=[name])
        schedule = self._source(name, entry, _narrowed(scope, entry))
        for place, step in enumerate(entry.entries("then")):
            with _at("then"), _at(place):
                schedule = self._step(schedule, step, scope.depth)
        return schedule

    def _count_part(self, depth: int) -> None:
        self._parts += 1
        if self._parts > _MOST_PARTS or depth > DEEPEST:
            raise CronError(f"a schedule may have {_MOST_PARTS:,} parts, nested {DEEPEST} deep")

    def _source(self, name: str, entry: Table, scope: _Scope) -> Schedule:
        source = SOURCES[name]
        if name == ANY:
            return source.make(self._parts_of(entry, scope))
        if name == EVENTS:
            with _at(name):
                return source.make(entry, scope.tz)
        make = self._load_calendar if name == ICS and self._load_calendar else source.make
        inherited = {"dialect": scope.dialect, "key": self._key}
        options: dict[str, Any] = {
            option: _text(entry, option) if _has(entry, option) else inherited.get(option)
            for option in source.options
        }
        with _at(name):
            return make(_text(entry, name), tz=scope.tz, **options)

    def _parts_of(self, entry: Table, scope: _Scope) -> Iterator[Schedule]:
        for place, part in enumerate(entry.entries(ANY)):
            with _at(ANY), _at(place):
                schedule = self.schedule(part, scope._replace(depth=scope.depth + 1))
            yield schedule

    def _step(self, base: Schedule, data: object, depth: int) -> Schedule:
        self._count_part(depth)
        step = _table({data: None} if isinstance(data, str) else data, [EXCEPT, ONLY, *STEPS])
        if len(step) != 1:
            remedy = "start each step with a dash of its own"
            raise CronError("a step is one name with its arguments", remedy=remedy)
        [(name, given)] = step.items()
        with _at(name):
            if name in (EXCEPT, ONLY):
                mask = self.schedule(given, _Scope(None, self._dialect, depth + 1))
                return masked(base, mask, keeps=name == ONLY)
            schedule: Schedule = getattr(base, name)(**self._arguments(STEPS[name], given, depth))
            return schedule

    def _arguments(self, arguments: list[Argument], data: object, depth: int) -> dict[str, object]:
        if len(arguments) == 1 or not isinstance(data, Mapping) or ICS in data:
            data = {arguments[0].name: data}
        needed = [argument.name for argument in arguments if argument.is_needed]
        table = _table(data, [argument.name for argument in arguments], needed)
        found = {}
        for name, kind, _ in arguments:
            if _has(table, name):
                with _at(name):
                    found[name] = self._value(table, name, kind, depth)
            elif kind is ArgumentKind.KEY and self._key:
                found[name] = self._key
        return found

    def _value(self, table: Table, name: str, kind: ArgumentKind, depth: int) -> object:
        match kind:
            case ArgumentKind.NUMBER:
                return table.whole_number(name)
            case ArgumentKind.TIME:
                return _time(table, name)
            case ArgumentKind.CALENDAR:
                return self._calendar(table[name], depth)
        return _text(table, name)

    def _calendar(self, data: object, depth: int) -> Calendar:
        """Read days off: a date, a country's code, `holidays`, a calendar file, or a list."""
        if isinstance(data, str) and data[:1].isdigit():
            return self._date(data)
        self._count_part(depth)
        if isinstance(data, list):
            return joined([self._calendar(item, depth + 1) for item in data])
        if isinstance(data, Mapping) and (ICS in data or DATES_OF in data):
            source = data if ICS in data else _table(data, [DATES_OF])[DATES_OF]
            return DatesOf(self.schedule(source, _Scope(None, self._dialect, depth + 1)))
        entry = _table({"holidays": data} if isinstance(data, str) else data, _CALENDAR_KEYS)
        given = [key for key in entry if _has(entry, key)]
        if given == [ANY]:
            return self._calendar(entry[ANY], depth + 1)
        sources = [key for key in given if key in _CALENDAR_SOURCES]
        if sources not in (["holidays"], ["market"]):
            remedy = "give dates, or one of holidays, market and ics"
            raise CronError("cannot tell which calendar is meant", remedy=remedy)
        return holidays_named(
            _text(entry, sources[0]),
            is_market=sources == ["market"],
            subdiv=entry.text("subdiv"),
            categories=tuple(sorted(entry.texts("categories") or ["public"])),
            observed=entry.flag("observed") if _has(entry, "observed") else True,
        )

    def _date(self, text: str) -> Calendar:
        self._dates += 1
        if self._dates > _MOST_DATES:
            raise CronError(f"a schedule may have {_MOST_DATES:,} dates")
        return frozenset([to_datetime(text, None).date()])


def _source_of(data: object) -> str:
    names = [name for name in _table(data, SOURCE_KEYS) if name in SOURCES]
    if len(names) != 1:
        raise CronError(
            "cannot tell what fires", remedy=f"give exactly one of {', '.join(SOURCES)}"
        )
    return names[0]


def _narrowed(scope: _Scope, entry: Table) -> _Scope:
    """Return a scope with the zone and the dialect that an entry gives."""
    if _has(entry, "tz"):
        with _at("tz"):
            scope = scope._replace(tz=zone_of(_text(entry, "tz")))
    if _has(entry, "dialect"):
        with _at("dialect"):
            scope = scope._replace(dialect=dialect_named(_text(entry, "dialect")))
    return scope


def _time(table: Table, name: str) -> When:
    """Read a time: text, or a map with `at` and `tz`."""
    if not isinstance(table[name], Mapping):
        return _text(table, name)
    entry = _table(table[name], ("at", "tz"), needed=["at"])
    return to_datetime(_text(entry, "at"), zone_of(entry.text("tz")))


def _table(data: object, keys: Collection[str], needed: Collection[str] = ()) -> Table:
    """Check that some data is a map with only the given keys, and return it as a table."""
    if not isinstance(data, Mapping):
        shown = "a list" if isinstance(data, list) else quote(data)  # a list may be vast
        raise CronError(
            f"{shown} is not a map", remedy=f"write one, with keys from {', '.join(keys)}"
        )
    table = Table.of(data)
    for key in table:
        if key not in keys:
            remedy = did_you_mean(key, list(keys)) or f"the keys are {', '.join(keys)}"
            raise CronError(f"unknown key {quote(key)}", remedy=remedy, line=table.lines.get(key))
    for key in needed:
        if not _has(table, key):
            raise CronError(f"{key} is missing")
    return table


def _has(table: Table, key: str) -> bool:
    """Return whether a key has a value. A null counts as missing."""
    return table.get(key) is not None


def _text(table: Table, key: str) -> str:
    return table.text(key) or ""
