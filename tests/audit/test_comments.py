import pytest

from tests.support.repositories import JOB, found_in

WRONG = "# Run every 6 hours"


def mismatches(folder, files):
    dags, errors = found_in(folder, files)
    assert dags
    assert errors == []
    findings = [finding for dag in dags for finding in dag.details.findings]
    return [finding for finding in findings if finding.code == "comment-mismatch"]


def in_a_crontab(folder, comment, times):
    return mismatches(folder, {"crontab": f"# {comment}\n{times} job\n"})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("crontab", f"{WRONG}\n* */6 * * * job\n"),
        ("dag.yaml", f"schedule: '* */6 * * *'  {WRONG}\nsteps: [a]\n"),
        ("dag.yaml", f"schedule:\n- '0 9 * * *'\n{WRONG}\n- '* */6 * * *'\nsteps: [a]\n"),
        ("job.yaml", JOB.format("a", f"'* */6 * * *'  {WRONG}")),
        ("ci.yml", f"on:\n  schedule:\n  {WRONG}\n  - cron: '* */6 * * *'\njobs: {{}}\n"),
        ("a.timer", f"[Timer]\n{WRONG}\nOnCalendar=*:0/6\n"),
        ("site.yml", f"- tasks:\n  {WRONG}\n  - cron: {{hour: '*/6', job: a}}\n"),
        ("app.js", 'const schedule = "* */6 * * *"; // Run every 6 hours\n'),
        ("main.tf", f'{WRONG}\nschedule_expression = "cron(0/6 * * * ? *)"\n'),
    ],
)
def test_every_kind_of_file_is_checked(tmp_path, name, text):
    assert len(mismatches(tmp_path, {name: text})) == 1


def test_it_shows_both_meanings_and_the_comments_expression(tmp_path):
    [finding] = in_a_crontab(tmp_path, "Run the backup every day at 3am", "* 3 * * *")
    assert "says 'every day at 3am'" in finding.message
    assert "fires every minute" in finding.message
    assert "'0 3 * * *'" in finding.suggestion


@pytest.mark.parametrize(
    ("comment", "times"),
    [
        ("every 30 minutes", "*/5 * * * *"),
        ("Hourly", "0 0 * * *"),
        ("Runs weekly", "0 3 * * *"),
        ("Send the report every Monday at 9", "0 9 * * 4"),
        ("First Monday of each month", "0 9 1-7 * 1"),
        ("Run twice a day", "0 */2 * * *"),
        ("Daily at midnight", "0 0 1 * *"),
    ],
)
def test_a_contradiction_is_reported(tmp_path, comment, times):
    assert len(in_a_crontab(tmp_path, comment, times)) == 1


@pytest.mark.parametrize(
    ("comment", "times"),
    [
        ("Every day at 3am", "0 8 * * *"),
        ("Every Monday at 9pm", "0 2 * * 2"),
        ("Every day at 3am", "17 3 * * *"),
        ("Every 15 minutes", "*/15 9-17 * * 1-5"),
        ("Nightly", "0 2 * * 1-5"),
        ("Daily at 9am", "0 13,14 * * *"),
        ("Last day of each month", "0 9 28-31 * *"),
        ("1st of every month at 00:30 CET", "30 23 28-31 * *"),
        ("Every weekend", "0 0 * * 6"),
        ("Every other week", "0 9 * * 1"),
        ("This was every hour", "0 0 * * *"),
        ("Merge hourly files", "0 0 * * *"),
        ("The vendor uploads a file every hour", "0 0 * * *"),
        ("Delete logs older than 7 days", "0 0 * * *"),
        ("Run daily, and send a summary every Friday", "0 0 * * *"),
        ("every 5 min in first half", "0-30/5 * * * *"),
        ("0 * * * * is every hour", "0 0 * * *"),
    ],
)
def test_a_comment_that_may_be_true_is_not_reported(tmp_path, comment, times):
    assert in_a_crontab(tmp_path, comment, times) == []


@pytest.mark.parametrize(("hour", "count"), [(3, 0), (15, 1)])
def test_a_time_is_compared_when_both_zones_are_known(tmp_path, hour, count):
    text = f"on:\n  schedule:\n  - cron: '0 {hour} * * *'  # daily at 03:00 UTC\njobs: {{}}\n"
    assert len(mismatches(tmp_path, {"ci.yml": text})) == count


def test_a_comment_is_about_the_line_below_it_only(tmp_path):
    assert mismatches(tmp_path, {"crontab": "# Every hour\n0 * * * * a\n0 0 * * * b\n"}) == []


def test_check_reports_it_too(tmp_path, cli):
    (tmp_path / "a.yaml").write_text(f"{WRONG}\nschedule: '0 6 * * *'\nsteps: [a]\n")
    assert "comment-mismatch" in cli("check", tmp_path)[1]
