"""What a search of other systems' files comes upon."""

from pathlib import Path
from typing import NamedTuple

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.errors import CronError

TEMPLATED = "a template fills it in"


class Unread(NamedTuple):
    """A place where there may be a schedule that can't be known. It is no mistake."""

    path: Path
    line: int | None
    reason: str = TEMPLATED


Found = DagDefinition | CronError | Unread


def with_location(error: CronError, path: Path, line: int = 1) -> CronError:
    """An error with its file and, unless it has one of its own, a line."""
    error.path = path
    error.line = error.line or line
    return error
