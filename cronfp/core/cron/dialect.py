"""`Dialect`: one system's choice of fields, of how to read each, and of what the result means."""

import re
from collections.abc import Mapping, Sequence
from datetime import MAXYEAR, MINYEAR, tzinfo
from itertools import takewhile
from operator import itemgetter
from typing import Any, Literal, NamedTuple, get_args

from cronfp.core.cron.abilities import Abilities, Notation
from cronfp.core.errors import CronError, quote
from cronfp.core.fields import (
    DAY_OF_MONTH,
    DAY_OF_WEEK,
    HOUR,
    MINUTE,
    MONTH,
    SECOND,
    YEAR,
    Field,
    Parser,
    list_of,
    plain,
)

Dst = Literal["once", "both", "first", "second"]
DayRule = Literal["either", "vixie", "both", "one"]
ALL_FIELDS = (SECOND, MINUTE, HOUR, DAY_OF_MONTH, MONTH, DAY_OF_WEEK, YEAR)
_STANDARD = {field.name: field for field in ALL_FIELDS}
_TIME_FIELDS = (SECOND, MINUTE, HOUR)


class Refusal(NamedTuple):
    """A pattern in some fields that the parsers would accept, but the dialect's system does not."""

    fields: Sequence[str]
    pattern: str
    problem: str
    remedy: str


class Column:
    """Parses one field for one dialect."""

    def __init__(self, field: Field, parser: Parser[Any], refusals: Sequence[Refusal] = ()) -> None:
        self.field = field
        self._standard = _STANDARD[field.name]
        self._read = list_of(parser)
        self._refusals = [refusal for refusal in refusals if field.name in refusal.fields]

    def read(self, text: str) -> tuple[Any, ...]:
        """Return the values that a whole field allows."""
        for refusal in self._refusals:
            if found := re.search(refusal.pattern, text):
                raise self.field.error(found[0] or text, refusal.problem, refusal.remedy)
        values = self._read(self.field, text)
        for value in values:
            if not self._can_hold(value):
                problem = f"its parser made {quote(value)} of {quote(text)}, which is out of range"
                raise self.field.error(text, problem)
        return values

    def _can_hold(self, value: object) -> bool:
        """Check a value from a parser, which may be a user's. Only weekdays may be renumbered."""
        standard = self._standard
        if not isinstance(value, int):
            return standard in (DAY_OF_MONTH, DAY_OF_WEEK) and hasattr(value, "days")
        if standard is YEAR:
            return MINYEAR <= value <= MAXYEAR
        if standard is DAY_OF_WEEK and self.field is not standard:
            return 0 <= value <= self.field.high
        return standard.low <= value <= standard.high


def split_words(text: str, fields: Sequence[Field], macros: Mapping[str, str]) -> list[str]:
    """Split an expression into one word for each field, expanding any macro."""
    words = text.split()
    if len(words) == 1 and words[0].lower() in macros:
        words = macros[words[0].lower()].split()
    if len(words) != len(fields):
        from cronfp.core.cron.diagnose import wrong_shape  # only mistakes pay for this import

        raise wrong_shape(words, fields, macros)
    return words


class Layout:
    """Splits an expression into its fields, at spaces. A system that differs has a subclass."""

    def split(
        self, text: str, dialect: "Dialect", key: str | None
    ) -> tuple[tzinfo | None, list[str]]:
        """Return the zone that an expression names, if any, and the text of each field."""
        return None, split_words(text, dialect.fields, dialect.macros)

    def join(self, words: Sequence[str], zone: tzinfo | None = None) -> str:
        """Join the texts of the fields.

        The zone is left out if the dialect has no place for one.
        """
        return " ".join(words)


class Dialect:
    """A flavour of cron, composed from the parsers of `cronfp.core.fields`.

    Args:
        name: What messages call it.
        fields: The parser of each field, in the order written. A `Field` of your own stands for the
            standard one of the same name. One that is left out is `*`, or 0 if it is finer than all
            the others.
        days: How the two day fields join. With `either`, one matching is enough unless one of them
            is `*`; with `both`, both must match; with `one`, exactly one must be `?`; `vixie` is
            the rule of crontabs.
        macros: The expression that each word such as `@daily` stands for.
        dst: What a clock change does to it, unless `cron_parse` is told otherwise.
        refusals: Patterns to refuse, each with its remedy.
        layout: How the fields stand in the text.
        abilities: What else its own system can do, for `parse_schedule`, `convert` and `lint`.
        notation: How `convert` spells values in it.

    Raises:
        CronError: A field is repeated or unknown, or `days` or `dst` is not a known rule.

    >>> from cronfp import cron_parse, explain
    >>> shifts = Dialect("shifts", {DAY_OF_WEEK: plain, HOUR: plain})
    >>> explain(cron_parse("mon-fri 6,14", dialect=shifts))
    'At 06:00 and 14:00, Monday through Friday'
    """

    def __init__(
        self,
        name: str,
        fields: Mapping[Field, Parser[Any]],
        *,
        days: DayRule = "either",
        macros: Mapping[str, str] | None = None,
        dst: Dst = "once",
        refusals: Sequence[Refusal] = (),
        layout: Layout | None = None,
        abilities: Abilities | None = None,
        notation: Notation | None = None,
    ) -> None:
        names = [field.name for field in fields]
        _check_fields(names)
        if days not in get_args(DayRule):
            remedy = f"choose from {', '.join(get_args(DayRule))}"
            raise CronError(f"unknown day rule {quote(days)}", remedy=remedy)
        self.name = name
        self.fields = tuple(fields)
        self.days = days
        self.dst = dst_named(dst)
        self.macros = {word.lower(): text for word, text in (macros or {}).items()}
        self.layout = layout or Layout()
        self.abilities = abilities or Abilities()
        self.notation = notation or Notation()
        self.has_seconds = SECOND.name in names
        self.has_years = YEAR.name in names

        own = {field.name: Column(field, parser, refusals) for field, parser in fields.items()}
        self.columns = tuple(own.get(field.name) or Column(field, plain) for field in ALL_FIELDS)
        """All seven, from the second to the year."""

        unwritten = _unwritten(names)
        self._defaults = list(unwritten.values())
        self._in_order = itemgetter(*map([*names, *unwritten].index, _STANDARD))

    def all_seven(self, words: list[str]) -> tuple[str, ...]:
        """Return the text of all seven columns, filling in those that the dialect lacks."""
        texts: tuple[str, ...] = self._in_order(words + self._defaults)
        return texts

    def __repr__(self) -> str:
        return f"<Dialect {self.name}>"


def _check_fields(names: Sequence[str]) -> None:
    has_repeats = len(set(names)) < len(names)
    if not names or has_repeats or not set(names) <= set(_STANDARD):
        remedy = f"name each once, from {', '.join(_STANDARD)}"
        raise CronError(f"cannot use the fields {quote(names)}", remedy=remedy)


def _unwritten(names: Sequence[str]) -> dict[str, str]:
    """Return the default text of each field that is left out."""
    too_fine = list(takewhile(lambda field: field.name not in names, _TIME_FIELDS))
    left_out = [field for field in ALL_FIELDS if field.name not in names]
    return {field.name: "0" if field in too_fine else "*" for field in left_out}


def dst_named(name: Dst) -> Dst:
    """Validate the name of a rule for clock changes."""
    if name not in get_args(Dst):
        raise CronError(
            f"unknown rule {quote(name)}",
            field="dst",
            remedy=f"choose from {', '.join(get_args(Dst))}",
        )
    return name
