import json
import os
from datetime import timedelta
from pathlib import Path

import pytest
import yaml

from cronfp import (
    CronError,
    busiest,
    dst_report,
    find_schedules,
    lint,
    load_dags,
    next_fire,
    simulate,
)
from tests.support.repositories import JOB, found_in

REPOSITORY = Path(__file__).parents[2] / "notebooks" / "repository"


def test_each_gets_its_own_systems_rules():
    dags = {dag.name: dag for dag in find_schedules(REPOSITORY, tz="Asia/Tokyo")}
    told = {
        name: (dag.schedule.dialect, str(dag.schedule.tz), dag.overlap_policy, dag.line)
        for name, dag in dags.items()
    }
    assert len(told) == 7
    assert told.items() > {
        ("nightly", ("github", "UTC", "allow", 4)),
        ("invoices", ("dagu", "Europe/Madrid", "skip", 1)),
        ("2: vacuum-db", ("vixie", "Europe/Madrid", "allow", 2)),
        ("reindex", ("kubernetes", "Europe/Madrid", "latest", 5)),
        ("sync", ("kubernetes", "Asia/Tokyo", "allow", 13)),
        ("backup", ("systemd", "Europe/Madrid", "latest", 2)),
    }
    assert {(finding.dag, finding.code) for finding in lint(dags.values())} > {
        ("sync", "uneven-step"),
        ("reindex", "dst-doubled"),
    }
    as_dagu_would = [
        (each.dag, each.effect) for each in dst_report([dags["invoices"]], 2027, dst="both")
    ]
    assert as_dagu_would == [("invoices", "dropped"), ("invoices", "doubled")]


def test_links_and_pipes_in_a_tree_hide_no_schedule(tmp_path):
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "self.yaml").symlink_to("self.yaml")
    (tmp_path / "wanted.timer").symlink_to("two.timer")
    os.mkfifo(tmp_path / "pipe.yaml")
    listed = json.dumps(
        {
            "apiVersion": "v1",
            "kind": "List",
            "items": [yaml.safe_load(JOB.format("listed", "'@daily'"))],
        }
    )
    dags, errors = found_in(
        tmp_path,
        {
            "big.yaml": "kind: ConfigMap\ndata: |\n"
            + "  padding\n" * 200_000
            + "---\n- a list\n---\n"
            + JOB.format("twin", "'@daily'"),
            "crlf.yml": "\ufeff"
            + (JOB.format("twin", "'@every 5m'") + "  suspend: true\n").replace("\n", "\r\n"),
            "list.yaml": listed,
            "chart/literal.yaml": "{{- if .Values.on }}\n"
            + JOB.format("{{ .Release.Name }}", "'@daily'")
            + "{{- end }}",
            "two.timer": (
                "[Timer]\nOnCalendar=hourly\nOnCalendar=\n; "
                "note\nOnCalendar=Mon \\\n 9:00\nOnCalendar=Tue"
            ),
            "two.timer.d/override.conf": "[Timer]\nOnCalendar=Wed",
            "relative.timer": "[Timer]\nOnBootSec=5min",
            ".github/workflows/quoted.yaml": (
                "'on':\n  schedule: [{cron: '0 9 * * *', timezone: Asia/Baku}]\njobs: {}"
            ),
            ".github/workflows/push.yaml": "on: [push, schedule]\njobs: {cron: {}}",
            ".github/dependabot.yml": "updates:\n- schedule: {interval: weekly}",
            "training.yaml": "schedule: linear\nsteps: 1000",
            "chart/service.yaml": "kind: Service\nmetadata: {{ schedule",
            "patch.yaml": "patches:\n- target: {kind: CronJob}\n  patch: schedule",
            "node_modules/x/crontab": "@daily x",
            ".git/a.cron": "@daily x",
            "cron.d/README": "Put jobs here.",
        },
    )
    assert errors == []
    assert [(dag.name, dag.line) for dag in dags] == [
        ("quoted", 2),
        ("twin (big.yaml)", 200_010),
        ("literal", 6),
        ("twin (crlf.yml)", 5),
        ("listed", 1),
        ("two", 5),
    ]
    assert dags[3].suspended
    assert [fire.day for fire in next_fire(dags[5].schedule, "2027-01-03")[:3]] == [4, 5, 6]


def test_what_cannot_be_read_is_reported_with_its_line(tmp_path):
    dags, errors = found_in(
        tmp_path,
        {
            "a.yaml": JOB.format("fine", "'@daily'") + "---\n" + JOB.format("bad", "0 0 * * 7"),
            "c.yaml": JOB.format("unquoted", "*/5 * * * *"),
            "d.timer": "[Timer]\nOnCalendar=*:*/5",
            "e.cron": "@daily fine\n61 * * * * bad",
            "f.yaml": "shedule: 0 0 * * *\nsteps: [echo]",
            "g.yaml": JOB.format("miscased", "'@daily'").replace("CronJob", "Cronjob"),
            "g/workflows/a.yml": "on:\n  schedule:\n  - cron: '@daily'",
        },
    )
    assert len(dags) == 2
    assert errors == [
        "a.yaml:11",
        "c.yaml:5",
        "d.timer:2",
        "e.cron:2",
        "f.yaml:1",
        "g.yaml:2",
        "g/workflows/a.yml:3",
    ]


@pytest.mark.parametrize(
    ("file", "says"), [("k8s/jobs.yaml", "Kubernetes"), (".github/workflows/nightly.yml", "GitHub")]
)
def test_load_dags_refuses_other_systems_files(file, says):
    with pytest.raises(CronError, match=f"{says}.*find_schedules"):
        load_dags(REPOSITORY / file)


def test_a_crontabs_runs_overlap(tmp_path):
    [dag], _ = found_in(tmp_path, {"crontab": "*/5 * * * * slow\n"})
    day = ("2027-01-01", "2027-01-02")
    durations = {dag.name: timedelta(minutes=22)}
    assert simulate([dag], *day, durations=durations).summary[0].success == 288
    assert busiest([dag], *day, durations=durations)[0].count == 5


def test_replace_ends_the_old_run(tmp_path):
    [dag], _ = found_in(
        tmp_path, {"a.yaml": JOB.format("a", "'@hourly'") + "  concurrencyPolicy: Replace"}
    )
    runs = simulate([dag], "2027-01-01", "2027-01-01T02:30", durations={"a": "90m"})
    assert [run.status for run in runs] == ["cancelled", "cancelled", "success"]


def test_audit_lists_schedules_and_peaks_and_exits_by_strictness(cli):
    code, out, err = cli("audit", REPOSITORY)
    assert code == 0
    assert "jobs.yaml:13: sync" in out
    assert "Busiest" in out
    assert "7 schedules" in err
    code, out, _ = cli("audit", REPOSITORY, "--strict", "--json")
    assert code == 1
    assert [line["kind"] for line in map(json.loads, out.splitlines())] == ["schedule"] * 7 + [
        "peak"
    ] * 3
    code, out, err = cli(
        "convert", "02:30 Europe/Madrid", "--from", "systemd", "--to", "kubernetes"
    )
    assert (code, out) == (0, "30 2 * * *\n")
    assert "Europe/Madrid beside it" in err
    assert "twice" in err
