import json

import pytest

from cronfp.cli.groups import COMMANDS


@pytest.fixture
def no_dagu(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path / "nothing"))


def verdicts(cli, *args):
    code, out, _ = cli("check", "--json", *args)
    return code, {
        line["name"]: (line["verdict"], line["reason"])
        for line in map(json.loads, out.splitlines())
    }


def test_each_dag_gets_a_verdict_with_every_reason(cli, tmp_path, no_dagu):
    (tmp_path / "here.yaml").write_text("steps: [echo]")
    (tmp_path / "there.yaml").write_text("container: x\nsteps: [{action: http.request}]")
    code, found = verdicts(cli, tmp_path)
    assert (code, found["here"], found["there"][0]) == (1, ("runs here", None), "can't run")
    assert "container" in found["there"][1]
    assert "http.request" in found["there"][1]
    code, found = verdicts(cli, tmp_path, "--strict", "--fallback", "dagu start {path}")
    assert (code, found["there"][0]) == (0, "runs through dagu")


def test_strict_fails_on_a_finding(cli, tmp_path):
    (tmp_path / "a.yaml").write_text("schedule: '*/45 * * * *'\nsteps: [echo]")
    assert [cli("check", tmp_path, *flags)[0] for flags in ([], ["--strict"])] == [0, 1]


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("steps: [{name: one, run: x}, {run: y, depends: onee}]", "one"),
        ("timeout_secs: 5", "timeout_sec"),
    ],
)
def test_a_mistake_is_an_error(cli, tmp_path, text, meant):
    (tmp_path / "a.yaml").write_text(text)
    code, _, err = cli("check", tmp_path)
    assert code == 1
    assert f"did you mean '{meant}'" in err


def test_it_names_the_scheduling_keys_of_base_yaml(cli, dagu_home):
    (dagu_home / "base.yaml").write_text("schedule: '@daily'")
    (dagu_home / "dags" / "a.yaml").write_text("steps: [echo]")
    out = cli("check")[1]
    assert "base.yaml" in out
    assert "no effect" in out


def test_check_remarks_on_a_crontabs_mailto_and_percent(cli, tmp_path):
    (tmp_path / "tab").write_text("MAILTO=ops\n@daily backup $(date +%F)\n")
    out = cli("check", "--crontab", tmp_path / "tab")[1]
    assert "--notify" in out
    assert "first %" in out


@pytest.mark.parametrize("command", COMMANDS)
def test_help_shows_flags_as_flags(cli, command):
    code, out, _ = cli(command, "--help")
    assert code == 0
    assert "bool" not in out
    assert max(map(len, out.splitlines())) <= 80


def found(cli, folder):
    code, out, _ = cli("check", "--strict", "--json", folder)
    rows = map(json.loads, out.splitlines())
    return code, [(row["name"], finding["code"]) for row in rows for finding in row["findings"]]


def test_a_scheduled_dag_in_a_subfolder_is_a_finding(cli, tmp_path):
    for name in ("a.yaml", "team/b.yaml", "team/linked.yaml", ".old/c.yaml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("schedule: 0 12 * * *\nsteps: [echo]")
    (tmp_path / "team" / "settings.yaml").write_text("colour: blue")
    (tmp_path / "linked.yaml").symlink_to("team/linked.yaml")
    assert found(cli, tmp_path) == (1, [("team/b.yaml", "subfolder")])
    code, out, _ = cli("check", tmp_path)
    assert (code, "team/b.yaml: Not loaded" in out) == (0, True)


def test_a_folder_whose_dags_all_lie_in_subfolders_says_so(cli, tmp_path):
    (tmp_path / "team").mkdir()
    (tmp_path / "team" / "b.yaml").write_text("schedule: 0 12 * * *\nsteps: [echo]")
    code, _, error = cli("check", tmp_path)
    assert (code, "team/b.yaml" in error) == (1, True)


@pytest.mark.parametrize("name", [".env", "secrets.env"])
def test_a_dotenv_file_that_is_named_and_not_there_is_a_finding(cli, tmp_path, name):
    (tmp_path / "a.yaml").write_text(f"dotenv: {name}\nsteps: [echo]")
    (tmp_path / "b.yaml").write_text("steps: [echo]")
    assert found(cli, tmp_path) == (1, [("a", "no-dotenv")])
    (tmp_path / name).write_text("A=1")
    assert found(cli, tmp_path) == (0, [])
