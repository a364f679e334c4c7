"""A step fails when a command on the left of a pipe fails, and the usual idioms keep working."""

import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cronfp import CronError, Due, load_crontab, load_dags, now, run_dag
from cronfp.workflows.steps.pipe_failures import for_pipefail

ENDLESS_PYTHON = f"{sys.executable} -c 'while True: print(1)'"

BROKEN = [
    "false | gzip > dump.gz",
    "cat missing.sql | gzip | wc -c",
    "echo a | false | cat",
    "false | grep -v '^--' | gzip > dump.gz",
    "grep x missing.txt | wc -l",
    "ls -t | head -1\nfalse | gzip > dump.gz\necho after",
    "size=$(false | wc -c)",
    "size=`false | wc -c`",
    "{ echo a; false; } | cat",
    "for n in 1 2; do false; done | cat",
    "dump() { false; echo late; }\ndump | cat",
    "case a in a|b) false | cat;; esac",
    "set -eu\nfalse |\n  cat",
    "cat <<END | sh | cat\nexit 3\nEND",
]
FINE = [
    "yes | head -1",
    f"{ENDLESS_PYTHON} | head -1",
    f"{ENDLESS_PYTHON} | grep -m1 1 | cat",
    "ls *.none | head -1",
    "yes | true",
    "seq 1000000 | sed 1q",
    "seq 1000000 | awk '{exit}'",
    "echo a | grep x | wc -l",
    "n=$(grep x /dev/null | wc -l); test $n = 0",
    'test "$(echo a | grep x | wc -l)" = 0',
    "n=`echo a | grep x | wc -l`",
    "echo /dev/null | xargs grep x | cat",
    "if seq 1000000 | grep -q 1; then :; else exit 1; fi",
    "if { echo dead; exit 3; } | grep dead; then :; else exit 1; fi",
    "false | cat || true",
    "false || echo $? | grep 1",
]


def run_step(folder, step, top=""):
    (folder / "job.yaml").write_text(f"{top}\nsteps: [{json.dumps(step)}]")
    run_dag(Due(load_dags(folder / "job.yaml")[0], now()))


@pytest.fixture(params=["/bin/sh", "/bin/bash"])
def default_shell(request, monkeypatch):
    monkeypatch.setenv("SHELL", request.param)


@pytest.mark.parametrize("script", BROKEN)
def test_a_failure_on_the_left_of_a_pipe_fails_the_step(script, tmp_path, default_shell):
    with pytest.raises(CronError, match="exit code"):
        run_step(tmp_path, {"run": script})


@pytest.mark.parametrize("script", FINE)
def test_the_usual_idioms_succeed(script, tmp_path, default_shell):
    run_step(tmp_path, {"run": f"{script}\ntouch {tmp_path}/reached"})
    assert (tmp_path / "reached").exists()


@pytest.mark.parametrize(
    ("step", "top"),
    [
        ({"command": "false | cat > out", "shell": "bash"}, ""),
        ({"run": "#!/bin/sh\nfalse | cat > out"}, ""),
        ({"run": "false | cat > out"}, "shell: bash\nshell_args: [-u]"),
        ({"run": "set +o pipefail\nfalse | cat > out"}, "shell: bash"),
    ],
)
def test_a_step_with_its_own_shell_or_options_gets_exactly_those(step, top, tmp_path):
    run_step(tmp_path, step, f"working_dir: .\n{top}")
    assert (tmp_path / "out").exists()


def test_a_crontab_line_stops_at_a_broken_pipe(tmp_path):
    line = f"HOME={tmp_path}\n@daily false | gzip > dump.gz && touch pruned\n"
    (tmp_path / "crontab").write_text(line)
    with pytest.raises(CronError, match="exit code 1"):
        run_dag(Due(load_crontab(tmp_path / "crontab")[0], now()))
    assert not (tmp_path / "pruned").exists()


def test_echo_behaves_the_same_in_a_step_with_a_pipe(tmp_path, monkeypatch):
    monkeypatch.setenv("SHELL", "/bin/sh")
    run_step(tmp_path, {"run": r"echo 'a\tb' {1,2} > plain"}, "working_dir: .")
    run_step(tmp_path, {"run": r"echo 'a\tb' {1,2} | cat > piped"}, "working_dir: .")
    assert (tmp_path / "piped").read_text() == (tmp_path / "plain").read_text()


SIMPLE = [
    "echo 'a|b' \"c|d\" e\\|f",
    "echo $((1|2)) ${HOME//|/x} $'g\\'|h'",
    "echo a 2>&1 >| /dev/stdout",
    "echo @(a|b) a#b",
    "cat <<< 'a|b'",
    "[[ a =~ (a|b) || b == c ]]",
    "((1|2))",
    "echo done fi esac }",
    "echo `echo a | cat`",
]
FORMS = [
    "{} | cat",
    "{} |\n  # a comment | with 'a quote\n cat",
    "{}; {}",
    "{} && {}",
    "{{ {}; }}",
    "( {} )",
    'echo "$( {} )"',
    "cat <( {} )",
    "if true; then {}; else {}; fi",
    "for n in 1; do {}; done",
    "case a in b|c) ;; (a|d) {};; esac",
    "case a in\n a|b) {}\nesac",
    "f() {{ {}; }}; f",
    "function g {{ {}; }}; g",
    "cat <<'END' | cat\nit's | )\nEND\n{}",
]
scripts = st.recursive(
    st.sampled_from(SIMPLE),
    lambda parts: st.builds(str.format, st.sampled_from(FORMS), parts, parts),
    max_leaves=8,
)


@settings(max_examples=150)
@given(scripts)
def test_a_script_whose_commands_succeed_prints_the_same(script):
    def printed(text, *options):
        argv = ["bash", "-O", "extglob", *options, "-c", text]
        done = subprocess.run(argv, capture_output=True, stdin=subprocess.DEVNULL)
        return done.returncode, done.stdout

    script = f"{script}\necho end | cat"
    assert printed(for_pipefail(script), "-o", "pipefail") == printed(script)
