"""One model's folder: numbered checkpoints, each followed by a journal of the same number.

The state is the newest sound checkpoint plus every journal from its number on. Number 0 is the
empty model. The checkpoint before the newest is kept, so damage to the newest loses nothing.
"""

import re
import sqlite3
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from pathlib import Path

import msgspec
import structlog

from edged.config.storage import StorageConfig
from edged.errors import SetupError
from edged.learners.protocol import Snapshot
from edged.storage.buffer import BufferFile, digest_of
from edged.storage.checkpoint import DamagedError, encode_checkpoint, read_checkpoint
from edged.storage.folder import make_private_folder, sync_folder, write_whole
from edged.storage.journal import Journal, read_journal

DISK_ERRORS = (OSError, sqlite3.Error)
DAY_S = 86400
RETRY_CHECKPOINT_S = 10
# Replaying this much takes a second or two, which bounds the time to start after a crash.
MIN_JOURNAL_BYTES = 2_000_000

log = structlog.get_logger()


class Store:
    """Used by one thread. Checkpoints are written behind its back, so that it never waits."""

    def __init__(self, folder: Path, config: StorageConfig) -> None:
        self.folder, self._config = folder, config
        self._buffer = BufferFile(folder / "buffer.db")
        self._writer = ThreadPoolExecutor(1, thread_name_prefix=f"{folder.name}-checkpoint")
        self._writing: Future[None] | None = None
        self._journal: Journal | None = None
        self._position = 0
        self._number = 0  # Of the journal that is written next.
        self._saved_number = 0  # Of the newest sound checkpoint.
        self._saved_digests: list[bytes] = []
        self._saved_at = self._tried_at = time.monotonic()
        self._unwritten: list[msgspec.Raw] = []
        self._holds_old_rows = False
        self.changed = False  # Whether the model differs from its newest checkpoint.
        self.journal_bytes = self.checkpoint_bytes = self.unwritten_bytes = 0
        self.damaged_files = 0
        self.journal_problem: str | None = None
        self.checkpoint_problem: str | None = None

    def load(self) -> Snapshot | None:
        """The newest sound checkpoint, or None for the empty model. Follow with `groups`."""
        self.wait()
        self._close_journal()
        checkpoints, journals = self._numbered("checkpoint"), self._numbered("journal")
        # A journal is never reopened: a crash or a failed write may have left it damaged.
        self._number = max(max(checkpoints, default=0), max(journals, default=-1) + 1)
        for number, path in sorted(checkpoints.items(), reverse=True):
            try:
                snapshot = read_checkpoint(path)
            except (DamagedError, OSError) as error:
                self._note_damage(path, f"{error}; falling back to the one before and replaying")
                continue
            self._saved_number, self.checkpoint_bytes = number, path.stat().st_size
            self._saved_at = time.monotonic() - max(0, time.time() - path.stat().st_mtime)
            self._holds_old_rows = any(n < number for n in journals)
            self._saved_digests = snapshot.meta.pop("blobs")
            snapshot.blobs = self._buffer.load(self._saved_digests)
            if lost := snapshot.blobs.count(None):
                self._note_damage(self.folder / "buffer.db", f"{lost} replay entries are lost")
            return snapshot
        if (journals and 0 not in journals) or (not journals and any(checkpoints)):
            raise SetupError(
                "state_damaged",
                f"No checkpoint in {self.folder} can be read",
                "Restore the folder from a backup, or move it away to start this model afresh",
            )
        return None

    def groups(self) -> Iterator[bytes]:
        """All that was added since the loaded checkpoint, in order, as MessagePack arrays."""
        self.journal_bytes = 0
        for number, path in sorted(self._numbered("journal").items()):
            if number < self._saved_number:
                continue
            for group in read_journal(path):
                if group is None:
                    self._note_damage(path, "the samples in its unreadable part are lost")
                else:
                    self.journal_bytes += len(group)
                    self.changed = True
                    yield group
        yield msgspec.msgpack.encode(self._unwritten)

    def add(self, item: bytes) -> None:
        """Queue a MessagePack value for the next commit."""
        self._unwritten.append(msgspec.Raw(item))
        self.unwritten_bytes += len(item)
        self.changed = True

    def commit(self) -> bool:
        """Put all that was added on flash. If the disk refuses, it stays queued."""
        if not self._unwritten:
            return True
        try:
            if self._journal is None:
                make_private_folder(self.folder)
                self._journal = Journal(self.folder / f"journal-{self._number:08}.db")
            self._journal.append(self._position, msgspec.msgpack.encode(self._unwritten))
        except DISK_ERRORS as error:
            self._close_journal(advance=False)
            self.journal_problem = f"Cannot write the journal in {self.folder}: {error}"
            return False
        self._position += 1
        self.journal_bytes += self.unwritten_bytes
        self._unwritten, self.unwritten_bytes, self.journal_problem = [], 0, None
        return True

    @property
    def checkpoint_age(self) -> float:
        return time.monotonic() - self._saved_at

    def checkpoint_is_due(self) -> bool:
        if self._writing and not self._writing.done():
            return False
        if self.checkpoint_problem:
            return time.monotonic() - self._tried_at > RETRY_CHECKPOINT_S
        # A row outlives two checkpoints: the one that covers it, and the next.
        if (
            self.changed or self._holds_old_rows
        ) and self.checkpoint_age > self._config.max_age / 2:
            return True
        # Waiting for a journal as large as the checkpoint at most doubles the bytes written.
        if self.journal_bytes > max(MIN_JOURNAL_BYTES, self.checkpoint_bytes):
            return True
        affordable = DAY_S * self.checkpoint_bytes / self._config.daily_writes
        return self.changed and self.checkpoint_age > max(
            self._config.checkpoint_interval, affordable
        )

    def checkpoint(self, snapshot: Snapshot) -> None:
        """Start writing a snapshot that reflects all that was added. Commit first."""
        self.wait()
        self._close_journal()
        is_first = not self._numbered("checkpoint") and not self._numbered("journal")
        self._number = 0 if is_first else max(self._number, self._saved_number + 1)
        self._holds_old_rows = self.journal_bytes > 0
        self.changed, self.journal_bytes, self._tried_at = False, 0, time.monotonic()
        self._writing = self._writer.submit(self._write, self._number, snapshot)

    def wait(self) -> None:
        """Block until the checkpoint that is being written, if any, is on flash or has failed."""
        if writing := self._writing:
            self._writing = None
            writing.result()

    def close(self) -> None:
        self.wait()
        self._close_journal()
        self._writer.shutdown()

    def _write(self, number: int, snapshot: Snapshot) -> None:
        blobs = [blob or b"" for blob in snapshot.blobs]
        digests = [digest_of(blob) for blob in blobs]
        content = encode_checkpoint(Snapshot(snapshot.arrays, {**snapshot.meta, "blobs": digests}))
        try:
            make_private_folder(self.folder)
            unused = self._buffer.add(digests, blobs)
            write_whole(self.folder / f"checkpoint-{number:08}.safetensors", content)
            previous, previous_digests = self._saved_number, self._saved_digests
            self._saved_number, self._saved_digests = number, digests
            self._saved_at, self.checkpoint_bytes = time.monotonic(), len(content)
            self._prune(previous, number)
            for digest in chain(digests, previous_digests):  # A loop lets other threads run.
                unused.discard(digest)
            self._buffer.remove(unused)
            self.checkpoint_problem = None
        except DISK_ERRORS as error:
            self.changed = True
            self.checkpoint_problem = f"Cannot write a checkpoint in {self.folder}: {error}"
            log.error(self.checkpoint_problem)

    def _prune(self, previous: int, newest: int) -> None:
        # Checkpoints go first: one that has lost its journals would restore an incomplete model.
        for number, path in self._numbered("checkpoint").items():
            if number not in (previous, newest):
                path.unlink()
        sync_folder(self.folder)
        for number, path in sorted(self._numbered("journal").items()):
            if number < previous:
                for part in self.folder.glob(f"{path.name}*"):
                    part.unlink()
        for abandoned in self.folder.glob("checkpoint-*.partial"):
            abandoned.unlink()

    def _numbered(self, kind: str) -> dict[int, Path]:
        names = (
            (re.fullmatch(rf"{kind}-(\d+)\.(db|safetensors)", path.name), path)
            for path in self.folder.glob(f"{kind}-*")
        )
        return {int(match[1]): path for match, path in names if match}

    def _close_journal(self, *, advance: bool = True) -> None:
        if journal := self._journal:
            self._journal = None
            with suppress(sqlite3.Error):
                journal.close()
            self._number += advance

    def _note_damage(self, path: Path, consequence: str) -> None:
        self.damaged_files += 1
        log.error(f"{path} is damaged: {consequence}")
