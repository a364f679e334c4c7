"""A run as Dagu records it, and the status and the reason that we give it."""

from datetime import timedelta

import pytest

from cronfp.workflows.formats.dagu.status import error_in, read_history_entry, read_status
from tests.support.scenes import t

NOW = t("09:00")
DAY = timedelta(days=1)
FAILED_STEP = {
    "step": {"name": "b"},
    "status": 2,
    "error": "exit status 3\nrecent stderr (tail):\ns3cret\n",
}
UNMET = {"condition": "./ready", "error": "condition was not met: exit status 1"}
OTHER = {"condition": "true", "error": "other condition was not met"}


def read(**record):
    return read_status(
        {"dagRunId": "r", "createdAt": int(NOW.timestamp() * 1000), **record}, NOW, DAY
    )


@pytest.mark.parametrize(
    ("record", "status", "reason"),
    [
        ({"status": 4}, "success", None),
        ({"status": 2, "nodes": [FAILED_STEP]}, "failed", "step 'b' failed: exit code 3"),
        ({"status": 6, "nodes": [FAILED_STEP]}, "partial", "step 'b' failed: exit code 3"),
        (
            {
                "status": 2,
                "nodes": [FAILED_STEP | {"status": 3, "error": "context deadline exceeded"}],
            },
            "failed",
            "it timed out",
        ),
        ({"status": 2, "error": "process terminated"}, "failed", "process terminated"),
        ({"status": 3}, "cancelled", "it was stopped in Dagu"),
        ({"status": 3, "nodes": [FAILED_STEP]}, "cancelled", "it was stopped in Dagu"),
        ({"status": 8}, "cancelled", "it was rejected in Dagu"),
        (
            {"status": 3, "preconditions": [OTHER, UNMET]},
            "skipped",
            "the precondition './ready' is not met",
        ),
        (
            {
                "status": 3,
                "preconditions": [UNMET | {"error": "condition was not met: exit status 127"}],
            },
            "skipped",
            "the precondition './ready' could not be run: exit code 127",
        ),
        (
            {"status": 3, "onInit": FAILED_STEP | {"step": {"name": "onInit"}}},
            "failed",
            "step 'onInit' failed: exit code 3",
        ),
    ],
)
def test_a_run_that_has_ended_has_one_of_our_statuses(record, status, reason):
    run = read(**record)
    assert (run.stage, run.outcome.status, run.outcome.reason) == ("ended", status, reason)


@pytest.mark.parametrize(
    ("record", "stage"),
    [
        ({"status": 1}, "running"),
        ({"status": 5}, "queued"),
        ({"status": 7}, "waiting for a person"),
        ({"status": 2, "autoRetryLimit": 2, "autoRetryCount": 1}, "due for a retry"),
        ({"status": 2, "autoRetryLimit": 2, "autoRetryCount": 2}, "ended"),
        ({"status": 6, "autoRetryLimit": 2}, "ended"),
        (
            {"status": 2, "autoRetryLimit": 2, "createdAt": int((NOW - DAY).timestamp() * 1000)},
            "ended",
        ),
    ],
)
def test_a_run_has_not_ended_while_dagu_has_more_to_do(record, stage):
    assert read(**record).stage == stage


def test_dagus_history_names_a_status_in_words():
    assert (
        read_history_entry({"dagRunId": "r", "status": "partially_succeeded"}, NOW).outcome.status
        == "partial"
    )


@pytest.mark.parametrize(
    ("stderr", "error_text"),
    [
        ("time=now level=INFO\n", None),
        (
            "Error: it failed: exit status 1\nrecent stderr (tail):\ns3cret\n",
            "it failed: exit status 1",
        ),
        ("Error: Validation failed for a\n- one\n  and more\n- two\x1b\n", "one and more two\\x1b"),
    ],
)
def test_a_complaint_is_one_inert_line_with_no_output_of_a_step(stderr, error_text):
    assert error_in(stderr) == error_text
