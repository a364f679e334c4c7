"""Whatever a param, an output or a dotenv value holds, it arrives as that text and nothing in it is
run.
"""

import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cronfp import Store
from tests.support.scenes import start_file

PIECES = [
    "$(touch ran)",
    "`touch ran`",
    "${HOME}",
    "$HOME",
    "${env.V}",
    "; touch ran",
    *"'\"\\ \n*#$%=é~(){}|&",
]
VALUES = st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map(
    lambda pieces: f"<{''.join(pieces)}>"
)
USES = {
    "quoted": 'printf %s "${V}" > quoted',
    "single": "printf %s '${env.V}' > single",
    "plain": 'printf %s "$V" > plain',
    "derived": 'printf %s "$W" > derived',
    "unfinished": 'x="${X}"; printf %s "${x%?UNSET}" > unfinished',
    "heredoc": "cat > heredoc <<'END'\n${env.V}\nEND",
}


@pytest.mark.parametrize("origin", ["param", "output", "dotenv"])
@settings(max_examples=settings.default.max_examples // 5)
@given(value=VALUES)
def test_a_value_stays_text(origin, value):
    steps = [
        {"run": use, "env": {"W": "${V}", "X": "${V}$UNSET"}}
        for use in [*USES.values(), "echo ${env.V} $V"]
    ]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        dag = {"working_dir": ".", "steps": steps}
        params = ()
        if origin == "param":
            dag["params"] = ["V=default"]
            params = (("V", value),)
        elif origin == "output":
            (folder / "value").write_text(value)
            steps.insert(0, {"run": "cat value", "output": "V"})
        else:
            value = value.replace("'", "")
            (folder / ".env").write_text(f"V='{value}'")
        (folder / "job.yaml").write_text(json.dumps(dag))
        run = start_file(folder / "job.yaml", Store(folder / "state.db"), params=params)
        assert run.status == "success"
        assert not (folder / "ran").exists()
        assert {
            use: (folder / use).read_text().removesuffix("\n") for use in USES
        } == dict.fromkeys(USES, value)


def test_a_step_gets_consts_defaults_and_the_context(tmp_path, store):
    (tmp_path / "job.yaml").write_text("""
        working_dir: .
        consts: [region: eu]
        defaults: {retry_policy: {limit: 1, interval_sec: 0}}
        steps:
          - name: one
            run: echo ${consts.region} ${context.dag.name}
              ${context.step.name} ${context.run.id} >> o; false
    """)
    run = start_file(tmp_path / "job.yaml", store)
    assert (tmp_path / "o").read_text().splitlines() == [f"eu job one {run.id}"] * 2
