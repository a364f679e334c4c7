"""The accounting law: every fire ends in exactly one record, and none is launched twice or early.

Whatever people ask for meanwhile, a fire has at most one attempt open, and none begins once it has
succeeded.
"""

import queue
import shutil
import sqlite3
import tempfile
import threading
from collections import Counter
from concurrent.futures import Executor, Future
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from toolz import groupby

from cronfp import CronError, FakeClock, Store, run_scheduler
from cronfp.core.records import next_attempt
from cronfp.scheduler.control.operations import plan_backfill, request_backfill, request_retry
from tests.support.model import MINUTE, utc
from tests.support.scenes import requester_for

NAMES = st.sampled_from("ab")
PERIODS = st.sampled_from([5, 10, 30])
EXTRAS = st.tuples(
    st.sampled_from(["skip", "all", "latest", "allow"]),
    st.sampled_from(["", "25m"]),
    st.sampled_from(["", "db"]),
)
TEMPLATE = """
schedule: '*/{} * * * *'
overlap_policy: {}
catchup_window: '{}'
queue: '{}'
retry_policy: {{limit: 1, interval_sec: 120}}
"""


class Lockstep(FakeClock, Executor):
    """A real scheduler on a thread, which only moves between a `poke` and its next sleep."""

    def __init__(self, world):
        self.world = world
        self.stop = threading.Event()
        self.asleep = queue.Queue()
        self.awake = queue.Queue()
        self.running = []
        self.thread = threading.Thread(target=self.serve, daemon=True)
        self.thread.start()
        assert self.asleep.get(timeout=60) is None

    def serve(self):
        options = {
            "clock": self,
            "executor": self,
            "stop": self.stop,
            "workers": 2,
            "grace": 0,
            "tz": "UTC",
        }
        try:
            run_scheduler(self.world.folder, self.world.launch, store=self.world.store, **options)
        except BaseException as error:
            self.asleep.put(error)

    def now(self):
        return self.world.now

    def sleep_until(self, when, wake=None):
        self.asleep.put(None)
        self.awake.get()

    def submit(self, task, *args):
        self.running.append((future := Future(), task(*args), self.world.launched[-1].dag))
        return future

    def poke(self):
        self.awake.put(None)
        assert self.asleep.get(timeout=60) is None

    def end(self):
        self.stop.set()
        self.awake.put(None)
        self.thread.join()
        assert self.asleep.empty()


@dataclass
class Account:
    """What the model knows of one DAG: the period in force, how far it has got, and since when its
    file is gone.
    """

    period: int
    reached: datetime
    absent_since: datetime | None = None


class Accounting(RuleBasedStateMachine):
    """The model is the set of fires that the clock has passed under the schedule then in force."""

    @initialize(a=PERIODS, b=PERIODS, extras=EXTRAS)
    def begin(self, a, b, extras):
        self.root = Path(tempfile.mkdtemp())
        self.serial = count(1)
        self.folder = self.root / "current"
        self.store = Store(self.root / "0.db")
        (self.root / "0").mkdir(), self.folder.symlink_to("0")
        self.now = self.reached = utc("2027-01-01T00:01:30")
        # A file's period is None while it is broken.
        self.files = {}
        self.leader_store = {}
        self.marks = set()
        self.owed = set()
        self.withdrawn = set()
        self.statuses = {}
        self.launched = []
        self.scheduler = None
        self.store_is_away = False
        self.paused = set()
        self.asked = set()  # the fires that somebody has retried or backfilled
        self.may_lack_a_retry = set()
        self.edit("a", a, extras)
        self.edit("b", b, extras)
        self.start()

    def launch(self, due):
        fire = due.dag.name, due.time
        # It may have waited since a wrong clock.
        assert due.time <= self.now or fire in self.owed | self.asked
        assert due.dag.name not in self.paused or fire in self.asked
        assert "success" not in [
            run.status for run in self.store.runs(due.dag.name) if run.scheduled == due.time
        ]
        self.launched.append(due)
        if self.scheduler:
            others = [dag for future, _, dag in self.scheduler.running if not future.done()]
        else:
            others = []
        assert due.dag.overlap_policy == "allow" or due.dag.name not in [dag.name for dag in others]
        assert not (due.dag.queue and any(dag.queue for dag in others))

    # The model

    def owe(self, name, account, until):
        first = account.reached.replace(second=0) + MINUTE
        times = (first + n * MINUTE for n in range((until - first) // MINUTE + 1))
        self.owed |= {(name, time) for time in times if time.minute % account.period == 0}
        self.withdrawn -= {fire for fire in self.withdrawn if fire[0] == name and fire[1] <= until}
        account.reached = max(account.reached, until)

    def follow_the_clock(self):
        if self.now < self.reached:
            ahead = {
                fire for fire in self.owed if fire[1] > self.now and self.statuses[fire] == "missed"
            }
            self.withdrawn = {fire for fire in self.withdrawn if fire[1] > self.reached} | ahead
            self.owed -= ahead
            self.marks.add(self.reached)
            self.move_accounts(min, self.now)
        elif passed := {mark for mark in self.marks if mark <= self.now}:
            back = {fire for fire in self.withdrawn if self.reached < fire[1] <= max(passed)}
            self.owed = self.owed | back
            self.withdrawn = self.withdrawn - back
            self.marks = self.marks - passed
            self.move_accounts(max, max(passed))
        self.reached = self.now

    def move_accounts(self, pick, to):
        for account in self.leader_store.values():
            account.reached = pick(account.reached, to)
            if account.absent_since:
                account.absent_since += to - self.reached

    def take_a_turn(self, is_starting=False):
        self.follow_the_clock()
        just_before = self.now.replace(second=0) - MINUTE / 2
        for name, account in list(self.leader_store.items()):
            if name not in self.files:
                account.absent_since = self.now if is_starting else account.absent_since or self.now
                if self.now - account.absent_since >= 5 * MINUTE:
                    del self.leader_store[name]
                continue
            was_down = is_starting or account.absent_since
            account.absent_since = None
            # The current minute is the new schedule's.
            self.owe(name, account, just_before if was_down else self.now)
            account.period = self.files[name] or account.period
            self.owe(name, account, self.now)
            if was_down:
                self.may_take_this_minute(name)
        for name, period in self.files.items():
            if period and name not in self.leader_store:
                self.leader_store[name] = Account(period, self.now)
                if is_starting:
                    self.may_take_this_minute(name)

    def may_take_this_minute(self, name):
        """A schedule that is new at a start has the current minute, unless that is accounted for
        already.
        """
        minute = self.now.replace(second=0)
        if minute.minute % self.leader_store[name].period == 0:
            fires = [run.scheduled for run in self.store.runs(name) if run.trigger == "schedule"]
            self.owed |= {(name, fire) for fire in fires if fire == minute}

    def iteration(self):
        if self.scheduler:
            self.scheduler.poke()
            if not self.store_is_away:
                self.take_a_turn()

    # The world

    @precondition(lambda self: not self.scheduler)
    @rule()
    def start(self):
        self.scheduler = Lockstep(self)
        self.take_a_turn(is_starting=True)

    @rule(minutes=st.sampled_from([1, 4, 5, 10, 45, 300]))
    def time_passes(self, minutes):
        self.now += minutes * MINUTE
        self.iteration()

    @precondition(
        lambda self: (
            self.scheduler
            and not self.store_is_away
            and self.files.keys() == self.leader_store.keys()
        )
    )
    @rule(minutes=st.sampled_from([1, 2, 20, 240, 3000]))
    def clock_steps_back(self, minutes):
        self.now -= minutes * MINUTE
        self.iteration()

    @precondition(lambda self: self.scheduler and self.scheduler.running)
    @rule(fails=st.booleans())
    def a_run_finishes(self, fails):
        future, outcome, _ = self.scheduler.running.pop()
        if not future.cancelled():
            future.set_result(outcome._replace(status="failed") if fails else outcome)
        self.iteration()

    def can_steer(self):
        return self.scheduler and not self.store_is_away and "b" in self.leader_store

    def requester(self):
        return requester_for(self.store, "b", FakeClock(self.now))

    @precondition(can_steer)
    @rule()
    def pause_or_resume(self):
        self.paused ^= {"b"}
        with self.store._file.requests() as requests:
            requests.set_paused(requests.find_dag("b"), "b" in self.paused, self.now)
        self.iteration()

    @precondition(can_steer)
    @rule()
    def stop(self):
        with self.store._file.requests() as requests:
            runs = requests.open_runs(requests.find_dag("b"))
            requests.stop(runs, "it was stopped")
        self.may_lack_a_retry |= {(run.dag, run.scheduled) for run in runs}
        self.iteration()
        self.iteration()  # in which the ends of the cancelled runs are recorded
        assert [run for run in self.store.runs("b") if run in runs] == []

    @precondition(can_steer)
    @rule()
    def retry(self):
        with self.requester() as requester, suppress(CronError):  # there may be nothing to retry
            self.note_asked([request_retry(requester)])
        self.iteration()

    @precondition(can_steer)
    @rule(minutes=st.sampled_from([10, 35]))
    def backfill(self, minutes):
        with self.requester() as requester:
            fires = plan_backfill(requester, self.now - minutes * MINUTE, self.now, "UTC").fires
            self.note_asked(request_backfill(requester, fires))
        self.iteration()

    def note_asked(self, runs):
        self.asked |= {(run.dag, run.scheduled) for run in runs}

    @rule(name=NAMES, period=PERIODS, extras=EXTRAS)
    def edit(self, name, period, extras):
        (self.folder / f"{name}.yaml").write_text(TEMPLATE.format(period, *extras))
        self.files[name] = period
        self.iteration()

    @precondition(lambda self: not self.store_is_away)
    @rule(name=NAMES)
    def break_a_file(self, name):
        (self.folder / f"{name}.yaml").write_text("schedule: [")
        self.files[name] = None
        self.iteration()

    @precondition(lambda self: "a" in self.files and not self.marks and not self.store_is_away)
    @rule(new_name=st.sampled_from([None, "c"]))
    def remove_or_rename(self, new_name):
        (self.folder / "a.yaml").replace(self.folder / (f"{new_name}.yaml" if new_name else "gone"))
        period = self.files.pop("a")
        self.files |= {new_name: period} if new_name else {}
        self.iteration()

    @rule()
    def swap_the_link(self):
        shutil.copytree(self.folder, release := self.root / str(next(self.serial)))
        (self.root / "next").symlink_to(release)
        (self.root / "next").replace(self.folder)
        self.iteration()

    @precondition(lambda self: self.scheduler and not self.store_is_away)
    @rule()
    def store_goes(self):
        self.store.path.rename(self.root / "away"), self.store.path.mkdir()
        self.store_is_away = True
        self.iteration()

    @precondition(lambda self: self.store_is_away)
    @rule()
    def store_comes_back(self):
        self.store.path.rmdir(), (self.root / "away").rename(self.store.path)
        self.store_is_away = False
        self.scheduler.poke()
        self.take_a_turn(is_starting=True)

    @precondition(lambda self: self.scheduler and not self.store_is_away)
    @rule(crash=st.booleans())
    def goes_down(self, crash):
        # Continue from a copy of the store as it is now, which is all that `kill -9` would leave.
        if crash:
            copy = self.root / f"{next(self.serial)}.db"
            with self.store._file.reading() as source, closing(sqlite3.connect(copy)) as target:
                source.backup(target)
            self.store = Store(copy)
        self.scheduler.end()
        self.scheduler = None

    @precondition(lambda self: not self.store_is_away)
    @invariant()
    def every_fire_is_in_exactly_one_record(self):
        runs = list(self.store.runs())
        found = []
        for run in (run for run in runs if run.trigger == "schedule"):
            fires = [
                (name, time)
                for name, time in self.owed
                if name == run.dag and run.scheduled <= time <= run.last
            ]
            assert len(fires) == run.count, run
            found += [(fire, run.status) for fire in fires]
        assert Counter(fire for fire, _ in found) == Counter(self.owed)
        self.statuses = dict(found)
        launches = [(due.dag.name, due.time) for due in self.launched]
        assert sorted(launches) == sorted((run.dag, run.scheduled) for run in runs if run.started)

    @precondition(lambda self: not self.store_is_away)
    @invariant()
    def a_fire_has_one_attempt_at_a_time_and_a_failure_gets_its_retry(self):
        for fire, runs in groupby(lambda run: (run.dag, run.scheduled), self.store.runs()).items():
            statuses = Counter(run.status for run in runs)
            assert statuses["pending"] + statuses["running"] + statuses["success"] <= 1
            failed = {
                next_attempt(run).id for run in runs if run.status == "failed" and run.attempt == 1
            }
            retried = {run.id for run in runs if run.trigger == "retry"}
            if fire not in self.asked:
                assert retried <= failed
            if fire[0] in self.paused and not failed <= retried:
                self.may_lack_a_retry.add(fire)
            # The others may have been removed.
            if fire[0] == "b" and fire not in self.may_lack_a_retry:
                assert failed <= retried

    def teardown(self):
        if getattr(self, "scheduler", None):
            self.scheduler.end()
        shutil.rmtree(getattr(self, "root", ""), ignore_errors=True)


TestAccounting = Accounting.TestCase
TestAccounting.settings = settings(max_examples=settings().max_examples, stateful_step_count=40)
