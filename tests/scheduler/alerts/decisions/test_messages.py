"""Alerts as text."""

from hypothesis import given
from hypothesis import strategies as st

from cronfp.scheduler.alerts.decisions.messages import body_of, title_of
from cronfp.scheduler.alerts.decisions.policy import Alert


def failure(name, detail="why"):
    return Alert("failed", name, "failed", detail, f"logs {name}")


def test_each_alert_says_what_to_type_next_and_problems_come_first():
    alerts = [
        Alert("failed", "a", "recovered", "fine"),
        failure("b"),
        failure("b", "again"),
        failure("c"),
    ]
    assert body_of(alerts, 1000, "--state x").splitlines() == [
        "b: failed: why",
        "  cronfp logs b --state x",
        "c: failed: why",
        "  cronfp logs c --state x",
        "b: failed: again",
        "  cronfp logs b --state x",
        "a: recovered: fine",
        "  cronfp status --state x",
    ]
    assert title_of(alerts) == "3 failed, 1 recovered"


def test_what_has_no_room_to_be_spelled_out_is_named():
    body = body_of([failure(f"dag-{n}", "x" * 150) for n in range(14)], 1800)
    assert len(body) <= 1800
    assert "dag-0: failed: xxx" in body
    assert body.endswith("dag-12, dag-13\n  cronfp status")


def test_a_runs_output_gives_way_to_the_alerts_themselves():
    lines = [f"line {n}" for n in range(10)]
    assert body_of([failure("a")], 54, output=lambda _: lines).splitlines() == [
        "a: failed: why",
        "  cronfp logs a",
        "  | line 8",
        "  | line 9",
    ]


def test_users_text_cannot_forge_a_line():
    assert (
        body_of([failure("a", "x\nb: recovered")], 1000).splitlines()[0]
        == "a: failed: x\\nb: recovered"
    )


TEXT = st.text(min_size=1, max_size=300)


@given(
    alerts=st.lists(st.builds(failure, TEXT, TEXT), min_size=1, max_size=30),
    room=st.integers(60, 4000),
    lines=st.lists(TEXT),
)
def test_a_message_always_fits_and_always_has_a_command(alerts, room, lines):
    body = body_of(alerts, room, "--state /var/lib/state.db", lambda _: lines)
    assert len(body.encode()) <= room
    assert "\n  cronfp " in body
