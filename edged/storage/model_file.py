"""A model as one checked file: a checkpoint that holds its own blobs."""

from itertools import accumulate

import msgspec

from edged.errors import InputError
from edged.learners.protocol import Snapshot
from edged.storage.checkpoint import DamagedError, checkpoint_pieces, decode_checkpoint
from edged.storage.folder import Piece

BLOBS, BLOB_SIZES = "edged.blobs", "blob_sizes"


def encode_model(snapshot: Snapshot) -> bytes:
    return b"".join(model_pieces(snapshot))


def model_pieces(snapshot: Snapshot) -> list[Piece]:
    sizes = [None if blob is None else len(blob) for blob in snapshot.blobs]
    listed = Snapshot(snapshot.arrays, {**snapshot.meta, BLOB_SIZES: sizes})
    return checkpoint_pieces(listed, {BLOBS: [blob for blob in snapshot.blobs if blob]})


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
