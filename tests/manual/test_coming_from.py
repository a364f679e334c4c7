"""What the manual says of other packages, held against those packages."""

import threading
from datetime import UTC, datetime, timedelta
from importlib import import_module
from itertools import islice

import pytest
from apscheduler.jobstores.sqlalchemy import SQLAlchemyJobStore
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.cron import CronTrigger
from celery import Celery
from celery.beat import PersistentScheduler
from celery.schedules import crontab
from croniter import croniter

from cronfp import CronError, at, between, cron_parse, interval, next_fire
from tests.support.manual import blocks, file_named_in
from tests.support.model import MADRID, madrid

NEW_YEAR = madrid("2027-01-01")
THE_NIGHT_THE_CLOCKS_GO_BACK = madrid("2027-10-31T01:10")


@pytest.fixture
def module_in(tmp_path, monkeypatch):
    """Import a module that the manual shows."""

    def module_in(name):
        shown = blocks("from-other-libraries.md", "python")
        [text] = [text for _, text in shown if file_named_in(text) == name]
        file = tmp_path / file_named_in(text)
        file.write_text(text)
        monkeypatch.syspath_prepend(tmp_path)
        return import_module(file.stem)

    return module_in


def fires_of(trigger, start):
    fire = trigger.get_next_fire_time(None, start)
    while fire:
        yield fire
        fire = trigger.get_next_fire_time(fire, fire)


def spelt(fires, form, count):
    return " ".join(
        format(fire.astimezone(UTC).astimezone(MADRID), form) for fire in islice(fires, count)
    )


@pytest.mark.parametrize(
    ("text", "start", "form", "theirs", "ours"),
    [
        ("0 9 * * 1", "2027-01-04", "%a", "Tue", "Mon"),
        ("0 9 * * 1-5", "2027-01-04", "%a", "Tue Wed Thu Fri Sat", "Mon Tue Wed Thu Fri"),
        ("0 9 * * mon", "2027-01-04", "%a", "Mon", "Mon"),
        ("0 9 13 * fri", "2027-01-09", "%a%d", "Fri13 Fri13", "Wed13 Fri15"),
        ("30 2 * * *", "2027-03-28", "%H:%M", "03:30", "03:00"),
        ("30 2 * * *", "2027-10-31", "%d", "31 31", "31 01"),
    ],
)
def test_where_apscheduler_differs(text, start, form, theirs, ours):
    trigger = CronTrigger.from_crontab(text, timezone=MADRID)
    count = len(ours.split())
    assert spelt(fires_of(trigger, madrid(start)), form, count) == theirs
    assert spelt(next_fire(text, madrid(start)), form, count) == ours


def test_the_trigger_has_the_schedules_fires_in_order_and_ends_with_it(module_in):
    start = THE_NIGHT_THE_CLOCKS_GO_BACK
    schedule = cron_parse("*/30 * * * *", tz=MADRID).first(7, since=start)
    fires = list(fires_of(module_in("triggers.py").CronfpTrigger(schedule), start))
    assert fires == [start.astimezone(UTC) + timedelta(minutes=20 + 30 * n) for n in range(7)]


HAS_RUN = threading.Event()


def job():
    HAS_RUN.set()


def test_apscheduler_stores_the_trigger_and_runs_its_job(module_in, tmp_path):
    trigger = module_in("triggers.py").CronfpTrigger(interval("1s", tz="UTC"))
    store = SQLAlchemyJobStore(f"sqlite:///{tmp_path}/jobs.db")
    scheduler = BackgroundScheduler(jobstores={"default": store}, timezone=UTC)
    scheduler.add_job(job, trigger, misfire_grace_time=None)
    scheduler.start()
    try:
        assert HAS_RUN.wait(60)
    finally:
        scheduler.shutdown()


class Time:
    """Beat pickles the function that tells it the time, so this is a class's and no object's."""

    present = None

    @classmethod
    def now(cls):
        return cls.present


def sent_by_beat(wrapped, file, start, end):
    """The times at which a beat that is up from `start` to `end` sends the task."""
    sent = []

    class Beat(PersistentScheduler):
        producer = None

        def apply_entry(self, entry, producer=None):
            sent.append(Time.present)

    Time.present = start.astimezone(UTC)
    app = Celery(broker="memory://", set_as_current=False)
    app.conf.update(result_expires=None, beat_schedule={"a": {"task": "a", "schedule": wrapped}})
    beat = Beat(app, schedule_filename=str(file))
    while Time.present < end:
        wait = beat.tick()
        Time.present += timedelta(seconds=max(wait, 0.01))
    beat.close()
    return [time.replace(microsecond=0) for time in sent]


def test_beat_sends_each_fire_once_and_one_task_for_its_downtime(module_in, tmp_path):
    start = THE_NIGHT_THE_CLOCKS_GO_BACK
    end = madrid("2027-10-31T03:10")
    schedule = cron_parse("*/30 * * * *", tz=MADRID) - at(madrid("2027-10-31T01:30"))
    wrapped = module_in("schedules.py").CronfpSchedule(schedule, Time.now)
    fires = [fire.astimezone(UTC) for fire in between(schedule, start, end)]
    assert sent_by_beat(wrapped, tmp_path / "beat", start, end) == fires
    back = madrid("2027-10-31T09:10")
    assert sent_by_beat(wrapped, tmp_path / "beat", back, back + timedelta(minutes=5)) == [back]


def test_celerys_crontab_wants_both_day_fields():
    start = datetime(2027, 1, 1, tzinfo=UTC)
    theirs = crontab(0, 9, day_of_month=13, day_of_week="fri", nowfun=lambda: start)
    ours = cron_parse("0 9 13 * *") & "* * * * fri"
    assert start + theirs.remaining_estimate(start) == next(next_fire(ours, start))


def test_where_croniter_differs():
    def theirs(text):
        return croniter(text, NEW_YEAR).all_next(datetime)

    assert spelt(theirs("0 0 */1 * 1"), "%a", 2) == "Sat Sun"
    assert spelt(next_fire("0 0 */1 * 1", NEW_YEAR), "%a", 2) == "Mon Mon"
    with pytest.raises(CronError):
        cron_parse("0 0 * * 1-5#2")
    listed = next_fire("0 0 * * 1#2,2#2,3#2,4#2,5#2", NEW_YEAR)
    assert spelt(listed, "%F", 20) == spelt(theirs("0 0 * * 1-5#2"), "%F", 20)
