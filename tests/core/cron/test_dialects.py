from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cronfp import (
    CronError,
    Dialect,
    between,
    cron_match,
    cron_parse,
    dumps,
    explain,
    lint,
    loads,
    parse_schedule,
)
from cronfp.core.cron.dialects import DIALECT_NAMES
from cronfp.core.fields import DAY_OF_WEEK, HOUR, MINUTE, Field, plain, value
from cronfp.core.times.days import LastDay
from tests.support.dialects import wrong_cases


@pytest.mark.parametrize("name", ["aws", "quartz", "spring", "systemd"])
def test_each_dialect_agrees_with_its_system(name):
    assert (
        wrong_cases(Path(__file__).parents[2] / "conformance" / "dialects" / f"{name}.jsonl") == []
    )


@pytest.mark.parametrize(
    ("dialect", "text", "same"),
    [
        ("kubernetes", "? 20/2 * JAN-mar ?", "* 20,22 * 1-3 *"),
        ("kubernetes", "0 0 */2 * mon", "0 0 1-31/2 * 1"),
        ("kubernetes", "@weekly", "0 0 * * 0"),
        ("github", "20/15 0 1 * MON", "20,35,50 0 1 * 1"),
        ("quartz", "0 0 9 ? JAN/3 MONDAY-FRIDAY", "0 9 * 1/3 1-5"),
        ("quartz", "0 0 9 ? * 2#1,6", "0 9 * * 1#1,5"),
        ("spring", "0 0 9 * * SUN-SUN", "0 9 * * 0"),
        ("systemd", "weekly", "0 0 * * 1"),
        ("systemd", "Wed, 17:48:00.000", "48 17 * * 3"),
        ("dagu", "0 9 L-3W sept tues,thur,thurs", "0 9 l-3w 9 2,4"),
    ],
)
def test_a_dialects_text_equals_the_plain_expression(dialect, text, same):
    assert cron_parse(text, dialect=dialect, dst="both") == cron_parse(same, dst="both")


@pytest.mark.parametrize(
    ("dialect", "text", "says"),
    [
        ("kubernetes", "0 0 * * 7", "Sunday is 0"),
        ("kubernetes", "0 0 L * *", "no L or W"),
        ("kubernetes", "0 0 * * 5#3", "no L or #"),
        ("kubernetes", "0 22-2 * * *", "two ranges"),
        ("kubernetes", "0 0 * * monday", "three letters"),
        ("kubernetes", "@Daily", "write @daily"),
        ("kubernetes", "CRON_TZ=UTC 0 0 * * *", "timeZone"),
        ("kubernetes", "@every 1d", "24h"),
        ("kubernetes", "H * * * *", "cannot read"),
        ("github", "@daily", "no macros"),
        ("github", "0 0 ? * *", "write *"),
        ("quartz", "0 0 12 * * *", "write ?"),
        ("aws", "cron(0 12 * * ?)", "year"),
        ("systemd", "*:*/15", "0/15"),
        ("systemd", "12:00 europe/madrid", "Europe/Madrid"),
        ("dagu", "0 0 9 ? * 2-6", '"quartz" reads it as: at 09:00, Monday through Friday'),
        ("dagu", "0 0 9 ? * 2-6", '"spring" reads it as: at 09:00, Tuesday through Saturday'),
        ("dagu", "0 12 * * ? *", '"aws" reads it as: at 12:00 every day'),
        ("dagu", "0 12 * * ? *", '"seconds" reads it as: at 12 minutes past every hour'),
    ],
)
def test_a_refusal_has_its_remedy(dialect, text, says):
    with pytest.raises(CronError) as refused:
        parse_schedule(text, dialect=dialect)
    assert says in str(refused.value)


@pytest.mark.parametrize(
    ("dialect", "text", "skipped", "repeated"),
    [
        ("github", "30 2 * * *", "03:00+02:00", "02:30+02:00"),
        ("kubernetes", "30 2 * * *", "", "02:30+02:00 02:30+01:00"),
        ("spring", "0 30 2 * * *", "", "02:30+02:00 02:30+01:00"),
        ("aws", "cron(30 2 * * ? *)", "", "02:30+02:00"),
        ("systemd", "02:30", "", "02:30+02:00"),
        ("quartz", "0 30 2 * * ?", "", "02:30+01:00"),
    ],
)
def test_each_does_at_a_clock_change_what_its_system_does(dialect, text, skipped, repeated):
    schedule = cron_parse(text, dialect=dialect, tz="Europe/Madrid")
    nights = [between(schedule, day, f"{day}T12:00") for day in ("2027-03-28", "2027-10-31")]
    assert [
        " ".join(fire.isoformat(timespec="minutes")[11:] for fire in night) for night in nights
    ] == [
        skipped,
        repeated,
    ]


def test_a_dialect_of_ones_own():
    monday_first = Field(DAY_OF_WEEK.name, 0, 6, (*DAY_OF_WEEK.names[1:], "Sunday"))
    mine = Dialect(
        "mine", {monday_first: plain, HOUR: plain, MINUTE: value}, macros={"@lunch": "0-4 12 30"}
    )
    assert cron_parse("@lunch", dialect=mine) == cron_parse("30 12 * * mon-fri")
    assert cron_match(cron_parse("6 9 0", dialect=mine), datetime(2027, 1, 3, 9))
    with pytest.raises(CronError, match="minute"):
        cron_parse("* * *", dialect=mine)


PIECES = [
    *"0123456789*?/-,#LW~:.@() ",
    "..",
    "mon",
    "SUN",
    "jan",
    "UTC",
    "2030",
    "cron(",
    "rate(",
    "at(",
    "@every ",
    "\u0663",
]
WORD = st.sampled_from("*?") | st.lists(st.sampled_from(PIECES), max_size=5).map("".join)


@given(st.lists(WORD, min_size=1, max_size=7).map(" ".join) | st.text())
def test_any_text_under_any_dialect_gives_a_schedule_or_a_cron_error(text):
    for dialect in DIALECT_NAMES:
        try:
            schedule = parse_schedule(text, dialect=dialect)
        except CronError as error:
            assert str(error).replace("\n", "").isprintable()
        else:
            assert loads(dumps(schedule)) == schedule
            assert explain(schedule)
            assert isinstance(lint(schedule), list)


@pytest.mark.parametrize("value", [99, -1, "9", 9.5, LastDay(0)])
def test_a_field_parser_that_gives_what_its_field_cannot_hold_is_refused(value):
    dialect = Dialect("own", {HOUR: lambda field, text: [value]})
    with pytest.raises(CronError, match="hour: its parser made"):
        cron_parse("noon", dialect=dialect)
