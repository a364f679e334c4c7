"""Real users' files, which are kept outside this repository. `CRONFP_CORPUS` names their folder."""

import json
import os
import re
from collections import Counter
from contextlib import suppress
from datetime import UTC, timedelta
from pathlib import Path

import pytest

from cronfp import (
    CronError,
    FakeClock,
    between,
    dag_ticker,
    find_schedules,
    load_calendar,
    load_crontab,
    load_dags,
    next_fire,
    parse_schedule,
    timeline,
)
from tests.support.dialects import wrong_cases
from tests.support.model import iso, utc
from tests.support.scenes import start_file

CORPUS = Path(os.environ.get("CRONFP_CORPUS", "")).absolute()
pytestmark = pytest.mark.skipif(
    "CRONFP_CORPUS" not in os.environ, reason="CRONFP_CORPUS is not set"
)


def test_the_dags_fire_when_dagu_fires_them():
    want = json.loads((CORPUS / "next-fires.json").read_text())
    dags = load_dags(CORPUS / "dags", tz=want["tz"])
    got = {
        dag.path.stem: iso(next_fire(dag.schedule, want["after"])[:3]) if dag.schedule else []
        for dag in dags
    }
    assert got == want["fires"]
    assert len(got) == 109


def test_a_week_of_ticks_is_the_timeline():
    dags = load_dags(CORPUS / "dags", tz="Europe/Madrid")
    start = utc("2027-03-24")
    end = start + timedelta(weeks=1)
    first, second = (list(dag_ticker(dags, FakeClock(start), until=end)) for _ in range(2))
    assert first == second == [due for due in timeline(dags, start, end) if due.time > start]


def test_each_dag_succeeds_or_is_refused_by_key(store):
    dags = load_dags(CORPUS / "dags")
    assert [dag.invalid for dag in dags if dag.invalid] == []
    runs = [
        start_file(dag.path, store, params=tuple((name, "x") for name in _required(dag)))
        for dag in dags
    ]
    assert sum(run.status == "success" for run in runs) >= 91
    for dag, run in zip(dags, runs, strict=True):
        if run.status != "success":
            assert re.search(r"unsupported key (\w+)", run.reason)[1] + ":" in dag.path.read_text()
            assert store.log_files(run) == []


def _required(dag):
    return dag.workflow.required if dag.workflow else ()


def test_each_crontab_has_the_jobs_that_its_name_says():
    files = sorted((CORPUS / "crontabs").iterdir())
    counts = [
        f"{len(load_crontab(file, system=file.name.startswith('system')))}jobs" for file in files
    ]
    assert counts == [file.name.split("-")[1] for file in files]
    assert len(files) == 46


@pytest.mark.parametrize("name", ["aws", "quartz", "spring", "systemd"])
def test_other_systems_real_expressions_give_their_fires(name):
    assert wrong_cases(CORPUS / "dialects" / f"{name}.jsonl") == []


def test_libicals_rules_give_their_fires():
    cases = list(map(json.loads, (CORPUS / "rrule.jsonl").read_text().splitlines()))
    for case in cases:
        fires = next_fire(case["text"], "1800-01-01")
        assert iso(fires[: len(case["first"])]) == case["first"], case["text"]
        assert fires.count() == case["count"], case["text"]
    assert len(cases) == 90


def test_real_phrases_are_read_and_none_is_misread():
    rows = map(json.loads, (CORPUS / "english.jsonl").read_text().splitlines())
    exact = [row for row in rows if row["verdict"] == "exact"]
    read = 0
    for row in exact:
        with suppress(CronError):
            fires = next_fire(parse_schedule(row["phrase"]), "2027-01-01T00:00Z")[:400]
            assert list(fires) == list(next_fire(row["expr"], "2027-01-01T00:00Z")[:400]), row
            read += 1
    assert read >= 0.9 * len(exact) > 150


def test_real_calendars_give_their_starts():
    cases = list(map(json.loads, (CORPUS / "calendars" / "starts.jsonl").read_text().splitlines()))
    for case in cases:
        events = load_calendar(CORPUS / "calendars" / case["file"], tz="Europe/Madrid")
        fires = [fire.astimezone(UTC) for fire in between(events, case["start"], case["end"])]
        assert (iso(fires[: len(case["first"])]), len(fires)) == (case["first"], case["count"]), (
            case
        )
    assert len(cases) == 68


def test_wrong_comments_are_reported_and_true_ones_are_not(tmp_path):
    rows = list(map(json.loads, (CORPUS / "english.jsonl").read_text().splitlines()))
    for number, row in enumerate(rows):
        (tmp_path / f"{number}.yaml").write_text(
            f"# {row['comment']}\nschedule: '{row['expr']}'\nsteps: [a]"
        )
    reported = Counter(
        rows[int(dag.name)]["verdict"]
        for dag in find_schedules(tmp_path, tz="UTC")
        if any(finding.code == "comment-mismatch" for finding in dag.details.findings)
    )
    assert list(reported) == ["wrong"]
    assert reported["wrong"] >= 0.6 * sum(row["verdict"] == "wrong" for row in rows)
