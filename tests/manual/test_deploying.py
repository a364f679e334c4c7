"""The units and the container's commands of the page on deploying."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.manual import blocks
from tests.support.processes import cronfp, eventually
from tests.support.site import stop
from tests.support.systemd import PROGRAM, needs_systemd

UNITS = [text for _, text in blocks("deploying.md", "ini")]
INSTALLED = Path(sys.executable).with_name("cronfp")


@needs_systemd
@pytest.mark.parametrize("unit", UNITS, ids=["system", "user"])
def test_systemd_finds_no_fault_in_a_unit(unit, tmp_path):
    file = tmp_path / "cronfp.service"
    file.write_text(re.sub(r"ExecStart=\S+", f"ExecStart={INSTALLED}", unit))
    done = subprocess.run([PROGRAM, "verify", file], capture_output=True, text=True)
    assert done.returncode == 0
    assert "cronfp.service" not in done.stderr


def commands_of_the_container():
    [(_, text)] = blocks("deploying.md", "dockerfile")
    health, run = map(json.loads, re.findall(r"CMD (\[.*\])", text))
    return run, health


def command_of_the_service():
    return re.search(r"ExecStart=(.*)", UNITS[0])[1].split()


@pytest.mark.parametrize("is_a_container", [True, False])
def test_the_command_runs_jobs_and_is_healthy_though_one_fails(tmp_path, is_a_container):
    def here(command):
        paths = {"dags": tmp_path, "state.db": tmp_path / "state.db"}
        return [paths.get(Path(word).name, word) for word in command[1:]]

    run, health = commands_of_the_container()
    if not is_a_container:
        run = command_of_the_service()
    (tmp_path / "a.yaml").write_text("schedule: '* * * * *'\nsteps: ['false']")
    with subprocess.Popen([INSTALLED, *here(run)], stderr=subprocess.DEVNULL) as scheduler:
        try:
            eventually(lambda: "a: failed" in cronfp(*here(health)).stdout)
            assert cronfp(*here(health)).returncode == 0
        finally:
            stop(scheduler)
    assert cronfp(*here(health)).returncode == 1
