"""Reading typed values out of a YAML document, in which every scalar is text, or out of JSON."""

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
"""The keys whose value says what kind of step it is, and so belongs in a message.

Other values may be secret.
"""


class UnknownKey(Unsupported):
    """A key that Dagu 2.15 lacks too. A later one may have it."""


class Table(dict[str, "Node"]):
    """A YAML mapping that knows the line of each key, and how the file spells it."""

    __slots__ = ("lines", "spellings")

    def __init__(self) -> None:
        self.lines: dict[str, int] = {}
        self.spellings: dict[str, str] = {}

    @classmethod
    def of(cls, data: Mapping[Any, Any]) -> "Table":
        """One map of JSON data, with its booleans and whole numbers as a file would have them."""
        if isinstance(data, Table):
            return data
        table = cls()
        for key, value in data.items():
            table[str(key)] = str(value) if isinstance(value, int) else value
        return table

    def error(self, key: str, problem: str, remedy: str | None = None) -> CronError:
        """An error about one key."""
        return CronError(
            problem,
            field=self.spellings.get(key, key)[:60],
            line=self.lines.get(key),
            remedy=remedy,
        )

    @contextmanager
    def blamed(self, key: str) -> Iterator[None]:
        """Give a key's line to an error that is raised over its value."""
        try:
            yield
        except CronError as error:
            error.line = error.line or self.lines.get(key)
            raise

    def settings(self, **older: str) -> "Table":
        """The same table with its keys in snake_case, and `older` names made today's."""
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
        """The same, for what is no mistake."""
        return Unsupported(
            problem,
            field=self.spellings.get(key, key)[:60],
            line=self.lines.get(key),
            remedy=remedy,
        )

    def key_errors(
        self, keys: Collection[str], dagu_only: Collection[str] = ()
    ) -> Iterator[CronError]:
        """An error for each key that is not among `keys`. `dagu_only` are the others that Dagu has."""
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
        """This table, once sure that it has no other keys."""
        for error in self.key_errors(keys, dagu_only):
            raise error
        return self

    def table(self, key: str, **older: str) -> "Table":
        """The settings under a key; none if it is absent."""
        return self.table_as_written(key).settings(**older)

    def table_as_written(self, key: str) -> "Table":
        """The same, with no key respelt."""
        node = self.get(key) or Table()
        if not isinstance(node, Table):
            raise self.error(key, "expected a map of keys and values")
        return node

    def entries(self, key: str) -> list["Node"]:
        """A value that may be one entry or a list of them, as a list."""
        node = self.get(key)
        if isinstance(node, list | tuple):
            return list(node)
        return [] if node is None or node == "" else [node]

    def numbered(self, key: str) -> list[tuple[int, "Node"]]:
        """The same entries, each with its line."""
        node = self.get(key)
        lines = node.lines if isinstance(node, Items) else [self.lines.get(key, 1)]
        return list(zip(lines, self.entries(key), strict=False))

    def text(self, key: str) -> str | None:
        """One piece of text, or None if it is absent or empty."""
        node = self.get(key)
        if not isinstance(node, str | None):
            raise self.error(key, "only text is supported here, not a list or a map")
        return node or None

    def texts(self, key: str) -> tuple[str, ...]:
        """One piece of text or a list of them."""
        texts = tuple(entry for entry in self.entries(key) if isinstance(entry, str))
        if len(texts) < len(self.entries(key)):
            raise self.error(
                key, "expected text, or a list of texts", "put quotes round text that holds ': '"
            )
        return texts

    def flag(self, key: str) -> bool:
        """A boolean; false if it is absent."""
        text = self.text(key) or "false"
        if text.lower() not in _BOOLEANS:
            raise self.error(key, f"{quote(text)} is not a boolean", "write true or false")
        return _BOOLEANS[text.lower()]

    def whole_number(self, key: str) -> int:
        """A whole number, which may be negative."""
        text = self.text(key) or ""
        if not re.fullmatch(r"[+-]?[0-9]{1,12}", text):
            raise self.error(key, f"{quote(text)} is not a whole number")
        return int(text)

    def numbers(self, key: str) -> tuple[float, ...]:
        """One number or a list of them, none negative."""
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
        """One number, not negative."""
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
