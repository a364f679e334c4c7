"""Real schedulers that are frozen, that nobody listens to, or whose disk is full."""

import json
import os
import resource
import signal
import subprocess
import time
from types import SimpleNamespace

import psutil
import pytest

from cronfp.scheduler.store import liveness as pulse
from tests.support.processes import CRONFP, cronfp, eventually, is_alive, lines
from tests.support.site import WAIT, stop

NO_ROOM = (0, resource.RLIM_INFINITY)
needs_prlimit = pytest.mark.skipif(
    not hasattr(psutil.Process, "rlimit"), reason="it limits another process"
)


def leave_no_room():
    resource.setrlimit(resource.RLIMIT_FSIZE, NO_ROOM)


def codes(text):
    return [row["code"] for row in map(json.loads, text.splitlines()) if row["kind"] == "problem"]


def test_a_log_that_nobody_reads_holds_up_neither_launches_nor_the_exit(site):
    site.write("a", "echo >> o")
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with pytest.raises(BlockingIOError):
        while True:
            os.write(writer, b"x")
    os.set_blocking(writer, True)

    argv = [*CRONFP, "run", site.root, "--state", site.state, "--dialect", "seconds"]
    site.processes.append(process := subprocess.Popen(argv, stderr=writer))
    eventually(lambda: len(lines(site.root / "o")) >= 2)
    assert stop(process) == 0
    os.close(reader)
    os.close(writer)


def test_a_frozen_scheduler_is_stalled_after_a_minute(site, cli, monkeypatch):
    site.write("a", "true", "schedule: '0 0 0 1 1 *'")
    process = site.serve()
    eventually(lambda: list(site.root.glob("*.live/*.pulse")))
    process.send_signal(signal.SIGSTOP)
    assert cli("status", "--live", "--state", site.state)[0] == 0

    monkeypatch.setattr(pulse, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + 60))
    code, out, _ = cli("status", "--live", "--json", "--state", site.state)
    assert (code, codes(out)) == (1, ["stalled"])


@needs_prlimit
def test_a_store_that_cannot_be_written_is_a_problem_until_it_can(site):
    site.write("a", "true")
    process = psutil.Process(site.serve().pid)
    eventually(lambda: site.runs("success"))
    process.rlimit(resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
    eventually(lambda: "store" in codes(site.ask("status", "--json").stdout))
    assert site.ask("status", "--live").returncode == 1

    process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))
    eventually(lambda: site.ask("status", "--live").returncode == 0)


@pytest.mark.parametrize("has_scheduler", [True, False])
def test_stop_ends_a_run_on_a_full_disk(site, has_scheduler):
    site.write("a", f"echo $$ >> pid; {WAIT}")
    scheduler = site.serve("--on-stop", "leave")
    pid = int(eventually(lambda: lines(site.root / "pid"))[0])
    if not has_scheduler:
        stop(scheduler)

    done = cronfp("stop", "a", "--state", site.state, preexec_fn=leave_no_room)
    assert (done.returncode, done.stdout.split()[:2]) == (0, ["a:", "cancelled"])
    assert not is_alive(pid)


def test_stop_says_so_if_it_cannot_end_a_run_that_waits(site):
    site.write("a", f"echo $$ >> pid; {WAIT}", "schedule: '* * * * * *'\noverlap_policy: all")
    scheduler = site.serve("--on-stop", "leave")
    eventually(lambda: site.runs("pending") and lines(site.root / "pid"))
    stop(scheduler)

    done = cronfp("stop", "a", "--state", site.state, preexec_fn=leave_no_room)
    assert done.returncode == 1
    assert "1 of its" in done.stderr
    assert not is_alive(int(lines(site.root / "pid")[0]))
