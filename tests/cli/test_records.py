"""`history` and `logs`, and how a command finds its DAG."""

import json

import pytest

from cronfp import FakeClock, run_scheduler
from tests.support.scenes import play, start_file, t


@pytest.fixture
def ask(cli, store):
    def ask(command, *args):
        return cli(command, "--state", store.path, *args)

    return ask


@pytest.fixture
def history(ask):
    def history(*args):
        _, out, _ = ask("history", "--json", *args)
        return [
            f"{run['dag']} {run['scheduled'][11:16]}" for run in map(json.loads, out.splitlines())
        ]

    return history


@pytest.fixture
def a_day(store):
    """`b` fails each time, and nothing runs from 10:30 to 12:30."""
    for start, end in (("09:00", "10:30"), ("12:30", "13:10")):
        dags = {"a": "0 * * * *", "b": "0 9,13 * * *"}
        run_scheduler(
            dags,
            lambda due: 1 / (due.dag.name == "a"),
            clock=FakeClock(t(start)),
            until=t(end),
            store=store,
        )


@pytest.mark.parametrize(
    ("args", "want"),
    [
        ([], ["a 09:00", "b 09:00", "a 10:00", "a 11:00", "a 13:00", "b 13:00"]),
        (["b"], ["b 09:00", "b 13:00"]),
        (["-n", 2], ["a 13:00", "b 13:00"]),
        (["--status", "failed"], ["b 09:00", "b 13:00"]),
        (["a", "--status", "success,missed", "-n", 2], ["a 11:00", "a 13:00"]),
        (["--since", "2027-01-01T13:00Z"], ["a 13:00", "b 13:00"]),
        (["--since", "2027-01-01T12:00Z"], ["a 11:00", "a 13:00", "b 13:00"]),
        (["--since", "2027-01-01T11:00Z"], ["a 11:00", "a 13:00", "b 13:00"]),
    ],
)
def test_history_lists_the_records_that_match_oldest_first(a_day, history, args, want):
    assert history(*args) == want


def test_history_refuses_a_status_that_does_not_exist(a_day, ask):
    code, _, err = ask("history", "--status", "faild")
    assert code == 1
    assert "did you mean 'failed'" in err


def test_logs_shows_the_latest_run_to_start(a_day, ask):
    assert ask("logs", "a")[1].startswith("a 2027-01-01 13:00")


def test_a_runs_id_may_be_cut_to_any_unique_start(a_day, ask, store):
    first = next(store.runs("b"))
    assert ask("logs", "b", "--run", first.id[:6])[1].startswith("b 2027-01-01 09:00")
    assert "several runs start with '179'" in ask("logs", "b", "--run", "179")[2]


def test_where_two_folders_have_a_dag_of_one_name_the_command_must_say_which(store, ask, history):
    play({"a": "0 9 * * *"}, store, "09:00", "09:01", name="first")
    play({"a": "0 10 * * *"}, store, "10:00", "10:01", name="second")
    code, _, err = ask("pause", "a")
    assert code == 1
    assert "first, second (pick one with --name)" in err
    assert history("--name", "second") == ["a 10:00"]


def test_a_pause_is_for_one_dag_of_one_folder(store, ask):
    dags = {"a": "0 * * * *", "b": "0 * * * *"}
    for name in ("first", "second"):
        play(dags, store, "09:00", "09:01", name=name)
    ask("pause", "a", "--name", "first")
    assert play(dags, store, "10:00", "10:01", name="first") == ["b 10:00"]
    assert play(dags, store, "10:00", "10:01", name="second") == ["a 10:00", "b 10:00"]


def test_a_command_makes_no_state_file_just_to_read_it(cli, tmp_path):
    code, _, err = cli("history", "--state", tmp_path / "typo.db")
    assert code == 1
    assert "there is no state file" in err
    assert not (tmp_path / "typo.db").exists()


@pytest.fixture
def logs_of(tmp_path, store, ask):
    def logs_of(written, *flags):
        (tmp_path / "written").write_bytes(written)
        (tmp_path / "a.yaml").write_text("working_dir: .\nsteps: [cat written]")
        start_file(tmp_path / "a.yaml", store)
        return ask("logs", "a", *flags)[1]

    return logs_of


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        (b"no newline", "no newline\n"),
        (b"a\tb\r\n\x1b[31mred\x1b[0m\n", "a\tb\nred\n"),
        (b"\x1b[2J\rbell\x07\n", "\\x1b[2J\\rbell\\x07\n"),
        ("é\u202e\x9b".encode() + b"\xff\n", "é\\u202e\\x9b\ufffd\n"),
    ],
)
def test_a_steps_output_cannot_drive_the_terminal(logs_of, written, shown):
    assert logs_of(written).partition("(stdout)\n")[2] == shown


def test_a_long_log_comes_out_whole(logs_of):
    written = "".join(f"línea {n}\n" for n in range(100_000))
    assert logs_of(written.encode()).partition("(stdout)\n")[2] == written


def test_a_log_as_json_has_an_object_for_each_line(logs_of):
    objects = [json.loads(line) for line in logs_of(b'say "hi"\r\nbye', "--json").splitlines()]
    assert objects[-2:] == [
        {"step": "cmd_1", "stream": "stdout", "line": line} for line in ('say "hi"', "bye")
    ]


@pytest.mark.parametrize(
    ("written", "count", "shown"),
    [(b"a\nb\nc\n", 2, "b\nc\n"), (b"a\nb", 1, "b\n"), (b"a\n", 5, "a\n"), (b"a\n", 0, "")],
)
def test_tail_shows_the_last_lines(logs_of, written, count, shown):
    assert logs_of(written, "--tail", count).partition("(stdout)\n")[2] == shown


def test_step_shows_that_step_alone(tmp_path, store, ask):
    steps = "[{name: the dump, run: echo one}, {name: upload, run: echo two}]"
    (tmp_path / "a.yaml").write_text(f"steps: {steps}")
    start_file(tmp_path / "a.yaml", store)
    _, out, _ = ask("logs", "a", "--step", "the dump")
    assert out.splitlines()[1:] == ["  the dump: success", "--- the_dump (stdout)", "one"]
    assert "did you mean 'upload'" in ask("logs", "a", "--step", "uplod")[2]


def test_failed_shows_the_latest_failure(a_day, ask, store):
    play({"b": "0 14 * * *"}, store, "14:00", "14:01")
    assert ask("logs", "b")[1].startswith("b 2027-01-01 14:00")
    assert ask("logs", "b", "--failed")[1].startswith("b 2027-01-01 13:00")
    assert ask("logs", "--failed")[1].startswith("b 2027-01-01 13:00")
    assert "no run has failed" in ask("logs", "a", "--failed")[2]


def test_history_gives_a_skipped_fire_one_line_and_its_zone_in_the_heading(store, ask):
    play({"a": "0 * * * *"}, store, "09:00", "09:01")
    ask("pause", "a")
    play({"a": "0 * * * *"}, store, "10:00", "11:01")
    _, out, err = ask("history", "--tz", "Europe/Madrid")
    heading, _, *skipped = out.splitlines()
    assert "SCHEDULED (Madrid)" in heading
    assert ["paused" in line for line in skipped] == [True, True]
    assert err == ""


def test_history_shows_the_params_that_a_run_was_given(tmp_path, ask, cli, store):
    (tmp_path / "a.yaml").write_text("params: [{WHO: all}]\nsteps: [echo]")
    cli("start", "--state", store.path, tmp_path / "a.yaml", "--", "WHO=new ones")
    assert "with 'WHO=new ones'" in ask("history")[1]
    assert json.loads(ask("history", "--json")[1])["params"] == ["WHO=new ones"]
