"""Two real schedulers under random kills, stops, deploys and edits. What the steps did is held against the records."""

import random
import shutil
import signal
import subprocess
import tempfile
import time
from collections import Counter
from datetime import datetime
from itertools import count, pairwise
from pathlib import Path

from cronfp import Store
from tests.benchmarks.timing import heading, row
from tests.support.processes import CRONFP, eventually, lines

SECONDS = 120
POLICIES = {"skip": "", "all": "catchup_window: 1m", "latest": "queue: db", "allow": "catchup_window: 5s"}


class World:
    def __init__(self, root):
        self.root, self.current, self.random, self.releases = root, root / "current", random.Random(0), count()
        (root / "first").mkdir(), self.current.symlink_to("first")
        for name in POLICIES:
            self.edit(name)
        self.schedulers = [self.spawn(), self.spawn()]

    def spawn(self):
        options = [
            "--state",
            self.root / "state.db",
            "--on-stop",
            self.random.choice(["wait", "leave"]),
            "--grace",
            "1",
        ]
        return subprocess.Popen(
            [*CRONFP, "run", self.current, "--dialect", "seconds", *options], stderr=subprocess.DEVNULL
        )

    def edit(self, name=None):
        name = name or self.random.choice(list(POLICIES))
        note = f"$DAG_RUN_ID $(date +%s.%N) $CRONFP_SCHEDULED >> {self.root}/trail"
        command = f"echo began {note}; sleep {self.random.choice([0, 0.3, 0.8, 1.3])}; echo ended {note}"
        text = f"schedule: '* * * * * *'\noverlap_policy: {name}\n{POLICIES[name]}\nsteps: ['{command}']"
        (self.current / f"{name}.yaml").write_text(text)

    def typo(self):
        (self.current / f"{self.random.choice(list(POLICIES))}.yaml").write_text("shedule: [")

    def deploy(self):
        shutil.copytree(self.current, release := self.root / f"release{next(self.releases)}")
        (self.root / "next").symlink_to(release)
        (self.root / "next").replace(self.current)

    def kill(self, number=signal.SIGKILL):
        self.schedulers[which := self.random.randrange(2)].send_signal(number)
        self.schedulers[which].wait()
        self.schedulers[which] = self.spawn()

    def stop(self):
        self.kill(signal.SIGTERM)

    def calm_down(self):
        for name in POLICIES:
            self.edit(name)
        time.sleep(4)
        for scheduler in self.schedulers:
            scheduler.terminate(), scheduler.wait()


def faults(runs, trail):
    began, ended = ([line for line in trail if line[0] == word] for word in ("began", "ended"))
    starts, finished = Counter(line[1] for line in began), {line[1] for line in ended}
    by_dag = [[run for run in runs if run.dag == name] for name in POLICIES]
    alone = [[run.id for run in some] for some in by_dag if some[0].dag != "allow"]
    words = [[line[0] for line in trail if line[1] in finished.intersection(ids)] for ids in map(set, alone)]
    return {
        "Launched twice": sum(times > 1 for times in starts.values()),
        "Launched early": sum(float(at) < datetime.fromisoformat(due).timestamp() for _, _, at, due in began),
        "Launched with no record of a start": len(starts.keys() - {run.id for run in runs if run.started}),
        "Recorded as a success without finishing": sum(
            run.status == "success" and run.id not in finished for run in runs
        ),
        "Finished, but recorded otherwise": sum(
            run.status not in ("success", "cancelled") for run in runs if run.id in finished
        ),
        "In no record, or in two": sum(
            (b.scheduled - a.last).total_seconds() != 1 for some in by_dag for a, b in pairwise(some)
        ),
        "Overlapped against its policy": sum(a == b for some in words for a, b in pairwise(some)),
    }


def main():
    with tempfile.TemporaryDirectory() as name:
        world, done, end = World(Path(name)), Counter(), time.monotonic() + SECONDS
        while time.monotonic() < end:
            time.sleep(world.random.uniform(0, 1.2))
            event = world.random.choice(["kill", "stop", "deploy", "edit", "edit", "edit", "typo"])
            getattr(world, event)()
            done[event] += 1
        world.calm_down()
        store = Store(world.root / "state.db")
        eventually(lambda: not any(run.status == "running" for run in store.runs()))
        runs = list(store.runs())
        found = faults(runs, [line.split() for line in lines(world.root / "trail")])
    statuses = Counter(run.status for run in runs for _ in range(run.count))
    heading(f"{SECONDS} s of chaos", "Count")
    for label, counts in (("Events", done), ("Fires", statuses)):
        row(label, ", ".join(f"{total} {word}" for word, total in counts.most_common()))
    for label, total in found.items():
        row(label, total)
    assert not any(found.values())
