"""Read typed values from a YAML document, in which every scalar is text, or from JSON."""

import math
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from typing import Any

from cronfp.core.errors import CronError, Unsupported, did_you_mean, quote

_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_LARGEST = 10**9

_NAMES_A_KIND = ("action", "call", "executor", "type")
"""The keys whose value names a kind of step, and so may be quoted. Other values may be secret."""


class UnknownKey(Unsupported):
    """A key that Dagu 2.15 doesn't know either. A later version may."""


class Table(dict[str, "Node"]):
    """A YAML mapping that knows the line of each key, and how the file spells it."""

    __slots__ = ("lines", "spellings")

    def __init__(self) -> None:
        self.lines: dict[str, int] = {}
        self.spellings: dict[str, str] = {}

    @classmethod
    def of(cls, data: Mapping[Any, Any]) -> "Table":
        """Convert one map of JSON data. Booleans and whole numbers become text, as in YAML."""
        if isinstance(data, Table):
            return data
        table = cls()
        for key, value in data.items():
            table[str(key)] = str(value) if isinstance(value, int) else value
        return table

    def error(self, key: str, problem: str, remedy: str | None = None) -> CronError:
        """Return an error about one key, with its line."""
        return CronError(
            problem,
            field=self.spellings.get(key, key)[:60],
            line=self.lines.get(key),
            remedy=remedy,
        )

    @contextmanager
    def blamed(self, key: str) -> Iterator[None]:
        """Add a key's line to any error that is raised inside the block."""
        try:
            yield
        except CronError as error:
            error.line = error.line or self.lines.get(key)
            raise

    def settings(self, **older: str) -> "Table":
        """Return a copy with its keys in snake_case, and `older` names updated."""
        table = Table()
        for spelling, node in self.items():
            key = older.get(_snake_case(spelling), _snake_case(spelling))
            if key in table:
                raise self.error(
                    spelling, f"this repeats {quote(table.spellings[key])}", "keep one of them"
                )
            table[key] = node
            table.lines[key] = self.lines[spelling]
            table.spellings[key] = spelling
        return table

    def unsupported(self, key: str, problem: str, remedy: str | None = None) -> Unsupported:
        """Return an error about a key that is valid in Dagu, but that cronfp does not support."""
        return Unsupported(
            problem,
            field=self.spellings.get(key, key)[:60],
            line=self.lines.get(key),
            remedy=remedy,
        )

    def key_errors(
        self, keys: Collection[str], dagu_only: Collection[str] = ()
    ) -> Iterator[CronError]:
        """Yield an error for each key that is not among `keys`.

        `dagu_only` are Dagu's other keys.
        """
        for key in islice((key for key in self if key not in keys), 20):
            remedy = None if key in dagu_only else _spelling_suggestion(key, (*keys, *dagu_only))
            if remedy:
                yield self.error(key, "unknown key", remedy)
            else:
                if key in _NAMES_A_KIND and isinstance(self[key], str):
                    kind = f" ({quote(self[key])})"
                else:
                    kind = ""
                error = Unsupported if key in dagu_only else UnknownKey
                yield error(
                    f"unsupported key {self.spellings.get(key, key)[:60]}{kind}",
                    line=self.lines.get(key),
                )

    def only(self, keys: Collection[str], dagu_only: Collection[str] = ()) -> "Table":
        """Return this table, or raise a `CronError` if it has a key that is not among `keys`."""
        for error in self.key_errors(keys, dagu_only):
            raise error
        return self

    def table(self, key: str, **older: str) -> "Table":
        """Return the settings under a key, or an empty table if it is absent."""
        return self.table_as_written(key).settings(**older)

    def table_as_written(self, key: str) -> "Table":
        """Return the table under a key, with its keys spelt as in the file."""
        node = self.get(key) or Table()
        if not isinstance(node, Table):
            raise self.error(key, "expected a map of keys and values")
        return node

    def entries(self, key: str) -> list["Node"]:
        """Return a value as a list, whether it is one entry or several."""
        node = self.get(key)
        if isinstance(node, list | tuple):
            return list(node)
        return [] if node is None or node == "" else [node]

    def numbered(self, key: str) -> list[tuple[int, "Node"]]:
        """Return the `entries` of a key, each with its line."""
        node = self.get(key)
        lines = node.lines if isinstance(node, Items) else [self.lines.get(key, 1)]
        return list(zip(lines, self.entries(key), strict=False))

    def text(self, key: str) -> str | None:
        """Return one piece of text, or None if it is absent or empty."""
        node = self.get(key)
        if not isinstance(node, str | None):
            raise self.error(key, "only text is supported here, not a list or a map")
        return node or None

    def texts(self, key: str) -> tuple[str, ...]:
        """Return a key's texts, whether it has one or a list of them."""
        texts = tuple(entry for entry in self.entries(key) if isinstance(entry, str))
        if len(texts) < len(self.entries(key)):
            raise self.error(
                key, "expected text, or a list of texts", "put quotes round text that holds ': '"
            )
        return texts

    def flag(self, key: str) -> bool:
        """Return a boolean, which is false if the key is absent."""
        text = self.text(key) or "false"
        if text.lower() not in _BOOLEANS:
            raise self.error(key, f"{quote(text)} is not a boolean", "write true or false")
        return _BOOLEANS[text.lower()]

    def whole_number(self, key: str) -> int:
        """Return a whole number, which may be negative."""
        text = self.text(key) or ""
        if not re.fullmatch(r"[+-]?[0-9]{1,12}", text):
            raise self.error(key, f"{quote(text)} is not a whole number")
        return int(text)

    def numbers(self, key: str) -> tuple[float, ...]:
        """Return a key's numbers, whether it has one or a list of them. None may be negative."""
        try:
            numbers = tuple(map(float, self.texts(key)))
        except ValueError:
            numbers = (math.nan,)
        if any("$" in text for text in self.texts(key)):
            raise self.unsupported(key, "a reference in a number is not supported")
        if not all(0 <= number <= _LARGEST for number in numbers):
            raise self.error(key, f"{quote(self[key])} is not a number from 0 to {_LARGEST:,}")
        return numbers

    def number(self, key: str, default: float = 0) -> float:
        """Return one number, which may not be negative."""
        return self.numbers(key)[0] if self.text(key) else default


class Items(list["Node"]):
    """A YAML list that knows the line of each item."""

    __slots__ = ("lines",)

    def __init__(self) -> None:
        self.lines: list[int] = []


Node = str | Items | Table | None


@lru_cache(maxsize=1024)
def _spelling_suggestion(key: str, keys: tuple[str, ...]) -> str | None:
    return did_you_mean(key, keys, cutoff=0.75)


@lru_cache(maxsize=1024)
def _snake_case(key: str) -> str:
    return re.sub(r"(?<=[a-z])[A-Z]", lambda capital: "_" + capital[0].lower(), key)
