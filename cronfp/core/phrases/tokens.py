"""Split an English schedule into tokens: words, numbers, times, dates and zones."""

import re
from typing import NamedTuple

_AREAS = (
    "Africa|America|Antarctica|Arctic|Asia|Atlantic|Australia|Brazil|Canada|Chile|Etc|Europe"
    "|Indian|Mexico|Pacific|US"
)
_DATE = r"\d{4}-\d\d-\d\d"
_CLOCK = r"\d\d?:\d\d(?::\d\d)?"
_OFFSET = rf"(?:Z|[+-]{_CLOCK})"

_KINDS = {
    "zone": rf"(?:{_AREAS})/[\w/+-]+|(?<=zone )[a-z][\w/+-]*",
    "offset": r"(?:UTC|GMT)[+-]\d\d?(?::\d\d){0,2}",
    "moment": rf"{_DATE}(?:T{_CLOCK}{_OFFSET}?| {_CLOCK}{_OFFSET})",
    "date": _DATE,
    "country": r"[a-z]{2,6}(?:-\w{1,4})?(?=\s+holidays?\b)",
    "clock": rf"{_CLOCK}(?!\d)",
    "minute": r":\d\d\b",
    "ordinal": r"\d+(?:st|nd|rd|th)\b",
    "decimal": r"\d+\.\d+",
    "number": r"\d{1,3}(?:,\d{3})+(?!\d)|\d+",
    "word": r"[ap]\.\s?m\b\.?|o['\u2019]\s?clock|(?u:[^\W\d_]+)",
    "mark": r"(?u:\S)",
}
"""The pattern of each kind of token. The first that fits wins."""

_TOKEN = re.compile(
    "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items()),
    re.IGNORECASE | re.ASCII,
)
_SYNONYMS = {"&": "and", "+": "and", "@": "at", "\N{EN DASH}": "-", "\N{EM DASH}": "-"}


class Token(NamedTuple):
    """One piece of the text. `text` is normalized, and `written` is as the user wrote it."""

    kind: str
    text: str
    written: str
    position: int


def tokens_of(text: str) -> list[Token]:
    """Split a text into tokens. Only white space is dropped.

    >>> [token.text for token in tokens_of("Mon-Fri @ 9:30a.m.")]
    ['mon', '-', 'fri', 'at', '9:30', 'am']
    """
    return [_token(found) for found in _TOKEN.finditer(text)]


def _token(found: re.Match[str]) -> Token:
    kind = found.lastgroup or ""
    text = found[0].lower()
    if kind == "word":
        text = "".join(filter(str.isalpha, text))
    return Token(kind, _SYNONYMS.get(text, text), found[0], found.start())
