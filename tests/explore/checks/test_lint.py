import re
from datetime import timedelta

import pytest

from cronfp import Schedule, between, cron_parse, explain, gaps, interval, lint
from tests.support.model import MADRID


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("0 0 31 2 *", "never"),
        ("*/7 * * * *", "uneven-step"),
        ("0 0-23/5 * * *", "uneven-step"),
        ("*/90 * * * *", "step-too-large"),
        ("0 0 13 * 5", "day-or-weekday"),
        ("* 9 * * *", "every-minute"),
        ("* */6 * * *", "every-minute"),
        ("0 9 * * mon/2", "weekday-step"),
        ("0 0 31 * *", "short-month"),
        ("0 0 1,30 * *", "short-month"),
        ("0 0 * * 5#5", "short-month"),
        ("TZ=Europe/Madrid 30 2 * * *", "dst-moved"),
        ("TZ=Europe/Madrid 0 2,3 * * *", "dst-merged"),
        ("TZ=Europe/Madrid 0 */2 * * *", "dst-dropped dst-doubled"),
        ("0 0 5,* * 1", "dialect"),
    ],
)
def test_lint_gives_each_finding_with_a_suggestion(text, codes):
    assert [finding.code for finding in lint(text)] == codes.split()
    assert all(finding.suggestion for finding in lint(text))


@pytest.mark.parametrize(
    "text",
    [
        "* * * * *",
        "*/5 9-17 * * 1-5",
        "* 9-17 * * *",
        "0 9-17/3 * * *",
        "5/15 * * * *",
        "0 0 L */3 *",
        "0 0 31 1,3 *",
        "30 2 * * 1-5",
    ],
)
def test_an_ordinary_schedule_has_no_finding(text):
    assert lint(text, tz=MADRID) == []


@pytest.mark.parametrize(
    ("text", "gap"),
    [
        ("*/45 * * * *", timedelta(minutes=45)),
        ("*/90 * * * *", timedelta(minutes=90)),
        ("*/45 9-17 * * 1-5", timedelta(minutes=45)),
        ("0 */5 * * *", timedelta(hours=5)),
        ("CRON_TZ=UTC 30 */7 * * *", timedelta(hours=7)),
        ("0 9 */10 * *", timedelta(days=10)),
        ("0 9 * * mon/2", timedelta(weeks=2)),
        ("0 9 * * */2", timedelta(days=2)),
        ("* 9 * * *", timedelta(days=1)),
        (cron_parse("*:0/7", dialect="systemd"), timedelta(minutes=7)),
        (cron_parse("0 0 9 ? * 2/2", dialect="quartz"), timedelta(weeks=2)),
    ],
    ids=str,
)
def test_advice_is_right_when_pasted(text, gap):
    [finding] = lint(text)
    code = re.search(r"(?:use|write) ((?:interval|cron_parse)\(.*\)|'.*')\.$", finding.suggestion)[
        1
    ]
    advised = eval(code, {"interval": interval, "cron_parse": cron_parse})
    assert gaps(advised, "2027-01-01", "2027-04-01").usual == gap
    assert lint(advised) == []


@pytest.mark.parametrize(
    ("text", "advice", "pasted"),
    [
        ("0 0 31 2 *", "or L for", "0 0 L 2 *"),
        ("0 0 31 * *", "up to 28", "0 0 28 * *"),
        ("0 0 * * 5#5", "FRIL", "0 0 * * FRIL"),
        ("0 0 1-7 * 1", "mon#1", "0 0 * * mon#1"),
        ("0 0 5,* * 1", "a lone *", "0 0 * * 1"),
        ("TZ=Europe/Madrid 30 2 * * *", "in UTC", "TZ=UTC 30 2 * * *"),
        (cron_parse("* * * * *", dialect="github"), "*/5", "*/5 * * * *"),
        (cron_parse("2020-01-01", dialect="systemd"), "move it on", "2120-01-01"),
        (cron_parse("*-*-31", dialect="systemd"), "~1", "*-*~1"),
    ],
    ids=str,
)
def test_the_other_advice_leaves_no_finding(text, advice, pasted):
    [finding] = lint(text)
    assert advice in finding.suggestion
    assert lint(cron_parse(pasted, dialect=getattr(text, "dialect", "dagu"))) == []


def test_schedules_of_ones_own_with_zones():
    class Mine(Schedule):
        tz = MADRID

        def fires(self, start, *, reverse=False):
            yield from ()

    assert [
        finding.code for finding in lint(cron_parse("30 2 * * *", tz=MADRID) - (Mine() | Mine()))
    ] == ["dst-moved"]


def pasted(finding):
    return eval(re.search(r"use (.*)\.$", finding.suggestion)[1], {"cron_parse": cron_parse})


@pytest.mark.parametrize(
    ("text", "per"),
    [("0 9 * * tue,thu", "week"), ("0 9 1,15 * *", "month"), ("0 9,17 * * *", "day")],
)
def test_every_over_a_few_days_or_times_gets_advice_to_use_per(text, per):
    [finding] = lint(cron_parse(text).every(2, since="2027-01-04"))
    assert finding.code == "every-fire"
    assert pasted(finding) == cron_parse(text).every(2, since="2027-01-04", per=per)
    assert lint(pasted(finding)) == []


@pytest.mark.parametrize("text", ["0 9 * * mon", "0 9 * * 1-5", "*/5 9-17 * * 1,3", "0 */6 * * *"])
def test_every_over_a_pace_has_no_finding(text):
    assert lint(cron_parse(text).every(2, since="2027-01-04")) == []


@pytest.mark.parametrize("since", [None, "2027-01-04T09:30"])
@pytest.mark.parametrize("days", [1, 14])
def test_an_interval_of_days_gets_advice_on_what_keeps_its_time_of_day(days, since):
    drifting = interval(f"{days}d", since, tz="America/New_York")
    [finding] = lint(drifting)
    winter = "2027-01-01", "2027-03-01"
    assert finding.code == "interval-drift"
    assert list(between(pasted(finding), *winter))[-2:] == list(between(drifting, *winter))[-2:]
    assert len({fire.time() for fire in between(pasted(finding), "2027-01-01", "2028-01-01")}) == 1
    assert "24 hours" in explain(drifting)


@pytest.mark.parametrize("tz", [None, "UTC", "Asia/Tokyo"])
def test_an_interval_of_days_has_no_finding_where_the_clocks_never_change(tz):
    assert lint("@every 1d", tz=tz) == []


@pytest.mark.parametrize(
    ("stride", "since", "codes"),
    [(2, "2027-01-04", ["dst-moved"]), (7, "2027-01-04", []), (7, "2027-01-03", ["dst-moved"])],
)
def test_a_clock_change_is_a_finding_only_if_every_keeps_that_nights_fire(stride, since, codes):
    schedule = cron_parse("30 2 * * *", tz="Europe/Madrid").every(stride, since=since)
    assert [finding.code for finding in lint(schedule)] == codes
