"""Whatever `explain` says, `parse_schedule` reads back."""

import json
from datetime import date, timedelta
from pathlib import Path

import holidays
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from cronfp import (
    CronError,
    CronExpression,
    at,
    cron_parse,
    explain,
    interval,
    next_fire,
    parse_schedule,
    rrule,
    union,
)
from tests.support.model import crons, near_changes
from tests.support.rules import rules
from tests.support.trees import trees

CONFORMANCE = Path(__file__).parents[2] / "conformance"
NINE = cron_parse("0 9 * * *", tz="Europe/Madrid")


def stamps(schedule, start, count):
    return [fire.timestamp() for fire in next_fire(schedule, start)[:count]]


def assert_reads_back(schedule, start, count=60, key=None):
    text = explain(schedule)
    read = parse_schedule(text, key=key)
    assert stamps(read, start, count) == stamps(schedule, start, count), text
    return read


@given(
    crons(),
    st.sampled_from(["dagu", "vixie", "seconds"]),
    st.sampled_from(["0", "*", "*/20", "30", "1,2", "5-50/7"]),
    st.sampled_from([None, "both", "first", "second"]),
    near_changes(),
)
def test_random_expressions(cron, dialect, seconds, dst, start):
    text = f"{seconds} {cron.text}" if dialect == "seconds" else cron.text
    assume(start.year > 2025 or dst is None)  # `explain` knows a zone by its present rules
    expression = cron_parse(text, dialect=dialect, tz=start.tzinfo, dst=dst)
    assert isinstance(assert_reads_back(expression, start), CronExpression)


@given(crons(), near_changes())
def test_an_expression_with_no_zone_has_the_same_fires_in_any(cron, start):
    assert_reads_back(cron_parse(cron.text), start)


@pytest.mark.parametrize("table", sorted(CONFORMANCE.glob("dialects/*")), ids=lambda t: t.stem)
def test_the_expressions_of_every_dialect(table):
    cases = [json.loads(line) for line in table.read_text().splitlines()]
    readable = [case for case in cases if not case.get("error")]
    for case in readable:
        tz = case.get("tz") or "Europe/Madrid"
        schedule = parse_schedule(case["expr"], dialect=case["dialect"], tz=tz)
        assert_reads_back(schedule, case.get("after", "2027-01-01"), count=12)
    assert len(readable) > 50


@given(st.data(), near_changes())
def test_random_combinations(data, start):
    schedule = data.draw(trees(start)).schedule
    text = explain(schedule)
    assume(len(text) <= 1000 and "set times" not in text)
    end = start + timedelta(days=3)
    read = parse_schedule(text, key="k")
    assert stamps(read.during(None, end), start, 500) == stamps(
        schedule.during(None, end), start, 500
    ), text


@given(rules(), st.sampled_from([None, "Europe/Madrid"]), st.sampled_from(["00:00", "09:03:20"]))
def test_random_rules(text, tz, time):
    schedule = rrule(text, since=f"2027-03-25T{time}", tz=tz)
    assert_reads_back(schedule, "2027-01-01T00:00Z", count=150)


@pytest.mark.parametrize(
    "schedule",
    [
        union(),
        NINE.roll(),
        NINE.roll(holidays.US(subdiv="CA"), to="next", weekend="fri,sat"),
        NINE.roll(["2027-01-05"], weekend=""),
        NINE.except_on([holidays.NYSE(), *(date(2027, 1, day) for day in range(4, 20))]),
        NINE.except_on([]),
        cron_parse("0 9 * * 1-5").except_on(holidays.AT()).nth(3),
        cron_parse("0 9 * * 1-5").nth(-2, per="quarter"),
        cron_parse("0 9 * * fri").nth(20, per="year"),
        NINE.nth(2, per="week") & "* * * 3 *",
        NINE.every(2, "2027-01-06", per="quarter"),
        NINE.first(1, "2027-02-01"),
        NINE.first(1200, "2027-02-01T12:00"),
        NINE.during(end="2027-01-09T09:00"),
        NINE.during("2027-10-31T02:30+01:00"),
        NINE - "CRON_TZ=Asia/Tokyo * 17 * * mon",
        NINE & (cron_parse("* * * * sat") | "* * 15 * *"),
        NINE | (cron_parse("0 10 * * *") | "0 11 * * mon").shift("5m"),
        NINE | "CRON_TZ=Japan 0 9 * * *" | at("2027-01-03T12:00Z"),
        cron_parse("0 9 * * *", tz="+05:30"),
        cron_parse("0 9 * * *", tz="CET"),
        cron_parse("0 0 13 * *") - "* * * * sat-thu",
        cron_parse("0 * * * *") - "* 22-5 * * fri",
        interval("10s") - cron_parse("0 * * * * *", dialect="seconds"),
        interval("1h", tz="Asia/Kolkata"),
        interval("24h", tz="Europe/Madrid"),
        interval("14d", since="2027-01-05T10:00"),
        interval("50h5m"),
        rrule(
            "FREQ=WEEKLY;COUNT=5\nRDATE:20270102T120000Z\nEXDATE:20270108T090000", "2027-01-01T09"
        ),
        rrule("FREQ=DAILY;UNTIL=20270110T090000", "2027-01-01T09:00").shift("1h"),
    ],
    ids=explain,
)
def test_each_form_of_schedule(schedule):
    assert_reads_back(schedule, "2027-01-01T00:00Z", count=400)


@pytest.mark.parametrize(
    "schedule",
    [
        union(*(at(date(2027, 1, day)) for day in range(1, 9))),
        NINE.except_on([date(2027, month, 5) for month in range(1, 13)]),
        NINE.except_on(holidays.NL(categories=("public", "optional"))),
        NINE.except_on(holidays.US(observed=False)),
    ],
    ids=explain,
)
def test_an_explanation_that_only_sums_up_is_refused(schedule):
    with pytest.raises(CronError):
        parse_schedule(explain(schedule))
