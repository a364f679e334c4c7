"""Random trees of all the forms, against plain lists and by their laws."""

import pickle

from hypothesis import given
from hypothesis import strategies as st

import cronfp
from cronfp import (
    FakeClock,
    between,
    cron_ceil,
    cron_match,
    dag_ticker,
    dumps,
    explain,
    lint,
    loads,
    prev_fire,
    why,
)
from tests.support.model import later, near_changes
from tests.support.trees import stamp, trees

STARTS_AND_TREES = near_changes().flatmap(lambda start: st.tuples(st.just(start), trees(start)))


@given(STARTS_AND_TREES, st.integers(0, 48 * 60))
def test_a_tree_fires_as_its_list_does_wherever_the_walk_begins(start_and_tree, minutes):
    start, tree = start_and_tree
    schedule = tree.schedule
    middle = later(start, minutes=minutes)
    end = later(start, days=2)
    want = [stamp(fire) for fire, _ in tree.fires(start, end)]
    rest = [fire for fire in want if fire >= stamp(middle)]
    assert list(map(stamp, between(schedule, start, end))) == want
    assert list(map(stamp, between(schedule, middle, end))) == rest
    assert between(schedule, start, end).count() == len(want)
    bounded = schedule.during(start, end)
    assert list(map(stamp, prev_fire(bounded, middle))) == want[: len(want) - len(rest)][::-1]
    assert list(map(stamp, between(schedule, start, end)[3:9:2])) == want[3:9:2]
    ceiling = cron_ceil(bounded, middle)
    assert rest[:1] == ([stamp(ceiling)] if ceiling else [])


@given(STARTS_AND_TREES, st.data())
def test_a_mask_splits_a_schedule_in_two(start_and_tree, data):
    start, (a, *_) = start_and_tree
    b = data.draw(trees(start)).schedule
    window = (start, later(start, days=2))
    kept, dropped = (list(map(stamp, between(part, *window))) for part in (a & b, a - b))
    assert sorted(kept + dropped) == list(map(stamp, between(a, *window)))
    assert list(map(stamp, between((a & b) | (a - b), *window))) == sorted(kept + dropped)


@given(STARTS_AND_TREES)
def test_a_tree_comes_back_from_json_from_its_repr_and_from_a_pickle(start_and_tree):
    start, (schedule, *_) = start_and_tree
    want = list(between(schedule, start, later(start, days=1)))
    names = {name: getattr(cronfp, name) for name in ("at", "cron_parse", "interval")}
    for copy in (
        loads(dumps(schedule)),
        eval(repr(schedule), names),
        pickle.loads(pickle.dumps(schedule)),
    ):
        assert (copy, hash(copy), repr(copy)) == (schedule, hash(schedule), repr(schedule))
        assert list(between(copy, start, later(start, days=1))) == want


@given(STARTS_AND_TREES, st.integers(0, 96))
def test_every_tool_takes_a_tree(start_and_tree, half_hours):
    start, (schedule, *_) = start_and_tree
    end = later(start, days=2)
    when = later(
        start, minutes=30 * half_hours, seconds=-start.second, microseconds=-start.microsecond
    )
    bounded = schedule.during(start, end)
    assert why(bounded, when).startswith("Fires" if cron_match(bounded, when) else "Does not fire")
    assert "[" not in explain(schedule)
    assert schedule._repr_html_()
    assert isinstance(lint(schedule, tz=start.tzinfo), list)
    ticks = dag_ticker({"a": bounded}, FakeClock(later(start, seconds=-1)))
    assert [stamp(time) for _, time in ticks] == list(map(stamp, between(schedule, start, end)))
