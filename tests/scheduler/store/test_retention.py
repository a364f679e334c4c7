"""Pruning old records and their files."""

import threading

import pytest

from cronfp import DagDefinition, FakeClock, load_dags, run_scheduler
from cronfp.scheduler.store.tables.retention import PRUNED_AT_ONCE
from tests.support.model import DAY
from tests.support.scenes import backfill, play, records, t


def days_kept(store, name=None):
    return [f"{run.scheduled:%m-%d}" for run in store.runs(name)]


def test_records_are_kept_for_thirty_days_by_default(store):
    play({"a": "0 9 * * *"}, store, "2027-01-01T00:00", "2027-02-02T08:00")
    assert days_kept(store)[0] == "01-03"


def test_a_retention_of_zero_keeps_them_for_ever(store):
    dags = [
        DagDefinition(f"keeps-{days}", "0 9 * * *", hist_retention_days=days) for days in (0, 1)
    ]
    play(dags, store, "2027-01-01T00:00", "2027-01-05T12:00")
    assert days_kept(store, "keeps-0") == ["01-01", "01-02", "01-03", "01-04", "01-05"]
    assert days_kept(store, "keeps-1") == ["01-05"]


def test_only_days_on_which_the_scheduler_ran_count(store):
    dags = [DagDefinition("a", "0 9 1 1 *", hist_retention_days=3)]
    for day in ("2027-01-01", "2027-02-01", "2027-03-01"):
        play(dags, store, f"{day}T08:00", f"{day}T10:00")
    assert days_kept(store) == ["01-01"]


def test_one_folders_retention_leaves_anothers_records_alone(store):
    play(
        [DagDefinition("a", "0 9 1 1 *", hist_retention_days=0)],
        store,
        "08:00",
        "10:00",
        name="keeps",
    )
    play(
        [DagDefinition("a", "0 9 1 1 *", hist_retention_days=1)],
        store,
        "08:00",
        "2027-01-05T00:00",
        name="prunes",
    )
    assert [run.folder for run in store.runs()] == ["keeps"]


def test_a_run_that_is_still_running_is_not_pruned(store):
    seen = []
    dags = [DagDefinition("a", "0 9 1 1 *", hist_retention_days=1)]
    cues = [(t("2027-01-04T12:00"), lambda: seen.extend(records(store.runs())))]
    play(dags, store, "08:00", "2027-01-05T12:00", {"a": 4 * DAY}, cues)
    assert seen == ["09:00 running"]


def test_a_long_run_is_kept_from_its_end(store):
    dags = [DagDefinition("a", "0 9 * 1 fri#1", hist_retention_days=2)]
    play(dags, store, "08:00", "2027-01-06T12:00", {"a": 4 * DAY})
    assert records(store.runs()) == ["09:00 success"]


def test_a_pruned_runs_steps_logs_and_scratch_folder_go_with_it(tmp_path, store):
    (tmp_path / "a.yaml").write_text(
        "schedule: 0 9 1 1 *\nhist_retention_days: 1\nsteps: [echo hi; touch left]"
    )
    dags = load_dags(tmp_path, tz="UTC")
    run_scheduler(dags, clock=FakeClock(t("08:00")), store=store, until=t("10:00"))
    [run] = store.runs()
    assert (store.path.with_name("state.db.work") / run.id / "left").exists()
    run_scheduler(dags, clock=FakeClock(t("10:00")), store=store, until="2027-01-04")
    assert store.steps(run) == []
    assert [file.suffix for file in store.path.parent.glob("state.db.*/*")] == [".launched"]


def test_more_records_than_one_iteration_takes_are_all_pruned(store):
    dags = [DagDefinition("a", "* 0-9 1 1 *", hist_retention_days=0)]
    play(dags, store, "00:00", "2027-01-04T00:00")
    assert len(list(store.runs())) > PRUNED_AT_ONCE
    play(
        [DagDefinition("a", "* 0-9 1 1 *", hist_retention_days=1)],
        store,
        "2027-01-04T00:00",
        "2027-01-04T00:01",
    )
    assert list(store.runs()) == []


@pytest.mark.parametrize(("day", "launched"), [("01", []), ("02", ["a 09:00"]), ("03", [])])
def test_after_pruning_a_launched_fire_stays_claimed_and_a_missed_one_does_not(
    store, day, launched
):
    dags = [DagDefinition("a", "0 9 * * *", hist_retention_days=1)]
    play(dags, store, "08:00", "10:00")
    play(dags, store, "2027-01-03T08:00", "2027-01-08T10:00")
    assert days_kept(store) == ["01-08"]
    assert play(dags, store, f"2027-01-{day}T08:00", f"2027-01-{day}T10:00") == launched


@pytest.mark.parametrize(
    ("flags", "fires"),
    [([], ["12-29"]), (["--include-pruned"], ["12-26", "12-27", "12-28", "12-29"])],
)
def test_a_backfill_leaves_out_the_fires_whose_backfills_are_pruned(
    tmp_path, store, cli, flags, fires
):
    def serve(start, end):
        run_scheduler(tmp_path, clock=FakeClock(t(start)), until=t(end), store=store, tz="UTC")

    (tmp_path / "a.yaml").write_text(
        "schedule: 0 9 * 12 *\nhist_retention_days: 1\nsteps: ['true']"
    )
    serve("2021-01-01T00:00", "2021-01-01T00:01")
    backfill(store, "a", FakeClock(t("2021-01-01T00:02")), "2020-12-26", "2020-12-29")
    serve("2021-01-01T00:03", "2021-01-05T00:00")
    assert days_kept(store) == []
    window = "--from", "2020-12-26", "--to", "2020-12-30"
    _, listed, _ = cli("backfill", "a", "--state", store.path, *window, "--dry-run", *flags)
    assert [line[5:10] for line in listed.splitlines()] == fires


def test_a_missed_range_is_kept_from_its_last_fire(store):
    dags = [DagDefinition("a", "0 9 1-9 1 *", hist_retention_days=2)]
    play(dags, store, "2027-01-01T00:00", "2027-01-01T00:01")
    play(dags, store, "2027-01-09T10:00", "2027-01-11T08:00")
    play(dags, store, "2027-01-11T08:00", "2027-01-11T08:01")
    assert records(store.runs()) == ["09:00 missed x9"]


def test_pruning_claims_nothing_between_fires_that_are_months_apart(store):
    rare = DagDefinition("a", "0 9 1 1,3 *", hist_retention_days=1)
    play([rare], store, "2027-01-01T08:00", "2027-01-03T10:00")
    play([rare], store, "2027-03-01T08:00", "2027-03-04T10:00")
    assert days_kept(store) == []
    assert play({"a": "0 9 * * *"}, store, "2027-02-01T08:00", "2027-02-01T10:00") == ["a 09:00"]


def test_a_queued_run_is_not_pruned(store):
    dags = [DagDefinition(name, "0 9 1 1 *", hist_retention_days=1) for name in "ab"]
    stop = threading.Event()
    play(
        dags,
        store,
        "08:00",
        "2027-01-09",
        {"a": 9 * DAY},
        [(t("2027-01-05"), stop.set)],
        workers=1,
        stop=stop,
        grace=0,
    )
    assert records(store.runs("b")) == ["09:00 pending"]
