"""DAG files that name a calendar file."""

from functools import partial

import pytest

from cronfp import CronError, load_dags, next_fire
from tests.support.calendars import calendar
from tests.support.scenes import play, t

FROZEN = "schedule:\n  - cron: '*/10 * * * *'\n    then:\n      - except: {ics: freezes.ics}\n"


def freeze(start, end):
    return calendar(f"DTSTART:{t(start):%Y%m%dT%H%M%SZ} DTEND:{t(end):%Y%m%dT%H%M%SZ}")


@pytest.mark.parametrize(
    ("schedule", "first"),
    [
        ("{ics: team/days.ics}", "01-04 00:00"),
        ("[{ics: team/days.ics, summary: party}]", "01-08 18:00"),
        ("[{cron: daily at 9, then: [except: {ics: team/days.ics}]}]", "01-06 09:00"),
        ("[{cron: daily at 9, then: [only: {ics: team/days.ics}]}]", "01-04 09:00"),
        ("[{cron: daily at 9, then: [except_on: {ics: team/days.ics}]}]", "01-06 09:00"),
        (
            "[{cron: '0 9 4 * *', then: [roll: {holidays: {ics: team/days.ics}, to: next}]}]",
            "01-06 09:00",
        ),
        ("[{cron: '0 9 8 * *', then: [roll: {ics: team/days.ics}]}]", "01-07 09:00"),
    ],
)
def test_a_calendar_is_a_schedule_a_mask_or_days_off(tmp_path, schedule, first):
    (tmp_path / "team").mkdir()
    events = "DTSTART:20270104 DTEND:20270106", "SUMMARY:Party DTSTART:20270108T180000"
    (tmp_path / "team" / "days.ics").write_text(calendar(*events))
    (tmp_path / "a.yaml").write_text(f"schedule: {schedule}")
    [dag] = load_dags(tmp_path, tz="Europe/Madrid")
    fire = next_fire(dag.schedule, "2027-01-03T23:00")[0]
    assert f"{fire:%m-%d %H:%M%z}" == f"{first}+0100"


@pytest.mark.parametrize(
    ("contents", "says"),
    [(None, "No such file"), ("", "not a calendar"), (calendar("DTSTART:soon"), "can't be read")],
)
def test_a_missing_or_broken_calendar_is_a_mistake_in_the_dag(tmp_path, contents, says):
    (tmp_path / "a.yaml").write_text(FROZEN)
    if contents is not None:
        (tmp_path / "freezes.ics").write_text(contents)
    with pytest.raises(CronError, match=f"a.yaml:2: .*freezes.ics: .*{says}"):
        load_dags(tmp_path)


def test_a_running_scheduler_follows_its_calendars(tmp_path, store):
    dags = tmp_path / "dags"
    dags.mkdir()
    (dags / "a.yaml").write_text(FROZEN)
    save = (dags / "freezes.ics").write_text
    cues = [
        (t("09:05"), partial(save, freeze("09:20", "09:40"))),
        (t("09:25"), partial(save, freeze("09:40", "09:50"))),
    ]
    assert play(dags, store, "09:00", "09:55", cues=cues) == ["a 09:10", "a 09:30", "a 09:50"]
