"""Whose records are whose: which folder a path or a name stands for, and which session leads it."""

import json
import os
import sqlite3
from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from cronfp.core.errors import printable
from cronfp.infra.loaders.source import Place
from cronfp.infra.store.owners import owner_is_alive
from cronfp.infra.store.schema import micros, time_from


class Leader(NamedTuple):
    """A scheduler that is at work. `files` are the only ones of its folder that it takes, if it doesn't take all."""

    owner: str
    folder: str
    files: frozenset[str] | None
    pid: int
    since: datetime

    def covers(self, files: Collection[str | None] | None) -> bool:
        """Whether it takes any of these files. None stands for all."""
        return self.files is None or files is None or not self.files.isdisjoint(files)


def _paths(place: Place) -> list[str]:
    """The path as it was given, and the real one."""
    return [printable(str(path)) for path in (place.folder, os.path.realpath(place.folder))] if place.folder else []


def find_folder(db: sqlite3.Connection, place: Place, heirs: Collection[str] = ()) -> str:
    """What a place's records are filed under. A place that is new is added.

    A new name takes over its folder's records, unless another name has. One that has no folder takes over the records
    that format 1 kept for nameless DAGs, if they are of one of `heirs`.
    """

    if place.key is not None:
        return place.key

    def first(query: str, *values: object) -> str | None:
        return next((str(found) for (found,) in db.execute(query, values)), None)

    by_path = (first("SELECT folder FROM paths WHERE path = ?", path) for path in _paths(place))
    key = next((found for found in by_path if found is not None), None)
    if place.name is None:
        key = key or next(iter(_paths(place)), "")
    elif (named := first("SELECT id FROM folders WHERE name = ?", place.name)) is not None:
        key = named
    else:
        if not place.folder and any(first("SELECT 1 FROM dags WHERE folder = '' AND name = ?", name) for name in heirs):
            key = ""
        if key is None or first("SELECT name FROM folders WHERE id = ? AND name IS NOT NULL", key):
            key = place.name
    db.execute("INSERT OR IGNORE INTO folders (id) VALUES (?)", (key,))
    if place.name is not None:
        db.execute("UPDATE folders SET name = ? WHERE id = ?", (place.name, key))
    remember_paths(db, place, key)
    return key


def remember_paths(db: sqlite3.Connection, place: Place, key: str) -> None:
    """Note where a folder is now, as a link to it may have been repointed."""
    db.executemany("INSERT OR IGNORE INTO paths VALUES (?, ?)", [(path, key) for path in _paths(place)])


def live_leaders(db: sqlite3.Connection, live: Path, folder: str | None = None) -> list[Leader]:
    """The schedulers that are at work on one folder, or on any."""
    rows = db.execute("SELECT * FROM leaders WHERE ?1 IS NULL OR folder = ?1", (folder,)).fetchall()
    return [
        Leader(owner, key, files and frozenset(json.loads(files)), pid, time_from(since, UTC))
        for owner, key, files, pid, since in rows
        if owner_is_alive(live, owner)
    ]


def try_to_lead(db: sqlite3.Connection, live: Path, me: Leader) -> bool:
    """Become the one scheduler of some files, unless a live one has any of them."""
    others = [leader for leader in live_leaders(db, live, me.folder) if leader.owner != me.owner]
    if any(leader.covers(me.files) for leader in others):
        return False
    marks = ", ".join("?" * len(others))
    query = f"DELETE FROM leaders WHERE folder = ? AND owner NOT IN ({marks})"
    db.execute(query, (me.folder, *(leader.owner for leader in others)))
    files = None if me.files is None else json.dumps(sorted(me.files))
    db.execute(
        "INSERT OR REPLACE INTO leaders VALUES (?, ?, ?, ?, ?)", (me.owner, me.folder, files, me.pid, micros(me.since))
    )
    return True


def options_of(db: sqlite3.Connection, key: str) -> dict[str, Any]:
    """How a folder was last scheduled."""
    rows = db.execute("SELECT options FROM folders WHERE id = ?", (key,))
    return next((json.loads(text) for (text,) in rows), {})
