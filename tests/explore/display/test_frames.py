"""`to_pandas` and the array forms."""

from datetime import UTC, timedelta
from functools import partial

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cronfp import (
    CronError,
    between,
    busiest,
    cron_ceil,
    cron_floor,
    cron_match,
    cron_parse,
    diff,
    dst_report,
    lint,
    next_fire,
    plot_timeline,
    simulate,
    timeline,
    to_pandas,
    windows,
)
from tests.support.model import MADRID, iso, later, near_changes
from tests.support.trees import trees

WEEK = "2027-03-25", "2027-04-01"
JOBS = {"sync": cron_parse("*/30 * * * *", tz=MADRID), "backup": cron_parse("0 3 * * *", tz="UTC")}


@given(near_changes(), st.data(), st.sampled_from(["s", "ms", "us", "ns"]), st.booleans())
def test_the_array_forms_equal_the_scalar_forms(start, data, unit, as_series):
    end = later(start, days=2)
    schedule = data.draw(trees(start, depth=data.draw(st.integers(0, 2)))).schedule.during(
        start, end
    )
    fires = list(between(schedule, start, end))
    assert list(to_pandas(between(schedule, start, end), UTC)) == [
        fire.astimezone(UTC) for fire in fires
    ]

    seconds = data.draw(
        st.lists(st.integers(-9000, 200_000) | st.sampled_from([-(10**8), 10**8]), max_size=8)
    )
    times = [later(start, seconds=n, microseconds=-start.microsecond) for n in seconds] + fires[:2]
    index = (
        pd.DatetimeIndex([*(time.astimezone(UTC) for time in times), None], tz=UTC)
        .tz_convert(start.tzinfo)
        .as_unit(unit)
    )
    given_as = pd.Series(index, index=range(9, 9 + len(index)), name="at") if as_series else index
    assert list(cron_match(schedule, given_as)) == [
        *(cron_match(schedule, time) for time in times),
        False,
    ]
    for look in (cron_floor, cron_ceil):
        found = look(schedule, given_as)
        assert (type(found), found.dtype) == (type(given_as), given_as.dtype)
        assert not as_series or (list(found.index), found.name) == (list(given_as.index), "at")
        want = [fire and fire.timestamp() for fire in (look(schedule, time) for time in times)]
        assert [None if pd.isna(fire) else fire.timestamp() for fire in found] == [*want, None]


def test_times_that_lie_centuries_apart_and_naive_ones():
    times = pd.to_datetime(["2200-01-01 00:00:00.7", "1900-01-01 00:00:00.2"])
    assert list(cron_floor(cron_parse("* * * * * *", dialect="seconds"), times)) == list(
        times.floor("s")
    )
    with pytest.raises(CronError, match="tz_localize"):
        cron_floor(JOBS["sync"], times)
    with pytest.raises(CronError, match="not times"):
        cron_match("@daily", pd.Series(["2027-01-01"]))


@pytest.mark.parametrize("cut", [slice(None), slice(5, 900), slice(None, None, -7), slice(0)])
def test_fires_become_an_index_and_are_not_consumed(cut):
    fires = between(JOBS["sync"], "2027-01-01", "2029-01-01")[cut]
    assert iso(to_pandas(fires)) == iso(fires)
    assert to_pandas(fires).tz == MADRID


def test_each_kind_of_result_becomes_a_frame():
    assert pd.DataFrame(timeline(JOBS, *WEEK, tz=MADRID)).groupby("dag").size().tolist() == [7, 334]
    dues = to_pandas(timeline(JOBS, *WEEK, tz=MADRID), tz="Asia/Tokyo")
    assert (set(dues.dag), str(dues.time.dt.tz)) == (set(JOBS), "Asia/Tokyo")
    simulation = simulate(JOBS, *WEEK, durations={"sync": "40m"}, tz=MADRID)
    runs = to_pandas(simulation)
    assert (
        len({str(runs[name].dtype) for name in ("scheduled", "started", "finished", "last")}) == 1
    )
    assert runs.started.isna().sum() == (runs.status == "skipped").sum() > 0
    assert to_pandas(simulation.summary).busy.max() == 167 * timedelta(minutes=40)
    changes = to_pandas(diff("0 9 * * *", "0 10 * * *", *WEEK))
    assert changes.change.tolist() == ["removed", "added"] * 7
    others = [
        busiest(JOBS, *WEEK, tz=MADRID),
        windows("@daily", *WEEK),
        lint({"a": "* 9 * * *"}),
        dst_report(JOBS, 2027),
    ]
    assert [to_pandas(result).columns[0] for result in others] == ["time", "start", "code", "wall"]
    assert plot_timeline(between("@hourly", *WEEK)).get_title() == "Fires by DAG"


@pytest.mark.parametrize(
    "result", [next_fire("@daily", "2027-01-01"), cron_parse("@daily"), [1], 5], ids=lambda _: ""
)
def test_what_is_no_table_is_refused(result):
    with pytest.raises(CronError):
        to_pandas(result)


@pytest.mark.parametrize(
    ("report", "clean", "doubtful"),
    [
        (lint, "0 9 * * *", "* 9 * * *"),
        (lint, {"a": "0 9 * * *"}, {"a": "* 9 * * *"}),
        (partial(dst_report, year=2027, tz="Europe/Madrid"), "0 9 * * *", "30 2 * * *"),
        (
            partial(dst_report, year=2027, tz="Europe/Madrid"),
            {"a": "0 9 * * *"},
            {"a": "30 2 * * *"},
        ),
        (partial(busiest, start="2027-01-01", end="2027-01-02"), {}, {"a": "0 9 * * *"}),
    ],
)
def test_a_report_that_finds_nothing_has_its_columns_all_the_same(report, clean, doubtful):
    empty = to_pandas(report(clean))
    assert len(empty) == 0
    assert list(empty.columns) == list(to_pandas(report(doubtful)).columns)
