"""Workers on the real clock: threads, coroutines, processes, and a database that goes away."""

import asyncio
import logging
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack
from datetime import timedelta

import pytest

from cronfp import Jobs, at, current_run, now
from tests.support.processes import eventually, lines


@pytest.fixture
def new_jobs(database):
    return lambda **options: Jobs(database.url, table=database.table, **options)


def statuses(jobs, name=None):
    return [run.status for run in jobs.runs(name)]


def test_each_job_runs_once_across_several_workers(new_jobs):
    ran = []
    with ExitStack() as stack:
        for _ in range(3):
            jobs = new_jobs()
            jobs.task(name="note")(lambda number: ran.append(number))
            stack.enter_context(jobs.running(workers=4))
        for number in range(100):
            jobs.add(f"job{number}", "note", at(now()), kwargs={"number": number})
        eventually(lambda: not jobs.list())
    assert Counter(ran) == Counter(range(100))


def test_a_job_never_overlaps_itself_across_workers(new_jobs):
    alone = threading.Lock()

    def work():
        assert alone.acquire(blocking=False)
        time.sleep(0.005)
        alone.release()

    with ExitStack() as stack:
        for _ in range(3):
            jobs = new_jobs()
            jobs.schedule("0 0 29 2 *")(work)
            stack.enter_context(jobs.running())
        for _ in range(30):
            jobs.run_now("work")
        eventually(lambda: not {"pending", "running"} & set(statuses(jobs)))
    assert statuses(jobs) == ["success"] * 30


def test_a_worker_claims_only_what_it_can_start(new_jobs):
    jobs = new_jobs()
    release = threading.Event()
    jobs.task(name="wait")(lambda: release.wait(60))
    for name in "abc":
        jobs.add(name, "wait", at(now()))
    with jobs.running(workers=2):
        eventually(lambda: statuses(jobs) == ["running", "running", "pending"])
        release.set()
        eventually(lambda: statuses(jobs) == ["success"] * 3)


def test_a_worker_renews_its_leases_while_it_drains(new_jobs):
    draining = new_jobs(lease="2s")
    other = new_jobs(lease="2s")
    draining.task(name="slow")(lambda: time.sleep(4))
    draining.add("a", "slow", at(now()))
    with other.running(), draining.running():
        eventually(lambda: statuses(other) == ["running"])
    assert statuses(other) == ["success"]


def spin():
    while True:
        time.sleep(0.01)


async def wait_for_ever():
    await asyncio.Event().wait()


@pytest.mark.parametrize("hangs", [spin, wait_for_ever, lambda: time.sleep(60)])
def test_a_job_that_hangs_times_out_and_frees_its_slot(hangs):
    jobs = Jobs()
    jobs.task(name="hangs", timeout="100ms")(hangs)
    jobs.task(name="quick")(lambda: None)
    jobs.add("a", "hangs", at(now()))
    jobs.add("b", "quick", at(now()))
    with jobs.running(workers=1):
        eventually(lambda: statuses(jobs) == ["failed", "success"])
    assert jobs.runs()[0].reason == "it timed out"


def test_a_function_that_has_timed_out_does_nothing_more():
    jobs = Jobs()
    release = threading.Event()
    steps = []

    @jobs.task(timeout="50ms")
    def charge():
        try:
            release.wait(60)
            steps.append("charged")
        finally:
            steps.append("cleaned up")

    jobs.add("a", charge, at(now()))
    with jobs.running():
        eventually(lambda: statuses(jobs) == ["failed"])
    release.set()
    assert eventually(lambda: steps) == ["cleaned up"]


def test_a_job_that_outlasts_the_grace_period_is_left_for_another_worker():
    jobs = Jobs()
    jobs.task(spin)
    jobs.add("a", spin, at(now()))
    with jobs.running(grace=0.05):
        eventually(lambda: statuses(jobs) == ["running"])
    assert statuses(jobs) == ["interrupted", "pending"]


def test_coroutines_run_on_the_callers_loop_and_finish_at_its_shutdown():
    jobs = Jobs()
    loops = []

    async def main():
        started = asyncio.Event()

        @jobs.task
        async def work():
            started.set()
            await asyncio.sleep(0.1)
            loops.append((asyncio.get_running_loop(), current_run().dag))

        jobs.add("a", work, at(now()))
        async with jobs.running():
            await started.wait()
        return asyncio.get_running_loop()

    loop = asyncio.run(main())
    assert loops == [(loop, "a")]


def test_run_ends_at_until_with_what_was_due():
    jobs = Jobs()
    jobs.task(name="quick")(lambda: None)
    jobs.add("due", "quick", at(now() - timedelta(seconds=1)))
    jobs.add("later", "quick", at(now() + timedelta(hours=1)))
    jobs.run(until=now())
    assert [(run.dag, run.status) for run in jobs.runs()] == [("due", "success")]


def test_a_worker_logs_an_outage_once_and_loses_no_result(on_postgres, postgres, caplog):
    caplog.set_level(logging.INFO, "cronfp")
    jobs = Jobs(on_postgres.url, table=on_postgres.table, lease="1s")
    release = threading.Event()
    jobs.task(name="wait")(lambda: release.wait(60))
    jobs.add("a", "wait", at(now()))
    with jobs.running():
        eventually(lambda: statuses(jobs) == ["running"])
        postgres.crash()
        release.set()
        time.sleep(1.5)
        postgres.start()
        eventually(lambda: "available again" in caplog.text)
    assert statuses(jobs) == ["success"]
    assert caplog.text.count("waiting for it") == 1


WORKER = """
import os, sys, time
from pathlib import Path
from cronfp import Jobs
jobs = Jobs(sys.argv[1], table=sys.argv[2], lease="1s")
@jobs.task
def work():
    print(os.getpid(), file=open("began", "a"), flush=True)
    while not Path("release").exists():
        time.sleep(0.02)
jobs.run()
"""


@pytest.mark.parametrize(
    ("number", "wanted"),
    [(signal.SIGKILL, ["interrupted", "success"]), (signal.SIGTERM, ["success"])],
)
def test_a_signal_loses_no_job(number, wanted, new_jobs, database, tmp_path):
    jobs = new_jobs()
    jobs.task(name="work")(lambda: None)
    jobs.add("a", "work", at(now()))
    with subprocess.Popen([sys.executable, "-c", WORKER, *database], cwd=tmp_path) as worker:
        eventually(lambda: lines(tmp_path / "began"))
        worker.send_signal(number)
        (tmp_path / "release").touch()
    with jobs.running():
        eventually(lambda: not jobs.list())
    assert statuses(jobs) == wanted
