import os
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cronfp import CronError, at, cron_parse, load_dags

CLEAN = "description: café\nschedule: 0 9 * * *\nsteps:\n  - run: echo hi\n"
NINE = cron_parse("0 9 * * *", tz="UTC")


def load(folder, content, name="job.yaml"):
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return load_dags(folder, tz="UTC")[0]


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "  # note\n"),
        f"---\n# nothing\n---\n{CLEAN}---\nname: sub\nschedule: '@hourly'\n...\n",
        "description: &nine 0 9 * * *\nschedule: [*nine]\nsteps:\n  - <<: {run: echo hi}\n",
        "schedule: {start: {kind: cron, expression: 0 9 * * *}}\nsteps: [echo hi]",
    ],
)
def test_as_saved_equals_clean(tmp_path, content):
    clean = load(tmp_path, CLEAN, "job.YML")
    assert load(tmp_path, content, "job.YML") == clean
    assert (clean.name, clean.schedule, clean.workflow.steps[0].commands) == (
        "job",
        NINE,
        ("echo hi",),
    )


@pytest.mark.parametrize(
    "value", ["", '""', "[]", "{}", "null", "[{expression: 0 9 * * *, profile: prod}]"]
)
def test_an_empty_schedule_is_none(tmp_path, value):
    assert load(tmp_path, f"schedule: {value}").schedule is None


def test_every_schedule_key_is_read(tmp_path):
    text = """
        name: 09
        schedule:
          start: [0 9 * * *, {at: 2027-03-01T09:00:00+01:00}]
          stop: CRON_TZ=Asia/Tokyo 0 18 * * *
          restart: [H 12 * * *]
        skipIfSuccessful: yes
        catchup_window: 2d12h
        overlap_policy: LATEST
        restartWaitSec: 5
        hist_retention_days: 7
        container: anything
    """
    dag = load(tmp_path, text)
    assert (dag.name, dag.schedule) == ("09", NINE | at("2027-03-01T08:00Z"))
    assert dag.stop_schedule == cron_parse("0 18 * * *", tz="Asia/Tokyo")
    assert dag.restart_schedule == cron_parse("H 12 * * *", tz="UTC", key="09")
    assert (dag.skip_if_successful, dag.overlap_policy, dag.hist_retention_days) == (
        True,
        "latest",
        7,
    )
    assert (dag.catchup_window, dag.restart_wait) == (timedelta(hours=60), timedelta(seconds=5))
    assert "container" in dag.unsupported


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    ("content", "line", "says"),
    [
        ("name: a\nschedule: */5 * * * *\n", 2, "'*/5 * * * *'"),
        ("schedule: * * * * *  # often\n", 1, "'* * * * *'"),
        ("schedule:\n  - @daily\n", 2, "'@daily'"),
        ("steps:\n\t- echo\n", 2, "spaces, not tabs"),
        ("schedule: 0 9 * * *\nname: a\nschedule: 0 8 * * *\n", 3, "duplicate key 'schedule'"),
        ("overlap_policy: all\noverlapPolicy: skip\n", 2, "repeats"),
        ("name: a\nshedule: 0 9 * * *\n", 2, "did you mean 'schedule'"),
        ("SCHEDULE: 0 9 * * *\n", 1, "did you mean 'schedule'"),
        ("# nothing\n", 1, "empty"),
        ("name: a\ndescription: café\n".encode("latin-1"), 2, "save it as UTF-8"),
        ("name: a\n".encode("utf-16"), 1, "UTF-8"),
        ("name: a\nschedule: 0 24 * * *\n", 2, "midnight is 0"),
        ("schedule:\n  - 0 9 * * *\n  - 0 8 * * *\n  - 0 24 * * *\n", 4, "midnight is 0"),
        ("schedule:\n  start: 0 9 * * *\n  stop: 0 24 * * *\n", 3, "midnight is 0"),
        ("schedule: {at: 2027-03-01T09:00:00Z}\n", 1, "in a list"),
        ("schedule: [{at: 2027-03-01T09:00:00}]\n", 1, "offset"),
        ("schedule:\n  stop:\n", 2, "no schedule"),
        ("name: a\ncatchup_window: 0s\n", 2, "catchup_window"),
        ("name: a\noverlap_policy: queue\n", 2, "skip, all, latest or allow"),
        ("skip_if_successful: maybe\n", 1, "true or false"),
        ("name: ..\n", 1, "can't be a name"),
        ("schedule:0 9 * * *\n", 1, "space after each colon"),
        ("schedule:\xa00 9 * * *\n", 1, "non-breaking"),
        ("schedule:\n\xa0\xa0start: 0 9 * * *\n", 2, "non-breaking"),
        ("```yaml\nname: a\n```\n", 1, "Markdown"),
        (BOMB, 15, "100,000 nodes"),
        ("a: " + "[" * 400_000, 1, "limit of 50"),
        ("#" * 1_100_000, None, "1 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_a_bad_file_is_named_and_the_others_continue(tmp_path, content, line, says):
    (tmp_path / "good.yaml").write_text(CLEAN)
    with pytest.raises(CronError):
        load(tmp_path, content)
    errors = []
    assert [dag.name for dag in load_dags(tmp_path, on_error=errors.append)] == ["good"]
    assert [(error.path.name, error.line) for error in errors] == [("job.yaml", line)]
    assert says in str(errors[0])
    assert len(errors[0].summary) < 400


def test_only_visible_yaml_files_and_links_to_them_are_loaded(tmp_path, caplog):
    assert load_dags(tmp_path) == []
    assert "no DAG files" in caplog.text
    (tmp_path / "sub.yaml").mkdir()
    for name in ("a.yaml", ".b.yaml", "c.yaml~", "#d.yaml", "e.yaml.bak", "sub.yaml/f.yaml"):
        (tmp_path / name).write_text(CLEAN)
    (tmp_path / "link.yml").symlink_to(tmp_path / "sub.yaml/f.yaml")
    os.mkfifo(tmp_path / "pipe.yaml")
    assert [dag.name for dag in load_dags(tmp_path)] == ["a", "link"]
    (tmp_path / "a.yml").write_text(CLEAN)
    with pytest.raises(CronError, match=r"(?s)2 files.*a\.yaml: .*a\.yml: "):
        load_dags(tmp_path)
    with pytest.raises(CronError, match="no such folder"):
        load_dags(tmp_path / "missing")


@pytest.mark.parametrize(
    ("variable", "config", "data"),
    [
        ("DAGU_HOME", "x", "x"),
        (None, ".dagu", ".dagu"),
        (None, ".config/dagu", ".local/share/dagu"),
    ],
)
def test_dagus_settings_apply_to_its_own_folder_only(monkeypatch, tmp_path, variable, config, data):
    config = Path.home() / config
    data = Path.home() / data
    if variable:
        monkeypatch.setenv(variable, str(config))
    files = {
        config / "config.yaml": "tz: Asia/Tokyo\ndag_discovery: {recursive: true}",
        config / "base.yaml": "catchup_window: 6h\nenv: {A: base}\nmax_active_steps: 10",
        config / "dags/workspaces/w/base.yaml": "env: {A: workspace}",
        config / "dags/team/my job.yaml": CLEAN + "env: {A: own}\nlabels: [workspace=w]",
        data / "suspend/my-job.suspend": "",
        tmp_path / "my job.yaml": CLEAN,
    }
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    [own] = load_dags(config / "dags")
    [other] = load_dags(tmp_path)
    assert (str(own.schedule.tz), own.suspended, own.catchup_window) == ("Asia/Tokyo", True, None)
    assert own.workflow.host_env == (("TZ", "Asia/Tokyo"),)
    assert own.workflow.env == (("A", "base"), ("A", "workspace"), ("A", "own"))
    assert (other.suspended, other.workflow.env, other.workflow.max_active_steps) == (False, (), 0)
    assert load_dags(config / "dags", tz="UTC")[0].schedule == NINE


KEYS = st.sampled_from(
    [
        "name",
        "schedule",
        "start",
        "stop",
        "at",
        "expression",
        "catchup_window",
        "steps",
        "depends",
        "command",
        "run",
        "script",
        "shell",
        "with",
        "env",
        "params",
        "default",
        "continue_on",
        "retry_policy",
        "limit",
        "interval_sec",
        "backoff",
        "preconditions",
        "expected",
        "handler_on",
        "exit",
        "type",
        "dotenv",
        "timeout_sec",
        "output",
        "hist_retention_days",
        "restart_wait_sec",
        "labels",
        "<<",
    ]
)
SCALARS = st.sampled_from(
    ["~", "''", "1", "-1", "nan", "1e99", "true", "0 9 * * *", '"\'"', "re:(", "*x", "&x a"]
)
NODES = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]")
        | st.dictionaries(KEYS, inner, max_size=4).map(
            lambda d: "{" + ", ".join(f"{k}: {v}" for k, v in d.items()) + "}"
        )
    ),
    max_leaves=8,
)
DOCUMENTS = st.tuples(KEYS, NODES).flatmap(
    lambda pair: st.sampled_from(
        ["{}: {}".format(*pair), "steps: [{{run: x, {}: {}}}]".format(*pair)]
    )
)


@given(
    content=DOCUMENTS.map(str.encode)
    | st.binary()
    | st.text(":-[]{}&*!|>'\"#%@` \t\n\x85a?").map(str.encode)
)
def test_any_file_gives_a_dag_or_a_cron_error(tmp_path, content):
    try:
        dag = load(tmp_path, content)
    except CronError as error:
        assert error.path.name == "job.yaml"
    else:
        assert (dag.workflow is None) == bool(dag.unsupported or dag.invalid)
