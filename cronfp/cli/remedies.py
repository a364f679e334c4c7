"""The library words its remedies for a programmer. These are the same for someone at a shell."""

import re
import sys

_DIALECTS = re.compile(r'dialect=("\w+"(?:(?:,| or) "\w+")*) reads it as')
_DIALECT_OPTIONS = {"convert": "--from", "audit": "the dialect"}
_IN_THE_SHELLS_WORDS = {
    "(tz=, --tz": "(--tz",
    "use parse_schedule, or ": "",
    "read it with parse_schedule, or ": "",
    "read it with rrule or parse_schedule": "only a DAG file and `cronfp next` take one",
    "find_schedules or ": "",
    "pass key=": "pass --key",
    "pass since=": "pass --since",
    " tz=": " --tz",
}


def in_the_shells_words(remedy: str) -> str:
    """A remedy with options in place of functions and their arguments, all but `dialect=`.

    >>> in_the_shells_words("pass key=, such as the job's name")
    "pass --key, such as the job's name"
    """
    for python, shell in _IN_THE_SHELLS_WORDS.items():
        remedy = remedy.replace(python, shell)
    return remedy


def with_the_dialect_option(line: str) -> str:
    """Only the one phrase that can't be a user's own, for lines that hold their text too."""
    option = _DIALECT_OPTIONS.get("".join(sys.argv[1:2]), "--dialect")

    def reworded(found: re.Match[str]) -> str:
        names = found[1].replace('"', "")
        return f"{option} {names} reads it as"

    return _DIALECTS.sub(reworded, line)
