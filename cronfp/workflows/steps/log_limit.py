"""Limit the size of a run's logs.

Their start and their end are kept, with a line in between that says how much was cut.
"""

import re

from cronfp.core.errors import CronError, quote

USUAL_LIMIT = 100_000_000
_LEAST_LIMIT = 10_000
_MOST_FOR_ENDS = 4_000_000
_UNITS = {"b": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 2**10, "mi": 2**20, "gi": 2**30}


def read_log_limit(size: int | str) -> int:
    """Parse a limit, given in bytes or as text. A small number with no unit means megabytes.

    >>> [read_log_limit(size) for size in ("20MB", "500 kB", "1GiB", "5", 50_000)]
    [20000000, 500000, 1073741824, 5000000, 50000]
    """
    found = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?(b|[kmg]i?)?b?", str(size).strip().lower())
    limit = 0
    if found:
        number = float(found[1])
        usual_unit = "m" if number < _LEAST_LIMIT else "b"
        limit = int(number * _UNITS[found[2] or usual_unit])
    if limit < _LEAST_LIMIT:
        raise CronError(
            f"{quote(size)} is no size for logs",
            field="max_log",
            remedy="write 10kB or more, like 20MB",
        )
    return limit


class LogBudget:
    """The unused part of one run's limit.

    Most is for early output, and the rest for streams' ends.
    """

    def __init__(self, limit: int) -> None:
        self._for_ends = min(limit // 10, _MOST_FOR_ENDS)
        self._for_starts = limit - self._for_ends

    def take_for_start(self, wanted: int) -> int:
        """Take up to `wanted` bytes for early output, and return how many were granted."""
        taken = min(wanted, self._for_starts)
        self._for_starts -= taken
        return taken

    def take_for_end(self) -> int:
        """Reserve half of what is left for ends, so that later steps always get some."""
        taken = self._for_ends // 2
        self._for_ends -= taken
        return taken

    def give_back(self, unused: int) -> None:
        """Return the unused part of a reservation."""
        self._for_ends += unused


class BoundedStream:
    """Limits one stream of a step. Once the budget is used up, it only buffers its last bytes."""

    def __init__(self, budget: LogBudget) -> None:
        self._budget = budget
        self._end = bytearray()
        self._longest_end: int | None = None
        self._cut = 0

    def take(self, data: bytes) -> bytes:
        """Return the part of some new bytes that should be written now."""
        fits = self._budget.take_for_start(len(data))
        if fits < len(data):
            self._hold(data[fits:])
        return data[:fits]

    def _hold(self, data: bytes) -> None:
        if self._longest_end is None:
            self._longest_end = self._budget.take_for_end()
        self._end += data
        excess = len(self._end) - self._longest_end
        if excess > 0:
            del self._end[:excess]
            self._cut += excess

    def take_end(self) -> bytes:
        """Return the buffered end, to be written once the stream or its step has ended."""
        if self._longest_end is None:
            return b""
        if self._cut:
            line = f"\n[cronfp: {self._cut:,} bytes were cut here, to keep within --max-log]\n"
        else:
            line = ""
        end = line.encode() + self._end
        self._budget.give_back(max(0, self._longest_end - len(end)))
        self._end.clear()
        self._longest_end = None
        self._cut = 0
        return bytes(end)
