"""`SharedDags` on a PostgreSQL server that syncs each commit, beside APScheduler's own store."""

import multiprocessing
import threading
import time
import tracemalloc
from contextlib import closing
from datetime import UTC, timedelta
from functools import partial

import sqlalchemy
from apscheduler.executors.debug import DebugExecutor
from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.cron import CronTrigger

from cronfp import FakeClock, SharedDags, dag_ticker, now
from tests.benchmarks.timing import best, heading, row, spell
from tests.support.postgres import Postgres, find_programs

DUE = 10_000
WORKERS = 4
YEARLY = "0 0 1 1 *"
RAN = []
ALL_HAVE_RUN = threading.Event()


def take_all(url, start, results):
    jobs = SharedDags(url, "burst")
    len(jobs)  # it has connected before the start, as APScheduler has
    start.wait()
    ticker = dag_ticker(jobs, FakeClock("2028-01-01T00:00Z"), until="2028-01-01T00:01")
    results.put([dag.name for dag, _ in ticker])


def our_burst(url):
    jobs = SharedDags(url, "burst", clock=FakeClock("2027-06-01T00:00Z"))
    jobs.update({f"job{number}": YEARLY for number in range(DUE)})
    spawn = multiprocessing.get_context("spawn")
    start = spawn.Barrier(WORKERS + 1)
    results = spawn.Queue()
    for _ in range(WORKERS):
        spawn.Process(target=take_all, args=(url, start, results)).start()
    start.wait()
    began = time.perf_counter()
    shares = [results.get() for _ in range(WORKERS)]
    seconds = time.perf_counter() - began
    assert sorted(name for share in shares for name in share) == sorted(jobs)
    return seconds, sorted(map(len, shares))


def note_a_run():
    RAN.append(1)
    if len(RAN) == DUE:
        ALL_HAVE_RUN.set()


def their_burst(url):
    scheduler = BackgroundScheduler(
        jobstores={"default": SQLAlchemyJobStore(url)},
        executors={"default": DebugExecutor()},
        job_defaults={"misfire_grace_time": None},
        timezone=UTC,
    )
    scheduler.start(paused=True)
    trigger = CronTrigger.from_crontab(YEARLY, UTC)
    for _ in range(DUE):
        scheduler.add_job(note_a_run, trigger, next_run_time=now(UTC))
    began = time.perf_counter()
    scheduler.resume()
    ALL_HAVE_RUN.wait()
    seconds = time.perf_counter() - began
    scheduler.shutdown()
    return seconds


def fill(url, table, size):
    """Copies of one job that is not due for years."""
    SharedDags(url, table, clock=FakeClock("2100-06-01T00:00Z"))["job"] = YEARLY
    columns = "format_version, revision, schedule, settings, given, progress, next_fire"
    with sqlalchemy.create_engine(url).begin() as db:
        db.exec_driver_sql(
            f"INSERT INTO {table} (name, {columns}) "
            f"SELECT name || n, {columns} FROM {table}, generate_series(2, {size}) n"
        )
        db.exec_driver_sql(f"ANALYZE {table}")


def start(url, table):
    ticker = dag_ticker(SharedDags(url, table), FakeClock("2027-01-01T00:00Z"), until="2027-01-02")
    assert list(ticker) == []


def idle_second(url, table, seconds=10):
    jobs = SharedDags(url, table)
    start_of_the_wait = time.process_time()
    list(dag_ticker(jobs, until=now(UTC) + timedelta(seconds=seconds)))
    return (time.process_time() - start_of_the_wait) / seconds


def scale(url, size):
    table = f"idle{size}"
    fill(url, table, size)
    seconds, _ = best(partial(start, url, table))
    tracemalloc.start()
    start(url, table)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    row(f"{size:,}", spell(seconds), f"{peak / 1000:,.0f} KB", spell(idle_second(url, table)))


def main():
    if find_programs() is None:
        print("\nSharedDags is not measured: PostgreSQL's server is not installed.")
        return
    with closing(Postgres(is_durable=True)) as server:
        heading(f"{DUE:,} jobs due at once", "All taken after")
        seconds, shares = our_burst(server.url)
        row(f"Four workers, which took {shares[0]:,} to {shares[-1]:,} each", spell(seconds))
        row("One APScheduler, with its SQLAlchemy store", spell(their_burst(server.url)))
        heading("Stored jobs", "A ticker's start", "Its memory", "Its CPU, an idle second")
        for size in (1000, 1_000_000):
            scale(server.url, size)
