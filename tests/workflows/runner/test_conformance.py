"""Steps run as Dagu ran them. `tests/conformance/runner.yaml` says what a case's keys mean."""

from pathlib import Path

import pytest
import yaml

FILES = sorted((Path(__file__).parents[2] / "conformance").glob("runner*.yaml"))
CASES = [case for file in FILES for case in yaml.safe_load(file.read_text())]
RECORDED_PATH = "/usr/local/bin:/usr/bin:/bin"


def write_files(folder, files):
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        if text.startswith("#!"):
            path.chmod(0o755)


def variables_of(case, dagu_home):
    variables = {"SHELL": "/bin/bash", "HOME": str(dagu_home.parent), **case.get("env", {})}
    if any(RECORDED_PATH in text for text in case.get("prints", [])):
        variables["PATH"] = RECORDED_PATH
    return variables


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_a_dag_gives_what_dagu_gave(case, dagu_home, cli, monkeypatch):
    write_files(dagu_home, case.get("home", {}))
    write_files(dagu_home / "dags", {"job.yaml": case["dag"], **case.get("files", {})})
    for name, value in variables_of(case, dagu_home).items():
        if value is None:
            monkeypatch.delenv(name, raising=False)
        else:
            monkeypatch.setenv(name, value)
    status, out, err = cli("start", dagu_home / "dags" / "job.yaml", "--", *case.get("args", []))
    printed = out + err
    if case.get("or_refuse") and "not runnable here" in printed:
        assert status == 1
        assert "started]" not in printed
        return
    assert [text for text in case.get("prints", []) if text not in printed] == []
    assert [text for text in case.get("never", []) if text in printed] == []
    assert status == case.get("exit", 0)
