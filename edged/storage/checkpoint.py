"""The checkpoint file format: safetensors, with a format version and a checksum."""

import hashlib
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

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
    try:
        with safe_open(path, "np") as file:
            header = file.metadata() or {}
            version = int(header["format_version"])
            if version > FORMAT_VERSION:
                raise SetupError(
                    "newer_format",
                    f"{path} has format version {version}, and this edged reads up to"
                    f" {FORMAT_VERSION}",
                    "Upgrade edged; the state has not been touched",
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if header["checksum"] != _checksum(arrays):
            raise DamagedError("its checksum does not match")
    except (SafetensorError, KeyError, ValueError, TypeError, AttributeError, OSError) as error:
        raise DamagedError(f"it cannot be read ({error})") from None
    meta = msgspec.msgpack.decode(arrays.pop(META).tobytes())
    return Snapshot(arrays, meta)


def _checksum(arrays: dict[str, NDArray[Any]]) -> str:
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()
