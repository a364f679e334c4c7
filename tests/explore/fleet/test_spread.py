import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cronfp import CronError, between, busiest, cron_parse, lint, plot_load, simulate, spread
from tests.support.fleet import fleet, hashed
from tests.support.model import MADRID, MINUTE, crons, later, near_changes, utc

JOBS = st.lists(
    st.tuples(crons(any_day=True), st.sampled_from([None, MADRID]), st.integers(1, 90)),
    min_size=1,
    max_size=4,
)


def unpack(jobs):
    dags = {
        str(n): cron_parse("0" + cron.text[cron.text.index(" ") :], tz=tz)
        for n, (cron, tz, _) in enumerate(jobs)
    }
    return dags, {str(n): minutes * MINUTE for n, (*_, minutes) in enumerate(jobs)}


@given(JOBS, near_changes())
def test_busiest_agrees_with_counting(jobs, start):
    (dags, durations) = unpack(jobs)
    end = later(start, days=2)
    runs = [(name, fire.timestamp()) for name in dags for fire in between(dags[name], start, end)]
    at = {
        t: sorted({name for name, s in runs if s <= t < s + durations[name].seconds})
        for _, t in runs
    }
    want = sorted(
        ((t, len(names), tuple(names)) for t, names in at.items()),
        key=lambda peak: (-peak[1], peak[0]),
    )
    assert [
        (time.timestamp(), *rest) for time, *rest in busiest(dags, start, end, durations=durations)
    ] == want


@given(JOBS, near_changes(), st.sampled_from([0, 10, 30, 90]))
@settings(max_examples=settings().max_examples // 2)
def test_spread_keeps_its_promises(jobs, start, within):
    (dags, durations) = unpack(jobs * 2)
    end = later(start, days=3)
    moved = spread(dags, start, end, durations=durations, within=within * MINUTE)
    for name, new in moved.items():
        assert cron_parse(str(new), tz=dags[name].tz) == new
        pairs = zip(between(dags[name], start, end), between(new, start, end), strict=True)
        assert all(abs(a.timestamp() - b.timestamp()) <= within * 60 for a, b in pairs)
    before, after = (
        [peak.count for peak in busiest(each, start, end, durations=durations)[:1]]
        for each in (dags, moved)
    )
    assert after <= before


def test_spread_beats_hashing():
    (dags, durations) = fleet()
    week = (utc("2027-01-04"), utc("2027-01-11"))
    peaks = [
        busiest(each, *week, durations=durations)[0].count
        for each in (spread(dags, *week, durations=durations), hashed(dags), dags)
    ]
    assert peaks[0] < peaks[1] < peaks[2]


def test_it_adds_no_finding():
    jobs = {name: cron_parse("0 3 * * *", tz="America/New_York") for name in "abc"}
    moved = spread(jobs, "2027-01-04", "2027-01-11", durations=dict.fromkeys(jobs, "15m"))
    assert len(set(moved.values())) == 3
    assert lint(moved) == []


@pytest.mark.parametrize("function", [busiest, spread, plot_load, simulate])
def test_a_duration_for_an_unknown_dag_is_refused(function):
    with pytest.raises(CronError, match="did you mean 'backup'"):
        function({"backup": "@daily"}, "2027-01-01", "2027-01-02", durations={"bakup": "5m"})


def test_durations_may_be_a_pandas_series():
    jobs = {"a": "0 9 * * *", "b": "5 9 * * *"}
    day = "2027-01-01", "2027-01-02"
    durations = pd.to_timedelta(pd.Series({"a": "10min", "b": "1min"}))
    assert busiest(jobs, *day, durations=durations)[0].count == 2
    assert spread(jobs, *day, durations=durations) != spread(jobs, *day)
    assert plot_load(jobs, *day, durations=durations).get_title().endswith("(peak 2)")
    assert simulate(jobs, *day, durations=durations).summary[0].busy.seconds == 600


def test_the_load_of_a_busy_week_is_drawn_as_hourly_peaks_and_averages():
    jobs = {"a": "*/5 * * * *", "b": "*/5 * * * *", "c": "0 9 * * *"}
    ax = plot_load(jobs, "2027-01-04", "2027-01-11", durations="1m")
    peaks, means = (patch.get_data().values for patch in ax.patches)
    assert list(peaks) == ([2] * 9 + [3] + [2] * 14) * 7
    assert means[0] == pytest.approx(2 / 5)
