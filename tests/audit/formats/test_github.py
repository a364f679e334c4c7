import pytest

from tests.support.repositories import found_in

WORKFLOW = "on:\n  schedule:\n  - cron: '{}'\njobs: {{}}\n"
CANCELS = "\n  cancel-in-progress: true"


@pytest.mark.parametrize(
    ("concurrency", "policy", "stops"),
    [
        ("deploy", "latest", False),
        ("group: deploy" + CANCELS, "skip", True),
        ("group: deploy\n  queue: max", "all", False),
        ("group: a-${{ github.run_id }}" + CANCELS, "allow", False),
        ("group: ${{ github.head_ref || github.run_id }}" + CANCELS, "allow", False),
        ("group: ${{ github.ref || github.run_id }}" + CANCELS, "skip", True),
    ],
)
def test_a_concurrency_group_decides_how_runs_overlap(tmp_path, concurrency, policy, stops):
    text = WORKFLOW.format("0 9 * * *") + f"concurrency:\n  {concurrency}\n"
    [dag], _ = found_in(tmp_path, {"a.yml": text})
    assert (dag.overlap_policy, dag.stop_schedule is not None) == (policy, stops)


@pytest.mark.parametrize(
    ("cron", "errors"), [("{{ cookiecutter.when }}", []), ("${{ vars.WHEN }}", ["a.yml:3"])]
)
def test_only_another_tool_may_fill_in_a_schedule(tmp_path, cron, errors):
    assert found_in(tmp_path, {"a.yml": WORKFLOW.format(cron)}) == ([], errors)


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("on:\n  schedule:\n  - cron: '0 9 * * *'\n    timeZone: Asia/Tokyo\njobs: {}\n", 4),
        ("on:\n  schedules:\n  - cron: '0 9 * * *'\njobs: {}\n", 2),
        (WORKFLOW.format("0 9 * * *") + "concurrency:\n  group: a\n  queue: max" + CANCELS, 7),
        (WORKFLOW.format("0 9 * * *") + "concurrency:\n  group: a\n  cancel_in_progress: true", 7),
    ],
)
def test_a_key_that_github_refuses_is_an_error(tmp_path, text, line):
    assert found_in(tmp_path, {"a.yml": text}) == ([], [f"a.yml:{line}"])
