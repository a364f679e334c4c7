"""Copying, backing up and restoring a state file."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from cronfp import DagDefinition, Store
from tests.support.model import MINUTE
from tests.support.processes import CRONFP, eventually, lines
from tests.support.scenes import play, records, t
from tests.support.site import stop

MANUAL = Path(__file__).parents[2] / "docs" / "deploying.md"
BILLING = [DagDefinition("bill", "0 * * * *", catchup_window="1d", overlap_policy="all")]


def manuals_steps():
    """The commands to back up, and those to restore."""
    section = MANUAL.read_text().split("## Backing up")[1].split("\n## ")[0]
    return re.findall(r"```sh\n(.*?)```", section, re.DOTALL)


def follow(steps, folder):
    script = f'cronfp() {{ {shlex.join(CRONFP)} "$@"; }}\n{steps}'
    subprocess.run(["sh", "-e", "-c", script], cwd=folder, check=True, capture_output=True)


@pytest.fixture
def state(tmp_path):
    return Store(tmp_path / "state.db")


def test_the_manuals_steps_bring_back_every_record_and_launch_nothing_twice(site):
    back_up, restore = manuals_steps()
    site.write(
        "a",
        "echo $CRONFP_SCHEDULED >> o",
        "schedule: '* * * * * *'\ncatchup_window: 1h\noverlap_policy: all",
    )
    scheduler = site.serve()
    before = eventually(lambda: site.runs("success"))
    follow(back_up, site.root)
    assert (site.root / "backup.db").stat().st_mode & 0o777 == 0o600

    launched = len(lines(site.root / "o"))
    eventually(lambda: len(lines(site.root / "o")) > launched + 1)
    scheduler.kill()  # it leaves SQLite's log behind
    scheduler.wait()
    follow(restore, site.root)

    launched = len(lines(site.root / "o"))
    scheduler = site.serve()
    eventually(lambda: len(lines(site.root / "o")) > launched + 1)
    stop(scheduler)
    assert set(before) <= set(site.runs("success"))
    assert len(set(lines(site.root / "o"))) == len(lines(site.root / "o"))


def test_a_plain_copy_beside_a_live_scheduler_soon_has_each_record(site):
    site.write("a", "true", "schedule: '0 0 0 1 1 *'")
    site.serve()
    site.ask("start", "a")

    def records_in_a_copy():
        shutil.copy(site.state, site.root / "copy.db")
        return [run.status for run in Store(site.root / "copy.db").runs()]

    eventually(lambda: records_in_a_copy() == ["success"])


def test_after_a_restore_only_the_real_downtime_is_caught_up(state, tmp_path):
    play(BILLING, state, "01:00", "02:30")
    shutil.copy(state.path, tmp_path / "backup.db")
    play(BILLING, state, "02:31", "05:30")
    shutil.copy(tmp_path / "backup.db", state.path)
    assert play(BILLING, state, "07:30", "07:40") == ["bill 06:00", "bill 07:00"]
    assert records(state.runs()) == [
        "01:00 success",
        "02:00 success",
        "06:00 success",
        "07:00 success",
    ]


def test_a_run_that_waited_in_the_backup_is_not_run_again(state, tmp_path, cli):
    cues = [(t("02:05"), lambda: cli("backup", tmp_path / "backup.db", "--state", state.path))]
    play(BILLING, state, "01:00", "04:30", {"bill": 70 * MINUTE}, cues, grace=0)
    shutil.copy(tmp_path / "backup.db", state.path)
    assert play(BILLING, state, "04:40", "04:50") == []
    assert records(state.runs()) == ["01:00 interrupted", "02:00 interrupted"]


def test_a_state_file_that_was_deleted_starts_afresh(state):
    play(BILLING, state, "01:00", "02:30")
    state.path.unlink()
    assert play(BILLING, Store(state.path), "07:30", "07:40") == []
    assert list(state.runs()) == []


def test_a_backup_replaces_an_earlier_one(state, tmp_path, cli):
    for start, end in [("01:00", "01:30"), ("01:31", "02:30")]:
        play(BILLING, state, start, end)
        assert cli("backup", tmp_path / "backup.db", "--state", state.path)[0] == 0
        assert list(Store(tmp_path / "backup.db").runs()) == list(state.runs())


@pytest.mark.parametrize(
    ("target", "why"),
    [
        ("state.db", "uses this"),
        ("other.db", "uses this"),
        ("notes", "not a backup"),
        (".", "folder"),
        ("a/b", "folder"),
    ],
)
def test_a_backup_replaces_nothing_else(state, tmp_path, cli, target, why):
    play(BILLING, Store(tmp_path / "other.db"), "01:00", "01:30")
    (tmp_path / "notes").write_text("mine")
    code, _, error = cli("backup", tmp_path / target, "--state", state.path)
    assert code == 1
    assert why in error
    assert (tmp_path / "notes").read_text() == "mine"
