"""Apply shell operators such as `${FILE%.gz}`, in text that no shell will see."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase

from cronfp.core.errors import CronError

_WORD = r"""[^$`'"\\]*"""
_DEFAULT = re.compile(rf"(?P<colon>:?)(?P<sign>[-+?])(?P<word>{_WORD}(?:\$[A-Za-z_]\w*{_WORD})?)")
_SLICE = re.compile(r":(?P<offset>0|[1-9]\d{0,8}| -[1-9]\d{0,8})(?::(?P<length>0|-?[1-9]\d{0,8}))?")
_TRIM = re.compile(rf"(?P<sign>##?|%%?)(?P<pattern>{_WORD})")
_REPLACE = re.compile(
    rf"(?P<sign>//?)(?P<pattern>[^$`'\"\\/#%*?\[][^$`'\"\\/*?\[]*)(?:/(?P<word>{_WORD}))?"
)


def is_understood(operator: str) -> bool:
    """Return whether `apply_operator` does exactly what a shell does with this operator."""
    forms = (_DEFAULT, _SLICE, _TRIM, _REPLACE)
    has_named_class = "[:" in operator or "[^" in operator
    return operator == "}" or (
        any(form.fullmatch(operator) for form in forms) and not has_named_class
    )


def apply_operator(name: str, operator: str, variables: Mapping[str, str]) -> str | None:
    """Apply an operator to a variable that is set. Return None if the operator is unknown.

    >>> operators = "%.*", "%%.*", ":0:4", "//./-", ":+set", "}"
    >>> [apply_operator("F", each, {"F": "dump.sql.gz"}) for each in operators]
    ['dump.sql', 'dump', 'dump', 'dump-sql-gz', 'set', '11']
    """
    value = variables[name]
    if operator == "}":
        return str(len(value))
    if found := _DEFAULT.fullmatch(operator):
        word = re.sub(r"\$(\w+)", lambda other: variables.get(other[1], ""), found["word"])
        counts_as_set = bool(value) or not found["colon"]
        if found["sign"] == "+":
            return word if counts_as_set else ""
        if found["sign"] == "?" and not counts_as_set:
            raise CronError(f"{name} is empty: {found['word']}")
        return value if counts_as_set else word
    if found := _SLICE.fullmatch(operator):
        offset = int(found["offset"])
        length = found["length"]
        return value[offset:][: int(length) if length else None] if -offset <= len(value) else ""
    if found := _TRIM.fullmatch(operator):
        return _trimmed(value, found["sign"], found["pattern"])
    if found := _REPLACE.fullmatch(operator):
        return value.replace(
            found["pattern"], found["word"] or "", -1 if found["sign"] == "//" else 1
        )
    return None


def _trimmed(value: str, sign: str, pattern: str) -> str:
    """Trim a match from the start (`#`) or the end (`%`).

    A doubled sign trims the longest match.
    """
    sizes = range(len(value) + 1)
    for size in reversed(sizes) if len(sign) == 2 else sizes:
        if sign[0] == "#" and fnmatchcase(value[:size], pattern):
            return value[size:]
        if sign[0] == "%" and fnmatchcase(value[len(value) - size :], pattern):
            return value[: len(value) - size]
    return value
