"""The simplest model that a store can keep: a list of numbers."""

import msgspec
import numpy as np

from edged.config.storage import StorageConfig
from edged.learners.protocol import Snapshot
from edged.storage.store import Store


class Ledger:
    def __init__(self, folder):
        self.store = Store(folder, StorageConfig())
        snapshot = self.store.load()
        self.entries = snapshot.arrays["entries"].tolist() if snapshot else []
        self.blobs = snapshot.blobs if snapshot else []
        for group in self.store.groups():
            self.entries += [int(text.split()[1]) for text in msgspec.msgpack.decode(group)]
        if snapshot is None:
            self.save()

    def write(self, count):
        """Commit entries one by one. They count as acknowledged once they are in `entries`."""
        for number in range(len(self.entries), len(self.entries) + count):
            self.store.add(msgspec.msgpack.encode(f"entry {number}"))
            assert self.store.commit()
            self.entries.append(number)
        return self.entries[-count:]

    def save(self):
        blobs = [f"blob {number}".encode() for number in self.entries[-4:]]
        self.store.checkpoint(Snapshot({"entries": np.array(self.entries, int)}, blobs=blobs))
        self.store.wait()
