import json
import re
from pathlib import Path

import pytest

from cronfp.cli.groups import COMMANDS

SAMPLES = str(Path(__file__).parents[2] / "notebooks" / "dags")


def test_next_describes_an_expression_and_lists_its_fires(cli):
    args = "next", "30 2 * * *", "--after", "2027-03-27T12:00", "--tz", "europe/madrid", "-n", 2
    description, finding, *fires = cli(*args)[1].splitlines()
    assert (description, finding.split()[0]) == ("At 02:30 every day (Europe/Madrid)", "dst-moved:")
    assert fires == ["Sun 2027-03-28 03:00+02:00", "Mon 2027-03-29 02:30+02:00"]
    assert json.loads(cli(*args, "--json")[1].splitlines()[0]) == {
        "time": "2027-03-28T03:00:00+02:00"
    }


def test_check_gives_each_dags_findings_notes_and_verdict(cli, tmp_path):
    (tmp_path / "a.yaml").write_text("schedule: '* 9 * * *'\nmail_on: {}\nsteps: [a, b]")
    (tmp_path / "b.yaml").write_text("schedule: [{expression: '@daily', profile: p}]\nssh: {}")
    code, out, _ = cli("check", tmp_path, "--json")
    a, b = map(json.loads, out.splitlines())
    assert (code, a["runnable"], a["findings"][0]["code"], b["runnable"], b["next"]) == (
        1,
        True,
        "every-minute",
        False,
        None,
    )
    (tmp_path / "c.yaml").write_text("shedule: x")
    code, out, err = cli("check", tmp_path)
    assert code == 1
    assert "c.yaml:1: shedule" in err
    assert [
        word for word in ("mail_on", "type: graph", "inactive", "ssh", "--exec") if word not in out
    ] == []


def test_simulate_tallies_a_crontab_through_an_outage(cli, tmp_path):
    (tmp_path / "tab").write_text("0 * * * * job\n")
    window = (
        "--from",
        "2027-01-01",
        "--to",
        "2027-01-02",
        "--outage",
        "2027-01-01T01:45/2027-01-01T06:00",
    )
    out = cli("simulate", "--crontab", tmp_path / "tab", *window, "--duration", "90m")[1]
    assert out.splitlines()[2].split() == ["1:", "job", "19", "0", "0", "4", "1", "0s", "0s", "0s"]
    assert (
        json.loads(cli("simulate", SAMPLES, *window, "--json", "--tz", "UTC")[1].splitlines()[0])[
            "dag"
        ]
        == "heartbeat"
    )


@pytest.mark.parametrize(
    ("args", "says"),
    [
        (["next", "0", "9", "a.txt", "b.txt", "1"], "quote it"),
        (["next", "0 24 * * *"], "^^"),
        (["next", "@daily", "--after", "soon"], "2027-03-28"),
        (["next", "@daily", "--dialect", "quartz"], "vixie"),
        (["check"], "no such folder"),
        (["check", "~"], "no DAG files"),
        (["check", "--crontab"], "needs a file"),
        (["run", "/no/such/folder"], "no such folder"),
        (["run", SAMPLES, "--exec", "dagu start {file}"], "{path}"),
        (["run", SAMPLES, "--exec", "no-such-program {path}"], "no program"),
        (["run", SAMPLES, "--state", SAMPLES], "state file"),
        (["start", SAMPLES], "one DAG file"),
        (["history"], "no state file"),
        (["simulate", SAMPLES, "--from", "2027-01-02", "--to", "2027-01-01"], "ends before"),
        (
            [
                "simulate",
                SAMPLES,
                "--from",
                "2027-01-01",
                "--to",
                "2027-01-02",
                "--duration",
                "bakup=1h",
            ],
            "'backup'",
        ),
    ],
)
def test_a_mistake_gets_a_message(cli, args, says):
    code, out, err = cli(*args)
    assert (code, out) == (1, "")
    assert says in err


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_an_example(cli, command):
    assert f"Example: cronfp {command}" in cli(command, "--help")[1]


def test_version_prints_the_version(cli):
    assert re.fullmatch(r"cronfp \d+\.\d+\.\d+\n", cli("--version")[1])


def test_next_takes_a_calendars_rule(cli):
    rule = "FREQ=WEEKLY;INTERVAL=2;BYDAY=TU,TH"
    _, out, _ = cli(
        "next", rule, "--since", "2027-01-04T09:00", "--after", "2027-01-08", "--tz", "UTC"
    )
    assert out.splitlines()[1] == "Tue 2027-01-19 09:00+00:00"


def test_convert_writes_the_same_instants_in_another_zone(cli):
    zones = "--tz", "Asia/Tokyo", "--to-tz", "UTC"
    _, out, _ = cli("convert", "15 6 * * mon", "--to", "github", *zones)
    assert out == "15 21 * * SUN\n"


def test_english_is_shown_as_it_was_understood_and_as_cron(cli):
    result = cli("next", "weekdays at 9:30", "--tz", "UTC", "--after", "2027-01-01", "-n", "1")
    assert result[1].splitlines() == [
        "At 09:30, Monday through Friday (UTC)",
        "  As cron: 30 9 * * MON-FRI",
        "Fri 2027-01-01 09:30+00:00",
    ]


def test_next_lists_the_events_of_a_calendar_file(cli):
    freezes = Path(SAMPLES).with_name("freezes.ics")
    result = cli("next", freezes, "--tz", "Europe/Madrid", "--after", "2027-03-01", "-n", "2")
    assert result[1].splitlines()[1:] == [
        "Mon 2027-03-22 00:00+01:00",
        "Tue 2027-03-30 00:00+02:00",
    ]
