import os
import pty
import random
import subprocess
import sys
from dataclasses import replace
from datetime import timedelta

import pandas
import pytest

from cronfp import (
    CronError,
    DagDefinition,
    Schedule,
    busiest,
    cron_parse,
    dst_report,
    durations_from,
    run_scheduler,
    simulate,
)
from tests.support.model import MADRID, MINUTE, utc
from tests.support.stage import Stage

HOUR = 60 * MINUTE


def outcome(dag, minutes, end="10:00", **options):
    runs = simulate(
        [dag], "2027-01-01T09:00", f"2027-01-01T{end}", durations={"a": minutes * MINUTE}, **options
    )
    return [
        f"{run.scheduled:%M} {run.status}" + (f" {run.started:%H:%M}" if run.started else "")
        for run in runs
    ]


QUARTERLY = DagDefinition("a", "*/15 * * * *")


@pytest.mark.parametrize(
    ("policy", "want"),
    [
        ("skip", ["00 success 09:00", "15 skipped", "30 skipped", "45 success 09:45"]),
        ("all", ["00 success 09:00", "15 success 09:40", "30 success 10:20", "45 success 11:00"]),
        ("latest", ["00 success 09:00", "15 skipped", "30 success 09:40", "45 success 10:20"]),
    ],
)
def test_each_overlap_policy_decides_which_fires_run(policy, want):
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
    assert (
        outcome(replace(QUARTERLY, overlap_policy=policy, catchup_window=HOUR), 8, outages=outages)
        == want
    )


def test_an_outage_over_both_ends_of_the_window():
    [run] = simulate(
        {"a": "* * * * *"}, "2027-01-02", "2027-01-03", outages=[("2027-01-01", "2027-01-04")]
    )
    assert (run.status, run.count) == ("missed", 1440)


def test_stop_and_restart_schedules_cancel_the_run():
    dag = DagDefinition(
        "a",
        "0 9 * * *",
        stop_schedule="40 9 * * *",
        restart_schedule="20,50 9 * * *",
        restart_wait=MINUTE,
    )
    assert outcome(dag, 30) == ["00 cancelled 09:00", "20 cancelled 09:21", "50 success 09:51"]


def test_a_queue_holds_a_thousand():
    dags = [DagDefinition("a", "* * * * *", overlap_policy="all")]
    [tally] = simulate(
        dags, "2027-01-01", "2027-01-02", durations=lambda due: timedelta(days=1)
    ).summary
    assert (tally.success, tally.skipped) == (1001, 439)


def test_a_simulation_is_lazy_and_repeatable():
    simulation = simulate({"a": "* * * * *"}, "2027-01-01", "9000-01-01")
    assert next(iter(simulation)) == next(iter(simulation))


def test_results_go_into_data_frames():
    dags = {"a": "30 2 * * *"}
    window = ("2027-01-01", "2027-01-03")
    results = (
        simulate(dags, *window),
        busiest(dags, *window),
        dst_report(dags["a"], 2027, tz=MADRID),
    )
    assert [pandas.DataFrame(result).columns[1] for result in results] == [
        "scheduled",
        "count",
        "effect",
    ]


@pytest.mark.parametrize(
    "options",
    [
        {"workers": 0},
        {"durations": {"a": 5}},
        {"durations": 5},
        {"failures": 2},
        {"outages": [("2027-01-02", "2027-01-01")]},
    ],
)
def test_bad_arguments_raise_at_the_call(options):
    with pytest.raises(CronError):
        simulate({"a": "@daily"}, "2027-01-01", "2027-01-03", **options)


def test_a_simulation_yields_the_same_runs_each_time():
    def lengths(due):
        return timedelta(minutes=random.uniform(1, 20))

    day = simulate(
        {"a": "*/10 * * * *"},
        "2027-01-01",
        "2027-01-02",
        durations=lengths,
        failures=lambda due: random.random() < 0.3,
    )
    first = next(iter(day))
    assert list(day) == list(day)
    assert first in list(day)
    assert day.summary[0].success == sum(run.status == "success" for run in day)


def test_a_simulated_run_times_out_and_a_misspelt_name_is_refused():
    dags = [DagDefinition("backup", "@hourly", timeout="10m")]
    day = ("2027-01-01", "2027-01-02")
    [tally] = simulate(dags, *day, durations={"backup": "11m"}).summary
    assert (tally.failed, tally.busy) == (24, timedelta(hours=4))
    for options in ({"durations": {"bakup": "1m"}}, {"failures": {"bakup": 0.1}}):
        with pytest.raises(CronError, match="did you mean 'backup'"):
            simulate(dags, *day, **options)


def test_failures_follow_the_seed():
    def failed(seed):
        runs = simulate(
            {"a": "* * * * *"}, "2027-01-01", "2027-01-02", failures={"a": 0.25}, seed=seed
        )
        return [run.scheduled for run in runs if run.status == "failed"]

    assert failed(1) == failed(1) != failed(2)
    assert 300 < len(failed(1)) < 420


def test_a_simulation_tallies_waits_and_busy_workers():
    dags = [DagDefinition("a", "* * * * *", overlap_policy="all")]
    result = simulate(dags, "2027-01-01", "2027-01-01T01:40", durations={"a": "2m"}, workers=4)
    [tally] = result.summary
    assert [
        wait.seconds // 60 for wait in (tally.median_wait, tally.p95_wait, tally.longest_wait)
    ] == [49, 94, 99]
    assert result.utilization == 0.5


def test_it_gives_the_records_that_the_scheduler_gives_and_learns_their_durations(
    store, cli, tmp_path
):
    class Failing(Stage):
        def action(self, due):
            super().action(due)
            assert not fails(due)

    def fails(due):
        return due.time.minute == 20

    dags = [
        DagDefinition(
            name, "*/20 * * * *", queue="db", retries=1, retry_wait="90s", overlap_policy="all"
        )
        for name in "ab"
    ]
    lengths = {"a": timedelta(minutes=7), "b": timedelta(minutes=4)}
    window = (utc("2027-01-01T00:00"), utc("2027-01-01T06:19"))
    stage = Failing(window[0], lengths)
    run_scheduler(dags, stage.action, clock=stage, executor=stage, store=store, until=window[1])
    predicted = simulate(dags, *window, durations=durations_from(store), failures=fails)
    assert sorted(run[:5] for run in predicted) == sorted(run[:5] for run in store.runs())
    assert predicted.summary[0].failed == 12

    (tmp_path / "a.yaml").write_text("schedule: '*/5 * * * *'")
    out = cli(
        "simulate",
        tmp_path,
        "--from",
        "2027-01-01",
        "--to",
        "2027-01-02",
        "--state",
        store.path,
        "--failure",
        "1",
    )[1]
    assert out.splitlines()[2].split()[:4] == ["a", "0", "144", "144"]


def test_one_duration_and_one_chance_of_failure_hold_for_all_dags():
    dags = {"a": "*/5 * * * *", "b": "0 * * * *"}
    for_all = simulate(dags, "2027-01-01", "2027-01-02", durations="10m", failures=0.1)
    by_name = simulate(
        dags,
        "2027-01-01",
        "2027-01-02",
        durations=dict.fromkeys(dags, "10m"),
        failures=dict.fromkeys(dags, 0.1),
    )
    assert list(for_all) == list(by_name)
    assert {run.status for run in for_all} == {"success", "failed", "skipped"}


LONG_SIMULATION = """
import time, cronfp
calls = []
slowly = lambda due: calls.append(time.sleep(0.05)) or "1m"
result = cronfp.simulate({"a": "@hourly"}, "2027-01-01", "2027-01-02T06:00", durations=slowly)
assert repr(result) == repr(result) and result._repr_html_() and len(calls) == 30
"""


def test_a_long_simulation_shows_progress_on_a_terminal_and_not_when_redirected():
    command = [sys.executable, "-c", LONG_SIMULATION]
    redirected = subprocess.run(command, capture_output=True, check=True)
    assert redirected.stdout + redirected.stderr == b""
    terminal, screen = pty.openpty()
    subprocess.run(command, stderr=screen, check=True, env=os.environ | {"TERM": "xterm"})
    os.write(screen, b"end")
    assert b"Simulating" in os.read(terminal, 65536)


def test_displaying_the_summary_twice_does_not_run_it_twice():
    class Counted(Schedule):
        walks = 0

        def fires(self, start, *, reverse=False):
            Counted.walks += 1
            yield from cron_parse("@hourly").fires(start, reverse=reverse)

    result = simulate({"a": Counted()}, "2027-01-01", "2027-01-02")
    text = repr(result)
    walks = Counted.walks
    assert (repr(result), ">24<" in result._repr_html_(), Counted.walks) == (text, True, walks)
