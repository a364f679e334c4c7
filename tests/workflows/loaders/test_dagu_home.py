"""Each way in which Dagu is told the settings that we depend on."""

import os
from zoneinfo import ZoneInfo

import pytest

from cronfp import CronError, Due, load_dags, now, run_dag
from cronfp.workflows.loaders.dagu import DagFolder
from cronfp.workflows.loaders.dagu_home import dagu_home as find_home
from tests.support.dagu import write_records
from tests.support.processes import cronfp, lines


@pytest.mark.parametrize("file", ["config.yaml", "admin.yaml"])
@pytest.mark.parametrize("form", ["{key}: /x", "paths: {{{key}: /x}}"])
@pytest.mark.parametrize(
    ("key", "place"),
    [
        ("dags_dir", "dags"),
        ("suspend_flags_dir", "suspend"),
        ("base_config", "base"),
        ("data_dir", "data"),
    ],
)
def test_dagus_places_are_read_from_its_settings(dagu_home, file, form, key, place):
    (dagu_home / file).write_text(form.format(key=key))
    assert str(getattr(find_home(), place)) == "/x"


def test_dagus_variables_win_over_its_files(dagu_home, monkeypatch):
    (dagu_home / "config.yaml").write_text("data_dir: /x\nenv_passthrough: A\ndefault_shell: zsh")
    for name, value in {
        "DATA_DIR": "/y",
        "DAG_DISCOVERY_RECURSIVE": "true",
        "ENV_PASSTHROUGH": "B, C",
    }.items():
        monkeypatch.setenv(f"DAGU_{name}", value)
    home = find_home()
    assert (str(home.data), home.recursive, home.passthrough, home.shell) == (
        "/y",
        True,
        ("B", "C"),
        "zsh",
    )


def test_dagus_queues_are_read_from_its_settings(dagu_home):
    (dagu_home / "config.yaml").write_text("queues: {config: [{name: db, max_concurrency: 2}]}")
    (dagu_home / "dags" / "a.yaml").write_text("queue: db\nsteps: [echo]")
    assert (find_home().queues, load_dags(dagu_home / "dags")[0].queue) == ({"db": 2}, "db")


def test_dagus_zone_makes_the_hosts_zone_unnecessary(dagu_home):
    (path := dagu_home / "dags" / "a.yaml").write_text("steps: [echo in $TZ]")
    assert (
        "in Asia/Shanghai"
        in cronfp(
            "start", path, env=os.environ | {"TZ": "CST-8", "DAGU_TZ": "Asia/Shanghai"}
        ).stdout
    )


def test_steps_get_the_zone_of_a_zoneinfo(tmp_path):
    (tmp_path / "a.yaml").write_text("working_dir: .\nsteps: [echo $TZ > o]")
    run_dag(Due(load_dags(tmp_path, tz=ZoneInfo("Asia/Tokyo"))[0], now()))
    assert lines(tmp_path / "o") == ["Asia/Tokyo"]


@pytest.fixture
def unknown_home(tmp_path):
    """A home that no variable names. It suspends its one DAG, and has a zone."""
    root = tmp_path / "dagu"
    (root / "dags").mkdir(parents=True)
    (root / "dags" / "a.yaml").write_text("schedule: 0 9 * * *")
    (root / "config.yaml").write_text("tz: Asia/Tokyo")
    return root


def zone_of_the_dag(folder, **options):
    [dag] = load_dags(folder, **options)
    return str(dag.schedule.tz)


@pytest.mark.parametrize("trace", ["suspend", "data/dag-runs", "data/scheduler"])
def test_a_folder_named_dags_is_in_the_home_that_dagu_has_left_traces_in(unknown_home, trace):
    (unknown_home / trace).mkdir(parents=True)
    assert zone_of_the_dag(unknown_home / "dags") == "Asia/Tokyo"


def test_so_is_a_link_to_it(unknown_home, tmp_path):
    (unknown_home / "suspend").mkdir()
    (tmp_path / "current").symlink_to(unknown_home / "dags")
    assert zone_of_the_dag(tmp_path / "current") == "Asia/Tokyo"


def test_a_project_that_has_dags_and_data_of_its_own_is_no_home(unknown_home):
    (unknown_home / "data" / "sales").mkdir(parents=True)
    assert zone_of_the_dag(unknown_home / "dags") != "Asia/Tokyo"


def test_a_home_that_is_named_is_that_of_any_folder(unknown_home, tmp_path):
    folder = (unknown_home / "dags").rename(tmp_path / "jobs")
    assert zone_of_the_dag(folder, dagu_home=unknown_home) == "Asia/Tokyo"


def test_a_named_home_gives_the_commands_their_folder(unknown_home, cli):
    status, out, _ = cli("check", "--dagu-home", unknown_home)
    assert (status, out.splitlines()[0]) == (0, "a: At 09:00 every day (Asia/Tokyo)")


def test_a_named_home_must_be_there(tmp_path, cli):
    status, _, err = cli("check", tmp_path, "--dagu-home", tmp_path / "typo")
    assert status == 1
    assert "no such folder" in err


ROUTES = {"enabled": True, "routes": [{"enabled": True}]}
OPS = "_workspace." + b"ops".hex()


@pytest.mark.parametrize(
    ("records", "reason"),
    [
        (
            {"dag-settings/a": {"settings": {"Profile": "prod"}}},
            "it has the profile 'prod' in Dagu",
        ),
        ({"dag-settings/b": {"settings": {"Profile": "prod"}}}, None),
        ({"profiles/prod": {"profile": {"Entries": [{}]}}}, None),
        (
            {"profiles/_global": {"profile": {"Entries": [{}]}}},
            "it inherits variables from a profile in Dagu",
        ),
        ({"profiles/_global": {"profile": {"Entries": None}}}, None),
        (
            {f"profiles/{OPS}": {"profile": {"Entries": [{}]}}},
            "it inherits variables from a profile in Dagu",
        ),
        (
            {f"profiles/{OPS}": {"profile": {"defaultProfile": "eu"}}},
            "it has the profile 'eu' in Dagu",
        ),
        (
            {"notifications/dags/1": {"dagName": "a", "enabled": True}},
            "it has notifications in Dagu",
        ),
        ({"notifications/dags/1": {"dagName": "a"}, "notifications/routes/global": ROUTES}, None),
        ({"notifications/routes/global": ROUTES}, "it has notifications in Dagu"),
        (
            {"notifications/routes/workspaces/1": ROUTES | {"workspace": "ops"}},
            "it has notifications in Dagu",
        ),
        ({"notifications/routes/workspaces/1": ROUTES | {"workspace": "dev"}}, None),
    ],
)
def test_what_a_dag_has_in_dagus_data_makes_it_unsupported(dagu_home, records, reason):
    (dagu_home / "dags" / "a.yaml").write_text("labels: [workspace=ops]\nsteps: [echo]")
    write_records(dagu_home, records)
    assert load_dags(dagu_home / "dags")[0].unsupported == reason


def test_a_profile_that_is_given_later_applies_and_brings_its_schedule(dagu_home):
    (dagu_home / "dags" / "a.yaml").write_text(
        "schedule: [{expression: 0 9 * * *, profile: prod}]\nsteps: [echo]"
    )
    folder = DagFolder(dagu_home / "dags")
    folder.refresh()
    quick_signature = folder.quick_signature()
    assert folder.contents().dags[0].schedule is None

    write_records(dagu_home, {"dag-settings/a": {"settings": {"Profile": "prod"}}})
    assert folder.quick_signature() != quick_signature
    assert folder.refresh()
    assert folder.contents().dags[0].schedule is not None


@pytest.mark.parametrize("text", ["{", "[]"])
def test_a_record_of_dagus_that_cannot_be_read_is_an_error(dagu_home, text):
    (dagu_home / "data" / "dag-settings").mkdir(parents=True)
    (dagu_home / "data" / "dag-settings" / "a.json").write_text(text)
    with pytest.raises(CronError, match="Dagu"):
        load_dags(dagu_home / "dags")


@pytest.mark.parametrize(
    ("config", "text", "is_for_a_worker"),
    [
        ("", "worker_selector: {gpu: 'yes'}", True),
        ("default_execution_mode: distributed", "", True),
        ("default_execution_mode: distributed", "worker_selector: local", False),
    ],
)
def test_a_dag_that_dagu_would_send_to_a_worker_does_not_run_here(
    dagu_home, config, text, is_for_a_worker
):
    (dagu_home / "config.yaml").write_text(config)
    (dagu_home / "dags" / "a.yaml").write_text(f"{text}\ntimeout_sec: 60\nsteps: [echo]")
    [dag] = load_dags(dagu_home / "dags")
    assert dag.unsupported
    assert dag.is_bounded != is_for_a_worker
    assert dag.details.delegation.is_for_a_worker == is_for_a_worker


POLICY = {"enabled": True, "policies": [{"enabled": True}]}


@pytest.mark.parametrize(
    ("records", "is_delegated"),
    [
        ({"global": POLICY}, True),
        ({"dags/1": POLICY | {"dagName": "a"}}, True),
        ({"dags/1": POLICY | {"dagName": "b"}}, False),
        ({"workspaces/1": POLICY | {"workspace": "dev"}}, False),
        ({"global": POLICY, "dags/1": {"dagName": "a", "inheritParent": True}}, True),
        ({"global": POLICY, "dags/1": {"dagName": "a", "enabled": False}}, False),
    ],
)
def test_a_dag_with_an_incident_policy_is_delegated(records, is_delegated, dagu_home):
    write_records(dagu_home, {f"incidents/policies/{name}": each for name, each in records.items()})
    (dagu_home / "dags" / "a.yaml").write_text("steps: ['true']")
    [dag] = load_dags(dagu_home / "dags")
    assert dag.unsupported == ("it has an incident policy in Dagu" if is_delegated else None)
