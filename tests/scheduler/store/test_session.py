"""What a session learns of the records that others have written."""

from contextlib import closing
from dataclasses import replace
from datetime import UTC

import pytest

from cronfp import Run
from cronfp.core.records import next_attempt
from cronfp.core.times.instants import instant
from cronfp.scheduler.alerts.alert_store import SchedulerAlertStore
from cronfp.scheduler.state_machine.events import (
    Finished,
    Launch,
    ManualSuccess,
    Paused,
    Queued,
    Released,
    Running,
    Stop,
)
from cronfp.scheduler.state_machine.origin import Failure, RunOrigin
from cronfp.scheduler.store.sessions.session import Session
from cronfp.scheduler.store.tables.records import new_run
from cronfp.workflows.steps.progress import StepResult
from tests.support.scenes import play, t

AT = instant(t("09:00"))
FIRE = Run(
    "a", t("09:00"), None, None, "pending", None, "schedule", 1, t("09:00"), "1-a", 1, "ours"
)


def going(run):
    return run._replace(status="running", started=t("09:01"))


def ended(run, status):
    return going(run)._replace(status=status, finished=t("09:02"))


def asked(trigger, folder_key="ours"):
    return new_run(folder_key, "a", t("09:00"), trigger)


class Process:
    def __init__(self, store):
        self.session = Session(store._file, timeout=1, folder_key="ours")

    def write(self, *records, steps=None):
        with self.session.transaction(AT):
            self.session.write(records, steps or {})

    def new_events(self, takes=True):
        with self.session.transaction(AT):
            return self.session.new_events(lambda run: takes, UTC)

    def is_superseded(self, run):
        with self.session.transaction(AT):
            return self.session.is_superseded(run)

    def close(self):
        self.session.close()


@pytest.fixture
def we(store):
    with closing(Process(store)) as process:
        yield process


@pytest.fixture
def they(store):
    with closing(Process(store)) as process:
        yield process


def test_a_pending_run_is_reported_once_to_a_session_that_takes_it(we, they):
    they.write(Queued(FIRE))
    assert we.new_events() == [Queued(FIRE)]
    they.write(Queued(asked("manual", folder_key="theirs")))
    assert we.new_events() == []


def test_a_pending_run_is_not_reported_to_a_session_that_does_not(we, they):
    they.write(Queued(FIRE))
    assert we.new_events(takes=False) == []


def test_a_pending_run_that_its_session_keeps_is_taken_once_that_has_gone(we, they):
    they.session.keeps_waiting_runs = True
    they.write(Queued(FIRE))
    assert we.new_events() == []
    they.close()
    assert we.new_events() == [Queued(FIRE)]


def test_a_run_that_another_session_launches_is_its_own_until_it_ends(we, they):
    they.write(Queued(FIRE))
    we.new_events()
    they.write(Launch(going(FIRE), None))
    assert [type(event) for event in we.new_events()] == [Released, Running]
    assert we.new_events() == []
    they.write(ended(FIRE, "success"))
    assert we.new_events() == [Released(FIRE.id)]


def test_a_run_whose_session_has_gone_without_a_word_is_interrupted(we, they):
    they.write(Launch(going(FIRE), None))
    they.close()
    _, finished = we.new_events()
    assert finished == Finished(FIRE.id, None, "interrupted", "the process that ran it was lost")


def test_a_request_to_stop_is_passed_on(store, we):
    we.write(Queued(FIRE))
    with store._file.requests() as requests:
        requests.stop([FIRE], "why")
    assert we.new_events() == [Stop(FIRE.id, "why")]


def test_only_a_manual_runs_success_is_reported_as_one(we, they):
    they.write(ended(asked("backfill"), "success"), ended(asked("manual"), "failed"))
    assert we.new_events() == []
    they.write(ended(asked("manual"), "success"))
    assert we.new_events() == [ManualSuccess("a", instant(t("09:02")))]


def test_a_dag_can_be_paused_and_resumed_again_and_again(store, we):
    play({"a": "@daily"}, store, "08:00", "08:01", name="ours")
    changes = []
    for minute, paused in enumerate([False, True, True, False, False, True]):
        with store._file.requests() as requests:
            has_changed = requests.set_paused(requests.find_dag("a"), paused, t(f"09:0{minute}"))
        changes.append((has_changed, we.new_events()))
    first = Paused("a", instant(t("09:01")))
    assert changes == [
        (False, []),
        (True, [first]),
        (False, []),
        (True, [replace(first, until=instant(t("09:03")))]),
        (False, []),
        (True, [Paused("a", instant(t("09:05")))]),
    ]


@pytest.mark.parametrize("steps", [(), (StepResult("one", "failed"),)])
def test_an_automatic_retry_knows_the_failure_that_it_follows(we, they, steps):
    failed = ended(FIRE, "failed")
    they.write(failed, Queued(next_attempt(failed), AT), steps={FIRE.id: steps})
    [queued] = we.new_events()
    assert queued.origin == RunOrigin(failure=Failure(failed, handler_pending=bool(steps)))


def test_a_retry_by_hand_follows_no_failure_and_its_own_retries_were_asked_for(we, they):
    by_hand = next_attempt(FIRE)
    they.write(ended(FIRE, "failed"), Queued(by_hand, origin=RunOrigin((("A", "1"),))))
    assert we.new_events()[0].origin == RunOrigin((("A", "1"),), is_requested=True)
    they.write(ended(by_hand, "failed"), Queued(next_attempt(by_hand), AT))
    assert we.new_events()[0].origin.is_requested


def test_a_retry_that_started_at_once_is_still_known_as_automatic(we, they):
    failed = ended(FIRE, "failed")
    they.write(
        failed, Launch(going(next_attempt(failed)), None, RunOrigin(failure=Failure(failed, False)))
    )
    assert not we.new_events()[0].origin.is_requested


@pytest.mark.parametrize(
    ("before", "after", "is_superseded"),
    [
        ([], [], False),
        ([ended(asked("backfill"), "failed")], [], False),
        ([ended(asked("backfill"), "success")], [], True),
        ([], [Queued(asked("backfill"))], True),
        ([], [ended(next_attempt(FIRE), "failed")], True),
        ([ended(FIRE._replace(id="1-a-0-restart", trigger="restart"), "success")], [], False),
    ],
)
def test_a_run_is_superseded_by_its_fires_success_or_by_a_later_attempt(
    we, before, after, is_superseded
):
    we.write(*before, Launch(going(FIRE), None), *after)
    assert we.is_superseded(FIRE) == is_superseded


def test_a_retry_that_an_earlier_release_left_for_a_fire_that_has_succeeded_is_stopped(we, they):
    retry = next_attempt(FIRE)
    they.write(ended(FIRE, "failed"), ended(asked("backfill"), "success"), Queued(retry, AT))
    assert we.new_events() == [
        Queued(retry, AT),
        Stop(retry.id, "its fire has been run by other means"),
    ]


def test_an_idle_scheduler_does_not_keep_checking_its_healthy_dags(store):
    play({"a": "0 9 * * *", "b": "0 9 * * *"}, store, "08:00", "09:30", name="ours")
    with closing(Session(store._file, timeout=1, folder_key="ours")) as session:
        with session.transaction(AT):
            alert_store = SchedulerAlertStore(session)
        assert [dag.name for dag in alert_store.facts(AT, suspects={"a", "b"}).dags] == ["a", "b"]
        assert alert_store.facts(AT, suspects=set()).dags == []
