"""`explain` and `why`."""

import json
from datetime import date
from itertools import product
from pathlib import Path

import holidays
import pytest

from cronfp import CronError, at, cron_parse, explain, interval, why
from tests.support.model import MADRID, madrid

NIGHTLY = cron_parse("30 2 * * *", tz=MADRID)
MONTH_END = cron_parse("0 18 L * *")


@pytest.mark.parametrize(
    ("schedule", "want"),
    [
        ("* * * * *", "Every minute"),
        ("*/7 * * * *", "At 0, 7, 14, 21, 28, 35, 42, 49 and 56 minutes past every hour"),
        ("0 0-23/5 * * *", "At 00:00, 05:00, 10:00, 15:00 and 20:00 every day"),
        (
            "0 */13 * * *",
            "At 00:00 and 13:00 (following real time when the clocks change) every day",
        ),
        ("*/30 2 * * *", "Every 30 minutes from 02:00 through 02:30"),
        ("30 */2 * * *", "Every 2 hours, starting at 00:30"),
        (
            "0,30 9-17 * * *",
            "At 0 and 30 minutes past each hour from 09:00 through 17:30 every day",
        ),
        (
            "*/20 22-2 * * *",
            "Every 20 minutes from 00:00 through 02:40 and from 22:00 through 23:40",
        ),
        ("0 9 * * fri-mon", "At 09:00, Friday through Monday"),
        (
            "0 0 15W,L-1 1-3 *",
            "At 00:00 on the 2nd-to-last day and the weekday nearest the 15th of January "
            "through March",
        ),
        ("0 0 * * 5#3", "At 00:00 on the third Friday of every month"),
        ("0 0 */2 * 1", "At 00:00 on the odd days of the month or on Mondays"),
        (
            cron_parse("0 0 */2 * 1", dialect="vixie"),
            "At 00:00 on days that are both an odd day of the month and a Monday",
        ),
        (cron_parse("*/10 * * * * *", dialect="seconds"), "Every 10 seconds"),
        (NIGHTLY, "At 02:30 every day (Europe/Madrid)"),
        ("* */2 * * *", "Every minute during every other hour, starting at 00:00"),
        (cron_parse("0 0 13 * *") - "* * * * sat-thu", "At 00:00 on Friday the 13th"),
        (
            cron_parse("Fri *-*-15..21", dialect="systemd"),
            "At 00:00 on the third Friday of every month",
        ),
        (
            cron_parse("@hourly") - "* 22-5 * * *",
            "Every hour, on the hour, except from 22:00 through 05:59",
        ),
        (
            interval("90m") & "* 9-17 * * 1-5",
            "Every 90 minutes, but only from 09:00 through 17:59 on weekdays",
        ),
        (
            cron_parse("0 9 * * 1-5", tz="UTC").nth(3),
            "At 09:00 on the third business day of each month (UTC)",
        ),
        (NIGHTLY.shift("-1h"), "At 02:30 every day (Europe/Madrid), moved 1 hour earlier"),
        (
            cron_parse("0 9 * * *").except_on([date(2027, 8, day) for day in range(1, 22)]),
            "At 09:00 every day, except on 2027-08-01 through 2027-08-21",
        ),
        (
            MONTH_END.roll(holidays.US()),
            "At 18:00 on the last day of every month, moved to the previous business day "
            "if it falls on a weekend or on a US holiday",
        ),
    ],
    ids=lambda value: "",
)
def test_explain_puts_a_schedule_into_english(schedule, want):
    assert explain(schedule) == want


def test_expressions_share_a_description_only_when_they_are_equal():
    tables = (Path(__file__).parents[2] / "conformance").glob("*.jsonl")
    cases = [json.loads(line) for table in tables for line in table.read_text().splitlines()]
    minutes = [
        "*",
        "0-59",
        "0",
        "*/60",
        "*/30",
        "0,30",
        "*/5",
        "0-55/5",
        "5/5",
        "*/7",
        "0-59/7",
        "15",
        "1-3",
    ]
    hours = [
        "*",
        "0-23",
        "0",
        "*/24",
        "*/12",
        "0,12",
        "*/2",
        "0-22/2",
        "1/2",
        "*/5",
        "0-20/5",
        "9-17",
        "9,17",
        "9-11,14-17",
    ]
    times = [f"{m} {h}" for m, h in product(minutes, hours)]
    days = [
        " ".join(day)
        for day in product(
            ["*", "1-31", "*/2", "1", "L", "*,L"],
            ["*", "1"],
            ["*", "0-6", "*/2", "1", "1L", "1-5", "1,1L"],
        )
    ]
    texts = (
        [case["expr"] for case in cases if "want" in case]
        + [f"{t} * * *" for t in times]
        + [f"0 9 {d}" for d in days]
    )
    expressions = [
        cron_parse(text, dialect=dialect) for text in texts for dialect in ("dagu", "vixie")
    ]
    expressions += [
        cron_parse(f"{s} {t} * * *", dialect="seconds")
        for s in ("*/20", "30", "1,2")
        for t in times
    ]
    described = {}
    for expression in expressions:
        assert described.setdefault(explain(expression), expression) == expression
    assert len(described) == len(set(expressions))


def test_combinations_that_differ_read_differently():
    a = cron_parse("0 9 * * *")
    b = cron_parse("0 9 * * 1")
    days = [date(2027, 1, n) for n in range(1, 21)]
    schedules = [
        a | b,
        a - b,
        b - a,
        (a - b) | b,
        a - (b | b),
        a.roll(),
        a.roll(to="next"),
        a.roll(days),
        at(days[0]),
    ]
    schedules += [a.every(2, days[0]), a.every(2, days[1]), a.every(3, days[0])]
    schedules += [a.except_on(days[:n] + days[n + 1 :]) for n in (5, 6)]
    assert len(set(map(explain, schedules))) == len(schedules)


@pytest.mark.parametrize(
    ("schedule", "when", "fires", "says"),
    [
        ("0 9 * * *", "2027-01-01T09:00:30", True, "every field matches"),
        ("0 9 * * *", "2027-01-01T10:00", False, "the hour is 10, and the hour field allows 9."),
        ("0 9 * 2 *", "2027-01-01T09:00", False, "the month field allows February"),
        ("0 9 13 * 5", "2027-01-01T09:00", True, "one day field matching is enough"),
        ("0 9 13 * 5", "2027-01-02T09:00", False, "allows the 13th; it is a Saturday"),
        (NIGHTLY, "2027-03-28T02:30", False, "the fire moves to 03:00"),
        (NIGHTLY, "2027-03-28T03:00", True, "skipped fire of 02:30 moves here"),
        (NIGHTLY, madrid("2027-10-31T02:30"), True, "only on the first pass"),
        (NIGHTLY, "2027-10-31T01:30Z", False, "only on the first pass"),
        ("*/30 * * * *", madrid("2027-10-31T02:30", fold=1), True, "both passes"),
        ("*/30 * * * *", madrid("2027-03-28T02:30"), False, "forward from 02:00 to 03:00."),
        (
            NIGHTLY - "* * * * fri",
            "2027-01-01T02:30",
            False,
            "subtracted schedule, which matches on Fridays",
        ),
        (
            NIGHTLY.except_on(holidays.US()),
            "2027-01-01T02:30",
            False,
            "excluded date (New Year's Day)",
        ),
        (NIGHTLY.every(2, "2027-01-01"), "2027-01-02T02:30", False, "one fire in 2"),
        (NIGHTLY.every(2, "2027-01-01"), "2026-01-02T02:30", False, "only starts from"),
        (
            MONTH_END.roll(holidays.US()),
            "2027-05-31T18:00",
            False,
            "previous business day, 2027-05-28",
        ),
        (
            MONTH_END.roll(holidays.US()),
            "2027-05-28T18:00",
            True,
            "2027-05-31 is a holiday (Memorial Day)",
        ),
        (
            MONTH_END | "0 9 * * *",
            "2027-01-01T09:00",
            True,
            ': for "at 09:00 every day", every field matches.',
        ),
    ],
)
def test_why_says_whether_it_fires_and_the_reason(schedule, when, fires, says):
    answer = why(schedule, when)
    assert answer.startswith("Fires" if fires else "Does not fire")
    assert says in answer


def test_bad_text_raises():
    with pytest.raises(CronError):
        explain("nonsense")
