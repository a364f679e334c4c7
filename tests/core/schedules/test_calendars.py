"""Calendar files as schedules, as masks and as days off."""

import pickle
import textwrap
from datetime import datetime, time, timedelta

import icalendar
import pytest
import recurring_ical_events
from hypothesis import given

from cronfp import (
    CronError,
    between,
    cron_next,
    cron_parse,
    dumps,
    explain,
    interval,
    lint,
    load_calendar,
    loads,
    next_fire,
    parse_schedule,
    prev_fire,
    rrule,
    why,
)
from tests.support.calendars import calendar, calendars
from tests.support.model import MADRID

START = datetime(2027, 2, 20, tzinfo=MADRID)
END = datetime(2027, 9, 1, tzinfo=MADRID)
HOURLY = cron_parse("0 * * * *", tz=MADRID)
WEEKLY = "UID:1 SUMMARY:Stand-up DTSTART;TZID=Europe/Madrid:20270301T090000 RRULE:FREQ=WEEKLY"
FREEZE = "UID:2 SUMMARY:Change~freeze DTSTART;VALUE=DATE:20270324 DTEND;VALUE=DATE:20270327"
EASTERN = """
    BEGIN:VTIMEZONE TZID:{}
    BEGIN:STANDARD DTSTART:16011104T020000 RRULE:FREQ=YEARLY;BYDAY=1SU;BYMONTH=11
    TZOFFSETFROM:-0400 TZOFFSETTO:-0500 END:STANDARD
    BEGIN:DAYLIGHT DTSTART:16010311T020000 RRULE:FREQ=YEARLY;BYDAY=2SU;BYMONTH=3
    TZOFFSETFROM:-0500 TZOFFSETTO:-0400 END:DAYLIGHT END:VTIMEZONE"""


def load(*events, head="", tz=MADRID, **options):
    return load_calendar(calendar(*events, head=head), tz=tz, **options)


def shown(schedule, after="2027-01-01T00:00Z", count=3):
    return ", ".join(f"{fire:%m-%d %H:%M}" for fire in next_fire(schedule, after)[:count])


def stamp(when):
    when = when if isinstance(when, datetime) else datetime.combine(when, time())
    return when.replace(tzinfo=when.tzinfo or MADRID).timestamp()


def reference_spans(text):
    query = recurring_ical_events.of(icalendar.Calendar.from_ical(text))
    events = query.between(START - timedelta(days=60), END + timedelta(days=5))
    return [
        (stamp(event.start), stamp(event.end)) for event in events if event.status != "CANCELLED"
    ]


@given(calendars())
def test_random_calendars_agree_with_recurring_ical_events(text):
    events = load_calendar(text, tz=MADRID)
    spans = reference_spans(text)
    want = sorted({start for start, _ in spans if stamp(START) <= start < stamp(END)})
    assert [fire.timestamp() for fire in between(events, START, END)] == want
    assert [fire.timestamp() for fire in prev_fire(events, END)[: len(want)]] == want[::-1]
    assert loads(dumps(events)) == events

    april = "2027-04-01", "2027-04-20"
    hours = [fire.timestamp() for fire in between(HOURLY, *april)]
    covered = [hour for hour in hours if any(start <= hour < end for start, end in spans)]
    assert [fire.timestamp() for fire in between(HOURLY & events, *april)] == covered
    assert between(HOURLY - events, *april).count() == len(hours) - len(covered)
    backwards = prev_fire(HOURLY & events, april[1])[: len(covered)]
    assert [fire.timestamp() for fire in backwards] == covered[::-1]


@pytest.mark.parametrize(
    ("events", "want"),
    [
        ([f"{WEEKLY} DESCRIPTION:was~RRULE:FREQ=DAILY"], "03-01 09:00, 03-08 09:00, 03-15 09:00"),
        ([f"{WEEKLY} STATUS:CANCELLED", FREEZE], "03-24 00:00"),
        ([f"{WEEKLY};X-MINE=1;COUNT=1"], "03-01 09:00"),
        ([f"{WEEKLY};BYDAY=FR;COUNT=2"], "03-01 09:00, 03-05 09:00"),
        ([f"{WEEKLY};UNTIL=20270228T000000Z"], ""),
        ([f"{WEEKLY} SEQUENCE:1", "UID:1 SEQUENCE:2 DTSTART:20270401T100000"], "04-01 10:00"),
        (["UID:1 RECURRENCE-ID:20270301T080000Z DTSTART:20270302T080000Z"], "03-02 09:00"),
        (
            [WEEKLY, "UID:1 RECURRENCE-ID:20270308T080000Z DTSTART:20270226T080000Z"],
            "02-26 09:00, 03-01 09:00, 03-15 09:00",
        ),
        (
            [f"{FREEZE} BEGIN:VALARM DURATION:PT1H DTSTART:20270101T000000 END:VALARM"],
            "03-24 00:00",
        ),
        (
            ["DTSTART:20270301T090000 RDATE;VALUE=PERIOD:20270401T090000/PT2H"],
            "03-01 09:00, 04-01 09:00",
        ),
        ([], ""),
    ],
)
def test_it_fires_when_each_event_starts(events, want):
    assert shown(load(*events)) == want


@pytest.mark.parametrize("tz", ["UTC", "Europe/Madrid", "Asia/Tokyo", "America/Los_Angeles"])
@pytest.mark.parametrize(
    "excluded", [";TZID=W.~Europe~Standard~Time:20270308T000000", ":20270307T230000Z"]
)
def test_a_day_that_exchange_leaves_out_is_left_out_in_every_zone(tz, excluded):
    lines = f"DTSTART;VALUE=DATE:20270301 RRULE:FREQ=WEEKLY EXDATE{excluded}"
    for schedule in (load(lines, tz=tz), rrule(lines.replace("~", " "), tz=tz)):
        assert shown(schedule, count=2) == "03-01 00:00, 03-15 00:00"


@pytest.mark.parametrize("name", ["EST", "GMT+0100", "Customized~Time~Zone"])
def test_a_zone_that_the_file_defines_follows_its_definition(name):
    def nightly(tzid, head=""):
        return load(f"DTSTART;TZID={tzid}:20270101T013000 RRULE:FREQ=HOURLY", head=head, tz="UTC")

    defined = nightly(name, EASTERN.format(name))
    year = "2027-01-01", "2028-01-01"
    want = list(between(nightly("America/New_York"), *year))
    assert list(between(defined, *year)) == want
    assert list(between(pickle.loads(pickle.dumps(defined)), *year)) == want


def test_one_files_zone_does_not_change_anothers():
    fixed = "BEGIN:VTIMEZONE TZID:Ours BEGIN:STANDARD DTSTART:16010101T000000 TZOFFSETFROM:{0}"
    fixed += " TZOFFSETTO:{0} END:STANDARD END:VTIMEZONE"
    event = "DTSTART;TZID=Ours:20270301T120000"
    starts = [
        shown(load(event, head=fixed.format(offset), tz="UTC")) for offset in ("+0100", "-0500")
    ]
    assert starts == ["03-01 11:00", "03-01 17:00"]


def test_the_calendars_declared_zone_keeps_a_meeting_at_its_hour():
    events = load(
        "DTSTART:20270322T080000Z RRULE:FREQ=WEEKLY", head="X-WR-TIMEZONE:Europe/Madrid", tz=None
    )
    assert shown(events, count=2) == "03-22 09:00, 03-29 09:00"


def test_as_a_mask_it_matches_while_an_event_lasts():
    lunch = "DTSTART:20270323T120000 DURATION:PT1H30M"
    free = HOURLY - load(FREEZE, lunch)
    assert shown(free, "2027-03-23T10:30") == "03-23 11:00, 03-23 14:00, 03-23 15:00"
    assert shown(free, "2027-03-23T22:30") == "03-23 23:00, 03-27 00:00, 03-27 01:00"
    assert "during 'Change freeze'" in why(free, "2027-03-25T10:00")
    assert shown(HOURLY - load(FREEZE).shift("-2h"), "2027-03-23T21:30", 1) == "03-26 22:00"


def test_an_all_day_event_with_no_zone_is_in_that_of_the_masked_schedule():
    tokyo = cron_parse("0 * * * *", tz="Asia/Tokyo") - load(FREEZE, tz=None)
    assert shown(tokyo, "2027-03-23T22:30", 2) == "03-23 23:00, 03-27 00:00"


def test_an_event_that_ends_off_the_minute_masks_to_the_second():
    freeze = load("DTSTART:20270101T000000 DTEND:20281231T235959")
    first = cron_next(interval("1s", tz=MADRID) - freeze, "2027-01-02")
    assert first.isoformat() == "2028-12-31T23:59:59+01:00"


@pytest.mark.parametrize(
    "lines", ["DTSTART;VALUE=DATE:20270301", "DTSTART:20270301T000000 DTEND:20270302T000000"]
)
def test_the_lines_of_a_rule_last_too(lines):
    mondays = rrule(f"{lines} RRULE:FREQ=WEEKLY")
    assert shown(HOURLY - mondays, "2027-03-07T23:30", 1) == "03-09 00:00"
    assert shown(HOURLY.except_on(mondays), "2027-03-07T23:30", 1) == "03-09 00:00"
    assert loads(dumps(mondays)) == mondays


def test_a_calendar_that_has_been_thinned_is_refused_as_a_mask():
    with pytest.raises(CronError, match="no length"):
        HOURLY - load(FREEZE).every(2, "2027-01-01")


def test_as_days_off_it_is_every_date_that_an_event_touches():
    late = "DTSTART:20270323T233000 DTEND:20270324T000000"
    payday = cron_parse("0 9 25 * *", tz=MADRID).roll(load(FREEZE, late))
    assert shown(payday, "2027-03-01", 1) == "03-22 09:00"
    assert "Change freeze" in why(payday, "2027-03-25T09:00")
    assert shown(loads(dumps(payday)), "2027-03-01", 1) == "03-22 09:00"


def test_summary_keeps_the_occurrences_with_that_title():
    renamed = "UID:1 SUMMARY:Retro RECURRENCE-ID:20270308T080000Z DTSTART:20270308T080000Z"
    assert shown(load(WEEKLY, renamed, FREEZE, summary="FREEZE")) == "03-24 00:00"
    assert shown(load(WEEKLY, renamed, summary="stand"), count=2) == "03-01 09:00, 03-15 09:00"


@pytest.mark.parametrize(
    ("lines", "says"),
    [
        ("DTSTART;TZID=Mars/Olympus:20270301T090000", "nothing defines the time zone"),
        ("DTSTART:tomorrow", "DTSTART: cannot read"),
        ("DTEND:20270301T090000", "DTSTART: it is missing"),
        ("DTSTART:20270301T090000 RRULE:FREQ=SOMETIMES", "unknown frequency"),
        ("DTSTART:20270301T090000 EXDATE;;;", "cannot read the line"),
    ],
)
def test_a_broken_event_is_named_or_with_on_error_skipped(lines, says):
    with pytest.raises(CronError, match=f"the event 'Odd one'.*{says}"):
        load(f"SUMMARY:Odd~one {lines}", FREEZE)
    errors = []
    assert shown(load(f"SUMMARY:Odd~one {lines}", FREEZE, on_error=errors.append)) == "03-24 00:00"
    assert len(errors) == 1


CLEAN = calendar(WEEKLY, FREEZE.replace("Change", "Café"))


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\r\n", "\n").rstrip().encode(),
        CLEAN.lower().encode(),
        CLEAN.replace("\r\n", " \r\n\r\n").encode(),
        b"\r\n".join(line[:12] + b"\r\n\t" + line[12:] for line in CLEAN.encode().splitlines()),
    ],
    ids=["bom", "lf", "lower case", "blank lines", "folded"],
)
def test_a_file_as_it_is_really_saved_reads_the_same(saved, tmp_path):
    (tmp_path / "team.ics").write_bytes(saved)
    assert load_calendar(tmp_path / "team.ics") == load_calendar(CLEAN)
    assert shown(load_calendar(str(tmp_path / "team.ics"), summary="café")) == "03-24 00:00"


def test_a_pasted_calendar_reads_the_same():
    pasted = "\n" + textwrap.indent(CLEAN.replace("\r", ""), "    ")
    assert parse_schedule(pasted, tz=MADRID) == load_calendar(CLEAN, tz=MADRID)


@pytest.mark.parametrize(
    ("contents", "says"),
    [
        (b"", "not a calendar"),
        (b"<html>Please sign in</html>", "not a calendar"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        (CLEAN.encode()[:-40], "cut short"),
        (CLEAN.replace("END:VEVENT", "", 1).encode(), "'END:VEVENT' is missing"),
    ],
)
def test_a_file_that_is_no_whole_calendar_is_refused(contents, says, tmp_path):
    (tmp_path / "team.ics").write_bytes(contents)
    with pytest.raises(CronError, match=f"team.ics: .*{says}"):
        load_calendar(tmp_path / "team.ics", on_error=print)


def test_it_reads_only_local_files_within_the_limit(tmp_path):
    with (tmp_path / "huge.ics").open("wb") as file:
        file.truncate(51 * 1024 * 1024)
    refusals = {
        tmp_path / "huge.ics": "limit of 50 MB",
        tmp_path / "none.ics": "No such file",
        tmp_path: "not a file",
        "https://example.invalid/secret.ics": "only a local calendar",
    }
    for source, says in refusals.items():
        with pytest.raises(CronError, match=says):
            load_calendar(source)
    with pytest.raises(CronError, match="only a DAG file"):
        loads('{"version": 1, "schedule": {"ics": "team.ics"}}')


def test_dumps_stores_the_times_and_no_text():
    event = "SUMMARY:Secret UID:Secret DTSTART;TZID=Secret:20270301T090000 LOCATION:Secret"
    assert "Secret" not in dumps(load(event, head=EASTERN.format("Secret")))


def test_a_title_stays_text():
    events = load(FREEZE.replace("Change", "<script>\x1b[2J"), "SUMMARY:b DTSTART:20270301T090000")
    assert "<script>" in explain(events)
    assert "<script>" not in events._repr_html_()
    texts = [
        explain(events),
        why(events, "2027-03-24"),
        why(HOURLY.except_on(events), "2027-03-24"),
    ]
    assert all("[2J" in text and "\x1b" not in text for text in texts)


def test_explain_and_lint_know_calendars():
    assert explain(load(WEEKLY)) == "At 09:00 on Mondays (Europe/Madrid), from 2027-03-01"
    assert explain(HOURLY - load(FREEZE)).endswith("except during the event 'Change freeze'")
    assert [finding.code for finding in lint(load())] == ["never"]
    assert lint(HOURLY - load(WEEKLY, FREEZE)) == []
