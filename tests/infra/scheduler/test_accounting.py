"""The accounting law: every fire ends in exactly one record, and none is launched twice."""

import queue
import shutil
import sqlite3
import tempfile
import threading
from collections import Counter
from concurrent.futures import Executor, Future
from datetime import timedelta
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from cronfp import FakeClock, Store, run_scheduler
from tests.support.model import MINUTE, utc

NAMES = st.sampled_from("ab")
PERIODS = st.sampled_from([5, 10, 30])
EXTRAS = st.tuples(st.sampled_from(["skip", "all", "latest"]), st.sampled_from(["", "25m"]))


class Lockstep(FakeClock, Executor):
    """A real scheduler on a thread, which only moves between a `poke` and its next sleep."""

    def __init__(self, machine):
        self.machine, self.stop = machine, threading.Event()
        self.asleep, self.awake, self.running, self.crashed = queue.Queue(), queue.Queue(), [], False
        self.thread = threading.Thread(target=self.serve, daemon=True)
        self.thread.start()
        assert self.asleep.get(timeout=60) is None

    def serve(self):
        options = {"clock": self, "executor": self, "stop": self.stop, "workers": 1, "grace": 0, "tz": "UTC"}
        try:
            run_scheduler(self.machine.folder, self.machine.launched.append, store=self.machine.store, **options)
        except BaseException as error:
            self.asleep.put(error)

    def now(self):
        return self.machine.now

    def sleep_until(self, when, wake=None):
        self.asleep.put(None)
        self.awake.get()

    def submit(self, task, *args):
        self.running.append((future := Future(), task(*args)))
        return future

    def poke(self):
        for _ in range(2):  # a removed file takes two looks
            self.awake.put(None)
            assert self.asleep.get(timeout=60) is None

    def end(self):
        self.stop.set()
        self.awake.put(None)
        self.thread.join()
        assert self.asleep.empty()


class Accounting(RuleBasedStateMachine):
    """The model is the set of fires that the clock has passed under the schedule then in force."""

    @initialize(a=PERIODS, b=PERIODS, extras=EXTRAS)
    def begin(self, a, b, extras):
        self.root = Path(tempfile.mkdtemp())
        self.folder, self.store = self.root / "dags", Store(self.root / "0.db")
        self.folder.mkdir()
        self.now = self.reached = utc("2027-01-01T00:01:30")
        self.written, self.in_force, self.launched, self.scheduler = {}, {}, [], None
        self.owed, self.accounted = set(), {}
        self.edit("a", a, extras)
        self.edit("b", b, extras)
        self.start()

    def catch_up(self):
        """What a live scheduler's turn does to the model."""
        if self.reached - self.now > timedelta(hours=3):
            self.correct()
        first = self.reached.replace(second=0) + MINUTE
        for time in (first + n * MINUTE for n in range((self.now - first) // MINUTE + 1)):
            self.owed |= {(name, time) for name, period in self.in_force.items() if time.minute % period == 0}
        self.reached, self.in_force = max(self.reached, self.now), dict(self.written)

    def correct(self):
        """Missed fires that now lie in the future are owed no more."""
        self.owed = {fire for fire in self.owed if fire[1] <= self.now or self.accounted[fire] != "missed"}
        self.reached = self.now

    def turn(self):
        if self.scheduler:
            self.scheduler.poke()
            self.catch_up()

    @precondition(lambda self: not self.scheduler and self.now >= self.reached)
    @rule()
    def start(self):
        edited = {name: period for name, period in self.written.items() if self.in_force.get(name) != period}
        minute = self.now.replace(second=0)
        if self.reached < minute:  # the current minute belongs to the schedule that is loaded now
            self.now, real = minute - MINUTE / 2, self.now
            self.catch_up()
            self.now = real
        elif not self.in_force:
            self.in_force = edited
        self.scheduler = Lockstep(self)
        self.turn()

    @rule(minutes=st.sampled_from([1, 4, 5, 10, 45, 300]))
    def time_passes(self, minutes):
        self.now += minutes * MINUTE
        self.turn()

    @precondition(lambda self: self.scheduler and self.reached - self.now < timedelta(hours=1))
    @rule(minutes=st.sampled_from([2, 20, 240]))
    def clock_steps_back(self, minutes):
        self.now -= minutes * MINUTE
        self.turn()

    @precondition(lambda self: self.scheduler and self.scheduler.running)
    @rule()
    def a_run_finishes(self):
        future, outcome = self.scheduler.running.pop()
        future.set_result(outcome)
        self.turn()

    @rule(name=NAMES, period=PERIODS, extras=EXTRAS)
    def edit(self, name, period, extras):
        text = "schedule: '*/{} * * * *'\noverlap_policy: {}\ncatchup_window: '{}'".format(period, *extras)
        (new := self.folder / "new").write_text(text)
        new.rename(self.folder / f"{name}.yaml")
        self.written[name] = period
        self.turn()

    @precondition(lambda self: self.scheduler)
    @rule(crash=st.booleans())
    def goes_down(self, crash):
        if crash:  # go on from a copy of the store as it is now, which is all that `kill -9` would leave
            copy = self.root / f"{int(self.store.path.stem) + 1}.db"
            source, target = self.store.connect(), sqlite3.connect(copy)
            source.backup(target)
            source.close(), target.close()
            self.store = Store(copy)
        self.scheduler.end()
        self.scheduler = None

    @invariant()
    def every_fire_is_in_exactly_one_record(self):
        runs, found = list(self.store.runs()), []
        singles = {(run.dag, run.scheduled) for run in runs if run.status != "missed"}
        for run in runs:
            fires = [(name, time) for name, time in self.owed if name == run.dag and run.scheduled <= time <= run.last]
            fires = [fire for fire in fires if run.status != "missed" or fire not in singles]
            assert len(fires) == run.count, run
            found += [(fire, run.status) for fire in fires]
        assert Counter(fire for fire, _ in found) == Counter(self.owed)
        self.accounted = dict(found)
        launches = [(due.dag.name, due.time) for due in self.launched]
        assert sorted(launches) == sorted((run.dag, run.scheduled) for run in runs if run.started)

    def teardown(self):
        if getattr(self, "scheduler", None):
            self.scheduler.end()
        shutil.rmtree(getattr(self, "root", ""), ignore_errors=True)


TestAccounting = Accounting.TestCase
TestAccounting.settings = settings(max_examples=settings().max_examples // 2, stateful_step_count=30)
