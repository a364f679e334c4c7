"""`convert` into another zone."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cronfp import CronError, at, between, convert, cron_parse, parse_schedule, union
from tests.support.dialects import has_rules
from tests.support.model import crons, utc

STEADY_PAIRS = [
    ("Asia/Tokyo", "UTC"),
    ("UTC", "Asia/Kathmandu"),
    ("Pacific/Kiritimati", "Pacific/Pago_Pago"),
    ("Europe/Madrid", "Europe/London"),
]


def instants(schedule):
    return [fire.timestamp() for fire in between(schedule, utc("2027-12-20"), utc("2028-04-05"))]


@given(crons(), st.sampled_from(STEADY_PAIRS), st.sampled_from(["quartz", "systemd", "dagu"]))
@settings(max_examples=settings().max_examples // 2)
def test_the_texts_have_the_same_instants_or_are_refused(cron, zones, dialect):
    source, target = zones
    schedule = cron_parse("7" + cron.text[cron.text.index(" ") :], tz=source, dst="first")
    try:
        texts = convert(schedule, dialect, tz=target)
    except CronError as error:
        assert "can't say" in str(error) or "never fires" in str(error)
        # Only a date or a month can be impossible to move to the day before or after.
        assert len(schedule.dom) < 31 or len(schedule.month) < 12 or has_rules(schedule)
    else:
        parts = [parse_schedule(text, tz=target, dialect=dialect, dst="first") for text in texts]
        assert instants(union(*parts)) == instants(schedule)


@pytest.mark.parametrize(
    ("text", "dialect", "want"),
    [
        ("15 6 * * mon", "github", ["15 21 * * SUN"]),
        ("0 6,12 * * mon-fri", "github", ["0 21 * * SUN-THU", "0 3 * * MON-FRI"]),
        ("0 6 1 * *", "aws", ["cron(0 21 L * ? *)"]),
        ("0 6 * * *", "dagu", ["CRON_TZ=UTC 0 21 * * *"]),
    ],
)
def test_tokyo_in_utc(text, dialect, want):
    assert sorted(convert(cron_parse(text, tz="Asia/Tokyo"), dialect, tz="UTC")) == want


def test_a_one_off_moves_whatever_the_zones_do_on_other_days():
    assert convert(at("2027-07-01T01:00", tz="Europe/Madrid"), "aws", tz="UTC") == [
        "at(2027-06-30T23:00:00)"
    ]


def test_several_zones_become_one():
    both = cron_parse("0 9 * * *", tz="Asia/Tokyo") | "CRON_TZ=Asia/Kolkata 0 9 * * *"
    assert convert(both, "github", tz="UTC") == ["0 0 * * *", "30 3 * * *"]


@pytest.mark.parametrize(
    ("schedule", "target", "says"),
    [
        (
            "CRON_TZ=Europe/Madrid 0 9 * * *",
            "UTC",
            "2 hours behind it from 2027-03-28 to 2027-10-31",
        ),
        ("CRON_TZ=Europe/Madrid 0 9 * * *", "America/New_York", "from 2027-03-14 to 2027-03-28"),
        ("0 9 * * *", "UTC", "has no zone"),
        ("CRON_TZ=Pacific/Pago_Pago 0 20 28 2 *", "UTC", "can't say the days"),
        (cron_parse("2030-01-01 06:00 Asia/Tokyo", dialect="systemd"), "UTC", "can't say years"),
    ],
)
def test_what_has_no_text_in_the_other_zone_is_refused(schedule, target, says):
    with pytest.raises(CronError, match=says):
        convert(schedule, "quartz", tz=target)
