import pytest

from cronfp import CronError, reconcile, simulate, timeline, to_pandas
from tests.support.model import madrid


def test_each_fire_and_each_start_is_accounted_for():
    starts = [
        ("night", madrid("2027-10-31T02:30", fold=1)),
        ("night", "2027-10-30T02:31"),
        ("night", "2027-11-01T02:31:01"),
        ("night", "2027-10-30T15:00"),
        ("stranger", "2027-10-31T12:00"),
        ("night", "2027-12-01"),
    ]
    rows = reconcile(
        {"night": "30 2 * * *"}, starts, "2027-10-30", "2027-11-03", tz="Europe/Madrid"
    )
    assert [(dag, fire and fire.day, status) for dag, fire, _, status in rows] == [
        ("night", 30, "on_time"),
        ("night", 30, "extra"),
        ("night", 31, "late"),
        ("stranger", None, "extra"),
        ("night", 1, "late"),
        ("night", 2, "missed"),
    ]


def test_a_timeline_is_all_on_time():
    jobs = {"a": "*/7 * * * *", "b": "@hourly"}
    day = ("2027-01-01", "2027-01-02")
    rows = list(reconcile(jobs, timeline(jobs, *day), *day, tolerance="0s"))
    assert len(rows) == 240
    assert {row.status for row in rows} == {"on_time"}


@pytest.mark.parametrize(
    ("schedule", "starts", "want"),
    [
        ("0 * * * *", ["08:59:59.8", "09:59:59.8"], ["on_time", "on_time"]),
        ("0 * * * *", ["09:00:01", "09:59:50"], ["on_time", "extra", "missed"]),
        ("0 * * * *", ["09:59:59"], ["missed", "on_time"]),
        ("0-1 9 * * *", ["09:00:58", "09:01:58"], ["on_time", "on_time"]),
    ],
)
def test_a_start_that_is_a_moment_early_belongs_to_the_next_fire(schedule, starts, want):
    pairs = [("a", f"2027-01-01T{time}") for time in starts]
    rows = reconcile({"a": schedule}, pairs, "2027-01-01T09:00", "2027-01-01T11:00")
    assert [row.status for row in rows] == want


def test_the_starts_may_be_a_data_frame():
    window = "2027-01-01T09:00Z", "2027-01-01T11:00Z"
    runs = to_pandas(simulate({"a": "0 * * * *"}, *window, durations="90m"))
    for frame in (runs, runs[["dag", "started"]].set_axis(["job", "at"], axis=1)):
        assert [row.status for row in reconcile({"a": "0 * * * *"}, frame, *window)] == [
            "on_time",
            "missed",
        ]
    with pytest.raises(CronError, match="pass just those two"):
        reconcile({"a": "0 * * * *"}, runs.drop(columns="dag"), *window)
