"""The latest changes that people asked for, and what it takes to take each back.

Most have an inverse correction. One that destroys something has the snapshot from before it, and
the tail of all that the model has done since is kept in memory, so that undoing it loses nothing.
"""

import time
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import msgspec
from msgspec.structs import replace

from edged.pipeline.entries import Correction
from edged.samples import Event, Sample

MOST_CHANGES = 100
MOST_TAIL_BYTES = 8_000_000
OVERHEAD_BYTES = 150

_numbers = count(time.time_ns() // 1_000_000)  # A page may outlive the daemon that it showed.
_decode = msgspec.msgpack.Decoder(list[Event] | Correction).decode


@dataclass(frozen=True)
class Change:
    verb: str
    summary: str
    inverse: Correction | None = None
    requeue: Sample | None = None  # To review again once its label is taken back.
    snapshot: str | None = None
    snapshot_at: int = 0  # The position in the tail at which it was taken.
    own_entry: int | None = None  # The position of the change itself, if it is in the tail.
    number: int = field(default_factory=lambda: next(_numbers))

    def reply(self) -> dict[str, Any]:
        return {"summary": self.summary, "change": self.number, "snapshot": self.snapshot}


class UndoLog:
    """In memory only: after a restart, snapshots and corrections remain."""

    def __init__(self) -> None:
        self._changes: deque[Change] = deque(maxlen=MOST_CHANGES)
        self._tail: dict[int, bytes] = {}
        self._tail_bytes = 0
        self._keeps_tail = False
        self.position = 0

    @property
    def last(self) -> Change | None:
        return self._changes[-1] if self._changes else None

    def push(self, change: Change) -> None:
        self._changes.append(change)
        self._trim()

    def pop(self) -> None:
        own_entry = self._changes.pop().own_entry
        if own_entry is not None:
            del self._tail[own_entry]
        self._trim()

    def note(self, happened: list[Event] | Correction) -> None:
        if not self._keeps_tail:
            return
        if isinstance(happened, list):
            # The learner that does them again gives its own answers.
            labelled = (each for each in happened if each.target is not None)
            happened = [Event(replace(each.sample, answer=None), each.target) for each in labelled]
        self._tail[self.position] = encoded = msgspec.msgpack.encode(happened)
        self._tail_bytes += len(encoded) + OVERHEAD_BYTES
        self.position += 1
        while self._tail_bytes > MOST_TAIL_BYTES:
            self._changes.popleft()
            self._trim()

    def since(self, change: Change) -> Iterator[list[Event] | Correction]:
        """All that happened after the change's snapshot, but the change itself."""
        for position, encoded in self._tail.items():
            if position >= change.snapshot_at and position != change.own_entry:
                yield _decode(encoded)

    def keep_within(self, snapshots: Collection[str]) -> None:
        """Changes are undone in turn, so one that has lost its snapshot blocks all before it."""
        while any(c.snapshot and c.snapshot not in snapshots for c in self._changes):
            self._changes.popleft()
        self._trim()

    def _trim(self) -> None:
        starts = [change.snapshot_at for change in self._changes if change.snapshot]
        first, self._keeps_tail = min(starts, default=self.position), bool(starts)
        self._tail = {at: encoded for at, encoded in self._tail.items() if at >= first}
        self._tail_bytes = sum(len(encoded) + OVERHEAD_BYTES for encoded in self._tail.values())
