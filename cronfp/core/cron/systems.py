"""The dialects of Quartz, AWS, Spring, Kubernetes and GitHub.

Each refuses what its own system refuses.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta, tzinfo
from typing import Any

from cronfp.core.cron import misreadings
from cronfp.core.cron.abilities import Abilities, Notation
from cronfp.core.cron.classic import MACROS, MACROS_WITH_SECONDS
from cronfp.core.cron.dialect import ALL_FIELDS, Dialect, Layout, Refusal, split_words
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
    last_day,
    nearest_weekday,
    nth_weekday,
    one_of,
    onwards,
    rising,
    span,
    star,
    stepped,
    value,
)
from cronfp.core.times.days import Value

_ALL = [field.name for field in ALL_FIELDS]
_DATE = [DAY_OF_MONTH.name]
_WEEKDAY = [DAY_OF_WEEK.name]
_NOT_DAYS = [name for name in _ALL if name not in _DATE + _WEEKDAY]

_ONLY_IN_DAYS = Refusal(_NOT_DAYS, r"\?", "? belongs only in the two day fields", "write *")
_ONLY_ALONE = Refusal(
    _DATE + _WEEKDAY, r"\?.|.\?", "? stands for a whole field", "write it alone, or write *"
)
SHORT_NAMES = Refusal(
    [MONTH.name, *_WEEKDAY],
    r"(?i)[a-z]{3}(?!l\b)[a-z]+",
    "names have three letters",
    "cut it short",
)
NO_EMPTY_ITEM = Refusal(_ALL, r"^,|,,|,$", "the list has an empty item", "remove the spare comma")
NO_SIGN = Refusal(_ALL, r"\+", "numbers take no sign", "remove it")
NO_RULES = [
    Refusal(
        _DATE,
        "[LlWw]",
        "this dialect has no L or W",
        "write days as numbers, and let the job check the rest",
    ),
    Refusal(
        _WEEKDAY,
        "#|(?i:l$|l,)",
        "this dialect has no L or #",
        "write weekdays, and let the job check the date",
    ),
]

_never_wrapping: Parser[int] = one_of(star, value, stepped(one_of(star, rising, onwards)), rising)


# Quartz and AWS

_SUNDAY_IS_1 = Field(
    DAY_OF_WEEK.name, 1, 7, DAY_OF_WEEK.names, overflow="Sunday is 1 and Saturday is 7"
)


def _quartz_step(field: Field, text: str) -> Sequence[int] | None:
    """Parse `*/5`, `/5` or `20/5`.

    The step may not exceed the field's maximum, and `20/0` is 20.
    """
    head, slash, step = text.partition("/")
    if not (slash and re.fullmatch(r"[0-9]+", step)) or "-" in head:
        return None
    if int(step) > field.high:
        raise field.error(
            step,
            f"a step here may be at most {field.high}",
            "step a larger field, or use an interval",
        )
    if int(step) == 0:
        return value(field, head)
    return stepped(one_of(star, onwards))(field, f"{head or '*'}/{step}")


def _saturday(field: Field, text: str) -> Sequence[int] | None:
    """Parse a bare `L`, the last day of the week."""
    return [field.high] if text in ("L", "l") else None


_quartz: Parser[int] = one_of(star, value, _quartz_step, stepped(one_of(star, span, onwards)), span)
_QUARTZ_FIELDS: dict[Field, Parser[Any]] = {
    MINUTE: _quartz,
    HOUR: _quartz,
    DAY_OF_MONTH: one_of(nearest_weekday, last_day, _quartz),
    MONTH: _quartz,
    _SUNDAY_IS_1: one_of(_saturday, nth_weekday, _quartz),
    YEAR: _never_wrapping,
}
_QUARTZ_REFUSALS = [
    _ONLY_IN_DAYS,
    _ONLY_ALONE,
    NO_SIGN,
    Refusal(
        _WEEKDAY,
        r"#.*#|(?i:l.*,|,.*l)",
        "# may stand once, and L only alone",
        "write a schedule for each",
    ),
]


class _OptionalYear(Layout):
    def split(
        self, text: str, dialect: Dialect, key: str | None
    ) -> tuple[tzinfo | None, list[str]]:
        words = text.split()
        if len(words) == len(dialect.fields):
            return None, words
        return None, [*split_words(text, dialect.fields[:-1], dialect.macros), "*"]

    def join(self, words: Sequence[str], zone: tzinfo | None = None) -> str:
        return " ".join(words).removesuffix(" *")


class _Wrapped(Layout):
    """`cron(...)`, which the console leaves off."""

    def split(
        self, text: str, dialect: Dialect, key: str | None
    ) -> tuple[tzinfo | None, list[str]]:
        found = re.fullmatch(r"\s*cron\((.*)\)\s*", text, re.DOTALL)
        words = split_words(found[1] if found else text, dialect.fields, dialect.macros)
        for word in words:
            if word.endswith(","):
                remedy = "separate the fields with spaces alone"
                raise CronError(f"{quote(word)} ends with a comma", remedy=remedy)
        return None, words

    def join(self, words: Sequence[str], zone: tzinfo | None = None) -> str:
        return f"cron({' '.join(words)})"


QUARTZ = Dialect(
    "quartz",
    {SECOND: _quartz, **_QUARTZ_FIELDS},
    days="one",
    dst="second",
    refusals=_QUARTZ_REFUSALS,
    layout=_OptionalYear(),
    abilities=Abilities(last_day="L", misreads=misreadings.by_quartz),
    notation=Notation(has_open_steps=True),
)
AWS = Dialect(
    "aws",
    _QUARTZ_FIELDS,
    days="one",
    dst="first",
    refusals=[
        *_QUARTZ_REFUSALS,
        Refusal(_WEEKDAY, r"#.*,|,.*#", "# may only stand alone", "write a schedule for each"),
    ],
    layout=_Wrapped(),
    abilities=Abilities(forms=("rate", "at"), last_day="L", misreads=misreadings.by_quartz),
    notation=Notation(has_open_steps=True),
)


# Spring

_SUNDAY_IS_0_OR_7 = Field(DAY_OF_WEEK.name, 0, 7, (*DAY_OF_WEEK.names, "Sunday"))


def _spring_weekday(field: Field, text: str) -> Sequence[Value] | None:
    """Parse a weekday. Spring's Sunday is 0 at the start of a range, and 7 anywhere else."""
    text = re.sub(r"(?i)sun", "7", text)
    text = re.sub(r"^7-7\b", "7", text)
    text = re.sub(r"^\*", "1-7", text)
    text = re.sub(r"^7-", "0-", text)
    parser: Parser[Value] = one_of(nth_weekday, _never_wrapping)
    return parser(field, text)


SPRING = Dialect(
    "spring",
    {
        **dict.fromkeys((SECOND, MINUTE, HOUR), _never_wrapping),
        DAY_OF_MONTH: one_of(nearest_weekday, last_day, _never_wrapping),
        MONTH: _never_wrapping,
        _SUNDAY_IS_0_OR_7: _spring_weekday,
    },
    days="both",
    macros=MACROS_WITH_SECONDS,
    dst="both",
    refusals=[
        _ONLY_IN_DAYS,
        _ONLY_ALONE,
        SHORT_NAMES,
        NO_EMPTY_ITEM,
        Refusal(_DATE, "[lw]", "L and W are capitals here", "write it in capitals"),
        Refusal(_DATE, r"L-0+\b", "the offset may not be 0", "write L"),
        Refusal(_DATE, r"L-\d+W", "this dialect has no L-nW", "write LW, or L-n"),
    ],
    abilities=Abilities(last_day="L", misreads=misreadings.by_spring),
)


# Kubernetes and GitHub

_SUNDAY_IS_0 = replace(DAY_OF_WEEK, loops=False, overflow="Sunday is 0")
_POSIX_FIELDS = dict.fromkeys(
    (MINUTE, HOUR, replace(DAY_OF_MONTH, overflow=None), MONTH, _SUNDAY_IS_0), _never_wrapping
)


class LowerCaseMacros(Layout):
    def split(
        self, text: str, dialect: Dialect, key: str | None
    ) -> tuple[tzinfo | None, list[str]]:
        word = text.strip()
        if word != word.lower() and word.lower() in dialect.macros:
            raise CronError("macros are in lower case here", remedy=f"write {word.lower()}")
        return super().split(text, dialect, key)


KUBERNETES = Dialect(
    "kubernetes",
    _POSIX_FIELDS,
    macros=MACROS,
    dst="both",
    refusals=[SHORT_NAMES, *NO_RULES],
    layout=LowerCaseMacros(),
    abilities=Abilities(forms=("@every",), has_days_in_intervals=False, has_rules=False),
)
GITHUB = Dialect(
    "github",
    _POSIX_FIELDS,
    refusals=[
        SHORT_NAMES,
        NO_EMPTY_ITEM,
        NO_SIGN,
        *NO_RULES,
        Refusal(_ALL, r"\?", "this dialect has no ?", "write *"),
    ],
    abilities=Abilities(has_rules=False, shortest_gap=timedelta(minutes=5)),
)
