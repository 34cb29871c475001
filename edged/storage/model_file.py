"""A model as one checked file: a checkpoint that holds its own blobs."""

from itertools import accumulate

import msgspec
import numpy as np

from edged.errors import InputError
from edged.learners.protocol import Snapshot
from edged.storage.checkpoint import DamagedError, decode_checkpoint, encode_checkpoint

BLOBS, BLOB_SIZES = "edged.blobs", "blob_sizes"


def encode_model(snapshot: Snapshot) -> bytes:
    joined = np.frombuffer(b"".join(filter(None, snapshot.blobs)), np.uint8)
    sizes = [None if blob is None else len(blob) for blob in snapshot.blobs]
    arrays, meta = {**snapshot.arrays, BLOBS: joined}, {**snapshot.meta, BLOB_SIZES: sizes}
    return encode_checkpoint(Snapshot(arrays, meta))


def decode_model(content: bytes, name: str) -> Snapshot:
    """`name` says in an error what the content is, such as "The file"."""
    try:
        snapshot = decode_checkpoint(content, name)
        joined = snapshot.arrays.pop(BLOBS).reshape(-1).data
        sizes = msgspec.convert(snapshot.meta.pop(BLOB_SIZES), list[int | None])
    except DamagedError as error:
        cause = f"{name} is damaged, or is not an edged model: {error}"
        raise InputError("bad_model", cause, "Export or copy it again") from None
    except (KeyError, TypeError, AttributeError, msgspec.DecodeError):
        cause = f"{name} is not an exported edged model"
        raise InputError("bad_model", cause, "Make one with `edged export`") from None
    ends = accumulate(size or 0 for size in sizes)
    snapshot.blobs = [
        None if size is None else joined[end - size : end].tobytes()
        for size, end in zip(sizes, ends, strict=True)
    ]
    return snapshot
