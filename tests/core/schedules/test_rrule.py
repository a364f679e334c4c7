"""Calendars' rules: beside dateutil, where the RFC differs from it, and at clock changes."""

import pickle
from datetime import datetime, timedelta
from itertools import islice, takewhile

import pytest
from dateutil.rrule import rrulestr
from hypothesis import assume, given
from hypothesis import strategies as st

from cronfp import (
    CronError,
    between,
    cron_match,
    cron_next,
    cron_parse,
    dumps,
    explain,
    load_dags,
    loads,
    next_fire,
    parse_schedule,
    prev_fire,
    rrule,
)
from tests.support.model import iso
from tests.support.rules import rules

NEW_YORK = "America/New_York"


def first(schedule, count, after="1990-01-01"):
    return [f"{fire:%Y-%m-%d %H:%M}" for fire in next_fire(schedule, after)[:count]]


@given(rules(), st.datetimes(datetime(2020, 1, 1), datetime(2030, 1, 1)), st.integers(0, 39))
def test_a_rule_fires_as_dateutil_has_it_from_anywhere_in_both_directions(text, start, place):
    start = start.replace(microsecond=0)
    schedule = rrule(text, since=start)
    ours = list(next_fire(schedule, start - timedelta(days=400))[:40])
    # dateutil goes through every period, so it can't be asked about a rare rule of seconds.
    reach = timedelta(days=3 if "SECONDLY" in text or "MINUTELY" in text else 6000)
    assume(len(ours) > place and ours[-1] < start + reach)
    assert ours == list(islice(rrulestr(text, dtstart=start), len(ours)))
    assert list(prev_fire(schedule, ours[place])) == ours[:place][::-1]
    assert list(between(schedule, ours[place], ours[-1])) == ours[place:-1]
    assert cron_match(schedule, ours[place])


@given(rules(), st.sampled_from(["COUNT=7", "UNTIL=20270301T090000", "UNTIL=20270102T000000"]))
def test_a_rule_ends_where_its_endless_form_is_cut(text, end):
    endless = next_fire(rrule(text, since="2027-01-01T09:00"), "2026-01-01")
    ended = rrule(f"{text};{end}", since="2027-01-01T09:00")
    if end.startswith("COUNT"):
        want = list(endless[:7])
    else:
        want = list(islice(takewhile(datetime.fromisoformat(end[6:]).__ge__, endless), 3000))
    assume(len(want) < 3000)
    assert list(next_fire(ended, "2026-01-01")) == want
    assert list(prev_fire(ended, "9999-12-30")) == want[::-1]


@given(rules(), st.sampled_from([None, "UTC", NEW_YORK, "+05:30"]))
def test_a_rule_comes_back_from_its_text_its_repr_json_and_a_pickle(text, tz):
    dates = "RDATE:20270301T100000Z,20270302\nEXDATE:20270105T090000\nEXDATE;VALUE=DATE:20270106"
    schedule = rrule(f"{text}\n{dates}", since="2027-01-01T09:00", tz=tz)
    copies = parse_schedule(str(schedule)), eval(repr(schedule)), loads(dumps(schedule))
    for copy in (*copies, pickle.loads(pickle.dumps(schedule))):
        assert (copy, hash(copy)) == (schedule, hash(schedule))


@pytest.mark.parametrize(
    ("text", "want"),
    [
        ("FREQ=MONTHLY;BYDAY=1FR,SU", ["01-10", "01-17", "01-24", "01-31", "02-05"]),
        ("FREQ=WEEKLY;BYDAY=MO,TH,FR;BYSETPOS=2", ["01-07", "01-14"]),
        ("FREQ=YEARLY;BYWEEKNO=20", ["05-19"]),
        ("FREQ=DAILY;UNTIL=20270107", ["01-06", "01-07"]),
    ],
    ids=["mixed weekdays", "positions in the first week", "a week with no day", "until a date"],
)
def test_where_dateutil_departs_from_the_rfc(text, want):
    fires = between(rrule(text, since="2027-01-06T09:00"), "2027-01-01", "2028-01-01")
    assert [f"{fire:%m-%d}" for fire in fires[: len(want)]] == want


def test_an_all_day_event_ignores_times():
    all_day = rrule("DTSTART;VALUE=DATE:20270105\nRRULE:FREQ=DAILY;BYHOUR=9")
    assert first(all_day, 1) == ["2027-01-05 00:00"]


def test_a_rule_of_any_age_is_sought_at_once():
    old = rrule("FREQ=SECONDLY;INTERVAL=7", since="0001-01-01")
    fire = cron_next(old, "9000-01-01")
    assert (fire - datetime.min).total_seconds() % 7 == 0
    assert fire - datetime(9000, 1, 1) <= timedelta(seconds=7)


@pytest.mark.parametrize(
    "text",
    [
        "FREQ=SECONDLY;BYMONTH=2;BYMONTHDAY=30",
        "FREQ=HOURLY;INTERVAL=2;BYHOUR=10",
        "FREQ=DAILY;INTERVAL=7;BYDAY=TU",
        "FREQ=MONTHLY;INTERVAL=12;BYMONTH=3",
        "FREQ=MONTHLY;BYDAY=MO;BYSETPOS=6",
        "FREQ=YEARLY;INTERVAL=4;BYMONTH=2;BYMONTHDAY=29",
        "FREQ=MINUTELY;BYSECOND=60",
        "FREQ=SECONDLY;BYHOUR=9;BYSETPOS=2",
        "FREQ=DAILY;UNTIL=20200101",
    ],
)
def test_a_rule_that_never_fires_is_an_empty_stream(text):
    never = rrule(text, since="2027-01-01T09:00", tz=NEW_YORK)
    assert list(next_fire(never, "2020-01-01")) == list(prev_fire(never, "9000-01-01")) == []


@pytest.mark.parametrize(
    ("text", "since", "tz", "want"),
    [
        ("FREQ=DAILY", "2027-03-13T02:30", NEW_YORK, "02:30-05 03:30-04 02:30-04"),
        ("FREQ=DAILY", "2027-03-14T02:30", NEW_YORK, "03:30-04 02:30-04"),
        ("FREQ=DAILY", "2027-11-06T01:30", NEW_YORK, "01:30-04 01:30-04 01:30-05"),
        ("FREQ=HOURLY", "2027-03-14T01:30", NEW_YORK, "01:30-05 03:30-04 04:30-04"),
        ("FREQ=HOURLY", "2027-11-07T01:00", NEW_YORK, "01:00-04 02:00-05"),
        ("FREQ=MINUTELY;INTERVAL=40", "2027-03-14T02:00", NEW_YORK, "03:00-04 03:20-04 03:40-04"),
        ("FREQ=WEEKLY", "2027-03-20T23:30", "America/Nuuk", "23:30-02 00:30-01 23:30-01"),
        ("FREQ=DAILY", "2011-12-29T09:00", "Pacific/Apia", "09:00-10 09:00+14 09:00+14"),
    ],
)
def test_a_skipped_time_comes_later_and_a_repeated_one_once(text, since, tz, want):
    schedule = rrule(text, since=since, tz=tz)
    fires = list(next_fire(schedule, "2000-01-01")[: len(want.split())])
    assert " ".join(f"{fire:%H:%M%z}"[:8] for fire in fires) == want
    assert iso(prev_fire(schedule, fires[-1])) == iso(fires[-2::-1])
    assert iso(next_fire(schedule, fires[0])[: len(fires) - 1]) == iso(fires[1:])


def test_a_moved_fire_is_masked_and_rolled_by_the_wall_time_that_it_stands_for():
    sundays = rrule("FREQ=WEEKLY", since="2027-03-14T02:30", tz=NEW_YORK)
    march = "2027-03-01", "2027-03-20"
    assert between(sundays - "* 2 * * *", *march).count() == 0
    assert first(sundays.roll(), 1) == ["2027-03-12 02:30"]


def test_a_rule_serves_as_a_mask():
    paydays = rrule("FREQ=WEEKLY;INTERVAL=2", since="2027-01-08T09:00")
    assert first(cron_parse("0 9 * * fri") - paydays, 2, "2027-01-02") == [
        "2027-01-15 09:00",
        "2027-01-29 09:00",
    ]


LINES = [
    "DTSTART;TZID=Europe/Madrid:20270105T090000",
    "RRULE:FREQ=WEEKLY;INTERVAL=2",
    "EXDATE;TZID=Europe/Madrid:20270119T090000",
    "RDATE:20270120T110000Z",
]
ZONE = "BEGIN:VTIMEZONE\nTZID:X\nBEGIN:STANDARD\nDTSTART:19701025T030000\nRRULE:FREQ=YEARLY"
CALENDAR = [ZONE, "END:STANDARD", "END:VTIMEZONE", "BEGIN:VEVENT", "SUMMARY:Pay: all", *LINES]


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(LINES),
        "\r\n".join(reversed(LINES)) + "\r\n",
        " ".join(LINES),
        "\\n".join(LINES),
        "\ufeff\n    " + "\n    ".join(LINES).lower(),
        "\r\n".join(line[:13] + "\r\n " + line[13:] for line in LINES),
        "\n".join(LINES).replace("Europe/Madrid", '"Europe/Madrid"').replace("RRULE:", ""),
        "\n".join(LINES).replace("Europe/Madrid", "Romance Standard Time"),
        "\n".join(LINES).replace(";TZID=Europe/Madrid:20270119T090000", ";VALUE=DATE:20270119"),
        "\n".join(LINES).replace(
            "RDATE:20270120T110000Z", "RDATE;VALUE=PERIOD:20270120T110000Z/PT1H"
        ),
        "\n".join(["BEGIN:VCALENDAR", *CALENDAR, "END:VEVENT", "END:VCALENDAR"]),
    ],
    ids=lambda _: "",
)
def test_lines_are_read_as_calendars_and_people_write_them(text):
    assert iso(next_fire(parse_schedule(text), "2027-01-01")[:3]) == [
        "2027-01-05T09:00:00+01:00",
        "2027-01-20T12:00:00+01:00",
        "2027-02-02T09:00:00+01:00",
    ]


def test_an_extension_in_a_rule_is_ignored():
    assert rrule("FREQ=DAILY;X-MINE=1", "2027-01-01") == rrule("FREQ=DAILY", "2027-01-01")


def test_wall_times_that_a_clock_change_merges_count_once():
    hourly = rrule("FREQ=HOURLY;COUNT=3", "2027-03-28T01:00", tz="Europe/Madrid")
    assert [fire.hour for fire in next_fire(hourly, "2027-03-28")] == [1, 3, 4]


@pytest.mark.parametrize(
    ("rule", "want"),
    [
        ("FREQ=MONTHLY;SKIP=OMIT", "01-31 03-31 05-31 07-31"),
        ("FREQ=MONTHLY;SKIP=BACKWARD", "01-31 02-28 03-31 04-30"),
        ("FREQ=MONTHLY;SKIP=FORWARD", "01-31 03-01 03-31 05-01"),
        ("FREQ=MONTHLY;BYMONTHDAY=1,30;SKIP=FORWARD", "02-01 03-01 03-30 04-01"),
        ("FREQ=MONTHLY;BYMONTHDAY=-31;SKIP=BACKWARD", "01-31 03-01 03-31 05-01"),
        ("FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=29;SKIP=FORWARD", "03-01 02-29 03-01 03-01"),
        ("FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30;SKIP=BACKWARD", "02-28 02-29 02-28 02-28"),
    ],
)
def test_skip_moves_a_date_that_its_month_lacks(rule, want):
    schedule = rrule(f"RSCALE=GREGORIAN;{rule}", "2027-01-31T09:00")
    fires = list(next_fire(schedule, "2027-01-01")[:4])
    assert " ".join(f"{fire:%m-%d}" for fire in fires) == want
    assert list(prev_fire(schedule, fires[-1])) == fires[-2::-1]
    assert [cron_next(schedule, fire - timedelta(hours=1)) for fire in fires] == fires
    assert list(next_fire(explain(schedule), "2027-01-01")[:4]) == fires


def test_count_includes_the_dates_that_are_removed():
    text = "RRULE:FREQ=DAILY;COUNT=3\nEXDATE:20270102T090000"
    assert first(rrule(text, since="2027-01-01T09:00"), 9) == [
        "2027-01-01 09:00",
        "2027-01-03 09:00",
    ]


def test_until_in_utc_is_an_instant():
    text = "FREQ=DAILY;UNTIL=20270103T135959Z"
    schedule = rrule(text, since="2027-01-01T09:00", tz=NEW_YORK)
    assert next_fire(schedule, "2020-01-01").count() == 2
    assert next(prev_fire(schedule, "2030-01-01")).day == 2


def test_several_rules_fire_once_where_they_meet():
    text = "RRULE:FREQ=DAILY;INTERVAL=2\nRRULE:FREQ=DAILY;INTERVAL=3"
    fires = between(rrule(text, since="2027-01-01"), "2027-01-01", "2027-01-09")
    assert [fire.day for fire in fires] == [1, 3, 4, 5, 7]


def test_a_dag_file_takes_a_rule_as_text_or_as_data(tmp_path):
    (tmp_path / "a.yaml").write_text(
        "schedule: |\n  DTSTART:20270105T090000\n  RRULE:FREQ=WEEKLY\n"
    )
    (tmp_path / "b.yaml").write_text("schedule: [{rrule: FREQ=WEEKLY, since: 2027-01-05T09:00}]")
    want = rrule("FREQ=WEEKLY", since="2027-01-05T09:00", tz=NEW_YORK)
    assert [dag.schedule for dag in load_dags(tmp_path, tz=NEW_YORK)] == [want, want]


@pytest.mark.parametrize(
    ("text", "field", "says"),
    [
        ("BYDAY=MO", "FREQ", "FREQ=DAILY"),
        ("FREQ=WEAKLY", "FREQ", "did you mean 'WEEKLY'"),
        ("FREQ=DAILY;INTERVAL=0", "INTERVAL", "from 1 to"),
        ("FREQ=DAILY;BYHOUR=24", "BYHOUR", "from 0 to 23"),
        ("FREQ=DAILY;BYHOUR=", "BYHOUR", "from 0 to 23"),
        ("FREQ=MONTHLY;BYMONTHDAY=0", "BYMONTHDAY", "count from the end"),
        ("FREQ=WEEKLY;BYDAY=MON", "BYDAY", "MO, TU"),
        ("FREQ=MONTHLY;BYDAY=0MO", "BYDAY", "out of range"),
        ("FREQ=WEEKLY;BYDAY=1MO", "BYDAY", "FREQ=MONTHLY"),
        ("FREQ=WEEKLY;BYMONTHDAY=1", "BYMONTHDAY", "FREQ=MONTHLY"),
        ("FREQ=MONTHLY;BYWEEKNO=1", "BYWEEKNO", "FREQ=YEARLY"),
        ("FREQ=DAILY;BYYEARDAY=1", "BYYEARDAY", "FREQ=YEARLY"),
        ("FREQ=DAILY;BYSETPOS=1", "BYSETPOS", "such as BYDAY"),
        ("FREQ=DAILY;COUNT=2;UNTIL=20280101", "COUNT", "keep one"),
        ("FREQ=DAILY;UNTIL=2028-01-01", "UNTIL", "20270105T090000"),
        ("FREQ=DAILY;FREQ=WEEKLY", "FREQ", "twice"),
        ("FREQ=DAILY;BYDAYS=MO", "RRULE", "did you mean 'BYDAY'"),
        ("RSCALE=HEBREW;FREQ=YEARLY", "RSCALE", "Gregorian"),
        ("FREQ=DAILY\nEXRULE:FREQ=WEEKLY", "EXRULE", "subtract"),
        ("FREQ=DAILY\nEXDATE:20270230T090000", "EXDATE", "cannot read"),
        ("FREQ=DAILY\nEXDATES:20270201T090000", None, "did you mean 'EXDATE'"),
        ("DTSTART;TZID=Mars:20270105T090000\nRRULE:FREQ=DAILY", "DTSTART", "unknown time zone"),
        ("FREQ=DAILY;" + " " * 100_000, None, "the limit is"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_rule_names_its_part_and_the_remedy(text, field, says):
    with pytest.raises(CronError, match=says) as refused:
        rrule(text, since="2027-01-01")
    assert refused.value.field == field


def test_a_rule_needs_a_start():
    with pytest.raises(CronError, match="DTSTART: a rule needs a start"):
        parse_schedule("FREQ=DAILY")


@given(st.text("FREQ=DAILY;BYSTPOWK:\n ,-+0129TZ", max_size=40))
def test_any_text_gives_a_rule_or_a_cron_error(text):
    try:
        schedule = rrule("FREQ=" + text, since="2027-01-01")
    except CronError as error:
        assert error.remedy
    else:
        assert rrule(str(schedule)) == schedule


def test_a_rule_reaches_both_ends_of_the_calendar():
    daily = rrule("FREQ=DAILY", since="0001-01-01T09:00")
    assert cron_next(daily, "0001-01-01") == datetime(1, 1, 1, 9)
    assert list(next_fire(daily, "9999-12-31")) == [datetime(9999, 12, 31, 9)]


@pytest.mark.parametrize("week", [1, 52, 53])
def test_weeks_are_numbered_as_in_iso_8601(week):
    schedule = rrule(f"FREQ=YEARLY;BYWEEKNO={week};BYDAY=MO,SA", since="2000-01-01")
    days = between("0 0 * * mon,sat", "2000-01-01", "2040-01-01")
    want = [day for day in days if day.isocalendar().week == week]
    assert list(between(schedule, "2000-01-01", "2040-01-01")) == want
