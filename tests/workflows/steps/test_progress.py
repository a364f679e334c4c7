"""Which steps go next, and how a run ends."""

from datetime import datetime

import pytest

from cronfp.workflows.steps.progress import (
    Outcome,
    StepResult,
    after_failure,
    ancestors,
    combined,
    ending_of,
    next_steps,
    outputs,
    retry_wait,
)
from cronfp.workflows.steps.workflow import ContinueOn, Retry, Step, Workflow

SUCCEEDED = StepResult("a", "success")
FAILED = StepResult("b", "failed", 3, "exit code 3", attempts=1)
TOLERATED = StepResult("c", "failed", 4, "exit code 4", tolerated=True)
SKIPPED = StepResult("d", "skipped")
DIAMOND = (
    Step("top"),
    Step("left", depends=(0,)),
    Step("right", depends=(0,)),
    Step("end", depends=(1, 2)),
)


@pytest.mark.parametrize(
    ("results", "running", "most", "ready"),
    [
        ({}, (), 0, [0]),
        ({}, (0,), 0, []),
        ({0: SUCCEEDED}, (), 0, [1, 2]),
        ({0: TOLERATED}, (), 0, [1, 2]),
        ({0: SUCCEEDED}, (), 1, [1]),
        ({0: SUCCEEDED}, (1,), 1, []),
        ({0: SUCCEEDED}, (1,), 2, [2]),
        ({0: SUCCEEDED, 1: SUCCEEDED}, (2,), 0, []),
        ({0: SUCCEEDED, 1: SUCCEEDED, 2: SUCCEEDED}, (), 0, [3]),
    ],
)
def test_a_step_goes_once_its_dependencies_and_the_limit_allow(results, running, most, ready):
    assert next_steps(Workflow(DIAMOND, max_active_steps=most), results, running) == (ready, {})


@pytest.mark.parametrize(
    ("left", "right", "goes_on_if_skipped", "want"),
    [
        (FAILED, SUCCEEDED, True, StepResult("end", "aborted", None, "it depends on 'b'")),
        (SKIPPED, FAILED, False, StepResult("end", "aborted", None, "it depends on 'd'")),
        (SUCCEEDED, SKIPPED, False, StepResult("end", "skipped", None, "it depends on 'd'")),
        (
            SUCCEEDED,
            SKIPPED,
            True,
            StepResult("end", "skipped", None, "it depends on 'd'", tolerated=True),
        ),
    ],
)
def test_a_step_never_starts_after_one_that_failed_or_was_skipped(
    left, right, goes_on_if_skipped, want
):
    last = DIAMOND[3]._replace(continue_on=ContinueOn(skipped=goes_on_if_skipped))
    workflow = Workflow((*DIAMOND[:3], last))
    assert next_steps(workflow, {0: SUCCEEDED, 1: left, 2: right}, ()) == ([], {3: want})


def test_ancestors_come_nearest_first_and_once_each():
    assert ancestors(DIAMOND, 3) == [1, 2, 0]


def test_of_two_outputs_with_one_name_the_later_wins():
    steps = [Step("s", output=name) for name in ("A", "A", "EMPTY", "FAILED", None)]
    results = dict(
        enumerate(SUCCEEDED._replace(output=value) for value in ("1", "2", "", None, "x"))
    )
    assert outputs(steps, results, range(5)) == {"A": "2", "EMPTY": ""}


@pytest.mark.parametrize(
    ("retry", "attempts", "wait"),
    [
        (Retry(), 1, None),
        (Retry(2, 5), 2, 5),
        (Retry(2, 5, exit_codes=(1,)), 1, 5),
        (Retry(2, 5, exit_codes=(2,)), 1, None),
        (Retry(2, 5, max_interval=1), 1, 5),
        (Retry(9, 5, backoff=3), 3, 45),
        (Retry(9999, 5.0, backoff=2.0, max_interval=60), 9999, 60),
    ],
)
def test_the_wait_before_a_steps_next_try(retry, attempts, wait):
    assert retry_wait(retry, attempts, exit_code=1) == wait


@pytest.mark.parametrize(
    ("rule", "want"),
    [
        (ContinueOn(), FAILED),
        (ContinueOn(exit_codes=(4,), output=("no such",), mark_success=True), FAILED),
        (ContinueOn(failure=True), FAILED._replace(tolerated=True)),
        (ContinueOn(exit_codes=(3,)), FAILED._replace(tolerated=True)),
        (ContinueOn(output=("warning",)), FAILED._replace(tolerated=True)),
        (ContinueOn(failure=True, mark_success=True), FAILED._replace(status="success")),
    ],
)
def test_continue_on_has_its_say(rule, want):
    assert (
        after_failure(
            Step("b", continue_on=rule), FAILED, output_matches=rule.output == ("warning",)
        )
        == want
    )


@pytest.mark.parametrize(
    ("retry", "result"), [(Retry(), FAILED._replace(timed_out=True)), (Retry(limit=1), FAILED)]
)
def test_mark_success_forgives_neither_a_timeout_nor_retries_that_were_cut_short(retry, result):
    step = Step("b", continue_on=ContinueOn(failure=True, mark_success=True), retry=retry)
    assert after_failure(step, result, False) == result._replace(tolerated=True)


@pytest.mark.parametrize(
    ("results", "ending"),
    [
        ([SUCCEEDED, SKIPPED], ("success", None)),
        ([SUCCEEDED, TOLERATED], ("partial", "step 'c' failed: exit code 4")),
        ([SKIPPED, TOLERATED], ("failed", "step 'c' failed: exit code 4")),
        (
            [SUCCEEDED, TOLERATED._replace(name="a"), FAILED],
            ("failed", "step 'b' failed: exit code 3"),
        ),
    ],
)
def test_how_a_run_ends(results, ending):
    assert ending_of(results) == ending


def test_several_runs_of_steps_end_as_the_worst_and_when_the_last_does():
    first = Outcome("failed", "why", (FAILED,), datetime(2027, 1, 1))
    last = Outcome("success", None, (SUCCEEDED,), datetime(2027, 1, 2))
    assert combined([first, last]) == Outcome("failed", "why", (FAILED, SUCCEEDED), last.finished)
