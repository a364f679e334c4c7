"""What every loader needs: reading a file, detecting that it has changed, and reporting errors."""

import os
import time
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from cronfp.core.dags.definition import DagDefinition
from cronfp.core.errors import CronError

StrPath = str | os.PathLike[str]
Signature = tuple[int, ...]

LARGEST_FILE = 1024 * 1024
_TIMESTAMP_GRAIN_NS = 20_000_000


def read_text(path: Path, errors: str = "strict") -> str:
    """Read a UTF-8 file of up to 1 MB, with any kind of line ending.

    Raises:
        CronError: It can't be read, is not UTF-8, or is too large.
    """
    try:
        with path.open(encoding="utf-8-sig", errors=errors) as file:
            text = file.read(LARGEST_FILE + 1)
        is_too_large = len(text) > LARGEST_FILE or path.stat().st_size > LARGEST_FILE
    except OSError as error:
        raise CronError(f"cannot read it: {error.strerror}", path=path) from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise CronError(
            "this is not UTF-8 text", path=path, line=line, remedy="save it as UTF-8"
        ) from None
    if is_too_large:
        raise too_large(path)
    return text


def too_large(path: Path) -> CronError:
    """Return the error for a file larger than `LARGEST_FILE`."""
    return CronError("the file is larger than the limit of 1 MB", path=path)


def reported(
    dags: list[DagDefinition],
    errors: list[CronError],
    on_error: Callable[[CronError], object] | None,
) -> list[DagDefinition]:
    """Pass each error to `on_error`, and return the DAGs. Without `on_error`, raise the errors."""
    if on_error is not None:
        for error in errors:
            on_error(error)
    elif errors:
        raise errors[0] if len(errors) == 1 else _Errors(errors)
    return dags


class _Errors(CronError):
    def __init__(self, errors: list[CronError]) -> None:
        super().__init__(f"{len(errors)} files or lines can't be loaded")
        self.errors = errors

    def _for_command_line(self, dialect_option: str = "--dialect") -> CronError:
        return _Errors([error._for_command_line(dialect_option) for error in self.errors])

    def __reduce__(self) -> tuple[object, ...]:
        return _Errors, (self.errors,)

    def __str__(self) -> str:
        return "\n".join([f"{self.problem}:", *map(str, self.errors)])


def signature_of(path: StrPath) -> Signature:
    """Return a value that changes whenever a file does. It is empty if the file is missing."""
    try:
        status = os.stat(path)  # noqa: PTH116 (this runs for every file in every scan)
    except OSError:
        return ()
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino


def settled(signature: Signature) -> Signature | None:
    """Return a signature to cache, or None if the file is too new for that to be safe."""
    if signature and 0 <= time.time_ns() - signature[0] < _TIMESTAMP_GRAIN_NS:
        return None
    return signature


def absolute(path: StrPath) -> Path:
    """Make a path absolute, without resolving its links."""
    return Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100


def tail_of(path: Path, size: int) -> bytes:
    """Read the last bytes of a file."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - size))
        return file.read(size)


class Snapshot(NamedTuple):
    """The DAGs that load, the errors of the files that don't, and the files that are suspended."""

    dags: list[DagDefinition]
    errors: Sequence[CronError] = ()
    suspended: Collection[Path] = ()
