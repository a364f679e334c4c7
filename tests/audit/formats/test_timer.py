from datetime import timedelta

import pytest

from cronfp import cron_parse, find_schedules
from tests.support.repositories import found_in

DAILY = "[Timer]\nOnCalendar=daily\n"


def instead(event):
    return f"[Timer]\nOnCalendar=\nOnCalendar={event}\n"


def hours_in(folder, files):
    dags, errors = found_in(folder, files)
    assert errors == []
    return {dag.name: dag.schedule.hour[0] for dag in dags}


@pytest.mark.parametrize("folder", ["db-dump.timer.d", "db-.timer.d", "timer.d"])
def test_a_drop_in_applies(tmp_path, folder):
    files = {"db-dump.timer": DAILY, f"{folder}/a.conf": instead("3:00")}
    assert hours_in(tmp_path, files) == {"db-dump": 3}
    [dag] = find_schedules(tmp_path / folder / "a.conf")
    assert dag.name == "db-dump"


def test_drop_ins_apply_by_name_and_the_nearer_of_one_name_wins(tmp_path):
    files = {
        "db-dump.timer": DAILY,
        "db-dump.timer.d/10.conf": instead("1:00"),
        "db-dump.timer.d/20.conf": instead("2:00"),
        "db-.timer.d/20.conf": instead("3:00"),
    }
    assert hours_in(tmp_path, files) == {"db-dump": 2}


def test_an_instance_has_its_template_and_its_own_drop_ins(tmp_path):
    files = {
        "bk@.timer": "[Timer]\nOnCalendar=%i\n",
        "bk@db.timer.d/a.conf": instead("3:00"),
        "bk@4:00.timer.d/a.conf": "[Timer]\nPersistent=true\n",
    }
    assert hours_in(tmp_path, files) == {"bk@db": 3, "bk@4:00": 4}


def test_an_override_needs_no_unit_and_a_unit_no_suffix(tmp_path):
    files = {"logrotate.timer.d/a.conf": instead("3:00"), "sync.timer.j2": DAILY}
    assert hours_in(tmp_path, files) == {"logrotate": 3, "sync": 0}


@pytest.mark.parametrize("line", ["OnCalender=weekly", "RandomizedDelaySec=soon"])
def test_a_mistake_is_an_error(tmp_path, line):
    assert found_in(tmp_path, {"a.timer": f"{DAILY}{line}\n"})[1] == ["a.timer:3"]


@pytest.mark.parametrize(
    "line", ["OnCalendar={{ when }}", "OnCalendar=*:*:0/2.5", "SomeLaterKey=1", "X-Mine=1"]
)
def test_what_may_be_valid_is_none(tmp_path, line):
    assert hours_in(tmp_path, {"a.timer": f"{DAILY}{line}\n"}) == {"a": 0}


@pytest.mark.parametrize(("span", "minutes"), [("1h 30min", 90), ("600", 10), ("0.5hours", 30)])
def test_a_random_delay_is_a_jitter(tmp_path, span, minutes):
    [dag], _ = found_in(tmp_path, {"a.timer": f"{DAILY}RandomizedDelaySec={span}\n"})
    daily = cron_parse("daily", tz="Asia/Tokyo", dialect="systemd")
    assert dag.schedule == daily.jitter(timedelta(minutes=minutes), key="a")


@pytest.mark.parametrize(("line", "policy"), [("", "latest"), ("DeferReactivation=yes", "skip")])
def test_a_fire_during_a_run_starts_when_that_ends(tmp_path, line, policy):
    [dag], _ = found_in(tmp_path, {"a.timer": f"{DAILY}{line}\n"})
    assert dag.overlap_policy == policy


@pytest.mark.parametrize(
    "line", ["Persistent=true # catch up", "AccuracySec=1 minit", "Unit=backup", "OnBootSec=soon"]
)
def test_a_value_that_systemd_ignores_is_a_finding(tmp_path, line):
    [dag], errors = found_in(tmp_path, {"a.timer": f"{DAILY}{line}\n"})
    assert ([finding.code for finding in dag.details.findings], errors) == (["ignored-value"], [])


@pytest.mark.parametrize(
    "line", ["RandomizedDelaySec=.5h", "AccuracySec=1us", "Persistent=Yes", "Unit=a@b.service"]
)
def test_a_value_that_systemd_reads_is_no_finding(tmp_path, line):
    [dag], errors = found_in(tmp_path, {"a.timer": f"{DAILY}{line}\n"})
    assert (dag.details.findings, errors) == ((), [])
