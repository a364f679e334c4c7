"""A retry resumes at the failed step, a waiting one delays no fire, and no claimed run is lost."""

import os
import shutil
import signal
from datetime import UTC, timedelta

import pytest

from cronfp import DagDefinition, FakeClock, Store, now, run_scheduler, simulate
from cronfp.scheduler.store.unstarted import UnstartedRuns, unstarted_runs
from tests.support.processes import eventually, lines
from tests.support.scenes import backfill, records, start_file, t
from tests.support.site import WAIT

BILLING = """
schedule: "0 9 * * *"
env: {{HERE: {folder}}}
{extra}
steps:
  - name: charge
    run: echo charge >> $HERE/trail; echo invoice > file; echo 42
    output: TOTAL
  - name: upload
    run: test -e $HERE/fixed || {{ {on_failure}; exit 1; }}; echo $TOTAL $(cat file) >> $HERE/trail
"""


@pytest.fixture
def billing(tmp_path):
    def write(extra="", on_failure=":"):
        text = BILLING.format(folder=tmp_path, extra=extra, on_failure=on_failure)
        (tmp_path / "billing.yaml").write_text(text)
        return tmp_path / "billing.yaml"

    return write


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "state.db")


@pytest.fixture
def retry(cli, store, tmp_path):
    def retry(*args):
        (tmp_path / "fixed").touch()
        status, _, errors = cli("retry", "billing", "--state", store.path, *args)
        return status, errors

    return retry


def schedule(folder, store, start, end):
    run_scheduler(folder, clock=FakeClock(t(start)), until=t(end), store=store, tz="UTC")


@pytest.mark.parametrize("has_store", [True, False])
def test_an_automatic_retry_has_the_outputs_and_files_of_the_steps_that_succeeded(
    has_store, billing, store, tmp_path
):
    billing("retry_policy: {limit: 1, interval_sec: 60}", "touch $HERE/fixed")
    schedule(tmp_path, store if has_store else None, "08:59", "09:05")
    assert lines(tmp_path / "trail") == ["charge", "42 invoice"]


def test_a_retry_resumes_after_a_restart(billing, store, tmp_path):
    billing("retry_policy: {limit: 1, interval_sec: 3600}", "touch $HERE/fixed")
    schedule(tmp_path, store, "08:59", "09:05")
    schedule(tmp_path, store, "09:30", "10:05")
    assert lines(tmp_path / "trail") == ["charge", "42 invoice"]
    assert records(store.runs()) == ["09:00 failed", "09:00 success"]


def test_the_retry_command_resumes_after_several_failures(billing, store, retry, tmp_path):
    start_file(billing("retry_policy: {limit: 2, interval_sec: 0}"), store)
    status, errors = retry()
    assert status == 0
    assert "[charge: it succeeded in an earlier attempt]" in errors
    assert lines(tmp_path / "trail") == ["charge", "42 invoice"]


def test_a_retry_resumes_after_its_supervisor_was_killed(billing, store, retry, tmp_path):
    assert start_file(billing(on_failure="kill -9 $PPID"), store).status == "interrupted"
    assert retry()[0] == 0
    assert lines(tmp_path / "trail") == ["charge", "42 invoice"]


def test_a_backfill_resumes_a_fire_that_failed(billing, store, tmp_path):
    billing(on_failure="touch $HERE/fixed")
    schedule(tmp_path, store, "08:59", "09:05")
    backfill(store, "billing", FakeClock(t("12:00")), t("08:00"), t("10:00"))
    assert lines(tmp_path / "trail") == ["charge", "42 invoice"]


@pytest.mark.parametrize("lost", ["*", "*.progress", "*[0-9a-f]"])
def test_a_retry_that_cannot_resume_repeats_nothing(lost, billing, store, retry, tmp_path):
    start_file(billing(), store)
    for folder in store._file.folders.work.glob(lost):
        shutil.rmtree(folder)
    for _ in range(2):
        status, errors = retry()
        assert status == 1
        assert "--from-start" in errors
    assert lines(tmp_path / "trail") == ["charge"]
    assert retry("--from-start")[0] == 0
    assert lines(tmp_path / "trail") == ["charge", "charge", "42 invoice"]


def test_edited_steps_all_run_again_but_other_edits_resume(billing, store, retry, tmp_path):
    start_file(billing(), store)
    billing("description: new")
    retry()
    (tmp_path / "fixed").unlink()
    start_file(billing(), store)
    billing(on_failure="echo edited")
    assert "its steps have changed" in retry()[1]
    assert lines(tmp_path / "trail") == ["charge", "42 invoice", "charge", "charge", "42 invoice"]


def test_only_a_named_success_is_repeated_from_the_start(billing, store, retry, cli, tmp_path):
    start_file(billing(), store)
    retry()
    assert "nothing to retry" in retry("--from-start")[1]
    succeeded = list(store.runs())[-1]
    (tmp_path / "fixed").unlink()
    assert cli("retry", "billing", "--state", store.path, "--run", succeeded.id, "--from-start")[0]
    assert retry()[0] == 0  # this resumes the repeat, although the fire has succeeded before
    assert lines(tmp_path / "trail") == ["charge", "42 invoice"] * 2
    assert {run.scheduled for run in store.runs()} == {succeeded.scheduled}
    assert [run.attempt for run in store.runs()] == [1, 2, 3, 4]


def test_a_second_attempt_runs_the_handlers_and_preconditions_that_dagu_runs(
    store, retry, tmp_path
):
    """The lines are those of Dagu 2.15.1, except that Dagu also repeats `later`."""
    (tmp_path / "billing.yaml").write_text(f"""
        type: graph
        max_active_steps: 1
        env: {{T: {tmp_path}/trail}}
        preconditions: [echo dag-condition >> $T]
        handler_on:
          init: {{run: echo init >> $T}}
          exit: {{run: echo exit $OUT >> $T}}
        steps:
          - {{name: a, run: echo hi, output: OUT, preconditions: [echo a-condition >> $T]}}
          - {{name: skipped, run: 'true', preconditions: [echo s-condition >> $T; false]}}
          - {{name: tolerated, run: echo tolerated >> $T; false, continue_on: {{failure: true}}}}
          - {{name: later, run: echo later >> $T, depends: tolerated}}
          - name: b
            depends: [a, later]
            preconditions: [echo b-condition >> $T]
            run: test -e {tmp_path}/fixed
        """)
    start_file(tmp_path / "billing.yaml", store)
    (tmp_path / "trail").unlink()
    retry()
    assert lines(tmp_path / "trail") == [
        "dag-condition",
        "init",
        "tolerated",
        "b-condition",
        "exit hi",
    ]


# Waiting retries


@pytest.mark.parametrize("policy", ["skip", "all", "latest"])
def test_fires_run_while_a_retry_waits(policy, store):
    def fail_once(due):
        started.append(due.time)
        assert len(started) > 1

    started = []
    dag = DagDefinition("a", "*/5 * * * *", retries=1, retry_wait="1h", overlap_policy=policy)
    run_scheduler([dag], fail_once, clock=FakeClock(t("08:59")), until=t("10:06"), store=store)
    assert [run.status for run in store.runs()] == ["failed"] + ["success"] * 14
    assert started[12:] == [t("09:00"), t("10:00"), t("10:05")]


def test_a_simulation_skips_no_fire_for_a_waiting_retry():
    dag = DagDefinition("a", "*/5 * * * *", retries=1, retry_wait="1h")
    runs = simulate([dag], t("09:00"), t("11:00"), durations="10s", failures=1.0)
    assert {run.status for run in runs} == {"failed"}


def test_a_manual_start_does_not_wait_for_a_retry(site):
    policy = "schedule: '@every 2s'\nretry_policy: {limit: 1, interval_sec: 3600}"
    site.write("a", "test -e fixed", policy)
    site.serve()
    eventually(lambda: site.runs("pending"))
    (site.root / "fixed").touch()
    eventually(lambda: site.ask("start", "a").returncode == 0)
    assert site.runs("pending")


# Runs that never began


def test_a_burst_that_is_cut_short_by_a_kill_runs_each_dag_once(site):
    soon = now(UTC) + timedelta(seconds=4)
    policy = f"schedule: 'CRON_TZ=UTC {soon:%S %M %H} * * *'\ncatchup_window: 1h"
    for number in range(60):
        site.write(
            f"d{number}",
            "echo $DAG_NAME >> trail",
            policy,
        )
    scheduler = site.serve()
    eventually(lambda: lines(site.root / "trail"))
    scheduler.kill()
    scheduler.wait()
    site.serve()
    eventually(lambda: len(site.runs("success")) == 60)
    assert sorted(lines(site.root / "trail")) == sorted(f"d{number}" for number in range(60))


def test_a_run_that_had_begun_is_not_started_again(site):
    site.write("a", f"echo $PPID >> trail; {WAIT}")
    scheduler = site.serve()
    [supervisor] = eventually(lambda: lines(site.root / "trail"))
    scheduler.kill()
    scheduler.wait()
    site.ask("pause", "a")
    os.kill(int(supervisor), signal.SIGKILL)
    site.serve()
    eventually(lambda: site.runs("interrupted") and site.runs("skipped"))
    assert lines(site.root / "trail") == [supervisor]


def test_the_list_of_unstarted_runs_stays_small_and_is_void_after_a_reboot(tmp_path):
    unstarted = UnstartedRuns(tmp_path, "token")
    unstarted.add(["waiting"])
    for number in range(5000):
        unstarted.add([str(number)])
        unstarted.remove(str(number))
    [file] = tmp_path.iterdir()
    assert unstarted_runs(tmp_path, "token") == {"waiting"}
    assert len(lines(file)) < 1100
    file.write_text(f"another {file.read_text()}")
    assert unstarted_runs(tmp_path, "token") == set()
    unstarted.close()
