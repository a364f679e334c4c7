"""Write the cards and their index to a folder, without touching anyone else's files.

Each file carries a checksum, so a file that someone has edited counts as theirs.
"""

import json
import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from zlib import crc32

import yaml

from cronfp.core.errors import CronError

_APPLICATION_ID = int.from_bytes(b"crfr")
_TABLES = ("functions", "types")


def write_registry(folder: Path, cards: Mapping[str, str]) -> list[Path]:
    """Update a folder's cards and `registry.db`, and return the files that changed."""
    wanted = {folder / name: _sealed(text.encode()) for name, text in cards.items()}
    wanted[folder / "registry.db"] = _database(cards)
    if foreign := [
        path for path in wanted if (path.exists() or path.is_symlink()) and not _is_ours(path)
    ]:
        problem = "cronfp did not write this, or it has been edited since, so nothing was changed"
        raise CronError(
            problem, path=foreign[0], remedy="move it away, or index into another folder"
        )
    stale = [
        path for path in folder.glob("python/*/*/*.md") if path not in wanted and _is_ours(path)
    ]
    changed = [
        path for path, data in wanted.items() if not path.exists() or path.read_bytes() != data
    ]
    for path in stale:
        path.unlink()
    for path in changed:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(wanted[path])
    return [*changed, *stale]


def _sealed(text: bytes) -> bytes:
    return b"%s\n<!-- written by cronfp index: %08x -->\n" % (text, crc32(text))


def _is_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    if path.suffix == ".md":
        return (data := path.read_bytes()) == _sealed(data.rpartition(b"\n<!--")[0])
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as db:
            marks = db.execute(
                "SELECT * FROM pragma_application_id, pragma_user_version"
            ).fetchone()
            return bool(marks == (_APPLICATION_ID, _checksum(db)))
    except sqlite3.Error:
        return False


def _checksum(db: sqlite3.Connection) -> int:
    queries = ["SELECT name FROM sqlite_master", *(f"SELECT * FROM {table}" for table in _TABLES)]
    return (
        crc32(
            json.dumps([db.execute(query).fetchall() for query in queries], default=repr).encode()
        )
        >> 1
    )


def _database(cards: Mapping[str, str]) -> bytes:
    """Build the index: a table for each kind of card, with a column per key and FTS5 search."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
        for table in _TABLES:
            fronts = [
                next(yaml.safe_load_all(text))
                for name, text in cards.items()
                if f"/{table}/" in name
            ]
            rows = [{"id": "{name}_{lang}_{domain}".format(**front), **front} for front in fronts]
            db.execute(f"CREATE TABLE {table} ({', '.join(rows[0])}, PRIMARY KEY (id))")
            db.executemany(
                f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})",
                [
                    [json.dumps(cell) if isinstance(cell, list) else cell for cell in row.values()]
                    for row in rows
                ],
            )
            db.execute(
                f"CREATE VIRTUAL TABLE {table}_fts USING fts5(id, name, description, tags, "
                f"content={table})"
            )
            db.execute(f"INSERT INTO {table}_fts ({table}_fts) VALUES ('rebuild')")
        db.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {_checksum(db)}")
        return db.serialize()
