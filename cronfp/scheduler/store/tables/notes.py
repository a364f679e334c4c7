"""The `notes` table."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable

from cronfp.core.errors import printable
from cronfp.core.times.durations import MICROSECOND
from cronfp.core.times.instants import Instant
from cronfp.scheduler.health.notes import Note, NoteChange, NoteKind

# A note that is made again keeps the time when it was first made.
_MAKE = (
    "INSERT INTO notes VALUES (?, ?, ?, ?, ?) ON CONFLICT (folder, dag, "
    "kind) DO UPDATE SET text = excluded.text"
)
_DELETE_NOTE = "DELETE FROM notes WHERE folder = ? AND dag = ? AND kind = ?"


def write_notes(db: sqlite3.Connection, folder_key: str, changes: Iterable[NoteChange]) -> None:
    """Store and delete notes."""
    for name, kind, note in changes:
        if note:
            db.execute(
                _MAKE, (folder_key, name, kind, printable(note.text), note.since // MICROSECOND)
            )
        else:
            db.execute(_DELETE_NOTE, (folder_key, name, kind))


def notes_in(db: sqlite3.Connection, folder_key: str) -> dict[str, dict[NoteKind, Note]]:
    """Return the notes of each DAG in a folder that has any."""
    notes: dict[str, dict[NoteKind, Note]] = defaultdict(dict)
    for name, kind, text, since in db.execute(
        "SELECT dag, kind, text, since FROM notes WHERE folder = ?", (folder_key,)
    ):
        notes[name][kind] = Note(text, Instant(microseconds=since))
    return dict(notes)
