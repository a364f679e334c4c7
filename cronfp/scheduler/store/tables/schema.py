"""The state file's format: its tables, and records as their rows.

Times are whole microseconds since 1970, beside the name of the zone to show them in.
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
"""The first to have `ON CONFLICT ... DO UPDATE`. Before 3.35, that needs its columns named."""
APPLICATION_ID = int.from_bytes(b"crfp")

TABLES = {
    # `owner` is the session that launched a run or, for a guest, will. `stop` is why somebody wants
    # it ended. A missed stretch keeps the schedule that it counts. While it lies ahead of the
    # clock, its status is `withdrawn`.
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
    # The definition in force for each DAG, and how far its fires are accounted for. `settings` and
    # `marks` are JSON. `boot` is the last boot for which an @reboot job ran.
    "dags": """
        folder TEXT NOT NULL, name TEXT NOT NULL, schedule TEXT, through INTEGER NOT NULL,
        retention_days INTEGER NOT NULL, file TEXT, settings TEXT NOT NULL DEFAULT '{}',
        removed INTEGER NOT NULL DEFAULT 0, marks TEXT NOT NULL DEFAULT '[]', paused INTEGER,
        resumed INTEGER,
        boot TEXT, PRIMARY KEY (folder, name)""",
    # What is left of pruned records: stretches in which every fire was claimed. An open one may
    # grow.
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
    # What has become of a DAG that no record shows. A later release may add kinds.
    "notes": """
        folder TEXT NOT NULL, dag TEXT NOT NULL, kind TEXT NOT NULL, text TEXT NOT NULL,
        since INTEGER NOT NULL,
        PRIMARY KEY (folder, dag, kind)""",
    # What has been told of each problem. `state` is JSON.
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
    """All of a block's writes or none."""
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


def micros(time: datetime | None) -> int | None:
    """A time as it is stored."""
    return None if time is None else instant(time) // MICROSECOND


def time_from(stored: int | None, tz: tzinfo | None) -> Any:
    """The inverse of `micros`."""
    return None if stored is None else time_at(Instant(microseconds=stored), tz)


def params_from(text: str | None) -> Params:
    """A record's params, from their column."""
    return tuple((name, value) for name, value in json.loads(text or "[]"))


def zone_text(time: datetime | None) -> str | None:
    """A time's zone as it is stored: its IANA name, or else its offset in seconds."""
    if time is None:
        return None
    return _lasting_text(time.tzinfo) or str((time.utcoffset() or timedelta(0)) // ONE_SECOND)


@lru_cache(maxsize=256)
def _lasting_text(tz: tzinfo | None) -> str | None:
    """The same, if it is the same at every time."""
    if isinstance(tz, timezone):
        return str(tz.utcoffset(None) // ONE_SECOND)
    return zone_name(tz)


@lru_cache(maxsize=256)
def _zone_from(text: str) -> tzinfo:
    """The inverse of `zone_text`.

    A zone that this machine doesn't know only changes how a time is shown.
    """
    if text.lstrip("-").isdigit():
        return timezone(int(text) * ONE_SECOND)
    try:
        return zone_of(text)
    except CronError:
        return UTC


def row_from(run: Run) -> tuple[object, ...]:
    """A row of `RUN_COLUMNS`."""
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
    """A record, from a row of `RUN_COLUMNS`."""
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
