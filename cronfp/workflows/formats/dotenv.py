"""Parse `.env` files as godotenv does, which is the library that Dagu uses."""

import re
from collections.abc import Mapping

from cronfp.core.errors import CronError

_SETTING = re.compile(
    r"""^[ \t]*(?:export[ \t]+)?(?P<name>[A-Za-z_][\w.]*)[ \t]*[=:][ \t]*
    (?:'(?P<single>(?:\\'|[^'])*)'|"(?P<double>(?:\\"|[^"])*)"|(?P<plain>[^\n]*))""",
    re.MULTILINE | re.VERBOSE,
)
_VARIABLE = r"\\\$|\$(?P<brace>\{)?(?P<name>[A-Z0-9_]+)(?(brace)\})"
_ESCAPES = {"n": "\n", "r": "\r"}
_LONGEST = 1024 * 1024


def read_dotenv(text: str, variables: Mapping[str, str] | None = None) -> dict[str, str]:
    r"""Parse the `NAME=value` lines of a file.

    Outside single quotes, `$NAME` is a value from a line above, or else from `variables`. If it is
    in neither, it stays as written, because it is probably part of a password.

    >>> read_dotenv("export A=1 # one\nB: '$A'\nC=\"$A two\"\nD=\\$A")
    {'A': '1', 'B': '$A', 'C': '1 two', 'D': '$A'}
    """
    values: dict[str, str] = {}
    room = _LONGEST

    def filled(found: re.Match[str]) -> str:
        nonlocal room
        if found["name"]:
            value = values.get(found["name"], (variables or {}).get(found["name"], found[0]))
        else:
            value = _ESCAPES.get(found[0][1], found[0][1])
        if (room := room - len(value)) < 0:
            raise CronError("a .env file expands to more than the limit of 1 MB")
        return value

    for found in _SETTING.finditer(text):
        if found["double"] is not None:
            values[found["name"]] = re.sub(rf"{_VARIABLE}|\\.", filled, found["double"])
        elif found["plain"] is not None:
            values[found["name"]] = re.sub(
                _VARIABLE, filled, re.split(r"\s#", found["plain"])[0].strip()
            )
        else:
            values[found["name"]] = found["single"]
    return values
