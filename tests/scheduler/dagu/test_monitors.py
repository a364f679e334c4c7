"""What the scheduler makes of Dagu's files. `tests/dagu` holds the same against the real thing."""

import json
import os
import shutil
from functools import partial

import pytest

from cronfp import CronError, Store, load_dags
from tests.support.dagu import (
    hold_lock,
    lock_folder,
    write_heartbeat,
    write_records,
    write_run,
    write_state,
)
from tests.support.model import MINUTE
from tests.support.processes import eventually
from tests.support.scenes import play, records, t

EVERY_TEN = "schedule: '*/10 * * * *'\n"
NEVER = "0001-01-01T00:00:00Z"


@pytest.fixture
def dags(dagu_home):
    (dagu_home / "dags" / "a.yaml").write_text(EVERY_TEN)
    return dagu_home / "dags"


def dagu_stopped_at(home, time, **marks):
    write_state(home, t(time).isoformat(), {"a": {"lastScheduledTime": NEVER, **marks}})


def test_what_dagu_has_fired_is_not_fired_again(dags, dagu_home, store):
    dagu_stopped_at(dagu_home, "09:00")
    assert play(dags, store, "09:00:16", "09:11") == ["a 09:10"]


@pytest.mark.parametrize(
    ("window", "want"),
    [("", ["09:10 missed x2"]), ("catchup_window: 1h", ["09:10 success", "09:20 success"])],
)
def test_what_has_come_since_is_downtime(dags, dagu_home, store, window, want):
    (dags / "a.yaml").write_text(EVERY_TEN + window)
    dagu_stopped_at(dagu_home, "09:05")
    play(dags, store, "09:25", "09:26")
    assert records(store.runs()) == want


def test_a_one_off_that_was_pending_in_dagu_is_processed_and_nothing_else(dags, dagu_home, store):
    (dags / "a.yaml").write_text(
        "schedule: ['*/10 * * * *', at: '2027-01-01T08:55:00Z']\ncatchup_window: 1h"
    )
    dagu_stopped_at(
        dagu_home,
        "09:05",
        oneOffs={"x": {"scheduledTime": "2027-01-01T08:55:00Z", "status": "pending"}},
    )
    assert play(dags, store, "09:06", "09:07") == ["a 08:55"]


def test_dagus_past_only_counts_while_it_was_the_later_to_schedule(dags, dagu_home, store):
    (dags / "a.yaml").write_text(f"{EVERY_TEN}catchup_window: 1d")
    dagu_stopped_at(dagu_home, "09:05")
    assert play(dags, store, "09:06", "09:15") == ["a 09:10"]
    assert play(dags, store, "09:25", "09:26") == ["a 09:20"]
    dagu_stopped_at(dagu_home, "11:05")
    assert play(dags, store, "11:15", "11:16") == ["a 11:10"]


def test_a_lost_state_file_does_not_send_us_back_to_where_dagu_stopped(dags, dagu_home, store):
    (dags / "a.yaml").write_text(f"{EVERY_TEN}catchup_window: 1d")
    dagu_stopped_at(dagu_home, "09:05")
    play(dags, store, "09:06", "09:25")
    store.path.unlink()
    assert play(dags, Store(store.path), "09:26", "09:27") == []


def test_the_ticks_of_our_own_queue_worker_count_for_nothing(dags, dagu_home, store):
    play(dags, store, "09:00", "09:05")
    write_state(dagu_home, t("09:20").isoformat(), {})
    play(dags, store, "09:25", "09:26")
    assert records(store.runs()) == ["09:00 success", "09:10 missed x2"]


def test_a_tick_of_a_wrong_clock_holds_back_no_later_fire(dags, dagu_home, store):
    dagu_stopped_at(dagu_home, "2030-01-01T00:00")
    assert play(dags, store, "09:05", "09:11") == ["a 09:10"]


@pytest.mark.parametrize("as_given", [str, load_dags])
def test_it_refuses_to_start_beside_dagus_scheduler(dags, dagu_home, store, as_given):
    hold_lock(dagu_home)
    with pytest.raises(CronError, match="Dagu's scheduler is running"):
        play(as_given(dags), store, "09:00", "09:01")


def test_a_lock_that_nobody_touches_is_nobodys(dags, dagu_home, store):
    hold_lock(dagu_home)
    os.utime(lock_folder(dagu_home), (0, 0))
    assert play(dags, store, "09:00", "09:01") == ["a 09:00"]


def problems_at(cli, store, found, monkeypatch, time):
    monkeypatch.setattr("cronfp.cli.commands.status.now", lambda _: t(time))
    _, out, _ = cli("status", "--json", "--state", store.path)
    found.append(
        [row["code"] for row in map(json.loads, out.splitlines()) if row["kind"] == "problem"]
    )


def test_fires_are_skipped_for_as_long_as_a_competing_scheduler_holds_the_lock(
    dags, dagu_home, store, cli, monkeypatch
):
    found = []
    cues = [
        (t("09:09:59"), partial(hold_lock, dagu_home)),
        (t("09:15"), partial(problems_at, cli, store, found, monkeypatch, "09:15")),
        (t("09:16"), partial(shutil.rmtree, lock_folder(dagu_home))),
        (t("09:18"), partial(problems_at, cli, store, found, monkeypatch, "09:18")),
    ]
    play(dags, store, "09:00", "09:21", cues=cues)
    assert records(store.runs()) == ["09:00 success", "09:10 skipped", "09:20 success"]
    assert found == [["rival"], []]


def test_a_fire_that_was_waiting_is_not_launched_beside_a_competing_scheduler(
    dags, dagu_home, store
):
    (dags / "a.yaml").write_text(f"{EVERY_TEN}overlap_policy: all")
    assert play(
        dags,
        store,
        "09:00",
        "09:19",
        {"a": 15 * MINUTE},
        [(t("09:12"), partial(hold_lock, dagu_home))],
    ) == ["a 09:00"]


@pytest.mark.parametrize(
    ("policy", "want"),
    [("skip", ["09:10 skipped", "09:20 success"]), ("all", ["09:10 success", "09:20 success"])],
)
def test_a_live_run_of_dagus_counts_for_overlap(dags, dagu_home, store, policy, want):
    (dags / "a.yaml").write_text(f"{EVERY_TEN}overlap_policy: {policy}")
    cues = [
        (t("09:09:59"), partial(write_heartbeat, dagu_home, "a", "theirs", t("09:09"))),
        (t("09:15"), partial(shutil.rmtree, dagu_home / "data" / "proc")),
    ]
    play(dags, store, "09:05", "09:21", cues=cues)
    assert records(store.runs()) == want
    assert [run for run in store.runs() if run.started and run.started < t("09:15")] == []


def test_a_run_of_dagus_that_has_shown_no_life_for_long_does_not(dags, dagu_home, store):
    os.utime(write_heartbeat(dagu_home, "a", "theirs", t("08:00")), (0, 0))
    assert play(dags, store, "09:00", "09:01") == ["a 09:00"]


def test_a_run_of_dagus_that_hangs_blocks_its_dag(dags, dagu_home, store, cli, monkeypatch):
    write_heartbeat(dagu_home, "a", "theirs", t("08:59"))
    found = []
    play(
        dags,
        store,
        "09:00",
        "09:46",
        cues=[(t("09:45"), partial(problems_at, cli, store, found, monkeypatch, "09:45"))],
    )
    assert found == [["blocked"]]


@pytest.mark.parametrize(
    ("status", "want"),
    [
        ({"status": 4, "triggerType": 2}, "skipped"),
        ({"status": 2, "triggerType": 2}, "success"),
        ({"status": 4, "triggerType": 1, "scheduleTime": "2027-01-01T09:00:00Z"}, "success"),
    ],
)
def test_a_success_that_a_person_had_dagu_make_counts_for_skip_if_successful(
    dags, dagu_home, store, status, want
):
    (dags / "a.yaml").write_text(f"{EVERY_TEN}skip_if_successful: true")
    cue = partial(write_run, dagu_home, "a", "theirs", finishedAt="2027-01-01T09:06:00Z", **status)
    play(dags, store, "09:05", "09:21", cues=[(t("09:07"), cue)])
    assert records(store.runs()) == [f"09:10 {want}", "09:20 success"]


@pytest.mark.parametrize("item", [{"dagRun": {"name": "a", "id": "1"}}, {}])
def test_work_in_dagus_queue_is_stranded_where_there_is_no_dagu(dags, dagu_home, site, item):
    write_records(dagu_home, {"queue/a/item_low_1": item})
    (dags / "a.yaml").write_text("steps: [echo]")
    site.spawn(dags)
    eventually(
        lambda: (
            "stranded: work waits in Dagu (1 run, of a)"
            in " ".join(site.ask("status").stdout.split())
        )
    )
