"""Dense and deep combinations. Work that followed the fires would make each of these give up."""

from datetime import timedelta
from functools import reduce
from itertools import pairwise

import holidays
import pytest

from cronfp import (
    CronError,
    Schedule,
    between,
    cron_next,
    cron_parse,
    dumps,
    interval,
    load_calendar,
    loads,
    next_fire,
    prev_fire,
)
from cronfp.core.algebra.union import union
from tests.support.calendars import calendar
from tests.support.hostile import HOSTILE
from tests.support.model import iso, madrid

START = madrid("2027-01-01")
END = madrid("2028-01-01")
MINUTELY = cron_parse("* * * * *")


def nested(change, depth):
    return reduce(lambda schedule, _: change(schedule), range(depth), MINUTELY)


@pytest.mark.parametrize(
    ("n", "want"),
    [(1, "2028-01-01 00:00:00"), (-1, "2027-12-31 23:59:59"), (86_401, "2027-01-02 00:00:00")],
)
def test_the_nth_fire_of_a_year_of_dense_intervals_is_found(n, want):
    assert cron_next((interval("1s") | interval("2s")).nth(n, per="year"), START) == madrid(want)


def test_a_year_of_dense_intervals_is_counted():
    seconds = 365 * 86400
    either = interval("2s") | interval("3s")
    assert between(either, START, END).count() == seconds // 2 + seconds // 3 - seconds // 6
    assert between(interval("1s") - "* 12 * * *", START, END).count() == seconds - 365 * 3600


@pytest.mark.parametrize("stream", [next_fire, prev_fire])
def test_jitters_may_be_nested_to_the_limit(stream):
    fires = list(stream(nested(lambda each: each.jitter("20s"), 64), START)[:5])
    assert len(set(fires)) == 5
    assert fires == sorted(fires, reverse=stream is prev_fire)


def test_nested_everys_multiply():
    thinned = nested(lambda each: each.every(2, since="2020-01-01"), 24)
    assert cron_next(thinned, "2027-01-01") == cron_next(thinned, "2019-01-01") + timedelta(
        minutes=2**24
    )
    assert str(next(prev_fire(thinned, "2027-01-01"))) == "2020-01-01 00:00:00"


@pytest.mark.parametrize("n", [1, -1])
def test_nths_may_be_nested_to_the_limit(n):
    want = iso(next_fire(MINUTELY.nth(n), START)[:3])
    assert iso(next_fire(nested(lambda each: each.nth(n), 64), START)[:3]) == want


def test_every_counts_years_of_jittered_minutes():
    every_other = MINUTELY.jitter("1m").every(2, since="2020-01-01")
    fires = list(next_fire(every_other, "2027-01-01T00:01")[:4])
    assert [fire.minute for fire in fires] == [2, 4, 6, 8]


def test_every_counts_from_the_start_of_the_calendar():
    fire = cron_next(cron_parse("0 9 * * mon").every(2, since="0001-01-01"), "2027-01-01")
    assert (fire.toordinal() - 1) % 14 == 0


def test_a_mask_that_counts_from_long_ago_counts_once():
    every_other_day = cron_parse("0 9 * * *").every(2, since="1970-01-01")
    fires = list(between(cron_parse("0 9 * * *") & every_other_day, "2027-01-01", "2027-04-01"))
    assert {after - before for before, after in pairwise(fires)} == {timedelta(days=2)}


def test_a_union_of_thousands_has_each_time_once():
    many = union(*(f"{n % 60} {n // 60 % 24} * * *" for n in range(2000)))
    assert between(many, "2027-01-01", "2028-01-01").count() == 365 * 1440


def test_a_union_with_too_many_times_of_day_is_refused():
    parts = [cron_parse(f"* * * {day} * *", dialect="seconds") for day in range(1, 29)]
    with pytest.raises(CronError, match="the limit is 2,000,000"):
        cron_next(union(*parts), START)


def test_the_parts_of_a_combination_share_one_limit():
    nothing = interval("2h") & "15 8 * * *"
    deep = reduce(lambda each, _: each.nth(1, "day").shift("1s") & nothing, range(20), MINUTELY)
    with pytest.raises(CronError, match="gave up"):
        cron_next(deep, START)


@pytest.mark.parametrize(
    "name",
    [
        "Ten secondly rules with a count of a million",
        "100 rules that never fire",
        "400 rules with hundreds of weekdays",
        "A union that doubles 24 times",
        "5,000 stored phrases",
        "A phrase of many ranges",
        "A pasted calendar of secondly rules",
        "A zone that changes every second",
        "2,000 dense expressions, each shifted",
    ],
)
def test_a_hostile_schedule_is_refused(name):
    with pytest.raises(CronError, match=r"gave up|too intricate|again and again|too often"):
        cron_next(HOSTILE[name](), START)


def test_a_count_that_cannot_have_run_out_is_not_counted():
    many = HOSTILE["100 daily rules with counts near a million"]()
    assert cron_next(many, START) == madrid("2027-01-02")


def test_a_users_own_schedule_shares_the_limit_of_the_queries_that_it_makes():
    class Stubborn(Schedule):
        def fires(self, start, *, reverse=False):
            while True:
                yield from between(MINUTELY - MINUTELY, start, start + timedelta(days=5))

    with pytest.raises(CronError, match="gave up"):
        cron_next(Stubborn(), START)


QUIET_NIGHTS = cron_parse("*/5 * * * *").jitter("1m") - "* 0-5 * * *"


@pytest.mark.parametrize(
    "build",
    [
        lambda: QUIET_NIGHTS.every(2, since="2027-01-01"),
        lambda: QUIET_NIGHTS.first(100_000, since="2027-01-01"),
    ],
)
def test_a_count_that_would_wear_out_is_refused_when_it_is_built(build):
    with pytest.raises(CronError, match=r"one day take too long \(apply"):
        build()


def test_such_a_count_that_was_stored_still_opens():
    text = dumps(QUIET_NIGHTS).replace("]}}", ', {"every": {"n": 2, "since": "2027-01-01"}}]}}')
    assert cron_next(loads(text), "2027-01-02").hour == 6


@pytest.mark.parametrize(
    "build",
    [
        lambda: cron_parse("*/5 * * * *").every(2, since="2027-01-01").jitter("1m") - "* 0-5 * * *",
        lambda: (cron_parse("*/5 * * * *") - "* 0-5 * * *").every(2, since="2027-01-01"),
        lambda: (
            (cron_parse("0 9 * * *") | "0 10 * * 1").every(3, since="2027-01-01").nth(-1, "day")
        ),
        lambda: cron_parse("0 9 * * *").except_on(holidays.US()).every(2, since="2027-01-01"),
        lambda: QUIET_NIGHTS.first(100, since="2077-01-01"),
        lambda: MINUTELY & cron_parse("0 9 * * *").first(100_000, since="2027-01-01"),
    ],
)
def test_one_that_is_built_still_fires_fifty_years_on(build):
    assert cron_next(build(), "2077-01-01").year == 2077


@pytest.mark.parametrize("base", [interval("10s").jitter("5s"), interval("7m"), MINUTELY])
def test_a_schedule_less_all_later_time_ends(base):
    assert cron_next(base - MINUTELY.during("2027-01-01"), "2027-01-01") is None
    assert next(prev_fire(base - MINUTELY.during(None, "2027-01-01"), "2027-01-01"), None) is None


@pytest.mark.parametrize(
    "window",
    [
        MINUTELY.during("2027-01-01", "2027-01-20"),
        interval("1s").during("2027-01-01", "2027-01-20"),
        cron_parse("* * 1-19 1 *").during("2020-01-01"),
        MINUTELY.during("2027-01-01", "2027-01-11") | MINUTELY.during("2027-01-10", "2027-01-20"),
        load_calendar(calendar("DTSTART:20270101 DTEND:20270120")),
    ],
)
def test_a_dense_jitter_less_a_long_window_fires_right_after_it(window):
    dense = interval("10s").jitter("10s")
    assert cron_next(dense - window, "2027-01-01") == cron_next(dense, "2027-01-19T23:59:59")
    assert next(prev_fire(dense - window, "2027-01-20")) == next(prev_fire(dense, "2027-01-01"))


def test_fires_that_a_mask_keeps_count_as_work_even_if_they_are_dropped_later():
    minutes = cron_parse("* * * * *", tz="UTC") & "* * * * *"
    with pytest.raises(CronError, match=r"gave up at 20(2\d|3[0-2])"):
        cron_next(minutes.nth(-100_000, per="day"), "2027-01-01")
