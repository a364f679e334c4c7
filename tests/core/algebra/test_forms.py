from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from functools import reduce
from itertools import count

import holidays
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from cronfp import (
    CronError,
    Schedule,
    at,
    between,
    cron_match,
    cron_next,
    cron_parse,
    dumps,
    interval,
    loads,
    next_fire,
    prev_fire,
    rrule,
    union,
)
from tests.support.model import MADRID, crons, iso, later, madrid, near_changes, utc
from tests.support.trees import skipped_before


def assert_fires(schedule, start, end, want):
    """The same fires forwards, backwards, counted and matched."""
    stamps = [fire.timestamp() for fire in want]
    assert [fire.timestamp() for fire in between(schedule, start, end)] == stamps
    assert between(schedule, start, end).count() == len(want)
    assert [fire.timestamp() for fire in prev_fire(schedule, end)[: len(want)]] == stamps[::-1]
    assert all(cron_match(schedule, fire.astimezone(start.tzinfo)) for fire in want[:5])


@given(crons(any_day=True), crons(any_day=True), near_changes(), st.sampled_from([None, MADRID]))
def test_union_and_difference_agree_with_sets(a, b, start, other_zone):
    end = later(start, days=2)
    ours = {fire.timestamp(): fire for fire in a.fires(start, end)}
    theirs = {
        fire.timestamp(): fire
        for fire in b.fires(start.astimezone(other_zone or start.tzinfo), end)
    }
    left = cron_parse(a.text, tz=other_zone and start.tzinfo)
    right = cron_parse(b.text, tz=other_zone)
    either = [(theirs | ours)[key] for key in sorted(ours | theirs)]
    assert_fires(left | right, start, end, either)
    assert iso(between(left | right, start, end)) == iso(either)
    left_over = [fire for key, fire in ours.items() if key not in theirs]
    if other_zone is None:  # a moved fire is also matched by the wall times that it stands for
        moved = [
            fire
            for fire in left_over
            if any(a.allows(wall) and b.allows(wall) for wall in skipped_before(fire))
        ]
        left_over = [fire for fire in left_over if not (a.is_fixed and fire in moved)]
    assume(other_zone is not start.tzinfo)
    assert_fires(left - right, start, end, left_over)


@given(crons(any_day=True), near_changes(), st.integers(1, 4), st.integers(0, 40))
def test_every_and_except_on_agree_with_lists(cron, start, n, hours):
    end = later(start, days=2)
    middle = later(start, hours=hours)
    fires = cron.fires(start, end)
    schedule = cron_parse(cron.text)
    assert_fires(
        schedule.every(n, since=start),
        middle,
        end,
        [f for f in fires[::n] if f.timestamp() >= middle.timestamp()],
    )
    assert_fires(
        schedule.except_on([middle.date()]),
        start,
        end,
        [f for f in fires if f.date() != middle.date()],
    )


@given(
    crons(),
    st.sampled_from(["previous", "next"]),
    st.sets(st.integers(1, 28), max_size=6),
    st.integers(0, 200),
)
def test_roll_agrees_with_moving_each_fire(cron, to, days_off, hours):
    closed = {date(2027, 2, day) for day in days_off}
    start = utc("2027-02-01") + timedelta(hours=hours)
    end = start + timedelta(days=9)
    schedule = cron_parse("30 " + cron.text.partition(" ")[2])

    def rolled(fire):
        tries = (fire + timedelta(days=n if to == "next" else -n) for n in count())
        return next(time for time in tries if time.weekday() < 5 and time.date() not in closed)

    moved = sorted(
        {rolled(fire) for fire in between(schedule, utc("2027-01-01"), utc("2027-04-01"))}
    )
    assert_fires(
        schedule.roll(closed, to), start, end, [fire for fire in moved if start <= fire < end]
    )


def test_the_last_business_day_of_each_month():
    payday = cron_parse("0 18 L * *", tz="America/New_York").roll(holidays.US())
    days = [f"{fire:%m-%d}" for fire in between(payday, "2027-01-01", "2028-01-01")]
    assert len(days) == 12
    assert {"05-28", "12-30"} < set(days)


def test_a_rolled_fire_keeps_the_time_that_was_written():
    nightly = cron_parse("30 2 * * *", tz=MADRID).roll()
    assert iso(between(nightly, "2027-03-26", "2027-03-29")) == ["2027-03-26T02:30:00+01:00"]
    into_a_gap = cron_parse("30 0 * * sat", tz="Africa/Cairo").roll()
    assert iso([cron_next(into_a_gap, "2025-04-24")]) == ["2025-04-25T01:00:00+03:00"]


def test_a_fortnight_across_new_year_and_a_clock_change():
    fortnightly = cron_parse("0 9 * * mon", tz=MADRID).every(2, since="2026-12-21")
    fires = list(between(fortnightly, "2026-01-01", "2027-04-20"))
    assert fires == [madrid("2026-12-21T09:00") + timedelta(weeks=2 * n) for n in range(9)]
    assert list(prev_fire(fortnightly, "2027-04-20")) == fires[::-1]


def test_dates_may_be_text_or_datetimes():
    schedule = cron_parse("@daily").except_on(["2027-01-02", datetime(2027, 1, 3, 12)])
    assert cron_next(schedule, "2027-01-01") == datetime(2027, 1, 4)


def test_a_one_off_fires_once_at_its_instant():
    first = at(madrid("2027-10-31T02:30"))
    second = at(madrid("2027-10-31T02:30", fold=1))
    assert first != second
    assert next_fire(first | second | first, "2027-01-01").count() == 2
    assert iso(next_fire(at("2027-06-01T09:00"), madrid("2027-01-01"))) == [
        "2027-06-01T09:00:00+02:00"
    ]


@pytest.mark.parametrize(
    "make",
    [
        lambda s: s.every(0, since="2027-01-01"),
        lambda s: s.roll(to="nearest"),
        lambda s: s.except_on("2027-01-01"),
        lambda s: s | 5,
        lambda s: s.nth(0),
        lambda s: s.nth(1, per="fortnight"),
        lambda s: s.shift("soon"),
        lambda s: s.jitter("0s"),
        lambda s: s.during("2028-01-01", "2027-01-01"),
        lambda s: interval("500ms"),
        lambda s: reduce(lambda inner, _: (inner | s).shift("1m"), range(100), s),
        lambda s: next_fire(s | "TZ=UTC @daily", datetime(2027, 1, 1)),
    ],
)
def test_bad_arguments_raise_at_the_call(make):
    with pytest.raises(CronError):
        make(cron_parse("@daily"))


@dataclass
class Interval(Schedule):
    tz: tzinfo
    seconds: int

    def fires(self, start, *, reverse=False):
        if reverse:
            first = -(-start.timestamp() // self.seconds) - 1
        else:
            first = start.timestamp() // self.seconds + 1
        for n in count(first, -1 if reverse else 1):
            yield datetime.fromtimestamp(n * self.seconds, self.tz)


def test_a_users_own_schedule_inherits_everything():
    start = madrid("2027-01-01T01:00")
    end = madrid("2027-01-01T07:00")
    assert_fires(
        Interval(MADRID, 5400) - "0 * * * *",
        start,
        end,
        [later(start, hours=h) for h in (1.5, 4.5)],
    )


@pytest.mark.parametrize(
    ("n", "per", "days"),
    [
        (3, "month", "01-06 02-03 03-03 04-05"),
        (-1, "quarter", "03-31"),
        (1, "year", "01-04"),
        (
            5,
            "week",
            "01-08 01-15 01-29 02-05 02-12 02-26 03-05 03-12 03-19 03-26 04-02 04-09 04-16 "
            "04-23 04-30",
        ),
    ],
)
def test_nth_counts_business_days(n, per, days):
    schedule = cron_parse("0 9 * * 1-5", tz=MADRID).except_on(holidays.US()).nth(n, per)
    want = [madrid(f"2027-{day}T09:00") for day in days.split()]
    assert_fires(schedule, madrid("2027-01-01"), madrid("2027-05-01"), want)


def test_an_interval_keeps_real_time_and_seeks_anywhere():
    fires = next_fire(interval("90m", since=madrid("2027-03-28")), "2027-03-28")
    assert iso(fires[:2]) == ["2027-03-28T01:30:00+01:00", "2027-03-28T04:00:00+02:00"]
    assert (
        between(interval("1s"), "1970-01-01", "9970-01-01").count()
        == (date(9970, 1, 1) - date(1970, 1, 1)).days * 86400
    )
    assert (
        next_fire(interval("1s").shift("1h").every(2, "2027-01-01"), "2027-01-01")[10**10].year
        == 2660
    )


def test_jitter_never_changes():
    fires = next_fire(cron_parse("@daily").jitter("5m", key="backup"), "2027-01-01")
    assert [f"{fire:%M:%S}" for fire in fires[:3]] == ["04:27", "03:40", "01:08"]


def test_except_on_takes_a_mapping_of_dates():
    assert cron_next(
        cron_parse("@daily").except_on({"2027-01-02": "closed"}), "2027-01-01"
    ) == datetime(2027, 1, 3)


def test_a_jittered_fire_comes_even_if_the_search_for_the_next_gives_up():
    fires = next_fire(
        (cron_parse("@daily") - interval("1d", since="2027-01-03")).jitter("1h"), "2027-01-01T12:00"
    )
    assert next(fires).day == 2
    with pytest.raises(CronError, match="gave up"):
        next(fires)


@pytest.mark.parametrize(
    ("calendar", "day", "want"),
    [
        (holidays.SA(), "2027-04-25", "2027-04-25"),  # a Sunday
        (holidays.SA(), "2027-04-24", "2027-04-22"),  # a Saturday
        (holidays.SA(), "2012-04-26", "2012-04-25"),  # a Thursday, when that was the weekend
        (holidays.CN(), "2024-02-04", "2024-02-04"),  # a Sunday that was worked
        (holidays.SA() + holidays.US(), "2027-04-25", "2027-04-22"),
        ([holidays.SA(), "2027-04-25"], "2027-04-25", "2027-04-22"),
        (["2027-01-01"], "2027-04-25", "2027-04-23"),
    ],
)
def test_a_fire_is_rolled_by_its_calendars_own_weekend_and_working_days(calendar, day, want):
    assert str(cron_next(at(f"{day}T09:00").roll(calendar), "2000-01-01").date()) == want


def test_a_pair_of_dates_in_a_list_is_refused_as_it_may_mean_a_range():
    with pytest.raises(CronError, match="may mean two dates"):
        cron_parse("0 9 * * *").except_on([("2027-08-01", "2027-08-15")])


def test_a_part_with_no_zone_takes_the_zone_of_the_first_part_that_has_one():
    nightly = cron_parse("30 2 * * *", tz="America/New_York")
    assert iso(next_fire(interval("90m") | nightly, "2027-01-01")[:2]) == [
        "2027-01-01T01:00:00-05:00",
        "2027-01-01T02:30:00-05:00",
    ]
    moved = nightly - at("2027-01-02T02:30") | at("2027-01-02T15:00")
    assert iso(next_fire(moved, "2027-01-02T00:00Z")[:1]) == ["2027-01-02T15:00:00-05:00"]


def test_a_part_that_was_given_a_zone_is_stored_with_it():
    zoneless = [
        cron_parse("0 9 * * *").every(2, since="2027-01-01") - "* * * * sun",
        rrule("FREQ=WEEKLY", since="2027-01-01T10:00"),
        (at("2027-01-02T11:00") | "0 12 * * *").shift("1h"),
    ]
    joined = union(*zoneless, "CRON_TZ=Asia/Tokyo 0 0 1 1 *")
    assert {str(part.tz) for part in joined.parts} == {"Asia/Tokyo"}
    assert loads(dumps(joined)) == joined


def test_a_mask_with_no_zone_ignores_the_zones_of_other_masks():
    hourly = cron_parse("0 * * * *", tz="UTC") - "CRON_TZ=Asia/Tokyo * 10 * * *" - "* 2 * * *"
    assert iso(next_fire(hourly, "2027-01-01")[:1]) == ["2027-01-01T03:00:00+00:00"]
