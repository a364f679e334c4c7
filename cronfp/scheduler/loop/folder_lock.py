"""Keep two schedulers with different state files from running the same folder.

Both would launch every fire. They may belong to different users, and so share no writable file.
Instead each takes a read lock on one byte of the folder itself, and the byte's offset identifies
it. This needs Linux's open file description locks.
"""

import logging
import os
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple, Self

from cronfp.core.errors import CronError
from cronfp.infra.log import log_line
from cronfp.scheduler.listener import IterationReport, Listener
from cronfp.scheduler.sources.source import DagLocation

_FLOCK = struct.Struct("hhqqi0q")
_TAGS = 2**20
_NONE = 0
_PROBLEM = (
    "a scheduler with another state file is running these DAGs, and both would launch every fire"
)


class _Holder(NamedTuple):
    """Identifies a lock's holder by hashes of its DAG file, its name and its state file."""

    file: int
    name: int
    state: int

    @classmethod
    def at(cls, offset: int) -> Self:
        return cls(offset // _TAGS**2, offset // _TAGS % _TAGS, offset % _TAGS)

    @property
    def offset(self) -> int:
        return self.file * _TAGS**2 + self.name * _TAGS + self.state

    def clashes_with(self, other: Self) -> bool:
        has_same_dags = _NONE in (self.file, other.file) or self.file == other.file
        is_meant = self.name not in (_NONE, other.name)
        return has_same_dags and self.state != other.state and not is_meant


def _tag(value: object) -> int:
    if value is None:
        return _NONE
    return 1 + int.from_bytes(sha256(ascii(value).encode()).digest()) % (_TAGS - 1)


def _identity(folder: Path) -> tuple[int, int]:
    """Identify a folder in a way that is the same under any path, and in any container."""
    status = folder.stat()
    return status.st_dev, status.st_ino


class FolderLock(Listener):
    """Marks a folder as scheduled with one state file.

    Raises:
        CronError: A scheduler with another state file has the folder.
    """

    def __init__(self, folder: Path, place: DagLocation, state_file: Path) -> None:
        file = min(place.files) if place.files else None
        self._holder = _Holder(
            _tag(file), _tag(place.name), _tag((_identity(state_file.parent), state_file.name))
        )
        self._folder = folder
        self._locked: tuple[int, int] | None = None
        self._descriptor: int | None = None
        if self._lock_finds_a_competitor():
            self.close()
            remedy = (
                "stop that one, or use its --state; if both are meant, "
                "give this one a --name of its own"
            )
            raise CronError(_PROBLEM, path=folder, remedy=remedy)

    def on_iteration(self, report: IterationReport) -> None:
        if self._lock_finds_a_competitor():
            log_line(logging.ERROR, f"{self._folder}: {_PROBLEM}")

    def _lock_finds_a_competitor(self) -> bool:
        """Lock the folder if it is new, as after a deploy.

        Return whether that finds a competitor.
        """
        with suppress(OSError):  # it may be gone for now, or lie where there are no locks
            identity = _identity(self._folder)
            if identity != self._locked:
                self.close()
                self._locked = identity
                self._descriptor = os.open(self._folder, os.O_RDONLY)
                others = _lock_and_list(self._descriptor, self._holder.offset)
                return any(self._holder.clashes_with(_Holder.at(offset)) for offset in others)
        return False

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None


def _lock_and_list(descriptor: int, offset: int) -> Iterator[int]:
    """Lock one byte, and yield the offset of each byte that others have locked."""
    if sys.platform != "linux":
        return
    import fcntl

    fcntl.fcntl(
        descriptor, fcntl.F_OFD_SETLK, _FLOCK.pack(fcntl.F_RDLCK, os.SEEK_SET, offset, 1, 0)
    )
    unsearched = [range(_TAGS**3)]
    for span in filter(None, unsearched):  # the list grows as it is read
        query = _FLOCK.pack(fcntl.F_WRLCK, os.SEEK_SET, span.start, span.stop - span.start, 0)
        kind, _, start, length, _ = _FLOCK.unpack(fcntl.fcntl(descriptor, fcntl.F_OFD_GETLK, query))
        if kind != fcntl.F_UNLCK and length == 1:
            yield start
            unsearched += [range(span.start, start), range(start + 1, span.stop)]
