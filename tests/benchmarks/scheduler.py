"""The real scheduler on the real clock, with the store on."""

import logging
import socket
import statistics
import tempfile
import threading
import time
from contextlib import closing
from datetime import UTC, timedelta
from pathlib import Path

from apscheduler.schedulers.background import BackgroundScheduler

from cronfp import Store, at, cron_parse, now, run_scheduler
from tests.benchmarks.timing import heading, row, spell
from tests.support.processes import eventually

HERD = 10_000


def _soon():
    return now(UTC).replace(microsecond=0) + timedelta(seconds=4)


def herd_of_ours(folder, pause):
    starts = []
    due = _soon()
    store = Store(folder / f"herd{pause}.db")

    def action(_):
        starts.append(time.time())
        return pause and time.sleep(pause)

    run_scheduler(dict.fromkeys(map(str, range(HERD)), at(due)), action, store=store)
    assert sum(run.status == "success" for run in store.runs()) == len(starts)
    return len(starts), max(starts) - due.timestamp()


def herd_of_apscheduler(pause, **defaults):
    starts = []
    due = _soon()
    scheduler = BackgroundScheduler(job_defaults=defaults)

    def action():
        starts.append(time.time())
        return pause and time.sleep(pause)

    for _ in range(HERD):
        scheduler.add_job(action, "date", run_date=due)
    scheduler.start()
    while now(UTC) < due or scheduler.get_jobs():
        time.sleep(0.5)
    scheduler.shutdown()
    return len(starts), max(starts) - due.timestamp()


def lateness(folder):
    late = []
    dags = {"a": cron_parse("* * * * * *", dialect="seconds")}
    action = lambda due: late.append(time.time() - due.time.timestamp())  # noqa: E731
    run_scheduler(
        dags, action, store=Store(folder / "lone.db"), until=now() + timedelta(seconds=21)
    )
    return late[1:]  # the first is the second in which it started


def idle_cpu(folder, files, receiver):
    (dags := folder / f"idle{files}").mkdir()
    for n in range(files):
        (dags / f"d{n}.yaml").write_text("schedule: 0 0 0 29 2 *")
    stop = threading.Event()
    store = Store(folder / f"idle{files}.db")
    options = {"store": store, "stop": stop, "dialect": "seconds", "notify": [receiver]}
    thread = threading.Thread(target=run_scheduler, args=[dags], kwargs=options)
    thread.start()
    time.sleep(20)
    began = time.process_time()
    time.sleep(60)
    used = time.process_time() - began
    edited = time.monotonic()
    (dags / "d7.yaml").write_text("schedule: '* * * * * *'\nsteps: ['true']")
    eventually(lambda: list(store.runs("d7")))
    seen = time.monotonic() - edited
    stop.set()
    thread.join()
    return used / 60, seen


def main():
    logging.getLogger("apscheduler").setLevel(logging.ERROR)
    heading("Work", "cronfp, with its store", "APScheduler, in memory")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ours = herd_of_ours(folder, 0.01)
        theirs = herd_of_apscheduler(0.01)
        row(
            "10,000 due at once, 10 ms each: runs lost",
            f"{HERD - ours[0]:,}",
            f"{HERD - theirs[0]:,} (defaults)",
        )
        ours = herd_of_ours(folder, 0)
        theirs = herd_of_apscheduler(0, misfire_grace_time=None)
        assert ours[0] == theirs[0] == HERD
        row(
            "10,000 no-ops due at once: all started after",
            spell(ours[1]),
            f"{spell(theirs[1])} (no grace limit)",
        )
        late = lateness(folder)
        row(
            "A lone launch is late by: median, worst of 20",
            f"{spell(statistics.median(late))}, {spell(max(late))}",
            "",
        )
        # No alert comes, so nobody need answer.
        with closing(socket.create_server(("127.0.0.1", 0))) as receiver:
            idle, seen = idle_cpu(folder, 10_000, f"json://127.0.0.1:{receiver.getsockname()[1]}")
        row("Idle CPU, watching 10,000 files, with `--notify`", f"{idle:.2%}", "")
        row("From an edit among them to its first run, which is due each second", spell(seen), "")
