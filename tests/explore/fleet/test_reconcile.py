from cronfp import reconcile, timeline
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
    rows = reconcile({"night": "30 2 * * *"}, starts, "2027-10-30", "2027-11-03", tz="Europe/Madrid")
    assert [(dag, fire and fire.day, status) for dag, fire, _, status in rows] == [
        ("night", 30, "on_time"),
        ("night", 30, "extra"),
        ("night", 31, "late"),
        ("stranger", None, "extra"),
        ("night", 1, "late"),
        ("night", 2, "missed"),
    ]


def test_a_timeline_is_all_on_time():
    jobs, day = {"a": "*/7 * * * *", "b": "@hourly"}, ("2027-01-01", "2027-01-02")
    rows = list(reconcile(jobs, timeline(jobs, *day), *day, tolerance="0s"))
    assert len(rows) == 240 and {row.status for row in rows} == {"on_time"}
