"""`Jobs` on a fake clock, on SQLite and on PostgreSQL."""

import asyncio
from datetime import timedelta

import pytest
import sqlalchemy
from sqlalchemy.orm import Session

from cronfp import (
    CronError,
    FakeClock,
    Jobs,
    at,
    cron_parse,
    current_run,
    lint,
    plot_load,
    simulate,
    timeline,
)
from tests.support.scenes import records, t


class Crash(BaseException):
    """Ends a worker in the middle of a job, as a kill would."""


def nothing():
    pass


def declare(jobs, schedule="0 * * * *", function=nothing, **options):
    return jobs.schedule(schedule, **{"name": "a"} | options)(function)


def fail():
    raise ValueError("no luck")


def crash():
    raise Crash


def test_a_function_runs_at_each_fire_in_its_zone(new_jobs):
    jobs = new_jobs(tz="Europe/Madrid")
    seen = []

    @jobs.schedule("0 10 * * *")
    def report():
        seen.append(current_run())

    jobs.run(until="2027-01-03T10:00")
    assert [run.scheduled.isoformat() for run in seen] == [
        f"2027-01-0{day}T10:00:00+01:00" for day in (1, 2)
    ]
    assert [(run.id, "success") for run in seen] == [(run.id, run.status) for run in jobs.runs()]
    assert report.__name__ == "report"
    with pytest.raises(CronError, match="no job is running"):
        current_run()


def test_a_coroutine_gets_its_arguments_and_its_run(jobs):
    seen = []

    @jobs.task
    async def remind(user, channels=()):
        await asyncio.sleep(0)
        seen.append((user, channels, current_run().dag))

    jobs.add("remind:42", remind, "0 9 * * *", kwargs={"user": 42, "channels": ["mail"]})
    jobs.run(until=t("10:00"))
    assert seen == [(42, ["mail"], "remind:42")]


def test_retries_back_off_and_make_no_fire_skip(jobs):
    declare(jobs, "0,2 9 * * *", fail, retries=2, retry_wait="2m", retry_backoff=2)
    jobs.run(until=t("10:00"))
    starts = [f"{run.scheduled:%M} #{run.attempt} at {run.started:%M}" for run in jobs.runs()]
    assert starts == [
        "00 #1 at 00",
        "00 #2 at 02",
        "00 #3 at 06",
        "02 #1 at 02",
        "02 #2 at 04",
        "02 #3 at 08",
    ]
    last = jobs.runs(status="failed")[-1]
    assert last.reason == "ValueError: no luck"
    assert "in fail" in jobs.traceback(last)


@pytest.mark.parametrize(
    ("policy", "wanted"),
    [
        ("skip", ["09:00 success", "09:05 skipped", "09:10 skipped"]),
        ("all", ["09:00 success", "09:05 success", "09:10 success"]),
        ("latest", ["09:00 success", "09:05 skipped", "09:10 success"]),
    ],
)
def test_the_overlap_policy_decides_the_fires_during_a_long_run(policy, wanted, jobs, clock):
    def slow_at_first():
        if current_run().scheduled == t("09:00"):
            clock.advance(timedelta(minutes=12))

    declare(jobs, "*/5 * * * *", slow_at_first, overlap_policy=policy)
    jobs.run(until=t("09:14"))
    assert records(jobs.runs()) == wanted


@pytest.mark.parametrize(
    ("policies", "wanted"),
    [
        ({}, ["09:00 missed x3", "12:00 success"]),
        ({"catchup_window": "2h"}, ["09:00 missed x2", "11:00 success", "12:00 success"]),
        ({"expires": "10m"}, ["09:00 missed x3", "12:00 missed"]),
    ],
)
def test_after_downtime_the_latest_fire_runs(policies, wanted, jobs, clock):
    declare(jobs, **policies)
    jobs.run(until=t("08:59:30"))
    clock.sleep_until(t("12:30"))
    jobs.run(until=t("12:31"))
    assert records(jobs.runs()) == wanted


def test_a_fire_that_waits_too_long_for_a_slot_expires(jobs, clock):
    declare(jobs, function=lambda: clock.advance(timedelta(minutes=11)))
    declare(jobs, name="b", expires="10m")
    jobs.run(until=t("09:30"))
    [run] = jobs.runs("b")
    assert (run.status, run.started, run.reason) == (
        "missed",
        None,
        "it could not start within 10m",
    )


def test_a_run_that_outlasts_its_timeout_fails(jobs, clock):
    declare(jobs, function=lambda: clock.advance(timedelta(minutes=2)), timeout="1m")
    jobs.run(until=t("09:30"))
    assert [(run.status, run.reason) for run in jobs.runs()] == [("failed", "it timed out")]


@pytest.mark.parametrize(
    ("crashes", "recover", "wanted"),
    [
        (1, True, ["interrupted", "success"]),
        (3, True, ["interrupted", "interrupted", "failed"]),
        (1, False, ["interrupted"]),
    ],
)
def test_the_job_of_a_dead_worker_is_run_again(crashes, recover, wanted, new_jobs):
    for _ in range(crashes):
        doomed = new_jobs()
        declare(doomed, function=crash, recover=recover)
        with pytest.raises(Crash):
            doomed.run(until=t("09:30"))
    survivor = new_jobs()
    declare(survivor, recover=recover)
    survivor.run(until=t("09:30"))
    assert [run.status for run in survivor.runs()] == wanted


def test_a_worker_that_lost_its_lease_cannot_overwrite_its_successor(new_jobs, caplog):
    frozen = new_jobs()
    successor = new_jobs()
    declare(successor)

    @frozen.schedule("0 * * * *", name="a", retries=5)
    def freeze_and_fail():
        successor.run(until=t("09:05"))
        fail()

    frozen.run(until=t("09:30"))
    assert [run.status for run in frozen.runs()] == ["interrupted", "success"]
    assert "its lease was lost" in caplog.text


def test_a_one_off_in_the_past_runs_at_once_and_is_removed_after_its_retry(jobs):
    jobs.task(retries=1, retry_wait="1m")(fail)
    jobs.add("once", fail, at(t("08:00")))
    jobs.run(until=t("08:59:30"))
    assert jobs.get("once").next_fire is None
    jobs.run(until=t("10:00"))
    assert records(jobs.runs()) == ["08:00 failed"] * 2
    assert jobs.list() == []


def test_a_one_off_that_is_moved_runs_only_at_its_new_time(jobs):
    jobs.task(nothing)
    jobs.add("trial", nothing, at(t("08:00")))
    jobs.add("trial", nothing, at(t("09:30")))
    jobs.run(until=t("10:00"))
    assert records(jobs.runs()) == ["09:30 success"]


def test_a_declared_one_off_does_not_run_again_at_the_next_deploy(new_jobs):
    for end in ("09:30", "10:00"):
        jobs = new_jobs()
        declare(jobs, at(t("09:10")))
        jobs.run(until=t(end))
    assert records(jobs.runs()) == ["09:10 success"]


def test_a_long_interval_keeps_its_count_across_deploys(new_jobs):
    for day in range(2, 10):
        jobs = new_jobs()
        declare(jobs, "@every 72h", retries=day)
        jobs.run(until=f"2027-01-0{day}")
    assert len(jobs.runs(status="success")) >= 2


def test_a_replaced_job_gives_its_waiting_retry_the_new_arguments(jobs):
    seen = []

    @jobs.task(retries=1, retry_wait="10m")
    def send(to):
        seen.append(to)
        assert "@" in to

    jobs.add("a", send, "0 9 * * *", kwargs={"to": "typo"})
    jobs.run(until=t("09:05"))
    jobs.add("a", send, "0 9 * * *", kwargs={"to": "a@b"})
    jobs.run(until=t("10:00"))
    assert seen == ["typo", "a@b"]


def test_a_pause_holds_retries_and_survives_redeclaration(new_jobs):
    jobs = new_jobs()
    declare(jobs, function=fail, retries=1, retry_wait="10m")
    jobs.run(until=t("09:05"))
    new_jobs().pause("a")
    jobs = new_jobs()
    declare(jobs, retries=2)
    jobs.run(until=t("11:30"))
    assert jobs.get("a")[3:] == (True, None)
    assert jobs.run_now("a").status == "pending"
    jobs.run(until=t("11:40"))
    new_jobs().resume("a")
    jobs.run(until=t("12:30"))
    assert records(jobs.runs()) == [
        "09:00 failed",
        "09:00 success",
        "10:00 skipped x2",
        "11:30 success",
        "12:00 success",
    ]


def test_a_removed_job_has_no_more_fires_or_retries(jobs):
    jobs.task(retries=1, retry_wait="10m")(fail)
    jobs.add("a", "fail", "0 * * * *")
    jobs.run(until=t("09:05"))
    assert (jobs.remove("a"), jobs.remove("a"), jobs.get("a")) == (True, False, None)
    jobs.run(until=t("12:00"))
    assert records(jobs.runs()) == ["09:00 failed", "09:00 cancelled"]


def test_two_services_share_a_table_and_leave_each_others_jobs_alone(new_jobs):
    billing = new_jobs()
    declare(billing)
    billing.add("b", "a", at(t("09:00")))
    assert [job.name for job in billing.list()] == ["a", "b"]
    other = new_jobs()
    other.task(name="a")(fail)
    billing.remove("b")
    other.run(until=t("09:30"))
    assert other.runs() == []
    billing.run(until=t("09:40"))
    assert records(billing.runs()) == ["09:00 success"]


def test_the_new_schedule_applies_once_only_new_workers_are_left(new_jobs, clock):
    new = new_jobs()
    old = new_jobs()
    declare(old, "0 12 * * *")

    def start_an_old_worker_last():
        old.run(until=clock.now() + timedelta(seconds=5))

    declare(new, "30 9 * * *")
    declare(new, "0 9 * * *", start_an_old_worker_last, name="deploy")
    declare(new, "1 9 * * *", lambda: seen.append(new.get("a").next_fire), name="look")
    seen = []
    new.run(until=t("13:00"))
    assert seen == [t("09:30")]
    assert records(new.runs("a")) == ["09:30 success"]


@pytest.mark.parametrize("transaction", [sqlalchemy.Engine.connect, Session])
def test_a_job_is_committed_or_rolled_back_with_the_callers_transaction(
    transaction, jobs, database
):
    jobs.task(nothing)
    engine = sqlalchemy.create_engine(database.url, poolclass=sqlalchemy.NullPool)
    for name, end in (("dropped", "rollback"), ("kept", "commit")):
        with transaction(engine) as connection:
            jobs.add(name, nothing, "@daily", connection=connection)
            getattr(connection, end)()
    assert [job.name for job in jobs.list()] == ["kept"]


def test_list_takes_its_prefix_literally(jobs):
    jobs.task(name="task")(lambda **_: None)
    for name in ("a%:1", "ab:1", "A%:2", "a%:'; --"):
        jobs.add(name, "task", "0 9 * * *", kwargs={"text": "\0\ud800"})
    assert [job.name for job in jobs.list("a%")] == ["a%:'; --", "a%:1"]
    job = jobs.get("ab:1")
    assert job[1:] == (cron_parse("0 9 * * *", tz="UTC"), {"text": "\0\ud800"}, False, t("09:00"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"kwargs": {"user": {1, 2}}}, "not JSON"),
        ({"kwargs": {"user": float("nan")}}, "not JSON"),
        ({"kwargs": {"user": {1: 2}}}, "the key 1 is not text"),
        ({"kwargs": {"user": "x" * 300_000}}, "the limit is"),
        ({"kwargs": {"usr": 1}}, "don't fit remind"),
        ({"kwargs": [1]}, "not a mapping"),
        ({"task": "remnd"}, "did you mean 'remind'"),
        ({"task": nothing}, "there is no task 'nothing'"),
        ({"schedule": "0 24 * * *"}, "out of range"),
        ({"schedule": "0 0 30 2 *"}, "no fire"),
        ({"name": ""}, "cannot store the name"),
        ({"retrys": 1}, "did you mean 'retries'"),
        ({"queue": "db"}, "no policy 'queue'"),
        ({"expires": "soon"}, "expires"),
        ({"connection": object()}, "cannot use a"),
    ],
)
def test_bad_input_is_refused_and_stores_nothing(arguments, cause):
    jobs = Jobs()
    jobs.task(name="remind")(lambda user: None)
    good = {"name": "a", "task": "remind", "schedule": "@daily", "kwargs": {"user": 1}}
    with pytest.raises(CronError, match=cause):
        jobs.add(**good | arguments)
    assert jobs.list() == []


def test_a_function_that_could_not_run_is_refused_when_it_is_registered():
    jobs = Jobs("postgresql+psycopg:///db?host=/nonexistent")  # registering does no I/O
    jobs.task(nothing)
    for register, cause in [
        (lambda: jobs.task(nothing), "two functions are named"),
        (lambda: jobs.schedule("@daily", name="b")(lambda user: None), "don't fit"),
        (lambda: jobs.task(name="c")(lambda: (yield)), "generator"),
        (lambda: jobs.schedule(nothing), "needs a schedule"),
    ]:
        with pytest.raises(CronError, match=cause):
            register()


@pytest.mark.parametrize(
    "damage", ["schedule = 'nonsense'", "kwargs = '7'", "policies = '['", "format_version = 2"]
)
def test_an_unreadable_row_holds_up_no_other(damage, jobs, database, caplog):
    jobs.task(nothing)
    for name in "ab":
        jobs.add(name, nothing, "0 * * * *")
    database.execute(f"UPDATE {{table}} SET {damage} WHERE name = 'a'")
    jobs.run(until=t("10:30"))
    assert [run.dag for run in jobs.runs()] == ["b", "b"]
    assert caplog.text.count("skipping the job 'a'") == 1


def test_a_clock_that_was_a_year_ahead_does_not_silence_a_job(new_jobs):
    for start, end in (
        ("08:59", "08:59:30"),
        ("2028-01-01T08:30", "2028-01-01T08:31"),
        ("09:30", "10:30"),
    ):
        jobs = new_jobs(clock=FakeClock(t(start)))
        declare(jobs)
        jobs.run(until=t(end))
    assert t("10:00") in [run.scheduled for run in jobs.runs(status="success")]


def test_records_are_pruned_after_thirty_days(jobs):
    declare(jobs, "0 9 * * *")
    jobs.run(until="2027-02-10")
    assert 30 <= len(jobs.runs()) <= 31


def test_jobs_can_be_explored_like_dags():
    jobs = Jobs(tz="Europe/Madrid")
    declare(jobs, cron_parse("30 2 * * *"), retries=1)
    jobs.add("b", "a", "*/45 * * * *")
    day = "2027-01-01", "2027-01-01T03:00"
    assert [(dag.name, f"{time:%H:%M%z}") for dag, time in timeline(jobs, *day)][-2] == (
        "a",
        "02:30+0100",
    )
    assert len([run for run in simulate(jobs, *day, failures={"a": 1.0}) if run.dag == "a"]) == 2
    assert "uneven-step" in [finding.code for finding in lint(jobs)]
    assert plot_load(jobs, *day)
