"""Schedules in English: what each phrase means, and which are refused."""

import random
import subprocess
import sys
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cronfp import (
    CronError,
    DagDefinition,
    Schedule,
    at,
    convert,
    cron_parse,
    dumps,
    interval,
    load_dags,
    loads,
    next_fire,
    parse_schedule,
)
from cronfp.core.phrases.combinators import VOCABULARY
from cronfp.core.phrases.grammar import sentences  # noqa: F401 (it fills VOCABULARY)

EXPRESSIONS = {
    "30 9 * * 1-5": [
        "every weekday at 9:30",
        "WEEKDAYS, 9.30 a.m.",
        "run at 09:30 on Mon\N{EN DASH}Fri",
        "half past 9, Monday to Friday.",
        "daily at 9:30 except weekends",
        "every day except Saturday and Sunday at 9:30",
        "at 9:30, only on working days",
        "9:30am\N{NO-BREAK SPACE}weekdays only",
    ],
    "0 0 * * *": ["daily", "everyday", "nightly", "every day at 12 midnight", "every 24 hours"],
    "0 0 * * 0": ["weekly", "once a week", "every Sunday", "every 1 week"],
    "0 0 1 * *": ["monthly", "at the start of each month", "on day 1 of the month"],
    "0 0 1 1 *": ["yearly", "annually", "on the first of the year", "every Jan 1", "1 January"],
    "0 0 1 */3 *": ["quarterly", "every 3 months", "the first day of each quarter"],
    "0 0 L 3,6,9,12 *": ["at the end of every quarter"],
    "0 0 1 3 *": ["yearly in March"],
    "15 0 * * *": ["12:15 am", "at a quarter past midnight", "15 minutes past midnight"],
    "0 12 * * *": ["12:00 PM", "at noon", "at 12"],
    "0 5 * * *": ["at 5", "five o'clock", "at 5 in the morning"],
    "0 23 * * *": ["every night at 11", "at 11:00 in the evening"],
    "0 9,17 * * *": ["at 9 and 5pm", "twice a day at 9am and at 5pm"],
    "0,30 2 * * *": ["at 2:00 and 2:30"],
    "0 * * * *": ["hourly", "every hour on the hour", "once an hour", "every 60 minutes"],
    "*/5 * * * *": ["every 5 minutes", "every five mins", "each 5m", "at every 5th minute"],
    "*/6 * * * *": ["every 360 seconds"],
    "*/30 * * * *": ["every half hour", "half-hourly", "every 30 minutes at :00 and :30"],
    "5-59/15 * * * *": ["every 15 minutes starting at minute 5"],
    "15,45 * * * *": ["at 15 and 45 minutes past the hour", "twice an hour at :15 and :45"],
    "5 * * * *": ["at the 5th minute of every hour", "hourly at 5 past"],
    "50 */12 * * *": ["every 12 hours at minute 50", "every 12 hours at 0:50"],
    "0 */2 * * *": ["every other hour", "every second hour", "every 120 minutes"],
    "0 9-23/2 * * *": ["every 2 hours starting at 9am", "every 2 hours from 9am"],
    "0 9-17 * * *": ["hourly from 9am to 5pm", "every hour between 9 and 17", "hourly, 9-5pm"],
    "0 13-17 * * *": ["every hour from 1 to 5pm"],
    "0 22-2 * * *": ["every hour from 10pm to 2am"],
    "30 9-17 * * *": ["at minute 30 past every hour from 9 through 17"],
    "*/15 6-21 * * *": ["every 15 minutes except from 22:00 to 05:59"],
    "0 0 * * 5,6,0": ["Fri-Sun", "Fridays through Sundays"],
    "0 9 * 11-3 *": ["at 9, Nov-Mar", "daily at 9 from November to March"],
    "0 9 * 1-7,9-12 *": ["at 9 every day except in August"],
    "0 9 9 9 *": ["9 Sept at 9a.m.", "September 9th, 9 AM", "at 9 on the ninth of Sept."],
    "0 17 * * 5L": ["the last Friday of every month at 5pm", "every last Friday at 17"],
    "0 0 * * 2#2": ["every second Tuesday of the month", "monthly on the 2nd Tuesday"],
    "0 0 * * 1#1,1#3": ["the first and third Monday of each month"],
    "0 0 1,L * *": ["the first and last day of the month", "twice a month, 1st and last day"],
    "0 0 21 * *": ["the twenty-first", "every 21st"],
    "0 0 LW * *": ["the last business day of the month", "on the last weekday"],
    "0 0 15,LW * *": ["the 15th and the last weekday of the month"],
    "0 9 * * 1-6": ["every day but Sunday at 9", "at 9 on all days except Sun"],
    "0 0 1 * 1": ["on the 1st and on Mondays", "Mondays or the 1st"],
    "0 0 1 1,7 *": ["Jan 1 and July 1"],
}


def shown(text, count=4, after="2027-01-01", **options):
    fires = next_fire(parse_schedule(text, **options), after)[:count]
    return ", ".join(f"{fire:%m-%d %H:%M}" for fire in fires)


@pytest.mark.parametrize(
    ("phrase", "expression"),
    [(phrase, expression) for expression, phrases in EXPRESSIONS.items() for phrase in phrases],
)
def test_a_phrase_that_one_expression_can_say_is_that_expression(phrase, expression):
    assert parse_schedule(phrase) == cron_parse(expression)


@pytest.mark.parametrize(
    ("phrase", "want"),
    [
        ("at 3:15 and 4:30", "01-01 03:15, 01-01 04:30, 01-02 03:15, 01-02 04:30"),
        ("every 35 minutes from 9 to 10:30", "01-01 09:00, 01-01 09:35, 01-01 10:10, 01-02 09:00"),
        (
            "hourly from 23:00 to 1am on Fridays",
            "01-01 23:00, 01-02 00:00, 01-02 01:00, 01-08 23:00",
        ),
        ("weekdays at 9 and weekends at 10", "01-01 09:00, 01-02 10:00, 01-03 10:00, 01-04 09:00"),
        ("Friday the 13th", "08-13 00:00, 10-13 00:00, 04-13 00:00, 07-13 00:00"),
        ("Dec 31 to Jan 2 at noon", "01-01 12:00, 01-02 12:00, 12-31 12:00, 01-01 12:00"),
        (
            "the third business day of each month",
            "01-05 00:00, 02-03 00:00, 03-03 00:00, 04-05 00:00",
        ),
        ("the second-to-last Friday at 9", "01-22 09:00, 02-19 09:00, 03-19 09:00, 04-23 09:00"),
        ("weekdays except US holidays", "01-04 00:00, 01-05 00:00, 01-06 00:00, 01-07 00:00"),
        ("daily at 9 until 2027-01-02", "01-01 09:00, 01-02 09:00"),
        ("at 9 from 2027-03-01 to March 2, 2027", "03-01 09:00, 03-02 09:00"),
        ("Mondays, 2 times, starting 2027-02-01", "02-01 00:00, 02-08 00:00"),
        ("on 5 March 2027 at 9 and 17", "03-05 09:00, 03-05 17:00"),
        ("every 12 hours on 2027-03-05", "03-05 00:00, 03-05 12:00"),
        (
            "on the 2nd, moved to the next business day",
            "01-04 00:00, 02-02 00:00, 03-02 00:00, 04-02 00:00",
        ),
        (
            "every 2 hours starting 2027-01-05 at 9:30",
            "01-05 09:30, 01-05 11:30, 01-05 13:30, 01-05 15:30",
        ),
        (
            "every 10 hours starting 2027-01-05",
            "01-05 00:00, 01-05 10:00, 01-05 20:00, 01-06 06:00",
        ),
        (
            "every 3 days starting 2027-01-05 08:00",
            "01-05 08:00, 01-08 08:00, 01-11 08:00, 01-14 08:00",
        ),
        ("every 2 weeks starting 2027-01-05", "01-05 00:00, 01-19 00:00, 02-02 00:00, 02-16 00:00"),
        ("every 5 months from 2027-02-10", "02-10 00:00, 07-10 00:00, 12-10 00:00, 05-10 00:00"),
        (
            "every other Tuesday at 10:00 starting 2027-01-06",
            "01-12 10:00, 01-26 10:00, 02-09 10:00, 02-23 10:00",
        ),
        (
            "every other week on Monday and Wednesday starting 2027-01-04",
            "01-04 00:00, 01-06 00:00, 01-18 00:00, 01-20 00:00",
        ),
    ],
)
def test_other_phrases_fire_as_they_say(phrase, want):
    assert shown(phrase) == want


@pytest.mark.parametrize(
    "length", ["35 minutes", "10 hours", "25 hours", "1.5 hours", "45 seconds"]
)
def test_a_frequency_that_divides_no_hour_or_day_keeps_even_gaps(length):
    assert parse_schedule(f"every {length}") == interval(length)


def test_every_second_is_a_frequency():
    assert parse_schedule("every second") == cron_parse("* * * * * *", dialect="seconds")


def test_one_date_and_time_is_a_one_off():
    assert parse_schedule("on 2027-03-05 at 9pm UTC") == at("2027-03-05T21:00Z")


def test_the_parts_may_come_in_any_order():
    parts = ["every 15 minutes", "from 9am to 5pm", "Monday to Friday", "except in August", "UTC"]
    fires = {
        tuple(next_fire(", ".join(order), "2027-07-30T16:40Z")[:3]) for order in permutations(parts)
    }
    assert [[f"{fire:%m-%d %H:%M}" for fire in each] for each in fires] == [
        ["07-30 16:45", "07-30 17:00", "09-01 09:00"]
    ]


@pytest.mark.parametrize(
    ("phrase", "zone"),
    [
        ("at 9 in america/new_york", "America/New_York"),
        ("9am Mon/Fri (America/Port-au-Prince)", "America/Port-au-Prince"),
        ("at 9 GMT", "UTC"),
        ("at 9 UTC+5:30", "UTC+05:30"),
        ("CRON_TZ=Asia/Tokyo at 9", "Asia/Tokyo"),
        ("at 9", "Europe/Madrid"),
    ],
)
def test_a_zone_in_the_text_wins(phrase, zone):
    assert str(parse_schedule(phrase, tz="Europe/Madrid").tz) == zone


def test_since_is_the_start_unless_the_text_has_one():
    assert shown("every other Tuesday", 2, since="2027-02-01") == "02-02 00:00, 02-16 00:00"
    assert shown("weekly", 1, since="2027-02-01T10:20") == "02-07 00:00"
    assert shown("daily starting 2027-03-01", 1, since="2027-02-01") == "03-01 00:00"
    assert shown("0 9 * * *", 1, since="2027-06-01") == "06-01 09:00"


@pytest.mark.parametrize(
    ("phrase", "token", "says"),
    [
        ("every Fridat at 9", "Fridat", "did you mean 'friday'"),
        ("weekdays at 9 please", "please", "unknown word"),
        ("biweekly", "biweekly", "every other week"),
        ("semi-monthly", "semi-monthly", "twice"),
        ("at 9am EST", "EST", "America/New_York"),
        ("at 9am (CET)", "CET", "Europe/Paris"),
        ("at 9 Europe/Madird", "Europe/Madird", "Europe/Madrid"),
        ("every second Tuesday", "every second Tuesday", "every other Tuesday"),
        ("every 3rd day of the month", "every 3rd day of the month", "one date"),
        ("hourly from 9 to 5", "from 9 to 5", "am or pm"),
        ("at 3 and 6pm", "at 3 and 6pm", "am or pm"),
        ("at 25:00", "25:00", "no such time"),
        ("at 9:75", "9:75", "no such time"),
        ("at 14am", "14am", "no such time"),
        ("on the 32nd", "32nd", "out of range"),
        ("every 0 minutes", "every 0 minutes", "zero"),
        ("every 0 weeks", "every 0 weeks", "zero"),
        ("every 0 months", "every 0 months", "zero"),
        ("weekdays except holidays", "holidays", "US holidays"),
        ("at 9 on Mondays at 10", "at 10", "twice"),
        ("Mondays at", "", "ends too soon"),
        ("daily starting Monday 2027-01-05", "Monday 2027-01-05", "is a Tuesday"),
        ("at 9 except Wednesday, Monday to Friday", "Wednesday, Monday to Friday", "twice"),
        ("twice a day", None, "8am and 8pm"),
        ("3 times a week on Mon and Fri", None, "names 2"),
        ("every other Tuesday", None, "starting"),
        ("every 3 days", None, "starting"),
        ("every 5 months", None, "starting"),
        ("monthly on Monday", None, "first Monday"),
        ("weekly on the 15th", None, "don't go together"),
        ("daily weekly", None, "more often"),
        ("February 30", None, "no day"),
        ("the sixth Friday of the month", None, "so many"),
        ("every morning", None, "no fixed hours"),
        ("every evening at 8am", None, "not in the evening"),
        ("Friday night at 1am", None, "or on the next"),
        ("from 9am to 5pm", None, "needs a frequency"),
        ("every hour at 15", None, ":15"),
        ("at 9 and on Mondays", "at 9 and on Mondays", "what 'and' joins"),
        ("UTC", None, "doesn't say when"),
        ("daily starting Jan 5", "Jan 5", "needs a year"),
    ],
)
def test_it_never_guesses(phrase, token, says):
    with pytest.raises(CronError) as caught:
        parse_schedule(phrase)
    assert says in caught.value.message
    assert caught.value.token == token


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("0 9 * * mnday", "day of week: unknown name"),
        ("0 9 1 1 mnday", "day of week: unknown name"),
        ("0 9 1 mon", "expected 5 fields"),
        ("O 9 1 1 1", "minute"),
        ("@dayly", "unknown macro"),
        ("", "empty"),
    ],
)
def test_a_mistyped_expression_still_gets_its_cron_error(text, says):
    with pytest.raises(CronError, match=says):
        parse_schedule(text)


def test_cron_parse_points_to_parse_schedule():
    with pytest.raises(CronError, match=r"is English.*parse_schedule"):
        cron_parse("every weekday at 9:30")


def test_another_systems_dialect_reads_no_english():
    with pytest.raises(CronError, match="is English"):
        parse_schedule("every day", dialect="kubernetes")


def test_english_works_wherever_text_does(tmp_path):
    phrase = "every weekday at 9:30"
    expression = cron_parse("30 9 * * 1-5")
    (tmp_path / "report.yaml").write_text(f"schedule: {phrase}\nsteps:\n  - command: 'true'\n")
    [dag] = load_dags(tmp_path, tz="UTC")
    assert dag.schedule == cron_parse("30 9 * * 1-5", tz="UTC")
    assert DagDefinition("report", phrase).schedule == expression
    assert loads(dumps(phrase)) == expression
    assert convert(phrase, "aws") == ["cron(30 9 ? * MON-FRI *)"]


def test_the_grammar_is_loaded_only_for_english():
    code = "import sys, cronfp; cronfp.parse_schedule('0 9 1 1 mon'); print(*sys.modules)"
    assert "phrases" not in subprocess.check_output([sys.executable, "-c", code], text=True)


def test_a_text_over_the_limit_is_refused():
    with pytest.raises(CronError, match="the limit is 1,000"):
        parse_schedule("daily " * 200)


def assert_a_schedule_or_an_error(text):
    try:
        schedule = parse_schedule(text)
    except CronError as error:
        assert str(error)
    else:
        assert isinstance(schedule, Schedule)
        assert loads(dumps(schedule)) == schedule


ODD_TOKENS = "0 1 5 12 31 60 366 2027 0001 9999 1e9 99999999999 1st 31st 400th 9:30 :05 0.5 UTC+99"
ODD_DATES = ["0001-01-01", "9999-12-31", "2027-02-30", "2027-01-05", "9999-12-31T23:59-12:00"]
PHRASES = [phrase for phrases in EXPRESSIONS.values() for phrase in phrases]


@given(st.text(max_size=60))
def test_random_text_gives_a_schedule_or_an_error(text):
    assert_a_schedule_or_an_error(f"at {text}")


@given(st.integers())
def test_shuffled_words_give_a_schedule_or_an_error(seed):
    extras = [*sorted(VOCABULARY), *ODD_TOKENS.split() * 10, *ODD_DATES * 10]
    chance = random.Random(seed)
    for _ in range(20):
        words = " ".join(chance.sample(PHRASES, chance.randint(1, 2))).split()
        words[chance.randrange(len(words))] = chance.choice(extras)
        if chance.random() < 0.3:
            chance.shuffle(words)
        assert_a_schedule_or_an_error(" ".join(words))
