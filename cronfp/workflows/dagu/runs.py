"""Read the status of Dagu's runs, find the live ones, and stop them.

`dagu history` shows neither a coming retry nor why a run ended, so the status file is read first.
"""

import json
import os
import re
import time
from base64 import b64decode
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from cronfp.core.times.instants import Instant, instant
from cronfp.infra.clock import now
from cronfp.workflows.dagu.command import Dagu
from cronfp.workflows.formats.dagu.status import DaguRun, read_history_entry, read_status
from cronfp.workflows.loaders.dagu_home import DaguHome

_RUN_FOLDER = re.compile(r"dag-run_\d{8}_\d{6}Z_(?P<id>.+)")
_HEARTBEAT_LIFE = 90
_HEARTBEAT_SIZE = 8
_RECENT_RUNS = 20
NOT_AS_EXPECTED = (OSError, ValueError, LookupError, TypeError, AttributeError)
"""What reading one of Dagu's files may raise, if it has just gone or has another format."""


class LiveDaguRun(NamedTuple):
    """A run of Dagu's whose process has a recent heartbeat."""

    id: str
    started: datetime


def names_in(folder: Path) -> list[str]:
    """List a folder in reverse order, which is newest first.

    Dagu's hidden index files are left out.
    """
    try:
        names = os.listdir(folder)  # noqa: PTH208
    except OSError:
        return []
    return sorted((name for name in names if not name.startswith(".")), reverse=True)


def _days_of(home: DaguHome, name: str) -> Iterator[Path]:
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if safe != name:
        safe += "-" + sha256(name.encode()).hexdigest()[:4]
    top = home.runs / safe / "dag-runs"
    for year in names_in(top):
        for month in names_in(top / year):
            for day in names_in(top / year / month):
                yield top / year / month / day


def _run_folders(home: DaguHome, name: str) -> Iterator[tuple[str, Path]]:
    """Yield the ID and the folder of each of a DAG's runs, newest first."""
    for day in _days_of(home, name):
        for entry in names_in(day):
            if found := _RUN_FOLDER.fullmatch(entry):
                yield found["id"], day / entry


def folder_of_run(home: DaguHome, name: str, run_id: str) -> Path | None:
    """Return the folder in which Dagu keeps a run, or None if it has no such run."""
    return next((folder for each, folder in _run_folders(home, name) if each == run_id), None)


def _attempts_in(folder: Path) -> list[Path]:
    """Return the folders of a run's attempts, newest first.

    Before 2.10 they were named `attempt_`.
    """
    names = [name for name in names_in(folder) if name.startswith(("a_", "attempt_"))]
    return [
        folder / name
        for name in sorted(names, key=lambda name: name.partition("_")[2], reverse=True)
    ]


def file_as_it_ran(folder: Path) -> bytes | None:
    """Return the text of the DAG's file that Dagu stored with a run."""
    with suppress(*NOT_AS_EXPECTED):
        first = _attempts_in(folder)[-1]
        return b64decode(json.loads((first / "dag.json").read_bytes())["yamlData"])
    return None


def run_in(folder: Path, home: DaguHome) -> DaguRun | None:
    """Read a run's status, from its latest attempt that has one."""
    for attempt in _attempts_in(folder):
        with suppress(OSError):
            lines = (attempt / "status.jsonl").read_bytes().splitlines()
            for line in reversed(lines):  # the last may be half written
                with suppress(*NOT_AS_EXPECTED):
                    return read_status(json.loads(line), now(UTC), home.retry_window)
    return None


def run_in_history(dagu: Dagu, name: str, run_id: str) -> DaguRun | None:
    """Read a run's status from `dagu history`. This is the fallback if its files are not found."""
    with suppress(*NOT_AS_EXPECTED):
        answer = dagu.ask("history", name, "--run-id", run_id, "-f", "json")
        for entry in json.loads(answer.output):
            if entry["dagRunId"] == run_id:  # Dagu lists every ID that this one is a part of
                return read_history_entry(entry, now(UTC))
    return None


def fires_run_by_dagu(home: DaguHome, name: str) -> set[Instant]:
    """Return the fires of a DAG that have succeeded in Dagu, or are still open there."""
    runs = filter(None, (run_in(folder, home) for _, folder in _run_folders(home, name)))
    return {
        instant(run.scheduled)
        for run in runs
        if run.scheduled and (run.stage != "ended" or run.outcome.status == "success")
    }


def last_success_by_hand(home: DaguHome, name: str) -> datetime | None:
    """Return when a manually started run last succeeded, among a DAG's recent runs."""
    for _, folder in islice(_run_folders(home, name), _RECENT_RUNS):
        run = run_in(folder, home)
        if run and run.is_by_hand and run.outcome.status == "success":
            return run.outcome.finished
    return None


def live_runs(home: DaguHome, name: str, queue: str | None) -> list[LiveDaguRun]:
    """Return a DAG's running runs. Each has a heartbeat file, under its queue or the DAG's name."""
    groups = {name, queue or name, *(home.queues or ())}
    folders = (home.proc / group / name for group in sorted(groups))
    return list(_live_among(folder / file for folder in folders for file in names_in(folder)))


def _live_among(files: Iterable[Path]) -> Iterator[LiveDaguRun]:
    """Yield the runs with fresh heartbeat files. Such a file holds a timestamp, and then JSON."""
    for file in files:
        with suppress(*NOT_AS_EXPECTED):
            if file.suffix == ".proc" and time.time() - file.stat().st_mtime < _HEARTBEAT_LIFE:
                facts = json.loads(file.read_bytes()[_HEARTBEAT_SIZE:])
                yield LiveDaguRun(
                    facts["dag_run_id"], datetime.fromtimestamp(facts["started_at"], UTC)
                )


def stop_run(dagu: Dagu, name: str, run_id: str, run: DaguRun | None = None) -> str | None:
    """Ask Dagu to stop a run that is running, queued or due for a retry.

    Return any error message.
    """
    if run and run.stage == "queued":
        return dagu.ask("dequeue", f"--dag-run={name}:{run_id}", run.queue or name).error_text
    return dagu.ask("stop", "--run-id", run_id, name).error_text
