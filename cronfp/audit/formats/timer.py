"""Read the schedules of systemd timers."""

import re
from collections.abc import Iterator, Sequence
from datetime import timedelta, tzinfo
from math import inf
from pathlib import Path
from typing import NamedTuple

from cronfp.audit.formats.found import TEMPLATED, Found, Unread, with_location
from cronfp.audit.formats.templates import is_filled_in, without_templates
from cronfp.core.algebra.union import union
from cronfp.core.dags.definition import DagDefinition
from cronfp.core.dags.file_details import FileDetails
from cronfp.core.dags.findings import Finding
from cronfp.core.errors import CronError, did_you_mean, printable, quote
from cronfp.core.schedules.parse import cron_parse
from cronfp.core.times.durations import ONE_SECOND

_RELATIVE = ("OnActiveSec", "OnBootSec", "OnStartupSec", "OnUnitActiveSec", "OnUnitInactiveSec")
_KEYS = (
    "OnCalendar",
    *_RELATIVE,
    "AccuracySec",
    "DeferReactivation",
    "FixedRandomDelay",
    "OnClockChange",
    "OnTimezoneChange",
    "Persistent",
    "RandomizedDelaySec",
    "RandomizedOffsetSec",
    "RemainAfterElapse",
    "Unit",
    "WakeSystem",
)
_TRUE = ("1", "yes", "y", "true", "t", "on")
_FALSE = ("0", "no", "n", "false", "f", "off")
_UNIT_NAME = r"\S+\.(?:service|socket|target|device|mount|automount|swap|path|slice|scope)"
_SECONDS_IN = {
    "us|usec|\u00b5s|\u03bcs": 1e-6,
    "ms|msec": 1e-3,
    "|s|sec|seconds?": 1,
    "m|min|minutes?": 60,
    "h|hr|hours?": 3600,
    "d|days?": 86_400,
    "w|weeks?": 604_800,
    "M|months?": 2_629_800,
    "y|years?": 31_557_600,
}
_LONGEST_DELAY = 1e9
_PART_OF_A_SPAN = r"\+?(\d{1,12}(?:\.\d+)?|\.\d+)(?![\d.]) *([a-zA-Z\u00b5\u03bc]*) *"
_STARTS_AS_A_UNIT = re.compile(r"(?:[ \t]*(?:[#;{].*)?\n)*+[ \t]*\[(?:Unit|Timer|Install)\]")


class _Setting(NamedTuple):
    path: Path
    line: int
    key: str
    value: str


def is_timer(text: str) -> bool:
    """Return whether a text is a timer's unit or a drop-in for one."""
    return "[Timer]" in text and bool(_STARTS_AS_A_UNIT.match(text))


def read_timer(name: str, files: Sequence[tuple[Path, str]], tz: tzinfo) -> Iterator[Found]:
    """Yield a timer as a DAG, from its unit and drop-ins. One with only relative times has none."""
    settings = [each for path, text in files for each in _settings(path, without_templates(text))]
    yield from _misspelt(settings)
    schedules = []
    places = []
    for event in _calendar_events(settings):
        text = _with_instance(event.value, name)
        if reason := _why_unread(text):
            yield Unread(event.path, event.line, reason)
            continue
        try:
            schedules.append(cron_parse(text, tz=tz, dialect="systemd"))
            places.append(event)
        except CronError as error:
            yield with_location(error, event.path, event.line)
    findings = tuple(_ignored_values(settings))
    if not schedules:
        if findings:
            details = FileDetails(findings=findings, line=settings[0].line)
            yield DagDefinition(printable(name), None, settings[0].path, details=details)
        return
    schedule = union(*schedules)
    latest = {setting.key: setting for setting in settings}
    if setting := latest.get("RandomizedDelaySec"):
        delay = _delay(setting)
        if not isinstance(delay, timedelta):
            yield delay
        elif delay > ONE_SECOND:
            schedule = schedule.jitter(delay, key=name)
    entries = [
        (place.line, each)
        for place, each in zip(places, schedules, strict=True)
        if place.path == places[0].path
    ]
    # A fire that comes during a run starts the service again when that ends, unless it is deferred.
    deferral = latest.get("DeferReactivation")
    is_deferred = deferral is not None and deferral.value.lower() in _TRUE
    yield DagDefinition(
        printable(name),
        schedule,
        places[0].path,
        overlap_policy="skip" if is_deferred else "latest",
        details=FileDetails(findings=findings, line=places[0].line, entries=tuple(entries)),
    )


def _misspelt(settings: Sequence[_Setting]) -> Iterator[CronError]:
    """Yield an error for each key that is close to a known one.

    Others may be from a later systemd.
    """
    for path, line, key, _ in settings:
        if key not in _KEYS and (remedy := did_you_mean(key, _KEYS, cutoff=0.8)):
            problem = f"systemd ignores the unknown key {quote(key)}"
            yield CronError(problem, path=path, line=line, remedy=remedy)


def _ignored_values(settings: Sequence[_Setting]) -> Iterator[Finding]:
    """Yield a finding for each value that systemd can't parse. It starts the timer without it."""
    for path, line, key, value in settings:
        if key in _KEYS and not _why_unread(value) and (wanted := _what_it_should_be(key, value)):
            message = f"systemd ignores {quote(f'{key}={value}')}, at {path.name}:{line}."
            yield Finding("ignored-value", printable(message), f"Write {wanted}.")


def _what_it_should_be(key: str, value: str) -> str | None:
    """Return the kind of value that a key takes, or None if it has one."""
    if key in ("OnCalendar", "RandomizedDelaySec") or (key in _RELATIVE and not value):
        return None  # these decide the times, so a mistake in them is an error
    if key.endswith("Sec"):
        return "a span of time such as 1h 30min" if _seconds_in(value) is None else None
    if key == "Unit":
        return None if re.fullmatch(_UNIT_NAME, value) else "a name such as backup.service"
    return None if value.lower() in (*_TRUE, *_FALSE) else "true or false, alone on the line"


def _calendar_events(settings: Sequence[_Setting]) -> list[_Setting]:
    """Return the `OnCalendar` settings in force. An empty time of any kind resets the list."""
    events: list[_Setting] = []
    for setting in settings:
        if not setting.value and setting.key in ("OnCalendar", *_RELATIVE):
            events.clear()
        elif setting.key == "OnCalendar":
            events.append(setting)
    return events


def _with_instance(value: str, name: str) -> str:
    """Fill in `%i`, which is `daily` in `backup@daily`."""
    instance = name.partition("@")[2]
    return value.replace("%i", instance) if instance and "\\" not in instance else value


def _why_unread(event: str) -> str | None:
    if is_filled_in(event) or re.search(r"@\w+@", event):
        return TEMPLATED
    if re.search("%[a-zA-Z]", event):
        return "systemd fills it in for each instance"
    if re.search(r":[^:]*:\S*\d\.\d*[1-9]", event):
        return "it has a fraction of a second"
    return None


def _delay(setting: _Setting) -> timedelta | CronError | Unread:
    """Parse `RandomizedDelaySec`, to the second."""
    path, line, key, text = setting
    if _why_unread(text):
        return Unread(path, line, f"a template fills in its {key}")
    seconds = _seconds_in(text) if text else 0
    if seconds is None:
        problem = f"{quote(text)} is not a span of time"
        return CronError(problem, field=key, path=path, line=line, remedy="write it like 1h 30min")
    return timedelta(seconds=int(min(seconds, _LONGEST_DELAY)))


def _seconds_in(span: str) -> float | None:
    """Parse a time span such as `1h 30min`. Return None if it is not one."""
    if span == "infinity":
        return inf
    parts = re.findall(_PART_OF_A_SPAN, span)
    lengths = [
        float(number) * seconds
        for number, unit in parts
        for names, seconds in _SECONDS_IN.items()
        if re.fullmatch(names, unit)
    ]
    is_all_read = parts and len(lengths) == len(parts) and not re.sub(_PART_OF_A_SPAN, "", span)
    return sum(lengths) if is_all_read else None


def _settings(path: Path, text: str) -> Iterator[_Setting]:
    """Yield the settings of the `[Timer]` section."""
    section = ""
    for number, line in _joined_lines(text):
        key, equals, value = line.partition("=")
        if line.startswith("["):
            section = line
        elif equals and section == "[Timer]":
            yield _Setting(path, number, key.strip(), value.strip())


def _joined_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line that is no comment, with its number. A final backslash continues a line."""
    held: list[str] = []
    first = 0
    for number, line in enumerate(map(str.strip, [*text.split("\n"), ""]), 1):
        if line.startswith(("#", ";")):
            continue
        if not held:
            first = number
        held.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            yield first, " ".join(held)
            held.clear()
