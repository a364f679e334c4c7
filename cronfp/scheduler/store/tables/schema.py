"""The state file's tables, and the conversion between records and rows.

Times are stored as microseconds since 1970, beside the name of the zone to show them in.
"""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Any

from cronfp.core.errors import CronError, printable
from cronfp.core.records import Params, Run
from cronfp.core.times.durations import MICROSECOND, ONE_SECOND
from cronfp.core.times.instants import Instant, instant, time_at
from cronfp.core.times.zones import zone_name, zone_of

FORMAT_VERSION = 3
OLDEST_SQLITE = (3, 24)
"""The first version with `ON CONFLICT ... DO UPDATE`. Before 3.35, that must name its columns."""
APPLICATION_ID = int.from_bytes(b"crfp")

TABLES = {
    # `owner` is the session that launched a run, or the command that will. `stop` is why someone
    # wants it stopped. A missed range keeps the schedule that it was counted with. While it is in
    # the future, its status is `withdrawn`.
    "records": """
        id TEXT PRIMARY KEY, folder TEXT NOT NULL, dag TEXT NOT NULL, scheduled INTEGER NOT NULL,
        started INTEGER, finished INTEGER, status TEXT NOT NULL, reason TEXT, trigger TEXT NOT NULL,
        count INTEGER NOT NULL, last INTEGER NOT NULL, zone TEXT NOT NULL, clock_zone TEXT,
        missed_schedule TEXT,
        attempt INTEGER NOT NULL DEFAULT 1, owner TEXT, not_before INTEGER, params TEXT,
        stop TEXT""",
    "steps": """
        run TEXT NOT NULL, position INTEGER NOT NULL, name TEXT NOT NULL, status TEXT NOT NULL,
        exit_code INTEGER, reason TEXT, attempts INTEGER NOT NULL, started INTEGER,
        finished INTEGER,
        PRIMARY KEY (run, position)""",
    # Each DAG's current definition. `through` is its watermark. `settings` and `marks` are JSON.
    # `boot` is the last boot for which an @reboot job ran.
    "dags": """
        folder TEXT NOT NULL, name TEXT NOT NULL, schedule TEXT, through INTEGER NOT NULL,
        retention_days INTEGER NOT NULL, file TEXT, settings TEXT NOT NULL DEFAULT '{}',
        removed INTEGER NOT NULL DEFAULT 0, marks TEXT NOT NULL DEFAULT '[]', paused INTEGER,
        resumed INTEGER,
        boot TEXT, PRIMARY KEY (folder, name)""",
    # The claims of pruned records: ranges in which every fire was processed. An open one may grow.
    "spent": """
        folder TEXT NOT NULL, dag TEXT NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL,
        open INTEGER NOT NULL, PRIMARY KEY (folder, dag, first)""",
    # `options` is JSON: how the folder was last scheduled, so that a command can run its DAGs the
    # same way.
    "folders": "id TEXT PRIMARY KEY, name TEXT UNIQUE, options TEXT NOT NULL DEFAULT '{}'",
    "paths": "path TEXT PRIMARY KEY, folder TEXT NOT NULL",
    # The sessions that lead. `files` is a JSON list, or NULL for the whole folder.
    "leaders": (
        "owner TEXT PRIMARY KEY, folder TEXT NOT NULL, files TEXT, pid INTEGER NOT NULL, "
        "since INTEGER NOT NULL"
    ),
    # The files that won't load.
    "problems": (
        "folder TEXT NOT NULL, file TEXT NOT NULL, message TEXT NOT NULL, PRIMARY KEY (folder, "
        "file)"
    ),
    # The days since 1970 on which a folder's scheduler ran.
    "days": "folder TEXT NOT NULL, day INTEGER NOT NULL, PRIMARY KEY (folder, day)",
}
TABLES_OF_FORMAT_3 = {
    # The facts about a DAG that no record shows. A later release may add kinds.
    "notes": """
        folder TEXT NOT NULL, dag TEXT NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL,
        since INTEGER NOT NULL,
        PRIMARY KEY (folder, dag, kind)""",
    # The alert state of each problem. `state` is JSON.
    "troubles": """
        folder TEXT NOT NULL, code TEXT NOT NULL, subject TEXT NOT NULL, state TEXT NOT NULL,
        PRIMARY KEY (folder, code, subject)""",
    # The alerts that have yet to be delivered. `receiver` holds no secret, `alert` is JSON, and
    # `error` is why the last try failed.
    "alerts": """
        id TEXT PRIMARY KEY, folder TEXT NOT NULL, owner TEXT, receiver TEXT NOT NULL,
        alert TEXT NOT NULL,
        since INTEGER NOT NULL, error TEXT""",
}
HAS_ENDED = "started IS NOT NULL AND status NOT IN ('running', 'skipped')"
INDEXES = (
    "CREATE INDEX IF NOT EXISTS results ON records (dag, folder, (status = 'success'), "
    f"scheduled) WHERE {HAS_ENDED}",
    "CREATE INDEX IF NOT EXISTS runs_by_dag ON records (dag, folder, scheduled)",
    "CREATE INDEX IF NOT EXISTS runs_by_time ON records (scheduled)",
    "CREATE INDEX IF NOT EXISTS unusual_runs ON records (status, "
    "scheduled) WHERE status != 'success'",
    "CREATE INDEX IF NOT EXISTS extra_runs ON records (dag, folder, "
    "started) WHERE trigger != 'schedule'",
)
# The second half lets SQLite use `unusual_runs`.
IS_OPEN = "status IN ('pending', 'running') AND status != 'success'"
RUN_COLUMNS = (
    "dag, scheduled, started, finished, status, reason, trigger, count, last, id, attempt, "
    "folder, zone, clock_zone"
)


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    """Run a block as one write transaction."""
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def micros(time: datetime | None) -> int | None:
    """Convert a time to microseconds since 1970."""
    return None if time is None else instant(time) // MICROSECOND


def time_from(stored: int | None, tz: tzinfo | None) -> Any:
    """Convert microseconds since 1970 to a time in a zone."""
    return None if stored is None else time_at(Instant(microseconds=stored), tz)


def params_from(text: str | None) -> Params:
    """Read a record's params from their column."""
    return tuple((name, value) for name, value in json.loads(text or "[]"))


def zone_text(time: datetime | None) -> str | None:
    """Return a time's zone as it is stored: its IANA name, or else its offset in seconds."""
    if time is None:
        return None
    return _lasting_text(time.tzinfo) or str((time.utcoffset() or timedelta(0)) // ONE_SECOND)


@lru_cache(maxsize=256)
def _lasting_text(tz: tzinfo | None) -> str | None:
    """Return a zone's stored text, or None if that depends on the time."""
    if isinstance(tz, timezone):
        return str(tz.utcoffset(None) // ONE_SECOND)
    return zone_name(tz)


@lru_cache(maxsize=256)
def _zone_from(text: str) -> tzinfo:
    """Read a stored zone. An unknown one becomes UTC, which only changes how times are shown."""
    if text.lstrip("-").isdigit():
        return timezone(int(text) * ONE_SECOND)
    try:
        return zone_of(text)
    except CronError:
        return UTC


def row_from(run: Run) -> tuple[object, ...]:
    """Convert a record to a row of `RUN_COLUMNS`."""
    scheduled = micros(run.scheduled)
    return (
        run.dag,
        scheduled,
        micros(run.started),
        micros(run.finished),
        run.status,
        run.reason and printable(run.reason),
        run.trigger,
        run.count,
        scheduled if run.last is run.scheduled else micros(run.last),
        run.id,
        run.attempt,
        run.folder,
        zone_text(run.scheduled),
        zone_text(run.started or run.finished),
    )


def run_from(row: Sequence[Any]) -> Run:
    """Convert a row of `RUN_COLUMNS` to a record."""
    *fields, zone, clock_zone = row
    (
        dag,
        scheduled,
        started,
        finished,
        status,
        reason,
        trigger,
        count,
        last,
        run_id,
        attempt,
        folder,
    ) = fields
    tz = _zone_from(zone)
    clock_tz = _zone_from(clock_zone or zone)
    return Run(
        dag,
        time_from(scheduled, tz),
        time_from(started, clock_tz),
        time_from(finished, clock_tz),
        status,
        reason,
        trigger,
        count,
        time_from(last, tz),
        run_id,
        attempt,
        folder,
    )
