"""Lengths of time, as people write them."""

from datetime import timedelta

import pytest

from cronfp import CronError, interval, parse_schedule
from cronfp.core.times.durations import parse_duration


@pytest.mark.parametrize("text", ["1M", "18 M", "1Y", "2y", "1Y6M", "1M15d"])
def test_a_unit_that_may_mean_months_or_years_is_refused(text):
    with pytest.raises(CronError, match="may mean months or years"):
        interval(text)
    with pytest.raises(CronError, match="may mean months or years"):
        parse_schedule(f"@every {text}")


@pytest.mark.parametrize(
    ("text", "seconds"), [("18m", 1080), ("1H30M", 5400), ("2M30S", 150), ("500MS", 0.5)]
)
def test_one_that_cannot_is_read_in_any_case(text, seconds):
    assert parse_duration(text) == timedelta(seconds=seconds)


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("1.5 minutes", 90),
        ("10 Minutes", 600),
        ("2 hours and 30 min", 9000),
        ("1 day, 2 hours", 93600),
        ("an hour", 3600),
        ("half an hour", 1800),
        ("two weeks", 1209600),
        ("PT2H", 7200),
        ("PT5M", 300),
        ("pt0.5s", 0.5),
        ("P1DT12H30M", 131400),
        ("P2W", 1209600),
    ],
)
def test_words_and_iso_8601_are_read(text, seconds):
    assert parse_duration(text) == timedelta(seconds=seconds)


@pytest.mark.parametrize("text", ["P1M", "p1m", "P1Y", "P1MT2H", "2 months", "a year"])
def test_months_and_years_are_refused_in_words_and_in_iso_8601(text):
    with pytest.raises(CronError, match="months or years"):
        parse_duration(text)


@pytest.mark.parametrize(
    "text", ["P", "PT", "P1H", "minutes", "5 parsecs", "many hours", "twenty five minutes", "5"]
)
def test_other_text_is_no_duration(text):
    with pytest.raises(CronError):
        parse_duration(text)
