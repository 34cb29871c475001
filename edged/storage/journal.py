"""One journal file: the groups of entries that were committed after one checkpoint."""

import shutil
import sqlite3
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from edged.storage.folder import sync_folder


def connect(path: Path, schema: str, *, page_size: int) -> sqlite3.Connection:
    """Open a database whose every commit is on flash when it returns."""
    database = sqlite3.connect(path, check_same_thread=False)
    try:
        database.executescript(
            f"""
            PRAGMA page_size = {page_size};
            PRAGMA locking_mode = EXCLUSIVE;
            PRAGMA journal_mode = WAL;
            PRAGMA synchronous = FULL;
            PRAGMA secure_delete = ON;
            {schema};
            """
        )
        sync_folder(path.parent)
    except BaseException:
        database.close()
        raise
    return database


def _logs_of(path: Path) -> list[Path]:
    """What a crash has left: the write-ahead log, or the rollback log of a file's creation."""
    logs = (path.with_name(f"{path.name}-{kind}") for kind in ("wal", "journal"))
    return [log for log in logs if log.exists()]


def delete_database(path: Path) -> None:
    for part in (*_logs_of(path), path):
        part.unlink(missing_ok=True)


def read_rows(path: Path, query: str) -> Iterator[tuple[bytes, bytes]]:
    """Read without writing beside the file, which may be on a full or read-only disk."""
    with tempfile.TemporaryDirectory(dir=_memory_folder()) as scratch:
        if logs := _logs_of(path):  # SQLite must write to recover from them.
            for log in logs:
                shutil.copy(log, scratch)
            address = Path(shutil.copy(path, scratch)).as_uri()
        else:
            address = f"{path.absolute().as_uri()}?immutable=1"
        with closing(sqlite3.connect(address, uri=True)) as database:
            if database.execute("SELECT 1 FROM sqlite_master").fetchone():
                yield from database.execute(query)


def _memory_folder() -> str | None:
    return "/dev/shm" if Path("/dev/shm").is_dir() else None


class Journal:
    """Appends only. Whole files are deleted once no kept checkpoint needs them."""

    def __init__(self, path: Path) -> None:
        # A commit rewrites at least a page, so small pages spare the flash when labels are rare.
        self._database = connect(
            path,
            "CREATE TABLE IF NOT EXISTS groups"
            " (position INTEGER PRIMARY KEY, checksum BLOB NOT NULL, entries BLOB NOT NULL)",
            page_size=1024,
        )

    def append(self, position: int, group: bytes) -> None:
        """Safe to repeat after a failure, which may have come when the group was already in."""
        with self._database:
            self._database.execute(
                "INSERT OR REPLACE INTO groups VALUES (?, ?, ?)",
                (position, _checksum(group), group),
            )

    def close(self) -> None:
        self._database.close()


def read_journal(path: Path) -> Iterator[bytes | None]:
    """Yield each group in order, with None for one that is damaged or an unreadable remainder."""
    query = "SELECT CAST(checksum AS BLOB), CAST(entries AS BLOB) FROM groups ORDER BY position"
    try:
        for checksum, group in read_rows(path, query):
            yield group if group and checksum == _checksum(group) else None
    except (sqlite3.DatabaseError, UnicodeDecodeError):
        yield None


def _checksum(group: bytes) -> bytes:
    return zlib.crc32(group).to_bytes(4)
