from dataclasses import replace
from datetime import timedelta

import pandas
import pytest

from cronfp import CronError, DagDefinition, busiest, dst_report, simulate
from tests.support.model import MADRID, MINUTE

HOUR = 60 * MINUTE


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
