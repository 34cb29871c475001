"""A whole small network that starts from random weights. A frame is stored as its pixels."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edged.backbones.runtime import open_session
from edged.learners.classification.replay.graph import convnet
from edged.learners.classification.replay.onnx_graph import build_model, write_weights
from edged.learners.classification.tails import Runner, Weights

SIDE = 32
_SHIFT = 3


class ScratchNetwork:
    """A tail with no trunk before it."""

    kind = "scratch"

    def __init__(self, seed: int) -> None:
        self.graph = convnet(seed)
        self._model = build_model(self.graph)

    def inputs(self, encoded: list[bytes]) -> NDArray[np.float32]:
        levels = np.frombuffer(b"".join(encoded), np.uint8).reshape(-1, SIDE, SIDE, 3)
        scaled: NDArray[np.float32] = (levels - np.float32(120)) / np.float32(64)
        return scaled.transpose(0, 3, 1, 2)

    def runner(self, weights: Weights) -> Runner:
        session = open_session(write_weights(self._model, weights).SerializeToString(), 1)
        return lambda data: session.run(None, {self.graph.input: self.inputs([data])})[0].ravel()


def encode(frames: Sequence[NDArray[np.uint8]]) -> list[bytes]:
    return [frame.tobytes() for frame in frames]


def shift_and_flip(images: NDArray[np.float32], rng: np.random.Generator) -> NDArray[np.float32]:
    margins = ((0, 0), (_SHIFT, _SHIFT), (_SHIFT, _SHIFT), (0, 0))
    padded = np.pad(images.transpose(0, 2, 3, 1), margins, "edge")
    corners = rng.integers(0, 2 * _SHIFT + 1, (len(images), 2)).tolist()
    directions = rng.choice([1, -1], len(images)).tolist()
    moved = [
        image[top : top + SIDE, left : left + SIDE][:, ::direction]
        for image, (top, left), direction in zip(padded, corners, directions, strict=True)
    ]
    return np.stack(moved).transpose(0, 3, 1, 2)
