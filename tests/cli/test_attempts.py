"""The attempts of a fire, under real commands and schedulers that come and go."""

import signal
from datetime import timedelta

import pytest

from cronfp import Store
from tests.support.processes import eventually, lines
from tests.support.site import NIGHTLY, WAIT, days_ago, stop

HANDLER = "handler_on: {failure: {run: 'echo $DAG_RUN_STATUS $DAG_RUN_ID >> handled'}}"


def retries(limit, wait):
    return f"retry_policy: {{limit: {limit}, interval_sec: {wait}}}"


def attempts(site):
    """The records of the oldest fire."""
    runs = list(Store(site.state).runs("a"))
    return [f"{run.trigger} {run.status}" for run in runs if run.scheduled == runs[0].scheduled]


def leave_a_failure_behind(site, later):
    """A scheduler is killed, and the run that it leaves then fails.

    Later runs do what `later` says.
    """
    first = "touch began; until [ -e fail ]; do sleep 0.05; done; exit 1"
    site.write(
        "a",
        f"if [ ! -e began ]; then {first}; fi; {later}",
        f"schedule: '* * * * * *'\n{retries(2, 0)}\n{HANDLER}",
    )
    scheduler = site.spawn(site.root)
    eventually((site.root / "began").exists)
    stop(scheduler, signal.SIGKILL)
    (site.root / "fail").touch()
    return eventually(lambda: site.runs("failed"))[0]


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_scheduler_continues_after_a_left_run_was_retried_by_hand(site, is_killed):
    leave_a_failure_behind(site, f"touch again; {WAIT}")
    retry = site.spawn("a", command="retry")
    eventually((site.root / "again").exists)
    if is_killed:
        stop(retry, signal.SIGKILL)
    scheduler = site.spawn(site.root)
    eventually(lambda: "skipped" in site.log(2))
    (site.root / "release").touch()
    eventually(lambda: any(run.trigger == "schedule" for run in site.runs("success")))
    assert scheduler.poll() is None
    assert attempts(site) == ["schedule failed", "retry success"]


def test_a_left_run_whose_fire_was_backfilled_is_neither_retried_nor_handled(site):
    failed = leave_a_failure_behind(site, "true")
    window = (
        "--from",
        failed.scheduled.isoformat(),
        "--to",
        (failed.scheduled + timedelta(seconds=1)).isoformat(),
    )
    assert site.ask("backfill", "a", *window).returncode == 0
    scheduler = site.spawn(site.root)
    eventually(lambda: "succeeded" in site.log(1))
    stop(scheduler)
    assert attempts(site) == ["schedule failed", "backfill success"]
    assert lines(site.root / "handled") == []


def test_a_left_run_is_retried_by_the_next_scheduler(site):
    leave_a_failure_behind(site, "true")
    site.spawn(site.root)
    eventually(lambda: attempts(site) == ["schedule failed", "retry success"])


def test_the_failure_handler_runs_once_after_the_last_attempt(site):
    site.write("a", "false", f"{retries(2, 0)}\n{HANDLER}")
    assert site.ask("start", site.root / "a.yaml").returncode == 1
    assert attempts(site) == ["manual failed", "retry failed", "retry failed"]
    assert lines(site.root / "handled") == [f"failed {site.runs('failed')[-1].id}"]


def test_a_pause_in_mid_run_makes_its_failure_final(site, web):
    site.write(
        "a", f"touch began; {WAIT}; false", f"schedule: '* * * * * *'\n{retries(2, 0)}\n{HANDLER}"
    )
    scheduler = site.spawn(site.root, "--notify", web.url)
    eventually((site.root / "began").exists)
    site.ask("pause", "a")
    (site.root / "release").touch()
    eventually(lambda: lines(site.root / "handled"))
    stop(scheduler)
    assert attempts(site) == ["schedule failed"]
    assert lines(site.root / "handled") == [f"failed {site.runs('failed')[0].id}"]
    assert "exit code 1" in web.text()


@pytest.mark.parametrize("how", ["pause", "stop", "stop schedule", "stop with no scheduler"])
def test_a_retry_that_is_dropped_in_its_wait_has_the_failure_handled_once(site, how):
    settings = f"{retries(1, 3600)}\n{HANDLER}"
    site.write("a", "echo the cause; false", f"schedule: '* * * * * *'\n{settings}")
    scheduler = site.spawn(site.root)
    eventually(lambda: site.runs("pending"))
    site.write(
        "a",
        "false",
        f"schedule: {{stop: '* * * * * *'}}\n{settings}" if how == "stop schedule" else settings,
    )
    if how == "stop with no scheduler":
        stop(scheduler)
    if how != "stop schedule":
        site.ask(how.split()[0], "a")
    eventually(lambda: lines(site.root / "handled"))
    stop(scheduler)
    failed = site.runs("failed")[0]
    assert lines(site.root / "handled").count(f"failed {failed.id}") == 1
    assert "the cause" in site.ask("logs", "a", "--run", failed.id).stdout


@pytest.mark.parametrize(
    "command", [["start"], ["backfill", *days_ago(3, 2)]], ids=["start", "backfill"]
)
def test_a_run_that_was_asked_for_keeps_its_retry_in_a_pause(site, serve, command):
    site.write(
        "a",
        f"if [ ! -e began ]; then touch began; {WAIT}; false; fi",
        f"{NIGHTLY}\n{retries(1, 1)}",
    )
    serve()
    process = site.spawn("a", *command[1:], command=command[0])
    eventually((site.root / "began").exists)
    site.ask("pause", "a")
    (site.root / "release").touch()
    assert process.wait(60) == 0
    assert attempts(site)[1:] == ["retry success"]


def test_an_interrupted_start_leaves_no_retry_behind(site, serve):
    site.write("a", "false", f"{retries(1, 3600)}\n{HANDLER}")
    serve()
    process = site.spawn("a", command="start")
    eventually(lambda: site.runs("failed"))
    assert stop(process, signal.SIGINT) == 1
    assert attempts(site) == ["manual failed", "retry cancelled"]
    assert len(eventually(lambda: lines(site.root / "handled"))) == 1


def test_a_start_outlasts_its_scheduler_and_sees_its_retry_through(site):
    site.write(
        "a",
        f"if [ ! -e began ]; then touch began; {WAIT}; false; fi; echo second try",
        retries(1, 0),
    )
    scheduler = site.serve()
    process = site.spawn("a", command="start")
    eventually((site.root / "began").exists)
    stop(scheduler, signal.SIGKILL)
    (site.root / "release").touch()
    assert process.wait(60) == 0
    assert "second try" in site.log(1)


def test_fires_that_come_beside_a_backfills_run_wait_for_it_and_go_next(site):
    site.write(
        "a",
        'echo $CRONFP_SCHEDULED >> o; case "$CRONFP_SCHEDULED" in 2020*) touch began; '
        f"{WAIT};; esac",
    )
    site.serve()
    process = site.spawn(
        "a", "--from", "2020-06-01T00:00:00", "--to", "2020-06-01T00:00:02", command="backfill"
    )
    eventually((site.root / "began").exists)
    waiting = eventually(
        lambda: [run for run in site.runs("pending") if run.trigger == "schedule"]
    )[0]
    (site.root / "release").touch()
    assert process.wait(60) == 0
    order = lines(site.root / "o")
    first_backfill = next(n for n, time in enumerate(order) if time.startswith("2020"))
    assert order[first_backfill + 1] == waiting.scheduled.isoformat()


def test_a_scheduler_that_starts_in_mid_backfill_takes_over_its_queue(site):
    site.write("a", f"touch began; {WAIT}", NIGHTLY)
    stop(site.serve())
    process = site.spawn("a", *days_ago(5, 2), command="backfill")
    eventually((site.root / "began").exists)
    site.spawn(site.root)
    eventually(lambda: "scheduler started" in site.log(2))
    (site.root / "release").touch()
    assert process.wait(60) == 0
    assert site.log(2).count("started (backfill") == 2


def test_interrupting_a_second_backfill_leaves_the_firsts_runs_alone(site, serve):
    site.write("a", f"touch began; {WAIT}", NIGHTLY)
    serve()
    first = site.spawn("a", *days_ago(5, 2), command="backfill")
    eventually((site.root / "began").exists)
    second = site.spawn("a", *days_ago(5, 1), command="backfill")
    eventually(lambda: len(site.runs("pending")) == 3)
    assert stop(second, signal.SIGINT) == 1
    (site.root / "release").touch()
    assert first.wait(60) == 0
    assert [run.status for run in Store(site.state).runs()] == ["success"] * 3 + ["cancelled"]


@pytest.mark.parametrize(
    ("text", "cause"), [("steps: [{run: x, depends: y}]", "invalid"), (None, "file is not there")]
)
def test_starting_a_dag_that_its_scheduler_cannot_run_gives_the_cause(site, text, cause):
    (site.root / "a.yaml").write_text(text or "steps: ['true']")
    site.serve()
    if text is None:
        (site.root / "a.yaml").unlink()
    done = site.ask("start", "a")
    assert done.returncode == 1
    assert cause in done.stderr
    assert site.runs("pending") == []


def test_a_file_that_breaks_in_mid_backfill_ends_it_with_the_cause(site):
    site.write("a", "echo 'schedule: [' > a.yaml", NIGHTLY)
    stop(site.serve())
    done = site.ask("backfill", "a", *days_ago(5, 2))
    assert done.returncode == 1
    assert "not valid YAML" in done.stdout
    assert [run.status for run in Store(site.state).runs()] == ["success", "skipped", "skipped"]
