import os
import sqlite3
import threading
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import UTC, timedelta
from multiprocessing import get_context
from pathlib import Path

import pytest

from cronfp import CronError, DagDefinition, FakeClock, Store, at, cron_parse, load_dags, now, run_scheduler, simulate
from cronfp.infra.scheduler.control import start_dag
from tests.support.model import DAY, MINUTE, utc
from tests.support.processes import eventually
from tests.support.stage import Stage


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "state" / "state.db")


def play(dags, store, start, end, durations=None, cues=(), **options):
    stage = Stage(t(start), durations, cues)
    run_scheduler(dags, stage.action, clock=stage, executor=stage, store=store, until=t(end), tz="UTC", **options)
    return [f"{name} {time:%H:%M}" for name, time in stage.launched]


def t(text):
    return utc(text if "-" in text else f"2027-01-01T{text}")


def records(runs):
    return [f"{run.scheduled:%H:%M} {run.status}" + f" x{run.count}" * (run.count > 1) for run in runs]


def test_simulate_predicts_the_scheduler(store):
    every_ten = DagDefinition("skip", "*/10 9-10 * * *")
    dags = [
        every_ten,
        replace(every_ten, name="all", overlap_policy="all", catchup_window=25 * MINUTE),
        replace(every_ten, name="latest", overlap_policy="latest"),
        replace(every_ten, name="off", suspended=True),
        DagDefinition("once", at(t("09:25"))),
        DagDefinition("window", "0 9 * * *", stop_schedule="45 9 * * *"),
        DagDefinition("again", "5 9 * * *", restart_schedule="15 9 * * *", restart_wait=MINUTE),
        DagDefinition("late", "*/15 15 * * *", catchup_window=25 * MINUTE),
    ]
    minutes = {"skip": 12, "all": 13, "latest": 27, "once": 1, "window": 600, "again": 30, "late": 4}
    durations = {name: n * MINUTE for name, n in minutes.items()}
    play(dags, store, "09:00", "14:00", durations, workers=3)
    play(dags, store, "15:35", "17:00", durations, workers=3)
    outages = [(t("14:00"), t("15:35"))]
    predicted = list(simulate(dags, t("09:00"), t("17:00"), durations=durations, outages=outages, workers=3))
    assert list(store.runs()) == predicted
    assert {run.status for run in predicted} == {"success", "skipped", "cancelled", "missed"}


def test_a_restart_takes_the_minute_replays_the_window_and_records_the_rest(store):
    dags = [DagDefinition("a", "*/10 * * * *", catchup_window=25 * MINUTE), DagDefinition("b", "*/10 * * * *")]
    assert play(dags, store, "09:00:30", "09:05") == ["a 09:00", "b 09:00"]
    assert play(dags, store, "09:00:40", "09:05") == []
    play([*dags, replace(dags[0], name="new")], store, "10:00:30", "10:05")
    assert records(store.runs("a"))[1:] == ["09:10 missed x3", "09:40 success", "09:50 success", "10:00 success"]
    assert records(store.runs("b"))[1:] == ["09:10 missed x5", "10:00 success"]
    assert records(store.runs("new")) == ["10:00 success"]


def test_six_hundred_missed_slots_are_one_record(store):
    play({"a": "* * * * *"}, store, "00:00", "00:01")
    play({"a": "* * * * *"}, store, "10:01", "10:03")
    assert records(store.runs()) == ["00:00 success", "00:01 missed x600", "10:01 success", "10:02 success"]
    assert all(run.started in (None, run.scheduled) for run in store.runs())


def test_an_edit_made_while_down_applies_from_its_load(store):
    old = DagDefinition("a", "15 1 * * *", catchup_window=DAY)
    play([old], store, "00:00", "00:30")
    assert play([replace(old, schedule="15 2 * * *")], store, "10:00", "11:00") == []
    assert records(store.runs()) == ["01:15 missed"]


def test_a_combination_is_known_again_after_a_restart(store):
    for start, end in (("09:00", "09:30"), ("11:30", "11:45")):
        play({"a": cron_parse("0 * * * *").except_on(["2027-05-01"]) - "0 12 * * *"}, store, start, end)
    assert records(store.runs()) == ["09:00 success", "10:00 missed x2"]


def test_reloading(tmp_path, store, caplog):
    def write(name, text):
        return lambda: (tmp_path / f"{name}.yaml").write_text(text)

    write("nightly", "schedule: 15 1 * * *\ncatchup_window: 24h")()
    write("a", "schedule: '*/10 * * * *'")()
    cues = [
        (t("10:00"), write("nightly", "schedule: 15 2 * * *\ncatchup_window: 24h")),
        (t("10:00"), write("a", "schedule: '*/20 * * * *'")),  # in the very second of a fire of both
        (t("10:05"), write("a", "schedule: ['unclosed")),
        (t("10:30:10"), write("b", "schedule: 30,45 * * * *")),
        (t("10:50"), (tmp_path / "a.yaml").unlink),
    ]
    assert play(tmp_path, store, "09:55", "11:05", cues=cues) == ["a 10:00", "a 10:20", "a 10:40", "b 10:45"]
    assert caplog.text.count("its last good version goes on") == 1


def test_suspension_is_followed_live(monkeypatch, tmp_path, store):
    monkeypatch.setenv("DAGU_HOME", str(tmp_path))
    (tmp_path / "dags").mkdir(), (tmp_path / "suspend").mkdir()
    (tmp_path / "dags/a.yaml").write_text("schedule: '*/10 * * * *'")
    flag = tmp_path / "suspend/a.suspend"
    play(tmp_path / "dags", store, "09:00", "09:25", cues=[(t("09:10"), flag.touch), (t("09:15"), flag.unlink)])
    assert records(store.runs()) == ["09:00 success", "09:10 skipped", "09:20 success"]


def test_a_broken_edit_of_base_yaml_keeps_the_dags_running(monkeypatch, tmp_path, store, caplog):
    monkeypatch.setenv("DAGU_HOME", str(tmp_path))
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags/a.yaml").write_text("schedule: 0 * * * *\nsteps: ['true']")
    stage = Stage(t("09:00"), cues=[(t("09:30"), lambda: (tmp_path / "base.yaml").write_text("env: ["))])
    run_scheduler(tmp_path / "dags", clock=stage, store=store, until=t("10:30"), tz="UTC")
    assert records(store.runs()) == ["09:00 success", "10:00 success"] and "base.yaml:" in caplog.text


def test_it_refuses_to_run_beside_dagus_scheduler(monkeypatch, tmp_path, store):
    monkeypatch.setenv("DAGU_HOME", str(tmp_path))
    (lock := tmp_path / "data/scheduler/locks/.dagu_lock").mkdir(parents=True), (tmp_path / "dags").mkdir()
    with pytest.raises(CronError, match="dagu scheduler"):
        play(tmp_path / "dags", store, "09:00", "09:01")
    os.utime(lock, (0, 0))
    assert play(tmp_path / "dags", store, "09:00", "09:01") == []


def test_skip_if_successful_heeds_manual_runs_only(tmp_path, store):
    (tmp_path / "a.yaml").write_text("schedule: 0 * * * *\nskip_if_successful: true\nsteps: ['true']")
    [dag] = load_dags(tmp_path, tz="UTC")
    cues = [(t("10:30"), lambda: start_dag(dag, store, FakeClock(t("10:30")), threading.Event()))]
    assert play([dag], store, "09:00", "12:30", cues=cues) == ["a 09:00", "a 10:00", "a 12:00"]


def test_pending_runs_are_adopted(store):
    dags, stop = [DagDefinition(name, "0 9 * * *") for name in "abc"], threading.Event()
    run_scheduler(dags, lambda due: stop.set(), clock=FakeClock(t("09:00")), store=store, stop=stop, workers=1)
    assert [run.status for run in store.runs()] == ["success", "pending", "pending"]
    assert play(dags[:2], store, "10:00", "10:01") == ["b 09:00"]
    assert [run.status for run in store.runs()] == ["success", "success", "skipped"]


def test_a_clock_that_was_a_year_ahead_silences_nothing(store):
    dags = {"a": "0 * * * *"}
    play(dags, store, "09:00", "09:30")
    play(dags, store, "2028-01-01T09:00", "2028-01-01T09:30")
    assert play(dags, store, "11:30", "12:30") == ["a 12:00"]
    assert play(dags, store, "2028-01-01T08:00", "2028-01-01T10:30") == ["a 08:00", "a 10:00"]


def test_a_run_queued_under_a_wrong_clock_does_not_hide_later_downtime(store):
    dags, stop = {"a": "0 * * * *", "b": "0 * * * *"}, threading.Event()
    run_scheduler(dags, lambda due: stop.set(), clock=FakeClock(t("20:00")), store=store, stop=stop, workers=1)
    assert play(dags, store, "08:30", "08:40") == ["b 20:00"]
    play(dags, store, "10:30", "10:40")
    assert records(store.runs("b")) == ["09:00 missed x2", "20:00 success"]


def test_pruning_keeps_the_claims_and_removes_the_logs(tmp_path, store):
    (tmp_path / "a.yaml").write_text("schedule: 0 9 * * *\nhist_retention_days: 2\nsteps: [echo hi]")
    dags = load_dags(tmp_path, tz="UTC")
    run_scheduler(dags, clock=FakeClock(t("00:00")), store=store, until="2027-01-06T10:00")
    assert [run.scheduled.day for run in store.runs()] == [5, 6]
    assert {path.parent.name for path in store.logs.glob("*/*.out")} == {run.id for run in store.runs()}
    assert play(dags, store, "00:00", "2027-01-07T10:00") == ["a 09:00"]


def test_nothing_runs_while_the_store_is_locked(store, caplog):
    with closing(store.connect()) as rival:
        cues = [(t("09:05"), lambda: rival.execute("BEGIN IMMEDIATE")), (t("09:10:01"), rival.rollback)]
        assert play({"a": "*/10 * * * *"}, store, "09:00", "09:25", cues=cues) == ["a 09:00", "a 09:10", "a 09:20"]
    assert list(store.runs())[1].started == t("09:10:01")
    assert "cannot write to the store" in caplog.text and "can be written again" in caplog.text


def test_the_state_file(tmp_path, store):
    assert (store.path.stat().st_mode & 0o777, store.path.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert Store().path.is_relative_to(Path.home())
    for script, says in (
        ("PRAGMA user_version = 2", "newer"),
        ("PRAGMA user_version = 1; PRAGMA application_id = 7", "not cronfp's"),
    ):
        with closing(sqlite3.connect(store.path)) as db:
            db.executescript(script)
        before = store.path.read_bytes()
        with pytest.raises(CronError, match=says):
            Store(store.path)
        assert store.path.read_bytes() == before
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(CronError, match="not a regular file"):
        Store(tmp_path / "pipe")
    (tmp_path / "notes").write_text("not a database " * 20)
    with pytest.raises(CronError, match="notes: cannot use"):
        Store(tmp_path / "notes")


def test_a_version_1_file_opens_whole(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as db:
        db.executescript((Path(__file__).parents[1] / "store" / "state-v1.sql").read_text())
    old = Store(tmp_path / "old.db")
    assert records(old.runs()) == ["09:00 success", "10:00 missed x2", "12:00 success"]
    assert [step.status for step in old.steps(next(old.runs()))] == ["success"]
    assert play({"a": cron_parse("0 * * * *", tz="UTC")}, old, "12:00:30", "13:30") == ["a 13:00"]


def soon(seconds=0.2):
    return at(now(UTC) + timedelta(seconds=seconds))


def test_a_failing_or_hanging_action_delays_no_other_and_is_abandoned(store):
    stop, release = threading.Event(), threading.Event()
    actions = {"fails": lambda: 1 / 0, "hangs": release.wait, "last": stop.set}
    dags = {"fails": soon(), "hangs": soon(), "last": soon(0.4)}
    run_scheduler(dags, lambda due: actions[due.dag.name](), store=store, stop=stop, grace=0.5)
    release.set()
    assert {run.dag: run.status for run in store.runs()} == {
        "fails": "failed",
        "hangs": "interrupted",
        "last": "success",
    }
    assert "ZeroDivisionError" in next(store.runs("fails")).reason


def test_a_full_pool_drops_nothing(store):
    threads = set()
    run_scheduler(
        dict.fromkeys(map(str, range(300)), soon()),
        lambda _: threads.add(threading.get_ident()),
        store=store,
        workers=4,
    )
    assert [run.status for run in store.runs()] == ["success"] * 300 and len(threads) <= 4


@pytest.mark.parametrize("with_store", [True, False])
def test_steps_on_another_process_can_be_stopped(tmp_path, store, with_store, caplog):
    caplog.set_level("INFO")
    (tmp_path / "a.yaml").write_text("working_dir: .\nsteps: [touch going; sleep 100]")
    dags, stop = [replace(load_dags(tmp_path)[0], schedule=soon())], threading.Event()
    threading.Thread(target=lambda: eventually((tmp_path / "going").exists) and stop.set()).start()
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        run_scheduler(dags, store=store if with_store else None, executor=pool, stop=stop, grace=0)
    assert "a: cancelled" in caplog.text


def test_a_users_own_clock_behaves_as_the_fake_one(store):
    class Mine:
        time = t("00:00")

        def now(self):
            return self.time

        def sleep_until(self, when, wake=None):
            self.time = max(self.time, when)

    run_scheduler({"a": "0 * * * *"}, lambda due: None, clock=Mine(), until="2027-01-02", store=store)
    assert [run.status for run in store.runs()] == ["success"] * 24
