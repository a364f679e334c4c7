import asyncio
import secrets
from contextlib import closing
from typing import NamedTuple

import pytest
import sqlalchemy

from cronfp import SharedDags, async_ticker, dag_ticker
from tests.support.postgres import Postgres, find_programs


class Database(NamedTuple):
    url: str
    table: str

    def jobs(self, clock=None):
        return SharedDags(self.url, self.table, clock=clock)

    def execute(self, statement):
        engine = sqlalchemy.create_engine(self.url, poolclass=sqlalchemy.NullPool)
        with engine.begin() as db:
            result = db.exec_driver_sql(statement.format(table=self.table))
            return result.all() if result.returns_rows else None


@pytest.fixture(scope="session")
def postgres():
    if find_programs() is None:
        pytest.skip("PostgreSQL's server is not installed")
    with closing(Postgres()) as server:
        yield server


@pytest.fixture
def on_postgres(postgres):
    return Database(postgres.url, f"jobs_{secrets.token_hex(4)}")


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    if request.param == "sqlite":
        return Database(f"sqlite:///{tmp_path}/jobs.db", "cronfp_dags")
    return request.getfixturevalue("on_postgres")


@pytest.fixture(params=["dag_ticker", "async_ticker"])
def any_ticker(request):
    """Either ticker, as a plain iterator."""
    with asyncio.Runner() as runner:

        def awaited(*args, **options):
            pairs = async_ticker(*args, **options)

            async def take_one():
                return await anext(pairs, None)

            return iter(lambda: runner.get_loop().run_until_complete(take_one()), None)

        yield dag_ticker if request.param == "dag_ticker" else awaited
