"""Runs of shell steps, under the real command."""

import json
import statistics
import subprocess
import tempfile
import time
from datetime import UTC, timedelta
from pathlib import Path

import psutil

from cronfp import Due, load_dags, now, run_dag
from tests.benchmarks.timing import best, heading, row, spell
from tests.support.processes import CRONFP, eventually, lines
from tests.support.site import stop

RUNS = 256


def scheduler(folder):
    argv = [
        *CRONFP,
        "run",
        folder,
        "--state",
        folder / "state.db",
        "--dialect",
        "seconds",
        "--tz",
        "UTC",
        "--grace",
        "0",
    ]
    return subprocess.Popen(
        ["sh", "-c", 'ulimit -n 1024; exec "$@"', "sh", *argv], stderr=subprocess.DEVNULL
    )


def many_at_once(folder):
    due = now(UTC).replace(microsecond=0) + timedelta(seconds=5)
    steps = json.dumps(["echo >> o; exec sleep 100"] * 4)
    for n in range(RUNS):
        (folder / f"d{n}.yaml").write_text(
            f"schedule: {due:%S %M %H} * * *\ntype: graph\nworking_dir: .\nsteps: {steps}"
        )
    process = scheduler(folder)
    try:
        eventually(lambda: len(lines(folder / "o")) == 4 * RUNS)
        row(
            f"{RUNS} runs of four parallel steps: all going after",
            spell(time.time() - due.timestamp()),
        )
        time.sleep(2)
        ours = [psutil.Process(process.pid)]
        ours += [child for child in ours[0].children(recursive=True) if child.name() != "sleep"]
        row(
            "Their memory (PSS), a run",
            f"{sum(each.memory_full_info().pss for each in ours) / RUNS / 1e6:.1f} MB",
        )
        began = sum(sum(each.cpu_times()[:2]) for each in ours)
        time.sleep(10)
        row(
            "CPU while they sleep",
            f"{(sum(sum(each.cpu_times()[:2]) for each in ours) - began) / 10:.1%}",
        )
    finally:
        stop(process)


def one_at_a_time(folder):
    (folder / "a.yaml").write_text(
        "schedule: '* * * * * *'\nworking_dir: .\nsteps: [date +%N >> o]"
    )
    process = scheduler(folder)
    try:
        eventually(lambda: len(lines(folder / "o")) >= 22)
    finally:
        stop(process)
    late = [int(nanoseconds) / 1e9 for nanoseconds in lines(folder / "o")[2:22]]
    row(
        "A lone shell step is late by: median, worst of 20",
        f"{spell(statistics.median(late))}, {spell(max(late))}",
    )


def heavy_output(folder):
    line = "2027-01-05 09:00:12 GET https://example.com/orders/1234 for ada@example.com took 12 ms"
    variables = ", ".join(f"TOKEN_{number}: secret-value-{number}" for number in range(5))
    step = f"yes '{line}' | head -c 200000000"
    (folder / "a.yaml").write_text(f"env: {{{variables}}}\nsteps: [{step}]")
    [dag] = load_dags(folder)
    seconds, _ = best(lambda: run_dag(Due(dag, now())), rounds=3)
    row("A step that prints 200 MB, with five secrets to mask", spell(seconds))


def main():
    heading("Work", "Result")
    for measure in (many_at_once, one_at_a_time, heavy_output):
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder))
