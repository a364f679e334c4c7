import pytest

from cronfp import FakeClock, Jobs
from tests.support.scenes import t


@pytest.fixture
def clock():
    return FakeClock(t("08:59"))


@pytest.fixture
def new_jobs(database, clock):
    """Makes another process's view of the same tables, on the same fake clock."""
    return lambda **options: Jobs(database.url, table=database.table, **{"clock": clock} | options)


@pytest.fixture
def jobs(new_jobs):
    return new_jobs()
