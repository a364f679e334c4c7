"""Parse a DAG file's name and schedule keys. A mistake in these keeps the file from loading."""

from datetime import datetime, timedelta, tzinfo
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, cast

from cronfp.core.algebra.forms import ICS, SOURCE_KEYS
from cronfp.core.algebra.reading import LoadCalendar, from_data
from cronfp.core.cron.dialects import AnyDialect
from cronfp.core.dags.definition import DagDefinition, OverlapPolicy
from cronfp.core.dags.file_details import FileDetails
from cronfp.core.document import Node, Table
from cronfp.core.errors import CronError, did_you_mean, quote
from cronfp.core.schedules.parse import parse_schedule
from cronfp.core.schedules.schedule import Schedule
from cronfp.core.schedules.simple import at
from cronfp.core.times.durations import parse_duration

SCHEDULE_KEYS = (
    "schedule",
    "catchup_window",
    "overlap_policy",
    "skip_if_successful",
    "restart_wait_sec",
)
_KINDS = ("start", "stop", "restart")
_DAGUS_ENTRY_KEYS = ("expression", "at", "kind", "profile")
_OUR_ENTRY_KEYS = [key for key in (*SOURCE_KEYS, "version") if key not in _DAGUS_ENTRY_KEYS]
_MOST_ENTRIES = 1000


class ScheduleContext(NamedTuple):
    """What a DAG's schedules take from the folder that it is in."""

    tz: tzinfo
    dialect: AnyDialect
    load_calendar: LoadCalendar


def read_schedule_keys(
    table: Table, path: Path, context: ScheduleContext, profile: str | None = None
) -> DagDefinition:
    """Return a DAG with its name, schedules and overlap policy, but no steps.

    `table` is the file's `settings()`, and `profile` is the one that Dagu runs it with.
    """
    for key in [key for key in table if key not in SCHEDULE_KEYS][:100]:
        if remedy := _spelling_suggestion(key):
            raise table.error(key, "unknown key", remedy)
    name = table.text("name") or path.stem
    if (
        name in (".", "..")
        or "/" in name
        or not name.isprintable()
        or not name.strip()
        or len(name) > 255
    ):
        raise table.error(
            "name", f"{quote(name)} can't be a name", "write one short line with no slash"
        )

    notes: list[str] = []
    entries = []
    schedules: dict[str, list[Schedule]] = {kind: [] for kind in _KINDS}
    for kind, line, entry in _entries(table):
        try:
            schedule = _schedule(entry, kind, name, context)
        except CronError as error:
            error.line = error.line or line
            raise
        only_for = entry.text("profile") if isinstance(entry, Table) else None
        if only_for in (None, profile):
            schedules[kind].append(schedule)
            entries.append((line, schedule))
        else:
            notes.append(f"the schedule for profile {quote(only_for)} is inactive")
    try:
        window = parse_duration(text) if (text := table.text("catchup_window")) else None
        return DagDefinition(
            name,
            schedules["start"],
            path,
            catchup_window=window,
            overlap_policy=cast(
                OverlapPolicy, (table.text("overlap_policy") or "skip").strip().lower()
            ),
            skip_if_successful=table.flag("skip_if_successful"),
            stop_schedule=schedules["stop"],
            restart_schedule=schedules["restart"],
            restart_wait=timedelta(seconds=table.number("restart_wait_sec")),
            details=FileDetails(
                notes=tuple(notes), line=table.lines.get("schedule"), entries=tuple(entries)
            ),
        )
    except CronError as error:
        error.field = error.field or "catchup_window"
        error.line = error.line or table.lines.get(error.field)
        raise


@lru_cache(maxsize=1024)
def _spelling_suggestion(key: str) -> str | None:
    return did_you_mean(key, SCHEDULE_KEYS, cutoff=0.8)


def _entries(table: Table) -> list[tuple[str, int, Node]]:
    """Return the kind, line and value of each entry under `schedule`, in any of its forms."""
    node = table.get("schedule")
    if isinstance(node, Table) and ICS in node:
        entries = [("start", table.lines["schedule"], cast(Node, node))]
    elif isinstance(node, Table):
        for key in node:
            if key not in _KINDS:
                remedy = "put the entry in a list, or under start, stop or restart"
                raise node.error(key, "a schedule map has no such key", remedy)
            if node[key] in (None, ""):
                raise node.error(key, "there is no schedule here", "write one, or remove the key")
        entries = [(kind, *entry) for kind in node for entry in node.numbered(kind)]
    else:
        entries = [("start", *entry) for entry in table.numbered("schedule")]
    if len(entries) > _MOST_ENTRIES:
        raise table.error("schedule", f"there are more than {_MOST_ENTRIES:,} entries")
    return entries


def _schedule(entry: Node, kind: str, name: str, context: ScheduleContext) -> Schedule:
    tz, dialect, load_calendar = context
    if isinstance(entry, str):
        return parse_schedule(entry, tz=tz, dialect=dialect, key=name)
    if isinstance(entry, Table) and not entry.keys() <= {*_DAGUS_ENTRY_KEYS}:
        if entry.keys() & _OUR_ENTRY_KEYS:
            data = {
                "cron" if key == "expression" else key: entry[key]
                for key in entry
                if key != "profile"
            }
            return from_data(data, tz, dialect, name, load_calendar)
        entry.only((*_DAGUS_ENTRY_KEYS, *_OUR_ENTRY_KEYS))
    if not isinstance(entry, Table) or len(entry.keys() & {"expression", "at"}) != 1:
        remedy = "write a cron expression, or a map with one of cron, expression, interval and at"
        raise CronError("cannot read this entry", field="schedule", remedy=remedy)
    form = "at" if "at" in entry else "cron"
    if entry.text("kind") not in (None, form):
        raise entry.error("kind", "this does not match the entry", f"write kind: {form}")
    if form == "at":
        return _one_off(entry, kind)
    return _schedule(entry.text("expression") or "", kind, name, context)


def _one_off(entry: Table, kind: str) -> Schedule:
    if kind != "start":
        raise entry.error("at", f"a {kind} schedule can't be a one-off", "write a cron expression")
    try:
        time = datetime.fromisoformat(entry.text("at") or "")
    except ValueError:
        time = datetime.min
    if time.tzinfo is None or time.second or time.microsecond:
        remedy = "write it like 2027-03-01T09:00:00+01:00"
        raise entry.error(
            "at", f"{quote(entry['at'])} is not a whole minute with an offset", remedy
        )
    return at(time)
