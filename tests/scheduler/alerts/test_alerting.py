"""What a scheduler sends over a fake day, to a real HTTP server."""

import json
import shutil
import threading
from contextlib import closing
from datetime import timedelta

import pytest

from cronfp import DagDefinition, FakeClock, Schedule, SystemClock, run_scheduler
from cronfp.core.times.instants import instant
from cronfp.scheduler.alerts import alerting
from cronfp.scheduler.alerts.alert_store import SchedulerAlertStore
from cronfp.scheduler.alerts.decisions.policy import Alert
from cronfp.scheduler.alerts.formatter import MessageFormatter
from cronfp.scheduler.alerts.notify import Receiver, receivers_of
from cronfp.scheduler.alerts.outbox import Outbox
from cronfp.scheduler.listener import IterationReport
from cronfp.scheduler.store.sessions.session import Session
from tests.support.model import DAY, MINUTE
from tests.support.processes import eventually
from tests.support.scenes import play, requester_for, start_file, t
from tests.support.stage import Stage

EACH_MINUTE = "schedule: '* * * * *'\n"


@pytest.fixture
def dags(tmp_path):
    (tmp_path / "dags").mkdir()
    return tmp_path / "dags"


@pytest.fixture(params=["with a store", "with none"])
def any_store(request, store):
    return store if request.param == "with a store" else None


def run_steps(dags, store, web, start, end, cues=(), **options):
    clock = Stage(t(start), cues=[(t(time), cue) for time, cue in cues])
    run_scheduler(
        dags, clock=clock, store=store, until=t(end), tz="UTC", notify=[web.url], **options
    )


def writing(path, text):
    return lambda: path.write_text(text)


def test_a_hung_job_is_notified_and_then_its_end(any_store, web):
    play({"a": "0-9 9 * * *"}, any_store, "08:59:30", "09:30", {"a": 20 * MINUTE}, notify=[web.url])
    assert web.alerts() == ["a: blocked", "a: recovered"]
    assert "has been running for 5m, and has blocked 5 fires" in web.text()


def test_a_failure_is_notified_only_once_it_is_final(dags, any_store, web):
    (dags / "a.yaml").write_text(
        "schedule: 0 9 * * *\nretry_policy: {limit: 2, interval_sec: 60}\nsteps: ['false']"
    )
    run_steps(dags, any_store, web, "08:59", "09:30")
    assert web.alerts() == ["a: failed"]
    assert "attempt 3" in web.text()


def test_a_failure_whose_retry_a_stop_schedule_drops_is_notified(dags, any_store, web):
    schedule = "schedule: {start: 0 9 * * *, stop: 5 9 * * *}"
    (dags / "a.yaml").write_text(
        f"{schedule}\nretry_policy: {{limit: 1, interval_sec: 3600}}\nsteps: ['false']"
    )
    run_steps(dags, any_store, web, "08:59", "09:30")
    assert web.alerts() == ["a: failed"]


def test_a_run_that_a_shutdown_cuts_short_is_notified_once(store, web):
    stop = threading.Event()
    dags = {"backup": "0 9 * * *"}
    play(
        dags,
        store,
        "09:00",
        "10:00",
        {"backup": DAY},
        [(t("09:05"), stop.set)],
        stop=stop,
        grace=0,
        notify=[web.url],
    )
    assert web.alerts() == ["backup: cancelled"]
    play(dags, store, "09:06", "2027-01-02T10:00", notify=[web.url])
    assert web.alerts() == ["backup: cancelled", "backup: recovered"]


def test_a_failure_from_before_there_was_any_receiver_is_notified_at_the_start(dags, store, web):
    (dags / "a.yaml").write_text("schedule: 0 9 * * *\nsteps: ['false']")
    run_scheduler(dags, clock=FakeClock(t("09:00")), until=t("09:01"), store=store, tz="UTC")
    run_steps(dags, store, web, "10:00", "10:05")
    assert web.alerts() == ["a: failed"]


def test_a_run_that_a_command_records_is_notified_too(dags, store, web):
    (dags / "a.yaml").write_text("schedule: '@yearly'\nsteps: ['false']")
    run_steps(
        dags,
        store,
        web,
        "09:00",
        "09:30",
        [("09:10", lambda: start_file(dags / "a.yaml", store, FakeClock(t("09:10"))))],
    )
    assert web.alerts() == ["a: failed"]


def test_a_failure_that_a_pause_has_hidden_is_notified_when_it_ends(dags, store, web):
    def set_paused(paused):
        with (
            requester_for(store, "a", FakeClock(t("09:00"))) as requester,
            store._file.requests() as requests,
        ):
            requests.set_paused(requester.dag, paused, t("10:00"))

    (dags / "a.yaml").write_text("schedule: 0 9 * * *\nsteps: ['false']")
    run_scheduler(dags, clock=FakeClock(t("09:00")), until=t("09:01"), store=store, tz="UTC")
    set_paused(True)
    run_steps(dags, store, web, "10:00", "10:05")
    assert web.alerts() == []
    run_steps(dags, store, web, "10:10", "10:30", [("10:20", lambda: set_paused(False))])
    assert web.alerts() == ["a: failed"]


def test_an_emptied_folder_is_notified_and_so_is_each_dag_that_it_lost(dags, any_store, web):
    (dags / "a.yaml").write_text(f"{EACH_MINUTE}steps: ['true']")
    run_steps(dags, any_store, web, "09:00", "09:30", [("09:01:30", (dags / "a.yaml").unlink)])
    assert web.alerts() == [f"{dags}: empty", "a: unscheduled"]


def test_a_schedule_that_is_commented_out_is_notified_once(dags, any_store, web):
    for name in "ab":
        (dags / f"{name}.yaml").write_text("schedule: '@yearly'")
    run_steps(
        dags, any_store, web, "09:00", "15:00", [("09:05", writing(dags / "a.yaml", "steps: [x]"))]
    )
    run_steps(dags, any_store, web, "15:00", "15:30")
    assert web.alerts() == ["a: unscheduled"]


def test_the_same_is_notified_if_it_was_done_while_the_scheduler_was_down(dags, store, web):
    for name in "ab":
        (dags / f"{name}.yaml").write_text("schedule: '@yearly'")
    run_steps(dags, store, web, "09:00", "09:01")
    (dags / "a.yaml").write_text("steps: [x]")
    run_steps(dags, store, web, "09:02", "09:03")
    assert web.alerts() == ["a: unscheduled"]


@pytest.mark.parametrize(
    "text",
    ["preconditions: /no/such/script\nsteps: [x]", "steps: [{run: x, preconditions: ./gone}]"],
)
def test_a_precondition_whose_command_is_not_there_is_notified(dags, any_store, web, text):
    (dags / "a.yaml").write_text(f"schedule: 1 9 * * *\n{text}")
    run_steps(dags, any_store, web, "09:00", "09:05")
    assert web.alerts() == ["a: cannot-run"]


def test_a_schedule_that_raises_is_notified(any_store, web):
    class Broken(Schedule):
        def fires(self, start, *, reverse=False):
            raise ValueError("no calendar")

    play(
        [DagDefinition("a", Broken()), DagDefinition("b", "@hourly")],
        any_store,
        "09:00",
        "09:05",
        notify=[web.url],
    )
    assert web.text().startswith("a: cannot-run: its schedule raised: no calendar")


def test_a_broken_file_is_notified_once_across_restarts_and_then_its_recovery(dags, store, web):
    (dags / "a.yaml").write_text("shedule: 1")
    run_steps(dags, store, web, "09:00", "09:05")
    run_steps(
        dags, store, web, "09:10", "09:30", [("09:20", writing(dags / "a.yaml", "steps: [x]"))]
    )
    assert web.alerts() == ["a.yaml: invalid", "a.yaml: recovered"]
    assert f"  cronfp check {dags}\n" in web.text()


def test_a_store_that_cannot_be_written_is_notified(impatient_store, web):
    with closing(impatient_store._file.connect()) as rival:
        cues = [
            (t("09:05"), lambda: rival.execute("BEGIN IMMEDIATE")),
            (t("09:08"), rival.rollback),
        ]
        play(
            {"a": "@hourly"},
            impatient_store,
            "09:00",
            "09:25",
            cues=cues,
            notify=[web.url],
            name="billing",
        )
    assert web.alerts() == ["billing: store", "billing: recovered"]


def test_a_scheduler_that_crashes_says_so(store, web):
    with pytest.raises(ZeroDivisionError):
        play(
            {"a": "@hourly"},
            store,
            "09:00",
            "09:25",
            cues=[(t("09:05"), lambda: 1 / 0)],
            notify=[web.url],
            name="x",
        )
    assert web.alerts() == ["x: crashed"]


def test_an_alert_that_is_refused_outlasts_a_restart(dags, store, web):
    (dags / "a.yaml").write_text("schedule: 0 9 * * *\nsteps: ['false']")
    web.status = 503
    run_steps(dags, store, web, "09:00", "09:01")
    assert len(web.refused) == 1
    web.status = 200
    for start, end in (("09:02", "09:03"), ("09:04", "09:05")):
        run_steps(dags, store, web, start, end)
    assert web.alerts() == ["a: failed"]


def test_an_alert_for_a_mistyped_url_goes_to_the_fixed_one(dags, store, web):
    (dags / "a.yaml").write_text("schedule: 0 9 * * *\nsteps: ['false']")
    web.status = 404
    run_steps(dags, store, web, "09:00", "09:01")
    web.status = 200
    web.url += "/mended"
    run_steps(dags, store, web, "09:02", "09:03")
    assert [path for path, _ in web.got] == ["/mended"]


def test_alerts_that_have_waited_five_minutes_are_a_problem(dags, store, web, cli):
    (dags / "a.yaml").write_text("schedule: 0 9 * * *\nsteps: ['false']")
    web.status = 503
    run_steps(dags, store, web, "2020-01-01T09:00", "2020-01-01T09:01")
    rows = map(json.loads, cli("status", "--json", "--state", store.path)[1].splitlines())
    [problem] = [row for row in rows if row.get("code") == "undelivered"]
    assert problem["message"].endswith("URL 1 (json://...): it did not take the message")


def test_a_message_fits_the_limit_that_apprise_knows_for_its_service(web, monkeypatch):
    monkeypatch.setattr("apprise.plugins.custom_json.NotifyJSON.body_maxlen", 2000)
    [receiver] = receivers_of([web.url], MessageFormatter(None))
    receiver.send([Alert("failed", f"dag-{n}", "failed", "x" * 200) for n in range(14)])
    [(_, body)] = web.got
    assert len(body["title"]) + len(body["message"]) < 2000
    assert [n for n in range(14) if f"dag-{n}" not in body["message"]] == []


@pytest.mark.parametrize("notify_output", [False, True])
def test_a_steps_output_is_in_an_alert_only_if_that_is_asked_for(
    dags, any_store, web, notify_output
):
    steps = (
        "steps: [echo first, 'seq 100 | sed s/^/line-/; echo s3cret >&2; false']\nhandler_on: "
        "{exit: {run: echo bye}}"
    )
    (dags / "a.yaml").write_text(f"schedule: 0 9 * * *\n{steps}")
    run_steps(dags, any_store, web, "08:59", "09:01", notify_output=notify_output)
    assert ("s3cret" in web.text()) == notify_output
    assert ("line-100" in web.text()) == (notify_output and any_store is not None)
    assert "line-50" not in web.text()


def test_a_scheduler_that_has_stalled_is_reported_by_another_thread(monkeypatch, store):
    sent = []
    clock = SystemClock("UTC")
    outbox = Outbox([Receiver("key", "ops", sent.extend)], MessageFormatter(None))
    monkeypatch.setattr(alerting, "_WATCH_EVERY", 0.01)
    session = Session(store._file, timeout=1)
    with session.transaction(instant(clock.now())):
        pass  # the alert store uses the connection of the last transaction
    with (
        closing(session),
        alerting.Alerting(SchedulerAlertStore(session), outbox, clock, mails=False) as listener,
    ):
        listener.on_iteration(IterationReport(instant(clock.now())))
        listener._last_iteration -= 60
        eventually(lambda: sent)
    assert sent[0].state == "stalled"


def test_an_ordinary_week_with_deploys_and_restarts_sends_nothing(tmp_path, store, web):
    def release(number):
        folder = tmp_path / f"release{number}"
        folder.mkdir()
        for name, text in FLEET.items():
            (folder / f"{name}.yaml").write_text(f"{text}\ndescription: version {number}")
        (tmp_path / "next").symlink_to(folder)
        (tmp_path / "next").replace(current)

    def start_copying():
        shutil.copytree(current, tmp_path / "saved", dirs_exist_ok=True)
        for file in current.iterdir():
            file.unlink()

    def finish_copying():
        shutil.copytree(tmp_path / "saved", current, dirs_exist_ok=True)

    current = tmp_path / "current"
    release(0)
    lengths = {"sync": 4 * MINUTE, "backup": 150 * MINUTE, "report": 30 * MINUTE, "service": DAY}
    for day in range(7):
        start = t("2027-01-04T19:05") + day * DAY
        cues = [
            (start + timedelta(hours=14), lambda day=day: release(day + 1)),
            (start + timedelta(hours=16, minutes=1), start_copying),
            (start + timedelta(hours=16, minutes=3), finish_copying),
        ]
        times = (f"{time:%FT%T}" for time in (start, start + DAY - MINUTE / 4))
        play(current, store, *times, lengths, cues, notify=[web.url])
    assert {run.status for run in store.runs()} == {"success", "cancelled"}
    assert web.got == []


FLEET = {
    "sync": "schedule: '*/30 * * * *'",
    "backup": "schedule: 0 2 * * *\nqueue: db",
    "report": "schedule: 0 6 * * mon-fri\nqueue: db",
    "service": "schedule: {start: 0 8 * * *, stop: 0 18 * * *}",
}
