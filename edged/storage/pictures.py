"""Thumbnails for the teaching page. The model needs none of them, so damage only empties this."""

import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from edged.samples import Sample
from edged.storage.journal import connect, delete_database, read_rows

SCHEMA = "CREATE TABLE IF NOT EXISTS pictures (step INTEGER PRIMARY KEY, picture BLOB NOT NULL)"


class Picture(msgspec.Struct, frozen=True):
    """A labelled frame, or a sample that is queued for review."""

    step: int
    id: str
    time: float
    label: str | None
    sample: Sample | None = None  # While it is queued: all that is needed to learn it.
    jpeg: bytes | None = None


class PictureFile:
    def __init__(self, path: Path) -> None:
        self._path = path

    def load(self) -> list[Picture]:
        if not self._path.exists():
            return []
        query = "SELECT step, CAST(picture AS BLOB) FROM pictures ORDER BY step"
        try:
            rows = read_rows(self._path, query)
            return [msgspec.msgpack.decode(picture, type=Picture) for _, picture in rows]
        except (sqlite3.DatabaseError, msgspec.DecodeError, UnicodeDecodeError, TypeError):
            self.erase()
            return []

    def update(self, changed: Iterable[Picture], removed: Iterable[int]) -> None:
        rows = ((picture.step, msgspec.msgpack.encode(picture)) for picture in changed)
        with closing(connect(self._path, SCHEMA, page_size=4096)) as database, database:
            database.executemany("DELETE FROM pictures WHERE step = ?", zip(removed))
            database.executemany("INSERT OR REPLACE INTO pictures VALUES (?, ?)", rows)

    def erase(self) -> None:
        with suppress(OSError):
            delete_database(self._path)
