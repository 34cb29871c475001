"""Decide when to commit the journal, and hold acknowledgements until then."""

import time
from collections.abc import Iterable

from edged.mqtt.connection import Receipt
from edged.storage.store import Store

# Labels are committed at once. Rows that only await a label are committed when the stream pauses,
# but in the long run no more often than LAZY_EVERY_S, since each commit costs a block of flash.
LAZY_EVERY_S = 10.0
LAZY_BURST = 60
LAZY_BYTES = 256_000
PAUSE_S = 0.05
RETRY_S = 1.0
# While the disk refuses, this much is kept in memory. After that the broker has to keep the rest.
MAX_UNWRITTEN_BYTES = 64_000_000


class Receipts:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._held: list[Receipt] = []
        self._has_labels = False
        self._lazy_allowance = float(LAZY_BURST)
        self._added_at = self._committed_at = time.monotonic()

    @property
    def has_room(self) -> bool:
        return self._store.unwritten_bytes < MAX_UNWRITTEN_BYTES

    def add(self, receipts: Iterable[Receipt], *, must_store: bool) -> list[Receipt]:
        """Note messages that were handled, and return those that may be acknowledged at once."""
        self._added_at = time.monotonic()
        self._has_labels |= must_store
        # Going out of order is the only way to keep a window open while the disk refuses.
        if must_store or (self._has_labels and not self._store.journal_problem):
            self._held += receipts
            return []
        return list(receipts)

    def seconds_to_commit(self) -> float:
        """Infinite when there is nothing to write."""
        store, now = self._store, time.monotonic()
        if not (store.unwritten_bytes or self._has_labels):
            return float("inf")
        if store.journal_problem:
            return self._committed_at + RETRY_S - now
        if self._has_labels or store.unwritten_bytes > LAZY_BYTES:
            return 0
        latest = self._committed_at + LAZY_EVERY_S
        return (
            min(self._added_at + PAUSE_S, latest) if self._lazy_allowance >= 1 else latest
        ) - now

    def commit(self) -> list[Receipt]:
        """Commit, and return the messages that may now be acknowledged."""
        now = time.monotonic()
        earned = (now - self._committed_at) / LAZY_EVERY_S
        self._lazy_allowance = max(0, min(self._lazy_allowance + earned, LAZY_BURST) - 1)
        self._committed_at = now
        if not self._store.commit():
            return []
        released, self._held, self._has_labels = self._held, [], False
        return released
