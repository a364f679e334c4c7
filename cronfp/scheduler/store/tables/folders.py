"""Whose records are whose: which folder a path or a name stands for, and which session leads it."""

import json
import os
import sqlite3
from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from cronfp.core.errors import printable
from cronfp.scheduler.sources.source import Place
from cronfp.scheduler.store.owners import owner_is_alive
from cronfp.scheduler.store.tables.schema import micros, time_from


class Lead(NamedTuple):
    """A scheduler's hold on a folder.

    `files` are the only ones of its folder that it takes, if it doesn't take all.
    """

    owner: str
    folder_key: str
    files: frozenset[str] | None
    pid: int
    since: datetime

    def covers(self, files: Collection[str | None] | None) -> bool:
        """Whether it takes any of these files. None stands for all."""
        return self.files is None or files is None or not self.files.isdisjoint(files)


def _paths(place: Place) -> list[str]:
    """The path as it was given, and the real one."""
    if place.folder:
        return [printable(str(path)) for path in (place.folder, os.path.realpath(place.folder))]
    return []


def find_folder(db: sqlite3.Connection, place: Place, heirs: Collection[str] = ()) -> str:
    """What a place's records are filed under. A place that is new is added.

    A new name takes over its folder's records, unless another name has. One that has no folder
    takes over the records that format 1 kept for nameless DAGs, if they are of one of `heirs`.
    """
    paths = _paths(place)
    key = _key_of_paths(db, paths)
    if place.name is None:
        key = key or next(iter(paths), "")
    else:
        if not paths and _has_nameless(db, heirs):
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


def remember_paths(db: sqlite3.Connection, place: Place, key: str) -> None:
    """Note where a folder is now, as a link to it may have been repointed."""
    db.executemany(
        "INSERT OR IGNORE INTO paths VALUES (?, ?)", [(path, key) for path in _paths(place)]
    )


def live_leads(db: sqlite3.Connection, live: Path, key: str) -> list[Lead]:
    """The schedulers that are at work on a folder."""
    rows = db.execute(
        "SELECT owner, files, pid, since FROM leaders WHERE folder = ?", (key,)
    ).fetchall()
    return [
        Lead(owner, key, files and frozenset(json.loads(files)), pid, time_from(since, UTC))
        for owner, files, pid, since in rows
        if owner_is_alive(live, owner)
    ]


def try_to_lead(db: sqlite3.Connection, live: Path, ours: Lead) -> bool:
    """Become the one scheduler of some files, unless a live one has any of them."""
    others = [lead for lead in live_leads(db, live, ours.folder_key) if lead.owner != ours.owner]
    if any(lead.covers(ours.files) for lead in others):
        return False
    db.execute("DELETE FROM leaders WHERE folder = ?", (ours.folder_key,))
    for lead in (*others, ours):
        files = None if lead.files is None else json.dumps(sorted(lead.files))
        row = lead.owner, lead.folder_key, files, lead.pid, micros(lead.since)
        db.execute("INSERT OR REPLACE INTO leaders VALUES (?, ?, ?, ?, ?)", row)
    return True


def options_of(db: sqlite3.Connection, key: str) -> dict[str, Any]:
    """How a folder was last scheduled."""
    rows = db.execute("SELECT options FROM folders WHERE id = ?", (key,))
    return next((json.loads(text) for (text,) in rows), {})
