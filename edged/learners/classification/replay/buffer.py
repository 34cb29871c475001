"""Which samples are kept for replay."""

from bisect import bisect_left, insort
from collections.abc import Mapping, Sequence
from operator import attrgetter

import numpy as np

from edged.learners.classification.replay.entry import (
    Entry,
    pack_entries,
    unpack_entries,
    unrecorded,
)
from edged.learners.classification.replay.state import dump_random, load_random
from edged.learners.protocol import Snapshot

_serial = attrgetter("serial")


class ReplayBuffer:
    """A random sample of a stream, within a cap in bytes and, optionally, one in samples.

    Balanced, it gives each class an equal share and is a reservoir within each class
    (Chrysakis and Moens, ICML 2020). Otherwise it is one reservoir (Vitter, 1985).

    >>> buffer = ReplayBuffer(10**6, 4)
    >>> for label in [0] * 50 + [1] * 2:
    ...     _ = buffer.add(b"frame", label)
    >>> [entry.label for entry in buffer.entries]
    [0, 0, 1, 1]
    """

    def __init__(
        self,
        max_bytes: int,
        max_samples: int | None = None,
        *,
        balanced: bool = True,
        keeps_logits: bool = True,
        seed: int = 0,
    ) -> None:
        self._max_bytes = max_bytes
        self._max_samples = max_bytes if max_samples is None else max_samples
        self._balanced, self._keeps_logits = balanced, keeps_logits
        self._rng = np.random.default_rng(seed)
        self.entries: list[Entry] = []  # Oldest first, as is each list in `_classes`.
        self._classes: dict[int, list[Entry]] = {}
        self._seen: list[int] = []  # Samples offered, by label.
        self.offered = 0
        self.nbytes = 0

    def __len__(self) -> int:
        return len(self.entries)

    def __contains__(self, entry: Entry) -> bool:
        at = bisect_left(self.entries, entry.serial, key=_serial)
        return at < len(self.entries) and self.entries[at] is entry

    def of_class(self, label: int) -> Sequence[Entry]:
        return self._classes.get(label, ())

    def find(self, id: str) -> Entry | None:
        """The newest entry with this id."""
        return next((entry for entry in reversed(self.entries) if entry.id == id), None)

    def add(self, data: bytes, label: int, id: str = "") -> Entry:
        """Offer a sample. Its entry is returned whether or not it is kept."""
        self._count(label, 1)
        logits = unrecorded(len(self._seen) if self._keeps_logits else 0)
        entry = Entry(data, label, id, self.offered, logits)
        self.offered += 1
        if self._has_room(entry) or self._wins_place(entry):
            while not self._has_room(entry):
                self._evict(label)
            self._insert(entry)
        return entry

    def remove(self, entry: Entry) -> None:
        """Drop an entry, if it is held."""
        if entry not in self:
            return
        for held in (self.entries, self._classes[entry.label]):
            del held[bisect_left(held, entry.serial, key=_serial)]
        if not self._classes[entry.label]:
            del self._classes[entry.label]
        self.nbytes -= entry.nbytes

    def relabel(self, entry: Entry, label: int) -> None:
        held = entry in self
        self.remove(entry)
        self._count(label, 1)
        entry.label = label
        entry.forget_logits()
        if held:
            self._insert(entry)

    def remap(self, labels: Mapping[int, int | None]) -> None:
        """Merge or renumber classes, or drop those mapped to None. Labels not named stay."""
        seen, self._seen = self._seen, []
        for old, count in enumerate(seen):
            if (new := labels.get(old, old)) is not None:
                self._count(new, count)
        for entry in self._clear():
            if (new := labels.get(entry.label, entry.label)) is not None:
                entry.label = new
                self._insert(entry)
        self.forget_logits()

    def forget_logits(self) -> None:
        for entry in self.entries:
            entry.forget_logits()

    def snapshot(self) -> Snapshot:
        state = pack_entries(self.entries)
        state.arrays["seen"] = np.array(self._seen, np.int64)
        state.meta |= {"offered": self.offered, "random": dump_random(self._rng)}
        return state

    def restore(self, snapshot: Snapshot) -> None:
        """Damaged entries are left out, and the rest are cut down to this buffer's caps."""
        self._clear()
        self._seen = snapshot.arrays["seen"].tolist()
        self.offered = snapshot.meta["offered"]
        load_random(self._rng, snapshot.meta["random"])
        for entry in unpack_entries(snapshot):
            if self._keeps_logits and not entry.packed_logits:  # The method has been changed.
                entry.packed_logits = unrecorded(len(self._seen))
            self._insert(entry)
        while self.nbytes > self._max_bytes or len(self) > self._max_samples:
            self._evict(None)

    def _count(self, label: int, samples: int) -> None:
        self._seen += [0] * (label + 1 - len(self._seen))
        self._seen[label] += samples

    def _has_room(self, entry: Entry) -> bool:
        return len(self) < self._max_samples and self.nbytes + entry.nbytes <= self._max_bytes

    def _wins_place(self, entry: Entry) -> bool:
        if not self.entries or entry.nbytes > self._max_bytes:
            return False
        if not self._balanced:
            return self._rng.random() * self.offered < len(self)
        held = len(self.of_class(entry.label))
        # Classes one apart count as equal, or they would trade that place for ever.
        if held == 0 or held + 1 < max(map(len, self._classes.values())):
            return True
        return self._rng.random() * self._seen[entry.label] < held

    def _evict(self, arriving: int | None) -> None:
        """Drop one entry, to make room for one of class `arriving`."""
        candidates: Sequence[Entry] = self.entries
        if self._balanced:
            most = max(map(len, self._classes.values()))
            candidates = () if arriving is None else self.of_class(arriving)
            if not candidates or len(candidates) + 1 < most:
                largest = sorted(k for k, held in self._classes.items() if len(held) == most)
                candidates = self._classes[largest[self._rng.integers(len(largest))]]
        self.remove(candidates[int(self._rng.integers(len(candidates)))])

    def _insert(self, entry: Entry) -> None:
        insort(self.entries, entry, key=_serial)
        insort(self._classes.setdefault(entry.label, []), entry, key=_serial)
        self.nbytes += entry.nbytes

    def _clear(self) -> list[Entry]:
        entries, self.entries, self._classes, self.nbytes = self.entries, [], {}, 0
        return entries
