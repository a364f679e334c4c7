"""The one rule that claims a fire: a record only ever moves forward."""

import pytest

from cronfp import Run
from cronfp.scheduler.store.tables.records import write_record
from tests.support.scenes import t

ENDINGS = ["success", "partial", "failed", "cancelled", "skipped", "missed", "interrupted"]


def record(status, has_started=None):
    if has_started is None:
        has_started = status not in ("pending", "skipped", "missed")
    started = t("09:01") if has_started else None
    return Run("a", t("09:00"), started, None, status, None, "schedule", 1, t("09:00"), "1-a")


@pytest.fixture
def write(store):
    def write(run, owner="first"):
        with store._file.reading() as db:
            return write_record(db, run, owner)

    return write


def stored_status(store):
    with store._file.reading() as db:
        [(status,)] = db.execute("SELECT status FROM records")
    return status


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_record_goes_from_pending_through_running_to_its_end(store, write, ending):
    for run in (record("pending"), record("running"), record(ending, has_started=True)):
        assert write(run)
        assert stored_status(store) == run.status


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("again", ["pending", "running", "success", "skipped"])
def test_a_fire_that_has_ended_cannot_be_claimed_again(store, write, ending, again):
    write(record(ending))
    assert not write(record(again), owner="second")
    assert stored_status(store) == ending


@pytest.mark.parametrize("again", ["pending", "running", "skipped", "missed"])
def test_a_fire_that_is_running_cannot_be_launched_or_marked_missed(store, write, again):
    write(record("running"))
    assert not write(record(again), owner="second")
    assert stored_status(store) == "running"


def test_only_its_owner_may_correct_a_run_that_was_given_up_for_lost(store, write):
    write(record("interrupted"))
    assert not write(record("success"), owner="second")
    assert write(record("success"))
    assert stored_status(store) == "success"


@pytest.mark.parametrize("again", ["pending", "running"])
def test_not_even_its_owner_may_launch_an_interrupted_run_again(write, again):
    write(record("interrupted"))
    assert not write(record(again))
