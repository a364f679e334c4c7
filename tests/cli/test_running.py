"""`cronfp run` and its companions as real processes."""

import json
import signal
import subprocess
from itertools import pairwise

import pytest

from cronfp import Store, now
from tests.support.processes import CRONFP, cronfp, eventually, is_alive, lines


class Site:
    """A folder of DAGs that fire every second, and the schedulers on it."""

    def __init__(self, root):
        self.root, self.state, self.processes = root, root / "state.db", []

    def write(self, name, command, extra="schedule: '* * * * * *'"):
        (self.root / f"{name}.yaml").write_text(f"{extra}\nworking_dir: .\nsteps: [{json.dumps(command)}]")

    def spawn(self, *args, command="run"):
        with (self.root / f"{len(self.processes)}.log").open("w") as log:
            argv = [*CRONFP, command, *args, "--state", self.state, "--dialect", "seconds"]
            self.processes.append(subprocess.Popen(argv, stderr=log, stdout=subprocess.DEVNULL))
        return self.processes[-1]

    def log(self, n):
        return (self.root / f"{n}.log").read_text()

    def runs(self, status, dag=None):
        return [run for run in Store(self.state).runs(dag) if run.status == status]


@pytest.fixture
def site(tmp_path):
    yield (site := Site(tmp_path))
    for process in site.processes:
        process.kill(), process.wait()


def stop(process, number=signal.SIGTERM):
    process.send_signal(number)
    return process.wait(60)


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
    assert {(after.scheduled - before.last).total_seconds() for before, after in pairwise(runs)} == {1}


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
        assert lines(site.root / "o") == [pid] and is_alive(pid)
    finally:
        (site.root / "release").touch()
    eventually(lambda: len(site.runs("success")) >= 2)
    assert next(Store(site.state).runs()).status == "success" and not site.runs("interrupted")


def test_the_first_signal_waits_and_the_second_does_not(site):
    site.write("ends", "touch e; until [ -e release ]; do sleep 0.05; done")
    site.write("hangs", "echo $$ >> o; sleep 100")
    process = site.spawn(site.root, "--grace", "100")
    [pid] = eventually(lambda: (site.root / "e").exists() and lines(site.root / "o"))
    process.send_signal(signal.SIGINT)
    eventually(lambda: "stopping" in site.log(0))
    (site.root / "release").touch()
    eventually(lambda: site.runs("success"))
    assert stop(process) == 0 and not is_alive(pid)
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
    assert {(after.scheduled - before.last).total_seconds() for before, after in pairwise(runs)} == {1}
    assert "container" in site.runs("failed", "refused")[0].reason and not (site.root / "ran").exists()


def test_a_manual_run_holds_back_fires_and_a_stop_schedule_ends_it(site):
    site.write("a", "echo $$ >> o; sleep 100")
    manual = site.spawn(site.root / "a.yaml", command="start")
    eventually(lambda: lines(site.root / "o"))
    site.spawn(site.root)
    eventually(lambda: site.runs("skipped"))
    site.write("a", "true", "schedule: {stop: '* * * * * *'}")
    assert manual.wait(60) == 1
    assert [run.trigger for run in site.runs("cancelled")] == ["manual"] and len(lines(site.root / "o")) == 1


def test_exec_fills_in_arguments_that_no_shell_sees(site):
    site.write(name := "a b;$(touch x){time}", "unused", "schedule: '* * * * * *'\ncontainer: x")
    process = site.spawn(site.root, "--exec", "printf '%s\\n' {name} {path} at={time} {run_id}")
    run = eventually(lambda: site.runs("success"))[0]
    stop(process)
    printed = cronfp("logs", name, "--state", site.state, "--run", run.id).stdout.splitlines()
    assert printed[-4:] == [name, f"{site.root}/{name}.yaml", f"at={run.scheduled.isoformat()}", run.id]


def test_start_history_and_logs_with_no_set_up(site):
    site.write("a", r"printf 'out\033]0;title\007\n'; echo err >&2; exit 3", "")
    assert cronfp("start", site.root / "a.yaml").returncode == 1
    [record] = map(json.loads, cronfp("history", "--json").stdout.splitlines())
    assert (record["dag"], record["status"], record["trigger"]) == ("a", "failed", "manual")
    assert cronfp("history", "a").stdout.endswith("failed: exit code 3\n")
    assert cronfp("logs", "a").stdout.splitlines()[-3:] == [r"out\x1b]0;title\x07", "--- cmd_1 (stderr)", "err"]
