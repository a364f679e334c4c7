"""Real processes on the real clock: killed, skewed, and left without their database."""

import json
import subprocess
import sys
import time
from collections import Counter
from datetime import UTC, timedelta
from itertools import count
from pathlib import Path

import pytest

from cronfp import DagDefinition, interval, now
from tests.support.processes import eventually, lines

ROOT = Path(__file__).parents[3]
SKEWS = [0, 1.5, -1.5]


class Workers:
    def __init__(self, database, folder, until):
        self.arguments = database.url, database.table
        self.until = until
        self.logs = (folder / f"worker{number}.log" for number in count())
        self.started = []
        self.killed = 0

    def start(self, skew):
        log = next(self.logs)
        arguments = [*self.arguments, skew, self.until.isoformat(), log]
        command = [sys.executable, "-m", "tests.support.worker", *map(str, arguments)]
        self.started.append((subprocess.Popen(command, cwd=ROOT), log))

    def kill(self, number):
        self.started[number][0].kill()
        self.killed += 1

    def notes(self):
        return [json.loads(line) for _, log in self.started for line in lines(log)]

    def wait_for_more(self):
        seen = len(self.notes())
        eventually(lambda: len(self.notes()) >= seen + 10)


@pytest.fixture
def workers(database, tmp_path):
    workers = Workers(database, tmp_path, until=now(UTC) + timedelta(hours=1))
    yield workers
    for process, _ in workers.started:
        process.kill()
        process.wait()


def test_each_fire_comes_once_through_kills_restarts_changes_and_skew(database, workers, request):
    first = now(UTC).replace(microsecond=0) + timedelta(seconds=2)
    each_second = interval("1s", since=first)
    steady = [f"steady{number}" for number in range(10)]
    jobs = database.jobs()
    for name in [*steady, "doomed"]:
        jobs[name] = DagDefinition(name, each_second, catchup_window="1h")
    for skew in SKEWS:
        workers.start(skew)

    for number, skew in enumerate(SKEWS):
        workers.wait_for_more()
        workers.kill(number)
        workers.start(skew)
        edited = DagDefinition("steady0", each_second, catchup_window="1h", retries=number + 1)
        jobs["steady0"] = edited
    del jobs["doomed"]
    removed = time.time()
    if database.url.startswith("postgresql"):
        postgres = request.getfixturevalue("postgres")
        postgres.crash()
        postgres.start()
    last = int(time.time()) + 2

    def have_all_passed_the_last():
        return {name for name, at, *_ in workers.notes() if at > last + 1} >= set(steady)

    eventually(have_all_passed_the_last)
    notes = workers.notes()
    fires = Counter((name, at) for name, at, *_ in notes)
    wanted = {(name, at) for name in steady for at in range(int(first.timestamp()), last + 1)}
    assert [fire for fire, times in fires.items() if times > 1] == []
    assert len(wanted - set(fires)) <= workers.killed
    assert [note for note in notes if note[3]] == []  # none is missed, with such a window
    assert [at for _, at, _, _, seen in notes if seen < at] == []
    assert [at for name, at in fires if name == "doomed" and at > removed + max(SKEWS)] == []
