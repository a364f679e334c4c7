"""What a step writes, on its way to its log."""

import json

import pytest

from cronfp import FakeClock, run_scheduler
from tests.support.processes import eventually, lines
from tests.support.scenes import start_file, t
from tests.support.site import WAIT

FLOOD = "echo first; seq 1000000; echo last"


@pytest.fixture
def run(tmp_path, store):
    def run(*steps):
        (tmp_path / "a.yaml").write_text(
            f"schedule: 0 9 * * *\nworking_dir: .\nsteps: {json.dumps(steps)}"
        )
        run_scheduler(
            tmp_path,
            clock=FakeClock(t("09:00")),
            until=t("09:01"),
            store=store,
            tz="UTC",
            max_log="100kB",
        )
        [record] = store.runs()
        return record

    return run


def size_of_logs(store, record):
    return sum(log.stat().st_size for log in (store._file.logs / record.id).iterdir())


def test_a_runs_logs_keep_their_start_and_their_end_within_the_limit(run, store):
    record = run(FLOOD, f"({FLOOD}) >&2", "echo the end")
    first, second, third = (log.read_text() for log in store.log_files(record))
    assert record.status == "success"
    assert 90_000 < size_of_logs(store, record) <= 100_000
    assert first.startswith("first\n1\n2\n")
    assert first.endswith("1000000\nlast\n")
    assert "bytes were cut here" in first
    assert second.endswith("last\n")
    assert third == "the end\n"


def test_a_command_keeps_the_limit_that_the_folder_was_scheduled_with(run, store, tmp_path):
    run(FLOOD)
    assert size_of_logs(store, start_file(tmp_path / "a.yaml", store)) <= 100_000


def test_what_is_cut_from_the_log_still_reaches_an_output_a_pattern_and_a_file(run, tmp_path):
    rule = {"output": ["re:^500000$"], "mark_success": True}
    record = run(
        {"run": "seq 1000000; false", "continue_on": rule, "stdout": "whole"},
        {"run": "seq 10000", "output": "V"},
        'echo "$V" > o',
    )
    assert record.status == "success"
    assert (len(lines(tmp_path / "whole")), len(lines(tmp_path / "o"))) == (1_000_000, 10_000)


def test_a_process_that_a_crontab_job_leaves_in_the_background_can_keep_writing(store, tmp_path):
    (tmp_path / "tab").write_text(f"0 9 * * * cd {tmp_path}; ({WAIT}; echo late; touch lived) &\n")
    clock = FakeClock("2027-01-01T08:59Z")
    run_scheduler(
        tmp_path / "tab",
        crontab="user",
        clock=clock,
        store=store,
        until="2027-01-01T09:01Z",
        tz="UTC",
    )
    [record] = store.runs()
    assert record.status == "success"
    (tmp_path / "release").touch()
    eventually((tmp_path / "lived").exists)
    eventually(lambda: [log.read_text() for log in store.log_files(record)] == ["late\n", ""])


def test_a_step_that_writes_to_dev_stderr_erases_nothing_of_its_log(run, store):
    [log] = store.log_files(run("echo one >&2; echo two > /dev/stderr"))
    assert log.read_text() == "one\ntwo\n"


def test_a_step_whose_own_file_cannot_be_written_fails(run):
    assert (
        "No space left" in run({"run": "seq 100000", "stdout": "/dev/full", "output": "V"}).reason
    )
