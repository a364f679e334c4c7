from dataclasses import replace
from datetime import timedelta

import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cronfp import CronError, DagDefinition, between, busiest, cron_parse, diff, dst_report, gaps, simulate, spread
from tests.fleet import fleet, hashed
from tests.model import MADRID, MINUTE, crons, later, near_changes, utc

HOUR = 60 * MINUTE


def test_gaps_are_real_time():
    assert gaps("0 * * * *", "2027-10-30", "2027-11-01", tz=MADRID) == (HOUR, HOUR, HOUR)
    assert gaps("*/7 * * * *", "2027-01-01", "2027-01-02") == (4 * MINUTE, 7 * MINUTE, 7 * MINUTE)
    assert gaps("@yearly", "2027-01-01", "2027-06-01") == (None, None, None)


def test_diff_is_by_instant():
    moved = diff("TZ=UTC 0 8 * * *", "0 9 * * *", "2027-03-26", "2027-03-30", tz=MADRID)
    assert ([fire.day for fire in moved.added], [fire.day for fire in moved.removed]) == ([28, 29], [28, 29])
    assert [fire.fold for fire in diff("0 2 * * *", "*/60 2 * * *", "2027-10-30", "2027-11-02", tz=MADRID).added] == [1]


@pytest.mark.parametrize(
    ("schedule", "zone", "year", "want"),
    [
        ("0 9 * * *", MADRID, 2027, []),
        ("0,30 2 * * *", MADRID, 2027, ["03-28 02:00 merged 1", "03-28 02:30 merged 1"]),
        ("0 * * * *", MADRID, 2027, ["03-28 02:00 dropped 0", "10-31 02:00 doubled 2"]),
        ("0 9 * * *", "Pacific/Apia", 2011, ["12-30 09:00 dropped 0"]),
        (cron_parse("0 * * * *").except_on(["2027-03-28"]), MADRID, 2027, ["10-31 02:00 doubled 2"]),
        (cron_parse("30 0 * * sat").roll(), "Africa/Cairo", 2025, ["04-25 00:30 moved 1"]),
    ],
)
def test_dst_report(schedule, zone, year, want):
    assert [
        f"{w:%m-%d %H:%M} {effect} {len(fires)}" for w, effect, fires in dst_report(schedule, year, tz=zone)
    ] == want


JOBS = st.lists(
    st.tuples(crons(any_day=True), st.sampled_from([None, MADRID]), st.integers(1, 90)), min_size=1, max_size=4
)


def unpack(jobs):
    dags = {str(n): cron_parse("0" + cron.text[cron.text.index(" ") :], tz=tz) for n, (cron, tz, _) in enumerate(jobs)}
    return dags, {str(n): minutes * MINUTE for n, (*_, minutes) in enumerate(jobs)}


@given(JOBS, near_changes())
def test_busiest_agrees_with_counting(jobs, start):
    (dags, durations), end = unpack(jobs), later(start, days=2)
    runs = [(name, fire.timestamp()) for name in dags for fire in between(dags[name], start, end)]
    at = {t: sorted({name for name, s in runs if s <= t < s + durations[name].seconds}) for _, t in runs}
    want = sorted(((t, len(names), tuple(names)) for t, names in at.items()), key=lambda peak: (-peak[1], peak[0]))
    assert [(time.timestamp(), *rest) for time, *rest in busiest(dags, start, end, durations=durations)] == want


@given(JOBS, near_changes(), st.sampled_from([0, 10, 30, 90]))
@settings(max_examples=settings().max_examples // 2)
def test_spread_keeps_its_promises(jobs, start, within):
    (dags, durations), end = unpack(jobs * 2), later(start, days=3)
    moved = spread(dags, start, end, durations=durations, within=within * MINUTE)
    for name, new in moved.items():
        assert cron_parse(str(new), tz=dags[name].tz) == new
        pairs = zip(between(dags[name], start, end), between(new, start, end), strict=True)
        assert all(abs(a.timestamp() - b.timestamp()) <= within * 60 for a, b in pairs)
    before, after = (
        [peak.count for peak in busiest(each, start, end, durations=durations)[:1]] for each in (dags, moved)
    )
    assert after <= before


def test_spread_beats_hashing():
    (dags, durations), week = fleet(), (utc("2027-01-04"), utc("2027-01-11"))
    peaks = [
        busiest(each, *week, durations=durations)[0].count
        for each in (spread(dags, *week, durations=durations), hashed(dags), dags)
    ]
    assert peaks[0] < peaks[1] < peaks[2]


def outcome(dag, minutes, end="10:00", **options):
    runs = simulate([dag], "2027-01-01T09:00", f"2027-01-01T{end}", durations={"a": minutes * MINUTE}, **options)
    return [f"{run.scheduled:%M} {run.status}" + (f" {run.started:%H:%M}" if run.started else "") for run in runs]


QUARTERLY = DagDefinition("a", "*/15 * * * *")


@pytest.mark.parametrize(
    ("policy", "want"),
    [
        ("skip", ["00 success 09:00", "15 skipped", "30 skipped", "45 success 09:45"]),
        ("all", ["00 success 09:00", "15 success 09:40", "30 success 10:20", "45 success 11:00"]),
        ("latest", ["00 success 09:00", "15 skipped", "30 success 09:40", "45 success 10:20"]),
    ],
)
def test_overlap_policies(policy, want):
    assert outcome(replace(QUARTERLY, overlap_policy=policy), 40) == want


@pytest.mark.parametrize(
    ("policy", "want"),
    [
        ("skip", ["00 interrupted 09:00", "15 success 09:35", "30 success 09:43", "45 skipped"]),
        ("latest", ["00 interrupted 09:00", "15 skipped", "30 success 09:35", "45 success 09:45"]),
    ],
)
def test_a_backlog_after_an_outage(policy, want):
    outages = [("2027-01-01T09:05", "2027-01-01T09:20"), ("2027-01-01T09:10", "2027-01-01T09:35")]
    assert outcome(replace(QUARTERLY, overlap_policy=policy, catchup_window=HOUR), 8, outages=outages) == want


def test_an_outage_over_both_ends_of_the_window():
    [run] = simulate({"a": "* * * * *"}, "2027-01-02", "2027-01-03", outages=[("2027-01-01", "2027-01-04")])
    assert (run.status, run.count) == ("missed", 1440)


def test_stop_and_restart():
    dag = DagDefinition(
        "a", "0 9 * * *", stop_schedule="40 9 * * *", restart_schedule="20,50 9 * * *", restart_wait=MINUTE
    )
    assert outcome(dag, 30) == ["00 cancelled 09:00", "20 cancelled 09:21", "50 success 09:51"]


def test_a_queue_holds_a_thousand():
    dags = [DagDefinition("a", "* * * * *", overlap_policy="all")]
    [tally] = simulate(dags, "2027-01-01", "2027-01-02", durations=lambda due: timedelta(days=1)).summary
    assert (tally.success, tally.skipped) == (1001, 439)


def test_a_simulation_is_lazy_and_repeatable():
    simulation = simulate({"a": "* * * * *"}, "2027-01-01", "9000-01-01")
    assert next(iter(simulation)) == next(iter(simulation))


def test_results_go_into_data_frames():
    dags, window = {"a": "30 2 * * *"}, ("2027-01-01", "2027-01-03")
    results = simulate(dags, *window), busiest(dags, *window), dst_report(dags["a"], 2027, tz=MADRID)
    assert [pandas.DataFrame(result).columns[1] for result in results] == ["scheduled", "count", "effect"]


@pytest.mark.parametrize(
    "options",
    [{"workers": 0}, {"durations": {"a": 5}}, {"durations": HOUR}, {"outages": [("2027-01-02", "2027-01-01")]}],
)
def test_bad_arguments_raise_at_the_call(options):
    with pytest.raises(CronError):
        simulate({"a": "@daily"}, "2027-01-01", "2027-01-03", **options)
