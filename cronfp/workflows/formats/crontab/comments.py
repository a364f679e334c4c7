"""Read the comments above a crontab line that name its job or set its policies."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.errors import CronError

_POLICIES: dict[str, Callable[[str], Any]] = {
    "timeout": str,
    "overlap_policy": str,
    "catchup_window": str,
    "queue": str,
    "retries": int,
    "retry_wait": str,
    "retry_backoff": float,
    "retry_max_wait": str,
}
_SETTING = re.compile(rf"#\s*(name|{'|'.join(_POLICIES)})\s*:(.*)", re.IGNORECASE)
# A job that has been commented out ends the block, because the settings above it are its own.
_IS_PROSE = re.compile(r"#(?!#*\s*-?(?:@\w|[\d*][\d*,/-]*\s+[\d*]))").match


def settings_above(lines: Sequence[str], index: int) -> dict[str, str]:
    """Return the settings in the unbroken block of comments above one of some stripped lines.

    >>> settings_above(["# name: old", "", "# Timeout: 1h", "# Ask Ada.", "@daily backup"], 4)
    {'timeout': '1h'}
    """
    upwards = (lines[number] for number in range(index - 1, -1, -1))
    comments = list(takewhile(_IS_PROSE, upwards))
    found = filter(None, map(_SETTING.fullmatch, reversed(comments)))
    return {each[1].lower(): " ".join(each[2].split()) for each in found}


def with_policy(dag: DagDefinition, key: str, text: str) -> DagDefinition:
    """Return a job with one of its policies set from a comment.

    Raises:
        CronError: The value is not valid for that policy.
    """
    try:
        return replace(dag, **{key: _POLICIES[key](text)})
    except CronError:
        raise
    except ValueError:
        raise CronError(f"{text[:20]!r} is not a number", field=key) from None
