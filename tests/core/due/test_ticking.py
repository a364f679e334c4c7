"""The ticker's deciding, when the clock goes back between two calls."""

from datetime import timedelta

from hypothesis import given
from hypothesis import strategies as st

from cronfp import DagDefinition, Schedule
from cronfp.core.due.claims import without
from cronfp.core.due.fires import DueFire, Missed, ScheduleFailed
from cronfp.core.due.ticking import TickerState
from cronfp.core.times.durations import MICROSECOND
from tests.support.scenes import t


def ticking(start, **schedules):
    made = TickerState(t(start), t(start), None)
    for name, schedule in schedules.items():
        made.put(name, DagDefinition(name, schedule))
    return made


def change(made, time, name, schedule):
    made.changes.append((t(time), name, DagDefinition(name, schedule)))


def handed_over(made, time, most=99):
    """What it yields at a time."""
    found = []
    while len(found) < most and not isinstance(due := made.next(t(time)), timedelta | None):
        match due:
            case DueFire():
                found.append(f"{due.name} {due.time:%H:%M}")
            case Missed():
                found.append(f"{due.name} missed {due.time:%H:%M} x{due.total}")
            case ScheduleFailed():
                found.append(f"{due.name} disabled")
    return found


def test_of_what_was_found_and_not_yet_yielded_only_the_part_that_is_still_past_stays():
    made = ticking("09:01", a="5 9 * * *", b="*/10 * * * *", c="20 9 * * *")
    assert handed_over(made, "09:55", most=1) == ["a 09:05"]
    assert handed_over(made, "09:20") == ["b missed 09:10 x2", "c 09:20"]
    assert [handed_over(made, f"09:{minute}") for minute in (30, 40, 50)] == [
        ["b 09:30"],
        ["b 09:40"],
        ["b 09:50"],
    ]


def test_a_schedule_that_is_edited_after_a_step_back_repeats_none_of_the_old_ones_fires():
    made = ticking("09:01", a="10,30 * * * *")
    assert handed_over(made, "09:10") + handed_over(made, "09:30") == ["a 09:10", "a 09:30"]
    assert handed_over(made, "09:05") == []
    change(made, "09:05", "a", "*/10 * * * *")
    assert [handed_over(made, f"09:{minute}") for minute in (10, 20, 30)] == [[], ["a 09:20"], []]


def test_a_dag_that_came_late_has_its_earlier_fires_when_the_clock_goes_back():
    made = ticking("09:01")
    change(made, "09:25", "a", "*/10 * * * *")
    assert handed_over(made, "09:30") == ["a 09:30"]
    assert handed_over(made, "09:15") == []
    assert [handed_over(made, f"09:{minute}") for minute in (20, 30)] == [["a 09:20"], []]


def test_every_schedule_that_raises_is_reported():
    class Broken(Schedule):
        def fires(self, start, *, reverse=False):
            raise ValueError

    assert sorted(handed_over(ticking("09:00", a=Broken(), b=Broken()), "09:01")) == [
        "a disabled",
        "b disabled",
    ]


STRETCHES = st.tuples(st.integers(0, 9), st.integers(0, 9)).map(sorted)


@given(whole=STRETCHES, holes=st.lists(STRETCHES, max_size=3))
def test_a_range_without_some_others_is_the_difference_of_their_instants(whole, holes):
    def as_stretch(pair):
        return pair[0] * MICROSECOND, pair[1] * MICROSECOND

    left = [
        (first // MICROSECOND, last // MICROSECOND)
        for first, last in without(as_stretch(whole), map(as_stretch, holes))
    ]
    kept = [
        n
        for n in range(whole[0], whole[1] + 1)
        if not any(first <= n <= last for first, last in holes)
    ]
    assert [n for first, last in left for n in range(first, last + 1)] == kept
    assert all(first <= last for first, last in left)
