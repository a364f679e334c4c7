import secrets
import sys
from contextlib import closing
from typing import NamedTuple

import pytest
import sqlalchemy

from cronfp import SharedDags
from cronfp.cli.main import main
from tests.support.postgres import Postgres, behind_pgbouncer, find_pgbouncer, find_programs
from tests.support.receivers import serving_mail, serving_web
from tests.support.site import Site, stop


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run a command in this process. Returns its exit status, its output and its errors."""

    def cli(*args):
        monkeypatch.setattr(sys, "argv", ["cronfp", *map(str, args)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return cli


@pytest.fixture
def site(tmp_path):
    yield (site := Site(tmp_path))
    site.close()


@pytest.fixture(params=["live", "stopped"])
def serve(request, site):
    """Introduces the site's DAGs to the store, and leaves the scheduler running or not."""

    def serve(*args):
        process = site.serve(*args)
        if request.param == "stopped":
            stop(process)

    return serve


@pytest.fixture
def web():
    with serving_web() as server:
        yield server


@pytest.fixture
def inbox():
    with serving_mail() as messages:
        yield messages


@pytest.fixture
def dagu_home(tmp_path, monkeypatch):
    (tmp_path / "dagu" / "dags").mkdir(parents=True)
    monkeypatch.setenv("DAGU_HOME", str(tmp_path / "dagu"))
    return tmp_path / "dagu"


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


@pytest.fixture
def on_pgbouncer(postgres, on_postgres):
    if find_pgbouncer() is None:
        pytest.skip("PgBouncer is not installed")
    with behind_pgbouncer(postgres) as url:
        yield on_postgres._replace(url=url)
