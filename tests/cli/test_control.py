"""The operator's commands, as real processes, with and without a live scheduler."""

import json
import signal
import subprocess
from datetime import UTC, timedelta

from cronfp import Store, now
from tests.support.processes import CRONFP, eventually, is_alive, lines
from tests.support.site import NIGHTLY, WAIT, days_ago, stop


def test_start_by_name_with_params_then_retry_the_same_run(site, serve):
    site.write("a", 'echo "[$WHO] $CRONFP_SCHEDULED"; test -e mended', "params: [WHO: world]")
    serve()
    first = site.ask("start", "a", "--", "WHO=$(me) too")
    assert first.returncode == 1
    assert "[$(me) too]" in first.stdout
    assert site.ask("retry", "a").returncode == 1
    (site.root / "mended").touch()
    third = site.ask("retry", "a")
    assert (third.returncode, third.stdout) == (0, first.stdout)
    assert "nothing to retry" in site.ask("retry", "a").stderr
    runs = [(run.trigger, run.attempt, run.status) for run in Store(site.state).runs()]
    assert runs == [("manual", 1, "failed"), ("retry", 2, "failed"), ("retry", 3, "success")]


def test_start_is_refused_beside_a_live_run_which_logs_follows_and_stop_ends(site, serve):
    site.write("a", f"echo $$ >> o; echo going; {WAIT}", "")
    serve()
    started = site.spawn("a", command="start")
    [pid] = eventually(lambda: lines(site.root / "o"))
    following = site.spawn("a", "-f", command="logs")
    eventually(lambda: "going" in site.log(1) and "going" in site.log(2))
    assert "already running" in site.ask("start", "a").stderr
    assert "cancelled" in site.ask("stop", "a").stdout
    assert (started.wait(60), following.wait(60), is_alive(pid)) == (1, 0, False)
    assert "nothing is running" in site.ask("stop", "a").stderr


def test_an_interrupted_backfill_is_finished_by_running_it_again(site, serve):
    site.write(
        "a",
        f"if [ $(cat o | wc -l) = 2 ]; then touch third; {WAIT}; fi; echo $CRONFP_SCHEDULED >> o",
        NIGHTLY,
    )
    serve()
    window = days_ago(6, 2)
    assert len(site.ask("backfill", "a", *window, "--dry-run").stdout.splitlines()) == 4
    process = site.spawn("a", *window, command="backfill")
    eventually((site.root / "third").exists)
    assert stop(process, signal.SIGINT) == 1
    (site.root / "release").touch()
    assert site.ask("backfill", "a", *window).returncode == 0
    assert "nothing to backfill" in site.ask("backfill", "a", *window).stderr
    assert lines(site.root / "o") == [
        f"{now(UTC).date() - timedelta(n)}T09:00:00+09:00" for n in (6, 5, 4, 3)
    ]


def test_two_backfills_at_once_run_each_fire_once_and_in_the_queue(site, serve):
    for name in "ab":
        site.write(
            name,
            f"mkdir busy; echo {name} $CRONFP_SCHEDULED >> o; sleep 0.1; rmdir busy",
            f"{NIGHTLY}\nqueue: db",
        )
    serve("--queue", "db=1")
    racing = [site.spawn(name, *days_ago(6, 2), command="backfill") for name in "aab"]
    assert [process.wait(60) for process in racing] == [0, 0, 0]
    assert len(set(lines(site.root / "o"))) == len(lines(site.root / "o")) == 8


def test_a_pause_survives_a_restart(site):
    site.write("a", "true")
    process = site.spawn(site.root)
    eventually(lambda: site.runs("success"))
    assert [site.ask("pause", "a").stdout for _ in range(2)] == [
        "a: paused\n",
        "a: already paused\n",
    ]
    eventually(lambda: any("paused" in run.reason for run in site.runs("skipped")))
    stop(process)
    site.spawn(site.root)
    eventually(lambda: "skipped" in site.log(1))
    assert "started (" not in site.log(1)
    assert "paused" in site.ask("status").stdout
    site.ask("resume", "a")
    eventually(lambda: "succeeded" in site.log(1))


def test_status_puts_problems_first_and_exits_by_them(site):
    site.write("fine-" + "x" * 50, "true")
    site.write("fails", "test -e mended")
    (site.root / "typo.yaml").write_text("shedule: 1")
    process = site.spawn(site.root)
    eventually(lambda: site.runs("failed") and site.runs("success"))
    told = site.ask("status")
    assert told.returncode == 1
    assert told.stdout.startswith("problem: ")
    assert "typo.yaml" in told.stdout
    assert "fails: failed: fire of" in told.stdout
    for text in (told.stdout, site.ask("history").stdout):
        # A command stays whole.
        prose = [line for line in text.splitlines() if not line.startswith("  cronfp ")]
        assert max(map(len, prose)) <= 80
        assert "\x1b" not in text

    (site.root / "mended").touch()
    (site.root / "typo.yaml").unlink()
    eventually(lambda: site.ask("status").returncode == 0)
    stop(process)
    assert site.ask("status").returncode == 1

    assert "did you mean 'fails'" in site.ask("logs", "fials").stderr
    failed = list(
        map(
            json.loads,
            site.ask(
                "history", "--status", "failed", "--since", "1h", "--json"
            ).stdout.splitlines(),
        )
    )
    assert [run["id"] for run in failed] == [run.id for run in site.runs("failed")]
    assert "exit code 1" in site.ask("logs", "fails", "--run", failed[0]["id"][:10]).stdout


def test_an_interrupted_start_does_not_keep_printing_its_backlog(site):
    site.write("a", "seq 1000000; touch printed; sleep 100", "")
    argv = [*CRONFP, "start", site.root / "a.yaml", "--state", site.state]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        eventually((site.root / "printed").exists)
        process.send_signal(signal.SIGINT)
        eventually(lambda: site.runs("cancelled"))
        printed = process.stdout.read().splitlines()
    assert len(printed) < 200_000
    assert printed[-1] == b"1000000"
