"""Find the references in a DAG's text.

They are `$X`, `${X}`, `${X:-word}`, `${X.field}` and `${params.X}`.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

NAMESPACES = ("params", "env", "consts", "context", "steps", "foreach", "inputs", "outputs")
CONTEXT_GROUPS = ("dag", "run", "attempt", "step", "trigger", "paths", "profile", "pushback")
"""`${run.id}` is short for `${context.run.id}`, and so on."""

_DOLLAR = re.compile(
    r"(?<!\\)(?P<slashes>\\*)\$(?:\{(?P<inner>[^}]{1,1000})\}|(?P<name>[A-Za-z_]\w*|\d+\b))?",
    re.ASCII,
)
_INNER = re.compile(r"(?P<length>#?)(?P<name>[A-Za-z_]\w*|\d+)(?P<rest>.*)", re.ASCII | re.DOTALL)
_TRAILING_PATH = re.compile(r"\.\S{1,1000}")
_SINGLE_QUOTE = re.compile(r"\\.|'", re.DOTALL)


class Reference(NamedTuple):
    """One `$`, and what follows it.

    `rest` is what comes after the name: a path, an operator, or nothing. A bare `$X.field` ends at
    the `X`, as the path only counts if `X` holds JSON.
    """

    start: int
    end: int
    name: str
    rest: str
    is_braced: bool
    is_escaped: bool
    in_double_quotes: bool  # with a double quote directly on each side
    in_single_quotes: bool

    @property
    def is_binding(self) -> bool:
        """Return whether it is a dotted name such as `${params.X}`, which no shell could expand."""
        if self.name == "params" and not self.rest:
            return self.is_braced
        return (
            self.is_braced
            and self.rest.startswith(".")
            and self.name in (*NAMESPACES, *CONTEXT_GROUPS)
        )

    @property
    def operator(self) -> str:
        """Return the `:-word` of `${X:-word}`. The length operator, `${#X}`, is returned as `}`."""
        return "" if self.rest.startswith(".") else self.rest


def references(text: str) -> Iterator[Reference]:
    """Yield each `$` in a text. One that starts no reference has an empty name.

    >>> [(each.name, each.rest) for each in references("$A ${B:-x} ${params.C} $(date)")]
    [('A', ''), ('B', ':-x'), ('params', '.C'), ('', '')]
    """
    if "$" not in text:
        return
    quotes = _single_quotes(text)
    for found in _DOLLAR.finditer(text):
        start = found.end("slashes")
        end = found.end()
        name = found["name"] or ""
        rest = ""
        if name and (path := _TRAILING_PATH.match(text, end)):
            rest = path[0]
        elif found["inner"] and (inner := _INNER.fullmatch(found["inner"])):
            name = inner["name"]
            rest = "}" + inner["rest"] if inner["length"] else inner["rest"]
        is_escaped = len(found["slashes"]) % 2 == 1
        is_braced = found["inner"] is not None
        in_double_quotes = is_braced and text[start - 1 : start] == text[end : end + 1] == '"'
        yield Reference(
            start,
            end,
            name,
            rest,
            is_braced,
            is_escaped,
            in_double_quotes,
            bisect_left(quotes, start) % 2 == 1,
        )


def _single_quotes(text: str) -> list[int]:
    """Return the positions of paired single quotes.

    As in Dagu, one after `$` or `}` opens nothing.
    """
    watched_folders: list[int] = []
    for found in _SINGLE_QUOTE.finditer(text):
        at = found.start()
        if found[0] == "'" and (len(watched_folders) % 2 or text[at - 1 : at] not in ("$", "}")):
            watched_folders.append(at)
    return watched_folders[: len(watched_folders) // 2 * 2]
