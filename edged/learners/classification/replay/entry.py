"""A sample that is kept for replay, and how many are stored together."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from edged.learners.protocol import Snapshot

_BOOKKEEPING_BYTES = 400  # Python's objects around each entry, here and in storage.
_NAN = np.float16(np.nan).tobytes()


def unrecorded(classes: int) -> bytes:
    return _NAN * classes


# Hidden from the garbage collector, which would stop every thread to walk a large buffer.
class Entry(Struct, eq=False, gc=False):
    """One labelled sample. `data` never changes, so storage writes it once."""

    data: bytes
    label: int
    id: str
    serial: int  # How many samples were offered before this one.
    packed_logits: bytes  # Unlike arrays, a buffer's worth of these is quick to join.

    @property
    def nbytes(self) -> int:
        return len(self.data) + len(self.id) + len(self.packed_logits) + _BOOKKEEPING_BYTES

    @property
    def logits(self) -> NDArray[np.float16]:
        """One for each class known when it arrived, NaN until a trainer has recorded it."""
        return np.frombuffer(self.packed_logits, np.float16)

    def record_logits(self, values: NDArray[np.floating[Any]]) -> None:
        logits = self.logits.copy()
        logits[: len(values)] = values[: len(logits)]
        self.packed_logits = logits.tobytes()

    def forget_logits(self) -> None:
        self.packed_logits = unrecorded(len(self.packed_logits) // len(_NAN))


def pack_entries(entries: Sequence[Entry]) -> Snapshot:
    logits = [entry.packed_logits for entry in entries]
    arrays: dict[str, NDArray[Any]] = {
        "labels": np.array([entry.label for entry in entries], np.int64),
        "serials": np.array([entry.serial for entry in entries], np.int64),
        "logit_counts": np.fromiter(map(len, logits), np.int64) // len(_NAN),
        "logits": np.frombuffer(b"".join(logits), np.float16),
    }
    return Snapshot(arrays, {"ids": [e.id for e in entries]}, [e.data for e in entries])


def unpack_entries(snapshot: Snapshot) -> list[Entry]:
    """The entries given to `pack_entries`, less those whose data storage has lost."""
    arrays = snapshot.arrays
    spans = pairwise(accumulate(arrays["logit_counts"].tolist(), initial=0))
    logits = [arrays["logits"][start:end].tobytes() for start, end in spans]
    columns = (arrays["labels"].tolist(), snapshot.meta["ids"], arrays["serials"].tolist(), logits)
    return [
        Entry(data, label, id, serial, own)
        for data, label, id, serial, own in zip(snapshot.blobs, *columns, strict=True)
        if data is not None
    ]
