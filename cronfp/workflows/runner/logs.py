"""Read a run's logs while they are being written, in a form that is safe to print."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from cronfp.core.errors import printable

_BLOCK = 256 * 1024


class LogReader:
    """Remembers how far each file has been read. `offsets` may be set to start further on."""

    def __init__(self) -> None:
        self.offsets: dict[Path, int] = {}

    def new_blocks(
        self, path: Path, is_complete: bool, skips_backlog: Callable[[], bool] = lambda: False
    ) -> Iterator[bytes]:
        """Yield what has been added to a file, as blocks of whole lines.

        Only a very long line is cut. An unfinished line is left, unless the file `is_complete`.
        """
        with suppress(FileNotFoundError), path.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            while (start := self.offsets.get(path, 0)) < size:
                if skips_backlog():
                    start = max(start, size - _BLOCK)
                file.seek(start)
                block = file.read(_BLOCK)
                whole_lines = block[: block.rfind(b"\n") + 1]
                is_one_line = len(block) == _BLOCK or is_complete
                if not (block and (whole_lines or is_one_line)):
                    return
                self.offsets[path] = start + len(whole_lines or block)
                yield whole_lines or block + b"\n"


_COLOUR_CODES = re.compile(rb"\x1b\[[0-9;]*m")

_PLAIN = bytes([*b"\t\n", *range(ord(" "), ord("~") + 1)])


def as_plain_text(block: bytes) -> str:
    """Remove the colour codes from some lines, and escape any other control characters."""
    unusual = block.translate(None, delete=_PLAIN)
    if unusual:
        block = _COLOUR_CODES.sub(b"", block).replace(b"\r\n", b"\n")
    text = block.decode(errors="replace")
    for character in set(unusual.decode(errors="replace")):
        if not character.isprintable():
            text = text.replace(character, printable(character))
    return text
