"""What people expect of any command: `-h`, completion, and advice in their own words."""

import os
import re

import pytest

from cronfp import CronError, cron_parse
from cronfp.cli.groups import COMMANDS, GROUPS
from tests.support.processes import cronfp
from tests.support.scenes import play


@pytest.mark.parametrize("command", [[], ["logs"]])
def test_h_is_help(cli, command):
    assert cli(*command, "-h") == cli(*command, "--help")
    assert cli(*command, "-h")[0] == 0


def test_each_command_is_listed_whole_under_its_heading(cli):
    _, out, _ = cli("-h")
    for heading, commands in GROUPS.items():
        section = out.partition(f"{heading}:\n")[2].partition("\n\n")[0]
        assert [line.split()[0] for line in section.splitlines()] == list(commands)
    assert all(command.summary in out for command in COMMANDS.values())


def offered(line):
    """What bash would offer at the end of a line."""
    asking = {
        "_CRONFP_COMPLETE": "complete_bash",
        "COMP_WORDS": line,
        "COMP_CWORD": str(line.count(" ")),
    }
    return cronfp(env=os.environ | asking).stdout.split()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("cronfp ba", ["backfill", "backup"]),
        ("cronfp logs --ta", ["--tail"]),
        ("cronfp convert --to k", ["kubernetes"]),
        ("cronfp next --tz Europe/Mad", ["Europe/Madrid"]),
        ("cronfp history --status fa", ["failed"]),
        ("cronfp pause a", []),
    ],
)
def test_the_shell_completes(line, words):
    assert offered(line) == words


def test_it_completes_the_names_of_dags_but_none_that_a_shell_could_run(store):
    play(dict.fromkeys(["backup", "b$(reboot)", "sync"], "@daily"), store, "09:00", "09:01")
    assert offered(f"cronfp pause --state {store.path} b") == ["backup"]


@pytest.mark.parametrize(
    ("args", "advice"),
    [
        (["next", "0 0 9 ? * 6"], "--dialect quartz reads it as"),
        (["convert", "0 0 9 ? * 6", "--to", "aws"], "--from quartz reads it as"),
        (["next", "H * * * *"], "pass --key"),
        (["next", "FREQ=DAILY"], "pass --since"),
        (["next", "@every 5m", "--dialect", "github"], "write a step"),
        (["next", "rate(5 minutes)", "--dialect", "cron"], "write a step"),
        (["next", "TZ=UTC @daily", "--dialect", "k8s"], "--tz"),
        (["convert", "@daily", "--to", "github", "--to-tz", "UTC"], "its own --tz"),
        (["check", "six.yaml"], "--dialect seconds or spring reads it as"),
        (["audit", "six.yaml"], "the dialect seconds or spring reads it as"),
        (["check", "job.yaml"], "read it with `cronfp audit`"),
    ],
)
def test_an_error_advises_options_and_no_python(cli, tmp_path, monkeypatch, args, advice):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "six.yaml").write_text("schedule: 0 0 9 * * *\nsteps: [a]")
    (tmp_path / "job.yaml").write_text("apiVersion: batch/v1\nkind: CronJob")
    code, _, err = cli(*args)
    assert code == 1
    assert advice in err
    assert not re.search(r"\b(dialect|key|since|tz)=|parse_schedule|find_schedules", err)


@pytest.mark.parametrize("name", ["cron", "crontab", "k8s", "Kubernetes"])
def test_a_dialect_has_its_everyday_name(cli, name):
    assert cli("convert", "0 9 * * 1", "--to", name, "--tz", "UTC")[:2] == (0, "0 9 * * MON\n")


def test_what_only_aws_writes_needs_no_dialect(cli):
    _, out, _ = cli("next", "cron(0 9 ? * 2 *)", "--tz", "UTC")
    assert out.startswith("At 09:00 on Mondays")


def test_check_says_once_what_is_true_of_many(cli, tmp_path):
    (tmp_path / "crontab").write_text("MAILTO=ops\n@daily a\n@daily b\n")
    for name in "ab":
        (tmp_path / f"{name}.yaml").write_text("steps: [one, two]")
    assert cli("check", tmp_path)[1].count("type: graph") == 1
    assert cli("check", "--crontab", tmp_path / "crontab")[1].count("MAILTO") == 1


def test_a_users_own_text_in_an_error_is_never_reworded(cli):
    _, _, err = cli("next", "0 9 * * * run tz=x pass key=")
    assert "run tz=x pass key=" in err


def test_rendering_an_error_for_the_command_line_leaves_the_original_alone():
    with pytest.raises(CronError) as raised:
        cron_parse("0 0 9 ? * 6")
    assert "--dialect quartz reads it as" in raised.value._for_command_line().remedy
    assert 'dialect="quartz" reads it as' in raised.value.remedy
