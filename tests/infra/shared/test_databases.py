"""`SharedDags` and `Jobs` on databases as people really set them up."""

import asyncio
import os
from datetime import UTC, timedelta
from itertools import islice
from types import SimpleNamespace

import pytest
import sqlalchemy
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from cronfp import (
    CronError,
    DagDefinition,
    DatabaseUnavailable,
    FakeClock,
    Jobs,
    LiveDags,
    SharedDags,
    SystemClock,
    async_ticker,
    at,
    dag_ticker,
    now,
    run_scheduler,
)
from cronfp.core.due import catchup
from tests.support.scenes import t
from tests.support.stage import Stage


class Shared:
    """Sets a job that fires each minute, and counts its fires."""

    def __init__(self, database, table, clock):
        self.jobs = SharedDags(database, table, clock=clock)
        self.clock = clock

    def add(self, name="a"):
        self.jobs[name] = "* * * * *"

    def fires_until(self, end):
        return [time for _, time in islice(dag_ticker(self.jobs, self.clock, until=end), 100)]


class Functions:
    """The same with `Jobs`."""

    def __init__(self, database, table, clock):
        self.jobs = Jobs(database, table=table, clock=clock)
        self.jobs.task(name="nothing")(lambda: None)

    def add(self, name="a"):
        self.jobs.add(name, "nothing", "* * * * *")

    def fires_until(self, end):
        self.jobs.run(until=end)
        return [run.scheduled for run in self.jobs.runs(status="success")]


@pytest.fixture(params=[Shared, Functions])
def kind(request):
    return lambda database, table="jobs", clock=None: request.param(
        database, table, clock or FakeClock(t("09:00"))
    )


def test_a_sqlite_engine_that_emits_its_own_begin_works(kind, tmp_path):
    engine = sqlalchemy.create_engine(f"sqlite:///{tmp_path}/jobs.db")

    @sqlalchemy.event.listens_for(engine, "connect")
    def leave_transactions_to_sqlalchemy(connection, _):
        connection.isolation_level = None

    sqlalchemy.event.listen(engine, "begin", lambda db: db.exec_driver_sql("BEGIN"))
    kind(engine).add()
    assert kind(engine).fires_until(t("09:03")) == [t("09:01"), t("09:02")]


def test_every_fire_comes_behind_pgbouncer(kind, on_pgbouncer):
    jobs = kind(*on_pgbouncer)
    jobs.add()
    assert len(jobs.fires_until(t("10:01"))) == 60


def test_a_table_may_be_in_another_schema(kind, on_postgres):
    on_postgres.execute("CREATE SCHEMA {table}")
    jobs = kind(on_postgres.url, f"{on_postgres.table}.jobs")
    jobs.add()
    assert jobs.fires_until(t("09:02")) == [t("09:01")]
    assert on_postgres.execute("SELECT name FROM {table}.jobs") == [("a",)]


def test_a_table_that_a_migration_dropped_is_not_recreated(kind, database):
    kind(*database).add()
    database.execute("DROP TABLE {table}")
    with pytest.raises(CronError, match=r"has been dropped.*Alembic"):
        kind(*database).fires_until(t("09:02"))


def test_alembic_finds_nothing_to_change_with_the_metadata(kind, database):
    jobs = kind(*database)
    jobs.add()
    engine = sqlalchemy.create_engine(database.url, poolclass=sqlalchemy.NullPool)
    only_ours = {
        "include_name": lambda name, kind, _: kind != "table" or name.startswith(database.table)
    }
    with engine.begin() as db:
        context = MigrationContext.configure(db, opts=only_ours)
        assert compare_metadata(context, jobs.jobs.metadata) == []
        jobs.jobs.metadata.drop_all(db)
    kind(*database).add()  # dropping it on purpose is no error


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (lambda: "mysql+pymysql://me@localhost/db", "MySQL and MariaDB are not supported"),
        (lambda: "postgresql+psycopg://me:p@sXYZ@localhost/db", "write it as %40"),
        (lambda: "postgresql+psycopg://me:p@s/XYZ@localhost/db", "write it as %40"),
        (lambda: sqlalchemy.create_engine("sqlite://").connect(), "a Connection is not an Engine"),
        (lambda: SimpleNamespace(sync_engine=None), "an AsyncEngine"),
    ],
)
def test_a_database_that_cannot_be_used_is_refused_with_the_cause(kind, given, cause):
    with pytest.raises(CronError, match=cause) as raised:
        kind(given())
    assert "XYZ" not in str(raised.value)


def test_a_broken_constraint_is_an_error(kind, on_postgres):
    jobs = kind(*on_postgres)
    jobs.add()
    on_postgres.execute("ALTER TABLE {table} ADD CHECK (name != 'b')")
    with pytest.raises(CronError, match="check constraint"):
        jobs.add("b")


def test_a_locked_row_times_out_and_holds_up_no_other(kind, on_postgres):
    jobs = kind(*on_postgres)
    jobs.add("a")
    jobs.add("b")
    with sqlalchemy.create_engine(on_postgres.url, poolclass=sqlalchemy.NullPool).begin() as db:
        db.exec_driver_sql(f"SELECT 1 FROM {on_postgres.table} WHERE name = 'a' FOR UPDATE")
        assert jobs.fires_until(t("09:01:01")) == [t("09:01")]
        with pytest.raises(DatabaseUnavailable, match="lock timeout"):
            (jobs.jobs.remove if isinstance(jobs, Functions) else jobs.jobs.pop)("a")


class MonthsAhead(SystemClock):
    def now(self):
        return super().now() + timedelta(days=90)


def test_a_real_clock_that_is_far_from_the_databases_is_refused(kind, database):
    wrong = kind(*database, MonthsAhead("UTC"))
    with pytest.raises(CronError, match="away from the database's"):
        wrong.add()
    with pytest.raises(CronError, match="away from the database's"):
        wrong.fires_until(now(UTC) + timedelta(days=91))


@pytest.mark.parametrize("is_removed_first", [False, True])
def test_a_job_that_a_fast_clock_fired_can_be_set_again(is_removed_first, database):
    database.jobs(FakeClock(t("09:00")))["a"] = "0 * * * *"
    next(dag_ticker(database.jobs(), FakeClock(t("2027-06-01T09:30")), on_missed=print))
    jobs = database.jobs(FakeClock(t("09:10")))
    if is_removed_first:
        del jobs["a"]
    jobs["a"] = "20 * * * *"
    assert next(dag_ticker(jobs, FakeClock(t("09:10")))).time == t("09:20")


@pytest.mark.parametrize("is_set_first", [False, True])
@pytest.mark.parametrize("is_shared", [False, True])
def test_a_one_off_whose_time_has_come_fires_at_once_and_only_once(is_shared, is_set_first):
    clock = FakeClock(t("09:00"))
    jobs = SharedDags("sqlite://", clock=clock) if is_shared else LiveDags()
    if is_set_first:
        jobs["x"] = at(t("08:59:59"))
    ticker = dag_ticker(jobs, clock, until=t("10:00"))
    jobs["x"] = at(t("08:59:59"))
    assert next(ticker).time == t("08:59:59")
    jobs["x"] = DagDefinition("x", at(t("08:59:59")), retries=1)
    jobs["y"] = at(clock.now())
    assert [dag.name for dag, _ in ticker] == ["y"]


def test_so_it_does_under_the_scheduler():
    jobs = LiveDags()
    stage = Stage(t("09:00"), cues=[(t("09:10"), lambda: jobs.update(x=at(t("09:05"))))])
    run_scheduler(jobs, stage.action, clock=stage, executor=stage, until=t("10:00"))
    assert stage.launched == [("x", t("09:05"))]


def test_a_backlog_is_worked_out_once(monkeypatch):
    def counted(*arguments):
        calls.append(1)
        return backlog(*arguments)

    calls = []
    backlog = catchup.backlog
    monkeypatch.setattr(catchup, "backlog", counted)
    jobs = SharedDags("sqlite://", clock=FakeClock(t("09:00")))
    jobs["a"] = DagDefinition("a", "* * * * *", catchup_window="1d")
    assert len(list(dag_ticker(jobs, FakeClock(t("19:00")), until=t("19:00")))) == 599
    assert len(calls) == 1


def test_a_clock_that_wraps_the_systems_does_not_block_the_loop():
    class Wrapped:
        now = staticmethod(SystemClock("UTC").now)

        def sleep_until(self, when, wake=None):
            raise AssertionError("this would block the loop")

    async def first_fire():
        return await anext(async_ticker({"a": "@every 1s"}, Wrapped()))

    assert asyncio.run(first_fire()).dag.name == "a"


def test_the_traceback_of_a_python_action_is_logged(caplog, monkeypatch):
    def charge_customers(due):
        raise ValueError(f"refused {os.environ['API_TOKEN']}")

    monkeypatch.setenv("API_TOKEN", "tok-123456")
    run_scheduler({"a": "@hourly"}, charge_customers, clock=FakeClock(t("08:59")), until=t("09:01"))
    assert "in charge_customers" in caplog.text
    assert "ValueError: refused ***" in caplog.text
    assert "tok-123456" not in caplog.text
