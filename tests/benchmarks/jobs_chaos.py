"""Four workers on PostgreSQL under kills, freezes, database restarts, edits and a rolling deploy.

What the functions wrote down is then held against the records.
"""

import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from datetime import timedelta
from itertools import pairwise
from pathlib import Path

from toolz import groupby

from cronfp import DatabaseUnavailable, Jobs
from tests.benchmarks.jobs import ask
from tests.benchmarks.timing import heading, row
from tests.support.postgres import Postgres, find_programs
from tests.support.processes import eventually, lines

SECONDS = 90
POLICIES = ["skip", "all", "latest", "allow"]
EVENTS = ["kill", "kill", "freeze", "freeze", "deploy", "deploy", "edit", "edit", "restart"]
WORKER = """
import random, sys, time
from cronfp import Jobs, current_run

url, trail, release = sys.argv[1:]
jobs = Jobs(url, lease="2s")

def work(**_):
    with open(trail, "a") as file:
        print(current_run().id, file=file)
    time.sleep(random.choice([0, 0.1, 0.5, 1.3]))
    assert random.random() < 0.85

jobs.task(work)
for policy in ("skip", "all", "latest", "allow"):
    retries = int(release) % 2 + 1
    jobs.schedule("@every 1s", name=policy, overlap_policy=policy, retries=retries)(work)
jobs.run(grace="1s")
"""


class World:
    def __init__(self, server, trail):
        self.server = server
        self.trail = trail
        self.random = random.Random(0)
        self.release = 0
        self.jobs = Jobs(server.url)
        self.jobs.task(name="work")(lambda version: None)
        self.edit()
        self.workers = [self.start_worker() for _ in range(4)]

    def start_worker(self):
        argv = [sys.executable, "-c", WORKER, self.server.url, self.trail, str(self.release)]
        return subprocess.Popen(argv, stderr=subprocess.DEVNULL)

    def kill(self, number=signal.SIGKILL):
        worker = self.workers.pop(self.random.randrange(4))
        worker.send_signal(signal.SIGCONT)
        worker.send_signal(number)
        worker.wait()
        self.workers.append(self.start_worker())

    def deploy(self):
        self.release += 1
        self.kill(signal.SIGTERM)

    def freeze(self):
        worker = self.random.choice(self.workers)
        worker.send_signal(signal.SIGSTOP)
        threading.Timer(4, worker.send_signal, [signal.SIGCONT]).start()

    def restart(self):
        self.server.crash()
        self.server.start()

    def edit(self):
        kwargs = {"version": self.random.random()}
        with suppress(DatabaseUnavailable):
            self.jobs.add("edited", "work", "@every 1s", kwargs=kwargs, catchup_window="1m")

    def calm_down(self):
        """Give the schedules no more fires, and let all that is open come to its end."""
        time.sleep(5)  # for the frozen workers to wake

        def is_calm():
            ask(self.server.url, "UPDATE cronfp_jobs SET next_fire = NULL")  # a deploy may reset it
            return not any(run.status in ("pending", "running") for run in self.jobs.runs())

        eventually(is_calm)
        for worker in self.workers:
            worker.terminate()
            worker.wait()


def faults_of(runs, trail):
    by_job = groupby(lambda run: run.dag, runs)
    fires = [[run for run in of_job if run.attempt == 1] for of_job in by_job.values()]
    attempts = groupby(lambda run: (run.dag, run.scheduled), runs).values()
    pairs = [pair for of_fire in attempts for pair in pairwise(of_fire)]
    calls = Counter(trail)
    one_at_a_time = [
        sorted((run for run in by_job[name] if run.started), key=lambda run: run.started)
        for name in ("skip", "all", "latest", "edited")
    ]
    return {
        "In no record, or in two": sum(
            later.scheduled - earlier.last != timedelta(seconds=1)
            for of_job in fires
            for earlier, later in pairwise(of_job)
        ),
        "Lost with its worker": sum(of_fire[-1].status == "interrupted" for of_fire in attempts),
        "Run again with no failure or expired lease": sum(
            earlier.status not in ("failed", "interrupted") for earlier, _ in pairs
        ),
        "One attempt called twice": sum(times > 1 for times in calls.values()),
        "Called with no record": len(calls.keys() - {run.id for run in runs if run.started}),
        "Recorded as a success with no call": sum(
            run.status == "success" and run.id not in calls for run in runs
        ),
        "Leased beside another attempt, against its policy": sum(
            later.started < earlier.finished
            for of_job in one_at_a_time
            for earlier, later in pairwise(of_job)
        ),
    }


def main():
    if find_programs() is None:
        return
    with closing(Postgres(is_durable=True)) as server, tempfile.TemporaryDirectory() as folder:
        world = World(server, Path(folder, "trail"))
        done = Counter()
        end = time.monotonic() + SECONDS
        while time.monotonic() < end:
            time.sleep(world.random.uniform(0.5, 2))
            event = world.random.choice(EVENTS)
            getattr(world, event)()
            done[event] += 1
        world.calm_down()
        runs = world.jobs.runs()
        found = faults_of(runs, lines(world.trail))
    heading(f"{SECONDS} s of chaos", "Count")
    for label, counts in (("Events", done), ("Records", Counter(run.status for run in runs))):
        row(label, ", ".join(f"{total} {word}" for word, total in counts.most_common()))
    for label, total in found.items():
        row(label, total)
    assert not any(found.values())
