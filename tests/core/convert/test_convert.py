from datetime import date
from functools import reduce
from operator import or_
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cronfp import CronError, between, convert, cron_parse, interval, next_fire, parse_schedule
from cronfp.core.cron.dialects import DIALECT_NAMES
from tests.support.dialects import cases_in, has_rules
from tests.support.model import crons


@pytest.mark.parametrize(
    ("text", "source", "target", "want"),
    [
        ("*/15 9-17 * * 1-5", "dagu", "aws", "cron(*/15 9-17 ? * MON-FRI *)"),
        ("*/15 9-17 * * 1-5", "dagu", "systemd", "Mon..Fri *-*-* 09..17:00..59/15:00"),
        ("0 0 9 ? * 6", "quartz", "spring", "0 0 9 * * FRI"),
        ("0 0 22-2 ? * 6-2", "quartz", "kubernetes", "0 0-2,22,23 * * MON,FRI,SAT,SUN"),
        ("0 0 0 L-3 * ?", "quartz", "systemd", "*-*~04 00:00:00"),
        ("0 0 * * 5L", "dagu", "systemd", "Fri *-*~01..07 00:00:00"),
        ("Fri *-*-15..21 9:00", "systemd", "quartz", "0 0 9 ? * FRI#3"),
        ("Fri *-*~7/1 9:00 Asia/Tokyo", "systemd", "dagu", "CRON_TZ=Asia/Tokyo 0 9 * * FRIL"),
        ("*~2..16/2", "systemd", "systemd", "*-*~02..16/2 00:00:00"),
        ("weekly", "systemd", "vixie", "0 0 * * MON"),
        ("0 0 13 * 5", "dagu", "spring", "0 0 0 * * FRI | 0 0 0 13 * *"),
        ("0 0 */2 * 1", "dagu", "vixie", "0 0 1-31/2 * MON"),
        ("0 0 */2 * 1", "vixie", "spring", "0 0 0 */2 * MON"),
        ("0 0 L 1,3,4 *", "dagu", "github", "0 0 31 1,3 * | 0 0 30 4 *"),
        ("0 0 LW * *", "dagu", "systemd", "Mon..Fri *-*~01 00:00:00 | Fri *-*~02,03 00:00:00"),
        ("0 0 * * 1#1,5#3", "dagu", "aws", "cron(0 0 ? * MON#1 *) | cron(0 0 ? * FRI#3 *)"),
        ("0 0 */7 * *", "dagu", "systemd", "*-*-01..31/7 00:00:00"),
        ("0 9 * * mon,fri#3", "dagu", "quartz", "0 0 9 ? * MON | 0 0 9 ? * FRI#3"),
        ("0 9 15,L * *", "dagu", "quartz", "0 0 9 15 * ? | 0 0 9 L * ?"),
        ("0 9 1W,15W * *", "dagu", "aws", "cron(0 9 1W * ? *) | cron(0 9 15W * ? *)"),
        ("0 9 31W * *", "dagu", "quartz", "0 0 9 31W 1,3,5,7,8,10,12 ?"),
        ("0 9 L-29W * *", "dagu", "quartz", "0 0 9 2W 1,3,5,7,8,10,12 ? | 0 0 9 1W 4,6,9,11 ?"),
        ("0 9 30W 4,6 *", "dagu", "spring", "0 0 9 LW 4,6 *"),
        ("0 9 L-30 * *", "dagu", "spring", "0 0 9 1 1,3,5,7,8,10,12 *"),
        ("0 9 * * mon#5", "dagu", "spring", "0 0 9 29-31 * MON"),
        ("rate(36 hours)", "aws", "kubernetes", "@every 36h"),
        ("@every 1d", "dagu", "aws", "rate(1 day)"),
        ("at(2030-01-31T09:00:00)", "aws", "systemd", "2030-01-31 09:00:00"),
    ],
)
def test_it_writes_the_same_fires_in_the_targets_words(text, source, target, want):
    assert " | ".join(convert(parse_schedule(text, dialect=source), target)) == want


@pytest.mark.parametrize("text", ["0,30 2 * * *", "0 0-23/6 * * *"])
def test_a_fixed_time_is_not_written_with_a_star_which_differs_at_a_clock_change(text):
    assert convert(cron_parse(text), "vixie") == [text]


def test_combinations_come_to_the_fewest_texts():
    assert convert(cron_parse("0 9 * * 1") | "0 9 * * 2" | "0 17 * * 1,2", "github") == [
        "0 9,17 * * MON,TUE"
    ]
    assert convert(cron_parse("*/5 9-17 * * *") - "* 12 * * *" - "* * * * 0,6", "vixie") == [
        "*/5 9-11,13-17 * * MON-FRI"
    ]


@pytest.mark.parametrize(
    ("schedule", "target", "says"),
    [
        (cron_parse("30 * * * * *", dialect="seconds"), "aws", "seconds"),
        (cron_parse("0 0 1 1 ? 2030", dialect="aws"), "spring", "years"),
        ("0 0 L * *", "kubernetes", "the last day"),
        ("0 0 L * *", "vixie", "the last day"),
        (cron_parse("Fri *-*-13", dialect="systemd"), "quartz", "Friday the 13th"),
        ("0 0 29W 2 *", "quartz", "nearest the 29th"),
        ("0 0 L-28 * *", "spring", "29th-to-last"),
        ("@every 7m", "systemd", "interval"),
        (interval("7m", since="2027-01-01"), "aws", "counts"),
        (cron_parse("@daily").shift("1h"), "dagu", "shift"),
        (cron_parse("@daily", tz="UTC") | "CRON_TZ=Asia/Tokyo @daily", "github", "several zones"),
    ],
    ids=lambda _: "",
)
def test_it_names_what_cannot_be_said(schedule, target, says):
    with pytest.raises(CronError, match=f"{target} can't say .*{says}"):
        convert(schedule, target)


def needs_more_than_plain_fields(cron):
    """Whether some dialect may lack its days: it has L, W or #, or needs both day fields."""
    wants_both = len(cron.dom) < 31 and len(cron.dow) < 7 and not cron._days.either
    return wants_both or has_rules(cron)


def assert_same_fires(schedule, target):
    try:
        texts = convert(schedule, target)
    except CronError as error:
        assert "can't say" in str(error) or "never fires" in str(error)
        assert not schedule._days.ever or needs_more_than_plain_fields(schedule)
        return
    back = reduce(or_, (parse_schedule(text, dialect=target) for text in texts))
    for year in (2027, 2028, 2031):
        start = date(year, 2, 20)
        counts = [
            between(each, start, date(year + 1, 1, 1)).count()
            for each in (schedule, back, schedule | back)
        ]
        assert len(set(counts)) == 1, texts


@given(crons(), st.sampled_from(["dagu", "vixie"]), st.sampled_from(DIALECT_NAMES))
def test_what_it_writes_parses_back_to_the_same_fires(cron, source, target):
    assert_same_fires(cron_parse("0 " + cron.text.partition(" ")[2], dialect=source), target)


@given(crons(any_day=True), crons(any_day=True), st.sampled_from(DIALECT_NAMES), st.booleans())
def test_a_converted_combination_parses_back_to_the_same_fires(a, b, target, subtracts):
    week = "2027-01-04", "2027-02-08"
    schedule = cron_parse(a.text) - b.text if subtracts else cron_parse(a.text) | b.text
    try:
        back = reduce(
            or_, (parse_schedule(text, dialect=target) for text in convert(schedule, target))
        )
    except CronError as error:
        assert "can't say" in str(error) or "never fires" in str(error)
        assert has_rules(schedule) or not between(schedule, *week)
    else:
        assert list(between(back, *week)) == list(between(schedule, *week))


@pytest.mark.parametrize("name", ["aws", "quartz", "spring", "systemd"])
def test_each_dialect_can_write_its_own_expressions_as_one(name):
    cases = cases_in(Path(__file__).parents[2] / "conformance" / "dialects" / f"{name}.jsonl")
    for schedule in (
        parse_schedule(case["expr"], dialect=name) for case in cases if "fires" in case
    ):
        [text] = convert(schedule, name)
        ours, theirs = (
            next_fire(each, "2027-01-01", tz="UTC")[:50]
            for each in (schedule, parse_schedule(text, dialect=name, tz=schedule.tz))
        )
        assert list(ours) == list(theirs)


@pytest.mark.parametrize(
    ("text", "target", "is_doubled"),
    [
        ("0 9 1 * 1", "aws", True),
        ("0 9 * * mon#1,fri#3", "aws", False),
        ("0 9 1 * 1", "systemd", False),
    ],
)
def test_the_command_says_when_two_texts_would_start_a_job_twice(cli, text, target, is_doubled):
    code, out, err = cli("convert", text, "--to", target)
    assert (code, len(out.splitlines())) == (0, 2)
    assert ("starts the job twice" in err) == is_doubled


@pytest.mark.parametrize(
    ("text", "zone", "is_touched"),
    [
        ("30 2 * * *", "Europe/Madrid", True),
        ("30 9 * * *", "Europe/Madrid", False),
        ("30 2 * * *", "Asia/Tokyo", False),
    ],
)
def test_it_speaks_of_clock_changes_only_if_one_touches_a_fire(cli, text, zone, is_touched):
    _, _, err = cli("convert", text, "--to", "systemd", "--tz", zone)
    assert ("clock change" in err) == is_touched
