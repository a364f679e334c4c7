"""Write to the terminal, escaping any control characters in users' text."""

import json
import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import zip_longest
from textwrap import wrap
from typing import NamedTuple

import typer

from cronfp.core.errors import CronError, printable
from cronfp.core.times.instants import format_time

_USUAL_WIDTH = 80
_GUTTER = "  "
_DIALECT_OPTIONS = {"convert": "--from", "audit": "the dialect"}
"""How an error refers to a dialect, in the commands that have no `--dialect`."""

_COLOURS = {
    **dict.fromkeys(("success", "ok"), "green"),
    **dict.fromkeys(("failed", "interrupted", "problem"), "red"),
    **dict.fromkeys(("partial", "missed", "paused", "suspended"), "yellow"),
    "running": "cyan",
}


def show(text: str) -> None:
    """Print one line of data."""
    print(printable(text))


def show_json(record: Mapping[str, object]) -> None:
    """Print one object on a line, with times in ISO 8601."""
    print(json.dumps(record, default=_as_text), flush=True)


def _as_text(value: object) -> str:
    return value.isoformat() if isinstance(value, datetime) else str(value)


def width() -> int:
    """Return how many columns the output may fill."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else _USUAL_WIDTH


def coloured(text: str) -> str:
    """Colour a cell by its first word, if that is a status and the output is a terminal."""
    colour = _COLOURS.get(text.partition(" ")[0].rstrip(":"))
    is_wanted = (
        sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )
    return typer.style(text, fg=colour) if colour and is_wanted else text


def show_wrapped(text: str, indent: str = "", word: str = "") -> None:
    """Print text within the width. `word` is a status to put before it."""
    lead = f"{indent}{word}: " if word else indent
    lines = wrap(
        printable(text),
        width(),
        initial_indent=lead,
        subsequent_indent=indent + "  ",
        break_on_hyphens=False,
    )
    wrapped = "\n".join(lines)
    if word:
        wrapped = wrapped.replace(f"{word}:", coloured(f"{word}:"), 1)
    print(wrapped)


class TableRow(NamedTuple):
    """A table's row, and a note to put under it.

    A row may leave out its last cells, and have `rest` printed in their place.
    """

    cells: Sequence[str]
    note: str | None = None
    rest: str = ""


def show_table(headings: Sequence[str], rows: Sequence[TableRow]) -> None:
    """Print a table within the width. A first cell too long for that gets a line to itself."""
    rows = [
        row._replace(cells=list(map(printable, row.cells))) for row in (TableRow(headings), *rows)
    ]
    columns = list(zip_longest(*(row.cells for row in rows), fillvalue=""))
    widths = [max(map(len, column)) for column in columns]
    others = sum(size + len(_GUTTER) for size in widths[1:])
    room = max(width() - others, len(headings[0]))
    widths[0] = max(len(cell) for cell in columns[0] if len(cell) <= room)
    for row in rows:
        _show_row(row, widths)


def _show_row(row: TableRow, widths: Sequence[int]) -> None:
    first, *others = row.cells
    if len(first) > widths[0]:
        show_wrapped(first)
        first = ""
    cells = [first.ljust(widths[0])]
    for cell, size in zip(others, widths[1:], strict=False):
        cells.append(coloured(cell) + " " * (size - len(cell)))
    print(_GUTTER.join([*cells, printable(row.rest)]).rstrip())
    if row.note:
        show_wrapped(row.note, indent="    ")


def wall_time(time: datetime) -> str:
    """Format a time without its zone, for a table that names the zone once."""
    return format_time(time.replace(tzinfo=None))


def show_info(text: str) -> None:
    """Print one line that is not data, to stderr."""
    print(printable(text), file=sys.stderr)


def show_error(error: Exception) -> None:
    """Print an error to stderr, with its pointer if it has one."""
    if isinstance(error, CronError):
        command = "".join(sys.argv[1:2])
        error = error._for_command_line(_DIALECT_OPTIONS.get(command, "--dialect"))
    for line in f"error: {error}".split("\n"):
        show_info(line)
