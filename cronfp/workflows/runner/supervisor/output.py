"""Read the output of a run's processes.

It comes through pipes, so that logs can be limited in size, and so that opening `/dev/stderr`
truncates no file.
"""

import asyncio
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from cronfp.workflows.steps.log_limit import BoundedStream, LogBudget
from cronfp.workflows.steps.masking import MaskedStream
from cronfp.workflows.steps.patterns import any_line_matches

_CHUNK = 64 * 1024
_MOST_CHUNKS_IN_A_PIPE = 16
_RECENT = 4096
_LONGEST_LINE = 1024 * 1024

Sink = Callable[[bytes], object]


class Log:
    """The log of one stream of a step, with its secrets masked.

    A deleted log or a full disk does not affect the step.
    """

    def __init__(self, path: Path, budget: LogBudget, secrets: Collection[str]) -> None:
        self.path = path
        self.recent = b""
        """The last bytes that were written, even if the size limit dropped them."""
        self._masked = MaskedStream(secrets)
        self._bounded = BoundedStream(budget)
        with suppress(OSError):
            path.touch()

    def write(self, data: bytes) -> None:
        """Append some bytes, as far as the size limit allows."""
        self._write_masked(self._masked.take(data))

    def end_line(self) -> None:
        """Write any unfinished line, because its process has ended."""
        self._write_masked(self._masked.take_rest())

    def flush(self) -> None:
        """Write the end of the stream, if masking or the size limit has held it back."""
        self.end_line()
        self._append(self._bounded.take_end())

    def _write_masked(self, data: bytes) -> None:
        self.recent = (self.recent + data[-_RECENT:])[-_RECENT:]
        self._append(self._bounded.take(data))

    def _append(self, data: bytes) -> None:
        if data:
            with suppress(OSError), self.path.open("ab") as file:
                file.write(data)


class Capture:
    """Keeps the first `most` bytes of a stream."""

    def __init__(self, most: int) -> None:
        self.data = bytearray()
        self._most = most

    def write(self, data: bytes) -> None:
        """Add some bytes."""
        self.data += data[: self._most - len(self.data)]


class PatternSearch:
    """Searches the lines of a stream for some patterns, as they arrive."""

    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = patterns
        self._unfinished = b""
        self._has_matched = False

    def write(self, data: bytes) -> None:
        """Search some more bytes."""
        if self._has_matched:
            return
        *lines, self._unfinished = (self._unfinished + data).split(b"\n")
        if len(self._unfinished) >= _LONGEST_LINE:
            lines.append(self._unfinished)
            self._unfinished = b""
        self._has_matched = self._is_in(lines)

    def has_matched(self) -> bool:
        """Return whether any line has matched, including an unfinished last line."""
        return self._has_matched or (bool(self._unfinished) and self._is_in([self._unfinished]))

    def _is_in(self, lines: Sequence[bytes]) -> bool:
        return any_line_matches(
            (line.decode(errors="replace") for line in lines), self._patterns, whole=False
        )


class Pipes:
    """Tracks a run's open pipes. A background process may keep one open after the run has ended."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._open: set[Pipe] = set()
        self._none_open = asyncio.Event()

    @contextmanager
    def into(self, log: Log | None, sinks: Sequence[Sink]) -> Iterator["Pipe"]:
        """Provide a pipe that feeds a log and, until the block ends, some other sinks."""
        pipe = Pipe(log, sinks, on_end=self._close)
        self._open.add(pipe)
        self._loop.add_reader(pipe.reader, pipe.read)
        try:
            yield pipe
        finally:
            pipe.leave()

    def _close(self, pipe: "Pipe") -> None:
        self._loop.remove_reader(pipe.reader)
        os.close(pipe.reader)
        self._open.remove(pipe)
        if not self._open:
            self._none_open.set()

    async def wait_for_all(self) -> None:
        """Keep reading until every writer has gone.

        Writing to a closed pipe would kill a process.
        """
        if self._open:
            self._none_open.clear()
            await self._none_open.wait()


class Pipe:
    """One pipe. Give `writer` to a process, and then close it here."""

    def __init__(
        self, log: Log | None, sinks: Sequence[Sink], on_end: Callable[["Pipe"], object]
    ) -> None:
        self.reader, writer = os.pipe()
        self.writer = os.fdopen(writer, "wb", buffering=0)
        os.set_blocking(self.reader, False)
        self._log = log
        self._sinks = sinks
        self._on_end = on_end
        self._is_left = False
        self.closed: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        """Completes once no process can write to the pipe any more."""
        self._error: OSError | None = None

    def read(self) -> bool:
        """Forward the available bytes. Return False if there were none."""
        try:
            data = os.read(self.reader, _CHUNK)
        except BlockingIOError:
            return False
        if not data:
            self._end()
            return False
        if self._log:
            self._log.write(data)
        try:
            for sink in self._sinks:
                sink(data)
        except OSError as error:
            self._error = error
        return True

    def _end(self) -> None:
        self.closed.set_result(None)
        self._on_end(self)
        if self._is_left and self._log:
            self._log.flush()

    def leave(self) -> None:
        """Forward all that a process wrote before it ended. Later output only goes to the log."""
        self.writer.close()
        for _ in range(_MOST_CHUNKS_IN_A_PIPE + 1):
            if self.closed.done() or not self.read():
                break
        if self._log:
            self._log.end_line()
        self._sinks = ()
        self._is_left = True
        if self._error:
            raise self._error
