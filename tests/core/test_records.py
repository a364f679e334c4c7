"""IDs. A stored fire is only known again, after an upgrade, if they never change."""

import pytest

from cronfp import DagDefinition, FakeClock, Run, run_scheduler
from cronfp.core.records import (
    describe_fires,
    first_attempt_id,
    is_backfill,
    next_attempt,
    short_id,
)
from tests.support.scenes import t


def failed(key, attempt=1):
    return Run(
        "a",
        t("09:00"),
        t("09:01"),
        t("09:02"),
        "failed",
        "why",
        "schedule",
        1,
        t("09:00"),
        key,
        attempt,
        "f",
    )


def test_a_fires_id_follows_from_its_folder_its_dag_its_instant_and_its_kind(store):
    dags = [DagDefinition("a", "0 9 * * *", restart_schedule="0 10 * * *")]
    run_scheduler(
        dags, str, clock=FakeClock(t("08:00")), until=t("11:00"), store=store, name="billing"
    )
    assert [run.id for run in store.runs()] == [
        "1798794000-746d7c1080520337",
        "1798797600-746d7c1080520337-0-restart",
    ]


def test_a_retry_is_a_new_pending_record_of_the_same_fire():
    retry = Run(
        "a", t("09:00"), None, None, "pending", None, "retry", 1, t("09:00"), "17r3-5f3a", 3, "f"
    )
    assert next_attempt(failed("17r2-5f3a", attempt=2)) == retry


@pytest.mark.parametrize(
    "key", ["17-5f3a", "-17-5f3a", "17-5f3a-0-restart", "17b09c4-5f3a", "17m09c4-5f3a"]
)
def test_every_retry_leads_back_to_its_first_attempt(key):
    assert first_attempt_id(next_attempt(next_attempt(failed(key))).id) == key


def test_a_short_id_is_what_comes_before_the_dags_tag():
    assert [short_id(key) for key in ("1-5f3a", "-17-5f3a", "17r2-5f3a-0-restart")] == [
        "1",
        "-17",
        "17r2",
    ]


def test_a_backfill_and_its_retries_are_known_by_their_ids():
    keys = ["17b09c4-5f3a", "17b09c4r2-5f3a", "17m0b9c-5f3a", "17-bf3a"]
    assert [is_backfill(failed(key)) for key in keys] == [True, True, False, False]


def test_one_fire_and_several_in_words():
    assert describe_fires(t("09:00"), t("09:00"), 1) == "fire of 2027-01-01 09:00+00:00"
    assert (
        describe_fires(t("09:00"), t("10:00"), 2)
        == "2 fires from 2027-01-01 09:00+00:00 to 2027-01-01 10:00+00:00"
    )
