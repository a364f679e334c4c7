"""An audit validates a crontab as cron does. The results are those of cronie 1.7's `crontab -T`."""

from datetime import UTC

import pytest

from cronfp import cron_next, cron_parse, lint, load_crontab
from tests.support.repositories import found_in

ONLY_CRONFP_READS = [
    "0 9 L * *",
    "0 9 15W * *",
    "0 9 * * mon#1",
    "0 9 * * 5L",
    "0 9 ? * 1",
    "H 9 * * *",
    "5/15 * * * *",
    "0 9 * * monday",
    "@DAILY",
    "5~1 * * * *",
    "@daily -x",
]


@pytest.mark.parametrize("times", ONLY_CRONFP_READS)
def test_what_cron_refuses_is_an_error_there_and_still_loads_here(tmp_path, times):
    assert found_in(tmp_path, {"crontab": f"{times} job\n"}) == ([], ["crontab:1"])
    assert len(load_crontab(tmp_path / "crontab")) == 1


@pytest.mark.parametrize(
    "line",
    [
        "0 9 * jan-mar MON-fri job",
        "0~30 ~ * * 7 job",
        "5-59/15 * * * thu job",
        "-0 9 * * * job",
        "# name: not/a/name\n@daily job",
        "@daily docker ps --format '{{.Names}}'",
        "{% if backups %}\n@daily {{ program }}\n{% endif %}",
        "{% if a %}0 9 * * * job{% endif %}",
    ],
)
def test_what_it_accepts_is_listed_with_no_finding(tmp_path, line):
    dags, errors = found_in(tmp_path, {"crontab": f"{line}\n"})
    assert (len(dags), errors, lint(dags)) == (1, [], [])


@pytest.mark.parametrize(
    ("end", "errors"), [("", ["crontab:1"]), ("\nA=1", ["crontab:2"]), ("\n", []), ("\n# end", [])]
)
def test_the_last_line_needs_its_newline(tmp_path, end, errors):
    assert found_in(tmp_path, {"crontab": f"@daily job{end}"})[1] == errors


@pytest.mark.parametrize(
    ("times", "fires_as", "mend"),
    [
        ("0 22-2 * * *", None, "22-23,0-2"),
        ("0 22-2/2 * * *", None, "22,0,2"),
        ("0 9 * * fri-mon", None, "5-6,0-1"),
        ("0 22-2,5 * * *", "0 5 * * *", "22-23,0-2"),
        ("0 9 1 * fri-mon", "0 9 1 * *", "5-6,0-1"),
    ],
)
def test_a_backward_range_matches_nothing(tmp_path, times, fires_as, mend):
    [dag], errors = found_in(tmp_path, {"crontab": f"{times} job\n"})
    assert errors == []
    assert dag.schedule == (fires_as and cron_parse(fires_as, tz="Asia/Tokyo", dialect="vixie"))
    assert [finding.suggestion for finding in dag.details.findings] == [f"Write {mend}."]


@pytest.mark.parametrize("days", ["fri-sun", "sat-sun", "5-0", "mon,5-0"])
def test_a_range_that_ends_on_sunday_as_0_is_an_error(tmp_path, days):
    assert found_in(tmp_path, {"crontab": f"0 9 * * {days} job\n"}) == ([], ["crontab:1"])


def test_a_range_may_end_on_sunday_as_7(tmp_path):
    [dag], _ = found_in(tmp_path, {"crontab": "0 9 * * 5-7 job\n"})
    assert (dag.schedule.dow, dag.details.findings) == ((0, 5, 6), ())


@pytest.mark.parametrize(("zone", "hour_in_utc"), [("JST-9", 0), ("<-03>3", 12), (":UTC", 9)])
def test_the_zone_may_be_in_posix_form(tmp_path, zone, hour_in_utc):
    [dag], _ = found_in(tmp_path, {"crontab": f"CRON_TZ={zone}\n0 9 * * * job\n"})
    assert cron_next(dag.schedule, "2027-01-01T00:00Z").astimezone(UTC).hour == hour_in_utc


def test_a_zone_with_rules_of_its_own_is_no_error(tmp_path):
    text = "CRON_TZ=CET-1CEST,M3.5.0,M10.5.0/3\n0 9 * * * job\n"
    assert found_in(tmp_path, {"crontab": text})[1] == []


def test_check_says_that_a_backward_range_would_now_start(tmp_path, cli):
    (tmp_path / "crontab").write_text("0 22-2 * * * job\n")
    _, out, _ = cli("check", "--crontab", tmp_path / "crontab")
    assert "backward-range" in out


@pytest.mark.parametrize(
    ("name", "text", "count"),
    [
        ("files/sync-mirrors", "MAILTO=ops\n# nightly\n30 4 * * * root sync\n", 1),
        ("jobs.j2", "{{ ansible_managed | comment }}\n{{ m }} 4 * * * a\n@daily b\n", 1),
        ("jobs.j2", "30 4 * * * {{ user }} {{ home }}/sync\n", 1),
        ("jobs.txt", "#!/bin/sh\n30 4 * * * sync\n", 1),
        ("tidy.cron", "#!/bin/sh\nfind /tmp -delete\n", 0),
        ("cron.d/tidy", "#!/bin/sh\nfind /tmp -delete\n", 0),
        ("Dockerfile.cron", "FROM debian\nRUN apt-get install cron\n", 0),
        ("README.md", "# Jobs\n\n30 4 * * * sync\n\nThat line runs it each night.\n", 0),
        ("numbers.txt", "1 2 3 4 5 apples\n", 0),
        ("expressions.txt", "0 0 12 * * ?\n0 15 10 * * ?\n", 0),
    ],
)
def test_a_crontab_is_known_by_its_lines(tmp_path, name, text, count):
    dags, errors = found_in(tmp_path, {name: text})
    assert (len(dags), errors) == (count, [])


def test_a_typo_in_a_crontab_of_any_name_is_an_error(tmp_path):
    assert found_in(tmp_path, {"jobs": "@daily a\n30 4 * * b\n"})[1] == ["jobs:2"]
