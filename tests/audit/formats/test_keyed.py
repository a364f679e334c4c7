"""The one rule for systems that have no reader."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cronfp import lint
from tests.support.repositories import found_in


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("values.yaml", "backup:\n  schedule: 0 4 * * * # nightly\n", 2),
        ("values.yaml", "jobs:\n- {name: a, cronSchedule: 0 4 * * *, b: c}\n", 2),
        ("values.yaml", "a:\n  schedule: &nightly '0 4 * * *'\n", 2),
        ("values.yaml", "a:\n  schedule: >-\n    0 4 * * *\n", 3),
        ("argo.yaml", "kind: CronWorkflow\nspec:\n  schedules:\n  # one\n  - 0 4 * * *\n", 5),
        ("dag.py", 'DAG(\n    "etl",\n    schedule_interval="0 4 * * *",\n)\n', 3),
        ("dag.py", 'SCHEDULE: str | None = "0 4 * * *"\n', 1),
        ("vercel.json", '{"crons":[{"path":"/a","schedule":"0 4 * * *"}]}', 1),
        ("wrangler.toml", '[triggers]\ncrons = [\n  "0 4 * * *",\n]\n', 3),
        ("compose.yml", 'environment:\n  - "BACKUP_CRON=0 4 * * *"\n', 2),
        (".env", "\ufeffA=1\r\nCRON_SCHEDULE=0  4 * * *\r\n", 2),
        ("deploy", "#!/bin/sh\ngcloud scheduler jobs create a --schedule '0 4 * * *'\n", 2),
        ("jobs.rb", "add(:cron => '0 4 * * *')\n", 1),
        ("task.yml", "- k8s:\n    kind: CronJob\n    spec: {schedule: 0 4 * * *}\n", 3),
    ],
)
def test_a_literal_under_such_a_key_is_listed_with_its_line(tmp_path, name, text, line):
    [dag], errors = found_in(tmp_path, {name: text})
    assert (str(dag.schedule), dag.line, errors) == ("0 4 * * *", line, [])


def test_each_item_of_a_list_is_listed_and_aws_runs_in_utc(tmp_path):
    text = 'schedules = ["cron(0 9 ? * MON#1 *)", "rate(5 minutes)", "@daily"]'
    dags, _ = found_in(tmp_path, {"main.tf": text})
    assert [str(dag.schedule.tz) for dag in dags] == ["UTC", "UTC", "Asia/Tokyo"]
    assert len({dag.name for dag in dags}) == 3


@pytest.mark.parametrize(
    "text",
    [
        '# schedule: "0 4 * * *"',
        'x = 1  // cron: "0 4 * * *"',
        '; sync_cron = "0 4 * * *"',
        'The schedule "0 4 * * *" is nightly.',
        'when = "0 4 * * *"',
        "cron_timeout = 2 * 3 * 4",
        "lr_schedule: 1 2 3 4 5",
        "schedule: 3 times a day please",
        'if schedule == "0 4 * * *":',
        'schedule = f"{minute} 4 * * *"',
        'schedule = "cron(${var.when})"',
        'cron = "0 0 4 * * ?"',
    ],
)
def test_what_only_looks_like_one_is_not(tmp_path, text):
    assert found_in(tmp_path, {"a.txt": text}) == ([], [])


@pytest.mark.parametrize("text", ["61 * * * *", "cron(0 9 * * *)", "rate(5 weeks)"])
def test_one_that_cannot_be_read_is_a_finding_and_no_error(tmp_path, text):
    dags, errors = found_in(tmp_path, {"main.tf": f'schedule = "{text}"'})
    assert errors == []
    assert [finding.code for finding in lint(dags)] == ["invalid"]


def test_a_bundle_has_both_its_cron_jobs_and_other_kinds(tmp_path):
    cron_job = "apiVersion: batch/v1\nkind: CronJob\nspec: {schedule: 0 1 * * *}\n"
    dags, _ = found_in(tmp_path, {"a.yaml": f"{cron_job}---\nspec: {{schedule: 0 2 * * *}}\n"})
    assert [(dag.name, dag.line) for dag in dags] == [("a", 3), ("5: schedule", 5)]


PIECES = ["schedule", "cron", "(", ")", ":", "=", " ", "\n", '"', "[", "- ", "0", "*", "{{", "}}"]


@given(text=st.lists(st.sampled_from([*PIECES, "0 4 * * *"])).map("".join))
def test_no_text_is_an_error(tmp_path, text):
    assert found_in(tmp_path, {"a.py": f"import a\n{text}"})[1] == []


@pytest.mark.parametrize(
    ("value", "hours"), [("daily", [(0,)]), ("Mon 02:30", [(2,)]), ("23:00 #{node[:zone]}", [])]
)
def test_a_chef_recipe_has_systemds_calendar_events(tmp_path, value, hours):
    recipe = f'systemd_timer "dump" do\n  on_calendar "{value}"\nend\n'
    dags, errors = found_in(tmp_path, {"default.rb": recipe})
    assert ([dag.schedule.hour for dag in dags], errors) == (hours, [])
