"""Tell a crontab from other text."""

import re
from collections.abc import Iterator
from pathlib import PurePath

from cronfp.audit.formats.templates import FILLED_IN, without_templates
from cronfp.workflows.formats.crontab.lines import is_blank, setting_in

_JOB = re.compile(
    r"""-?
    (?: @(?:reboot|hourly|daily|midnight|weekly|monthly|yearly|annually) \s+
      | (?= (?:\S+\s+){0,4} \* )            # a table of numbers has no star
        (?: [\d*~H][\d*,/~()-]* \s+ ){2}    # the minute and the hour
        (?: [\w*?,/#~()-]+ \s+ ){3}
    )
    [^\s\d*?]                               # a command, and no sixth field
    """,
    re.VERBOSE | re.IGNORECASE,
)
_STARTS_LIKE_A_JOB = re.compile(r"-?(?:@\w+|[\d*?~H][\d*,/~()-]*\s+\S+)\s")
_COULD_START_ONE = re.compile(r"[-\d*~H@{<]")
_IN_CRON_D = re.compile(r"(?!README|LICENSE)[\w-]+")
_SUFFIXES = (".cron", ".crontab")


def is_named_crontab(path: PurePath) -> bool:
    """Return whether a file's name or folder suggests a crontab."""
    return _is_where_cron_looks(path) or path.suffix.lower() in _SUFFIXES


def _is_where_cron_looks(path: PurePath) -> bool:
    is_in_cron_d = path.parent.name == "cron.d" and bool(_IN_CRON_D.fullmatch(path.name))
    return is_in_cron_d or path.name.lower() == "crontab"


def has_users(path: PurePath) -> bool:
    """Return whether a crontab at this path has a user's name before each command."""
    return path.parent.name == "cron.d" or path.match("etc/crontab")


def is_crontab(path: PurePath, text: str) -> bool:
    """Return whether a file is a crontab, by its lines or, if those are doubtful, by its name."""
    if has_crontab_lines(text):
        return True
    if text.startswith("#!") or not is_named_crontab(path):
        return False
    return _is_where_cron_looks(path) or any(map(_STARTS_LIKE_A_JOB.match, _filled_lines(text)))


def has_crontab_lines(text: str) -> bool:
    """Return whether a text starts with a job and is mostly jobs, ignoring settings.

    >>> has_crontab_lines("MAILTO=ops\\n30 4 * * * backup\\n")
    True
    >>> has_crontab_lines("Add this line:\\n30 4 * * * backup\\n")
    False
    """
    # Most files are ruled out by their first line.
    if not _COULD_START_ONE.match(next(_other_lines(text), "")):
        return False
    lines = _filled_lines(text)
    if not _STARTS_LIKE_A_JOB.match(next(iter(lines), "")):
        return False
    jobs = [line for line in lines if _JOB.match(line)]
    strays = [line for line in lines if not _STARTS_LIKE_A_JOB.match(line)]
    return len(jobs) > len(strays)


def _filled_lines(text: str) -> list[str]:
    """Return the lines that should be jobs. Each template tag becomes `~`, which fits any field."""
    lines = _other_lines(without_templates(text))
    return [line.replace(FILLED_IN, "~") for line in lines if line != FILLED_IN]


def _other_lines(text: str) -> Iterator[str]:
    """Yield the lines that are neither comments nor settings."""
    lines = (found[0].strip() for found in re.finditer(r".+", text))
    return (line for line in lines if not (is_blank(line) or setting_in(line)))
