"""systemd's calendar events, such as `Mon..Fri *-*-* 09:00 Europe/Madrid`.

They hold the same fields as cron does.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta, tzinfo

from cronfp.core.cron.abilities import Abilities, Notation
from cronfp.core.cron.dialect import ALL_FIELDS, Dialect, Layout, Refusal
from cronfp.core.errors import CronError, did_you_mean, quote
from cronfp.core.fields import (
    DAY_OF_MONTH,
    DAY_OF_WEEK,
    HOUR,
    MINUTE,
    MONTH,
    SECOND,
    YEAR,
    Field,
    one_of,
    onwards,
    rising,
    star,
    stepped,
    value,
)
from cronfp.core.times.days import LastDay
from cronfp.core.times.instants import EPOCH
from cronfp.core.times.zones import zone_name, zone_of

_MACROS = {
    "minutely": "*:*",
    "hourly": "*:00",
    "daily": "00:00",
    "weekly": "Mon",
    "monthly": "*-01",
    "quarterly": "01,04,07,10-01",
    **dict.fromkeys(("semiannually", "semi-annually", "biannually", "bi-annually"), "01,07-01"),
    **dict.fromkeys(("yearly", "annually"), "01-01"),
}
_PART = r"[\d*.,/]+"
_EVENT = re.compile(
    rf"""(?:(?P<weekday>[A-Za-z][A-Za-z.,/-]*?),?(?:\ |$))?
    (?:(?:(?P<year>{_PART})-)?(?P<month>{_PART})(?P<mark>[-~])(?P<day>{_PART})(?:\ |$))?
    (?:(?P<hour>{_PART}):(?P<minute>{_PART})(?::(?P<second>{_PART}))?)?""",
    re.VERBOSE | re.ASCII,
)
_DATE_PARTS = ("weekday", "year", "month", "day")
_TIME_PARTS = ("hour", "minute", "second")
_EXAMPLE = "write it like Mon..Fri *-*-* 09:00; a date has no names"
_FROM_THE_END = Field(DAY_OF_MONTH.name, 1, 28)
_MONDAY_FIRST = Field(DAY_OF_WEEK.name, 1, 7, (*DAY_OF_WEEK.names[1:], "Sunday"))
_NUMBERED = [field.name for field in ALL_FIELDS if field is not DAY_OF_WEEK]


def _numbers(field: Field, text: str) -> Sequence[int] | None:
    """Parse `*`, `5`, `9..17`, `9..17/2` or `20/15`. The last must have room to repeat."""
    run = one_of(star, value, stepped(one_of(rising, onwards)), rising)(
        field, text.replace("..", "-")
    )
    if run and len(run) == 1 and "/" in text and ".." not in text:
        raise field.error(text, f"{quote(text)} has no room to repeat", f"write {run[0]}")
    return run


def _years(field: Field, text: str) -> Sequence[int] | None:
    """Parse years. Two digits mean a year from 1970 to 2069."""

    def in_full(found: re.Match[str]) -> str:
        return str(int(found[0]) + (2000 if int(found[0]) < 70 else 1900))

    return _numbers(field, re.sub(r"(?<![\d/])\d\d?(?!\d)", in_full, text))


def _from_the_end(field: Field, text: str) -> Sequence[LastDay] | None:
    """Parse `~1`, the last day, and `~7/2`, which steps towards it."""
    if not text.startswith("~"):
        return None
    head, slash, step = text[1:].partition("/")
    if slash and (first := value(_FROM_THE_END, head)):
        run = stepped(lambda *_: range(first[0], 0, -1))(field, text)
        if run and len(run) == 1:
            raise field.error(step, f"{quote(text)} has no room to repeat", f"write ~{run[0]}")
    else:
        run = _numbers(_FROM_THE_END, text[1:])
    return None if run is None else [LastDay(place - 1) for place in run]


def _weekdays(field: Field, text: str) -> Sequence[int] | None:
    return one_of(star, value, rising)(field, text.replace("..", "-"))


class _CalendarEvent(Layout):
    """`[weekday] [[year-]month-day] [hour:minute[:second]] [zone]`.

    It may also be a macro, or `@` and a Unix time.
    """

    def split(
        self, text: str, dialect: Dialect, key: str | None
    ) -> tuple[tzinfo | None, list[str]]:
        words = text.split()
        has_zone = len(words) > 1 and words[-1][0].isalpha()
        zone = _zone(words.pop()) if has_zone else None
        event = " ".join(words)
        if re.fullmatch(r"@[0-9]{1,10}", event):
            zone = zone_of("UTC")
            event = f"{EPOCH + timedelta(seconds=int(event[1:])):%Y-%m-%d %H:%M:%S}"
        found = _EVENT.fullmatch(_MACROS.get(event.lower(), event))
        if not (found and event):
            remedy = did_you_mean(event, list(_MACROS), 0.8) or _EXAMPLE
            raise CronError("this is not a calendar event", remedy=remedy)

        weekday, year, month, day = (found[name] or "*" for name in _DATE_PARTS)
        hour, minute, second = (found[name] or "00" for name in _TIME_PARTS)
        if found["mark"] == "~" and day != "*":
            day = "~" + day.replace(",", ",~")
        whole_second = re.sub(r"(?<=\d)\.0+(?!\d)", "", second)
        return zone, [weekday, year, month, day, hour, minute, whole_second]

    def join(self, words: Sequence[str], zone: tzinfo | None = None) -> str:
        weekday, year, month, day, *time = words
        if day.startswith("~"):
            date = f"{year}-{month}{day.replace(',~', ',')}"
        else:
            date = f"{year}-{month}-{day}"
        parts = [weekday.replace("*", ""), date, ":".join(time), zone_name(zone)]
        return " ".join(filter(None, parts))


def _zone(name: str) -> tzinfo:
    zone = zone_of(name)
    if name != str(zone) and name.upper() != "UTC":
        raise CronError(
            f"unknown time zone {quote(name)}", field="zone", token=name, remedy=f"write {zone}"
        )
    return zone


SYSTEMD = Dialect(
    "systemd",
    {
        _MONDAY_FIRST: _weekdays,
        YEAR: _years,
        MONTH: _numbers,
        replace(DAY_OF_MONTH, overflow="the last day is ~1"): one_of(_from_the_end, _numbers),
        **dict.fromkeys((HOUR, MINUTE, SECOND), _numbers),
    },
    days="both",
    dst="first",
    refusals=[
        Refusal(
            _NUMBERED,
            r"\*/",
            "* takes no step here",
            "start from the first value, as in 0/15 or 1/2",
        ),
        Refusal(_NUMBERED, r"\*.|.\*", "* stands for a whole field", "write it alone"),
        Refusal(
            [SECOND.name], r"\d\.\d+", "cronfp has no fractions of a second", "write whole seconds"
        ),
        Refusal(
            [*_NUMBERED, DAY_OF_WEEK.name],
            r"^,|,,|,$",
            "the list has an empty item",
            "remove the spare comma",
        ),
        Refusal(
            [DAY_OF_WEEK.name],
            r"(?i)\b(tues|thurs?)\b",
            "names are whole or of three letters",
            "cut it short",
        ),
    ],
    layout=_CalendarEvent(),
    abilities=Abilities(zones="named", last_day="~1", merges_texts=True, overshoots=True),
    notation=Notation(
        through="..",
        digits=2,
        has_star_steps=False,
        has_capital_names=False,
        week_starts_on_monday=True,
        counts_from_the_end=True,
    ),
)
