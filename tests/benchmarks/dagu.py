"""`cronfp run` beside `dagu scheduler`, each by itself on a folder like the other's."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import psutil

from tests.benchmarks.timing import heading, row, spell
from tests.support.dagu import QUIET
from tests.support.processes import CRONFP, eventually, lines
from tests.support.site import stop

DUE_AT_ONCE = 100
TIME_TO_START = 30
LEAD = 5  # seconds before a fire, when no scheduler has begun to get ready for it


class Result(NamedTuple):
    lone: float
    first: float
    last: float
    burst_cpu: float
    quiet_cpu: float
    memory: int


def write_folder(dags, files, lone_at):
    """One DAG is due at `lone_at`, and a hundred a minute later. The rest are never due."""
    times = [lone_at, *[lone_at + 60] * DUE_AT_ONCE]
    dags.mkdir()
    for number in range(files):
        if number < len(times):
            schedule = f"{datetime.fromtimestamp(times[number], UTC):%M %H} * * *"
        else:
            schedule = "0 0 29 2 *"
        step = f"date +%s.%N >> {dags.parent / 'trail'}"
        (dags / f"d{number}.yaml").write_text(f"schedule: {schedule}\nsteps:\n  - run: {step}\n")


def sleep_until(when):
    time.sleep(max(0, when - time.time()))


def busy_seconds():
    times = psutil.cpu_times()
    return times.user + times.nice + times.system


def memory_of(process):
    total = 0
    for each in (process, *process.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += each.memory_full_info().pss
    return total


def measure(command, files):
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        lone_at = (time.time() + TIME_TO_START) // 60 * 60 + 60
        write_folder(home / "dags", files, lone_at)
        env = {
            **os.environ,
            **QUIET,
            "HOME": name,
            "XDG_STATE_HOME": name,
            "DAGU_HOME": name,
            "DAGU_TZ": "UTC",
        }
        scheduler = subprocess.Popen(
            command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        try:
            return watch(psutil.Process(scheduler.pid), home / "trail", lone_at)
        finally:
            stop(scheduler)


def watch(scheduler, trail, lone_at):
    burst_at = lone_at + 60
    sleep_until(lone_at - LEAD)
    before = sum(scheduler.cpu_times()[:2])
    sleep_until(burst_at - LEAD)
    quiet_cpu = (sum(scheduler.cpu_times()[:2]) - before) / 60
    memory = memory_of(scheduler)

    before = busy_seconds()
    sleep_until(burst_at + 20)
    eventually(lambda: len(lines(trail)) == 1 + DUE_AT_ONCE)
    lone, *burst = sorted(map(float, lines(trail)))
    return Result(
        lone - lone_at,
        burst[0] - burst_at,
        burst[-1] - burst_at,
        busy_seconds() - before,
        quiet_cpu,
        memory,
    )


def main():
    if not shutil.which("dagu"):
        print("\nThere is no dagu on PATH to measure against.")
        return
    heading(
        "Scheduler",
        "Files",
        "A lone run",
        "First of 100",
        "Last of 100",
        "Their CPU",
        "CPU, a quiet minute",
        "Memory",
    )
    leaderships = []
    for files in (1000, 10_000):
        ours = measure([*CRONFP, "run"], files)
        theirs = measure(["dagu", "scheduler"], files)
        for name, result in (("cronfp", ours), ("Dagu", theirs)):
            *times, quiet_cpu, memory = result
            row(
                name, f"{files:,}", *map(spell, times), f"{quiet_cpu:.2%}", f"{memory / 1e6:.0f} MB"
            )
        leaderships += [theirs.last / ours.last / 10, theirs.lone / ours.lone / 3]
    assert min(leaderships) >= 1, (
        "the last run must start ten times sooner than Dagu's, and a lone one three times"
    )
