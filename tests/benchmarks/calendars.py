"""A ten-year-old calendar of 5,000 events, beside icalendar and recurring-ical-events."""

import random
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import icalendar
import recurring_ical_events

from cronfp import cron_next, load_calendar
from tests.benchmarks.timing import best, heading, row, spell
from tests.support.calendars import calendar, line

NOW = datetime(2027, 1, 4, 9, 7, tzinfo=ZoneInfo("Europe/Madrid"))
ZONE = ";TZID=Europe/Madrid"
ENDLESS = ["FREQ=YEARLY", "FREQ=WEEKLY", "FREQ=MONTHLY"]


def event(uid, chance):
    """A meeting. One in ten repeats for a while, and one in fifty for ever."""
    start = datetime(2017, 1, 1, chance.randint(8, 17)) + timedelta(days=chance.randrange(3700))
    lines = [f"UID:{uid}", f"SUMMARY:Meeting~{uid}", "DESCRIPTION:" + "An~agenda.~" * 6]
    lines += [line("DTSTART", start, ZONE), line("DTEND", start + timedelta(hours=1), ZONE)]
    if uid % 50 == 0:
        lines.append(f"RRULE:{chance.choice(ENDLESS)}")
    elif uid % 10 == 0:
        lines.append(f"RRULE:FREQ=WEEKLY;COUNT={chance.randint(5, 60)}")
    return " ".join(lines)


def main():
    chance = random.Random(1)
    text = calendar(*(event(uid, chance) for uid in range(5000))).encode()
    times = [NOW - timedelta(hours=chance.randrange(9000)) for _ in range(50)]
    loading, ours = best(lambda: load_calendar(text, tz=NOW.tzinfo), 3)
    parsing, parsed = best(lambda: icalendar.Calendar.from_ical(text), 3)
    theirs = recurring_ical_events.of(parsed)

    def their_next(time):
        return next(each.start for each in theirs.after(time) if each.start > time)

    def compare(work, our_seconds, their_seconds):
        row(work, spell(our_seconds), spell(their_seconds), f"{their_seconds / our_seconds:.1f}x")

    heading("5,000 events", "cronfp", "The reference", "Ratio")
    compare("Loading, beside icalendar", loading, parsing)
    first, _ = best(lambda: cron_next(ours, NOW), 1)
    compare("The next event, the first time", first, best(lambda: their_next(NOW), 1)[0])
    seeks, fires = best(lambda: [cron_next(ours, time) for time in times], 3)
    their_seeks, starts = best(lambda: list(map(their_next, times)), 3)
    assert fires == starts
    compare("The next event, from 50 random times", seeks / 50, their_seeks / 50)
