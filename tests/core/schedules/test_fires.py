import copy
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cronfp import CronError, Fires, Schedule, at, between, cron_parse, next_fire, prev_fire
from tests.support.model import crons, iso, later, madrid, near_changes

BOUNDS = st.none() | st.integers(-60, 60)
SLICES = st.builds(slice, BOUNDS, BOUNDS, st.sampled_from([None, 1, 2, 7, -1, -3]))


@given(st.lists(SLICES | st.integers(0, 5), max_size=4), st.integers(-60, 60), st.booleans())
def test_a_bounded_stream_behaves_as_the_list_of_what_is_ahead(actions, index, backwards):
    start = madrid("2027-10-30T12:00")
    end = madrid("2027-11-01T12:00")
    everything = list(between("0 * * * *", start, end))
    fires = prev_fire("0 * * * *", end)[:49] if backwards else between("0 * * * *", start, end)
    want = iso(everything[::-1] if backwards else everything)
    for action in actions:
        if isinstance(action, slice):
            fires = fires[action]
            want = want[action]
        else:
            assert iso(islice(fires, action)) == want[:action]
            want = want[action:]
    assert (type(fires), fires.count(), bool(fires)) == (Fires, len(want), bool(want))
    assert iso(fire for fire in everything if fire in fires) == [
        text for text in iso(everything) if text in want
    ]
    if -len(want) <= index < len(want):
        assert fires[index].isoformat() == want[index]
    else:
        with pytest.raises(IndexError):
            fires[index]
    assert iso(copy.copy(fires)) == iso(fires) == want


@given(
    crons(),
    near_changes(),
    st.integers(0, 3000),
    st.integers(1, 9),
    st.sampled_from([next_fire, prev_fire]),
)
def test_a_slice_equals_islice(cron, start, skip, step, walk):
    want = iso(islice(walk(cron.text, start), skip, skip + 20, step))
    assert iso(walk(cron.text, start)[skip : skip + 20 : step]) == want


def test_a_long_stream_can_be_reversed():
    fires = between("* * * * *", "2027-01-01", "2027-01-08")
    assert list(reversed(fires)) == list(fires)[::-1]


@pytest.mark.parametrize(
    "action", [list, sorted, Fires.count, reversed, lambda f: f[-1], lambda f: list(f[5 :: 10**9])]
)
@pytest.mark.parametrize("text", ["* * * * *", "0 0 29 2 *"])
def test_an_endless_stream_says_how_to_bound_it(action, text):
    with pytest.raises(CronError, match="between"):
        action(next_fire(text, "2027-01-01"))


def test_looking_at_an_endless_stream():
    fires = next_fire("0 9 * * *", start := madrid("2027-01-01"))
    assert later(start, days=730, hours=9) in fires
    assert start not in fires
    assert "09:00" not in fires
    assert [fire.day for fire in fires[3:0:-1]] == [4, 3, 2]
    assert repr(fires).endswith("2027-01-03 09:00+01:00, ...)")
    assert next(fires).day == 1
    assert next_fire(at("2027-02-01"), "2027-01-01").count() == 1


def test_text_is_looked_for_as_a_time():
    fires = next_fire("0 9 * * *", madrid("2027-01-01"))
    assert "2027-01-02T09:00" in fires
    assert "2027-01-02T08:00Z" in fires
    assert "2027-01-02" not in fires


def test_a_schedule_that_ends_knows_it():
    assert len(list(next_fire(at("2027-01-02") | at("2128-01-01"), "2027-01-01"))) == 2
    assert (
        next_fire(cron_parse("* * * * *").during(end="2028-01-01"), "2027-01-01").count() == 525_599
    )
    assert next_fire(cron_parse("0 * * * ? 2027", dialect="aws"), "2020-01-01").count() == 8760


def test_a_stream_that_threads_have_met_in_never_just_ends():
    class Slow(Schedule):
        def fires(self, start, *, reverse=False):
            entered.set(), released.wait()
            yield from next_fire("@daily", start)

    entered = threading.Event()
    released = threading.Event()
    fires = next_fire(Slow(), "2027-01-01")
    with ThreadPoolExecutor() as threads:
        first = threads.submit(next, fires)
        entered.wait()
        try:
            for _ in range(2):
                with pytest.raises(CronError, match="two threads"):
                    next(fires)
        finally:
            released.set()
        first.result()
    with pytest.raises(CronError, match="two threads"):
        list(islice(fires, 5))
