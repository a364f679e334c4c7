"""Match the patterns of `expected` and `continue_on.output`.

A pattern is plain text or, after `re:`, a regular expression in Go's syntax.
"""

import re
from collections.abc import Iterable, Sequence

_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "digit": "0-9",
    "lower": "a-z",
    "upper": "A-Z",
    "word": r"\w",
    "blank": r"\t ",
    "space": r"\t-\r ",
    "xdigit": "0-9A-Fa-f",
    "punct": r"!-/:-@\[-`{-~",
    "ascii": r"\x00-\x7f",
    "cntrl": r"\x00-\x1f\x7f",
    "graph": "!-~",
    "print": " -~",
}
_ESCAPE = r"\\(?:[^0-9A-Za-z]|[dDsSwWafnrtv]|x[0-9A-Fa-f]{2})"
_SAME_IN_PYTHON = re.compile(
    rf"""(?:\(\?[ims]+\))?
    (?:{_ESCAPE} | \\[AbBz]
      | \[\^?\]?(?:{_ESCAPE}|\[:(?:{"|".join(_CLASSES)}):\]|(?!\[:)[^\\\]])*+\]
      | \((?:\?[ims]*:|\?P<\w+>|(?!\?))
      | [*+?}}](?!\+) | \{{(?!,) | [^\\\[(*+?{{}}]
    )*+""",
    re.VERBOSE,
)


def compile_pattern(pattern: str) -> re.Pattern[str] | None:
    """Compile a Go regular expression. Return None if Python might match it differently.

    >>> compile_pattern("^[[:digit:]]+$").pattern, compile_pattern("a(?=b)")
    ('^[0-9]+$', None)
    """
    if not _SAME_IN_PYTHON.fullmatch(pattern):
        return None

    def translated(found: re.Match[str]) -> str:
        if found[0][0] == "\\":
            return r"\Z" if found[0] == r"\z" else found[0]
        return _CLASSES[found[1]] if found[1] else re.escape(found[0])

    plain = re.sub(rf"\\.|\[:({'|'.join(_CLASSES)}):\]|&&|~~", translated, pattern)
    # A leading .* changes nothing in a search, except to make it quadratic.
    return re.compile(re.sub(r"^\.\*\??", "", plain), re.ASCII if pattern.isascii() else 0)


def any_line_matches(lines: Iterable[str], patterns: Sequence[str], whole: bool) -> bool:
    """Return whether any line matches a pattern.

    With `whole`, plain text must be the whole line.
    """
    plain = [pattern for pattern in patterns if not pattern.startswith("re:")]
    compiled = list(
        filter(None, (compile_pattern(each[3:]) for each in patterns if each.startswith("re:")))
    )

    def matches(line: str) -> bool:
        has_text = line in plain if whole else any(text in line for text in plain)
        return has_text or any(pattern.search(line) for pattern in compiled)

    return any(matches(line.rstrip("\r\n")) for line in lines)
