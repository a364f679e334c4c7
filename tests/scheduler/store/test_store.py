"""The state file: opening it, migrating it, and losing it."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import partial
from importlib.resources import files
from pathlib import Path

import pytest

from cronfp import CronError, DagDefinition, FakeClock, Store, cron_parse, run_scheduler
from cronfp.scheduler.store.state_file import StateFile
from tests.support.model import DAY, MINUTE
from tests.support.processes import CRONFP, cronfp
from tests.support.scenes import play, records, t
from tests.support.stage import Stage


def test_the_state_file_is_private_and_a_strange_one_is_refused_untouched(tmp_path, store):
    assert (store.path.stat().st_mode & 0o777, store.path.parent.stat().st_mode & 0o777) == (
        0o600,
        0o700,
    )
    assert Store().path.is_relative_to(Path.home())
    for script, says in (
        ("PRAGMA user_version = 4", "newer"),
        ("PRAGMA user_version = 2; PRAGMA application_id = 7", "not cronfp's"),
    ):
        with closing(sqlite3.connect(store.path)) as db:
            db.executescript(script)
        before = store.path.read_bytes()
        with pytest.raises(CronError, match=says):
            Store(store.path)
        assert store.path.read_bytes() == before
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(CronError, match="not a regular file"):
        Store(tmp_path / "pipe")
    (tmp_path / "notes").write_text("not a database " * 20)
    with pytest.raises(CronError, match="notes: cannot use"):
        Store(tmp_path / "notes")


@pytest.mark.parametrize("kind", [str, Path])
def test_a_databases_url_is_refused_without_being_shown(tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(CronError, match="is a URL") as refused:
        Store(kind("postgresql+psycopg://me:s3cret@host/db"))
    assert "s3cret" not in str(refused.value)
    assert list(tmp_path.iterdir()) == []


def test_a_sqlite_that_is_too_old_is_refused_at_the_start(monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 23, 1))
    with pytest.raises(CronError, match=r"needs SQLite 3\.24 or later"):
        Store(":memory:")


def test_no_statement_has_the_upsert_that_sqlite_only_reads_from_3_35():
    sources = (files("cronfp") / "scheduler" / "store").rglob("*.py")
    assert [file.name for file in sources if "ON CONFLICT DO" in file.read_text()] == []


@pytest.mark.parametrize("is_migrated", [True, False])
def test_a_store_in_a_read_only_folder_can_be_read_and_not_written(tmp_path, is_migrated):
    def ask(*args):
        if os.geteuid() == 0:
            without_roots_powers = ["setpriv", "--bounding-set=-dac_override"]
        else:
            without_roots_powers = []
        argv = [*without_roots_powers, *CRONFP, *args, "--state", path]
        return subprocess.run(argv, capture_output=True, text=True)

    path = restored("state-v2.sql", tmp_path / "old.db")
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA journal_mode = WAL")
    if is_migrated:
        Store(path)
    tmp_path.chmod(0o500)
    try:
        assert "success" in ask("history", "backup").stdout
        assert "no-scheduler" in ask("status").stdout
        assert "readonly" in ask("pause", "backup").stderr
    finally:
        tmp_path.chmod(0o700)


def restored(dump, path):
    with closing(sqlite3.connect(path)) as db:
        db.executescript((Path(__file__).parent / dump).read_text())
    return path


def format_of(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0], list(db.iterdump())


def test_a_version_1_file_opens_whole(tmp_path):
    old = Store(restored("state-v1.sql", tmp_path / "old.db"))
    assert records(old.runs()) == ["09:00 success", "10:00 missed x2", "12:00 success"]
    assert [step.status for step in old.steps(next(old.runs()))] == ["success"]
    assert play({"a": cron_parse("0 * * * *", tz="UTC")}, old, "12:00:30", "13:30") == ["a 13:00"]


def test_migration_keeps_every_record_log_and_claim(tmp_path):
    path = restored("state-v1-killed.sql", tmp_path / "old.db")
    with closing(sqlite3.connect(path)) as db:
        before = db.execute(
            "SELECT id, dag, status, count, trigger FROM runs WHERE status != 'running'"
        ).fetchall()
        [(failed,)] = db.execute("SELECT id FROM runs WHERE dag = 'fails' AND trigger = 'schedule'")
    (
        (log := tmp_path / "old.db.d" / failed / "0001-cmd_1.err").parent.mkdir(parents=True),
        log.write_text("oops\n"),
    )
    store = Store(path)
    runs = {run.id: run for run in store.runs()}
    after = {(run.id, run.dag, run.status, run.count, run.trigger) for run in runs.values()}
    assert [status for _, _, status, _, _ in after - set(before)] == ["interrupted"]
    assert after > set(before)
    assert (store.log_files(runs[failed]), store.steps(runs[failed])[0].exit_code) == ([log], 3)

    dags = [
        DagDefinition(name, cron_parse(text, tz="UTC"), f"/srv/dags/{name}.yaml")
        for name, text in OLD_DAGS
    ]
    # Pruned ones included.
    assert play(dags, store, "00:00", "2027-01-07T10:00") == ["waits 09:00", "daily 09:00"]
    combined = {"combined": cron_parse("0 * * * *", tz="Europe/Madrid") - "0 12 * * *"}
    play(combined, store, "2027-01-05T16:30", "2027-01-05T16:40")
    assert records(store.runs("combined")) == [
        "10:00 success",
        "11:00 missed x3",
        "15:00 missed x3",
    ]


OLD_DAGS = [("daily", "0 9 * * *"), ("fails", "0 9 5 * *"), ("waits", "0 9 6 * *")]


def test_a_version_2_file_opens_whole_and_keeps_working(tmp_path):
    path = restored("state-v2.sql", tmp_path / "old.db")
    _, before = format_of(path)
    store = Store(path)
    version, after = format_of(path)
    assert version == 3
    assert set(before) < set(after)
    assert records(store.runs("backup")) == ["09:00 success", "10:00 missed x2", "12:00 success"]
    assert store.steps(next(store.runs("bill")))[0].exit_code == 3

    hourly = cron_parse("0 * * * *", tz="UTC")
    bill = DagDefinition("bill", cron_parse("0 12 * * *", tz="UTC"), retries=1, retry_wait="30m")
    dags = [DagDefinition("backup", hourly), DagDefinition("paused", hourly), bill]
    assert play(dags, store, "12:00:30", "13:30", name="billing") == ["bill 12:00", "backup 13:00"]


def test_a_version_3_file_remembers_which_alerts_were_sent(tmp_path, web):
    store = Store(restored("state-v3.sql", tmp_path / "old.db"))
    assert records(store.runs()) == ["09:00 failed", "09:10 failed", "09:20 failed", "09:30 failed"]
    play({"bill": "*/10 * * * *"}, store, "09:35", "09:45", name="billing", notify=[web.url])
    assert web.alerts() == ["bill: recovered"]
    assert "after 3 more that did not" in web.text()


@pytest.mark.parametrize("dump", ["state-v1.sql", "state-v2.sql"])
def test_status_reads_a_migrated_file(tmp_path, cli, dump):
    code, out, _ = cli("status", "--state", restored(dump, tmp_path / "old.db"))
    assert code == 1
    assert "no-scheduler" in out


def test_a_writer_of_format_2_keeps_working_through_the_migration(tmp_path):
    with closing(sqlite3.connect(restored("state-v2.sql", tmp_path / "old.db"))) as older:
        store = Store(tmp_path / "old.db")
        with older:
            older.execute("UPDATE records SET status = 'cancelled' WHERE status = 'pending'")
    assert records(store.runs("bill")) == ["12:00 failed", "12:00 cancelled"]


@pytest.mark.parametrize("dump", ["state-v1.sql", "state-v2.sql"])
def test_a_migrated_file_has_the_tables_of_a_new_one(tmp_path, store, dump):
    def shape(each):
        query = (
            "SELECT m.name, i.* FROM sqlite_master m LEFT JOIN pragma_table_info(m.name) i ORDER "
            "BY 1, 2"
        )
        with each._file.reading() as db:
            return db.execute(query).fetchall()

    assert shape(Store(restored(dump, tmp_path / "old.db"))) == shape(store)


@pytest.mark.parametrize("statement", ["ALTER TABLE records", "DROP TABLE", "INSERT INTO days"])
def test_a_crash_in_mid_migration_changes_nothing(tmp_path, statement):
    before = format_of(path := restored("state-v1-killed.sql", tmp_path / "old.db"))
    program = f"""if True:
        import os
        from cronfp.scheduler.store.state_file import StateFile
        class Doomed(StateFile):
            def connect(self, timeout):
                db = super().connect(timeout)
                db.execute("PRAGMA cache_size = 1")  # so that its writes reach the disk
                db.set_trace_callback(
                    lambda sql: sql.startswith({statement!r}) and os.kill(os.getpid(), 9)
                )
                return db
        Doomed({str(path)!r})"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == -9
    assert format_of(path) == before
    assert len(list(Store(path).runs())) == 9


def test_it_is_not_migrated_under_a_scheduler_of_format_1(tmp_path):
    before = format_of(path := restored("state-v1.sql", tmp_path / "old.db"))
    (tmp_path / "old.db.d").mkdir()
    with closing(
        sqlite3.connect(tmp_path / "old.db.d" / "0123.lock", isolation_level=None)
    ) as lock:
        lock.execute("BEGIN IMMEDIATE")
        with pytest.raises(CronError, match="older cronfp is still running"):
            Store(path)
        assert format_of(path) == before
    assert format_of(Store(path).path)[0] == 3


def test_the_real_store_refuses_a_fake_clock_and_a_memory_one_takes_it():
    with pytest.raises(CronError, match=":memory:"):
        run_scheduler(
            {"a": "@daily"}, print, clock=FakeClock(t("09:00")), store=Store(), name="mine"
        )
    assert list(Store().runs()) == []
    for _ in range(2):
        assert play({"a": "0 * * * *"}, store := Store(":memory:"), "09:00", "09:30") == ["a 09:00"]
        assert records(store.runs()) == ["09:00 success"]


@pytest.mark.parametrize("zone", ["localtime", "posix/Europe/Madrid", "Mars/Olympus"])
def test_a_zone_that_is_unknown_spoils_no_record(tmp_path, zone):
    with closing(sqlite3.connect(path := restored("state-v1.sql", tmp_path / "old.db"))) as db, db:
        db.execute("UPDATE runs SET zone = ?1, clock_zone = ?1", (zone,))
        db.execute("UPDATE dags SET schedule = replace(schedule, 'UTC', ?)", (zone,))
    assert [run.scheduled for run in Store(path).runs()] == [t("09:00"), t("10:00"), t("12:00")]
    assert play({"a": "0 * * * *"}, Store(path), "14:30", "15:30") == ["a 15:00"]
    assert sum(run.count for run in Store(path).runs()) == 7


def test_a_zone_that_is_read_from_a_file_is_kept_in_the_record(tmp_path):
    (tmp_path / "localtime").write_bytes(
        (files("tzdata") / "zoneinfo" / "Asia" / "Tokyo").read_bytes()
    )
    (tmp_path / "a.yaml").write_text("schedule: '@daily'\nsteps: ['true']")
    assert (
        cronfp(
            "start", tmp_path / "a.yaml", env=os.environ | {"TZ": f":{tmp_path}/localtime"}
        ).returncode
        == 0
    )
    assert "+09:00" in cronfp("history", "--json").stdout


def test_a_deleted_file_is_made_again(store, caplog):
    stage = Stage(t("09:00"), {"a": 12 * MINUTE}, [(t("09:05"), store.path.unlink)])
    run_scheduler(
        {"a": "*/10 * * * *"},
        stage.action,
        clock=stage,
        executor=stage,
        store=store,
        until=t("09:35"),
    )
    assert records(store.runs()) == [
        "09:00 success",
        "09:10 skipped",
        "09:20 success",
        "09:30 skipped",
    ]
    assert "deleted or replaced" in caplog.text
    assert "can be written again" in caplog.text


def test_an_older_copy_put_back_launches_nothing_twice(store, tmp_path):
    def back_up():
        with store._file.reading() as db, closing(sqlite3.connect(tmp_path / "copy")) as copy:
            db.backup(copy)

    dags = [DagDefinition("a", "*/10 * * * *", overlap_policy="all", catchup_window=DAY)]
    cues = [(t("09:11"), back_up), (t("09:41"), lambda: (tmp_path / "copy").replace(store.path))]
    launched = play(dags, store, "09:00", "10:59", {"a": 12 * MINUTE}, cues, grace=0)
    assert launched == [f"a {t('09:00') + n * 10 * MINUTE:%H:%M}" for n in range(10)]


def test_a_file_that_was_read_only_is_used_once_it_is_fixed(store, caplog):
    class ReadOnly(StateFile):  # root may write to any file, so its mode would not do
        is_mended = False

        def connect(self, timeout=10):
            db = super().connect(timeout)
            db.execute(f"PRAGMA query_only = {int(not self.is_mended)}")
            return db

    flawed = store._file = ReadOnly(store.path)
    cues = [(t("09:15"), lambda: setattr(flawed, "is_mended", True))]
    assert play({"a": "*/10 * * * *"}, store, "09:00", "09:25", cues=cues) == ["a 09:20"]
    assert "readonly" in caplog.text
    assert records(store.runs()) == ["09:20 success"]


def test_after_a_locked_store_the_newest_fire_runs(impatient_store):
    store = impatient_store
    with closing(store._file.connect()) as rival:
        cues = [
            (t("09:05"), lambda: rival.execute("BEGIN IMMEDIATE")),
            (t("09:10:01"), rival.rollback),
        ]
        stage = Stage(t("09:00"), cues=cues)
        stage.cues.insert(0, (t("09:10:00.1"), lambda: stage.advance(25 * MINUTE)))
        run_scheduler(
            {"a": "*/10 * * * *"},
            stage.action,
            clock=stage,
            executor=stage,
            store=store,
            until=t("09:39"),
        )
    assert records(store.runs()) == ["09:00 success", "09:10 missed x2", "09:30 success"]


def test_after_a_disk_filled_up_in_mid_write_the_newest_fire_runs(store):
    def fill(statement):
        with store._file.reading() as db:
            db.execute(statement)

    full = (
        "CREATE TRIGGER full BEFORE INSERT ON records BEGIN SELECT raise(FAIL, 'disk is full'); END"
    )
    cues = [(t("09:05"), partial(fill, full)), (t("09:35"), partial(fill, "DROP TRIGGER full"))]
    assert play({"a": "*/10 * * * *"}, store, "09:00", "09:39", cues=cues) == ["a 09:00", "a 09:30"]
    assert records(store.runs()) == ["09:00 success", "09:10 missed x2", "09:30 success"]
