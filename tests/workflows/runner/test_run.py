import json
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from textwrap import dedent

import psutil
import pytest

from cronfp import CronError, Due, Store, load_dags, now, run_dag
from cronfp.workflows.runner.spawn import Launcher
from tests.support.processes import eventually, is_alive, lines
from tests.support.scenes import start_file


@pytest.fixture
def start(tmp_path):
    """Run a DAG in `tmp_path`.

    Returns its status, what its steps appended to the file `o`, and their statuses.
    """

    def start(text, stop=None):
        (tmp_path / "job.yaml").write_text(f"working_dir: .\n{dedent(text)}")
        store = Store(tmp_path / "state.db")
        run = start_file(tmp_path / "job.yaml", store, stop=stop)
        return run.status, lines(tmp_path / "o"), [step.status for step in store.steps(run)]

    return start


@pytest.mark.parametrize(
    ("text", "want"),
    [
        ("steps: [sleep 0.1; echo a >> o, [echo b >> o, echo b >> o], echo c >> o]", "a b b c"),
        ("steps: {z: {run: echo z >> o, depends: a}, a: {run: echo a >> o}}", "a z"),
        ("steps: [{id: x, run: echo x >> o, depends: [y]}, {id: y, run: echo y >> o}]", "y x"),
        (
            "type: graph\nsteps: ['until [ -s o ]; do sleep 0.01; done; echo b >> o', echo a >> o]",
            "a b",
        ),
        ("type: graph\nmaxActiveSteps: 1\nsteps: [sleep 0.1; echo a >> o, echo b >> o]", "a b"),
        ("type: CHAIN\nsteps: [sleep 0.1; echo a >> o, echo b >> o]", "a b"),
        ("shell: bash -c\nsteps: [{script: echo a > o}, echo b >> o]", "a b"),
        ("steps: [{command: [echo a >> o, echo b >> o]}]", "a b"),
        ('steps: [{script: "#!/usr/bin/env bash\\necho ${BASH_VERSION:+bash} > o"}]', "bash"),
        ("steps: [{command: [env, A=a, sh], script: echo $A > o}]", "a"),
        ("steps: [{command: sh -u, script: echo a > o}]", "a"),
        ("steps: [{shell: sh, command: false; echo a > o}]", "a"),
        ("steps: [{run: '[[ a ]] && echo a > o', with: {shell: bash}}]", "a"),
        ("steps: [{run: echo a > ../../o, dir: new/folder}]", "a"),
        (
            "steps: [{run: echo a, stdout: o}, {run: echo b >&2, stderr: o}, {run: echo c, "
            "stdout: o, output: C}]",
            "a b c",
        ),
        ("steps: [{run: echo ' a ', output: A}, 'true', 'echo $A${env.A} > o']", "aa"),
        ("params: x K=\"y z\"\nsteps: ['echo $1 $K ${params.K} > o']", "x y z y z"),
        (
            "params: [{name: N, default: 09, type: string}]\nenv: [M=1.10-$N, {L: "
            "no}]\nsteps: [echo $M $L > o]",
            "1.10-09 no",
        ),
        ("steps: ['echo ${context.dag.name} $DAG_RUN_STEP_NAME > o']", "job cmd_1"),
        (
            "steps: [{run: echo a >> o; test $(wc -l < o) = 3, retryPolicy: {limit: 2, "
            "intervalSec: 0}}]",
            "a a a",
        ),
        (
            "steps: [{run: exit 3, continue_on: {exit_code: 3, mark_success: true}}, echo a > o]",
            "a",
        ),
        (
            "steps: [{run: echo oops; false, continue_on: {output: ['re:^o+'], mark_success: "
            "true}}, echo a > o]",
            "a",
        ),
        ("steps: [{run: echo a > o, preconditions: 'false'}, echo b >> o]", ""),
        (
            "steps: [{run: echo a > o, precondition: 'false', continue_on: skipped}, echo b >> o]",
            "b",
        ),
        (
            "env: {A: ab}\nsteps: [{run: echo a > o, preconditions: [{condition: $A, "
            "expected: a, negate: true}]}]",
            "a",
        ),
    ],
)
def test_steps_run_in_order_and_write_what_they_should(start, text, want):
    status, output, _ = start(text)
    assert (status, " ".join(output)) == ("success", want)


HANDLERS = "\nhandler_on:\n" + "".join(
    f"  {name}: {{run: echo {name} >> o}}\n"
    for name in ("init", "success", "failure", "cancel", "exit")
)


@pytest.mark.parametrize(
    ("text", "status", "want"),
    [
        ("steps: [echo a >> o]", "success", "init a success exit"),
        ("steps: [false; echo a >> o, echo b >> o]", "failed", "init failure exit"),
        ("type: graph\nsteps: [exit 1, sleep 0.1; echo b >> o]", "failed", "init b failure exit"),
        (
            "steps: [{run: exit 1, continue_on: failed}, echo b >> o]",
            "partial",
            "init b success exit",
        ),
        (
            "steps: [{run: echo a >> o; exit 2, retry_policy: {limit: 3, interval_sec: 0, "
            "exit_code: [1]}}]",
            "failed",
            "init a failure exit",
        ),
        ("max_output_size: 10\nsteps: [{run: seq 100, output: A}]", "failed", "init failure exit"),
        ("steps: [{command: x, shell: /no/such/shell}]", "failed", "init failure exit"),
        (f"steps: [{{run: 'true', env: [A=x{', A=$A$A' * 60}]}}]", "failed", "init failure exit"),
        ("preconditions: 'false'\nsteps: [echo a >> o]", "skipped", "cancel exit"),
        ("timeout_sec: 1\nsteps: [sleep 100, echo a >> o]", "failed", "init failure exit"),
    ],
)
def test_each_outcome_runs_its_own_handlers(start, text, status, want):
    assert start(text + HANDLERS)[:2] == (status, want.split())


def test_variables_win_in_dagus_order_and_host_secrets_stay_hidden(start, tmp_path, monkeypatch):
    monkeypatch.setenv("SECRET", "s")
    (tmp_path / ".env").write_bytes(
        b"\xef\xbb\xbfC=dotenv\r\nexport D='dotenv'\r\nE=dotenv # no\r\n"
    )
    text = """
        params: A=param B=param
        env: {B: dag, C: dag, COPY: $SECRET, OPEN: $UNKNOWN}
        steps:
          - {run: echo output, output: D}
          - {run: 'echo $A $B $C $D $E ${SECRET:-hidden} $COPY $OPEN > o', env: [E=step]}
    """
    assert start(text)[1] == ["param dag dotenv output step hidden s $UNKNOWN"]


@pytest.mark.parametrize(
    "use",
    [
        "echo ${env.V}",
        'echo "${env.V}"',
        "echo '${env.V}'",
        "# it's\necho ${env.V}",
        "cat <<E\n${env.V}\nE",
        "cat <<'E'\n${env.V}\nE",
    ],
)
def test_a_value_in_a_command_stays_text(start, tmp_path, use):
    (tmp_path / "v").write_text(value := "a'; touch pwned; $(touch pwned) `touch pwned` \"")
    assert start(f"steps: [{{run: cat v, output: V}}, {{run: {json.dumps(use)}, stdout: o}}]")[
        1
    ] == [value]
    assert not (tmp_path / "pwned").exists()


STUBBORN = "trap '' TERM; sleep 100 & echo $! >> o; echo $$ >> o; wait"


def test_no_process_outlives_a_timeout(start):
    status, pids, _ = start(
        f'steps: [{{run: "{STUBBORN}", timeout_sec: 1, '
        f"retry_policy: {{limit: 2, interval_sec: 0}}}}]"
    )
    assert (status, len(pids)) == ("failed", 2)
    eventually(lambda: not any(map(is_alive, pids)))


def test_no_process_outlives_a_stop(start, tmp_path):
    stop = threading.Event()
    with ThreadPoolExecutor() as pool:
        text = (
            'max_clean_up_time_sec: 0.2\nsteps: ["sleep 100 >&- 2>&- & echo $! >> o", '
            f'"{STUBBORN}", echo never]'
        )
        future = pool.submit(start, text + "\nhandler_on: {abort: {run: 'true'}}", stop)
        eventually(lambda: len(lines(tmp_path / "o")) == 3)
        stop.set()
    status, pids, steps = future.result()
    assert (status, steps) == ("cancelled", ["success", "cancelled", "aborted", "success"])
    eventually(lambda: not any(map(is_alive, pids)))


@pytest.mark.parametrize(
    ("step", "top", "says"),
    [
        ("x", "workerSelector: {a: b}", "workerSelector"),
        ("x", "type: agent", "type"),
        ("x", "env: {A: '`date`'}", "backtick"),
        ("x", "handler_on: {wait: {run: x}}", "wait"),
        ("x", "params: [{name: A, eval: date}]", "eval"),
        ("{run: x, repeat_policy: {}}", "", "repeat_policy"),
        ("{run: x, params: A=1}", "", "params"),
        ("{run: other}", "", "another DAG"),
        ("{run: x, with: {url: y}}", "", "url"),
        ("{run: x, output: {a: b}}", "", "output"),
        ("'echo ${cmd_1.stdout}'", "", "cmd_1.stdout"),
    ],
)
def test_what_we_cannot_run_is_refused_before_any_step(tmp_path, step, top, says):
    (tmp_path / "other.yaml").write_text("steps: [x]")
    (tmp_path / "job.yaml").write_text(f"{top}\nsteps: [touch {tmp_path}/ran, {step}]")
    with pytest.raises(CronError, match=f"not runnable here: .*{says}.*--exec"):
        run_dag(Due(load_dags(tmp_path / "job.yaml")[0], now()))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("step", "top", "says"),
    [
        ("{run: x, depends: cmd_9}", "", "no step"),
        ("{run: x, depends: cmd_2}", "", "cycle"),
        ("{run: x, depends: cmd_1}", "type: chain", "depends"),
        ('{command: [sh, "\'"], script: x}', "", "never closed"),
        ("{name: empty}", "", "no command"),
        ("x", "timeout_sec: soon", "not a number"),
        ("x", "type: grpah", "did you mean 'graph'"),
        ("x", "handler_on: {falure: x}", "did you mean 'failure'"),
        (
            "{run: x, retry_policy: {limit: 1, interval_secs: 1}}",
            "container: x",
            "did you mean 'interval_sec'",
        ),
    ],
)
def test_a_mistake_makes_a_dag_invalid(tmp_path, step, top, says):
    (tmp_path / "job.yaml").write_text(f"{top}\nsteps: [touch {tmp_path}/ran, {step}]")
    with pytest.raises(CronError, match=f"job is invalid: .*{says}"):
        run_dag(Due(load_dags(tmp_path / "job.yaml")[0], now()))
    assert not (tmp_path / "ran").exists()


def test_a_slow_pattern_runs_in_the_runs_own_process(start):
    long_line = "head -c 100000 /dev/zero | tr '\\\\0' x"
    rule = "{output: ['re:.*warning.*'], mark_success: true}"
    status, [pid], _ = start(
        f'steps: [{{run: "echo $PPID > o; {long_line}; echo warning; false", continue_on: {rule}}}]'
    )
    assert status == "success"
    assert int(pid) != os.getpid()


def test_orphans_are_adopted_and_reaped(start):
    orphan = (
        "(sleep 100 & echo $! > pid); ps -o ppid= -p $(cat pid) >> o; echo $PPID >> o; "
        "kill $(cat pid)"
    )
    gone = "while ps -p $(cat pid) > /dev/null; do sleep 0.02; done"
    status, [parent, supervisor], _ = start(f"timeout_sec: 60\nsteps: ['{orphan}', '{gone}']")
    assert (status, parent.strip()) == ("success", supervisor)


@pytest.mark.parametrize(
    ("command", "says"),
    [("head -c 200000 /dev/zero | tr '\\0' x", "200,002 bytes"), ("printf 'a\\0b'", "NUL")],
)
def test_an_output_that_no_variable_can_hold_fails_its_own_step(start, tmp_path, command, says):
    text = f"steps: [{{run: {json.dumps(command)}, output: V}}, echo next >> o]"
    assert start(text + HANDLERS)[:2] == ("failed", ["init", "failure", "exit"])
    assert says in next(Store(tmp_path / "state.db").runs()).reason


def test_a_dags_timeout_leaves_time_to_clean_up(start):
    step = "trap 'sleep 0.3; echo cleaned >> o; exit' TERM; sleep 100 & wait"
    assert start(f'timeout_sec: 1\nmax_clean_up_time_sec: 10\nsteps: ["{step}"]')[:2] == (
        "failed",
        ["cleaned"],
    )


def test_exit_124_is_an_exit_code_like_any_other(start):
    status, [pid], _ = start(
        "steps: ['sleep 100 >&- 2>&- & echo $! > o', {run: exit 124, continue_on: failed}]"
    )
    assert status == "partial"
    assert is_alive(pid)
    os.kill(int(pid), signal.SIGKILL)


def test_a_timeout_reaches_a_process_that_left_its_group(start):
    _, pids, _ = start(
        """steps: [{run: "(setsid sh -c 'echo $$ >> o; sleep 100' &); sleep 100", """
        "timeout_sec: 1}]"
    )
    eventually(lambda: pids and not any(map(is_alive, pids)))


def test_a_run_whose_own_process_is_lost_is_interrupted_and_leaves_nothing_running(start):
    status, [pid], _ = start("steps: ['echo $$ > o; kill -9 $PPID; sleep 100']")
    assert status == "interrupted"
    eventually(lambda: not is_alive(pid))


def test_deleting_the_logs_harms_only_the_logs(start, tmp_path):
    steps = [
        {
            "run": f"echo kept > $DAG_RUN_WORK_DIR/f; echo value; rm -r {tmp_path}/state.db.d/*",
            "output": "V",
        },
        {"script": "echo $V $(cat $DAG_RUN_WORK_DIR/f) > o"},
    ]
    assert start(f"steps: {json.dumps(steps)}")[:2] == ("success", ["value kept"])


def test_a_quiet_run_leaves_two_entries_and_what_a_step_saved_is_kept(start, tmp_path):
    def left():
        return sorted(path.name for path in tmp_path.glob("state.db.*/**/*"))

    start("steps: ['true', {script: 'true'}]")
    assert left() == [next(Store(tmp_path / "state.db").runs()).id, "run.log"]
    [folder] = start("steps: ['echo x > $DAG_RUN_WORK_DIR/saved; echo $DAG_RUN_WORK_DIR > o']")[1]
    assert lines(Path(folder, "saved")) == ["x"]


def test_a_step_whose_background_job_keeps_its_output_open_ends_at_its_timeout(tmp_path, store):
    (tmp_path / "a.yaml").write_text(
        "working_dir: .\nsteps: [{run: 'sleep 600 & echo $! > pid', timeout_sec: 1}]"
    )
    assert start_file(tmp_path / "a.yaml", store).reason.endswith("it timed out")
    eventually(lambda: not is_alive(int((tmp_path / "pid").read_text())))


def test_a_run_starts_even_if_the_spare_that_was_forked_for_it_is_killed(tmp_path):
    launcher = Launcher()
    before = set(psutil.Process().children())
    launcher.expect(2)
    [process] = set(psutil.Process().children()) - before
    spares = eventually(lambda: len(process.children()) == 2 and process.children())
    for spare in spares:
        spare.kill()
    eventually(lambda: process.children() == [])

    (tmp_path / "a.yaml").write_text("working_dir: .\nsteps: [echo ran > o]")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("cronfp.workflows.runner.run.LAUNCHER", launcher)
        run_dag(Due(load_dags(tmp_path)[0], now()))
    assert lines(tmp_path / "o") == ["ran"]
    process.kill()
