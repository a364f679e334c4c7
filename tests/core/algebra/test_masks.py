from datetime import date, datetime, timedelta
from functools import reduce
from operator import or_, sub

import pytest

from cronfp import (
    CronError,
    at,
    between,
    cron_next,
    cron_parse,
    dumps,
    explain,
    interval,
    lint,
    loads,
    next_fire,
    prev_fire,
    why,
)
from tests.support.model import iso

NY = "America/New_York"


def seconds(text, **options):
    return cron_parse(text, dialect="seconds", **options)


@pytest.mark.parametrize("tz", [None, "UTC", NY])
@pytest.mark.parametrize(
    "make",
    [
        lambda tz: cron_parse("0 9 * * 1-5", tz=tz) - "* 9-17 * * *",
        lambda tz: cron_parse("30 2 * * *", tz=tz) - "* 2 * * *",
        lambda tz: seconds("* * * * * *", tz=tz) - "* * * * *",
        lambda tz: cron_parse("0 0 1 * *", tz=tz) & "* * L * *",
        lambda tz: (
            (cron_parse("0 9 * * 6", tz=tz) | cron_parse("0 8 * * 0", tz=tz))
            - "* * * * 6"
            - "* * * * 0"
        ),
    ],
)
def test_what_has_no_fires_is_empty_at_once(make, tz):
    nothing = make(tz)
    assert cron_next(nothing, "2027-01-01") is None
    assert list(prev_fire(nothing, "2027-01-01")[:1]) == []
    assert "never" in [finding.code for finding in lint(nothing)]


def test_five_fields_cover_the_whole_minute_and_six_only_the_second():
    often = seconds("*/10 * * * * *")
    hour = ("2027-01-01T12:00", "2027-01-01T13:00")
    masks = [
        "* 12 * * *",
        seconds("0 * 12 * * *"),
        at("2027-01-01T12:00") | at("2027-01-01T12:01:10"),
    ]
    assert [between(often - mask, *hour).count() for mask in masks] == [0, 300, 353]


def test_rare_fires_are_found():
    leap_monday = cron_parse("0 0 29 2 *") & "* * * * mon"
    assert [fire.year for fire in next_fire(leap_monday, "2027-01-01")[:3]] == [2044, 2072, 2112]
    assert cron_next(cron_parse("* * * * *") & at("2500-01-01"), "2027-01-01") == datetime(
        2500, 1, 1
    )
    only_when_repeated = cron_parse("*/60 1 * * *", tz=NY) - "0 1 * * *"
    assert iso(next_fire(only_when_repeated, "2027-01-01")[:2]) == [
        "2027-11-07T01:00:00-05:00",
        "2028-11-05T01:00:00-05:00",
    ]
    assert iso(prev_fire(only_when_repeated, "2027-01-01")[:1]) == ["2026-11-01T01:00:00-05:00"]
    assert "never" not in [finding.code for finding in lint(only_when_repeated)]


@pytest.mark.parametrize(
    "nothing",
    [
        cron_parse("0 9 * * *", tz="UTC") - "CRON_TZ=Asia/Tokyo * 18 * * *",
        seconds("*/2 * * * * *") - interval("2s"),
        cron_parse("@daily").nth(32, per="month"),
    ],
    ids=["two zones", "an interval", "nth"],
)
def test_any_other_fruitless_search_gives_up(nothing):
    assert list(between(nothing, "2027-01-01", "2027-01-03")) == []
    with pytest.raises(CronError, match="gave up"):
        cron_next(nothing, "2027-01-01")


def test_a_chain_of_a_thousand_steps_still_fires():
    days = [date(2027, 1, 1) + timedelta(n) for n in range(1000)]
    daily = cron_parse("@daily")
    after = datetime(2029, 9, 27)
    chains = [
        reduce(sub, map(at, days), daily),
        reduce(lambda so_far, day: so_far.except_on([day]), days, daily),
    ]
    for chain in chains:
        assert cron_next(chain, "2026-12-31") == after
        assert loads(dumps(chain)) == chain
        assert len(explain(chain)) < 200
        assert why(chain, days[500]).startswith("Does not")
    assert next_fire(reduce(or_, map(at, days)), "2026-01-01").count() == 1000


def test_a_fire_that_is_rolled_into_a_gap_is_matched_by_its_wall_time():
    days = "2025-04-25", "2025-04-26"  # Cairo skips the first hour of this Friday
    rolled, steady = (
        cron_parse(text, tz="Africa/Cairo").roll() for text in ("30 0 * * sat", "*/30 0,1 * * fri")
    )
    assert [between(each - "* 0 * * *", *days).count() for each in (rolled, steady)] == [0, 2]


@pytest.mark.parametrize("tz", [None, "Europe/Madrid"])
@pytest.mark.parametrize(
    ("schedule", "start", "want"),
    [
        (interval("1s") - "* * * 8 *", "2027-08-01", "09-01 00:00:00"),
        (interval("1s") - "* 0-11 * 3-10 *" - "* 12-23 * 3-10 *", "2027-03-01", "11-01 00:00:00"),
        (cron_parse("* * * * *").shift("30s") - "* * * 5-9 *", "2027-05-01", "10-01 00:00:30"),
    ],
)
def test_a_dense_schedule_fires_again_when_a_season_that_is_left_out_ends(
    schedule, start, want, tz
):
    assert f"{cron_next(schedule, start, tz=tz):%m-%d %H:%M:%S}" == want


NEVER = interval("2h") & "15 8 * * *"


@pytest.mark.parametrize("text", ["0 3 * * *", "0 3 29 2 *"])
@pytest.mark.parametrize("stream", [next_fire, prev_fire])
def test_a_branch_that_never_fires_costs_a_union_none_of_its_fires(text, stream):
    assert list(stream(cron_parse(text) | NEVER, "2027-01-01")[:12]) == list(
        stream(text, "2027-01-01")[:12]
    )


def test_a_union_of_such_branches_alone_still_gives_up():
    with pytest.raises(CronError, match="gave up"):
        cron_next(NEVER | NEVER.shift("1m"), "2027-01-01")
