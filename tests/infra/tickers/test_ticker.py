import asyncio
import gc
import threading
import weakref
from datetime import UTC, timedelta
from itertools import islice

import pytest

from cronfp import (
    CronError,
    DagDefinition,
    FakeClock,
    LiveDags,
    Schedule,
    SharedDags,
    SystemClock,
    async_ticker,
    at,
    cron_parse,
    dag_ticker,
    interval,
    run_scheduler,
    timeline,
)
from tests.support.model import MINUTE, iso, madrid, utc

# A shared table has heard from other clocks, so a ticker that is far behind it waits. For those
# scenarios, see `shared/test_claims.py`.
only_in_memory = pytest.mark.parametrize("keep", ["memory"], indirect=True)


@pytest.fixture(params=["memory", "sqlite", "postgresql"])
def keep(request, tmp_path):
    """Puts some DAGs where tickers can follow them, and they can be changed."""

    def keep(dags, clock):
        if request.param == "memory":
            return LiveDags(dags)
        if request.param == "sqlite":
            jobs = SharedDags(f"sqlite:///{tmp_path}/jobs.db", clock=clock)
        else:
            jobs = request.getfixturevalue("on_postgres").jobs(clock)
        jobs.update(LiveDags(dags))
        return jobs

    return keep


@pytest.fixture
def ticking(any_ticker, keep):
    """A clock, what is missed, and a ticker of each kind over DAGs that are kept in each way."""

    def ticking(dags, start, clock_type=FakeClock, **options):
        clock = clock_type(utc(start))
        missed = []

        def on_missed(dag, first, last, count):
            missed.append((dag.name, f"{first:%H:%M}", f"{last:%H:%M}", count))

        ticking.jobs = keep(dags, clock)
        return clock, missed, any_ticker(ticking.jobs, clock, on_missed=on_missed, **options)

    return ticking


def take(ticker, n):
    return [f"{dag.name} {time:%H:%M}" for dag, time in islice(ticker, n)]


def test_a_sleep_that_returns_early(ticking):
    class Hasty(FakeClock):
        def sleep_until(self, when, wake=None):
            early = when - timedelta(seconds=3)
            super().sleep_until(early if self.now() < early else when)

    clock, _, ticker = ticking({"a": "0 9 * * *"}, "2027-01-01T08:00", Hasty, until="2027-01-02")
    assert [(time, clock.now()) for _, time in ticker] == [(utc("2027-01-01T09:00"),) * 2]


def test_after_a_suspend_overnight_the_latest_fire_comes(ticking):
    class Suspended(FakeClock):
        def sleep_until(self, when, wake=None):
            super().sleep_until(utc("2027-01-02T08:00") if self.now().day == 1 else when)

    clock, missed, ticker = ticking({"a": "0 13 * * *"}, "2027-01-01T23:00", Suspended)
    assert (take(ticker, 1), clock.now(), missed) == (["a 13:00"], utc("2027-01-02T13:00"), [])


def test_a_step_forward_yields_the_latest_fire_and_reports_the_rest(ticking):
    clock, missed, ticker = ticking({"a": "*/5 * * * *"}, "2027-01-01T09:00")
    clock.advance(timedelta(hours=1))
    assert take(ticker, 2) == ["a 10:00", "a 10:05"]
    assert missed == [("a", "09:05", "09:55", 11)]


def test_a_step_forward_with_a_catchup_window(ticking):
    dags = [DagDefinition("a", "*/5 * * * *", catchup_window=timedelta(minutes=30))]
    clock, missed, ticker = ticking(dags, "2027-01-01T09:00")
    clock.advance(timedelta(hours=1))
    assert take(ticker, 6) == [f"a 09:{m}" for m in range(35, 60, 5)] + ["a 10:00"]
    assert missed == [("a", "09:05", "09:30", 6)]


@pytest.mark.parametrize("schedule", ["* * * * *", ["* * * * *", "0 9 * * *"]])
def test_a_ten_year_jump_replays_at_most_a_thousand(ticking, schedule):
    dags = [DagDefinition("a", schedule, catchup_window=timedelta(days=30))]
    clock, missed, ticker = ticking(dags, "2027-01-01", until="2037-01-01T00:00:01")
    clock.sleep_until(utc("2037-01-01"))
    assert (len(list(ticker)), missed[0][3]) == (1000, 3653 * 1440 - 1000)


@pytest.mark.parametrize(
    ("back", "missed_ranges"), [(MINUTE / 20, 0), (1.5 * MINUTE, 1), (180 * MINUTE, 179)]
)
def test_a_step_back_repeats_nothing(any_ticker, back, missed_ranges):
    clock = FakeClock("2027-01-01T09:00Z")
    ticker = any_ticker({"a": "* * * * *", "b": "* * * * *"}, clock)
    assert take(ticker, 1) == ["a 09:01"]
    clock.advance(-back)
    before_the_start = [
        f"{name} {utc('2027-01-01T09:00') - n * MINUTE:%H:%M}"
        for n in range(missed_ranges)[::-1]
        for name in "ab"
    ]
    assert take(ticker, 2 * missed_ranges) == before_the_start
    assert (take(ticker, 1), clock.now()) == (["b 09:01"], utc("2027-01-01T09:01"))
    assert take(ticker, 1) == ["a 09:02"]


@only_in_memory
def test_a_clock_that_was_a_year_ahead(ticking, caplog):
    clock, _, ticker = ticking({"a": "0 * * * *", "b": "0 * * * *"}, "2028-01-01T09:30")
    next(ticker)
    clock.advance(timedelta(days=-365))
    assert next(ticker).time == utc("2027-01-01T11:00")
    assert "corrected" in caplog.text


def test_a_slow_consumer_loses_no_other_dags_fire(ticking):
    clock, missed, ticker = ticking(
        {"a": "0 9 * * *", "b": "1 9 * * *", "c": "2 9 * * *"}, "2027-01-01"
    )
    assert take(ticker, 1) == ["a 09:00"]
    clock.advance(timedelta(minutes=3))
    assert (take(ticker, 2), missed) == (["b 09:01", "c 09:02"], [])


def test_the_hosts_repeated_hour_and_a_job_pinned_to_utc(any_ticker):
    clock = FakeClock(madrid("2027-10-31T00:00"))
    ticker = any_ticker({"a": "TZ=UTC 30 1 * * *"}, clock, until="2027-10-31T12:00")
    assert [iso([time, clock.now()]) for _, time in ticker] == [
        ["2027-10-31T01:30:00+00:00", "2027-10-31T02:30:00+01:00"]
    ]


def test_stop_ends_a_day_long_sleep():
    stop = threading.Event()

    class Watched(SystemClock):
        def sleep_until(self, when, wake=None):
            threading.Thread(target=stop.set).start()
            super().sleep_until(when, wake)

    clock = Watched(UTC)
    assert list(dag_ticker({"a": at(clock.now() + timedelta(days=1))}, clock, stop=stop)) == []


def test_the_system_clock_wakes_when_the_wall_clock_steps():
    class Stepping(SystemClock):
        def now(self):
            return next(readings)

    class Instant(threading.Event):
        def wait(self, timeout=None):
            waits.append(timeout)

    for second in ("2026-01-01", "2027-01-03"):
        readings = iter([utc("2027-01-01"), utc(second)])
        waits = []
        Stepping(UTC).sleep_until(utc("2027-01-02"), Instant())
        assert waits == [1]


def test_a_week_equals_the_timeline(any_ticker, keep):
    dags = {
        "b": "*/20 * * * *",
        "a": "30 2 * * *",
        "c": "TZ=Asia/Tokyo 0 */3 * * *",
        "d": "30 2 * * *",
    }
    start = madrid("2027-10-27T00:00:01")
    end = madrid("2027-11-03")
    clock = FakeClock(start)
    ticker = any_ticker(keep(dags, clock), clock, until=end)
    pairs = [(dag.name, time.isoformat()) for dag, time in ticker]
    assert pairs == [(dag.name, time.isoformat()) for dag, time in timeline(dags, start, end)]
    assert clock.now() == end


def test_it_ends_with_the_last_fire(any_ticker):
    dags = {"a": at("2027-01-01T10:00Z"), "b": "0 0 31 2 *"}
    assert take(any_ticker(dags, FakeClock("2027-01-01T00:00Z")), 9) == ["a 10:00"]


def test_it_starts_from_since_and_warns_of_what_is_missed(any_ticker, caplog):
    clock = FakeClock("2027-01-01T09:30Z")
    ticker = any_ticker({"a": "0 * * * *"}, clock, since="2027-01-01T06:00")
    assert take(ticker, 1) == ["a 09:00"]
    assert "a: missed (2 fires from 2027-01-01 07:00" in caplog.text


def test_a_schedule_that_raises_disables_only_its_dag(any_ticker, caplog):
    class Broken(Schedule):
        def fires(self, start, *, reverse=False):
            raise ValueError("a user's own mistake")

    ticker = any_ticker({"bad": Broken(), "good": "0 * * * *"}, FakeClock("2027-01-01T00:00Z"))
    assert take(ticker, 2) == ["good 01:00", "good 02:00"]
    assert "bad: disabled" in caplog.text


def test_a_fake_clock_needs_a_zone():
    with pytest.raises(CronError, match="no zone"):
        FakeClock("2027-01-01")


def test_a_fire_that_was_missed_comes_again_and_one_that_was_yielded_does_not(ticking):
    clock, missed, ticker = ticking({"a": "* * * * *"}, "2027-01-01T15:00")
    clock.advance(120 * MINUTE)
    assert (take(ticker, 1), missed) == (["a 17:00"], [("a", "15:01", "16:59", 119)])
    clock.advance(-120 * MINUTE)
    fires = take(ticker, 120)
    assert (fires[0], fires[-2:]) == ("a 15:01", ["a 16:59", "a 17:01"])


@only_in_memory
def test_a_visit_to_the_year_2000_invents_nothing(ticking):
    clock, missed, ticker = ticking({"a": "* * * * *", "yearly": "0 0 1 6 *"}, "2027-01-01T15:00")
    next(ticker)
    clock.advance(utc("2000-01-01") - clock.now())
    next(ticker)
    clock.advance(utc("2027-01-01T15:04") - clock.now())
    assert (take(ticker, 2), missed) == (["a 15:04", "a 15:05"], [("a", "15:02", "15:03", 2)])


def test_a_fake_clock_takes_a_zone():
    assert iso([FakeClock("2027-01-01", tz="Asia/Tokyo").now()]) == ["2027-01-01T00:00:00+09:00"]


def test_a_change_applies_from_when_it_is_made(ticking):
    dags = {"a": "*/10 * * * *", "b": "15 * * * *"}
    clock, missed, ticker = ticking(dags, "2027-01-01T09:00", until="2027-01-01T10:00")
    jobs = ticking.jobs
    clock.advance(12 * MINUTE)
    jobs["a"] = "5,30 * * * *"
    jobs["c"] = "1,13 * * * *"
    del jobs["b"]
    clock.advance(8 * MINUTE)
    with pytest.raises(CronError):
        jobs["a"] = "nonsense"
    assert (take(ticker, 9), missed) == (["a 09:10", "c 09:13", "a 09:30"], [])
    assert dict(jobs) == {"a": "5,30 * * * *", "c": "1,13 * * * *"}


@pytest.mark.parametrize("first", [{}, {"far": "0 0 29 2 *"}])
def test_a_change_from_another_thread_ends_a_sleep(any_ticker, keep, first):
    jobs = keep(first, SystemClock(UTC))
    ticker = any_ticker(jobs, SystemClock(UTC))
    threading.Timer(0.05, jobs.update, [{"soon": interval("1s")}]).start()
    assert next(ticker).dag.name == "soon"


def test_stop_ends_a_ticker_whose_dags_are_none():
    stop = threading.Event()
    threading.Timer(0.05, stop.set).start()
    assert list(dag_ticker(LiveDags(), stop=stop)) == []


def test_cancelling_ends_an_async_ticker_which_starts_no_thread():
    async def main():
        threads = threading.active_count()
        task = asyncio.create_task(anext(async_ticker({"far": "0 0 29 2 *"})))
        await asyncio.sleep(0.01)
        assert threading.active_count() <= threads
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    asyncio.run(main())


def test_the_scheduler_follows_live_dags(store):
    jobs = LiveDags({"a": "0 9 * * *"})
    ran = []

    def action(due):
        ran.append(f"{due.dag.name} {due.time:%H:%M}")
        jobs.pop("a", None)
        jobs["b"] = "0,30 9 * * *"

    run_scheduler(
        jobs, action, clock=FakeClock("2027-01-01T08:00Z"), store=store, until="2027-01-02T09:10"
    )
    assert ran == ["a 09:00", "b 09:30", "b 09:00"]


def test_nothing_comes_at_or_before_a_given_since_even_if_the_clock_goes_back(keep):
    clock = SteppingClock("2027-01-01T08:00Z", back_to="2027-01-01T07:10Z")
    jobs = keep({"bill": "30 7 * * *"}, FakeClock("2027-01-01T07:00Z"))
    ticker = dag_ticker(jobs, clock, since="2027-01-01T07:30Z")
    assert f"{next(ticker).time:%d %H:%M}" == "02 07:30"


class SteppingClock(FakeClock):
    """Its first sleep ends with the clock set back."""

    def __init__(self, start, back_to):
        super().__init__(start)
        self.back_to = back_to

    def sleep_until(self, when, wake=None):
        if self.back_to:
            FakeClock.__init__(self, self.back_to)
            self.back_to = None
        else:
            super().sleep_until(when, wake)


@pytest.mark.parametrize("changed", ["other", "a"])
def test_a_consumer_that_is_behind_gets_the_latest_fire_whatever_has_changed_meanwhile(
    changed, keep
):
    clock = FakeClock("2027-01-01T00:00:30Z")
    jobs = keep({"a": "* * * * *"}, clock)
    missed = []
    ticker = dag_ticker(jobs, clock, on_missed=lambda dag, first, last, count: missed.append(count))
    for minute in range(60):
        clock.advance(timedelta(minutes=1))
        jobs[changed] = DagDefinition(
            changed, "* * * * *" if changed == "a" else "0 0 29 2 *", retries=minute
        )
    assert f"{next(ticker).time:%H:%M}" == "01:00"
    assert sum(missed) == 59


def test_what_was_set_and_deleted_is_not_kept():
    clock = FakeClock("2027-01-01T00:00:30Z")
    jobs = LiveDags({"a": "* * * * *"})
    ticker = dag_ticker(jobs, clock)
    gone = []
    for number in range(100):
        jobs[f"job{number}"] = schedule = cron_parse(f"{number % 60} {number // 60} 29 2 *").shift(
            "1s"
        )
        gone.append(weakref.ref(schedule))
        next(ticker)
        del jobs[f"job{number}"], schedule
    next(ticker)
    gc.collect()
    assert sum(each() is not None for each in gone) < 5
