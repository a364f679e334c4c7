"""`dagu validate` has the last word on whether Dagu will take a file."""

import json
import time

import pytest

from tests.support.processes import cronfp, eventually, lines

FOREIGN = "delay_sec: 0\nsteps: [run: 'true']"


def check(folder):
    done = cronfp("check", folder, "--json")
    [row] = map(json.loads, done.stdout.splitlines())
    return done.returncode, row["verdict"], row["reason"]


@pytest.mark.parametrize(
    ("name", "text", "says"),
    [
        ("a", f"schedule: '@daily'\n{FOREIGN}", "does not accept descriptors"),
        ("a", f"schedule: 0 0 L * *\n{FOREIGN}", "invalid cron expression"),
        ("a", f"maxActiveSteps: 1\n{FOREIGN}", "max_active_steps"),
        ("a b", FOREIGN, "name"),
        ("a", f"name: a b\n{FOREIGN}", "name"),
        ("a", "retries: 3\nsteps: [run: 'true']", "invalid keys: retries"),
        ("a", "name: b\ntimezone: UTC\nsteps: [run: 'true']", "invalid keys: timezone"),
        ("a", "steps: [cmd: echo s3cret]", "invalid keys: cmd"),
    ],
)
def test_a_file_that_neither_can_run_is_invalid_with_dagus_reason(home, name, text, says):
    home.write(name, text)
    status, verdict, reason = check(home.dags)
    assert (status, verdict) == (1, "can't run")
    assert says in reason.partition("Dagu refuses it: ")[2]
    assert "s3cret" not in reason


@pytest.mark.parametrize(
    "text", [FOREIGN, f"name: b\n{FOREIGN}", "delay_sec: 0\nsteps: {one: {run: 'true'}}"]
)
def test_what_dagu_start_takes_runs_through_dagu(home, text):
    file = home.write("a", text)
    assert check(home.dags)[:2] == (0, "runs through dagu")
    assert home.ask("start", file).returncode == 0


def test_a_cycle_stays_invalid_though_dagu_passes_it(home):
    file = home.write_foreign(
        "a", "steps: [{id: a, run: x, depends: b}, {id: b, run: x, depends: a}]"
    )
    assert home.dagu("validate", file).returncode == 0
    assert "cycle" in check(home.dags)[2]


def test_a_file_with_no_type_goes_to_dagu_where_that_matters(home):
    file = home.write(
        "a", "steps: [{run: 'true', preconditions: ['false']}, run: echo second >> $TRAIL]"
    )
    _, verdict, reason = check(home.dags)
    assert verdict == "runs through dagu"
    assert "`type: graph`" in reason
    home.ask("start", file)
    assert home.trail() == ["second"]


@pytest.mark.parametrize("text", ["type: chain", "maxActiveSteps: 1", "schedule: '@daily'"])
def test_it_runs_here_if_it_has_a_type_or_dagu_would_not_take_it(home, text):
    home.write("a", f"{text}\nsteps: [run: 'true', run: 'true']")
    assert check(home.dags)[1] == "runs here"


def test_a_slow_validation_delays_no_other_dag_and_still_decides_where_its_own_runs(
    home, wrap_dagu
):
    wrap_dagu(
        f"if [ $1 = validate ]; then until [ -e {home.root}/release ]; do sleep 0.05; done; fi"
    )
    home.write("a", "schedule: '* * * * *'\nsteps: [run: 'true', run: 'true']")
    home.write("b", "schedule: '@every 1s'\nsteps: [run: 'true']")
    home.serve()
    eventually(lambda: home.statuses("b").count("success") >= 3)
    (home.root / "release").touch()
    eventually(lambda: "success" in home.statuses("a"))
    assert home.history("a")


def test_dagu_is_asked_once_for_each_version_of_a_file(home, wrap_dagu):
    wrap_dagu(f"if [ $1 = validate ]; then echo >> {home.root}/asked; fi")
    home.write("a", f"schedule: '* * * * *'\n{FOREIGN}")
    home.serve()
    home.write("a", f"schedule: '* * * * *'\n{FOREIGN}")
    home.write("b", "schedule: '@every 1s'\nsteps: [run: 'true']")
    eventually(lambda: len(home.runs("b")) >= 3)
    assert len(lines(home.root / "asked")) == 1

    home.write("a", f"schedule: '@daily'\n{FOREIGN}")
    eventually(lambda: "invalid" in home.problems())
    assert len(lines(home.root / "asked")) == 2


def test_after_a_typo_that_looks_like_a_key_of_dagus_the_last_good_version_stays_in_use(home):
    home.write("a", "schedule: '@every 1s'\nsteps: [run: 'true']")
    home.serve()
    home.write("a", "schedule: '@every 1s'\nretries: 3\nsteps: [run: 'true']")
    assert "last good version stays in use" in eventually(home.problems)["invalid"]
    time.sleep(2)
    assert set(home.statuses()) <= {"success", "running"}
