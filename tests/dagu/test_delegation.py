"""A delegated run is Dagu's: its status, its retries and its stopping."""

import json
import shutil
import socket
import time
from datetime import UTC

import pytest

from tests.dagu.conftest import DAGU
from tests.support.dagu import write_records
from tests.support.processes import cronfp, eventually
from tests.support.site import stop

PAY_THEN_FAIL_ONCE = """
    type: chain
    handler_on: {failure: {run: echo handled >> $TRAIL}}
    steps:
      - run: echo paid >> $TRAIL
      - run: echo tried >> $TRAIL; test $(grep -c tried $TRAIL) -gt 1
"""
APPROVAL = "steps: [{name: gate, run: 'true', approval: {prompt: go on}}]"


@pytest.mark.parametrize(
    "options", [[], ["--exec", "dagu start {path}"], ["--fallback", "nice dagu start -q {path}"]]
)
def test_dagu_gets_the_runs_id_trigger_time_and_file(home, options):
    file = home.write_foreign("a", "schedule: '* * * * *'\nsteps: [run: 'true']")
    home.serve(*options)
    eventually(lambda: "success" in home.statuses())
    run = home.runs()[0]
    [entry] = [entry for entry in home.history("a") if entry["dagRunId"] == run.id]
    [folder] = (home.root / "data" / "dag-runs" / "a").rglob(f"*_{run.id}/*")
    status = json.loads((folder / "status.jsonl").read_text())
    assert entry["status"] == "succeeded"
    assert status["triggerType"] == 1
    assert status["scheduleTime"] == f"{run.scheduled.astimezone(UTC):%FT%TZ}"
    assert json.loads((folder / "dag.json").read_text())["location"] == str(file)


@pytest.mark.parametrize(
    ("text", "status", "reason"),
    [
        ("steps: [run: 'true']", "success", None),
        (
            "steps: [{name: b, run: echo s3cret >&2; exit 3}]",
            "failed",
            "step 'b' failed: exit code 3",
        ),
        (
            "preconditions: ['false']\nsteps: [run: 'true']",
            "skipped",
            "the precondition 'false' is not met",
        ),
        ("timeout_sec: 1\nsteps: [run: sleep 30]", "failed", "it timed out"),
        (
            "handler_on: {init: {run: exit 4}}\nsteps: [run: 'true']",
            "failed",
            "step 'onInit' failed: exit code 4",
        ),
        (
            "retry_policy: {limit: 2}\nsteps: [{name: b, run: exit 2, continue_on: failed}, "
            "run: 'true']",
            "partial",
            "step 'b' failed: exit code 2",
        ),
    ],
)
def test_the_record_has_dagus_status_and_reason(home, text, status, reason):
    home.ask("start", home.write_foreign("a", text))
    assert [(run.status, run.reason) for run in home.runs()] == [(status, reason)]


def test_a_run_that_fails_before_its_first_step_has_dagus_reason(home):
    home.ask(
        "start",
        home.write("a", "secrets: [{name: A, provider: file, key: absent}]\nsteps: [run: 'true']"),
    )
    assert "secret file not found" in home.runs()[0].reason


def test_a_param_is_not_put_into_dagus_own_environment(home):
    file = home.write_foreign(
        "a", "params: [PATH: /usr/bin, SAID: x]\nsteps: [run: echo $SAID >> $TRAIL]"
    )
    assert home.ask("start", file, "--", "PATH=/bin", "SAID=two words").returncode == 0
    assert home.trail() == ["two words"]


def test_a_retry_is_dagus_and_resumes_from_the_failed_step(home):
    home.write_foreign(
        "a",
        "    schedule: '* * * * *'\n    retry_policy: "
        f"{{limit: 2, interval_sec: 1}}{PAY_THEN_FAIL_ONCE}",
    )
    home.serve()
    eventually(lambda: "success" in home.statuses())
    assert home.trail()[:3] == ["paid", "tried", "tried"]
    assert [run for run in home.runs() if run.attempt > 1] == []


def test_a_command_with_no_scheduler_sees_the_retries_through(home):
    (home.dags / "secret").write_text("x")
    text = """
        secrets: [{name: A, provider: file, key: secret}]
        retry_policy: {limit: 1, interval_sec: 1}
        handler_on: {failure: {run: echo handled >> $TRAIL}}
        steps: [run: echo tried >> $TRAIL; exit 1]
    """
    assert home.ask("start", home.write("a", text)).returncode == 1
    assert home.statuses() == ["failed"]
    assert home.trail() == ["tried", "tried", "handled"]
    eventually(lambda: home.everything_running() == [])


@pytest.mark.parametrize(
    ("edit", "trail"),
    [
        ("# a comment", "paid tried handled tried"),
        ("timeout_sec: 99", "paid tried handled paid tried"),
    ],
)
def test_a_retry_by_hand_resumes_from_the_failed_step_unless_the_file_is_edited(home, edit, trail):
    home.ask("start", home.write_foreign("a", PAY_THEN_FAIL_ONCE))
    home.write_foreign("a", f"{PAY_THEN_FAIL_ONCE}    {edit}")
    assert home.ask("retry", "a").returncode == 0
    assert home.trail() == trail.split()


def test_a_run_that_dagu_stop_ends_is_cancelled(home):
    command = home.start_in_background(
        home.write_foreign("a", "steps: [run: echo began >> $TRAIL; sleep 100]")
    )
    eventually(home.trail)
    home.dagu("stop", "a")
    assert command.wait(60) == 1
    assert home.statuses() == ["cancelled"]


def test_a_run_that_we_stop_gets_its_whole_time_to_clean_up(home):
    text = """
        max_clean_up_time_sec: 30
        handler_on: {exit: {run: echo exit >> $TRAIL}}
        steps:
          - run: |
              trap 'trap "" TERM; sleep 12; echo cleaned >> $TRAIL; exit' TERM
              echo began >> $TRAIL
              sleep 100 & wait
    """
    home.start_in_background(home.write_foreign("a", text))
    eventually(home.trail)
    home.ask("stop", "a")
    eventually(lambda: home.statuses() == ["cancelled"])
    assert home.trail() == ["began", "cleaned", "exit"]
    assert home.history("a")[0]["status"] == "aborted"


def test_stopping_a_run_that_is_due_for_a_retry_ends_its_retries(home):
    home.start_in_background(
        home.write_foreign("a", "retry_policy: {limit: 1, interval_sec: 600}\nsteps: [run: exit 1]")
    )
    eventually(home.lock_holder)
    assert home.statuses() == ["running"]
    home.ask("stop", "a")
    assert home.statuses() == ["cancelled"]
    assert home.history("a")[0]["status"] == "aborted"


def test_a_run_that_waits_for_a_person_stays_running_across_a_restart(home):
    home.write(
        "a",
        "steps:\n- {id: gate, action: human.task, with: {prompt: go on}}\n- {run: "
        "echo on >> $TRAIL, depends: gate}",
    )
    scheduler = home.serve()
    home.start_in_background("a")
    [entry] = eventually(
        lambda: [entry for entry in home.history("a") if entry["status"] == "waiting"]
    )
    assert stop(scheduler) == 0
    assert home.statuses() == ["running"]

    home.serve()
    done = home.dagu("human-task", "complete", "a", "--run-id", entry["dagRunId"], "--step", "gate")
    assert done.returncode == 0, done.stderr
    eventually(lambda: home.statuses() == ["success"])
    assert home.trail() == ["on"]


def test_a_run_that_waits_for_approval_can_be_given_up(home):
    home.start_in_background(home.write("a", APPROVAL))
    eventually(home.lock_holder)
    home.ask("stop", "a")
    assert home.statuses() == ["cancelled"]


def test_a_run_whose_dagu_is_killed_is_interrupted(home):
    command = home.start_in_background(
        home.write_foreign("a", "steps: [run: echo $PPID >> $TRAIL; sleep 100]")
    )
    eventually(home.trail)
    [dagu] = [process for process in home.everything_running() if "start" in process.cmdline()]
    dagu.kill()
    command.wait(60)
    assert home.statuses() == ["interrupted"]


def test_a_dag_gets_its_profile(home):
    home.dagu("profile", "create", "prod")
    home.dagu("profile", "set-var", "prod", "STAGE", "live")
    write_records(home.root, {"dag-settings/a": {"settings": {"DAGName": "a", "Profile": "prod"}}})
    home.ask("start", home.write("a", "steps: [run: echo $STAGE >> $TRAIL]"))
    assert home.trail() == ["live"]


@pytest.mark.parametrize(
    ("config", "text"),
    [("", "worker_selector: {gpu: 'true'}"), ("default_execution_mode: distributed", "")],
)
def test_a_dag_for_a_worker_is_enqueued_and_never_runs_here(home, config, text):
    (home.root / "config.yaml").write_text(config)
    home.start_in_background(home.write("a", f"{text}\nsteps: [run: echo here >> $TRAIL]"))
    eventually(home.lock_holder)
    assert home.statuses() == ["running"]
    assert [entry["status"] for entry in home.history("a")] == ["queued"]

    home.ask("stop", "a")
    eventually(lambda: home.statuses() == ["cancelled"])
    assert list((home.root / "data" / "queue").glob("*/item*")) == []
    assert home.trail() == []


def test_a_name_with_a_dot_is_found_in_dagus_history(home):
    home.ask(
        "start",
        home.write_foreign("a", "name: etl.daily\npreconditions: ['false']\nsteps: [run: 'true']"),
    )
    assert home.runs()[0].reason == "the precondition 'false' is not met"


def test_where_dagus_files_cannot_be_found_its_history_is_asked(home, wrap_dagu, tmp_path):
    wrap_dagu(f"export DAGU_DATA_DIR={tmp_path}/elsewhere")
    home.ask(
        "start", home.write_foreign("a", "steps: [{run: exit 2, continue_on: failed}, run: 'true']")
    )
    assert home.statuses() == ["partial"]


def test_a_run_whose_scheduler_is_killed_is_recorded_by_the_next_and_not_retried_by_us(home):
    home.write_foreign(
        "a", "retry_policy: {limit: 1, interval_sec: 3}\nsteps: [run: echo tried >> $TRAIL; exit 1]"
    )
    scheduler = home.serve()
    helper = eventually(home.lock_holder)
    command = home.start_in_background("a")
    eventually(home.trail)
    for process in (command, scheduler):
        process.kill()
    eventually(lambda: not helper.is_running())
    time.sleep(3)

    home.serve()
    eventually(lambda: home.statuses() == ["failed"])
    assert home.trail() == ["tried", "tried"]


def test_a_deploy_that_removes_the_schedulers_working_folder_stops_nothing(
    home, tmp_path, monkeypatch
):
    (tmp_path / "release").mkdir()
    monkeypatch.chdir(tmp_path / "release")
    home.serve()
    monkeypatch.chdir(tmp_path)
    (tmp_path / "release").rmdir()
    home.write_foreign("a", "schedule: 0 0 29 2 *\nsteps: [run: 'true']")
    eventually(home.lock_holder)
    assert home.ask("start", "a").returncode == 0


def test_a_backfill_is_a_catch_up_to_dagu(home):
    home.write_foreign(
        "a", "schedule: 0 9 * * *\nsteps: [run: 'echo ${context.trigger.type} >> $TRAIL']"
    )
    home.serve()
    assert home.ask("backfill", "a", "--from", "2026-01-01", "--to", "2026-01-03").returncode == 0
    assert home.trail()[-2:] == ["catchup", "catchup"]


def test_a_retry_with_no_record_in_dagu_repeats_nothing(home):
    home.ask("start", home.write_foreign("a", PAY_THEN_FAIL_ONCE))
    shutil.rmtree(home.root / "data" / "dag-runs")
    assert "--from-start" in home.ask("retry", "a").stderr
    assert home.trail().count("paid") == 1
    assert home.ask("retry", "a", "--from-start").returncode == 0
    assert home.trail().count("paid") == 2


def test_a_token_in_a_failed_request_is_masked(home):
    (home.dags / ".env").write_text("HOOK_SECRET=tok-123456")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/${{HOOK_SECRET}}"
        step = f"{{action: http.request, with: {{method: GET, url: '{url}'}}}}"
        done = home.ask("start", home.write("a", f"steps: [{step}]"))
    shown = done.stdout + done.stderr + home.ask("logs", "a").stdout + str(home.runs())
    assert "/***" in home.runs()[0].reason
    assert "tok-123456" not in shown


def test_a_delegated_dag_gets_its_scheduled_time_or_cannot_run(home):
    steps = "steps: [run: echo $CRONFP_SCHEDULED >> $TRAIL]"
    file = home.write_foreign("a", steps)
    checked = cronfp("check", home.dags)
    assert checked.returncode == home.ask("start", file).returncode == 1
    remedy = checked.stdout.partition("add this under its env: ")[2].splitlines()[0]
    file.write_text(f"delay_sec: 0\nenv:\n  TRAIL: {home.root}/trail\n  {remedy}\n{steps}")
    assert home.ask("start", file).returncode == 0
    assert home.trail() == [f"{home.runs()[-1].scheduled.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"]


def test_a_run_whose_status_cannot_be_read_is_no_success(home, wrap_dagu):
    """This Dagu keeps its status files under another name, and answers `history` differently."""
    wrap_dagu(f"""
        if [ $1 = history ]; then echo '{{}}'; exit; fi
        if [ $1 = start ]; then
            {DAGU} "$@"
            find {home.root} -name status.jsonl -execdir mv {{}} state.jsonl ';'
            exit
        fi""")
    assert home.ask("start", home.write_foreign("a", "steps: [run: 'true']")).returncode == 1
    assert home.statuses() == ["interrupted"]


def test_a_delegated_run_needs_its_dotenv_file_too(home):
    file = home.write_foreign("a", "dotenv: gone.env\nsteps: [run: echo ran >> $TRAIL]")
    assert "there is no dotenv file" in home.ask("start", file).stderr
    assert home.trail() == []
