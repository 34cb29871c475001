"""The checkpoint file format: safetensors, with a format version and a checksum."""

import hashlib
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from edged.errors import SetupError
from edged.learners.protocol import Snapshot

FORMAT_VERSION = 1
META = "edged.meta"


class DamagedError(Exception):
    """A stored file is cut short or altered."""


def encode_checkpoint(snapshot: Snapshot) -> bytes:
    """Blobs are not included: `meta` names them, and the buffer file holds them."""
    arrays = {name: np.asarray(array, order="C") for name, array in snapshot.arrays.items()}
    arrays[META] = np.frombuffer(msgspec.msgpack.encode(snapshot.meta), np.uint8)
    header = {"format_version": str(FORMAT_VERSION), "checksum": _checksum(arrays)}
    return safetensors.numpy.save(arrays, header)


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
        if header["checksum"] != _checksum(arrays):
            raise DamagedError("its checksum does not match")
        meta = msgspec.msgpack.decode(arrays.pop(META).tobytes())
    except (SafetensorError, msgspec.DecodeError, KeyError, ValueError, TypeError) as error:
        raise DamagedError(f"it cannot be read ({error})") from None
    return Snapshot(arrays, meta)


def _checksum(arrays: dict[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()
