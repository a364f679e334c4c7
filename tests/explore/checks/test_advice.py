"""Advice is in the words of the place where it has to be written."""

import re
from datetime import timedelta

import pytest

from cronfp import DagDefinition, cron_parse, gaps, lint, load_dags, parse_schedule


def advice_in_a_file(text, dialect):
    dag = DagDefinition("job", parse_schedule(text, dialect=dialect), "some/file")
    [finding] = lint([dag])
    return finding.suggestion


@pytest.mark.parametrize(
    ("text", "dialect", "mend"),
    [
        ("30 9 1-7 * 1", "github", "first Monday, write '30 9 1-7 * *', and let the job check"),
        ("30 9 1-7 * 1", "vixie", "first Monday, write '30 9 1-7 * *', and let the job check"),
        ("30 9 8-14 * 2", "kubernetes", "second Tuesday, write '30 9 8-14 * *', and let"),
        ("30 9 15-21 * 5", "dagu", "third Friday, write '30 9 * * fri#3'"),
        ("0 0 13 * 5", "dagu", "days that are both, write '0 0 13 * *'"),
        ("*/45 * * * *", "kubernetes", "write '@every 45m'"),
        ("cron(0/45 * * * ? *)", "aws", "write 'rate(45 minutes)'"),
        ("*/45 * * * *", "vixie", "let the job decide"),
        ("0 9 * * mon/2", "github", "let the job decide"),
        ("0 0 9 ? * MON#5", "quartz", "write MONL"),
    ],
)
def test_a_file_gets_advice_that_its_dialect_reads(text, dialect, mend):
    advice = advice_in_a_file(text, dialect)
    assert mend in advice
    for advised in re.findall("write '(.*?)'", advice):
        assert lint(parse_schedule(advised, dialect=dialect)) == []


def test_advice_for_a_dag_file_can_be_pasted_into_it(tmp_path):
    (tmp_path / "a.yaml").write_text("schedule: 0 9 * * mon/2")
    [finding] = lint(load_dags(tmp_path, tz="UTC"))
    pasted = re.search(r"use (.*)\.$", finding.suggestion)[1]
    (tmp_path / "a.yaml").write_text(f"schedule: {pasted}")
    [dag] = load_dags(tmp_path, tz="UTC")
    assert gaps(dag.schedule, "2027-01-01", "2027-06-01").usual == timedelta(weeks=2)


def test_a_program_is_advised_in_python_and_the_command_line_is_not(cli):
    assert "interval('45m')" in lint(cron_parse("*/45 * * * *"))[0].suggestion
    assert "write '@every 45m'" in cli("next", "*/45 * * * *")[1]
