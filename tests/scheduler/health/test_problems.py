"""From facts to problems. It is noon in every row."""

from datetime import timedelta

import pytest

from cronfp import Run, cron_parse
from cronfp.core.records import next_attempt
from cronfp.core.times.instants import instant
from cronfp.scheduler.health.facts import (
    DagFacts,
    EmptyFolder,
    FolderFacts,
    SchedulerFacts,
    Undelivered,
    result_among,
)
from cronfp.scheduler.health.notes import Note
from cronfp.scheduler.health.problems import command_line, problems_of
from tests.support.model import MINUTE
from tests.support.scenes import t

NOON = instant(t("12:00"))
SECOND = timedelta(seconds=1)
NOTE = Note("why", NOON)


def run(status, since="11:00", reason="why", name="a"):
    started = None if status == "pending" else t(since)
    return Run(
        name, t(since), started, None, status, reason, "schedule", 1, t(since), f"{since}-{name}"
    )


def folder(*dags, **facts):
    return FolderFacts("/dags", dags=dags, source=["/dags"], **facts)


def dag(**facts):
    return folder(DagFacts("a", **facts))


def going(since, skipped=0, **facts):
    return DagFacts("a", open_runs=[run("running", since)], skipped_fires=skipped, **facts)


def waiting(skipped, **facts):
    return DagFacts(
        "b", open_runs=[run("pending", "11:55", name="b")], skipped_fires=skipped, **facts
    )


def scheduler(**facts):
    return folder(schedulers=[SchedulerFacts(7, **facts)])


CASES = {
    "a healthy folder": (dag(result=run("success")), []),
    "no scheduler": (folder(has_scheduler=False), ["no-scheduler"]),
    "a file that no scheduler takes": (folder(unattended=["/dags/a.yaml"]), ["no-scheduler"]),
    "a turn under a minute ago": (scheduler(silent_for=59 * SECOND), []),
    "no turn for a minute": (scheduler(silent_for=MINUTE), ["stalled"]),
    "a store that is busy for a moment": (
        scheduler(store_error="locked", store_failing_for=SECOND),
        [],
    ),
    "a store that keeps failing": (
        scheduler(store_error="full", store_failing_for=2 * SECOND),
        ["store"],
    ),
    "a store that failed long ago": (scheduler(store_failing_for=MINUTE), []),
    "two files that won't load": (
        folder(mistakes={"a.yaml": "why", "b.yaml": "why"}),
        ["invalid", "invalid"],
    ),
    "a rival scheduler": (folder(notes={"rival": NOTE}), ["rival"]),
    "work that waits in Dagu": (folder(notes={"stranded": NOTE}), ["stranded"]),
    "a rival that a scheduler saw before it stopped": (
        folder(notes={"rival": NOTE}, has_scheduler=False),
        ["no-scheduler"],
    ),
    "a run in Dagu that holds up fires": (
        dag(notes={"elsewhere": Note("x", NOON - MINUTE)}, skipped_fires=5),
        ["blocked"],
    ),
    "a run in Dagu that holds up few": (
        dag(notes={"elsewhere": Note("x", NOON - MINUTE)}, skipped_fires=4),
        [],
    ),
    "an unfit DAG": (dag(notes={"unfit": NOTE}), ["cannot-run"]),
    "a disabled DAG": (dag(notes={"retired": NOTE}), ["cannot-run"]),
    "a precondition that could not be run": (dag(missing_command="why"), ["cannot-run"]),
    "an unfit DAG with no schedule": (dag(notes={"unfit": NOTE}, is_scheduled=False), []),
    "an unfit DAG that is paused": (dag(notes={"unfit": NOTE}, is_off=True), []),
    "an unfit DAG whose runs fail for it": (
        dag(notes={"unfit": NOTE}, result=run("failed")),
        ["cannot-run", "failed"],
    ),
    "a failure": (dag(result=run("failed")), ["failed"]),
    "a partial success": (dag(result=run("partial")), ["failed"]),
    "an interrupted run": (dag(result=run("interrupted")), ["failed"]),
    "a run that a shutdown cut short": (
        dag(result=run("cancelled", reason="the scheduler was stopped")),
        ["failed"],
    ),
    "a run that somebody stopped": (
        dag(result=run("cancelled", reason="its stop schedule fired")),
        [],
    ),
    "a failure in a pause": (dag(result=run("failed"), is_off=True), []),
    "a failure of a DAG with no schedule": (
        dag(result=run("failed"), is_scheduled=False),
        ["failed"],
    ),
    "a failure of a DAG whose file has gone": (
        dag(result=run("failed"), notes={"absent": NOTE}),
        [],
    ),
    "a DAG that has lost its schedule": (dag(is_scheduled=False, notes={"unscheduled": NOTE}), []),
    "five fires and a minute": (folder(going("11:59", 5)), ["blocked"]),
    "five fires in under a minute": (folder(going("11:59:01", 5)), []),
    "four fires in under an hour": (folder(going("11:00:01", 4)), []),
    "one fire and an hour": (folder(going("11:00", 1)), ["blocked"]),
    "a long run that holds up nothing": (folder(going("01:00")), []),
    "fires that wait count as those that are skipped": (
        dag(open_runs=[run("running"), run("pending", "11:30")]),
        ["blocked"],
    ),
    "a backfill that waits is no fire": (
        dag(open_runs=[run("running"), run("pending")._replace(trigger="backfill")]),
        [],
    ),
    "a run that something will end": (folder(going("11:00", 9, is_bounded=True)), []),
    "a success that took half as long": (
        folder(going("11:00", 9, longest_success=30 * MINUTE)),
        [],
    ),
    "successes that took less": (
        folder(going("11:00", 9, longest_success=30 * MINUTE - SECOND)),
        ["blocked"],
    ),
    "several runs of one DAG": (dag(open_runs=[run("running")] * 2, skipped_fires=1), ["blocked"]),
    "another DAG's fires in its named queue": (
        folder(going("11:50", queue="db"), waiting(4, queue="db")),
        ["blocked"],
    ),
    "another DAG's fires in another queue": (
        folder(going("11:50", queue="db"), waiting(4, queue="web")),
        [],
    ),
    "another DAG's fires behind a full pool": (
        folder(going("11:50"), waiting(4), workers=1),
        ["blocked"],
    ),
    "another DAG's fires beside a free worker": (folder(going("11:50"), waiting(4), workers=2), []),
    "an emptied folder": (folder(empty_folder=EmptyFolder(NOON)), ["empty"]),
    "alerts that have waited for under five minutes": (
        folder(undelivered=Undelivered(1, NOON - 299 * SECOND, "")),
        [],
    ),
    "alerts that have waited for five": (
        folder(undelivered=Undelivered(1, NOON - 5 * MINUTE, "")),
        ["undelivered"],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_facts_give_their_problems(name):
    facts, codes = CASES[name]
    assert [problem.code for problem in problems_of(facts, NOON)] == codes


@pytest.mark.parametrize(
    ("name", "subject", "says", "command"),
    [
        ("no scheduler", "/dags", "no scheduler is running", "forget /dags"),
        ("a file that no scheduler takes", "/dags", "for /dags/a.yaml;", "forget /dags/a.yaml"),
        ("no turn for a minute", "/dags", "pid 7, has done nothing for 1m", "status"),
        ("a store that keeps failing", "/dags", "nothing is launched: full", "status"),
        ("two files that won't load", "a.yaml", "why", "check /dags"),
        ("an unfit DAG", "a", "why", "check /dags"),
        ("a precondition that could not be run", "a", "why", "logs a"),
        ("a failure", "a", "fire of 2027-01-01 11:00+00:00: why", "logs a --run 11:00-a"),
        (
            "one fire and an hour",
            "a",
            "running for 1h, and has blocked 1 fire",
            "logs a --run 11:00-a",
        ),
        ("alerts that have waited for five", "/dags", "1 alert could not be sent for 5m", "status"),
    ],
)
def test_a_problem_says_what_is_wrong_and_what_to_type(name, subject, says, command):
    problem = problems_of(CASES[name][0], NOON)[0]
    assert (problem.subject, problem.command) == (subject, command)
    assert says in problem.message


def test_a_dags_name_stays_one_word_in_a_command():
    [problem] = problems_of(
        folder(DagFacts("a; b", result=run("failed", name="a; b")._replace(id="1"))), NOON
    )
    assert command_line(problem.command, "--state x") == "cronfp logs 'a; b' --run 1 --state x"


def test_check_is_given_no_state_file():
    assert command_line("check /dags", "--state x") == "cronfp check /dags"


@pytest.mark.parametrize(
    ("schedules", "debounce"),
    [(["0 3 * * *"], 5 * MINUTE), (["0 3 * * *", "0 12 * * *"], 10 * SECOND), ([], 10 * SECOND)],
)
def test_an_empty_folder_may_be_a_deploy_until_it_has_cost_a_fire(schedules, debounce):
    empty_folder = EmptyFolder(NOON - MINUTE, [cron_parse(text, tz="UTC") for text in schedules])
    [problem] = problems_of(folder(empty_folder=empty_folder), NOON)
    assert problem.debounce == debounce


OLD = run("success", "09:00")
FAILED = run("failed", "10:00")
SECOND_TRY = next_attempt(FAILED)


@pytest.mark.parametrize(
    ("newest_first", "open_runs", "result"),
    [
        ([], [], None),
        ([FAILED, OLD], [run("running")], FAILED),
        ([FAILED, OLD], [SECOND_TRY], OLD),
        ([SECOND_TRY._replace(status="failed"), FAILED, OLD], [next_attempt(SECOND_TRY)], OLD),
        ([SECOND_TRY._replace(status="cancelled"), FAILED, OLD], [], FAILED),
        ([run("skipped"), FAILED], [], FAILED),
        ([run("cancelled"), FAILED], [], run("cancelled")),
    ],
)
def test_a_dags_result_is_its_latest_run_to_have_ended_for_good(newest_first, open_runs, result):
    assert result_among(newest_first, open_runs) == result
