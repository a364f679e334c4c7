"""`explain`, `why`, `lint` and `dst_report` of calendars' rules."""

from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cronfp import cron_match, cron_next, dst_report, explain, lint, rrule, why
from tests.support.rules import rules

LAST_BUT_ONE = "FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-2"


def from_friday(text, time="09:00", tz=None):
    return rrule(text, since=f"2027-01-01T{time}", tz=tz)


@pytest.mark.parametrize(
    ("text", "want"),
    [
        ("FREQ=DAILY", "At 09:00 every day"),
        ("FREQ=DAILY;INTERVAL=3", "At 09:00 every 3rd day"),
        (
            "FREQ=WEEKLY;INTERVAL=2;BYDAY=TU,TH",
            "At 09:00 on Tuesdays and Thursdays, every other week",
        ),
        ("FREQ=MONTHLY;INTERVAL=18;BYMONTHDAY=-1", "At 09:00 on the last day of every 18th month"),
        ("FREQ=MONTHLY;BYDAY=-2FR", "At 09:00 on the second-to-last Friday of every month"),
        (LAST_BUT_ONE, "At 09:00 on the second-to-last weekday of every month"),
        ("FREQ=YEARLY;BYMONTH=11;BYDAY=4TH", "At 09:00 on the fourth Thursday of November"),
        ("FREQ=YEARLY;BYDAY=20MO", "At 09:00 on the 20th Monday of the year"),
        ("FREQ=YEARLY;BYWEEKNO=20;BYDAY=MO", "At 09:00 on Mondays in the 20th week of the year"),
        ("FREQ=YEARLY;BYYEARDAY=-1,100", "At 09:00 on the 100th and last day of the year"),
        ("FREQ=HOURLY;INTERVAL=5", "Every 5 hours"),
        ("FREQ=MINUTELY;INTERVAL=20;BYHOUR=9,10,11", "Every 20 minutes from 09:00 through 11:40"),
    ],
)
def test_explain_puts_a_rule_into_english(text, want):
    assert explain(from_friday(text)).partition(", from 2027-01-01")[0] == want


def test_explain_gives_a_rules_bounds_and_dates():
    text = "FREQ=WEEKLY;COUNT=10\nRDATE:20270102T120000Z\nEXDATE:20270108T090000"
    assert explain(from_friday(text, tz="Europe/Madrid")) == (
        "At 09:00 on Fridays (Europe/Madrid), from 2027-01-01, 10 times; "
        "and also at 2027-01-02 13:00; in each case except at 2027-01-08 09:00"
    )


@pytest.mark.parametrize(
    ("text", "when", "says"),
    [
        ("FREQ=WEEKLY", "2027-01-08T09:00", "the rule is at 09:00 on Fridays"),
        ("FREQ=WEEKLY", "2026-12-25T09:00", "only starts at 2027-01-01 09:00"),
        ("FREQ=WEEKLY", "2027-01-09T09:00", "it is a Saturday, and the rule allows Fridays"),
        ("FREQ=WEEKLY", "2027-01-08T10:00", "the hour is 10, and the rule allows 9"),
        ("FREQ=WEEKLY;INTERVAL=2", "2027-01-08T09:00", "this is 1 week after one of those"),
        ("FREQ=DAILY;INTERVAL=2", "2027-01-02T09:00", "keeps every other day"),
        ("FREQ=DAILY;COUNT=2", "2027-01-03T09:00", "last of its 2 times is at 2027-01-02 09:00"),
        ("FREQ=DAILY;UNTIL=20270102T090000", "2027-01-03T09:00", "ends at 2027-01-02 09:00"),
        (LAST_BUT_ONE, "2027-01-29T09:00", "BYSETPOS keeps only the second-to-last"),
        ("FREQ=DAILY\nEXDATE:20270102T090000", "2027-01-02T09:00", "EXDATE leaves it out"),
        ("FREQ=DAILY;BYHOUR=2", "2027-03-28T02:00", "the fire moves to 03:00"),
        ("FREQ=DAILY;BYHOUR=2;BYMINUTE=30", "2027-03-28T02:30", "the fire moves to 03:30"),
        ("FREQ=DAILY;BYHOUR=2;BYMINUTE=30", "2027-03-28T03:30", "fire of 02:30 moves here"),
        ("FREQ=DAILY;BYHOUR=2", "2027-10-31T01:00Z", "only on the first pass"),
    ],
)
def test_why_names_the_part_of_a_rule(text, when, says):
    assert says in why(from_friday(text, tz="Europe/Madrid"), when)


@given(rules(), st.datetimes(datetime(2026, 12, 1), datetime(2028, 1, 1)))
def test_any_rule_has_words(text, when):
    schedule = from_friday(text)
    assert "=" not in explain(schedule)
    assert schedule._repr_html_()
    for time in filter(None, [when, cron_next(schedule, when)]):
        assert why(schedule, time).startswith("Fires") == cron_match(schedule, time)


@pytest.mark.parametrize(
    ("text", "time", "codes"),
    [
        ("FREQ=WEEKLY", "09:00", []),
        ("FREQ=HOURLY", "09:00", []),
        ("FREQ=DAILY;INTERVAL=7;BYDAY=MO", "09:00", ["never"]),
        ("FREQ=MONTHLY;BYMONTHDAY=30", "09:00", ["short-month"]),
        ("FREQ=MONTHLY;BYMONTHDAY=30,-1;BYSETPOS=1", "09:00", []),
        ("FREQ=DAILY;COUNT=3", "09:00", ["past"]),
        ("FREQ=DAILY", "02:30", ["dst-moved"]),
    ],
)
def test_lint_knows_rules(text, time, codes):
    findings = lint(from_friday(text, time, "Europe/Madrid"), now="2027-06-01")
    assert [finding.code for finding in findings] == codes


def test_dst_report_shows_where_a_rules_fire_moves():
    [(wall, effect, [fire])] = dst_report(
        from_friday("FREQ=DAILY", "02:30"), 2027, tz="Europe/Madrid"
    )
    assert (f"{wall:%H:%M}", effect, f"{fire:%H:%M}") == ("02:30", "moved", "03:30")
