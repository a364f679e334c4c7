"""The three dialects that accept all of cronfp's syntax: `dagu`, `vixie` and `seconds`."""

from collections.abc import Sequence
from datetime import tzinfo
from typing import Any

from cronfp.core.cron.abilities import Abilities
from cronfp.core.cron.dialect import Dialect, Layout, split_words
from cronfp.core.fields import (
    DAY_OF_MONTH,
    DAY_OF_WEEK,
    HOUR,
    MINUTE,
    MONTH,
    SECOND,
    Field,
    Parser,
    hashed,
    last_day,
    nearest_weekday,
    nth_weekday,
    one_of,
    plain,
)
from cronfp.core.times.zones import zone_name, zone_of

MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
MACROS_WITH_SECONDS = {name: f"0 {text}" for name, text in MACROS.items()}


def split_zone(text: str) -> tuple[tzinfo | None, str]:
    """Split a leading `CRON_TZ=` from an expression. Return the zone and the rest of the text."""
    if "=" not in text or not text.lstrip().upper().startswith(("CRON_TZ=", "TZ=")):
        return None, text
    prefix, *rest = text.split(None, 1)
    _, _, name = prefix.partition("=")
    return zone_of(name), "".join(rest)


class _Classic(Layout):
    """Words, after an optional `CRON_TZ=Zone`. Each `H` is replaced by the values that it picks."""

    def split(
        self, text: str, dialect: Dialect, key: str | None
    ) -> tuple[tzinfo | None, list[str]]:
        zone, rest = split_zone(text)
        words = split_words(rest, dialect.fields, dialect.macros)
        if "H" in text or "h" in text:
            words = [
                _unhashed(field, word, key)
                for field, word in zip(dialect.fields, words, strict=True)
            ]
        return zone, words

    def join(self, words: Sequence[str], zone: tzinfo | None = None) -> str:
        text = " ".join(words)
        return f"CRON_TZ={zone_name(zone)} {text}" if zone else text


def _unhashed(field: Field, word: str, key: str | None) -> str:
    def picked(item: str) -> str:
        values = hashed(key)(field, item) if item.startswith(("H", "h")) else None
        return item if values is None else ",".join(map(str, values))

    return ",".join(map(picked, word.split(",")))


_FIVE: dict[Field, Parser[Any]] = {
    MINUTE: plain,
    HOUR: plain,
    DAY_OF_MONTH: one_of(nearest_weekday, last_day, plain),
    MONTH: plain,
    DAY_OF_WEEK: one_of(nth_weekday, plain),
}

_EXTENDED = Abilities(
    zones="any", forms=("@every",), last_day="L", merges_texts=True, is_classic=True
)

DAGU = Dialect(
    "dagu",
    _FIVE,
    macros=MACROS,
    layout=_Classic(),
    abilities=_EXTENDED._replace(borrowed_forms=("rate", "at", "cron")),
)
VIXIE = Dialect(
    "vixie",
    _FIVE,
    days="vixie",
    macros=MACROS,
    layout=_Classic(),
    abilities=Abilities(has_rules=False, is_classic=True),  # its zone has a line of its own
)
SECONDS = Dialect(
    "seconds",
    {SECOND: plain, **_FIVE},
    macros=MACROS_WITH_SECONDS,
    layout=_Classic(),
    abilities=_EXTENDED,
)
