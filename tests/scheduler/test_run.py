import asyncio
import math
import os
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import UTC, timedelta
from multiprocessing import get_context
from operator import attrgetter

import pytest

from cronfp import (
    CronError,
    DagDefinition,
    Due,
    FakeClock,
    at,
    cron_parse,
    load_dags,
    now,
    run_dag,
    run_scheduler,
    simulate,
)
from tests.support.model import DAY, MINUTE
from tests.support.processes import eventually
from tests.support.scenes import play, records, start_file, t
from tests.support.stage import Stage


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
    minutes = {
        "skip": 12,
        "all": 13,
        "latest": 27,
        "once": 1,
        "window": 600,
        "again": 30,
        "late": 4,
    }
    durations = {name: n * MINUTE for name, n in minutes.items()}
    play(dags, store, "09:00", "14:00", durations, workers=3)
    play(dags, store, "15:35", "17:00", durations, workers=3)
    outages = [(t("14:00"), t("15:35"))]
    predicted = list(
        simulate(dags, t("09:00"), t("17:00"), durations=durations, outages=outages, workers=3)
    )
    assert list(store.runs()) == predicted
    assert {run.status for run in predicted} == {"success", "skipped", "cancelled", "missed"}


def test_a_restart_takes_the_minute_replays_the_window_and_records_the_rest(store):
    dags = [
        DagDefinition("a", "*/10 * * * *", catchup_window=25 * MINUTE),
        DagDefinition("b", "*/10 * * * *"),
    ]
    assert play(dags, store, "09:00:30", "09:05") == ["a 09:00", "b 09:00"]
    assert play(dags, store, "09:00:40", "09:05") == []
    play([*dags, replace(dags[0], name="new")], store, "10:00:30", "10:05")
    assert records(store.runs("a"))[1:] == [
        "09:10 missed x3",
        "09:40 success",
        "09:50 success",
        "10:00 success",
    ]
    assert records(store.runs("b"))[1:] == ["09:10 missed x5", "10:00 success"]
    assert records(store.runs("new")) == ["10:00 success"]


def test_six_hundred_missed_slots_are_one_record(store):
    play({"a": "* * * * *"}, store, "00:00", "00:01")
    play({"a": "* * * * *"}, store, "10:01", "10:03")
    assert records(store.runs()) == [
        "00:00 success",
        "00:01 missed x600",
        "10:01 success",
        "10:02 success",
    ]
    assert all(run.started in (None, run.scheduled) for run in store.runs())


def test_an_edit_made_while_down_applies_from_its_load(store):
    old = DagDefinition("a", "15 1 * * *", catchup_window=DAY)
    play([old], store, "00:00", "00:30")
    assert play([replace(old, schedule="15 2 * * *")], store, "10:00", "11:00") == []
    assert records(store.runs()) == ["01:15 missed"]


def test_a_combination_is_known_again_after_a_restart(store):
    for start, end in (("09:00", "09:30"), ("11:30", "11:45")):
        play(
            {"a": cron_parse("0 * * * *").except_on(["2027-05-01"]) - "0 12 * * *"},
            store,
            start,
            end,
        )
    assert records(store.runs()) == ["09:00 success", "10:00 missed x2"]


def test_edits_apply_from_their_load_and_a_broken_one_changes_nothing(tmp_path, store, caplog):
    def write(name, text):
        return lambda: (tmp_path / f"{name}.yaml").write_text(text)

    write("nightly", "schedule: 15 1 * * *\ncatchup_window: 24h")()
    write("a", "schedule: '*/10 * * * *'")()
    cues = [
        (t("10:00"), write("nightly", "schedule: 15 2 * * *\ncatchup_window: 24h")),
        # In the very second of a fire of both.
        (t("10:00"), write("a", "schedule: '*/20 * * * *'")),
        (t("10:05"), write("a", "schedule: ['unclosed")),
        (t("10:30:10"), write("b", "schedule: 30,45 * * * *")),
        (t("10:50"), (tmp_path / "a.yaml").unlink),
    ]
    assert play(tmp_path, store, "09:55", "11:05", cues=cues) == [
        "a 10:00",
        "a 10:20",
        "a 10:40",
        "b 10:45",
    ]
    assert caplog.text.count("its last good version stays in use") == 1


def test_suspension_is_followed_live(monkeypatch, tmp_path, store):
    monkeypatch.setenv("DAGU_HOME", str(tmp_path))
    (tmp_path / "dags").mkdir(), (tmp_path / "suspend").mkdir()
    (tmp_path / "dags/a.yaml").write_text("schedule: '*/10 * * * *'")
    flag = tmp_path / "suspend/a.suspend"
    play(
        tmp_path / "dags",
        store,
        "09:00",
        "09:25",
        cues=[(t("09:10"), flag.touch), (t("09:15"), flag.unlink)],
    )
    assert records(store.runs()) == ["09:00 success", "09:10 skipped", "09:20 success"]


def test_a_broken_edit_of_base_yaml_keeps_the_dags_running(monkeypatch, tmp_path, store, caplog):
    monkeypatch.setenv("DAGU_HOME", str(tmp_path))
    (tmp_path / "dags").mkdir()
    (tmp_path / "dags/a.yaml").write_text("schedule: 0 * * * *\nsteps: ['true']")
    stage = Stage(
        t("09:00"), cues=[(t("09:30"), lambda: (tmp_path / "base.yaml").write_text("env: ["))]
    )
    run_scheduler(tmp_path / "dags", clock=stage, store=store, until=t("10:30"), tz="UTC")
    assert records(store.runs()) == ["09:00 success", "10:00 success"]
    assert "base.yaml:" in caplog.text


def test_it_refuses_to_run_beside_dagus_scheduler(monkeypatch, tmp_path, store):
    monkeypatch.setenv("DAGU_HOME", str(tmp_path))
    (
        (lock := tmp_path / "data/scheduler/locks/.dagu_lock").mkdir(parents=True),
        (tmp_path / "dags").mkdir(),
    )
    with pytest.raises(CronError, match="dagu scheduler"):
        play(tmp_path / "dags", store, "09:00", "09:01")
    os.utime(lock, (0, 0))
    assert play(tmp_path / "dags", store, "09:00", "09:01") == []


def test_skip_if_successful_heeds_manual_runs_only(tmp_path, store):
    (tmp_path / "a.yaml").write_text(
        "schedule: 0 * * * *\nskip_if_successful: true\nsteps: ['true']"
    )
    [dag] = load_dags(tmp_path, tz="UTC")
    cues = [(t("10:30"), lambda: start_file(dag.path, store, FakeClock(t("10:30"))))]
    assert play([dag], store, "09:00", "12:30", cues=cues) == ["a 09:00", "a 10:00", "a 12:00"]


def test_pending_runs_are_adopted(store):
    dags = [DagDefinition(name, "0 9 * * *") for name in "abc"]
    stop = threading.Event()
    run_scheduler(
        dags, lambda due: stop.set(), clock=FakeClock(t("09:00")), store=store, stop=stop, workers=1
    )
    assert [run.status for run in store.runs()] == ["success", "pending", "pending"]
    assert play(dags[:2], store, "10:00", "10:01") == ["b 09:00"]
    assert [run.status for run in store.runs()] == ["success", "success", "skipped"]


def test_nothing_runs_while_the_store_is_locked(impatient_store, caplog):
    store = impatient_store
    with closing(store._file.connect()) as rival:
        cues = [
            (t("09:05"), lambda: rival.execute("BEGIN IMMEDIATE")),
            (t("09:10:01"), rival.rollback),
        ]
        assert play({"a": "*/10 * * * *"}, store, "09:00", "09:25", cues=cues) == [
            "a 09:00",
            "a 09:10",
            "a 09:20",
        ]
    assert list(store.runs())[1].started == t("09:10:01")
    assert "cannot write to the store" in caplog.text
    assert "can be written again" in caplog.text


def soon(seconds=0.2):
    return at(now(UTC) + timedelta(seconds=seconds))


def test_a_failing_or_hanging_action_delays_no_other_and_is_abandoned(store):
    stop = threading.Event()
    release = threading.Event()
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


@pytest.mark.parametrize("grace", [60, "1m", MINUTE, math.inf])
def test_the_grace_period_is_seconds_or_a_duration(store, grace):
    stop = threading.Event()
    run_scheduler(
        {"a": soon()},
        lambda due: (stop.set(), time.sleep(0.3)),
        store=store,
        stop=stop,
        grace=grace,
    )
    assert [run.status for run in store.runs()] == ["success"]


@pytest.mark.parametrize("grace", [-1, math.nan, "soon", None])
def test_any_other_grace_period_is_refused(grace):
    with pytest.raises(CronError, match="grace"):
        run_scheduler({"a": soon()}, str, grace=grace)


def test_a_full_pool_drops_nothing(store):
    threads = set()
    run_scheduler(
        dict.fromkeys(map(str, range(300)), soon()),
        lambda _: threads.add(threading.get_ident()),
        store=store,
        workers=4,
    )
    assert [run.status for run in store.runs()] == ["success"] * 300
    assert len(threads) <= 4


@pytest.mark.parametrize("with_store", [True, False])
def test_steps_on_another_process_can_be_stopped(tmp_path, store, with_store, caplog):
    caplog.set_level("INFO")
    (tmp_path / "a.yaml").write_text("working_dir: .\nsteps: [touch going; sleep 100]")
    dags = [replace(load_dags(tmp_path)[0], schedule=soon())]
    stop = threading.Event()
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

    run_scheduler(
        {"a": "0 * * * *"}, lambda due: None, clock=Mine(), until="2027-01-02", store=store
    )
    assert [run.status for run in store.runs()] == ["success"] * 24


@pytest.mark.parametrize("clock", [None, FakeClock(now(UTC))])
def test_a_coroutine_is_awaited(store, clock):
    ran = []

    async def action(due):
        await asyncio.sleep(0)
        ran.append(1 / len(due.dag.name[1:]))

    dags = dict.fromkeys(
        ["x", "ok"], at((clock.now() if clock else now(UTC)) + timedelta(seconds=0.2))
    )
    run_scheduler(dags, action, store=store, clock=clock)
    assert (ran, [run.status for run in store.runs()]) == ([1], ["success", "failed"])


def test_coroutines_share_one_loop_and_so_a_semaphore(store):
    gate = asyncio.Semaphore(1)

    async def action(due):
        async with gate:
            await asyncio.sleep(0.01)

    run_scheduler(dict.fromkeys("abcd", soon()), action, store=store, grace=1)
    assert [run.status for run in store.runs()] == ["success"] * 4


def test_a_coroutine_that_exits_stops_no_other(store):
    async def action(due):
        if due.dag.name == "a":
            sys.exit(3)

    run_scheduler(
        dict.fromkeys("ab", "@hourly"),
        action,
        clock=FakeClock(t("09:00")),
        until=t("09:01"),
        store=store,
    )
    assert [run.reason for run in store.runs()] == ["SystemExit: 3", None]


def test_coroutines_run_on_the_programs_own_loop_if_it_is_given():
    loops = []

    async def action(due):
        loops.append(asyncio.get_running_loop())

    async def main():
        loop = asyncio.get_running_loop()
        await asyncio.to_thread(run_scheduler, {"a": soon()}, action, loop=loop)
        return loop

    assert [asyncio.run(main())] == loops


def test_a_scheduler_that_would_block_its_own_loop_is_refused():
    async def main():
        run_scheduler({"a": soon()}, str, loop=asyncio.get_running_loop())

    with pytest.raises(CronError, match="to_thread"):
        asyncio.run(main())


def test_a_generator_is_no_action(store):
    run_scheduler(
        {"a": "@hourly"},
        lambda due: (yield),
        clock=FakeClock(t("09:00")),
        until=t("09:01"),
        store=store,
    )
    assert "generator" in next(store.runs()).reason


def test_a_coroutine_is_cancelled_at_its_timeout(store):
    run_scheduler(
        [DagDefinition("a", soon(), timeout="100ms")], lambda due: asyncio.sleep(1000), store=store
    )
    assert [(run.status, run.reason) for run in store.runs()] == [("failed", "it timed out")]


def test_run_dag_finds_the_named_dag_and_each_call_counts(tmp_path, store):
    for name in "ab":
        (tmp_path / f"{name}.yaml").write_text(f"steps: [{{name: {name}, run: echo {name}}}]")

    def both(due):
        for name in "ba":
            run_dag(Due(DagDefinition(name, None, tmp_path), due.time))

    run_scheduler(
        {"both": "@hourly"}, both, clock=FakeClock(t("09:00")), until=t("09:01"), store=store
    )
    [run] = store.runs()
    assert [step.name for step in store.steps(run)] == ["b", "a"]
    assert [file.read_text() for file in store.log_files(run)] == ["b\n", "a\n"]


def test_simulate_predicts_queues_timeouts_and_retries(store):
    hourly = DagDefinition("a", "0 9,10 * * *", queue="db")
    dags = [
        hourly,
        replace(hourly, name="b", timeout="7m", retries=2, retry_wait="1m", retry_backoff=2),
        replace(hourly, name="c", queue="pair", schedule="*/5 9 * * *", overlap_policy="allow"),
    ]
    durations = {"a": 20 * MINUTE, "b": 9 * MINUTE, "c": 12 * MINUTE}
    play(dags, store, "09:00", "12:00", durations, queues={"pair": 2})
    predicted = simulate(dags, t("09:00"), t("12:00"), durations=durations, queues={"pair": 2})
    assert sorted(store.runs(), key=attrgetter("id")) == sorted(predicted, key=attrgetter("id"))
    assert [f"{run.attempt} {run.status} {run.started:%M}" for run in store.runs("b")][:3] == [
        "1 failed 20",
        "2 failed 28",
        "3 failed 37",
    ]


def test_a_retry_survives_a_restart(store):
    dags = [DagDefinition("a", "0 9 * * *", retries=1, retry_wait="30m")]
    for start, end in (("09:00", "09:10"), ("09:20", "11:00")):
        run_scheduler(dags, lambda due: 1 / 0, clock=FakeClock(t(start)), until=t(end), store=store)
    assert [(run.trigger, run.attempt, run.started) for run in store.runs()] == [
        ("schedule", 1, t("09:00")),
        ("retry", 2, t("09:30")),
    ]
