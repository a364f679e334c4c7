"""Writing to the terminal. Users' text never gets to control it."""

import json
import sys
from collections.abc import Mapping
from datetime import datetime

from cronfp.core.errors import printable


def show(text: str) -> None:
    """Print one line of data."""
    print(printable(text))


def show_json(record: Mapping[str, object]) -> None:
    """Print one object on a line, with times in ISO 8601."""
    print(json.dumps(record, default=lambda value: value.isoformat() if isinstance(value, datetime) else str(value)))


def remark(text: str) -> None:
    """Print one line that is not data."""
    print(printable(text), file=sys.stderr)


def complain(error: Exception) -> None:
    """Print an error, with its pointer if it has one."""
    for line in f"error: {error}".split("\n"):
        remark(line)
