"""Alerts, sent to a real HTTP server and a real SMTP server on loopback."""

import threading
from datetime import UTC, timedelta

import pytest

from cronfp import CronError, FakeClock, Store, at, now, run_scheduler
from tests.support.processes import eventually, lines
from tests.support.site import stop


def test_on_record_receives_each_stored_record_off_the_scheduling_thread(store):
    heard = []

    def on_record(run):
        heard.append(
            (run, run in list(store.runs()), threading.current_thread() is threading.main_thread())
        )
        raise ValueError("a listener's own fault stops nothing")

    clock = FakeClock("2027-01-01T00:00:30Z")
    run_scheduler(
        {"a": "@hourly"},
        str,
        clock=clock,
        until="2027-01-01T03:30Z",
        store=store,
        on_record=on_record,
    )
    assert heard == [(run, True, False) for run in store.runs()]
    assert len(heard) >= 3


def test_a_failure_and_its_recovery_are_notified_and_the_urls_stay_secret(site, web, monkeypatch):
    monkeypatch.setenv("CRONFP_NOTIFY", f"json://{web.host}/s3cret")
    site.write("billing", "env >> o; test -e mended")
    process = site.spawn(site.root, "--heartbeat", f"http://{web.host}/s3cret-beat")
    eventually(lambda: len(web.got) == 2)
    (site.root / "mended").touch()
    eventually(lambda: len(web.got) == 3)
    stop(process)
    [beat, (_, failure), (_, recovery)] = web.got
    first = site.runs("failed")[0]
    assert beat == ("/s3cret-beat", None)
    assert "billing: recovered" in recovery["title"]
    for part in (
        f"{first.scheduled:%H:%M}",
        "exit code 1",
        f"cronfp logs billing --run {first.id}",
    ):
        assert part in failure["message"]
    assert [
        path for path in site.root.rglob("*") if path.is_file() and b"s3cret" in path.read_bytes()
    ] == []


def test_an_outage_of_200_dags_is_one_message(web, store):
    dags = {f"d{n}": "0 3 * * *" for n in range(200)}
    for day in ("2027-01-01", "2027-01-02"):
        clock = FakeClock(f"{day}T12:00Z")
        run_scheduler(
            dags,
            str,
            clock=clock,
            until=f"{day}T12:01Z",
            store=store,
            notify=[f"json://{web.host}"],
        )
    [(_, message)] = web.got
    assert message["title"].endswith("200 missed")


def test_a_receiver_that_hangs_delays_no_launch(site, web):
    web.answering.clear()
    site.write("a", "false")
    site.spawn(site.root, "--notify", f"json://{web.host}", "--heartbeat", f"http://{web.host}")
    eventually(lambda: len(web.got) == 2)
    seen = len(site.runs("failed"))
    eventually(lambda: len(site.runs("failed")) >= seen + 2)
    assert not site.runs("missed")


@pytest.mark.parametrize(
    "options", [{"notify": ["nothing://s3cret"]}, {"heartbeat": "ftp://s3cret"}]
)
def test_a_bad_url_is_refused_without_being_shown(options):
    with pytest.raises(CronError) as refused:
        run_scheduler(
            {"a": at(now(UTC) + timedelta(days=1))}, str, store=Store(":memory:"), **options
        )
    assert "s3cret" not in str(refused.value)


def test_a_failure_is_mailed_once_with_its_logs_and_no_forged_header(site, inbox):
    settings = f"""schedule: '* * * * * *'
mail_on: {{failure: true}}
smtp: {{host: 127.0.0.1, port: {inbox.port}}}
error_mail: {{from: a@example.com, to: ops@example.com,
  prefix: "[ERROR]\\nBcc: x@example.com", attach_logs: true}}"""
    site.write("billing", "echo the cause; echo >> o; false", settings)
    process = site.spawn(site.root)
    eventually(lambda: inbox and len(lines(site.root / "o")) >= 3)
    stop(process)
    [mail] = inbox
    assert (mail["To"], mail["Bcc"]) == ("ops@example.com", None)
    assert mail["Subject"].endswith("billing (failed)")
    assert "the cause" in next(mail.iter_attachments()).get_content()
