"""Schedules as JSON, so that a later scheduler can tell whether one was edited, and what it used to be."""

import json
from datetime import date
from hashlib import sha256

from cronfp.core.schedules.algebra import At, Derived, at, parts_of, union
from cronfp.core.schedules.expression import CronExpression
from cronfp.core.schedules.parse import cron_parse
from cronfp.core.schedules.schedule import Schedule


def to_json(schedule: Schedule | None) -> str:
    """A list with an entry for each alternative. Expressions and one-offs are written well enough to read back.

    >>> to_json(cron_parse("0 9 * * *", tz="UTC"))
    '[{"cron": "0 9 * * *", "tz": "UTC", "dialect": "dagu"}]'
    """
    return json.dumps([_entry(part) for part in parts_of(schedule)] if schedule else [])


def _entry(part: Schedule) -> dict[str, str | None]:
    if isinstance(part, CronExpression) and (part.tz is None or hasattr(part.tz, "key")):
        return {"cron": part.text, "tz": getattr(part.tz, "key", None), "dialect": part.dialect}
    if isinstance(part, At):
        return {"at": part.time.isoformat()}
    return {"other": sha256(_fingerprint(part).encode()).hexdigest()}


def _fingerprint(value: object) -> str:
    """Text that is the same in every process. Of a user's own class or calendar, only its name is."""
    if isinstance(value, CronExpression | At | str | int | date):
        return repr(value)
    if isinstance(value, Derived):
        return f"{type(value).__name__}({', '.join(map(_fingerprint, vars(value).values()))})"
    if isinstance(value, Schedule) and len(parts := parts_of(value)) > 1:
        return " | ".join(map(_fingerprint, parts))
    return str(sorted(value)) if isinstance(value, frozenset) else type(value).__name__


def from_json(text: str) -> Schedule | None:
    """The schedule that was written, or None if there was none or it can't be made again."""
    entries = json.loads(text)
    if not entries or any("other" in entry for entry in entries):
        return None
    return union(
        *(at(e["at"]) if "at" in e else cron_parse(e["cron"], tz=e["tz"], dialect=e["dialect"]) for e in entries)
    )


def is_edited(text: str, schedule: Schedule | None) -> bool:
    """Whether a schedule differs from the one that was written, and not just in how it is written."""
    return text != to_json(schedule) and (schedule is None or from_json(text) != schedule)
