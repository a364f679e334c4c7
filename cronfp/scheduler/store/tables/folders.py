"""Map paths and names to folder keys, and record which session leads each folder."""

import json
import os
import sqlite3
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from cronfp.core.errors import printable
from cronfp.scheduler.sources.source import DagLocation
from cronfp.scheduler.store.owners import owner_is_alive
from cronfp.scheduler.store.tables.schema import micros, time_from


class Leadership(NamedTuple):
    """A scheduler's claim on a folder. If it runs only some files of it, `files` names them."""

    owner: str
    folder_key: str
    files: frozenset[str] | None
    pid: int
    since: datetime

    def covers(self, files: Collection[str | None] | None) -> bool:
        """Return whether it includes any of these files. None stands for all files."""
        return self.files is None or files is None or not self.files.isdisjoint(files)


def _paths(place: DagLocation) -> list[str]:
    """Return the folder's path as it was given, and with its links resolved."""
    if place.folder:
        return [printable(str(path)) for path in (place.folder, os.path.realpath(place.folder))]
    return []


def find_folder(
    db: sqlite3.Connection, place: DagLocation, legacy_names: Collection[str] = ()
) -> str:
    """Return the key that a location's records are stored under, adding it if it is new.

    A new name takes over its folder's records, unless another name has. Format 1 stored DAGs with
    no folder under an empty key. A new name takes those over if one is among `legacy_names`.
    """
    paths = _paths(place)
    key = _key_of_paths(db, paths)
    if place.name is None:
        key = key or next(iter(paths), "")
    else:
        if not paths and _has_nameless(db, legacy_names):
            key = ""
        key = _key_of_name(db, place.name, inherited=key)
    db.execute("INSERT OR IGNORE INTO folders (id) VALUES (?)", (key,))
    if place.name is not None:
        db.execute("UPDATE folders SET name = ? WHERE id = ?", (place.name, key))
    remember_paths(db, place, key)
    return key


def _key_of_paths(db: sqlite3.Connection, paths: Iterable[str]) -> str | None:
    for path in paths:
        for (key,) in db.execute("SELECT folder FROM paths WHERE path = ?", (path,)):
            return str(key)
    return None


def _has_nameless(db: sqlite3.Connection, names: Iterable[str]) -> bool:
    return any(
        db.execute("SELECT 1 FROM dags WHERE folder = '' AND name = ?", (name,)).fetchone()
        for name in names
    )


def _key_of_name(db: sqlite3.Connection, name: str, inherited: str | None) -> str:
    for (key,) in db.execute("SELECT id FROM folders WHERE name = ?", (name,)):
        return str(key)
    is_taken = db.execute(
        "SELECT 1 FROM folders WHERE id = ? AND name IS NOT NULL", (inherited,)
    ).fetchone()
    return name if inherited is None or is_taken else inherited


def remember_paths(db: sqlite3.Connection, place: DagLocation, key: str) -> None:
    """Store a folder's current paths, as a link to it may have been changed."""
    db.executemany(
        "INSERT OR IGNORE INTO paths VALUES (?, ?)", [(path, key) for path in _paths(place)]
    )


def live_leaderships(db: sqlite3.Connection, live: Path, key: str) -> list[Leadership]:
    """Return the live schedulers of a folder."""
    rows = db.execute(
        "SELECT owner, files, pid, since FROM leaders WHERE folder = ?", (key,)
    ).fetchall()
    return [
        Leadership(owner, key, files and frozenset(json.loads(files)), pid, time_from(since, UTC))
        for owner, files, pid, since in rows
        if owner_is_alive(live, owner)
    ]


def try_to_lead(db: sqlite3.Connection, live: Path, ours: Leadership) -> bool:
    """Become the only scheduler of some files. Return False if a live one has any of them."""
    others = [
        leadership
        for leadership in live_leaderships(db, live, ours.folder_key)
        if leadership.owner != ours.owner
    ]
    if any(leadership.covers(ours.files) for leadership in others):
        return False
    db.execute("DELETE FROM leaders WHERE folder = ?", (ours.folder_key,))
    for leadership in (*others, ours):
        files = None if leadership.files is None else json.dumps(sorted(leadership.files))
        row = (
            leadership.owner,
            leadership.folder_key,
            files,
            leadership.pid,
            micros(leadership.since),
        )
        db.execute("INSERT OR REPLACE INTO leaders VALUES (?, ?, ?, ?, ?)", row)
    return True


def options_of(db: sqlite3.Connection, key: str) -> dict[str, Any]:
    """Return the options with which a folder was last scheduled."""
    rows = db.execute("SELECT options FROM folders WHERE id = ?", (key,))
    return next((json.loads(text) for (text,) in rows), {})
