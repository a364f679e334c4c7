"""The flavours of cron: which fields each has, and how it joins the two day fields."""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

from cronfp.core.errors import CronError, quote
from cronfp.core.fields import DAY_OF_MONTH, DAY_OF_WEEK, HOUR, MINUTE, MONTH, SECOND, Field

DialectName = Literal["dagu", "vixie", "seconds"]

MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}

_BARE_STAR = re.compile(r"(^|,)[*?](/\+?0*1)?(,|$)")


def _has_bare_star(text: str) -> bool:
    return _BARE_STAR.search(text) is not None


def _starts_with_star(text: str) -> bool:
    return text[0] in "*?"


class Dialect(NamedTuple):
    """A flavour of cron. The day fields are joined by OR unless either of them `is_open`."""

    fields: tuple[Field, ...]
    is_open: Callable[[str], bool]


_FIVE = (MINUTE, HOUR, DAY_OF_MONTH, MONTH, DAY_OF_WEEK)

DIALECTS: dict[DialectName, Dialect] = {
    "dagu": Dialect(_FIVE, _has_bare_star),
    "vixie": Dialect(_FIVE, _starts_with_star),
    "seconds": Dialect((SECOND, *_FIVE), _has_bare_star),
}


def dialect_named(name: str) -> DialectName:
    """A dialect's name, from text that no type checker has seen."""
    if name not in DIALECTS:
        raise CronError(f"unknown dialect {quote(name)}", remedy=f"choose from {', '.join(DIALECTS)}")
    return name
