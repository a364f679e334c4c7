"""A scheduler that is given no store uses a temporary one, which stays small and is deleted."""

import sqlite3
import tempfile
from contextlib import closing

import pytest

from cronfp import CronError, DagDefinition, FakeClock, LiveDags, run_scheduler


@pytest.fixture
def temp(tmp_path, monkeypatch):
    """The folder in which temporary files are made."""
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    return tmp_path / "temp"


def rows_in(temp, table):
    [file] = temp.glob("*/state.db")
    with closing(sqlite3.connect(file)) as db:
        return db.execute(f"SELECT count(*) FROM {table}").fetchone()[0]


def test_it_starts_from_now_even_with_a_catchup_window():
    minutes = []
    dag = DagDefinition("a", "* * * * *", catchup_window="1h")
    clock = FakeClock("2027-01-01T09:00:30Z")
    run_scheduler(
        [dag], lambda due: minutes.append(due.time.minute), clock=clock, until="2027-01-01T09:03"
    )
    assert minutes == [1, 2]


def test_the_records_stay_bounded_even_if_the_dag_keeps_them_for_ever(temp):
    sizes = []
    dag = DagDefinition("a", "* * * * *", hist_retention_days=0)

    def action(due):
        if due.time.minute == 0:
            sizes.append(rows_in(temp, "records"))

    run_scheduler([dag], action, clock=FakeClock("2027-01-01T00:00Z"), until="2027-01-03")
    assert len(sizes) == 47
    assert max(sizes) < 700


def test_dags_that_come_and_go_do_not_pile_up(temp):
    sizes = []
    jobs = LiveDags({"first": "* * * * *"})

    def replace_itself(due):
        del jobs[due.dag.name]
        jobs[str(due.time)] = "* * * * *"
        if due.time.minute == 0:
            sizes.append(rows_in(temp, "dags") + rows_in(temp, "records"))

    run_scheduler(jobs, replace_itself, clock=FakeClock("2027-01-01T00:00Z"), until="2027-01-02")
    assert len(sizes) == 23
    assert max(sizes) < 700


def test_no_log_piles_up_and_nothing_is_left_at_the_end(temp, tmp_path):
    (tmp_path / "a.yaml").write_text(
        f"schedule: '* * * * *'\nsteps: ['ls {temp}/*/*.d | tee {tmp_path}/seen']"
    )
    run_scheduler(
        tmp_path / "a.yaml", clock=FakeClock("2027-01-01T00:00Z"), until="2027-01-01T00:04"
    )
    assert len((tmp_path / "seen").read_text().split()) == 1
    assert list(temp.iterdir()) == []


def test_a_missing_temporary_folder_is_a_clear_error(temp):
    temp.rmdir()
    with pytest.raises(CronError, match="set TMPDIR"):
        run_scheduler({"a": "@daily"}, print, clock=FakeClock("2027-01-01T00:00Z"))
