"""Read the watermarks of Dagu's scheduler, and find the work that waits for one."""

import json
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from pathlib import Path
from typing import Any

from cronfp.core.due.history import History
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant, instant
from cronfp.infra.clock import now
from cronfp.workflows.dagu.runs import NOT_AS_EXPECTED, names_in
from cronfp.workflows.formats.dagu.status import read_status
from cronfp.workflows.loaders.dagu_home import DaguHome

COPY_OF_STATE = ".dagu"
"""The suffix of our copy of that scheduler's state, in the live folder."""
_NEVER = "0001-01-01T00:00:00Z"
_LONGEST_LOOK_BACK = timedelta(days=31)


def dagu_state(home: DaguHome) -> dict[str, Any]:
    """Return the scheduler's two state files, merged.

    After our queue worker has run, it has no `dags`.
    """
    state: dict[str, Any] = {}
    for name in ("state", "checkpoint"):
        with suppress(*NOT_AS_EXPECTED):
            state |= json.loads((home.data / "scheduler" / f"{name}.json").read_bytes())
    return state


def last_tick(home: DaguHome) -> Instant:
    """Return the last minute that a Dagu scheduler has saved as processed."""
    with suppress(*NOT_AS_EXPECTED):
        return _instant_of(dagu_state(home).get("lastTick"))
    return Instant.min


def keep_copy_of_state(home: DaguHome, live: Path) -> None:
    """Copy the state before our queue worker erases it, as we may not have read it yet."""
    state = dagu_state(home)
    if state.get("dags"):
        live.mkdir(mode=0o700, parents=True, exist_ok=True)
        _copy_in(live, home).write_text(json.dumps(state), encoding="utf-8")


def _copy_in(live: Path, home: DaguHome) -> Path:
    return live / (sha256(bytes(home.data.resolve())).hexdigest()[:32] + COPY_OF_STATE)


def dagu_histories(home: DaguHome, live: Path) -> dict[str, History]:
    """Return how far Dagu's scheduler has processed the fires of each of its DAGs."""
    state = dagu_state(home)
    with suppress(*NOT_AS_EXPECTED):
        if not state.get("dags"):
            state = json.loads(_copy_in(live, home).read_bytes())
        return {
            name: _history(marks, state.get("lastTick")) for name, marks in state["dags"].items()
        }
    return {}


def _history(marks: dict[str, Any], last_tick: str | None) -> History:
    """Convert one DAG's state. A one-off fire that found its DAG busy is still pending."""
    watermark = max(_instant_of(last_tick), _instant_of(marks.get("lastScheduledTime")))
    one_offs = (marks.get("oneOffs") or {}).values()
    pending = [
        _instant_of(each["scheduledTime"]) for each in one_offs if each["status"] == "pending"
    ]
    if not pending or min(pending) > watermark:
        return History(watermark)
    return History(min(pending) - MICROSECOND, claims=[(min(pending) + MICROSECOND, watermark)])


def _instant_of(text: str | None) -> Instant:
    return instant(datetime.fromisoformat(text or _NEVER))


def waiting_runs(home: DaguHome) -> Iterator[str]:
    """Yield the DAG's name for each run that is queued or due for a retry."""
    for queue in names_in(home.queue):
        for item in names_in(home.queue / queue):
            if item.endswith(".json"):
                yield _dag_of_item(home.queue / queue / item)
    present = now(UTC)
    days = _days_back(present, min(home.retry_window, _LONGEST_LOOK_BACK))
    for dag in names_in(home.runs):
        for day in days:
            yield from _due_for_a_retry(
                home.runs / dag / "dag-runs" / day / ".dagrun.retry-candidates", home, present
            )


def _dag_of_item(file: Path) -> str:
    """Return the DAG of a queue item.

    If it is unreadable, assume that the queue is named after it.
    """
    with suppress(*NOT_AS_EXPECTED):
        return str(json.loads(file.read_bytes())["dagRun"]["name"])
    return file.parent.name


def _days_back(present: datetime, length: timedelta) -> set[str]:
    times = [present - length, *(present - timedelta(days) for days in range(length.days + 1))]
    return {f"{time:%Y/%m/%d}" for time in times}


def _due_for_a_retry(folder: Path, home: DaguHome, present: datetime) -> Iterator[str]:
    for name in names_in(folder):
        with suppress(*NOT_AS_EXPECTED):
            status = json.loads((folder / name).read_bytes())["status"]
            if read_status(status, present, home.retry_window).stage == "due for a retry":
                yield status["name"]
