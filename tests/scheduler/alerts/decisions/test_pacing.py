"""When a receiver gets its next message."""

from cronfp.scheduler.alerts.decisions.pacing import Pacing
from cronfp.scheduler.alerts.decisions.policy import Alert


def failure(name):
    return Alert("failed", name, "failed", "why")


def sent_at(pacing, arrival, alert):
    pacing.note_arrival(arrival)
    time = pacing.due_at([alert])
    pacing.note_delivery([alert], time)
    return time


def test_a_message_waits_for_a_quiet_moment_but_not_for_ever():
    pacing = Pacing()
    times = []
    for second in range(20):
        pacing.note_arrival(second)
        times.append(pacing.due_at([failure("a")]))
    assert (times[0], times[-1]) == (1.5, 15)


def test_after_six_repeats_a_receiver_gets_one_every_ten_minutes():
    pacing = Pacing(quiet=0)
    assert [sent_at(pacing, 0, failure("a")) for _ in range(9)] == [0] * 7 + [600, 1200]


def test_a_dags_first_alert_is_not_held_up_by_anothers_flapping():
    pacing = Pacing(quiet=0)
    for state in ["failed", "recovered"] * 3 + ["failed"]:
        sent_at(pacing, 0, failure("flaps")._replace(state=state))
    assert pacing.due_at([failure("flaps")]) == 600
    assert pacing.due_at([failure("flaps"), failure("backup")]) == 0


def test_when_many_dags_fail_one_after_another_a_receiver_gets_one_a_minute():
    pacing = Pacing(quiet=0)
    assert [sent_at(pacing, 0, failure(str(n))) for n in range(8)] == [0] * 6 + [60, 120]


def test_the_allowance_comes_back():
    pacing = Pacing(quiet=0)
    for _ in range(7):
        sent_at(pacing, 0, failure("a"))
    assert [sent_at(pacing, 3600, failure("a")) for _ in range(7)] == [3600] * 6 + [4200]


def test_a_message_that_is_refused_is_tried_again_for_ever():
    pacing = Pacing()
    waits = []
    for _ in range(5):
        pacing.note_failure(100)
        waits.append(pacing.due_at([failure("a")]) - 100)
    assert waits == [5, 15, 60, 60, 60]
    pacing.note_delivery([failure("a")], 200)
    assert sent_at(pacing, 300, failure("b")) == 301.5
