"""Two real schedulers under random kills, stops, deploys, edits, pauses, retries and backfills.

What the steps wrote down is then held against the records.
"""

import random
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import count, pairwise
from pathlib import Path
from typing import NamedTuple

from toolz import groupby

from cronfp import Store, now
from tests.benchmarks.timing import heading, row
from tests.support.processes import CRONFP, cronfp, eventually, lines

SECONDS = 120
POLICIES = {
    "skip": "",
    "all": "catchup_window: 1m",
    "latest": "queue: db",
    "allow": "catchup_window: 5s",
}
EVENTS = ["kill", "stop", "deploy", "edit", "edit", "edit", "typo", "pause", "retry", "backfill"]
DAG = """
schedule: '* * * * * *'
overlap_policy: {name}
{extra}
env: {{LENGTH: {length}}}
retry_policy: {{limit: 1, interval_sec: 1}}
handler_on: {{failure: {{run: 'echo handled {note}'}}}}
steps:
  - run: echo charged {note}
  - run: |
      echo began {note}
      sleep $LENGTH
      if [ $(od -An -N1 -tu1 /dev/urandom) -lt 50 ]; then echo failed {note}; exit 1; fi
      echo succeeded {note}
"""


class World:
    def __init__(self, root):
        self.root = root
        self.state = root / "state.db"
        self.current = root / "current"
        self.random = random.Random(0)
        self.releases = count()
        self.commands = []
        self.paused = None
        (root / "first").mkdir()
        self.current.symlink_to("first")
        for name in POLICIES:
            self.edit(name)
        self.schedulers = [self.start_scheduler(), self.start_scheduler()]

    def spawn(self, *args):
        argv = [*CRONFP, *args, "--state", self.state]
        return subprocess.Popen(argv, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def start_scheduler(self):
        on_stop = self.random.choice(["wait", "leave"])
        return self.spawn(
            "run", self.current, "--dialect", "seconds", "--on-stop", on_stop, "--grace", "1"
        )

    def any_dag(self):
        return self.random.choice(list(POLICIES))

    def edit(self, name=None):
        name = name or self.any_dag()
        note = f"$DAG_NAME $DAG_RUN_ID $(date +%s.%N) $CRONFP_SCHEDULED >> {self.root}/trail"
        length = self.random.choice([0, 0.1, 0.3, 1.3])
        (self.current / f"{name}.yaml").write_text(
            DAG.format(name=name, extra=POLICIES[name], note=note, length=length)
        )

    def typo(self):
        (self.current / f"{self.any_dag()}.yaml").write_text("shedule: [")

    def deploy(self):
        release = self.root / f"release{next(self.releases)}"
        shutil.copytree(self.current, release)
        (self.root / "next").symlink_to(release)
        (self.root / "next").replace(self.current)

    def kill(self, number=signal.SIGKILL):
        which = self.random.randrange(2)
        self.schedulers[which].send_signal(number)
        self.schedulers[which].wait()
        self.schedulers[which] = self.start_scheduler()

    def stop(self):
        self.kill(signal.SIGTERM)

    def pause(self):
        """Pause a DAG, or resume the one that is paused."""
        name = self.paused or self.any_dag()
        cronfp("resume" if self.paused else "pause", name, "--state", self.state)
        self.paused = None if self.paused else name

    def retry(self):
        self.commands.append(self.spawn("retry", self.any_dag()))

    def backfill(self):
        start = now(UTC) - timedelta(seconds=self.random.randrange(4, 20))
        end = start + timedelta(seconds=4)
        self.commands.append(
            self.spawn(
                "backfill", self.any_dag(), "--from", start.isoformat(), "--to", end.isoformat()
            )
        )

    def calm_down(self):
        """Let all that is open come to its end, under a scheduler that takes no more fires."""
        for name in POLICIES:
            self.edit(name)
            file = self.current / f"{name}.yaml"
            file.write_text(file.read_text().replace("* * * * * *", "0 0 0 29 2 *"))
        store = Store(self.state)
        for command in self.commands:
            command.wait(300)
        time.sleep(5)  # for the edits to apply, and for the last fire before them
        eventually(lambda: not any(run.status in ("pending", "running") for run in store.runs()))
        for scheduler in self.schedulers:
            scheduler.terminate()
            scheduler.wait()


class Note(NamedTuple):
    """A line that a step wrote."""

    word: str
    dag: str
    id: str
    time: str
    fire: str


def faults_of_launches(runs, trail):
    began = [note for note in trail if note.word == "began"]
    ends = {note.id: note.word for note in trail if note.word in ("succeeded", "failed")}
    starts = Counter(note.id for note in began)
    fires = groupby(lambda run: run.dag, [run for run in runs if run.trigger == "schedule"])
    whole_runs = [
        note
        for note in trail
        if note.id in ends and note.word not in ("handled", "charged") and note.dag != "allow"
    ]
    said = {"succeeded": "success", "failed": "failed"}
    return {
        "Launched twice": sum(times > 1 for times in starts.values()),
        "Launched early": sum(
            float(note.time) < datetime.fromisoformat(note.fire).timestamp() for note in began
        ),
        "Launched with no record of a start": len(
            starts.keys() - {run.id for run in runs if run.started}
        ),
        "Recorded as a success without finishing": sum(
            run.status == "success" and ends.get(run.id) != "succeeded" for run in runs
        ),
        "Finished, but recorded otherwise": sum(
            run.status not in (said[ends[run.id]], "cancelled") for run in runs if run.id in ends
        ),
        "In no record, or in two": sum(
            (later.scheduled - earlier.last).total_seconds() != 1
            for of_dag in fires.values()
            for earlier, later in pairwise(of_dag)
        ),
        "Overlapped against its policy": sum(
            earlier.word == later.word == "began"
            for of_dag in groupby(lambda note: note.dag, whole_runs).values()
            for earlier, later in pairwise(of_dag)
        ),
    }


def faults_of_attempts(runs, trail):
    attempts_by_fire = groupby(
        lambda run: (run.dag, run.scheduled), [run for run in runs if run.started]
    )
    in_order = [
        sorted(attempts, key=lambda run: run.started) for attempts in attempts_by_fire.values()
    ]
    pairs = [pair for attempts in in_order for pair in pairwise(attempts)]
    handled = Counter(note.id for note in trail if note.word == "handled")
    charges = Counter((note.dag, note.fire) for note in trail if note.word == "charged")
    noted = {note.id for note in trail}
    last_failures = [attempts[-1] for attempts in in_order if attempts[-1].status == "failed"]
    return {
        "Begun after its fire had succeeded": sum(
            earlier.status == "success" for earlier, _ in pairs
        ),
        "A step run again after it succeeded": sum(times > 1 for times in charges.values()),
        "Claimed, and left unstarted": sum(
            run.status == "interrupted" and run.id not in noted for run in runs
        ),
        "Begun beside another attempt": sum(
            later.started < earlier.finished for earlier, later in pairs if earlier.finished
        ),
        "Failure handler run twice": sum(times > 1 for times in handled.values()),
        "Final failure with no handler run": sum(run.id not in handled for run in last_failures),
    }


def main():
    with tempfile.TemporaryDirectory() as name:
        world = World(Path(name))
        done = Counter()
        end = time.monotonic() + SECONDS
        while time.monotonic() < end:
            time.sleep(world.random.uniform(0, 1.2))
            event = world.random.choice(EVENTS)
            getattr(world, event)()
            done[event] += 1
        world.calm_down()
        runs = list(Store(world.state).runs())
        trail = [Note(*line.split()) for line in lines(world.root / "trail")]
    found = faults_of_launches(runs, trail) | faults_of_attempts(runs, trail)
    statuses = Counter(run.status for run in runs for _ in range(run.count))
    triggers = Counter(run.trigger for run in runs if run.started)
    heading(f"{SECONDS} s of chaos", "Count")
    for label, counts in (
        ("Events", done),
        ("Runs", triggers),
        ("Fires and further attempts", statuses),
    ):
        row(label, ", ".join(f"{total} {word}" for word, total in counts.most_common()))
    for label, total in found.items():
        row(label, total)
    assert not any(found.values())
