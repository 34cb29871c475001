"""A frame as it is journalled and buffered: the backbone's outputs, at eight bits each.

The layout is part of storage format 1. For each vector of the embedding, and then for the trunk's
output if a tail is to be trained: the lowest value and the step as little-endian float32, then a
byte for each value.
"""

import math
import struct
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edged.backbones import Backbone

_RANGE = struct.Struct("<ff")


def _pack(values: NDArray[np.float32]) -> bytes:
    low, high = float(values.min()), float(values.max())
    if not math.isfinite(high - low):  # An overflow in a user's model must not poison the sums.
        return bytes(_RANGE.size + values.size)
    step = (high - low) / 255 or 1.0
    return _RANGE.pack(low, step) + ((values - low) / step + 0.5).astype(np.uint8).tobytes()


def _unpack(data: bytes, offset: int, count: int) -> NDArray[np.float32]:
    low, step = _RANGE.unpack_from(data, offset)
    levels = np.frombuffer(data, np.uint8, count, offset + _RANGE.size).astype(np.float32)
    levels *= step
    levels += low
    return levels


class FrameCodec:
    """Turns frames into bytes, and those bytes into what the heads and the tail take."""

    def __init__(self, backbone: Backbone) -> None:
        self._backbone = backbone
        ends = np.cumsum([_RANGE.size + width for width in backbone.widths]).tolist()
        self._starts, self._trunk_start = [0, *ends[:-1]], ends[-1]

    def encode(
        self, frames: Sequence[NDArray[np.uint8]], *, with_trunk: bool = True
    ) -> list[bytes]:
        return [
            b"".join(map(_pack, [*vectors, trunk] if with_trunk and trunk is not None else vectors))
            for vectors, trunk in map(self._backbone.run, frames)
        ]

    def lacks_trunk(self, data: bytes) -> bool:
        """If so, `trunks` cannot read it."""
        return self._backbone.trunk_shape is not None and len(data) == self._trunk_start

    def vectors(self, data: bytes) -> list[NDArray[np.float32]]:
        """One frame's embedding: a vector for each of the backbone's `widths`."""
        parts = zip(self._starts, self._backbone.widths, strict=True)
        return [_unpack(data, start, width) for start, width in parts]

    def embeddings(self, encoded: Sequence[bytes]) -> NDArray[np.float32]:
        """The deepest vector of each frame, as rows."""
        start, width = self._starts[-1], self._backbone.widths[-1]
        return np.stack([_unpack(data, start, width) for data in encoded])

    def trunks(self, encoded: Sequence[bytes]) -> NDArray[np.float32]:
        """A batch for the tail. For a backbone that is all trunk, these are the `embeddings`."""
        shape = self._backbone.trunk_shape
        if shape is None:
            return self.embeddings(encoded)
        flat = [_unpack(data, self._trunk_start, math.prod(shape)) for data in encoded]
        return np.stack(flat).reshape(len(encoded), *shape)
