"""What the store remembers of each DAG from one scheduler to the next."""

import threading

import pytest

from cronfp import CronError, DagDefinition, FakeClock, run_scheduler
from cronfp.scheduler.control.operations import request_backfill, request_retry
from tests.support.model import DAY, MINUTE
from tests.support.scenes import play, records, requester_for, start_file, t
from tests.support.stage import Stage

HOURLY = DagDefinition("a", "0 * * * *", catchup_window=DAY)


def stored(store):
    with store._file.queries() as queries:
        return queries.find_dag("a")


def test_a_dag_that_was_removed_has_missed_nothing_when_it_comes_back(store):
    play([HOURLY], store, "09:00", "09:01")
    play({"b": "@yearly"}, store, "09:30", "09:31")
    assert stored(store).is_removed
    assert play([HOURLY], store, "12:30", "12:31") == []
    assert records(store.runs()) == ["09:00 success"]
    assert not stored(store).is_removed


def test_a_new_schedule_has_missed_nothing_from_before_its_load(store):
    play({"a": "0 3 * * *"}, store, "08:00", "08:01")
    play([HOURLY], store, "10:30", "10:31")
    assert play([HOURLY], store, "11:30", "11:31") == ["a 11:00"]


def test_each_fire_moves_the_account_on(store):
    play([HOURLY], store, "08:30", "10:30")
    assert stored(store).watermark == t("10:00") - t("1970-01-01")


def test_a_restart_that_has_run_is_not_run_again_after_the_clock_goes_back(store):
    dags = [DagDefinition("a", "0 12 * * *", restart_schedule="0 9 * * *")]
    assert play(dags, store, "08:30", "09:30") == ["a 09:00"]
    assert play(dags, store, "08:30", "09:30") == []


@pytest.mark.parametrize(("fails", "launched"), [(False, []), (True, ["a 10:00"])])
def test_a_missed_fire_comes_again_after_the_clock_goes_back_unless_its_retry_succeeded(
    store, fails, launched
):
    def retry():
        with requester_for(store, "a", stage) as requester:
            request_retry(requester)

    dags = {"a": "0 * * * *"}
    play(dags, store, "09:10", "09:20")
    stage = Stage(t("10:10"), cues=[(t("10:20"), retry)])
    run_scheduler(dags, lambda due: 1 / (not fails), clock=stage, store=store, until=t("10:59"))
    assert play(dags, store, "09:30", "10:30") == launched
    assert [run.scheduled for run in store.runs() if run.trigger == "schedule"] == [t("10:00")]


def test_a_record_from_a_wrong_clocks_future_is_not_the_one_to_retry(store):
    run_scheduler(
        {"a": "0 9 * * *"},
        lambda due: 1 / 0,
        clock=FakeClock(t("09:00")),
        store=store,
        until=t("09:01"),
    )
    play({"a": "0 9 * * *"}, store, "07:00", "07:01")
    with (
        requester_for(store, "a", FakeClock(t("07:02"))) as requester,
        pytest.raises(CronError, match="no run that failed"),
    ):
        request_retry(requester)


def test_starting_a_file_does_not_change_how_its_folder_is_scheduled(tmp_path, store):
    (tmp_path / "a.yaml").write_text("steps: ['true']")
    play(tmp_path, store, "09:00", "09:01", queues={"db": 2})
    start_file(tmp_path / "a.yaml", store)
    with store._file.queries() as queries:
        assert queries.options_of(str(tmp_path))["queues"] == {"db": 2}


def test_a_scheduler_with_no_store_makes_a_failure_final_when_it_stops(tmp_path):
    policy = (
        "retry_policy: {limit: 1, interval_sec: 3600}\nhandler_on: {failure: {run: "
        "echo >> handled}}"
    )
    (tmp_path / "a.yaml").write_text(
        f"schedule: 0 9 * * *\nworking_dir: .\n{policy}\nsteps: ['false']"
    )
    stop = threading.Event()
    run_scheduler(
        tmp_path, clock=Stage(t("08:59"), cues=[(t("09:10"), stop.set)]), stop=stop, tz="UTC"
    )
    assert (tmp_path / "handled").read_text() == "\n"


def test_a_backfill_of_twenty_fires_costs_no_live_one(store):
    def ask():
        with requester_for(store, "a", FakeClock(t("09:01"))) as requester:
            request_backfill(requester, [t("00:00") + n * 10 * MINUTE for n in range(20)])

    play(
        {"a": "*/10 * * * *"},
        store,
        "09:00",
        "23:00",
        {"a": 7 * MINUTE},
        [(t("09:01"), ask)],
        grace=0,
    )
    assert {run.status for run in store.runs()} == {"success"}
    assert len(list(store.runs())) == 20 + 14 * 6
