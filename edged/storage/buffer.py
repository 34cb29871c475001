"""Replay buffer entries, each written once and named by its content."""

import hashlib
import sqlite3
from collections.abc import Collection, Sequence
from contextlib import closing, suppress
from pathlib import Path

from edged.storage.journal import connect, delete_database, read_rows

SCHEMA = "CREATE TABLE IF NOT EXISTS entries (digest BLOB UNIQUE NOT NULL, content BLOB NOT NULL)"


def digest_of(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:16]


class BufferFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._is_damaged = False

    def load(self, digests: Sequence[bytes]) -> list[bytes | None]:
        """The entries with these names; None for each that is missing or altered."""
        found: dict[bytes, bytes] = {}
        if digests and self._path.exists():
            query = "SELECT CAST(digest AS BLOB), CAST(content AS BLOB) FROM entries"
            with suppress(sqlite3.DatabaseError, UnicodeDecodeError):
                for digest, content in read_rows(self._path, query):
                    if content is not None and digest == digest_of(content):
                        found[digest] = content
        entries = [found.get(digest) for digest in digests]
        self._is_damaged = None in entries
        return entries

    def add(self, digests: Sequence[bytes], entries: Sequence[bytes]) -> set[bytes]:
        """Store those that are not there yet, and return the names of those that were."""
        if self._is_damaged:  # All that could be read is in memory, and is about to be written.
            delete_database(self._path)
            self._is_damaged = False
        if not entries and not self._path.exists():
            return set()
        try:
            with closing(connect(self._path, SCHEMA, page_size=4096)) as database, database:
                stored = {digest for (digest,) in database.execute("SELECT digest FROM entries")}
                new = (row for row in zip(digests, entries, strict=True) if row[0] not in stored)
                database.executemany("INSERT OR IGNORE INTO entries VALUES (?, ?)", new)
        except sqlite3.DatabaseError as error:
            self._is_damaged = error.sqlite_errorname.startswith(
                ("SQLITE_CORRUPT", "SQLITE_NOTADB")
            )
            raise
        return stored

    def remove(self, digests: Collection[bytes]) -> None:
        if digests:
            with closing(connect(self._path, SCHEMA, page_size=4096)) as database, database:
                database.executemany("DELETE FROM entries WHERE digest = ?", zip(digests))
