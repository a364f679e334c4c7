import os
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

from cronfp import Store, at, cron_parse, load_dags, now, run_scheduler
from cronfp.scheduler.workers.dask import dask_executor
from tests.support.processes import eventually, is_alive, lines
from tests.support.site import stop

LOCAL = {
    "host": "127.0.0.1",
    "dashboard_address": "127.0.0.1:0",
    "worker_dashboard_address": "127.0.0.1:0",
}


@pytest.fixture(scope="module")
def address():
    with LocalCluster(n_workers=2, threads_per_worker=1, **LOCAL) as cluster:
        yield cluster.scheduler_address


def run_once(tmp_path, address, command, meanwhile):
    (tmp_path / "a.yaml").write_text(f"working_dir: .\nsteps: ['{command}']")
    store = Store(tmp_path / "state.db")
    stop = threading.Event()
    with dask_executor(address) as executor, ThreadPoolExecutor() as threads:
        dags = [replace(load_dags(tmp_path)[0], schedule=at(now() + timedelta(seconds=1)))]
        done = threads.submit(
            run_scheduler, dags, store=store, executor=executor, stop=stop, grace=0
        )
        try:
            meanwhile(eventually(lambda: lines(tmp_path / "o"))[0].split(), stop)
            eventually(lambda: next(store.runs()).finished)
        finally:
            stop.set()
        done.result()
    return [run.status for run in store.runs()], len(lines(tmp_path / "o"))


def test_a_run_succeeds_on_a_worker(tmp_path, address):
    assert run_once(tmp_path, address, "echo ran >> o", lambda *_: None) == (["success"], 1)


def test_a_stop_reaches_the_worker(tmp_path, address):
    assert run_once(tmp_path, address, "echo $$ >> o; sleep 100", lambda _, stop: stop.set()) == (
        ["cancelled"],
        1,
    )
    assert not is_alive(lines(tmp_path / "o")[0])


def test_a_lost_workers_run_is_not_run_again(tmp_path, address):
    def kill_worker_and_step(pids, _):
        os.kill(int(pids[0]), signal.SIGKILL)
        os.killpg(int(pids[1]), signal.SIGKILL)

    assert run_once(tmp_path, address, "echo $PPID $$ >> o; sleep 100", kill_worker_and_step) == (
        ["interrupted"],
        1,
    )


def test_logs_come_back_and_the_stop_command_reaches_a_worker(site, address):
    site.write("a", "echo from the worker; echo $$ >> o; sleep 100")
    site.spawn(site.root, "--dask", address, "--grace", "0")
    [pid] = eventually(lambda: lines(site.root / "o"))
    site.ask("pause", "a")
    site.ask("stop", "a")
    eventually(lambda: site.runs("cancelled"))
    assert not is_alive(pid)
    assert "from the worker" in site.ask("logs", "a").stdout


def test_finished_runs_are_not_run_again_when_their_worker_is_lost(site, address):
    site.write("a", "echo $DAG_RUN_ID >> o")
    process = site.spawn(site.root, "--dask", address)
    eventually(lambda: len(site.runs("success")) >= 3)
    site.ask("pause", "a")
    eventually(lambda: site.runs("skipped") and not site.runs("running"))
    seen = len(site.runs("success"))
    with Client(address) as client:
        for pid in client.run(os.getpid).values():
            os.kill(pid, signal.SIGKILL)
    site.ask("resume", "a")
    eventually(lambda: len(site.runs("success")) >= seen + 2)
    stop(process)
    assert len(set(lines(site.root / "o"))) == len(lines(site.root / "o"))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def cluster_on(port, workers):
    return LocalCluster(n_workers=workers, threads_per_worker=1, scheduler_port=port, **LOCAL)


def test_a_run_that_no_worker_takes_times_out(tmp_path, store):
    (tmp_path / "a.yaml").write_text("steps: ['true']")
    [dag] = load_dags(tmp_path)
    with cluster_on(0, workers=0) as cluster, dask_executor(cluster.scheduler_address) as executor:
        dags = [replace(dag, schedule=at(now() + timedelta(seconds=1)), timeout="200ms")]
        run_scheduler(dags, store=store, executor=executor)
    assert [(run.status, run.reason) for run in store.runs()] == [
        ("failed", "it timed out before any worker took it")
    ]


def test_it_connects_again_after_dasks_scheduler_was_unavailable(store):
    def statuses():
        return [run.status for run in store.runs()]

    port = free_port()
    stop = threading.Event()
    dags = {"a": cron_parse("* * * * * *", dialect="seconds")}
    with ThreadPoolExecutor() as threads, ExitStack() as stack:
        stack.callback(stop.set)
        with cluster_on(port, workers=1) as cluster:
            client = stack.enter_context(
                Client(cluster.scheduler_address, timeout=1, set_as_default=False)
            )
            threads.submit(
                run_scheduler,
                dags,
                str,
                store=store,
                executor=client.get_executor(),
                stop=stop,
                grace=0,
            )
            eventually(lambda: "success" in statuses())
        eventually(lambda: client.status == "closed")
        before = statuses().count("success")
        with cluster_on(port, workers=1):
            eventually(lambda: statuses().count("success") > before)
            stop.set()


@pytest.mark.parametrize(
    ("shares_the_disk", "first_step", "trail"),
    [
        (True, "touch file", ["charged", "42"]),
        (False, "true", ["charged", "42"]),
        (False, "touch file", ["charged"]),
    ],
)
def test_a_retry_on_a_worker_repeats_no_step(shares_the_disk, first_step, trail, tmp_path, address):
    (tmp_path / "a.yaml").write_text(f"""
        retry_policy: {{limit: 1, interval_sec: 0}}
        env: {{T: {tmp_path}/trail}}
        steps:
          - {{run: echo charged >> $T; {first_step}; echo 42, output: TOTAL}}
          - run: test ${{context.attempt.id}} = 2 && echo $TOTAL >> $T
        """)
    store = Store(tmp_path / "state.db")

    def hide_the_disk():  # a worker looks for a file in the run's live folder
        Path.real_exists = Path.exists
        Path.exists = lambda path: "state.db.live" not in str(path) and Path.real_exists(path)

    def show_the_disk():
        Path.exists = vars(Path).get("real_exists", Path.exists)

    with dask_executor(address) as executor, Client(address) as client:
        client.run(show_the_disk if shares_the_disk else hide_the_disk)
        dags = [replace(load_dags(tmp_path)[0], schedule=at(now() + timedelta(seconds=1)))]
        run_scheduler(dags, store=store, executor=executor)
        client.run(show_the_disk)
    assert lines(tmp_path / "trail") == trail
    last = list(store.runs())[-1]
    assert last.status == "success" or "--from-start" in last.reason
