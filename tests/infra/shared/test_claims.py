"""Several tickers on one table, each with a fake clock of its own."""

import asyncio
import threading
from datetime import timedelta
from itertools import islice

import pytest
import sqlalchemy

from cronfp import (
    DagDefinition,
    FakeClock,
    SharedDags,
    async_ticker,
    cron_parse,
    dag_ticker,
    interval,
)


def at(time, day="2027-01-01"):
    return FakeClock(f"{day}T{time}Z")


def take(ticker, count=1):
    return [f"{dag.name} {time:%H:%M}" for dag, time in islice(ticker, count)]


@pytest.fixture
def jobs(database):
    return database.jobs(at("09:00"))


def test_a_fire_is_claimed_only_when_it_is_asked_for(jobs):
    jobs.update(a="0 10 * * *", b="0 10 * * *", c="0 10 * * *")
    slow = dag_ticker(jobs, at("09:00"))
    other = dag_ticker(jobs, at("09:00"), until="2027-01-02")
    assert take(slow) == ["a 10:00"]
    assert take(other, 9) == ["b 10:00", "c 10:00"]
    assert next(slow).time.day == 2


def test_after_downtime_the_usual_rule_holds_across_all_tickers(jobs):
    jobs["a"] = DagDefinition("a", "*/10 * * * *", catchup_window="25m")
    missed = []
    tickers = [
        dag_ticker(jobs, at("12:00"), on_missed=lambda *args: missed.append(args[-1]))
        for _ in range(3)
    ]
    assert [take(ticker) for ticker in tickers] == [["a 11:40"], ["a 11:50"], ["a 12:00"]]
    assert missed == [15]


def test_declaring_a_job_again_at_a_restart_loses_no_fire(database, jobs):
    jobs["a"] = "0 10 * * *"
    database.jobs(at("11:00"))["a"] = "0 10 * * *"
    assert next(dag_ticker(jobs, at("11:00"))).time.day == 1


def test_no_fire_comes_after_its_jobs_removal(jobs):
    jobs.update(a="0 10 * * *", b="0 10 * * *")
    ticker = dag_ticker(jobs, at("09:00"), until="2027-01-03")
    assert take(ticker) == ["a 10:00"]
    del jobs["b"]
    assert take(ticker, 9) == ["a 10:00"]


@pytest.mark.parametrize("is_removed_first", [False, True])
def test_a_slow_clock_that_sets_a_job_brings_back_no_fire(jobs, is_removed_first):
    jobs["a"] = "5 * * * *"
    assert take(dag_ticker(jobs, at("09:05"))) == ["a 09:05"]
    if is_removed_first:
        del jobs["a"]
        assert ("a" in jobs, len(jobs), list(jobs)) == (False, 0, [])
    jobs["a"] = "5,6 * * * *"
    assert take(dag_ticker(jobs, at("09:00"))) == ["a 09:06"]


def test_a_removed_job_leaves_the_table_in_the_end(database, jobs):
    jobs.update(a="5 * * * *", b="@yearly")
    next(dag_ticker(jobs, at("09:05")))
    del jobs["a"]
    del database.jobs(at("11:00"))["b"]
    assert database.execute("SELECT name FROM {table}") == []


def test_a_schedule_with_no_zone_keeps_that_of_the_clock_that_set_it(database):
    database.jobs(FakeClock("2027-01-01", tz="Asia/Tokyo"))["a"] = "0 9 * * *"
    ticker = dag_ticker(database.jobs(at("00:00")), FakeClock("2026-12-31", tz="Europe/Madrid"))
    assert [time.isoformat()[8:] for _, time in islice(ticker, 2)] == [
        "01T09:00:00+09:00",
        "02T09:00:00+09:00",
    ]


def test_a_host_that_was_a_year_ahead_does_not_silence_the_job(jobs):
    jobs["a"] = "0 9 * * *"
    wrong = dag_ticker(jobs, at("09:30", "2028-01-01"), on_missed=print)
    assert str(next(wrong).time.date()) == "2028-01-01"
    assert str(next(dag_ticker(jobs, at("10:00"))).time.date()) == "2027-01-02"
    a_year_on = dag_ticker(jobs, at("10:00", "2027-12-31"), on_missed=print)
    assert [str(time.date()) for _, time in islice(a_year_on, 2)] == ["2027-12-31", "2028-01-02"]


def test_a_host_whose_clock_says_2000_invents_no_fire(jobs):
    jobs["a"] = "* * * * *"
    assert take(dag_ticker(jobs, at("09:00", "2000-01-01"), until="2001-01-01"), 9) == []
    assert take(dag_ticker(jobs, at("09:00"))) == ["a 09:01"]


def test_a_job_that_a_fast_clock_set_starts_afresh_if_it_is_removed_first(database, jobs):
    database.jobs(at("09:00", "2028-01-01"))["a"] = "0 * * * *"
    del jobs["a"]
    jobs["a"] = "0 * * * *"
    assert next(dag_ticker(jobs, at("09:00"))).time.year == 2027


@pytest.mark.parametrize(
    "damage", ["schedule = 'nonsense'", "progress = '[]'", "settings = '7'", "format_version = 2"]
)
def test_a_row_that_cannot_be_read_disables_only_itself(database, jobs, damage, caplog):
    jobs.update(bad="* * * * *", good="0 * * * *")
    database.execute("UPDATE {table} SET " + damage + " WHERE name = 'bad'")
    assert take(dag_ticker(jobs, at("09:00")), 2) == ["good 10:00", "good 11:00"]
    assert caplog.text.count("bad: disabled") == 1
    del jobs["bad"]
    assert list(jobs) == ["good"]


def test_a_damaged_row_fires_again_once_it_is_set(database, jobs):
    jobs.update(a="30 * * * *", b="45 * * * *")
    database.execute("UPDATE {table} SET schedule = '' WHERE name = 'a'")
    ticker = dag_ticker(jobs, at("09:00"))
    assert take(ticker) == ["b 09:45"]
    database.jobs(at("09:45"))["a"] = "30 * * * *"
    assert take(ticker) == ["a 10:30"]


def test_a_schedule_whose_search_gives_up_still_gives_its_last_fire(jobs, caplog):
    jobs["a"] = cron_parse("0 10 * * *") - interval("1d", since="2027-01-02T10:00")
    assert take(dag_ticker(jobs, at("09:00"), until="2027-02-01"), 9) == ["a 10:00"]
    assert "a: disabled" in caplog.text


def with_a_hook(database, event, hook):
    """Jobs whose connection calls a hook at the first UPDATE."""
    engine = sqlalchemy.create_engine(database.url)
    hooks = [hook]

    @sqlalchemy.event.listens_for(engine, event)
    def once(db, cursor, statement, *_):
        if statement.startswith("UPDATE") and hooks:
            hooks.pop()()

    return SharedDags(engine, database.table)


@pytest.mark.parametrize("event", ["before_cursor_execute", "after_cursor_execute"])
def test_a_claim_that_gets_no_answer_is_neither_lost_nor_doubled(database, jobs, event, caplog):
    def cut_off():
        raise sqlalchemy.exc.OperationalError("UPDATE", {}, OSError("the line went dead"))

    jobs["a"] = "0 * * * *"
    ticker = dag_ticker(with_a_hook(database, event, cut_off), at("09:00"))
    assert take(ticker, 2) == ["a 10:00", "a 11:00"]
    assert caplog.text.count("the line went dead") == 1


def test_a_ticker_that_is_cancelled_in_mid_claim_leaves_the_fire_for_another(database, jobs):
    has_claimed = threading.Event()
    may_go_on = threading.Event()

    def stall():
        has_claimed.set()
        may_go_on.wait(60)

    async def cancel_in_mid_claim():
        stalling = with_a_hook(database, "after_cursor_execute", stall)
        task = asyncio.create_task(anext(async_ticker(stalling, at("10:00"))))
        while not has_claimed.is_set():  # this also shows that the loop is not blocked
            await asyncio.sleep(0.01)
        task.cancel()
        await asyncio.wait([task])

    jobs["a"] = "0 * * * *"
    before = set(threading.enumerate())
    asyncio.run(cancel_in_mid_claim())
    its_threads = set(threading.enumerate()) - before
    may_go_on.set()
    for thread in its_threads:
        thread.join(60)
    assert take(dag_ticker(jobs, at("10:00"))) == ["a 10:00"]


def test_while_the_database_is_unavailable_a_ticker_logs_that_once_and_waits(
    postgres, on_postgres, caplog
):
    jobs = on_postgres.jobs(at("09:00"))
    jobs["a"] = "0 * * * *"
    clock = at("09:00")
    postgres.crash()
    restart = threading.Timer(1.2, postgres.start)
    restart.start()
    assert take(dag_ticker(jobs, clock)) == ["a 10:00"]
    restart.join()
    assert caplog.text.count("waiting for it") == 1


def test_a_change_that_another_process_makes_ends_a_wait(database):
    ticker = dag_ticker(database.jobs())
    threading.Timer(0.1, database.jobs().update, [{"soon": interval(timedelta(seconds=1))}]).start()
    assert next(ticker).dag.name == "soon"
