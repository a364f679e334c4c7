"""`Jobs` on a PostgreSQL server that syncs each commit, beside Procrastinate and APScheduler."""

import asyncio
import multiprocessing
import statistics
import threading
import time
import tracemalloc
from contextlib import closing
from datetime import UTC, timedelta

import procrastinate
import sqlalchemy

from cronfp import FakeClock, Jobs, at, current_run, now
from tests.benchmarks.shared import DUE, WORKERS, their_burst
from tests.benchmarks.timing import best, heading, row, spell
from tests.support.postgres import Postgres, find_programs

SPAWN = multiprocessing.get_context("spawn")


def nothing():
    pass


def jobs_in(url, table, **options):
    jobs = Jobs(url, table=table, **options)
    jobs.task(nothing)
    return jobs


def ask(url, statement):
    with sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool).begin() as db:
        result = db.exec_driver_sql(statement)
        return result.scalar() if result.returns_rows else None


def timed_workers(work, url, *arguments):
    """The seconds from when all the workers have connected until the last has ended."""
    barrier = SPAWN.Barrier(WORKERS + 1)
    for _ in range(WORKERS):
        SPAWN.Process(target=work, args=(url, barrier, *arguments)).start()
    barrier.wait()
    began = time.perf_counter()
    barrier.wait()
    return time.perf_counter() - began


def our_worker(url, barrier, table):
    jobs = jobs_in(url, table)
    jobs.get("job0")
    barrier.wait()
    is_left = f"SELECT 1 FROM {table} WHERE next_fire < {time.time_ns() // 1000} UNION ALL "
    is_left += f"SELECT 1 FROM {table}_runs WHERE available_at IS NOT NULL LIMIT 1"
    with jobs.running():
        while ask(url, is_left):
            time.sleep(0.1)
        barrier.wait()


def our_burst(url, table, schedule):
    jobs = jobs_in(url, table, clock=FakeClock(now(UTC) - timedelta(days=1)))
    with sqlalchemy.create_engine(url).begin() as db:
        for number in range(DUE):
            jobs.add(f"job{number}", nothing, schedule, connection=db)
    seconds = timed_workers(our_worker, url, table)
    assert len({run.dag for run in jobs.runs(status="success")}) == len(jobs.runs()) == DUE
    return seconds


def their_app(url):
    address = url.replace("+psycopg", "")
    app = procrastinate.App(connector=procrastinate.PsycopgConnector(conninfo=address))

    @app.task(name="nothing")
    async def nothing():
        pass

    return app, nothing


def their_worker(url, barrier):
    async def work():
        app, _ = their_app(url)
        async with app.open_async():
            barrier.wait()
            await app.run_worker_async(wait=False, concurrency=10)
        barrier.wait()

    asyncio.run(work())


def procrastinates_burst(url):
    app, task = their_app(url)
    with app.open():
        app.schema_manager.apply_schema()
        task.batch_defer(*[{}] * DUE)
    seconds = timed_workers(their_worker, url)
    assert ask(url, "SELECT count(*) FROM procrastinate_jobs WHERE status = 'succeeded'") == DUE
    return seconds


def bursts(url):
    heading(f"{DUE:,} no-op jobs due at once", "All done after", "Rate, relative to Procrastinate")
    theirs = procrastinates_burst(url)
    an_hour_ago = now(UTC) - timedelta(hours=1)
    for label, table, schedule in [
        ("Four workers, daily jobs", "daily", f"CRON_TZ=UTC {an_hour_ago:%M %H} * * *"),
        ("Four workers, one-off jobs", "once", at(an_hour_ago)),
    ]:
        seconds = our_burst(url, table, schedule)
        row(label, spell(seconds), f"{theirs / seconds:.1f}")
    row("Four Procrastinate workers, at the same concurrency of 10", spell(theirs), "1.0")
    seconds = their_burst(url)
    row(
        "One APScheduler, which leases and records nothing",
        spell(seconds),
        f"{theirs / seconds:.1f}",
    )


def lateness(url):
    jobs = Jobs(url, table="lone")
    late = []
    enough = threading.Event()

    @jobs.schedule("@every 1s")
    def tick():
        late.append(time.time() - current_run().scheduled.timestamp())
        if len(late) == 21:
            enough.set()

    jobs.run(stop=enough)
    heading("A lone job", "Median", "Worst of 20")
    row("Starts late by", spell(statistics.median(late[1:])), spell(max(late[1:])))


def fill(url, table, size):
    """Copies of one job that is not due for months, and of one recent run."""
    jobs = jobs_in(url, table)
    jobs.add("job", nothing, "0 0 29 2 *")
    jobs.run_now("job")
    jobs.run(until=now(UTC))
    for each in jobs.metadata.tables.values():
        columns = ", ".join(column.name for column in each.c if column.name not in ("id", "name"))
        copies = f"SELECT name || n, {columns} FROM {each.name}, generate_series(2, {size}) n"
        ask(url, f"INSERT INTO {each.name} (name, {columns}) {copies}; ANALYZE {each.name}")


def scale(url, size, idle_seconds=10):
    def start():
        jobs = jobs_in(url, table)
        jobs.run_now("job")
        jobs.run(until=now(UTC) + timedelta(milliseconds=1))

    table = f"idle{size}"
    fill(url, table, size)
    seconds, _ = best(start)
    tracemalloc.start()
    start()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    with jobs_in(url, table).running():
        time.sleep(1)
        began = time.process_time()
        time.sleep(idle_seconds)
        idle = (time.process_time() - began) / idle_seconds
    row(f"{size:,}", spell(seconds), f"{peak / 1000:,.0f} KB", spell(idle))


def main():
    if find_programs() is None:
        print("\nJobs is not measured: PostgreSQL's server is not installed.")
        return
    with closing(Postgres(is_durable=True)) as server:
        bursts(server.url)
        lateness(server.url)
        heading(
            "Stored jobs, and old runs", "A worker's start", "Its memory", "Its CPU, an idle second"
        )
        for size in (1000, 1_000_000):
            scale(server.url, size)
