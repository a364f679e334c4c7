"""Split a crontab line into its parts. A line is either a setting or a job."""

import re
from typing import NamedTuple

from cronfp.core.fields import DAY_OF_MONTH, DAY_OF_WEEK, HOUR, MINUTE, MONTH

FIELDS = (MINUTE, HOUR, DAY_OF_MONTH, MONTH, DAY_OF_WEEK)

_SETTING = re.compile(
    r"""
    (?: "([^"=]*)" | '([^'=]*)' | ([^\s="'][^\s=]*) )  # a name, with or without quotes
    \s* = \s*
    (?: "([^"]*)" | '([^']*)' | (?!["'])(.*) )         # and a value likewise
    """,
    re.VERBOSE,
)


class JobLine(NamedTuple):
    """A job's five time fields or its macro, and the rest of its line."""

    times: list[str]
    rest: str

    @property
    def is_at_boot(self) -> bool:
        """Return whether it is an `@reboot` line."""
        return " ".join(self.times).lower() == "@reboot"


def is_blank(line: str) -> bool:
    """Return whether a stripped line is empty or a comment."""
    return not line or line.startswith("#")


def setting_in(line: str) -> tuple[str, str] | None:
    """Return the name and the value if a line is a setting, or else None."""
    found = _SETTING.fullmatch(line)
    if not found:
        return None
    name, value = (part for part in found.groups() if part is not None)
    return name, value


def split_job(line: str) -> JobLine:
    """Split a job's line. A leading `-` only tells cron not to log the job, and is dropped.

    >>> split_job("-30 4 * * *  backup  --all")
    JobLine(times=['30', '4', '*', '*', '*'], rest='backup  --all')
    """
    line = line.removeprefix("-")
    count = 1 if line.startswith("@") else len(FIELDS)
    words = line.split(None, count)
    return JobLine(words[:count], "".join(words[count:]))
