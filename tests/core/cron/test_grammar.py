import pickle
from datetime import UTC
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cronfp import CronError, cron_next, cron_parse
from cronfp.core.times.durations import parse_duration
from tests.support.model import crons


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        ("0\t9  *\xa0* MON-Fri\n", "0 9 * * 1-5"),
        ("00 09 ? * monday-FRIDAY", "0 9 * * 1-5"),
        (" @DAILY ", "0 0 * * *"),
        ("@weekly", "0 0 * * 7"),
        ("@annually", "0 0 1 jan *"),
        ("1,,2, * * * *", "1,2 * * * *"),
        ("*/90 * * * *", "0 * * * *"),
        ("+5 * * * *", "5 * * * *"),
        ("0 22-2/2 * * fri-mon", "0 0,2,22 * * 0,1,5,6"),
        ("0 0 * * 1/2", "0 0 * * 1,3,5"),
        ("0 0 * * 1-7/2", "0 0 * * 0,1,3,5"),
        ("0 0 * * 7-2", "0 0 * * 0-2"),
        ("0 0 1-31 * 0-7", "0 0 * * *"),
        ("0 0 lw,l-0 * frIl", "0 0 L,LW * 5L"),
        ("cron_tz=europe/MADRID 0 9 * * *", "TZ=Europe/Madrid 0 9 * * *"),
        ("TZ=America/Port-Au-Prince @daily", "TZ=America/Port-au-Prince 0 0 * * *"),
    ],
)
def test_as_typed_equals_clean(typed, clean):
    assert cron_parse(typed) == cron_parse(clean)
    assert hash(cron_parse(typed)) == hash(cron_parse(clean))


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("0 9 * * mon\u2013fri", ["EN DASH", "write '-'"]),
        ("\uff10 9 * * *", ["FULLWIDTH DIGIT ZERO", "write '0'"]),
        ("\u201c0 9 * * *\u201d", ["LEFT DOUBLE QUOTATION MARK", "remove it"]),
        ("0 9 * * *\u200b", ["ZERO WIDTH SPACE"]),
        ("0 9 * * 1, 3", ["space inside a list", "'0 9 * * 1,3'"]),
        ("*/5****", ["'*/5 * * * *'"]),
        ("0 9 * *", ["found 4", "day of week"]),
        ("0 9 * * * /usr/bin/backup --all", ["crontab line", "'0 9 * * *'"]),
        ("0 9 * * * backup", ["crontab line"]),
        ("0 9 * * * ls", ["crontab line"]),
        ("@daily backup", ["crontab line"]),
        ("0 0 12 * * ?", ["Quartz", 'dialect="seconds"']),
        ("0 15 10 ? * MON-FRI 2027", ["Quartz"]),
        ("cron(0 12 * * ? *)", ["AWS"]),
        ("0 12 ? * MON *", ["AWS"]),
        ("rate(5 minutes)", ["AWS", "*/5"]),
        ("*/5 * * * * *", ['dialect="seconds"']),
        ("@every 10m", ["'*/10 * * * *'"]),
        ("@every 2h", ["'0 */2 * * *'"]),
        ("@reboot", ["not a time"]),
        ("@dayly", ["'@daily'"]),
        ("0 9 * * mno", ["day of week", "'mon'"]),
        ("TZ=Europe/Madird 0 9 * * *", ["'Europe/Madrid'"]),
        ("TZ=madrid 0 9 * * *", ["'Europe/Madrid'"]),
        ("TZ=0", ["zone", "'0'"]),
        ("TZ=../../Etc/Passwd * * * * *", ["unknown time zone"]),
        ("TZ=Europe * * * * *", ["unknown time zone"]),
        ("0 24 * * *", ["hour: 24 is out of range 0-23 in '0 24 * * *' (midnight is 0)"]),
        ("*/0 * * * *", ["minute", "step", "1 or more"]),
        ("*/00 * * * *", ["minute", "step"]),
        ("*-5 * * * *", ["'*/5'"]),
        (", * * * *", ["minute", "no value"]),
        ("0 0 * * 5#6", ["day of week", "1 to 5"]),
        ("H * * * *", ["key"]),
        ("", ["empty"]),
        ("1," * 500_000, ["limit is 1,000"]),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_refusals_say_what_to_do(text, says):
    with pytest.raises(CronError) as caught:
        cron_parse(text)
    assert [part for part in says if part not in str(caught.value)] == []
    assert len(str(caught.value)) < 400


def test_an_error_points_at_the_token():
    with pytest.raises(CronError) as caught:
        cron_parse("TZ=UTC 24  1,2-24 * * *")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.field, error.token, error.remedy, error.position) == (
        "hour",
        "24",
        "midnight is 0",
        15,
    )


@pytest.mark.parametrize(
    ("days", "dagu", "vixie"),
    [
        ("*/2 * 1", True, False),
        ("5,* * 1", False, True),
        ("*/1 * 1", False, False),
        ("1 * 1", True, True),
    ],
)
def test_the_day_rule_of_each_dialect(days, dagu, vixie):
    assert cron_parse(f"0 0 {days}")._days.either is dagu
    assert cron_parse(f"0 0 {days}", dialect="vixie")._days.either is vixie


def test_what_makes_expressions_differ():
    assert cron_parse("0 */12 * * *") != cron_parse("0 0,12 * * *")
    assert cron_parse("0 0 */2 * 1") != cron_parse("0 0 */2 * 1", dialect="vixie")
    assert cron_parse("@daily", tz="Asia/Tokyo") != cron_parse("@daily")
    assert cron_parse("@daily", tz="UTC") == cron_parse("@daily", tz=UTC)
    assert cron_parse("TZ=Asia/Tokyo @daily", tz="UTC").tz is ZoneInfo("Asia/Tokyo")


def test_expressions_are_frozen():
    with pytest.raises(AttributeError):
        cron_parse("@daily").minute = (1,)


def test_hashes_never_change():
    assert str(cron_parse("H/15 H(0-5) H * *", key="backup")) == "13,28,43,58 4 6 * *"
    assert {cron_parse("0 0 H * *", key=f"job{n}").dom[0] for n in range(400)} == set(range(1, 29))


@given(
    crons(), st.sampled_from(["dagu", "vixie", "seconds"]), st.sampled_from([None, "Asia/Tokyo"])
)
def test_text_and_pickle_give_the_expression_back(cron, dialect, tz):
    expression = cron_parse(
        f"H/7 {cron.text}" if dialect == "seconds" else cron.text, tz=tz, dialect=dialect, key="k"
    )
    assert cron_parse(str(expression), tz=expression.tz, dialect=expression.dialect) == expression
    assert pickle.loads(pickle.dumps(expression)) == expression


PIECES = st.sampled_from(
    [*"0123456789*?/-,#LWH()@=+", "mon", "jan", "TZ=", "UTC", "31", "\u0663", "\0", "\ud800"]
)
WORDS = st.lists(
    st.just("*") | st.lists(PIECES, max_size=5).map("".join), min_size=4, max_size=7
).map(" ".join)


@given(WORDS | st.text(), st.sampled_from(["dagu", "vixie", "seconds"]))
def test_any_text_gives_an_expression_or_a_cron_error(text, dialect):
    try:
        expression = cron_parse(text, dialect=dialect, key="k")
    except CronError as error:
        assert error.remedy
        assert str(error).replace("\n", "").isprintable()
    else:
        assert (cron_next(expression, "2027-01-01") is None) == (not expression._days.ever)


@given(st.text("0123456789.dhmsun -+e", max_size=30) | st.text())
def test_any_text_gives_a_positive_duration_or_a_cron_error(text):
    try:
        assert parse_duration(text).total_seconds() > 0
    except CronError as error:
        assert error.remedy


@pytest.mark.parametrize(
    ("text", "seconds"), [("90s", 90), ("1.5h", 5400), ("1H 30M", 5400), ("250ms", 0.25)]
)
def test_a_duration_is_read_as_go_reads_it(text, seconds):
    assert parse_duration(text).total_seconds() == seconds
