"""`SharedDags` as a mapping, and its table."""

import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor

import holidays
import pytest
import sqlalchemy

from cronfp import (
    CronError,
    DagDefinition,
    DatabaseUnavailable,
    FakeClock,
    Schedule,
    SharedDags,
    cron_parse,
    dag_ticker,
    rrule,
    run_scheduler,
    timeline,
)

POLICIES = {
    "catchup_window": "6h",
    "overlap_policy": "latest",
    "suspended": True,
    "stop_schedule": "0 17 * * *",
    "queue": "db",
    "timeout": "1.5s",
    "retries": 2,
    "retry_backoff": 1.5,
}


@pytest.mark.parametrize(
    "given",
    [
        "0 9 * * mon",
        cron_parse("0 9 25 * *", tz="Europe/Madrid").roll(holidays.ES()),
        rrule("FREQ=WEEKLY;INTERVAL=2", since="2027-01-05T09:00"),
        DagDefinition("a", "0 9 * * *", "/srv/dags/a.yaml", **POLICIES),
        None,
    ],
    ids=type,
)
def test_what_one_process_sets_another_gets(database, given):
    database.jobs()["a"] = given
    assert dict(database.jobs()) == {"a": given}


def test_it_is_a_whole_mapping(database):
    jobs = database.jobs()
    jobs.update(b="@daily", a="@hourly", B="@weekly")
    assert (list(jobs), len(jobs), "a" in jobs, "c" in jobs) == (["B", "a", "b"], 3, True, False)
    assert (jobs.pop("a"), jobs.pop("a", None), jobs.get(5)) == ("@hourly", None, None)
    assert len(list(timeline(jobs, "2027-01-01", "2027-01-02"))) == 1
    with pytest.raises(KeyError):
        del jobs["a"]
    jobs.clear()
    assert list(jobs.items()) == []


@pytest.mark.parametrize(
    "name", ["x'); DROP TABLE cronfp_dags; --", "%(a)s :b ? 100%", " é\n🕘" * 125]
)
def test_a_name_stays_text(database, name):
    clock = FakeClock("2027-01-01T00:00Z")
    jobs = database.jobs(clock)
    jobs[name] = "@daily"
    assert next(dag_ticker(jobs, clock)).dag.name == name


class Mine(Schedule):
    def fires(self, start, *, reverse=False):
        yield from ()


@pytest.mark.parametrize(
    ("name", "given"),
    [("a", "0 24 * * *"), ("a", Mine()), ("a\0", "@daily"), ("a" * 501, "@daily"), ("", "@daily")],
    ids=["a mistake", "a class", "NUL", "too long", "no name"],
)
def test_what_cannot_be_stored_is_refused_and_changes_nothing(database, name, given):
    jobs = database.jobs()
    jobs["a"] = "@hourly"
    with pytest.raises(CronError):
        jobs[name] = given
    assert dict(jobs) == {"a": "@hourly"}


def test_setting_what_is_there_writes_nothing(database):
    database.jobs(FakeClock("2027-01-01T00:00Z"))["a"] = "@daily"
    before = database.execute("SELECT * FROM {table}")
    database.jobs(FakeClock("2027-06-01", tz="Asia/Tokyo"))["a"] = "@daily"
    assert database.execute("SELECT * FROM {table}") == before


def test_those_who_start_together_make_one_table(database):
    def declare(number):
        database.jobs().update({"shared": "@daily", f"own{number}": "@daily"})

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(declare, range(8)))
    assert len(database.jobs()) == 9


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_has_connections_of_its_own(on_postgres):
    jobs = on_postgres.jobs()
    jobs["parent"] = "@daily"

    def add_some(prefix):
        jobs.update({f"{prefix}{number}": "@daily" for number in range(30)})

    fork = multiprocessing.get_context("fork")
    children = [fork.Process(target=add_some, args=[prefix]) for prefix in "abc"]
    for child in children:
        child.start()
    for child in children:
        child.join(60)
    assert len(jobs) == 91


def test_it_takes_an_engine_and_leaves_its_transactions_as_they_were(database):
    engine = sqlalchemy.create_engine(database.url)
    SharedDags(engine, database.table)["a"] = "@daily"
    with engine.connect() as db:
        db.exec_driver_sql(f"DELETE FROM {database.table}")
        db.rollback()
    assert "a" in database.jobs()


def test_a_database_in_memory_is_one_for_all_threads():
    jobs = SharedDags("sqlite://")
    with ThreadPoolExecutor(1) as thread:
        thread.submit(jobs.update, a="@daily").result()
    assert list(jobs) == ["a"]


def test_a_row_of_a_newer_format_is_not_overwritten(database):
    jobs = database.jobs()
    jobs["a"] = "@daily"
    database.execute("UPDATE {table} SET format_version = 2")
    with pytest.raises(CronError, match="upgrade cronfp"):
        jobs["a"] = "@hourly"


def test_anothers_table_is_left_alone(database):
    database.execute("CREATE TABLE {table} (name TEXT)")
    with pytest.raises(CronError, match="name another with table="):
        database.jobs()["a"] = "@daily"


@pytest.mark.parametrize(
    "url",
    ["me:s3cret@host/db", "postgres://me:s3cret@/db", "postgresql+psycopg://me:s3cret@h:x/db"],
)
def test_a_bad_url_is_refused_without_its_password(url):
    with pytest.raises(CronError, match="URL") as refused:
        SharedDags(url)
    assert "s3cret" not in str(refused.value)


def test_a_database_that_is_unavailable_is_named_without_its_password(tmp_path):
    jobs = SharedDags(f"postgresql+psycopg://me:s3cret@/db?host={tmp_path}&password=s3cret")
    with pytest.raises(DatabaseUnavailable) as refused:
        jobs["a"] = "@daily"
    assert "s3cret" not in str(refused.value) + repr(jobs)


def test_without_sqlalchemy_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "sqlalchemy", None)
    monkeypatch.delitem(sys.modules, "cronfp.infra.shared.table", raising=False)
    with pytest.raises(CronError, match="needs the sql extra"):
        SharedDags("sqlite://")


def test_the_scheduler_refuses_it_and_names_the_tickers():
    with pytest.raises(CronError, match="dag_ticker or async_ticker"):
        run_scheduler(SharedDags("sqlite://"), print)


ROW_OF_0_3_0 = (
    "report",
    1,
    "8ffbf7156614093c",
    '{"version": 1, "schedule": {"cron": "0 9 * * *"}}',
    '{"catchup_window": 172800000000}',
    "true",
    '{"zone": "UTC", "since": [1798794000000000], "earlier": [], "passed_over": [], '
    '"claims": [], "has_fired": true, "revisions": ["bbe973ba5cd71569"]}',
    1798880400000000,
    None,
    None,
)


def test_a_row_that_0_3_0_stored_still_opens_and_fires(database):
    len(database.jobs())
    values = ", ".join("NULL" if each is None else repr(str(each)) for each in ROW_OF_0_3_0)
    database.execute(
        "INSERT INTO {table} VALUES (" + values.replace("{", "{{").replace("}", "}}") + ")"
    )
    assert database.jobs()["report"] == DagDefinition("report", "0 9 * * *", catchup_window="2d")
    ticker = dag_ticker(database.jobs(), FakeClock("2027-01-03T10:00Z"))
    assert [next(ticker).time.day for _ in range(3)] == [2, 3, 4]
