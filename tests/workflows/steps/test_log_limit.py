"""Keeping a run's logs within a size."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cronfp import CronError
from cronfp.workflows.steps.log_limit import BoundedStream, LogBudget, read_log_limit

CUT = re.compile(rb"\n\[cronfp: ([\d,]+) bytes were cut here, to keep within --max-log\]\n")


def logged(room, chunks):
    stream = BoundedStream(room)
    return b"".join(map(stream.take, chunks)) + stream.take_end()


@given(steps=st.lists(st.lists(st.binary(max_size=90).map(bytes.hex).map(str.encode)), max_size=4))
def test_each_log_is_its_streams_start_and_end_and_says_exactly_what_is_missing(steps):
    room = LogBudget(1000)
    kept = 0
    for chunks in steps:
        whole = b"".join(chunks)
        start, *rest = CUT.split(logged(room, chunks))
        cut, end = (int(rest[0].replace(b",", b"")), rest[1]) if rest else (0, b"")
        assert whole == start + whole[len(start) : len(start) + cut] + end
        kept += len(start) + len(end)
    assert kept <= 1000


def test_a_step_after_one_that_took_all_the_room_still_has_its_few_lines_whole():
    room = LogBudget(10_000)
    logged(room, [b"x" * 1_000_000])
    assert [logged(room, [b"done\n"]) for _ in range(20)] == [b"done\n"] * 20


@pytest.mark.parametrize("size", ["", "big", "-1", "0", "9kB", "1 TB", "1e9", True])
def test_a_size_that_cannot_be_read_or_is_tiny_is_refused(size):
    with pytest.raises(CronError, match="max_log"):
        read_log_limit(size)
