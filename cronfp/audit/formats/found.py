"""The results of searching other systems' files."""

from pathlib import Path
from typing import NamedTuple

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.errors import CronError

TEMPLATED = "a template fills it in"


class Unread(NamedTuple):
    """A place that may hold a schedule, which can't be determined. It is not an error."""

    path: Path
    line: int | None
    reason: str = TEMPLATED


Found = DagDefinition | CronError | Unread


def with_location(error: CronError, path: Path, line: int = 1) -> CronError:
    """Set an error's file and, unless it has one, its line."""
    error.path = path
    error.line = error.line or line
    return error
