"""Inputs within the stated limits that try to make a schedule slow. Each function builds one."""

import json
from functools import reduce

import holidays

from cronfp import cron_parse, interval, loads, parse_schedule, rrule, union
from tests.support.calendars import calendar

START = "DTSTART:20000101T000000"
ALL_DAYS = ",".join(f"{n}{day}" for n in range(-53, 54) if n for day in ("MO", "TU", "WE"))


def stored(parts):
    return loads(json.dumps({"version": 1, "schedule": {"any": list(parts)}}))


def rules(*texts):
    return "\n".join([START, *(f"RRULE:{text}" for text in texts)])


def stored_rules(text, count):
    return stored({"rrule": rules(text.format(n=n + 1))} for n in range(count))


def pasted(lines, head=""):
    text = calendar(*(f"{START} {lines.format(n=n + 1)}" for n in range(4000)), head=head)
    return parse_schedule(
        text[: text.rindex("BEGIN:VEVENT", 0, 249_000)] + "END:VCALENDAR", tz="UTC"
    )


def doubled(times):
    return reduce(lambda each, _: each | each.shift("1m"), range(times), cron_parse("0 9 * * *"))


def every_country():
    countries = [
        holidays.country_holidays(code) for code in holidays.list_supported_countries(False)
    ]
    return lambda: cron_parse("0 9 * * *").except_on(countries).every(2, since="1900-01-01")


RESTLESS_ZONE = (
    "BEGIN:VTIMEZONE TZID:X BEGIN:STANDARD DTSTART:16010101T000000 RRULE:{} "
    "TZOFFSETFROM:+0100 TZOFFSETTO:+0200 END:STANDARD END:VTIMEZONE"
)

HOSTILE = {
    "Ten secondly rules with a count of a million": lambda: rrule(
        rules(*(f"FREQ=SECONDLY;COUNT=1000000;INTERVAL={86399 - n}" for n in range(10)))
    ),
    "100 daily rules with counts near a million": lambda: stored(
        {"rrule": rules(f"FREQ=DAILY;COUNT={1_000_000 - n}")} for n in range(100)
    ),
    "A count that ran out, of days since the year 1": lambda: rrule(
        "DTSTART:00010101T000000\nRRULE:FREQ=DAILY;COUNT=700000"
    ),
    "100 rules that rarely fire": lambda: stored_rules(
        "FREQ=DAILY;INTERVAL={n}000;BYMONTH=2;BYMONTHDAY=29;BYDAY=MO", 100
    ),
    "100 rules that never fire": lambda: stored_rules("FREQ=DAILY;INTERVAL=7;BYDAY=MO", 100),
    "400 rules with hundreds of weekdays": lambda: stored_rules(
        f"FREQ=YEARLY;INTERVAL={{n}};BYYEARDAY=1;BYDAY={ALL_DAYS}", 400
    ),
    "2,000 rules with a position that never comes": lambda: stored_rules(
        "FREQ=MINUTELY;INTERVAL={n};BYSECOND=1,2,3,4,5,6,7,8,9,10,11,12;BYSETPOS=13", 2000
    ),
    "A secondly rule with 6,000 exceptions": lambda: rrule(
        rules("FREQ=SECONDLY")
        + "\nEXDATE:"
        + ",".join(f"{2000 + n % 90}0101T000000" for n in range(6000))
    ),
    "A union that doubles 24 times": lambda: doubled(24),
    "A union that doubles 10 times": lambda: doubled(10),
    "5,000 stored phrases": lambda: stored(
        f"every {n + 61} minutes on weekdays" for n in range(4999)
    ),
    "A phrase of many ranges": lambda: parse_schedule(
        "; ".join(f"every second from 0:00:{n:02} to 23:59" for n in range(25))
    ),
    "A pasted calendar of single events": lambda: pasted("DURATION:PT{n}M"),
    "A pasted calendar of secondly rules": lambda: pasted("RRULE:FREQ=SECONDLY;INTERVAL={n}"),
    "A pasted calendar of rules that never fire": lambda: pasted(
        "RRULE:FREQ=DAILY;INTERVAL=7;BYDAY=MO"
    ),
    "A zone that changes every second": lambda: parse_schedule(
        calendar(
            "DTSTART;TZID=X:20270101T000000 RRULE:FREQ=DAILY",
            head=RESTLESS_ZONE.format("FREQ=SECONDLY"),
        )
    ),
    "A mask of overlapping events, one each second": lambda: (
        interval("1s") - rrule(f"{START}\nDURATION:P1000D\nRRULE:FREQ=SECONDLY")
    ),
    "Days off that are every day": lambda: cron_parse("0 9 * * *").roll(rrule(rules("FREQ=DAILY"))),
    "2,000 dense expressions, each shifted": lambda: stored(
        {
            "cron": f"{n % 30}-59 {n // 30 % 30}-59 {n // 900}-23 * * *",
            "dialect": "seconds",
            "then": [{"shift": "1s"}],
        }
        for n in range(2000)
    ),
    "Each second of 23 dates, in 23 expressions": lambda: union(
        *(cron_parse(f"{day}-59 * * {day} * *", dialect="seconds") for day in range(1, 24))
    ),
}
