import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.repositories import JOB, write_all

INVALID = JOB.format("bad", "0 0 * * 7")


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "ops/crontab": "@daily backup\n",
        "chart/job.yaml": JOB.format("a", "{{ .Values.schedule }}"),
        "vendor/data/bad.yaml.j2": INVALID,
        "README.md": f"Don't write this:\n\n```yaml\n{INVALID}```\n",
        "logo.png": b"\x89PNG\0",
    }
    write_all(tmp_path, files)


def test_it_counts_what_it_could_not_read(cli):
    code, out, err = cli("audit", "ops", "chart", "ops/crontab")
    assert (code, err) == (0, "1 schedule, 0 findings, 0 errors, 1 not read\n")
    assert "chart/job.yaml:5: not read" in out


def test_json_has_a_row_for_each_error(cli, tmp_path):
    code, out, _ = cli("audit", "--json")
    [row] = [row for row in map(json.loads, out.splitlines()) if row["kind"] == "error"]
    assert code == 1
    assert (row["path"], row["line"]) == (str(tmp_path / "vendor/data/bad.yaml.j2"), 5)
    assert row["message"].startswith("day of week: 7 is out of range")


@pytest.mark.parametrize(
    "glob", ["vendor", "vendor/", "./vendor/*", "vendor/**", "**/data", "*.j2", "vendor/**/data/*"]
)
@pytest.mark.parametrize("path", [".", "vendor/data/bad.yaml.j2"])
def test_what_is_excluded_is_left_out(cli, path, glob):
    assert cli("audit", path, "--exclude", "vend")[0] == 1
    assert cli("audit", path, "--exclude", "vend", "--exclude", glob)[0] == 0


@pytest.mark.parametrize("name", ["missing.yaml", "logo.png"])
def test_a_named_file_that_cannot_be_read_is_an_error_and_stops_no_other(cli, name):
    code, _, err = cli("audit", name, "ops")
    assert code == 1
    assert err.endswith("1 schedule, 0 findings, 1 error\n")


@pytest.mark.parametrize("path", ["-", "/dev/stdin"])
@pytest.mark.parametrize(
    ("text", "summary"),
    [
        (f"---\n# Source: chart\n{INVALID}", "0 schedules, 0 findings, 1 error"),
        ("@daily backup\n", "1 schedule, 0 findings, 0 errors"),
        ("schedule: 61 * * * *\nsteps: [a]\n", "0 schedules, 0 findings, 1 error"),
    ],
)
def test_it_reads_standard_input(path, text, summary):
    command = [sys.executable, "-m", "cronfp", "audit", path]
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    assert done.stderr.splitlines()[-1] == summary


def test_the_hook_passes_valid_files_and_fails_an_invalid_one(cli):
    [hook] = yaml.safe_load((Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text())
    _, *arguments = shlex.split(hook["entry"])
    assert cli(*arguments, "README.md", "chart/job.yaml")[0] == 0
    assert cli(*arguments, "vendor/data/bad.yaml.j2")[0] == 1


def test_a_peak_names_each_job_by_its_place(cli, tmp_path):
    write_all(tmp_path, {"ops/more.cron": "@daily vacuum\n"})
    _, out, _ = cli("audit", "ops")
    assert "2 jobs start on" in out
    assert "\n    ops/crontab:1: backup\n    ops/more.cron:1: vacuum\n" in out


def test_a_file_may_be_named_like_an_option(cli, tmp_path):
    (tmp_path / "-x.yaml").write_text(INVALID)
    code, _, err = cli("audit", "ops/crontab", "-x.yaml", "--strict")
    assert code == 1
    assert err.endswith("1 schedule, 0 findings, 1 error\n")


@pytest.mark.parametrize("example", ["tests/data/a.yaml", "docs/a.yaml", "app/test_jobs.py"])
def test_examples_are_counted_and_left_out_unless_named(cli, tmp_path, example):
    write_all(tmp_path / "ops", {example: 'schedule: "0 0 * * *"\n'})
    _, out, err = cli("audit", "ops")
    assert "left out 1 example" in err
    assert example not in out
    assert example in cli("audit", f"ops/{example}")[1]


def test_a_test_environment_is_no_example(cli, tmp_path):
    write_all(tmp_path / "ops", {"overlays/test/a.yaml": INVALID})
    assert cli("audit", "ops")[0] == 1
