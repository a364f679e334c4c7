"""Taking over from Dagu's scheduler, and living beside its runs and its queue."""

import shutil
import signal
import time
from datetime import UTC, timedelta

import pytest

from cronfp import now
from tests.support.dagu import lock_folder, write_state
from tests.support.processes import eventually
from tests.support.site import stop

EACH_MINUTE = "schedule: '* * * * *'\nsteps: [run: echo ran >> $TRAIL]"
FOREIGN = "schedule: 0 0 29 2 *\nsteps: [run: 'true']"


def test_the_minute_that_dagu_has_fired_is_not_fired_again(home):
    home.write("a", EACH_MINUTE)
    home.write("witness", "schedule: '@every 1s'\nsteps: [run: 'true']")
    home.wait_for_room_in_the_minute(25)
    dagu = home.dagus_scheduler()
    eventually(home.trail)
    assert "Dagu's scheduler is running" in home.ask("run", home.dags).stderr
    stop(dagu)

    home.serve()
    eventually(lambda: len(home.runs("witness")) >= 2)
    assert home.runs("a") == []


def test_a_command_that_starts_a_queue_worker_first_does_not_make_us_forget_that(home):
    home.write("a", EACH_MINUTE)
    home.write("witness", "schedule: '@every 1s'\nsteps: [run: 'true']")
    home.wait_for_room_in_the_minute(30)
    dagu = home.dagus_scheduler()
    eventually(home.trail)
    stop(dagu)
    home.start_in_background(home.write("b", "steps: [{run: 'true', approval: {prompt: go on}}]"))
    eventually(
        lambda: (
            "lastScheduledTime" not in (home.root / "data" / "scheduler" / "state.json").read_text()
        )
    )

    home.serve()
    eventually(lambda: len(home.runs("witness")) >= 2)
    assert home.runs("a") == []


def test_while_dagus_scheduler_runs_too_our_fires_are_skipped(home):
    home.write("a", "schedule: '@every 1s'\nsteps: [run: 'true']")
    home.serve()
    dagu = home.dagus_scheduler()
    eventually(lambda: "skipped" in home.statuses())
    assert str(dagu.pid) in home.problems()["rival"]

    stop(dagu)
    eventually(lambda: home.statuses()[-1] == "success")
    assert home.problems() == {}


def test_a_live_run_of_dagus_counts_for_overlap_and_a_stop_schedule_ends_it(home):
    steps = "steps: [run: echo began >> $TRAIL; sleep 100]"
    home.write("a", steps)
    dagu = home.spawn_dagu("start", "a")
    eventually(home.trail)
    home.write("a", f"schedule: '@every 1s'\n{steps}")
    home.serve()
    eventually(lambda: home.statuses()[:2] == ["skipped", "skipped"])
    assert "already running in Dagu" in home.ask("start", "a").stderr

    home.write("a", f"schedule: {{stop: '@every 1s'}}\n{steps}")
    dagu.wait(60)
    assert home.history("a")[0]["status"] == "aborted"
    assert home.trail() == ["began"]


def test_a_success_of_dagus_counts_for_skip_if_successful(home):
    home.write("a", "steps: [run: 'true']")
    home.dagu("start", "a")
    soon = now(UTC) + timedelta(seconds=5)
    home.write(
        "a", f"schedule: '{soon:%S %M %H} * * *'\nskip_if_successful: true\nsteps: [run: 'true']"
    )
    home.serve("--dialect", "seconds", "--tz", "UTC")
    assert "skip_if_successful" in eventually(home.runs)[0].reason


def test_work_in_dagus_queue_is_run_and_then_no_dagu_is_left(home):
    home.write("a", "steps: [run: echo ran >> $TRAIL]")
    home.serve()
    assert home.everything_running() == []
    home.dagu("enqueue", "a")
    eventually(home.trail)
    eventually(lambda: home.everything_running() == [])
    assert not lock_folder(home.root).exists()


def test_with_no_dagu_to_run_it_that_work_is_stranded(home):
    home.write("a", "steps: [run: 'true']")
    home.dagu("enqueue", "a")
    home.serve("--fallback", "")
    assert "1 run, of a" in eventually(home.problems)["stranded"]
    home.dagu("dequeue", "a")
    eventually(lambda: home.problems() == {})


def test_so_it_is_if_dagus_scheduler_will_not_start(home, wrap_dagu):
    wrap_dagu("if [ $1 = scheduler ]; then echo 'Error: no room' >&2; exit 1; fi")
    home.write("a", "steps: [run: 'true']")
    home.dagu("enqueue", "a")
    home.serve()
    assert "no room" in eventually(home.problems)["stranded"]


def test_a_retry_that_dagu_was_waiting_to_make_is_made(home):
    home.write(
        "a", "retry_policy: {limit: 1, interval_sec: 1}\nsteps: [run: echo tried >> $TRAIL; exit 1]"
    )
    home.dagu("start", "a")
    home.serve()
    eventually(lambda: home.trail() == ["tried", "tried"])


def test_a_step_can_enqueue_another_dag(home):
    home.write("child", "steps: [run: echo child >> $TRAIL]")
    home.write("a", "schedule: '* * * * *'\nsteps: [{action: dag.enqueue, with: {dag: child}}]")
    home.serve()
    assert eventually(home.trail)[0] == "child"


def test_the_queue_worker_has_no_dags_no_port_and_changes_no_setting(home):
    home.write_foreign("a", FOREIGN)
    home.serve()
    helper = eventually(home.lock_holder)
    eventually((home.root / "data" / "scheduler" / "checkpoint.json").exists)
    assert helper.net_connections() == []
    assert list(home.root.parent.joinpath(helper.cmdline()[-1]).iterdir()) == []
    assert not (home.root / "base.yaml").exists()
    assert home.problems() == {}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_queue_worker_ends_with_us_and_the_run_that_it_started_continues(home, number):
    home.write_foreign(
        "a",
        f"steps: [run: 'echo began >> $TRAIL; until [ -e {home.root}/release ]; do sleep 0.1; "
        "done']",
    )
    home.dagu("enqueue", "a")
    scheduler = home.serve()
    helper = eventually(home.lock_holder)
    eventually(home.trail)
    stop(scheduler, number)
    eventually(lambda: not helper.is_running())
    eventually(lambda: not lock_folder(home.root).exists())
    (home.root / "release").touch()
    eventually(lambda: home.history("a")[0]["status"] == "succeeded")


def test_neither_a_standby_nor_a_restart_takes_the_queue_worker_for_a_competing_scheduler(home):
    home.write_foreign("a", FOREIGN)
    home.write("b", "schedule: '@every 1s'\noverlap_policy: allow\nsteps: [run: 'true']")
    first = home.serve()
    helper = eventually(home.lock_holder)
    second = home.serve(says="standing by")
    first.kill()
    later_helper = eventually(lambda: (holder := home.lock_holder()) != helper and holder)

    eventually((lock_folder(home.root) / "cronfp").exists)
    for process in (later_helper.parent(), later_helper, second):  # as when a container is killed
        process.kill()
    home.serve()
    count = len(home.runs("b"))
    eventually(lambda: len(home.runs("b")) > count + 1)
    assert "skipped" not in home.statuses("b")


def test_on_another_folder_the_queue_worker_gives_way_to_dagus_own_scheduler(
    home, tmp_path, monkeypatch
):
    monkeypatch.setenv("DAGU_HOME", str(home.root))
    (tmp_path / "ours").mkdir()
    home.write_foreign("a", FOREIGN).rename(tmp_path / "ours" / "a.yaml")
    home.write("theirs", EACH_MINUTE)
    home.serve(folder=tmp_path / "ours")
    eventually(home.lock_holder)
    home.spawn_dagu("scheduler")
    eventually(home.trail)
    assert home.problems() == {}


def test_a_switch_there_and_back_runs_no_step_twice(home):
    """Dagu, cronfp and then Dagu again each take a minute. The first try of each upload fails."""
    home.write(
        "a",
        """
        schedule: '* * * * *'
        type: chain
        catchup_window: 1h
        retry_policy: {limit: 1, interval_sec: 1}
        steps:
          - run: echo charge ${context.run.scheduled_at} >> $TRAIL
          - run: test -e tried || { touch tried; exit 1; }
          - run: echo upload ${context.run.scheduled_at} >> $TRAIL
        """,
    )
    home.wait_for_room_in_the_minute(15)
    write_state(home.root, f"{now(UTC) - timedelta(minutes=1):%Y-%m-%dT%H:%M:00Z}", {})
    dagus = home.dagus_scheduler()
    eventually(lambda: [run["status"] for run in home.history("a")] == ["failed"])
    stop(dagus)
    ours = home.serve()
    wait_for_the_next_minute()
    eventually(lambda: len(home.trail()) == 4)
    first_minute = home.trail()[0].split()[1]
    window = "--from", first_minute, "--to", now(UTC).isoformat()
    assert "nothing to backfill" in home.ask("backfill", "a", *window).stderr
    stop(ours)
    wait_for_the_next_minute()
    home.dagus_scheduler()
    eventually(lambda: len(home.trail()) >= 6)
    assert len(home.history("a")) == 2
    assert len(set(home.trail())) == len(home.trail())


def wait_for_the_next_minute():
    time.sleep(61 - now(UTC).second)


def test_dagus_scheduler_is_noticed_if_its_lock_has_moved(home):
    dagus = home.dagus_scheduler()
    dagus.send_signal(signal.SIGSTOP)
    lock_folder(home.root).rename(home.root / "moved")
    shutil.rmtree(home.root / "data" / "service-registry", ignore_errors=True)
    refused = home.ask("run", home.dags)
    assert refused.returncode == 1
    assert "Dagu's scheduler is running" in refused.stderr
