"""Which alerts are sent, and when. Problems are checked each minute."""

from datetime import timedelta

from cronfp import Run
from cronfp.core.times.instants import instant
from cronfp.scheduler.alerts.decisions.policy import AlertPolicy, alert_of, notice_of
from cronfp.scheduler.health.problems import Problem, failure_of
from tests.support.model import MINUTE, utc

START = utc("2027-01-01T22:00")
BROKEN = Problem("invalid", "a.yaml", "why", "check /dags")


def run(minute, status="failed"):
    time = START + minute * MINUTE
    return Run("a", time, time, time, status, "why", "schedule", 1, time, str(minute))


def review(policy, minute, problems=(), notices=(), succeeding=()):
    return policy.review(problems, notices, succeeding, instant(START + minute * MINUTE))


def alerts_for(statuses):
    """The alerts for a run a minute, each with its minute."""
    policy = AlertPolicy()
    alerts = []
    for minute, status in enumerate(statuses):
        problems = [] if status == "success" else [failure_of(run(minute, status))]
        due = review(policy, minute, problems, map(alert_of, problems), () if problems else ["a"])
        alerts += [(minute, alert) for alert in due]
    return alerts


def told(statuses):
    return [(minute, alert.state) for minute, alert in alerts_for(statuses)]


def states(looks):
    """The same for some looks, each at a minute and with its problems."""
    policy = AlertPolicy()
    return [
        (minute, alert.state)
        for minute, problems in looks
        for alert in review(policy, minute, problems)
    ]


def test_a_night_of_failures_is_a_handful_of_alerts():
    failures = [(minute, "failed") for minute in (0, 60, 180, 420, 660)]
    assert told(["failed"] * 700 + ["success"] * 9) == [*failures, (700, "recovered")]


def test_an_alert_counts_the_failures_that_were_not_sent():
    first, second, recovery = (
        alert.detail for _, alert in alerts_for(["failed"] * 63 + ["success"])
    )
    assert first == "fire of 2027-01-01 22:00+00:00: why"
    assert second == "fire of 2027-01-01 23:00+00:00: why (and 59 more since the last alert)"
    assert recovery == "its latest run succeeded, after 2 more that did not"


def test_a_job_that_flaps_all_night_is_notified_twice_at_once_and_then_rarely():
    alerts = told(["failed", "success"] * 300)
    assert alerts[:5] == [
        (0, "failed"),
        (1, "recovered"),
        (2, "failed"),
        (3, "recovered"),
        (62, "failed"),
    ]
    assert len(alerts) <= 12


def test_a_failure_after_hours_of_health_alerts_again():
    alerts = told(["failed", "success"] * 2 + ["success"] * 300 + ["partial", "success"] * 2)
    assert alerts[-4:] == [
        (304, "partial"),
        (305, "recovered"),
        (306, "partial"),
        (307, "recovered"),
    ]


def test_one_failed_run_is_notified_once_however_long_it_stays_the_latest():
    assert states((minute, [failure_of(run(0))]) for minute in range(600)) == [(0, "failed")]


def test_a_failure_that_is_only_silenced_has_not_recovered():
    assert states([(0, [failure_of(run(0))]), (1, []), (2, [failure_of(run(0))])]) == [
        (0, "failed")
    ]


def test_a_failure_notified_in_a_pause_is_not_repeated_at_its_end_and_still_recovers():
    policy = AlertPolicy()
    problem = failure_of(run(0))
    assert review(policy, 0, notices=[alert_of(problem)]) == [alert_of(problem)]
    assert review(policy, 1, [problem]) == []
    assert [alert.state for alert in review(policy, 2, succeeding=["a"])] == ["recovered"]


def test_a_failure_that_is_no_problem_is_notified_with_no_recovery():
    policy = AlertPolicy()
    notice = alert_of(failure_of(run(0)))
    assert review(policy, 0, notices=[notice], succeeding=["a"]) == [notice]
    assert review(policy, 1, succeeding=["a"]) == []


def test_missed_fires_are_notified_and_then_ever_more_rarely():
    policy = AlertPolicy()
    minutes = [
        minute
        for minute in range(200)
        if review(policy, minute, notices=[notice_of(run(minute, "missed"))])
    ]
    assert minutes == [0, 60, 180]


def test_a_lasting_problem_is_notified_again_and_then_its_end():
    looks = [(minute, [BROKEN] if minute < 200 else []) for minute in range(300)]
    assert states(looks) == [(0, "invalid"), (60, "invalid"), (180, "invalid"), (200, "recovered")]


def test_a_problem_that_ends_within_its_debounce_time_is_never_notified():
    problem = BROKEN._replace(debounce=timedelta(minutes=2))
    assert states([(0, [problem]), (1, [problem]), (2, []), (3, [problem]), (4, [problem])]) == []
    assert states([(0, [problem]), (2, [problem])]) == [(2, "invalid")]


def test_a_policy_that_takes_over_anothers_alert_states_sends_nothing_twice():
    first = AlertPolicy()
    review(first, 0, [BROKEN])
    second = AlertPolicy(first.alert_states)
    assert review(second, 1, [BROKEN]) == []
    assert [alert.state for alert in review(second, 2)] == ["recovered"]


def test_a_clock_that_goes_back_silences_nothing():
    assert states([(0, [BROKEN]), (-600, [BROKEN])]) == [(0, "invalid"), (-600, "invalid")]
