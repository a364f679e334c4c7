"""Calendars for tests: written out, and random."""

from datetime import datetime, timedelta

from hypothesis import strategies as st

ZONES = ["", ";TZID=Europe/Madrid", ";TZID=America/New_York", "Z", ";VALUE=DATE"]
RULES = [
    "FREQ=DAILY",
    "FREQ=DAILY;INTERVAL=3",
    "FREQ=WEEKLY",
    "FREQ=WEEKLY;INTERVAL=2",
    "FREQ=MONTHLY",
]


def calendar(*events, head=""):
    """The text of a calendar. Each event is its lines, with spaces or newlines between them."""
    lines = ["BEGIN:VCALENDAR", *head.split()]
    for event in events:
        lines += ["BEGIN:VEVENT", *event.split(), "END:VEVENT"]
    return "\r\n".join([*lines, "END:VCALENDAR", ""]).replace("~", " ")


def line(name, time, zone):
    if zone == ";VALUE=DATE":
        return f"{name}{zone}:{time:%Y%m%d}"
    return f"{name}:{time:%Y%m%dT%H%M%S}Z" if zone == "Z" else f"{name}{zone}:{time:%Y%m%dT%H%M%S}"


@st.composite
def _versions(draw, uid):
    zone = draw(st.sampled_from(ZONES))
    unit = timedelta(days=1) if zone == ";VALUE=DATE" else timedelta(hours=1)
    start = datetime(2027, 3, draw(st.integers(1, 28)), draw(st.sampled_from([0, 9, 12, 23])))

    def event(start, *more):
        end = line("DTEND", start + draw(st.integers(1, 3)) * unit, zone)
        return " ".join([f"UID:{uid}", line("DTSTART", start, zone), end, *more])

    rule = draw(st.sampled_from([None, *RULES]))
    if rule is None:
        return [event(start)]
    gap = {"FREQ=DAILY": 1, RULES[1]: 3, "FREQ=WEEKLY": 7, RULES[3]: 14}.get(rule)
    times = [
        start + timedelta(days=n * gap) if gap else start.replace(month=3 + n) for n in range(6)
    ]
    removed, *changed = draw(st.permutations(times))[: draw(st.integers(1, 4))]
    ending = draw(st.sampled_from(["", ";COUNT=8"]))
    versions = [event(start, f"RRULE:{rule}{ending}", line("EXDATE", removed, zone))]
    for time in changed:
        extent = draw(st.sampled_from(["", "", ";RANGE=THISANDFUTURE"]))
        status = draw(st.sampled_from(["CONFIRMED", "CONFIRMED", "CANCELLED"]))
        moved = time + draw(st.sampled_from([-2, 0, 1, 48])) * unit
        replaces = line(f"RECURRENCE-ID{extent}", time, zone)
        versions.append(event(moved, replaces, f"STATUS:{status}"))
    return versions


@st.composite
def calendars(draw):
    """Calendars of spring 2027, with moved and cancelled occurrences."""
    events = [each for uid in range(draw(st.integers(1, 4))) for each in draw(_versions(uid))]
    return calendar(*draw(st.permutations(events)))
