"""Users' files as text."""

from pathlib import Path

from cronfp.core.errors import CronError

LARGEST_FILE = 1024 * 1024


def read_text(path: Path) -> str:
    """A UTF-8 file of up to 1 MB, with any kind of line ending."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LARGEST_FILE + 1)
        too_large = len(text) > LARGEST_FILE or path.stat().st_size > LARGEST_FILE
    except OSError as error:
        raise CronError(f"cannot read it: {error.strerror}", path=path) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise CronError("this is not UTF-8 text", path=path, line=line, remedy="save it as UTF-8") from None
    if too_large:
        raise CronError("the file is larger than the limit of 1 MB", path=path)
    return text
