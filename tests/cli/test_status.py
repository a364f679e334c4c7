"""`status` and `forget`, asked from within a scheduler's fake day."""

import json
import logging
import re
import shutil
import threading
from datetime import UTC

import pytest

from cronfp import DagDefinition, FakeClock, Schedule, now, run_dag, run_scheduler
from tests.support.model import DAY, MINUTE
from tests.support.scenes import start_file
from tests.support.stage import Stage

EACH_MINUTE = "schedule: '* * * * *'\n"


@pytest.fixture
def dags(tmp_path):
    (tmp_path / "dags").mkdir()
    return tmp_path / "dags"


@pytest.fixture
def status(cli, store):
    def status(*flags):
        code, out, _ = cli("status", "--state", store.path, *flags)
        return code, out

    return status


@pytest.fixture
def problems(status):
    def problems():
        rows = [json.loads(line) for line in status("--json")[1].splitlines()]
        return [
            f"{row['code']} {row['dag'] or ''}".strip() for row in rows if row["kind"] == "problem"
        ]

    return problems


@pytest.fixture
def serve(dags, store):
    """Runs a scheduler through the last so many minutes, and returns what `ask` answers while it is
    still alive.
    """

    def serve(minutes, ask, source=dags, lengths=None, cues=(), **options):
        end = now(UTC).replace(second=0, microsecond=0) - MINUTE / 2
        start = end - minutes * MINUTE
        stop = threading.Event()
        answers = []
        cues = [(start + minute * MINUTE, cue) for minute, cue in cues]
        stage = Stage(
            start, lengths, [*cues, (end, lambda: answers.append(ask())), (end, stop.set)]
        )
        if lengths is not None:
            options |= {"action": stage.action, "executor": stage}
        run_scheduler(source, clock=stage, store=store, stop=stop, tz="UTC", grace=0, **options)
        return answers[0]

    return serve


def test_a_healthy_folder_is_well(dags, serve, status):
    (dags / "a.yaml").write_text(f"{EACH_MINUTE}steps: ['true']")
    code, out = serve(2, status)
    assert (code, out.splitlines()[0]) == (0, "ok: all is well")


def test_json_gives_each_dags_last_success(dags, serve, status, store):
    (dags / "a.yaml").write_text(f"{EACH_MINUTE}working_dir: .\nsteps: ['mkdir once']")
    _, out = serve(3, lambda: status("--json"))
    [row] = [row for row in map(json.loads, out.splitlines()) if row["kind"] == "dag"]
    assert (row["last"]["status"], row["last_success"]) == (
        "failed",
        next(store.runs()).finished.isoformat(),
    )


def test_a_failure_is_a_problem_that_live_ignores_and_a_pause_silences(
    dags, serve, status, problems, cli, store
):
    def ask():
        before = problems(), status()[0], status("--live")[0]
        cli("pause", "a", "--state", store.path)
        return *before, problems()

    (dags / "a.yaml").write_text(f"{EACH_MINUTE}steps: ['false']")
    assert serve(1, ask) == (["failed a"], 1, 0, [])


def test_a_start_by_hand_hides_no_failure_of_a_fire_that_was_launched_after_it(
    dags, store, problems
):
    (dags / "a.yaml").write_text(f"{EACH_MINUTE}working_dir: .\nsteps: ['mkdir once']")
    minute = now(UTC).replace(second=0, microsecond=0) - 2 * MINUTE
    start_file(dags / "a.yaml", store, FakeClock(minute + MINUTE / 6))
    run_scheduler(dags, clock=Stage(minute + MINUTE / 2), until=minute + MINUTE * 0.9, store=store)
    assert [run.status for run in store.runs()] == ["failed", "success"]
    assert "failed a" in problems()


def test_missed_fires_hide_no_failure(dags, serve, problems, store):
    (dags / "a.yaml").write_text("schedule: '* * * * *'\nsteps: ['false']")
    start = now(UTC) - 9 * MINUTE
    run_scheduler(dags, clock=Stage(start), until=start + MINUTE, store=store)
    (dags / "a.yaml").write_text("schedule: '0 0 29 2 *'\nsteps: ['false']")
    assert serve(1, problems) == ["failed a"]
    assert list(store.runs())[-1].status == "missed"


def test_a_failure_that_will_be_retried_is_no_problem_yet(dags, serve, problems):
    (dags / "a.yaml").write_text(
        f"{EACH_MINUTE}retry_policy: {{limit: 1, interval_sec: 3600}}\nsteps: ['false']"
    )
    assert serve(2, problems) == []


def test_a_run_that_a_shutdown_cut_short_is_a_problem_after_the_restart(dags, serve, problems):
    (dags / "a.yaml").write_text(EACH_MINUTE)
    serve(1, list, lengths={"a": DAY})
    (dags / "a.yaml").write_text("schedule: '0 0 29 2 *'")
    assert serve(0, problems, lengths={}) == ["failed a"]


@pytest.mark.parametrize(
    ("settings", "want"),
    [
        ("", ["blocked a"]),
        ("overlap_policy: all", ["blocked a"]),
        ("overlap_policy: latest", ["blocked a"]),
        ("timeout_sec: 7200", []),
    ],
)
def test_a_run_that_hangs_blocks_its_dag(dags, serve, problems, settings, want):
    (dags / "a.yaml").write_text(EACH_MINUTE + settings)
    assert serve(16, problems, lengths={"a": DAY}) == want


def test_a_run_that_always_takes_long_blocks_nothing(dags, serve, problems):
    (dags / "a.yaml").write_text(EACH_MINUTE)
    assert serve(39, problems, lengths={"a": 20 * MINUTE}) == []


def test_a_run_that_hangs_in_a_named_queue_blocks_it(dags, serve, problems):
    (dags / "a.yaml").write_text(f"{EACH_MINUTE}queue: db")
    (dags / "b.yaml").write_text(f"{EACH_MINUTE}queue: db")
    cues = [(1, lambda: (dags / "a.yaml").write_text("schedule: '0 0 29 2 *'\nqueue: db"))]
    assert serve(9, problems, lengths={"a": DAY}, cues=cues) == ["blocked a"]


@pytest.mark.parametrize("minutes", [2, 20])
def test_a_folder_that_has_lost_all_its_files_is_empty(dags, serve, problems, minutes):
    (dags / "a.yaml").write_text(EACH_MINUTE)
    assert serve(minutes, problems, lengths={}, cues=[(1, (dags / "a.yaml").unlink)]) == ["empty"]


def test_a_folder_that_never_had_a_schedule_is_not(dags, serve, problems):
    (dags / "a.yaml").write_text("steps: [x]")
    assert serve(9, problems, cues=[(1, (dags / "a.yaml").unlink)]) == []


@pytest.mark.parametrize(("minutes", "is_mentioned"), [(60, True), (25 * 60, False)])
@pytest.mark.parametrize("loss", ["file", "schedule"])
def test_a_dag_that_has_lost_its_file_or_its_schedule_is_mentioned_for_a_day(
    dags, serve, status, loss, minutes, is_mentioned
):
    def lose():
        if loss == "file":
            (dags / "a.yaml").unlink()
        else:
            (dags / "a.yaml").write_text("# schedule: '0 0 29 2 *'\nsteps: [x]")

    for name in "ab":
        (dags / f"{name}.yaml").write_text("schedule: '0 0 29 2 *'")
    code, out = serve(minutes, status, lengths={}, cues=[(1, lose)])
    assert (code, f"note: a: its {loss} is gone" in out) == (0, is_mentioned)


@pytest.mark.parametrize(
    "text",
    [
        "container: x\nsteps: ['true']",
        "preconditions: /no/such/script --quick\nsteps: ['true']",
        "preconditions: ./beside-the-dag\nsteps: ['true']",
        "preconditions: no-such-program\nsteps: ['true']",
        "params: [{name: A, required: true}]\nsteps: ['true']",
    ],
)
def test_a_dag_that_cannot_run_is_known_when_it_is_loaded(dags, serve, problems, cli, text):
    (dags / "beside-the-dag").touch(mode=0o755)
    (dags / "a.yaml").write_text(f"schedule: '0 0 29 2 *'\n{text}")
    assert serve(1, problems, fallback="") == ["cannot-run a"]
    assert cli("check", dags, "--fallback", "")[0] == 1


@pytest.mark.parametrize(
    "text",
    [
        "preconditions: test -e /no/such/file",
        "preconditions: command -v no-such-program",
        "preconditions: no-such-program || true",
        "preconditions: [{condition: no-such-program, negate: true}]",
        "working_dir: .\npreconditions: ./beside-the-dag",
        "env: {PATH: DAGS}\npreconditions: beside-the-dag",
    ],
)
def test_a_precondition_that_can_be_run_is_no_problem_even_if_it_is_not_met(
    dags, serve, problems, text
):
    (dags / "beside-the-dag").touch(mode=0o755)
    (dags / "a.yaml").write_text(f"{EACH_MINUTE}{text.replace('DAGS', str(dags))}\nsteps: ['true']")
    assert serve(1, problems) == []


@pytest.mark.parametrize(
    "text", ["preconditions: $HOME/gone\nsteps: [x]", "steps: [{run: x, preconditions: ./gone}]"]
)
def test_a_precondition_that_could_not_be_run_is_known_from_the_run(dags, serve, problems, text):
    (dags / "a.yaml").write_text(EACH_MINUTE + text)
    assert serve(1, problems) == ["cannot-run a"]


def test_a_command_that_is_installed_later_ends_the_problem(dags, serve, problems):
    (dags / "a.yaml").write_text(
        f"schedule: '0 0 29 2 *'\npreconditions: {dags}/ready\nsteps: ['true']"
    )
    assert serve(3, problems, cues=[(1, lambda: (dags / "ready").touch(mode=0o755))]) == []


def test_a_schedule_that_raises_cannot_run(serve, problems):
    class Broken(Schedule):
        def fires(self, start, *, reverse=False):
            raise ValueError("no calendar")

    source = [DagDefinition("a", Broken()), DagDefinition("b", "* * * * *")]
    assert serve(1, problems, source, action=str) == ["cannot-run a"]


def test_a_file_that_was_only_started_by_hand_does_not_count(
    dags, tmp_path, serve, problems, status, store
):
    (tmp_path / "try.yaml").write_text("steps: ['false']")
    start_file(tmp_path / "try.yaml", store)
    assert status() == (0, "ok: nothing is scheduled with this state file\n")
    (dags / "a.yaml").write_text(EACH_MINUTE)
    assert serve(1, problems, lengths={}) == []


def test_a_folder_with_no_scheduler_is_a_problem_until_it_is_forgotten(
    dags, serve, problems, status, cli, store
):
    (dags / "a.yaml").write_text(f"{EACH_MINUTE}steps: ['false']")
    (dags / "typo.yaml").write_text("shedule: 1")
    serve(1, list, action=run_dag)
    shutil.rmtree(dags)
    assert problems() == ["no-scheduler", "invalid", "failed a"]
    assert status("--live")[0] == 1
    assert cli("forget", dags, "--state", store.path)[0] == 0
    assert status()[0] == 0
    assert {run.status for run in store.runs()} == {"failed"}


def test_a_forgotten_folder_counts_again_once_it_is_scheduled(dags, serve, problems, cli, store):
    (dags / "a.yaml").write_text(EACH_MINUTE)
    serve(1, list, lengths={})
    cli("forget", dags, "--state", store.path)
    serve(0, list, lengths={})
    assert problems() == ["no-scheduler"]


def test_one_file_of_a_folder_can_be_forgotten(dags, serve, problems, cli, store):
    def ask():
        before = problems()
        cli("forget", dags / "a.yaml", "--state", store.path)
        return before, problems()

    for name in "ab":
        (dags / f"{name}.yaml").write_text(EACH_MINUTE)
    serve(1, list, dags / "a.yaml", lengths={})
    assert serve(1, ask, dags / "b.yaml", lengths={}) == (["no-scheduler"], [])


def test_a_folder_that_is_being_scheduled_cannot_be_forgotten(dags, serve, cli, store):
    (dags / "a.yaml").write_text(EACH_MINUTE)
    code, _, err = serve(1, lambda: cli("forget", dags, "--state", store.path), lengths={})
    assert code == 1
    assert "a scheduler is running a" in err


def test_a_folder_that_was_emptied_on_purpose_can(dags, serve, problems, cli, store):
    def ask():
        cli("forget", dags, "--state", store.path)
        return problems()

    (dags / "a.yaml").write_text(EACH_MINUTE)
    assert serve(9, ask, lengths={}, cues=[(1, (dags / "a.yaml").unlink)]) == []


def test_a_waiting_retry_is_shown_beside_later_successes(dags, serve, status):
    policy = "retry_policy: {limit: 1, interval_sec: 3600}\nworking_dir: .\n"
    (dags / "a.yaml").write_text(f"{EACH_MINUTE}{policy}steps: ['! mkdir once']")
    code, out = serve(4, status)
    assert code == 0
    assert "all is well" not in out
    assert "failed: step 'cmd_1' failed: exit code 1; its retry is due at" in " ".join(out.split())


def test_skips_by_a_precondition_are_shown_with_the_last_success(dags, serve, status):
    gate = "working_dir: .\npreconditions: [mkdir once]\n"
    (dags / "a.yaml").write_text(f"{EACH_MINUTE}{gate}steps: ['true']")
    text = " ".join(serve(5, status)[1].split())
    assert "a idle skipped" in text
    assert re.search(r"its precondition skipped the last [45] runs; last success: \dm", text)


def test_a_full_disk_is_the_store_problem_with_or_without_a_scheduler(
    dags, serve, problems, monkeypatch
):
    (dags / "a.yaml").write_text("schedule: '0 0 29 2 *'\nsteps: ['true']")
    full = shutil.disk_usage(dags)._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    assert serve(1, problems) == problems() == ["store"]


@pytest.mark.parametrize("has_run_before", [False, True])
def test_a_scheduler_that_is_loading_is_starting(has_run_before, dags, serve, status, store):
    class Asks(logging.Handler):  # the first thing that is logged is about the empty folder
        def emit(self, record):
            answers.append(status())

    if has_run_before:
        (dags / "a.yaml").write_text(EACH_MINUTE)
        serve(1, status)
        (dags / "a.yaml").unlink()
    answers = []
    logging.getLogger("cronfp").addHandler(handler := Asks())
    try:
        serve(1, list)
    finally:
        logging.getLogger("cronfp").removeHandler(handler)
    code, out = answers[0]
    assert (code, out.splitlines()[0]) == (0, "ok: the scheduler is starting")


def test_copies_of_a_hung_crontab_job_are_blocked_and_show_its_command(tmp_path, serve, status):
    (tmp_path / "tab").write_text("# name: sync\n* * * * * API_TOKEN=s3cret sync --all\n")
    code, out = serve(4, status, tmp_path / "tab", {"sync": 60 * MINUTE}, crontab="user")
    text = " ".join(out.split())
    assert code == 1
    assert re.search(
        r"sync: blocked: .* copies have piled up \[API_TOKEN=\*\*\* sync --all\]", text
    )
