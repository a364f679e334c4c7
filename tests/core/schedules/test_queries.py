from datetime import UTC, date, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import pandas
import pytest
import pytz
from dateutil import tz as dateutil_tz
from hypothesis import given, settings
from hypothesis import strategies as st

from cronfp import (
    CronError,
    Schedule,
    at,
    between,
    cron_ceil,
    cron_floor,
    cron_match,
    cron_next,
    cron_parse,
    next_fire,
    prev_fire,
    windows,
)
from tests.support.model import DAY, MADRID, crons, iso, later, madrid, near_changes, utc

MONTH_ENDS = st.sampled_from(
    ["2024-02-28", "2027-02-27", "2100-02-27", "2000-02-28", "2026-12-30", "2027-04-29"]
)
SITUATIONS = st.tuples(crons(any_day=True) | crons(), near_changes()) | st.tuples(
    crons(), MONTH_ENDS.map(utc)
)


@given(SITUATIONS)
@settings(max_examples=max(300, settings().max_examples))
def test_every_query_agrees_with_the_model(situation):
    cron, start = situation
    end = later(start, days=2.5)
    want = cron.fires(start, end)
    assert iso(between(cron.text, start, end)) == iso(want)
    assert between(cron.text, start, end).count() == len(want)
    assert iso(prev_fire(cron.text, end)[: len(want)]) == iso(want[::-1])
    for before, after in list(pairwise(want))[:: len(want) // 40 + 1]:
        assert iso([cron_next(cron.text, before), prev_fire(cron.text, after)[0]]) == iso(
            [after, before]
        )


@given(crons(any_day=True), near_changes())
def test_match_is_true_exactly_on_fires(cron, start):
    start = start.replace(minute=0, second=0, microsecond=0)
    fires = set(iso(cron.fires(start, later(start, days=2))))
    for minute in (later(start, minutes=n) for n in range(0, 2880, 15)):
        assert cron_match(cron.text, later(minute, seconds=59.5)) == (minute.isoformat() in fires)


@given(crons(), st.sampled_from([2024, 2027, 2100]))
def test_the_days_of_a_year_agree_with_the_model(cron, year):
    days = [datetime(year, 1, 1) + n * DAY for n in range(400)]
    daily = " ".join(["0", "0", *cron.text.split()[2:]])
    assert list(between(daily, days[0], days[-1] + DAY)) == list(filter(cron.on_day, days))


@pytest.mark.parametrize(
    ("text", "start", "want"),
    [
        (
            "0 0,23 * * *",
            "2025-03-29T12:00 America/Nuuk",
            ["2025-03-30T00:00:00-01:00", "2025-03-30T23:00:00-01:00"],
        ),
        (
            "*/30 * * * *",
            "2010-11-06T23:45 America/St_Johns",
            ["2010-11-07T00:00:00-02:30", "2010-11-06T23:30:00-03:30"],
        ),
        (
            "0 */12 * * *",
            "2011-12-29T18:00 Pacific/Apia",
            ["2011-12-31T00:00:00+14:00", "2011-12-31T12:00:00+14:00"],
        ),
    ],
)
def test_a_clock_change_across_midnight_gives_the_right_fires(text, start, want):
    wall, zone = start.split()
    assert iso(next_fire(cron_parse(text, tz=zone), wall)[:2]) == want


def test_never_rare_and_the_ends_of_time():
    assert (
        list(next_fire("0 0 31 2 *", "2027-01-01"))
        == list(prev_fire("0 0 30 2 *", "2027-01-01"))
        == []
    )
    assert cron_next(cron_parse("0 0 29 2 */7", dialect="vixie"), "2089-01-01") == datetime(
        2128, 2, 29
    )
    for zone in ("UTC", "America/New_York", "Asia/Tokyo"):
        noon = cron_parse("0 12 * * *", tz=zone)
        assert [fire.day for fire in next_fire(noon, "9999-12-29")] == [29, 30, 31]
        assert [fire.day for fire in prev_fire(noon, "0001-01-03")] == [2, 1]
        assert between(noon, "9999-12-30", datetime.max.replace(tzinfo=UTC)).count() == 2
    assert cron_next("* * * * *", datetime.max) is None


def test_a_schedule_with_seconds_fires_once_for_a_skipped_hour():
    expression = cron_parse("*/20 30 2 * * *", dialect="seconds", tz=MADRID)
    assert [f"{fire:%d %X}" for fire in next_fire(expression, "2027-03-27T02:30:20")[:3]] == [
        "27 02:30:40",
        "28 03:00:00",
        "29 02:30:00",
    ]
    assert [cron_match(expression, madrid(f"2027-01-01T02:30:{s}")) for s in ("20.5", "21")] == [
        True,
        False,
    ]


def test_a_schedules_own_zone_wins_over_the_starts():
    tokyo = cron_parse("0 9 * * *", tz="Asia/Tokyo")
    assert iso([cron_next(tokyo, utc("2027-01-01T01:00"))]) == ["2027-01-02T09:00:00+09:00"]
    assert iso([cron_next(tokyo, date(2027, 1, 1))]) == ["2027-01-01T09:00:00+09:00"]
    assert iso([cron_next("0 9 * * *", madrid("2027-01-01"))]) == ["2027-01-01T09:00:00+01:00"]
    assert cron_next("30 2 * * *", datetime(2027, 3, 28)) == datetime(2027, 3, 28, 2, 30)
    assert cron_match(tokyo, utc("2027-01-01T00:00"))
    assert not cron_match(tokyo, utc("2027-01-01T09:00"))


@pytest.mark.parametrize("dst", ["once", "both", "first", "second"])
@pytest.mark.parametrize("day", ["2027-03-28", "2027-10-31"])
def test_seconds_match_just_where_they_fire_on_both_sides_of_a_clock_change(day, dst):
    schedule = cron_parse("0,1,59 0,59 1-3 * * *", dialect="seconds", tz="Europe/Madrid", dst=dst)
    start = madrid(f"{day}T00:30")
    fires = {fire.timestamp() for fire in between(schedule, start, later(start, hours=5))}
    for hour in range(5):
        for second in range(1738, 1863):  # from just before one minute to just after the next
            time = later(start, hours=hour, seconds=second)
            assert cron_match(schedule, time) == (time.timestamp() in fires)


@pytest.mark.parametrize("when", [datetime(2027, 1, 1), "tomorrow", 5, None, pandas.NaT])
@pytest.mark.parametrize("query", [next_fire, prev_fire, cron_next, cron_match])
def test_a_bad_time_is_refused_at_the_call(query, when):
    with pytest.raises(CronError):
        query("TZ=UTC 0 9 * * *", when)


@pytest.mark.parametrize(
    "zone",
    [
        pytz.timezone("Europe/Madrid"),
        dateutil_tz.gettz("Europe/Madrid"),
        dateutil_tz.tzstr("CET-1CEST,M3.5.0,M10.5.0/3"),
    ],
    ids=["pytz", "dateutil", "rule"],
)
@pytest.mark.parametrize("day", ["2027-03-27", "2027-10-30", "2050-10-29"])
@pytest.mark.parametrize("text", ["30 2 * * *", "*/30 * * * *"])
def test_other_libraries_zones_give_the_same_instants(zone, day, text):
    start = utc(day)
    want = [
        fire.timestamp()
        for fire in next_fire(text, start.astimezone(ZoneInfo("Europe/Madrid")))[:120]
    ]
    assert [fire.timestamp() for fire in next_fire(text, start.astimezone(zone))[:120]] == want
    assert [fire.timestamp() for fire in next_fire(cron_parse(text, tz=zone), start)[:120]] == want


def test_a_pandas_timestamp_in_the_second_pass():
    start = pandas.Timestamp("2027-10-31T01:10Z").tz_convert("Europe/Madrid")
    assert iso([cron_next("*/30 * * * *", start)]) == ["2027-10-31T02:30:00+01:00"]
    assert between("0 * * * *", start, start + timedelta(hours=2)).count() == 2


@given(crons(any_day=True), near_changes(), st.sampled_from(["both", "first", "second"]))
def test_each_rule_for_clock_changes_equals_the_model(cron, start, dst):
    schedule = cron_parse(cron.text, dst=dst)
    end = later(start, days=2)
    want = iso(cron.fires(start, end, dst))
    assert iso(between(schedule, start, end)) == want
    assert iso(prev_fire(schedule, end)[: len(want)]) == want[::-1]


@given(crons(), near_changes())
def test_years_at_once_equal_a_day_at_a_time(cron, start):
    schedule = cron_parse("30 " + cron.text.partition(" ")[2])
    edges = [later(start, days=n) for n in range(0, 801, 2)]
    want = iso(fire for pair in pairwise(edges) for fire in between(schedule, *pair))
    assert iso(between(schedule, start, edges[-1])) == want
    assert iso(prev_fire(schedule, edges[-1])[: len(want)]) == want[::-1]


def test_floor_and_ceil_include_the_time_itself_and_windows_join_fires():
    assert [str(look("0 9 * * *", "2027-01-02T09:00")) for look in (cron_floor, cron_ceil)] == [
        "2027-01-02 09:00:00"
    ] * 2
    assert (
        cron_floor(at("2027-01-02"), "2027-01-01")
        is cron_ceil(at("2027-01-02"), "2027-01-03")
        is None
    )
    [night] = windows("@daily", "2027-03-28", "2027-03-29", tz="Europe/Madrid")
    assert iso(night) == ["2027-03-28T00:00:00+01:00", "2027-03-29T00:00:00+02:00"]
    assert len(list(windows(at("2027-01-02") | at("2027-01-03"), "2027-01-01", "2028-01-01"))) == 1


def test_tz_is_for_times_and_schedules_that_have_no_zone():
    assert iso(next_fire("0 9 * * *", "2027-01-01", tz="Asia/Tokyo")[:1]) == [
        "2027-01-01T09:00:00+09:00"
    ]
    assert iso([cron_next("CRON_TZ=UTC @hourly", "2027-01-01", tz="Asia/Tokyo")]) == [
        "2026-12-31T16:00:00+00:00"
    ]
    assert cron_match("0 9 * * *", "2027-01-01T00:00Z", tz="Asia/Tokyo")


@pytest.mark.parametrize(
    ("zone", "start", "end", "days"),
    [
        ("Pacific/Apia", "2011-12-27", "2012-01-01", [27, 28, 29, 31]),
        ("Pacific/Kwajalein", "1993-08-18", "1993-08-24", [18, 19, 20, 22, 23]),
    ],
)
def test_each_day_beside_one_that_a_zone_dropped_fires_once(zone, start, end, days):
    schedule = cron_parse("0 2 * * *", tz=zone)
    assert [fire.day for fire in between(schedule, start, end)] == days
    assert [fire.day for fire in prev_fire(schedule, end)[: len(days)]] == days[::-1]


def test_a_schedule_of_ones_own_that_ignores_reverse_is_refused():
    class OnlyForwards(Schedule):
        def fires(self, start, *, reverse=False):
            return iter(next_fire("0 9 * * *", start))

    with pytest.raises(CronError, match="reverse=True"):
        cron_floor(OnlyForwards(), "2027-01-01")
