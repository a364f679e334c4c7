import pytest
from hypothesis import given
from hypothesis import strategies as st

from cronfp import CronError, cron_parse, load_crontab

CRONTAB = """\
# m h dom mon dow
MAILTO = "ops"
@reboot root warm-up
  0 0 */2 * 1\troot first $(date +\\%F)
CRON_TZ="Asia/Tokyo"
@daily root second
@daily root second
"""


@pytest.mark.parametrize("saved", [CRONTAB, "\ufeff" + CRONTAB.replace("\n", "\r\n").strip()])
def test_a_crontab_loads_however_it_was_saved(tmp_path, saved):
    (tmp_path / "crontab").write_bytes(saved.encode())
    dags = load_crontab(tmp_path / "crontab", tz="UTC", system=True)
    assert [dag.name for dag in dags] == ["4: first $(date +\\%F)", "6: second", "7: second"]
    assert dags[0].schedule == cron_parse("0 0 */2 * 1", tz="UTC", dialect="vixie")
    assert dags[1].schedule == cron_parse("@daily", tz="Asia/Tokyo")


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("0 9 * * *", "no command"),
        ("0 9 * * 1, 3 job", "sixth field"),
        ("0 9 * * job", "day of week"),
        ("CRON_TZ=x", "zone"),
    ],
)
def test_a_bad_crontab_line_is_named(tmp_path, line, says):
    (tmp_path / "crontab").write_text(f"@daily fine\n{line}\n")
    with pytest.raises(CronError, match=f"crontab:2: .*{says}"):
        load_crontab(tmp_path / "crontab")


@given(text=st.text("*/5 @=#\n\tCRON_TZa,-") | st.text())
def test_any_crontab_gives_dags_or_a_cron_error(tmp_path, text):
    (tmp_path / "crontab").write_text(text)
    errors = []
    dags = load_crontab(tmp_path / "crontab", on_error=errors.append)
    assert all(dag.schedule for dag in dags)
    assert all(isinstance(error, CronError) and error.line for error in errors)


def test_what_cronie_reads_is_read_too(tmp_path):
    text = b'# caf\xe9\n"MY VAR" = x\n0~30 ~ * * * a\n-5 4 * * * b\n'
    (tmp_path / "crontab").write_bytes(text)
    first, second = load_crontab(tmp_path / "crontab")
    assert len(first.schedule.minute) == len(first.schedule.hour) == 1
    assert max(first.schedule.minute) <= 30
    assert second.schedule.minute == (5,)
    assert ("MY VAR", "x") in second.workflow.host_env


def names_in(tmp_path, text):
    (tmp_path / "crontab").write_bytes(text.encode())
    errors = []
    return [
        dag.name for dag in load_crontab(tmp_path / "crontab", tz="UTC", on_error=errors.append)
    ], errors


@pytest.mark.parametrize(
    "comment", ["# name: backup", "#name:backup\r", "\ufeff  # Name :\tbackup\u00a0"]
)
def test_a_comment_names_the_line_below_it(tmp_path, comment):
    assert names_in(tmp_path, f"{comment}\n@daily a\n@daily b") == (["backup", "3: b"], [])


@pytest.mark.parametrize("between", ["", "# @daily old", "A=1"])
def test_a_name_reaches_no_line_further_down(tmp_path, between):
    assert names_in(tmp_path, f"# name: backup\n{between}\n@daily a") == (["3: a"], [])


@pytest.mark.parametrize(
    ("name", "says"),
    [("a", "earlier line"), ("", "''"), ("x/y", "x/y"), ("x\x1b", "can't be used")],
)
def test_a_name_that_will_not_do_is_an_error_and_loses_no_job(tmp_path, name, says):
    names, [error] = names_in(tmp_path, f"# name: a\n@daily one\n# name: {name}\n@daily two")
    assert names == ["a", "4: two"]
    assert error.line == 4
    assert says in str(error)
