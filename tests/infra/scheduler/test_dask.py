import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest
from distributed import LocalCluster

from cronfp import Store, at, load_dags, now, run_scheduler
from cronfp.infra.scheduler.dask import dask_executor
from tests.support.processes import eventually, is_alive, lines


@pytest.fixture(scope="module")
def address():
    options = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster.scheduler_address


def run_once(tmp_path, address, command, meanwhile):
    (tmp_path / "a.yaml").write_text(f"working_dir: .\nsteps: ['{command}']")
    store, stop = Store(tmp_path / "state.db"), threading.Event()
    with dask_executor(address) as executor, ThreadPoolExecutor() as threads:
        dags = [replace(load_dags(tmp_path)[0], schedule=at(now() + timedelta(seconds=1)))]
        done = threads.submit(run_scheduler, dags, store=store, executor=executor, stop=stop, grace=0)
        try:
            meanwhile(eventually(lambda: lines(tmp_path / "o"))[0].split(), stop)
            eventually(lambda: next(store.runs()).finished)
        finally:
            stop.set()
        done.result()
    return [run.status for run in store.runs()], len(lines(tmp_path / "o"))


def test_a_run_succeeds(tmp_path, address):
    assert run_once(tmp_path, address, "echo ran >> o", lambda *_: None) == (["success"], 1)


def test_a_stop_reaches_the_worker(tmp_path, address):
    assert run_once(tmp_path, address, "echo $$ >> o; sleep 100", lambda _, stop: stop.set()) == (["cancelled"], 1)
    assert not is_alive(lines(tmp_path / "o")[0])


def test_a_lost_workers_run_is_not_run_again(tmp_path, address):
    def kill_worker_and_step(pids, _):
        os.kill(int(pids[0]), signal.SIGKILL)
        os.killpg(int(pids[1]), signal.SIGKILL)

    assert run_once(tmp_path, address, "echo $PPID $$ >> o; sleep 100", kill_worker_and_step) == (["interrupted"], 1)
