"""Clocks that are wrong, and then corrected."""

import threading

import pytest

from cronfp import DagDefinition, FakeClock, load_dags, run_scheduler
from cronfp.scheduler.control.operations import request_backfill
from tests.support.model import MINUTE
from tests.support.scenes import play, records, requester_for, t
from tests.support.stage import Stage


def test_a_clock_that_was_a_year_ahead_silences_nothing(store):
    dags = {"a": "0 * * * *"}
    play(dags, store, "09:00", "09:30")
    play(dags, store, "2028-01-01T09:00", "2028-01-01T09:30")
    assert play(dags, store, "11:30", "12:30") == ["a 12:00"]
    assert play(dags, store, "2028-01-01T08:00", "2028-01-01T10:30") == ["a 08:00", "a 10:00"]


def test_a_run_queued_under_a_wrong_clock_does_not_hide_later_downtime(store):
    dags = {"a": "0 * * * *", "b": "0 * * * *"}
    stop = threading.Event()
    run_scheduler(
        dags, lambda due: stop.set(), clock=FakeClock(t("20:00")), store=store, stop=stop, workers=1
    )
    assert play(dags, store, "08:30", "08:40") == ["b 20:00"]
    play(dags, store, "10:30", "10:40")
    assert records(store.runs("b")) == ["09:00 missed x2", "20:00 success"]


def test_pruning_keeps_the_claims_and_removes_the_logs(tmp_path, store):
    (tmp_path / "a.yaml").write_text(
        "schedule: 0 9 * * *\nhist_retention_days: 2\nsteps: [echo hi]"
    )
    dags = load_dags(tmp_path, tz="UTC")
    run_scheduler(dags, clock=FakeClock(t("00:00")), store=store, until="2027-01-06T10:00")
    assert [run.scheduled.day for run in store.runs()] == [5, 6]
    assert {path.parent.name for path in store._file.logs.glob("*/*.out")} == {
        run.id for run in store.runs()
    }
    assert play(dags, store, "00:00", "2027-01-07T10:00") == ["a 09:00"]


def play_with_steps(dags, store, start, steps, last):
    """Each step is `(when, to)`. It ends once the clock shows `last` after them all."""
    stage = Stage(t(start))
    stop = threading.Event()
    steps = list(steps)

    def cue_next():
        stage.cues.append((t(steps[0][0]), apply_clock_step) if steps else (t(last), stop.set))

    def apply_clock_step():
        stage.advance(t(steps.pop(0)[1]) - stage.now())
        cue_next()

    cue_next()
    run_scheduler(dags, stage.action, clock=stage, executor=stage, store=store, stop=stop)
    return [f"{time:%H:%M}" if time.year == 2027 else f"{time:%Y}" for _, time in stage.launched]


@pytest.mark.parametrize("with_store", [True, False])
def test_a_fire_that_was_missed_comes_again_and_one_that_was_launched_does_not(
    store, with_store, caplog
):
    steps = [("15:00:30", "17:00:00"), ("17:00:30", "15:00:40")]
    launched = play_with_steps(
        {"a": "* * * * *"}, store if with_store else None, "14:59:30", steps, "17:02:30"
    )
    minutes = [f"{t('15:00') + n * MINUTE:%H:%M}" for n in range(123)]
    assert launched[with_store:] == ["15:00", "17:00", *minutes[1:120], "17:01", "17:02"]
    assert "went back by 1h 59m" in caplog.text
    assert {run.status for run in store.runs()} <= {"success"}


def test_a_missed_fire_that_was_backfilled_does_not_run_when_its_time_comes_again(store):
    def ask_for_a_backfill():
        with requester_for(store, "a", stage) as requester:
            request_backfill(requester, [t("10:00")])

    dags = {"a": "0 * * * *"}
    play(dags, store, "09:10", "09:20")
    stage = Stage(
        t("10:10"),
        cues=[(t("10:20"), ask_for_a_backfill), (t("10:30"), lambda: stage.advance(-60 * MINUTE))],
    )
    run_scheduler(dags, stage.action, clock=stage, executor=stage, store=store, until=t("10:40"))
    assert stage.launched == [("a", t("10:00"))]
    assert records(store.runs()) == ["10:00 success", "10:00 skipped"]


def test_downtime_after_a_step_back_is_missed(store):
    dags = {"a": "0 * * * *"}
    play_with_steps(dags, store, "15:10", [("15:20", "09:10")], "09:20")
    play(dags, store, "11:10", "11:20")
    assert records(store.runs()) == ["10:00 missed x2"]


def test_a_withdrawn_fire_that_was_lived_through_does_not_come_back_as_missed(store):
    play({"a": "0 10 * * *"}, store, "09:10", "09:20")
    play({"a": "0 10 * * *"}, store, "12:10", "12:20")
    play({"a": "0 3 * * *"}, store, "09:30", "12:30")
    assert records(store.runs()) == []


def test_a_clock_that_is_fast_at_boot_silences_nothing(store):
    launched = play_with_steps(
        {"a": "* * * * *"}, store, "17:00:10", [("17:00:20", "15:00:20")], "15:02:30"
    )
    assert launched == ["17:00", "15:01", "15:02"]


@pytest.mark.parametrize("restarts", [True, False])
def test_a_boot_in_the_year_2000_invents_nothing(store, restarts):
    dags = {"minutely": "* * * * *", "yearly": "0 0 1 6 *"}
    play(dags, store, "09:00", "09:02")
    play(dags, store, "09:10", "09:11")
    before = list(store.runs())
    if restarts:
        play(dags, store, "2000-01-01T00:00:30", "2000-01-01T00:01:30")
        play(dags, store, "09:15:10", "09:15:30")
    else:
        play_with_steps(
            dags, store, "2000-01-01T00:00:30", [("2000-01-01T00:01:30", "09:15:10")], "09:15:30"
        )
    first, *runs = store.runs()
    assert (first.scheduled.year, runs[: len(before)]) == (2000, before)
    assert records(runs[len(before) :]) == ["09:11 missed x4", "09:15 success"]


def test_a_first_boot_in_the_year_2000_invents_nothing(store):
    dags = {"minutely": "* * * * *", "yearly": "0 0 1 6 *"}
    play_with_steps(
        dags, store, "2000-01-01T00:00:30", [("2000-01-01T00:01:30", "09:15:10")], "09:16:30"
    )
    assert {(run.dag, run.status) for run in store.runs()} == {("minutely", "success")}


def test_a_clock_far_ahead_erases_nothing_and_pruning_says_what_it_removes(store, caplog):
    caplog.set_level("INFO")
    dags = [DagDefinition("a", "0 9 * * *", hist_retention_days=1)]
    play(dags, store, "2027-01-01T08:00", "2027-01-02T08:00")
    play(dags, store, "2028-01-02T23:00", "2028-01-02T23:30")
    assert records(store.runs())[0] == "09:00 success"
    assert "pruned" not in caplog.text
    play(dags, store, "2027-01-02T08:30", "2027-01-02T12:00")
    assert [run.scheduled.day for run in store.runs()] == [2]
    assert "a: pruned 1 old record" in caplog.text
