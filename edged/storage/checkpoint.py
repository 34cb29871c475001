"""The checkpoint file format: safetensors, with a format version and a checksum."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from edged.errors import SetupError
from edged.learners.protocol import Snapshot
from edged.storage.folder import Piece

FORMAT_VERSION = 1
META = "edged.meta"


class DamagedError(Exception):
    """A stored file is cut short or altered."""


class _Tensor(NamedTuple):
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    pieces: Sequence[Piece]

    @classmethod
    def of(cls, array: NDArray[Any]) -> "_Tensor":
        flat = np.ascontiguousarray(array).reshape(-1)
        return cls(array.dtype, array.shape, [flat.view(np.uint8).data])


def encode_checkpoint(snapshot: Snapshot) -> bytes:
    """Blobs are not included: `meta` names them, and the buffer file holds them."""
    return b"".join(checkpoint_pieces(snapshot, {}))


def checkpoint_pieces(snapshot: Snapshot, joined: Mapping[str, Sequence[bytes]]) -> list[Piece]:
    """The file's bytes in order, none of them copied. Each of `joined` becomes one more array.

    safetensors' own writer would make three copies of a replay buffer, and stop all threads.
    """
    tensors = {name: _Tensor.of(array) for name, array in snapshot.arrays.items()}
    for name, pieces in {**joined, META: [msgspec.msgpack.encode(snapshot.meta)]}.items():
        tensors[name] = _Tensor(np.dtype(np.uint8), (sum(map(len, pieces)),), pieces)
    header: dict[str, Any] = {
        "__metadata__": {"format_version": str(FORMAT_VERSION), "checksum": _checksum(tensors)}
    }
    body: list[Piece] = []
    end = 0
    # The widest numbers come first, so that every array is aligned.
    for name in sorted(tensors, key=lambda name: (-tensors[name].dtype.itemsize, name)):
        dtype, shape, data = tensors[name]
        start, end = end, end + dtype.itemsize * math.prod(shape)
        kind = "BOOL" if dtype.kind == "b" else f"{dtype.kind.upper()}{8 * dtype.itemsize}"
        header[name] = {"dtype": kind, "shape": shape, "data_offsets": (start, end)}
        body += data
    text = msgspec.json.encode(header)
    text += b" " * (-len(text) % 8)
    return [len(text).to_bytes(8, "little"), text, *body]


def read_checkpoint(path: Path) -> Snapshot:
    return decode_checkpoint(path.read_bytes(), str(path))


def decode_checkpoint(content: bytes, name: str) -> Snapshot:
    """Raises DamagedError, or SetupError if a later release wrote it."""
    try:
        # safetensors gives the metadata of files only: it is in the JSON after the length.
        header_end = 8 + int.from_bytes(content[:8], "little")
        header = msgspec.json.decode(content[8:header_end])["__metadata__"]
        version = int(header["format_version"])
        if version > FORMAT_VERSION:
            raise SetupError(
                "newer_format",
                f"{name} has format version {version}, and this edged reads up to {FORMAT_VERSION}",
                "Upgrade edged; nothing has been changed",
            )
        arrays = safetensors.numpy.load(content)
        if header["checksum"] != _checksum({name: _Tensor.of(a) for name, a in arrays.items()}):
            raise DamagedError("its checksum does not match")
        meta = msgspec.msgpack.decode(arrays.pop(META).tobytes())
    except (SafetensorError, msgspec.DecodeError, KeyError, ValueError, TypeError) as error:
        raise DamagedError(f"it cannot be read ({error})") from None
    return Snapshot(arrays, meta)


def _checksum(tensors: Mapping[str, _Tensor]) -> str:
    digest = hashlib.sha256()
    for name, (dtype, shape, pieces) in sorted(tensors.items()):
        digest.update(f"{name} {dtype.name} {shape}".encode())
        for piece in pieces:
            digest.update(piece)
    return digest.hexdigest()
