"""Folders that move, and files that come, go and break."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, timedelta, timezone
from functools import partial

import holidays
import pytest

from cronfp import (
    CronError,
    Due,
    Store,
    SystemClock,
    at,
    cron_parse,
    load_dags,
    now,
    run_dag,
    run_scheduler,
)
from tests.support.model import MINUTE
from tests.support.processes import lines
from tests.support.scenes import play, records, t
from tests.support.stage import Stage

EVERY_TEN = "schedule: '*/10 * * * *'\n"


@pytest.fixture
def dags(tmp_path):
    (tmp_path / "dags").mkdir()
    return tmp_path / "dags"


def release(root, number, text):
    """Make a release and point the link `current` at it."""
    (root / str(number)).mkdir()
    (root / str(number) / "a.yaml").write_text(text)
    (root / "next").symlink_to(str(number))
    return (root / "next").replace(root / "current")


def run_steps(path, store, start, end, cues=()):
    run_scheduler(path, clock=Stage(t(start), cues=cues), store=store, until=t(end), tz="UTC")
    return records(store.runs())


def test_repointing_a_link_launches_nothing_twice(tmp_path, store):
    assert play(release(tmp_path, 1, EVERY_TEN), store, "09:00:10", "09:00:20") == ["a 09:00"]
    assert play(release(tmp_path, 2, EVERY_TEN), store, "09:00:30", "09:00:40") == []
    assert play(tmp_path / "2", store, "09:00:50", "09:00:55") == []


@pytest.mark.parametrize("path", ["current", "2"])
def test_a_scheduler_started_after_the_swap_stands_by(tmp_path, store, path):
    second = []
    cues = [
        (t("09:05"), partial(release, tmp_path, 2, EVERY_TEN + "description: new")),
        (
            t("09:09:59"),
            lambda: second.append(play(tmp_path / path, store, "09:09:59", "09:10:01")),
        ),
    ]
    assert play(release(tmp_path, 1, EVERY_TEN), store, "09:00", "09:15", cues=cues) == [
        "a 09:00",
        "a 09:10",
    ]
    assert second == [[]]


def test_downtime_over_a_deploy_is_caught_up_in_one_history(tmp_path, store):
    text = "schedule: 0 3 * * *\ncatchup_window: 1h"
    play(release(tmp_path, 1, text), store, "02:00", "02:59")
    assert play(release(tmp_path, 2, text), store, "03:02", "03:10") == ["a 03:00"]
    assert [run.folder for run in store.runs()] == [str(tmp_path / "current")]


def test_a_name_follows_a_folder_that_moves_and_takes_over_its_history(dags, store):
    (dags / "a.yaml").write_text(EVERY_TEN)
    play(dags, store, "09:00", "09:05")
    play(dags, store, "09:10", "09:15", name="billing")
    play(dags.rename(dags.with_name("moved")), store, "09:30", "09:35", name="billing")
    assert records(store.runs()) == [
        "09:00 success",
        "09:10 success",
        "09:20 missed",
        "09:30 success",
    ]


@pytest.mark.parametrize(
    ("window", "gap"), [("", ["09:02 missed x2"]), ("1h", ["09:02 success", "09:03 success"])]
)
def test_a_short_absence_is_downtime(dags, store, window, gap):
    write = partial(
        (dags / "a.yaml").write_text, f"schedule: '* * * * *'\ncatchup_window: '{window}'"
    )
    write()
    play(
        dags,
        store,
        "09:01",
        "09:05",
        cues=[(t("09:01:30"), (dags / "a.yaml").unlink), (t("09:04:10"), write)],
    )
    assert records(store.runs()) == ["09:01 success", *gap, "09:04 success"]


@pytest.mark.parametrize(
    ("back", "queued"), [("09:16", "09:10 success"), ("09:18", "09:10 skipped")]
)
def test_a_queue_is_kept_for_five_minutes(dags, store, back, queued):
    write = partial((dags / "a.yaml").write_text, EVERY_TEN + "overlap_policy: all")
    write()
    cues = [(t("09:12"), (dags / "a.yaml").unlink), (t(back), write)]
    play(dags, store, "09:00", "09:19", {"a": 13 * MINUTE}, cues, grace=0)
    assert records(store.runs())[1].replace("cancelled", "success") == queued
    assert [run.started for run in store.runs()][1] == (t(back) if back == "09:16" else None)


@pytest.mark.parametrize(
    "broken", ["schedule: [", EVERY_TEN + "steps: [{run: 'true', depends: nope}]"]
)
@pytest.mark.parametrize(("window", "fate"), [("", "missed missed"), ("15m", "missed success")])
def test_with_no_good_version_the_queue_waits_and_the_fires_are_recorded(
    dags, store, broken, window, fate
):
    rest = f"\ncatchup_window: '{window}'\noverlap_policy: all"
    mend = partial((dags / "a.yaml").write_text, EVERY_TEN + "steps: ['true']" + rest)
    mend()
    play(
        dags,
        store,
        "09:00",
        "09:11",
        {"a": 60 * MINUTE},
        stop=(stop := threading.Event()),
        cues=[(t("09:10:30"), stop.set)],
        grace=0,
    )
    (dags / "a.yaml").write_text(broken + rest)
    assert len(run_steps(dags, store, "09:12", "09:31")) == 4
    assert records(store.runs())[1] == "09:10 pending"
    after = run_steps(dags, store, "09:32", "09:39", [(t("09:37"), mend)])
    assert [each.split()[1] for each in after[1:]] == ["success", *fate.split()]


def test_a_renamed_dag_runs_under_one_name_at_most(dags, store):
    (dags / "a.yaml").write_text(EVERY_TEN)
    cues = [(t("09:09:59"), lambda: (dags / "a.yaml").rename(dags / "b.yaml"))]
    assert play(dags, store, "09:05", "09:10:20", cues=cues) == ["b 09:10"]
    (dags / "b.yaml").rename(dags / "c.yaml")
    assert play(dags, store, "09:10:30", "09:21") == ["c 09:20"]


@pytest.mark.parametrize(
    ("typo", "meant"),
    [
        ("steps: [{id: one, run: 'true'}, {run: 'true', depends: onee}]", "'one'"),
        ("timeout_secs: 5\nsteps: ['true']", "'timeout_sec'"),
        ("steps: [{comand: 'true'}]", "'command'"),
    ],
)
def test_a_typo_leaves_the_last_good_version_running(dags, store, caplog, typo, meant):
    (dags / "a.yaml").write_text(EVERY_TEN + "steps: ['true']")
    cues = [(t("09:05"), partial((dags / "a.yaml").write_text, EVERY_TEN + typo))]
    assert run_steps(dags, store, "09:00", "09:15", cues) == ["09:00 success", "09:10 success"]
    assert f"did you mean {meant}?); its last good version stays in use" in caplog.text
    # An action of one's own needs no steps.
    assert play(dags, store, "09:20", "09:21") == ["a 09:20"]


def test_a_bad_link_holds_up_nothing(dags, store, caplog):
    (dags / "a.yaml").write_text(EVERY_TEN)
    (dags / "notes").symlink_to("notes"), (dags / "loop.yaml").symlink_to("loop.yaml")
    assert play(dags, store, "09:00", "09:05") == ["a 09:00"]
    assert "loop.yaml: cannot read it: Too many levels" in caplog.text
    assert "store" not in caplog.text.replace(str(dags), "")
    (dags / "loop.yaml").unlink()
    assert [dag.name for dag in load_dags(dags)] == ["a"]


@pytest.mark.parametrize("folder", [".", "out/today", "../beside"])
def test_nothing_makes_the_dag_folder_again(dags, folder):
    steps = f"[{{run: 'mv {dags} {dags}.old', working_dir: /}}, {{run: 'true', stdout: log/x}}]"
    (dags / "a.yaml").write_text(f"working_dir: {folder}\nsteps: {steps}")
    with pytest.raises(CronError, match="folder is not there"):
        run_dag(Due(load_dags(dags)[0], now()))
    assert not dags.exists()


def test_two_files_of_one_folder_both_run_but_not_beside_the_whole_folder(dags, store):
    (dags / "a.yaml").write_text(EVERY_TEN), (dags / "b.yaml").write_text(EVERY_TEN)
    others = []
    cues = [
        (
            t("09:01"),
            lambda: others.extend(
                play(each, store, "09:10", "09:10:01") for each in (dags, dags / "b.yaml")
            ),
        )
    ]
    assert (play(dags / "a.yaml", store, "09:00", "09:05", cues=cues), others) == (
        ["a 09:00"],
        [[], ["b 09:10"]],
    )


@pytest.mark.parametrize(
    "old",
    [
        cron_parse("0 * * * *", tz=UTC),
        cron_parse("0 * * * *", tz=timezone(2 * 60 * MINUTE)),
        cron_parse("0,30 * * * *") - "30 * * * *",
        cron_parse("0 * * * *").except_on(holidays.US(subdiv="NY", observed=False)),
    ],
)
def test_downtime_is_counted_under_the_schedule_that_was_in_force(store, old):
    play({"a": old}, store, "2027-01-04T09:00", "2027-01-04T09:10")
    play({"a": "*/5 * * * *"}, store, "2027-01-04T12:01", "2027-01-04T12:02")
    assert [(run.status, run.count) for run in store.runs()] == [("success", 1), ("missed", 3)]


def test_programs_need_names_to_share_the_real_store():
    with pytest.raises(CronError, match="name="):
        run_scheduler({"report": "@daily"}, print, store=Store())
    jobs = {"report": at(now(UTC) + timedelta(seconds=0.3))}
    with ThreadPoolExecutor() as threads:
        list(
            threads.map(
                lambda name: run_scheduler(jobs, lambda due: None, store=Store(), name=name), "xy"
            )
        )
    assert sorted((run.folder, run.status) for run in Store().runs()) == [
        ("x", "success"),
        ("y", "success"),
    ]


def test_a_file_is_looked_at_before_each_launch(dags, store):
    class Quick(SystemClock, Stage):
        """Counts as real, so that the folder is not read in every iteration."""

        __init__ = Stage.__init__
        now = Stage.now
        sleep_until = Stage.sleep_until

    def edit(version):
        with (dags / "a.yaml").open("w") as file:
            file.write(f"{EVERY_TEN}steps: [echo {version}]")

    edit(0)
    for n in range(300):
        (dags / f"other{n}.yaml").write_text("steps: [x]")
    clock = Quick(t("09:09:59"), cues=[(t("09:10"), partial(edit, 1))])
    seen = []
    clock.length = None
    run_scheduler(
        dags,
        lambda due: seen.append(due.dag.workflow.steps[0].commands),
        clock=clock,
        executor=clock,
        until=t("09:10:01"),
        tz="UTC",
    )
    assert seen == [("echo 1",)]


@pytest.mark.parametrize("text", ["30 4 * * * backup", "steps: [{run: x, depends: y}]"])
def test_a_single_file_that_will_not_load_is_refused(dags, text):
    (dags / "my.crontab").write_text(text)
    with pytest.raises(CronError, match=r"my\.crontab"):
        run_scheduler(dags / "my.crontab")


RETRIED = """
schedule: 0 9 * * *
working_dir: .
retry_policy: {limit: 1, interval_sec: 3600}
handler_on: {failure: {run: echo $DAG_RUN_ID >> handled}}
steps: [exit 1]
"""


def test_a_handler_that_is_pending_while_its_file_is_broken_runs_once_that_is_fixed(
    dags, store, cli
):
    (dags / "a.yaml").write_text(RETRIED)
    run_steps(dags, store, "08:59", "09:01")
    (dags / "a.yaml").write_text("steps: [")
    cli("pause", "a", "--state", store.path)
    assert run_steps(dags, store, "09:02", "09:03") == ["09:00 failed", "09:00 skipped"]
    assert lines(dags / "handled") == []

    run_steps(
        dags,
        store,
        "09:04",
        "09:06",
        [(t("09:05"), partial((dags / "a.yaml").write_text, RETRIED))],
    )
    run_steps(dags, store, "09:07", "09:08")
    assert lines(dags / "handled") == [next(store.runs()).id]
    assert list(store._file.folders.live.glob("*.handler")) == []


def test_a_handler_that_has_run_is_not_run_again_by_the_next_scheduler(dags, store, cli):
    (dags / "a.yaml").write_text(RETRIED)
    run_steps(
        dags,
        store,
        "08:59",
        "09:02",
        [(t("09:01"), partial(cli, "pause", "a", "--state", store.path))],
    )
    run_steps(dags, store, "09:03", "09:04")
    assert len(lines(dags / "handled")) == 1
