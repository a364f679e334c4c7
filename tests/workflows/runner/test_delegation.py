"""What becomes of a DAG that can't run here, where no real Dagu is needed to tell.

See also `tests/dagu`.
"""

import json
import os

import pytest

from cronfp import FakeClock, run_scheduler
from tests.support.processes import lines

FOREIGN = "schedule: 0 9 * * *\nsteps: [action: http.request]"


@pytest.fixture
def run(tmp_path, store):
    def run(text=FOREIGN, **options):
        (tmp_path / "a.yaml").write_text(text)
        clock = FakeClock("2027-01-01T08:59Z")
        run_scheduler(
            tmp_path, clock=clock, store=store, until="2027-01-01T09:30Z", tz="UTC", **options
        )
        return list(store.runs())

    return run


@pytest.fixture
def old_dagu(tmp_path, monkeypatch):
    """It only prints its version, on stderr as those did."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "dagu").write_text('#!/bin/sh\ntest "$1" = version && echo 1.30.3 >&2')
    (tmp_path / "bin" / "dagu").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")


def test_a_command_of_ones_own_is_run_as_it_is_and_retried_by_us(run, tmp_path):
    fallback = f"sh -c 'echo $0 $1 >> {tmp_path}/told; exit 1' {{name}} {{time}}"
    records = run(f"{FOREIGN}\nretries: 3\nretry_policy: {{limit: 1}}", fallback=fallback)
    assert [record.status for record in records] == ["failed", "failed"]
    assert lines(tmp_path / "told") == ["a 2027-01-01T09:00:00+00:00"] * 2


@pytest.mark.parametrize("fallback", ["", None])
def test_with_no_fallback_the_run_fails_and_says_why(run, fallback):
    [record] = run(fallback=fallback)
    assert record.status == "failed"
    assert "http.request" in record.reason


@pytest.mark.parametrize(
    "text", ["retries: 3\nsteps: [echo]", "timezone: UTC\nsteps: [echo]", "steps: [cmd: echo]"]
)
def test_with_no_dagu_a_key_that_dagu_lacks_too_is_a_mistake(run, cli, store, text):
    [record] = run(f"schedule: 0 9 * * *\n{text}")
    assert (record.status, "Dagu 2.15 lacks" in record.reason) == ("missed", True)
    assert "invalid" in codes_of(cli, store)


def test_a_dagu_that_is_too_old_is_reported_with_the_version_needed(
    run, old_dagu, cli, store, tmp_path
):
    [record] = run()
    assert record.status == "failed"
    assert "it needs Dagu 2.4.1 or later" in record.reason
    assert "cannot-run" in codes_of(cli, store)
    assert cli("check", tmp_path)[0] == 1


def test_with_no_dagu_a_file_with_no_type_runs_here_in_order(dagu_home, cli):
    (dagu_home / "dags" / "a.yaml").write_text(
        "working_dir: .\nsteps: [sleep 0.2; echo a >> o, echo b >> o]"
    )
    cli("start", dagu_home / "dags" / "a.yaml")
    assert lines(dagu_home / "dags" / "o") == ["a", "b"]


def codes_of(cli, store):
    _, out, _ = cli("status", "--json", "--state", store.path)
    return [row.get("code") for row in map(json.loads, out.splitlines())]
