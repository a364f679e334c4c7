"""The commands on a crontab, as in a container."""

import signal
from datetime import timedelta

import psutil
import pytest

from cronfp import load_crontab
from tests.support.processes import eventually
from tests.support.scenes import play
from tests.support.site import stop


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("PATH=$HOME/bin:$PATH\n0 5 * * * cmd", "Cron expands no variable in a setting"),
        ("0 5 * * * MON cmd", "'MON' comes after the five time fields"),
        ("0 30 9 * * ? 2027 cmd", "no seconds, no year"),
        ("0 30 9 ? * MON-FRI * cmd", "no seconds, no year"),
        ("# timeout: soon\n0 5 * * * cmd", "timeout: "),
        ("# retries: two\n0 5 * * * cmd", "retries: 'two' is not a number"),
    ],
)
def test_check_names_the_real_cause(text, cause, tmp_path, cli):
    (tmp_path / "crontab").write_text(text)
    status, out, errors = cli("check", tmp_path / "crontab", "--strict")
    assert status == 1
    assert cause in out + errors


def test_comments_set_policies(tmp_path):
    lines = ["# name: backup", "# timeout: 1h", "# Ask Ada.", "# overlap_policy: skip", "@daily a"]
    (tmp_path / "crontab").write_text("\n".join([*lines, "@daily b"]))
    first, second = load_crontab(tmp_path / "crontab")
    assert (first.name, first.timeout, first.overlap_policy) == (
        "backup",
        timedelta(hours=1),
        "skip",
    )
    assert (second.timeout, second.overlap_policy) == (None, "allow")


def test_a_cron_d_folder_is_checked_and_run(tmp_path, cli, store):
    folder = tmp_path / "cron.d"
    folder.mkdir()
    user = psutil.Process().username()
    for name in ("one", "two", "two.dpkg-old"):
        (folder / name).write_text(f"# name: job\n* * * * * {user} echo from {name}\n")
    status, _, errors = cli("check", folder)
    assert (status, errors) == (0, "2 jobs, 2 run here, 0 errors\n")
    assert play(folder, store, "09:00", "09:01", crontab="user") == [
        "one:job 09:00",
        "two:job 09:00",
    ]


def test_several_dags_or_all_can_be_paused(tmp_path, cli, store):
    def ask(*args):
        return cli(*args, "--state", store.path)[:2]

    (tmp_path / "tab").write_text("".join(f"# name: {name}\n@daily run-{name}\n" for name in "abc"))
    play(tmp_path / "tab", store, "09:00", "09:01", crontab="user")
    assert ask("pause", "a", "typo") == ask("pause") == (1, "")
    assert ask("pause", "a", "b") == (0, "a: paused [run-a]\nb: paused [run-b]\n")
    assert ask("pause", "--all")[1].count("already") == 2
    assert ask("resume", "--all")[1].count("resumed") == 3


def test_a_container_sees_the_output_and_survives_a_reload_signal(site):
    job = r"echo $DB_PASSWORD; printf 'a\033[2Jb' >&2"
    (site.root / "crontab").write_text(f"DB_PASSWORD=hunter2\n# name: job\n* * * * * {job}\n")
    scheduler = site.spawn(site.root / "crontab", "--show-output")
    eventually(lambda: "[job] ***\n" in site.log(0) and "[job] a\\x1b[2Jb\n" in site.log(0))
    assert "[echo $DB_PASSWORD; printf" in site.log(0)
    scheduler.send_signal(signal.SIGUSR2)
    assert "echo $DB_PASSWORD" in site.ask("history").stdout
    assert site.ask("status").returncode == 0
    assert stop(scheduler) == 0
