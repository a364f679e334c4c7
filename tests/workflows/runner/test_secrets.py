"""Secrets are masked in logs and reasons, and missing configuration stops a run."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cronfp import FakeClock, Store
from cronfp.core.secrets import is_secret_name, redact_command
from cronfp.workflows.steps.masking import MaskedStream
from tests.support.scenes import start_file

DAG = """
working_dir: .
dotenv: job.env
env:
  - DATABASE: postgres://me:p%40ssword@db/shop
  - COPY: ${HOST_PASSWORD}
steps:
  - run: echo $API_TOKEN $COPY $DATABASE p@ssword $PLAIN; echo https://you:other@host >&2
  - run: printf %s "$API_TOKEN" | head -c 4; sleep 0.1; printf %s "$API_TOKEN" | tail -c +5
  - run: printf '%s\\n' "$SIGNING_KEY"
    env: {SIGNING_KEY: "first-line\\nsecond-line"}
  - {run: echo $API_TOKEN, output: KEPT}
  - {run: echo $KEPT, stdout: data.txt}
  - run: echo $API_TOKEN >&2; exit 1
"""


def test_no_secret_reaches_a_log_or_a_record(tmp_path, monkeypatch):
    monkeypatch.setenv("HOST_PASSWORD", "from-the-host")
    (tmp_path / "job.env").write_text("API_TOKEN=tok-123456\nPLAIN=visible")
    (tmp_path / "job.yaml").write_text(DAG)
    store = Store(":memory:")
    run = start_file(tmp_path / "job.yaml", store)
    logs = [file.read_text() for file in store.log_files(run)]
    assert sorted(logs) == sorted(
        [
            "*** *** postgres://me:***@db/shop *** visible\n",
            "https://you:***@host\n",
            "***",
            "***\n***\n",
            "***\n",
            "***\n",
        ]
    )
    assert "  | ***" in (store._file.logs / run.id / "run.log").read_text()
    assert (tmp_path / "data.txt").read_text() == "tok-123456\n"


def test_a_secret_in_a_reason_is_masked(tmp_path):
    dag = "env: {TOKEN: tok-123456}\nsteps: [{run: 'true', working_dir: /dev/null/$TOKEN}]"
    (tmp_path / "job.yaml").write_text(dag)
    store = Store(":memory:")
    run = start_file(tmp_path / "job.yaml", store)
    assert run.status == "failed"
    assert "tok-123456" not in f"{run} {store.steps(run)}"


SECRETS = ["abcd", "abcdefgh", "k" * 1500]
pieces = st.sampled_from([*SECRETS, "://me:pass@", "\n", " ", "x" * 700, "abc"])


@given(st.lists(pieces, max_size=12), st.lists(st.integers(0, 5000)))
def test_masking_does_not_depend_on_where_the_reads_end(parts, cuts):
    def masked_in(chunks):
        stream = MaskedStream(SECRETS)
        return b"".join(map(stream.take, chunks)) + stream.take_rest()

    data = " ".join(parts).encode()
    ends = [0, *sorted(cut % (len(data) + 1) for cut in cuts), len(data)]
    whole = masked_in([data])
    assert masked_in(data[start:end] for start, end in pairwise(ends)) == whole
    assert not any(text in whole for text in (b"abcd", b"efgh", b"kk", b"pass"))


@pytest.mark.parametrize(
    "name",
    ["TOKEN", "apiKey", "AWS_SECRET_ACCESS_KEY", "DB_PASS", "SSHPASS", "MYSQL_PWD", "GH_PAT"],
)
def test_these_names_hold_secrets(name):
    assert is_secret_name(name)


@pytest.mark.parametrize("name", ["PWD", "OLDPWD", "PATH", "AUTHOR", "KEY_FILE", "SSH_AUTH_SOCK"])
def test_these_names_do_not(name):
    assert not is_secret_name(name)


@pytest.mark.parametrize(
    "command",
    [
        "PGPASSWORD=s3cret pg_dump shop",
        "curl 'https://host/run?token=s3cret&a=1'",
        "curl -H 'Authorization: Bearer s3cret' host",
        "curl -u me:s3cret host",
        "backup --password s3cret",
        "backup --url=https://host/?key=s3cret",
        "curl https://hc.example/s3cret78-90ab-cdef-1234-567890abcdef",
    ],
)
def test_a_secret_in_a_command_is_masked(command):
    assert "s3cret" not in redact_command(command)


def test_a_dollar_in_a_dotenv_password_is_kept(tmp_path):
    (tmp_path / ".env").write_text('P1=Xy7$K9Z\nP2="a${UNSET}b"\nP3=$P1}')
    (tmp_path / "job.yaml").write_text("steps: [printenv P1 P2 P3]")
    store = Store(":memory:")
    [log] = store.log_files(start_file(tmp_path / "job.yaml", store))
    assert log.read_text().split() == ["Xy7$K9Z", "a${UNSET}b", "Xy7$K9Z}"]


@pytest.mark.parametrize(("present", "runs"), [("second.env", True), (".env", False)])
def test_a_run_needs_one_of_the_dotenv_files_that_it_names(present, runs, tmp_path, cli):
    (tmp_path / present).touch()
    dag = "dotenv: [first.env, second.env]\nworking_dir: .\nsteps: [touch ran]"
    (tmp_path / "job.yaml").write_text(dag)
    run = start_file(tmp_path / "job.yaml", Store(":memory:"))
    assert (tmp_path / "ran").exists() == runs
    assert runs or "no dotenv file 'first.env' or 'second.env'" in run.reason
    assert cli("check", tmp_path)[0] == (0 if runs else 1)


def test_check_reports_a_missing_folder_and_an_unset_variable(tmp_path, cli):
    env = "env: [DEST: '${UNSET}/x', FINE: '$HOME $DEST ${OTHER:-a} $DAG_NAME']"
    (tmp_path / "job.yaml").write_text(f"working_dir: ./bakups\n{env}\nsteps: [pwd]")
    _, out, _ = cli("check", tmp_path)
    assert f"no-working-dir: Its working_dir {tmp_path}/bakups is not there" in out
    assert out.count("unset-variable") == 1
    assert "DEST refers to $UNSET" in out
    _, _, err = cli("start", tmp_path / "job.yaml", "--state", tmp_path / "state.db")
    assert f"created the folder {tmp_path}/bakups" in err


@pytest.mark.parametrize("flag", ["--dry-run", "-n", "--dry-run=1"])
def test_an_option_after_the_dashes_is_refused(flag, tmp_path, cli):
    (tmp_path / "job.yaml").write_text("working_dir: .\nsteps: [touch ran]")
    status, _, err = cli("start", tmp_path / "job.yaml", "--", flag)
    assert status == 1
    assert "looks like an option" in err
    assert not (tmp_path / "ran").exists()


def test_the_scheduled_time_of_a_manual_run_has_whole_seconds(tmp_path):
    (tmp_path / "job.yaml").write_text("steps: [printenv CRONFP_SCHEDULED]")
    store = Store(":memory:")
    clock = FakeClock("2027-01-05T09:00:12.345678Z")
    [log] = store.log_files(start_file(tmp_path / "job.yaml", store, clock))
    assert log.read_text() == "2027-01-05T09:00:12+00:00\n"
