"""`cronfp run` and its companions as real processes."""

import json
import os
import shutil
import signal
import subprocess
import sys
from itertools import pairwise

import psutil
import pytest

from cronfp import Store, now
from tests.support.processes import CRONFP, cronfp, eventually, is_alive, lines
from tests.support.site import WAIT, stop


def test_a_second_scheduler_stands_by_and_takes_over(site):
    site.write("a", "echo $DAG_RUN_ID >> o")
    first = site.spawn(site.root)
    eventually(lambda: site.runs("success"))
    second = site.spawn(site.root)
    eventually(lambda: "standing by" in site.log(1))
    assert stop(first) == 0
    eventually(lambda: site.log(1).count("succeeded") >= 2)
    assert stop(second, signal.SIGINT) == 0
    assert lines(site.root / "o") == [run.id for run in site.runs("success")]
    runs = list(Store(site.state).runs())
    assert {
        (after.scheduled - before.last).total_seconds() for before, after in pairwise(runs)
    } == {1}


def test_after_kill_9_no_second_copy_starts_beside_a_survivor(site):
    site.write("a", "echo $$ >> o; until [ -e release ]; do sleep 0.05; done")
    first = site.spawn(site.root)
    [pid] = eventually(lambda: lines(site.root / "o"))
    stop(first, signal.SIGKILL)
    killed = now()
    eventually(lambda: (now() - killed).seconds >= 2)
    site.spawn(site.root)
    try:
        eventually(lambda: site.log(1).count("skipped") >= 2)
        assert (len(site.runs("running")), len(site.runs("missed"))) == (1, 1)
        assert lines(site.root / "o") == [pid]
        assert is_alive(pid)
    finally:
        (site.root / "release").touch()
    eventually(lambda: len(site.runs("success")) >= 2)
    assert next(Store(site.state).runs()).status == "success"
    assert not site.runs("interrupted")


def test_the_first_signal_waits_and_the_second_does_not(site):
    site.write("ends", "touch e; until [ -e release ]; do sleep 0.05; done")
    site.write("hangs", "echo $$ >> o; sleep 100")
    process = site.spawn(site.root, "--grace", "100")
    [pid] = eventually(lambda: (site.root / "e").exists() and lines(site.root / "o"))
    process.send_signal(signal.SIGINT)
    eventually(lambda: "stopping" in site.log(0))
    (site.root / "release").touch()
    eventually(lambda: site.runs("success"))
    assert stop(process) == 0
    assert not is_alive(pid)
    assert [run.dag for run in site.runs("success") + site.runs("cancelled")] == ["ends", "hangs"]


def test_live_reloads_lose_nothing_and_bad_dags_delay_no_other(site):
    site.write("fails", "exit 1")
    site.write("refused", "touch ran", "schedule: '* * * * * *'\ncontainer: x")
    site.write("a", "echo 0 >> o")
    process = site.spawn(site.root)
    for version in "123":
        site.write("a", f"echo {version} >> o")
        eventually(lambda version=version: version in lines(site.root / "o"))
    stop(process)
    runs = list(Store(site.state).runs("a"))
    assert {
        (after.scheduled - before.last).total_seconds() for before, after in pairwise(runs)
    } == {1}
    assert "container" in site.runs("failed", "refused")[0].reason
    assert not (site.root / "ran").exists()


def test_a_manual_run_holds_back_fires_and_a_stop_schedule_ends_it(site):
    site.write("a", "echo $$ >> o; sleep 100")
    manual = site.spawn(site.root / "a.yaml", command="start")
    eventually(lambda: lines(site.root / "o"))
    site.spawn(site.root)
    eventually(lambda: site.runs("skipped"))
    site.write("a", "true", "schedule: {stop: '* * * * * *'}")
    assert manual.wait(60) == 1
    assert [run.trigger for run in site.runs("cancelled")] == ["manual"]
    assert len(lines(site.root / "o")) == 1


def test_exec_fills_in_arguments_that_no_shell_sees(site):
    site.write(name := "a b;$(touch x){time}", "unused", "schedule: '* * * * * *'\ncontainer: x")
    process = site.spawn(site.root, "--exec", "printf '%s\\n' {name} {path} at={time} {run_id}")
    run = eventually(lambda: site.runs("success"))[0]
    stop(process)
    printed = cronfp("logs", name, "--state", site.state, "--run", run.id).stdout.splitlines()
    assert printed[-4:] == [
        name,
        f"{site.root}/{name}.yaml",
        f"at={run.scheduled.isoformat()}",
        run.id,
    ]


def test_start_history_and_logs_need_no_set_up(site):
    site.write("a", r"printf 'out\033]0;title\007\n'; echo err >&2; exit 3", "")
    assert cronfp("start", site.root / "a.yaml").returncode == 1
    [record] = map(json.loads, cronfp("history", "--json").stdout.splitlines())
    assert (record["dag"], record["status"], record["trigger"]) == ("a", "failed", "manual")
    assert cronfp("history", "a").stdout.endswith("failed: exit code 3\n")
    assert cronfp("logs", "a").stdout.splitlines()[-3:] == [
        r"out\x1b]0;title\x07",
        "--- cmd_1 (stderr)",
        "err",
    ]


def test_deleting_the_logs_wakes_no_standby(site):
    site.write("a", "echo $DAG_RUN_ID >> o")
    site.spawn(site.root)
    eventually(lambda: site.runs("success"))
    site.spawn(site.root)
    eventually(lambda: "standing by" in site.log(1))
    shutil.rmtree(site.root / "state.db.d", ignore_errors=True)
    seen = len(site.runs("success"))
    eventually(lambda: len(site.runs("success")) >= seen + 3)
    assert "started (" not in site.log(1)
    assert len(set(lines(site.root / "o"))) == len(lines(site.root / "o"))


def test_a_run_keeps_its_timeout_after_kill_9_and_history_is_accurate(site):
    site.write("a", "echo $$ >> o; sleep 100", "schedule: '* * * * * *'\ntimeout_sec: 2")
    process = site.spawn(site.root)
    [pid] = eventually(lambda: lines(site.root / "o"))
    stop(process, signal.SIGKILL)
    eventually(lambda: not is_alive(pid))
    [run] = eventually(lambda: site.runs("failed"))
    assert "time" in run.reason
    assert not site.runs("running")


def test_a_step_that_closes_its_spare_descriptors_is_not_doubled(site):
    closes = (
        f"{sys.executable} -c 'import os; os.closerange(3, 999); os.system(\"echo >> o; {WAIT}\")'"
    )
    step = json.dumps({"run": f"exec {closes}", "stderr": "errors"})
    (site.root / "a.yaml").write_text(f"schedule: '* * * * * *'\nworking_dir: .\nsteps: [{step}]")
    process = site.spawn(site.root)
    eventually(lambda: lines(site.root / "o"))
    stop(process, signal.SIGKILL)
    site.spawn(site.root)
    eventually(lambda: site.log(1).count("skipped") >= 2)
    assert len(lines(site.root / "o")) == 1


@pytest.mark.parametrize("on_stop", ["wait", "leave"])
def test_a_standby_takes_over_while_the_old_schedulers_run_continues(site, on_stop):
    site.write("long", f"echo >> o; {WAIT}; exit 3")
    site.write("short", "true")
    first = site.spawn(site.root, "--on-stop", on_stop, "--grace", "100")
    eventually(lambda: lines(site.root / "o"))
    site.spawn(site.root)
    eventually(lambda: "standing by" in site.log(1))
    first.terminate()
    eventually(lambda: "short: succeeded" in site.log(1))
    assert first.wait(60) == 0 if on_stop == "leave" else first.poll() is None
    assert len(lines(site.root / "o")) == 1
    (site.root / "release").touch()
    eventually(lambda: next(Store(site.state).runs("long")).status == "failed")


def test_many_parallel_steps_need_few_descriptors(site):
    steps = json.dumps(["echo >> o; exec sleep 100"] * 4)
    for n in range(24):
        (site.root / f"d{n}.yaml").write_text(
            f"schedule: '* * * * * *'\ntype: graph\nworking_dir: .\nsteps: {steps}"
        )
    argv = [
        *CRONFP,
        "run",
        site.root,
        "--state",
        site.state,
        "--dialect",
        "seconds",
        "--grace",
        "0",
    ]
    process = subprocess.Popen(
        ["sh", "-c", 'ulimit -n 96; exec "$@"', "sh", *argv], stderr=subprocess.DEVNULL
    )
    try:
        eventually(lambda: len(lines(site.root / "o")) == 96)
    finally:
        stop(process)
    assert len(site.runs("cancelled")) == 24
    assert not site.runs("failed")


def test_a_crontab_runs_as_under_cron_and_keeps_its_history_when_lines_move(site, monkeypatch):
    monkeypatch.setenv("FROM_THE_CONTAINER", "yes")
    job = (
        f"* * * * * false; cat >> {site.root}/o; "
        f"echo $A $FROM_THE_CONTAINER 5\\% >> {site.root}/o%one%two"
    )
    (tab := site.root / "tab").write_text(f"A = 'x y'\n{job}\n@reboot echo >> {site.root}/boots\n")
    process = site.spawn("--crontab", tab)
    eventually(lambda: len(site.runs("success")) >= 2)
    stop(process)
    assert lines(site.root / "o")[:3] == ["one", "two", "x y yes 5%"]
    before = {run.dag for run in site.runs("success")}

    tab.write_text(
        f"# moved\n* * * * * true\n@reboot echo >> {site.root}/boots\nA = 'x y'\n{job}\n"
    )
    process = site.spawn("--crontab", tab)
    eventually(lambda: "DAGs loaded: 3" in site.log(1))
    stop(process)
    rows = map(json.loads, site.ask("status", "--json").stdout.splitlines())
    listed = {row["name"] for row in rows if row["kind"] == "dag"}
    assert before < listed
    assert len(listed) == 3
    assert len(lines(site.root / "boots")) == 1


def test_a_crontabs_job_knows_its_user_and_makes_no_home(site, monkeypatch):
    monkeypatch.delenv("LOGNAME", raising=False)
    monkeypatch.setenv("USER", "somebody-else")
    job = f"* * * * * echo $LOGNAME $USER >> {site.root}/o"
    (site.root / "tab").write_text(f"{job}\nHOME={site.root}/missing\n* * * * * true\n")
    site.spawn("--crontab", site.root / "tab")
    [failed, *_] = eventually(lambda: site.runs("failed"))
    assert "missing" in failed.reason
    assert not (site.root / "missing").exists()
    assert (
        eventually(lambda: lines(site.root / "o"))[0].split() == [psutil.Process().username()] * 2
    )


def test_another_users_line_is_never_run(site):
    ours = psutil.Process().username()
    (tab := site.root / "tab").write_text(
        f"* * * * * somebody touch {site.root}/x\n* * * * * {ours} true\n"
    )
    process = site.spawn("--crontab", tab, "--system")
    eventually(lambda: site.runs("success"))
    stop(process)
    assert "user somebody" in site.log(0)
    assert not (site.root / "x").exists()


def test_an_accent_reaches_a_step_under_an_ascii_locale(site):
    site.write("a", "echo café | tee o", "")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert cronfp("start", site.root / "a.yaml", env=ascii_only).returncode == 0
    assert (site.root / "o").read_bytes() == "café\n".encode()


def test_a_hangup_stops_it_and_it_has_opened_no_port(site):
    site.write("a", "true")
    process = site.spawn(site.root)
    eventually(lambda: site.runs("success"))
    assert psutil.Process(process.pid).net_connections("inet") == []
    assert stop(process, signal.SIGHUP) == 0
    assert "scheduler stopped" in site.log(0)


def test_a_crontabs_shell_and_zone_apply_and_a_bad_line_stops_no_other(site):
    job = f"* * * * * echo ${{BASH_VERSION:+bash}} $CRONFP_SCHEDULED >> {site.root}/o"
    (site.root / "tab").write_text(f"61 * * * * typo\nSHELL=/bin/bash\nCRON_TZ=Asia/Tokyo\n{job}\n")
    site.spawn("--crontab", site.root / "tab")
    line = eventually(lambda: lines(site.root / "o"))[0]
    assert line.startswith("bash ")
    assert line.endswith("+09:00")
    assert "tab:1: minute" in site.log(0)


@pytest.mark.parametrize(
    "module", ["typer", "cronfp.core.schedules.schedule", "cronfp.scheduler.store.state_file"]
)
def test_ctrl_c_during_the_imports_is_quiet(module):
    program = f"""if True:
        import runpy, signal, sys
        def interrupt(event, args):
            if event == "import" and args[0] == {module!r}:
                signal.raise_signal(2)
        sys.addaudithook(interrupt)
        runpy.run_module("cronfp", run_name="__main__")"""
    done = subprocess.run([sys.executable, "-c", program, "status"], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (130, "")
