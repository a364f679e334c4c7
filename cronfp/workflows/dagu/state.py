"""How far Dagu's scheduler has got, and the work that waits for one."""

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
"""The ending of such a copy in a live folder."""
_NEVER = "0001-01-01T00:00:00Z"
_LONGEST_LOOK_BACK = timedelta(days=31)


def dagu_state(home: DaguHome) -> dict[str, Any]:
    """The scheduler's two records as one.

    It has no `dags` if our helper was the last to write it.
    """
    state: dict[str, Any] = {}
    for name in ("state", "checkpoint"):
        with suppress(*NOT_AS_EXPECTED):
            state |= json.loads((home.data / "scheduler" / f"{name}.json").read_bytes())
    return state


def keep_copy_of_state(home: DaguHome, live: Path) -> None:
    """Keep what a helper is about to empty, for a scheduler of ours that has yet to read it."""
    state = dagu_state(home)
    if state.get("dags"):
        live.mkdir(mode=0o700, parents=True, exist_ok=True)
        _copy_in(live, home).write_text(json.dumps(state), encoding="utf-8")


def _copy_in(live: Path, home: DaguHome) -> Path:
    return live / (sha256(bytes(home.data.resolve())).hexdigest()[:32] + COPY_OF_STATE)


def dagu_histories(home: DaguHome, live: Path) -> dict[str, History]:
    """How far Dagu's scheduler has dealt with the fires of each DAG that it had."""
    state = dagu_state(home)
    with suppress(*NOT_AS_EXPECTED):
        if not state.get("dags"):
            state = json.loads(_copy_in(live, home).read_bytes())
        return {
            name: _history(marks, state.get("lastTick")) for name, marks in state["dags"].items()
        }
    return {}


def _history(marks: dict[str, Any], last_tick: str | None) -> History:
    """A one-off that found its DAG busy is still to come, however far the ticks have got."""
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
    """The DAG of each run that is in a queue, or is due for a retry."""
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
    """An item that can't be read still waits. Its queue usually has the name of its DAG."""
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
