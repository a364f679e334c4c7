"""A slow, plain model of cron that shares no code with the library, and strategies that feed
both.
"""

import calendar
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import NamedTuple
from zoneinfo import ZoneInfo

from hypothesis import strategies as st

MINUTE = timedelta(minutes=1)
DAY = timedelta(days=1)
MADRID = ZoneInfo("Europe/Madrid")
ZONES = [
    "Australia/Lord_Howe",
    "America/Santiago",
    "America/Havana",
    "Africa/Cairo",
    "Europe/Dublin",
    "Antarctica/Troll",
    "Pacific/Chatham",
    "Pacific/Apia",
    "America/St_Johns",
    "America/Nuuk",
    "Europe/Madrid",
]


def madrid(text, fold=0):
    return datetime.fromisoformat(text).replace(tzinfo=MADRID, fold=fold)


def utc(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC)


def iso(times):
    """Times as text, since the two passes of a repeated hour compare equal."""
    return [time.isoformat() for time in times]


def _length(day):
    return calendar.monthrange(day.year, day.month)[1]


def _is_nearest_weekday(day, target):
    weekdays = [n for n in range(1, _length(day) + 1) if day.replace(day=n).weekday() < 5]
    return target <= _length(day) and day.day == min(weekdays, key=lambda n: abs(n - target))


@st.composite
def _item(draw, low, high, favourites=()):
    """The text of one classic item, and the set that it stands for."""
    if favourites:
        number = st.sampled_from(favourites) | st.integers(low, high)
    else:
        number = st.integers(low, high)
    first = draw(number)
    last = draw(number)
    step = draw(st.sampled_from([1, 2, 3, 5, 7, 15, 20, 30]))
    cycle = [*range(low, high + 1)] * 2
    run = cycle[first - low : cycle.index(last, first - low) + 1]
    forms = [
        ("*", range(low, high + 1)),
        (f"*/{step}", range(low, high + 1, step)),
        (f"{first}", [first]),
        (f"{last:02}", [last]),
        (f"{first}-{last}", run),
        (f"{first}-{last}/{step}", run[::step]),
        (f"{first}/{step}", range(first, high + 1, step)),
    ]
    text, values = draw(st.sampled_from(forms))
    return text, set(values)


def _field(low, high, part, favourites=(), rules=None):
    items = _item(low, high, favourites).map(
        lambda item: (item[0], lambda time: part(time) in item[1])
    )
    return st.lists(items | rules if rules is not None else items, min_size=1, max_size=2).map(
        lambda items: (
            ",".join(text for text, _ in items),
            lambda time: any(test(time) for _, test in items),
        )
    )


_DATE_RULES = st.one_of(
    st.just(("L", lambda t: t.day == _length(t))),
    st.just(("LW", lambda t: _is_nearest_weekday(t, _length(t)))),
    st.integers(0, 30).map(lambda n: (f"L-{n}", lambda t: t.day == _length(t) - n)),
    st.integers(1, 31).map(lambda n: (f"{n}W", lambda t: _is_nearest_weekday(t, n))),
)
_WEEKDAY_RULES = st.one_of(
    st.integers(0, 7).map(
        lambda d: (f"{d}L", lambda t: t.isoweekday() % 7 == d % 7 and t.day + 7 > _length(t))
    ),
    st.tuples(st.integers(0, 7), st.integers(1, 5)).map(
        lambda p: (
            f"{p[0]}#{p[1]}",
            lambda t: t.isoweekday() % 7 == p[0] % 7 and (t.day + 6) // 7 == p[1],
        )
    ),
)
_ANY = st.just(("*", lambda time: True))


class Cron(NamedTuple):
    text: str
    tests: tuple

    def __repr__(self):
        return repr(self.text)

    def on_day(self, time):
        _, _, dom, month, dow = self.tests
        items = ",".join(self.text.split()[2::2]).split(",")
        both = "*" in items or "*/1" in items
        return month(time) and ((dom(time) and dow(time)) if both else (dom(time) or dow(time)))

    def allows(self, time):
        return self.tests[0](time) and self.tests[1](time) and self.on_day(time)

    @property
    def is_fixed(self):
        minute, hour = self.text.split()[:2]
        all_hours = all(self.tests[1](datetime(2000, 1, 1, h)) for h in range(24))
        return minute[0] != "*" and hour[0] != "*" and not all_hours

    def fires(self, start, end, dst="once"):
        """Every fire with start <= t < end, by looking at each minute of real time."""
        fixed = self.is_fixed
        start_utc = start.astimezone(UTC)
        end_utc = end.astimezone(UTC)
        now = start_utc.replace(second=0, microsecond=0) - timedelta(hours=4)
        latest = now.astimezone(start.tzinfo).replace(tzinfo=None)
        found = []
        while (now := now + MINUTE) < end_utc:
            local = now.astimezone(start.tzinfo)
            wall = local.replace(tzinfo=None)
            passed = [latest + n * MINUTE for n in range(1, (wall - latest) // MINUTE + 1)]
            candidates = [wall] if not fixed or len(passed) > 181 else passed
            if dst != "once":
                is_first_of_two = local.utcoffset() != local.replace(fold=1).utcoffset()
                if {"first": local.fold, "second": is_first_of_two}.get(dst):
                    candidates = []
                else:
                    candidates = [wall]
            if now >= start_utc and any(map(self.allows, candidates)):
                found.append(local)
            latest = max(latest, wall)
        return found


def crons(any_day=False):
    dates = _ANY
    months = _ANY
    if not any_day:
        dates |= _field(1, 31, lambda t: t.day, (1, 28, 29, 30, 31), _DATE_RULES)
        months |= _field(1, 12, lambda t: t.month, (2,))
    fields = [
        _field(0, 59, lambda t: t.minute, (0, 15, 30, 45)),
        _field(0, 23, lambda t: t.hour, (0, 1, 2, 3, 23)),
        dates,
        months,
        _ANY | _field(0, 6, lambda t: t.isoweekday() % 7, (0, 6), _WEEKDAY_RULES),
    ]
    return st.tuples(*fields).map(
        lambda fs: Cron(" ".join(text for text, _ in fs), tuple(test for _, test in fs))
    )


@cache
def _changes(zone):
    tz = ZoneInfo(zone)
    days = [
        datetime(year, 1, 1, tzinfo=UTC) + n * DAY
        for year in (2010, 2011, 2024, 2100)
        for n in range(365)
    ]
    return [
        day
        for day in days
        if day.astimezone(tz).utcoffset() != (day + DAY).astimezone(tz).utcoffset()
    ]


@st.composite
def near_changes(draw):
    """A time in the day or so before a clock change, or just after one."""
    zone = draw(st.sampled_from(ZONES))
    offset = timedelta(
        minutes=draw(st.integers(-900, 1440)), seconds=draw(st.sampled_from([0, 0, 30.5]))
    )
    return (draw(st.sampled_from(_changes(zone))) + offset).astimezone(ZoneInfo(zone))


def later(time, **by):
    return (time.astimezone(UTC) + timedelta(**by)).astimezone(time.tzinfo)
