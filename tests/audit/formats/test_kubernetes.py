import pytest

from tests.support.repositories import JOB, found_in

HOURLY = JOB.format("a", "'@hourly'")


@pytest.mark.parametrize(
    "line",
    [
        "timeZone: europe/madrid",
        "timeZone: utc",
        'timeZone: "+02:00"',
        'timeZone: ""',
        "timeZone: Local",
        "timezone: Europe/Madrid",
        "time_zone: Europe/Madrid",
        "startingDeadlineSeconds: 5m",
        "concurrencyPolicy: forbid",
    ],
)
def test_what_the_api_server_refuses_is_an_error(tmp_path, line):
    assert found_in(tmp_path, {"a.yaml": f"{HOURLY}  {line}\n"}) == ([], ["a.yaml:6"])


@pytest.mark.parametrize(("length", "errors"), [(52, []), (53, ["a.yaml:3"])])
def test_a_name_has_a_limit(tmp_path, length, errors):
    assert found_in(tmp_path, {"a.yaml": JOB.format("a" * length, "'@daily'")})[1] == errors


@pytest.mark.parametrize(
    ("lines", "zone"),
    [
        ("timeZone: UTC", "UTC"),
        ("timeZone: Etc/GMT-2", "Etc/GMT-2"),
        ("timeZone:", "Asia/Tokyo"),
        ("{{ if .tz }}timeZone: {{ .tz }}{{ end }}", "Asia/Tokyo"),
        ("{{ if .tz }}timeZone: Asia/Baku{{ end }}", "Asia/Baku"),
        ("{% if a %}\n  timeZone: Asia/Baku\n  {% endif %}", "Asia/Baku"),
        ("suspend: {{ .off }}\n  {{- toYaml .more | nindent 2 }}", "Asia/Tokyo"),
    ],
)
def test_what_it_accepts_is_listed(tmp_path, lines, zone):
    [dag], errors = found_in(tmp_path, {"a.yaml.j2": f"{HOURLY}  {lines}\n"})
    assert (str(dag.schedule.tz), errors) == (zone, [])


@pytest.mark.parametrize(
    "schedule",
    [
        "{{ .Values.schedule | quote }}",
        "${SCHEDULE}",
        "<%= when %>",
        "#@ data.values.when",
        '"0 {{ if .a }}1{{ else }}2{{ end }} * * *"',
    ],
)
def test_a_schedule_that_is_filled_in_is_neither_listed_nor_an_error(tmp_path, schedule):
    assert found_in(tmp_path, {"a.yaml": JOB.format("a", schedule)}) == ([], [])


def test_both_branches_of_a_template_are_listed(tmp_path):
    text = f"{HOURLY}  {{{{ else }}}}\n  schedule: '@daily'\n"
    dags, errors = found_in(tmp_path, {"a.yaml": text})
    assert ([dag.line for dag in dags], errors) == ([5, 7], [])


@pytest.mark.parametrize(("deadline", "policy"), [(60, "skip"), (3600, "latest")])
def test_a_forbidden_run_starts_late_if_its_deadline_is_long(tmp_path, deadline, policy):
    text = f"{HOURLY}  concurrencyPolicy: Forbid\n  startingDeadlineSeconds: {deadline}\n"
    [dag], _ = found_in(tmp_path, {"a.yaml": text})
    assert dag.overlap_policy == policy


def test_an_api_version_that_is_no_longer_served_is_an_error(tmp_path):
    text = HOURLY.replace("batch/v1", "batch/v1beta1")
    assert found_in(tmp_path, {"a.yaml": text}) == ([], ["a.yaml:1"])


@pytest.mark.parametrize("name", ["Backup", "db_backup", "backup-", "a..b"])
def test_a_name_must_be_a_dns_name(tmp_path, name):
    assert found_in(tmp_path, {"a.yaml": JOB.format(name, "'@daily'")}) == ([], ["a.yaml:3"])


@pytest.mark.parametrize("name", ["db.backup-2", "'{{ .Release.Name }}-backup'"])
def test_a_name_may_have_dots_or_a_template(tmp_path, name):
    assert found_in(tmp_path, {"a.yaml": JOB.format(name, "'@daily'")})[1] == []
