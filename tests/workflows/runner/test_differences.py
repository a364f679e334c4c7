"""What `docs/from-dagu.md` says of files, keys and limits."""

import json
import sys
from datetime import UTC

import pytest

from cronfp import CronError, Due, FakeClock, load_dags, now, run_dag, run_scheduler
from tests.support.processes import lines
from tests.support.scenes import play, records, t


def load(folder, text):
    (folder / "job.yaml").write_text(text)
    return load_dags(folder / "job.yaml", tz="UTC")[0]


def run(folder, text):
    """What the steps append to the file `o`."""
    run_dag(Due(load(folder, f"working_dir: .\n{text}"), now(UTC)))
    return lines(folder / "o")


@pytest.mark.parametrize(
    "key",
    [
        "description: x",
        "group: x",
        "labels: [x]",
        "tags: [x]",
        "max_active_runs: 2",
        "hist_retention_runs: 2",
        "log_dir: /x",
        "log_output: separate",
        "run_config: {}",
        "webhook: {}",
        "otel: {}",
        "wait_mail: {}",
        "mail_on_error: true",
    ],
)
def test_a_key_without_effect_changes_no_step(tmp_path, key):
    assert load(tmp_path, f"{key}\nsteps: [x]").workflow == load(tmp_path, "steps: [x]").workflow


@pytest.mark.parametrize(
    "text",
    [
        "flavour: mint\nsteps: [x]",
        "steps: [echo $DAG_DOCS_DIR]",
        "steps: [{run: x, continue_on: {output: ['re:\\pL']}}]",
        "steps: [{run: x, preconditions: [{condition: '`id`', expected: a}]}]",
        *(
            f"shell: {shell}\nsteps: [x]"
            for shell in ("direct", "nix-shell", "pwsh", "cmd", "sh -ec")
        ),
    ],
)
def test_what_only_dagu_can_run_is_unsupported_and_still_loads(tmp_path, text):
    dag = load(tmp_path, text)
    assert dag.unsupported
    assert dag.invalid is None


def test_a_name_may_have_255_printable_characters(tmp_path):
    name = "é b" * 85
    assert load(tmp_path, f"name: {name}").name == name


@pytest.mark.parametrize("name", ["x" * 256, "a/b", "a\nb"])
def test_any_other_name_is_refused(tmp_path, name):
    with pytest.raises(CronError, match="name"):
        load(tmp_path, f"name: {json.dumps(name)}")


def test_a_dag_may_have_a_thousand_schedule_entries(tmp_path):
    assert load(tmp_path, f"schedule: {['@daily'] * 1000}").schedule
    with pytest.raises(CronError, match="1,000"):
        load(tmp_path, f"schedule: {['@daily'] * 1001}")


def test_a_dag_may_have_two_thousand_steps(tmp_path):
    assert len(load(tmp_path, f"steps: {['x'] * 2000}").workflow.steps) == 2000
    assert "2,000" in load(tmp_path, f"steps: {['x'] * 2001}").invalid


def test_a_runs_outputs_may_come_to_one_megabyte(tmp_path):
    steps = [{"run": "head -c 120000 /dev/zero | tr '\\0' x", "output": f"V{n}"} for n in range(9)]
    with pytest.raises(CronError, match="'cmd_9' failed: the outputs of the run come to over 1 MB"):
        run(tmp_path, f"steps: {json.dumps(steps)}")


def test_a_python_script_gets_a_value_as_text(tmp_path):
    step = {"command": sys.executable, "script": "print('${params.V}')", "stdout": "o"}
    assert run(tmp_path, f'params: [V: "\'); exit(3) #"]\nsteps: [{json.dumps(step)}]') == [
        "'); exit(3) #"
    ]


def test_a_step_is_stopped_by_its_own_signal(tmp_path):
    step = {"run": "trap 'echo INT > o; exit' INT; sleep 100", "signal_on_stop": "SIGINT"}
    with pytest.raises(CronError, match="timed out"):
        run(tmp_path, f"timeout_sec: 1\nsteps: [{json.dumps(step)}]")
    assert lines(tmp_path / "o") == ["INT"]


def test_a_first_start_replays_nothing_whatever_the_window(tmp_path, store):
    load(tmp_path, "schedule: 0 * * * *\ncatchup_window: 6h")
    assert play(tmp_path, store, "09:30", "09:45") == []
    assert records(store.runs()) == []


def test_when_a_second_file_takes_a_running_dags_name_the_running_one_continues(
    tmp_path, store, caplog
):
    load(tmp_path, "schedule: 0 * * * *")
    cues = [
        (t("09:30"), lambda: (tmp_path / "copy.yaml").write_text("name: job\nschedule: 45 * * * *"))
    ]
    assert play(tmp_path, store, "09:00", "10:30", cues=cues) == ["job 09:00", "job 10:00"]
    assert "the name 'job' is also that of" in caplog.text


def test_nothing_is_written_into_dagus_folders(dagu_home, store):
    load(dagu_home / "dags", "schedule: 0 * * * *\nsteps: [echo hi; touch left]")
    before = sorted(dagu_home.rglob("*"))
    run_scheduler(
        dagu_home / "dags", clock=FakeClock(t("09:00")), until=t("09:01"), store=store, tz="UTC"
    )
    assert records(store.runs()) == ["09:00 success"]
    assert sorted(dagu_home.rglob("*")) == before


def test_a_dagu_that_has_queues_turned_off_bounds_nothing(dagu_home):
    (dagu_home / "config.yaml").write_text("queues: {enabled: false}")
    assert load(dagu_home / "dags", "queue: db\nsteps: [x]").queue is None


def test_dagus_admin_yaml_wins_over_its_config_yaml(dagu_home):
    (dagu_home / "config.yaml").write_text("tz: Asia/Tokyo")
    (dagu_home / "admin.yaml").write_text("tz: Europe/Madrid")
    (dagu_home / "dags" / "job.yaml").write_text("schedule: '@daily'")
    assert str(load_dags(dagu_home / "dags")[0].schedule.tz) == "Europe/Madrid"
