"""`.env` files."""

import re

from cronfp.core.steps.variables import Scope, expand

_DOTENV = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?(?P<name>[A-Za-z_][\w.]*)[ \t]*=[ \t]*
    (?:'(?P<single>[^']*)'|"(?P<double>(?:\\.|[^"\\])*)"|(?P<plain>[^\n]*))""",
    re.MULTILINE | re.VERBOSE | re.DOTALL,
)


def read_dotenv(text: str, scope: Scope) -> dict[str, str]:
    r"""The `NAME=value` lines of a `.env` file. Values in single quotes are not expanded.

    >>> read_dotenv("export A=1 # one\nB='$A'\nC=\"$A two\"", Scope({}))
    {'A': '1', 'B': '$A', 'C': '1 two'}
    """
    values: dict[str, str] = {}
    for found in _DOTENV.finditer(text):
        if found["double"] is not None:
            pieces = re.split(r"\\(.)", found["double"])  # text, an escaped character, text, ...
            escaped = {"n": "\n", "r": "\r", "t": "\t"}
            value = "".join(
                escaped.get(piece, piece) if index % 2 else expand(piece, scope.plus(values))
                for index, piece in enumerate(pieces)
            )
        elif found["plain"] is not None:
            value = expand(re.split(r"\s#", found["plain"])[0].strip(), scope.plus(values))
        else:
            value = found["single"]
        values[found["name"]] = value
    return values
